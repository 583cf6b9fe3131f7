"""Measures of a whole plan that NumPy would otherwise gather from every district at every step."""

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t, uint8_t, uint64_t

cimport twodelta.scores._engine.sets as sets
from twodelta.scores._engine.measures cimport (
    Measure,
    Plan,
    Presence,
    Sums,
    Swap,
    Tallies,
    as_double,
    as_integer,
)

import numpy as np


cdef inline bint is_district(const Plan* plan, size_t district) noexcept nogil:
    """Neither the extra one nor that of the unassigned nodes."""
    return district < min(plan.n_districts, plan.unassigned)


cdef class AssignedTotal(Sums):
    """The sum of a value per node, over all the districts."""

    def __init__(self, n_nodes, n_districts, limbs):
        Sums.__init__(self, (), limbs)

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef int64_t side = <int>is_district(plan, swap.a) - <int>is_district(plan, swap.b)
        cdef size_t i, limb, start, stop
        cdef const int64_t* totals
        if side == 0:
            return
        for limb in range(self.scale.n_limbs):
            totals = self.totals + limb * self.n_totals
            for i in range(swap.n_spans):
                start = swap.spans[i].start
                stop = start + swap.spans[i].length
                self.sums[limb] += side * swap.spans[i].sign * (totals[stop] - totals[start])
        self.round(0)

    cdef void clear(self) noexcept nogil:
        Sums.clear(self)
        self.round(0)


cdef class DistrictCount(Measure):
    """How many districts have a node."""

    cdef Presence presence

    def __init__(self, n_nodes, n_districts):
        self.show(np.zeros((), np.int64))
        self.presence = Presence(n_nodes, n_districts)

    cdef inline int64_t among_changed(self, const Plan* plan) noexcept nogil:
        cdef size_t i, district
        cdef int64_t n = 0
        for i in range(plan.changed.n):
            district = plan.changed.districts[i]
            if is_district(plan, district):
                n += (<uint8_t*>self.presence.values)[district]
        return n

    cdef void settle(self, const Plan* plan) noexcept nogil:
        (<int64_t*>self.values)[0] -= self.among_changed(plan)
        self.presence.settle(plan)
        (<int64_t*>self.values)[0] += self.among_changed(plan)


cdef class SharedDistrict(Measure):
    """Whether one district has all the nodes at `positions`, of which there is at least one."""

    cdef const int64_t* positions
    cdef size_t n_positions

    def __init__(self, n_nodes, n_districts, positions):
        self.show(np.zeros((), bool))
        self.positions, self.n_positions = <int64_t*>self.hold(positions), len(positions)

    cdef void settle(self, const Plan* plan) noexcept nogil:
        # Only a change to the district of the first node can change the answer.
        cdef size_t i, n_inside, district
        cdef const uint64_t* nodes
        for i in range(plan.changed.n):
            district, n_inside = plan.changed.districts[i], 0
            nodes = plan.nodes + district * plan.n_words
            while n_inside < self.n_positions and sets.has(nodes, self.positions[n_inside]):
                n_inside += 1
            if n_inside:
                (<uint8_t*>self.values)[0] = (
                    n_inside == self.n_positions and is_district(plan, district)
                )


cdef class Wins(Measure):
    """In how many districts the tally of `ours` is over that of `theirs`.

    Rounding a tally exactly takes longer than keeping it, and is done only for a close result.
    """

    cdef Tallies ours, theirs
    cdef const double* our_units  # what one of each limb is worth
    cdef const double* their_units
    cdef uint8_t* is_won

    def __init__(self, n_nodes, n_districts, ours, theirs):
        self.show(np.zeros((), np.int64))
        self.ours = Tallies(n_nodes, n_districts, ours)
        self.theirs = Tallies(n_nodes, n_districts, theirs)
        self.our_units = <double*>self.hold(ours.units())
        self.their_units = <double*>self.hold(theirs.units())
        self.is_won = <uint8_t*>self.hold(np.zeros(n_districts, np.uint8))

    cdef void clear(self) noexcept nogil:
        self.ours.clear()
        self.theirs.clear()

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        self.ours.swap(plan, swap)
        self.theirs.swap(plan, swap)

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i, district
        cdef bint is_won
        for i in range(plan.changed.n):
            district = plan.changed.districts[i]
            is_won = is_district(plan, district) and self.wins(district)
            (<int64_t*>self.values)[0] += <int>is_won - self.is_won[district]
            self.is_won[district] = is_won

    cdef inline bint wins(self, size_t district) noexcept nogil:
        cdef double size = 1e-250  # so that what underflows is close
        cdef double lead = roughly(self.ours, self.our_units, district, &size)
        lead -= roughly(self.theirs, self.their_units, district, &size)
        if fabs(lead) > 1e-12 * size:
            return lead > 0
        self.ours.round(district)
        self.theirs.round(district)
        if self.ours.scale.bits or self.theirs.scale.bits:
            return as_double(self.ours, district) > as_double(self.theirs, district)
        return as_integer(self.ours, district) > as_integer(self.theirs, district)


cdef inline double roughly(
    Sums sums, const double* units, size_t which, double* size
) noexcept nogil:
    """A sum, to well within 10^-12 of what this adds to `size`."""
    cdef double term, total = 0
    cdef size_t limb
    for limb in range(sums.scale.n_limbs):
        term = sums.sums[which * sums.scale.n_limbs + limb] * units[limb]
        total += term
        size[0] += fabs(term)
    return total


cdef class Extremes(Tallies):
    """The least and the greatest tally of the districts that have a node, as doubles."""

    cdef Presence presence
    cdef size_t lowest, highest  # the districts that have them

    def __init__(self, n_nodes, n_districts, limbs):
        Tallies.__init__(self, n_nodes, n_districts, limbs)
        self.show(np.zeros(2))
        self.presence = Presence(n_nodes, n_districts)

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef double* row = <double*>self.values
        cdef size_t i
        Tallies.settle(self, plan)
        self.presence.settle(plan)
        if plan.changed.is_listed[self.lowest] or plan.changed.is_listed[self.highest]:
            row[0], row[1] = INFINITY, -INFINITY
            for i in range(plan.n_districts):
                self.consider(plan, i)
        else:
            for i in range(plan.changed.n):
                self.consider(plan, plan.changed.districts[i])

    cdef inline void consider(self, const Plan* plan, size_t district) noexcept nogil:
        cdef double* row = <double*>self.values
        cdef double tally = as_double(self, district)
        if is_district(plan, district) and (<uint8_t*>self.presence.values)[district]:
            if tally < row[0]:
                row[0], self.lowest = tally, district
            if tally > row[1]:
                row[1], self.highest = tally, district
