"""A batch of frames in memory: what every stage hands to the next."""

from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.stdlib cimport realloc
from libc.string cimport memcpy, memmove


cdef enum:
    MAX_NODES = 134217728  # 2^27
    MAX_PAYLOAD = 67108864  # 2^26 bytes
    MAX_U16 = 65535

cdef enum Variant:
    STANDARD
    MKVCHAIN
    TWODELTA

cdef enum Status:
    OK
    INCOMPLETE
    NO_MEMORY
    BAD_TAG
    BAD_WIDTH
    BAD_PADDING
    ZERO_COUNT
    ZERO_RUN
    NO_RUNS
    SAME_LABELS
    NO_ANCHOR
    OTHER_LENGTH
    RUNS_TOO_SHORT
    RUNS_TOO_LONG
    TOO_MANY_NODES
    PAYLOAD_TOO_LARGE
    CHUNK_TOO_LARGE

cdef struct Frame:
    int64_t offset  # of the bytes that it was read from
    size_t start  # its first word in the batch
    uint32_t n_words  # a snapshot's are (label, length) pairs; a delta's are lengths
    uint32_t n_nodes  # the sum of the lengths; or, for moves, the plan's length
    uint16_t a
    uint16_t b
    uint16_t count
    bint is_delta  # it changes only the districts `a` and `b`
    bint is_moves  # its words are as in moves.pxd, whether or not it is a delta

cdef struct Batch:
    Frame* frames
    size_t n_frames
    size_t frame_room
    uint16_t* words
    size_t n_words
    size_t word_room


cdef inline Frame* draft(Batch* batch, size_t n_words) noexcept nogil:
    """Room for one more frame of up to `n_words`, or NULL. It counts once `accept` is called."""
    cdef void* grown
    cdef size_t room
    if batch.n_frames == batch.frame_room:
        room = 2 * batch.frame_room + 256
        grown = realloc(batch.frames, room * sizeof(Frame))
        if grown == NULL:
            return NULL
        batch.frames, batch.frame_room = <Frame*>grown, room
    if batch.n_words + n_words >= batch.word_room:
        room = 2 * batch.n_words + n_words + 8192
        grown = realloc(batch.words, room * 2)
        if grown == NULL:
            return NULL
        batch.words, batch.word_room = <uint16_t*>grown, room
    cdef Frame* frame = &batch.frames[batch.n_frames]
    frame.offset = 0
    frame.start = batch.n_words
    frame.n_words = frame.n_nodes = frame.a = frame.b = 0
    frame.count = 1
    frame.is_delta = frame.is_moves = False
    return frame


cdef inline void accept(Batch* batch) noexcept nogil:
    batch.n_words += batch.frames[batch.n_frames].n_words
    batch.n_frames += 1


cdef inline Frame* last(const Batch* batch) noexcept nogil:
    return &batch.frames[batch.n_frames - 1]


cdef inline Status append_copy(Batch* batch, const Batch* source, size_t index) noexcept nogil:
    """Append a frame of `source`, which may be `batch` itself."""
    cdef Frame* frame = draft(batch, source.frames[index].n_words)
    if frame == NULL:
        return NO_MEMORY
    frame[0] = source.frames[index]
    memcpy(batch.words + batch.n_words, source.words + frame.start, <size_t>frame.n_words * 2)
    frame.start = batch.n_words
    accept(batch)
    return OK


cdef inline void keep_last(Batch* batch) noexcept nogil:
    """Drop every frame but the open one, whose count may still rise."""
    if batch.n_frames > 1:
        batch.frames[0] = last(batch)[0]
        batch.n_frames, batch.n_words = 1, batch.frames[0].n_words
        memmove(batch.words, batch.words + batch.frames[0].start, batch.n_words * 2)
        batch.frames[0].start = 0
