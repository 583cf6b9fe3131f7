/* Carving one district out of a region: find its border, trace it, and flood what lies inside.
 *
 * Only nodes at the border are asked for their side, so that is all that takes bits.
 */
#ifndef TWODELTA_CARVING_H
#define TWODELTA_CARVING_H

#include "groups.h"

/* A node's state is one of the last two or TD_EXCLUDED, or else its side is unknown and it has any
 * of the rest. Those three have all the lower bits, so that a mark can be added without a look. */
enum {
    TD_TOUCHES_INSIDE = 1,
    TD_TOUCHES_BEYOND = 2,
    TD_TOUCHES_BOTH = 3,
    TD_NEAR_INSIDE = 4, /* a neighbour touches that side */
    TD_NEAR_BEYOND = 8,
    TD_NEAR_BOTH = 12,
    TD_ON_OLD_BORDER = 16,
    TD_KNOWN = 32,
    TD_INSIDE = 63,
    TD_BEYOND = 127
};

TD_INLINE int td_is_unknown(uint8_t state) { return state < TD_KNOWN; }

#define TD_MAX_HEARD 63 /* neighbours that have a say, so that their shares add up in 16 bits */
#define TD_EDGE_CAUTION 6144
#define TD_TERM_CAUTION 16384

/* What a neighbour says of a node. Signs are + for beyond. */
typedef struct {
    uint64_t
        tallies;   /* a byte each: inside, beyond, unknown, excluded, and touching only each side */
    int32_t signs; /* that of a known side, plus that of a touched side times TD_TOUCHING */
    int32_t lean;  /* the input of their edge's weight */
} td_hint;

#define TD_TOUCHING 65536
#define TD_TALLY(byte) ((uint64_t)1 << 8 * (byte))
#define TD_UNKNOWN_HINTS                                                 \
    {TD_TALLY(2), 0, 0}, {TD_TALLY(2) | TD_TALLY(4), -TD_TOUCHING, -64}, \
        {TD_TALLY(2) | TD_TALLY(5), TD_TOUCHING, 64}, {TD_TALLY(2), 0, 0}

static const td_hint td_hints[TD_EXCLUDED + 1] = {
    TD_UNKNOWN_HINTS,
    TD_UNKNOWN_HINTS,
    TD_UNKNOWN_HINTS,
    TD_UNKNOWN_HINTS,
    TD_UNKNOWN_HINTS,
    TD_UNKNOWN_HINTS,
    TD_UNKNOWN_HINTS,
    TD_UNKNOWN_HINTS,
    [TD_INSIDE] = {TD_TALLY(0), -1, -256},
    [TD_BEYOND] = {TD_TALLY(1), 1, 256},
    [TD_EXCLUDED] = {TD_TALLY(3), 0, 0},
};

TD_INLINE int td_tally(uint64_t tallies, int byte) { return (int)(tallies >> 8 * byte & 0xFF); }
TD_INLINE int td_at_most(int x, int limit) { return x < limit ? x : limit; }

