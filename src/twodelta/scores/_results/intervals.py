"""How sure a percentile is, when samples depend on one another and differ in weight.

docs/tables.md describes the method and how often its intervals cover the truth.
So that every platform gives the same bits, nothing here uses `**`, an FFT or a matrix product.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from twodelta._model.weights import Weights
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.statistics import kish_size, mean_and_variance, scaled

_MOST_BLOCKS = 4096  # a longer table is summed in blocks first, which keeps its mean's variance
_FEW = 20  # effective samples beyond the reference, which cannot show how long such visits last


class _Precision(NamedTuple):
    """The variance of a mean, and the degrees of freedom of that estimate."""

    variance: float
    freedom: float


def percentile_interval(
    values: Values, reference: Values, weights: Weights | None, runs: Sequence[slice], level: float
) -> tuple[float, float, float]:
    """Its two ends, and the effective number of samples behind it. NaN values are left out."""
    is_below = (values < reference) + 0.5 * (values == reference)
    values = values.astype(np.float64)
    weights = scaled(np.where(np.isnan(values), 0.0, 1.0 if weights is None else weights))
    if np.isnan(reference) or not weights.any():
        return math.nan, math.nan, math.nan
    share = float(np.average(is_below, weights=weights))

    size, freedom = math.inf, math.inf
    if _varies(is_below, weights):
        variance, freedom = _precision_of_mean(is_below, weights, runs)
        size = share * (1 - share) / variance if variance else math.inf
    if math.isinf(size) or size * min(share, 1 - share) < _FEW:
        size, freedom = min((size, freedom), _size_of_score(values, weights, runs))
        size = min(size, _size_at_the_end(values if share < 0.5 else -values, weights))
    low, high = _wilson(share, size, _student(level, freedom))
    return 100 * low, 100 * high, size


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


def _precision_of_mean(values: Values, weights: Weights, runs: Sequence[slice]) -> _Precision:
    # They are taken from the mean of all runs, so that runs which disagree add to the variance.
    errors = weights * (values - np.average(values, weights=weights)) / weights.sum()
    block = -(-len(errors) // _MOST_BLOCKS)
    series = [
        np.add.reduceat(errors[run], np.arange(0, run.stop - run.start, block))
        for run in runs
        if run.stop > run.start
    ]
    lengths = [len(each) for each in series]
    sums, run_of_sum = np.concatenate(series), np.repeat(np.arange(len(series)), lengths)

    def products_at(lag: int) -> float:
        """The sum of the products of those that lie this far apart in one run."""
        n_products = len(sums) - lag
        is_in_one_run = run_of_sum[:n_products] == run_of_sum[lag:]
        return float((sums[:n_products] * sums[lag:] * is_in_one_run).sum())

    # Geyer's initial monotone sequence: pairs of lags are positive and falling, but for noise.
    pairs: list[float] = []
    for lag in range(0, max(lengths), 2):
        pair = products_at(lag) + products_at(lag + 1)
        if pair <= 0:
            break
        pairs.append(min(pair, pairs[-1]) if pairs else pair)
    window = max(1, min(4 * len(pairs) - 1, max(lengths)))
    freedom = max(1, len(sums) / window)
    variance = max(2 * math.fsum(pairs) - products_at(0), np.square(errors).sum())
    return _Precision(float(variance), freedom)


def _student(level: float, freedom: float) -> float:
    """The multiplier of a two-sided interval from Student's t, by Fisher's expansion."""
    z = round(NormalDist().inv_cdf((1 + level) / 2), 9)  # its last bits depend on the platform
    cube = z * z * z
    first_term = (cube + z) / (4 * freedom)
    second_term = (5 * cube * z * z + 16 * cube + 3 * z) / (96 * freedom * freedom)
    return z + first_term + second_term


def _wilson(share: float, size: float, multiplier: float) -> tuple[float, float]:
    pull = multiplier * multiplier / size
    middle = (share + pull / 2) / (1 + pull)
    half = math.sqrt(pull * share * (1 - share) + pull * pull / 4) / (1 + pull)
    # Rounding must not leave the share itself outside.
    return max(0, min(share, middle - half)), min(1, max(share, middle + half))
