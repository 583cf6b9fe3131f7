"""Changes to the values of measures."""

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

import math
from concurrent.futures import CancelledError

import numpy as np

from twodelta.errors import FormatError
from twodelta.scores._engine.updates import Updates

cnp.import_array()

cdef enum:
    WORK_PER_STRETCH = 8388608  # nodes of the plans passed between looks at Ctrl-C
    MOST_IDLE_UPDATES = 1024

cdef struct Wanted:
    # Samples that rise: those `listed`, or else a range.
    const int64_t* listed
    int64_t start, step
    size_t n

cdef struct Copy:
    # Of `size` bytes for each plan; or for each update, of 8 bytes at that of its district.
    const char* source
    char* target
    size_t size


cdef inline size_t count_before(const Wanted* wanted, size_t n, int64_t sample) noexcept nogil:
    """How many come before this sample, given that `n` do."""
    if wanted.listed != NULL:
        while n < wanted.n and wanted.listed[n] < sample:
            n += 1
        return n
    if sample <= wanted.start:
        return 0
    if wanted.step == 1:
        return min(wanted.n, <size_t>(sample - wanted.start))
    return min(wanted.n, <size_t>((sample - wanted.start - 1) // wanted.step + 1))


cdef tuple layers_of(measure):
    return measure.row.shape[:measure.row.ndim - 1]


cdef class Engine:
    """Plays a tracker's changes through measures.

    It belongs to one thread, but any may `cancel` it.
    """

    cdef measures.Plan plan
    cdef list held, measures
    cdef PyObject** each
    cdef size_t n_measures
    cdef uint8_t* has_nodes  # for each district
    cdef uint32_t* witnesses  # for each, a word in which it last had a node
    cdef dict logs  # by the place of each measure of districts, its values for each update
    cdef Copy* of_plans
    cdef Copy* of_updates
    cdef size_t n_of_plans, n_of_updates, n_updates
    cdef cnp.ndarray updated, is_present
    cdef sets.Span* spans
    cdef object pieces
    cdef bytes piece
    cdef const char* at
    cdef const char* end
    cdef int64_t sample  # the first that lies past the current plan
    cdef bint is_cancelled, is_clear
    cdef readonly size_t row_bytes  # of all the measures
    cdef public object labels

    def __init__(self, size_t n_nodes, labels, list measured not None, of_districts=()):
        """`labels` are ScoredLabels. The measures at the places `of_districts` have a value of 8
        bytes for each district, on their last axis."""
        districts, has_unassigned = labels.tracked(), labels.unassigned is not None
        cdef size_t i, k = len(districts), n_words = (n_nodes + 63) >> 6
        self.held, self.measures, self.n_measures = [], list(measured), len(measured)
        self.each = <PyObject**>self.hold(np.zeros(self.n_measures, np.uintp))
        for i in range(self.n_measures):
            self.each[i] = <PyObject*>(<measures.Measure?>self.measures[i])
        self.row_bytes = sum([each.row.nbytes for each in measured])
        self.has_nodes = <uint8_t*>self.hold(np.zeros(k, np.uint8))
        self.witnesses = <uint32_t*>self.hold(np.zeros(k, np.uint32))
        self.logs = dict.fromkeys(of_districts)
        self.n_of_plans = self.n_measures - len(self.logs)
        self.n_of_updates = sum([math.prod(layers_of(measured[i])) for i in self.logs])
        self.of_plans = <Copy*>self.hold(np.zeros((self.n_of_plans, sizeof(Copy)), np.uint8))
        self.of_updates = <Copy*>self.hold(np.zeros((self.n_of_updates, sizeof(Copy)), np.uint8))
        self.make_room(0)
        self.spans = <sets.Span*>self.hold(np.empty(n_nodes + sets.SPAN_SLACK, np.uint64))
        self.plan.label_of = <uint16_t*>self.hold(np.array([*districts, 0], np.uint16))
        self.plan.n_nodes, self.plan.n_words, self.plan.n_districts = n_nodes, n_words, k
        self.labels = labels
        self.plan.unassigned = k - 1 if has_unassigned else k + 1
        self.plan.nodes = <uint64_t*>self.hold(np.zeros((k + 1, n_words), np.uint64))
        self.plan.changed.districts = <uint32_t*>self.hold(np.zeros(k + 1, np.uint32))
        self.plan.changed.is_listed = <uint32_t*>self.hold(np.zeros(k + 1, np.uint32))
        self.plan.changed.is_listed[k] = True  # so that no measure shows the extra district

    @property
    def n_nodes(self):
        return self.plan.n_nodes

    cdef void* hold(self, cnp.ndarray array) except NULL:
        self.held.append(array)
        return cnp.PyArray_DATA(array)

    def start(self, pieces, int64_t sample):
        """Go on with a tracker's pieces. The first is its `restart`, made at `sample`."""
        self.pieces, self.sample = iter(pieces), sample
        self.plan.loops = sets.loops_for(core.chosen_scans())
        self.fetch()
        with nogil:
            while self.at < self.end:
                self.play()

    def stop(self):
        """Let go of the tracker, and of the room for large batches, until the next `start`."""
        self.pieces = self.piece = None
        self.at = self.end = NULL
        if len(self.updated) > MOST_IDLE_UPDATES:
            self.make_room(0)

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
        if change.starts_afresh and not self.is_clear:
            self.clear()
            self.is_clear = True
        if change.n_moved:
            self.apply(change)
            self.is_clear = False
        self.at += sizeof(sets.Change) + change.n_moved * sizeof(scan.Moved)
        self.sample += change.count
        return change.count != 0

    cdef int make_room(self, size_t n_updates) except -1:
        """Few of these pages are ever touched, and those serve one batch after another."""
        cdef Copy* copy = self.of_updates
        cdef measures.Measure measure
        cdef size_t layer
        self.updated, self.is_present = np.empty(n_updates, np.uint32), np.empty(n_updates, bool)
        for place in self.logs:
            measure = self.measures[place]
            log = self.logs[place] = np.empty((*layers_of(measure), n_updates), measure.row.dtype)
            for layer in range(<size_t>math.prod(layers_of(measure))):
                copy.source = <char*>measure.values + 8 * layer * self.plan.n_districts
                copy.target = <char*>cnp.PyArray_DATA(log) + 8 * layer * n_updates
                copy += 1
        return 0

    cdef inline bint settle_presence(self) noexcept nogil:
        """Returns whether a district has come or gone."""
        cdef size_t i, district, word
        cdef const uint64_t* nodes
        cdef bint differs = False
        for i in range(self.plan.changed.n):
            district = self.plan.changed.districts[i]
            nodes, word = self.plan.nodes + district * self.plan.n_words, self.witnesses[district]
            if not nodes[word]:
                word = 0
                while word + 1 < self.plan.n_words and not nodes[word]:
                    word += 1
                self.witnesses[district] = <uint32_t>word
            differs |= self.has_nodes[district] != (nodes[word] != 0)
            self.has_nodes[district] = nodes[word] != 0
        return differs

    cdef inline void log(self, size_t district) noexcept nogil:
        cdef size_t i, at = self.n_updates, n = self.n_of_updates
        cdef const Copy* copies = self.of_updates
        (<uint32_t*>cnp.PyArray_DATA(self.updated))[at] = <uint32_t>district
        (<uint8_t*>cnp.PyArray_DATA(self.is_present))[at] = self.has_nodes[district]
        for i in range(n):
            memcpy(copies[i].target + 8 * at, copies[i].source + 8 * district, 8)
        self.n_updates += 1

    cdef inline void write_plan(self, size_t row) noexcept nogil:
        cdef measures.Plan* plan = &self.plan
        cdef const Copy* copy
        cdef size_t i, n_shown = min(plan.n_districts, plan.unassigned)
        cdef bint updates_all = self.settle_presence() or row == 0
        if plan.changed.n:
            for i in range(self.n_measures):
                (<measures.Measure>self.each[i]).settle(plan)
        if updates_all or (n_shown < plan.n_districts and plan.changed.is_listed[n_shown]):
            for i in range(n_shown):
                self.log(i)
        else:
            for i in range(plan.changed.n):
                self.log(plan.changed.districts[i])
        sets.forget(&plan.changed)
        for i in range(self.n_of_plans):
            copy = &self.of_plans[i]
            memcpy(copy.target + row * copy.size, copy.source, copy.size)

    def take(self, samples, size_t most_plans):
        """The `Updates` of these samples, which rise, and the values of each measure.

        It stops short of any samples past `most_plans` plans. A measure of the whole plan gives a
        new array with a row for each plan. All that has a value for each update lasts only until
        the next call.
        """
        cdef const int64_t[::1] listed
        cdef Wanted wanted = Wanted(NULL, 0, 1, len(samples))
        if wanted.n > 1 and isinstance(samples, range):
            wanted.start, wanted.step = samples.start, samples.step
        elif wanted.n:
            listed = np.ascontiguousarray(samples, np.int64)
            wanted.listed = &listed[0]
        most_plans = min(most_plans, wanted.n)
        cdef size_t k = len(self.labels.districts)
        if <size_t>len(self.updated) < most_plans * k:
            self.make_room(most_plans * k)
        rows = self.new_rows(most_plans)
        ends, counts = np.empty(most_plans, np.int64), np.zeros(most_plans, np.int64)
        cdef size_t n_plans = self.follow(&wanted, ends, counts), n = self.n_updates
        ends, counts = ends[:n_plans], counts[:n_plans]
        updates = Updates(k, self.updated[:n], self.is_present[:n], ends, counts, self.plan.row)
        return updates, [
            rows[place][:n_plans] if place in rows else self.logs[place][..., :n]
            for place in range(self.n_measures)
        ]

    cdef dict new_rows(self, size_t n_plans):
        cdef Copy* copy = self.of_plans
        cdef measures.Measure measure
        cdef dict rows = {}
        for place, measure in enumerate(self.measures):
            if place not in self.logs:
                rows[place] = np.empty((n_plans, *measure.row.shape), measure.row.dtype)
                copy.source, copy.size = <char*>measure.values, measure.n_bytes
                copy.target = <char*>cnp.PyArray_DATA(rows[place])
                copy += 1
        return rows

    cdef Py_ssize_t follow(
        self, const Wanted* wanted, int64_t[::1] ends, int64_t[::1] counts
    ) except -1:
        """Returns the number of plans, and leaves that of the samples in `plan.row`."""
        cdef Py_ssize_t n_plans = 0
        cdef size_t work, n_reached
        cdef bint is_full = False
        self.plan.row = self.n_updates = 0
        while self.plan.row < wanted.n and not is_full:
            if self.at == self.end:
                if count_before(wanted, self.plan.row, self.sample) == self.plan.row:
                    self.fetch()
            work = 0
            with nogil:
                while self.plan.row < wanted.n:
                    n_reached = count_before(wanted, self.plan.row, self.sample)
                    if n_reached == self.plan.row:
                        if self.at == self.end or work > WORK_PER_STRETCH:
                            break
                        work += self.play() * self.plan.n_nodes
                        continue
                    if self.plan.changed.n or n_plans == 0:
                        is_full = n_plans == ends.shape[0]
                        if is_full:
                            break
                        self.write_plan(n_plans)
                        ends[n_plans] = self.n_updates
                        n_plans += 1
                    counts[n_plans - 1] += n_reached - self.plan.row
                    self.plan.row = n_reached
            if self.is_cancelled:
                raise CancelledError
            PyErr_CheckSignals()
        return n_plans
