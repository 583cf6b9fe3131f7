"""What a score is: a NumPy formula over measures, which the engine keeps up as nodes move."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._graph.system import GraphSystem, system_of
from twodelta._matching.graph_columns import GraphColumns, Numeric, names_in
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.forks import cached_property
from twodelta.errors import OptionError
from twodelta.scores._engine import (
    connectivity,
    ledgers,
    measures,
    region_measures,
    shape_measures,
    togetherness,
)
from twodelta.scores._engine.limbs import Limbs, limbs_of
from twodelta.scores._engine.named_nodes import checked_positions, positions_of_ids
from twodelta.scores._engine.updates import Updates

if TYPE_CHECKING:
    from twodelta.scores._engine.shape_arrays import ShapeArrays

Values: TypeAlias = NDArray[Any]
# Each thread makes its own measures, from the numbers of nodes and of districts.
MeasureMaker: TypeAlias = Callable[[int, int], measures.Measure]
# Gives the plan that a score names, and the label in it that means no district.
FindReference: TypeAlias = Callable[[object], tuple[Labels, int | None]]
# Gives the shapes to measure, if there are any. It is called only when a score wants them.
FindShapes: TypeAlias = Callable[[], NodeShapes | None]


# Beside the indices of a MeasureList, these stand for the batch's Updates and its ScoredLabels.
UPDATES, LABELS = -1, -2


class Formula:
    """A function of some measures, each given by its index in a MeasureList.

    A measure of the whole plan has a row for each plan, and one of districts a value for each of
    the `Updates`. If the function takes only the latter kind, it gives that kind. Otherwise it
    gives a row for each plan.

    With `regions`, the score has a value for each of them. `note` says what the score's own
    arguments do not, for the record. One that `depends_on_units` changes with how finely the map
    is cut up.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *indices: int,
        regions: list[Any] | None = None,
        note: str = "",
        depends_on_units: bool = False,
    ) -> None:
        self.function, self.indices, self.regions, self.note = function, indices, regions, note
        self.depends_on_units = depends_on_units

    def of(self, known: Mapping[int, Any]) -> Any:
        return self.function(*[known[index] for index in self.indices])


class Score(ABC):
    """The base of the scores. Your own is an `OfPlans` or an `OfTallies`."""

    @abstractmethod
    def _formula(self, measures: "MeasureList") -> Formula: ...


def formula_of(score: Score, measure_list: "MeasureList") -> Formula:
    """Also adds the measures that the score needs to the list."""
    return score._formula(measure_list)  # noqa: SLF001  (Score can have no public method for it)


def as_measured(values: Values) -> Values:
    return values


