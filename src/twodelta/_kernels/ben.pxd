"""How frames lie in a .ben stream."""

from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

cimport twodelta._kernels.bits as bits
cimport twodelta._kernels.frames as frames
cimport twodelta._kernels.scan as scan


cdef enum:
    SNAPSHOT_TAG = 0
    DELTA_TAG = 1
    MAX_OVERHEAD = 12  # a frame's bytes outside its payload

cdef struct Header:
    const uint8_t* payload
    uint32_t n_bytes
    unsigned label_bits  # 0 in a delta
    unsigned length_bits
    uint16_t a
    uint16_t b
    uint16_t count


cdef inline frames.Status read_header(
    bits.Input* src, frames.Variant variant, Header* header
) noexcept nogil:
    """Step over one frame, checking all of it but the payload."""
    cdef const uint8_t* at
    cdef bint is_delta = False
    if variant == frames.TWODELTA:
        at = bits.take(src, 1)
        if at == NULL:
            return frames.INCOMPLETE
        if at[0] != SNAPSHOT_TAG and at[0] != DELTA_TAG:
            return frames.BAD_TAG
        is_delta = at[0] == DELTA_TAG
    at = bits.take(src, 9 if is_delta else 6)
    if at == NULL:
        return frames.INCOMPLETE
    if is_delta:
        header.a, header.b, header.label_bits = bits.get_u16(at), bits.get_u16(at + 2), 0
        if header.a == header.b:
            return frames.SAME_LABELS
        at += 4
    else:
        header.a, header.b, header.label_bits = 0, 0, at[0]
        if not 1 <= header.label_bits <= 16:
            return frames.BAD_WIDTH
        at += 1
    header.length_bits, header.n_bytes = at[0], bits.get_u32(at + 1)
    if not 1 <= header.length_bits <= 16:
        return frames.BAD_WIDTH
    if header.n_bytes > frames.MAX_PAYLOAD:
        return frames.PAYLOAD_TOO_LARGE
    header.payload = bits.take(src, header.n_bytes)
    if header.payload == NULL:
        return frames.INCOMPLETE
    header.count = 1
    if variant != frames.STANDARD:
        at = bits.take(src, 2)
        if at == NULL:
            return frames.INCOMPLETE
        header.count = bits.get_u16(at)
    return frames.ZERO_COUNT if header.count == 0 else frames.OK


cdef inline size_t groups_in(
    const Header* header, size_t n_runs, const scan.ShortRuns* shortcut
) noexcept nogil:
    """How many groups of eight runs the shortcut can take."""
    cdef bint applies = header.label_bits and header.label_bits + header.length_bits <= 16
    return n_runs // 8 if applies and shortcut != NULL else 0


cdef inline frames.Status read_payload(
    const Header* header, frames.Batch* batch, const scan.ShortRuns* shortcut
) noexcept nogil:
    """Draft the frame that `header` describes."""
    cdef const uint8_t* payload = header.payload
    cdef unsigned width = header.label_bits + header.length_bits, length_bits = header.length_bits
    cdef uint32_t n_bits = header.n_bytes * 8, length_mask = (1u << length_bits) - 1
    cdef size_t i, n = n_bits // width
    cdef uint64_t field, length, total = 0, wrapped = 0
    # Padding is under a byte, but at narrow widths it can look like runs of length zero.
    while n and n_bits - (n - 1) * width < 8:
        if bits.bits_at(payload, (n - 1) * width) >> (64 - width):
            break
        n -= 1
    if n == 0:
        return frames.NO_RUNS
    if n_bits - n * width >= 8 or payload[header.n_bytes - 1] & scan.low_bits(n_bits - n * width):
        return frames.BAD_PADDING
    if n > frames.MAX_NODES:
        return frames.TOO_MANY_NODES
    cdef frames.Frame* frame = frames.draft(batch, 2 * n if header.label_bits else n + 8)
    if frame == NULL:
        return frames.NO_MEMORY
    cdef uint16_t* words = batch.words + frame.start
    cdef size_t n_groups = groups_in(header, n, shortcut)
    if n_groups:
        if not shortcut.unpack(words, payload, n_groups, header.label_bits, length_bits, &total):
            return frames.ZERO_RUN
    if header.label_bits:
        for i in range(8 * n_groups, n):
            field = bits.bits_at(payload, i * width) >> (64 - width)
            length = field & length_mask
            words[2 * i], words[2 * i + 1] = <uint16_t>(field >> length_bits), <uint16_t>length
            total += length
            wrapped |= length - 1
    elif shortcut != NULL:
        if not shortcut.unpack_lengths(words, payload, n, width, &total):
            return frames.ZERO_RUN
    else:
        for i in range(n):
            length = bits.bits_at(payload, i * width) >> (64 - width)
            words[i] = <uint16_t>length
            total += length
            wrapped |= length - 1
    if wrapped >> 63:
        return frames.ZERO_RUN
    if total > frames.MAX_NODES:
        return frames.TOO_MANY_NODES
    frame.is_delta = header.label_bits == 0
    frame.n_words = n if frame.is_delta else 2 * n
    frame.n_nodes = <uint32_t>total
    frame.a, frame.b, frame.count = header.a, header.b, header.count
    return frames.OK


