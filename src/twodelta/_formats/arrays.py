"""Plans that are in memory already, or that an iterable makes."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Block, Ensemble, gathered
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, rows_per_batch
from twodelta.errors import PlanError

_NAME = "the plans given"


def of_plans(plans: Any) -> Ensemble:
    """Rows of plans, or one plan."""
    if isinstance(plans, list | tuple) and plans and not isinstance(plans[0], Sized):
        plans = [plans]
    if hasattr(plans, "ndim") and hasattr(plans, "__array__"):
        # An array on disk, such as h5py's or Dask's, is sliced and never loaded whole.
        rows = plans if plans.ndim == 2 and hasattr(plans, "dtype") else np.asanyarray(plans)
        if rows.ndim == 1 and len(rows) and not isinstance(rows[0], Sized):
            rows = rows[None]
        if rows.ndim == 0:
            raise PlanError("Expected rows of plans, not one number.")
        if rows.ndim > 1:
            return Ensemble(_NAME, _slices(rows), lambda: len(rows), known_width=rows.shape[-1])
        plans = rows
    if not isinstance(plans, Iterable) or isinstance(plans, str | bytes | Mapping):
        raise PlanError(f"Expected rows of plans, not {type(plans).__name__}.")
    return Ensemble(_NAME, gathered((plan, None) for plan in _checked(plans)))


def _slices(rows: NDArray[Any]) -> Iterator[Block]:
    if rows.ndim != 2:
        to_labels(rows, 2)
    if len(rows) and not rows.shape[1]:
        raise PlanError("The plans are empty.")
    size = rows_per_batch(rows.shape[1])
    for start in range(0, len(rows), size):
        yield Block.of(to_labels(rows[start : start + size], 2, start))


def _checked(plans: Iterable[object]) -> Iterator[Labels]:
    n_nodes = 0
    for index, plan in enumerate(plans):
        try:
            labels = to_labels(plan)
        except PlanError as error:
            raise PlanError(f"Plan {index}: {error}") from None
        if not len(labels):
            raise PlanError(f"Plan {index} is empty.")
        if len(labels) != (n_nodes := n_nodes or len(labels)):
            raise PlanError(
                f"Plan {index} has {len(labels):,} nodes, but earlier plans have {n_nodes:,}."
            )
        yield labels
