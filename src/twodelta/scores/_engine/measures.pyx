"""What is kept up to date as nodes move. Every score is a formula over these.

Each takes the numbers of nodes and districts, then arrays that `MeasureList` has checked.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

cimport twodelta.scores._engine.rounding as rounding
cimport twodelta.scores._engine.sets as sets

import numpy as np

from twodelta.errors import TooLargeError

cnp.import_array()


def adjacency(edges, size_t n_nodes):
    """`starts`, and the nodes and edge numbers that it indexes."""
    edges = np.ascontiguousarray(edges, np.int64)
    starts = np.zeros(n_nodes + 2, np.int64)
    np.cumsum(np.bincount(edges.ravel(), minlength=n_nodes), out=starts[2:])
    nodes, numbers = np.empty((2, edges.size), np.uint32)
    cdef const int64_t* ends = <int64_t*>cnp.PyArray_DATA(edges)
    cdef int64_t* free = <int64_t*>cnp.PyArray_DATA(starts) + 1
    cdef uint32_t* node = <uint32_t*>cnp.PyArray_DATA(nodes)
    cdef uint32_t* number = <uint32_t*>cnp.PyArray_DATA(numbers)
    cdef size_t i
    for i in range(<size_t>edges.size):
        node[free[ends[i]]], number[free[ends[i]]] = <uint32_t>ends[i ^ 1], <uint32_t>(i >> 1)
        free[ends[i]] += 1
    return starts[:n_nodes + 1], nodes, numbers


cdef Neighbours neighbours_of(Measure owner, adjacent) except *:
    return Neighbours(<int64_t*>owner.hold(adjacent[0]), <uint32_t*>owner.hold(adjacent[1]))


def neighbour_masks(adjacent):
    """The arrays of a `td_near`, which sets.h describes."""
    cdef const int64_t* starts = <int64_t*>cnp.PyArray_DATA(adjacent[0])
    cdef const uint32_t* nodes = <uint32_t*>cnp.PyArray_DATA(adjacent[1])
    cdef size_t n_nodes = len(adjacent[0]) - 1, room = 2 * len(adjacent[1])
    if room >> 31:
        raise TooLargeError("The graph is over the limit of 2^29 edges.")
    masks, words = np.zeros(room, np.uint64), np.empty(room, np.uint32)
    group_starts = np.zeros(n_nodes + n_nodes // 64 + 1, np.uint32)
    # A group's entries for one word form a chain: a node may be the neighbour of several.
    heads, links = np.full(n_nodes // 64 + 1, -1, np.int64), np.empty(room, np.int64)
    cdef uint64_t* mask = <uint64_t*>cnp.PyArray_DATA(masks)
    cdef uint32_t* word = <uint32_t*>cnp.PyArray_DATA(words)
    cdef uint32_t* group_start = <uint32_t*>cnp.PyArray_DATA(group_starts)
    cdef int64_t* head = <int64_t*>cnp.PyArray_DATA(heads)
    cdef int64_t* link = <int64_t*>cnp.PyArray_DATA(links)
    cdef size_t group, first, size, other
    cdef int64_t at, entry, n = 0
    with nogil:
        for group in range(n_nodes + n_nodes // 64):
            first, size = (group, 1) if group < n_nodes else (64 * (group - n_nodes), 64)
            for at in range(starts[first], starts[first + size]):
                other = nodes[at]
                if first <= other < first + size:
                    continue
                entry = head[other >> 6]
                while entry >= group_start[group] and mask[entry] >> (other & 63) & 1:
                    entry = link[entry]
                if entry < group_start[group]:
                    entry, n = n, n + 1
                    word[entry], link[entry] = <uint32_t>(other >> 6), head[other >> 6]
                    head[other >> 6] = entry
                mask[entry] |= <uint64_t>1 << (other & 63)
            group_start[group + 1] = <uint32_t>n
    return masks[:n], words[:n], group_starts, group_starts[n_nodes:]


cdef class Measure:
    """`clear` puts all nodes in the extra district. After swaps, `settle` updates `row`."""

    def __cinit__(self):
        self.held = []

    cdef void* hold(self, array) except NULL:
        self.held.append(np.require(array, requirements=["C", "A"]))
        return cnp.PyArray_DATA(self.held[len(self.held) - 1])

    cdef void* show(self, row) except NULL:
        self.row, self.values, self.n_bytes = row, self.hold(row), row.nbytes
        return self.values

    cdef void clear(self) noexcept nogil:
        pass

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        pass

    cdef void settle(self, const Plan* plan) noexcept nogil:
        pass


cdef class PlanLabels(Measure):
    """The plan itself."""

    def __init__(self, n_nodes, n_districts):
        self.show(np.zeros(n_nodes, np.uint16))

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t i, node
        cdef uint16_t label
        for i in range(swap.n_spans):
            label = plan.label_of[swap.a if swap.spans[i].sign > 0 else swap.b]
            for node in range(swap.spans[i].start, swap.spans[i].start + swap.spans[i].length):
                (<uint16_t*>self.values)[node] = label


cdef class Sums(Measure):
    """Exact sums of `limbs`, each shown as an integer or as the nearest double."""

    def __init__(self, shape, limbs):
        self.scale = rounding.scale_of(limbs)
        self.rounded = self.show(np.zeros(shape, np.float64 if limbs.bits else np.int64))
        self.n_sums = self.row.size + 1
        self.totals = <int64_t*>self.hold(limbs.totals)
        self.sums = <int64_t*>self.hold(np.zeros(self.n_sums * self.scale.n_limbs, np.int64))

    cdef void clear(self) noexcept nogil:
        memset(self.sums, 0, self.n_sums * self.scale.n_limbs * 8)

    cdef void round(self, size_t which) noexcept nogil:
        cdef const int64_t* limbs = self.sums + which * self.scale.n_limbs
        rounding.round_sum(limbs, &self.scale, <int64_t*>self.rounded + which)


cdef class Tallies(Sums):
    """Each district's sum of a value per node."""

    def __init__(self, n_nodes, n_districts, limbs):
        Sums.__init__(self, n_districts, limbs)

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t n = self.scale.n_limbs
        plan.loops.transfer(
            swap.spans, self.totals, n, self.sums + swap.a * n, self.sums + swap.b * n
        )

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i
        for i in range(plan.changed.n):
            self.round(plan.changed.districts[i])


