"""Reference plans beside an ensemble: those that it stores, and whether any suit it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from twodelta._ensemble.references import reference_plans
from twodelta._ensemble.source import Source
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import Labels
from twodelta._matching.labels import references_in
from twodelta._model.annotations import Annotations
from twodelta._runtime.warn import warn
from twodelta.errors import PlanError
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import Scorer
from twodelta.scores._execution.chosen import districts_among
from twodelta.scores._execution.tracking import segments
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.layout import ScoreLayout


class ReferencePlan(NamedTuple):
    plan: Labels
    label_names: list[Any] | None  # if it has its own
    scorer: Scorer | None = None  # if it is on units of its own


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
    scorer.check_size(len(plan), len(labels.districts))
    engine = scorer.engine(len(plan), labels)
    pieces = segments(source, [range(1)], labels)
    [batch] = [batch for each in pieces for batch in scorer.batches(engine, each)]
    layout = ScoreLayout(labels.districts, labels.names, scorer.regions())
    return ScoreData(batch.values, batch.is_present, layout)
