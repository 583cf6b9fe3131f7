"""xz's checksum, which Python's lzma computes but does not show."""

from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

cdef uint64_t POLYNOMIAL = 0xC96C5795D7870F42  # of ECMA-182, with its bits reversed
cdef uint64_t TABLE[8][256]  # what a byte of the register becomes after k + 1 zero bytes


cdef void fill_table() noexcept:
    cdef uint64_t byte, crc
    cdef int k
    for byte in range(256):
        crc = byte
        for k in range(8):
            for _ in range(8):
                crc = (crc >> 1) ^ (POLYNOMIAL if crc & 1 else 0)
            TABLE[k][byte] = crc


fill_table()


def crc64(const uint8_t[::1] data not None, uint64_t so_far=0):
    cdef uint64_t word = 0, crc = ~so_far
    cdef Py_ssize_t i, n_words = data.shape[0] // 8
    cdef int k
    with nogil:
        for i in range(n_words):
            memcpy(&word, &data[8 * i], 8)
            word, crc = word ^ crc, 0
            for k in range(8):
                crc ^= TABLE[7 - k][word >> 8 * k & 0xFF]
        for i in range(8 * n_words, data.shape[0]):
            crc = TABLE[0][(crc ^ data[i]) & 0xFF] ^ (crc >> 8)
    return ~crc
