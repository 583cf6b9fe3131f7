"""What is kept up to date as nodes move. Every score is a formula over these.

Each takes the numbers of nodes and districts, then arrays that `MeasureList` has checked.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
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


cdef class Presence(Measure):
    """Whether each district has a node."""

    def __init__(self, n_nodes, n_districts):
        self.show(np.zeros(n_districts, bool))
        self.witnesses = <uint32_t*>self.hold(np.zeros(n_districts, np.uint32))

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, district, word
        cdef const uint64_t* nodes
        for i in range(plan.changed.n):
            district = plan.changed.districts[i]
            nodes, word = plan.nodes + district * plan.n_words, self.witnesses[district]
            if not nodes[word]:
                word = 0
                while word + 1 < plan.n_words and not nodes[word]:
                    word += 1
                self.witnesses[district] = <uint32_t>word
            (<uint8_t*>self.values)[district] = nodes[word] != 0


cdef class Sums(Measure):
    """Exact sums of `limbs`, each shown as an integer or as the nearest double."""

    def __init__(self, shape, limbs):
        self.scale = rounding.Scale(len(limbs.totals), limbs.bits, limbs.exponent)
        self.rounded = self.show(np.zeros(shape, np.float64 if limbs.bits else np.int64))
        self.n_totals, self.n_sums = limbs.totals.shape[1], self.row.size + 1
        self.totals = <int64_t*>self.hold(limbs.totals)
        self.sums = <int64_t*>self.hold(np.zeros(self.n_sums * self.scale.n_limbs, np.int64))

    cdef void clear(self) noexcept nogil:
        memset(self.sums, 0, self.n_sums * self.scale.n_limbs * 8)

    cdef void round(self, size_t which) noexcept nogil:
        cdef const int64_t* limbs = self.sums + which * self.scale.n_limbs
        if self.scale.bits:
            (<double*>self.rounded)[which] = rounding.nearest(limbs, &self.scale)
        else:
            (<int64_t*>self.rounded)[which] = limbs[0]


cdef class Tallies(Sums):
    """Each district's sum of a value per node."""

    def __init__(self, n_nodes, n_districts, limbs):
        Sums.__init__(self, n_districts, limbs)

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t stop, limb = 0, n_limbs = self.scale.n_limbs
        cdef int64_t* of_a = self.sums + swap.a * n_limbs
        cdef int64_t* of_b = self.sums + swap.b * n_limbs
        cdef int64_t gain, next_gain
        cdef const int64_t* totals
        cdef const int64_t* next_totals
        cdef const sets.Span* span
        while limb + 1 < n_limbs:  # two at a time, since most floats have two
            gain, next_gain, span = 0, 0, swap.spans
            totals = self.totals + limb * self.n_totals
            next_totals = totals + self.n_totals
            while span.length:
                stop = <size_t>span.start + span.length
                gain += span.sign * (totals[stop] - totals[span.start])
                next_gain += span.sign * (next_totals[stop] - next_totals[span.start])
                span += 1
            of_a[limb] += gain
            of_b[limb] -= gain
            of_a[limb + 1] += next_gain
            of_b[limb + 1] -= next_gain
            limb += 2
        if limb < n_limbs:
            gain, totals, span = 0, self.totals + limb * self.n_totals, swap.spans
            while span.length:  # GCC would vectorize a counted loop, at twice the cost
                gain += span.sign * (totals[<size_t>span.start + span.length] - totals[span.start])
                span += 1
            of_a[limb] += gain
            of_b[limb] -= gain

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i
        for i in range(plan.changed.n):
            self.round(plan.changed.districts[i])


