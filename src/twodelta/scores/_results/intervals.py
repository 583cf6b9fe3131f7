"""How sure a percentile is. docs/tables.md gives the method, and how often it covers the truth.

So that every platform gives the same bits, nothing here uses `**`, an FFT or a matrix product.
"""

import functools
import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from twodelta._model.weights import Weights
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.statistics import (
    initial_monotone,
    kish_size,
    mean_and_variance,
    scaled,
)

_MOST_BLOCKS = 4096  # a longer table is summed in blocks first, which keeps its mean's variance
_FEW = 20  # effective samples off the commonest side, too few to show how long such visits last
_MOST_RUNS_ASKED = 8  # on each side, whether they disagree


class Interval(NamedTuple):
    low: float
    high: float
    ess: float
    runs_disagree: bool


class _Compared(NamedTuple):
    """Some samples, and which side of the reference each lies on."""

    values: Values
    is_below: Values  # 1, or a half for a tie, or 0
    weights: Weights  # scaled, and 0 for one that is left out

    def take(self, rows: slice) -> "_Compared":
        return _Compared(self.values[rows], self.is_below[rows], scaled(self.weights[rows]))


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


def percentile_interval(
    values: Values, reference: Values, weights: Weights | None, runs: Sequence[slice], level: float
) -> Interval:
    """Some sample has both a value and weight. Any with no value may lie on either side."""
    is_below = (values < reference) + 0.5 * (values == reference)
    values, is_missing = values.astype(np.float64), np.isnan(values)
    weights = scaled(np.ones(len(values)) if weights is None else weights)
    found = _interval(_Compared(values, is_below, weights * ~is_missing), runs, level)
    if not weights[is_missing].any():
        return found
    all_above = _Compared(np.where(is_missing, np.inf, values), is_below, weights)
    all_below = _Compared(np.where(is_missing, -np.inf, values), is_below + is_missing, weights)
    return found._replace(
        low=min(found.low, _interval(all_above, runs, level).low),
        high=max(found.high, _interval(all_below, runs, level).high),
    )


def _interval(samples: _Compared, runs: Sequence[slice], level: float) -> Interval:
    _, is_below, weights = samples
    runs = [run for run in runs if weights[run].any()]
    estimate, ess = _along_runs(samples, runs)
    share, size, freedom = estimate
    to_reach, disagree = [share], False
    if len(runs) > 1:
        totals = np.array([weights[run].sum() for run in runs])
        of_runs = np.array([(weights[run] * is_below[run]).sum() for run in runs]) / totals
        excess = max(0, _spread_of_runs(share, of_runs, totals) - 1 / size)
        errors = (of_runs - share) * np.sqrt(totals)
        if disagree := _are_stuck_apart(runs, of_runs) or _disagree(samples, runs, errors):
            freedom, to_reach = min(freedom, len(runs) - 1), of_runs.tolist()
        else:  # the fewer the runs, the more of it may be chance
            excess *= (len(runs) - 1) / len(runs)
        growth = 1 + excess * size  # of the variance
        size, ess = size / growth, ess / growth
    low, high = _Estimate(share, size, freedom).ends(level)
    ess = min(ess, float(np.count_nonzero(weights)))
    return Interval(100 * min(low, *to_reach), 100 * max(high, *to_reach), ess, disagree)


def _spread_of_runs(share: float, of_runs: Values, totals: Weights) -> float:
    """The share's variance, going by the runs' own, over that of one toss."""
    parts = totals / totals.sum()
    if parts.max() == 1 or not 0 < share < 1:
        return 0
    return float((np.square(parts * (of_runs - share)) / (1 - parts)).sum()) / share / (1 - share)


def _are_stuck_apart(runs: Sequence[slice], of_runs: Values) -> bool:
    """Runs that never move have intervals so wide that they cannot lie apart."""
    shares = of_runs[[run.stop - run.start >= _FEW for run in runs]]
    return 0 in shares and 1 in shares


