"""Parquet's DELTA_BINARY_PACKED encoding, as Encodings.md in apache/parquet-format defines it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from twodelta.errors import FormatError
from twodelta.integers._arrays import (
    PIECE,
    Bytes,
    Integers,
    as_bytes,
    as_column,
    destination,
    lanes_into,
    lanes_of,
    pieces,
)
from twodelta.integers._codec import Page, page_groups, page_header

_MOST_VALUES = 2**31 - 1  # a page header counts them in an int32
_LARGEST_GROUP = 2**20

# With large enough groups, a few bytes are a valid page of billions of values.
_ALWAYS_ALLOWED = 2**22
_ALLOWED_PER_BYTE = 256


def _checked(dtype: np.dtype[Any]) -> np.dtype[Any]:
    if dtype.kind != "i" or dtype.itemsize < 4:
        raise TypeError(
            f"DELTA_BINARY_PACKED holds int32 or int64, not {dtype}. Parquet stores narrower "
            "integers as int32, and unsigned ones as the signed ones with the same bits."
        )
    return dtype


def encode_parquet(values: ArrayLike) -> bytes:
    """Encode int32 or int64 values as the body of a DELTA_BINARY_PACKED page.

    Blocks are pyarrow's: 128 values for int32 and 256 for int64, in four miniblocks.
    """
    array = as_column(values)
    itemsize = _checked(array.dtype).itemsize
    if len(array) > _MOST_VALUES:
        raise ValueError(f"A Parquet page holds at most {_MOST_VALUES:,} values. Split them up.")
    parts = [page_header(8 * itemsize, len(array), int(array[0]) if len(array) else 0)]
    for start, stop in pieces(0, len(array) - 1):
        parts.append(page_groups(lanes_of(array[start : stop + 1]), itemsize))
    return b"".join(parts)


def _check_header(page: Page, allowed: int) -> None:
    if not page.group or page.group % 128 or not page.miniblocks:
        fault = f"blocks of {page.group:,} values in {page.miniblocks:,} miniblocks"
    elif page.group % (32 * page.miniblocks):
        fault = f"{page.miniblocks:,} miniblocks, which do not divide {page.group:,} into 32s"
    elif page.group > _LARGEST_GROUP:
        fault = f"blocks of {page.group:,} values, and the limit is {_LARGEST_GROUP:,}"
    elif page.count > _MOST_VALUES:
        fault = f"{page.count:,} values, and Parquet's limit is {_MOST_VALUES:,}"
    elif page.count > allowed:
        raise FormatError(
            f"The Parquet page claims {page.count:,} values, and the limit for a page of its size "
            f"is {allowed:,}.",
            remedy="If the count is right, pass an array of that length as out=.",
            offset=0,
        )
    else:
        return
    raise FormatError(
        f"The Parquet page claims {fault}.",
        remedy="Check that it is an uncompressed DELTA_BINARY_PACKED body, "
        "with no page header or levels before it.",
        offset=0,
    )


def decode_parquet(data: Bytes, dtype: DTypeLike, *, out: Integers | None = None) -> Integers:
    """Decode the body of a DELTA_BINARY_PACKED page, whose column is int32 or int64.

    The result is `out` if that is given, which must have the dtype and the page's length. Bytes
    after the last value are ignored. The encoding has no checksum, so damage can go unnoticed.
    """
    view, dtype = as_bytes(data), _checked(np.dtype(dtype))
    page = Page(view, dtype.itemsize)
    allowed = max(_ALWAYS_ALLOWED, _ALLOWED_PER_BYTE * len(view))
    _check_header(page, allowed if out is None else _MOST_VALUES)
    out = destination(out, page.count, dtype, view)
    out[:1] = page.first
    for start, stop in pieces(0, page.count - 1, page.group * max(1, PIECE // page.group)):
        with lanes_into(out[start + 1 : stop + 1]) as lanes:
            page.decode(lanes)
    return out
