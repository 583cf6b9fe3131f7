"""Measures of how districts meet regions, such as counties.

Each takes a code for each node. The code `n_regions` is for nodes that lie in no region.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cimport twodelta._kernels.scan as scan
cimport twodelta.scores._engine.sets as sets
from twodelta.scores._engine.measures cimport Measure, Plan, Sums, Swap, between
from twodelta.scores._engine.search cimport Search, count_parts, search_of

import numpy as np


ctypedef fused Tally:
    int64_t
    double

cdef struct Visit:
    uint32_t region
    int32_t gained_before  # by district a, in all regions


cdef const uint32_t* stops_of(Measure owner, const uint32_t* codes, size_t n_nodes) except NULL:
    """For each node, the next one that has another code."""
    cdef uint32_t* stops = <uint32_t*>owner.hold(np.empty(n_nodes, np.uint32))
    cdef size_t node, stop = n_nodes
    for node in reversed(range(n_nodes)):
        stop = stop if codes[node] == codes[stop - 1] else node + 1
        stops[node] = <uint32_t>stop
    return stops


cdef sets.Changed changed_regions(Measure owner, size_t n_regions) except *:
    """An empty list, which the code for no region never enters."""
    cdef sets.Changed changed = sets.Changed(
        <uint32_t*>owner.hold(np.zeros(n_regions + 1, np.uint32)),
        <uint32_t*>owner.hold(np.zeros(n_regions + 1, np.uint32)),
        0,
    )
    changed.is_listed[n_regions] = True
    return changed


cdef class Regions(Measure):
    """How many regions meet two or more districts, how many pieces they make, and how many meet
    three or more."""

    cdef size_t n_regions, n_districts, n_visits
    cdef const uint32_t* codes
    cdef const uint32_t* stops
    cdef const int32_t* sizes
    cdef int32_t* counts  # of nodes: district, then region
    cdef int32_t* pieces
    cdef Visit* visits
    cdef int64_t n_split, n_pieces, n_split_again

    def __init__(self, size_t n_nodes, n_districts, codes, n_regions):
        self.show(np.zeros(3, np.int64))
        self.n_regions, self.n_districts = n_regions, n_districts
        self.codes = <uint32_t*>self.hold(codes)
        self.sizes = <int32_t*>self.hold(np.bincount(codes, minlength=n_regions).astype(np.int32))
        self.counts = <int32_t*>self.hold(np.zeros((n_districts + 1, n_regions), np.int32))
        self.pieces = <int32_t*>self.hold(np.zeros(n_regions, np.int32))
        self.stops = stops_of(self, self.codes, n_nodes)
        self.visits = <Visit*>self.hold(np.empty(n_nodes + 1, np.uint64))

    cdef void clear(self) noexcept nogil:
        cdef size_t region, n = self.n_regions
        memset(self.counts, 0, self.n_districts * n * 4)
        memcpy(self.counts + self.n_districts * n, self.sizes, n * 4)
        for region in range(n):
            self.pieces[region] = 1
        self.n_split, self.n_pieces, self.n_split_again = 0, n, 0

    cdef inline size_t list_visits(self, const Swap* swap) noexcept nogil:
        """Neighbouring spans tend to share a region. They are joined with no branch."""
        cdef Visit* visit = self.visits
        cdef size_t i, node, stop, length
        cdef uint32_t region, last = 0xFFFFFFFF
        cdef int32_t gained = 0
        for i in range(swap.n_spans):
            node = swap.spans[i].start
            stop = node + swap.spans[i].length
            while node < stop:
                region, length = self.codes[node], min(stop, <size_t>self.stops[node]) - node
                visit.region, visit.gained_before = region, gained
                visit += <size_t>(region != last)
                gained += swap.spans[i].sign * <int32_t>length
                node, last = node + length, region
        visit.gained_before = gained
        return visit - self.visits

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef int32_t* of_a = self.counts + swap.a * self.n_regions
        cdef int32_t* of_b = self.counts + swap.b * self.n_regions
        cdef size_t i, region
        cdef int32_t gain, a, b, pieces, more
        cdef int32_t a_counts = swap.a != plan.unassigned, b_counts = swap.b != plan.unassigned
        cdef int64_t n_split = self.n_split, n_pieces = self.n_pieces
        cdef int64_t n_split_again = self.n_split_again
        self.n_visits = self.list_visits(swap)
        for i in range(self.n_visits):
            region = self.visits[i].region
            if region < self.n_regions:
                gain = self.visits[i + 1].gained_before - self.visits[i].gained_before
                a, b, pieces = of_a[region], of_b[region], self.pieces[region]
                more = a_counts * (<int>(a == 0) - <int>(a == -gain))
                more += b_counts * (<int>(b == 0) - <int>(b == gain))
                of_a[region], of_b[region] = a + gain, b - gain
                self.pieces[region] = pieces + more
                n_split += <int>(pieces + more > 1) - <int>(pieces > 1)
                n_split_again += <int>(pieces + more > 2) - <int>(pieces > 2)
                n_pieces += more
        self.n_split, self.n_pieces, self.n_split_again = n_split, n_pieces, n_split_again

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef int64_t* row = <int64_t*>self.values
        row[0], row[1], row[2] = self.n_split, self.n_pieces, self.n_split_again


cdef class PiecesByRegion(Regions):
    """How many districts meet each region."""

    def __init__(self, n_nodes, n_districts, codes, n_regions):
        Regions.__init__(self, n_nodes, n_districts, codes, n_regions)
        self.pieces = <int32_t*>self.show(np.zeros(n_regions, np.int32))

    cdef void settle(self, const Plan* plan) noexcept nogil:
        pass


cdef class RegionComponents(Regions):
    """How many connected parts the pieces have in all. Only a piece that changed is searched.

    `adjacent` has just the edges that lie within a region.
    """

    cdef Search search
    cdef sets.Changed changed
    # Region r is the bits masks[i] of words[i], for i in starts[r]:starts[r + 1].
    cdef const int64_t* starts
    cdef const int64_t* words
    cdef const uint64_t* masks
    cdef int32_t* parts  # district, then region
    cdef int32_t* parts_when_whole  # of each region, or 0 until that has been searched

    def __init__(self, n_nodes, n_districts, codes, n_regions, adjacent):
        Regions.__init__(self, n_nodes, n_districts, codes, n_regions)
        self.show(np.zeros((), np.int64))
        self.search, self.changed = search_of(self, adjacent), changed_regions(self, n_regions)
        self.parts = <int32_t*>self.hold(np.zeros((n_districts, n_regions), np.int32))
        self.parts_when_whole = <int32_t*>self.hold(np.zeros(n_regions, np.int32))
        nodes = np.arange(n_nodes, dtype=np.int64)
        keys, places = np.unique(codes.astype(np.int64) << 32 | nodes >> 6, return_inverse=True)
        masks = np.zeros(len(keys), np.uint64)
        np.bitwise_or.at(masks, places, np.uint64(1) << (nodes & 63).astype(np.uint64))
        self.starts = <int64_t*>self.hold((keys >> 32).searchsorted(np.arange(n_regions + 1)))
        self.words = <int64_t*>self.hold(keys & 0xFFFFFFFF)
        self.masks = <uint64_t*>self.hold(masks)

    cdef void clear(self) noexcept nogil:
        Regions.clear(self)
        memset(self.parts, 0, self.n_districts * self.n_regions * 4)
        (<int64_t*>self.values)[0] = 0

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t i
        Regions.swap(self, plan, swap)
        for i in range(self.n_visits):
            sets.note(&self.changed, self.visits[i].region)

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, j, district, region, piece
        cdef int32_t parts
        for i in range(plan.changed.n):
            district = plan.changed.districts[i]
            if district == plan.unassigned:
                continue
            for j in range(self.changed.n):
                region = self.changed.districts[j]
                piece = district * self.n_regions + region
                if self.counts[piece] <= 1:
                    parts = self.counts[piece]
                elif self.counts[piece] < self.sizes[region]:
                    parts = self.parts_of(plan.nodes + district * plan.n_words, region)
                else:
                    if not self.parts_when_whole[region]:
                        self.parts_when_whole[region] = self.parts_of(
                            plan.nodes + district * plan.n_words, region
                        )
                    parts = self.parts_when_whole[region]
                (<int64_t*>self.values)[0] += parts - self.parts[piece]
                self.parts[piece] = parts
        sets.forget(&self.changed)

    cdef inline int32_t parts_of(self, const uint64_t* district, size_t region) noexcept nogil:
        cdef size_t n = 0
        cdef int64_t i
        cdef uint64_t bits
        for i in range(self.starts[region], self.starts[region + 1]):
            bits = self.masks[i] & district[self.words[i]]
            while bits:
                self.search.nodes[n] = <uint32_t>(64 * self.words[i] + scan.ctz(bits))
                n += 1
                bits &= bits - 1
        return <int32_t>count_parts(self.search, n)


cdef class RegionTallies(Sums):
    """The sum of a value per node, by region and then by district."""

    cdef size_t n_regions, n_districts
    cdef const uint32_t* codes
    cdef const uint32_t* stops
    cdef sets.Changed changed

    def __init__(self, size_t n_nodes, n_districts, codes, n_regions, limbs):
        Sums.__init__(self, (n_regions, n_districts), limbs)
        self.n_regions, self.n_districts = n_regions, n_districts
        self.codes = <uint32_t*>self.hold(codes)
        self.stops = stops_of(self, self.codes, n_nodes)
        self.changed = changed_regions(self, n_regions)

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t i, node, stop, end, region
        for i in range(swap.n_spans):
            node = swap.spans[i].start
            end = node + swap.spans[i].length
            while node < end:
                region, stop = self.codes[node], min(end, <size_t>self.stops[node])
                if region < self.n_regions:
                    sets.note(&self.changed, region)
                    self.add(region, swap.a, node, stop, swap.spans[i].sign)
                    self.add(region, swap.b, node, stop, -swap.spans[i].sign)
                node = stop

    cdef inline void add(
        self, size_t region, size_t district, size_t start, size_t stop, int64_t sign
    ) noexcept nogil:
        if district == self.n_districts:  # the extra one
            return
        cdef int64_t* sums = self.sums + (region * self.n_districts + district) * self.scale.n_limbs
        cdef size_t limb
        for limb in range(self.scale.n_limbs):
            sums[limb] += sign * between(self, limb, start, stop)

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, j, region
        for j in range(self.changed.n):
            region = self.changed.districts[j]
            for i in range(plan.changed.n):
                self.round(region * self.n_districts + plan.changed.districts[i])
            self.finish(plan, region)
        sets.forget(&self.changed)

    cdef void finish(self, const Plan* plan, size_t region) noexcept nogil:
        """Called for each region whose tallies may have changed."""
        pass


cdef inline Tally largest_of(Tally* tallies, size_t n) noexcept nogil:
    cdef Tally largest = 0
    cdef size_t i
    for i in range(n):
        largest = max(largest, tallies[i])
    return largest


cdef class Cores(RegionTallies):
    """Each region's largest tally in any one district, or 0."""

    def __init__(self, n_nodes, n_districts, codes, n_regions, limbs):
        RegionTallies.__init__(self, n_nodes, n_districts, codes, n_regions, limbs)
        self.show(np.zeros(n_regions, self.row.dtype))

    cdef void finish(self, const Plan* plan, size_t region) noexcept nogil:
        cdef size_t first = region * self.n_districts, n = min(self.n_districts, plan.unassigned)
        if self.scale.bits:
            (<double*>self.values)[region] = largest_of(<double*>self.rounded + first, n)
        else:
            (<int64_t*>self.values)[region] = largest_of(<int64_t*>self.rounded + first, n)
