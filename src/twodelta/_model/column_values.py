"""What callers give as columns=, turned into int64 or float64 values, or refused.

No value is ever rounded.
"""

import contextlib
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta.errors import PlanError

_PAST_INT64 = 2**63
_MAX_NAME_LENGTH = 1000
_TO_ROUND = "To round it, give its float()."


def as_dict(columns: Mapping[str, ArrayLike] | None) -> dict[str, ArrayLike]:
    """A DataFrame will do for a mapping."""
    if columns is None:
        return {}
    if not hasattr(columns, "keys"):
        raise TypeError(f"columns maps names to numbers; got {type(columns).__name__}.")
    return dict(columns)


def check_name(name: object) -> None:
    if not isinstance(name, str) or not 0 < len(name) <= _MAX_NAME_LENGTH or not name.isprintable():
        raise PlanError(f"A column's name must be a line of text, not {name!r:.60}.")


def as_row(name: str, values: ArrayLike) -> NDArray[Any]:
    """One value or a row of them, of any type."""
    if hasattr(values, "mask") and np.ma.is_masked(values):
        raise PlanError(f"The column {name!r} has masked values.", remedy="Give one per plan.")
    try:
        given: NDArray[Any] = np.asarray(values)
    except ValueError:
        given = np.asarray(values, dtype=object)
    if given.ndim > 1:
        raise PlanError(
            f"The column {name!r} has shape {given.shape}.", remedy="Give one value per plan."
        )
    return given


def as_numbers(name: str, values: ArrayLike) -> NDArray[Any]:
    """One number or a row of them, exactly as given: int64, float64, or objects if it has both.

    It may be the caller's own array.
    """
    given = as_row(name, values)
    if np.can_cast(given.dtype, np.int64):
        return given.astype(np.int64, copy=False)
    if given.dtype.kind == "u" and given.max(initial=0) < np.uint64(_PAST_INT64):
        return given.astype(np.int64)
    if given.dtype.kind == "f" and given.itemsize <= 8 and _has_only_floats(name, values):
        return given.astype(np.float64, copy=False)
    # One by one, so that no large integer passes through a float. Times would turn into integers.
    items = given if given.dtype.kind in "mM" else np.asarray(values, dtype=object)
    exact = [_as_number(name, value) for value in items.flat]
    is_mixed = len(set(map(type, exact))) > 1
    return np.array(exact, object if is_mixed else None).reshape(given.shape)


def _has_only_floats(name: str, values: Any) -> bool:
    """Whether it is known to. NumPy also makes floats of integers that are beside one, or a gap."""
    if isinstance(values, float) or isinstance(getattr(values, "dtype", None), np.dtype):
        return True
    n_gaps = getattr(values, "null_count", 0)  # of Arrow, or a method of Polars
    if n_gaps() if callable(n_gaps) else n_gaps:
        raise PlanError(f"The column {name!r} has null values.", remedy="Give one per plan.")
    return set(map(type, np.asarray(values, dtype=object).flat)) <= {float, np.float64}


def _as_number(name: str, value: Any) -> np.int64 | np.float64:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    problem = f"The column {name!r} has the value {value!r:.60}, not a 64-bit integer or float."
    is_number = isinstance(value, numbers.Real | np.bool_) and not isinstance(value, np.timedelta64)
    if not is_number:
        raise PlanError(problem)
    if isinstance(value, np.bool_) or getattr(value, "denominator", None) == 1:
        if -_PAST_INT64 <= int(value) < _PAST_INT64:
            return np.int64(int(value))
    else:
        with contextlib.suppress(OverflowError):
            if float(value) == value or math.isnan(value):
                return np.float64(float(value))
    raise PlanError(problem, remedy=_TO_ROUND)


def begins_with_float(given: NDArray[Any]) -> bool:
    """Of what `as_numbers` gives."""
    return given.size > 0 and isinstance(given.flat[0], float)


def as_bits(name: str, given: NDArray[Any], *, is_float: bool) -> NDArray[np.int64]:
    """What `as_numbers` gives, as a column of that type stores it."""
    if given.dtype == object:
        bits = np.empty(len(given), np.int64)
        are_floats = np.array([isinstance(value, float) for value in given])
        for at, dtype in (are_floats, np.float64), (~are_floats, np.int64):
            bits[at] = as_bits(name, given[at].astype(dtype), is_float=is_float)
        return bits
    if (given.dtype == np.float64) == is_float:
        return given.view(np.int64)
    if is_float:
        return exact_floats(given, f"The column {name!r}", _TO_ROUND).view(np.int64)
    integers, is_exact = _integers_of(given)
    if not is_exact.all():
        raise PlanError(
            f"The column {name!r} holds integers, as its first value was one, and "
            f"{float(given[~is_exact][0])!r} is not a 64-bit integer.",
            remedy="For a column of floats, make its first value a float, as with float().",
        )
    return integers


def exact_floats(integers: NDArray[np.int64], what: str, remedy: str) -> NDArray[np.float64]:
    """`what` is what to call their column."""
    floats = integers.astype(np.float64)
    back, is_exact = _integers_of(floats)
    is_exact &= back == integers
    if not is_exact.all():
        raise PlanError(
            f"{what} has the integer {int(integers[~is_exact][0])} among floats, and a float64 "
            "cannot hold that exactly.",
            remedy=remedy,
        )
    return floats


def _integers_of(floats: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """And which of them are exact."""
    with np.errstate(invalid="ignore"):
        integers = floats.astype(np.int64)
        return integers, np.asarray((integers == floats) & (floats < float(_PAST_INT64)))


def one_for_each(name: str, values: NDArray[Any], n_samples: int) -> NDArray[Any]:
    """A value for each sample. A single one stands for all of them."""
    if values.ndim and len(values) != n_samples:
        raise PlanError(f"The column {name!r} has {len(values):,} values for {n_samples:,} plans.")
    return np.broadcast_to(values, n_samples)
