"""An exact sum, held in limbs, to the nearest double."""

from libc.math cimport ldexp
from libc.stdint cimport int64_t, uint64_t

cimport twodelta._kernels.scan as scan


cdef enum:
    MAX_LIMBS = 80  # doubles span 2,098 bits, and a limb has at least 28

cdef struct Scale:
    # The value is the sum of limb[i] * 2^(exponent + i * bits). With 0 bits it is one integer.
    size_t n_limbs
    int bits, exponent


cdef inline int64_t carry(
    uint64_t* digits, const int64_t* limbs, int64_t sign, const Scale* scale
) noexcept nogil:
    """Give each digit just its own bits. Returns what lies above the last."""
    cdef int64_t above = 0
    cdef size_t i
    for i in range(scale.n_limbs):
        above += sign * limbs[i]
        digits[i] = <uint64_t>above & scan.low_bits(scale.bits)
        above >>= scale.bits
    return above


cdef inline double nearest(const int64_t* limbs, const Scale* scale) noexcept nogil:
    cdef uint64_t[MAX_LIMBS] digits
    cdef int64_t sign = -1 if carry(digits, limbs, 1, scale) < 0 else 1
    cdef uint64_t top = carry(digits, limbs, sign, scale), dropped = 0
    cdef int taken, exponent = scale.exponent + <int>scale.n_limbs * scale.bits
    cdef size_t i
    for i in reversed(range(scale.n_limbs)):
        taken = min(scale.bits, 62 - scan.bit_width(top))
        top = top << taken | digits[i] >> (scale.bits - taken)
        dropped |= digits[i] & scan.low_bits(scale.bits - taken)
        exponent -= taken
    # The lowest bit stands for all that was dropped, so the conversion rounds as if it had it.
    return ldexp(<double>(sign * <int64_t>(top | (dropped != 0))), exponent)
