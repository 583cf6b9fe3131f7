"""Counting the nodes that change district, whatever the districts are called."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint16_t, uint64_t

from twodelta.scores._engine.keys cimport scramble

import numpy as np

cdef enum:
    N_LABELS = 65536
    NONE = -1


cdef struct District:
    int64_t size
    uint64_t mark  # the sum of its nodes' keys
    bint is_touched
    # As one of the plan before.
    int64_t leavers  # the head of a list, through `links`, of the nodes that it lost
    int64_t first_overlap, end_overlap
    int32_t heir  # the label that it goes on under
    int64_t gain
    # As one of the new plan.
    int64_t overlap  # the latest that was noted
    int32_t forebear
    bint is_other  # it has nodes that kept their label, yet is not that label's heir
    int64_t price
    int64_t search, distance  # the latest search that reached it, how far off,
    int32_t via  # and from which district


cdef struct Overlap:
    int64_t size
    uint64_t mark
    uint16_t old, new


cdef struct Reached:
    int64_t distance
    uint16_t label


cdef inline void push(Reached* heap, size_t n_before, Reached entry) noexcept nogil:
    cdef size_t at = n_before
    while at and heap[(at - 1) >> 1].distance > entry.distance:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = entry


cdef inline Reached pop(Reached* heap, size_t n_after) noexcept nogil:
    cdef Reached nearest = heap[0], last = heap[n_after]
    cdef size_t at = 0, child = 1
    while child < n_after:
        child += child + 1 < n_after and heap[child + 1].distance < heap[child].distance
        if heap[child].distance >= last.distance:
            break
        heap[at] = heap[child]
        at, child = child, 2 * child + 1
    heap[at] = last
    return nearest


cdef class MoveCounter:
    """Gives each district an heir in the next plan, so that the fewest nodes move in all.

    A node moves unless it goes to its district's heir, or stays unassigned. Where two ways move as
    many, the nodes' keys decide and never the labels. It belongs to one thread.
    """

    cdef District districts[N_LABELS]
    cdef uint16_t touched[N_LABELS]
    cdef uint16_t settled[N_LABELS]
    cdef Py_ssize_t n_touched, n_overlaps
    cdef int64_t n_searches
    cdef int32_t unassigned
    cdef int tie_bits  # of an overlap's worth, which lie 16 below its size so as never to add up
    cdef uint16_t[::1] plan
    cdef int64_t[::1] links, moves
    cdef Overlap* overlaps  # those that are not empty, so one a node at most
    cdef Reached* heap  # which a search adds to once for each overlap at most
    cdef list held
    cdef readonly object counts

    def __init__(self, n_nodes, unassigned):
        self.unassigned = NONE if unassigned is None else unassigned
        self.tie_bits = 60 - 16 - n_nodes.bit_length()
        self.plan, self.links = np.zeros(n_nodes, np.uint16), np.empty(n_nodes, np.int64)
        self.moves = self.counts = np.zeros(n_nodes, np.int64)
        self.held = []
        self.overlaps = <Overlap*>self.room(n_nodes * sizeof(Overlap))
        self.heap = <Reached*>self.room(n_nodes * sizeof(Reached))

    cdef void* room(self, size_t n_bytes) except NULL:
        cdef int64_t[::1] words = np.empty(n_bytes // 8 + 1, np.int64)
        self.held.append(words)
        return &words[0]

    def start(self, const uint16_t[::1] plan not None):
        """Nothing moves to this plan."""
        cdef Py_ssize_t node
        cdef District* district
        for node in range(self.plan.shape[0]):
            district = &self.districts[self.plan[node]]
            district.size = district.mark = 0
        self.plan[:] = plan
        for node in range(self.plan.shape[0]):
            district = &self.districts[self.plan[node]]
            district.size += 1
            district.mark += scramble(node + 1)

    def add(
        self,
        const int64_t[::1] nodes not None,
        const uint16_t[::1] labels not None,
        const int64_t[::1] ends not None,
    ):
        """Steps as a cursor gives them, which list a node once at most."""
        cdef Py_ssize_t step, i, start = 0
        for step in range(ends.shape[0]):
            self.n_touched = self.n_overlaps = 0
            for i in range(start, ends[step]):
                if not 0 <= nodes[i] < self.plan.shape[0]:
                    raise IndexError("A plan grew while its moves were counted.")
                if self.plan[nodes[i]] != labels[i]:
                    self.move(nodes[i], labels[i])
            start = ends[step]
            self.find_overlaps()
            for i in range(self.n_touched):
                if self.touched[i] != self.unassigned:
                    self.find_heir(self.touched[i])
                PyErr_CheckSignals()
            self.count()

    cdef inline District* touch(self, uint16_t label) noexcept:
        cdef District* district = &self.districts[label]
        if not district.is_touched:
            district.is_touched, district.gain, district.price = True, 0, 0
            district.leavers = district.overlap = district.forebear = NONE
            district.heir = self.unassigned if label == self.unassigned else NONE
            self.touched[self.n_touched] = label
            self.n_touched += 1
        return district

    cdef inline void move(self, size_t node, uint16_t label) noexcept:
        """A district is left with the size and the mark of the nodes that stay."""
        cdef District* old = self.touch(self.plan[node])
        self.touch(label)
        self.links[node], old.leavers = old.leavers, node
        old.size -= 1
        old.mark -= scramble(node + 1)
        self.plan[node] = label

    cdef inline void note(self, Overlap overlap) noexcept:
        self.districts[overlap.new].overlap = self.n_overlaps
        self.overlaps[self.n_overlaps] = overlap
        self.n_overlaps += 1

    cdef void find_overlaps(self) noexcept:
        """Of the touched districts, whose sizes and marks it brings up to date."""
        cdef Py_ssize_t i
        cdef int64_t node
        cdef uint16_t label
        cdef District* old
        cdef District* new
        for i in range(self.n_touched):
            label = self.touched[i]
            old = &self.districts[label]
            old.first_overlap, old.is_other, node = self.n_overlaps, old.size > 0, old.leavers
            if old.size:
                self.note(Overlap(old.size, old.mark, label, label))
            while node != NONE:
                new = &self.districts[self.plan[node]]
                if new.overlap < old.first_overlap:
                    self.note(Overlap(0, 0, label, self.plan[node]))
                self.overlaps[new.overlap].size += 1
                self.overlaps[new.overlap].mark += scramble(node + 1)
                node = self.links[node]
            old.end_overlap = self.n_overlaps
        for i in range(self.n_overlaps):
            if self.overlaps[i].old != self.overlaps[i].new:
                new = &self.districts[self.overlaps[i].new]
                new.size += self.overlaps[i].size
                new.mark += self.overlaps[i].mark

    cdef inline int64_t worth(self, const Overlap* overlap) noexcept:
        return overlap.size << (self.tie_bits + 16) | overlap.mark >> (64 - self.tie_bits)

    cdef void find_heir(self, uint16_t first) noexcept:
        """A step of the Hungarian method: Dijkstra's search for the cheapest way to make room.

        No overlap is worth more than its old side's gain and its new side's price, and one with an
        heir is worth just that. A way ends at a district that is nobody's heir, or with one that
        goes without.
        """
        cdef District* districts = self.districts
        cdef District* new
        cdef int32_t old = first, without = first, end = NONE
        cdef int64_t distance, least = 0
        cdef Py_ssize_t i, n_heap = 0, n_settled = 0
        cdef Reached nearest = Reached(0, 0)
        self.n_searches += 1
        while True:
            for i in range(districts[old].first_overlap, districts[old].end_overlap):
                new = &districts[self.overlaps[i].new]
                distance = nearest.distance + districts[old].gain + new.price
                distance -= self.worth(&self.overlaps[i])
                if self.overlaps[i].new != self.unassigned and (
                    new.search != self.n_searches or distance < new.distance
                ):
                    new.search, new.distance, new.via = self.n_searches, distance, old
                    push(self.heap, n_heap, Reached(distance, self.overlaps[i].new))
                    n_heap += 1
            while n_heap and self.heap[0].distance != districts[self.heap[0].label].distance:
                n_heap -= 1
                pop(self.heap, n_heap)  # it has since been reached by a shorter way
            if n_heap == 0 or self.heap[0].distance >= least:
                break
            n_heap -= 1
            nearest = pop(self.heap, n_heap)
            old = districts[nearest.label].forebear
            if old == NONE:
                least, end = nearest.distance, nearest.label
                break
            self.settled[n_settled] = nearest.label
            n_settled += 1
            if nearest.distance + districts[old].gain < least:
                least, without = nearest.distance + districts[old].gain, old

        districts[first].gain = -least
        for i in range(n_settled):
            new = &districts[self.settled[i]]
            new.price += least - new.distance
            districts[new.forebear].gain -= least - new.distance
        if end == NONE:
            end, districts[without].heir = districts[without].heir, NONE
        while end != NONE:
            old = districts[end].forebear = districts[end].via
            end, districts[old].heir = districts[old].heir, end

    cdef void count(self) noexcept:
        cdef Py_ssize_t i
        cdef int64_t node
        cdef bint any_is_other = False
        cdef District* old
        for i in range(self.n_touched):
            old = &self.districts[self.touched[i]]
            old.is_other &= old.heir != self.touched[i]
            any_is_other |= old.is_other
        if any_is_other:  # then nodes have moved that were not listed
            for node in range(self.plan.shape[0]):
                self.moves[node] += self.districts[self.plan[node]].is_other
        for i in range(self.n_touched):
            old = &self.districts[self.touched[i]]
            node = old.leavers
            while node != NONE:
                self.moves[node] += old.heir != self.plan[node]
                self.moves[node] -= self.districts[self.plan[node]].is_other
                node = self.links[node]
        for i in range(self.n_touched):
            old = &self.districts[self.touched[i]]
            old.is_touched = old.is_other = False
