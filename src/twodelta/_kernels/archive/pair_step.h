/* A step that redraws two districts. */
#ifndef TWODELTA_PAIR_STEP_H
#define TWODELTA_PAIR_STEP_H

#include "carving.h"

TD_INLINE void td_add_to_outline(td_outlines *outlines, uint32_t district, uint32_t arc) {
    outlines->next[arc] = outlines->first[district];
    outlines->first[district] = arc;
}

/* An edge between two districts, given its arc that leaves the first. */
TD_INLINE void td_add_cut_edge(td_outlines *outlines, uint32_t from, uint32_t to, uint32_t arc) {
    td_add_to_outline(outlines, from, arc);
    td_add_to_outline(outlines, to, arc ^ 1);
    outlines->n_to_higher[td_lower(from, to)]++;
    outlines->n_cut++;
}

/* Those of the stale districts, and the counts of their neighbours too. */
static void td_draw_outlines(td_block *block) {
    const td_graph *graph = block->graph;
    const uint16_t *districts = block->districts;
    td_outlines *outlines = &block->outlines;
    size_t n_redrawn = outlines->stale.size;
    td_clear_groups(block, block->region);
    for (size_t i = 0; i < n_redrawn; i++) {
        outlines->first[outlines->stale.items[i]] = TD_NONE;
        td_add_groups(block, block->region, td_groups_of(block, outlines->stale.items[i]));
    }
    td_find_spans(block, block->region);
    TD_EACH_SPAN(block, first, stop) {
        for (size_t node = first; node < stop; node++) {
            if (!outlines->is_stale[districts[node]]) continue;
            for (uint32_t place = graph->first[node]; place < graph->first[node + 1]; place++) {
                if (districts[graph->neighbours[place]] == districts[node]) continue;
                td_add_to_outline(outlines, districts[node], graph->arcs[place]);
            }
        }
    }
    for (size_t i = 0; i < outlines->stale.size; i++) {
        uint32_t district = outlines->stale.items[i], n_to_higher = 0;
        for (uint32_t arc = outlines->first[district]; arc != TD_NONE; arc = outlines->next[arc]) {
            n_to_higher += districts[graph->ends[arc ^ 1]] > district;
            if (i < n_redrawn) td_outdate_outline(outlines, districts[graph->ends[arc ^ 1]]);
        }
        outlines->n_to_higher[district] = n_to_higher;
    }
    outlines->n_cut = 0;
    for (uint32_t d = 0; d < block->n_districts; d++) outlines->n_cut += outlines->n_to_higher[d];
    td_note_outlines_current(outlines);
}

/* Count the edges from a district to each other one, in `block->counts`. */
static void td_count_neighbours(td_block *block, uint32_t district) {
    const td_outlines *outlines = &block->outlines;
    for (uint32_t arc = outlines->first[district]; arc != TD_NONE; arc = outlines->next[arc]) {
        block->counts[block->districts[block->graph->ends[arc ^ 1]]]++;
    }
}

/* Any two districts, the lower first. */
static void td_code_any_pair(td_block *block) {
    uint32_t k = block->n_districts;
    block->a = td_code_uniform(&block->coder, k - 1, block->a);
    block->b =
        block->a + 1 + td_code_uniform(&block->coder, k - 1 - block->a, block->b - block->a - 1);
}

/* Samplers pick a pair by picking a cut edge, so a pair is as likely as its border is long. */
static void td_code_pair(td_block *block) {
    td_coder *coder = &block->coder;
    const td_outlines *outlines = &block->outlines;
    int is_adjacent = 0;
    if (coder->is_encoding) {
        td_count_neighbours(block, block->a);
        is_adjacent = block->counts[block->b] > 0;
    }
    if (outlines->n_cut > 0 && td_code_flag(coder, &block->model.is_adjacent, is_adjacent)) {
        uint32_t a = td_code_counted(coder, outlines->n_to_higher, outlines->n_cut, block->a);
        if (!coder->is_encoding) td_count_neighbours(block, a);
        const uint32_t *to_higher = block->counts + a + 1;
        block->b =
            a + 1 + td_code_counted(coder, to_higher, outlines->n_to_higher[a], block->b - a - 1);
        block->a = a;
    } else {
        td_code_any_pair(block);
    }
    memset(block->counts, 0, 4 * (size_t)block->n_districts);
}

/* Make the pair the region. Returns the node to start from, or TD_NONE if the pair has none. */
static uint32_t td_mark_pair(td_block *block) {
    const uint16_t *districts = block->districts, a = (uint16_t)block->a, b = (uint16_t)block->b;
    const uint32_t *ends = block->graph->ends;
    uint8_t *states = block->states;
    uint32_t start = TD_NONE;
    td_find_pair(block);
    TD_EACH_SPAN(block, first, stop) {
        for (size_t node = first; node < stop; node++) {
            states[node] = ((districts[node] == a) | (districts[node] == b)) ? 0 : TD_EXCLUDED;
        }
    }
    for (uint32_t arc = block->outlines.first[a]; arc != TD_NONE; arc = block->outlines.next[arc]) {
        if (districts[ends[arc ^ 1]] != b) continue;
        states[ends[arc]] = states[ends[arc ^ 1]] = TD_ON_OLD_BORDER;
        start = td_lower(start, ends[arc]);
    }
    TD_EACH_SPAN(block, first, stop) {
        for (size_t node = first; node < stop && start == TD_NONE; node++) {
            if (states[node] == 0) start = (uint32_t)node;
        }
    }
    return start;
}

