"""Reference plans beside an ensemble: those that it stores, and whether any suit it."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from twodelta._formats.options import ReadSettings
from twodelta._frames.memory import Labels
from twodelta._model.annotations import Annotations
from twodelta._pipeline.references import reference_plans
from twodelta._pipeline.sources import opened
from twodelta._warn import warn
from twodelta.errors import PlanError
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import Scorer
from twodelta.scores._execution.sources import ScoredSource, districts_among
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.layout import ScoreLayout


class ReferencePlan(NamedTuple):
    plan: Labels
    label_names: list[Any] | None  # if it has its own
    scorer: Scorer | None = None  # if it is on units of its own


def references_in(annotations: Annotations) -> dict[str, ReferencePlan]:
    names = annotations.reference_names
    return {
        key: ReferencePlan(plan, names.get(key)) for key, plan in annotations.references.items()
    }


def stored_references(sources: list[ScoredSource]) -> dict[str, ReferencePlan]:
    """Of those that share a name, the first."""
    found: dict[str, ReferencePlan] = {}
    for source in sources:
        stored = Annotations(
            references=source.references,
            reference_names=source.reference_names,
            label_names=source.label_names,
        )
        for name, own in references_in(stored.with_references_labelled_alike()).items():
            first = found.setdefault(name, own)
            if not np.array_equal(first.plan, own.plan):
                warn(
                    f"The reference {name!r} of {source.name} differs from an earlier source's, "
                    f"which is used."
                )
    return found


def plan_to_compare_with(
    given: object, settings: ReadSettings, ensemble: Annotations, fill: Mapping[str, object]
) -> tuple[Labels, int | None]:
    """The one that a score names, and the label in it that means no district."""
    if isinstance(given, str) and given in ensemble.references:
        return ensemble.references[given], ensemble.unassigned
    found = reference_plans({"to compare with": given}, settings, ensemble, fill)
    [plan] = found.references.values()
    return plan, ensemble.unassigned


def check_reference(
    name: str, reference: ReferencePlan, sources: list[ScoredSource], *, expects_gaps: bool
) -> None:
    """Object if the reference is not of a kind with the sources' plans.

    `expects_gaps` is whether the caller has said that nodes may be unassigned.
    """
    with_plans = [source for source in sources if source.n_samples]
    if not with_plans:
        return
    first, plan, is_on_their_units = with_plans[0], reference.plan, reference.scorer is None
    if is_on_their_units and len(plan) != first.n_nodes:
        raise PlanError(
            f"The reference {name!r} has {len(plan):,} nodes, but the plans have "
            f"{first.n_nodes:,}.",
            remedy="If it is on other units, make it a scores.Reference. Give `reference_graphs=`.",
        )
    n_districts = len(districts_among(np.unique(plan), first.unassigned))
    if n_districts == 0:
        raise PlanError(f"The reference {name!r} has no district: all its nodes are unassigned.")
    if all(source.n_districts != n_districts for source in with_plans):
        warn(
            f"The reference {name!r} has {n_districts:,} districts and the first plan of "
            f"{first.name} has {first.n_districts:,}, so its percentiles may mean little."
        )
    n_unassigned = np.count_nonzero(plan == first.unassigned)
    if is_on_their_units and n_unassigned > first.n_unassigned and not expects_gaps:
        warn(
            f"The reference {name!r} leaves {n_unassigned:,} nodes in no district, and the first "
            f"plan of {first.name} leaves {first.n_unassigned:,}."
        )


def score_one(scorer: Scorer, plan: Labels, labels: ScoredLabels) -> ScoreData:
    with opened(plan, ReadSettings()) as plans:
        source = ScoredSource.of(plans)
    scorer.check_size(len(plan), len(labels.districts))
    engine = scorer.engine(len(plan), labels)
    segments = source.segments([range(1)], labels)
    [batch] = [batch for each in segments for batch in scorer.batches(engine, each)]
    layout = ScoreLayout(labels.districts, labels.names, scorer.regions())
    return ScoreData(batch.values, batch.is_present, layout)
