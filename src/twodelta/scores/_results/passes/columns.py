"""The columns that statistics are taken of, and the reductions that several of those use."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._model.weights import Weights
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.passes.adding import add_moments
from twodelta.scores._results.passes.scan import Reduction, RowBatch, View
from twodelta.scores._results.passes.steps import Steps, reduced
from twodelta.scores._results.passes.sums import Weighed, add_each, as_floats, new_sums

Floats: TypeAlias = NDArray[np.float64]
Series: TypeAlias = Callable[[RowBatch], Floats]  # a value for each row

_WIDEST_MISS = 4  # of a guess at the mean, in standard deviations


def _samples_last(values: Values) -> Values:
    return np.ascontiguousarray(np.moveaxis(values, 0, -1))


@dataclass(frozen=True)
class Ranked:
    """A score, with any districts in rising order."""

    name: str

    def __call__(self, batch: RowBatch) -> Values:
        return _samples_last(batch.data.ranked(self.name))


@dataclass(frozen=True)
class ByLabel:
    name: str

    def __call__(self, batch: RowBatch) -> Values:
        return _samples_last(batch.data.by_label(self.name))


@dataclass(frozen=True)
class ViewColumn:
    """The Series at one place of a view."""

    view: View
    place: tuple[int, ...]

    def __call__(self, batch: RowBatch) -> Floats:
        return np.asarray(batch.view(self.view)[self.place], np.float64)


def columns_in(view: View, blank: ScoreData) -> list[ViewColumn]:
    return [ViewColumn(view, place) for place in np.ndindex(view(RowBatch.of(blank)).shape[:-1])]


def weights_of(batch: RowBatch, exponent: int) -> Weights | None:
    """Over 2 ** exponent."""
    weights = batch.rows.weights
    return None if weights is None else doubled(weights, -exponent)


def doubled(values: Floats, n_times: int) -> Floats:
    """As `np.ldexp`, which is five times as slow. One factor could be out of range."""
    with np.errstate(under="ignore", over="ignore"):
        return values * math.ldexp(1, n_times // 2) * math.ldexp(1, n_times - n_times // 2)


class RowCounts(Reduction):
    """The rows of each run, and the samples by how many districts they have."""

    def __init__(self, blank: ScoreData) -> None:
        self.rows_of_runs = np.zeros(len(blank.wanted), np.int64)
        n_groups = len(blank.layout.districts) + 1
        self.by_districts = Weighed(n_groups, has_weights=blank.weights is not None)

    def add(self, batch: RowBatch) -> None:
        runs, is_present = batch.rows.runs, batch.rows.is_present
        starts = runs.searchsorted(np.arange(runs[0], runs[-1] + 2))
        self.rows_of_runs[runs[0] : runs[-1] + 1] += np.diff(starts)
        if is_present.all():  # as nearly always, and counting along short rows is slow
            n_districts = np.full(batch.n_rows, is_present.shape[1])
        else:
            n_districts = _rows.count(is_present)
        self.by_districts.add(n_districts, batch.rows.weights)

    def merge(self, other: Self) -> None:
        self.rows_of_runs += other.rows_of_runs
        self.by_districts.merge(other.by_districts)

    @property
    def n_rows(self) -> int:
        return int(self.rows_of_runs.sum())


class Guess(NamedTuple):
    """What keeps the sums of some values in range, and their squares free of cancellation."""

    scale: float = 1  # a power of two that brings the largest near 1
    mean: float = 0  # times that
    weight_exponent: int = 0  # the weights are taken over 2 to this power


class Moments(Reduction):
    """Of the values that are finite and weigh something."""

    def __init__(self, series: Series, guess: Guess, rows: range | None = None) -> None:
        self._series, self._guess, self.rows = series, guess, rows
        self._sums = new_sums(4)
        self._n, self.low, self.high = 0, math.inf, -math.inf

    def add(self, batch: RowBatch) -> None:
        part, (scale, pivot, exponent) = batch.part(self.rows), self._guess
        weights = weights_of(batch, exponent)
        own = None if weights is None else weights[part]
        self._note(*add_moments(self._sums, self._series(batch)[part], own, scale, pivot))

    def _note(self, n: int, low: float, high: float) -> None:
        self._n, self.low, self.high = self._n + n, min(self.low, low), max(self.high, high)

    def merge(self, other: Self) -> None:
        add_each(self._sums, other._sums)
        self._note(other._n, other.low, other.high)

    def _totals(self) -> list[float]:
        total, squares, weight, weight_squares = as_floats(self._sums).tolist()
        return [total, squares, weight or self._n, weight_squares or self._n]

    @property
    def weight(self) -> float:
        """Over the guess's power of two, as is that of an unweighted sample."""
        return float(as_floats(self._sums)[2]) or math.ldexp(self._n, -self._guess.weight_exponent)

    @property
    def mean(self) -> float:
        """There is a value."""
        total, _, weight, _ = self._totals()
        return min(max(total / weight / self._guess.scale, self.low), self.high)

    @property
    def sd(self) -> float:
        if not self.low < self.high:
            return 0.0
        _, squares, weight, _ = self._totals()
        return math.sqrt(max(0, squares / weight - self._miss() * self._miss())) / self._guess.scale

    def _miss(self) -> float:
        return self.mean * self._guess.scale - self._guess.mean

    def better_guess(self) -> Guess | None:
        """If the mean was so far off that the variance has lost digits."""
        if self.low < self.high and abs(self._miss()) > _WIDEST_MISS * self.sd * self._guess.scale:
            return self._guess._replace(mean=self.mean * self._guess.scale)
        return None

    @property
    def kish_size(self) -> float:
        """How many equal samples would say as much as independent ones with these weights."""
        _, _, weight, weight_squares = self._totals()
        return weight * weight / weight_squares if weight else 0.0


def moments_of(series: Series, guess: Guess, rows: range | None = None) -> Steps[Moments]:
    found = yield from reduced(Moments(series, guess, rows))
    if better := found.better_guess():
        found = yield from reduced(Moments(series, better, rows))
    return found


class PassChecksum(Reduction):
    """It tells whether two passes had the same rows."""

    def __init__(self) -> None:
        self.value = 0

    def add(self, batch: RowBatch) -> None:
        rows = batch.rows
        factors = _stirred(_stirred(rows.samples.view(np.uint64)) + rows.runs.view(np.uint64)) | 1
        for values in rows.values.values():
            # NaN has other bits on another processor.
            own = np.fmax(values, -np.inf) if values.dtype.kind == "f" else values.astype(np.int64)
            bits = own.view(np.uint64)
            self.value += int(((bits ^ bits >> np.uint64(32)).T * factors).sum())
        self.value = (self.value + int(factors.sum())) % 2**64

    def merge(self, other: Self) -> None:
        self.value = (self.value + other.value) % 2**64


def _stirred(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    product = bits * np.uint64(0x9E3779B97F4A7C15)
    return np.asarray(product ^ product >> np.uint64(32))
