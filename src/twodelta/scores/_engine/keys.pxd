from libc.stdint cimport uint64_t


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    """One to one, and 0 for 0. The constants are those of SplitMix64."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL
    return x ^ x >> 31
