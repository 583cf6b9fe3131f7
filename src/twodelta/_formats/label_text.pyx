"""Labels from text and to text, quickly. Reading declines what is unusual, and never refuses."""

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy

cimport twodelta._core as core
cimport twodelta._io.json_syntax as syntax
from twodelta._io.json_syntax cimport Text


cdef extern from "twodelta/_formats/numerals.h" nogil:
    size_t parse_usual "td_parse_usual"(Text, size_t, uint16_t*, size_t, int) noexcept
    size_t spell_usual "td_spell_usual"(const uint16_t*, size_t, uint8_t**, int) noexcept
    void prepare_numerals "td_prepare_numerals"() noexcept

prepare_numerals()

cdef enum:
    MAX_STEP_DIGITS = 18
    MAX_WEIGHT_BYTES = 100
    MAX_EXPONENT_BYTES = 3  # as in e99

# Each label's digits and a comma, with their length in the top byte. Filled in as labels are met.
cdef uint64_t numerals[65536]

cdef struct Span:
    Text start
    Py_ssize_t size

cdef struct Layout:
    size_t n_nodes
    int simd
    bint wants_step, wants_weight
    Span plan_key, step_key, weight_key
    Span other_keys  # each in quotes and followed by a newline; empty to take any


cdef size_t parse_list(Text at, Text end, uint16_t* out, size_t room, int simd) noexcept nogil:
    """How many labels lie between commas; 0 to decline. The byte at `end` is no digit or space."""
    cdef size_t n = parse_usual(at, end - at, out, room, simd)
    cdef int64_t value = 0
    if n:
        return n
    while n < room:
        at = read_natural(syntax.past_space(at), &value)
        if at == NULL or value > 65535:
            break
        out[n] = <uint16_t>value
        n += 1
        at = syntax.past_space(at)
        if at == end:
            return n
        if at[0] != c",":
            break
        at += 1
    return 0


cdef inline Text read_natural(Text at, int64_t* value) noexcept nogil:
    cdef Text end = syntax.past_natural(at)
    if end == NULL or end - at > MAX_STEP_DIGITS:
        return NULL
    value[0] = 0
    while at < end:
        value[0] = value[0] * 10 + (at[0] - c"0")
        at += 1
    return end


cdef inline Text read_plan(Text at, Text end, uint16_t* out, Layout* layout) noexcept nogil:
    if at[0] != c"[":
        return NULL
    cdef Text closer = <Text>memchr(at, c"]", end - at)
    if closer == NULL:
        return NULL
    cdef size_t n = parse_list(at + 1, closer, out, layout.n_nodes, layout.simd)
    return closer + 1 if n == layout.n_nodes else NULL


cdef inline bint equals(Span a, Span b) noexcept nogil:
    return a.size == b.size and memcmp(a.start, b.start, a.size) == 0


cdef bint is_among(Span key, Span keys) noexcept nogil:
    cdef Text at = keys.start, end = keys.start + keys.size, newline
    while at < end:
        newline = <Text>memchr(at, c"\n", end - at)
        if newline == NULL:
            break
        if key.size == newline - at and memcmp(key.start, at, key.size) == 0:
            return True
        at = newline + 1
    return False


cdef inline Text past_usual_weight(Text start) noexcept nogil:
    """A number that is sure to be a weight: not negative, and too short to overflow."""
    cdef Text end = syntax.past_number(start)
    if start[0] == c"-" or end == NULL or end - start > MAX_WEIGHT_BYTES:
        return NULL
    cdef Text at = start
    while at < end and at[0] | 0x20 != c"e":
        at += 1
    return end if end - at <= MAX_EXPONENT_BYTES or at[1] == c"-" else NULL


cdef Text read_record(
    Text at, Text end, Layout* layout, uint16_t* out, int64_t* step, Span* weight
) noexcept nogil:
    cdef bint has_plan = False, lacks_step = layout.wants_step
    cdef bint lacks_weight = layout.wants_weight
    cdef Span key
    if at[0] == c"[" and not lacks_step and not lacks_weight:
        return read_plan(at, end, out, layout)
    if at[0] != c"{":
        return NULL
    while True:
        key.start = syntax.past_space(at + 1)
        at = syntax.past_string(key.start)
        if at == NULL:
            return NULL
        key.size = at - key.start
        at = syntax.past_colon(at, False)
        if at == NULL:
            return NULL
        # Of two equal keys the last counts, here as in any parser.
        if equals(key, layout.plan_key):
            at = read_plan(at, end, out, layout)
            has_plan = True
        elif equals(key, layout.step_key):
            at = read_natural(at, step)
            lacks_step = False
        elif equals(key, layout.weight_key):
            weight.start = at
            at = past_usual_weight(at) if layout.wants_weight else NULL
            if at != NULL:
                weight.size, lacks_weight = at - weight.start, False
        elif is_among(key, layout.other_keys):
            at = syntax.past_value(at, 0, False)
        elif layout.other_keys.size == 0 and memchr(key.start, c"\\", key.size) == NULL:
            at = syntax.past_value(at, 0, False)
        else:
            return NULL
        if at == NULL:
            return NULL
        at = syntax.past_space(at)
        if at[0] != c",":
            if lacks_step or lacks_weight:
                return NULL
            return at + 1 if at[0] == c"}" and has_plan else NULL


