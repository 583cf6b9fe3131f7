/* The graph as the archive's model sees it, and its edges as they are stored. */
#ifndef TWODELTA_EDGES_H
#define TWODELTA_EDGES_H

#include "range_coder.h"

#define TD_NONE UINT32_MAX
#define TD_GATHER 16

/* Edge e is the two arcs 2e and 2e + 1, and arc a leads from ends[a] to ends[a ^ 1]. Node v has
 * the places first[v] up to first[v + 1] of `neighbours` and `arcs`, by rising neighbour.
 * Those two have TD_GATHER places to spare. */
typedef struct {
    uint32_t n_nodes, n_edges;
    uint32_t *ends, *first, *neighbours, *arcs;
    int16_t *shares; /* 512 / degree: how much of a node one of its edges is */
} td_graph;

TD_INLINE uint32_t td_degree(const td_graph *graph, uint32_t node) {
    return graph->first[node + 1] - graph->first[node];
}

/* Put the `neighbours` or the `arcs` of these nodes end to end, and return how many there are.
 * One long loop over them is far quicker than a short one for each node, whose end is a surprise.
 */
TD_INLINE uint32_t td_gather(const td_graph *graph, const uint32_t *by_place, const uint32_t *nodes,
                             size_t n_nodes, uint32_t *out) {
    const uint32_t *first = graph->first;
    size_t size = 0;
    for (size_t i = 0; i < n_nodes; i++) {
        size_t node = nodes[i], degree = first[node + 1] - first[node];
        const uint32_t *own = by_place + first[node];
        memcpy(out + size, own, 4 * TD_GATHER);
        if (degree > TD_GATHER) memcpy(out + size, own, 4 * degree);
        size += degree;
    }
    return (uint32_t)size;
}

/* Fill in the rest from `ends`, whose edges are sorted, with the lower end first. `first` is 0. */
static inline void td_link_edges(td_graph *graph) {
    uint32_t *first = graph->first, n_arcs = 2 * graph->n_edges, total = 0;
    for (uint32_t arc = 0; arc < n_arcs; arc++) first[graph->ends[arc]]++;
    for (uint32_t node = 0; node < graph->n_nodes; node++) {
        graph->shares[node] = (int16_t)(first[node] ? 512 / first[node] : 0);
        total += first[node];
        first[node] = total;
    }
    first[graph->n_nodes] = total;
    for (uint32_t arc = n_arcs; arc-- > 0;) {
        uint32_t place = --first[graph->ends[arc]];
        graph->neighbours[place] = graph->ends[arc ^ 1];
        graph->arcs[place] = arc;
    }
}

/* Exponential Golomb codes, highest bit first. Eight bytes of padding follow the data. */
typedef struct {
    uint8_t *bytes;
    uint64_t at, n_bits;
} td_bit_string;

/* The bytes start as zeros. Without any, the bits are only counted. */
static void td_put_golomb(td_bit_string *out, uint32_t value, int order) {
    uint64_t code = (uint64_t)value + ((uint64_t)1 << order);
    int length = 2 * td_bit_width(code) - 1 - order;
    if (out->bytes != NULL) {
        uint8_t *place = out->bytes + out->at / 8;
        td_store_be64(place, td_load_be64(place) | code << (64 - length - out->at % 8));
    }
    out->at += length;
}

/* TD_NONE past the end, or for a code too long to stand for a node. */
TD_INLINE uint32_t td_take_golomb(td_bit_string *in, int order) {
    uint64_t bits = td_load_be64(in->bytes + in->at / 8) << in->at % 8;
    int n_zeros = td_clz(bits | 1), length = 2 * n_zeros + 1 + order;
    if (n_zeros + order > 24 || in->at + length > in->n_bits) return TD_NONE;
    in->at += length;
    return (uint32_t)((bits >> (64 - length)) - ((uint64_t)1 << order));
}

/* For each node: how many higher neighbours it has, and the gap before each. */
static inline void td_pack_edges(const td_graph *graph, td_bit_string *out, int order) {
    const uint32_t *edge = graph->ends, *stop = edge + 2 * (size_t)graph->n_edges;
    for (uint32_t node = 0; node < graph->n_nodes; node++) {
        const uint32_t *next = edge;
        while (next < stop && next[0] == node) next += 2;
        td_put_golomb(out, (uint32_t)((next - edge) / 2), 1);
        for (uint32_t before = node; edge < next; before = edge[1], edge += 2) {
            td_put_golomb(out, edge[1] - before - 1, order);
        }
    }
}

/* Fills `ends`. Returns whether the bytes held just that many nodes and edges. */
static inline int td_unpack_edges(td_graph *graph, td_bit_string *in, int order) {
    uint32_t n_left = graph->n_edges, *edge = graph->ends;
    for (uint32_t node = 0; node < graph->n_nodes; node++) {
        uint32_t n_higher = td_take_golomb(in, 1), before = node;
        if (n_higher > n_left) return 0;
        for (n_left -= n_higher; n_higher > 0; n_higher--, edge += 2) {
            uint32_t gap = td_take_golomb(in, order);
            if (gap >= graph->n_nodes - before - 1) return 0;
            before += gap + 1;
            edge[0] = node;
            edge[1] = before;
        }
    }
    return n_left == 0 && in->n_bits - in->at < 8;
}

#endif
