"""Integer columns: any bytes give a FormatError, or values on which every reader agrees."""

import struct

import google_crc32c
import numpy as np

from twodelta import integers
from twodelta.errors import FormatError
from twodelta.integers import _codec
from twodelta.integers._columns import HEADER_SIZE, block_count

DTYPES = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]


def repaired(data: bytes) -> bytes:
    """`data` with the size, the first offset and the checksums that get it to the decoders."""
    if len(data) < HEADER_SIZE:
        return data
    fields = b"\x89TDI\1" + data[5:17] + struct.pack("<Q", len(data))
    out = bytearray(fields + struct.pack("<I", google_crc32c.value(fields)) + data[HEADER_SIZE:])
    first = HEADER_SIZE + _codec.ENTRY * block_count(int.from_bytes(data[9:17], "little"))
    if HEADER_SIZE < first <= len(data):
        entries = range(HEADER_SIZE, first, _codec.ENTRY)
        edges = [first, *(struct.unpack_from("<Q", data, at)[0] for at in entries[1:]), len(data)]
        for number, at in enumerate(entries):
            start, end = edges[number : number + 2]
            covered = struct.pack("<QQQ", number, start, end) + data[start:end]
            struct.pack_into("<QI", out, at, start, google_crc32c.value(covered))
    return bytes(out)


def answer(function, *args, **options):
    """What a function gives, or None for a FormatError."""
    try:
        return np.asarray(function(*args, **options)).tolist()
    except FormatError:
        return None


def check_readers(data: bytes) -> list[int] | None:
    values = answer(integers.decode, data)
    if values:
        assert answer(integers.decode, data, start=len(values) // 3) == values[len(values) // 3 :]
        for ours, builtin in [(integers.sum, sum), (integers.min, min), (integers.max, max)]:
            assert ours(data) == builtin(values)
    try:
        marked_sorted = integers.info(data).sorted
    except FormatError:
        marked_sorted = False
    if marked_sorted:
        # Whatever the blocks hold, these must end and stay inside their buffers.
        wanted = values[len(values) // 2] if values else 0
        found = answer(integers.search, data, wanted), answer(integers.intersect, data, data)
        if values and values == sorted(values):
            assert found == (values.index(wanted), sorted(set(values)))
    return values


def check_writer(data: bytes) -> bytes:
    """Encode the bytes themselves, with a dtype and a method that they choose."""
    dtype = np.dtype(DTYPES[len(data) % len(DTYPES)])
    values = np.frombuffer(data, dtype, len(data) // dtype.itemsize)
    method = integers.METHODS[sum(data) % len(integers.METHODS)]
    values = np.unique(values) if method == "gaps" else values
    encoded = integers.encode(values, method=method)
    assert np.array_equal(integers.decode(encoded), values)
    return encoded


def check(data: bytes) -> None:
    answer(integers.decode, data)
    column, results = repaired(data), []
    for level in _codec.levels():
        before = _codec.use_level(level)
        try:
            results.append((check_readers(column), check_writer(data)))
        finally:
            _codec.use_level(before)
    assert all(result == results[0] for result in results)


def seeds() -> list[bytes]:
    rng = np.random.default_rng(0)
    found = [integers.encode([]), integers.encode(np.arange(2 * _codec.BLOCK + 9))]
    for dtype, n in [("i1", 5), ("u2", 150), ("i4", 400), ("u8", 70), ("i8", 600)]:
        values = np.unique(rng.integers(0, np.iinfo(dtype).max, n, dtype) >> 3)
        found += [integers.encode(values, method=method) for method in integers.METHODS]
    return found
