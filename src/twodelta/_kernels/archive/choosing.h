/* How an encoder chooses among the kinds of step. None of this is part of the format, but it goes
 * by the plans alone, so that the same plans give the same bytes. */
#ifndef TWODELTA_CHOOSING_H
#define TWODELTA_CHOOSING_H

#include "steps.h"

#define TD_BEN_FRAME_BITS 64     /* a .ben spends at least this many besides its runs */
#define TD_FIRST_CREDIT_BITS 512 /* which a model that has learnt nothing yet may need */
#define TD_MAX_CREDIT_BITS (1 << 17)
#define TD_MAX_PAUSE 64

typedef struct {
    td_block block;
    td_list moved;    /* the nodes whose labels change, rising; the caller fills it */
    td_list involved; /* the districts that lose or gain nodes */
    uint32_t *n_lost, *favourite, *n_votes, *new_labels, *heirs; /* for each district */
    td_survey survey;
    td_list present; /* labels */
    uint32_t *room;
    int few_lately;        /* out of 256: how many of the latest steps moved few nodes */
    int64_t credit;        /* bits saved on a .ben so far */
    int pause, pause_left; /* steps for which the model is not tried, after it has failed */
} td_encoder;

/* `encoder` is zeros. */
static inline void td_open_encoder(td_encoder *encoder, const td_graph *graph, uint16_t *districts,
                                   uint16_t *labels, const td_scans *scans) {
    td_block *block = &encoder->block;
    size_t n = graph->n_nodes, k = td_max_districts(graph);
    uint32_t **of_nodes[] = {&encoder->moved.items, &encoder->survey.nodes, &encoder->room};
    uint32_t **of_districts[] = {&encoder->involved.items, &encoder->n_lost,
                                 &encoder->favourite,      &encoder->n_votes,
                                 &encoder->new_labels,     &encoder->heirs,
                                 &encoder->survey.kept_as, &encoder->survey.entries.items,
                                 &encoder->present.items};
    td_start_encoding(&block->coder);
    td_open_block(block, graph, districts, labels, scans);
    for (size_t i = 0; i < sizeof(of_nodes) / sizeof(uint32_t **); i++)
        *of_nodes[i] = td_new_numbers(block, n);
    for (size_t i = 0; i < sizeof(of_districts) / sizeof(uint32_t **); i++) {
        *of_districts[i] = td_new_numbers(block, k);
    }
    encoder->survey.starts = td_new_numbers(block, TD_N_LABELS);
    encoder->survey.sizes = (uint32_t *)td_new_array(block, TD_N_LABELS, 4);
    block->dictionary.buckets = td_new_numbers(block, TD_N_BUCKETS);
    if (td_is_sound(block)) memset(block->dictionary.buckets, 0xFF, 4 * TD_N_BUCKETS);
    encoder->few_lately = 128;
    encoder->credit = TD_FIRST_CREDIT_BITS;
}

/* The district that takes a node's wanted label once they are renamed, or as they are if NULL. */
TD_INLINE uint32_t td_destination(const td_block *block, const uint32_t *heirs, uint32_t node) {
    uint32_t district = td_wanted_district(block, node);
    return heirs == NULL || district == TD_NONE ? district : heirs[district];
}

/* List the districts involved, and what each loses. Returns false if a label is new. */
static int td_list_involved(td_encoder *encoder, const uint32_t *heirs) {
    td_block *block = &encoder->block;
    uint32_t *is_listed = block->counts;
    int are_known = 1;
    encoder->involved.size = 0;
    for (uint32_t i = 0; i < encoder->moved.size && are_known; i++) {
        uint32_t node = encoder->moved.items[i];
        uint32_t ends[2] = {block->districts[node], td_destination(block, heirs, node)};
        are_known = ends[1] != TD_NONE;
        for (int end = 0; end < 1 + are_known; end++) {
            if (is_listed[ends[end]]) continue;
            is_listed[ends[end]] = 1;
            encoder->n_lost[ends[end]] = 0;
            td_push(&encoder->involved, ends[end]);
        }
        encoder->n_lost[ends[0]]++;
    }
    for (uint32_t i = 0; i < encoder->involved.size; i++) is_listed[encoder->involved.items[i]] = 0;
    return are_known;
}

