"""xz's checksum, which Python's lzma computes but does not show."""

from libc.stdint cimport uint8_t, uint64_t

cdef uint64_t POLYNOMIAL = 0xC96C5795D7870F42  # of ECMA-182, with its bits reversed
cdef uint64_t TABLE[256]


cdef void fill_table() noexcept:
    cdef uint64_t byte, crc
    for byte in range(256):
        crc = byte
        for _ in range(8):
            crc = (crc >> 1) ^ (POLYNOMIAL if crc & 1 else 0)
        TABLE[byte] = crc


fill_table()


def crc64(const uint8_t[::1] data not None):
    cdef uint64_t crc = <uint64_t>-1
    cdef Py_ssize_t i
    with nogil:
        for i in range(data.shape[0]):
            crc = TABLE[(crc ^ data[i]) & 0xFF] ^ (crc >> 8)
    return ~crc