cdef class Perimeters(Tallies):
    """A tally, plus the cut edges that touch the district.

    The values are the nodes', then one for each entry of the adjacency.
    """

    cdef Neighbours near
    cdef uint64_t* moving

    def __init__(self, n_nodes, n_districts, limbs, adjacent):
        Tallies.__init__(self, n_nodes, n_districts, limbs)
        self.near = neighbours_of(self, adjacent)
        self.moving = <uint64_t*>self.hold(np.zeros(n_nodes // 64 + 1, np.uint64))

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        # An edge between two moving nodes borders the same districts before and after.
        cdef size_t i, limb, other
        cdef int64_t at, length, gain_a, gain_b
        cdef const int64_t* totals
        cdef sets.Span span
        Tallies.swap(self, plan, swap)
        for i in range(swap.n_moved):
            self.moving[swap.moved[i].first >> 6] = swap.moved[i].to_a | swap.moved[i].to_b
        for limb in range(self.scale.n_limbs):
            gain_a = gain_b = 0
            totals = self.totals + limb * self.n_totals + plan.n_nodes
            for i in range(swap.n_spans):
                span = swap.spans[i]
                for at in range(
                    self.near.starts[span.start], self.near.starts[span.start + span.length]
                ):
                    other, length = self.near.nodes[at], totals[at + 1] - totals[at]
                    length *= span.sign * (1 - <int>sets.has(self.moving, other))
                    gain_a += length * (1 - 2 * <int>sets.has(swap.stay_in_a, other))
                    gain_b -= length * (1 - 2 * <int>sets.has(swap.stay_in_b, other))
            self.sums[swap.a * self.scale.n_limbs + limb] += gain_a
            self.sums[swap.b * self.scale.n_limbs + limb] += gain_b
        for i in range(swap.n_moved):
            self.moving[swap.moved[i].first >> 6] = 0


cdef inline bint involves_unassigned(const Plan* plan, const Swap* swap) noexcept nogil:
    return swap.a == plan.unassigned or swap.b == plan.unassigned


cdef int64_t cuts_gained(
    const Plan* plan, const Swap* swap, Neighbours near, uint64_t* moving, const int64_t* totals
) noexcept nogil:
    """By a swap between a district and the unassigned nodes, whose edges are never cut.

    Only edges to a third district change. Each counts once, unless `totals` gives their values.
    """
    cdef size_t i, other
    cdef int64_t at, gained_by_a = 0
    cdef sets.Span span
    for i in range(swap.n_moved):
        moving[swap.moved[i].first >> 6] = swap.moved[i].to_a | swap.moved[i].to_b
    for i in range(swap.n_spans):
        span = swap.spans[i]
        for at in range(near.starts[span.start], near.starts[span.start + span.length]):
            other = near.nodes[at]
            if sets.has(moving, other):
                continue
            if not sets.has(swap.stay_in_a, other) and not sets.has(swap.stay_in_b, other):
                gained_by_a += span.sign * (1 if totals == NULL else totals[at + 1] - totals[at])
    for i in range(swap.n_moved):
        moving[swap.moved[i].first >> 6] = 0
    return gained_by_a if swap.b == plan.unassigned else -gained_by_a


cdef class CutWeight(Sums):
    """The sum over the cut edges of a value, which is given for each entry of the adjacency."""

    cdef Neighbours near
    cdef uint64_t* moving

    def __init__(self, n_nodes, n_districts, limbs, adjacent):
        Sums.__init__(self, (), limbs)
        self.near = neighbours_of(self, adjacent)
        self.moving = <uint64_t*>self.hold(np.zeros(n_nodes // 64 + 1, np.uint64))

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t i, limb, other
        cdef int64_t at, side, mended
        cdef const int64_t* totals
        cdef sets.Span span
        for limb in range(self.scale.n_limbs):
            mended, totals = 0, self.totals + limb * self.n_totals
            if involves_unassigned(plan, swap):
                self.sums[limb] += cuts_gained(plan, swap, self.near, self.moving, totals)
                continue
            for i in range(swap.n_spans):
                span = swap.spans[i]
                for at in range(
                    self.near.starts[span.start], self.near.starts[span.start + span.length]
                ):
                    other = self.near.nodes[at]
                    side = <int>sets.has(swap.stay_in_a, other) - sets.has(swap.stay_in_b, other)
                    mended += span.sign * side * (totals[at + 1] - totals[at])
            self.sums[limb] -= mended

    cdef void settle(self, const Plan* plan) noexcept nogil:
        self.round(0)


cdef class CutCount(Measure):
    """The number of cut edges."""

    cdef sets.Near near
    cdef Neighbours neighbours
    cdef uint64_t* moving

    def __init__(self, n_nodes, n_districts, masks, adjacent):
        self.show(np.zeros((), np.int64))
        self.neighbours = neighbours_of(self, adjacent)
        self.moving = <uint64_t*>self.hold(np.zeros(n_nodes // 64 + 1, np.uint64))
        self.near.masks = <uint64_t*>self.hold(masks[0])
        self.near.words = <uint32_t*>self.hold(masks[1])
        self.near.starts = <uint32_t*>self.hold(masks[2])
        self.near.word_starts = <uint32_t*>self.hold(masks[3])

    cdef void clear(self) noexcept nogil:
        (<int64_t*>self.values)[0] = 0

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        if involves_unassigned(plan, swap):
            (<int64_t*>self.values)[0] += cuts_gained(
                plan, swap, self.neighbours, self.moving, NULL
            )
            return
        # An edge between two moving nodes is cut afterwards if it was before.
        (<int64_t*>self.values)[0] -= plan.loops.pull(
            &self.near, swap.spans, swap.n_spans, swap.stay_in_a, swap.stay_in_b
        )
