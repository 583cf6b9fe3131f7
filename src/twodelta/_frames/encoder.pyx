"""Plans to frames, for a sink to store."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport monotonic
from libc.stdint cimport INT64_MAX, int64_t, uint16_t
from libc.string cimport memcpy

cimport twodelta._core as core
cimport twodelta._kernels.ben as ben
cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.copying as copying
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.moves as moves
cimport twodelta._kernels.plans as plans
cimport twodelta._kernels.replay as replay
cimport twodelta._frames.labels as labels_in
cimport twodelta._frames.call_lock as call_lock

import operator

import numpy as np

from twodelta._frames.labels import to_labels
from twodelta._interrupts import is_failure, shielded, to_the_end
from twodelta.errors import PlanError, TwoDeltaError

cnp.import_array()

cdef double FLUSH_SECONDS = 0.25

cdef enum:
    WORK_PER_STRETCH = 33554432  # node visits between looks at the clock and at Ctrl-C
    SLAB_LABELS = 131072  # converted at a time, to stay in the processor's cache
    ALWAYS_FITS = frames.MAX_PAYLOAD // 4  # nodes


cdef enum Sending:
    PUT
    FLUSH
    FINISH


class ClosedInsideError(ValueError, RuntimeError):
    pass


@cython.final
cdef class PlanEncoder:
    """Classifies plans into frames, and sends them to a sink in batches. Threads take turns.

    A signal handler may call `flush` or `close` from inside another call. Handlers run only where
    the frames are whole, and never while the sink is at work.
    """

    cdef classify.Classifier state
    cdef call_lock.CallLock lock
    cdef core.Frames pending
    cdef object sink, hooks, expected_by
    cdef size_t max_frames, max_words, expected_nodes
    cdef bint packs_runs, takes_moves, holds_back, has_columns, failed
    cdef bint is_unsettled  # whether the hooks have seen plans, and not yet heard of their fate
    cdef double flush_time
    cdef int64_t untouched_at  # a resumed file's number of samples, until it is first changed
    cdef bint is_sending, is_close_wanted, has_ended_stream, is_whole, has_erred, is_hurried
    cdef readonly bint is_disowned

    def __cinit__(self):
        call_lock.create(&self.lock)
        self.pending = core.Frames()
        self.state.batch = &self.pending.batch
        self.state.plan.scans = core.chosen_scans()

    def __dealloc__(self):
        plans.release(&self.state.plan)
        call_lock.destroy(&self.lock)

    def start(
        self, sink, hooks, frames.Variant variant, checkpoint_every, size_t n_nodes, expected_by
    ):
        """`n_nodes` is 0 to let the first plan decide. `expected_by` is as in "the graph has"."""
        self.expected_by = expected_by
        self.max_frames, self.max_words = sink.max_frames, sink.max_words
        self.packs_runs, self.sink, self.hooks = sink.packs_runs, sink, hooks
        self.takes_moves = getattr(sink, "takes_moves", False)
        self.holds_back = getattr(sink, "holds_back", False)
        self.state.variant, self.expected_nodes = variant, n_nodes
        self.state.checkpoint_every = min(checkpoint_every or INT64_MAX, INT64_MAX)
        self.untouched_at = -1

    def resume(self, plan, int64_t n_samples, uint16_t count, int64_t n_deltas, bint has_columns):
        """Go on from a stream's last plan, if any, which the sink knows to be written already."""
        if plan is not None:
            self.add(self.labels_of(plan))
            frames.last(self.state.batch).count = count
        self.state.n_samples, self.state.n_deltas = n_samples, n_deltas
        self.untouched_at, self.has_columns = n_samples, has_columns

    def disown(self):
        """In a forked child: count as closed, and never touch the file."""
        self.sink, self.is_disowned = None, True
        call_lock.forget_other_threads(&self.lock)

    @property
    def n_samples(self):
        return self.state.n_samples

    @property
    def n_snapshots(self):
        return self.state.n_snapshots

    @property
    def n_nodes(self):
        """The length that plans must have; 0 until a graph or a plan has set it."""
        return self.state.plan.n_nodes if self.state.n_samples else self.expected_nodes

    @property
    def closed(self):
        return self.sink is None

    cdef inline int enter(self) except -1:
        call_lock.acquire(&self.lock)
        if self.sink is not None and not self.failed:
            return 0
        call_lock.release(&self.lock)
        return self.require_usable()

    cdef int require_usable(self) except -1:
        if self.sink is not None and not self.failed:
            return 0
        if self.is_disowned:
            raise ValueError("The writer belongs to the parent process; give each its own file.")
        if self.sink is None:
            raise ValueError("The writer is closed.")
        raise TwoDeltaError("The writer stopped at an earlier error and can only be closed.")

    cdef bint enter_from_anywhere(self) except -1:
        """For a call that a signal handler may make. Returns whether it has to release the lock."""
        if call_lock.is_mine(&self.lock):
            return False
        call_lock.acquire(&self.lock)
        return True

    cdef inline int require_still_open(self) except -1:
        """Wherever Python code may have run since the call began."""
        if self.sink is None and self.hooks is not None:  # a trial encoder has neither
            raise ClosedInsideError(
                "The writer was closed from inside this call, as by a signal handler."
            )
        return 0

    cdef object refusal(self, error, str what, str prefix=""):
        self.require_still_open()
        self.has_erred = True
        problem = f"{prefix}{error.problem} Nothing was written for {what}."
        return PlanError(problem, remedy=error.advice)

    cdef int check_length(self, size_t n, size_t expected) except -1:
        if n == 0:
            raise PlanError("The plan is empty.")
        if n > frames.MAX_NODES:
            raise PlanError(f"The plan has {n:,} nodes; the limit is 2^27.")
        if expected and n != expected:
            other = "earlier plans have"
            if expected == self.expected_nodes:
                other = self.expected_by
            raise PlanError(f"The plan has {n:,} nodes, but {other} {expected:,}.")
        return 0

    cdef int prepare(self, size_t n) except -1:
        self.check_length(n, self.n_nodes)
        if not plans.reserve(&self.state.plan, n):
            raise MemoryError()
        self.state.plan.n_nodes = n
        return 0

    cdef int check_fits(self, const uint16_t* labels, size_t n) except -1:
        """Refuse a plan whose snapshot readers would refuse."""
        if n <= ALWAYS_FITS:
            return 0
        cdef PlanEncoder trial = PlanEncoder()
        trial.prepare(n)
        trial.add(labels)
        return self.check_payload(trial.state.batch.frames, trial.state.batch.words)

    cdef int check_payload(self, const frames.Frame* snapshot, const uint16_t* words) except -1:
        cdef size_t size = 2 * <size_t>snapshot.n_words
        if size > frames.MAX_PAYLOAD and self.packs_runs:
            size = ben.header_of(snapshot, words).n_bytes
        if size > frames.MAX_PAYLOAD:
            raise PlanError(f"The plan needs a frame of {size:,} bytes; the limit is 2^26.")
        return 0

    cdef const uint16_t* labels_of(self, plan) except NULL:
        cdef plans.Plan* own = &self.state.plan
        cdef const uint16_t* labels = NULL
        cdef cnp.ndarray array
        if self.state.n_samples:
            labels = labels_in.quick_labels(plan, own.spare, own.n_nodes)
        if labels == NULL:
            array = to_labels(plan)
            self.prepare(cnp.PyArray_DIM(array, 0))
            labels = <uint16_t*>memcpy(own.spare, cnp.PyArray_DATA(array), own.n_nodes * 2)
        self.check_fits(labels, own.n_nodes)
        return labels

    cdef inline object in_node_order(self, plan, int64_t n_ahead):
        if cnp.PyArray_CheckExact(plan) or type(plan) is list or type(plan) is tuple:
            return plan
        self.is_unsettled = True
        return self.hooks.in_node_order(plan, self.state.n_samples + n_ahead)

    cdef inline int settle(self, bint is_accepted) except -1:
        if self.is_unsettled:
            self.hooks.settle(is_accepted)
            self.is_unsettled = False
        return 0

    cdef inline int stage(self, columns, weights, int64_t n_samples) except -1:
        if columns is not None or weights is not None or self.has_columns:
            self.has_columns = True
            try:
                self.hooks.stage(self.state.n_samples, columns, weights, n_samples)
            except BaseException:
                self.has_erred = True
                raise
        return 0

    cdef inline int check(self, frames.Status status) except -1:
        if status != frames.OK:
            self.failed = True
            raise MemoryError()
        return 0

    cdef inline int add(self, const uint16_t* labels) except -1:
        self.require_still_open()
        return self.check(classify.add_plan(&self.state, labels))

    cdef inline bint is_full(self) noexcept nogil:
        cdef frames.Batch* batch = self.state.batch
        if batch.n_frames < 2:
            return False
        return batch.n_frames > self.max_frames or batch.n_words > self.max_words

    cdef int send_now(self, Sending how) except -1:
        cdef int64_t n_samples = self.state.n_samples
        if self.sink is None or self.failed or self.is_whole:
            return 0  # a signal handler came first
        self.is_sending, self.untouched_at = True, -1
        try:
            if not self.has_ended_stream:
                self.hooks.before_send(n_samples)
                if how == PUT:
                    self.sink.put(self.pending)
                elif how == FLUSH:
                    self.sink.flush(self.pending)
                else:
                    self.sink.finish(self.pending)
                self.hooks.after_send(n_samples)
            if how == FINISH:
                self.has_ended_stream = True
                self.hooks.finalize(n_samples)
                self.is_whole = True
        except BaseException as error:
            # A sink can go on after an interrupt, but not after a failed write.
            self.failed = is_failure(error) or not self.hooks.can_go_on()
            raise
        finally:
            self.is_sending = False
        return 0

    def _put(self):
        self.send_now(PUT)

    def _flush(self):
        self.send_now(FLUSH)

    def _finish(self):
        self.send_now(FINISH)

    def _release(self):
        if self.sink is not None:
            self.sink.stop()
            self.hooks.release()
            self.sink = None

    cdef int send(self, Sending how) except -1:
        try:
            shielded(self._put if how == PUT else self._flush)
        finally:
            if self.is_close_wanted:
                self.close_now()
        if how == FLUSH or not self.holds_back:
            self.flush_time = monotonic() + FLUSH_SECONDS
        return 0

    cdef inline int send_if_due(self) except -1:
        if self.is_full():
            self.send(PUT)
        if monotonic() >= self.flush_time:
            self.send(FLUSH)
        return 0

    cdef int add_repeats(self, int64_t times) except -1:
        cdef int64_t goal = self.state.n_samples + times
        while self.state.n_samples < goal:
            self.require_still_open()
            self.check(classify.add_repeats(&self.state, goal - self.state.n_samples))
            self.send_if_due()
            PyErr_CheckSignals()
        return 0

    cdef int add_rows(self, const uint16_t[:, :] rows, const int64_t[::1] counts) except -1:
        cdef Py_ssize_t row = 0
        cdef int64_t owed = 0, before
        cdef size_t work
        cdef bint counted = counts is not None
        cdef frames.Status status = frames.OK
        while row < rows.shape[0] or owed > 0:
            self.require_still_open()
            with nogil:
                work = 0
                while status == frames.OK and work < WORK_PER_STRETCH:
                    before = self.state.n_samples
                    if owed > 0:
                        status = classify.add_repeats(&self.state, owed)
                    elif row < rows.shape[0]:
                        owed = counts[row] if counted else 1
                        status = classify.add_plan(&self.state, &rows[row, 0])
                        row += 1
                    else:
                        break
                    owed -= self.state.n_samples - before
                    work += rows.shape[1] + 64
                    if self.is_full():
                        break
            self.check(status)
            self.send_if_due()
            PyErr_CheckSignals()
        return 0

    cpdef write(self, plan, columns=None, weight=None):
        cdef const uint16_t* labels
        self.enter()
        try:
            try:
                self.settle(False)
                self.stage(columns, weight, 1)
                plan = self.in_node_order(plan, 0)  # held here, since `labels` may point into it
                labels = self.labels_of(plan)
            except PlanError as error:
                raise self.refusal(error, "this plan") from None
            self.settle(True)
            self.add(labels)
            self.send_if_due()
        finally:
            call_lock.release(&self.lock)

    cpdef write_moves(self, nodes, labels, columns=None, weight=None):
        cdef plans.Plan* own = &self.state.plan
        cdef cnp.ndarray at, values
        cdef const int64_t* positions
        cdef const uint16_t* new_labels
        cdef size_t i, n_given
        cdef bint stay_moves
        self.enter()
        try:
            try:
                if self.state.n_samples == 0:
                    raise PlanError("There is no previous plan to change.", remedy="Write one.")
                self.stage(columns, weight, 1)
                at, values = labels_in.checked_moves(nodes, labels, own.n_nodes)
                positions = <int64_t*>cnp.PyArray_DATA(at)
                new_labels, n_given = <uint16_t*>cnp.PyArray_DATA(values), cnp.PyArray_DIM(at, 0)
                stay_moves = self.takes_moves and n_given <= moves.FEW
                if not stay_moves:
                    memcpy(own.spare, own.labels, own.n_nodes * 2)
                    for i in range(n_given):
                        own.spare[positions[i]] = new_labels[i]
                    self.check_fits(own.spare, own.n_nodes)
            except PlanError as error:
                raise self.refusal(error, "this plan") from None
            if stay_moves:
                self.require_still_open()
                self.check(classify.add_moves(&self.state, positions, new_labels, n_given))
            else:
                self.add(own.spare)
            self.send_if_due()
        finally:
            call_lock.release(&self.lock)

    cpdef repeat(self, times, columns=None, weight=None):
        times = operator.index(times)
        self.enter()
        try:
            if not 0 <= times < INT64_MAX - self.state.n_samples:
                raise ValueError(f"Cannot repeat a plan {times} times.")
            if self.state.n_samples == 0:
                raise PlanError("There is no previous plan to repeat.", remedy="Write one.")
            self.stage(columns, weight, times)
            self.add_repeats(times)
        finally:
            call_lock.release(&self.lock)

    def flush(self):
        cdef bint has_lock = self.enter_from_anywhere()
        try:
            self.require_usable()
            if not self.is_sending:
                self.send(FLUSH)
        finally:
            if has_lock:
                call_lock.release(&self.lock)

    def write_rows(self, rows, const int64_t[::1] counts=None, columns=None, weights=None):
        """Add a 2-D array's plans, each `counts[i]` times; none of them if one is bad."""
        cdef const uint16_t[:, ::1] checked
        cdef Py_ssize_t row
        self.enter()
        try:
            try:
                self.settle(False)
                if not cnp.PyArray_CheckExact(rows):
                    self.is_unsettled = True
                    rows = np.asanyarray(self.hooks.rows_in_node_order(rows, self.state.n_samples))
                if rows.ndim != 2:
                    to_labels(rows, 2)
                if counts is not None and (len(counts) != len(rows) or np.any(np.less(counts, 1))):
                    raise ValueError("Each row needs a count of at least 1.")
                self.stage(columns, weights, len(rows) if counts is None else np.sum(counts))
                if len(rows) == 0:
                    return
                self.prepare(rows.shape[1])
                slab = max(1, SLAB_LABELS // rows.shape[1])
                usable = type(rows) is np.ndarray and rows.dtype == np.uint16
                if rows.shape[1] > ALWAYS_FITS or not usable:
                    for start in range(0, len(rows), slab):
                        checked = to_labels(rows[start:start + slab], 2, start)
                        for row in range(checked.shape[0]):
                            self.check_fits(&checked[row, 0], checked.shape[1])
                        PyErr_CheckSignals()
            except PlanError as error:
                raise self.refusal(error, "this call") from None
            self.settle(True)
            if usable and rows.strides[1] == 2 and rows.flags.aligned:
                self.add_rows(rows, counts)
                return
            for start in range(0, len(rows), slab):
                part = to_labels(rows[start:start + slab], 2, start)
                self.add_rows(part, None if counts is None else counts[start:start + slab])
        finally:
            call_lock.release(&self.lock)

    def write_sequence(self, given, columns=None, weights=None):
        """Add a list's plans; none of them if one is bad."""
        cdef PlanEncoder trial = PlanEncoder()
        cdef const uint16_t* labels
        self.enter()
        try:
            trial.expected_nodes, trial.packs_runs = self.expected_nodes, self.packs_runs
            trial.expected_by = self.expected_by
            self.settle(False)
            sequence = []
            for index, plan in enumerate(given):
                try:
                    plan = self.in_node_order(plan, index)
                    sequence.append(plan)
                    if index == 0:
                        trial.add(trial.labels_of(plan))
                        self.check_length(trial.n_nodes, self.n_nodes)
                    trial.labels_of(plan)
                except PlanError as error:
                    raise self.refusal(error, "this call", f"Plan {index}: ") from None
                PyErr_CheckSignals()
            self.stage(columns, weights, len(sequence))
            self.settle(True)
            for plan in sequence:
                labels = self.labels_of(plan)
                self.require_still_open()
                with nogil:
                    status = classify.add_plan(&self.state, labels)
                self.check(status)
                self.send_if_due()
                PyErr_CheckSignals()
        finally:
            call_lock.release(&self.lock)

    def write_frames(self, core.Frames source not None):
        """Check frames that were read, and add them. A first delta changes the latest plan.

        In a variant without deltas, plans may differ in length. Damage is raised once the frames
        before it have been added, and then the encoder can only be closed.
        """
        cdef const frames.Frame* frame
        cdef size_t i, work = 0
        cdef bint is_stale = False  # whether `state.plan` is behind the latest frame
        self.enter()
        try:
            self.stage(None, None, source.n_samples)
            for i in range(source.batch.n_frames):
                self.require_still_open()
                frame = &source.batch.frames[i]
                if frame.is_delta:
                    if is_stale:
                        copying.refresh_plan(&self.state)
                    self.copy_delta(source, i)
                    is_stale = False
                elif self.state.variant == frames.TWODELTA:
                    self.classify_snapshot(frame, source.batch.words + frame.start)
                else:
                    self.copy_snapshot(frame, source.batch.words + frame.start)
                    is_stale = True
                if self.is_full():
                    self.send(PUT)
                self.add_repeats(frame.count - 1)
                work += self.state.plan.n_nodes
                if work > WORK_PER_STRETCH:
                    work = 0
                    with nogil:
                        pass  # other threads get their turn
                    PyErr_CheckSignals()
            if is_stale:
                copying.refresh_plan(&self.state)
            self.send_if_due()
        finally:
            call_lock.release(&self.lock)

    cdef inline int copy_delta(self, core.Frames source, size_t index) except -1:
        cdef const frames.Frame* delta = &source.batch.frames[index]
        cdef const uint16_t* lengths = source.batch.words + delta.start
        cdef frames.Status status = replay.play_delta(&self.state.plan, delta, lengths)
        if status != frames.OK:
            raise source.error_at(index, status)
        self.check_fits(self.state.plan.labels, self.state.plan.n_nodes)
        return self.check(copying.add_played_delta(&self.state, delta, lengths))

    cdef int classify_snapshot(self, const frames.Frame* snapshot, const uint16_t* words) except -1:
        """It may be a checkpoint, or come from a variant without deltas, and so become a delta."""
        cdef plans.Plan* own = &self.state.plan
        self.prepare(snapshot.n_nodes)
        own.scans.expand(own.spare, words, snapshot.n_words // 2)
        self.check_fits(own.spare, own.n_nodes)
        return self.add(own.spare)

    cdef int copy_snapshot(self, const frames.Frame* snapshot, const uint16_t* words) except -1:
        self.check_length(snapshot.n_nodes, self.expected_nodes)
        self.check_payload(snapshot, words)
        if not plans.reserve(&self.state.plan, snapshot.n_nodes):
            raise MemoryError()
        self.state.plan.n_nodes = snapshot.n_nodes
        return self.check(copying.add_runs(&self.state, snapshot, words))

    def note_error(self, error_type):
        """The caller is giving up. So a resumed file that has taken no plan is left as it was."""
        self.has_erred = True
        self.is_hurried = issubclass(error_type, (KeyboardInterrupt, SystemExit))

    def close(self):
        """Finish the file, whatever signals come meanwhile. Their handlers run afterwards."""
        cdef bint has_lock = self.enter_from_anywhere()
        try:
            if self.is_sending and self.is_whole:  # only shrinking is left, and it is not wanted
                to_the_end(self._release)
            elif self.is_sending:  # called by the user's file object
                self.is_close_wanted = True
            else:
                self.close_now()
        finally:
            if has_lock:
                call_lock.release(&self.lock)

    cdef int close_now(self) except -1:
        self.is_close_wanted = False
        if self.sink is None:
            return 0
        try:
            if not self.has_erred or self.state.n_samples != self.untouched_at:
                to_the_end(self._finish)
            if self.is_whole and self.sink is not None and not self.is_hurried:
                self.shrink()
        finally:
            to_the_end(self._release)
        return 0

    cdef int shrink(self) except -1:
        self.is_sending = True
        try:
            self.hooks.shrink()
        except ValueError:
            if self.sink is not None:  # or else a signal handler has closed the file meanwhile
                raise
        finally:
            self.is_sending = False
        return 0

    def end(self, bint finishes):
        """Close a file that is thrown away after an error, and so need not make a signal wait."""
        cdef bint has_lock = self.enter_from_anywhere()
        try:
            if finishes:
                self.send_now(FINISH)
        finally:
            try:
                to_the_end(self._release)
            finally:
                if has_lock:
                    call_lock.release(&self.lock)


cdef class WriterCalls:
    """The base of the public Writer: the calls that a sampler makes for every plan, and closing.

    A Python frame around each would cost as much as the scan of a small plan. Around `close`, it
    would let an interrupt in before closing had begun.
    """

    cdef PlanEncoder encoder
    cdef object __weakref__

    def __cinit__(self):
        self.encoder = PlanEncoder()  # which refuses every call, should __init__ fail

    def __init__(self, PlanEncoder encoder not None):
        self.encoder = encoder

    def __len__(self):
        return self.encoder.state.n_samples

    def write(self, plan, *, columns=None, weight=None):
        """Add one plan, which is neither kept nor changed.

        An array, list or tuple is in node order. A dict, a pandas Series or a GerryChain Partition
        is joined to the graph on id. In a bundle or an archive, `columns` maps names to the
        integers that go with the plan, and `weight` is how much it counts.
        """
        self.encoder.write(plan, columns, weight)

    def write_moves(self, nodes, labels, *, columns=None, weight=None):
        """Add the previous plan with the positions `nodes` set to `labels` (or to one label).

        `columns` and `weight` are as for `write`.
        """
        self.encoder.write_moves(nodes, labels, columns, weight)

    def repeat(self, times=1, *, columns=None, weight=None):
        """Add the previous plan `times` more times, each with any `columns` and `weight`."""
        self.encoder.repeat(times, columns, weight)

    def close(self):
        """Finish the file. A file object that was passed in stays open."""
        self.encoder.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if error and error[0] is not None:
            self.encoder.note_error(error[0])
        self.close()
