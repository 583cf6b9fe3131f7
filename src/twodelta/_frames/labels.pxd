cimport numpy as cnp
from libc.stdint cimport uint16_t


cdef const uint16_t* quick_labels(plan, uint16_t* room, size_t n) noexcept
cdef bint are_among(const uint16_t* labels, size_t n, bytes allowed) noexcept
cdef cnp.ndarray as_positions(nodes)
cdef tuple checked_moves(nodes, labels, size_t n_nodes, ends=*)
