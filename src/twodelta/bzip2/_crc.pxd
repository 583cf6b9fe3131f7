"""CRC-32 with the highest bit first, which is not zlib's order."""

from libc.stdint cimport uint8_t, uint32_t, uint64_t

cimport twodelta.bzip2._words as words


cdef struct Table:
    uint32_t of[8][256]  # of[k][b] is the remainder of byte b followed by k zero bytes


cdef inline void tabulate(Table* table) noexcept nogil:
    cdef uint32_t byte, crc
    cdef int k, _
    for byte in range(256):
        crc = byte << 24
        for k in range(8):
            for _ in range(8):
                crc = (crc << 1) ^ (0x04C11DB7U if crc >> 31 else 0U)
            table.of[k][byte] = crc


cdef inline uint32_t extend(
    const Table* table, uint32_t crc, const uint8_t* src, size_t n
) noexcept nogil:
    """The CRC of what gave `crc`, followed by `src`. That of nothing is 0."""
    cdef uint64_t word
    cdef size_t i
    cdef int k
    crc = ~crc
    for i in range(n // 8):
        word = words.load_big_endian(src + 8 * i) ^ (<uint64_t>crc << 32)
        crc = 0
        for k in range(8):
            crc ^= table.of[k][(word >> (8 * k)) & 0xFF]
    for i in range(n - n % 8, n):
        crc = (crc << 8) ^ table.of[0][(crc >> 24) ^ src[i]]
    return ~crc
