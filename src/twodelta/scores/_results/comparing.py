"""Where a reference plan's score falls among the samples'."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from twodelta._model.weights import Weights
from twodelta.errors import OptionError
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, chunks_of
from twodelta.scores._results.intervals import percentile_interval
from twodelta.scores._results.statistics import scale_of

# Floats this near count as equal. Plans that tie on paper, as all that a party sweeps do on the
# efficiency gap, may differ in their last bits.
_TIE = 1e-12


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
        found = np.full((3, *counter.value.shape), np.nan)
        for index in map(tuple, np.argwhere(~np.isnan(counter.percentile))):
            found[:, *index] = percentile_interval(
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