class MeasureList:
    """The measures that some scores need, each once. A method adds one and returns its index.

    `ids` are the nodes' where there is no graph, and `key` is the caller's.
    """

    def __init__(
        self,
        graph: DualGraph | None,
        fill: Mapping[str, object],
        find_reference: FindReference,
        find_shapes: FindShapes = lambda: None,
        crs: object = None,
        *,
        ids: Sequence[Hashable] | None = None,
        key: tuple[str, ...] = (),
    ) -> None:
        self._ids, self._key = ids, key
        self._graph, self._fill, self.find_reference = graph, fill, find_reference
        self._find_shapes, self._crs = find_shapes, crs
        self._shapes: ShapeArrays | None = None
        self._indices: dict[Hashable, int] = {}
        self.makers: dict[int, MeasureMaker] = {}
        self.derived: dict[int, Formula] = {}  # each from those before it
        self.of_districts: set[int] = set()
        self.most_regions = 0
        self._limbs: dict[tuple[str, ...], Limbs] = {}
        self._ledgers: dict[bool, list[Limbs]] = {}
        self._columns_of_ledgers: dict[Hashable, int] = {}

    @cached_property
    def columns(self) -> GraphColumns:
        if self._graph is None:
            raise OptionError("These scores need a graph.", remedy="Give one with `graph=`.")
        return GraphColumns(self._graph, self._fill)

    def lacks(self, node_columns: Collection[str], edge_columns: Collection[str] = ()) -> bool:
        """Whether the graph is without some of these, or there is none."""
        graph = self._graph
        if graph is None or not set(graph.columns).issuperset(node_columns):
            return True
        return len(graph.edges) > 0 and not set(graph.edge_columns).issuperset(edge_columns)

    @cached_property
    def graph_system(self) -> GraphSystem | None:
        """That of GerryChain's columns of area and length, if the graph tells."""
        return None if self._graph is None else system_of(self._graph)

    def why_not_graph_lengths(self) -> tuple[str, str] | None:
        """What is wrong with those columns, if anything, and how they could be put right."""
        system = self.graph_system
        if system is not None and system.fault is not None:
            return (
                f"the graph {system.fault}",
                "give a graph that was made from shapes in a projection for their region, such as "
                "a UTM zone, as `graph=`",
            )
        if self._graph is None or self._crs is None:
            return None
        from twodelta._shapes.projection import name_of_crs, parse_crs

        crs = parse_crs(self._crs)
        if system is not None and (crs.is_geographic or crs == self._graph.attributes["crs"]):
            return None
        return (
            f"{name_of_crs(crs)} was asked for, and the graph "
            + ("names no system" if system is None else f"is in {system.name}"),
            "leave out `crs=`, to use them as they are",
        )

    def has_shapes(self) -> bool:
        if self._shapes is None and (found := self._find_shapes()) is not None:
            from twodelta.scores._engine.shape_arrays import ShapeArrays

            found.require_length(len(self._graph or found))
            self._shapes = ShapeArrays(found)
        return self._shapes is not None

    @property
    def shapes(self) -> "ShapeArrays":
        if not self.has_shapes() or self._shapes is None:
            raise OptionError("These scores need shapes.", remedy="Give some with `shapes=`.")
        return self._shapes

    def shapes_in_use(self) -> NodeShapes | None:
        return None if self._shapes is None else self._shapes.shapes

    def shapes_note(self) -> str:
        return f", on shapes in {self.shapes.system}"

    @cached_property
    def _adjacent(self) -> Any:
        return measures.adjacency(self.columns.edges, len(self.columns.graph))

    def _at_both_ends(self, edge_column: Numeric) -> Values:
        """An edge column in the order of the lists of neighbours, in which each edge is twice."""
        _, _, edge_numbers = self._adjacent
        values: Values = self.columns.edge_numbers(edge_column)[:, edge_numbers]
        return values

    def _add(
        self, key: Hashable, prepare: Callable[[], MeasureMaker], *, is_plan_wide: bool = False
    ) -> int:
        if key not in self._indices:
            maker = prepare()
            self.makers[self._new_index(key, is_plan_wide)] = maker
        return self._indices[key]

    def _new_index(self, key: Hashable, is_plan_wide: bool) -> int:
        index = self._indices[key] = len(self._indices)
        if not is_plan_wide:
            self.of_districts.add(index)
        return index

    def derive(
        self, function: Callable[..., Any], *indices: int, is_plan_wide: bool = False
    ) -> int:
        """A function of other measures, which is called once for a batch, however many use it."""
        key = function, indices
        if key not in self._indices:
            self.derived[self._new_index(key, is_plan_wide)] = Formula(function, *indices)
        return self._indices[key]

    def in_rows(self, index: int) -> int:
        """A measure of districts as (plans, districts), for what has to see them all at once."""
        return self.derive(Updates.by_plan, UPDATES, index, is_plan_wide=True)

    def plans(self) -> int:
        return self._add("plans", lambda: measures.PlanLabels, is_plan_wide=True)

    def _limbs_of(self, column: Numeric) -> Limbs:
        names = names_in(column)
        if names not in self._limbs:
            self._limbs[names] = limbs_of(self.columns.numbers(column))
        return self._limbs[names]

    def _in_ledger(self, key: Hashable, limbs: Limbs, *, is_plan_wide: bool = False) -> int:
        """A column of the districts' ledger, or of that of the whole plan."""
        key = is_plan_wide, key
        if key not in self._columns_of_ledgers:
            kind = ledgers.WholeLedger if is_plan_wide else ledgers.Ledger
            columns = self._ledgers.setdefault(is_plan_wide, [])
            maker = partial(kind, columns=columns)
            ledger = self._add(kind.__name__, lambda: maker, is_plan_wide=is_plan_wide)
            place = np.s_[:, len(columns), 0] if is_plan_wide else len(columns)
            columns.append(limbs)
            read = partial(_column_of_ledger, place, np.float64 if limbs.bits else np.int64)
            self._columns_of_ledgers[key] = self.derive(read, ledger, is_plan_wide=is_plan_wide)
        return self._columns_of_ledgers[key]

    def tally(self, column: Numeric) -> int:
        return self._in_ledger(names_in(column), self._limbs_of(column))

    def total(self, column: Numeric) -> int:
        """Over all the districts."""
        return self._in_ledger(names_in(column), self._limbs_of(column), is_plan_wide=True)

    def total_of(self, limbs: Limbs) -> int:
        return self._in_ledger(object(), limbs, is_plan_wide=True)

    def together(self, nodes: Sequence[Hashable]) -> int:
        graph = self._graph
        if graph is None and self._ids is not None:
            graph = DualGraph.of_ids(self._ids)
        if graph is not None:
            nodes = positions_of_ids(nodes, graph, self._key).tolist()
        maker = partial(_sharing_a_district, nodes)
        return self._add(object(), lambda: maker, is_plan_wide=True)

    def cuts(self, weight: Numeric | None) -> int:
        def prepare() -> MeasureMaker:
            if weight is None:
                masks = measures.neighbour_masks(self._adjacent)
                return partial(measures.CutCount, masks=masks, adjacent=self._adjacent)
            limbs = limbs_of(self._at_both_ends(weight))
            return partial(measures.CutWeight, limbs=limbs, adjacent=self._adjacent)

        key = "cuts", None if weight is None else names_in(weight)
        return self._add(key, prepare, is_plan_wide=True)

    def perimeters(self, boundary: Numeric, shared: Numeric) -> int:
        def prepare() -> MeasureMaker:
            both = self.columns.boundary_lengths(boundary), self._at_both_ends(shared)
            return _perimeters(*both, self._adjacent)

        return self._add(("perimeters", names_in(boundary), names_in(shared)), prepare)

    def _by_region(
        self, measure: Callable[..., measures.Measure], codes: Values, n_regions: int, **more: Any
    ) -> MeasureMaker:
        self.most_regions = max(self.most_regions, n_regions)
        return partial(measure, codes=codes, n_regions=n_regions, **more)

    def regions(self, column: str) -> int:
        """Its row counts the regions that are split, the pieces, and the regions split again."""

        def prepare() -> MeasureMaker:
            codes, names = self.columns.groups(column)
            return self._by_region(region_measures.Regions, codes, len(names))

        return self._add(("regions", names_in(column)), prepare, is_plan_wide=True)

    def pieces_by_region(self, column: str) -> tuple[int, list[Any]]:
        """Also returns the regions."""
        codes, names = self.columns.groups(column)
        maker = self._by_region(region_measures.PiecesByRegion, codes, len(names))
        return self._add(("pieces", column), lambda: maker, is_plan_wide=True), names

    def region_components(self, column: str) -> int:
        def prepare() -> MeasureMaker:
            (codes, names), edges = self.columns.groups(column), self.columns.edges
            inner = measures.adjacency(edges[codes[edges[:, 0]] == codes[edges[:, 1]]], len(codes))
            measure = region_measures.RegionComponents
            return self._by_region(measure, codes, len(names), adjacent=inner)

        return self._add(("region components", names_in(column)), prepare, is_plan_wide=True)

    def tally_by_region(
        self, region: str, column: Numeric, chosen: Collection[object] | None
    ) -> tuple[int, list[Any]]:
        """Also returns the regions."""
        codes, names = self.columns.groups(region, chosen)
        limbs = self._limbs_of(column)
        maker = self._by_region(region_measures.RegionTallies, codes, len(names), limbs=limbs)
        key = "tally by region", region, names_in(column), tuple(names)
        return self._add(key, lambda: maker), names

    def cores(self, codes: Values, n_regions: int, limbs: Limbs) -> int:
        maker = self._by_region(region_measures.Cores, codes, n_regions, limbs=limbs)
        return self._add(object(), lambda: maker, is_plan_wide=True)

    @cached_property
    def _slopes(self) -> Any:
        return connectivity.slopes(self._adjacent)

    def components(self) -> int:
        maker = partial(connectivity.ComponentCounts, slopes=self._slopes, adjacent=self._adjacent)
        return self._add("components", lambda: maker)

    def broken_districts(self) -> int:
        maker = partial(connectivity.BrokenDistricts, slopes=self._slopes, adjacent=self._adjacent)
        return self._add("broken districts", lambda: maker, is_plan_wide=True)

    @cached_property
    def _area_limbs(self) -> Limbs:
        return limbs_of(self.shapes.areas[np.newaxis])

    def shape_areas(self) -> int:
        return self._in_ledger("shape areas", self._area_limbs)

    @cached_property
    def _shape_borders(self) -> tuple[Values, Any]:
        """Their lengths at both ends, and the neighbours, whatever the graph's edges are."""
        own, pairs, shared = self.shapes.borders
        adjacent = measures.adjacency(pairs, len(own))
        return shared[np.newaxis, adjacent[2]], adjacent

    def shape_perimeters(self) -> int:
        def prepare() -> MeasureMaker:
            own, _, _ = self.shapes.borders
            return _perimeters(own[np.newaxis], *self._shape_borders)

        return self._add("shape perimeters", prepare)

    def shape_cuts(self) -> int:
        """The length of the borders between districts."""
        at_both_ends, adjacent = self._shape_borders
        maker = partial(measures.CutWeight, limbs=limbs_of(at_both_ends), adjacent=adjacent)
        return self._add("shape cuts", lambda: maker, is_plan_wide=True)

    def of_hulls(self, measure: type[shape_measures.OfShapes]) -> int:
        maker = partial(measure, limbs=self._area_limbs, hulls=self.shapes.hulls)
        return self._add(measure.__name__, lambda: maker)

    def _shares_of_sum(
        self, measure: type[shape_measures.SharesOfSum], limbs: Limbs, values: Values
    ) -> MeasureMaker:
        hulls, rings = self.shapes.hulls, self.shapes.rings
        return partial(measure, limbs=limbs, hulls=hulls, rings=rings, values=values)

    def shares_of_land(self) -> int:
        areas = self.shapes.areas
        maker = self._shares_of_sum(shape_measures.SharesOfLand, self._area_limbs, areas)
        return self._add("shares of land", lambda: maker)

    def shares_of_people(self, column: Numeric) -> int:
        limbs, people = self._limbs_of(column), self.columns.amounts(column)
        maker = self._shares_of_sum(shape_measures.SharesOfPeople, limbs, people)
        return self._add(("shares of people", names_in(column)), lambda: maker)


def _column_of_ledger(place: Any, dtype: type[np.generic], ledger: Values) -> Values:
    return np.asarray(ledger[place]).view(dtype)


def _sharing_a_district(
    positions: Sequence[Hashable], n_nodes: int, n_districts: int
) -> measures.Measure:
    """With no graph, only the plans say how many nodes there are."""
    chosen = checked_positions(positions, n_nodes)
    return togetherness.SharedDistrict(n_nodes, n_districts, chosen)


def _perimeters(of_nodes: Values, at_both_ends: Values, adjacent: Any) -> MeasureMaker:
    both = of_nodes, at_both_ends
    n_terms = max(map(len, both))
    terms = np.hstack([np.pad(each, ((0, n_terms - len(each)), (0, 0))) for each in both])
    return partial(measures.Perimeters, limbs=limbs_of(terms), adjacent=adjacent)
