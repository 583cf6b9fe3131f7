"""A sum of doubles that does not depend on their order.

Each term is cut into digits at fixed binary places, and a sum keeps the totals at the four highest
places that any term has. Nothing carries, so no total depends on another.
"""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy


cdef enum:
    N_DIGITS = 4
    DIGIT_BITS = 28  # which leaves room for 2^35 terms

cdef struct Sum:
    int64_t top  # the first digit counts units of 2^(DIGIT_BITS * top - 1023)
    int64_t[N_DIGITS] digits


cdef inline uint64_t bits_of(double value) noexcept nogil:
    cdef uint64_t bits = 0
    memcpy(&bits, &value, 8)
    return bits


cdef inline void raise_to(Sum* total, int64_t top) noexcept nogil:
    cdef int64_t i, n_places = top - total.top
    for i in reversed(range(<int>N_DIGITS)):
        total.digits[i] = total.digits[i - n_places] if i >= n_places else 0
    total.top = top


cdef inline void add_all(Sum* total, const double* terms, size_t n) noexcept nogil:
    """The terms are finite. The loops are such that the compiler can use vectors."""
    cdef int32_t exponent = 0, digit
    cdef size_t i
    cdef int place
    for i in range(n):
        exponent = max(exponent, <int32_t>(bits_of(terms[i]) >> 52) & 0x7FF)
    if exponent >= DIGIT_BITS * (total.top + 1):
        raise_to(total, exponent // DIGIT_BITS)
    cdef uint64_t scale_bits = <uint64_t>(2046 - DIGIT_BITS * total.top) << 52
    cdef double rest, scale = 0
    cdef int64_t[N_DIGITS] digits = total.digits
    memcpy(&scale, &scale_bits, 8)
    for i in range(n):
        rest = terms[i] * scale
        for place in range(N_DIGITS):
            digit = <int32_t>rest
            digits[place] += digit
            rest = (rest - digit) * (1 << DIGIT_BITS)
    total.digits = digits


cdef inline void add(Sum* total, double term) noexcept nogil:
    add_all(total, &term, 1)
