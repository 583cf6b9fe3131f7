"""What the charts need of the rows. It is here so that a cluster's workers need no matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from twodelta._model.samples import indices
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.passes.adding import add_terms
from twodelta.scores._results.passes.columns import (
    ByLabel,
    Floats,
    Guess,
    Ranked,
    Series,
    weights_of,
)
from twodelta.scores._results.passes.order import Stretches
from twodelta.scores._results.passes.scan import Reduction, RowBatch, View
from twodelta.scores._results.passes.sums import Weighed, add_each, as_floats, new_sums

NEVER = 2.0  # a share of the vote that nobody reaches


@dataclass(frozen=True)
class Finite:
    """A view, with NaN for what cannot be drawn."""

    view: View

    def __call__(self, batch: RowBatch) -> Values:
        values = batch.view(self.view)
        return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class Tipping:
    """Of a share of the vote: the mean share past which a sample has one seat, two, and so on."""

    name: str

    def __call__(self, batch: RowBatch) -> Values:
        shares = batch.view(Ranked(self.name)).T
        means = _rows.mean(shares)[:, np.newaxis]
        points = np.sort(np.nan_to_num(0.5 + means - shares, nan=NEVER))
        return np.ascontiguousarray(np.where(np.isnan(means), np.nan, points).T)


@dataclass(frozen=True)
class Pairs:
    """Two scores of plans, or of districts, with NaN for both where either cannot be drawn."""

    x: str
    y: str

    def __call__(self, batch: RowBatch) -> Values:
        both = np.stack([batch.view(ByLabel(self.x)), batch.view(ByLabel(self.y))])
        return np.where(np.isfinite(both).all(axis=0), both, np.nan)


class Histogram(Reduction):
    """As in NumPy, the last bin has both its edges."""

    def __init__(self, series: Series, edges: Floats, *, has_weights: bool) -> None:
        self._series, self._edges = series, np.append(edges[:-1], np.nextafter(edges[-1], math.inf))
        self._found = Weighed(len(edges) + 1, has_weights=has_weights)  # with those outside

    def add(self, batch: RowBatch) -> None:
        values, weights = self._series(batch), batch.rows.weights
        counts = np.isfinite(values) if weights is None else np.isfinite(values) & (weights > 0)
        bins = self._edges.searchsorted(values[counts], "right")
        self._found.add(bins, None if weights is None else weights[counts])

    def merge(self, other: Self) -> None:
        self._found.merge(other._found)

    def shares(self) -> Floats:
        """Of the weight of all the finite values."""
        weights = self._found.weights()
        return np.asarray(weights[1:-1] / weights.sum())

    def counts(self) -> NDArray[np.int64]:
        """Of the samples that weigh something."""
        return self._found.counts[1:-1]

    def n_outside(self) -> int:
        return int(self._found.counts[0] + self._found.counts[-1])


class Outlines(Reduction):
    """Each run in stretches, with the first sample of each and its least and greatest value.

    A run of up to twice `n_stretches` rows has a stretch for each.
    """

    def __init__(
        self, series: Series, runs: Sequence[range], n_stretches: int, guess: Guess | None
    ) -> None:
        """With a `guess`, it also adds up for means, which are weighted if the rows are."""
        starts = [
            indices(run)
            if len(run) <= 2 * n_stretches
            else run.start + indices(range(n_stretches)) * len(run) // n_stretches
            for run in runs
        ]
        self._series, self._runs, self._guess = series, runs, guess
        self._stretches = Stretches(np.concatenate(starts), runs[-1].stop)
        self.rows, n = self._stretches.rows, len(self._stretches.starts)
        self._samples = np.zeros(n, np.int64)
        self._lows, self._highs = np.full((2, n), np.nan)
        self._weights, self._totals = (new_sums(0 if guess is None else n) for _ in range(2))

    def add(self, batch: RowBatch) -> None:
        values, (own, starts) = self._series(batch), self._stretches.within(batch)
        is_begun = self._stretches.starts[own] >= batch.start
        self._samples[own] += is_begun * batch.rows.samples[starts]
        np.fmin(self._lows[own], np.fmin.reduceat(values, starts), out=self._lows[own])
        np.fmax(self._highs[own], np.fmax.reduceat(values, starts), out=self._highs[own])
        if self._guess is not None:
            given = weights_of(batch, self._guess.weight_exponent)
            weights = np.isfinite(values) * (1.0 if given is None else given)
            groups = indices(range(own.start, own.stop)).repeat(np.diff(starts, append=len(values)))
            add_terms(self._weights, groups, weights)
            add_terms(self._totals, groups, weights * np.nan_to_num(values * self._guess.scale))

    def merge(self, other: Self) -> None:
        self._samples += other._samples
        self._lows, self._highs = (
            np.fmin(self._lows, other._lows),
            np.fmax(self._highs, other._highs),
        )
        add_each(self._weights, other._weights)
        add_each(self._totals, other._totals)

    def _stretches_of(self, run: int) -> slice:
        rows = self._runs[run]
        return slice(*self._stretches.starts.searchsorted([rows.start, rows.stop]))

    def line(self, run: int) -> tuple[NDArray[np.int64], Floats]:
        """Samples and values, which draw as all the run's would."""
        own = self._stretches_of(run)
        samples, lows, highs = self._samples[own], self._lows[own], self._highs[own]
        if len(samples) == len(self._runs[run]):
            return samples, lows
        return samples.repeat(2), np.stack([lows, highs], axis=1).ravel()

    def means_so_far(self, run: int) -> tuple[NDArray[np.int64], Floats]:
        """NaN until a sample has weight."""
        assert self._guess is not None
        own = self._stretches_of(run)
        totals, weights = (
            np.cumsum(as_floats(each[own])) for each in (self._totals, self._weights)
        )
        return self._samples[own], _rows.ratio(totals, weights) / self._guess.scale

    def means_of_parts(self, run: int, n_parts: int) -> tuple[Floats, Floats]:
        """The middle sample and the mean value of each of so many parts, or fewer."""
        assert self._guess is not None
        own = self._stretches_of(run)
        samples = self._samples[own]
        starts = np.unique(np.arange(n_parts) * len(samples) // n_parts)
        totals, weights = (
            np.add.reduceat(as_floats(each[own]), starts) for each in (self._totals, self._weights)
        )
        middles = np.add.reduceat(samples, starts) / np.diff(starts, append=len(samples))
        return middles, _rows.ratio(totals, weights) / self._guess.scale


class Dots(Reduction):
    """The points of `Pairs` on a grid over their `extents`, which are (low, high) for x and y.

    Unlike a sample of the points, this keeps every outlier.
    """

    def __init__(self, pairs: Pairs, extents: Floats, n_cells: int, *, has_weights: bool) -> None:
        self._pairs, self._extents, self._n_cells = pairs, extents, n_cells
        self._found = Weighed((n_cells + 1) ** 2, has_weights=has_weights)
        self._sums = [new_sums((n_cells + 1) ** 2) for _ in "xy"]

    def add(self, batch: RowBatch) -> None:
        both, weights = batch.view(self._pairs), batch.rows.weights
        counts = ~np.isnan(both[0]) & (weights is None or weights > 0)
        points, lows, spans = both[:, counts], self._extents[:, :1], np.diff(self._extents)
        x, y = ((points - lows) / np.where(spans, spans, 1) * self._n_cells).astype(np.int64)
        cells = (x * (self._n_cells + 1) + y).clip(0, len(self._found.counts) - 1)
        own = None if weights is None else np.broadcast_to(weights, counts.shape)[counts]
        self._found.add(cells, own)
        for sums, values in zip(self._sums, points, strict=True):
            add_terms(sums, cells, np.ascontiguousarray(values))

    def merge(self, other: Self) -> None:
        self._found.merge(other._found)
        for sums, theirs in zip(self._sums, other._sums, strict=True):
            add_each(sums, theirs)

    def places_and_shares(self) -> tuple[Floats, Floats, Floats]:
        """The mean x and y, and the share of the weight, of each cell that has a point."""
        used = np.flatnonzero(self._found.counts)
        xs, ys = (as_floats(sums[used]) / self._found.counts[used] for sums in self._sums)
        weights = self._found.weights()[used]
        return xs, ys, weights / weights.sum()
