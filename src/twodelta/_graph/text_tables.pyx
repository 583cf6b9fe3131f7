"""A graph's JSON cut into columns of text, so that no value is parsed until it is wanted.

It declines whatever is unusual or wrong, and never refuses: `json` then reads it, or says why not.
"""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Realloc
from cpython.object cimport PyObject
from libc.stdint cimport uint32_t
from libc.string cimport memchr, memcmp, memcpy

cimport cython

cimport twodelta._io.json_syntax as syntax
from twodelta._io.json_syntax cimport Text

cdef enum:
    MOST_COLUMNS = 65536
    RECORDS_PER_STRETCH = 4096  # between looks at Ctrl-C

cdef struct Buffer:
    char* bytes
    size_t size, room

cdef struct Members:
    Buffer text
    Py_ssize_t last_column  # counted from 1


cdef inline int append(Buffer* buffer, const void* more, size_t size) except -1:
    """There is always room for one more byte."""
    cdef char* larger
    if buffer.size + size >= buffer.room:
        larger = <char*>PyMem_Realloc(buffer.bytes, 3 * (buffer.size + size) // 2 + 16)
        if larger == NULL:
            raise MemoryError()
        buffer.bytes, buffer.room = larger, 3 * (buffer.size + size) // 2 + 16
    memcpy(buffer.bytes + buffer.size, more, size)
    buffer.size += size
    return 0


cdef inline int append_value(Buffer* buffer, Text value, size_t size) except -1:
    append(buffer, value, size)
    buffer.bytes[buffer.size] = c","
    buffer.size += 1
    return 0


cdef bytes emptied(Buffer* buffer):
    content = PyBytes_FromStringAndSize(buffer.bytes, buffer.size)
    PyMem_Free(buffer.bytes)
    buffer[0] = Buffer(NULL, 0, 0)
    return content


cdef inline Text past_blanks(Text at) noexcept:
    return syntax.past_blanks(at, True)


@cython.final
cdef class TextColumn:
    cdef Text key  # in its quotes
    cdef size_t key_size
    cdef Buffer values, positions  # no positions are kept until a record lacks it
    cdef uint32_t n_values, n_records  # the second counts up to the last that has it
    cdef PyObject* follower  # the column that came next in the latest record

    def __dealloc__(self):
        PyMem_Free(self.values.bytes)
        PyMem_Free(self.positions.bytes)

    cdef inline int add(self, uint32_t record, Text start, Text stop) except -1:
        cdef uint32_t earlier
        if record != self.n_values:
            if self.positions.size == 0:
                for earlier in range(self.n_values):
                    append(&self.positions, &earlier, 4)
            append(&self.positions, &record, 4)
        append_value(&self.values, start, stop - start)
        self.n_values, self.n_records = self.n_values + 1, record + 1
        return 0


@cython.final
cdef class TextTable:
    """A list of objects, or a list of such lists."""

    cdef dict by_key
    cdef TextColumn first  # stands before each record's first column
    cdef Text end  # of the whole text
    cdef readonly uint32_t n_records
    cdef readonly list lengths  # of the inner lists
    # For each key as it is spelt: its values between commas, and their records as uint32. Those
    # are empty if they are the first ones.
    cdef readonly dict columns
    cdef readonly set in_every_record  # keys

    def __cinit__(self):
        self.by_key, self.first, self.lengths = {}, TextColumn(), []

    cdef PyObject* column_at(self, Text at) except? NULL:
        cdef Text stop = syntax.past_string(at)
        cdef TextColumn column
        if stop == NULL or len(self.by_key) > MOST_COLUMNS:
            return NULL
        key = at[:stop - at]
        column = self.by_key.get(key)
        if column is None:
            column = self.by_key[key] = TextColumn()
            column.key, column.key_size = at, stop - at
        return <PyObject*>column

    cdef inline Text past_record(self, Text at) except? NULL:
        cdef PyObject* column = <PyObject*>self.first
        cdef PyObject** expected
        cdef Text start
        if at[0] != c"{":
            return NULL
        at = past_blanks(at + 1)
        while at != NULL and at[0] != c"}":
            expected = &(<TextColumn>column).follower
            if expected[0] == NULL or not self.is_key_of(<TextColumn>expected[0], at):
                expected[0] = self.column_at(at)
            column = expected[0]
            if column == NULL or (<TextColumn>column).n_records > self.n_records:
                return NULL  # the second means that this record has the key twice
            start = syntax.past_colon(at + (<TextColumn>column).key_size, True)
            at = syntax.past_value(start, 0, True) if start != NULL else NULL
            if at != NULL:
                (<TextColumn>column).add(self.n_records, start, at)
            at = syntax.past_separator(at, c"}")
        self.n_records += 1
        if self.n_records % RECORDS_PER_STRETCH == 0:
            PyErr_CheckSignals()
        return at + 1 if at != NULL else NULL

    cdef inline bint is_key_of(self, TextColumn column, Text at) noexcept:
        cdef size_t size = column.key_size
        return size <= <size_t>(self.end - at) and memcmp(at, column.key, size) == 0

    cdef Text past_list(self, Text at, bint is_of_lists) except? NULL:
        cdef uint32_t before
        if at[0] != c"[":
            return NULL
        at = past_blanks(at + 1)
        while at != NULL and at[0] != c"]":
            if is_of_lists:
                before = self.n_records
                at = self.past_list(at, False)
                self.lengths.append(self.n_records - before)
            else:
                at = self.past_record(at)
            at = syntax.past_separator(at, c"]")
        return at + 1 if at != NULL else NULL

    cdef int finish(self) except -1:
        cdef TextColumn column
        self.columns, self.in_every_record = {}, set()
        for key, column in self.by_key.items():
            if column.n_values == self.n_records:
                self.in_every_record.add(key)
            column.values.size -= 1 if column.n_values else 0  # the last comma
            self.columns[key] = emptied(&column.values), emptied(&column.positions)
        self.by_key = {}
        return 0


def split_graph(bytes text not None):
    """For each key as it is spelt, a TextTable of nodes or edges, or else the value's text.

    None to decline.
    """
    cdef Text whole = <Text><const char*>text  # which ends in a zero byte
    cdef Text start, at = past_blanks(whole)
    cdef TextTable table
    parts = {}
    if at[0] != c"{" or len(text) >> 31:
        return None
    at = past_blanks(at + 1)
    while at != NULL and at[0] != c"}":
        start, at = at, syntax.past_string(at)
        if at == NULL:
            return None
        key, start = start[:at - start], syntax.past_colon(at, True)
        if start == NULL or b"\\" in key or len(parts) > MOST_COLUMNS:
            return None
        if key in (b'"nodes"', b'"adjacency"', b'"links"', b'"edges"'):
            table = parts[key] = TextTable()
            table.end = whole + len(text)
            at = table.past_list(start, key == b'"adjacency"')
            table.finish()
        else:
            at = syntax.past_value(start, 0, True)
            parts[key] = None if at == NULL else start[:at - start]
        at = syntax.past_separator(at, c"}")
    return parts if at != NULL and past_blanks(at + 1) == whole + len(text) else None


cdef inline Text past_listed(Text at, Text end) noexcept:
    """One of the values, between commas, that a TextTable has passed over before."""
    cdef Text stop
    if at[0] in b'"[{':
        stop = syntax.past_value(at, 0, True)
    else:
        stop = <Text>memchr(at, c",", end - at)
    return end if stop == NULL else stop


cdef inline int append_member(Buffer* buffer, bytes key, Text start, Text stop) except -1:
    append(buffer, <const char*>key, len(key))
    if start[0] == c"N":  # stricter parsers refuse NaN
        return append_value(buffer, <Text>b"null", 4)
    return append_value(buffer, start, stop - start)


def members_of(dict columns not None, const Py_ssize_t[::1] targets not None):
    """From a TextTable's columns, keys and values as JSON, each pair with a comma.

    Record i's go to item `targets[i]` of the list. Where several have a key, the first counts.
    """
    cdef Py_ssize_t i, record, target, column = 0, n_targets = 0
    cdef bytes key, values, positions
    cdef Text at, stop, end
    for i in range(targets.shape[0]):
        if targets[i] < 0:
            raise ValueError("A target is negative.")
        n_targets = max(n_targets, targets[i] + 1)
    cdef Members* members = <Members*>PyMem_Calloc(n_targets, sizeof(Members))
    if members == NULL:
        raise MemoryError()
    try:
        for key, (values, positions) in columns.items():
            key, column, i, at = key + b":", column + 1, 0, <Text><const char*>values
            end = at + len(values)
            while at < end:
                stop = past_listed(at, end)
                record = (<uint32_t*><char*>positions)[i] if 4 * i < len(positions) else i
                if record >= targets.shape[0]:
                    raise ValueError("A column has more values than there are records.")
                target = targets[record]
                if members[target].last_column != column:
                    members[target].last_column = column
                    append_member(&members[target].text, key, at, stop)
                at, i = stop + 1, i + 1
            PyErr_CheckSignals()
        return [emptied(&members[i].text) for i in range(n_targets)]
    finally:
        for i in range(n_targets):
            PyMem_Free(members[i].text.bytes)
        PyMem_Free(members)


cdef inline int append_item(Buffer* buffer, list items, Py_ssize_t index) except -1:
    if not 0 <= index < len(items):
        raise IndexError("There are no members for that record.")
    cdef bytes item = items[index]
    return append(buffer, <const char*>item, len(item))


cdef inline int close(Buffer* buffer, char bracket) except -1:
    """In place of any last comma, and with a comma after it."""
    buffer.size -= buffer.bytes[buffer.size - 1] == c","
    return append_value(buffer, <Text>&bracket, 1)


def lists_of_objects(
    list firsts not None,
    list lasts not None,
    const Py_ssize_t[:, ::1] pairs not None,
    const Py_ssize_t[::1] lengths not None,
):
    """JSON lists of these lengths, between commas, of an object for each pair (i, j).

    It has `firsts[i]` and then `lasts[j]`, which are from `members_of`.
    """
    cdef Buffer text = Buffer(NULL, 0, 0)
    cdef Py_ssize_t i, _, at = 0
    try:
        for i in range(lengths.shape[0]):
            if not 0 <= lengths[i] <= pairs.shape[0] - at or pairs.shape[1] != 2:
                raise ValueError("There are too few pairs for those lengths.")
            append(&text, b"[", 1)
            for _ in range(lengths[i]):
                append(&text, b"{", 1)
                append_item(&text, firsts, pairs[at, 0])
                append_item(&text, lasts, pairs[at, 1])
                close(&text, c"}")
                at += 1
                if at % RECORDS_PER_STRETCH == 0:
                    PyErr_CheckSignals()
            close(&text, c"]")
        return PyBytes_FromStringAndSize(text.bytes, max(<Py_ssize_t>text.size - 1, 0))
    finally:
        PyMem_Free(text.bytes)


def with_spaces(bytes text not None):
    """Sound JSON, with the space after each comma and colon that `json.dumps` gives by default."""
    cdef bytes room = PyBytes_FromStringAndSize(NULL, 2 * len(text))
    cdef const char* at = text
    cdef const char* end = at + len(text)
    cdef char* start = room
    cdef char* out = start
    cdef bint is_in_string = False, is_escaped = False
    cdef char byte
    with nogil:
        while at < end:
            byte = at[0]
            is_in_string ^= (byte == c'"') & (not is_escaped)
            is_escaped = (byte == c"\\") & (not is_escaped)
            out[0], out[1] = byte, c" "
            at += 1
            out += 1 + (((byte == c",") | (byte == c":")) & (at[0] != c" ") & (not is_in_string))
    return room[:out - start]
