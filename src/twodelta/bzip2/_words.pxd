"""Eight bytes at a time, the first of them in the lowest bits."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy


cdef extern from "twodelta/_kernels/cpu.h" nogil:
    int trailing_zeros "td_ctz"(uint64_t x)
    int leading_zeros "td_clz"(uint64_t x)
    uint64_t load_big_endian "td_load_be64"(const uint8_t* src)
    void store_big_endian "td_store_be64"(uint8_t* dst, uint64_t x)


cdef inline size_t floor_log2(uint64_t x) noexcept nogil:
    return 63 ^ leading_zeros(x)


cdef inline uint64_t load(const uint8_t* src) noexcept nogil:
    cdef uint64_t word = 0
    memcpy(&word, src, 8)
    return word


cdef inline uint64_t spread(uint8_t byte) noexcept nogil:
    return byte * 0x0101010101010101ULL


cdef inline uint64_t first_zero(uint64_t word) noexcept nogil:
    """A word whose lowest set bit is the top bit of the first zero byte; 0 if there is none."""
    return (word - spread(1)) & ~word & spread(0x80)


cdef inline size_t common_prefix(const uint8_t* a, const uint8_t* b, size_t limit) noexcept nogil:
    """How many leading bytes agree, of the first `limit`."""
    cdef size_t n = 0
    cdef uint64_t difference
    while n + 8 <= limit:
        difference = load(a + n) ^ load(b + n)
        if difference:
            return n + (trailing_zeros(difference) >> 3)
        n += 8
    while n < limit and a[n] == b[n]:
        n += 1
    return n


cdef inline size_t find(uint64_t word, uint8_t byte) noexcept nogil:
    """The first place of a byte that the word holds."""
    return trailing_zeros(first_zero(word ^ spread(byte))) >> 3


cdef inline uint64_t push_front(uint64_t word, size_t place, uint8_t byte) noexcept nogil:
    """Put `byte` first, and move the bytes before `place` along, over the one that is there."""
    cdef uint64_t kept = ~0xFFULL << (8 * place)
    return (word & kept) | ((word << 8 | byte) & ~kept)


cdef inline uint64_t pack_flags(const uint8_t* flags) noexcept nogil:
    """64 bytes that are 0 or 1 as bits, the first of them highest."""
    cdef uint64_t bits = 0
    cdef size_t i
    for i in range(8):
        bits = bits << 8 | (load(flags + 8 * i) * 0x8040201008040201ULL) >> 56
    return bits
