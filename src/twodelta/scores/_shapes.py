"""Scores of how districts lie on the map."""

from dataclasses import dataclass, field

import numpy as np

from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values, as_measured
from twodelta.scores._engine.graph_columns import Numeric
from twodelta.scores._regions import Pieces, Splits  # noqa: F401  (where old pickles look)


@dataclass(frozen=True, kw_only=True)
class CutEdges(Score):
    """The number of edges whose ends lie in different districts, or their sum of `weight`."""

    weight: Numeric | None = None

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.cuts(self.weight))


@dataclass(frozen=True)
class Area(Score):
    """Each district's area."""

    area: Numeric = field(default="area", kw_only=True)

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.tally(self.area))


@dataclass(frozen=True, kw_only=True)
class Perimeter(Score):
    """Each district's nodes' `boundary` with the outside, plus the `shared` of its cut edges."""

    boundary: Numeric = "boundary_perim"
    shared: Numeric = "shared_perim"

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.perimeters(self.boundary, self.shared))


@dataclass(frozen=True, kw_only=True)
class _Compactness(Score):
    area: Numeric = "area"
    boundary: Numeric = "boundary_perim"
    shared: Numeric = "shared_perim"

    def _area_and_perimeter(self, measures: MeasureList) -> tuple[int, int]:
        return measures.tally(self.area), measures.perimeters(self.boundary, self.shared)


def _polsby_popper(area: Values, perimeter: Values) -> Values:
    return _rows.ratio(4 * np.pi * area, np.square(perimeter, dtype=np.float64))


class PolsbyPopper(_Compactness):
    """Each district's 4 pi `Area` / `Perimeter` squared: 1 for a circle, less for other shapes."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_polsby_popper, *self._area_and_perimeter(measures))


def _schwartzberg(area: Values, perimeter: Values) -> Values:
    return _rows.ratio(perimeter, np.sqrt(4 * np.pi * area))


class Schwartzberg(_Compactness):
    """Each district's perimeter over that of a circle of its area: 1 or more."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_schwartzberg, *self._area_and_perimeter(measures))


@dataclass(frozen=True)
class Components(Score):
    """Each district's number of connected parts."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.components())


def _is_contiguous(parts: Values) -> Values:
    return np.asarray((parts <= 1).all(axis=1))


@dataclass(frozen=True)
class Contiguous(Score):
    """Whether every district of a plan is connected."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_is_contiguous, measures.components())