/* Whether the node lies beyond, under a logistic model of its neighbours. */
TD_INLINE int td_code_side(td_block *block, uint32_t node, td_reason reason, int is_beyond) {
    const td_graph *graph = block->graph;
    td_weight *edges[TD_MAX_HEARD + 1];
    int32_t leans[TD_MAX_HEARD + 1], shares = 0;
    size_t n_leaning = 0;
    uint64_t tallies = 0;
    int64_t edge_sum = 0;
    uint32_t first = graph->first[node], degree = td_degree(graph, node);
    uint32_t stop = first + (degree < TD_MAX_HEARD ? degree : TD_MAX_HEARD);
    for (size_t place = first; place < stop; place++) {
        uint32_t other = graph->neighbours[place];
        const td_hint *hint = &td_hints[block->states[other]];
        td_weight *edge = &block->edge_weights[graph->arcs[place] / 2];
        tallies += hint->tallies;
        shares += hint->signs * graph->shares[other];
        edge_sum += (int64_t)edge->value * hint->lean;
        edges[n_leaning] = edge;
        leans[n_leaning] = hint->lean;
        n_leaning += hint->lean != 0;
    }

    /* The two sides are alike, so terms are kept for the side that the neighbours favour. */
    int lead = 256 * (td_tally(tallies, 1) - td_tally(tallies, 0)) + td_tally(tallies, 5) -
               td_tally(tallies, 4);
    int favoured = lead >= 0, sign = favoured ? 256 : -256;
    int n_for = td_at_most(td_tally(tallies, favoured), 3);
    int n_against = td_at_most(td_tally(tallies, !favoured), 2);
    int n_touching_for = td_at_most(td_tally(tallies, 4 + favoured), 2);
    int n_touching_against = td_at_most(td_tally(tallies, 4 + !favoured), 2);
    int n_unknown = td_at_most(td_tally(tallies, 2), 3);

    td_question_model *model = &block->model.questions[reason];
    td_weight *by_known = &model->by_known[n_against][n_for][n_unknown][td_tally(tallies, 3) > 0];
    td_weight *by_touching = &model->by_touching[n_touching_against][n_touching_for][n_against > 0];
    int32_t known_shares = (int16_t)shares, touching_shares = (shares - known_shares) / TD_TOUCHING;
    int32_t inputs[3] = {known_shares, touching_shares,
                         (int32_t)td_clamp(edge_sum / (4 * 65536), 512)};
    /* The edges start at half their worth. Where they tell nothing, their slope cancels that. */
    int64_t sum = (int64_t)(by_known->value + by_touching->value) * sign + 2 * 65536 * inputs[2];
    for (int i = 0; i < 3; i++) sum += model->slopes[i] * inputs[i];
    int32_t chance = td_chance_of(sum / 65536);

    is_beyond = td_code_bit(&block->coder, (uint32_t)chance, is_beyond);
    td_lesson lesson = td_lesson_of(chance, is_beyond);
    td_learn(by_known, sign, lesson, TD_TERM_CAUTION);
    td_learn(by_touching, sign, lesson, TD_TERM_CAUTION);
    for (int i = 0; i < 3; i++) td_learn_slope(&model->slopes[i], inputs[i], lesson);
    for (size_t i = 0; i < n_leaning; i++) td_learn(edges[i], leans[i], lesson, TD_EDGE_CAUTION);
    return is_beyond;
}

/* Put an unknown node on a side, and note what its neighbours now touch. */
TD_INLINE void td_settle(td_block *block, uint32_t node, int is_beyond) {
    const td_graph *graph = block->graph;
    const uint32_t *neighbour = graph->neighbours + graph->first[node];
    const uint32_t *stop = neighbour + td_degree(graph, node);
    uint8_t *states = block->states, touch = is_beyond ? TD_TOUCHES_BEYOND : TD_TOUCHES_INSIDE;
    td_list touched = block->touched, contested = block->contested;
    states[node] = is_beyond ? TD_BEYOND : TD_INSIDE;
    td_push(is_beyond ? &block->beyond : &block->inside, node);
    td_count_visit(block, node);
    for (; neighbour < stop; neighbour++) {
        uint32_t other = *neighbour;
        uint8_t state = states[other], touches = state & TD_TOUCHES_BOTH;
        states[other] = state | touch;
        td_push_if(&touched, other, touches == 0);
        td_push_if(&contested, other, touches == (touch ^ TD_TOUCHES_BOTH));
    }
    block->touched.size = touched.size;
    block->contested.size = contested.size;
}

/* `label` is the one that the district has in an encoder's plan. */
static int td_ask(td_block *block, uint32_t node, td_reason reason, uint16_t label) {
    int is_beyond = td_code_side(block, node, reason, block->labels[node] != label);
    td_settle(block, node, is_beyond);
    return is_beyond;
}

/* Ask until a node lies beyond: along the old border, which a new one nearly always crosses, and
 * otherwise outward. */
