"""One call's sources, scores and workers, all checked before any sample is scored."""

import contextlib
import dataclasses
import operator
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from functools import partial
from itertools import pairwise
from typing import NamedTuple, TypeAlias, TypeVar, Unpack

import numpy as np

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.options import ReadingOptions, ReadSettings, read_settings
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._model.selection import Selection
from twodelta._options import OptionError, refuse_unknown
from twodelta._pipeline.sources import opened, runs_in
from twodelta.errors import PlanError
from twodelta.scores._engine.changes import ChangeTracker
from twodelta.scores._engine.formulas import Score
from twodelta.scores._engine.scorer import ScoreBatch, Scorer, Segment
from twodelta.scores._execution import threads
from twodelta.scores._execution.cluster import Cluster, path_of
from twodelta.scores._execution.references import check_reference, reference_plan
from twodelta.scores._execution.sources import ScoredSource, by_source, common_length
from twodelta.scores._results.saving import Origin

T = TypeVar("T")
OnProgress: TypeAlias = Callable[[int, int | None], None]  # work done, and in all

_MAX_WORKERS = 1024


class RunSamples(NamedTuple):
    """The samples of one run that are scored, as its source numbers them."""

    source: ScoredSource
    wanted: range
    first_row: int  # among all the results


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
        on_progress: OnProgress | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> None:
        _check_scores(scores)
        _check_workers(workers, client)
        self._workers, self._on_progress = workers, on_progress
        self._selection = None if select is None else _forward_selection(select)
        self._given_districts = None if districts is None else _as_districts(districts)
        references, fill = _as_mapping("references", references), _as_mapping("fill", fill)
        refuse_unknown("score", reading, ReadingOptions)
        sources, settings = runs_in(source), read_settings(reading)
        self.origin = Origin.of(sources[0]) if len(sources) == 1 and select is None else None
        paths = [] if client is None else [path_of(each) for each in sources]

        with contextlib.ExitStack() as stack:
            # The first source gives the graph, unless the caller does.
            if client is None or settings.graph is None:
                first = stack.enter_context(opened(sources[0], settings))
            if settings.graph is None:
                graph = first.annotations().graph
                settings = dataclasses.replace(settings, graph=graph, graph_source=first.name)
            self._scorer = Scorer(scores, settings.graph, fill)
            self._reference_plans = {
                name: reference_plan(name, given, settings, fill)
                for name, given in references.items()
            }
            self._sources = [self._scored_source(first)] if client is None else []

        self._cluster = None if client is None else Cluster(client, settings, self._scorer)
        if self._cluster:
            self._sources = self._cluster.survey(paths)
        else:
            for later in sources[1:]:
                with opened(later, settings) as plans:
                    self._sources.append(self._scored_source(plans))
        self._n_nodes = common_length(self._sources)
        for name, plan in self._reference_plans.items():
            check_reference(name, plan, self._sources)

    def _scored_source(self, plans: Ensemble) -> ScoredSource:
        def report() -> None:
            if self._on_progress:
                self._on_progress(*plans.progress.bytes_read())

        return ScoredSource.of(plans, report)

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
        if self._selection is not None:
            self.survey()  # scoring would not come upon the labels that the selection leaves out
        districts = self._given_districts
        if districts is None:
            districts = np.unique(np.concatenate([source.labels for source in self._sources]))
        for source in self._sources:
            others = np.setdiff1d(source.labels, districts)
            if len(others):
                raise PlanError(
                    f"{source.name} has the label {others[0]}, which is not among the districts "
                    "given.",
                    remedy="Add it, or leave out districts= or --districts.",
                )
        self._scorer.check_size(self._n_nodes, len(districts))
        return districts

    def runs(self) -> list[RunSamples]:
        """One for each source, or for each of the runs that were joined in it."""
        runs, n_rows = [], 0
        for source in self._sources:
            later_starts = [start for start in source.run_starts if 0 < start < source.n_samples]
            for start, stop in pairwise([0, *later_starts, source.n_samples]):
                wanted = range(start, stop)
                if self._selection is not None:
                    wanted = self._selection.within(wanted)
                runs.append(RunSamples(source, wanted, n_rows))
                n_rows += len(wanted)
        return runs

    def empty_batch(self) -> ScoreBatch:
        return self._scorer.batch(self._scorer.engine(self._n_nodes, self.districts()), range(0))

    def references(self) -> dict[str, ScoredReference]:
        return {name: self._score_one(plan) for name, plan in self._reference_plans.items()}

    def _score_one(self, plan: Labels) -> ScoredReference:
        with opened(plan, ReadSettings()) as plans:
            source = ScoredSource.of(plans)
        # A user's function may rely on the ensemble's columns, so they are kept if they fit.
        districts = self.districts()
        if not np.isin(source.labels, districts).all():
            districts = source.labels
        engine = self._scorer.engine(len(plan), districts)
        segments = source.segments([range(1)], districts)
        [batch] = [batch for each in segments for batch in self._scorer.batches(engine, each)]
        return ScoredReference(districts, batch)

    def results(self, deliver: Callable[[int, ScoreBatch], T]) -> Generator[T, None, None]:
        """What `deliver(first row, batch)` returns, in order. Workers may call it out of order."""
        districts = self.districts()
        parts = [
            (run.source, run.wanted, partial(_deliver_at_its_row, deliver, run))
            for run in _merged(self.runs())
        ]
        if self._cluster:
            yield from self._cluster.spread(parts, districts)
            return

        def tracked() -> Iterator[tuple[ChangeTracker, range, Callable[[ScoreBatch], T]]]:
            for source, own_parts in by_source(parts):
                trackers = source.trackers_at([wanted.start for wanted, _ in own_parts], districts)
                for tracker, (wanted, deliver_batch) in zip(trackers, own_parts, strict=True):
                    yield tracker, wanted, deliver_batch

        scorer, n_nodes = self._scorer, self._n_nodes
        if self._workers > 1:
            yield from threads.spread(scorer, n_nodes, districts, tracked(), self._workers)
            return
        engine = scorer.engine(n_nodes, districts)
        for tracker, wanted, deliver_batch in tracked():
            for batch in scorer.batches(engine, Segment.of(tracker, wanted)):
                yield deliver_batch(batch)


