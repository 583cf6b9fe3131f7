/* A step in which a few nodes move. It takes time for those nodes alone. */
#ifndef TWODELTA_MOVES_STEP_H
#define TWODELTA_MOVES_STEP_H

#include "groups.h"

TD_INLINE uint32_t td_n_border_words(const td_block *block) {
    return block->graph->n_nodes / 64 + 1;
}

/* Change how many of a node's neighbours lie in other districts. */
static void td_set_foreign(td_block *block, uint32_t node, uint32_t n_foreign) {
    td_border *border = &block->border;
    int change = (n_foreign > 0) - (border->n_foreign[node] > 0);
    border->n_foreign[node] = n_foreign;
    if (change == 0) return;
    border->bits[node / 64] ^= (uint64_t)1 << node % 64;
    border->size += change;
    for (uint32_t i = node / 64 + 1; i <= td_n_border_words(block); i += i & (0 - i)) {
        border->sums[i] += change;
    }
}

/* Only nodes of the districts that were redrawn can have come onto the border, or left it. */
static void td_find_border_nodes(td_block *block) {
    const td_graph *graph = block->graph;
    td_find_spans(block, block->border.stale);
    TD_EACH_SPAN(block, first, stop) {
        for (size_t node = first; node < stop; node++) {
            uint32_t n_foreign = 0;
            for (uint32_t place = graph->first[node]; place < graph->first[node + 1]; place++) {
                n_foreign += block->districts[graph->neighbours[place]] != block->districts[node];
            }
            td_set_foreign(block, (uint32_t)node, n_foreign);
        }
    }
    td_clear_groups(block, block->border.stale);
    block->border.is_current = 1;
}

/* How many border nodes are lower than this one. */
static uint32_t td_border_rank(const td_border *border, uint32_t node) {
    uint32_t rank = td_soft_popcount(border->bits[node / 64] & td_low_bits(node % 64));
    for (uint32_t i = node / 64; i > 0; i &= i - 1) rank += border->sums[i];
    return rank;
}

static uint32_t td_border_node(const td_block *block, uint32_t rank) {
    const td_border *border = &block->border;
    uint32_t n_words = td_n_border_words(block), word = 0;
    for (uint32_t stride = 1u << (td_bit_width(n_words) - 1); stride > 0; stride /= 2) {
        if (word + stride <= n_words && border->sums[word + stride] <= rank) {
            word += stride;
            rank -= border->sums[word];
        }
    }
    uint64_t bits = border->bits[word];
    for (; rank > 0; rank--) bits &= bits - 1;
    return 64 * word + td_ctz(bits);
}

static int td_has_neighbour_in(const td_block *block, uint32_t node, uint32_t district) {
    const td_graph *graph = block->graph;
    for (uint32_t place = graph->first[node]; place < graph->first[node + 1]; place++) {
        if (block->districts[graph->neighbours[place]] == district) return 1;
    }
    return 0;
}

/* One of the other districts that a border node touches, in the order of its neighbours. */
static uint32_t td_code_neighbouring(td_block *block, uint32_t node, uint32_t district) {
    const td_graph *graph = block->graph;
    td_list *others = &block->listed;
    uint32_t index = 0;
    others->size = 0;
    for (uint32_t place = graph->first[node]; place < graph->first[node + 1]; place++) {
        uint32_t other = block->districts[graph->neighbours[place]];
        if (other == block->districts[node] || block->counts[other] > 0) continue;
        if (other == district) index = others->size;
        block->counts[other] = 1;
        td_push(others, other);
    }
    for (uint32_t i = 0; i < others->size; i++) block->counts[others->items[i]] = 0;
    return others->items[td_code_uniform(&block->coder, others->size, index)];
}

static void td_move(td_block *block, uint32_t node, uint32_t to) {
    const td_graph *graph = block->graph;
    uint32_t from = block->districts[node], n_foreign = 0;
    td_count_visit(block, node);
    for (uint32_t place = graph->first[node]; place < graph->first[node + 1]; place++) {
        uint32_t other = graph->neighbours[place], its_own = block->districts[other];
        n_foreign += its_own != to;
        td_set_foreign(block, other,
                       block->border.n_foreign[other] + (its_own != to) - (its_own != from));
    }
    td_set_foreign(block, node, n_foreign);
    block->districts[node] = (uint16_t)to;
    block->sizes[from]--;
    block->sizes[to]++;
    td_occupy(block, to, node);
    td_outdate_outline(&block->outlines, from);
    td_outdate_outline(&block->outlines, to);
}

/* An encoder gives the nodes that move. */
static void td_code_moves_step(td_block *block, td_list moved) {
    td_coder *coder = &block->coder;
    uint32_t n_moves = td_code_number(coder, &block->model.n_moves, moved.size + 1) - 1;
    td_list *listed = &block->moves;
    int is_listed = block->is_within_pair; /* or else districts have been renamed */
    if (n_moves == 0) block->is_within_pair = 0;
    if (n_moves > 0 && !block->border.is_current) td_find_border_nodes(block);
    for (uint32_t i = 0; i < n_moves && td_is_sound(block); i++) {
        uint32_t node = 0, to = 0, rank = 0;
        int is_on_border = 0;
        if (coder->is_encoding) {
            node = moved.items[i];
            to = td_wanted_district(block, node);
            is_on_border = td_has_neighbour_in(block, node, to);
            rank = td_border_rank(&block->border, node);
        }
        if (block->border.size > 0 &&
            td_code_flag(coder, &block->model.is_on_border, is_on_border)) {
            node = td_border_node(block, td_code_uniform(coder, block->border.size, rank));
            to = td_code_neighbouring(block, node, to);
        } else {
            node = td_code_uniform(coder, block->graph->n_nodes, node);
            to = td_code_uniform(coder, block->n_districts, to);
        }
        uint32_t from = block->districts[node];
        uint32_t a = from < to ? from : to, b = from + to - a;
        if (a == b) td_fail(coder, TD_DAMAGED);
        if (i > 0 && (a != block->a || b != block->b)) block->is_within_pair = 0;
        block->a = a;
        block->b = b;
        td_move(block, node, to);
        is_listed = is_listed && (i == 0 || node > listed->items[i - 1]);
        if (is_listed) td_push(listed, node);
    }
    if (!is_listed) listed->size = 0;
}

#endif
