"""Frames to changes: which nodes pass between which two districts.

This is the part of scoring that must go in order. Engines can then share the changes out.
"""

cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

cimport twodelta._core as core
cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.moves as moves
cimport twodelta._kernels.plans as plans
cimport twodelta._kernels.replay as replay
cimport twodelta._kernels.scan as scan
cimport twodelta.scores._engine.sets as sets

import numpy as np

from twodelta.errors import FormatError

cnp.import_array()

cdef enum:
    PIECE_BYTES = 262144  # of changes, which then stay in the processor's cache
    WORK_PER_STRETCH = 67108864  # nodes of the plans passed between looks at Ctrl-C
    AFRESH_DIVISOR = 4  # past this share of the nodes, starting afresh beats moving each

# No frame gets this status from a tracker otherwise.
cdef frames.Status UNEXPECTED = frames.OTHER_LENGTH


class UnexpectedPlanError(FormatError):
    """A plan has a label or a length other than those that the tracker was made for."""


def snapshot_of(const uint16_t[::1] plan not None):
    """A batch with the one frame that a file of this plan would have."""
    cdef core.Frames batch = core.Frames()
    cdef classify.Classifier state
    cdef size_t n = plan.shape[0]
    if not 0 < n <= frames.MAX_NODES:
        raise ValueError(f"No frame has {n:,} nodes.")
    memset(&state, 0, sizeof(state))
    state.batch, state.plan.scans, state.plan.n_nodes = &batch.batch, core.chosen_scans(), n
    if not plans.reserve(&state.plan, n):
        raise MemoryError()
    memcpy(state.plan.labels, &plan[0], 2 * n)
    cdef frames.Status status = classify.add_snapshot(&state)
    plans.release(&state.plan)
    if status != frames.OK:
        raise MemoryError()
    return batch


