/* A step that gives a whole plan, a district at a time: those that stay as they were, those in the
 * dictionary, and then the rest, carved from what is left. */
#ifndef TWODELTA_WHOLE_STEP_H
#define TWODELTA_WHOLE_STEP_H

#include "carving.h"
#include "dictionary.h"

/* What an encoder has found out about the plan to be coded. */
typedef struct {
    uint32_t *nodes;          /* sorted by label, and rising within each */
    uint32_t *starts, *sizes; /* of each label's nodes there */
    uint32_t *kept_as;        /* for each old district: its label if it is kept whole, or TD_NONE */
    int keeps_any;
    td_list entries; /* of the dictionary that are other districts of the plan, rising */
} td_survey;

typedef enum { TD_KEPT, TD_FROM_DICTIONARY, TD_CARVED } td_origin;

/* In `label_places`. A label of the plan before that is still free has its place in the list + 1.
 */
#define TD_USED TD_NONE

static void td_use_label(td_block *block, uint32_t label) {
    uint32_t place = block->label_places[label];
    td_list *spare = &block->spare_labels;
    if (place > 0) {
        uint32_t last = spare->items[--spare->size];
        spare->items[place - 1] = last;
        block->label_places[last] = place;
    }
    block->label_places[label] = TD_USED;
    td_push(&block->used_labels, label);
}

TD_INLINE int td_is_free(const td_block *block, uint32_t label) {
    return label < TD_N_LABELS && block->label_places[label] != TD_USED;
}

/* A label that no district of this plan has yet. `guess` may be TD_NONE. */
static uint16_t td_code_label(td_block *block, td_origin origin, uint32_t guess, uint32_t label) {
    td_coder *coder = &block->coder;
    td_model *model = &block->model;
    const td_list *spare = &block->spare_labels, *used = &block->used_labels;
    uint32_t next = used->size ? used->items[used->size - 1] + 1 : 0,
             place = block->label_places[label];
    if (td_is_free(block, guess) && td_code_flag(coder, &model->is_guess[origin], label == guess)) {
        label = guess;
    } else if (td_is_free(block, next) &&
               td_code_flag(coder, &model->is_next_label, label == next)) {
        label = next;
    } else if (spare->size > 0 && td_code_flag(coder, &model->is_spare, place > 0)) {
        label = spare->items[td_code_uniform(coder, spare->size, place - 1)];
    } else {
        label = td_code_number(coder, &model->new_label, label + 1) - 1;
    }
    if (!td_is_free(block, label)) td_fail(coder, TD_DAMAGED);
    if (!td_is_sound(block)) return 0;
    td_use_label(block, label);
    return (uint16_t)label;
}

TD_INLINE void td_assign(td_block *block, uint32_t node, uint16_t label) {
    block->labels[node] = label;
    block->states[node] = TD_EXCLUDED;
}

/* Returns how many nodes the kept districts have. */
static uint32_t td_code_kept(td_block *block, const td_survey *survey) {
    uint32_t *kept_as = block->listed.items, n_kept = 0;
    if (!td_code_flag(&block->coder, &block->model.keeps_any, survey && survey->keeps_any))
        return 0;
    for (uint32_t d = 0; d < block->n_districts; d++) {
        uint32_t label = survey ? survey->kept_as[d] : 0;
        kept_as[d] = TD_NONE;
        if (block->sizes[d] > 0 &&
            td_code_flag(&block->coder, &block->model.is_kept, label != TD_NONE)) {
            kept_as[d] = td_code_label(block, TD_KEPT, block->label_of[d], label);
            n_kept += block->sizes[d];
        }
    }
    for (uint32_t node = 0; node < block->graph->n_nodes; node++) {
        uint32_t label = kept_as[block->districts[node]];
        if (label != TD_NONE) td_assign(block, node, (uint16_t)label);
    }
    return n_kept;
}

/* The next entry, or TD_NONE. They come from the newest to the oldest, since a sampler's later
 * districts descend from its earlier ones, and so foretell them. */
static uint32_t td_code_entry(td_block *block, uint32_t before, uint32_t entry) {
    td_model *model = &block->model;
    const td_dictionary *dictionary = &block->dictionary;
    uint32_t follower = before == TD_NONE ? TD_NONE : dictionary->entries[before].follower;
    uint32_t n_below = before == TD_NONE ? dictionary->n_entries : before;
    if (n_below == 0) return TD_NONE;
    if (follower != TD_NONE &&
        td_code_flag(&block->coder, &model->is_follower, entry == follower)) {
        return follower;
    }
    td_flag *has_entry = &model->has_entry[(before != TD_NONE) + (follower != TD_NONE)];
    if (!td_code_flag(&block->coder, has_entry, entry != TD_NONE)) return TD_NONE;
    uint32_t distance = td_code_number(&block->coder, &model->entry_distance, n_below - entry);
    if (distance <= n_below) return n_below - distance;
    td_fail(&block->coder, TD_DAMAGED);
    return TD_NONE;
}

