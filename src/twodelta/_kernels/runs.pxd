"""The runs of a snapshot."""

from libc.stdint cimport uint16_t, uint64_t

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
