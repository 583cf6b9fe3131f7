from libc.stdint cimport uint16_t


cdef const uint16_t* quick_labels(plan, uint16_t* room, size_t n) noexcept
