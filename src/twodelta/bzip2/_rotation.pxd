"""The least rotation of a block, and its period."""

from libc.stdint cimport uint8_t
from libc.string cimport memchr

cimport twodelta.bzip2._words as words


cdef inline size_t find(const uint8_t* text, size_t start, size_t n, uint8_t byte) noexcept nogil:
    """The first position of `byte` from `start` on, or n."""
    cdef const uint8_t* found = NULL
    if start < n:
        found = <const uint8_t*>memchr(text + start, byte, n - start)
    return <size_t>(found - text) if found else n


cdef inline size_t find_least(const uint8_t* doubled, size_t n, size_t* period) noexcept nogil:
    """Where the least rotation first starts, and how far apart its copies are (n if it has none).

    When two rotations agree for k bytes, the greater one is out, and so are the k after it.
    """
    cdef uint8_t least = 255
    cdef size_t i, best, rival, agreed
    for i in range(n):
        least = min(least, doubled[i])
    best = find(doubled, 0, n, least)
    rival = find(doubled, best + 1, n, least)
    period[0] = n
    while rival < n:
        agreed = words.common_prefix(doubled + best, doubled + rival, n)
        if agreed == n:
            period[0] = rival - best
            break
        if doubled[best + agreed] < doubled[rival + agreed]:
            rival = find(doubled, rival + agreed + 1, n, least)
        else:
            best = find(doubled, max(best + agreed + 1, rival), n, least)
            rival = find(doubled, best + 1, n, least)
    return best
