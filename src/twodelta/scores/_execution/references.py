"""Reference plans beside an ensemble, on its units or on their own."""

import dataclasses
import os
from collections.abc import Mapping
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

from twodelta._ensemble.given_shapes import given_shapes, has_shapes, is_container, measurable
from twodelta._ensemble.references import Reference, reference_plans
from twodelta._ensemble.source import Source
from twodelta._formats.graphs import load_graph
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._matching.labels import labels_in, references_in, without_district
from twodelta._matching.nodes import parse_node_order
from twodelta._model.annotations import Annotations
from twodelta._model.shapes import NodeShapes
from twodelta.errors import FormatError, OptionError, PlanError
from twodelta.scores._engine.formulas import MeasureList, Score
from twodelta.scores._engine.scorer import ScoredLabels, Scorer
from twodelta.scores._execution.chosen import districts_among
from twodelta.scores._execution.likeness import OnUnits, PeopleOfSamples, unlike_by_units
from twodelta.scores._execution.tracking import score_plan
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.layout import ScoreLayout


class ReferencePlan(NamedTuple):
    plan: Labels
    label_names: list[Any] | None  # if it has its own
    # If it is on units of its own. `unlike` says, by score, why those rule out a percentile.
    graph: DualGraph | None = None
    scorer: Scorer | None = None
    unlike: Mapping[str, str] = MappingProxyType({})

    def labels_beside(self, theirs: ScoredLabels) -> ScoredLabels:
        # A user's function may rely on the ensemble's columns, so they are kept if they fit.
        own = districts_among(labels_in(self.plan), theirs.unassigned)
        if not set(theirs.districts.tolist()).issuperset(own.tolist()):
            return ScoredLabels(own, theirs.unassigned, self.label_names)
        if self.label_names is not None:
            return ScoredLabels(theirs.districts, theirs.unassigned, self.label_names)
        return theirs

    def scored(self, theirs: Scorer, labels: ScoredLabels, people: PeopleOfSamples) -> ScoreData:
        data = score_one(self.scorer or theirs, self.plan, self.labels_beside(labels))
        why = people.why_unlike(without_district(self.plan, labels.unassigned), self.graph)
        unlike = dict.fromkeys(data.values, why) if why else self.unlike
        return dataclasses.replace(data, unlike=dict(unlike))


def to_score(holder: Annotations, plans: Annotations) -> dict[str, ReferencePlan]:
    return {name: ReferencePlan(*each) for name, each in references_in(holder, plans).items()}


def plan_to_compare_with(
    given: object, settings: ReadOptions, ensemble: Annotations, fill: Mapping[str, object]
) -> tuple[Labels, int | None]:
    """The one that a score names, and the label in it that means no district."""
    if isinstance(given, str) and given in ensemble.references:
        return ensemble.references[given], ensemble.unassigned
    found = reference_plans({"to compare with": given}, settings, ensemble, fill)
    [plan] = found.references.values()
    return plan, ensemble.unassigned


def check_reference(name: str, reference: ReferencePlan, sources: list[Source]) -> None:
    """Refuse one that cannot be scored beside the sources' plans."""
    first = next((each for each in sources if each.first_plan is not None), None)
    if first is None:
        return
    plan = reference.plan
    if reference.scorer is None and len(plan) != first.n_nodes:
        raise PlanError(
            f"The reference {name!r} has {len(plan):,} nodes, but the plans have "
            f"{first.n_nodes:,}.",
            remedy="If it is on other units, make it a scores.Reference. Give `reference_graphs=`.",
        )
    if without_district(plan, first.unassigned).all():
        raise PlanError(f"The reference {name!r} has no district: all its nodes are unassigned.")


def score_one(scorer: Scorer, plan: Labels, labels: ScoredLabels) -> ScoreData:
    batch = score_plan(scorer, plan, labels)
    layout = ScoreLayout(labels.districts, labels.names, scorer.regions())
    return ScoreData(batch.values, batch.is_present, layout)


class OwnUnits:
    """A `Reference` with its graph loaded. The settings and `crs` are those of the whole call."""

    def __init__(self, name: str, given: Reference, settings: ReadOptions, crs: object) -> None:
        self._name, self._given, self._crs = name, given, crs
        if given.graph is None and not is_container(given.plan):
            raise OptionError(
                f"The reference {name!r} needs a graph of its own, unless it is a bundle with one."
            )
        self.graph: DualGraph = load_graph(given.plan if given.graph is None else given.graph)
        order = parse_node_order(given.node_order)
        self._settings = dataclasses.replace(
            settings, graph=self.graph, node_order=order, reordered_in=None
        )

    def plan(
        self,
        scores: Mapping[str, Score],
        fill: Mapping[str, object],
        ensemble: Annotations,
        theirs: OnUnits,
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

        find_shapes = partial(self._shapes, theirs.measures.shapes_in_use())
        problem = f"The reference {self._name!r} cannot be scored on its own units."
        try:
            measures = MeasureList(self.graph, fill, find_reference, find_shapes, self._crs)
            scorer = Scorer(scores, measures)
        except KeyError as error:
            raise KeyError(f"{problem} {error.args[0]}") from None
        except (FormatError, PlanError, OptionError) as error:
            raise type(error)(f"{problem} {error.problem}", remedy=error.advice) from None
        _require_same_regions(self._name, scorer, theirs.scorer)
        unlike = unlike_by_units(scores, OnUnits(self.graph, measures, scorer), theirs)
        reference = to_score(found, own)[self._name]
        return reference._replace(graph=self.graph, scorer=scorer, unlike=unlike)

    def has_column(self, name: str) -> bool:
        return name in self.graph.columns + self.graph.edge_columns

    def _shapes(self, theirs: NodeShapes | None) -> NodeShapes | None:
        """They are measured in the same system as the ensemble's."""
        source = self._given.shapes
        if source is None:
            source = next(filter(has_shapes, [self._given.graph, self._given.plan]), None)
        shapes = self.graph.shapes
        if source is not None:
            shapes = given_shapes(source, self._settings, self._crs)
        if shapes is None and theirs is not None:
            raise OptionError(
                "It has no shapes.",
                remedy="Its scores.Reference can bring shapes. Give `reference_shapes=`.",
            )
        if shapes is None:
            return None
        return measurable(shapes, self._crs if theirs is None else theirs.frame.crs)


def _require_same_regions(name: str, own: Scorer, theirs: Scorer) -> None:
    for score, regions in own.regions().items():
        expected = theirs.regions()[score]
        if list(map(str, regions)) != list(map(str, expected)):
            other = min(set(map(str, regions)) ^ set(map(str, expected)), default=regions[0])
            raise FormatError(
                f"For the score {score!r}, the graph of the reference {name!r} and that of the "
                f"plans differ in their regions, such as {other!r:.60}."
            )
