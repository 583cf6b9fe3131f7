cimport twodelta._kernels.archive_steps as steps


cdef class EdgeGraph:
    cdef steps.Graph graph
    cdef list arrays
    cdef void* hold(self, size_t n, dtype) except NULL
    cdef int make_room(self, size_t n_nodes, size_t n_edges) except -1
