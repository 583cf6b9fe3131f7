"""How many connected parts each district has, found without searching it.

A node's height is its place in one breadth-first walk of the whole graph. Going up through a
district, a node joins the basin of a lower neighbour, or starts a new one if the district has none.
Its parts are its basins, joined where they meet.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

cimport twodelta._kernels.scan as scan
cimport twodelta.scores._engine.sets as sets
from twodelta.scores._engine.measures cimport Measure, Neighbours, Plan, Swap
from twodelta.scores._engine.search cimport Search, count_parts, search_of

import numpy as np

cnp.import_array()

cdef enum:
    ROW_LENGTH = 4  # few nodes have more lower neighbours
    NO_HEIGHT = -1
    TOO_MANY_BASINS = -1


cdef object heights_of(adjacent):
    cdef const int64_t* starts = <int64_t*>cnp.PyArray_DATA(adjacent[0])
    cdef const uint32_t* neighbours = <uint32_t*>cnp.PyArray_DATA(adjacent[1])
    cdef int64_t first, at, head = 0, tail = 0, n_nodes = len(adjacent[0]) - 1
    heights, walk = np.full((2, n_nodes), NO_HEIGHT, np.int64)
    cdef int64_t* height = <int64_t*>cnp.PyArray_DATA(heights)
    cdef int64_t* queue = <int64_t*>cnp.PyArray_DATA(walk)
    for first in range(n_nodes):
        if height[first] == NO_HEIGHT:
            height[first], queue[tail] = tail, first
            tail += 1
        while head < tail:
            for at in range(starts[queue[head]], starts[queue[head] + 1]):
                if height[neighbours[at]] == NO_HEIGHT:
                    height[neighbours[at]], queue[tail] = tail, neighbours[at]
                    tail += 1
            head += 1
    return heights


def slopes(adjacent):
    """The nodes' heights. Then, by height: the starts and heights of their lower neighbours, and a
    row of the first few for each, where the number of nodes fills any gap."""
    heights = heights_of(adjacent)
    n_nodes = len(heights)
    upper, lower = heights.repeat(np.diff(adjacent[0])), heights[adjacent[1]]
    edges = np.sort((upper << 32 | lower)[lower < upper])
    upper, lower = edges >> 32, edges.astype(np.uint32)
    starts = upper.searchsorted(np.arange(n_nodes + 1)).astype(np.int64)
    places = np.arange(len(upper)) - starts[upper]
    fits = places < ROW_LENGTH
    rows = np.full((n_nodes, ROW_LENGTH), n_nodes, np.uint32)
    rows[upper[fits], places[fits]] = lower[fits]
    return heights.astype(np.uint32), starts, lower, rows


cdef inline int64_t count_groups(
    uint64_t basins, const uint64_t* meetings, size_t n
) noexcept nogil:
    """`basins` has a bit for each, and a meeting has one for each that it joins."""
    cdef uint64_t before, joined
    cdef int64_t n_groups = 0
    cdef size_t i
    while basins:
        before, joined = 0, basins & (0 - basins)
        while joined != before and joined != basins:
            before = joined
            for i in range(n):
                joined |= meetings[i] & (0 - <uint64_t>(meetings[i] & joined != 0))
        basins ^= joined
        n_groups += 1
    return n_groups


cdef inline uint32_t root_of(uint32_t* joined_to, uint32_t basin) noexcept nogil:
    while joined_to[basin] != basin:
        joined_to[basin] = joined_to[joined_to[basin]]  # a shorter way next time
        basin = joined_to[basin]
    return basin


cdef class ComponentCounts(Measure):
    """Each district's number of connected parts. Nodes go by their heights here."""

    cdef const uint32_t* heights
    cdef const uint32_t* rows
    cdef Neighbours below
    cdef uint64_t* districts  # as in a Plan
    cdef size_t n_bytes_of_districts
    cdef uint32_t* nodes  # of the district at hand, rising
    cdef uint64_t* basins  # of each node; 0 outside the district
    cdef uint64_t* meetings
    cdef uint32_t* joined_to  # for each basin a later one, or itself
    cdef int64_t* parts
    cdef uint8_t* is_counted  # for each district, whether `parts` still holds
    cdef size_t n_districts
    cdef Search search

    def __init__(self, n_nodes, n_districts, slopes, adjacent):
        self.n_districts, self.search = n_districts, search_of(self, adjacent)
        self.is_counted = <uint8_t*>self.hold(np.zeros(n_districts + 1, np.uint8))
        heights, starts, lower, rows = slopes
        districts = np.zeros((n_districts + 1, (n_nodes + 63) >> 6), np.uint64)
        self.parts = <int64_t*>self.show(np.zeros(n_districts, np.int64))
        self.heights, self.rows = <uint32_t*>self.hold(heights), <uint32_t*>self.hold(rows)
        self.below = Neighbours(<int64_t*>self.hold(starts), <uint32_t*>self.hold(lower))
        self.districts = <uint64_t*>self.hold(districts)
        self.n_bytes_of_districts = districts.nbytes
        self.nodes = <uint32_t*>self.hold(np.empty(n_nodes + sets.LIST_SLACK, np.uint32))
        self.basins = <uint64_t*>self.hold(np.zeros(n_nodes + 1, np.uint64))
        self.meetings = <uint64_t*>self.hold(np.empty(2 * n_nodes + 1, np.uint64))
        self.joined_to = <uint32_t*>self.hold(np.empty(n_nodes + 1, np.uint32))

    cdef void clear(self) noexcept nogil:
        memset(self.districts, 0, self.n_bytes_of_districts)  # the extra one is never looked at
        memset(self.is_counted, 0, self.n_districts)

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef uint64_t* a = self.districts + swap.a * plan.n_words
        cdef uint64_t* b = self.districts + swap.b * plan.n_words
        cdef const uint32_t* heights
        cdef size_t i, height
        cdef uint64_t moved
        for i in range(swap.n_moved):
            moved = swap.moved[i].to_a | swap.moved[i].to_b
            heights = self.heights + swap.moved[i].first
            while moved:
                height = heights[scan.ctz(moved)]
                a[height >> 6] ^= <uint64_t>1 << (height & 63)
                b[height >> 6] ^= <uint64_t>1 << (height & 63)
                moved &= moved - 1
        self.is_counted[swap.a] = self.is_counted[swap.a] and self.keeps_parts(swap, swap.stay_in_a)
        self.is_counted[swap.b] = self.is_counted[swap.b] and self.keeps_parts(swap, swap.stay_in_b)

    cdef bint keeps_parts(self, const Swap* swap, const uint64_t* staying) noexcept nogil:
        """That is sure if just one node moves, and its neighbours here are joined without it."""
        cdef Neighbours near = self.search.near
        cdef size_t n = 0
        cdef int64_t at
        if swap.n_spans != 1 or swap.spans[0].length != 1:
            return False
        for at in range(near.starts[swap.spans[0].start], near.starts[swap.spans[0].start + 1]):
            if sets.has(staying, near.nodes[at]):
                self.search.nodes[n] = near.nodes[at]
                n += 1
        return count_parts(self.search, n) == 1

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, n, district
        for i in range(plan.changed.n):
            district = plan.changed.districts[i]
            if district == plan.unassigned or self.is_counted[district]:
                continue
            self.is_counted[district] = True
            n = plan.loops.list(self.districts + district * plan.n_words, plan.n_words, self.nodes)
            self.parts[district] = self.count_with_bits(n)
            self.forget_basins(n)
            if self.parts[district] == TOO_MANY_BASINS:
                self.parts[district] = self.count_with_numbers(n)
                self.forget_basins(n)

    cdef int64_t count_with_bits(self, size_t n) noexcept nogil:
        """A basin is one bit of a word, so the pass over the nodes needs no branch."""
        cdef const uint32_t* nodes = self.nodes
        cdef const uint32_t* rows = self.rows
        cdef const uint32_t* row
        cdef const int64_t* starts = self.below.starts
        cdef uint64_t* basins = self.basins
        cdef uint64_t* meetings = self.meetings
        cdef uint64_t below, first, next_basin = 1
        cdef size_t i, n_meetings = 0
        cdef int64_t at, n_parts
        for i in range(n):
            row = rows + <size_t>nodes[i] * ROW_LENGTH
            below = basins[row[0]] | basins[row[1]] | basins[row[2]] | basins[row[3]]
            first = (below | next_basin) & (0 - (below | next_basin))
            basins[nodes[i]] = first
            next_basin += first & next_basin
            meetings[n_meetings] = below
            n_meetings += below > first
        if next_basin == 0:
            return TOO_MANY_BASINS
        n_parts = count_groups(next_basin - 1, meetings, n_meetings)
        if n_parts == 1:
            return 1
        for i in range(n):  # the edges that the rows have no room for may join them
            below = first = basins[nodes[i]]
            for at in range(starts[nodes[i]] + ROW_LENGTH, starts[nodes[i] + 1]):
                below |= basins[self.below.nodes[at]]
            meetings[n_meetings] = below
            n_meetings += below != first
        return count_groups(next_basin - 1, meetings, n_meetings)

    cdef int64_t count_with_numbers(self, size_t n) noexcept nogil:
        cdef uint64_t* basins = self.basins  # numbered from 1
        cdef uint32_t* joined_to = self.joined_to
        cdef Neighbours below = self.below
        cdef uint32_t node, own, other, n_basins = 0, n_joined = 0
        cdef size_t i
        cdef int64_t at
        for i in range(n):
            node, own = self.nodes[i], 0
            for at in range(below.starts[node], below.starts[node + 1]):
                other = <uint32_t>basins[below.nodes[at]]
                if own != other and min(own, other) != 0:
                    own, other = root_of(joined_to, own), root_of(joined_to, other)
                    joined_to[min(own, other)] = max(own, other)
                    n_joined += own != other
                own = max(own, other)
            if own == 0:
                n_basins += 1
                own = joined_to[n_basins] = n_basins
            basins[node] = own
        return n_basins - n_joined

    cdef void forget_basins(self, size_t n) noexcept nogil:
        cdef const uint32_t* nodes = self.nodes
        cdef uint64_t* basins = self.basins
        cdef size_t i
        for i in range(n):
            basins[nodes[i]] = 0


cdef class BrokenDistricts(ComponentCounts):
    """How many districts have more than one part."""

    def __init__(self, n_nodes, n_districts, slopes, adjacent):
        ComponentCounts.__init__(self, n_nodes, n_districts, slopes, adjacent)
        self.show(np.zeros((), np.int64))

    cdef int64_t among_changed(self, const Plan* plan) noexcept nogil:
        cdef size_t i
        cdef int64_t n_broken = 0
        for i in range(plan.changed.n):
            n_broken += self.parts[plan.changed.districts[i]] > 1
        return n_broken

    cdef void settle(self, const Plan* plan) noexcept nogil:
        (<int64_t*>self.values)[0] -= self.among_changed(plan)
        ComponentCounts.settle(self, plan)
        (<int64_t*>self.values)[0] += self.among_changed(plan)
