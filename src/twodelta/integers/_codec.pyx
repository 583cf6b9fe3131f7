"""The compiled face of the integer codecs. Each call does one short piece of work.

Values come and go as bytes that hold aligned, native 32-bit or 64-bit lanes.
"""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memset

cimport twodelta.integers._kernels as c

from twodelta.errors import FormatError, TruncatedError

BLOCK = c.TDI_BLOCK
ENTRY = c.TDI_ENTRY

cdef dict FAULTS = {
    c.TDI_ENDS_EARLY: "ends too soon",
    c.TDI_BIG_NUMBER: "holds a number too large for its type",
    c.TDI_BAD_WIDTH: "has a bit width that its type cannot have",
    c.TDI_BAD_METHOD: "names an unknown method",
    c.TDI_LEFT_OVER: "has bytes left over",
    c.TDI_BAD_OFFSET: "has an impossible place in the index",
    c.TDI_BAD_CHECKSUM: "fails its checksum",
    c.TDI_OUT_OF_ORDER: "is out of order in a column marked as sorted",
}

cdef int level = c.td_default_level()
c.td_prepare_crc()
c.tdi_prepare_lanes()


def levels():
    """The names of the instruction sets that can run here."""
    return [c.td_level_name(i).decode() for i in range(c.TD_LEVELS) if c.td_level_available(i)]


def use_level(name):
    """Switch to one of `levels()`, and return the name of the one that was in use."""
    global level
    before = c.td_level_name(level).decode()
    available = [i for i in range(c.TD_LEVELS) if c.td_level_available(i)]
    level = available[levels().index(name)]
    return before


cdef class Scratch:
    cdef uint8_t* bytes

    def __cinit__(self, size_t size):
        self.bytes = <uint8_t*>PyMem_Malloc(size)
        if self.bytes == NULL:
            raise MemoryError

    def __dealloc__(self):
        PyMem_Free(self.bytes)


cdef class ColumnEncoder:
    """Makes a column's blocks piece by piece, and fills in its index."""

    cdef c.tdi_encoder state
    cdef readonly bytearray index

    def __cinit__(self, dtype, int method, size_t blocks, size_t index_at):
        self.index = bytearray(blocks * c.TDI_ENTRY)
        self.state.format = c.tdi_format_for(level, dtype.itemsize, dtype.kind == "i")
        self.state.method = method
        self.state.sorted = True
        self.state.index = self.index
        self.state.offset = index_at + len(self.index)

    @property
    def sorted(self):
        return self.state.sorted

    def encode(self, const uint8_t[::1] lanes):
        """The next blocks, or None if the method needs an order that the values lack."""
        cdef size_t n = lanes.shape[0] // c.tdi_lane_size(&self.state.format)
        cdef uint64_t start = self.state.offset
        cdef Scratch out = Scratch(c.tdi_bound(n))
        cdef c.tdi_status status
        with nogil:
            status = c.tdi_encode(&self.state, &lanes[0], n, out.bytes)
        return out.bytes[:self.state.offset - start] if status == c.TDI_OK else None


cdef class EncodedColumn:
    """The blocks of a column whose header has been checked."""

    cdef const uint8_t[::1] data
    cdef Scratch scratch
    cdef c.tdi_column state
    cdef c.tdi_cursor cursor

    def __cinit__(self, const uint8_t[::1] data, dtype, size_t count, size_t index_at):
        self.data = data
        self.scratch = Scratch(c.TDI_BLOCK * sizeof(uint64_t))
        self.state.format = c.tdi_format_for(level, dtype.itemsize, dtype.kind == "i")
        self.state.data = &data[0]
        self.state.index = &data[0] + index_at
        self.state.size = data.shape[0]
        self.state.count = count
        self.state.blocks = (count + c.TDI_BLOCK - 1) // c.TDI_BLOCK
        self.state.scratch = <uint64_t*>self.scratch.bytes
        self.rewind()

    def decode(self, size_t start, uint8_t[::1] lanes):
        """Fill `lanes` with the values from `start` on."""
        cdef size_t stop = start + lanes.shape[0] // c.tdi_lane_size(&self.state.format)
        cdef c.tdi_status status
        with nogil:
            status = c.tdi_decode(&self.state, start, stop, &lanes[0])
        check_block(status, &self.state)

    def sum_of_keys(self, size_t start, size_t stop):
        cdef uint64_t[2] halves
        cdef c.tdi_status status
        with nogil:
            status = c.tdi_sum(&self.state, start, stop, halves)
        check_block(status, &self.state)
        return (<object>halves[1] << 32) + halves[0]

    def extreme_keys(self, size_t start, size_t stop):
        cdef uint64_t[2] keys
        cdef c.tdi_status status
        with nogil:
            status = c.tdi_extremes(&self.state, start, stop, keys)
        check_block(status, &self.state)
        return keys[0], keys[1]

    def rewind(self):
        """Start a series of searches."""
        memset(&self.cursor, 0, sizeof(self.cursor))
        self.cursor.column = &self.state

    def search(self, const uint64_t[::1] keys, int64_t[::1] out):
        """Find where keys would go. They must ascend, from call to call too, until a rewind."""
        cdef c.tdi_status status
        with nogil:
            status = c.tdi_search(&self.cursor, &keys[0], keys.shape[0], &out[0])
        check_block(status, &self.state)


