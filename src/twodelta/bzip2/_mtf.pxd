"""Move-to-front coding of the last column, with runs of the front byte written as numbers."""

from libc.stdint cimport int8_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memcpy, memset

cimport twodelta.bzip2._column as column
cimport twodelta.bzip2._words as words


cdef enum:
    SLACK = 4  # `put_run` stores four symbols at once
    LANES = 32
    FRONT = -128  # places are signed, since SSE2 compares no other bytes


cdef struct Symbols:
    uint16_t* data  # RUNA is 0, RUNB 1, place p > 0 is p + 1, and alphabet - 1 ends the block
    size_t size
    size_t alphabet
    uint8_t used[256]


cdef inline uint16_t* put_run(uint16_t* dst, size_t length) noexcept nogil:
    """Write a length in base two with the digits 1 (RUNA) and 2 (RUNB), lowest first.

    Those are the bits of length + 1, but for the highest.
    """
    cdef size_t bits = length + 1
    cdef uint16_t* end = dst + words.floor_log2(bits)
    cdef uint64_t four
    while True:
        four = (bits & 15) * 0x0000200040008001ULL & 0x0001000100010001ULL
        memcpy(dst, &four, 8)
        if bits < 32:
            return end
        dst += 4
        bits >>= 4


cdef inline void move_to_front(int8_t* places, size_t n_used, size_t moved) noexcept nogil:
    """The list is kept as each byte's place, so a move is a loop that compilers vectorise."""
    cdef int8_t place = places[moved]
    cdef size_t i, lane
    for i in range((n_used + LANES - 1) // LANES):
        for lane in range(<size_t>LANES):
            places[LANES * i + lane] += places[LANES * i + lane] < place
    places[moved] = FRONT


cdef inline void encode(column.Column last, size_t copies, Symbols* symbols) noexcept nogil:
    """Code a column whose rows each occur `copies` times, in at most one symbol more than rows."""
    cdef int8_t places[256]
    cdef uint8_t index[256]
    cdef uint16_t* dst = symbols.data
    cdef size_t i, n_used = 0, at_front = 0, length, byte
    cdef int8_t place
    memset(symbols.used, 0, 256)
    for i in range(last.size):
        symbols.used[column.value(last.runs[i])] = 1
    for i in range(256):
        places[i] = <int8_t>(<int>i + FRONT)
        index[i] = <uint8_t>n_used
        n_used += symbols.used[i]
    for i in range(last.size):
        byte = index[column.value(last.runs[i])]
        place = places[byte]
        length = column.length(last.runs[i]) * copies
        if place == FRONT:
            at_front += length
            continue
        dst = put_run(dst, at_front)
        dst[0] = <uint16_t>(place - FRONT + 1)
        dst += 1
        at_front = length - 1
        move_to_front(places, n_used, byte)
    dst = put_run(dst, at_front)
    dst[0] = <uint16_t>(n_used + 1)
    symbols.size = dst + 1 - symbols.data
    symbols.alphabet = n_used + 2
