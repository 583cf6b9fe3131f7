"""A file that is being written. Whatever writes a container does so through this.

It is compiled because a Python call would cost as much as the scan of a small plan, and because
compiled code has no bytecodes between which a signal handler could leave it half changed.
"""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport monotonic
from libc.stdint cimport INT64_MAX, int64_t, uint16_t

cimport twodelta._core as core
cimport twodelta._frames.call_lock as call_lock
cimport twodelta._frames.labels as labels_in
cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.frames as frames
from twodelta._frames.encoder cimport ALWAYS_FITS, WORK_PER_STRETCH, PlanEncoder, Stretch, has_more
from twodelta._store.staging cimport ColumnStager

import operator

import numpy as np

from twodelta._frames.labels import to_labels
from twodelta._runtime.interrupts import is_failure, shielded, to_the_end
from twodelta._model.annotations import Annotations
from twodelta._model.checkpoints import Checkpoints
from twodelta._matching.foreign import is_frame, may_name_nodes
from twodelta._store import open_writers
from twodelta._store.given_steps import GivenSteps, first_plan
from twodelta._store.rewinding import no_place_for_checkpoints
from twodelta._runtime.warn import give
from twodelta.errors import OptionError, PlanError, TwoDeltaError

cnp.import_array()

cdef extern from *:
    """
    #include <time.h>
    /* Linux's coarse clock is good to a few milliseconds, and saves a tenth of a small write. */
    static inline double td_coarse_time(void) {
    #ifdef CLOCK_MONOTONIC_COARSE
        struct timespec t;
        if (clock_gettime(CLOCK_MONOTONIC_COARSE, &t) == 0) return t.tv_sec + 1e-9 * t.tv_nsec;
    #endif
        return -1;
    }
    """
    double coarse_time "td_coarse_time"() noexcept


cdef inline double now() noexcept:
    cdef double seconds = coarse_time()
    return monotonic() if seconds < 0 else seconds


cdef double FLUSH_SECONDS = 0.25
cdef Py_ssize_t SLAB_LABELS = 131072  # converted at a time, to stay in the processor's cache


cdef enum Sending:
    PUT
    FLUSH
    FINISH


class ClosedInsideError(ValueError, RuntimeError):
    pass


cdef inline bint is_array_or_list(plan) noexcept:
    return cnp.PyArray_CheckExact(plan) or type(plan) is list or type(plan) is tuple


cdef cnp.ndarray copy_of(const uint16_t* labels, cnp.npy_intp n):
    return cnp.PyArray_NewCopy(
        cnp.PyArray_SimpleNewFromData(1, &n, cnp.NPY_UINT16, <void*>labels), cnp.NPY_CORDER
    )


cdef inline const uint16_t* words_of(cnp.ndarray array) noexcept:
    return <uint16_t*>cnp.PyArray_DATA(array)


cdef inline int require_named(const uint16_t* given, size_t n, bytes named, labels) except -1:
    if named is not None and not labels_in.are_among(given, n, named):
        labels.refuse_unnamed(copy_of(given, n))
    return 0


