/* All that is known part way through a block: the plan, what has been learnt, and scratch space.
 *
 * A plan is held as districts, numbered from 0 by their lowest nodes at the latest whole plan, and
 * a label for each. So a renaming touches no node.
 */
#ifndef TWODELTA_BLOCK_H
#define TWODELTA_BLOCK_H

#include "../scan.h"
#include "edges.h"
#include "learning.h"

#define TD_N_LABELS 65536
#define TD_N_REMEMBERED 64
#define TD_MAX_ROWS 1024

/* Why a node's side is asked for. */
typedef enum { TD_CONTESTED, TD_CORNER, TD_GAP, TD_ALONG_OLD, TD_OUTWARD, TD_N_REASONS } td_reason;

typedef struct {
    td_weight by_known[3][4][4][2], by_touching[3][3][2];
    int64_t slopes[3];
} td_question_model;

/* A plain step sets all this back to zeros, and empties the edges' weights and the dictionary. */
typedef struct {
    td_question_model questions[TD_N_REASONS];
    td_flag has_seed[2], has_island[2], is_remembered[2];
    uint32_t remembered[TD_N_REMEMBERED], n_named;

    td_flag is_renamed, is_swapped;
    td_flag is_adjacent, keeps_names[2];
    td_number n_moves;
    td_flag is_on_border;

    td_flag keeps_any, is_kept, is_follower, has_entry[3], is_last[2];
    td_number entry_distance, new_label;
    td_flag is_guess[3], is_next_label, is_spare;
} td_model;

typedef struct {
    uint32_t *items;
    size_t size;
} td_list;

/* Each district's arcs to others, as linked lists. Only two-district steps keep them up. */
typedef struct {
    td_list stale;     /* districts that other steps have changed since */
    uint8_t *is_stale; /* of each district */
    uint32_t *first, *next;
    uint32_t *n_to_higher; /* edges from each district to those of higher numbers */
    uint32_t n_cut;
} td_outlines;

/* The nodes that have a neighbour in another district. Only steps of moves keep them up. */
typedef struct {
    int is_current;
    uint64_t *stale;     /* the groups that other steps have changed since */
    uint32_t *n_foreign; /* such neighbours of each node */
    uint64_t *bits;
    uint32_t *sums; /* a Fenwick tree of the bits set in each word */
    uint32_t size;
} td_border;

/* The districts that whole plans have brought so far, each as a linked list of runs of nodes. */
typedef struct {
    uint32_t start, stop, next;
} td_run;

typedef struct {
    uint32_t first_run, size;
    uint32_t follower;          /* the entry that came next when it was last used */
    uint32_t hash, same_bucket; /* by which an encoder finds it */
    uint16_t label;
} td_entry;

typedef struct {
    td_run *runs;
    td_entry *entries;
    uint32_t n_runs, run_room, n_entries, entry_room;
    uint32_t *buckets;
} td_dictionary;

TD_INLINE void td_push(td_list *list, uint32_t item) { list->items[list->size++] = item; }

/* Without a branch, which the processor could not foresee. The list has one place to spare. */
TD_INLINE void td_push_if(td_list *list, uint32_t item, size_t condition) {
    list->items[list->size] = item;
    list->size += condition;
}

typedef enum { TD_PAIR, TD_MOVES, TD_WHOLE, TD_PLAIN_PAIR, TD_PLAIN_WHOLE, TD_N_KINDS } td_kind;

#define TD_MAX_ARRAYS 64

typedef struct {
    td_coder coder;
    const td_graph *graph;
    const td_scans *scans;

    uint16_t *districts; /* of each node; the caller's array */
    uint32_t n_districts;
    uint16_t *label_of;
    uint32_t *district_of; /* for each label: its district plus 1, or 0 */
    uint32_t *sizes;
    /* A group is 64 consecutive nodes, and a set of groups has `n_group_words`. There is one set for
     * each district, with at least the groups that it lies in. Past TD_MAX_ROWS, they share. */
    uint64_t *occupied;
    uint32_t n_group_words;
    uint64_t *region; /* the groups of the pair at hand, */
    td_list spans;    /* and the start and stop of each stretch of some groups */
    /* Of each node. An encoder has the plan to be coded here; a decoder gathers whole plans. */
    uint16_t *labels;
    uint64_t *unlike_next; /* a bit for each node, by which `run_stops` are found */
    td_list run_stops;     /* where each run of one label ends, in the latest whole plan */

    td_number count;
    td_flag is_kind[TD_N_KINDS][TD_N_KINDS - 1];
    td_kind kind; /* of the latest step */
    /* What that step changed: no label of a district, and no node outside these two. */
    int is_within_pair;
    uint32_t a, b;
    td_list moves; /* the nodes that it moved, rising, if it did just that; otherwise none */

    td_model model;
    td_weight *edge_weights;
    td_dictionary dictionary;
    int has_learnt;
    uint64_t *weighed; /* the groups whose edges may have weights */
    td_outlines outlines;
    td_border border;
    int64_t work_left; /* in this step */

    uint8_t *states; /* of each node, TD_EXCLUDED between steps; see carving.h */
    td_list inside, beyond, touched, contested, corners, gaps, along_old, cuts;
    uint32_t n_offered; /* of the touched nodes, as corners */
    uint32_t *gathered;
    uint32_t *counts;       /* for each district; zeros between uses */
    td_list listed;         /* some districts, or their counts */
    uint32_t *label_places; /* for each label; see whole_step.h */
    td_list spare_labels, used_labels, carved;

    void *arrays[TD_MAX_ARRAYS];
    int n_arrays;
    size_t n_bytes; /* of those */
} td_block;

