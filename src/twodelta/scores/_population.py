"""Scores of who lives in each district."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from twodelta._matching.graph_columns import Numeric
from twodelta.errors import OptionError
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values, as_measured
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._seat_counts import GivenSeats, checked_seats, seats_of


@dataclass(frozen=True)
class Tally(Score):
    """Each district's sum of a node column, or of a list of them."""

    column: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.tally(self.column))


def _of_deviations(
    function: Callable[[Values], Values],
    given: GivenSeats | None,
    labels: ScoredLabels,
    people: Values,
    is_present: Values,
) -> Values:
    if given is None:
        ideal = _rows.ratio(_rows.total(people), _rows.count(is_present))[:, np.newaxis]
    else:
        seats = seats_of(given, labels, is_present)
        ideal = seats * _rows.ratio(_rows.total(people), _rows.total(seats))[:, np.newaxis]
    return function(np.where(is_present, _rows.ratio(people - ideal, ideal), np.nan))


@dataclass(frozen=True)
class _OfDeviations(Score):
    column: Numeric
    seats: GivenSeats | None = field(default=None, kw_only=True, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "seats", checked_seats(self.seats))

    def _applying(self, function: Callable[[Values], Values], measures: MeasureList) -> Formula:
        needed = measures.tally(self.column), measures.presence()
        return Formula(partial(_of_deviations, function, self.seats), *needed, takes_labels=True)


class PopulationDeviation(_OfDeviations):
    """Each district's (population - ideal) / ideal. The ideal is the mean of the plan's districts.

    `column` has each node's people. Where districts elect several members, `seats` says how many,
    as a dict by label or name or as a list in the order of the labels. A district's ideal is then
    its seats' share of the people. A dict may also list districts that a plan lacks.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return self._applying(as_measured, measures)


def _largest(values: Values) -> Values:
    most: Values = np.fmax.reduce(values, axis=1, initial=np.nan)
    return most


def _max_deviation(deviations: Values) -> Values:
    return _largest(np.abs(deviations))


class MaxDeviation(_OfDeviations):
    """The largest absolute `PopulationDeviation` of a plan, with the same arguments.

    What courts call maximum deviation is not this, but `DeviationRange`.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return self._applying(_max_deviation, measures)


def _deviation_range(deviations: Values) -> Values:
    smallest = np.fmin.reduce(deviations, axis=1, initial=np.nan)
    return np.asarray(_largest(deviations) - smallest)


def _range_of_equals(extremes: Values, people: Values, n_districts: Values) -> Values:
    return _rows.ratio(extremes[:, 1] - extremes[:, 0], _rows.ratio(people, n_districts))


class DeviationRange(_OfDeviations):
    """The largest `PopulationDeviation` of a plan less the smallest, with the same arguments.

    This is what courts call maximum deviation.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        if self.seats is not None:
            return self._applying(_deviation_range, measures)
        extremes, people = measures.extremes(self.column), measures.total(self.column)
        return Formula(_range_of_equals, extremes, people, measures.n_districts())


@dataclass(frozen=True)
class Share(Score):
    """Each district's sum of the column `part` over its sum of `whole`; NaN if that is 0."""

    part: Numeric
    whole: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_rows.ratio, measures.tally(self.part), measures.tally(self.whole))


def _districts_above(threshold: float, part: Values, whole: Values) -> Values:
    return _rows.count(_rows.ratio(part, whole) > threshold)


@dataclass(frozen=True)
class DistrictsAbove(Score):
    """How many districts have a `Share` of `part` in `whole` that is strictly above `threshold`."""

    part: Numeric
    whole: Numeric
    threshold: float = field(default=0.5, kw_only=True)

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise OptionError(f"threshold is a share from 0 to 1, not {self.threshold!r}.")

    def _formula(self, measures: MeasureList) -> Formula:
        function = partial(_districts_above, self.threshold)
        return Formula(function, measures.tally(self.part), measures.tally(self.whole))


def _pairings(incumbents: Values) -> Values:
    return _rows.total(np.maximum(incumbents.astype(np.int64) - 1, 0))


@dataclass(frozen=True)
class Pairings(Score):
    """How many incumbents live in a district beyond its first: two count 1, and three count 2.

    `column` has the number who live in each node.
    """

    column: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        measures.columns.require_counts(self.column)
        return Formula(_pairings, measures.tally(self.column))
