"""Measures for questions about a whole ensemble, which pay no heed to the districts' labels."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

cimport twodelta._kernels.scan as scan
cimport twodelta.scores._engine.sets as sets
from twodelta.scores._engine.keys cimport scramble
from twodelta.scores._engine.measures cimport Measure, Plan, Swap

import numpy as np


cdef class Fingerprints(Measure):
    """Two rows of 64 bits that tell the districts' sets of nodes apart.

    They come from the sum of the nodes' random keys. That is scrambled, so that a plan can be told
    by the sum of its districts': the plain sum would be the same for every plan.
    """

    cdef const uint64_t* totals  # two for each node: of the keys of those before it
    cdef uint64_t* sums  # two for each district and the extra one
    cdef size_t n_districts

    def __init__(self, n_nodes, n_districts):
        self.show(np.zeros((2, n_districts), np.int64))
        self.n_districts = n_districts
        # The differences between random numbers are random too, so they can be the keys.
        self.totals = <uint64_t*>self.hold(np.random.PCG64(0).random_raw(2 * (n_nodes + 1)))
        self.sums = <uint64_t*>self.hold(np.zeros((n_districts + 1, 2), np.uint64))

    cdef void clear(self) noexcept nogil:
        memset(self.sums, 0, 16 * (self.n_districts + 1))

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t i, half, start, stop
        cdef uint64_t gain
        for half in range(2):
            gain = 0
            for i in range(swap.n_spans):
                start = swap.spans[i].start
                stop = start + swap.spans[i].length
                gain += <uint64_t>swap.spans[i].sign * (
                    self.totals[2 * stop + half] - self.totals[2 * start + half]
                )
            self.sums[2 * swap.a + half] += gain
            self.sums[2 * swap.b + half] -= gain

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, half, district
        cdef uint64_t* row
        for half in range(2):
            row = <uint64_t*>self.values + half * self.n_districts
            for i in range(plan.changed.n):
                district = plan.changed.districts[i]
                row[district] = scramble(self.sums[2 * district + half])


cdef class TimeTogether(Measure):
    """For how long each of some nodes shares a district with every node. It shows no row.

    When two nodes meet, the time is taken from their total, and when they part it is added.
    """

    cdef size_t n_chosen, n_nodes, n_words
    cdef const int64_t* chosen
    cdef int64_t* districts  # of each chosen node; one past the last until it is known
    cdef uint64_t* together  # for each, a bit per node
    cdef int64_t* time
    cdef const int64_t[::1] clock
    cdef object totals

    def __init__(self, size_t n_nodes, n_districts, chosen):
        self.show(np.zeros((), bool))
        self.n_chosen, self.n_nodes, self.n_words = len(chosen), n_nodes, (n_nodes + 63) >> 6
        self.chosen = <int64_t*>self.hold(np.array(chosen, np.int64))
        self.districts = <int64_t*>self.hold(np.full(self.n_chosen, n_districts, np.int64))
        self.together = <uint64_t*>self.hold(np.zeros((self.n_chosen, self.n_words), np.uint64))
        self.totals = np.zeros((self.n_chosen, n_nodes), np.int64)
        self.time = <int64_t*>self.hold(self.totals)

    def set_clock(self, const int64_t[::1] clock not None):
        """The time at which each row of the engine's next batch begins."""
        self.clock = clock

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, j, district
        for i in range(self.n_chosen):
            if not plan.changed.is_listed[self.districts[i]]:
                continue
            for j in range(plan.changed.n):
                district = plan.changed.districts[j]
                if sets.has(plan.nodes + district * self.n_words, self.chosen[i]):
                    self.districts[i] = district
                    if district == plan.unassigned:
                        self.join(i, NULL, self.clock[plan.row])
                    else:
                        self.join(i, plan.nodes + district * self.n_words, self.clock[plan.row])
                    break

    cdef void join(self, size_t i, const uint64_t* nodes, int64_t now) noexcept nogil:
        """From now on chosen node i is with just these nodes, or with none if they are NULL."""
        cdef uint64_t* together = self.together + i * self.n_words
        cdef int64_t* time = self.time + i * self.n_nodes
        cdef uint64_t new, met, parted
        cdef size_t word
        for word in range(self.n_words):
            new = 0 if nodes == NULL else nodes[word]
            met, parted = new & ~together[word], together[word] & ~new
            together[word] = new
            while met:
                time[64 * word + scan.ctz(met)] -= now
                met &= met - 1
            while parted:
                time[64 * word + scan.ctz(parted)] += now
                parted &= parted - 1

    def finish(self, int64_t now):
        """The totals, (chosen, nodes), once the last row has ended."""
        cdef size_t i
        for i in range(self.n_chosen):
            self.join(i, NULL, now)
        return self.totals
