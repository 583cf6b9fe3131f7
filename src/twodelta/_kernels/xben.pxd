"""How frames lie in the body of an .xben."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy

cimport twodelta._kernels.bits as bits
cimport twodelta._kernels.frames as frames


cdef enum:
    FULL_TAG = 0
    CHUNK_TAG = 2
    CHUNK_SIZE = 10000  # deltas in a chunk that we write
    MAX_CHUNK = 8388608  # 2^23 deltas in a chunk that we read
    COLUMN_BYTES = 10  # per delta: pair, count, number of runs
    MAX_OVERHEAD = 15  # a frame's bytes outside its words

cdef struct Progress:
    # A chunk's columns are set aside, so that its deltas can stream as their runs arrive.
    uint8_t* columns
    size_t n_deltas
    size_t next_delta
    size_t n_searched  # runs of a BEN32 frame already searched for its end


cdef inline frames.Status draft_words(
    frames.Batch* batch, const uint8_t* at, size_t n_words, bint is_delta, uint16_t count
) noexcept nogil:
    cdef size_t i, stride = 1 if is_delta else 2
    cdef uint64_t total = 0, wrapped = 0
    if n_words == 0:
        return frames.NO_RUNS
    if count == 0:
        return frames.ZERO_COUNT
    cdef frames.Frame* frame = frames.draft(batch, n_words)
    if frame == NULL:
        return frames.NO_MEMORY
    cdef uint16_t* words = batch.words + frame.start
    for i in range(n_words):
        words[i] = bits.get_u16(at + 2 * i)
    i = stride - 1
    while i < n_words:
        total += words[i]
        wrapped |= <uint64_t>words[i] - 1
        i += stride
    if wrapped >> 63:
        return frames.ZERO_RUN
    if total > frames.MAX_NODES:
        return frames.TOO_MANY_NODES
    frame.is_delta, frame.count = is_delta, count
    frame.n_words, frame.n_nodes = <uint32_t>n_words, <uint32_t>total
    return frames.OK


cdef inline frames.Status read_word_runs(
    bits.Input* src, bint counted, Progress* progress, frames.Batch* batch
) noexcept nogil:
    """Draft a BEN32 frame."""
    cdef const uint8_t* start = bits.take(src, 4 * progress.n_searched)
    cdef const uint8_t* at
    cdef size_t n = progress.n_searched
    while True:
        at = bits.take(src, 4)
        if at == NULL or bits.get_u16(at + 2) == 0:
            break
        n += 1
    progress.n_searched = n
    if 4 * n > frames.MAX_PAYLOAD:
        return frames.PAYLOAD_TOO_LARGE
    if at == NULL:
        return frames.INCOMPLETE
    if bits.get_u16(at):
        return frames.ZERO_RUN
    if counted:
        at = bits.take(src, 2)
        if at == NULL:
            return frames.INCOMPLETE
    progress.n_searched = 0
    return draft_words(batch, start, 2 * n, False, bits.get_u16(at) if counted else 1)


cdef inline frames.Status read_chunk_delta(
    bits.Input* src, Progress* progress, frames.Batch* batch
) noexcept nogil:
    cdef size_t n = progress.n_deltas, i = progress.next_delta
    cdef const uint8_t* pair = progress.columns + 4 * i
    cdef uint16_t count = bits.get_u16(progress.columns + 4 * n + 2 * i)
    cdef size_t n_runs = bits.get_u32(progress.columns + 6 * n + 4 * i)
    if n_runs > frames.MAX_PAYLOAD // 2:
        return frames.PAYLOAD_TOO_LARGE
    if bits.get_u16(pair) == bits.get_u16(pair + 2):
        return frames.SAME_LABELS
    cdef const uint8_t* at = bits.take(src, 2 * n_runs)
    if at == NULL:
        return frames.INCOMPLETE
    cdef frames.Status status = draft_words(batch, at, n_runs, True, count)
    if status == frames.OK:
        batch.frames[batch.n_frames].a = bits.get_u16(pair)
        batch.frames[batch.n_frames].b = bits.get_u16(pair + 2)
        progress.next_delta += 1
    return status


cdef inline frames.Status read_tagged(
    bits.Input* src, Progress* progress, frames.Batch* batch, bint* drafted
) noexcept nogil:
    """Draft a full frame, or open a chunk."""
    cdef const uint8_t* at = bits.take(src, 1)
    if at == NULL:
        return frames.INCOMPLETE
    if at[0] != FULL_TAG and at[0] != CHUNK_TAG:
        return frames.BAD_TAG
    drafted[0] = at[0] == FULL_TAG
    at = bits.take(src, 4)
    if at == NULL:
        return frames.INCOMPLETE
    cdef size_t n = bits.get_u32(at)
    if drafted[0]:
        if n > frames.MAX_PAYLOAD // 4:
            return frames.PAYLOAD_TOO_LARGE
        at = bits.take(src, 4 * n + 2)
        if at == NULL:
            return frames.INCOMPLETE
        return draft_words(batch, at, 2 * n, False, bits.get_u16(at + 4 * n))
    if n > MAX_CHUNK:
        return frames.CHUNK_TOO_LARGE
    at = bits.take(src, COLUMN_BYTES * n)
    if at == NULL:
        return frames.INCOMPLETE
    cdef void* columns = realloc(progress.columns, COLUMN_BYTES * n + 1)
    if columns == NULL:
        return frames.NO_MEMORY
    progress.columns = <uint8_t*>memcpy(columns, at, COLUMN_BYTES * n)
    progress.n_deltas, progress.next_delta = n, 0
    return frames.OK


cdef inline frames.Status read(
    bits.Input* src, frames.Variant variant, Progress* progress, frames.Batch* batch, bint* drafted
) noexcept nogil:
    """Take the next frame or chunk heading; `drafted` tells which."""
    drafted[0] = True
    if variant != frames.TWODELTA:
        return read_word_runs(src, variant == frames.MKVCHAIN, progress, batch)
    if progress.next_delta < progress.n_deltas:
        return read_chunk_delta(src, progress, batch)
    return read_tagged(src, progress, batch, drafted)


cdef inline uint8_t* write_chunk(
    uint8_t* out, const frames.Frame* deltas, size_t n, const uint16_t* words
) noexcept nogil:
    cdef size_t i
    out[0] = CHUNK_TAG
    out = bits.put_u32(out + 1, <uint32_t>n)
    for i in range(n):
        out = bits.put_u16(bits.put_u16(out, deltas[i].a), deltas[i].b)
    for i in range(n):
        out = bits.put_u16(out, deltas[i].count)
    for i in range(n):
        out = bits.put_u32(out, deltas[i].n_words)
    for i in range(n):
        out = bits.put_words(out, words + deltas[i].start, deltas[i].n_words)
    return out


cdef inline uint8_t* write_snapshot(
    uint8_t* out, frames.Variant variant, const frames.Frame* frame, const uint16_t* words
) noexcept nogil:
    if variant == frames.TWODELTA:
        out[0] = FULL_TAG
        out = bits.put_u32(out + 1, frame.n_words // 2)
    out = bits.put_words(out, words + frame.start, frame.n_words)
    if variant != frames.TWODELTA:
        out = bits.put_u32(out, 0)
    return out if variant == frames.STANDARD else bits.put_u16(out, frame.count)


cdef inline uint8_t* write(
    uint8_t* out, frames.Variant variant, const frames.Batch* batch, size_t stop
) noexcept nogil:
    """Append the frames before `stop`, given room for their words and MAX_OVERHEAD each."""
    cdef size_t n, i = 0
    while i < stop:
        n = 0
        while i + n < stop and n < CHUNK_SIZE and batch.frames[i + n].is_delta:
            n += 1
        if n:
            out = write_chunk(out, &batch.frames[i], n, batch.words)
        else:
            out = write_snapshot(out, variant, &batch.frames[i], batch.words)
        i += max(n, <size_t>1)
    return out
