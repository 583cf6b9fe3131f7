"""Scores that compare a district with a shape drawn around it. They need the nodes' shapes."""

from dataclasses import dataclass

from twodelta._matching.graph_columns import Numeric
from twodelta.scores._engine import shape_measures
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, as_measured


def _on_shapes(measures: MeasureList, index: int, basis: str = "") -> Formula:
    return Formula(as_measured, index, note=measures.shapes_note(), basis=basis)


@dataclass(frozen=True)
class Reock(Score):
    """Each district's area over that of the smallest circle around it. It needs shapes."""

    def _formula(self, measures: MeasureList) -> Formula:
        return _on_shapes(measures, measures.of_hulls(shape_measures.SharesOfCircle))


@dataclass(frozen=True)
class ConvexHull(Score):
    """Each district's area over that of its convex hull. It needs shapes."""

    def _formula(self, measures: MeasureList) -> Formula:
        return _on_shapes(measures, measures.of_hulls(shape_measures.SharesOfHull))


@dataclass(frozen=True)
class ClippedConvexHull(Score):
    """Each district's area over that of the part of its convex hull that lies in the state.

    The state is all the graph's nodes, assigned or not. It needs shapes.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return _on_shapes(measures, measures.shares_of_land())


@dataclass(frozen=True)
class BoundingBox(Score):
    """Each district's area over that of the smallest upright rectangle around it.

    It needs shapes, and depends on which way is up in their projection.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return _on_shapes(measures, measures.of_hulls(shape_measures.SharesOfBox))


@dataclass(frozen=True)
class LengthWidth(Score):
    """The short side over the long side of the smallest upright rectangle around each district.

    It needs shapes, and depends on which way is up in their projection.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return _on_shapes(measures, measures.of_hulls(shape_measures.SideRatios))


@dataclass(frozen=True)
class PopulationPolygon(Score):
    """Each district's sum of the column `population`, over that of the nodes that meet its hull.

    A node counts in full even if it only touches the convex hull. It needs shapes.
    """

    population: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        return _on_shapes(
            measures, measures.shares_of_people(self.population), basis=measures.units
        )
