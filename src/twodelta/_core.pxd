from libc.stdint cimport int64_t

cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.scan as scan


cdef class Frames:
    cdef frames.Batch batch
    cdef object make_error
    cdef readonly int64_t first_sample
    cdef int64_t samples_before(self, size_t index) noexcept
    cdef object error_at(self, size_t index, frames.Status status)
    cdef bytes room(self, size_t overhead)


cdef const scan.Scans* chosen_scans() noexcept
