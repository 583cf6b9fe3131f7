"""One call's sources, scores and workers, all checked before any sample is scored."""

import contextlib
import functools
from collections.abc import Callable, Collection, Generator, Iterable, Mapping
from functools import partial
from typing import TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadingOptions, read_settings
from twodelta._frames.memory import Labels
from twodelta._model.graph import DualGraph
from twodelta._model.samples import count_before, indices
from twodelta._model.shapes import NodeShapes
from twodelta._options import as_mapping, refuse_unknown
from twodelta._pipeline.references import Reference, on_other_units_error, reference_plans
from twodelta._pipeline.shapes import given_shapes, measurable
from twodelta._pipeline.sources import opened, runs_in
from twodelta._version import __version__
from twodelta.scores._engine.formulas import MeasureList, Score
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import ScoreBatch, Scorer, Segment, check_scores, rows_of
from twodelta.scores._execution import threads
from twodelta.scores._execution.chosen import Choice, ChosenSamples, OnProgress
from twodelta.scores._execution.cluster import Cluster, path_of
from twodelta.scores._execution.own_units import OwnUnits, check_comparable
from twodelta.scores._execution.references import (
    ReferencePlan,
    check_reference,
    plan_to_compare_with,
    references_in,
    score_one,
    stored_references,
)
from twodelta.scores._execution.runs import RunSamples, in_stored_order, merged
from twodelta.scores._execution.sources import ScoredSource, Wanted, districts_among, with_trackers
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.provenance import Provenance, ends_of, options_for_the_record
from twodelta.scores._results.saving import Origin

T = TypeVar("T")


