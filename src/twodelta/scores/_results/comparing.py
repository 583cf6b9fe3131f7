"""Where a reference plan's score falls among the samples'."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.intervals import Interval, sides_of
from twodelta.scores._results.passes.columns import Ranked, RowCounts
from twodelta.scores._results.passes.scan import Reduction, RowBatch
from twodelta.scores._results.passes.sums import Weighed

# Floats this near count as equal. Plans that tie on paper, as all that a party sweeps do on the
# efficiency gap, may differ in their last bits.
_TIE = 1e-12

NO_PERCENTILE = "no percentile: "
_RUNS_DISAGREE = "the runs disagree, so the interval comes from their spread"


@dataclass(frozen=True, eq=False)
class Comparison:
    """Where one reference plan falls among the samples, as `Table.compare` gives it.

    - `value`: the reference's score.
    - `below`, `equal`, `above`: numbers of samples, whatever their weights. They are 0 if the
      reference is unlike the samples.
    - `percentile`: the percentage of the samples' weight that is below it, with ties as half.
      It is NaN if the reference is unlike the samples, or most of them have no value. It is 0 or
      100 only if the reference lies beyond every sample that has weight.
    - `interval`: (low, high) for that percentile, allowing for autocorrelation, weights, runs that
      disagree and samples with no value.
    - `ess`: how many independent samples the interval is worth; never more than there are.
    - `missing`: the number of samples with no value.
    - `note`: why there is no percentile, why its interval is wide, or that the plans are in doubt;
      or else "".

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


class Comparable:
    """A view of one score, as it is set against a reference's `value`.

    That value stands for those that tie with it, and NaN for the samples that have a value in
    another number of districts.
    """

    def __init__(self, reference: ScoreData, name: str) -> None:
        self.name, self.is_by_rank = name, reference.has_districts(name)
        self.value = reference.ranked(name)[0, ...]
        self._is_float = reference.score(name).dtype.kind == "f"
        if self.is_by_rank:
            self.n_ranks = np.asarray(np.count_nonzero(~np.isnan(self.value), axis=-1))
            self.value = self.value[..., : self.n_ranks.max(initial=1)]

    def __call__(self, batch: RowBatch) -> Values:
        values, value = batch.view(Ranked(self.name)), self.value[..., np.newaxis]
        if self.is_by_rank:
            values = self._with_its_ranks(values)
        if not self._is_float:
            return values
        with np.errstate(invalid="ignore"):  # from an infinite value
            is_tie = np.abs(values - value) <= _TIE * np.abs(np.where(np.isinf(value), 0, value))
        return np.where(is_tie, value, values)

    def _with_its_ranks(self, ranked: Values) -> Values:
        n_ranks = self.value.shape[-1]
        if ranked.shape[-2] < n_ranks:
            return np.full((*self.value.shape, ranked.shape[-1]), np.nan)
        is_alike = np.count_nonzero(~np.isnan(ranked), axis=-2) == self.n_ranks[..., np.newaxis]
        ranked = ranked[..., :n_ranks, :]
        return ranked if is_alike.all() else np.where(is_alike[..., np.newaxis, :], ranked, np.nan)


class SidesOfReference(Reduction):
    """The samples that lie below a reference, at it and above it, and those with no value."""

    def __init__(self, view: Comparable, *, has_weights: bool) -> None:
        self.view = view
        self._found = Weighed(4 * view.value.size, has_weights=has_weights)

    def add(self, batch: RowBatch) -> None:
        values = batch.view(self.view).reshape(-1, batch.n_rows)
        groups = 4 * np.arange(len(values))[:, np.newaxis]
        groups = groups + sides_of(values, self.view.value.reshape(-1, 1))
        weights = batch.rows.weights
        self._found.add(groups.ravel(), None if weights is None else np.tile(weights, len(values)))

    def merge(self, other: Self) -> None:
        self._found.merge(other._found)

    def totals(self) -> tuple[Values, Values]:
        """The counts and the weights, by side. Nothing lies to any side of no value."""
        value = self.view.value
        counts, weights = (
            np.moveaxis(each.reshape(*value.shape, 4), -1, 0).copy()
            for each in (self._found.counts, self._found.weights())
        )
        counts[:3] *= ~np.isnan(value)
        weights[:3] *= ~np.isnan(value)
        return counts, weights


class ReferenceStanding:
    """Where one score of a reference falls among the samples."""

    def __init__(
        self, reference: ScoreData, sides: SidesOfReference, row_counts: RowCounts
    ) -> None:
        self.view, self.value, self.is_by_rank = sides.view, sides.view.value, sides.view.is_by_rank
        self._unlike = reference.unlike.get(sides.view.name, "")
        self._n_districts = int(reference.is_present[0].sum())
        self._counts, self._weights = sides.totals()
        weights = enumerate(row_counts.by_districts.weights().tolist())
        # The weight of the samples with so many.
        self._by_districts = Counter({n: weight for n, weight in weights if weight})
        self._n_samples = row_counts.n_rows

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
        if self.is_by_rank and self.view.n_ranks[index[:-1]] < self._n_districts:
            n_ranks = self.view.n_ranks[index[:-1]]
            return (
                f"it has no value in some districts, and {samples} do not have {n_ranks:,} values"
            )
        if self.is_by_rank and len(self._by_districts) > 1:
            return f"{samples} have another number of districts, or one with no value"
        if 2 * n_missing <= self._n_samples and np.isnan(self.percentile[index]):
            samples += ", with most of the weight,"
        return f"{samples} have no value" + " in some district" * self.is_by_rank

    def comparison(self, intervals: Mapping[tuple[int, ...], Interval], doubt: str) -> Comparison:
        """Given the interval of each value that has a percentile, and any note on all the plans."""
        found, notes = np.full((*self.value.shape, 3), np.nan), self.notes.astype(object)
        for index, interval in intervals.items():
            found[index] = interval.low, interval.high, interval.ess
            if interval.runs_disagree:
                notes[index] = "; ".join(filter(None, [notes[index], _RUNS_DISAGREE]))
        for index in np.ndindex(notes.shape):
            notes[index] = "; ".join(filter(None, [notes[index], doubt]))
        low, high, size = map(plain, np.moveaxis(found, -1, 0))
        below, equal, above, missing = map(plain, self.counts)
        return Comparison(
            value=plain(self.value.copy()),
            below=below,
            equal=equal,
            above=above,
            percentile=plain(self.percentile),
            interval=(low, high),
            ess=size,
            missing=missing,
            note=plain(notes.astype(str)),
        )


def plain(values: Values) -> Any:
    """A single value as a Python number."""
    return values if values.ndim else values.item()
