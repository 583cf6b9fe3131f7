"""Scores that compare a district with a shape drawn around it. They need the nodes' shapes."""

from dataclasses import dataclass

import numpy as np

from twodelta._model.graph_columns import Numeric
from twodelta.scores import _rows
from twodelta.scores._engine import shape_measures
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values


def _share_of(part: Values, whole: Values) -> Values:
    """Rounding, or shapes that overlap, may not take it past 1."""
    return np.asarray(np.minimum(_rows.ratio(part, whole), 1))


@dataclass(frozen=True)
class Reock(Score):
    """Each district's area over that of the smallest circle around it."""

    def _formula(self, measures: MeasureList) -> Formula:
        circles = measures.of_hulls(shape_measures.CircleAreas)
        return Formula(_share_of, measures.shape_areas(), circles, note=measures.shapes_note())


@dataclass(frozen=True)
class ConvexHull(Score):
    """Each district's area over that of its convex hull."""

    def _formula(self, measures: MeasureList) -> Formula:
        hulls = measures.of_hulls(shape_measures.HullAreas)
        return Formula(_share_of, measures.shape_areas(), hulls, note=measures.shapes_note())


@dataclass(frozen=True)
class ClippedConvexHull(Score):
    """Each district's area over that of the part of its convex hull that lies in the state."""

    def _formula(self, measures: MeasureList) -> Formula:
        land = measures.land_in_hulls()
        return Formula(_share_of, measures.shape_areas(), land, note=measures.shapes_note())


def _sides(measures: MeasureList) -> tuple[int, int]:
    return measures.of_hulls(shape_measures.Widths), measures.of_hulls(shape_measures.Heights)


def _share_of_box(areas: Values, widths: Values, heights: Values) -> Values:
    return _share_of(areas, widths * heights)


@dataclass(frozen=True)
class BoundingBox(Score):
    """Each district's area over that of the smallest upright rectangle around it."""

    def _formula(self, measures: MeasureList) -> Formula:
        areas, sides = measures.shape_areas(), _sides(measures)
        return Formula(_share_of_box, areas, *sides, note=measures.shapes_note())


def _short_over_long(widths: Values, heights: Values) -> Values:
    return _rows.ratio(np.minimum(widths, heights), np.maximum(widths, heights))


@dataclass(frozen=True)
class LengthWidth(Score):
    """The short side over the long side of the smallest upright rectangle around each district."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_short_over_long, *_sides(measures), note=measures.shapes_note())


@dataclass(frozen=True)
class PopulationPolygon(Score):
    """Each district's population over that of all the nodes that meet its convex hull."""

    population: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        indices = measures.tally(self.population), measures.people_in_hulls(self.population)
        return Formula(_share_of, *indices, note=measures.shapes_note(), basis=measures.units)
