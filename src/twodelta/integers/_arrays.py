"""Between the caller's arrays and the kernels' lanes, a piece at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from mmap import mmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta.integers._codec import BLOCK

Bytes: TypeAlias = bytes | bytearray | memoryview | mmap | NDArray[np.uint8]
Integers: TypeAlias = NDArray[np.integer[Any]]

# Values to a compiled call. Ctrl-C is seen between calls, and no conversion is larger than this.
PIECE = 16 * BLOCK


def as_bytes(data: Bytes) -> memoryview:
    view = memoryview(data)  # type: ignore[arg-type, unused-ignore]
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


def as_integers(values: ArrayLike) -> Integers:
    """`values` as an integer array, of any shape. An array is not copied."""
    if hasattr(values, "mask") and np.ma.is_masked(values):
        raise ValueError("Some values are masked, and a mask cannot be stored. Fill them first.")
    array = np.asarray(values)
    if array.dtype.kind == "f" and isinstance(values, list | tuple | range):
        # NumPy makes floats of an empty list, and of integers on both sides of 2**63.
        exact = np.asarray(values, dtype=object)
        if all(isinstance(x, int | np.integer) for x in exact.flat):
            low, high = int(exact.min(initial=0)), int(exact.max(initial=0))
            if low >= 0 or high < 2**63:
                return exact.astype(np.int64 if high < 2**63 else np.uint64)
    if array.dtype.kind not in "iu":
        raise TypeError(
            f"The values must be integers that fit int64 or uint64, but NumPy reads them as "
            f"{array.dtype}. Convert them first, for instance with .astype('int64')."
        )
    return array


def as_column(values: ArrayLike) -> Integers:
    array = as_integers(values)
    if array.ndim != 1:
        raise ValueError(
            f"The values must have one dimension, not shape {array.shape}. "
            "Encode each column apart, or .ravel() them."
        )
    return array


def destination(
    out: Integers | None, count: int, dtype: np.dtype[Any], data: memoryview
) -> Integers:
    """A new array, or `out` if it can take exactly what `data` decodes to."""
    if out is None:
        return np.empty(count, dtype)
    if not isinstance(out, np.ndarray) or out.dtype != dtype:
        found = out.dtype if isinstance(out, np.ndarray) else type(out).__name__
        raise TypeError(f"out must be a NumPy array of {dtype}, not {found}.")
    if out.shape != (count,):
        raise ValueError(f"out must have shape ({count},), not {out.shape}.")
    if not out.flags.writeable:
        raise ValueError("out is read-only. Pass an array that can be written.")
    if np.shares_memory(out, np.asarray(data)):
        raise ValueError("out overlaps the encoded bytes. Pass a separate array.")
    return out


def pieces(start: int, stop: int, size: int = PIECE) -> Iterator[tuple[int, int]]:
    """Cut a range at the multiples of `size`."""
    while start < stop:
        end = min(start - start % size + size, stop)
        yield start, end
        start = end


def _lane(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(f"{dtype.kind}{max(dtype.itemsize, 4)}")


def _holds_lanes(piece: Integers) -> bool:
    dtype, flags = piece.dtype, piece.flags
    return dtype.itemsize >= 4 and dtype.isnative and flags.c_contiguous and flags.aligned


def lanes_of(piece: Integers) -> NDArray[np.uint8]:
    """The values as the kernels read them."""
    return (piece if _holds_lanes(piece) else piece.astype(_lane(piece.dtype))).view(np.uint8)


@contextmanager
def lanes_into(piece: Integers) -> Iterator[NDArray[np.uint8]]:
    """Room for the kernels to write values that end up in `piece`."""
    lanes = piece if _holds_lanes(piece) else np.empty(len(piece), _lane(piece.dtype))
    yield lanes.view(np.uint8)
    if lanes is not piece:
        piece[:] = lanes