def _deliver_at_its_row(
    deliver: Callable[[int, ScoreBatch], T], run: RunSamples, batch: ScoreBatch
) -> T:
    return deliver(run.first_row + run.wanted.index(batch.samples[0]), batch)


def _merged(runs: list[RunSamples]) -> list[RunSamples]:
    """Runs that follow on in one source are read in one go, and empty ones not at all."""
    merged: list[RunSamples] = []
    for run in runs:
        if not run.wanted:
            continue
        if merged and _follows_on(run, merged[-1]):
            first = merged.pop()
            both = range(first.wanted.start, run.wanted.stop)
            merged.append(RunSamples(run.source, both, first.first_row))
        else:
            merged.append(run)
    return merged


def _follows_on(run: RunSamples, before: RunSamples) -> bool:
    is_next = run.source is before.source and run.wanted.start == before.wanted.stop
    return is_next and run.wanted.step == 1


def _forward_selection(select: object) -> Selection:
    selection = Selection.parse(select)
    if not selection.is_range or selection.is_backward:
        raise OptionError(
            f"select is a forward slice, such as slice(1000, None), or an index, "
            f"not {select!r:.60}."
        )
    return selection


def _as_districts(districts: Iterable[int]) -> Labels:
    try:
        return np.unique(to_labels(list(districts)))
    except (PlanError, TypeError):
        raise OptionError(
            f"districts lists labels from 0 to 65535, such as range(1, 14), not {districts!r:.60}."
        ) from None


def _as_mapping(option: str, value: Mapping[str, object] | None) -> Mapping[str, object]:
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise TypeError(f"{option} is a mapping from names, not {type(value).__name__}.")
    return value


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
