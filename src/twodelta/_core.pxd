from libc.stdint cimport int64_t

cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.scan as scan


cdef class Frames:
    cdef frames.Batch batch
    cdef object blame
    cdef bytes room(self, size_t overhead)


cdef const scan.Scans* chosen_scans() noexcept
cdef object failure(frames.Status status, blame, int64_t offset, int64_t sample)
