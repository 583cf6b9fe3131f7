"""Plans to frames."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int64_t, uint16_t, uint32_t
from libc.string cimport memcpy

cimport twodelta._core as core
cimport twodelta._frames.labels as labels_in
cimport twodelta._kernels.ben as ben
cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.copying as copying
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.moves as moves
cimport twodelta._kernels.plans as plans
cimport twodelta._kernels.replay as replay

from twodelta._frames.labels import to_labels
from twodelta.errors import PlanError

cnp.import_array()


cdef inline frames.Status add_next(classify.Classifier* state, Stretch* stretch) noexcept nogil:
    cdef Py_ssize_t i = stretch.n_begun
    stretch.n_begun += 1
    stretch.n_owed = stretch.counts[i] if stretch.counts else 1
    if stretch.ends == NULL:
        return classify.add_plan(state, stretch.words + i * stretch.stride)
    cdef int64_t start = stretch.ends[i - 1] if i else 0
    return classify.add_moves(state, stretch.words + 3 * start, stretch.ends[i] - start)


cdef class PlanEncoder:
    """Classifies plans into the frames of `pending`, which its owner hands to a sink.

    It has no lock and knows no file. Once `has_failed` is set, no more may be added.
    """

    def __cinit__(self):
        self.pending = core.Frames()
        self.state.batch = &self.pending.batch
        self.state.plan.scans = core.chosen_scans()

    def __dealloc__(self):
        plans.release(&self.state.plan)

    cdef int start(
        self, sink, frames.Variant variant, checkpoint_every, size_t n_nodes, expected_by
    ) except -1:
        """`n_nodes` is 0 to let the first plan decide. `expected_by` is as in "the graph has"."""
        self.max_frames, self.max_words = sink.max_frames, sink.max_words
        self.packs_runs = sink.packs_runs
        self.state.lists_moves = getattr(sink, "takes_moves", False)
        self.state.variant, self.expected_nodes, self.expected_by = variant, n_nodes, expected_by
        self.state.checkpoint_every = min(checkpoint_every or INT64_MAX, INT64_MAX)
        return 0

    cdef size_t n_nodes(self) noexcept:
        """The length of the plans so far, or 0."""
        return self.state.plan.n_nodes if self.state.n_samples else 0

    cdef bint is_full(self) noexcept nogil:
        cdef frames.Batch* batch = self.state.batch
        if batch.n_frames < 2:
            return False
        return batch.n_frames > self.max_frames or batch.n_words > self.max_words

    cdef int check(self, frames.Status status) except -1:
        if status != frames.OK:
            self.has_failed = True
            raise MemoryError()
        return 0

    cdef int prepare(self, size_t n, size_t n_before) except -1:
        """For a plan of length `n`. Those before it have `n_before`, which is 0 with none."""
        cdef size_t expected = n_before or self.expected_nodes
        if n == 0:
            raise PlanError("The plan is empty.")
        if n > frames.MAX_NODES:
            raise PlanError(f"The plan has {n:,} nodes; the limit is 2^27.")
        if expected and n != expected:
            other = self.expected_by if expected == self.expected_nodes else "earlier plans have"
            raise PlanError(f"The plan has {n:,} nodes, but {other} {expected:,}.")
        if not plans.reserve(&self.state.plan, n):
            raise MemoryError()
        self.state.plan.n_nodes = n
        return 0

    cdef int check_fits(self, const uint16_t* labels, size_t n) except -1:
        """Refuse a plan whose snapshot readers would refuse."""
        if n <= ALWAYS_FITS:
            return 0
        cdef PlanEncoder trial = PlanEncoder()
        trial.prepare(n, 0)
        trial.add(labels)
        return self.check_payload(trial.state.batch.frames, trial.state.batch.words)

    cdef int check_payload(self, const frames.Frame* snapshot, const uint16_t* words) except -1:
        cdef size_t size = 2 * <size_t>snapshot.n_words
        if size > frames.MAX_PAYLOAD and self.packs_runs:
            size = ben.header_of(snapshot, words).n_bytes
        if size > frames.MAX_PAYLOAD:
            raise PlanError(f"The plan needs a frame of {size:,} bytes; the limit is 2^26.")
        return 0

    cdef const uint16_t* labels_of(self, plan, size_t n_before) except NULL:
        """Checked, and ready for `add`. They may lie in `plan`, or last until the next call."""
        cdef plans.Plan* own = &self.state.plan
        cdef const uint16_t* labels = NULL
        cdef cnp.ndarray array
        if n_before:
            labels = labels_in.quick_labels(plan, own.spare, n_before)
        if labels == NULL:
            array = to_labels(plan)
            self.prepare(cnp.PyArray_DIM(array, 0), n_before)
            labels = <uint16_t*>memcpy(own.spare, cnp.PyArray_DATA(array), own.n_nodes * 2)
        if own.n_nodes > ALWAYS_FITS:
            self.check_fits(labels, own.n_nodes)
        return labels

    cdef int add(self, const uint16_t* labels) except -1:
        cdef frames.Status status = classify.add_plan(&self.state, labels)
        return 0 if status == frames.OK else self.check(status)

    cdef cnp.ndarray packed(self, cnp.ndarray nodes, cnp.ndarray labels):
        """`checked_moves` as the kernels take them, and out of any other thread's reach."""
        cdef cnp.npy_intp i, n = cnp.PyArray_DIM(nodes, 0), n_words = 3 * n
        cdef cnp.ndarray words = cnp.PyArray_EMPTY(1, &n_words, cnp.NPY_UINT16, 0)
        cdef const uint16_t* label = <uint16_t*>cnp.PyArray_DATA(labels)
        cdef size_t node
        for i in range(n):
            node = (<int64_t*>cnp.PyArray_DATA(nodes))[i]
            if node >= self.state.plan.n_nodes:
                raise PlanError("The nodes were changed while they were written.")
            moves.put(<uint16_t*>cnp.PyArray_DATA(words), i, <uint32_t>node, label[i])
        return words

    cdef int add_moves(self, const uint16_t* words, int64_t n_moves) except -1:
        """One step, which is refused if its plan does not fit."""
        self.check_moves_fit(words, &n_moves, 1)
        return self.check(classify.add_moves(&self.state, words, n_moves))

    cdef int check_moves_fit(
        self, const uint16_t* words, const int64_t* ends, size_t n_steps
    ) except -1:
        """`check_fits` for the plan of each step. With none before it, the first has every node."""
        cdef size_t step, n = self.state.plan.n_nodes
        cdef int64_t i
        if n <= ALWAYS_FITS:
            return 0
        cdef uint16_t* trial = self.state.plan.spare
        memcpy(trial, self.state.plan.labels, n * 2)
        for step in range(n_steps):
            for i in range(ends[step - 1] if step else 0, ends[step]):
                trial[moves.node_at(words, i)] = moves.label_at(words, i)
            self.check_fits(trial, n)
            PyErr_CheckSignals()
        return 0

    cdef int add_some_repeats(self, int64_t times) except -1:
        """At least one of them."""
        return self.check(classify.add_repeats(&self.state, times))

    cdef int add_some(self, Stretch* stretch) except -1:
        """Go on with it for a while, or until the batch is full."""
        cdef int64_t before
        cdef size_t work = 0, n = self.state.plan.n_nodes
        cdef frames.Status status = frames.OK
        with nogil:
            while status == frames.OK and work < WORK_PER_STRETCH and has_more(stretch):
                before = self.state.n_samples
                if stretch.n_owed > 0:
                    status = classify.add_repeats(&self.state, stretch.n_owed)
                else:
                    status = add_next(&self.state, stretch)
                stretch.n_owed -= self.state.n_samples - before
                work += 64 + (n // 16 if stretch.ends else n)
                if self.is_full():
                    break
        return self.check(status)

    cdef int add_frame(self, core.Frames source, size_t index) except -1:
        """Check a frame that was read, and add its first sample. Call `catch_up` after the last.

        In a variant without deltas, plans may differ in length.
        """
        cdef plans.Plan* own = &self.state.plan
        cdef const frames.Frame* frame = &source.batch.frames[index]
        cdef const uint16_t* words = source.batch.words + frame.start
        cdef frames.Status status
        if frame.is_moves:
            self.catch_up()
            return self.add_moves(words, moves.count(frame))
        if frame.is_delta:
            self.catch_up()
            status = replay.play_delta(own, frame, words)
            if status != frames.OK:
                raise source.error_at(index, status)
            self.check_fits(own.labels, own.n_nodes)
            return self.check(copying.add_played_delta(&self.state, frame, words))
        if self.state.variant == frames.TWODELTA:
            # It may be a checkpoint, or come from a variant without deltas, and so become a delta.
            self.prepare(frame.n_nodes, self.n_nodes())
            own.scans.expand(own.spare, words, frame.n_words // 2)
            self.check_fits(own.spare, own.n_nodes)
            return self.add(own.spare)
        self.check_payload(frame, words)
        self.prepare(frame.n_nodes, 0)
        self.is_stale = True
        plans.forget_sets(own)
        return self.check(copying.add_runs(&self.state, frame, words))

    cdef void catch_up(self) noexcept:
        if self.is_stale:
            copying.refresh_plan(&self.state)
            self.is_stale = False
