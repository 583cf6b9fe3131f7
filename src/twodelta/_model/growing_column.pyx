"""The values of a column that grows: whole pieces encoded, and the latest ones as they are.

It is compiled so that a writer can add one in a few nanoseconds. A signal's handler can run only
during encoding or decoding, and nothing is half changed then.
"""

cimport numpy as cnp
from libc.stdint cimport int64_t

import numpy as np

cnp.import_array()

PIECE_VALUES = PIECE


def first_bad_weight(weights):
    """Its index, or None."""
    cdef const double[::1] values = np.require(weights, np.float64, ["C", "A"]).reshape(-1)
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        if not is_weight(values[i]):
            return i
    return None


cdef bytes encode(values, str method="auto"):
    from twodelta import integers

    return integers.encode(values, method=method)


cdef class GrowingColumn:
    """Floats are held as their bits."""

    def __init__(self, bint is_float):
        self.is_float = is_float

    def __cinit__(self):
        self.pieces, self.latest = [], np.empty(0, np.int64)

    def __len__(self):
        return n_encoded(self) + self.n_latest

    cdef int64_t make_room(self, int64_t n_wanted) except -1:
        """Returns for how many of them there is room now, which is at least one."""
        if self.n_latest == PIECE:
            self.pieces.append(encode(self.latest))
            self.n_latest = 0
        n_wanted = min(n_wanted, PIECE - self.n_latest)
        if self.n_latest + n_wanted > len(self.latest):
            larger = np.empty(min(2 * (self.n_latest + n_wanted), PIECE), np.int64)
            larger[:self.n_latest] = self.latest[:self.n_latest]
            self.latest = larger
        return n_wanted

    def extend(self, values):
        cdef int64_t n, done = 0
        while done < len(values):
            n = self.make_room(len(values) - done)
            self.latest[self.n_latest:self.n_latest + n] = values[done:done + n]
            self.n_latest += n
            done += n

    def repeat(self, int64_t bits, int64_t times):
        """One piece is encoded, and stands in the list as often as it is needed."""
        cdef int64_t n
        while times > 0:
            n = self.make_room(times)
            if self.n_latest == 0 and times > PIECE:
                n = times - times % PIECE
                piece = encode(np.full(PIECE, bits, np.int64))
                self.pieces += [piece] * (n // PIECE)
            else:
                put_bits(self, len(self), bits, n)
            times -= n

    def bytes_of_repeats(self, int64_t bits, int64_t times):
        """At most what the whole pieces would take with these, each with its length."""
        n_each = 4 + len(encode(np.full(PIECE, bits, np.int64)))
        return sum(map(len, self.pieces)) + <object>(times // PIECE + 2) * n_each

    def keep_first(self, int64_t n_values):
        if n_values >= n_encoded(self):
            self.n_latest = min(self.n_latest, n_values - n_encoded(self))
            return
        self.latest = self.values_between(n_values - n_values % PIECE, n_values)
        self.n_latest = n_values % PIECE
        del self.pieces[n_values // PIECE:]

    # Reading. Nothing changes, so these may interrupt any other call.

    def values_between(self, int64_t start, int64_t stop):
        cdef int64_t n, at
        from twodelta import integers

        stop = min(stop, len(self))
        values = rest = np.empty(max(stop - start, 0), np.int64)
        while start < stop:
            at = start % PIECE
            n = min(stop - start, PIECE - at)
            if start < n_encoded(self):
                integers.decode(self.pieces[start // PIECE], start=at, stop=at + n, out=rest[:n])
            else:
                rest[:n] = self.latest[at:at + n]
            start, rest = start + n, rest[n:]
        return values

    def encoded_between(self, int64_t start, int64_t stop, str method):
        """The method is for pieces that are not whole, or not yet encoded."""
        cdef int64_t n
        stop, found = min(stop, len(self)), []
        while start < stop:
            n = min(stop - start, PIECE - start % PIECE)
            if n == PIECE and start < n_encoded(self):
                found.append(self.pieces[start // PIECE])
            else:
                found.append(encode(self.values_between(start, start + n), method))
            start += n
        return found
