"""What a score is, and the measures that it can be built on."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._api.graph import Graph
from twodelta._options import OptionError
from twodelta.scores._engine import measures as _measures
from twodelta.scores._engine.attributes import Attributes
from twodelta.scores._engine.limbs import limbs_of

Values: TypeAlias = NDArray[Any]  # a row per sample
Recipe: TypeAlias = Callable[[int, int], _measures.Measure]  # from the numbers of nodes, districts


class Formula:
    """A function of the rows of some measures, each given by its place in a basis."""

    def __init__(self, function: Callable[..., Any], *places: int) -> None:
        self.function, self.places = function, places


class Score(ABC):
    """The base of the scores. Your own is an `OfPlans` or an `OfTallies`."""

    @abstractmethod
    def _formula(self, basis: "Basis") -> Formula: ...


def as_measured(values: Values) -> Values:
    return values


class Basis:
    """Hands out the places of measures, so that scores which need the same one share it."""

    def __init__(self, graph: Graph | None, fill: Mapping[str, object]) -> None:
        self._graph, self._fill = graph, fill
        self._places: dict[Hashable, int] = {}
        self.recipes: list[Recipe] = []
        self.most_regions = 0

    @cached_property
    def attributes(self) -> Attributes:
        if self._graph is None:
            raise OptionError("These scores need a graph: give one with graph= or --graph.")
        return Attributes(self._graph, self._fill)

    @cached_property
    def _adjacent(self) -> Any:
        return _measures.adjacency(self.attributes.edges, len(self.attributes.graph))

    def _at_both_ends(self, edge_column: str) -> Values:
        values: Values = self.attributes.edge_numbers(edge_column)[self._adjacent[2]]
        return values

    def _place(self, key: Hashable, prepare: Callable[[], Recipe]) -> int:
        if key not in self._places:
            self.recipes.append(prepare())
            self._places[key] = len(self.recipes) - 1
        return self._places[key]

    def plans(self) -> int:
        return self._place("plans", lambda: _measures.Labels)

    def presence(self) -> int:
        return self._place("presence", lambda: _measures.Presence)

    def tally(self, column: str) -> int:
        return self._place(
            ("tally", column),
            lambda: partial(_measures.Tallies, limbs=limbs_of(self.attributes.numbers(column))),
        )

    def cuts(self, weight: str | None) -> int:
        def prepare() -> Recipe:
            if weight is None:
                return partial(_measures.CutCount, masks=_measures.neighbour_masks(self._adjacent))
            limbs = limbs_of(self._at_both_ends(weight))
            return partial(_measures.CutWeight, limbs=limbs, adjacent=self._adjacent)

        return self._place(("cuts", weight), prepare)

    def perimeters(self, boundary: str, shared: str) -> int:
        def prepare() -> Recipe:
            lengths = self.attributes.boundary_lengths(boundary)
            limbs = limbs_of(np.concatenate([lengths, self._at_both_ends(shared)]))
            return partial(_measures.Perimeters, limbs=limbs, adjacent=self._adjacent)

        return self._place(("perimeters", boundary, shared), prepare)

    def regions(self, column: str) -> int:
        def prepare() -> Recipe:
            codes, names = self.attributes.groups(column)
            self.most_regions = max(self.most_regions, len(names))
            return partial(_measures.Regions, codes=codes, n_regions=len(names))

        return self._place(("regions", column), prepare)

    def components(self) -> int:
        return self._place("parts", lambda: partial(_measures.Components, adjacent=self._adjacent))
