"""Exact sums of all the node columns that some scores need, moved together in one pass."""

from libc.stdint cimport int64_t
from libc.string cimport memset

cimport twodelta.scores._engine.rounding as rounding
from twodelta.scores._engine.measures cimport Measure, Plan, Swap, is_district

import numpy as np


cdef side_by_side(list arrays):
    """Padded to a width that `transfer` takes in few passes, with rows that start cache lines."""
    cdef Py_ssize_t needed = sum([each.shape[1] for each in arrays]), width = 1
    while width < needed:
        width += min(width, 16)
    n_values = len(arrays[0]) * width
    room = np.zeros(n_values + 8, np.int64)
    joined = room[(64 - room.ctypes.data % 64) // 8:][:n_values].reshape(-1, width)
    np.concatenate(arrays, axis=1, out=joined[:, :needed])
    return joined


cdef class Ledger(Measure):
    """Each district's sums, in a row for each column. Those of floats are the bits of doubles."""

    cdef const int64_t* totals  # node, then column, then limb
    cdef int64_t* sums  # district, then the same
    cdef rounding.Scale* scales
    cdef size_t n_columns, n_districts, width

    def __init__(self, n_nodes, n_districts, columns):
        self.n_columns, self.n_districts = len(columns), n_districts
        self.show(np.zeros((self.n_columns, n_districts), np.int64))
        totals = side_by_side([limbs.totals for limbs in columns])
        self.totals, self.width = <int64_t*>self.hold(totals), totals.shape[1]
        self.sums = <int64_t*>self.hold(np.zeros((n_districts + 1, self.width), np.int64))
        room = np.zeros((self.n_columns, sizeof(rounding.Scale)), np.uint8)
        self.scales = <rounding.Scale*>self.hold(room)
        for column, limbs in enumerate(columns):
            self.scales[column] = rounding.scale_of(limbs)

    cdef inline int64_t* sums_of(self, size_t district) noexcept nogil:
        return self.sums + district * self.width

    cdef inline void transfer(
        self, const Plan* plan, const Swap* swap, size_t a, size_t b
    ) noexcept nogil:
        plan.loops.transfer(swap.spans, self.totals, self.width, self.sums_of(a), self.sums_of(b))

    cdef inline void round(self, size_t district) noexcept nogil:
        cdef const int64_t* limbs = self.sums_of(district)
        cdef int64_t* shown = <int64_t*>self.values + district
        cdef size_t column
        for column in range(self.n_columns):
            rounding.round_sum(limbs, &self.scales[column], shown + column * self.n_districts)
            limbs += self.scales[column].n_limbs

    cdef void clear(self) noexcept nogil:
        memset(self.sums, 0, (self.n_districts + 1) * self.width * 8)

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        self.transfer(plan, swap, swap.a, swap.b)

    cdef void settle(self, const Plan* plan) noexcept nogil:
        cdef size_t i
        for i in range(plan.changed.n):
            self.round(plan.changed.districts[i])


cdef class WholeLedger(Ledger):
    """The sums over all the districts, as if they were one."""

    cdef bint has_changed

    def __init__(self, n_nodes, n_districts, columns):
        Ledger.__init__(self, n_nodes, 1, columns)

    cdef void clear(self) noexcept nogil:
        Ledger.clear(self)
        self.has_changed = True

    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil:
        cdef size_t a = not is_district(plan, swap.a), b = not is_district(plan, swap.b)
        if a != b:
            self.transfer(plan, swap, a, b)
            self.has_changed = True

    cdef void settle(self, const Plan* plan) noexcept nogil:
        if self.has_changed:
            self.round(0)
        self.has_changed = False
