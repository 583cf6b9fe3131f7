/* Where districts lie, so that a step takes time in its own districts and not in all the nodes.
 * None of this is part of the format. */
#ifndef TWODELTA_GROUPS_H
#define TWODELTA_GROUPS_H

#include "block.h"

#define TD_EXCLUDED 255 /* a node's state: it is outside the region that is being carved */

/* The nodes `first` up to `stop`, for each of the spans. */
#define TD_EACH_SPAN(block, first, stop)                                                   \
    for (size_t at_ = 0, first, stop;                                                      \
         at_ < (block)->spans.size &&                                                      \
         (first = (block)->spans.items[at_], stop = (block)->spans.items[at_ + 1], 1);     \
         at_ += 2)

TD_INLINE uint32_t td_lower(uint32_t a, uint32_t b) { return a < b ? a : b; }

TD_INLINE uint64_t *td_groups_of(const td_block *block, uint32_t district) {
    return block->occupied + (size_t)(district % TD_MAX_ROWS) * block->n_group_words;
}

TD_INLINE void td_occupy(td_block *block, uint32_t district, size_t node) {
    td_groups_of(block, district)[node / 4096] |= (uint64_t)1 << (node / 64 % 64);
}

TD_INLINE void td_add_groups(const td_block *block, uint64_t *groups, const uint64_t *more) {
    for (size_t i = 0, n = block->n_group_words; i < n; i++) groups[i] |= more[i];
}

TD_INLINE void td_clear_groups(const td_block *block, uint64_t *groups) {
    memset(groups, 0, 8 * (size_t)block->n_group_words);
}

static void td_add_all_groups(const td_block *block, uint64_t *groups) {
    size_t n_groups = ((size_t)block->graph->n_nodes + 63) / 64;
    for (size_t i = 0; i < block->n_group_words; i++) groups[i] = td_low_bits(n_groups - 64 * i);
}

static void td_find_spans(td_block *block, const uint64_t *groups) {
    td_list spans = {block->spans.items, 0};
    uint64_t carry = 0;
    for (uint32_t i = 0; i < block->n_group_words; i++) {
        for (uint64_t ends = groups[i] ^ (groups[i] << 1 | carry); ends; ends &= ends - 1) {
            td_push(&spans, td_lower(64 * (64 * i + td_ctz(ends)), block->graph->n_nodes));
        }
        carry = groups[i] >> 63;
    }
    if (carry) td_push(&spans, block->graph->n_nodes);
    block->spans = spans;
}

/* Set the region and the spans to those of `a` and `b`. */
static void td_find_pair(td_block *block) {
    memcpy(block->region, td_groups_of(block, block->a), 8 * (size_t)block->n_group_words);
    td_add_groups(block, block->region, td_groups_of(block, block->b));
    td_find_spans(block, block->region);
}

/* The nodes of the pair that was found have been dealt out anew. */
TD_INLINE void td_note_redrawn(td_block *block) {
    const uint16_t a = (uint16_t)block->a, b = (uint16_t)block->b;
    uint64_t *of_a = td_groups_of(block, a), *of_b = td_groups_of(block, b);
    if (block->n_districts <= TD_MAX_ROWS) {
        td_clear_groups(block, of_a);
        td_clear_groups(block, of_b);
    }
    TD_EACH_SPAN(block, first, stop) {
        for (; first < stop; first += 64) {
            const uint16_t *districts = block->districts + first;
            uint16_t has = 0; /* any padding past the last node can only add a group */
            for (int i = 0; i < 64; i++) has |= (districts[i] == a) | (districts[i] == b) << 1;
            of_a[first / 4096] |= (uint64_t)(has & 1) << (first / 64 % 64);
            of_b[first / 4096] |= (uint64_t)(has >> 1) << (first / 64 % 64);
        }
    }
    td_add_groups(block, block->border.stale, block->region);
    block->border.is_current = 0;
}

TD_INLINE void td_outdate_outline(td_outlines *outlines, uint32_t district) {
    td_push_if(&outlines->stale, district, !outlines->is_stale[district]);
    outlines->is_stale[district] = 1;
}

TD_INLINE void td_note_outlines_current(td_outlines *outlines) {
    while (outlines->stale.size > 0) outlines->is_stale[outlines->stale.items[--outlines->stale.size]] = 0;
}

static void td_find_runs(td_block *block) {
    size_t n = block->graph->n_nodes;
    td_list stops = {block->run_stops.items, 0};
    block->scans->differ(block->labels, block->labels + 1, n - 1, block->unlike_next);
    for (size_t first = 0; first < n - 1; first += 64) {
        for (uint64_t ends = block->unlike_next[first / 64]; ends; ends &= ends - 1) {
            td_push(&stops, (uint32_t)first + td_ctz(ends) + 1);
        }
    }
    td_push(&stops, (uint32_t)n);
    block->run_stops = stops;
}

/* Make `labels` the plan, and number its districts anew. */
static void td_adopt_labels(td_block *block) {
    uint32_t n = block->graph->n_nodes;
    for (uint32_t d = 0; d < block->n_districts; d++) block->district_of[block->label_of[d]] = 0;
    block->n_districts = 0;
    td_note_outlines_current(&block->outlines);
    td_find_runs(block);
    for (uint32_t i = 0, start = 0, stop; start < n; i++, start = stop) {
        uint16_t label = block->labels[start];
        stop = block->run_stops.items[i];
        if (block->district_of[label] == 0) {
            uint32_t added = block->n_districts++;
            block->label_of[added] = label;
            block->sizes[added] = 0;
            block->district_of[label] = added + 1;
            if (added < TD_MAX_ROWS) td_clear_groups(block, td_groups_of(block, added));
            td_outdate_outline(&block->outlines, added);
        }
        uint32_t district = block->district_of[label] - 1;
        block->sizes[district] += stop - start;
        for (uint32_t node = start; node < stop; node = (node | 63) + 1) {
            td_occupy(block, district, node);
        }
    }
    TD_UNROLL
    for (size_t node = 0; node < n; node++) {
        block->districts[node] = (uint16_t)(block->district_of[block->labels[node]] - 1);
    }
    memset(block->states, TD_EXCLUDED, n);
    td_add_all_groups(block, block->border.stale);
    block->border.is_current = block->is_within_pair = 0;
}

#endif