/* Two districts need no renaming, unless they just swap labels. */
static int td_may_be_renamed(const td_encoder *encoder) {
    uint32_t n_emptied = 0;
    for (uint32_t i = 0; i < encoder->involved.size; i++) {
        uint32_t d = encoder->involved.items[i];
        n_emptied += encoder->n_lost[d] > 0 && encoder->n_lost[d] == encoder->block.sizes[d];
    }
    return n_emptied >= (encoder->involved.size > 2 ? 1u : 2u);
}

/* Where most of each district's nodes go, by Boyer and Moore's vote. A district that goes to one
 * place whole ends with as many votes as it has nodes. */
static void td_vote(td_encoder *encoder) {
    const td_block *block = &encoder->block;
    for (uint32_t d = 0; d < block->n_districts; d++) {
        encoder->favourite[d] = d;
        encoder->n_votes[d] = block->sizes[d];
    }
    for (uint32_t i = 0; i < encoder->involved.size; i++) {
        encoder->n_votes[encoder->involved.items[i]] -= encoder->n_lost[encoder->involved.items[i]];
    }
    for (uint32_t i = 0; i < encoder->moved.size; i++) {
        uint32_t d = block->districts[encoder->moved.items[i]];
        uint32_t to = td_wanted_district(block, encoder->moved.items[i]);
        if (encoder->n_votes[d] == 0) encoder->favourite[d] = to;
        encoder->n_votes[d] += encoder->favourite[d] == to ? 1 : -1;
    }
}

/* Give a district the label that another has now, if both are still free. */
static void td_claim(td_encoder *encoder, uint32_t *heirs, uint32_t district, uint32_t holder) {
    if (encoder->new_labels[district] != TD_NONE || heirs[holder] != TD_NONE) return;
    encoder->new_labels[district] = encoder->block.label_of[holder];
    heirs[holder] = district;
}

/* Rename the districts so that few nodes are left to move, and list those anew. */
static void td_find_renaming(td_encoder *encoder) {
    const td_block *block = &encoder->block;
    uint32_t k = block->n_districts, n = block->graph->n_nodes, *heirs = encoder->heirs;
    td_vote(encoder);
    memset(heirs, 0xFF, 4 * (size_t)k);
    memset(encoder->new_labels, 0xFF, 4 * (size_t)k);
    for (uint32_t d = 0; d < k; d++) {
        int is_whole = block->sizes[d] > 0 && encoder->n_votes[d] == block->sizes[d];
        if (is_whole) td_claim(encoder, heirs, d, encoder->favourite[d]);
    }
    for (uint32_t d = 0; d < k; d++) {
        if (block->sizes[d] > 0) td_claim(encoder, heirs, d, encoder->favourite[d]);
    }
    for (uint32_t node = 0; node < n; node++) {
        td_claim(encoder, heirs, block->districts[node], td_wanted_district(block, node));
    }
    for (uint32_t d = 0, holder = 0; d < k; d++) {
        while (holder + 1 < k && heirs[holder] != TD_NONE) holder++;
        td_claim(encoder, heirs, d, holder);
    }
    encoder->moved.size = 0;
    for (uint32_t node = 0; node < n; node++) {
        td_push_if(&encoder->moved, node,
                   block->labels[node] != encoder->new_labels[block->districts[node]]);
    }
    td_list_involved(encoder, heirs);
}

