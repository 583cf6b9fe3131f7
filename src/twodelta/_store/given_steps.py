"""How `write_many_moves` divides its moves into steps, and those into samples."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._frames.memory import Labels, fits
from twodelta._matching.indexes import by_sample
from twodelta._model.column_values import as_dict, as_numbers
from twodelta._model.samples import ENDLESS
from twodelta._model.weights import as_weights
from twodelta.errors import PlanError


@dataclass(frozen=True)
class GivenSteps:
    """Its arrays are its own, so no other thread can change them once they are checked."""

    ends: NDArray[np.int64]
    counts: NDArray[np.int64]
    n_samples: int

    @classmethod
    def of(
        cls, n_moves: int, ends: ArrayLike | None, counts: ArrayLike | None, n_before: int
    ) -> Self:
        """`n_before` is how many samples the file has."""
        own_ends = np.arange(1, n_moves + 1) if ends is None else _checked_ends(ends, n_moves)
        n_steps = len(own_ends)
        if counts is None:
            return cls(own_ends.astype(np.int64, copy=False), np.ones(n_steps, np.int64), n_steps)
        own_counts = _integers("counts", counts)
        if len(own_counts) != n_steps:
            raise PlanError(f"There are {n_steps:,} steps but {len(own_counts):,} counts.")
        if own_counts.min(initial=1) < 1:
            step = int(np.argmax(own_counts < 1))
            raise PlanError(f"Step {step:,} has the count {own_counts[step]}; the least is 1.")
        may_wrap = int(own_counts.max(initial=0)) * n_steps > ENDLESS
        n_samples = int(own_counts.sum(dtype=object if may_wrap else np.int64))
        if n_before + n_samples >= ENDLESS:
            raise PlanError("The counts would take the file past the limit of 2^63 - 1 samples.")
        return cls(own_ends, own_counts, n_samples)

    def by_sample(self, columns: Mapping[str, ArrayLike] | None, weights: Any) -> tuple[Any, Any]:
        """Those that have a value for each step get one for each sample."""
        if self.n_samples == len(self.counts):
            return columns, weights
        own = as_dict(columns)
        for name, values in own.items():
            if self._has_one_a_step(values):
                own[name] = self._repeated(as_numbers(name, by_sample(values, "columns=")))
        if self._has_one_a_step(weights):
            weights = self._repeated(as_weights(by_sample(weights, "weights="), unit="Step"))
        return own or None, weights

    def _has_one_a_step(self, values: Any) -> bool:
        has_length = isinstance(values, Sized) and getattr(values, "ndim", 1) > 0
        return has_length and len(values) == len(self.counts)

    def _repeated(self, values: NDArray[Any]) -> NDArray[Any]:
        if not fits(values.itemsize * self.n_samples):
            raise PlanError(
                f"A value for each of {self.n_samples:,} samples does not fit in memory.",
                remedy="Give fewer steps in a call.",
            )
        return np.repeat(values, self.counts)


def _integers(name: str, values: ArrayLike) -> NDArray[np.int64]:
    try:
        given = np.asanyarray(values)
    except ValueError:  # it is ragged
        given = np.asarray(None)
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu") or np.ma.is_masked(given):
        raise PlanError(f"{name} must be a flat array of integers, one for each step.")
    if given.size and given.dtype.kind == "u" and int(given.max()) > ENDLESS:
        raise PlanError(f"{name} has {given.max()}, which is past the limit of 2^63 - 1.")
    return np.array(given, np.int64)


def _checked_ends(given: ArrayLike, n_moves: int) -> NDArray[np.int64]:
    ends = _integers("ends", given)
    falls = ends < np.concatenate([[0], ends[:-1]])
    if falls.any():
        step = int(falls.argmax())
        raise PlanError(f"Step {step:,} ends at move {ends[step]:,}, before it starts.")
    if (last := int(ends[-1]) if len(ends) else 0) != n_moves:
        raise PlanError(
            f"The last step ends at move {last:,}, but there are {n_moves:,} moves.",
            remedy="If the arrays have room to spare, give only the part that was filled.",
        )
    return ends


def first_plan(nodes: NDArray[np.int64], labels: Labels, n_nodes: int) -> Labels:
    """From a step that has to list every node. `n_nodes` is 0 if nothing has settled it."""
    listed, last_mentions = np.unique(nodes[::-1], return_index=True)
    if not len(listed) or len(listed) != (n_nodes or listed[-1] + 1):
        raise PlanError(
            "There is no previous plan to change.",
            remedy="Write one, or list every node in the first step.",
        )
    return labels[::-1][last_mentions]
