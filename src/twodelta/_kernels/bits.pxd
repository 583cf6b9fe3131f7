"""Big-endian integers and bit fields. Parsers reach their input only through `take`."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

cimport twodelta._kernels.scan as scan


cdef enum:
    SLACK = 16  # bytes past a buffer's end that whole-word loads and stores may touch

cdef struct Input:
    const uint8_t* at
    const uint8_t* end

cdef struct Packer:
    uint8_t* at
    uint64_t pending  # its lowest `n_pending` bits
    unsigned n_pending


cdef inline const uint8_t* take(Input* src, size_t size) noexcept nogil:
    """The next `size` bytes, or NULL if they are not all there."""
    if <size_t>(src.end - src.at) < size:
        return NULL
    src.at += size
    return src.at - size


cdef inline uint16_t get_u16(const uint8_t* at) noexcept nogil:
    return <uint16_t>(at[0] << 8 | at[1])


cdef inline uint32_t get_u32(const uint8_t* at) noexcept nogil:
    return <uint32_t>get_u16(at) << 16 | get_u16(at + 2)


cdef inline uint8_t* put_u16(uint8_t* at, uint16_t value) noexcept nogil:
    at[0], at[1] = value >> 8, value & 0xFF
    return at + 2


cdef inline uint8_t* put_u32(uint8_t* at, uint32_t value) noexcept nogil:
    return put_u16(put_u16(at, value >> 16), value & 0xFFFF)


cdef inline uint8_t* put_words(uint8_t* at, const uint16_t* words, size_t n) noexcept nogil:
    cdef size_t i
    for i in range(n):
        put_u16(at + 2 * i, words[i])
    return at + 2 * n


cdef inline uint64_t bits_at(const uint8_t* payload, size_t bit) noexcept nogil:
    """At least 57 bits from that position on, at the top of a word."""
    return scan.load_be64(payload + (bit >> 3)) << (bit & 7)


cdef inline void put_field(Packer* out, uint64_t value, unsigned width) noexcept nogil:
    """Append 1 to 56 bits. The byte in progress is stored too, padded with zeros."""
    out.pending = out.pending << width | value
    out.n_pending += width
    scan.store_be64(out.at, out.pending << (64 - out.n_pending))
    out.at += out.n_pending >> 3
    out.n_pending &= 7
