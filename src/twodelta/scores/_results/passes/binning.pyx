"""A hash table of bins, each for the doubles that begin with the same bits."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t, uint64_t

cimport twodelta._kernels.scan as scan
cimport twodelta.scores._results.passes.adding as adding

import numpy as np


cdef struct Bin:
    double low, high
    int64_t count

BIN = np.dtype([("low", np.float64), ("high", np.float64), ("count", np.int64)])


cdef class BinTable:
    """Takes the values that lie in some windows, whose `lows` and `highs` rise.

    A bin leaves the last `shift` bits open, and never spans two windows. There is room for
    `n_bins`. `n_known` counts the values that are not NaN, and `lightest` and `heaviest` are among
    the weights of those that it took.
    """

    cdef uint32_t[::1] slots  # 1 + the index of a bin, or 0
    cdef Bin[::1] bins
    cdef int64_t[:, ::1] weights
    cdef const double[::1] lows, highs
    cdef size_t n_used
    cdef int index_bits
    cdef int shift
    cdef readonly int64_t n_known
    cdef readonly double lightest, heaviest

    def __init__(self, size_t n_bins, int shift, lows, highs, bint has_weights):
        if not len(lows) == len(highs) > 0 or not 0 <= shift < 64:
            raise ValueError("There must be a window with two ends, and a bit to go by.")
        self.index_bits = scan.bit_width(2 * n_bins + 1)
        self.slots, self.bins = np.zeros(1 << self.index_bits, np.uint32), np.zeros(n_bins, BIN)
        self.weights = np.zeros((n_bins * has_weights, 5), np.int64)
        self.shift, self.lows, self.highs, self.lightest = shift, lows, highs, INFINITY

    cdef inline size_t window_for(self, double value) noexcept nogil:
        """The last that does not start above it, or else the first."""
        cdef size_t half, first = 0, n = self.lows.shape[0]
        while n > 1:
            half = n >> 1
            first += half * (self.lows[first + half] <= value)
            n -= half
        return first

    cdef inline size_t bin_for(self, double value, double low, double high) noexcept nogil:
        cdef uint64_t start = adding.bits_of(value) >> self.shift
        cdef size_t at = start * 0x9E3779B97F4A7C15ULL >> (64 - self.index_bits)
        cdef double other
        while self.slots[at]:
            other = self.bins[self.slots[at] - 1].low
            if adding.bits_of(other) >> self.shift == start and low <= other <= high:
                return self.slots[at] - 1
            at = (at + 1) & (self.slots.shape[0] - 1)
        self.bins[self.n_used].low = self.bins[self.n_used].high = value
        self.n_used += 1
        self.slots[at] = <uint32_t>self.n_used
        return self.n_used - 1

    def fill(self, const double[::1] values, const double[::1] weights):
        """Returns how many it has gone through, which is fewer than all if it is full."""
        cdef bint has_weights = self.weights.shape[0] > 0
        if has_weights and (weights is None or len(weights) != len(values)):
            raise ValueError("Each value needs a weight.")
        cdef size_t at, window, i = 0, n = len(values), room = len(self.bins)
        cdef double value, weight = 1
        cdef Bin* own
        with nogil:
            while i < n and self.n_used < room:
                value = values[i] + 0.0  # there is one zero
                if has_weights:
                    weight = weights[i]
                i += 1
                self.n_known += value == value
                window = self.window_for(value)
                if not (self.lows[window] <= value) & (value <= self.highs[window]) & (weight > 0):
                    continue
                at = self.bin_for(value, self.lows[window], self.highs[window])
                own = &self.bins[at]
                own.low, own.high = min(own.low, value), max(own.high, value)
                own.count += 1
                if has_weights:
                    adding.add(<adding.Sum*>&self.weights[at, 0], weight)
                    self.lightest = min(self.lightest, weight)
                    self.heaviest = max(self.heaviest, weight)
        return i

    def found(self):
        """The bins in no order, and any sums of their weights."""
        weights = self.weights.base[:self.n_used] if self.weights.shape[0] else None
        return self.bins.base[:self.n_used], weights
