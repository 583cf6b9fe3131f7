"""References that are scored on a graph and shapes of their own."""

import dataclasses
import os
from collections.abc import Mapping
from functools import partial

from twodelta._ensemble.given_shapes import given_shapes, has_shapes, is_container, measurable
from twodelta._ensemble.references import Reference, reference_plans
from twodelta._formats.graphs import load_graph
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._matching.nodes import parse_node_order
from twodelta._model.annotations import Annotations
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, OptionError, PlanError
from twodelta.scores._engine.formulas import MeasureList, Score
from twodelta.scores._engine.scorer import Scorer
from twodelta.scores._execution.references import ReferencePlan, plan_to_compare_with, to_score


class OwnUnits:
    """A `Reference` with its graph loaded. The settings and `crs` are those of the whole call."""

    def __init__(self, name: str, given: Reference, settings: ReadOptions, crs: object) -> None:
        self._name, self._given, self._crs = name, given, crs
        if given.graph is None and not is_container(given.plan):
            raise OptionError(
                f"The reference {name!r} needs a graph of its own, unless it is a bundle with one."
            )
        self.graph: DualGraph = load_graph(given.plan if given.graph is None else given.graph)
        self._settings = dataclasses.replace(
            settings, graph=self.graph, node_order=parse_node_order(given.node_order)
        )

    def plan(
        self,
        scores: Mapping[str, Score],
        fill: Mapping[str, object],
        ensemble: Annotations,
        theirs: MeasureList,
    ) -> ReferencePlan:
        """With a scorer for it. `ensemble` and `theirs` are of the plans that it is set beside."""
        own = ensemble.only(["label_names", "unassigned"]).replace(graph=self.graph)
        fill = {column: value for column, value in fill.items() if self.has_column(column)}
        found = reference_plans({self._name: self._given.plan}, self._settings, own, fill)

        def find_reference(given: object) -> tuple[Labels, int | None]:
            is_path = isinstance(given, str | os.PathLike) and os.path.exists(given)
            if not is_path and not (isinstance(given, str) and given in self.graph.columns):
                raise OptionError("CoreRetention needs its plan as a column of both graphs.")
            return plan_to_compare_with(given, self._settings, own, fill)

        find_shapes = partial(self._shapes, theirs.shapes_in_use())
        problem = f"The reference {self._name!r} cannot be scored on its own units."
        try:
            scorer = Scorer(scores, MeasureList(self.graph, fill, find_reference, find_shapes))
        except KeyError as error:
            raise KeyError(f"{problem} {error.args[0]}") from None
        except (FormatError, PlanError, OptionError) as error:
            raise type(error)(f"{problem} {error.problem}", remedy=error.advice) from None
        return to_score(found, own)[self._name]._replace(scorer=scorer)

    def has_column(self, name: str) -> bool:
        return name in self.graph.columns + self.graph.edge_columns

    def _shapes(self, theirs: NodeShapes | None) -> NodeShapes | None:
        """They are measured in the same system as the ensemble's."""
        source = self._given.shapes
        if source is None:
            source = next(filter(has_shapes, [self._given.graph, self._given.plan]), None)
        if source is None and theirs is not None:
            raise OptionError(
                "It has no shapes.",
                remedy="Its scores.Reference can bring shapes. Give `reference_shapes=`.",
            )
        if source is None:
            return None
        shapes = given_shapes(source, self._settings, self._crs)
        return measurable(shapes, self._crs if theirs is None else theirs.frame.crs)


def check_comparable(name: str, reference: ReferencePlan, theirs: Scorer) -> None:
    """Object to the scores of a reference that mean something else on its units."""
    own = reference.scorer or theirs
    for score, regions in own.regions().items():
        expected = theirs.regions()[score]
        if list(map(str, regions)) != list(map(str, expected)):
            other = min(set(map(str, regions)) ^ set(map(str, expected)), default=regions[0])
            raise FormatError(
                f"For the score {score!r}, the graph of the reference {name!r} and that of the "
                f"plans differ in their regions, such as {other!r:.60}."
            )
    differing = [
        f"{score!r} ({own.bases[score]} against {basis})"
        for score, basis in theirs.bases.items()
        if own.bases[score] != basis
    ]
    if differing:
        warn(
            f"The reference {name!r} is on other units than the plans, so these scores are not "
            f"comparable: {', '.join(differing)}."
        )
