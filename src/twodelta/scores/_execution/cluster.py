"""Files, and ranges of files, spread over the workers of a Dask client."""

import collections
import contextlib
import math
import os
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from twodelta._ensemble.door import source_of
from twodelta._ensemble.source import Source
from twodelta._formats.options import ReadOptions
from twodelta._io.location import FileVersion
from twodelta._model.samples import Numbers
from twodelta._runtime.extras import needing
from twodelta._runtime.warn import give, held_back
from twodelta._store.store import Bookmark, HasStore, Store, store_of, without_file
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import ScoreBatch, Scorer
from twodelta.scores._execution.threads import rows_within
from twodelta.scores._execution.tracking import segments, shares_of

T = TypeVar("T")

_TASK_BYTES = 1 << 25
_TASKS_PER_THREAD = 2


class _Task(NamedTuple):
    function: Callable[..., Any]  # which first takes the options, and the scorer if there is one
    arguments: tuple[Any, ...]


def _run(pickled_task: bytes, *shared: object) -> tuple[Any, list[Warning]]:
    """On a worker. Returns the result and the warnings."""
    function, arguments = pickle.loads(pickled_task)
    with held_back() as warnings:
        return function(*shared, *arguments), warnings


def _open(options: ReadOptions, path: str, is_graph_given: bool, needs: set[str]) -> bytes:
    import cloudpickle

    version = FileVersion.of(path, path)
    with contextlib.closing(source_of(path, options, is_graph_given)) as source:
        source.put_aside()
        source.let_go({*needs, "labels"})
        if isinstance(source.plans, Store):  # this worker's temporary copy is of no use to another
            bookmark, needs = Bookmark(version, options.recover), {*needs, "references"}
            source.own = without_file(source.own, bookmark, needs, source.n_known)
            source.plans, source.entry_points = version, []
    return bytes(cloudpickle.dumps(source))


def _apply(options: ReadOptions, function: Callable[..., T], source: Source, *more: Any) -> T:
    with contextlib.closing(source):
        source.apply_map(options, None)
        return function(source, *more)


def _score(
    options: ReadOptions, scorer: Scorer, source: Source, *more: Any
) -> list[list[ScoreBatch]]:
    return _apply(options, _batches_of_each, source, scorer, *more)


def _batches_of_each(
    source: Source, scorer: Scorer, wanted: list[Numbers], labels: ScoredLabels
) -> list[list[ScoreBatch]]:
    engine = scorer.engine(source.n_nodes, labels)
    return [list(scorer.batches(engine, each)) for each in segments(source, wanted, labels)]


def path_of(source: object) -> str:
    path = store_of(source).location.path if isinstance(source, HasStore) else source
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            "A client's workers read the files themselves, so each source must be a path, "
            f"not {type(source).__name__}. Use workers= for plans in memory."
        )
    return os.path.abspath(path)


class Cluster:
    """Every task can be run again, so the loss of a worker loses nothing."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self.n_tasks = self._tasks_wanted()

    def _shared(self, value: object) -> Any:
        """For what every task needs, and so is sent to each worker once."""
        with needing("dask", "client="):
            import cloudpickle

        # As a task and not by scatter, whose data would die with its worker.
        return self._client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)

    def _tasks_wanted(self) -> int:
        return _TASKS_PER_THREAD * max(1, int(sum(self._client.nthreads().values())))

    def _results(
        self, tasks: Iterable[tuple[_Task, T]], *shared: object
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
                future = self._client.submit(
                    _run, pickle.dumps(task), self._options, *shared, pure=False
                )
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

    def open_sources(
        self, paths: list[str], options: ReadOptions, is_graph_given: bool, needs: set[str]
    ) -> Iterator[Source]:
        """Each is surveyed too. This comes before any other work."""
        self._options = self._shared(options)
        tasks = [(_Task(_open, (path, is_graph_given, needs)), None) for path in paths]
        for pickled, warnings, _ in self._results(tasks):
            for warning in warnings:
                give(warning)
            yield pickle.loads(pickled)

    def spread(
        self,
        scorer: Scorer,
        parts: Sequence[tuple[Source, Numbers, Callable[[ScoreBatch], T]]],
        labels: ScoredLabels,
    ) -> Generator[T, None, None]:
        """What each part's function makes of its batches, in order."""
        fair_share = math.ceil(sum(len(wanted) for _, wanted, _ in parts) / self.n_tasks)
        most_rows = max(1, min(fair_share, rows_within(_TASK_BYTES, scorer, labels)))

        def tasks() -> Iterator[tuple[_Task, list[Callable[[ScoreBatch], T]]]]:
            for source, share in shares_of(parts, most_rows):
                ranges = [wanted for wanted, _ in share]
                delivers = [deliver for _, deliver in share]
                yield _Task(_score, (source.without_annotations(), ranges, labels)), delivers

        for results, _, delivers in self._results(tasks(), self._shared(scorer)):
            for batches, deliver in zip(results, delivers, strict=True):
                yield from map(deliver, batches)

    def results_of(
        self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]]
    ) -> Generator[T, None, None]:
        """What it returns for each call's arguments, of which the first is a source, in order."""
        tasks = (
            (_Task(_apply, (function, source.without_annotations(), *more)), None)
            for source, *more in calls
        )
        for result, _, _ in self._results(tasks):
            yield result
