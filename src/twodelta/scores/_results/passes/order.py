"""Reductions that go by the order of the rows."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from twodelta.scores._results.passes.adding import add_terms
from twodelta.scores._results.passes.columns import Floats, Series, doubled, weights_of
from twodelta.scores._results.passes.scan import Reduction, RowBatch
from twodelta.scores._results.passes.sums import add_each, as_floats, new_sums

_ERROR_BITS = 60


class Stretches:
    """Rows that are cut into stretches, at places that rise."""

    def __init__(self, starts: NDArray[np.int64], stop: int) -> None:
        self.starts, self.rows = starts, range(int(starts[0]), stop)

    def within(self, batch: RowBatch) -> tuple[slice, NDArray[np.int64]]:
        """Those that the batch has rows of, and where each begins in its part of the rows."""
        part = batch.part(self.rows)
        start, stop = batch.start + part.start, batch.start + part.stop
        first, past_last = self.starts.searchsorted([start, stop - 1], "right") - [1, 0]
        return slice(first, past_last), (self.starts[first:past_last] - start).clip(min=0)


class Errors(Reduction):
    """Each stretch's sum of w (x - mean) / (sd * weight), given those three of the finite values.

    The terms' sizes add up to at most 1, so they are summed as integers with room to spare.
    """

    def __init__(
        self,
        series: Series,
        stretches: Stretches,
        mean: float,
        sd: float,
        weight: float,
        weight_exponent: int,
    ) -> None:
        self._series, self._stretches, self.rows = series, stretches, stretches.rows
        self._mean, self._weight_exponent = mean, weight_exponent
        # The powers of two go first, which rounds nothing, and the rest at the end.
        (sd, self._sd_exponent), (weight, exponent) = math.frexp(sd), math.frexp(weight)
        self._weight_exponent += exponent
        self._unit = math.ldexp(1, -_ERROR_BITS) / (sd * weight)
        self._sums, self._squares = np.zeros(len(stretches.starts), np.int64), new_sums(1)

    def add(self, batch: RowBatch) -> None:
        part, weights = batch.part(self.rows), weights_of(batch, self._weight_exponent)
        exponent = _ERROR_BITS - self._sd_exponent
        with np.errstate(all="ignore"):  # from what is not finite, or weighs nothing
            errors = self._series(batch)[part] - self._mean
            if weights is None:
                errors = doubled(errors, exponent - self._weight_exponent)
            else:
                errors = doubled(errors, exponent) * weights[part]
        errors[~np.isfinite(errors)] = 0
        stretches, starts = self._stretches.within(batch)
        self._sums[stretches] += np.add.reduceat(errors.round().astype(np.int64), starts)
        add_terms(self._squares, np.zeros(len(errors), np.int64), errors * errors)

    def merge(self, other: Self) -> None:
        self._sums += other._sums
        add_each(self._squares, other._squares)

    def sums(self) -> Floats:
        return np.asarray(self._sums * self._unit)

    def sum_of_squares(self) -> float:
        """Of the single terms."""
        return float(as_floats(self._squares)[0]) * self._unit * self._unit


class Lowest(Reduction):
    """The `weights` of the lowest few values that have any. Among ties the first are taken."""

    def __init__(self, series: Series, n: int, rows: range) -> None:
        self._series, self._n, self.rows = series, n, rows
        self._kept = np.empty((3, 0))  # values, places and weights

    def add(self, batch: RowBatch) -> None:
        assert batch.rows.weights is not None
        part = batch.part(self.rows)
        values, weights = self._series(batch)[part], batch.rows.weights[part]
        limit = self._kept[0, -1] if self._kept.shape[1] == self._n else math.inf
        places = np.flatnonzero((values <= limit) & (weights > 0))
        places = places[np.argsort(values[places], kind="stable")[: self._n]]
        self._keep(np.array([values[places], batch.start + part.start + places, weights[places]]))

    def _keep(self, more: Floats) -> None:
        both = np.hstack([self._kept, more])
        self._kept = both[:, np.lexsort((both[1], both[0]))[: self._n]]

    def merge(self, other: Self) -> None:
        self._keep(other._kept)

    @property
    def weights(self) -> Floats:
        return np.asarray(self._kept[2])
