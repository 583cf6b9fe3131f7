"""The first stage: 4 to 255 equal bytes become four of them and a count of the rest."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

cimport twodelta.bzip2._words as words


cdef enum:
    SHORTEST = 4
    LONGEST = 255


cdef struct Block:
    uint8_t* data
    size_t size
    size_t capacity
    bint full


cdef inline size_t fill(Block* block, const uint8_t* src, size_t n, bint final) noexcept nogil:
    """Add whole literals and runs while they fit, and return how much of `src` they cover.

    Unless `src` is `final`, its tail waits: a run that starts there might go on.
    """
    cdef uint8_t* dst = block.data
    cdef size_t size = block.size, capacity = block.capacity, i = 0, length
    cdef size_t stop = n if final else n - min(n, <size_t>LONGEST)
    cdef uint64_t word, starts
    while i < stop:
        if i + 8 + SHORTEST <= stop and size + 8 <= capacity:
            word = words.load(src + i)
            memcpy(dst + size, &word, 8)
            starts = words.first_zero(
                (word ^ words.load(src + i + 1))
                | (word ^ words.load(src + i + 2))
                | (word ^ words.load(src + i + 3))
            )
            if not starts:
                i += 8
                size += 8
                continue
            length = words.trailing_zeros(starts) >> 3
            i += length
            size += length
        length = 1 + words.common_prefix(src + i, src + i + 1, min(n - i, <size_t>LONGEST) - 1)
        if size + (1 if length < SHORTEST else SHORTEST + 1) > capacity:
            block.full = True
            break
        if length < SHORTEST:
            dst[size] = src[i]
            size += 1
            i += 1
        else:
            memset(dst + size, src[i], SHORTEST)
            dst[size + SHORTEST] = <uint8_t>(length - SHORTEST)
            size += SHORTEST + 1
            i += length
    block.size = size
    return i
