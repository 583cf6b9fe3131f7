from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cimport twodelta.scores._engine.rounding as rounding
cimport twodelta._kernels.scan as scan
cimport twodelta.scores._engine.sets as sets


cdef struct Plan:
    size_t n_nodes, n_words, n_districts
    size_t unassigned  # the district that stands for none, or a number that no district has
    uint64_t* nodes  # a bit per node, `n_words` for each district and the extra one
    sets.Changed changed  # since the last `settle`
    size_t row  # among the samples of the batch, the first that has this plan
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


cdef class Sums(Measure):
    cdef rounding.Scale scale
    cdef const int64_t* totals  # value, then limb
    cdef size_t n_sums
    cdef int64_t* sums  # sum, then limb
    cdef void* rounded

    cdef void round(self, size_t which) noexcept nogil


cdef class Tallies(Sums):
    pass


cdef inline bint is_district(const Plan* plan, size_t district) noexcept nogil:
    """Neither the extra one nor that of the unassigned nodes."""
    return district < min(plan.n_districts, plan.unassigned)


cdef inline int64_t between(Sums sums, size_t limb, size_t start, size_t stop) noexcept nogil:
    """One limb of the sum of some values in a row."""
    cdef size_t n_limbs = sums.scale.n_limbs
    return sums.totals[stop * n_limbs + limb] - sums.totals[start * n_limbs + limb]


cdef inline double as_double(Sums sums, size_t which) noexcept nogil:
    if sums.scale.bits:
        return (<double*>sums.rounded)[which]
    return <double>(<int64_t*>sums.rounded)[which]


cdef Neighbours neighbours_of(Measure owner, adjacent) except *