cdef struct Rim:
    # The edges from the nodes that move to those that do not. An edge between two moving nodes
    # borders the same districts before and after.
    Neighbours near
    uint64_t* moving
    int64_t* entries  # of the adjacency, times 2, plus 1 where the node joins district b


cdef Rim rim_of(Measure owner, adjacent) except *:
    return Rim(
        neighbours_of(owner, adjacent),
        <uint64_t*>owner.hold(np.zeros(len(adjacent[0]) // 64 + 1, np.uint64)),
        <int64_t*>owner.hold(np.empty(len(adjacent[1]) + 1, np.int64)),
    )


cdef size_t list_rim(Rim rim, const Swap* swap) noexcept nogil:
    """Returns the number of entries."""
    cdef size_t i, n = 0
    cdef int64_t at, joins_b
    cdef sets.Span span
    for i in range(swap.n_moved):
        rim.moving[swap.moved[i].first >> 6] = swap.moved[i].to_a | swap.moved[i].to_b
    for i in range(swap.n_spans):
        span = swap.spans[i]
        joins_b = span.sign < 0
        for at in range(rim.near.starts[span.start], rim.near.starts[span.start + span.length]):
            rim.entries[n] = 2 * at + joins_b
            n += not sets.has(rim.moving, rim.near.nodes[at])
    for i in range(swap.n_moved):
        rim.moving[swap.moved[i].first >> 6] = 0
    return n


cdef struct Edge:
    size_t at  # in the adjacency
    int64_t sign  # of the span of its moving end
    int64_t in_a, in_b  # whether its other end is


cdef inline Edge edge_of(const Rim* rim, const Swap* swap, size_t i) noexcept nogil:
    cdef size_t at = rim.entries[i] >> 1, other = rim.near.nodes[at]
    cdef int64_t sign = 1 - 2 * (rim.entries[i] & 1)
    return Edge(at, sign, sets.has(swap.stay_in_a, other), sets.has(swap.stay_in_b, other))


cdef class Perimeters(Tallies):
    """A tally, plus the cut edges that touch the district.

    The values are the nodes', then one for each entry of the adjacency.
    """

    cdef Rim rim

    def __init__(self, n_nodes, n_districts, limbs, adjacent):
        Tallies.__init__(self, n_nodes, n_districts, limbs)
        self.rim = rim_of(self, adjacent)

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t i, limb, at, n = list_rim(self.rim, swap)
        cdef int64_t length, gain_a, gain_b
        cdef Edge edge
        Tallies.swap(self, plan, swap)
        for limb in range(self.scale.n_limbs):
            gain_a = gain_b = 0
            for i in range(n):
                edge = edge_of(&self.rim, swap, i)
                at = plan.n_nodes + edge.at
                length = edge.sign * between(self, limb, at, at + 1)
                gain_a += length * (1 - 2 * edge.in_a)
                gain_b -= length * (1 - 2 * edge.in_b)
            self.sums[swap.a * self.scale.n_limbs + limb] += gain_a
            self.sums[swap.b * self.scale.n_limbs + limb] += gain_b


cdef inline int64_t cuts_gained(const Plan* plan, const Swap* swap, Edge edge) noexcept nogil:
    """1, 0 or -1. The edges of unassigned nodes are never cut."""
    if swap.b == plan.unassigned:
        return edge.sign * (1 - edge.in_a - edge.in_b)
    if swap.a == plan.unassigned:
        return -edge.sign * (1 - edge.in_a - edge.in_b)
    return edge.sign * (edge.in_b - edge.in_a)


cdef class CutWeight(Sums):
    """The sum over the cut edges of a value, which is given for each entry of the adjacency."""

    cdef Rim rim

    def __init__(self, n_nodes, n_districts, limbs, adjacent):
        Sums.__init__(self, (), limbs)
        self.rim = rim_of(self, adjacent)

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t i, limb, n = list_rim(self.rim, swap)
        cdef int64_t gain
        cdef Edge edge
        for limb in range(self.scale.n_limbs):
            gain = 0
            for i in range(n):
                edge = edge_of(&self.rim, swap, i)
                gain += cuts_gained(plan, swap, edge) * between(self, limb, edge.at, edge.at + 1)
            self.sums[limb] += gain

    cdef void settle(self, const Plan* plan) noexcept nogil:
        self.round(0)


cdef class CutCount(Measure):
    """The number of cut edges."""

    cdef sets.Near near
    cdef Rim rim

    def __init__(self, n_nodes, n_districts, masks, adjacent):
        self.show(np.zeros((), np.int64))
        self.rim = rim_of(self, adjacent)
        self.near.masks = <uint64_t*>self.hold(masks[0])
        self.near.words = <uint32_t*>self.hold(masks[1])
        self.near.starts = <uint32_t*>self.hold(masks[2])
        self.near.word_starts = <uint32_t*>self.hold(masks[3])

    cdef void clear(self) noexcept nogil:
        (<int64_t*>self.values)[0] = 0

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t i
        if swap.a == plan.unassigned or swap.b == plan.unassigned:
            for i in range(list_rim(self.rim, swap)):
                (<int64_t*>self.values)[0] += cuts_gained(plan, swap, edge_of(&self.rim, swap, i))
            return
        # An edge between two moving nodes is cut afterwards if it was before.
        (<int64_t*>self.values)[0] -= plan.loops.pull(
            &self.near, swap.spans, swap.n_spans, swap.stay_in_a, swap.stay_in_b
        )
