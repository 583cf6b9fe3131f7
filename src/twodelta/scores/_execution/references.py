"""Reference plans beside an ensemble, on its units or on their own, and whether they suit it."""

import dataclasses
import os
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from twodelta._ensemble.given_shapes import given_shapes, has_shapes, is_container, measurable
from twodelta._ensemble.references import Reference, reference_plans
from twodelta._ensemble.source import Source
from twodelta._formats.graphs import load_graph
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._matching.labels import references_in
from twodelta._matching.nodes import parse_node_order
from twodelta._model.annotations import Annotations
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, OptionError, PlanError
from twodelta.scores._engine.formulas import MeasureList, Score
from twodelta.scores._engine.scorer import ScoredLabels, Scorer
from twodelta.scores._execution.chosen import districts_among
from twodelta.scores._execution.tracking import Portion, score_portions
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.layout import ScoreLayout


class ReferencePlan(NamedTuple):
    plan: Labels
    label_names: list[Any] | None  # if it has its own
    scorer: Scorer | None = None  # if it is on units of its own

    def scored(self, theirs: Scorer, labels: ScoredLabels) -> ScoreData:
        # A user's function may rely on the ensemble's columns, so they are kept if they fit.
        own = districts_among(np.unique(self.plan), labels.unassigned)
        if not np.isin(own, labels.districts).all():
            labels = ScoredLabels(own, labels.unassigned, self.label_names)
        elif self.label_names is not None:
            labels = ScoredLabels(labels.districts, labels.unassigned, self.label_names)
        return score_one(self.scorer or theirs, self.plan, labels)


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


def check_reference(
    name: str, reference: ReferencePlan, sources: list[Source], *, expects_gaps: bool
) -> None:
    """Object if the reference is not of a kind with the sources' plans.

    `expects_gaps` is whether the caller has said that nodes may be unassigned.
    """
    with_plans = [
        (each, each.mapped(each.first_plan)) for each in sources if each.first_plan is not None
    ]
    if not with_plans:
        return
    (first, first_plan), plan = with_plans[0], reference.plan
    is_on_their_units, unassigned = reference.scorer is None, first.unassigned
    if is_on_their_units and len(plan) != first.n_nodes:
        raise PlanError(
            f"The reference {name!r} has {len(plan):,} nodes, but the plans have "
            f"{first.n_nodes:,}.",
            remedy="If it is on other units, make it a scores.Reference. Give `reference_graphs=`.",
        )
    n_districts = len(districts_among(np.unique(plan), unassigned))
    if n_districts == 0:
        raise PlanError(f"The reference {name!r} has no district: all its nodes are unassigned.")
    theirs = [len(districts_among(np.unique(each), unassigned)) for _, each in with_plans]
    if n_districts not in theirs:
        warn(
            f"The reference {name!r} has {n_districts:,} districts and the first plan of "
            f"{first.name} has {theirs[0]:,}, so its percentiles may mean little."
        )
    n_gaps, n_theirs = (np.count_nonzero(each == unassigned) for each in (plan, first_plan))
    if is_on_their_units and n_gaps > n_theirs and not expects_gaps:
        warn(
            f"The reference {name!r} leaves {n_gaps:,} nodes in no district, and the first "
            f"plan of {first.name} leaves {n_theirs:,}."
        )


def score_one(scorer: Scorer, plan: Labels, labels: ScoredLabels) -> ScoreData:
    source = Source.open(plan, ReadOptions())
    source.put_aside()
    [batch] = score_portions(scorer, len(plan), [Portion(source, [range(1)])], labels)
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
        theirs: Scorer,
        their_shapes: NodeShapes | None,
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

        find_shapes = partial(self._shapes, their_shapes)
        problem = f"The reference {self._name!r} cannot be scored on its own units."
        try:
            scorer = Scorer(scores, MeasureList(self.graph, fill, find_reference, find_shapes))
        except KeyError as error:
            raise KeyError(f"{problem} {error.args[0]}") from None
        except (FormatError, PlanError, OptionError) as error:
            raise type(error)(f"{problem} {error.problem}", remedy=error.advice) from None
        _check_comparable(self._name, scorer, theirs)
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


def _check_comparable(name: str, own: Scorer, theirs: Scorer) -> None:
    """Object to the scores of a reference that mean something else on its units."""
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