def intersect(EncodedColumn a, EncodedColumn b):
    """Yield the values in both columns as 64-bit lanes, in pieces that may be empty."""
    cdef c.tdi_intersection both
    cdef Scratch out = Scratch(c.TDI_BLOCK * sizeof(uint64_t))
    cdef size_t count
    cdef c.tdi_status status
    memset(&both, 0, sizeof(both))
    both.sides[0].column = &a.state
    both.sides[1].column = &b.state
    while not both.done:
        with nogil:
            status = c.tdi_intersect(&both, <uint64_t*>out.bytes, &count)
        check_block(status, both.moving)
        yield out.bytes[:count * sizeof(uint64_t)]


cdef int check_block(c.tdi_status status, const c.tdi_column* column) except -1:
    if status == c.TDI_OK:
        return 0
    first = column.number * c.TDI_BLOCK
    last = min(first + c.TDI_BLOCK, column.count) - 1
    raise FormatError(
        f"The integer column is damaged at byte {column.offset:,}: the block of values "
        f"{first:,} to {last:,} {FAULTS[status]}.",
        remedy="Use another copy, or read other values with start= and stop=.",
        offset=column.offset,
        sample=first,
    )


def page_header(size_t bits, uint64_t count, int64_t first):
    """What comes before the groups of a DELTA_BINARY_PACKED page."""
    cdef uint8_t[32] out
    cdef size_t size = c.tdi_put_varint(out, c.TDI_MINIBLOCKS * bits)
    size += c.tdi_put_varint(&out[size], c.TDI_MINIBLOCKS)
    size += c.tdi_put_varint(&out[size], count)
    size += c.tdi_put_signed(&out[size], first)
    return out[:size]


def page_groups(const uint8_t[::1] lanes, size_t itemsize):
    """The deltas from each value to the next, in groups."""
    cdef const c.tdi_lane* lane = c.tdi_lane_for(level, itemsize)
    cdef size_t size, n = lanes.shape[0] // itemsize - 1
    cdef Scratch out = Scratch(c.tdi_bound(n))
    with nogil:
        size = lane.put_deltas(&lanes[0], n, out.bytes)
    return out.bytes[:size]


cdef class Page:
    """A DELTA_BINARY_PACKED page. The caller checks the header's numbers before decoding."""

    cdef const uint8_t[::1] data
    cdef const c.tdi_lane* lane
    cdef c.tdi_reader src
    cdef uint64_t last
    cdef readonly uint64_t group, miniblocks, count
    cdef readonly int64_t first

    def __cinit__(self, const uint8_t[::1] data, size_t itemsize):
        self.data = data
        self.lane = c.tdi_lane_for(level, itemsize)
        self.src.at = &data[0]
        self.src.end = self.src.at + data.shape[0]
        self.check(c.tdi_take_varint(&self.src, &self.group))
        self.check(c.tdi_take_varint(&self.src, &self.miniblocks))
        self.check(c.tdi_take_varint(&self.src, &self.count))
        self.check(c.tdi_take_signed(&self.src, self.lane.bits, &self.last))
        self.first = <int64_t>self.last

    def decode(self, uint8_t[::1] lanes):
        """Fill `lanes` with the next values after the first: whole groups, or all that are left."""
        cdef size_t n = lanes.shape[0] // (self.lane.bits // 8)
        cdef size_t miniblock = self.group // self.miniblocks
        cdef c.tdi_status status
        with nogil:
            status = self.lane.take_sums(
                &self.src, self.miniblocks, miniblock, True, n, &self.last, &lanes[0]
            )
        self.check(status)

    cdef int check(self, c.tdi_status status) except -1:
        if status == c.TDI_OK:
            return 0
        offset = self.src.at - &self.data[0]
        raise (TruncatedError if status == c.TDI_ENDS_EARLY else FormatError)(
            f"The Parquet page {FAULTS[status]}, at byte {offset:,}.",
            remedy="Check that it is the whole, uncompressed DELTA_BINARY_PACKED body of an "
            f"int{self.lane.bits} column.",
            offset=offset,
        )