cdef inline Header header_of(const frames.Frame* frame, const uint16_t* words) noexcept nogil:
    """The narrowest widths for a frame, and its payload's size at those."""
    cdef Header header
    cdef size_t i, n = frame.n_words
    cdef uint32_t run, both = 0
    cdef uint16_t[2] seen = [0, 0]  # among the labels, and among the lengths
    if frame.is_delta:
        for i in range(n):
            seen[1] |= words[i]
    else:
        n //= 2
        for i in range(n):
            memcpy(&run, words + 2 * i, 4)
            both |= run
        memcpy(seen, &both, 4)
    header.label_bits = 0 if frame.is_delta else scan.bit_width(seen[0] | 1)
    header.length_bits = scan.bit_width(seen[1] | 1)
    header.n_bytes = <uint32_t>((<uint64_t>n * (header.label_bits + header.length_bits) + 7) // 8)
    header.payload, header.a, header.b, header.count = NULL, frame.a, frame.b, frame.count
    return header


cdef inline void write_runs(
    uint8_t* out,
    const uint16_t* words,
    size_t n,
    const Header* header,
    const scan.ShortRuns* shortcut,
) noexcept nogil:
    cdef unsigned length_bits = header.length_bits, width = header.label_bits + length_bits
    cdef size_t n_groups = groups_in(header, n, shortcut)
    cdef bits.Packer packer = bits.Packer(out + n_groups * width, 0, 0)
    cdef const uint16_t* end = words + 2 * n
    cdef uint64_t first, second
    if n_groups:
        shortcut.pack(out, words, n_groups, header.label_bits, length_bits)
        words += 16 * n_groups
    while width <= 28 and end - words >= 4:
        first = <uint64_t>words[0] << length_bits | words[1]
        second = <uint64_t>words[2] << length_bits | words[3]
        bits.put_field(&packer, first << width | second, 2 * width)
        words += 4
    while words < end:
        bits.put_field(&packer, <uint64_t>words[0] << length_bits | words[1], width)
        words += 2


cdef inline void write_lengths(
    uint8_t* out, const uint16_t* words, size_t n, unsigned width
) noexcept nogil:
    cdef bits.Packer packer = bits.Packer(out, 0, 0)
    cdef const uint16_t* end = words + n
    cdef uint64_t three
    while end - words >= 3:
        three = (<uint64_t>words[0] << width | words[1]) << width | words[2]
        bits.put_field(&packer, three, 3 * width)
        words += 3
    while words < end:
        bits.put_field(&packer, words[0], width)
        words += 1


cdef inline uint8_t* write_frame(
    uint8_t* out,
    frames.Variant variant,
    const frames.Frame* frame,
    const uint16_t* words,
    const scan.ShortRuns* shortcut,
) noexcept nogil:
    """Append a frame, given room for its words, MAX_OVERHEAD and bits.SLACK."""
    cdef Header header = header_of(frame, words)
    if variant == frames.TWODELTA:
        out[0] = DELTA_TAG if frame.is_delta else SNAPSHOT_TAG
        out += 1
    if frame.is_delta:
        out = bits.put_u16(bits.put_u16(out, frame.a), frame.b)
    else:
        out[0] = header.label_bits
        out += 1
    out[0] = header.length_bits
    out = bits.put_u32(out + 1, header.n_bytes)
    if frame.is_delta:
        write_lengths(out, words, frame.n_words, header.length_bits)
    else:
        write_runs(out, words, frame.n_words // 2, &header, shortcut)
    out += header.n_bytes
    return out if variant == frames.STANDARD else bits.put_u16(out, frame.count)