static void td_find_border(td_block *block, uint16_t label) {
    const uint32_t *touched = block->touched.items;
    uint32_t n_sorted = 0, n_passed = 0;
    while (td_is_sound(block)) {
        for (; n_sorted < block->touched.size; n_sorted++) {
            int is_old = (block->states[touched[n_sorted]] & TD_ON_OLD_BORDER) != 0;
            td_push_if(&block->along_old, touched[n_sorted], is_old);
        }
        if (block->along_old.size > 0) {
            uint32_t node = block->along_old.items[--block->along_old.size];
            if (td_ask(block, node, TD_ALONG_OLD, label)) return;
        } else if (n_passed < block->touched.size) {
            uint32_t node = touched[n_passed++];
            if (td_is_unknown(block->states[node]) && td_ask(block, node, TD_OUTWARD, label))
                return;
        } else {
            return;
        }
    }
}

#define TD_CLUES(near) near, TD_TOUCHES_INSIDE, TD_TOUCHES_BEYOND, TD_TOUCHES_BOTH
#define TD_ALL_CLUES \
    TD_CLUES(0), TD_CLUES(TD_NEAR_INSIDE), TD_CLUES(TD_NEAR_BEYOND), TD_CLUES(TD_NEAR_BOTH)

/* The sides that an unknown node touches, or if none, those that it is near. */
static const uint8_t td_clues[TD_EXCLUDED + 1] = {TD_ALL_CLUES, TD_ALL_CLUES};

/* Of a node that touches one side: whether a neighbour touches the other, as at a four-way corner.
 * If the other side is a step further off, as where five meet, the node is listed as a gap. */
TD_INLINE int td_is_corner(td_block *block, uint32_t node) {
    const td_graph *graph = block->graph;
    const uint32_t *neighbour = graph->neighbours + graph->first[node];
    const uint32_t *stop = neighbour + td_degree(graph, node);
    uint8_t *states = block->states, touch = states[node] & TD_TOUCHES_BOTH, clues = 0;
    uint8_t near = touch == TD_TOUCHES_INSIDE ? TD_NEAR_INSIDE : TD_NEAR_BEYOND;
    td_count_visit(block, node);
    for (; neighbour < stop; neighbour++) {
        uint8_t *state = &states[*neighbour];
        clues |= td_clues[*state];
        *state |= near;
    }
    td_push_if(&block->gaps, node, (clues & (near ^ TD_NEAR_BOTH)) != 0);
    return (clues & (touch ^ TD_TOUCHES_BOTH)) != 0;
}

/* The latest of these nodes that is still unknown, or TD_NONE. */
TD_INLINE uint32_t td_pop_unknown(const td_block *block, td_list *list) {
    while (list->size > 0) {
        uint32_t node = list->items[--list->size];
        if (td_is_unknown(block->states[node])) return node;
    }
    return TD_NONE;
}

/* Follow the border for as long as it can be seen where it goes on. Each node that is touched gets
 * looked at, as a corner, unless it has been asked by then. */
static void td_trace(td_block *block, uint16_t label) {
    uint32_t node;
    while (td_is_sound(block)) {
        while ((node = td_pop_unknown(block, &block->contested)) != TD_NONE) {
            td_ask(block, node, TD_CONTESTED, label);
        }
        td_list corners = block->corners;
        for (uint32_t i = block->n_offered; i < block->touched.size; i++) {
            node = block->touched.items[i];
            td_push_if(&corners, node, td_is_unknown(block->states[node]));
        }
        block->n_offered = block->touched.size;
        do {
            node = td_pop_unknown(block, &corners);
        } while (node != TD_NONE && !td_is_corner(block, node));
        block->corners = corners;
        if (node != TD_NONE) {
            td_ask(block, node, TD_CORNER, label);
        } else if ((node = td_pop_unknown(block, &block->gaps)) != TD_NONE) {
            td_ask(block, node, TD_GAP, label);
        } else {
            return;
        }
    }
}

