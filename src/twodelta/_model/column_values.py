"""What callers give as columns=, turned into int64 values or refused."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta.errors import PlanError

_LOWEST, _HIGHEST = -(2**63), 2**63 - 1
_MAX_NAME_LENGTH = 1000


def as_dict(columns: Mapping[str, ArrayLike] | None) -> dict[str, ArrayLike]:
    """A DataFrame will do for a mapping."""
    if columns is None:
        return {}
    if not hasattr(columns, "keys"):
        raise TypeError(f"columns maps names to integers; got {type(columns).__name__}.")
    return dict(columns)


def check_name(name: object) -> None:
    if not isinstance(name, str) or not 0 < len(name) <= _MAX_NAME_LENGTH or not name.isprintable():
        raise PlanError(f"A column's name must be a line of text, not {name!r:.60}.")


def is_int64(number: Any) -> bool:
    return bool(_LOWEST <= number <= _HIGHEST and number == int(number))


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


def as_numbers(name: str, values: ArrayLike) -> NDArray[np.int64]:
    """One integer or a row of them, exactly as given."""
    given = as_row(name, values)
    if not np.can_cast(given.dtype, np.int64):
        given = np.asarray(values, dtype=object)  # so that no large integer passes through a float
        for value in given.flat:
            if not isinstance(value, numbers.Real) or not is_int64(value):
                raise PlanError(
                    f"The column {name!r} has the value {value!r:.60}, not a 64-bit integer."
                )
    return given.astype(np.int64)


def one_for_each(name: str, values: NDArray[Any], n_samples: int) -> NDArray[Any]:
    """A value for each sample. A single one stands for all of them."""
    if values.ndim and len(values) != n_samples:
        raise PlanError(f"The column {name!r} has {len(values):,} values for {n_samples:,} plans.")
    return np.broadcast_to(values, n_samples)
