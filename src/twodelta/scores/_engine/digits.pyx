"""Floats to integers that add up exactly, and their sums back to floats."""

from libc.math cimport INFINITY, fabs, frexp
from libc.stdint cimport int64_t

cimport twodelta.scores._engine.rounding as rounding

import numpy as np


def split(const double[::1] values not None, int bits):
    """Digits of that many bits, the least first, and the exponent of the least.

    Each digit is an array, with the signs of the values. What is not finite counts as 0.
    """
    cdef double[::1] rest = np.empty(values.shape[0])
    cdef int64_t[::1] digit
    cdef double largest = 0
    cdef Py_ssize_t i
    cdef int exponent
    cdef bint has_more = True
    for i in range(values.shape[0]):
        rest[i] = values[i] if fabs(values[i]) < INFINITY else 0
        largest = max(largest, fabs(rest[i]))
    frexp(largest, &exponent)
    digits = []
    while has_more:
        digits.append(np.empty(values.shape[0], np.int64))
        digit, exponent, has_more = digits[len(digits) - 1], exponent - bits, False
        for i in range(values.shape[0]):
            digit[i] = <int64_t>rounding.times_power_of_two(rest[i], -exponent)
            rest[i] -= rounding.times_power_of_two(<double>digit[i], exponent)
            has_more |= rest[i] != 0
    return digits[::-1], exponent


def join(const int64_t[:, ::1] sums not None, int bits, int exponent):
    """The nearest double to each row, which has a sum of up to 2^61 for each digit."""
    joined = np.empty(sums.shape[0])
    cdef double[::1] out = joined
    cdef rounding.Scale scale = rounding.Scale(sums.shape[1], bits, exponent)
    cdef Py_ssize_t i
    for i in range(sums.shape[0]):
        out[i] = rounding.nearest(&sums[i, 0], &scale)
    return joined