def _disagree(samples: _Compared, runs: Sequence[slice], errors: Values) -> bool:
    """Whether no value lies in every run's own interval. `errors` are how far out each lies."""
    order = np.argsort(errors, kind="stable").tolist()
    # Among many runs, some pair of 95% intervals would always lie apart.
    level = max(0.95, 1 - 0.8 / (len(runs) * len(runs)))
    own = [
        _along_runs(samples.take(runs[index]), [slice(None)])[0].ends(level)
        for index in {*order[:_MOST_RUNS_ASKED], *order[-_MOST_RUNS_ASKED:]}
    ]
    return max(low for low, _ in own) > min(high for _, high in own)


def _along_runs(samples: _Compared, runs: Sequence[slice]) -> tuple[_Estimate, float]:
    """From how each sample resembles the next. Also the effective number of samples."""
    values, is_below, weights = samples
    share, spread = mean_and_variance(is_below, weights)
    size = ess = freedom = math.inf
    if spread:
        variance, freedom = _precision_of_mean(is_below, weights, runs)
        if variance:  # ties vary less than tosses do, so then the size is more than the samples'
            size, ess = share * (1 - share) / variance, spread / variance
    tied = 4 * (share * (1 - share) - spread)
    commonest = max(share - tied / 2, tied, 1 - share - tied / 2)
    if math.isinf(ess) or ess * (1 - commonest) < _FEW:
        ess, freedom = min((ess, freedom), _size_of_score(values, weights, runs))
        size = ess = min(ess, _size_at_the_end(values if share < 0.5 else -values, weights))
    return _Estimate(share, size, freedom), ess


def _varies(values: Values, weights: Weights) -> bool:
    counted = values[weights > 0]
    return bool(len(counted)) and bool(counted.min() < counted.max())


def _size_of_score(values: Values, weights: Weights, runs: Sequence[slice]) -> tuple[float, float]:
    """The effective samples for the score's own mean, and the degrees of freedom."""
    is_finite = np.isfinite(values)
    values, own_weights = np.where(is_finite, values, 0.0), weights * is_finite
    if _varies(values, own_weights):
        values /= np.abs(values).max()
        _, spread = mean_and_variance(values, own_weights)
        variance, freedom = _precision_of_mean(values, own_weights, runs)
        if variance:
            return min(spread / variance, kish_size(weights)), freedom
    # A score that never changes may be that of a stuck chain, whose run is worth one sample.
    return kish_size(np.array([weights[run].sum() for run in runs])), math.inf


def _size_at_the_end(values: Values, weights: Weights) -> float:
    """How many samples there would be if all weighed as the heaviest of the lowest few.

    Those that lie still lower, and were never drawn, may well weigh as much.
    """
    values, weights = values[weights > 0], weights[weights > 0]
    n_lowest = min(_FEW, len(values))
    # Among ties the first are taken. Which ones argpartition takes depends on the processor.
    limit = np.partition(values, n_lowest - 1)[n_lowest - 1]
    lowest = np.concatenate([weights[values < limit], weights[values == limit]])[:n_lowest]
    return float(weights.sum() / lowest.max())


def _precision_of_mean(
    values: Values, weights: Weights, runs: Sequence[slice]
) -> tuple[float, float]:
    """Its variance, and the degrees of freedom of that estimate."""
    # They are taken from the mean of all runs, so that runs which disagree add to the variance.
    errors = weights * (values - np.average(values, weights=weights)) / weights.sum()
    block = -(-len(errors) // _MOST_BLOCKS)
    series = [np.add.reduceat(errors[run], np.arange(0, len(errors[run]), block)) for run in runs]
    lengths = [len(each) for each in series]
    sums, run_of_sum = np.concatenate(series), np.repeat(np.arange(len(series)), lengths)

    def products_at(lag: int) -> float:
        """The sum of the products of those that lie this far apart in one run."""
        n_products = len(sums) - lag
        is_in_one_run = run_of_sum[:n_products] == run_of_sum[lag:]
        return float((sums[:n_products] * sums[lag:] * is_in_one_run).sum())

    lags = range(0, max(lengths), 2)
    pairs = initial_monotone(products_at(lag) + products_at(lag + 1) for lag in lags)
    window = max(1, min(4 * len(pairs) - 1, max(lengths)))
    freedom = max(1, len(sums) // window)
    variance = max(2 * math.fsum(pairs) - products_at(0), np.square(errors).sum())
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
