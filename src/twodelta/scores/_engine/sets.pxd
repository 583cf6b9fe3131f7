"""Each district's nodes as a set of bits, and the changes that a tracker hands to an engine."""

from libc.stdint cimport int16_t, int64_t, uint16_t, uint32_t, uint64_t

cimport twodelta._kernels.scan as scan
from twodelta._kernels.scan cimport Moved, Set


cdef extern from "twodelta/scores/_engine/sets.h" nogil:
    const size_t SPAN_SLACK "TD_SPAN_SLACK"
    const size_t LIST_SLACK "TD_LIST_SLACK"

    ctypedef struct Span "td_span":
        uint32_t start
        uint16_t length
        int16_t sign

    ctypedef struct Near "td_near":
        const uint64_t* masks
        const uint32_t* words
        const uint32_t* starts
        const uint32_t* word_starts

    ctypedef struct Loops "td_set_loops":
        size_t (*spans)(const Moved*, size_t, Span*) noexcept nogil
        int64_t (*pull)(
            const Near*, const Span*, size_t, const uint64_t*, const uint64_t*
        ) noexcept nogil
        size_t (*list)(const uint64_t*, size_t, uint32_t*) noexcept nogil
        void (*transfer)(const Span*, const int64_t*, size_t, int64_t*, int64_t*) noexcept nogil

    const Loops* loops_for "td_set_loops_for"(const scan.Scans*) noexcept


cdef struct Districts:
    # A district is a label's place among the sorted labels. One more, `n_districts`, stands for
    # every other label and is empty in a good plan.
    size_t n_districts, n_nodes
    size_t n_words, n_occupied  # of one set
    uint64_t* words

cdef struct Change:
    # Followed by its `Moved`s. A plan is built from nothing by starting with all nodes in the extra
    # district, so that there is only one kind of change.
    uint32_t a, b, n_moved
    uint16_t count  # samples of the plan that this leaves; 0 until a frame's last change
    uint16_t starts_afresh


cdef inline size_t lay_out(Districts* sets, size_t n_nodes, size_t n_districts) noexcept nogil:
    """Returns how many zeros `words` must point to."""
    sets.n_districts, sets.n_nodes, sets.n_words = n_districts, n_nodes, (n_nodes + 63) >> 6
    sets.n_occupied = (sets.n_words + 63) >> 6
    return (n_districts + 1) * (sets.n_words + sets.n_occupied)


cdef inline Set set_of(const Districts* sets, size_t district) noexcept nogil:
    cdef uint64_t* start = sets.words + district * (sets.n_occupied + sets.n_words)
    return Set(start + sets.n_occupied, start)


cdef inline bint has(const uint64_t* nodes, size_t node) noexcept nogil:
    return nodes[node >> 6] >> (node & 63) & 1


cdef inline void empty_all(Districts* sets) noexcept nogil:
    cdef Set nodes
    cdef size_t district, i
    for district in range(sets.n_districts + 1):
        nodes = set_of(sets, district)
        for i in range(sets.n_occupied):
            while nodes.occupied[i]:
                nodes.nodes[64 * i + scan.ctz(nodes.occupied[i])] = 0
                nodes.occupied[i] &= nodes.occupied[i] - 1


cdef inline size_t list_words(const Districts* sets, size_t district, Moved* out) noexcept nogil:
    """A district's words, as if all its nodes had just joined it."""
    cdef Set nodes = set_of(sets, district)
    cdef size_t i, word, n = 0
    cdef uint64_t left
    for i in range(sets.n_occupied):
        left = nodes.occupied[i]
        while left:
            word = 64 * i + scan.ctz(left)
            out[n] = Moved(nodes.nodes[word], 0, 64 * word)
            n += 1
            left &= left - 1
    return n


cdef struct Changed:
    # Districts or regions, each once. `districts` has room for one more than there are.
    uint32_t* districts
    uint32_t* is_listed
    size_t n


cdef inline void note(Changed* changed, size_t district) noexcept nogil:
    changed.districts[changed.n] = <uint32_t>district
    changed.n += 1 - changed.is_listed[district]
    changed.is_listed[district] = 1


cdef inline void forget(Changed* changed) noexcept nogil:
    while changed.n:
        changed.n -= 1
        changed.is_listed[changed.districts[changed.n]] = 0
