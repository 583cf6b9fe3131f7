"""Files, and ranges of files, spread over the workers of a Dask client."""

import collections
import dataclasses
import os
import pickle
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from twodelta._api.reader import Reader
from twodelta._extras import needing
from twodelta._formats.opening import opened
from twodelta._formats.options import Reading
from twodelta._frames.memory import Labels
from twodelta._warn import held_back, warn
from twodelta.scores._engine.scorer import Block, Scorer, Stretch
from twodelta.scores._execution.sources import File, Run
from twodelta.scores._execution.threads import rows_within

T = TypeVar("T")

_TASK_BYTES = 1 << 25
_TASKS_PER_THREAD = 2


class _Call(NamedTuple):
    function: Callable[..., Any]
    arguments: tuple[Any, ...]


def _call(packed: bytes, shared: tuple[Reading, Scorer]) -> Any:
    function, arguments = pickle.loads(packed)
    with held_back() as warnings:
        return function(*shared, *arguments), warnings


def _survey(reading: Reading, _: Scorer, path: str) -> Run:
    file = File(path, File.stamp_of(path), reading.recover)
    with opened(path, reading) as plans:
        run = Run.of(plans)
    run.survey()
    if isinstance(run.frames, File):
        return run
    return dataclasses.replace(run, frames=file, anchors=[], is_foreign=True)


def _score(
    reading: Reading, scorer: Scorer, run: Run, wanted: range, districts: Labels
) -> list[Block]:
    assert isinstance(run.frames, File)
    if run.is_foreign:
        run.frames.require_unchanged()
        with opened(run.frames.path, reading) as plans:
            run = Run.of(plans)
    with run.following(wanted.start, districts) as follower:
        stretch = Stretch.of(follower, wanted)
        return list(scorer.blocks(scorer.engine(run.n_nodes, districts), stretch))


def path_of(source: object) -> str:
    path = source._source.path if isinstance(source, Reader) else source
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            "A client's workers read the files themselves, so each source must be a path, "
            f"not {type(source).__name__}. Use workers= for plans in memory."
        )
    return os.path.abspath(path)


class Cluster:
    """Every task can be run again, so the loss of a worker loses nothing."""

    def __init__(self, client: Any, reading: Reading, scorer: Scorer) -> None:
        with needing("dask", "client="):
            import cloudpickle

        self._client = client
        self._n_tasks = self._tasks_wanted()
        self._scorer = scorer
        # As a task and not by scatter, whose data would die with its worker.
        packed = cloudpickle.dumps((reading, scorer))
        self._shared = client.submit(pickle.loads, packed, pure=False)

    def _tasks_wanted(self) -> int:
        return _TASKS_PER_THREAD * max(1, int(sum(self._client.nthreads().values())))

    def _results(
        self, calls: Iterable[tuple[_Call, T]]
    ) -> Generator[tuple[Any, T, list[str]], None, None]:
        pending: collections.deque[tuple[Any, T]] = collections.deque()

        def oldest() -> tuple[Any, T, list[str]]:
            result, warnings = pending[0][0].result()
            return result, pending.popleft()[1], warnings

        try:
            for call, tag in calls:
                # Packed, since Dask would take tuples and dataclasses apart in search of tasks.
                task = self._client.submit(_call, pickle.dumps(call), self._shared, pure=False)
                pending.append((task, tag))
                # Workers that join later, as a batch system's do, widen the window.
                if len(pending) > self._n_tasks:
                    self._n_tasks = self._tasks_wanted()
                if len(pending) > self._n_tasks:
                    yield oldest()
            while pending:
                yield oldest()
        finally:
            self._client.cancel([task for task, _ in pending])

    def survey(self, paths: Sequence[str]) -> list[Run]:
        runs = []
        for run, _, warnings in self._results((_Call(_survey, (path,)), None) for path in paths):
            runs.append(run)
            for message in warnings:
                warn(message)
        return runs

    def spread(
        self, parts: Sequence[tuple[Run, range, Callable[[Block], T]]], districts: Labels
    ) -> Generator[T, None, None]:
        """What each part's function makes of its blocks, in order."""
        fair_share = -(-sum(len(wanted) for _, wanted, _ in parts) // self._n_tasks)
        size = max(1, min(fair_share, rows_within(_TASK_BYTES, self._scorer, districts)))
        calls = (
            (_Call(_score, (run, wanted[start : start + step], districts)), deliver)
            for run, wanted, deliver in parts
            for step in [size if run.anchors else len(wanted)]
            for start in range(0, len(wanted), step)
        )
        for blocks, deliver, _ in self._results(calls):
            yield from map(deliver, blocks)
