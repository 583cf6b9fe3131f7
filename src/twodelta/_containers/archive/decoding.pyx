"""An archive's block to frames."""

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

cimport twodelta._core as core
cimport twodelta._kernels.archive_steps as steps
cimport twodelta._kernels.classify as classify
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.moves as moves
cimport twodelta._kernels.plans as plans
from twodelta._containers.archive.edges cimport EdgeGraph

cdef enum:
    BATCH_FRAMES = 2048
    BATCH_WORDS = 65536
    LOOKUP_FRAMES = 128
    WORK_PER_STRETCH = 16777216  # nodes and edges, times steps, between looks at Ctrl-C
    WORK_OF_A_MOVE = 256


@cython.final
cdef class StepDecoder:
    """Iterates over batches of frames, the first a snapshot. One thread at a time may use it.

    `block` has its header's fields, and `coded` is its body and tail. Frames start with the one
    that holds the sample `start`. Errors come from `make_error(problem, offset, sample)`, once the
    frames before them have been taken.
    """

    cdef EdgeGraph edges
    cdef bytes coded
    cdef object make_error
    cdef steps.Block block
    cdef classify.Classifier out  # its plan has districts, and not their labels
    cdef int64_t offset, start, stop, steps_left
    cdef readonly int64_t snapshots_left
    cdef int64_t sample  # the next step's first
    cdef size_t n_wanted  # frames in the next batch; few at first, since that may be all it takes
    cdef bint has_snapshot

    def __cinit__(self, EdgeGraph edges not None, block, bytes coded not None, start, make_error):
        cdef plans.Plan* plan = &self.out.plan
        self.edges, self.coded, self.make_error, self.start = edges, coded, make_error, start
        self.offset, self.sample, self.stop = block.offset, block.first_sample, block.stop_sample
        self.steps_left, self.snapshots_left, self.n_wanted = block.n_steps, block.n_snapshots, 1
        self.out.variant, self.out.checkpoint_every = frames.TWODELTA, INT64_MAX
        plan.n_nodes, plan.scans = edges.graph.n_nodes, core.chosen_scans()
        if not plans.reserve(plan, plan.n_nodes):
            raise MemoryError()
        steps.open_block(&self.block, &edges.graph, plan.labels, plan.spare, plan.scans)
        steps.start_decoding(&self.block.coder, <uint8_t*>PyBytes_AS_STRING(coded), len(coded))

    def __dealloc__(self):
        steps.close_block(&self.block)
        plans.release(&self.out.plan)

    cdef int64_t decode_step(self) noexcept nogil:
        """Returns its count, or 0 if something is wrong."""
        cdef steps.Coder* coder = &self.block.coder
        cdef int64_t count = self.stop - self.sample
        cdef bint fits
        steps.decode_step(&self.block)
        self.steps_left -= 1
        self.snapshots_left -= not self.block.is_within_pair
        if self.steps_left:
            count = steps.code_count(&self.block, 0)
            fits = count < self.stop - self.sample
        else:
            fits = steps.is_used_up(coder) and self.snapshots_left == 0
        if coder.status == steps.SOUND and (count > frames.MAX_U16 or not fits):
            coder.status = steps.DAMAGED
        return count if coder.status == steps.SOUND else 0

    cdef frames.Status add_moves(self) noexcept nogil:
        cdef const steps.Block* block = &self.block
        cdef frames.Frame* frame = moves.draft(self.out.batch, block.moves.size)
        cdef size_t i
        cdef uint32_t node
        if frame == NULL:
            return frames.NO_MEMORY
        for i in range(block.moves.size):
            node = block.moves.items[i]
            moves.append(self.out.batch, frame, node, block.label_of[self.out.plan.labels[node]])
        frame.n_nodes, frame.is_delta = self.out.plan.n_nodes, block.is_within_pair
        frame.a, frame.b = block.a, block.b
        frames.accept(self.out.batch)
        return frames.OK

    cdef frames.Status add_delta(self) noexcept nogil:
        cdef const uint64_t* among = steps.groups_of_pair(&self.block)
        plans.forget_sets(&self.out.plan)
        if not plans.choose_pair_among(&self.out.plan, self.block.a, self.block.b, among):
            return frames.NO_MEMORY
        return classify.add_delta(&self.out)

    cdef frames.Status add_frame(self, uint16_t count) noexcept nogil:
        cdef const steps.Block* block = &self.block
        cdef frames.Status status
        cdef size_t i
        cdef bint is_delta = self.has_snapshot and block.is_within_pair
        if self.has_snapshot and block.moves.size:
            status = self.add_moves()
        elif is_delta and block.sizes[block.a] + block.sizes[block.b]:
            status = self.add_delta()
        else:
            status = classify.add_snapshot(&self.out)
        if status != frames.OK:
            return status
        cdef frames.Frame* frame = frames.last(self.out.batch)
        cdef uint16_t* words = self.out.batch.words + frame.start
        frame.count, frame.offset, self.has_snapshot = count, self.offset, True
        if frame.is_delta:
            frame.a, frame.b = block.label_of[frame.a], block.label_of[frame.b]
        elif not frame.is_moves:
            for i in range(0, frame.n_words, 2):
                words[i] = block.label_of[words[i]]
        return frames.OK

    cdef bint fill(self, frames.Batch* batch, size_t n_wanted, int64_t sample) noexcept nogil:
        """Returns False to be called again."""
        cdef int64_t count, first, work = 0
        cdef const steps.Graph* graph = &self.edges.graph
        self.out.batch = batch
        while self.steps_left and self.block.coder.status == steps.SOUND:
            if batch.n_frames >= BATCH_FRAMES or batch.n_words >= BATCH_WORDS:
                break
            if batch.n_frames >= n_wanted and self.sample > sample:
                break
            if work > WORK_PER_STRETCH:
                return batch.n_frames > 0
            count = self.decode_step()
            first = max(self.sample, self.start)
            self.sample += count
            work += WORK_OF_A_MOVE * self.block.moves.size or graph.n_nodes + graph.n_edges
            if self.sample > first and self.add_frame(<uint16_t>(self.sample - first)) != frames.OK:
                self.block.coder.status = steps.NO_MEMORY
        return True

    @property
    def n_bytes(self):
        """The most memory that it holds."""
        return steps.block_bytes(&self.block) + 5 * self.out.plan.n_nodes + len(self.coded)

    def __iter__(self):
        return self

    def __next__(self):
        return self.batch(0, BATCH_FRAMES)

    def batch_with(self, int64_t sample):
        """The next batch, which unless it is full goes on to that sample and little further."""
        return self.batch(sample, LOOKUP_FRAMES)

    cdef core.Frames batch(self, int64_t sample, size_t most_wanted):
        cdef core.Frames out = core.Frames()
        cdef bint is_filled = False
        out.make_error, out.first_sample = self.make_error, max(self.sample, self.start)
        while not is_filled:
            PyErr_CheckSignals()
            with nogil:
                is_filled = self.fill(&out.batch, self.n_wanted, sample)
        self.n_wanted = min(2 * self.n_wanted, most_wanted)
        if out.batch.n_frames:
            return out
        if self.block.coder.status == steps.NO_MEMORY:
            raise MemoryError()
        if self.block.coder.status == steps.DAMAGED:
            problem = "a block's steps cannot be decoded, or do not fit its header"
            raise self.make_error(problem, self.offset, self.sample)
        raise StopIteration