/* Whether the moves are a flip chain's: very few, or thinly spread along the borders. */
static int td_are_few(const td_encoder *encoder, const uint32_t *heirs) {
    const td_block *block = &encoder->block;
    uint32_t n_moved = encoder->moved.size, n_involved = 0, n_on_border = 0;
    for (uint32_t i = 0; i < encoder->involved.size; i++)
        n_involved += block->sizes[encoder->involved.items[i]];
    if (n_moved <= 2 || n_moved <= n_involved / 64) return 1;
    if (n_moved <= 256 && n_moved <= block->graph->n_nodes / 2048) return 1;
    if (encoder->involved.size == 2 || n_moved > n_involved / 8) return 0;
    for (uint32_t i = 0; i < n_moved; i++) {
        uint32_t node = encoder->moved.items[i];
        n_on_border += td_has_neighbour_in(block, node, td_destination(block, heirs, node));
    }
    return 4 * n_on_border >= 3 * n_moved;
}

static int td_compare_numbers(const void *x, const void *y) {
    return (*(const uint32_t *)x > *(const uint32_t *)y) -
           (*(const uint32_t *)x < *(const uint32_t *)y);
}

static void td_sort_by_label(td_encoder *encoder) {
    const uint16_t *labels = encoder->block.labels;
    td_survey *survey = &encoder->survey;
    td_list *present = &encoder->present;
    uint32_t n = encoder->block.graph->n_nodes, total = 0;
    for (uint32_t i = 0; i < present->size; i++) survey->sizes[present->items[i]] = 0;
    present->size = 0;
    for (uint32_t node = 0; node < n; node++) {
        td_push_if(present, labels[node], survey->sizes[labels[node]]++ == 0);
    }
    for (uint32_t i = 0; i < present->size; i++) {
        total += survey->sizes[present->items[i]];
        survey->starts[present->items[i]] = total;
    }
    for (uint32_t node = n; node-- > 0;) survey->nodes[--survey->starts[labels[node]]] = node;
}

/* The district of the plan before that has just these nodes, or TD_NONE. */
static uint32_t td_find_kept(const td_block *block, td_list members) {
    uint32_t district = block->districts[members.items[0]];
    if (block->n_districts == 0 || block->sizes[district] != members.size) return TD_NONE;
    for (uint32_t i = 0; i < members.size; i++) {
        if (block->districts[members.items[i]] != district) return TD_NONE;
    }
    return district;
}

static void td_survey_plan(td_encoder *encoder) {
    const td_block *block = &encoder->block;
    td_survey *survey = &encoder->survey;
    td_list of_kept = {encoder->room, 0};
    uint32_t n_kept = 0;
    td_sort_by_label(encoder);
    memset(survey->kept_as, 0xFF, 4 * (size_t)block->n_districts);
    survey->entries.size = 0;
    for (uint32_t i = 0; i < encoder->present.size; i++) {
        uint32_t label = encoder->present.items[i];
        td_list members = {survey->nodes + survey->starts[label], survey->sizes[label]};
        uint32_t kept = td_find_kept(block, members), entry = td_find_entry(block, members);
        if (kept != TD_NONE) survey->kept_as[kept] = label;
        n_kept += kept != TD_NONE;
        td_push_if(kept == TD_NONE ? &survey->entries : &of_kept, entry, entry != TD_NONE);
    }
    /* A chain keeps districts from one plan to the next. SMC only happens to. */
    survey->keeps_any = n_kept > 2 * survey->entries.size || n_kept > of_kept.size;
    for (uint32_t i = 0; i < of_kept.size && !survey->keeps_any; i++)
        td_push(&survey->entries, of_kept.items[i]);
    qsort(survey->entries.items, survey->entries.size, 4, td_compare_numbers);
}

