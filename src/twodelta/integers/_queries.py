"""Answers from encoded columns, which are decoded a block at a time.

The kernels work on keys: values plus 2**63 if the dtype is signed, so that all order as uint64.
"""

import builtins
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta.integers import _codec
from twodelta.integers._arrays import Bytes, Integers, as_integers, pieces
from twodelta.integers._columns import Info, open_column

# Ctrl-C waits for a sort or a compiled call, in which each key may cost a block.
_KEYS_PER_SORT = 2**21
_KEYS_PER_CALL = 4096


def _key_of_zero(header: Info) -> int:
    return 2**63 if header.dtype.kind == "i" else 0


def sum(data: Bytes, *, start: int = 0, stop: int | None = None) -> int:
    """The exact sum of `values[start:stop]`. It never wraps."""
    column, header = open_column(data)
    wanted = range(header.count)[start:stop]
    keys = builtins.sum(column.sum_of_keys(*piece) for piece in pieces(wanted.start, wanted.stop))
    return keys - len(wanted) * _key_of_zero(header)


def _extremes(data: Bytes, start: int, stop: int | None) -> list[int]:
    """Candidates for the least and the greatest value."""
    column, header = open_column(data)
    wanted = range(header.count)[start:stop]
    if not wanted:
        raise ValueError(f"The range holds none of the column's {header.count:,} values.")
    return [
        key - _key_of_zero(header)
        for piece in pieces(wanted.start, wanted.stop)
        for key in column.extreme_keys(*piece)
    ]


def min(data: Bytes, *, start: int = 0, stop: int | None = None) -> int:
    """The least of `values[start:stop]`. An empty range raises ValueError."""
    return builtins.min(_extremes(data, start, stop))


def max(data: Bytes, *, start: int = 0, stop: int | None = None) -> int:
    """The greatest of `values[start:stop]`. An empty range raises ValueError."""
    return builtins.max(_extremes(data, start, stop))


def _open_sorted(data: Bytes, name: str) -> tuple[_codec.EncodedColumn, Info]:
    column, header = open_column(data)
    if not header.sorted:
        raise ValueError(f"The values in {name} are not sorted. Sort them before encoding.")
    return column, header


def _keys(values: Integers, shift: int) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
    """values + shift, raised to 0 if below it, and which of them are above any key."""
    wide = values.astype(f"{values.dtype.kind}8", copy=False)
    limits, scalar = np.iinfo(wide.dtype), wide.dtype.type
    raised = np.maximum(wide, scalar(builtins.max(-shift, limits.min)))
    above = wide > scalar(builtins.min(2**64 - 1 - shift, limits.max))
    return raised.view(np.uint64) + np.uint64(shift), above


def _find(column: _codec.EncodedColumn, keys: NDArray[np.uint64]) -> NDArray[np.int64]:
    """Seek the keys in order, so that no block is decoded twice."""
    order = np.argsort(keys)
    found, positions = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    column.rewind()
    for low, high in pieces(0, len(keys), _KEYS_PER_CALL):
        column.search(keys[order[low:high]], found[low:high])
    positions[order] = found
    return positions


@overload
def search(
    data: Bytes, values: int | np.integer[Any], *, side: Literal["left", "right"] = "left"
) -> int: ...
@overload
def search(
    data: Bytes, values: ArrayLike, *, side: Literal["left", "right"] = "left"
) -> NDArray[np.int64]: ...
def search(
    data: Bytes, values: ArrayLike, *, side: Literal["left", "right"] = "left"
) -> int | NDArray[np.int64]:
    """Where `values` would be inserted in a sorted column, as `numpy.searchsorted` has it.

    One integer gives an int, and an array gives an array of the same shape.
    """
    if side not in ("left", "right"):
        raise ValueError(f"side must be 'left' or 'right', not {side!r}.")
    column, header = _open_sorted(data, "the column")
    wanted = as_integers(values)
    flat, positions = wanted.ravel(), np.empty(wanted.size, np.int64)
    # To the right of a value is to the left of the next one.
    shift = _key_of_zero(header)
    if side == "right":
        shift += 1
    for low, high in pieces(0, len(flat), _KEYS_PER_SORT):
        keys, above = _keys(flat[low:high], shift)
        positions[low:high] = np.where(above, header.count, _find(column, keys))
    return positions.reshape(wanted.shape) if wanted.ndim else int(positions[0])


def intersect(a: Bytes, b: Bytes) -> Integers:
    """The distinct values that are in both of two sorted columns, sorted, in `a`'s dtype."""
    first, header = _open_sorted(a, "the first column")
    second, _ = _open_sorted(b, "the second column")
    common = bytearray()
    for lanes in _codec.intersect(first, second):
        common += lanes
    return np.frombuffer(common, f"{header.dtype.kind}8").astype(header.dtype, copy=False)
