from libc.stdint cimport int64_t

from twodelta._model.growing_column cimport GrowingColumn


cdef class ColumnStager:
    cdef dict active
    cdef tuple names, columns  # of those, for walking through them quickly
    cdef public GrowingColumn _weights
    cdef public int64_t _first_sample, _sure_to_fit

    cdef bint stage_usual(self, int64_t start, given, weight, int64_t n_samples) except -1