/* An unknown node that tracing cannot lead to. The same ones recur, such as islands. */
static uint32_t td_code_node(td_block *block, td_flag *is_remembered, uint32_t node) {
    td_model *model = &block->model;
    uint32_t candidates[TD_N_REMEMBERED], n_candidates = 0, index = TD_NONE;
    for (uint32_t i = 0; i < TD_N_REMEMBERED && i < model->n_named; i++) {
        if (!td_is_unknown(block->states[model->remembered[i]])) continue;
        if (model->remembered[i] == node) index = n_candidates;
        candidates[n_candidates++] = model->remembered[i];
    }
    if (n_candidates > 0 && td_code_flag(&block->coder, is_remembered, index != TD_NONE)) {
        return candidates[td_code_uniform(&block->coder, n_candidates, index)];
    }
    node = td_code_uniform(&block->coder, block->graph->n_nodes, node);
    if (!td_is_unknown(block->states[node])) td_fail(&block->coder, TD_DAMAGED);
    model->remembered[model->n_named % TD_N_REMEMBERED] = node;
    if (++model->n_named == 2 * TD_N_REMEMBERED) model->n_named = TD_N_REMEMBERED;
    return node;
}

/* For an encoder: the arcs that leave the district. */
static void td_list_cuts(td_block *block, td_list members, uint16_t label) {
    const td_graph *graph = block->graph;
    const uint32_t *arcs = block->gathered, *ends = graph->ends;
    const uint16_t *labels = block->labels;
    uint32_t n_arcs = td_gather(graph, graph->arcs, members.items, members.size, block->gathered);
    td_list cuts = {block->cuts.items, 0};
    TD_UNROLL
    for (size_t i = 0; i < n_arcs; i++)
        td_push_if(&cuts, arcs[i], labels[ends[arcs[i] ^ 1]] != label);
    block->cuts = cuts;
}

/* Name a cut edge, and trace from it, for as long as the flood would leak out through one. */
static void td_code_seeds(td_block *block, uint16_t label) {
    const td_graph *graph = block->graph;
    td_list *cuts = &block->cuts;
    for (int is_later = 0; td_is_sound(block); is_later = 1) {
        uint32_t arc = TD_NONE, outer = 0, index = 0;
        while (cuts->size > 0 && arc == TD_NONE) {
            uint32_t cut = cuts->items[--cuts->size];
            if (td_is_unknown(block->states[graph->ends[cut ^ 1]])) arc = cut ^ 1;
        }
        if (!td_code_flag(&block->coder, &block->model.has_seed[is_later], arc != TD_NONE)) return;
        if (arc != TD_NONE) {
            outer = graph->ends[arc];
            while (graph->arcs[graph->first[outer] + index] != arc) index++;
        }
        outer = td_code_node(block, &block->model.is_remembered[0], outer);
        index = td_code_uniform(&block->coder, td_degree(graph, outer), index);
        if (!td_is_sound(block)) return;
        uint32_t inner = graph->neighbours[graph->first[outer] + index];
        td_settle(block, outer, 1);
        if (td_is_unknown(block->states[inner])) td_settle(block, inner, 0);
        td_trace(block, label);
    }
}

/* Whatever unknown nodes those inside reach, from this one in their list on, are inside too. */
static void td_flood(td_block *block, uint32_t from) {
    const td_graph *graph = block->graph;
    uint32_t *reached = block->gathered;
    uint8_t *states = block->states;
    td_list inside = block->inside;
    while (from < inside.size) {
        uint32_t n_reached =
            td_gather(graph, graph->neighbours, inside.items + from, inside.size - from, reached);
        from = inside.size;
        TD_UNROLL
        for (size_t i = 0; i < n_reached; i++) {
            uint32_t node = reached[i];
            uint8_t state = states[node];
            td_push_if(&inside, node, td_is_unknown(state));
            states[node] = state | TD_INSIDE;
        }
    }
    block->inside = inside;
}

