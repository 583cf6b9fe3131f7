"""Files, and ranges of files, spread over the workers of a Dask client."""

import collections
import contextlib
import math
import os
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, TypeVar

from twodelta._ensemble.door import source_of
from twodelta._ensemble.source import Source
from twodelta._formats.options import ReadOptions
from twodelta._io.location import FileVersion
from twodelta._runtime.extras import needing
from twodelta._runtime.warn import give, held_back
from twodelta._store.store import Bookmark, HasStore, Store, store_of, without_file
from twodelta.scores._engine.scorer import ScoreBatch, ScoredLabels, Scorer
from twodelta.scores._execution.threads import rows_within
from twodelta.scores._execution.tracking import Portion, cut_up, score_portions

T = TypeVar("T")

_TASK_BYTES = 1 << 25
_TASKS_PER_THREAD = 2


def _run(pickled_task: bytes, *shared: object) -> tuple[Any, list[Warning]]:
    """On a worker. Returns the result and the warnings."""
    function, arguments = pickle.loads(pickled_task)
    with held_back() as warnings:
        return function(*arguments, *shared), warnings


def _open(path: str, is_graph_given: bool, needs: set[str], options: ReadOptions) -> bytes:
    import cloudpickle

    with contextlib.closing(source_of(path, options, is_graph_given)) as source:
        source.put_aside()
        source.let_go({*needs, "labels"})
        if isinstance(source.plans, Store):  # this worker's temporary copy is of no use to another
            opened = source.file.opened
            version = opened.with_checksum() if opened else FileVersion(path, path, None)
            bookmark, needs = Bookmark(version, options.recover), {*needs, "references"}
            own, source.own = source.own, without_file(source.own, bookmark, needs, source.n_known)
            if "columns" in needs:  # which no bookmark could find in such a file
                kept = {name: each.in_memory(source.n_known) for name, each in own.columns.items()}
                source.own = source.own.replace(columns=kept)
            source.plans, source.entry_points = version, []
    return bytes(cloudpickle.dumps(source))


@contextlib.contextmanager
def at_rest(portion: Portion, options: ReadOptions) -> Iterator[None]:
    """On a worker, which has to do again what the one that opened the source did."""
    with contextlib.closing(portion.source):
        portion.source.apply_map(options, None)
        yield


def _apply(
    function: Callable[..., T],
    portion: Portion,
    more: list[Any],
    options: ReadOptions,
    *shared: Any,
) -> T:
    with at_rest(portion, options):
        return function(portion, *more, *shared)


def _score(portion: Portion, labels: ScoredLabels, scorer: Scorer) -> list[ScoreBatch]:
    return list(score_portions(scorer, portion.source.n_nodes, [portion], labels))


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
        self.options = ReadOptions()  # that the workers open the sources with

    @property
    def is_running(self) -> bool:
        return bool(self._client.status == "running")

    def _shared(self, value: object) -> Any:
        """For what every task needs, and so is sent to each worker once."""
        with needing("dask", "client="):
            import cloudpickle

        # As a task and not by scatter, whose data would die with its worker.
        return self._client.submit(pickle.loads, cloudpickle.dumps(value), pure=False)

    def _tasks_wanted(self) -> int:
        return _TASKS_PER_THREAD * max(1, int(sum(self._client.nthreads().values())))

    def _results(
        self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]], *shared: object
    ) -> Generator[tuple[T, list[Warning]], None, None]:
        """The result and warnings of each `function(*call, *shared)`, in order."""
        pending: collections.deque[Any] = collections.deque()
        try:
            for arguments in calls:
                # Pickled, since Dask would take tuples and dataclasses apart in search of tasks.
                task = pickle.dumps((function, arguments))
                pending.append(self._client.submit(_run, task, *shared, pure=False))
                # Workers that join later, as a batch system's do, widen the window.
                if len(pending) > self.n_tasks:
                    self.n_tasks = self._tasks_wanted()
                if len(pending) > self.n_tasks:
                    yield pending[0].result()
                    pending.popleft()  # only now, so that an interrupted wait still cancels it
            while pending:
                yield pending[0].result()
                pending.popleft()
        finally:
            self._client.cancel(list(pending))

    def open_sources(
        self, paths: list[str], options: ReadOptions, is_graph_given: bool, needs: set[str]
    ) -> Iterator[Source]:
        """Each is surveyed too. This comes before any other work."""
        self.options, self._shared_options = options, self._shared(options)
        calls = [(path, is_graph_given, needs) for path in paths]
        for pickled, warnings in self._results(_open, calls, self._shared_options):
            for warning in warnings:
                give(warning)
            yield pickle.loads(pickled)

    def batches(
        self, scorer: Scorer, portions: list[Portion], labels: ScoredLabels
    ) -> Generator[ScoreBatch, None, None]:
        n_rows = sum(len(part) for portion in portions for part in portion.parts)
        most_rows = min(math.ceil(n_rows / self.n_tasks), rows_within(_TASK_BYTES, scorer, labels))
        calls = ((portion, labels) for portion in cut_up(portions, most_rows))
        for batches in self.results_of(_score, calls, self._shared(scorer)):
            yield from batches

    def results_of(
        self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]], *shared: object
    ) -> Generator[T, None, None]:
        """What it returns for each call's arguments, of which the first is a portion, in order."""
        sent = (
            (function, Portion(source.without_annotations(), parts), more)
            for (source, parts), *more in calls
        )
        for result, _ in self._results(_apply, sent, self._shared_options, *shared):
            yield result

    def map(
        self, function: Callable[..., T], calls: Iterable[tuple[Any, ...]], *shared: object
    ) -> Generator[T, None, None]:
        """Each `function(*call, *shared)`, in order."""
        for result, _ in self._results(function, calls, *map(self._shared, shared)):
            yield result
