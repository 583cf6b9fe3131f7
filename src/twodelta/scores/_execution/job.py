"""One call's sources, scores and workers, all checked before any sample is scored."""

import contextlib
import operator
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias, TypeVar, Unpack

import numpy as np

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadingOptions, ReadSettings, read_settings
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._model.samples import Numbers, count_before, indices
from twodelta._model.selection import Thinning
from twodelta._options import OptionError, as_mapping, refuse_unknown
from twodelta._pipeline.references import reference_plans
from twodelta._pipeline.sources import opened, runs_in
from twodelta.errors import PlanError
from twodelta.scores._engine.changes import ChangeTracker
from twodelta.scores._engine.formulas import Score
from twodelta.scores._engine.scorer import ScoreBatch, ScoredLabels, Scorer, Segment, rows_of
from twodelta.scores._execution import threads
from twodelta.scores._execution.cluster import Cluster, path_of
from twodelta.scores._execution.references import check_reference, stored_references
from twodelta.scores._execution.runs import (
    RunSamples,
    forward_selection,
    in_stored_order,
    merged,
    runs_of,
)
from twodelta.scores._execution.sources import (
    ScoredSource,
    by_source,
    common_length,
    districts_among,
)
from twodelta.scores._results.saving import Origin

T = TypeVar("T")
OnProgress: TypeAlias = Callable[[int, int | None], None]  # work done, and in all

_MAX_WORKERS = 1024


class ScoredReference(NamedTuple):
    districts: Labels
    batch: ScoreBatch


class ScoringJob:
    """Until `survey`, the labels are taken to be those of each source's first plan.

    `on_progress` is told of the bytes of any source that has to be copied first.
    """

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
        on_progress: OnProgress | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        _check_scores(scores)
        _check_workers(workers, client)
        self._workers, self._on_progress = workers, on_progress
        thinning = Thinning.of({"burn_in": burn_in, "thin": thin})
        selection = forward_selection(select)
        self._keeps_all = selection is None and thinning.keeps_all
        self._given_districts = None if districts is None else _as_districts(districts)
        self._uses_stored_references = references is None
        references, fill = as_mapping("references", references), as_mapping("fill", fill)
        refuse_unknown("score", reading, ReadingOptions)
        sources, settings = runs_in(source), read_settings({**reading, "threads": workers})
        self.origin = Origin.of(sources[0]) if len(sources) == 1 and self._keeps_all else None
        paths = [] if client is None else [path_of(each) for each in sources]

        graph = settings.graph
        with contextlib.ExitStack() as stack:
            # The first source gives the graph, unless the caller does.
            if client is None or graph is None or references:
                first = stack.enter_context(opened(sources[0], settings))
            if graph is None:
                graph = first.annotations().graph
                settings = settings.following(first.annotations(), first.name)
            self._scorer = Scorer(scores, graph, fill)
            self._reference_plans = {}
            if references:
                self._reference_plans = reference_plans(
                    references, settings, first.annotations(), fill
                )
            self._sources = [self._scored_source(first)] if client is None else []

        self._cluster = None if client is None else Cluster(client, settings, self._scorer)
        if self._cluster:
            self._sources = self._cluster.survey(
                paths, with_references=self._uses_stored_references
            )
        else:
            for later in sources[1:]:
                with opened(later, settings) as plans:
                    self._sources.append(self._scored_source(plans))
        self._n_nodes = common_length(self._sources)
        self._unassigned = next(
            (each for each in self._sources if each.n_samples), self._sources[0]
        ).unassigned
        self._reference_plans |= stored_references(self._sources)
        for name, plan in self._reference_plans.items():
            check_reference(
                name,
                plan,
                self._sources,
                expects_gaps=settings.unassigned is not None or self._uses_stored_references,
            )
        self._runs = runs_of(self._sources, thinning, selection)

    def _scored_source(self, plans: Ensemble) -> ScoredSource:
        def report() -> None:
            if self._on_progress:
                self._on_progress(*plans.progress.bytes_read())

        return ScoredSource.of(plans, report, with_references=self._uses_stored_references)

    def survey(self, on_progress: OnProgress | None = None) -> bool:
        """Make the first pass. Returns whether it had still to be made."""
        sources = [source for source in self._sources if not source.is_surveyed]
        n_done, total = 0, sum(source.n_samples for source in sources)

        def report(n_samples: int) -> None:
            nonlocal n_done
            n_done += n_samples
            if on_progress:
                on_progress(n_done, total)

        for source in sources:
            source.survey(report)
        return bool(sources)

    def districts(self) -> Labels:
        if not self._keeps_all:
            self.survey()  # scoring would not come upon the labels that the selection leaves out
        districts = self._given_districts
        if districts is None:
            districts = np.unique(np.concatenate([source.labels for source in self._sources]))
        districts = districts_among(districts, self._unassigned)
        if not len(districts) and any(source.n_samples for source in self._sources):
            if self.survey():
                return self.districts()
            if self._unassigned is not None:
                raise PlanError("The plans have no district: all their nodes are unassigned.")
        for source in self._sources:
            others = np.setdiff1d(districts_among(source.labels, self._unassigned), districts)
            if len(others):
                raise PlanError(
                    f"{source.name} has the label {others[0]}, which is not among the districts "
                    "given.",
                    remedy="Add it, or leave out districts= or --districts.",
                )
        self._scorer.check_size(self._n_nodes, len(districts))
        return districts

    def _labels(self) -> ScoredLabels:
        return ScoredLabels(self.districts(), self._unassigned)

    def runs(self) -> list[RunSamples]:
        return self._runs

    def empty_batch(self) -> ScoreBatch:
        return self._scorer.batch(self._scorer.engine(self._n_nodes, self._labels()), range(0))

    def references(self) -> dict[str, ScoredReference]:
        return {name: self._score_one(plan) for name, plan in self._reference_plans.items()}

    def _score_one(self, plan: Labels) -> ScoredReference:
        with opened(plan, ReadSettings()) as plans:
            source = ScoredSource.of(plans)
        # A user's function may rely on the ensemble's columns, so they are kept if they fit.
        labels, own = self._labels(), districts_among(source.labels, self._unassigned)
        if not np.isin(own, labels.districts).all():
            labels = ScoredLabels(own, self._unassigned)
        engine = self._scorer.engine(len(plan), labels)
        segments = source.segments([range(1)], labels)
        [batch] = [batch for each in segments for batch in self._scorer.batches(engine, each)]
        return ScoredReference(labels.districts, batch)

    def results(self, deliver: Callable[[int, ScoreBatch], T]) -> Generator[T, None, None]:
        """What `deliver(first row, batch)` returns, in order. Workers may call it out of order."""
        runs, rows = in_stored_order(self._runs)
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

        def tracked() -> Iterator[tuple[ChangeTracker, Numbers, Callable[[ScoreBatch], T]]]:
            for source, own_parts in by_source(parts):
                trackers = source.trackers_at([int(wanted[0]) for wanted, _ in own_parts], labels)
                for tracker, (wanted, deliver_batch) in zip(trackers, own_parts, strict=True):
                    yield tracker, wanted, deliver_batch

        scorer, n_nodes = self._scorer, self._n_nodes
        if self._workers > 1:
            yield from threads.spread(scorer, n_nodes, labels, tracked(), self._workers)
            return
        engine = scorer.engine(n_nodes, labels)
        for tracker, wanted, deliver_batch in tracked():
            for batch in scorer.batches(engine, Segment.of(tracker, wanted)):
                yield deliver_batch(batch)


