"""How sure a percentile is. docs/tables.md gives the method, and how often it covers the truth.

So that every platform gives the same bits, nothing here uses `**`, an FFT or a matrix product.
"""

import functools
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from twodelta._model.samples import indices
from twodelta._model.weights import Weights
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.passes.columns import (
    Floats,
    Guess,
    Moments,
    Series,
    ViewColumn,
    moments_of,
)
from twodelta.scores._results.passes.order import Errors, Lowest, Stretches
from twodelta.scores._results.passes.scan import Reduction, RowBatch
from twodelta.scores._results.passes.steps import Steps, reduced, together
from twodelta.scores._results.passes.sums import Weighed
from twodelta.scores._results.statistics import initial_monotone, kish_size, scaled

_MOST_BLOCKS = 4096  # a longer table is summed in blocks first, which keeps its mean's variance
_FEW = 20  # effective samples off the commonest side, too few to show how long such visits last
_MOST_RUNS_ASKED = 8  # on each side, whether they disagree
_BELOW, _EQUAL, _ABOVE, _MISSING, _WEIGHTLESS = range(5)
_IS_BELOW = np.array([1, 0.5, 0, np.nan])  # by side


class Interval(NamedTuple):
    low: float
    high: float
    ess: float
    runs_disagree: bool


def sides_of(values: Values, reference: Values) -> NDArray[np.int8]:
    """0 below the reference, 1 at it, 2 above, and 3 for NaN."""
    sides = (values >= reference).view(np.int8) + (values > reference).view(np.int8)
    return np.asarray(sides + np.int8(_MISSING) * np.isnan(values))


class Compared(NamedTuple):
    """One column beside a reference's value. `missing` stands in for NaN, which is left out."""

    column: ViewColumn
    reference: Values
    guess: Guess
    missing: float = math.nan

    def values(self, batch: RowBatch) -> Floats:
        values = self.column(batch)
        return (
            values if math.isnan(self.missing) else np.where(np.isnan(values), self.missing, values)
        )

    def negated(self, batch: RowBatch) -> Floats:
        return -self.values(batch)

    def sides(self, batch: RowBatch) -> NDArray[np.int8]:
        return sides_of(batch.view(self.column.view)[self.column.place], self.reference)

    def is_below(self, batch: RowBatch) -> Floats:
        """1, or a half for a tie, or 0."""
        return np.asarray(
            _IS_BELOW[[_BELOW, _EQUAL, _ABOVE, self.side_of_missing]].take(self.sides(batch))
        )

    @property
    def side_of_missing(self) -> int:
        return _MISSING if math.isnan(self.missing) else _ABOVE if self.missing > 0 else _BELOW


class _SidesOfRuns(Reduction):
    def __init__(self, compared: Compared, n_runs: int, *, has_weights: bool) -> None:
        self._compared = compared
        self.found = Weighed(5 * n_runs, has_weights=has_weights)

    def add(self, batch: RowBatch) -> None:
        sides, weights = self._compared.sides(batch), batch.rows.weights
        if weights is not None:
            sides[weights == 0] = _WEIGHTLESS
        self.found.add(5 * batch.rows.runs + sides, weights)

    def merge(self, other: Self) -> None:
        self.found.merge(other.found)


class _Chains(NamedTuple):
    """Some runs that have weight, among the `rows` of the table that they are estimated from."""

    compared: Compared
    rows: range
    runs: list[range]
    weights: Floats  # by run, below the reference, at it and above, over 2 ** exponent
    exponent: int
    has_weights: bool

    def one(self, index: int) -> "_Chains":
        run, weights = self.runs[index], self.weights[index : index + 1]
        return self._replace(rows=run, runs=[run], weights=weights).rescaled()

    def rescaled(self) -> "_Chains":
        """So that no square of a weight overflows or vanishes."""
        exponent = math.frexp(self.weights.sum())[1]
        weights = np.ldexp(self.weights, -exponent)
        return self._replace(weights=weights, exponent=self.exponent + exponent)


class _Estimate(NamedTuple):
    """A share is as sure as if it were counted in `size` independent tosses of a coin."""

    share: float
    size: float
    freedom: float

    def ends(self, level: float) -> tuple[float, float]:
        """Wilson's."""
        share, multiplier = self.share, student(level, self.freedom)
        pull = multiplier * multiplier / self.size
        middle = (share + pull / 2) / (1 + pull)
        half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
        # Rounding must not leave the share itself outside.
        return max(0, min(share, middle - half)), min(1, max(share, middle + half))


def bytes_of_interval(runs: Sequence[range]) -> int:
    """About the most that working one out holds, if no value is missing."""
    blocks = sorted(min(len(run), _MOST_BLOCKS) for run in runs)
    n_own = sum(blocks[-2 * _MOST_RUNS_ASKED :]) if len(runs) > 1 else 0
    return 16 * (min(sum(blocks), _MOST_BLOCKS) + n_own) + 256 * len(runs)


