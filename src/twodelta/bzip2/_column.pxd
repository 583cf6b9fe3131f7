"""The last column of sorted rotations, as runs. Neighbouring runs may have the same symbol."""

from libc.stdint cimport uint32_t

cimport twodelta.bzip2._stretches as stretches


cdef enum:  # a run is a dictionary entry, or an entry's place, over a length
    LENGTH_BITS = 9
    MAX_LENGTH = 511


cdef struct Column:
    uint32_t* runs
    size_t size


cdef inline uint32_t run(uint32_t head, uint32_t length) noexcept nogil:
    return head << LENGTH_BITS | length


cdef inline uint32_t head(uint32_t run) noexcept nogil:
    return run >> LENGTH_BITS


cdef inline uint32_t length(uint32_t run) noexcept nogil:
    return run & MAX_LENGTH


cdef inline uint32_t value(uint32_t run) noexcept nogil:
    return head(run) >> stretches.SYMBOL_SHIFT


cdef inline bint is_marked(uint32_t run) noexcept nogil:
    return head(run) & stretches.MARK
