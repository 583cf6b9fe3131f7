"""Where a reference plan's score falls among the samples', and how sure that is.

docs/tables.md describes the interval, and how often it covers the truth.
So that every platform gives the same bits, nothing here uses `**`, an FFT or a matrix product.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from twodelta._model.weights import Weights
from twodelta.errors import OptionError
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, chunks_of
from twodelta.scores._results.statistics import kish_size, mean_and_variance, scale_of, scaled

# Floats this near count as equal. Plans that tie on paper, as all that a party sweeps do on the
# efficiency gap, may differ in their last bits.
_TIE = 1e-12
_MOST_BLOCKS = 4096  # a longer table is summed in blocks first, which keeps its mean's variance
_FEW = 20  # effective samples beyond the reference, which cannot show how long such visits last


@dataclass(frozen=True, eq=False)
class Comparison:
    """Where one reference plan falls among the samples, as `Table.compare` gives it.

    - `value`: the reference's score.
    - `below`, `equal`, `above`: numbers of samples, whatever their weights.
    - `percentile`: the percentage of the samples' weight that is below it, with ties as half.
    - `interval`: (low, high) for that percentile, allowing for autocorrelation and weights.
    - `ess`: how many independent samples the interval is worth.

    For a score of districts each is an array, from the lowest district up. For a score of regions
    it has a value for each region.
    """

    value: Any
    below: Any
    equal: Any
    above: Any
    percentile: Any
    interval: tuple[Any, Any]
    ess: Any


class PercentileCounter:
    """Where one score of a reference falls among the samples added so far.

    `all_weights` include those that will be added, and set a scale at which no sum overflows.
    """

    def __init__(self, reference: ScoreData, name: str, all_weights: Weights | None) -> None:
        self._exponent = 0 if all_weights is None else scale_of(all_weights)
        self.is_by_rank = reference.has_districts(name)
        self.value = reference.ranked(name)[0, ...]
        self._is_float = reference.score(name).dtype.kind == "f"
        if self.is_by_rank:
            self._n_districts = _n_known(self.value)
            self.value = self.value[..., : self._n_districts.max(initial=0)]
        self.counts = np.zeros((3, *self.value.shape), np.int64)  # below, equal and above
        self._weights = np.zeros(self.counts.shape)

    def comparable(self, ranked: Values) -> Values:
        """With the reference's value for those that tie with it, and NaN for the samples that
        have another number of districts."""
        values = self._with_its_ranks(ranked) if self.is_by_rank else ranked
        if not self._is_float:
            return values
        return np.where(np.isclose(values, self.value, rtol=_TIE, atol=0), self.value, values)

    def _with_its_ranks(self, ranked: Values) -> Values:
        n_ranks = self.value.shape[-1]
        if ranked.shape[-1] < n_ranks:
            return np.full((len(ranked), *self.value.shape), np.nan)
        is_alike = _n_known(ranked) == self._n_districts
        return np.where(is_alike[..., np.newaxis], ranked[..., :n_ranks], np.nan)

    def add(self, ranked: Values, weights: Weights | None) -> None:
        for rows in chunks_of(ranked):
            values = self.comparable(ranked[rows])
            for side, test in enumerate([np.less, np.equal, np.greater]):
                is_so = test(values, self.value)
                count = weight = is_so.sum(axis=0)
                if weights is not None:
                    weight = (is_so.T * np.ldexp(weights[rows], self._exponent)).T.sum(axis=0)
                self.counts[side] += count
                self._weights[side] += weight

    @property
    def percentile(self) -> Values:
        """The percentage of the weight that is below, with ties counted as half."""
        below, equal, above = self._weights
        percentile = _rows.ratio(
            np.asarray(100 * below + 50 * equal), np.asarray(below + equal + above)
        )
        # Rounding may not take weights past 100, nor short of it with none above.
        return np.where((below > 0) & (equal + above == 0), 100, np.minimum(percentile, 100))


def _n_known(ranked: Values) -> Values:
    return np.asarray(np.count_nonzero(~np.isnan(ranked), axis=-1))


def counter_for(
    reference: ScoreData, name: str, ranked: Values, weights: Weights | None
) -> PercentileCounter:
    counter = PercentileCounter(reference, name, weights)
    counter.add(ranked, weights)
    return counter


def compare(
    data: ScoreData, references: dict[str, ScoreData], name: str, confidence: float
) -> dict[str, Comparison]:
    if not 0.5 <= confidence <= 0.999:
        raise OptionError(f"confidence is a share from 0.5 to 0.999, not {confidence!r}.")
    ranked, runs = data.ranked(name), data.rows_of_runs()
    comparisons = {}
    for reference_name, reference in references.items():
        counter = counter_for(reference, name, ranked, data.weights)
        values = counter.comparable(ranked)
        found = np.empty((3, *counter.value.shape))
        for index in np.ndindex(counter.value.shape):
            found[:, *index] = _percentile_interval(
                np.ascontiguousarray(values[:, *index]),
                counter.value[index],
                data.weights,
                runs,
                confidence,
            )
        low, high, size = map(plain, found)
        below, equal, above = map(plain, counter.counts)
        comparisons[reference_name] = Comparison(
            plain(counter.value), below, equal, above, plain(counter.percentile), (low, high), size
        )
    return comparisons


def plain(values: Values) -> Any:
    """A single value as a Python number."""
    return values if values.ndim else values.item()


def _percentile_interval(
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


def _precision_of_mean(
    values: Values, weights: Weights, runs: Sequence[slice]
) -> tuple[float, float]:
    """Its variance, and the degrees of freedom of that estimate."""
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
    return float(variance), freedom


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
