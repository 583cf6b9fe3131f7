"""The values of each plan's districts in rising order, kept up as the districts are updated."""

from libc.math cimport NAN, fabs, isnan
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy, memmove

import numpy as np

cdef enum:
    MOST_TO_INSERT = 24  # updates in the average plan; with more, sorting anew is quicker


cdef inline Py_ssize_t place_of(const double* rising, Py_ssize_t n, double value) noexcept nogil:
    """A binary search with no branch to mispredict, for one of the values."""
    cdef Py_ssize_t half, first = 0
    while n > 1:
        half = n >> 1
        first = first + half if rising[first + half - 1] < value else first
        n -= half
    return first


cdef class Order:
    """Of a value for each of some `Updates`, leaving out NaN. It serves for one pass."""

    cdef const uint32_t[::1] districts
    cdef const int64_t[::1] ends
    cdef const double[::1] values
    cdef const double[:, ::1] sorted_anew  # the rows of the first plan, or of all
    cdef double[::1] held, padded
    cdef double* rising  # NaN lies before and after its values, and ends every walk
    cdef Py_ssize_t n, k

    def __init__(self, updates, values):
        values = values + 0.0  # which leaves no -0.0 to tie with 0.0
        self.districts, self.ends, self.values = updates.districts, updates.ends, values
        self.k = updates.n_districts
        if len(values) != len(self.districts):
            raise ValueError(f"{len(values)} values are not one for each of the updates.")
        if len(values) - self.k >= MOST_TO_INSERT * len(self.ends) or not len(values):
            self.sorted_anew = np.sort(updates.by_plan(values))
        else:
            self.held = values[:self.k].copy()
            self.sorted_anew = np.sort(values[np.newaxis, :self.k])
        self.padded = np.full(self.k + 2, NAN)
        self.rising = &self.padded[1]

    cdef inline void go_to(self, Py_ssize_t plan) noexcept nogil:
        """From the plan before."""
        cdef Py_ssize_t i
        if plan < self.sorted_anew.shape[0]:
            memcpy(self.rising, &self.sorted_anew[plan, 0], self.k * sizeof(double))
            self.n = self.k
            while self.n and isnan(self.rising[self.n - 1]):
                self.n -= 1
            return
        for i in range(self.ends[plan - 1], self.ends[plan]):
            self.replace(self.held[self.districts[i]], self.values[i])
            self.held[self.districts[i]] = self.values[i]

    cdef inline void replace(self, double old, double new) noexcept nogil:
        cdef double* at = self.rising + self.n
        if isnan(old):
            self.n += 1
        else:
            at = self.rising + place_of(self.rising, self.n, old)
        if isnan(new):
            memmove(at, at + 1, (self.rising + self.n - at) * sizeof(double))
            self.n -= 1
            return
        while at[1] < new:
            at[0] = at[1]
            at += 1
        while (at - 1)[0] > new:
            at[0] = (at - 1)[0]
            at -= 1
        at[0] = new

    cdef Py_ssize_t one_for_each_plan(self, const double[::1] given) except -1:
        if len(given) != len(self.ends):
            raise ValueError(f"{len(given)} values are not one for each plan.")
        return len(given)

    def asymmetry(self, const double[::1] origins not None, double tie):
        """For each plan, the sum of |x + y - 1| over its values, but for terms under `tie`.

        x is its origin less the value, clipped to [0, 1], and y is that of the value which has the
        same rank from the other end.
        """
        sums = np.empty(self.one_for_each_plan(origins))
        cdef double[::1] out = sums
        cdef double x, y, gap, total
        cdef Py_ssize_t plan, i, other
        with nogil:
            for plan in range(self.ends.shape[0]):
                self.go_to(plan)
                total = 0
                for i in range((self.n + 1) >> 1):
                    other = self.n - 1 - i
                    x = min(max(origins[plan] - self.rising[i], 0.0), 1.0)
                    y = min(max(origins[plan] - self.rising[other], 0.0), 1.0)
                    gap = fabs(x + y - 1)
                    total += 0 if gap < tie else gap if i == other else 2 * gap
                out[plan] = total
        return sums

    def median_and_ranks(self, const double[::1] bounds not None, double tie):
        """Each plan's median, and the rank of its bound: two for each value under that, and one for
        each within `tie` of it. A bound is NaN only if its plan has no value."""
        medians, ranks = np.empty(self.one_for_each_plan(bounds)), np.empty(len(bounds), np.int64)
        cdef double[::1] median = medians
        cdef int64_t[::1] rank = ranks
        cdef const double* rising = self.rising
        cdef Py_ssize_t plan, n_not_over, n_under = 0
        with nogil:
            for plan in range(self.ends.shape[0]):
                self.go_to(plan)
                median[plan] = (rising[(self.n - 1) >> 1] + rising[self.n >> 1]) / 2
                n_under = min(n_under, self.n)  # which is seldom far from the last plan's
                while rising[n_under - 1] >= bounds[plan] - tie:
                    n_under -= 1
                while rising[n_under] < bounds[plan] - tie:
                    n_under += 1
                n_not_over = n_under
                while rising[n_not_over] <= bounds[plan] + tie:
                    n_not_over += 1
                rank[plan] = n_under + n_not_over
        return medians, ranks
