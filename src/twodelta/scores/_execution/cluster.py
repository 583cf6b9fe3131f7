"""Files, and ranges of files, spread over the workers of a Dask client."""

import collections
import dataclasses
import math
import os
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from twodelta._api.reader import Reader, store_of
from twodelta._extras import needing
from twodelta._formats.options import ReadSettings
from twodelta._io.location import FileVersion
from twodelta._model.samples import Numbers
from twodelta._pipeline.sources import opened
from twodelta._store.store import Bookmark
from twodelta._warn import give, held_back
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import ScoreBatch, Scorer
from twodelta.scores._execution.sources import ScoredSource, Wanted, shares_of
from twodelta.scores._execution.threads import rows_within

T = TypeVar("T")

_TASK_BYTES = 1 << 25
_TASKS_PER_THREAD = 2


class _Shared(NamedTuple):
    """What every task needs, and so is sent to each worker once."""

    settings: ReadSettings
    scorer: Scorer | None


class _Task(NamedTuple):
    function: Callable[..., Any]  # which takes the _Shared first
    arguments: tuple[Any, ...]


def _run(pickled_task: bytes, shared: _Shared) -> tuple[Any, list[Warning]]:
    """On a worker. Returns the result and the warnings."""
    function, arguments = pickle.loads(pickled_task)
    with held_back() as warnings:
        return function(shared, *arguments), warnings


def _survey(shared: _Shared, path: str, wanted: Wanted) -> ScoredSource:
    version = FileVersion.of(path, path)
    with opened(path, shared.settings) as plans:
        source = ScoredSource.of(plans, wanted=wanted)
    source.survey()
    if isinstance(source.plans, Bookmark):
        return source
    # This worker's temporary copy is of no use to another.
    return dataclasses.replace(source, plans=version, entry_points=[])


def _readable(shared: _Shared, source: ScoredSource) -> ScoredSource:
    if not isinstance(source.plans, FileVersion):
        return source
    with opened(source.plans.open(), shared.settings) as plans:
        return ScoredSource.of(plans)


def _apply(shared: _Shared, function: Callable[..., T], source: ScoredSource, *more: Any) -> T:
    return function(_readable(shared, source), *more)


def _score(
    shared: _Shared, source: ScoredSource, wanted: list[Numbers], labels: ScoredLabels
) -> list[list[ScoreBatch]]:
    """The batches of each range."""
    assert shared.scorer is not None
    source = _readable(shared, source)
    engine = shared.scorer.engine(source.n_nodes, labels)
    return [list(shared.scorer.batches(engine, each)) for each in source.segments(wanted, labels)]


def _for_worker(source: ScoredSource) -> ScoredSource:
    return dataclasses.replace(source, weights=None, record={})


def path_of(source: object) -> str:
    path = store_of(source).location.path if isinstance(source, Reader) else source
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            "A client's workers read the files themselves, so each source must be a path, "
            f"not {type(source).__name__}. Use workers= for plans in memory."
        )
    return os.path.abspath(path)


class Cluster:
    """Every task can be run again, so the loss of a worker loses nothing."""

    def __init__(self, client: Any, settings: ReadSettings, scorer: Scorer | None = None) -> None:
        with needing("dask", "client="):
            import cloudpickle

        self._client, self._scorer = client, scorer
        self.n_tasks = self._tasks_wanted()
        # As a task and not by scatter, whose data would die with its worker.
        pickled = cloudpickle.dumps(_Shared(settings, scorer))
        self._shared = client.submit(pickle.loads, pickled, pure=False)

    def _tasks_wanted(self) -> int:
        return _TASKS_PER_THREAD * max(1, int(sum(self._client.nthreads().values())))

    def _results(
        self, tasks: Iterable[tuple[_Task, T]]
    ) -> Generator[tuple[Any, list[Warning], T], None, None]:
        """Each task's result and warnings, and the tag that came with it, in order."""
        pending: collections.deque[tuple[Any, T]] = collections.deque()

        def oldest() -> tuple[Any, list[Warning], T]:
            future, tag = pending[0]
            result, warnings = future.result()
            pending.popleft()  # only now, so that an interrupted wait still cancels it
            return result, warnings, tag

        try:
            for task, tag in tasks:
                # Pickled, since Dask would take tuples and dataclasses apart in search of tasks.
                future = self._client.submit(_run, pickle.dumps(task), self._shared, pure=False)
                pending.append((future, tag))
                # Workers that join later, as a batch system's do, widen the window.
                if len(pending) > self.n_tasks:
                    self.n_tasks = self._tasks_wanted()
                if len(pending) > self.n_tasks:
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            self._client.cancel([future for future, _ in pending])

    def survey(self, paths: Sequence[str], wanted: Wanted) -> list[ScoredSource]:
        sources = []
        tasks = [(_Task(_survey, (path, wanted)), None) for path in paths]
        for source, warnings, _ in self._results(tasks):
            sources.append(source)
            for warning in warnings:
                give(warning)
        return sources

    def spread(
        self,
        parts: Sequence[tuple[ScoredSource, Numbers, Callable[[ScoreBatch], T]]],
        labels: ScoredLabels,
    ) -> Generator[T, None, None]:
        """What each part's function makes of its batches, in order."""
        assert self._scorer is not None
        fair_share = math.ceil(sum(len(wanted) for _, wanted, _ in parts) / self.n_tasks)
        most_rows = max(1, min(fair_share, rows_within(_TASK_BYTES, self._scorer, labels)))

        def tasks() -> Iterator[tuple[_Task, list[Callable[[ScoreBatch], T]]]]:
            for source, share in shares_of(parts, most_rows):
                ranges = [wanted for wanted, _ in share]
                delivers = [deliver for _, deliver in share]
                yield _Task(_score, (_for_worker(source), ranges, labels)), delivers

        for results, _, delivers in self._results(tasks()):
            for batches, deliver in zip(results, delivers, strict=True):
                yield from map(deliver, batches)

    def results_of(
        self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]
    ) -> Generator[T, None, None]:
        """What it returns for each call's arguments, of which the first is a source, in order."""
        tasks = (
            (_Task(_apply, (function, _for_worker(source), *more)), None) for source, *more in calls
        )
        for result, _, _ in self._results(tasks):
            yield result
