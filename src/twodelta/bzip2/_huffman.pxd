"""The shortest prefix code within a length limit, by Larmore and Hirschberg's package-merge."""

from libc.stdint cimport UINT32_MAX, uint8_t, uint16_t, uint32_t
from libc.string cimport memset


cdef enum:
    MAX_ALPHABET = 258
    MAX_LENGTH = 17


cdef inline void order_by_weight(
    const uint32_t* counts, size_t n, uint32_t* weights, uint16_t* symbols
) noexcept nogil:
    """Lightest first. Counts mostly fall along the alphabet, so insertion from its end is quick."""
    cdef size_t done, place
    cdef uint32_t weight
    for done in range(n):
        # An unused symbol needs a code too, and a very long one is dear to describe.
        weight = max(counts[n - 1 - done], 1U)
        place = done
        while place and weights[place - 1] > weight:
            weights[place], symbols[place] = weights[place - 1], symbols[place - 1]
            place -= 1
        weights[place], symbols[place] = weight, <uint16_t>(n - 1 - done)


cdef inline void choose_lengths(const uint32_t* counts, size_t n, uint8_t* lengths) noexcept nogil:
    """Give each of n > 1 symbols a length, so that the code is complete."""
    cdef uint32_t weights[MAX_ALPHABET + 1]
    cdef uint16_t symbols[MAX_ALPHABET]
    cdef uint32_t packages[MAX_ALPHABET + 1]
    cdef uint32_t merged[2 * MAX_ALPHABET]
    cdef uint16_t leaves_among[MAX_LENGTH][2 * MAX_ALPHABET]  # the first so many of each list
    cdef size_t depth, i, leaf, n_packages = 0, taken
    cdef bint is_leaf
    order_by_weight(counts, n, weights, symbols)
    weights[n] = UINT32_MAX
    for depth in reversed(range(<size_t>MAX_LENGTH)):
        packages[n_packages] = UINT32_MAX
        leaf = leaves_among[depth][0] = 0
        for i in range(n + n_packages):
            is_leaf = weights[leaf] <= packages[i - leaf]
            merged[i] = min(weights[leaf], packages[i - leaf])
            leaf += is_leaf
            leaves_among[depth][i + 1] = <uint16_t>leaf
        n_packages = (n + n_packages) // 2
        for i in range(n_packages):
            packages[i] = merged[2 * i] + merged[2 * i + 1]
    memset(lengths, 0, n)
    taken = 2 * n - 2
    for depth in range(<size_t>MAX_LENGTH):
        leaf = leaves_among[depth][taken]
        for i in range(leaf):
            lengths[symbols[i]] += 1
        taken = 2 * (taken - leaf)


cdef inline void assign_codes(const uint8_t* lengths, size_t n, uint32_t* codes) noexcept nogil:
    """Canonical codes: shorter ones first, and in alphabet order within a length."""
    cdef uint32_t code = 0
    cdef size_t length, i
    for length in range(1, <size_t>MAX_LENGTH + 1):
        for i in range(n):
            if lengths[i] == length:
                codes[i] = code
                code += 1
        code <<= 1
