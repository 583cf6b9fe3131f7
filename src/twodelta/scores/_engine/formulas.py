"""What a score is: a NumPy formula over measures, which the engine keeps up as nodes move."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._forks import cached_property
from twodelta._model.graph import DualGraph
from twodelta._options import OptionError
from twodelta.scores._engine import measures
from twodelta.scores._engine.graph_columns import GraphColumns
from twodelta.scores._engine.limbs import limbs_of

Values: TypeAlias = NDArray[Any]  # a row per sample
# Each thread makes its own measures, from the numbers of nodes and of districts.
MeasureMaker: TypeAlias = Callable[[int, int], measures.Measure]


class Formula:
    """A function of the rows of some measures, each given by its index in a MeasureList."""

    def __init__(self, function: Callable[..., Any], *indices: int) -> None:
        self.function, self.indices = function, indices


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
    """The measures that some scores need, each once. A method adds one and returns its index."""

    def __init__(self, graph: DualGraph | None, fill: Mapping[str, object]) -> None:
        self._graph, self._fill = graph, fill
        self._indices: dict[Hashable, int] = {}
        self.makers: list[MeasureMaker] = []
        self.plan_wide: set[int] = set()  # the others have a value for each district
        self.most_regions = 0

    @cached_property
    def columns(self) -> GraphColumns:
        if self._graph is None:
            raise OptionError("These scores need a graph: give one with graph= or --graph.")
        return GraphColumns(self._graph, self._fill)

    @cached_property
    def _adjacent(self) -> Any:
        return measures.adjacency(self.columns.edges, len(self.columns.graph))

    def _at_both_ends(self, edge_column: str) -> Values:
        """An edge column in the order of the lists of neighbours, in which each edge is twice."""
        _, _, edge_numbers = self._adjacent
        values: Values = self.columns.edge_numbers(edge_column)[edge_numbers]
        return values

    def _add(
        self, key: Hashable, prepare: Callable[[], MeasureMaker], *, is_plan_wide: bool = False
    ) -> int:
        if key not in self._indices:
            self.makers.append(prepare())
            self._indices[key] = len(self.makers) - 1
        if is_plan_wide:
            self.plan_wide.add(self._indices[key])
        return self._indices[key]

    def plans(self) -> int:
        return self._add("plans", lambda: measures.PlanLabels, is_plan_wide=True)

    def presence(self) -> int:
        return self._add("presence", lambda: measures.Presence)

    def tally(self, column: str) -> int:
        def prepare() -> MeasureMaker:
            return partial(measures.Tallies, limbs=limbs_of(self.columns.numbers(column)))

        return self._add(("tally", column), prepare)

    def cuts(self, weight: str | None) -> int:
        def prepare() -> MeasureMaker:
            if weight is None:
                masks = measures.neighbour_masks(self._adjacent)
                return partial(measures.CutCount, masks=masks, adjacent=self._adjacent)
            limbs = limbs_of(self._at_both_ends(weight))
            return partial(measures.CutWeight, limbs=limbs, adjacent=self._adjacent)

        return self._add(("cuts", weight), prepare, is_plan_wide=True)

    def perimeters(self, boundary: str, shared: str) -> int:
        def prepare() -> MeasureMaker:
            lengths = self.columns.boundary_lengths(boundary)
            limbs = limbs_of(np.concatenate([lengths, self._at_both_ends(shared)]))
            return partial(measures.Perimeters, limbs=limbs, adjacent=self._adjacent)

        return self._add(("perimeters", boundary, shared), prepare)

    def regions(self, column: str) -> int:
        """Its row has the number of regions that are split, and the number of pieces."""

        def prepare() -> MeasureMaker:
            codes, names = self.columns.groups(column)
            self.most_regions = max(self.most_regions, len(names))
            return partial(measures.Regions, codes=codes, n_regions=len(names))

        return self._add(("regions", column), prepare, is_plan_wide=True)

    def components(self) -> int:
        def prepare() -> MeasureMaker:
            return partial(measures.ComponentCounts, adjacent=self._adjacent)

        return self._add("components", prepare)
