"""Encoding and decoding columns, and the fixed bytes that open one."""

import itertools
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from twodelta._kernels.crc32c import crc32c
from twodelta.errors import FormatError, TruncatedError
from twodelta.integers._arrays import (
    Bytes,
    Integers,
    as_bytes,
    as_column,
    destination,
    lanes_into,
    lanes_of,
    pieces,
)
from twodelta.integers._codec import BLOCK, ENTRY, ColumnEncoder, EncodedColumn

_MAGIC = b"\x89TDI"
_VERSION = 1
_FIELDS = struct.Struct("<4sB3sBQQ")  # magic, version, dtype, sorted, count, size
HEADER_SIZE = _FIELDS.size + 4

_ALL_DTYPES = [np.dtype("".join(code)) for code in itertools.product("<>", "iu", "1248")]
_DTYPES = {dtype.str.encode(): dtype for dtype in _ALL_DTYPES}

# No method does better than the four width bytes of a group of 256.
_MOST_VALUES_PER_BYTE = 64

# In the order of their numbers in lanes.h.
METHODS = ("plain", "packed", "gaps", "packed2", "d4", "varint", "varint2", "auto")


@dataclass(frozen=True)
class Info:
    """What a column's header says.

    `count` values of `dtype` take `size` bytes, header included. They are `sorted` if none is
    less than the one before it.
    """

    __module__ = "twodelta.integers"

    count: int
    dtype: np.dtype[Any]
    sorted: bool
    size: int


def block_count(count: int) -> int:
    return (count + BLOCK - 1) // BLOCK


def _checksum(fields: bytes) -> bytes:
    return crc32c(fields).to_bytes(4, "little")


def _pack_header(info: Info) -> bytes:
    dtype = info.dtype.str.encode()
    fields = _FIELDS.pack(_MAGIC, _VERSION, dtype, info.sorted, info.count, info.size)
    return fields + _checksum(fields)


def _parse_header(data: memoryview) -> Info:
    """Check the header, and nothing after it."""
    head = data[:HEADER_SIZE].tobytes()
    if not _MAGIC.startswith(head[: len(_MAGIC)]):
        raise FormatError(
            "These bytes are not an integer column from twodelta.integers.encode.",
            remedy="For a Parquet page, use decode_parquet.",
            offset=0,
        )
    if len(head) < HEADER_SIZE:
        raise TruncatedError(
            f"The integer column ends at byte {len(head)}, inside its header.",
            remedy="Use a whole copy.",
            offset=len(head),
        )
    fields = head[: _FIELDS.size]
    _, version, dtype, is_sorted, count, size = _FIELDS.unpack(fields)
    if version != _VERSION:
        raise FormatError(
            f"The integer column has version {version}, and this twodelta reads version "
            f"{_VERSION}.",
            remedy="Upgrade twodelta; if it is the newest, the column is damaged.",
            offset=len(_MAGIC),
        )
    if head[_FIELDS.size :] != _checksum(fields):
        raise _bad_header("fails its checksum")
    if dtype not in _DTYPES or is_sorted > 1:
        raise _bad_header(f"has an unknown dtype or order ({dtype!r}, {is_sorted})")
    body = size - HEADER_SIZE - ENTRY * block_count(count)
    if count > _MOST_VALUES_PER_BYTE * body or (body and not count):
        raise _bad_header(f"claims {count:,} values in {size:,} bytes, which cannot be")
    return Info(count, _DTYPES[dtype], bool(is_sorted), size)


def _bad_header(fault: str) -> FormatError:
    return FormatError(
        f"The integer column's header {fault}.", offset=0, remedy="Use another copy."
    )


def encode(values: ArrayLike, *, method: str = "auto") -> bytes:
    """Encode a one-dimensional array of any integer dtype.

    `method` is one of `METHODS`. "auto" gives each block the method that makes it smallest, and
    "packed" (deltas, bit-packed) is the fastest. "gaps" raises ValueError unless the values
    strictly increase; the others take any values, since arithmetic wraps. Floats, booleans and
    dates raise TypeError, and masked values ValueError. Every processor gives the same bytes.
    """
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. Choose from {', '.join(METHODS)}.")
    array = as_column(values)
    encoder = ColumnEncoder(
        array.dtype, METHODS.index(method), block_count(len(array)), HEADER_SIZE
    )
    parts = []
    for start, stop in pieces(0, len(array)):
        blocks = encoder.encode(lanes_of(array[start:stop]))
        if blocks is None:
            raise _not_increasing(array, max(start, 1), stop)
        parts.append(blocks)
    size = HEADER_SIZE + len(encoder.index) + sum(map(len, parts))
    header = _pack_header(Info(len(array), array.dtype, encoder.sorted, size))
    return b"".join([header, encoder.index, *parts])


def _not_increasing(array: Integers, start: int, stop: int) -> ValueError:
    at = start + int(np.argmax(array[start:stop] <= array[start - 1 : stop - 1]))
    return ValueError(
        f"Method 'gaps' needs strictly increasing values, but {array[at]} at position {at:,} "
        f"follows {array[at - 1]}. Use method='auto'."
    )


def info(data: Bytes) -> Info:
    """Read a column's count, dtype, order and size. Only the first 29 bytes are needed."""
    return _parse_header(as_bytes(data))


def open_column(data: Bytes) -> tuple[EncodedColumn, Info]:
    view = as_bytes(data)
    header = _parse_header(view)
    if len(view) < header.size:
        raise TruncatedError(
            f"The integer column ends at byte {len(view):,} of {header.size:,}.",
            remedy="Use a whole copy.",
            offset=len(view),
        )
    if len(view) > header.size:
        raise FormatError(
            f"The integer column ends at byte {header.size:,}, but the data goes on to byte "
            f"{len(view):,}.",
            remedy="Pass the column alone.",
            offset=header.size,
        )
    return EncodedColumn(view, header.dtype, header.count, HEADER_SIZE), header


def decode(
    data: Bytes, *, start: int = 0, stop: int | None = None, out: Integers | None = None
) -> Integers:
    """Decode `values[start:stop]`, reading only the blocks that hold it.

    The result has the dtype that was encoded. It is `out` if that is given, which must have that
    dtype and the range's length. Damage raises FormatError, and may leave `out` partly written.
    The error's `sample` is the first value of the damaged block.
    """
    view = as_bytes(data)
    column, header = open_column(view)
    wanted = range(header.count)[start:stop]
    out = destination(out, len(wanted), header.dtype, view)
    for low, high in pieces(wanted.start, wanted.stop):
        with lanes_into(out[low - wanted.start : high - wanted.start]) as lanes:
            column.decode(low, lanes)
    return out
