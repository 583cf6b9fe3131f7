"""The scores of the one plan that a map shows."""

from collections.abc import Mapping

from twodelta._ensemble.on_map import MappedPlan
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import Labels
from twodelta.scores._engine.formulas import FindShapes, MeasureList, Score
from twodelta.scores._engine.scorer import ScoredLabels, Scorer
from twodelta.scores._execution.references import plan_to_compare_with, score_one
from twodelta.scores._population import refuse_unused_seats
from twodelta.scores._results.data import ScoreData


def measures_of(
    mapped: MappedPlan, fill: Mapping[str, object], crs: object, find_shapes: FindShapes
) -> MeasureList:
    annotations = mapped.map.annotations

    def find_reference(given: object) -> tuple[Labels, int | None]:
        return plan_to_compare_with(given, ReadOptions(), annotations, fill)

    return MeasureList(annotations.graph, fill, find_reference, find_shapes, crs)


def scores_of(mapped: MappedPlan, scores: Mapping[str, Score], measures: MeasureList) -> ScoreData:
    labels = ScoredLabels(mapped.districts, mapped.map.annotations.unassigned, mapped.label_names)
    refuse_unused_seats(scores, lambda: [labels])
    return score_one(Scorer(scores, measures), mapped.labels, labels)
