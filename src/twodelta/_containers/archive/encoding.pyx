"""Frames to an archive's blocks, in two stages, so that threads can code blocks side by side.

Between them go *steps*: frames that are snapshots or moves, whose count is that of the step before.
No exception can fall inside these calls, so one that cuts their caller short loses nothing.
"""

cimport cython
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memset

cimport twodelta._core as core
cimport twodelta._kernels.archive_steps as steps
cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.moves as moves
cimport twodelta._kernels.plans as plans
cimport twodelta._kernels.replay as replay
cimport twodelta._kernels.scan as scan
from twodelta._containers.archive.edges cimport EdgeGraph

import threading

# A block ends once its steps add up to so much work, which is counted in nodes that move. It must
# take the same steps however they were written.
cdef enum:
    WORK_OF_A_STEP = 64
    LEAST_WORK = 150000
    WORK_PER_NODE = 6  # so that the whole plan which starts a block stays a small part of it
    MOST_WORK = 8388608

# The first blocks are short, so that a small file has quick lookups and work for several threads.
# Later ones are longer, since each has to learn the graph anew.
cdef tuple GROWTH = (1, 1, 1, 1, 1, 1, 2, 3, 4, 6, 8, 12, 16)


cdef inline size_t list_marked(const plans.Plan* plan, uint32_t* nodes) noexcept nogil:
    cdef size_t word, n = 0
    cdef uint64_t marks
    for word in range((plan.n_nodes + 63) >> 6):
        marks = plan.marks[word]
        while marks:
            nodes[n] = <uint32_t>((word << 6) + scan.ctz(marks))
            n += 1
            marks &= marks - 1
    return n


