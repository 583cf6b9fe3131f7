"""How much each sample counts: a column of floats, none of them negative."""

import contextlib
import math
import numbers
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._model.column_values import as_row
from twodelta._model.columns import ColumnBuilder, JoinedColumn, StoredColumn
from twodelta._model.growing_column import first_bad_weight
from twodelta.errors import FormatError, PlanError

Weights: TypeAlias = NDArray[np.float64]

_RULE = "weights must be finite numbers, 0 or more"


def as_weights(given: ArrayLike, first_sample: int = 0, *, unit: str = "Sample") -> Weights:
    """A caller's weight, or row of weights, checked. Each is that of a `unit`."""
    return _checked(given, first_sample, unit).copy()


def _checked(given: ArrayLike, first_sample: int, unit: str) -> Weights:
    """It may be the caller's own array."""
    values = as_row("weights", given)
    if values.dtype.kind not in "iuf":
        values = np.asarray(given, dtype=object)
        for index, value in enumerate(values.flat):
            checked_weight(value, f"{unit} {first_sample + index:,}")
    weights = values.astype(np.float64, copy=False)
    bad = first_bad_weight(weights)
    if bad is not None:
        raise _refusal(float(weights.flat[bad]), f"{unit} {first_sample + bad:,}")
    return weights


def checked_weight(value: Any, where: str) -> float:
    """`where` is what to call its sample at the start of a message."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    with contextlib.suppress(OverflowError):  # from a huge integer
        if is_number and value >= 0 and math.isfinite(value):
            return float(value)
    raise _refusal(value, where)


def _refusal(value: object, where: str) -> PlanError:
    return PlanError(f"{where} has the weight {value!r:.60}; {_RULE}.")


def put_weights(builder: ColumnBuilder, start: int, given: ArrayLike, n_samples: int) -> None:
    """Set a caller's weights from sample `start` on. A single one stands for all."""
    builder.put("weights", start, _checked(given, start, "Sample"), n_samples)


def weights_from(given: ArrayLike, n_samples: int) -> StoredColumn:
    builder = ColumnBuilder(is_float=True)
    put_weights(builder, 0, given, n_samples)
    return builder.column()


def joined_weights(parts: Sequence[tuple[StoredColumn | None, int]]) -> StoredColumn | None:
    """Of runs, each with its number of samples. In one that has none, every sample counts once."""
    if all(column is None for column, _ in parts):
        return None
    return JoinedColumn(
        [(weights_from(1.0, n) if column is None else column, n) for column, n in parts]
    )


def pooled(weights: Weights, run_of_each: NDArray[np.int64]) -> Weights:
    """If they are of several runs, each run's scaled to a mean of 1. Their own scales are
    arbitrary, and would let one run drown the others."""
    means = RunMeans(int(run_of_each.max(initial=0)) + 1)
    means.add(weights, run_of_each)
    return means.pooled(weights, run_of_each)


def are_pooled(sizes: Sequence[int] | NDArray[np.int64]) -> bool:
    """Of runs with so many samples. The weights of a lone run stay as they are."""
    return bool(np.count_nonzero(sizes) > 1)


class RunMeans:
    """Each run's mean weight, from its weights a piece at a time, in order."""

    def __init__(self, n_runs: int) -> None:
        self._sizes, self._highest = np.zeros(n_runs, np.int64), np.zeros(n_runs)
        # Over a power of two, which is exact, so that none overflows.
        self._sums, self._exponents = np.zeros(n_runs), np.zeros(n_runs, np.intc)

    def add(self, weights: Weights, runs: NDArray[np.int64]) -> None:
        np.add.at(self._sizes, runs, 1)
        np.maximum.at(self._highest, runs, weights)
        before, self._exponents = self._exponents, np.frexp(self._highest)[1]
        self._sums = np.ldexp(self._sums, before - self._exponents)
        np.add.at(self._sums, runs, np.ldexp(weights, -self._exponents[runs]))

    def _means(self) -> Weights:
        return np.where(self._sums > 0, self._sums / np.maximum(self._sizes, 1), 1)

    def pooled(self, weights: Weights, runs: NDArray[np.int64]) -> Weights:
        """Once all have been added."""
        if not are_pooled(self._sizes):
            return weights
        return np.asarray(np.ldexp(weights, -self._exponents[runs]) / self._means()[runs])

    def sizes(self) -> list[int]:
        return list(self._sizes.tolist())

    def means(self) -> list[float]:
        """1 for a run with no samples."""
        means = np.ldexp(self._sums / np.maximum(self._sizes, 1), self._exponents)
        return list(np.where(self._sizes, means, 1).tolist())


def pieces_of(column: StoredColumn, n_samples: int, file_name: str) -> Iterator[Weights]:
    """The weights of the first samples, all of which must have one."""
    n_read = 0
    for piece in column.first_pieces(n_samples):
        weights = piece.view(np.float64)
        bad = first_bad_weight(weights)
        if bad is not None:
            where = f"Sample {n_read + bad:,} of {file_name}"
            raise FormatError(_refusal(float(weights[bad]), where).problem, sample=n_read + bad)
        n_read += len(weights)
        yield weights
    if n_read < n_samples:
        raise miscounted(file_name, n_read, n_samples)


def array_of(column: StoredColumn, n_samples: int, file_name: str) -> Weights:
    return np.concatenate([np.empty(0), *pieces_of(column, n_samples, file_name)])


def miscounted(file_name: str, n_weights: int, n_samples: int) -> FormatError:
    return FormatError(
        f"{file_name} has {n_weights:,} weights for {n_samples:,} samples, as when a program that "
        "does not know weights has changed its plans.",
        remedy="To do without them, convert it with `drop='weights'`. To remove them from the "
        "file itself: twodelta bundle remove FILE twodelta/weights",
    )


def are_all_one(column: StoredColumn) -> bool:
    return all((piece.view(np.float64) == 1).all() for piece in column.pieces())
