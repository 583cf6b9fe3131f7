from libc.stdint cimport uint16_t, uint64_t

cimport twodelta.scores._engine.sets as sets


cdef struct Plan:
    size_t n_nodes, n_words, n_districts
    size_t unassigned  # the district that stands for none, or a number that no district has
    uint64_t* nodes  # a bit per node, `n_words` for each district and the extra one
    sets.Changed changed  # since the last `settle`
    const uint16_t* label_of
    const sets.Loops* loops

cdef struct Swap:
    # Nodes that pass between two districts, either of which may be the extra one.
    size_t a, b
    const sets.Moved* moved
    const sets.Span* spans  # the same nodes, then a span of length 0
    size_t n_moved, n_spans
    const uint64_t* stay_in_a
    const uint64_t* stay_in_b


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
