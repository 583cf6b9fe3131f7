/* Steps as runs of fixed widths, as a .ben has them, for plans that the graph does not explain. */
#ifndef TWODELTA_PLAIN_STEP_H
#define TWODELTA_PLAIN_STEP_H

#include "dictionary.h"
#include "pair_step.h"

/* What an encoder knows of a step's runs beforehand. */
typedef struct {
    uint32_t n_runs;
    int length_bits, label_bits;
} td_widths;

/* An encoder that has tried a step and gone back has learnt what no decoder will. */
static void td_forget(td_block *block) {
    const td_graph *graph = block->graph;
    if (!block->has_learnt) return;
    memset(&block->model, 0, sizeof(td_model));
    td_find_spans(block, block->weighed);
    TD_EACH_SPAN(block, first, stop) {
        for (uint32_t place = graph->first[first]; place < graph->first[stop]; place++) {
            memset(&block->edge_weights[graph->arcs[place] / 2], 0, sizeof(td_weight));
        }
    }
    td_clear_groups(block, block->weighed);
    td_empty_dictionary(&block->dictionary);
    block->has_learnt = 0;
}

/* The nodes that a plain step covers, in rising order, in `block->inside`. */
static td_list td_plain_nodes(td_block *block, td_kind kind) {
    td_list nodes = {block->inside.items, 0};
    if (kind == TD_PLAIN_WHOLE) {
        for (uint32_t node = 0; node < block->graph->n_nodes; node++) td_push(&nodes, node);
        return nodes;
    }
    td_find_pair(block);
    TD_EACH_SPAN(block, first, stop) {
        for (size_t node = first; node < stop; node++) {
            uint32_t district = block->districts[node];
            td_push_if(&nodes, (uint32_t)node, (district == block->a) | (district == block->b));
        }
    }
    return nodes;
}

/* For an encoder: how many of these nodes, from that one on, share a label. */
static uint32_t td_run_length(const td_block *block, td_list nodes, uint32_t start) {
    uint32_t stop = start + 1;
    while (stop < nodes.size &&
           block->labels[nodes.items[stop]] == block->labels[nodes.items[start]])
        stop++;
    return stop - start;
}

static td_widths td_widths_of(const td_block *block, td_list nodes, td_kind kind) {
    uint32_t lengths = 0, labels = 0, n_runs = 0;
    for (uint32_t start = 0, length; start < nodes.size; start += length) {
        length = td_run_length(block, nodes, start);
        lengths |= length - 1;
        labels |= block->labels[nodes.items[start]];
        n_runs++;
    }
    td_widths widths = {n_runs, td_bit_width(lengths), 0};
    if (kind == TD_PLAIN_WHOLE) widths.label_bits = td_bit_width(labels);
    return widths;
}

static void td_code_plain_step(td_block *block, td_kind kind) {
    td_coder *coder = &block->coder;
    td_widths widths = {0, 0, 0};
    uint32_t is_b = 0;
    td_forget(block);
    if (kind == TD_PLAIN_PAIR) td_code_any_pair(block);
    if (!td_is_sound(block)) return;
    td_list nodes = td_plain_nodes(block, kind);
    if (coder->is_encoding) widths = td_widths_of(block, nodes, kind);
    uint32_t n_lengths = 1u << td_code_uniform(coder, 25, widths.length_bits), n_labels = 0;
    if (kind == TD_PLAIN_WHOLE) {
        n_labels = 1u << td_code_uniform(coder, 17, widths.label_bits);
    } else {
        is_b = coder->is_encoding && td_wanted_district(block, nodes.items[0]) == block->b;
        is_b = td_code_uniform(coder, 2, is_b);
        block->sizes[block->a] = block->sizes[block->b] = 0;
    }
    for (uint32_t start = 0, length; start < nodes.size && td_is_sound(block); start += length) {
        length = coder->is_encoding ? td_run_length(block, nodes, start) : 1;
        length = td_code_uniform(coder, n_lengths, length - 1) + 1;
        if (length > nodes.size - start) {
            td_fail(coder, TD_DAMAGED);
        } else if (kind == TD_PLAIN_WHOLE) {
            uint16_t label = (uint16_t)td_code_uniform(coder, n_labels, block->labels[start]);
            for (uint32_t node = start; node < start + length; node++) block->labels[node] = label;
        } else {
            uint16_t district = (uint16_t)(is_b ? block->b : block->a);
            for (uint32_t i = start; i < start + length; i++)
                block->districts[nodes.items[i]] = district;
            block->sizes[district] += length;
            is_b = !is_b;
        }
    }
    if (kind == TD_PLAIN_WHOLE) {
        td_adopt_labels(block);
        return;
    }
    td_note_redrawn(block);
    td_outdate_outline(&block->outlines, block->a);
    td_outdate_outline(&block->outlines, block->b);
}

#endif
