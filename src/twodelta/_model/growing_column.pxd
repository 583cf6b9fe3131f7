cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy

cdef enum:
    PIECE = 1 << 16


cdef class GrowingColumn:
    cdef readonly bint is_float
    cdef list pieces
    cdef cnp.ndarray latest  # the values after the pieces, and room for more
    cdef int64_t n_latest

    cdef int64_t make_room(self, int64_t n_wanted) except -1


cdef inline bint is_weight(double value) noexcept:
    return 0 <= value < INFINITY


cdef inline int64_t n_encoded(GrowingColumn column) noexcept:
    return <int64_t>len(column.pieces) * PIECE


# One value for `n` samples from `start` on. If that takes more than storing it, as it does once in
# a piece, these change nothing and return False.

cdef inline bint put_bits(GrowingColumn column, int64_t start, int64_t bits, int64_t n) noexcept:
    cdef int64_t* latest = <int64_t*>cnp.PyArray_DATA(column.latest)
    cdef int64_t i, at = start - n_encoded(column)
    if not (0 <= at <= column.n_latest and 0 <= n <= cnp.PyArray_DIM(column.latest, 0) - at):
        return False
    for i in range(at, at + n):
        latest[i] = bits
    column.n_latest = at + n
    return True


cdef inline bint put_float(GrowingColumn column, int64_t start, double value, int64_t n) noexcept:
    cdef int64_t bits
    memcpy(&bits, &value, sizeof(bits))
    return column.is_float and put_bits(column, start, bits, n)


cdef inline bint put_int(GrowingColumn column, int64_t start, int64_t value, int64_t n) noexcept:
    cdef int64_t largest_exact = 1LL << 53  # a float64 holds every integer up to it
    if not column.is_float:
        return put_bits(column, start, value, n)
    return -largest_exact <= value <= largest_exact and put_float(column, start, value, n)