/* Sets `a` and `b` if two districts are involved. `plain` is the kind to fall back on. */
static td_step td_choose_step(td_encoder *encoder, td_kind *plain) {
    td_block *block = &encoder->block;
    td_step step = {TD_WHOLE, NULL, {NULL, 0}, &encoder->survey, encoder->room};
    *plain = TD_PLAIN_WHOLE;
    if (block->n_districts == 0 || !td_list_involved(encoder, NULL)) return step;
    if (td_may_be_renamed(encoder)) {
        td_find_renaming(encoder);
        step.new_labels = encoder->new_labels;
    }
    int are_few = td_are_few(encoder, step.new_labels ? encoder->heirs : NULL);
    if (encoder->moved.size > 0) encoder->few_lately += 32 * are_few - encoder->few_lately / 8;
    step.moved = encoder->moved;
    if (encoder->involved.size != 2) {
        step.kind = are_few ? TD_MOVES : TD_WHOLE;
        return step;
    }
    block->a = td_lower(encoder->involved.items[0], encoder->involved.items[1]);
    block->b = encoder->involved.items[0] + encoder->involved.items[1] - block->a;
    /* A change of kind takes a pass over the edges, so one small step does not bring it about. */
    step.kind = are_few && encoder->few_lately >= 112 ? TD_MOVES : TD_PAIR;
    if (step.new_labels == NULL) *plain = TD_PLAIN_PAIR;
    return step;
}

/* Whether a step of that many bits leaves the block about as small as a .ben, or smaller. */
static int td_can_afford(td_encoder *encoder, int64_t n_bits, td_kind plain) {
    int64_t credit = encoder->credit + TD_BEN_FRAME_BITS - n_bits;
    if (credit < 0) { /* only now is it worth a pass over the nodes */
        td_widths widths =
            td_widths_of(&encoder->block, td_plain_nodes(&encoder->block, plain), plain);
        credit += (int64_t)widths.n_runs * (widths.length_bits + widths.label_bits);
    }
    if (credit < 0) return 0;
    encoder->credit = credit < TD_MAX_CREDIT_BITS ? credit : TD_MAX_CREDIT_BITS;
    return 1;
}

/* Code the step under the model. If that does not pay, take it back and return false. */
static int td_try_step(td_encoder *encoder, const td_step *step, td_kind plain) {
    td_block *block = &encoder->block;
    td_coder *coder = &block->coder, before = *coder;
    td_kind kind_before = block->kind;
    td_flag is_kind[TD_N_KINDS - 1];
    memcpy(is_kind, block->is_kind[kind_before], sizeof(is_kind));
    if (step->kind == TD_WHOLE) td_survey_plan(encoder);
    uint32_t a = block->a, b = block->b;
    td_code_step(block, step);
    block->a = a;
    block->b = b;
    if (coder->status == TD_NO_MEMORY) return 1;
    if (td_is_sound(block) && td_can_afford(encoder, td_n_bits(coder) - td_n_bits(&before), plain))
        return 1;
    before.bytes = coder->bytes;
    before.size = coder->size;
    *coder = before;
    block->kind = kind_before;
    memcpy(block->is_kind[kind_before], is_kind, sizeof(is_kind));
    return 0;
}

/* Code the plan in `labels`, which differs from the one before at the nodes in `moved`. */
static inline void td_encode_step(td_encoder *encoder) {
    td_kind plain;
    td_step step = td_choose_step(encoder, &plain);
    if (encoder->pause_left > 0 && step.kind != TD_MOVES) {
        encoder->pause_left--;
    } else if (td_try_step(encoder, &step, plain)) {
        encoder->pause = encoder->pause_left = 0;
        return;
    } else {
        encoder->pause_left = encoder->pause;
        encoder->pause = encoder->pause < TD_MAX_PAUSE ? 2 * encoder->pause + 1 : TD_MAX_PAUSE;
    }
    int64_t n_bits_before = td_n_bits(&encoder->block.coder);
    step.kind = plain;
    td_code_step(&encoder->block, &step);
    /* A little is set by, so that the model can be tried again even if it starts badly. */
    encoder->credit += (td_n_bits(&encoder->block.coder) - n_bits_before) / 64;
}

#endif
