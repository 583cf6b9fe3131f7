"""The fixed bytes that open an encoded column."""

import itertools
import struct
from dataclasses import dataclass
from typing import Any

import numpy as np

from twodelta._kernels.crc32c import crc32c
from twodelta.errors import FormatError, TruncatedError
from twodelta.integers._codec import BLOCK, ENTRY

_MAGIC = b"\x89TDI"
_VERSION = 1
_FIELDS = struct.Struct("<4sB3sBQQ")  # magic, version, dtype, sorted, count, size
HEADER_SIZE = _FIELDS.size + 4

_ALL_DTYPES = [np.dtype("".join(code)) for code in itertools.product("<>", "iu", "1248")]
_DTYPES = {dtype.str.encode(): dtype for dtype in _ALL_DTYPES}

# No method does better than the four width bytes of a group of 256.
_MOST_VALUES_PER_BYTE = 64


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


def pack_header(info: Info) -> bytes:
    dtype = info.dtype.str.encode()
    fields = _FIELDS.pack(_MAGIC, _VERSION, dtype, info.sorted, info.count, info.size)
    return fields + _checksum(fields)


def parse_header(data: memoryview) -> Info:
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