def percentile_interval(
    compared: Compared, runs: Sequence[range], level: float, *, has_weights: bool
) -> Steps[Interval]:
    """Some sample has both a value and weight. Any with no value may lie on either side."""
    sides = (yield from reduced(_SidesOfRuns(compared, len(runs), has_weights=has_weights))).found
    counts, weights = sides.counts.reshape(-1, 5), sides.weights().reshape(-1, 5)

    def with_missing_as(missing: float) -> Steps[Interval]:
        own, by_side = compared._replace(missing=missing), weights[:, :_MISSING].copy()
        n_counted = counts[:, :_MISSING].sum()
        if own.side_of_missing != _MISSING:
            by_side[:, own.side_of_missing] += weights[:, _MISSING]
            n_counted += counts[:, _MISSING].sum()
        used = np.flatnonzero(by_side.any(axis=1)).tolist()
        rows, used_runs = range(runs[-1].stop), [runs[index] for index in used]
        chains = _Chains(own, rows, used_runs, by_side[used], sides.exponent, has_weights)
        return _interval(chains.rescaled(), int(n_counted), level)

    stand_ins = [math.nan, math.inf, -math.inf] if counts[:, _MISSING].any() else [math.nan]
    found, *bounds = yield from together(map(with_missing_as, stand_ins))
    if not bounds:
        return found
    all_above, all_below = bounds
    return found._replace(low=min(found.low, all_above.low), high=max(found.high, all_below.high))


def _share_below(weights: Floats) -> Floats:
    below, equal, above = weights.T
    return np.asarray((below + equal / 2) / (below + equal + above))


def _interval(chains: _Chains, n_counted: int, level: float) -> Steps[Interval]:
    runs, totals, of_runs = chains.runs, chains.weights.sum(axis=1), _share_below(chains.weights)
    share = float(_share_below(chains.weights.sum(axis=0)))
    are_stuck = _are_stuck_apart(runs, of_runs)
    asked = [] if are_stuck else _farthest_out((of_runs - share) * np.sqrt(totals))
    wanted = [chains, *map(chains.one, asked)]
    (estimate, ess), *own = yield from together(map(_along_runs, wanted))
    _, size, freedom = estimate
    to_reach, disagree = [share], False
    if len(runs) > 1:
        excess = max(0, _spread_of_runs(share, of_runs, totals) - 1 / size)
        if disagree := are_stuck or _disagree([each for each, _ in own], len(runs)):
            freedom, to_reach = min(freedom, len(runs) - 1), of_runs.tolist()
        else:  # the fewer the runs, the more of it may be chance
            excess *= (len(runs) - 1) / len(runs)
        growth = 1 + excess * size  # of the variance
        size, ess = size / growth, ess / growth
    low, high = _Estimate(share, size, freedom).ends(level)
    ess = min(ess, float(n_counted))
    return Interval(100 * min(low, *to_reach), 100 * max(high, *to_reach), ess, disagree)


def _spread_of_runs(share: float, of_runs: Values, totals: Weights) -> float:
    """The share's variance, going by the runs' own, over that of one toss."""
    parts = totals / totals.sum()
    if parts.max() == 1 or not 0 < share < 1:
        return 0
    return float((np.square(parts * (of_runs - share)) / (1 - parts)).sum()) / share / (1 - share)


def _are_stuck_apart(runs: Sequence[range], of_runs: Values) -> bool:
    """Runs that never move have intervals so wide that they cannot lie apart."""
    shares = of_runs[[len(run) >= _FEW for run in runs]]
    return 0 in shares and 1 in shares


def _farthest_out(errors: Values) -> list[int]:
    """The runs to ask whether they disagree."""
    order = np.argsort(errors, kind="stable").tolist() if len(errors) > 1 else []
    return sorted({*order[:_MOST_RUNS_ASKED], *order[-_MOST_RUNS_ASKED:]})


def _disagree(asked: Sequence[_Estimate], n_runs: int) -> bool:
    """Whether no value lies in every run's own interval."""
    # Among many runs, some pair of 95% intervals would always lie apart.
    level = max(0.95, 1 - 0.8 / (n_runs * n_runs))
    own = [each.ends(level) for each in asked]
    return max(low for low, _ in own) > min(high for _, high in own)


