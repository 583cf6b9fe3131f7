/* A block's steps, one after another. */
#ifndef TWODELTA_STEPS_H
#define TWODELTA_STEPS_H

#include "moves_step.h"
#include "pair_step.h"
#include "plain_step.h"
#include "whole_step.h"

#define TD_VISITS_PER_STEP 16

/* A step as an encoder has chosen to code it. A decoder passes zeros. */
typedef struct {
    td_kind kind;
    const uint32_t *new_labels; /* of each district, or NULL if none is renamed */
    td_list moved;
    const td_survey *survey;
    uint32_t *room; /* for a list of nodes */
} td_step;

static td_kind td_code_kind(td_block *block, td_kind kind) {
    td_flag *is_kind = block->is_kind[block->kind];
    int each = 0;
    while (each < TD_N_KINDS - 1 && !td_code_flag(&block->coder, &is_kind[each], each == (int)kind))
        each++;
    return (td_kind)each;
}

/* Any permutation of the labels, as each district's swap with a later one. */
static void td_code_renaming(td_block *block, const uint32_t *new_labels) {
    td_coder *coder = &block->coder;
    uint32_t k = block->n_districts;
    if (!td_code_flag(coder, &block->model.is_renamed, new_labels != NULL)) return;
    for (uint32_t d = 0; d + 1 < k; d++) {
        uint32_t holder = new_labels ? block->district_of[new_labels[d]] - 1 : d;
        if (!td_code_flag(coder, &block->model.is_swapped, holder != d)) continue;
        holder = d + 1 + td_code_uniform(coder, k - d - 1, holder - d - 1);
        uint16_t label = block->label_of[holder];
        block->label_of[holder] = block->label_of[d];
        block->label_of[d] = label;
        block->district_of[label] = d + 1;
        block->district_of[block->label_of[holder]] = holder + 1;
    }
    block->is_within_pair = 0;
}

static void td_code_step(td_block *block, const td_step *step) {
    const td_graph *graph = block->graph;
    td_kind kind = block->kind = td_code_kind(block, step->kind);
    if (block->n_districts == 0 && kind != TD_WHOLE && kind != TD_PLAIN_WHOLE) {
        td_fail(&block->coder, TD_DAMAGED);
        return;
    }
    block->work_left = TD_VISITS_PER_STEP * (graph->n_nodes + 2 * (int64_t)graph->n_edges);
    block->is_within_pair = 1;
    block->moves.size = 0;
    if (kind == TD_PLAIN_PAIR || kind == TD_PLAIN_WHOLE) {
        td_code_plain_step(block, kind);
        return;
    }
    block->has_learnt = 1;
    if (kind == TD_WHOLE) {
        td_code_whole_step(block, step->survey);
        return;
    }
    td_code_renaming(block, step->new_labels);
    if (kind == TD_PAIR) {
        td_code_pair_step(block, step->room);
    } else {
        td_code_moves_step(block, step->moved);
    }
}

/* How many samples the step before lasted. It comes this late since it may rise until then. */
static inline uint32_t td_code_count(td_block *block, uint32_t count) {
    return td_code_number(&block->coder, &block->count, count);
}

/* The groups in which the two districts of the latest step lie. */
static inline const uint64_t *td_groups_of_pair(td_block *block) {
    td_find_pair(block);
    return block->region;
}

static inline void td_decode_step(td_block *block) {
    td_step unknown = {TD_PAIR, NULL, {NULL, 0}, NULL, NULL};
    td_code_step(block, &unknown);
}

#endif