def _deliver_at_its_row(
    deliver: Callable[[int, ScoreBatch], T], run: RunSamples, batch: ScoreBatch
) -> T:
    return deliver(run.first_row + count_before(run.wanted, int(batch.samples[0])), batch)


def _as_districts(districts: Iterable[int]) -> Labels:
    try:
        return np.unique(to_labels(list(districts)))
    except (PlanError, TypeError):
        raise OptionError(
            f"districts lists labels from 0 to 65535, such as range(1, 14), not {districts!r:.60}."
        ) from None


def _check_scores(scores: object) -> None:
    if not isinstance(scores, Mapping) or not scores:
        raise TypeError("scores maps names to scores, such as {'cuts': scores.CutEdges()}.")
    for name, score in scores.items():
        if not isinstance(name, str) or not name:
            raise TypeError(f"A score's name is text, not {name!r:.60}.")
        if isinstance(score, type):
            raise TypeError(f"The score {name!r} is a class. Call it: {score.__name__}(...).")
        if not isinstance(score, Score):
            raise TypeError(
                f"The score {name!r} is {score!r:.60}, not one of twodelta.scores. "
                "Wrap a function in OfPlans or OfTallies."
            )


def _check_workers(workers: int, client: object) -> None:
    if not 1 <= operator.index(workers) <= _MAX_WORKERS:
        raise OptionError(f"workers must be from 1 to {_MAX_WORKERS:,}, not {workers}.")
    if client is not None and not hasattr(client, "nthreads"):
        raise TypeError(f"client is a dask.distributed.Client, not {type(client).__name__}.")
    if client is not None and workers != 1:
        raise OptionError("Give workers= for threads here or client= for a cluster, not both.")
