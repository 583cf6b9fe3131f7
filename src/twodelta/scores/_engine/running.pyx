"""What holds for each plan of a batch, kept up as its districts are updated.

Update i gives `values[i]` to `districts[i]`, and those of plan p stop at `ends[p]`. The first plan
updates every district. `Updates` has checked the lengths.
"""

from libc.math cimport NAN, isnan
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

ctypedef fused Item:
    uint8_t
    uint64_t

ctypedef fused Integer:
    uint8_t
    int64_t


def fill_rows(
    const uint32_t[::1] districts,
    const int64_t[::1] ends,
    const int64_t[::1] counts,
    const Item[:, ::1] values,
    Item[:, :, ::1] rows,
):
    """`values` is by layer and update. Each plan gets `counts` rows, by layer and district."""
    cdef Py_ssize_t plan, layer, i, _, start = 0, k = rows.shape[2], size = rows.shape[1] * k
    cdef Item* row = &rows[0, 0, 0]
    with nogil:
        for plan in range(ends.shape[0]):
            if plan:
                memcpy(row + size, row, size * sizeof(Item))
                row += size
            for layer in range(values.shape[0]):
                for i in range(start, ends[plan]):
                    row[layer * k + districts[i]] = values[layer, i]
            for _ in range(1, counts[plan]):
                memcpy(row + size, row, size * sizeof(Item))
                row += size
            start = ends[plan]


def add_integers(
    const uint32_t[::1] districts, const int64_t[::1] ends, const Integer[::1] values, size_t k
):
    """Modulo 2^64."""
    totals = np.empty(len(ends), np.int64)
    cdef int64_t[::1] out = totals, held = np.zeros(k, np.int64)
    cdef uint64_t total = 0
    cdef Py_ssize_t plan, i = 0
    with nogil:
        for plan in range(ends.shape[0]):
            while i < ends[plan]:
                total += <uint64_t>values[i] - <uint64_t>held[districts[i]]
                held[districts[i]] = values[i]
                i += 1
            out[plan] = <int64_t>total
    return totals


def find_largest(
    const uint32_t[::1] districts, const int64_t[::1] ends, const double[::1] values, size_t k
):
    """Of the values that are not NaN, or else NaN."""
    largest = np.empty(len(ends))
    cdef double[::1] out = largest, held = np.full(k, NAN)
    cdef double most = NAN
    cdef bint is_lost
    cdef Py_ssize_t plan, i = 0
    with nogil:
        for plan in range(ends.shape[0]):
            is_lost = isnan(most)
            while i < ends[plan]:
                is_lost |= held[districts[i]] == most
                held[districts[i]] = values[i]
                most = values[i] if values[i] > most else most
                i += 1
            if is_lost:
                most = largest_of(&held[0], k)
            out[plan] = most + 0.0  # or the sign of a zero would depend on the plans before
    return largest


cdef inline double largest_of(const double* values, size_t n) noexcept nogil:
    cdef size_t i = 0
    while i + 1 < n and isnan(values[i]):
        i += 1
    cdef double most = values[i]
    for i in range(i + 1, n):
        most = values[i] if values[i] > most else most
    return most
