cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t

cimport twodelta._core as core
cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.frames as frames


cdef enum:
    WORK_PER_STRETCH = 33554432  # node visits between looks at the clock and at Ctrl-C
    ALWAYS_FITS = frames.MAX_PAYLOAD // 4  # nodes


cdef struct Stretch:
    # Plans that have been checked: rows that lie `stride` words apart, or else steps of moves.
    const uint16_t* words
    Py_ssize_t stride
    const int64_t* ends  # of the steps; NULL for rows
    const int64_t* counts  # NULL if each is 1
    Py_ssize_t n_plans, n_begun
    int64_t n_owed  # samples that the last of those still lacks


cdef inline bint has_more(const Stretch* stretch) noexcept nogil:
    return stretch.n_begun < stretch.n_plans or stretch.n_owed > 0


cdef class PlanEncoder:
    cdef classify.Classifier state
    cdef core.Frames pending
    cdef object expected_by
    cdef size_t max_frames, max_words, expected_nodes
    cdef bint packs_runs
    cdef bint is_stale  # whether `state.plan` is behind the latest frame that was copied
    cdef bint has_failed

    cdef int start(
        self, sink, frames.Variant variant, checkpoint_every, size_t n_nodes, expected_by
    ) except -1
    cdef size_t n_nodes(self) noexcept
    cdef bint is_full(self) noexcept nogil
    cdef int check(self, frames.Status status) except -1
    cdef int prepare(self, size_t n, size_t n_before) except -1
    cdef int check_fits(self, const uint16_t* labels, size_t n) except -1
    cdef int check_payload(self, const frames.Frame* snapshot, const uint16_t* words) except -1
    cdef const uint16_t* labels_of(self, plan, size_t n_before) except NULL
    cdef int add(self, const uint16_t* labels) except -1
    cdef cnp.ndarray packed(self, cnp.ndarray nodes, cnp.ndarray labels)
    cdef int add_moves(self, const uint16_t* words, int64_t n_moves) except -1
    cdef int check_moves_fit(
        self, const uint16_t* words, const int64_t* ends, size_t n_steps
    ) except -1
    cdef int add_some_repeats(self, int64_t times) except -1
    cdef int add_some(self, Stretch* stretch) except -1
    cdef int add_frame(self, core.Frames source, size_t index) except -1
    cdef void catch_up(self) noexcept