cdef class ChangeTracker:
    """Gives the changes of `batches`, which begin with a snapshot, in pieces of bytes."""

    cdef sets.Districts districts
    cdef const uint32_t* by_label  # the districts, up to `past_labels`, which is the extra one's
    cdef size_t past_labels
    cdef const uint16_t* label_of
    cdef plans.Plan plan  # deltas leave its labels behind
    cdef sets.Changed behind
    cdef bint has_plan
    cdef char* room
    cdef char* end
    cdef sets.Change* last
    cdef list held
    cdef object batches
    cdef core.Frames current
    cdef size_t next_frame
    cdef readonly int64_t sample  # the first one that is still to come

    def __init__(self, batches, int64_t sample, size_t n_nodes, districts):
        cdef size_t k = len(districts), n_words = sets.lay_out(&self.districts, n_nodes, k)
        self.batches, self.current, self.sample = iter(batches), core.Frames(), sample
        self.held, self.plan.scans = [], core.chosen_scans()
        if not plans.reserve(&self.plan, n_nodes + 1):
            raise MemoryError()
        self.plan.n_nodes, self.plan.pair.n_occupied = n_nodes, self.districts.n_occupied
        self.label_of = <uint16_t*>self.hold(np.array(districts, np.uint16))
        self.index_labels()
        self.districts.words = <uint64_t*>self.zeros(8 * n_words)
        self.behind.districts = <uint32_t*>self.zeros(4 * (k + 2))
        self.behind.is_listed = <uint32_t*>self.zeros(4 * (k + 1))
        # A frame has at most a word per node, and a change per district or per node.
        cdef size_t most = sizeof(scan.Moved) * (n_nodes + 1)
        most += sizeof(sets.Change) * (k + 1 + n_nodes)
        self.room = self.end = <char*>self.hold(np.empty((PIECE_BYTES + most) // 8 + 1, np.uint64))

    def __dealloc__(self):
        plans.release(&self.plan)

    cdef void* hold(self, cnp.ndarray array) except NULL:
        self.held.append(array)
        return cnp.PyArray_DATA(array)

    cdef void* zeros(self, size_t n_bytes) except NULL:
        cdef cnp.npy_intp n_words = n_bytes // 8 + 1
        return self.hold(cnp.PyArray_ZEROS(1, &n_words, cnp.NPY_UINT64, 0))

    cdef int index_labels(self) except -1:
        cdef size_t district, label, k = self.districts.n_districts
        for district in range(k):
            self.past_labels = max(self.past_labels, <size_t>self.label_of[district] + 1)
        cdef uint32_t* by_label = <uint32_t*>self.zeros(4 * (self.past_labels + 1))
        for label in range(self.past_labels + 1):
            by_label[label] = <uint32_t>k
        for district in range(k):
            by_label[self.label_of[district]] = <uint32_t>district
        self.by_label = by_label
        return 0

    cdef inline size_t district_of(self, size_t label) noexcept nogil:
        return self.by_label[min(label, self.past_labels)]

    cdef inline scan.Moved* moved(self) noexcept nogil:
        """Where the words of the next change go."""
        return <scan.Moved*>(self.end + sizeof(sets.Change))

    cdef inline void write(self, size_t a, size_t b, size_t n_moved) noexcept nogil:
        """Add the change whose words are in `moved`."""
        self.last, self.end = <sets.Change*>self.end, <char*>(self.moved() + n_moved)
        self.last[0] = sets.Change(<uint32_t>a, <uint32_t>b, <uint32_t>n_moved, 0, False)

    cdef void write_plan(self) noexcept nogil:
        cdef size_t district, n, k = self.districts.n_districts
        self.write(k, k, 0)
        self.last.starts_afresh = True
        for district in range(k):
            n = sets.list_words(&self.districts, district, self.moved())
            if n:
                self.write(district, k, n)

    cdef inline frames.Status play_delta(
        self, const frames.Frame* frame, const uint16_t* words
    ) noexcept nogil:
        cdef size_t a = self.district_of(frame.a), b = self.district_of(frame.b)
        cdef size_t k = self.districts.n_districts
        cdef scan.Pair* pair = &self.plan.pair
        if a == k or (b == k and frame.n_words > 1):
            return UNEXPECTED
        pair.of_a, pair.of_b = sets.set_of(&self.districts, a), sets.set_of(&self.districts, b)
        pair.moved = self.moved()
        cdef frames.Status status = replay.deal(&self.plan, NULL, frame, words)
        if status == frames.OK:
            sets.note(&self.behind, a)
            sets.note(&self.behind, b)
            self.write(a, b, pair.n_moved)
        return status

    cdef void catch_up_labels(self) noexcept nogil:
        cdef size_t i, j, district
        cdef uint64_t bits
        cdef scan.Moved* words = self.moved()
        for i in range(self.behind.n):
            district = self.behind.districts[i]
            for j in range(sets.list_words(&self.districts, district, words)):
                bits = words[j].to_a
                while bits:
                    self.plan.labels[words[j].first + scan.ctz(bits)] = self.label_of[district]
                    bits &= bits - 1
        sets.forget(&self.behind)

    cdef frames.Status play_snapshot(
        self, const frames.Frame* frame, const uint16_t* words
    ) noexcept nogil:
        cdef plans.Plan* plan = &self.plan
        cdef size_t n = self.districts.n_nodes
        if frame.n_nodes != n:
            return UNEXPECTED
        self.catch_up_labels()
        plan.labels, plan.spare = plan.spare, plan.labels
        plan.scans.expand(plan.labels, words, frame.n_words // 2)
        if self.has_plan:
            if AFRESH_DIVISOR * plan.scans.differ(plan.labels, plan.spare, n, plan.marks) <= n:
                return self.move_marked()
        self.has_plan = True
        return self.start_afresh(words, frame.n_words)

    cdef frames.Status start_afresh(self, const uint16_t* words, size_t n_words) noexcept nogil:
        cdef size_t i, district, stop, length, node = 0
        cdef uint64_t bits
        sets.empty_all(&self.districts)
        for i in range(0, n_words, 2):
            district, stop = self.district_of(words[i]), node + words[i + 1]
            if district == self.districts.n_districts:
                return UNEXPECTED
            while node < stop:
                length = min(stop, (node | 63) + 1) - node
                bits = scan.low_bits(length) << (node & 63)
                scan.flip(sets.set_of(&self.districts, district), node >> 6, bits)
                node += length
        self.write_plan()
        return frames.OK

    cdef inline bint move(self, size_t node, uint16_t old_label, uint16_t label) noexcept nogil:
        """Add a node to the last change, or to a new one if that is of another pair of districts.

        The frame's first change begins empty, and nodes rise. False if the label is unknown.
        """
        cdef size_t old = self.district_of(old_label), new = self.district_of(label)
        cdef size_t a = min(old, new), b = max(old, new), word = node >> 6
        cdef uint64_t bit = <uint64_t>1 << (node & 63)
        if new == self.districts.n_districts:
            return False
        if self.last.n_moved and (self.last.a != a or self.last.b != b):
            self.write(a, b, 0)
        self.last.a, self.last.b = a, b
        if self.last.n_moved == 0 or (<scan.Moved*>self.end - 1).first != 64 * word:
            (<scan.Moved*>self.end)[0] = scan.Moved(0, 0, 64 * word)
            self.end += sizeof(scan.Moved)
            self.last.n_moved += 1
        (<scan.Moved*>self.end - 1).to_a |= bit if new == a else 0
        (<scan.Moved*>self.end - 1).to_b |= bit if new == b else 0
        scan.flip(sets.set_of(&self.districts, old), word, bit)
        scan.flip(sets.set_of(&self.districts, new), word, bit)
        return True

    cdef frames.Status move_marked(self) noexcept nogil:
        cdef size_t word, node
        cdef uint64_t marks
        self.write(0, 0, 0)
        for word in range(self.districts.n_words):
            marks = self.plan.marks[word]
            while marks:
                node = 64 * word + scan.ctz(marks)
                marks &= marks - 1
                if not self.move(node, self.plan.spare[node], self.plan.labels[node]):
                    return UNEXPECTED
        return frames.OK

    cdef frames.Status play_moves(
        self, const frames.Frame* frame, const uint16_t* words
    ) noexcept nogil:
        cdef size_t i, node
        self.catch_up_labels()
        self.write(0, 0, 0)
        for i in range(moves.count(frame)):
            node = moves.node_at(words, i)
            if not self.move(node, self.plan.labels[node], moves.label_at(words, i)):
                return UNEXPECTED
            self.plan.labels[node] = moves.label_at(words, i)
        return frames.OK

    def piece(self, int64_t stop):
        """The changes of some frames that begin before the sample `stop`; none if none do."""
        cdef const frames.Batch* batch
        cdef const frames.Frame* frame = NULL
        cdef frames.Status status = frames.OK
        cdef size_t work = 0
        PyErr_CheckSignals()
        if self.sample < stop and self.next_frame == self.current.batch.n_frames:
            self.current, self.next_frame = next(self.batches, core.Frames()), 0
        batch, self.end = &self.current.batch, self.room
        with nogil:
            while self.next_frame < batch.n_frames and self.end < self.room + PIECE_BYTES:
                frame = &batch.frames[self.next_frame]
                if self.sample >= stop or work > WORK_PER_STRETCH:
                    break
                if frame.is_moves:
                    status = self.play_moves(frame, batch.words + frame.start)
                elif frame.is_delta:
                    status = self.play_delta(frame, batch.words + frame.start)
                else:
                    status = self.play_snapshot(frame, batch.words + frame.start)
                if status != frames.OK:
                    break
                self.last.count = frame.count
                self.sample += frame.count
                self.next_frame += 1
                work += self.districts.n_nodes
        if status == UNEXPECTED:
            message = f"Sample {self.sample:,} changed while it was scored."
            raise UnexpectedPlanError(message, sample=self.sample)
        if status != frames.OK:
            raise self.current.error_at(self.next_frame, status)
        return PyBytes_FromStringAndSize(self.room, self.end - self.room)

    def restart(self):
        """A piece that brings any engine to the latest plan."""
        self.end = self.room
        with nogil:
            self.write_plan()
        return PyBytes_FromStringAndSize(self.room, self.end - self.room)