cdef inline Span span_of(bytes text):
    cdef Span span
    span.start, span.size = <Text><const char*>text, len(text)
    return span


def read_json_lines(
    bytes text not None,
    Py_ssize_t start,
    uint16_t[:, ::1] rows not None,
    int64_t[::1] steps not None,
    bytes step_key not None,
    bytes other_keys not None,
    int64_t[:, ::1] weight_spans=None,
):
    """Fill `rows` from the lines at `start`, until one is unusual or has no newline.

    Keys are as JSON spells them. Each line needs `step_key`, unless that is empty. `other_keys` has
    one a line, or is empty to allow any. Gives the new offset, and how many rows and lines it took.
    With `weight_spans`, each line needs a weight, and gets the start and stop of its numeral there.
    """
    cdef Layout layout
    layout.n_nodes, layout.wants_step = rows.shape[1], len(step_key) > 0
    layout.wants_weight, layout.weight_key = weight_spans is not None, span_of(b'"weight"')
    layout.simd = core.chosen_scans().level
    layout.plan_key = span_of(b'"assignment"')
    layout.step_key, layout.other_keys = span_of(step_key), span_of(other_keys)
    cdef Span whole = span_of(text)
    cdef Py_ssize_t n_rows = 0, n_lines = 0, room = min(rows.shape[0], steps.shape[0])
    cdef Text at, end
    cdef Span weight = whole
    if layout.wants_weight:
        room = min(room, weight_spans.shape[0] if weight_spans.shape[1] == 2 else 0)
    if not 0 <= start <= whole.size or layout.n_nodes == 0:
        raise ValueError("start lies outside the text, or the rows are empty.")
    with nogil:
        while n_rows < room:
            end = <Text>memchr(whole.start + start, c"\n", whole.size - start)
            if end == NULL:
                break
            at = syntax.past_space(whole.start + start)
            if at != end:
                at = read_record(at, end, &layout, &rows[n_rows, 0], &steps[n_rows], &weight)
                if at == NULL or syntax.past_space(at) != end:
                    break
                if layout.wants_weight:
                    weight_spans[n_rows, 0] = weight.start - whole.start
                    weight_spans[n_rows, 1] = weight.start - whole.start + weight.size
                n_rows += 1
            start, n_lines = end + 1 - whole.start, n_lines + 1
    return start, n_rows, n_lines


def read_list(bytes text not None, uint16_t[::1] out not None):
    """Whether the text was just enough labels, between commas, to fill `out`."""
    cdef Span whole = span_of(text)  # which ends in a zero byte
    cdef size_t n = out.shape[0]
    cdef int simd = core.chosen_scans().level
    return n > 0 and parse_list(whole.start, whole.start + whole.size, &out[0], n, simd) == n


cdef uint8_t* put_number(uint8_t* at, uint64_t value) noexcept nogil:
    if value >= 10:
        at = put_number(at, value // 10)
    at[0] = c"0" + value % 10
    return at + 1


cdef uint64_t spell(uint16_t label) noexcept nogil:
    cdef uint64_t numeral = 0
    cdef uint8_t* start = <uint8_t*>&numeral
    cdef uint8_t* end = put_number(start, label)
    end[0], start[7] = c",", end + 1 - start
    numerals[label] = numeral
    return numeral


cdef uint8_t* put_list(uint8_t* start, const uint16_t* labels, size_t n, int simd) noexcept nogil:
    """It needs room for six bytes a label, and 8 more."""
    cdef size_t i, n_done = spell_usual(labels, n, &start, simd)
    cdef uint8_t* at = start
    cdef uint64_t numeral
    for i in range(n_done, n):
        numeral = numerals[labels[i]]
        if numeral == 0:
            numeral = spell(labels[i])
        memcpy(at, &numeral, 8)
        at += numeral >> 56
    return at - 1


def write_lines(
    bytearray out not None, const uint16_t[:, ::1] rows not None, uint64_t number, bytes form
):
    """Put a line for each row at the start of `out`, which grows as needed, and give their size.

    In `form`, L stands for a row's labels between commas and N for its number; each occurs once.
    """
    cdef Span pattern = span_of(form)
    cdef Py_ssize_t row, i, most = rows.shape[0] * (pattern.size + 6 * rows.shape[1] + 20) + 8
    if form.count(b"L") != 1 or form.count(b"N") != 1 or rows.shape[1] == 0:
        raise ValueError("A line has one row of labels and one number.")
    if len(out) < most:
        out.extend(bytes(most - len(out)))
    cdef uint8_t[::1] view = out
    cdef uint8_t* at = &view[0]
    cdef int simd = core.chosen_scans().level
    with nogil:
        for row in range(rows.shape[0]):
            for i in range(pattern.size):
                if pattern.start[i] == c"L":
                    at = put_list(at, &rows[row, 0], rows.shape[1], simd)
                elif pattern.start[i] == c"N":
                    at = put_number(at, number + row)
                else:
                    at[0] = pattern.start[i]
                    at += 1
    return at - &view[0]