def _along_runs(chains: _Chains) -> Steps[tuple[_Estimate, float]]:
    """From how each sample resembles the next. Also the effective number of samples."""
    weights = chains.weights.sum(axis=0)
    total, share = float(weights.sum()), float(_share_below(weights))
    spread = float((weights * np.square(_IS_BELOW[:_MISSING] - share)).sum()) / total
    size = ess = freedom = math.inf
    if spread:
        series = chains.compared.is_below
        part, freedom = yield from _precision_of_mean(
            chains, series, share, math.sqrt(spread), total
        )
        if part:  # ties vary less than tosses do, so then the size is more than the samples'
            size, ess = share * (1 - share) / spread / part, 1 / part
    if math.isinf(ess) or ess * (1 - weights.max() / total) < _FEW:
        both: list[Steps[Any]] = [_size_of_score(chains), _size_at_the_end(chains, share)]
        of_score, at_the_end = yield from together(both)
        ess, freedom = min((ess, freedom), of_score)
        size = ess = min(ess, at_the_end)
    return _Estimate(share, size, freedom), ess


def _size_of_score(chains: _Chains) -> Steps[tuple[float, float]]:
    """The effective samples for the score's own mean, and the degrees of freedom."""
    compared, guess = (
        chains.compared,
        chains.compared.guess._replace(weight_exponent=chains.exponent),
    )
    counting = Moments(compared.is_below, Guess(weight_exponent=chains.exponent), chains.rows)
    finite, counted = yield from together(
        [moments_of(compared.values, guess, chains.rows), reduced(counting)]
    )
    if finite.sd:
        figures = finite.mean, finite.sd, finite.weight
        part, freedom = yield from _precision_of_mean(chains, compared.values, *figures)
        if part:
            return min(1 / part, counted.kish_size), freedom
    # A score that never changes may be that of a stuck chain, whose run is worth one sample.
    return kish_size(scaled(chains.weights.sum(axis=1))), math.inf


def _size_at_the_end(chains: _Chains, share: float) -> Steps[float]:
    """How many samples there would be if all weighed as the heaviest of the outermost few.

    Those that lie still farther out, and were never drawn, may well weigh as much.
    """
    heaviest, compared = 1.0, chains.compared
    if chains.has_weights:
        series = compared.values if share < 0.5 else compared.negated
        heaviest = (yield from reduced(Lowest(series, _FEW, chains.rows))).weights.max()
    return float(chains.weights.sum() / np.ldexp(heaviest, -chains.exponent))


def _precision_of_mean(
    chains: _Chains, values: Series, mean: float, sd: float, weight: float
) -> Steps[tuple[float, float]]:
    """Its variance over that of the values, and the degrees of freedom of that estimate."""
    # They are taken from the mean of all runs, so that runs which disagree add to the variance.
    block = -(-len(chains.rows) // _MOST_BLOCKS)
    lengths = [len(run[::block]) for run in chains.runs]
    starts = np.concatenate([indices(run[::block]) for run in chains.runs])
    blocks = Stretches(starts, chains.runs[-1].stop)
    errors = yield from reduced(Errors(values, blocks, mean, sd, weight, chains.exponent))
    sums, run_of_sum = errors.sums(), np.repeat(np.arange(len(lengths)), lengths)

    def products_at(lag: int) -> float:
        """The sum of the products of those that lie this far apart in one run."""
        n_products = len(sums) - lag
        is_in_one_run = run_of_sum[:n_products] == run_of_sum[lag:]
        return float((sums[:n_products] * sums[lag:] * is_in_one_run).sum())

    lags = range(0, max(lengths), 2)
    pairs = initial_monotone(products_at(lag) + products_at(lag + 1) for lag in lags)
    window = max(1, min(4 * len(pairs) - 1, max(lengths)))
    freedom = max(1, len(sums) // window)
    variance = max(2 * math.fsum(pairs) - products_at(0), errors.sum_of_squares())
    return float(variance), freedom


@functools.lru_cache(1024)
def student(level: float, freedom: float) -> float:
    """The multiplier of a two-sided interval, for a whole or infinite number of degrees.

    It is rounded, since the last bits of a sine depend on the platform.
    """
    if math.isinf(freedom):
        return round(NormalDist().inv_cdf((1 + level) / 2), 9)
    low, high = 0.0, math.pi / 2
    while low < (angle := (low + high) / 2) < high:
        low, high = (angle, high) if _mass_within(angle, int(freedom)) < level else (low, angle)
    return round(math.sqrt(freedom) * math.tan(angle), 7)


def _mass_within(angle: float, freedom: int) -> float:
    """The chance that |t| is under sqrt(freedom) tan(angle), which is a finite sum."""
    sine, cosine = math.sin(angle), math.cos(angle)
    powers = np.arange(2 + freedom % 2, freedom, 2)
    terms = 1 + float(np.cumprod((powers - 1) / powers * cosine * cosine).sum())
    if freedom % 2 == 0:
        return sine * terms
    return (angle + (sine * cosine * terms if freedom > 1 else 0)) * 2 / math.pi
