"""One stream spread over threads. The caller's thread follows it and cuts it into segments."""

import collections
import contextlib
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from twodelta._model.samples import Numbers, count_before
from twodelta.scores._engine.changes import ChangeTracker
from twodelta.scores._engine.engine import Engine
from twodelta.scores._engine.scorer import (
    NO_ROOM,
    Room,
    ScoreBatch,
    ScoredLabels,
    Scorer,
    Segment,
    from_row,
)
from twodelta.scores._execution.tracking import Portion, with_trackers

T = TypeVar("T")

_MIN_CHANGE_BYTES = 1 << 20
_CHANGE_BYTES_PER_NODE = 8  # a segment starts by placing every node, and must outweigh that
_SEGMENTS_PER_WORKER = 4  # at least, since a short run's scores may be costly
_RESULT_BYTES = 1 << 25


def rows_within(n_bytes: int, scorer: Scorer, labels: ScoredLabels) -> int:
    """How many samples' results are sure to fit."""
    return max(1, n_bytes // (8 * scorer.most_values(len(labels.districts))))


def _segments(
    tracker: ChangeTracker, rest: Numbers, n_bytes: int, most_rows: int
) -> Iterator[Segment]:
    """Segments of about `n_bytes` of changes, which can be scored apart from one another."""
    while len(rest):
        wanted, sample = rest[:most_rows], tracker.sample
        pieces, size = [tracker.restart()], 0
        while size < n_bytes and (piece := tracker.piece(int(wanted[-1]) + 1)):
            pieces.append(piece)
            size += len(piece)
        if size >= n_bytes:
            wanted = wanted[: count_before(wanted, tracker.sample)]
        if len(wanted):
            yield Segment(pieces, sample, wanted)
        rest = rest[len(wanted) :]


def spread(
    scorer: Scorer,
    n_nodes: int,
    labels: ScoredLabels,
    portions: Iterable[Portion],
    deliver: Callable[[int, ScoreBatch], T],
    workers: int,
    room: Room = NO_ROOM,
) -> Generator[T, None, None]:
    """What `deliver(first row, batch)` returns, in order. It runs in a worker."""
    engines: dict[int, Engine] = {}
    is_over = threading.Event()
    most_rows = rows_within(_RESULT_BYTES, scorer, labels)
    n_bytes = max(_MIN_CHANGE_BYTES, _CHANGE_BYTES_PER_NODE * n_nodes)

    def calls() -> Iterator[tuple[int, Segment]]:
        row = 0
        for tracker, wanted in with_trackers(portions, labels):
            fair_share = len(wanted) // (_SEGMENTS_PER_WORKER * workers) + 1
            for segment in _segments(tracker, wanted, n_bytes, min(most_rows, fair_share)):
                yield row, segment
                row += len(segment.wanted)

    def work(row: int, segment: Segment) -> list[T]:
        thread = threading.get_ident()
        if thread not in engines:
            engines[thread] = scorer.engine(n_nodes, labels)
        if is_over.is_set():
            return []
        batches = scorer.batches(engines[thread], segment, from_row(room, row))
        return list(delivered(batches, deliver, row))

    def stop() -> None:
        is_over.set()
        for engine in list(engines.values()):
            engine.cancel()

    with contextlib.closing(results_of(work, calls(), workers, 2 * workers + 1, stop)) as results:
        for each in results:
            yield from each


def results_of(
    function: Callable[..., T],
    calls: Iterable[tuple[Any, ...]],
    workers: int,
    most_pending: int,
    stop: Callable[[], None],
) -> Generator[T, None, None]:
    """What it returns for each call's arguments, in order. `stop` tells those that are still
    running to give up."""
    pending: collections.deque[Future[T]] = collections.deque()
    pool = ThreadPoolExecutor(workers, "twodelta")
    try:
        for arguments in calls:
            pending.append(pool.submit(function, *arguments))
            if len(pending) >= most_pending:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        stop()
        pool.shutdown(cancel_futures=True)


def _result(future: Future[T]) -> T:
    while not future.done():
        wait([future], 0.2)  # on Windows, Ctrl-C does not end a wait
    return future.result()


def delivered(
    batches: Iterable[ScoreBatch], deliver: Callable[[int, ScoreBatch], T], first_row: int = 0
) -> Iterator[T]:
    for batch in batches:
        yield deliver(first_row, batch)
        first_row += len(batch.samples)
