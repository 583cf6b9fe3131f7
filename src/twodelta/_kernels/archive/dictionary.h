/* The districts that a block's whole plans have had. Samplers such as SMC use each many times. */
#ifndef TWODELTA_DICTIONARY_H
#define TWODELTA_DICTIONARY_H

#include "block.h"

#define TD_FULL_DICTIONARY (1u << 21) /* runs */
#define TD_N_BUCKETS 65536

/* A district's hash is the sum of these for its nodes. */
TD_INLINE uint32_t td_hash_of_node(uint32_t node) {
    uint32_t mixed = (node + 1) * 0x9E3779B1u;
    return (mixed ^ mixed >> 15) * 0x85EBCA6Bu;
}

TD_INLINE uint32_t *td_bucket(const td_dictionary *dictionary, uint32_t hash) {
    return &dictionary->buckets[hash >> 16];
}

static void td_empty_dictionary(td_dictionary *dictionary) {
    for (uint32_t i = 0; i < dictionary->n_entries && dictionary->buckets != NULL; i++) {
        *td_bucket(dictionary, dictionary->entries[i].hash) = TD_NONE;
    }
    dictionary->n_entries = dictionary->n_runs = 0;
}

static int td_make_room(void **items, uint32_t *room, uint32_t n_needed, size_t item_size) {
    if (n_needed <= *room) return 1;
    void *grown = realloc(*items, 2 * (size_t)n_needed * item_size);
    if (grown == NULL) return 0;
    *items = grown;
    *room = 2 * n_needed;
    return 1;
}

/* Add the districts of the plan that hold the nodes in `block->carved`. Each is followed by the
 * one before it, and the first by `follower`. */
static void td_add_entries(td_block *block, uint32_t follower) {
    td_dictionary *dictionary = &block->dictionary;
    uint32_t n = block->graph->n_nodes, n_old = dictionary->n_entries;
    uint32_t *entry_of = block->counts; /* plus 1 */
    void *entries = dictionary->entries, *runs = dictionary->runs;
    if (dictionary->n_runs >= TD_FULL_DICTIONARY) return;
    int has_room =
        td_make_room(&entries, &dictionary->entry_room, n_old + block->carved.size,
                     sizeof(td_entry)) &&
        td_make_room(&runs, &dictionary->run_room, dictionary->n_runs + n, sizeof(td_run));
    dictionary->entries = (td_entry *)entries;
    dictionary->runs = (td_run *)runs;
    if (!has_room) {
        td_fail(&block->coder, TD_NO_MEMORY);
        return;
    }
    for (uint32_t i = 0; i < block->carved.size; i++) {
        uint32_t district = block->districts[block->carved.items[i]];
        td_entry entry = {TD_NONE, block->sizes[district],   follower, 0,
                          TD_NONE, block->label_of[district]};
        follower = dictionary->n_entries;
        dictionary->entries[dictionary->n_entries++] = entry;
        entry_of[district] = dictionary->n_entries;
    }
    for (uint32_t i = 0, start = 0, stop; start < n; i++, start = stop) {
        uint32_t district = block->districts[start];
        stop = block->run_stops.items[i];
        if (entry_of[district] == 0) continue;
        td_entry *entry = &dictionary->entries[entry_of[district] - 1];
        td_run run = {start, stop, entry->first_run};
        entry->first_run = dictionary->n_runs;
        dictionary->runs[dictionary->n_runs++] = run;
        if (dictionary->buckets == NULL) continue;
        for (uint32_t node = start; node < stop; node++) entry->hash += td_hash_of_node(node);
    }
    memset(entry_of, 0, 4 * (size_t)block->n_districts);
    for (uint32_t i = n_old; i < dictionary->n_entries && dictionary->buckets != NULL; i++) {
        uint32_t *bucket = td_bucket(dictionary, dictionary->entries[i].hash);
        dictionary->entries[i].same_bucket = *bucket;
        *bucket = i;
    }
}

static int td_entry_has_label(const td_block *block, const td_entry *entry, uint16_t label) {
    const td_run *runs = block->dictionary.runs;
    for (uint32_t i = entry->first_run; i != TD_NONE; i = runs[i].next) {
        for (uint32_t node = runs[i].start; node < runs[i].stop; node++) {
            if (block->labels[node] != label) return 0;
        }
    }
    return 1;
}

/* For an encoder: the entry that has just these nodes, all of one label, or TD_NONE. */
static uint32_t td_find_entry(const td_block *block, td_list members) {
    const td_entry *entries = block->dictionary.entries;
    uint32_t hash = 0, n_tried = 0;
    for (uint32_t i = 0; i < members.size; i++) hash += td_hash_of_node(members.items[i]);
    for (uint32_t i = *td_bucket(&block->dictionary, hash); i != TD_NONE;
         i = entries[i].same_bucket) {
        if (entries[i].hash == hash && entries[i].size == members.size) {
            return td_entry_has_label(block, &entries[i], block->labels[members.items[0]])
                       ? i
                       : TD_NONE;
        }
        if (++n_tried == 64) break; /* so that no input makes the search slow */
    }
    return TD_NONE;
}

#endif