@cython.final
cdef class StepEncoder:
    """Codes the steps that a BlockSplitter gives it, when `encode` is called on any thread."""

    cdef EdgeGraph edges
    cdef steps.Encoder encoder
    cdef plans.Plan plan, districts
    cdef core.Frames waiting  # or None; whoever adds to it or codes it takes it away
    cdef object lock
    cdef readonly int64_t first_sample, n_samples, n_steps, n_snapshots

    def __cinit__(self, EdgeGraph edges not None, int64_t first_sample):
        cdef size_t n = edges.graph.n_nodes
        self.first_sample, self.lock = first_sample, threading.Lock()
        self.edges, self.plan.n_nodes, self.plan.scans = edges, n, core.chosen_scans()
        if not plans.reserve(&self.plan, n) or not plans.reserve(&self.districts, n):
            raise MemoryError()
        steps.open_encoder(
            &self.encoder, &edges.graph, self.districts.labels, self.plan.labels, self.plan.scans
        )

    def __dealloc__(self):
        steps.close_block(&self.encoder.block)
        plans.release(&self.plan)
        plans.release(&self.districts)

    cdef void add_step(self, const frames.Frame* step, const uint16_t* words) noexcept nogil:
        cdef plans.Plan* plan = &self.plan
        cdef steps.List* moved = &self.encoder.moved
        cdef size_t i
        if step.is_moves:
            moved.size = moves.count(step)
            for i in range(moved.size):
                moved.items[i] = moves.node_at(words, i)
                plan.labels[moved.items[i]] = moves.label_at(words, i)
        else:
            plan.scans.expand(plan.spare, words, step.n_words // 2)
            plan.scans.differ(plan.labels, plan.spare, plan.n_nodes, plan.marks)
            plan.scans.expand(plan.labels, words, step.n_words // 2)
            moved.size = list_marked(plan, moved.items)
        if self.n_steps:
            steps.code_count(&self.encoder.block, step.count)
        steps.encode_step(&self.encoder)
        self.n_steps += 1
        self.n_snapshots += not self.encoder.block.is_within_pair

    @property
    def has_waiting(self):
        return self.waiting is not None

    def encode(self):
        """Those that wait. It returns only once another thread's call is over too."""
        cdef core.Frames source
        cdef const frames.Frame* step
        cdef size_t i
        with self.lock:
            while self.waiting is not None:
                source, self.waiting = self.waiting, None
                with nogil:
                    for i in range(source.batch.n_frames):
                        step = &source.batch.frames[i]
                        if self.encoder.block.coder.status == steps.SOUND:
                            self.add_step(step, source.batch.words + step.start)
        if self.encoder.block.coder.status != steps.SOUND:
            raise MemoryError()

    def body_from(self, size_t start):
        """Later steps only add to these bytes."""
        cdef const steps.Coder* coder = &self.encoder.block.coder
        return (<char*>coder.bytes)[start:coder.at] if coder.at > start else b""

    @property
    def tail(self):
        return int(steps.tail(&self.encoder.block.coder)).to_bytes(steps.TAIL_BYTES, "big")


@cython.final
cdef class BlockSplitter:
    """Turns a sink's frames into steps, and deals them out to `blocks`.

    All of those but the last are complete, and the caller removes them as it stores them.
    """

    cdef EdgeGraph edges
    cdef replay.Replay state
    cdef Py_ssize_t n_blocks
    cdef int64_t n_samples
    cdef int64_t work_left  # in the last block
    cdef uint16_t count  # of the latest step, so far
    cdef readonly list blocks

    def __cinit__(self, EdgeGraph edges not None, Py_ssize_t n_blocks=0, int64_t n_samples=0):
        """The file has that many blocks and samples before those to come."""
        self.edges, self.blocks, self.n_blocks, self.n_samples = edges, [], n_blocks, n_samples
        self.state.plan.scans = core.chosen_scans()

    def __dealloc__(self):
        plans.release(&self.state.plan)

    def end_block(self):
        """The last block takes no more steps, though its last may still be repeated."""
        self.work_left = 0

    def take(self, core.Frames source not None):
        """A writer's batch, as a sink takes it. Its plans have the graph's number of nodes."""
        cdef size_t first = 0
        if self.count:  # the first frame is then the last one that came before
            self.add_samples(source.batch.frames[0].count - self.count)
            self.count, first = source.batch.frames[0].count, 1
        self.add_frames(&source.batch, first, True)
        frames.keep_last(&source.batch)

    def take_stored(self, core.Frames source not None):
        """More of the frames that were decoded from one block, to go on with it."""
        self.add_frames(&source.batch, 0, False)

    cdef inline StepEncoder last_block(self):
        return self.blocks[len(self.blocks) - 1]

    cdef inline int add_samples(self, int64_t n_samples) except -1:
        cdef StepEncoder block = self.last_block()
        block.n_samples += n_samples
        self.n_samples += n_samples
        return 0

    cdef int add_frames(self, const frames.Batch* source, size_t first, bint may_end) except -1:
        cdef StepEncoder block
        cdef core.Frames out
        cdef bint is_new, has_memory = True
        cdef int64_t n_samples
        while first < source.n_frames:
            is_new = not self.blocks or (may_end and self.work_left <= 0)
            if is_new:
                self.start_block()
            block, n_samples = self.last_block(), 0
            out, block.waiting = block.waiting or core.Frames(), None
            with nogil:
                while first < source.n_frames and (self.work_left > 0 or not may_end):
                    has_memory = self.add_step(&out.batch, source, first, is_new)
                    if not has_memory:
                        break
                    frames.last(&out.batch).count = self.count
                    self.count = source.frames[first].count
                    n_samples += self.count
                    first, is_new = first + 1, False
            block.waiting = out
            self.add_samples(n_samples)
            if not has_memory:
                raise MemoryError()  # all else has been checked on the way here
        return 0

    cdef int start_block(self) except -1:
        self.blocks.append(StepEncoder(self.edges, self.n_samples))
        cdef int64_t work = max(LEAST_WORK, WORK_PER_NODE * <int64_t>self.edges.graph.n_nodes)
        work *= GROWTH[min(self.n_blocks, len(GROWTH) - 1)]
        self.work_left = min(MOST_WORK, work)
        self.n_blocks += 1
        return 0

    cdef bint add_step(
        self, frames.Batch* out, const frames.Batch* source, size_t index, bint starts_block
    ) noexcept nogil:
        """Play a frame, and count its work. False if there is no memory."""
        cdef const frames.Frame* frame = &source.frames[index]
        if replay.play_marking(&self.state, frame, source.words + frame.start) != frames.OK:
            return False
        if starts_block:
            return self.add_snapshot(out)
        cdef size_t n_moved = replay.count_moves(&self.state.plan)
        if frame.is_delta or n_moved <= moves.FEW:
            self.work_left -= WORK_OF_A_STEP + n_moved
            return self.add_moved(out, n_moved)
        if not self.add_snapshot(out):
            return False
        # Whole plans count for less than their nodes, since a dictionary needs many of them.
        self.work_left -= WORK_OF_A_STEP + max(moves.FEW, frames.last(out).n_words // 16)
        return True

    cdef bint add_snapshot(self, frames.Batch* out) noexcept nogil:
        cdef classify.Classifier snapshots
        memset(&snapshots, 0, sizeof(snapshots))
        snapshots.plan, snapshots.batch, snapshots.variant = self.state.plan, out, frames.TWODELTA
        return classify.add_snapshot(&snapshots) == frames.OK

    cdef bint add_moved(self, frames.Batch* out, size_t n_moved) noexcept nogil:
        cdef const plans.Plan* plan = &self.state.plan
        cdef frames.Frame* step = moves.draft(out, n_moved)
        cdef size_t i, node
        cdef uint64_t marks
        if step == NULL:
            return False
        for i in range(plan.pair.n_moved):
            marks = plan.pair.moved[i].to_a | plan.pair.moved[i].to_b
            while marks:
                node = plan.pair.moved[i].first + scan.ctz(marks)
                moves.append(out, step, <uint32_t>node, plan.labels[node])
                marks &= marks - 1
        frames.accept(out)
        return True
