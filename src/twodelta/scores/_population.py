"""Scores of who lives in each district."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from twodelta._options import OptionError
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values, as_measured


@dataclass(frozen=True)
class Tally(Score):
    """Each district's sum of a node column."""

    column: str

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.tally(self.column))


def _deviations(people: Values, is_present: Values) -> Values:
    ideal = _rows.ratio(_rows.total(people), _rows.count(is_present))[:, np.newaxis]
    return np.where(is_present, _rows.ratio(people - ideal, ideal), np.nan)


@dataclass(frozen=True)
class PopulationDeviation(Score):
    """Each district's (population - ideal) / ideal. The ideal is the plan's mean."""

    column: str

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_deviations, measures.tally(self.column), measures.presence())


def _max_deviation(people: Values, is_present: Values) -> Values:
    most: Values = np.fmax.reduce(np.abs(_deviations(people, is_present)), axis=1, initial=np.nan)
    return most


@dataclass(frozen=True)
class MaxDeviation(Score):
    """The largest absolute `PopulationDeviation` of a plan."""

    column: str

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_max_deviation, measures.tally(self.column), measures.presence())


@dataclass(frozen=True)
class Share(Score):
    """Each district's `part` / `whole`, as in Share("BVAP", "VAP")."""

    part: str
    whole: str

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_rows.ratio, measures.tally(self.part), measures.tally(self.whole))


def _districts_above(threshold: float, part: Values, whole: Values) -> Values:
    return _rows.count(_rows.ratio(part, whole) > threshold)


@dataclass(frozen=True)
class DistrictsAbove(Score):
    """How many districts have a `Share` strictly above the threshold."""

    part: str
    whole: str
    threshold: float = field(default=0.5, kw_only=True)

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise OptionError(f"threshold is a share from 0 to 1, not {self.threshold!r}.")

    def _formula(self, measures: MeasureList) -> Formula:
        function = partial(_districts_above, self.threshold)
        return Formula(function, measures.tally(self.part), measures.tally(self.whole))
