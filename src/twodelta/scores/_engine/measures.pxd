from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cimport twodelta.scores._engine.rounding as rounding
cimport twodelta._kernels.scan as scan
cimport twodelta.scores._engine.sets as sets


cdef struct Plan:
    size_t n_nodes, n_words, n_districts
    size_t unassigned  # the district that stands for none, or a number that no district has
    uint64_t* nodes  # a bit per node, `n_words` for each district and the extra one
    sets.Changed changed  # since the last `settle`
    size_t row  # of the batch, which `settle` is called for
    const uint16_t* label_of
    const sets.Loops* loops

cdef struct Swap:
    # Nodes that pass between two districts, either of which may be the extra one.
    size_t a, b
    const scan.Moved* moved
    const sets.Span* spans  # the same nodes, then a span of length 0
    size_t n_moved, n_spans
    const uint64_t* stay_in_a
    const uint64_t* stay_in_b

cdef struct Neighbours:
    # Those of node u are at starts[u]:starts[u + 1].
    const int64_t* starts
    const uint32_t* nodes


cdef class Measure:
    cdef readonly object row
    cdef void* values
    cdef size_t n_bytes
    cdef list held

    cdef void* hold(self, array) except NULL
    cdef void* show(self, row) except NULL
    cdef void clear(self) noexcept nogil
    cdef void swap(self, const Plan* plan, const Swap* swap) noexcept nogil
    cdef void settle(self, const Plan* plan) noexcept nogil


cdef class Presence(Measure):
    cdef uint32_t* witnesses  # for each district, a word in which it last had a node


cdef class Sums(Measure):
    cdef rounding.Scale scale
    cdef const int64_t* totals
    cdef size_t n_totals, n_sums
    cdef int64_t* sums  # sum, then limb
    cdef void* rounded

    cdef void round(self, size_t which) noexcept nogil


cdef class Tallies(Sums):
    pass


cdef inline int64_t as_integer(Sums sums, size_t which) noexcept nogil:
    return (<int64_t*>sums.rounded)[which]


cdef inline double as_double(Sums sums, size_t which) noexcept nogil:
    if sums.scale.bits:
        return (<double*>sums.rounded)[which]
    return <double>as_integer(sums, which)


cdef Neighbours neighbours_of(Measure owner, adjacent) except *