@cython.final
cdef class StoreWriter:
    """Owns its destination, and closes it. See `_store/opening.py`. Threads take turns.

    A call has `columns` take its values and `labels` match its plans. The encoder makes frames of
    those, and they go to the sink of `contents` when there are enough or the clock says so.

    A signal handler may call `flush` or `close` from inside another call. Handlers run only where
    the frames are whole, and never while the file is being changed.

    In a `with` block an error leaves the file unfinished, as suits a target that is thrown away.
    So does dropping it, unless `closes_if_dropped` is set.
    """

    cdef readonly object name, variant
    cdef readonly bint is_disowned
    cdef public bint closes_if_dropped
    cdef call_lock.CallLock lock
    cdef PlanEncoder encoder
    cdef object destination, contents, sink, labels
    cdef ColumnStager columns
    cdef object stored_names  # the label names that the file has, or will get as it closes
    cdef object stored_learnt  # likewise, of `labels.learnt`
    cdef object runs  # those of a resumed file, until they are stored ahead of its first new plan
    cdef object late  # annotations for its closing
    cdef object new_checkpoint  # its asset, until the next flush has stored it after its plans
    cdef int64_t first_sample
    cdef double flush_time
    cdef bytes named  # that of `labels`, at hand for every plan
    cdef bint holds_back, has_values, keeps_order, is_resumed
    cdef bint has_begun, is_touched, is_sending, has_ended_stream, is_whole
    cdef bint has_failed, has_erred, is_hurried, is_close_wanted
    cdef object __weakref__

    def __cinit__(self):
        call_lock.create(&self.lock)
        self.encoder = PlanEncoder()

    def __dealloc__(self):
        call_lock.destroy(&self.lock)

    def __init__(self, destination, contents, encoding, labels, columns, expected_length):
        self.name, self.variant = destination.name, encoding.chosen_variant
        self.late = Annotations()
        self.destination, self.contents, self.columns = destination, contents, columns
        self.accept(labels)
        self.stored_names = labels.names
        n_nodes, expected_by = expected_length
        every = encoding.checkpoint_every
        self.encoder.start(contents.sink, self.variant.code, every, n_nodes, expected_by)
        self.holds_back = getattr(contents.sink, "holds_back", False)
        self.sink = contents.sink
        open_writers.add(self, destination)

    def resume(self, end, last_plan, runs):
        """Go on from a stream's last plan, if any, which the sink knows to be written already."""
        cdef classify.Classifier* state = &self.encoder.state
        if last_plan is not None:
            self.encoder.add(self.encoder.labels_of(last_plan, 0))
            frames.last(state.batch).count = end.last_count
        state.n_samples, state.n_deltas = end.n_samples, end.n_deltas
        self.first_sample, self.runs, self.is_resumed = end.n_samples, runs, True
        self.has_values = self.columns.has_stored

    @property
    def n_samples(self):
        return self.encoder.state.n_samples

    @property
    def n_snapshots(self):
        return self.encoder.state.n_snapshots

    @property
    def n_nodes(self):
        return self.encoder.n_nodes() or self.encoder.expected_nodes

    @property
    def closed(self):
        return self.sink is None

    # Taking turns

    cdef inline bint is_usable(self) noexcept:
        return self.sink is not None and not self.has_failed and not self.encoder.has_failed

    cdef inline int enter(self) except -1:
        call_lock.acquire(&self.lock)
        if self.is_usable():
            return 0
        call_lock.release(&self.lock)
        return self.require_usable()

    cdef bint enter_from_anywhere(self) except -1:
        """For a call that a signal handler may make. Returns whether it has to release the lock."""
        if call_lock.is_mine(&self.lock):
            return False
        call_lock.acquire(&self.lock)
        return True

    cdef int require_usable(self) except -1:
        if self.is_usable():
            return 0
        if self.is_disowned:
            raise ValueError("The writer belongs to the parent process; give each its own file.")
        if self.sink is None:
            raise ValueError("The writer is closed.")
        raise TwoDeltaError("The writer stopped at an earlier error and can only be closed.")

    cdef inline int require_still_open(self) except -1:
        """Wherever Python code may have run since the call began."""
        if self.sink is None:
            raise ClosedInsideError(
                "The writer was closed from inside this call, as by a signal handler."
            )
        return 0

    # Taking plans

    cdef object refusal(self, error, str what, str prefix=""):
        self.require_still_open()
        self.has_erred = True
        problem = f"{prefix}{error.problem} Nothing was written for {what}."
        return PlanError(problem, remedy=error.advice)

    cdef inline int stage(self, columns, weights, int64_t n_samples) except -1:
        if columns is not None or weights is not None or self.has_values:
            self.has_values = True
            if self.columns.stage_usual(self.encoder.state.n_samples, columns, weights, n_samples):
                return 0
            try:
                self.columns.stage(self.encoder.state.n_samples, columns, weights, n_samples)
            except BaseException:
                self.has_erred = True
                raise
        return 0

    cdef tuple matched(self, plan, labels, size_t n_before):
        """The plan in the file's order, and `labels` as it is to be if that is accepted."""
        if not labels.knows_order or (not is_array_or_list(plan) and may_name_nodes(plan)):
            return labels.after_plan(plan)
        if labels.order is None and labels.named is None:
            return plan, labels
        cdef const uint16_t* given = self.encoder.labels_of(plan, n_before)
        cdef size_t n = self.encoder.state.plan.n_nodes
        require_named(given, n, labels.named, labels)
        return plan if labels.order is None else copy_of(given, n).take(labels.order), labels

    cdef int accept(self, labels) except -1:
        """Nothing can refuse the plans now, so what they have taught it counts."""
        self.labels, self.named = labels, labels.named
        self.keeps_order = labels.knows_order and labels.order is None
        return 0

    cpdef write(self, plan, columns=None, weight=None, labels=None):
        """`labels` is given only with a plan that it has matched already."""
        cdef const uint16_t* checked
        self.enter()
        try:
            try:
                self.stage(columns, weight, 1)
                if labels is None and not (self.keeps_order and is_array_or_list(plan)):
                    plan, labels = self.matched(plan, self.labels, self.encoder.n_nodes())
                checked = self.encoder.labels_of(plan, self.encoder.n_nodes())
                if labels is None:
                    require_named(checked, self.encoder.state.plan.n_nodes, self.named, self.labels)
            except PlanError as error:
                raise self.refusal(error, "this plan") from None
            if labels is not None:
                self.accept(labels)
            self.require_still_open()
            self.encoder.add(checked)
            self.send_if_due()
        finally:
            call_lock.release(&self.lock)

    cdef tuple placed(self, cnp.ndarray at, cnp.ndarray values, labels):
        """Checked moves, packed with the file's positions; and `labels` as it is then to be."""
        require_named(words_of(values), values.shape[0], labels.named, labels)
        if not labels.knows_positions:
            latest = copy_of(self.encoder.state.plan.labels, self.encoder.n_nodes())
            labels = labels.after_moves(latest, at, values)
        if labels.positions is not None:
            at = labels.positions[at]
        return self.encoder.packed(at, values), labels

    cdef write_moves(self, nodes, new_labels, columns, weight):
        self.enter()
        try:
            if self.encoder.n_nodes() == 0:
                raise PlanError("There is no previous plan to change.", remedy="Write one.")
            self.stage(columns, weight, 1)
            at, values = labels_in.checked_moves(nodes, new_labels, self.encoder.n_nodes())
            words, labels = self.placed(at, values, self.labels)
            self.require_still_open()
            self.encoder.add_moves(words_of(words), len(at))
        except PlanError as error:
            raise self.refusal(error, "this plan") from None
        else:
            self.labels = labels
            self.send_if_due()
        finally:
            call_lock.release(&self.lock)

    def write_steps(self, nodes, new_labels, ends, counts, columns, weights):
        """Add steps of moves; none of them if one is bad."""
        self.enter()
        try:
            try:
                nodes = labels_in.as_positions(nodes)
                steps = GivenSteps.of(len(nodes), ends, counts, self.encoder.state.n_samples)
                first, words, labels = self.checked_steps(nodes, new_labels, steps.ends)
                columns, weights = steps.by_sample(columns, weights)
                self.stage(columns, weights, steps.n_samples)
            except PlanError as error:
                raise self.refusal(error, "this call") from None
            self.accept(labels)
            self.add_steps(first, words, steps.ends, steps.counts)
        finally:
            call_lock.release(&self.lock)

    cdef tuple checked_steps(self, nodes, new_labels, ends):
        """The first step's plan if it is the file's first too, or None; and as for `placed`."""
        cdef const int64_t[::1] stops = ends
        first, labels, n_nodes = None, self.labels, self.n_nodes
        at, values = labels_in.checked_moves(nodes, new_labels, n_nodes or frames.MAX_NODES, ends)
        if len(stops) == 0:
            return None, None, labels
        if self.encoder.n_nodes() == 0:
            first = first_plan(at[:stops[0]], values[:stops[0]], n_nodes)
            first, labels = self.matched(first, labels, 0)
            self.encoder.labels_of(first, 0)
            labels_in.checked_moves(at, values, len(first), ends)
        words, labels = self.placed(at, values, labels)
        self.encoder.check_moves_fit(words_of(words), &stops[0], len(stops))
        return first, words, labels

    cdef int add_steps(
        self, first, words, const int64_t[::1] ends, const int64_t[::1] counts
    ) except -1:
        if len(ends) == 0:
            return 0
        cdef Stretch steps = Stretch(words_of(words), 0, &ends[0], &counts[0], len(ends), 0, 0)
        if first is not None:
            self.require_still_open()
            self.encoder.add(self.encoder.labels_of(first, 0))
            steps.n_begun, steps.n_owed = 1, counts[0] - 1
        return self.add_stretch(&steps)

    cdef repeat(self, times, columns, weight):
        times = operator.index(times)
        self.enter()
        try:
            if not 0 <= times < INT64_MAX - self.encoder.state.n_samples:
                raise ValueError(f"Cannot repeat a plan {times} times.")
            if self.encoder.state.n_samples == 0:
                raise PlanError("There is no previous plan to repeat.", remedy="Write one.")
            self.stage(columns, weight, times)
            self.add_repeats(times)
        finally:
            call_lock.release(&self.lock)

    def write_sequence(self, given, columns=None, weights=None):
        """Add a list's plans; none of them if one is bad."""
        cdef const uint16_t* checked
        cdef size_t n_nodes
        self.enter()
        try:
            labels, n_nodes, sequence = self.labels, self.encoder.n_nodes(), []
            for index, plan in enumerate(given):
                try:
                    plan, labels = self.matched(plan, labels, n_nodes)
                    self.encoder.labels_of(plan, n_nodes)
                except PlanError as error:
                    raise self.refusal(error, "this call", f"Plan {index}: ") from None
                n_nodes = self.encoder.state.plan.n_nodes
                sequence.append(plan)
                PyErr_CheckSignals()
            self.stage(columns, weights, len(sequence))
            self.accept(labels)
            for plan in sequence:
                checked = self.encoder.labels_of(plan, n_nodes)
                self.require_still_open()
                with nogil:
                    status = classify.add_plan(&self.encoder.state, checked)
                self.encoder.check(status)
                self.send_if_due()
                PyErr_CheckSignals()
        finally:
            call_lock.release(&self.lock)

    def write_rows(self, rows, columns=None, weights=None):
        """Add the plans of a 2-D array or a data frame; none of them if one is bad."""
        cdef bint are_matched = is_frame(rows)
        self.enter()
        try:
            try:
                labels = self.labels
                if are_matched:
                    rows, labels = labels.after_frame(rows)
                rows = np.asanyarray(rows)
                if rows.ndim != 2:
                    to_labels(rows, 2)
                self.stage(columns, weights, len(rows))
                if len(rows) == 0:
                    return
                self.encoder.prepare(rows.shape[1], self.encoder.n_nodes())
                if not are_matched and not labels.knows_order:
                    _, labels = labels.after_plan(to_labels(rows[:1], 2)[0])
                self.check_rows(rows, None if are_matched else labels)
            except PlanError as error:
                raise self.refusal(error, "this call") from None
            self.accept(labels)
            order = None if are_matched else labels.order
            is_usable = type(rows) is np.ndarray and rows.dtype == np.uint16 and rows.flags.aligned
            if is_usable and rows.strides[1] == 2 and order is None:
                self.add_rows(rows, None)
                return
            slab = max(1, SLAB_LABELS // rows.shape[1])
            for start in range(0, len(rows), slab):
                part = to_labels(rows[start:start + slab], 2, start)
                self.add_rows(part if order is None else part.take(order, axis=1), None)
        finally:
            call_lock.release(&self.lock)

    cdef int check_rows(self, rows, labels) except -1:
        """`labels` is None if they have been matched already."""
        cdef const uint16_t[:, ::1] checked
        cdef Py_ssize_t row
        is_large = rows.shape[1] > ALWAYS_FITS
        needs_names = labels is not None and labels.named is not None
        if type(rows) is np.ndarray and rows.dtype == np.uint16 and not (is_large or needs_names):
            return 0
        slab = max(1, SLAB_LABELS // rows.shape[1])
        for start in range(0, len(rows), slab):
            checked = part = to_labels(rows[start:start + slab], 2, start)
            if needs_names:
                require_named(&checked[0, 0], part.size, labels.named, labels)
            if is_large and labels is not None and labels.order is not None:
                checked = part.take(labels.order, axis=1)
            for row in range(checked.shape[0]):
                self.encoder.check_fits(&checked[row, 0], checked.shape[1])
            PyErr_CheckSignals()
        return 0

    def write_batch(self, batch):
        """Add plans whose nodes and labels are settled. Frames are copied, and not expanded.

        A first delta changes the latest plan. Damage is raised once the frames before it have been
        added, and then the writer can only be closed.
        """
        self.enter()
        try:
            if isinstance(batch, core.Frames):
                self.add_frames(batch)
                return
            try:
                self.encoder.prepare(batch.n_nodes, self.encoder.n_nodes())
                self.check_rows(batch.rows, None)
            except PlanError as error:
                raise self.refusal(error, "this call") from None
            self.add_rows(np.ascontiguousarray(batch.rows), batch.counts)
        finally:
            call_lock.release(&self.lock)

    cdef int add_repeats(self, int64_t times) except -1:
        cdef int64_t goal = self.encoder.state.n_samples + times
        while self.encoder.state.n_samples < goal:
            self.require_still_open()
            self.encoder.add_some_repeats(goal - self.encoder.state.n_samples)
            self.send_if_due()
            PyErr_CheckSignals()
        return 0

    cdef int add_rows(self, const uint16_t[:, :] rows, const int64_t[::1] counts) except -1:
        cdef Py_ssize_t stride = rows.strides[0] // 2
        cdef Stretch stretch = Stretch(&rows[0, 0], stride, NULL, NULL, len(rows), 0, 0)
        if counts is not None:
            if len(counts) != len(rows) or np.any(np.less(counts, 1)):
                raise ValueError("Each row needs a count of at least 1.")
            stretch.counts = &counts[0]
        return self.add_stretch(&stretch)

    cdef int add_stretch(self, Stretch* stretch) except -1:
        while True:
            self.require_still_open()
            self.encoder.add_some(stretch)
            self.send_if_due()
            PyErr_CheckSignals()
            if not has_more(stretch):
                return 0

    cdef int add_frames(self, core.Frames source) except -1:
        cdef size_t i, work = 0
        for i in range(source.batch.n_frames):
            self.require_still_open()
            self.encoder.add_frame(source, i)
            if self.encoder.is_full():
                self.send(PUT)
            self.add_repeats(source.batch.frames[i].count - 1)
            work += self.encoder.state.plan.n_nodes
            if work > WORK_PER_STRETCH:
                work = 0
                with nogil:
                    pass  # other threads get their turn
                PyErr_CheckSignals()
        self.encoder.catch_up()
        return self.send_if_due()

    # Changing the file. An exception may cut any step short, and it is then taken again.

    def store_on_closing(self, annotations):
        """For those that are known only once the plans have been written."""
        self.late = self.late.updated(annotations)

    def expect_checkpoints(self):
        """Mark the file as that of a run which may be rewound, though it has none yet."""
        self.new_checkpoint = Checkpoints().asset()

    def checkpoint(self, state):
        self.enter()
        try:
            if not self.contents.keeps_checkpoints:
                raise no_place_for_checkpoints(self.name)
            n_nodes = self.encoder.n_nodes()
            plan = copy_of(self.encoder.state.plan.labels, n_nodes) if n_nodes else None
            taken = Checkpoints.of(state, self.encoder.state.n_samples, plan, self.labels.names)
            self.new_checkpoint = taken.asset()
            self.require_still_open()
            self.send(FLUSH)
        except OptionError:
            self.has_erred = True
            raise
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

    cdef inline int send_if_due(self) except -1:
        if self.encoder.is_full():
            self.send(PUT)
        if now() >= self.flush_time:
            self.send(FLUSH)
        return 0

    cdef int send(self, Sending how) except -1:
        try:
            shielded(self._put if how == PUT else self._flush)
        finally:
            if self.is_close_wanted:
                self.close_now()
        if how == FLUSH or not self.holds_back:
            self.flush_time = now() + FLUSH_SECONDS
        return 0

    def _put(self):
        self.send_now(PUT)

    def _flush(self):
        self.send_now(FLUSH)

    def _finish(self):
        self.send_now(FINISH)

    cdef int send_now(self, Sending how) except -1:
        cdef int64_t n_samples = self.encoder.state.n_samples
        if not self.is_usable() or self.is_whole:
            return 0  # a signal handler came first
        self.is_sending = self.is_touched = True
        try:
            if not self.has_ended_stream:
                self.store_ahead_of(n_samples)
                if how == PUT:
                    self.sink.put(self.encoder.pending)
                elif how == FLUSH:
                    self.sink.flush(self.encoder.pending)
                else:
                    self.sink.finish(self.encoder.pending)
                self.contents.commit(n_samples)
                if self.new_checkpoint is not None and how != PUT:  # which may hold plans back
                    self.store_checkpoint()
            if how == FINISH:
                self.has_ended_stream = True
                last = self.late.updated(self.columns.finished(n_samples))
                self.contents.finalize(last)
                self.is_whole = True
        except BaseException as error:
            # A sink can go on after an interrupt, but not after a failed write.
            self.has_failed = is_failure(error) or self.destination.is_spoilt
            raise
        finally:
            self.is_sending = False
        return 0

    cdef int store_ahead_of(self, int64_t n_samples) except -1:
        """What the plans would mislead without, were the process killed."""
        if self.runs is not None and n_samples > self.first_sample:
            self.store_now(Annotations(runs=self.runs))
            self.runs = None
        if not self.has_begun:
            self.contents.begin()
            self.has_begun = True
        learnt = self.labels.learnt
        if learnt is not self.stored_learnt and learnt.kinds():
            self.store_now(learnt)
            self.stored_learnt = learnt
        names = self.labels.names
        if names is not self.stored_names:
            self.store_now(Annotations(label_names=names))
            self.stored_names = names
        if self.has_values and self.columns.are_growing(n_samples):
            self.contents.keep_with_plans(self.columns.between)
        return 0

    cdef int store_checkpoint(self) except -1:
        try:
            self.contents.store_checkpoint(self.new_checkpoint)
        except OptionError:  # the file has no room for one more asset, and must still be closed
            self.new_checkpoint = None
            raise
        self.new_checkpoint = None
        return 0

    cdef int store_now(self, annotations) except -1:
        if not self.contents.store_now(annotations):
            self.store_on_closing(annotations)
        return 0

    # Closing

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

    def close_after(self, error_type):
        self.note_error(error_type)
        self.close()

    cdef int close_now(self) except -1:
        cdef bint has_no_more = self.encoder.state.n_samples == self.first_sample
        self.is_close_wanted = False
        if self.sink is None:
            return 0
        try:
            if not (self.has_erred and self.is_resumed and has_no_more and not self.is_touched):
                to_the_end(self._finish)
            if self.is_whole and self.sink is not None and not self.is_hurried:
                self.shrink()
        finally:
            to_the_end(self._release)
        return 0

    cdef int shrink(self) except -1:
        self.is_sending = True
        try:
            self.contents.shrink()
        except ValueError:
            if self.sink is not None:  # or else a signal handler has closed the file meanwhile
                raise
        finally:
            self.is_sending = False
        return 0

    def _release(self):
        if self.sink is not None:
            self.sink.stop()
            self.contents.stop()
            open_writers.remove(self.destination)
            self.destination.close()
            self.sink = None

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        """The file is thrown away after an error, so finishing it need not make a signal wait."""
        cdef bint has_lock = self.enter_from_anywhere()
        try:
            if error_type is None:
                self.send_now(FINISH)
        finally:
            try:
                to_the_end(self._release)
            finally:
                if has_lock:
                    call_lock.release(&self.lock)

    def __del__(self):
        self.close_at_exit()

    def close_at_exit(self):
        if self.sink is not None and self.closes_if_dropped:
            self.close()
            give(ResourceWarning(f"The writer of {self.name} was dropped without close()."))
        elif self.sink is not None:
            self.__exit__(GeneratorExit)

    def disown(self):
        """A forked child has copies of its parent's writers, and must leave their files alone."""
        self.sink, self.is_disowned = None, True
        call_lock.forget_other_threads(&self.lock)
        self.destination.disown()


cdef class WriterCalls:
    """The base of the public Writer: the calls that a sampler makes for every plan, and closing.

    A Python frame around `close` would let an interrupt in before closing had begun.
    """

    cdef StoreWriter store
    cdef object __weakref__

    def __cinit__(self):
        self.store = StoreWriter.__new__(StoreWriter)  # which is closed, should __init__ fail

    def __init__(self, StoreWriter store not None):
        self.store = store

    def __len__(self):
        return self.store.encoder.state.n_samples

    def write(self, plan, *, columns=None, weight=None):
        """Add one plan, which is neither kept nor changed.

        An array, list or tuple has labels by position. A dict, a pandas Series or a GerryChain
        Partition is joined to the graph on id. In a bundle or an archive, `columns` maps names to
        the numbers that go with the plan, and `weight` is how much it counts.
        """
        self.store.write(plan, columns, weight)

    def write_moves(self, nodes, labels, *, columns=None, weight=None):
        """Add the previous plan with the positions `nodes` set to `labels` (or to one label).

        `columns` and `weight` are as for `write`.
        """
        self.store.write_moves(nodes, labels, columns, weight)

    def repeat(self, times=1, *, columns=None, weight=None):
        """Add the previous plan `times` more times, each with any `columns` and `weight`."""
        self.store.repeat(times, columns, weight)

    def close(self):
        """Finish the file. A file object that was passed in stays open."""
        self.store.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        if error and error[0] is not None:
            self.store.note_error(error[0])
        self.close()
