"""An exact sum, held in limbs, to the nearest double."""

from libc.math cimport ldexp
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

cimport twodelta._kernels.scan as scan


cdef enum:
    FRACTION_BITS = 52
    BIAS = 1023

cdef struct Scale:
    # The value is the sum of limb[i] * 2^(exponent + i * bits). With 0 bits it is one integer.
    # No limb is over 2^61 in size.
    size_t n_limbs
    int bits, exponent


cdef inline Scale scale_of(limbs) except *:
    return Scale(limbs.totals.shape[1], limbs.bits, limbs.exponent)


cdef inline double times_power_of_two(double value, int exponent) noexcept nogil:
    """As ldexp, which takes several times as long."""
    cdef uint64_t word = <uint64_t>(exponent + <int>BIAS) << FRACTION_BITS
    cdef double power
    if not -<int>BIAS < exponent <= <int>BIAS:
        return ldexp(value, exponent)
    memcpy(&power, &word, 8)
    return value * power


cdef inline double nearest(const int64_t* limbs, const Scale* scale) noexcept nogil:
    cdef size_t i, n_below = scale.n_limbs - 1
    cdef int bits = scale.bits, taken
    cdef int64_t top = limbs[n_below], carried = 0, one = <int64_t>1 << bits
    cdef int64_t small = <int64_t>1 << (62 - bits)
    cdef uint64_t digit = 0, dropped = 0
    if n_below == 0:
        return times_power_of_two(<double>top, scale.exponent)
    # Once `top` is not small, it and the next digit have more bits than a double.
    while n_below > 1 and -small < top < small:
        n_below -= 1
        top = top * one + limbs[n_below]
    for i in range(n_below):
        dropped |= digit
        carried += limbs[i]
        digit = <uint64_t>(carried & (one - 1))
        carried >>= bits
    top += carried
    taken = min(bits, 63 - scan.bit_width(<uint64_t>(top ^ top >> 63)))
    top = <int64_t>(<uint64_t>top << taken | digit >> (bits - taken))
    dropped |= digit & ((<uint64_t>1 << (bits - taken)) - 1)
    # The lowest bit stands for all that was dropped, so the conversion rounds as if it had it.
    top |= dropped != 0
    return times_power_of_two(<double>top, scale.exponent + <int>n_below * bits - taken)


cdef inline void round_sum(const int64_t* limbs, const Scale* scale, void* out) noexcept nogil:
    """To an integer or to the nearest double."""
    if scale.bits:
        (<double*>out)[0] = nearest(limbs, scale)
    else:
        (<int64_t*>out)[0] = limbs[0]
