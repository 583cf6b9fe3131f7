"""Changes to rows of measures."""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cimport twodelta._core as core
cimport twodelta._kernels.scan as scan
cimport twodelta.scores._engine.measures as measures
cimport twodelta.scores._engine.sets as sets

from concurrent.futures import CancelledError

import numpy as np

from twodelta.errors import FormatError

cnp.import_array()

cdef enum:
    WORK_PER_STRETCH = 8388608  # nodes of the plans passed between looks at Ctrl-C


cdef class Engine:
    """Plays a tracker's changes through measures.

    It belongs to one thread, but any may `cancel` it.
    """

    cdef measures.Plan plan
    cdef list held, measures
    cdef PyObject** each
    cdef size_t n_measures
    cdef uint8_t** outs
    cdef sets.Span* spans
    cdef object pieces
    cdef bytes piece
    cdef const char* at
    cdef const char* end
    cdef int64_t sample  # the first that lies past the current plan
    cdef bint is_cancelled
    cdef readonly size_t row_bytes
    cdef readonly object labels

    def __init__(self, size_t n_nodes, labels, list measured not None):
        """`labels` are ScoredLabels."""
        districts, has_unassigned = labels.tracked(), labels.unassigned is not None
        cdef size_t i, k = len(districts), n_words = (n_nodes + 63) >> 6
        self.held, self.measures, self.n_measures = [], list(measured), len(measured)
        self.each = <PyObject**>self.hold(np.zeros(self.n_measures, np.uintp))
        self.outs = <uint8_t**>self.hold(np.zeros(self.n_measures, np.uintp))
        for i in range(self.n_measures):
            self.each[i] = <PyObject*>(<measures.Measure?>self.measures[i])
        self.row_bytes = sum([each.row.nbytes for each in measured])
        self.spans = <sets.Span*>self.hold(np.empty(n_nodes + sets.SPAN_SLACK, np.uint64))
        self.plan.loops = sets.loops_for(core.chosen_scans())
        self.plan.label_of = <uint16_t*>self.hold(np.array([*districts, 0], np.uint16))
        self.plan.n_nodes, self.plan.n_words, self.plan.n_districts = n_nodes, n_words, k
        self.labels = labels
        self.plan.unassigned = k - 1 if has_unassigned else k + 1
        self.plan.nodes = <uint64_t*>self.hold(np.zeros((k + 1, n_words), np.uint64))
        self.plan.changed.districts = <uint32_t*>self.hold(np.zeros(k + 1, np.uint32))
        self.plan.changed.is_listed = <uint32_t*>self.hold(np.zeros(k + 1, np.uint32))
        self.plan.changed.is_listed[k] = True  # so that no measure shows the extra district

    cdef void* hold(self, cnp.ndarray array) except NULL:
        self.held.append(array)
        return cnp.PyArray_DATA(array)

    def start(self, pieces, int64_t sample):
        """Go on with a tracker's pieces. The first is its `restart`, made at `sample`."""
        self.pieces, self.sample = iter(pieces), sample
        self.fetch()
        with nogil:
            while self.at < self.end:
                self.play()

    cdef int fetch(self) except -1:
        self.piece = next(self.pieces, None)
        if self.piece is None:
            raise FormatError(f"Sample {self.sample:,} vanished while it was scored.")
        self.at = PyBytes_AS_STRING(self.piece)
        self.end = self.at + len(self.piece)
        return 0

    def cancel(self):
        self.is_cancelled = True

    cdef void clear(self) noexcept nogil:
        """Put every node in the extra district."""
        cdef measures.Plan* plan = &self.plan
        cdef uint64_t* extra = plan.nodes + plan.n_districts * plan.n_words
        cdef size_t i
        memset(plan.nodes, 0, 8 * plan.n_districts * plan.n_words)
        for i in range(plan.n_words):
            extra[i] = scan.low_bits(plan.n_nodes - 64 * i)
        for i in range(plan.n_districts):
            sets.note(&self.plan.changed, i)
        for i in range(self.n_measures):
            (<measures.Measure>self.each[i]).clear()

    cdef inline void apply(self, const sets.Change* change) noexcept nogil:
        cdef const scan.Moved* moved = <const scan.Moved*>(change + 1)
        cdef size_t i, n = change.n_moved, n_spans = self.plan.loops.spans(moved, n, self.spans)
        cdef uint64_t* a = self.plan.nodes + change.a * self.plan.n_words
        cdef uint64_t* b = self.plan.nodes + change.b * self.plan.n_words
        cdef measures.Swap swap = measures.Swap(
            change.a, change.b, moved, self.spans, n, n_spans, a, b
        )
        self.spans[n_spans].length = 0
        for i in range(n):
            a[moved[i].first >> 6] ^= moved[i].to_b
            b[moved[i].first >> 6] ^= moved[i].to_a
        for i in range(self.n_measures):
            (<measures.Measure>self.each[i]).swap(&self.plan, &swap)
        for i in range(n):
            a[moved[i].first >> 6] ^= moved[i].to_a
            b[moved[i].first >> 6] ^= moved[i].to_b
        sets.note(&self.plan.changed, change.a)
        sets.note(&self.plan.changed, change.b)

    cdef inline size_t play(self) noexcept nogil:
        """Apply the next change. Returns 1 if that completes a plan."""
        cdef const sets.Change* change = <const sets.Change*>self.at
        if change.starts_afresh:
            self.clear()
        if change.n_moved:
            self.apply(change)
        self.at += sizeof(sets.Change) + change.n_moved * sizeof(scan.Moved)
        self.sample += change.count
        return change.count != 0

    cdef inline void write_row(self, size_t row) noexcept nogil:
        cdef size_t i, size
        if self.plan.changed.n:
            self.plan.row = row
            for i in range(self.n_measures):
                (<measures.Measure>self.each[i]).settle(&self.plan)
            sets.forget(&self.plan.changed)
        for i in range(self.n_measures):
            size = (<measures.Measure>self.each[i]).n_bytes
            memcpy(self.outs[i] + row * size, (<measures.Measure>self.each[i]).values, size)

    def take(self, const int64_t[::1] samples not None):
        """A new array for each measure, with a row for each of these samples, which rise."""
        cdef size_t i, work, row = 0, n_rows = len(samples)
        arrays = [np.empty((n_rows, *each.row.shape), each.row.dtype) for each in self.measures]
        for i in range(self.n_measures):
            self.outs[i] = <uint8_t*>cnp.PyArray_DATA(arrays[i])
        while row < n_rows:
            if self.sample <= samples[row] and self.at == self.end:
                self.fetch()
            work = 0
            with nogil:
                while row < n_rows:
                    if samples[row] < self.sample:
                        self.write_row(row)
                        row += 1
                        continue
                    if self.at == self.end or work > WORK_PER_STRETCH:
                        break
                    work += self.play() * self.plan.n_nodes
            if self.is_cancelled:
                raise CancelledError
            PyErr_CheckSignals()
        return arrays
