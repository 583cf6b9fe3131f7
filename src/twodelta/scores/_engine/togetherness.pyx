"""A measure of whether some nodes share a district."""

from libc.stdint cimport int64_t, uint8_t, uint64_t

cimport twodelta.scores._engine.sets as sets
from twodelta.scores._engine.measures cimport Measure, Plan, is_district

import numpy as np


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
