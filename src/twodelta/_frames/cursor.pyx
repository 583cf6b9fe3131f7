"""A position in a stream of frames, from which plans are taken in any of several forms."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int64_t, uint16_t
from libc.string cimport memcpy, memset

cimport twodelta._core as core
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.plans as plans
cimport twodelta._kernels.replay as replay
cimport twodelta._frames.call_lock as call_lock

from twodelta._runtime.forks import at_fork
from twodelta._runtime.interrupts import is_failure
from twodelta.errors import TwoDeltaError

cnp.import_array()

cdef enum:
    WORK_PER_STRETCH = 134217728  # node visits between looks at Ctrl-C

cdef struct Request:
    # Outputs that are NULL are not wanted.
    size_t n_steps, max_steps
    int64_t max_samples
    size_t width  # stop before a plan of another length; 0 takes any
    # For rows, a step is one sample.
    uint16_t* rows
    const int64_t* samples  # NULL takes them as they come
    const int64_t* places  # of the steps among the rows; NULL fills them in order
    const int64_t* picked  # the nodes that a row has; NULL for all
    size_t n_picked, picked_stride  # which is 0 if every row has the same
    # For moves, a step lasts until a node moves.
    int64_t* counts
    int64_t* ends
    int64_t* nodes
    uint16_t* labels
    size_t n_moves, max_moves


cdef Request request_for(size_t max_steps, int64_t max_samples) noexcept:
    cdef Request request
    memset(&request, 0, sizeof(request))
    request.max_steps, request.max_samples = max_steps, max_samples
    return request


cdef long n_forks = 0  # between the first process and this one


def _count_fork():
    global n_forks
    n_forks += 1


at_fork(after_in_child=_count_fork)


cdef bint is_files_fault(error) except -1:
    """Whether it is damage or a failed read, which waits until the plans before it are taken."""
    return isinstance(error, TwoDeltaError) or is_failure(error)


cdef object lost_place(str cause):
    return TwoDeltaError(
        f"This pass over the plans lost its place when {cause}.", remedy="Start another."
    )


cdef class Cursor:
    """Replays batches of frames. Iterating gives a new array for each sample.

    To start among deltas, give the plan before the first frame and that frame's `sample`.
    A call that meets damage returns what came before it; the next call raises, as does every
    later one. Calls that fill arrays return how many steps they took.
    """

    cdef replay.Replay state
    cdef call_lock.CallLock lock
    cdef object batches, failure
    cdef core.Frames current
    cdef size_t next_frame
    cdef int64_t left  # samples of the current plan that are still to come
    cdef bint has_moves  # which led to the current plan, and are still to be listed
    cdef long n_forks_seen
    cdef readonly int64_t sample

    def __cinit__(self, batches, int64_t sample=0, const uint16_t[::1] plan=None):
        call_lock.create(&self.lock)
        self.n_forks_seen = n_forks
        self.batches, self.current, self.sample = iter(batches), core.Frames(), sample
        self.state.plan.scans = core.chosen_scans()
        if plan is not None and plan.shape[0]:
            if not plans.reserve(&self.state.plan, plan.shape[0]):
                raise MemoryError()
            self.state.plan.n_nodes = plan.shape[0]
            memcpy(self.state.plan.labels, &plan[0], plan.shape[0] * 2)

    def __dealloc__(self):
        plans.release(&self.state.plan)
        call_lock.destroy(&self.lock)

    cdef inline int enter(self) except -1:
        if self.n_forks_seen != n_forks:
            self.n_forks_seen = n_forks
            if call_lock.forget_other_threads(&self.lock):
                self.failure = lost_place("the process forked while another thread was using it")
        return call_lock.acquire(&self.lock)

    cdef stop_at(self, error):
        # A ValueError is from a reader that has been closed, and holds for later calls too.
        is_lasting = is_files_fault(error) or isinstance(error, ValueError)
        self.failure = error if is_lasting else lost_place(f"it met {error!r}")

    cdef bint has_more(self) except -1:
        """Whether a sample follows, fetching frames as needed."""
        if self.failure is not None:
            raise self.failure
        try:
            while self.is_at_batch_end():
                replay.labels(&self.state)
                batch = next(self.batches, None)
                if batch is None:
                    return False
                self.current, self.next_frame = batch, 0
        except BaseException as error:
            # The generator is finished now, and that must not pass for the end of the stream.
            self.stop_at(error)
            raise
        return True

    cdef inline size_t next_length(self) noexcept nogil:
        if self.left or self.current.batch.frames[self.next_frame].is_delta:
            return self.state.plan.n_nodes
        return self.current.batch.frames[self.next_frame].n_nodes

    cdef inline frames.Status advance(self, bint marking) noexcept nogil:
        cdef frames.Frame* frame = &self.current.batch.frames[self.next_frame]
        cdef uint16_t* words = self.current.batch.words + frame.start
        cdef frames.Status status
        if marking:
            status = replay.play_marking(&self.state, frame, words)
        else:
            status = replay.play(&self.state, frame, words)
        if status == frames.OK:
            self.next_frame += 1
            self.left = frame.count
            self.has_moves = marking and self.state.plan.pair.n_moved > 0
        return status

    cdef inline bint is_at_batch_end(self) noexcept nogil:
        return self.left == 0 and self.next_frame == self.current.batch.n_frames

    cdef inline int64_t take(self, int64_t most) noexcept nogil:
        """Pass up to that many samples of the current plan. Returns how many."""
        cdef int64_t count = min(self.left, most)
        self.left -= count
        self.sample += count
        self.has_moves = False
        return count

    cdef int fail(self, frames.Status status) except -1:
        self.failure = self.current.error_at(self.next_frame, status)
        raise self.failure

    cdef inline bint reach_next_sample(self, bint marking) except -1:
        """Make its plan the current one. False at the end."""
        if not self.has_more():
            return False
        cdef frames.Status status = self.advance(marking) if self.left == 0 else frames.OK
        if status != frames.OK:
            self.fail(status)
        return True

    # These two work within the current batch. INCOMPLETE asks to be called again.

    cdef frames.Status serve_rows(self, Request* request) noexcept nogil:
        cdef frames.Status status
        cdef int64_t wanted
        cdef size_t work = 0
        while request.n_steps < request.max_steps and request.max_samples > 0:
            if work > WORK_PER_STRETCH or self.is_at_batch_end():
                return frames.INCOMPLETE
            wanted = request.samples[request.n_steps] if request.samples else self.sample
            if request.width and wanted == self.sample and self.next_length() != request.width:
                break
            if self.left == 0:
                status = self.advance(False)
                if status != frames.OK:
                    return status
            work += self.state.plan.n_nodes
            if request.rows == NULL:
                request.max_samples -= self.take(request.max_samples)
            elif self.sample < wanted:
                self.take(wanted - self.sample)
            else:
                self.fill_row(request)
                while request.samples and request.n_steps < request.max_steps:
                    if request.samples[request.n_steps] > wanted:
                        break
                    self.fill_row(request)
                self.take(1)
        return frames.OK

    cdef inline void fill_row(self, Request* request) noexcept nogil:
        cdef const uint16_t* labels = replay.labels(&self.state)
        cdef size_t i, row = request.places[request.n_steps] if request.places else request.n_steps
        cdef const int64_t* picked
        request.n_steps += 1
        if request.picked == NULL:
            memcpy(request.rows + row * request.width, labels, request.width * 2)
            return
        picked = request.picked + row * request.picked_stride
        for i in range(request.n_picked):
            request.rows[row * request.n_picked + i] = labels[picked[i]]

    cdef frames.Status serve_moves(self, Request* request) noexcept nogil:
        cdef const plans.Plan* plan = &self.state.plan
        cdef frames.Status status
        cdef int64_t count
        cdef size_t work = 0
        while request.max_samples > 0:
            if work > WORK_PER_STRETCH or self.is_at_batch_end():
                return frames.INCOMPLETE
            if self.next_length() != request.width:
                break
            if self.left == 0:
                status = self.advance(True)
                if status != frames.OK:
                    return status
            work += plan.n_nodes
            if self.has_moves or request.n_steps == 0:
                if request.n_steps == request.max_steps:
                    break
                if request.n_moves + plan.n_nodes > request.max_moves:
                    break
                self.begin_step(request)
            count = self.take(request.max_samples)
            request.counts[request.n_steps - 1] += count
            request.max_samples -= count
        return frames.OK

    cdef inline void begin_step(self, Request* request) noexcept nogil:
        cdef size_t i, start = request.n_moves
        if self.has_moves:
            request.n_moves += replay.list_moves(&self.state.plan, request.nodes + start)
        for i in range(start, request.n_moves):
            request.labels[i] = self.state.plan.labels[request.nodes[i]]
        request.counts[request.n_steps], request.ends[request.n_steps] = 0, request.n_moves
        request.n_steps += 1

    cdef Py_ssize_t serve(self, Request* request) except -1:
        cdef frames.Status status = frames.INCOMPLETE
        self.enter()
        try:
            while status == frames.INCOMPLETE and self.has_more():
                with nogil:
                    status = self.serve_moves(request) if request.ends else self.serve_rows(request)
                if status != frames.OK and status != frames.INCOMPLETE:
                    self.fail(status)
                if status == frames.INCOMPLETE:
                    PyErr_CheckSignals()
        except BaseException as error:
            if self.failure is None:
                self.stop_at(error)
            if not request.n_steps or not is_files_fault(error):
                raise
        finally:
            call_lock.release(&self.lock)
        return request.n_steps

    cdef cnp.ndarray copy_of_plan(self):
        cdef cnp.npy_intp n = self.state.plan.n_nodes
        cdef cnp.ndarray out = cnp.PyArray_EMPTY(1, &n, cnp.NPY_UINT16, 0)
        if n:
            memcpy(cnp.PyArray_DATA(out), replay.labels(&self.state), n * 2)
        return out

    def __iter__(self):
        return self

    def __next__(self):
        self.enter()
        try:
            if not self.reach_next_sample(False):
                raise StopIteration
            out = self.copy_of_plan()
            self.take(1)
            return out
        finally:
            call_lock.release(&self.lock)

    def feed(self, core.Frames batch not None):
        """Go on with this batch, in a cursor that was made with none and has used up the last."""
        self.enter()
        try:
            if self.has_more():
                raise ValueError("The cursor has samples left.")
            self.current, self.next_frame, self.sample = batch, 0, batch.first_sample
        finally:
            call_lock.release(&self.lock)

    def step_back(self):
        """Let the latest sample come again. There must have been one."""
        self.enter()
        self.left += 1
        self.sample -= 1
        call_lock.release(&self.lock)

    def plan(self):
        """A copy of the latest plan taken or skipped; empty before the first."""
        self.enter()
        try:
            return self.copy_of_plan()
        finally:
            call_lock.release(&self.lock)

    def peek(self):
        """The length of the next sample, or 0 at the end."""
        self.enter()
        try:
            return self.next_length() if self.has_more() else 0
        finally:
            call_lock.release(&self.lock)

    def skip(self, int64_t n_samples=INT64_MAX):
        """Pass over up to `n_samples`, checking their frames. Damage is raised at once."""
        cdef Request request = request_for(<size_t>-1, n_samples)
        if n_samples > 0:
            self.serve(&request)
        if self.failure is not None:
            raise self.failure

    def read(self, uint16_t[:, ::1] rows not None):
        """Fill `rows` with samples, stopping before a plan of another length."""
        cdef Request request = request_for(rows.shape[0], INT64_MAX)
        if rows.shape[0] == 0 or rows.shape[1] == 0:
            return 0
        request.width, request.rows = rows.shape[1], &rows[0, 0]
        return self.serve(&request)

    def read_at(
        self,
        uint16_t[:, ::1] rows not None,
        const int64_t[::1] samples not None,
        const int64_t[::1] places=None,
        const int64_t[:, ::1] nodes=None,
        size_t n_nodes=0,
    ):
        """Fill `rows` with these samples, which never fall, stopping before one of another length.

        Sample i goes to the row `places[i]`, or else to row i. A row may have only some `nodes` of
        plans that have `n_nodes`: the same for all, or each its own. The caller has checked both.
        The frames between the samples are checked, but their plans are not copied.
        """
        cdef Request request = request_for(min(rows.shape[0], samples.shape[0]), INT64_MAX)
        if request.max_steps == 0 or rows.shape[1] == 0:
            return 0
        request.width, request.rows, request.samples = rows.shape[1], &rows[0, 0], &samples[0]
        if places is not None:
            request.places = &places[0]
        if nodes is not None:
            request.width, request.picked, request.n_picked = n_nodes, &nodes[0, 0], rows.shape[1]
            request.picked_stride = nodes.shape[1] if nodes.shape[0] > 1 else 0
        return self.serve(&request)

    def read_moves(
        self,
        int64_t[::1] counts not None,
        int64_t[::1] ends not None,
        int64_t[::1] nodes not None,
        uint16_t[::1] labels not None,
        int64_t max_samples=INT64_MAX,
    ):
        """Describe the next samples by what moves, starting from the latest that was taken.

        Step i gives `labels[ends[i - 1]:ends[i]]` to those `nodes` and lasts `counts[i]` samples.
        Only the first may move nothing. With no plan of its length before it, it lists every node.
        Stops when `nodes` has no room for a whole plan, and before a change of length.
        """
        cdef Request request = request_for(min(counts.shape[0], ends.shape[0]), max_samples)
        request.counts, request.ends = &counts[0], &ends[0]
        request.nodes, request.labels = &nodes[0], &labels[0]
        request.width, request.max_moves = self.peek(), min(nodes.shape[0], labels.shape[0])
        if request.width > request.max_moves:
            raise ValueError("nodes and labels need room for a whole plan.")
        return self.serve(&request)

    def read_step(self):
        """The next (sample, count, plan, nodes that moved), as `read_moves` would tell; or None."""
        cdef cnp.npy_intp n_moved
        cdef int64_t first
        self.enter()
        try:
            if not self.reach_next_sample(True):
                return None
            n_moved = replay.count_moves(&self.state.plan) if self.has_moves else 0
            moved, plan = cnp.PyArray_EMPTY(1, &n_moved, cnp.NPY_INT64, 0), self.copy_of_plan()
            if n_moved:
                replay.list_moves(&self.state.plan, <int64_t*>cnp.PyArray_DATA(moved))
            first = self.sample
            self.take_until_a_move()
            return first, self.sample - first, plan, moved
        finally:
            call_lock.release(&self.lock)

    cdef int take_until_a_move(self) except -1:
        """Repeats may lie in frames of their own."""
        try:
            self.take(INT64_MAX)
            while self.reach_next_sample(True) and not self.has_moves:
                self.take(INT64_MAX)
                PyErr_CheckSignals()
        except BaseException as error:
            if self.failure is None:
                self.stop_at(error)
            if not is_files_fault(error):
                raise
        return 0