/* Name a node in each piece of the district that the flood has not reached. */
static void td_code_islands(td_block *block, td_list members) {
    uint32_t n_passed = 0;
    for (int is_later = 0; td_is_sound(block); is_later = 1) {
        uint32_t node = 0, n_inside = block->inside.size;
        int has_island = n_inside < members.size;
        if (!td_code_flag(&block->coder, &block->model.has_island[is_later], has_island)) return;
        if (has_island) {
            while (!td_is_unknown(block->states[members.items[n_passed]])) n_passed++;
            node = members.items[n_passed];
        }
        node = td_code_node(block, &block->model.is_remembered[1], node);
        if (!td_is_sound(block)) return;
        block->states[node] = TD_INSIDE;
        td_push(&block->inside, node);
        td_flood(block, n_inside);
    }
}

/* The first half of coding the district that holds `start`. The region is the nodes whose state is
 * not TD_EXCLUDED. */
static void td_begin_carving(td_block *block, uint32_t start) {
    block->inside.size = block->beyond.size = block->touched.size = block->n_offered = 0;
    block->contested.size = block->corners.size = block->gaps.size = block->along_old.size = 0;
    td_settle(block, start, 0);
    td_find_border(block, block->labels[start]);
    td_trace(block, block->labels[start]);
}

/* The second half, which leaves the district's nodes in `block->inside`. An encoder gives its
 * `members` and their label, and a decoder none. */
static void td_end_carving(td_block *block, td_list members, uint16_t label) {
    td_list_cuts(block, members, label);
    td_code_seeds(block, label);
    td_flood(block, 0);
    td_code_islands(block, members);
}

/* An encoder's shortcut to the same, for the usual case that the trace has found the whole border.
 * Otherwise it changes nothing and returns false. The region lies within the spans, and `saved` has
 * room for every node's state. */
static int td_end_carving_at_once(td_block *block, uint16_t label, uint8_t *saved) {
    const uint16_t *labels = block->labels;
    size_t n_traced = block->inside.size;
    uint32_t n_members = 0, n_found = 0;
    TD_EACH_SPAN(block, first, stop) {
        memcpy(saved + first, block->states + first, stop - first);
        for (size_t node = first; node < stop; node++) n_members += labels[node] == label;
    }
    td_flood(block, 0);
    for (size_t i = 0; i < block->inside.size; i++)
        n_found += labels[block->inside.items[i]] == label;
    if (n_found != n_members || n_found != block->inside.size) {
        TD_EACH_SPAN(block, first, stop) memcpy(block->states + first, saved + first, stop - first);
        block->inside.size = n_traced;
        return 0;
    }
    td_code_flag(&block->coder, &block->model.has_seed[0], 0);
    td_code_flag(&block->coder, &block->model.has_island[0], 0);
    return 1;
}

/* A pass over this many states, a vector at a time, takes as long as a visit to one touched node. */
#define TD_STATES_PER_VISIT 128

/* Take the carved district out of the region, and forget the rest, in time for its size alone. */
static void td_exclude_carved(td_block *block) {
    const td_graph *graph = block->graph;
    const td_list *touched = &block->touched;
    uint8_t *states = block->states;
    if (graph->n_nodes / TD_STATES_PER_VISIT <= touched->size) {
        for (size_t node = 0, n = graph->n_nodes; node < n; node++) {
            int is_out = (states[node] == TD_INSIDE) | (states[node] == TD_EXCLUDED);
            states[node] = is_out ? TD_EXCLUDED : 0;
        }
        return;
    }
    uint32_t *neared = block->gathered;
    uint32_t n_neared = td_gather(graph, graph->neighbours, touched->items, touched->size, neared);
    for (uint32_t i = 0; i < n_neared; i++) states[neared[i]] *= states[neared[i]] == TD_EXCLUDED;
    for (uint32_t i = 0; i < touched->size; i++) states[touched->items[i]] = 0;
    for (uint32_t i = 0; i < block->beyond.size; i++) states[block->beyond.items[i]] = 0;
    for (uint32_t i = 0; i < block->inside.size; i++) states[block->inside.items[i]] = TD_EXCLUDED;
}

#endif
