"""Districts as sets of nodes, with which a delta takes time in its two districts alone.

A plan's labels are always current. Beside them it holds the sets of the labels that deltas have
named since its last snapshot, each found by one pass when it is first needed.
"""

from libc.stdint cimport uint16_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memset

cimport twodelta._kernels.scan as scan


cdef enum:
    MAX_WORDS = 8388608  # 64 MiB. When the sets would take more, all are forgotten.

cdef struct Held:
    uint64_t* words  # for each set: its label, `occupied` and `nodes`
    size_t room, n_sets
    size_t n_occupied, stride  # words in an `occupied`, and in a whole set
    uint16_t* place_of  # each label's set, if the set there has that label
    size_t n_labels


cdef inline bint is_empty(scan.Set nodes, size_t n_occupied) noexcept nogil:
    cdef size_t i
    for i in range(n_occupied):
        if nodes.occupied[i]:
            return False
    return True


cdef inline scan.Set find(const Held* held, uint16_t label) noexcept nogil:
    """Its pointers are NULL if it is not held."""
    cdef uint64_t* start
    if label < held.n_labels and held.place_of[label] < held.n_sets:
        start = held.words + held.place_of[label] * held.stride
        if start[0] == label:
            return scan.Set(start + 1 + held.n_occupied, start + 1)
    return scan.Set(NULL, NULL)


cdef inline bint make_room(Held* held, size_t n_nodes, uint16_t highest) noexcept nogil:
    """For two more sets, of labels up to this one. The others may move, or be forgotten."""
    cdef size_t size, n_words = (n_nodes + 63) >> 6
    cdef void* grown
    if highest >= held.n_labels:
        size = 2 * <size_t>highest + 16
        grown = realloc(held.place_of, 2 * size)
        if grown == NULL:
            return False
        memset(<uint16_t*>grown + held.n_labels, 0, 2 * (size - held.n_labels))
        held.place_of, held.n_labels = <uint16_t*>grown, size
    held.n_occupied = (n_words + 63) >> 6
    held.stride = 1 + held.n_occupied + n_words
    if (held.n_sets + 2) * held.stride > MAX_WORDS:
        held.n_sets = 0
    size = (held.n_sets + 2) * held.stride
    if size > held.room:
        size = min(4 * size, <size_t>MAX_WORDS)
        grown = realloc(held.words, 8 * size)
        if grown == NULL:
            return False
        held.words, held.room = <uint64_t*>grown, size
    return True


cdef inline scan.Set add(Held* held, uint16_t label) noexcept nogil:
    """A place for its set, which is still to be filled."""
    held.words[held.n_sets * held.stride] = label
    held.place_of[label] = <uint16_t>held.n_sets
    held.n_sets += 1
    return find(held, label)


cdef inline void release(Held* held) noexcept nogil:
    free(held.words)
    free(held.place_of)
