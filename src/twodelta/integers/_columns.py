"""Encoding and decoding columns."""

import numpy as np
from numpy.typing import ArrayLike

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
from twodelta.integers._codec import ColumnEncoder, EncodedColumn
from twodelta.integers._header import HEADER_SIZE, Info, block_count, pack_header, parse_header

# In the order of their numbers in lanes.h.
METHODS = ("plain", "packed", "gaps", "packed2", "d4", "varint", "varint2", "auto")


def encode(values: ArrayLike, *, method: str = "auto") -> bytes:
    """Encode a one-dimensional array of any integer dtype.

    `method` is one of `METHODS`. "auto" gives each block the method that makes it smallest, and
    "packed" (deltas, bit-packed) is the fastest. "gaps" raises ValueError unless the values
    strictly increase.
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
    header = pack_header(Info(len(array), array.dtype, encoder.sorted, size))
    return b"".join([header, encoder.index, *parts])


def _not_increasing(array: Integers, start: int, stop: int) -> ValueError:
    at = start + int(np.argmax(array[start:stop] <= array[start - 1 : stop - 1]))
    return ValueError(
        f"Method 'gaps' needs strictly increasing values, but {array[at]} at position {at:,} "
        f"follows {array[at - 1]}. Use method='auto'."
    )


def info(data: Bytes) -> Info:
    """Read a column's count, dtype, order and size. Only the first 29 bytes are needed."""
    return parse_header(as_bytes(data))


def open_column(data: Bytes) -> tuple[EncodedColumn, Info]:
    view = as_bytes(data)
    header = parse_header(view)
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


def select(header: Info, start: int, stop: int | None) -> range:
    return range(header.count)[start:stop]


def decode(
    data: Bytes, *, start: int = 0, stop: int | None = None, out: Integers | None = None
) -> Integers:
    """Decode `values[start:stop]`, reading only the blocks that hold it.

    The result has the dtype that was encoded. It is `out` if that is given, which must have that
    dtype and the range's length. Damage raises FormatError, and may leave `out` partly written.
    """
    view = as_bytes(data)
    column, header = open_column(view)
    wanted = select(header, start, stop)
    out = destination(out, len(wanted), header.dtype, view)
    for low, high in pieces(wanted.start, wanted.stop):
        with lanes_into(out[low - wanted.start : high - wanted.start]) as lanes:
            column.decode(low, lanes)
    return out