/* For an encoder: the nodes of the region that have this label in the plan to be coded. */
static td_list td_members_of(const td_block *block, uint16_t label, uint32_t *room) {
    td_list members = {room, 0};
    const uint16_t *labels = block->labels;
    TD_EACH_SPAN(block, first, stop) {
        for (size_t node = first; node < stop; node++) {
            td_push_if(&members, (uint32_t)node, labels[node] == label);
        }
    }
    return members;
}

/* Which of the two the carved district is. Samplers mostly leave as many labels as they can. */
static uint32_t td_code_name(td_block *block, uint32_t start) {
    int64_t n_from_a = 0, n_carved = block->inside.size;
    TD_UNROLL
    for (int64_t i = 0; i < n_carved; i++)
        n_from_a += block->districts[block->inside.items[i]] == block->a;
    int64_t n_stay_if_a = n_from_a + block->sizes[block->b] - (n_carved - n_from_a);
    int64_t lead = 2 * n_stay_if_a - block->sizes[block->a] - block->sizes[block->b];
    uint32_t likely = lead >= 0 ? block->a : block->b, other = block->a + block->b - likely;
    int is_likely = block->coder.is_encoding && td_wanted_district(block, start) == likely;
    return td_code_flag(&block->coder, &block->model.keeps_names[lead == 0], is_likely) ? likely
                                                                                        : other;
}

static void td_redraw_pair(td_block *block, uint16_t carved, uint16_t rest) {
    uint16_t *districts = block->districts;
    TD_EACH_SPAN(block, first, stop) {
        for (size_t node = first; node < stop; node++) {
            districts[node] ^= districts[node] == carved ? carved ^ rest : 0;
        }
    }
    TD_UNROLL
    for (size_t i = 0; i < block->inside.size; i++) districts[block->inside.items[i]] = carved;
    block->sizes[rest] += block->sizes[carved] - block->inside.size;
    block->sizes[carved] = block->inside.size;
    td_note_redrawn(block);
}

/* The arcs that leave the pair are the same as before, and only their owners change. */
static void td_redraw_outlines(td_block *block, uint32_t carved, uint32_t rest) {
    const td_graph *graph = block->graph;
    td_outlines *outlines = &block->outlines;
    uint32_t pair[2] = {block->a, block->b};
    uint32_t old_firsts[2] = {outlines->first[block->a], outlines->first[block->b]};
    uint32_t n_old_arcs = 0;
    outlines->first[block->a] = outlines->first[block->b] = TD_NONE;
    for (int i = 0; i < 2; i++) {
        for (uint32_t arc = old_firsts[i], next; arc != TD_NONE; arc = next) {
            uint32_t from = block->districts[graph->ends[arc]];
            uint32_t to = block->districts[graph->ends[arc ^ 1]];
            next = outlines->next[arc];
            if (to == carved || to == rest) {
                n_old_arcs++;
                continue;
            }
            outlines->n_to_higher[td_lower(pair[i], to)]--;
            outlines->n_to_higher[td_lower(from, to)]++;
            td_add_to_outline(outlines, from, arc);
        }
    }
    outlines->n_to_higher[block->a] -= n_old_arcs / 2;
    outlines->n_cut -= n_old_arcs / 2;

    /* The flood stops only at nodes that are known to lie beyond, so those have every new cut. */
    td_list cuts = {block->cuts.items, 0};
    uint32_t *arcs = block->gathered;
    uint32_t n_arcs = td_gather(graph, graph->arcs, block->beyond.items, block->beyond.size, arcs);
    for (uint32_t i = 0; i < n_arcs; i++) {
        td_push_if(&cuts, arcs[i], block->states[graph->ends[arcs[i] ^ 1]] == TD_INSIDE);
    }
    for (uint32_t i = 0; i < cuts.size; i++) td_add_cut_edge(outlines, rest, carved, cuts.items[i]);
}

/* An encoder has set `a` and `b`, and gives room for a list of nodes. */
static void td_code_pair_step_portably(td_block *block, uint32_t *room) {
    td_list no_members = {NULL, 0};
    if (block->outlines.stale.size > 0) td_draw_outlines(block);
    td_code_pair(block);
    if (!td_is_sound(block)) return;
    uint32_t start = td_mark_pair(block);
    if (start == TD_NONE) {
        td_fail(&block->coder, TD_DAMAGED);
        return;
    }
    uint16_t label = block->labels[start];
    td_begin_carving(block, start);
    if (!block->coder.is_encoding) {
        td_end_carving(block, no_members, label);
    } else if (!td_end_carving_at_once(block, label, (uint8_t *)room)) {
        td_end_carving(block, td_members_of(block, label, room), label);
    }
    if (td_is_sound(block)) {
        uint32_t carved = td_code_name(block, start), rest = block->a + block->b - carved;
        td_redraw_pair(block, (uint16_t)carved, (uint16_t)rest);
        td_redraw_outlines(block, carved, rest);
    }
    td_add_groups(block, block->weighed, block->region);
    TD_EACH_SPAN(block, first, stop) memset(block->states + first, TD_EXCLUDED, stop - first);
}

#if defined(TD_X86) && defined(__GNUC__)
/* The same code again, so that the compiler can use wider vectors for its passes over the nodes. */
TD_TARGET_AVX2 __attribute__((flatten)) static void td_code_pair_step_avx2(td_block *block,
                                                                           uint32_t *room) {
    td_code_pair_step_portably(block, room);
}
#else
#define td_code_pair_step_avx2 td_code_pair_step_portably
#endif

static void td_code_pair_step(td_block *block, uint32_t *room) {
    if (td_includes_avx2(block->scans->level)) {
        td_code_pair_step_avx2(block, room);
    } else {
        td_code_pair_step_portably(block, room);
    }
}

#endif
