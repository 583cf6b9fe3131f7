"""Run-length coding, between runs and the bit strings that the scans make and take."""

from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memset

cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.scan as scan


cdef inline uint16_t* put_run(uint16_t* out, uint16_t label, size_t length) noexcept nogil:
    """Append a snapshot's run, as several if it is too long, the full ones first."""
    while length > frames.MAX_U16:
        out[0], out[1] = label, frames.MAX_U16
        out += 2
        length -= frames.MAX_U16
    out[0], out[1] = label, <uint16_t>length
    return out + 2


cdef inline size_t of_plan(
    uint16_t* words, const uint16_t* plan, size_t n, const uint64_t* ends
) noexcept nogil:
    """Write a plan's runs, given a bit for each node unlike the next. Returns the words used."""
    cdef uint16_t* out = words
    cdef size_t block, stop, start = 0
    cdef uint64_t marks
    for block in range((n + 62) >> 6):
        marks = ends[block]
        while marks:
            stop = (block << 6) + scan.ctz(marks) + 1
            out = put_run(out, plan[start], stop - start)
            start = stop
            marks &= marks - 1
    return put_run(out, plan[start], n - start) - words


cdef inline size_t rejoined(uint16_t* words, const uint16_t* runs, size_t n_words) noexcept nogil:
    """Copy a snapshot's runs, cut as `of_plan` would cut them. Returns the words used."""
    cdef uint16_t* out = words
    cdef size_t i, length = 0
    for i in range(0, n_words, 2):
        length += runs[i + 1]
        if i + 2 == n_words or runs[i + 2] != runs[i]:
            out = put_run(out, runs[i], length)
            length = 0
    return out - words


cdef inline size_t of_pair(uint16_t* lengths, const scan.Pair* pair) noexcept nogil:
    """Write a delta's run lengths. Returns how many, or 0 if one does not fit 16 bits."""
    cdef size_t block, stop, start = 0, n = 0, seen = 0
    cdef uint64_t marks, carry = pair.bits[0] & 1
    for block in range((pair.size + 63) >> 6):
        marks = pair.bits[block] ^ (pair.bits[block] << 1 | carry)
        marks &= scan.low_bits(pair.size - (block << 6))
        carry = pair.bits[block] >> 63
        while marks:
            stop = (block << 6) + scan.ctz(marks)
            lengths[n] = <uint16_t>(stop - start)
            seen |= stop - start
            n += 1
            start = stop
            marks &= marks - 1
    lengths[n] = <uint16_t>(pair.size - start)
    return 0 if (seen | (pair.size - start)) > frames.MAX_U16 else n + 1


cdef inline void to_pair(scan.Pair* pair, const uint16_t* lengths, size_t n) noexcept nogil:
    """Fill the pair's bits from run lengths that add up to its size."""
    cdef size_t i, at = 0, n_blocks = (pair.size >> 6) + 1
    cdef uint64_t word, carry = 0
    cdef uint64_t* bits = pair.bits
    memset(bits, 0, n_blocks * 8)
    # Each run flips the rest of its word; the second loop carries that into later words.
    for i in range(n):
        bits[at >> 6] ^= ~(<uint64_t>0) << (at & 63)
        at += lengths[i]
    for i in range(n_blocks):
        word = bits[i] ^ carry
        bits[i] = word
        carry = 0 - (word >> 63)