class ScoringJob:
    """`on_progress` is told of the bytes of any source that has to be copied first."""

    def __init__(
        self,
        source: object,
        scores: Mapping[str, Score],
        *,
        workers: int = 1,
        districts: Iterable[int] | None = None,
        references: Mapping[str, object] | None = None,
        fill: Mapping[str, object] | None = None,
        select: object = None,
        client: object = None,
        burn_in: int | None = None,
        thin: int | None = None,
        weights: bool | ArrayLike | None = True,
        shapes: object = None,
        crs: object = None,
        on_progress: OnProgress | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        check_scores(scores)
        threads.check_workers(workers, client)
        self._workers, self._on_progress = workers, on_progress
        choice = Choice(burn_in, thin, select, weights, districts)
        self._wanted = Wanted(references is None, choice.uses_stored_weights)
        references, fill = as_mapping("references", references), as_mapping("fill", fill)
        refuse_unknown("score", reading, ReadingOptions)
        sources, settings = runs_in(source), read_settings({**reading, "threads": workers})
        self.origin = Origin.of(sources[0]) if len(sources) == 1 and choice.keeps_all else None
        given = {"fill": fill, "references": references, "shapes": shapes, "crs": crs}
        self._options = options_for_the_record({**reading, **given})
        apart = {
            name: OwnUnits(name, each, settings, crs)
            for name, each in references.items()
            if isinstance(each, Reference)
        }
        self._ends = list(map(ends_of, sources))
        paths = [] if client is None else [path_of(each) for each in sources]

        with contextlib.ExitStack() as stack:
            # With a cluster, it is opened here only for what the caller has not given.
            first = functools.cache(partial(stack.enter_context, opened(sources[0], settings)))
            graph = settings.graph
            if graph is None:
                graph = first().annotations().graph
                settings = settings.following(first().annotations(), first().name)
            own_fill = _fill_for(graph, fill, apart.values())
            alike = {name: each for name, each in references.items() if name not in apart}
            self._references: dict[str, ReferencePlan] = {}
            if alike:
                found = reference_plans(alike, settings, first().annotations(), own_fill)
                self._references = references_in(found)

            def find_reference(given: object) -> tuple[Labels, int | None]:
                if isinstance(given, str) and given in apart:
                    raise on_other_units_error(given)
                annotations = first().annotations()
                if isinstance(given, str) and given in self._references:
                    return self._references[given].plan, annotations.unassigned
                return plan_to_compare_with(given, settings, annotations, own_fill)

            def find_shapes() -> NodeShapes | None:
                if shapes is not None:
                    return measurable(given_shapes(shapes, settings.graph, settings, crs), crs)
                stored = first().annotations().shapes
                return None if stored is None else measurable(stored, crs)

            measures = MeasureList(graph, own_fill, find_reference, find_shapes)
            self._scorer = Scorer(scores, measures)
            for name, units in apart.items():
                plan = units.plan(scores, fill, first().annotations(), measures)
                check_comparable(name, plan, self._scorer)
                self._references[name] = plan
            self._references = {name: self._references[name] for name in references}
            scored = [self._scored_source(first())] if client is None else []

        self._cluster = None if client is None else Cluster(client, settings, self._scorer)
        if self._cluster:
            scored = self._cluster.survey(paths, self._wanted)
        else:
            for later in sources[1:]:
                with opened(later, settings) as plans:
                    scored.append(self._scored_source(plans))
        self.samples = ChosenSamples(scored, choice)
        self._references |= stored_references(scored)
        expects_gaps = settings.unassigned is not None or self._wanted.references
        for name, reference in self._references.items():
            check_reference(name, reference, scored, expects_gaps=expects_gaps)

    def _scored_source(self, plans: Ensemble) -> ScoredSource:
        def report() -> None:
            if self._on_progress:
                self._on_progress(*plans.progress.bytes_read())

        return ScoredSource.of(plans, report, self._wanted)

    def _labels(self) -> ScoredLabels:
        labels = self.samples.labels()
        self._scorer.check_size(self.samples.n_nodes, len(labels.districts))
        return labels

    def layout(self) -> ScoreLayout:
        labels = self._labels()
        return ScoreLayout(labels.districts, labels.names, self._scorer.regions())

    def provenance(self) -> Provenance:
        samples = self.samples
        return Provenance(
            version=__version__,
            sources=[
                source.record | {"ends": ends}
                for source, ends in zip(samples.sources, self._ends, strict=True)
            ],
            source_of_run=samples.source_of_run(),
            start_of_run=samples.start_of_run(),
            options=self._options | samples.weights_for_the_record(),
            selection=samples.choice.for_the_record(),
            scores=self._scorer.definitions,
        )

    def empty_batch(self) -> ScoreBatch:
        engine = self._scorer.engine(self.samples.n_nodes, self._labels())
        return self._scorer.batch(engine, range(0))

    def references(self) -> dict[str, ScoreData]:
        return {name: self._score_reference(each) for name, each in self._references.items()}

    def _score_reference(self, reference: ReferencePlan) -> ScoreData:
        # A user's function may rely on the ensemble's columns, so they are kept if they fit.
        labels, label_names = self._labels(), reference.label_names
        own = districts_among(np.unique(reference.plan), labels.unassigned)
        if not np.isin(own, labels.districts).all():
            labels = ScoredLabels(own, labels.unassigned, label_names)
        elif label_names is not None:
            labels = ScoredLabels(labels.districts, labels.unassigned, label_names)
        return score_one(reference.scorer or self._scorer, reference.plan, labels)

    def results(self, deliver: Callable[[int, ScoreBatch], T]) -> Generator[T, None, None]:
        """What `deliver(first row, batch)` returns, in order. Workers may call it out of order."""
        runs, rows = in_stored_order(self.samples.runs)
        if rows is None:
            yield from self._results_of(runs, deliver)
        else:
            batches = list(self._results_of(runs, lambda _, batch: batch))
            yield deliver(0, rows_of(batches, indices(rows)))

    def _results_of(
        self, runs: list[RunSamples], deliver: Callable[[int, ScoreBatch], T]
    ) -> Generator[T, None, None]:
        labels = self._labels()
        parts = [
            (run.source, run.wanted, partial(_deliver_at_its_row, deliver, run))
            for run in merged(runs)
        ]
        if self._cluster:
            yield from self._cluster.spread(parts, labels)
            return
        scorer, n_nodes, tracked = self._scorer, self.samples.n_nodes, with_trackers(parts, labels)
        if self._workers > 1:
            yield from threads.spread(scorer, n_nodes, labels, tracked, self._workers)
            return
        engine = scorer.engine(n_nodes, labels)
        for tracker, wanted, deliver_batch in tracked:
            for batch in scorer.batches(engine, Segment.of(tracker, wanted)):
                yield deliver_batch(batch)


def _deliver_at_its_row(
    deliver: Callable[[int, ScoreBatch], T], run: RunSamples, batch: ScoreBatch
) -> T:
    return deliver(run.first_row + count_before(run.wanted, int(batch.samples[0])), batch)


def _fill_for(
    graph: DualGraph | None, fill: Mapping[str, object], apart: Collection[OwnUnits]
) -> dict[str, object]:
    """Without what is meant only for the graph of a reference."""
    known = () if graph is None or not fill else graph.columns + graph.edge_columns
    return {
        name: value
        for name, value in fill.items()
        if name in known or not any(units.has_column(name) for units in apart)
    }
