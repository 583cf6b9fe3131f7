"""Just enough of Parquet's Thrift framing to pass page bodies to and from pyarrow."""

import io
import struct

import pytest
from integers.oracle import varint, zigzag

I32, I64, BINARY, LIST, STRUCT = 5, 6, 8, 9, 12
DELTA_BINARY_PACKED, RLE = 5, 3


def pyarrow():
    """Skips the calling test where pyarrow is missing."""
    return pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")


def read_number(file):
    x = shift = 0
    while True:
        byte = file.read(1)[0]
        x |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            return x >> 1


def read_struct(file):
    fields, number = {}, 0
    while byte := file.read(1)[0]:
        number += byte >> 4
        fields[number] = {I32: read_number, STRUCT: read_struct}[byte & 15](file)
    return fields


def pages_from_pyarrow(values):
    """The (count, body) of each page in the file that pyarrow writes."""
    pa, pq = pyarrow()
    schema = pa.schema([pa.field("v", pa.from_numpy_dtype(values.dtype), nullable=False)])
    file = io.BytesIO()
    pq.write_table(
        pa.table([values], schema=schema),
        file,
        use_dictionary=False,
        column_encoding="DELTA_BINARY_PACKED",
        compression="none",
        write_statistics=False,
        data_page_version="1.0",
    )
    file.seek(4)
    pages = []
    while sum(count for count, _ in pages) < len(values):
        header = read_struct(file)
        assert header[5][2] == DELTA_BINARY_PACKED
        pages.append((header[5][1], file.read(header[3])))
    return pages


def thrift(kind, value):
    if kind == STRUCT:
        out, before = b"", 0
        for number, (inner, item) in value.items():
            out += bytes([(number - before) << 4 | inner]) + thrift(inner, item)
            before = number
        return out + b"\0"
    if kind == LIST:
        inner, *items = value
        return bytes([len(items) << 4 | inner]) + b"".join(thrift(inner, x) for x in items)
    return varint(len(value)) + value if kind == BINARY else zigzag(value)


def read_with_pyarrow(body, count, itemsize):
    """Make `body` the one page of a file, and have pyarrow read it."""
    pa, pq = pyarrow()
    kind, name = (I32, itemsize // 4), b"v"
    about = {1: (I32, count), 2: (I32, DELTA_BINARY_PACKED), 3: (I32, RLE), 4: (I32, RLE)}
    header = {1: (I32, 0), 2: (I32, len(body)), 3: (I32, len(body)), 5: (STRUCT, about)}
    page = thrift(STRUCT, header) + body
    rows, size = (I64, count), (I64, len(page))
    chunk = {1: kind, 2: (LIST, [I32, DELTA_BINARY_PACKED]), 3: (LIST, [BINARY, name])}
    chunk |= {4: (I32, 0), 5: rows, 6: size, 7: size, 9: (I64, 4)}
    row_group = {1: (LIST, [STRUCT, {2: (I64, 4), 3: (STRUCT, chunk)}]), 2: size, 3: rows}
    schema = [
        STRUCT,
        {4: (BINARY, b"root"), 5: (I32, 1)},
        {1: kind, 3: (I32, 0), 4: (BINARY, name)},
    ]
    footer = thrift(
        STRUCT, {1: (I32, 1), 2: (LIST, schema), 3: rows, 4: (LIST, [STRUCT, row_group])}
    )
    file = b"PAR1" + page + footer + struct.pack("<I", len(footer)) + b"PAR1"
    return pq.ParquetFile(pa.BufferReader(file)).read(use_threads=False)["v"].to_numpy()
