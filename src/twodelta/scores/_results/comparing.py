"""Where a reference plan's score falls among the samples'."""

from collections import Counter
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

NO_PERCENTILE = "no percentile: "
_RUNS_DISAGREE = "the runs disagree, so the interval comes from their spread"


@dataclass(frozen=True, eq=False)
class Comparison:
    """Where one reference plan falls among the samples, as `Table.compare` gives it.

    - `value`: the reference's score.
    - `below`, `equal`, `above`: numbers of samples, whatever their weights.
    - `percentile`: the percentage of the samples' weight that is below it, with ties as half.
      It is NaN if the reference is unlike the samples, or most of them have no value.
    - `interval`: (low, high) for that percentile, allowing for autocorrelation, weights, runs that
      disagree and samples with no value.
    - `ess`: how many independent samples the interval is worth.
    - `missing`: the number of samples with no value.
    - `note`: why there is no percentile, or why its interval is wide; or else "".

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
    missing: Any = 0
    note: Any = ""


class PercentileCounter:
    """Where one score of a reference falls among the samples added so far.

    `all_weights` include those that will be added, and set a scale at which no sum overflows.
    """

    def __init__(self, reference: ScoreData, name: str, all_weights: Weights | None) -> None:
        self._exponent = 0 if all_weights is None else scale_of(all_weights)
        self._unlike = reference.unlike.get(name, "")
        self._n_districts = int(reference.is_present[0].sum())
        self.is_by_rank = reference.has_districts(name)
        self.value = reference.ranked(name)[0, ...]
        self._is_float = reference.score(name).dtype.kind == "f"
        if self.is_by_rank:
            self._n_ranks = _n_known(self.value)
            self.value = self.value[..., : self._n_ranks.max(initial=1)]
        self._counts = np.zeros((4, *self.value.shape), np.int64)  # below, equal, above and NaN
        self._weights = np.zeros(self._counts.shape)
        self._by_districts: Counter[int] = Counter()  # the weight of the samples with so many
        self._n_samples = 0

    def comparable(self, ranked: Values) -> Values:
        """With the reference's value for those that tie with it, and NaN for the samples that
        have a value in another number of districts."""
        values = self._with_its_ranks(ranked) if self.is_by_rank else ranked
        if not self._is_float:
            return values
        return np.where(np.isclose(values, self.value, rtol=_TIE, atol=0), self.value, values)

    def _with_its_ranks(self, ranked: Values) -> Values:
        n_ranks = self.value.shape[-1]
        if ranked.shape[-1] < n_ranks:
            return np.full((len(ranked), *self.value.shape), np.nan)
        is_alike = _n_known(ranked) == self._n_ranks
        return np.where(is_alike[..., np.newaxis], ranked[..., :n_ranks], np.nan)

    def add(self, ranked: Values, is_present: Values, weights: Weights | None) -> None:
        self._n_samples += len(ranked)
        for rows in chunks_of(ranked):
            own = None if weights is None else np.ldexp(weights[rows], self._exponent)
            by_districts = np.bincount(_rows.count(is_present[rows]), own)
            self._by_districts.update({n: w for n, w in enumerate(by_districts.tolist()) if w})
            values, value = self.comparable(ranked[rows]), self.value
            sides = values < value, values == value, values > value, np.isnan(values)
            for side, is_so in enumerate(sides):
                count = is_so.sum(axis=0)
                self._counts[side] += count
                self._weights[side] += count if own is None else (is_so.T * own).T.sum(axis=0)

    @property
    def why_unlike(self) -> str:
        """What sets the whole reference apart from the samples, if anything does."""
        others = sorted(self._by_districts.keys() - {self._n_districts})
        if 2 * self._by_districts[self._n_districts] >= self._by_districts.total():
            return self._unlike
        theirs = f"{others[0]:,}" + (f" to {others[-1]:,}" if others[1:] else "")
        which = "most" if self._by_districts[self._n_districts] else "the"
        own = "1 district" if self._n_districts == 1 else f"{self._n_districts:,} districts"
        return f"it has {own}, and {which} samples have {theirs}"

    @property
    def counts(self) -> Values:
        """Of the samples below, equal, above and with no value. None if they are all unlike it."""
        return self._counts * (not self.why_unlike)

    @property
    def percentile(self) -> Values:
        """The percentage of the weight with a value that is below, with ties counted as half."""
        below, equal, above, missing = self._weights
        known = np.asarray(below + equal + above)
        percentile = _rows.ratio(np.asarray(100 * below + 50 * equal), known)
        # Rounding may not take weights past 100, nor short of it with none above.
        percentile = np.where((below > 0) & (equal + above == 0), 100, np.minimum(percentile, 100))
        return np.where((missing > known) | bool(self.why_unlike), np.nan, percentile)

    @property
    def notes(self) -> Values:
        """For each percentile, why it is NaN or how many samples it leaves out; or else nothing."""
        is_nan = np.isnan(self.percentile)
        notes = np.full(is_nan.shape, "", object)
        why_unlike = self.why_unlike
        for index in map(tuple, np.argwhere(is_nan | (self._counts[3] > 0))):
            notes[index] = NO_PERCENTILE * bool(is_nan[index]) + (why_unlike or self._lack(index))
        return notes.astype(str)

    def _lack(self, index: tuple[int, ...]) -> str:
        n_missing = self._counts[3, *index]
        if np.isnan(self.value[index]):
            return "it has no value"
        if not self._by_districts:
            return "no sample has any weight" if self._n_samples else "there are no samples"
        samples = f"{n_missing:,} of {self._n_samples:,} samples"
        if self.is_by_rank and self._n_ranks[index[:-1]] < self._n_districts:
            n_ranks = self._n_ranks[index[:-1]]
            return (
                f"it has no value in some districts, and {samples} do not have {n_ranks:,} values"
            )
        if self.is_by_rank and len(self._by_districts) > 1:
            return f"{samples} have another number of districts, or one with no value"
        if 2 * n_missing <= self._n_samples and np.isnan(self.percentile[index]):
            samples += ", with most of the weight,"
        return f"{samples} have no value" + " in some district" * self.is_by_rank


def _n_known(ranked: Values) -> Values:
    return np.asarray(np.count_nonzero(~np.isnan(ranked), axis=-1))


def counter_for(
    reference: ScoreData, data: ScoreData, name: str, ranked: Values
) -> PercentileCounter:
    """`ranked` is that score of the data."""
    counter = PercentileCounter(reference, name, data.weights)
    counter.add(ranked, data.is_present, data.weights)
    return counter


def compare(
    data: ScoreData, references: dict[str, ScoreData], name: str, confidence: float
) -> dict[str, Comparison]:
    if not 0.5 <= confidence <= 0.999:
        raise OptionError(f"confidence is a share from 0.5 to 0.999, not {confidence!r}.")
    ranked, runs = data.ranked(name), data.rows_of_runs()
    comparisons = {}
    for reference_name, reference in references.items():
        counter = counter_for(reference, data, name, ranked)
        values, percentile = counter.comparable(ranked), counter.percentile
        found, notes = np.full((3, *counter.value.shape), np.nan), counter.notes.astype(object)
        for index in map(tuple, np.argwhere(~np.isnan(percentile))):
            interval = percentile_interval(
                np.ascontiguousarray(values[:, *index]),
                counter.value[index],
                data.weights,
                runs,
                confidence,
            )
            found[:, *index] = interval.low, interval.high, interval.ess
            if interval.runs_disagree:
                notes[index] = "; ".join(filter(None, [notes[index], _RUNS_DISAGREE]))
        low, high, size = map(plain, found)
        below, equal, above, missing = map(plain, counter.counts)
        comparisons[reference_name] = Comparison(
            value=plain(counter.value),
            below=below,
            equal=equal,
            above=above,
            percentile=plain(percentile),
            interval=(low, high),
            ess=size,
            missing=missing,
            note=plain(notes.astype(str)),
        )
    return comparisons


def plain(values: Values) -> Any:
    """A single value as a Python number."""
    return values if values.ndim else values.item()
