"""A call that differs from an earlier one only in its one bare plan, as a sampler's do.

If that plan has the same labels and fits the graph, all that the earlier job settled holds for it,
and only its values are new. Anything else, an error included, is left to a job of its own.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from twodelta._formats.options import ReadOptions
from twodelta._frames.labels import plain_labels, to_labels
from twodelta._frames.memory import Labels
from twodelta._matching.labels import labels_in
from twodelta._matching.nodes import is_unmoved, match_nodes
from twodelta.errors import FormatError, PlanError
from twodelta.scores._engine.scorer import ScoredLabels, Scorer
from twodelta.scores._execution.chosen import Choice
from twodelta.scores._execution.job import Scoring, ScoringJob
from twodelta.scores._execution.reusing import Reuse
from twodelta.scores._execution.tracking import score_plan
from twodelta.scores._results.data import ScoreData


class _Settled(NamedTuple):
    labels_in_plan: bytes
    labels: ScoredLabels
    scorer: Scorer
    data: ScoreData  # but for its rows


class LonePlan:
    """One call's source, which need not be such a plan."""

    def __init__(
        self, source: object, scoring: Scoring, choice: Choice, reading: ReadOptions
    ) -> None:
        self._reading, graph = reading, reading.graph
        self._plan = _bare_plan(source) if graph is not None and choice.keeps_all else None
        recent = None if graph is None or self._plan is None else graph.lone_plans
        options = vars(scoring) | vars(reading) | {"scores": None, "graph": None}
        given = [type(source) is list, choice.weights, choice.client, *options.values()]
        self._reuse: Reuse[_Settled] = Reuse(recent, dict(scoring.scores), given)

    def scored_as_before(self) -> ScoreData | None:
        plan, before = self._plan, self._reuse.find()
        if plan is None or before is None or not self._fits(plan, before):
            return None
        batch = score_plan(before.scorer, plan, before.labels)
        values = {name: each.copy() for name, each in batch.values.items()}
        layout = replace(before.data.layout, districts=before.labels.districts.copy())
        is_present = batch.is_present.copy()
        return replace(before.data, values=values, is_present=is_present, layout=layout)

    def _fits(self, plan: Labels, before: _Settled) -> bool:
        nodes, unassigned = self._reading.nodes, self._reading.unassigned
        if nodes is None or labels_in(plan).tobytes() != before.labels_in_plan:
            return False
        try:
            return is_unmoved(match_nodes(nodes, "", None, plan, unassigned=unassigned))
        except (FormatError, PlanError):
            return False

    def note(self, job: ScoringJob, data: ScoreData) -> None:
        """What a job has made of it."""
        if self._plan is not None and job.reads_only_plans and not job.samples.has_weights:
            labels = replace(job.labels(), districts=data.layout.districts.copy())
            settled = _Settled(labels_in(self._plan).tobytes(), labels, job.scorer, data)
            self._reuse.keep(settled)


def _bare_plan(source: object) -> Labels | None:
    if type(source) is list and source:
        return plain_labels(source)
    if type(source) is not np.ndarray or source.ndim != 1 or source.dtype.kind not in "iu":
        return None
    try:
        return to_labels(source)
    except PlanError:
        return None