static void td_place_entry(td_block *block, td_entry *entry) {
    const td_run *runs = block->dictionary.runs;
    uint16_t wanted = block->labels[runs[entry->first_run].start];
    entry->label = td_code_label(block, TD_FROM_DICTIONARY, entry->label, wanted);
    uint16_t *labels = block->labels, label = entry->label;
    uint8_t *states = block->states, taken = 0; /* a state is 0 or TD_EXCLUDED between districts */
    for (uint32_t i = entry->first_run; i != TD_NONE; i = runs[i].next) {
        for (size_t node = runs[i].start, stop = runs[i].stop; node < stop; node++) {
            taken |= states[node];
            states[node] = TD_EXCLUDED;
            labels[node] = label;
        }
    }
    if (taken) td_fail(&block->coder, TD_DAMAGED);
}

/* Returns the first of them, or TD_NONE. */
static uint32_t td_code_entries(td_block *block, const td_survey *survey, uint32_t *n_left) {
    td_entry *entries = block->dictionary.entries;
    uint32_t first = TD_NONE, before = TD_NONE, n_wanted = survey ? survey->entries.size : 0;
    while (*n_left > 0 && td_is_sound(block)) {
        uint32_t wanted = n_wanted > 0 ? survey->entries.items[--n_wanted] : TD_NONE;
        uint32_t entry = td_code_entry(block, before, wanted);
        if (entry == TD_NONE) break;
        if (before == TD_NONE) {
            first = entry;
        } else {
            entries[before].follower = entry;
        }
        td_place_entry(block, &entries[entry]);
        *n_left -= entries[entry].size;
        before = entry;
    }
    return first;
}

static void td_label_the_rest(td_block *block, uint16_t label) {
    const uint8_t *states = block->states;
    uint16_t *labels = block->labels;
    for (size_t node = 0, n = block->graph->n_nodes; node < n; node++) {
        labels[node] ^= states[node] == TD_EXCLUDED ? 0 : labels[node] ^ label;
    }
}

static void td_code_carved(td_block *block, const td_survey *survey, uint32_t n_left) {
    uint32_t start = 0;
    while (n_left > 0 && td_is_sound(block)) {
        td_list members = {NULL, 0};
        while (block->states[start] == TD_EXCLUDED) start++;
        if (survey) {
            members.items = survey->nodes + survey->starts[block->labels[start]];
            members.size = survey->sizes[block->labels[start]];
        }
        uint32_t guess = block->n_districts ? block->label_of[block->districts[start]] : TD_NONE;
        td_flag *is_last = &block->model.is_last[block->used_labels.size + 1 == block->n_districts];
        if (td_code_flag(&block->coder, is_last, members.size == n_left)) {
            td_label_the_rest(block, td_code_label(block, TD_CARVED, guess, block->labels[start]));
            td_push(&block->carved, start);
            return;
        }
        td_begin_carving(block, start);
        td_end_carving(block, members, block->labels[start]);
        td_exclude_carved(block);
        uint16_t label = td_code_label(block, TD_CARVED, guess, block->labels[start]);
        if (!td_is_sound(block)) return;
        for (uint32_t i = 0; i < block->inside.size; i++)
            block->labels[block->inside.items[i]] = label;
        td_push(&block->carved, start);
        n_left -= block->inside.size;
    }
}

/* A decoder has no survey. */
static void td_code_whole_step(td_block *block, const td_survey *survey) {
    td_list *spare = &block->spare_labels, *used = &block->used_labels;
    uint32_t n_left = block->graph->n_nodes;
    memset(block->states, 0, n_left);
    td_add_all_groups(block, block->weighed);
    spare->size = used->size = block->carved.size = 0;
    for (uint32_t d = 0; d < block->n_districts; d++) {
        td_push(spare, block->label_of[d]);
        block->label_places[block->label_of[d]] = spare->size;
    }
    if (block->n_districts > 0) n_left -= td_code_kept(block, survey);
    uint32_t first_entry = td_code_entries(block, survey, &n_left);
    td_code_carved(block, survey, n_left);
    for (uint32_t i = 0; i < spare->size; i++) block->label_places[spare->items[i]] = 0;
    for (uint32_t i = 0; i < used->size; i++) block->label_places[used->items[i]] = 0;
    if (!td_is_sound(block)) return;
    td_adopt_labels(block);
    td_add_entries(block, first_entry);
}

#endif