/* Zeros, with one place to spare, that last as long as the block. Check the coder's status. */
static void *td_new_array(td_block *block, size_t n, size_t item_size) {
    void *array = calloc(n + 1, item_size);
    block->n_bytes += (n + 1) * item_size;
    if (array == NULL) td_fail(&block->coder, TD_NO_MEMORY);
    return block->arrays[block->n_arrays++] = array;
}

/* For what is written before it is read. Pages that are never used then cost nothing. */
static uint32_t *td_new_numbers(td_block *block, size_t n) {
    void *array = malloc((n + 1) * sizeof(uint32_t));
    block->n_bytes += (n + 1) * sizeof(uint32_t);
    if (array == NULL) td_fail(&block->coder, TD_NO_MEMORY);
    return (uint32_t *)(block->arrays[block->n_arrays++] = array);
}

static size_t td_max_districts(const td_graph *graph) {
    return graph->n_nodes < TD_N_LABELS ? graph->n_nodes : TD_N_LABELS;
}

/* `block` is zeros. Both plans are padded as the scans need. */
static void td_open_block(td_block *block, const td_graph *graph, uint16_t *districts,
                          uint16_t *labels, const td_scans *scans) {
    size_t n = graph->n_nodes, m = graph->n_edges, k = td_max_districts(graph);
    td_list *of_nodes[] = {&block->inside,    &block->beyond,  &block->touched,
                           &block->contested, &block->corners, &block->gaps,
                           &block->along_old, &block->moves,   &block->run_stops};
    td_list *of_districts[] = {&block->listed, &block->spare_labels, &block->used_labels,
                               &block->carved, &block->outlines.stale};
    block->graph = graph;
    block->scans = scans;
    block->districts = districts;
    block->labels = labels;
    block->kind = TD_WHOLE;
    for (size_t i = 0; i < sizeof(of_nodes) / sizeof(td_list *); i++) {
        of_nodes[i]->items = td_new_numbers(block, n);
    }
    for (size_t i = 0; i < sizeof(of_districts) / sizeof(td_list *); i++) {
        of_districts[i]->items = td_new_numbers(block, k);
    }
    block->cuts.items = td_new_numbers(block, m);
    block->gathered = td_new_numbers(block, 2 * m + TD_GATHER);
    block->label_of = (uint16_t *)td_new_array(block, k, 2);
    block->district_of = (uint32_t *)td_new_array(block, TD_N_LABELS, 4);
    block->label_places = (uint32_t *)td_new_array(block, TD_N_LABELS, 4);
    block->sizes = td_new_numbers(block, k);
    block->counts = (uint32_t *)td_new_array(block, k, 4);
    block->states = (uint8_t *)td_new_array(block, n + 8, 1);
    block->edge_weights = (td_weight *)td_new_array(block, m, sizeof(td_weight));
    block->outlines.first = td_new_numbers(block, k);
    block->outlines.n_to_higher = td_new_numbers(block, k);
    block->outlines.next = td_new_numbers(block, 2 * m);
    block->outlines.is_stale = (uint8_t *)td_new_array(block, k, 1);
    block->border.n_foreign = (uint32_t *)td_new_array(block, n, 4);
    block->border.bits = (uint64_t *)td_new_array(block, n / 64 + 1, 8);
    block->border.sums = (uint32_t *)td_new_array(block, n / 64 + 2, 4);
    block->n_group_words = (uint32_t)((n + 4095) / 4096);
    block->occupied = (uint64_t *)td_new_numbers(block, 2 * TD_MAX_ROWS * block->n_group_words);
    block->unlike_next = (uint64_t *)td_new_array(block, n / 64, 8);
    block->spans.items = td_new_numbers(block, n / 64 + 2);
    uint64_t **groups[] = {&block->region, &block->weighed, &block->border.stale};
    for (size_t i = 0; i < sizeof(groups) / sizeof(uint64_t **); i++) {
        *groups[i] = (uint64_t *)td_new_array(block, block->n_group_words, 8);
    }
}

static inline size_t td_block_bytes(const td_block *block) {
    const td_dictionary *dictionary = &block->dictionary;
    return block->n_bytes + dictionary->run_room * sizeof(td_run) +
           dictionary->entry_room * sizeof(td_entry);
}

static inline void td_close_block(td_block *block) {
    while (block->n_arrays > 0) free(block->arrays[--block->n_arrays]);
    free(block->dictionary.runs);
    free(block->dictionary.entries);
    if (block->coder.is_encoding) free(block->coder.bytes);
}

TD_INLINE int td_is_sound(const td_block *block) { return block->coder.status == TD_SOUND; }

/* A step may visit each node's edges only so often, however the graph and the plan are made. */
TD_INLINE void td_count_visit(td_block *block, uint32_t node) {
    block->work_left -= 1 + (int64_t)td_degree(block->graph, node);
    if (block->work_left < 0) td_fail(&block->coder, TD_DAMAGED);
}

/* The district that a node has in the plan to be coded. Only an encoder has one. */
TD_INLINE uint32_t td_wanted_district(const td_block *block, uint32_t node) {
    return block->district_of[block->labels[node]] - 1;
}

#endif
