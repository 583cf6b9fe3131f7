"""Scores of how districts lie on the map, and of the shapes that can be drawn around them."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from twodelta._matching.graph_columns import Numeric, names_in
from twodelta._migrations import keep_old_names
from twodelta.errors import FormatError, OptionError
from twodelta.scores import _rows
from twodelta.scores._engine import shape_measures
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values, as_measured

keep_old_names(__name__)  # Pieces and Splits were here


@dataclass(frozen=True, kw_only=True)
class CutEdges(Score):
    """How many edges join two districts; or their sum of the edge column `weight`.

    The weight "shared_perim" comes from the shapes instead if the graph's system distorts it.
    """

    weight: Numeric | None = None

    def _formula(self, measures: MeasureList) -> Formula:
        if self.weight is None:
            return Formula(as_measured, measures.cuts(None), depends_on_units=True)
        if _is_distorted(measures, shared=self.weight):
            return _on_shapes(measures, measures.shape_cuts(), depends_on_units=True)
        note = _system_note(measures, self.weight)
        return Formula(as_measured, measures.cuts(self.weight), note=note, depends_on_units=True)


# GerryChain's, which are in the system that the graph names. Nothing is known of any other column.
_DEFAULTS = {"area": "area", "boundary": "boundary_perim", "shared": "shared_perim"}


def _are_defaults(columns: Mapping[str, Numeric]) -> bool:
    return all(names_in(column) == (_DEFAULTS[option],) for option, column in columns.items())


def _defaults_among(*columns: Numeric) -> list[str]:
    terms = {
        term.strip() for each in columns for name in names_in(each) for term in str(name).split("+")
    }
    return [name for name in _DEFAULTS.values() if name in terms]


def _uses_shapes(measures: MeasureList, is_asked_for: bool, **columns: Numeric) -> bool:
    """A score takes all of its columns from the graph or none, since their units must agree."""
    are_defaults = _are_defaults(columns)
    if is_asked_for and not are_defaults:
        raise OptionError("With from_shapes, a score takes no columns.")
    of_nodes = [_DEFAULTS[option] for option in columns if option != "shared"]
    of_edges = [_DEFAULTS[option] for option in columns if option == "shared"]
    is_needed = are_defaults and measures.lacks(of_nodes, of_edges)
    if is_asked_for or (is_needed and measures.has_shapes()):
        return True
    return _is_distorted(measures, **columns)


def _is_distorted(measures: MeasureList, **columns: Numeric) -> bool:
    """Whether shapes must stand in for these columns. If none can, that is refused."""
    defaults = _defaults_among(*columns.values())
    objection = measures.why_not_graph_lengths() if defaults else None
    if objection is None:
        return False
    are_defaults = _are_defaults(columns)
    if are_defaults and measures.has_shapes():
        return True
    cause, remedy = objection
    shapes = "Give `shapes=`" if are_defaults else "Give `shapes=` and name no other columns"
    raise FormatError(
        f"The graph's {', '.join(map(repr, defaults))} cannot be used, since {cause}.",
        remedy=f"{shapes}. Or {remedy}.",
    )


def _system_note(measures: MeasureList, *columns: Numeric) -> str:
    system = measures.graph_system if _defaults_among(*columns) else None
    return "" if system is None else f", on the graph's columns in {system.name}"


def _on_graph(measures: MeasureList, index: int, *columns: Numeric) -> Formula:
    return Formula(as_measured, index, note=_system_note(measures, *columns))


def _on_shapes(measures: MeasureList, index: int, *, depends_on_units: bool = False) -> Formula:
    note = measures.shapes_note()
    return Formula(as_measured, index, note=note, depends_on_units=depends_on_units)


@dataclass(frozen=True)
class Area(Score):
    """Each district's sum of the node column `area`.

    It comes from the shapes instead with `from_shapes`, or if the graph lacks the default column
    or has it in a system that distorts it, such as degrees.
    """

    area: Numeric = field(default="area", kw_only=True)
    from_shapes: bool = field(default=False, kw_only=True, repr=False)

    def _formula(self, measures: MeasureList) -> Formula:
        if _uses_shapes(measures, self.from_shapes, area=self.area):
            return _on_shapes(measures, measures.shape_areas())
        return _on_graph(measures, measures.tally(self.area), self.area)


@dataclass(frozen=True, kw_only=True)
class Perimeter(Score):
    """Each district's length along the state's edge and along other districts.

    `boundary` is the node column of the first, and `shared` the edge column of the second. It comes
    from the shapes instead with `from_shapes`, or if the graph lacks the default columns or has
    them in a system that distorts them, such as degrees.
    """

    boundary: Numeric = "boundary_perim"
    shared: Numeric = "shared_perim"
    from_shapes: bool = field(default=False, repr=False)

    def _formula(self, measures: MeasureList) -> Formula:
        if _uses_shapes(measures, self.from_shapes, boundary=self.boundary, shared=self.shared):
            return _on_shapes(measures, measures.shape_perimeters())
        perimeters = measures.perimeters(self.boundary, self.shared)
        return _on_graph(measures, perimeters, self.boundary, self.shared)


@dataclass(frozen=True, kw_only=True)
class _Compactness(Score):
    area: Numeric = "area"
    boundary: Numeric = "boundary_perim"
    shared: Numeric = "shared_perim"
    from_shapes: bool = field(default=False, repr=False)

    def _formula(self, measures: MeasureList) -> Formula:
        columns = {"area": self.area, "boundary": self.boundary, "shared": self.shared}
        if _uses_shapes(measures, self.from_shapes, **columns):
            indices = measures.shape_areas(), measures.shape_perimeters()
            return Formula(self._ratio, *indices, note=measures.shapes_note())
        indices = measures.tally(self.area), measures.perimeters(self.boundary, self.shared)
        return Formula(self._ratio, *indices, note=_system_note(measures, *columns.values()))

    @abstractmethod
    def _ratio(self, area: Values, perimeter: Values) -> Values: ...


class PolsbyPopper(_Compactness):
    """Each district's 4 pi times its area over its perimeter squared: 1 for a circle, or less.

    The options are those of `Area` and `Perimeter`.
    """

    def _ratio(self, area: Values, perimeter: Values) -> Values:
        return _rows.ratio(4 * np.pi * area, np.square(perimeter, dtype=np.float64))


class Schwartzberg(_Compactness):
    """Each district's perimeter over that of a circle of its area: 1 for a circle, or more.

    The options are those of `Area` and `Perimeter`.
    """

    def _ratio(self, area: Values, perimeter: Values) -> Values:
        return _rows.ratio(perimeter, np.sqrt(4 * np.pi * area))


@dataclass(frozen=True)
class Components(Score):
    """Each district's number of connected parts in the graph."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.components())


@dataclass(frozen=True)
class Contiguous(Score):
    """Whether every district of a plan is connected in the graph."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(np.logical_not, measures.broken_districts())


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
        shares = measures.shares_of_people(self.population)
        return _on_shapes(measures, shares, depends_on_units=True)
