"""Labels from text and to text, quickly. Reading declines what is unusual, and never refuses."""

from cpython.bytes cimport PyBytes_FromStringAndSize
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
    MAX_WANTED_KEYS = 8
    MAX_WANTED_BYTES = 400  # of a value, since `json` refuses very long numbers

# Each label's digits and a comma, with their length in the top byte. Filled in as labels are met.
cdef uint64_t numerals[65536]

cdef struct Span:
    Text start
    Py_ssize_t size

cdef struct Layout:
    size_t n_nodes
    int simd
    int n_wanted
    Span plan_key, step_key
    Span other_keys, wanted_keys  # each in quotes and followed by a newline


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


cdef int place_among(Span key, Span keys) noexcept nogil:
    """-1 if it is not there."""
    cdef Text at = keys.start, end = keys.start + keys.size, newline
    cdef int place = 0
    while at < end:
        newline = <Text>memchr(at, c"\n", end - at)
        if newline == NULL:
            break
        if key.size == newline - at and memcmp(key.start, at, key.size) == 0:
            return place
        at, place = newline + 1, place + 1
    return -1


cdef Text read_record(
    Text at, Text end, Layout* layout, uint16_t* out, int64_t* step, Span* wanted
) noexcept nogil:
    cdef bint has_plan = False, lacks_step = layout.step_key.size > 0
    cdef int place, lacking = (1 << layout.n_wanted) - 1  # a bit for each wanted key
    cdef Span key
    if at[0] == c"[" and not lacks_step and not lacking:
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
        elif place_among(key, layout.other_keys) >= 0:
            at = syntax.past_value(at, 0, False)
        else:
            place = place_among(key, layout.wanted_keys)
            if not 0 <= place < layout.n_wanted:
                return NULL
            wanted[place].start, at = at, syntax.past_value(at, 0, False)
            if at == NULL or at - wanted[place].start > MAX_WANTED_BYTES:
                return NULL
            wanted[place].size = at - wanted[place].start
            lacking &= ~(1 << place)
        if at == NULL:
            return NULL
        at = syntax.past_space(at)
        if at[0] != c",":
            if lacks_step or lacking:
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
    bytes wanted_keys not None,
):
    """Fill `rows` from the lines at `start`, until one is unusual or has no newline.

    Keys are as JSON spells them, and those of a list one a line. Each line needs `step_key`, unless
    that is empty, and all the `wanted_keys`; it may have `other_keys`. Gives the new offset, how
    many rows and lines it took, and one JSON list of the wanted values, row after row.
    """
    cdef Layout layout
    layout.n_nodes, layout.n_wanted = rows.shape[1], wanted_keys.count(b"\n")
    layout.simd = core.chosen_scans().level
    layout.plan_key, layout.step_key = span_of(b'"assignment"'), span_of(step_key)
    layout.other_keys, layout.wanted_keys = span_of(other_keys), span_of(wanted_keys)
    cdef Span whole = span_of(text)
    cdef Py_ssize_t n_rows = 0, n_lines = 0, n_listed = 0, room = min(rows.shape[0], steps.shape[0])
    cdef Text at, end
    cdef Span[MAX_WANTED_KEYS] wanted
    cdef int i
    if not 0 <= start <= whole.size or layout.n_nodes == 0:
        raise ValueError("start lies outside the text, or the rows are empty.")
    if layout.n_wanted > MAX_WANTED_KEYS:
        room = 0
    # A value and its comma take no more room than they did in the text.
    cdef bytes buffer = PyBytes_FromStringAndSize(NULL, whole.size if layout.n_wanted else 0)
    cdef char* listed = buffer
    with nogil:
        while n_rows < room:
            end = <Text>memchr(whole.start + start, c"\n", whole.size - start)
            if end == NULL:
                break
            at = syntax.past_space(whole.start + start)
            if at != end:
                at = read_record(at, end, &layout, &rows[n_rows, 0], &steps[n_rows], wanted)
                if at == NULL or syntax.past_space(at) != end:
                    break
                for i in range(layout.n_wanted):
                    memcpy(listed + n_listed, wanted[i].start, wanted[i].size)
                    listed[n_listed + wanted[i].size] = c","
                    n_listed += wanted[i].size + 1
                n_rows += 1
            start, n_lines = end + 1 - whole.start, n_lines + 1
    return start, n_rows, n_lines, b"[" + buffer[:max(n_listed - 1, 0)] + b"]"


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
        out += bytes(most - len(out))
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
