"""Sort a word whose symbols seldom repeat: by first symbol, and the few ties by comparison."""

from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memset

cimport twodelta.bzip2._words as words


cdef enum:
    PATIENCE = 4  # steps allowed for each symbol, which keeps the time linear


cdef inline void sort_by_symbol(
    const uint32_t* text, size_t n, size_t alphabet, uint32_t* order, uint32_t* cursors
) noexcept nogil:
    cdef size_t i
    memset(cursors, 0, (alphabet + 1) * sizeof(uint32_t))
    for i in range(n):
        cursors[text[i] + 1] += 1
    for i in range(alphabet):
        cursors[i + 1] += cursors[i]
    for i in range(n):
        order[cursors[text[i]]] = <uint32_t>i
        cursors[text[i]] += 1


cdef inline bint break_ties(const uint32_t* text, size_t n, uint32_t* order) noexcept nogil:
    """Finish the order of a Lyndon word's rotations, or give up and return False.

    Its rotations sort as its suffixes do, so the one that reaches the end first is the lesser.
    """
    cdef size_t i, row, new, old, limit, agreed, steps = 0
    for i in range(1, n):
        row, new = i, order[i]
        while row and text[order[row - 1]] == text[new]:
            old = order[row - 1]
            limit = n - new  # equal symbols arrive in text order, so `new` is the shorter
            agreed = words.common_prefix(
                <const uint8_t*>(text + old), <const uint8_t*>(text + new), 4 * limit
            ) // 4
            steps += 1 + agreed // 8
            if steps > PATIENCE * i + 1024:
                return False
            if agreed < limit and text[old + agreed] < text[new + agreed]:
                break
            order[row] = <uint32_t>old
            row -= 1
        order[row] = <uint32_t>new
    return True
