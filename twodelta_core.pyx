"""The compiled face of the BEN kernels: batches of frames, from and to bytes."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memmove, memset

cimport twodelta._kernels.ben as ben
cimport twodelta._kernels.bits as bits
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.scan as scan
cimport twodelta._kernels.xben as xben

import numpy as np

MAX_NODES = frames.MAX_NODES

cdef dict PROBLEMS = {
    frames.BAD_TAG: "the frame's tag is unknown",
    frames.BAD_WIDTH: "a bit width is not 1 to 16",
    frames.BAD_PADDING: "the payload does not end in under a byte of zero bits",
    frames.ZERO_COUNT: "the frame's count is 0",
    frames.ZERO_RUN: "a run has length 0",
    frames.NO_RUNS: "the frame has no runs",
    frames.SAME_LABELS: "the delta's two labels are the same",
    frames.NO_ANCHOR: "a delta comes before any snapshot",
    frames.OTHER_LENGTH: "the snapshot's number of nodes is not the first plan's",
    frames.RUNS_TOO_SHORT: "the delta's runs end before its two districts do",
    frames.RUNS_TOO_LONG: "the delta's runs cover more nodes than its two districts have",
    frames.TOO_MANY_NODES: "the frame claims more than the limit of 2^27 nodes",
    frames.PAYLOAD_TOO_LARGE: "the frame claims more than the limit of 2^26 bytes of payload",
    frames.CHUNK_TOO_LARGE: "the chunk claims more than the limit of 2^23 deltas",
}

cdef enum:
    # A parsed batch is small enough to be replayed from the processor's cache.
    BATCH_FRAMES = 2048
    BATCH_WORDS = 65536

cdef const scan.Scans* chosen = scan.default_scans()


cdef const scan.Scans* chosen_scans() noexcept:
    return chosen


def simd():
    """The name of the instruction set in use."""
    return chosen.name.decode()


def simd_choices():
    names, i = [], 0
    while scan.all_scans[i] != NULL:
        if scan.level_available(scan.all_scans[i].level):
            names.append(scan.all_scans[i].name.decode())
        i += 1
    return names


def use_simd(str name):
    """Have writers and cursors made from now on use one of `simd_choices()`."""
    global chosen
    chosen = scan.all_scans[<size_t>simd_choices().index(name)]


cdef object error_for(frames.Status status, make_error, int64_t offset, int64_t sample):
    if status == frames.NO_MEMORY:
        return MemoryError()
    return make_error(PROBLEMS[status], offset, sample)


cdef class Frames:
    """A batch of frames. `first_sample` counts in the stream that they were read from."""

    def __dealloc__(self):
        free(self.batch.frames)
        free(self.batch.words)

    def __len__(self):
        return self.batch.n_frames

    def count(self, size_t index):
        if index >= self.batch.n_frames:
            raise IndexError(index)
        return self.batch.frames[index].count

    def counts(self):
        """How many samples each frame lasts."""
        counts = np.empty(self.batch.n_frames, np.int64)
        cdef int64_t[::1] out = counts
        for i in range(self.batch.n_frames):
            out[i] = self.batch.frames[i].count
        return counts

    cdef int64_t samples_before(self, size_t index) noexcept:
        cdef int64_t total = 0
        for i in range(index):
            total += self.batch.frames[i].count
        return total

    @property
    def n_samples(self):
        return self.samples_before(self.batch.n_frames)

    @property
    def n_bytes(self):
        """The memory that it takes."""
        return 2 * self.batch.word_room + sizeof(frames.Frame) * self.batch.frame_room

    @property
    def n_nodes(self):
        """The length of the first snapshot, or 0 if there is none."""
        for i in range(self.batch.n_frames):
            if not self.batch.frames[i].is_delta:
                return self.batch.frames[i].n_nodes
        return 0

    def snapshot_lengths(self):
        cdef frames.Frame* frame = self.batch.frames
        return [frame[i].n_nodes for i in range(self.batch.n_frames) if not frame[i].is_delta]

    def find_other_length(self, size_t n_nodes):
        """The (sample within the batch, length) of the first plan of another length, or None."""
        for i in range(self.batch.n_frames):
            if not self.batch.frames[i].is_delta and self.batch.frames[i].n_nodes != n_nodes:
                return self.samples_before(i), self.batch.frames[i].n_nodes
        return None

    def first_samples(self, int64_t n_samples):
        """A new batch that stops after that many samples."""
        cdef Frames out = Frames()
        cdef frames.Frame* latest
        out.make_error, out.first_sample = self.make_error, self.first_sample
        for i in range(self.batch.n_frames):
            if n_samples <= 0:
                break
            if frames.append_copy(&out.batch, &self.batch, i) != frames.OK:
                raise MemoryError()
            latest = frames.last(&out.batch)
            latest.count = <uint16_t>min(<int64_t>latest.count, n_samples)
            n_samples -= latest.count
        return out

    cdef object error_at(self, size_t index, frames.Status status):
        """The error for a frame that could not be played."""
        cdef int64_t sample = self.first_sample + self.samples_before(index)
        return error_for(status, self.make_error, self.batch.frames[index].offset, sample)

    def keep_last(self):
        frames.keep_last(&self.batch)

    cdef bytes room(self, size_t overhead):
        cdef size_t size = 2 * self.batch.n_words + overhead * self.batch.n_frames
        return PyBytes_FromStringAndSize(NULL, size + bits.SLACK)

    def as_ben(self, frames.Variant variant, size_t start, size_t stop):
        cdef bytes data = self.room(ben.MAX_OVERHEAD)
        cdef uint8_t* first = <uint8_t*>PyBytes_AS_STRING(data)
        cdef uint8_t* out = first
        cdef frames.Frame* frame
        cdef const uint16_t* words
        with nogil:
            for start in range(start, min(stop, self.batch.n_frames)):
                frame = &self.batch.frames[start]
                words = self.batch.words + frame.start
                out = ben.write_frame(out, variant, frame, words, chosen.short_runs)
        return data[:out - first]

    def as_xben(self, frames.Variant variant, size_t stop):
        cdef bytes data = self.room(xben.MAX_OVERHEAD)
        cdef uint8_t* first = <uint8_t*>PyBytes_AS_STRING(data)
        cdef uint8_t* out
        with nogil:
            out = xben.write(first, variant, &self.batch, min(stop, self.batch.n_frames))
        return data[:out - first]


cdef class Parser:
    """Bytes in, frames out. Damage is raised only once the frames before it have been taken.

    `offset` and `sample` are those of the next frame. Errors come from
    `make_error(problem, offset, sample)`. One thread at a time may use a parser.
    """

    cdef frames.Variant variant
    cdef bint is_xben
    cdef object make_error
    cdef uint8_t* buffer
    cdef size_t room
    cdef bits.Input src
    cdef xben.Progress progress
    cdef frames.Status status
    cdef size_t n_nodes
    cdef readonly int64_t offset, sample
    # Kept by `skim` alone.
    cdef int64_t marked_offset, anchor_offset, anchor_sample
    cdef readonly int64_t n_deltas
    cdef readonly uint16_t last_count

    def __cinit__(
        self, frames.Variant variant, bint is_xben, make_error, int64_t offset, int64_t sample=0,
        size_t n_nodes=0,
    ):
        self.variant, self.is_xben, self.make_error = variant, is_xben, make_error
        self.offset, self.sample, self.n_nodes = offset, sample, n_nodes
        self.feed(b"")

    def __dealloc__(self):
        free(self.buffer)
        free(self.progress.columns)

    @property
    def inside_frame(self):
        return self.src.at != self.src.end or self.progress.next_delta < self.progress.n_deltas

    def feed(self, bytes data not None):
        cdef size_t kept = self.src.end - self.src.at, size = kept + len(data)
        cdef void* grown
        if self.src.at != self.buffer:
            memmove(self.buffer, self.src.at, kept)
            self.src.at, self.src.end = self.buffer, self.buffer + kept
        if size + bits.SLACK > self.room:
            grown = realloc(self.buffer, size + kept + bits.SLACK)
            if grown == NULL:
                raise MemoryError()
            self.buffer, self.room = <uint8_t*>grown, size + kept + bits.SLACK
        memcpy(self.buffer + kept, PyBytes_AS_STRING(data), len(data))
        memset(self.buffer + size, 0, bits.SLACK)
        self.src.at, self.src.end = self.buffer, self.buffer + size

    cdef frames.Status parse_one(self, frames.Batch* batch) noexcept nogil:
        cdef bits.Input src = self.src
        cdef ben.Header header
        cdef frames.Frame* frame
        cdef frames.Status status
        cdef bint drafted = True
        if self.is_xben:
            status = xben.read(&src, self.variant, &self.progress, batch, &drafted)
        else:
            status = ben.read_header(&src, self.variant, &header)
            if status == frames.OK:
                status = ben.read_payload(&header, batch, chosen.short_runs)
        if status != frames.OK:
            return status
        if drafted:
            frame = &batch.frames[batch.n_frames]
            if frame.is_delta:
                if self.sample == 0:
                    return frames.NO_ANCHOR
            elif self.variant == frames.TWODELTA:
                if self.n_nodes and frame.n_nodes != self.n_nodes:
                    return frames.OTHER_LENGTH
                self.n_nodes = frame.n_nodes
            frame.offset = self.offset
            self.sample += frame.count
            frames.accept(batch)
        self.offset += src.at - self.src.at
        self.src = src
        return frames.OK

    cdef int raise_damage(self, frames.Status status, bint has_frames) except -1:
        if status != frames.INCOMPLETE:
            self.status = status
        if self.status != frames.OK and not has_frames:
            raise error_for(self.status, self.make_error, self.offset, self.sample)
        return 0

    def parse(self):
        """The next whole frames among the bytes fed; none if it needs more."""
        cdef Frames out = Frames.__new__(Frames)
        cdef frames.Batch* batch = &out.batch
        cdef frames.Status status = self.status
        out.make_error, out.first_sample = self.make_error, self.sample
        with nogil:
            while status == frames.OK and batch.n_frames < BATCH_FRAMES:
                status = self.parse_one(batch)
                if batch.n_words >= BATCH_WORDS:
                    break
        self.raise_damage(status, batch.n_frames > 0)
        return out

    def skim(self, int64_t spacing, list marks not None):
        """Step over the whole .ben frames fed, without unpacking them.

        Every `spacing` bytes, appends a frame's (offset, sample) and those of its anchor: the
        latest snapshot, which may be itself.
        """
        cdef bits.Input src = self.src
        cdef ben.Header header
        cdef frames.Status status
        while True:
            status = ben.read_header(&src, self.variant, &header)
            if status == frames.OK and header.label_bits == 0 and self.sample == 0:
                status = frames.NO_ANCHOR
            if status != frames.OK:
                break
            if header.label_bits:
                self.anchor_offset, self.anchor_sample, self.n_deltas = self.offset, self.sample, 0
            else:
                self.n_deltas += 1
            if self.sample == 0 or self.offset - self.marked_offset >= spacing:
                marks.append((self.offset, self.sample, self.anchor_offset, self.anchor_sample))
                self.marked_offset = self.offset
            self.last_count = header.count
            self.sample += header.count
            self.offset += src.at - self.src.at
            self.src = src
        self.raise_damage(status, False)
