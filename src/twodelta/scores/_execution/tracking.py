"""Following a source's changes from any sample on, and sharing its samples out."""

import contextlib
from bisect import bisect_right
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

from twodelta._containers.stream import START, EntryPoint
from twodelta._core import Frames
from twodelta._ensemble.source import HeldPlan, Source
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels
from twodelta._model.samples import ENDLESS, Numbers
from twodelta.scores._engine.changes import ChangeTracker, snapshot_of
from twodelta.scores._engine.scorer import (
    NO_ROOM,
    Room,
    ScoreBatch,
    ScoredLabels,
    Scorer,
    Segment,
    from_row,
)


class Portion(NamedTuple):
    """Some samples of one source, which rise. Each part is read in one go."""

    source: Source
    parts: list[Numbers]


def _entry_point_before(source: Source, sample: int) -> EntryPoint:
    n_before = bisect_right(source.entry_points, sample, key=lambda entry: entry.sample)
    return source.entry_points[n_before - 1] if n_before else START


@contextlib.contextmanager
def cursor_at(source: Source, sample: int) -> Iterator[Cursor]:
    entry = _entry_point_before(source, sample)
    with source.store() as store:
        cursor = Cursor(store.stream.batches(entry), entry.sample)
        cursor.skip(sample - entry.sample)
        yield cursor


def with_trackers(
    portions: Iterable[Portion], labels: ScoredLabels
) -> Iterator[tuple[ChangeTracker, Numbers]]:
    """Each part with a tracker whose latest or next frame holds its first sample.

    That is the one before, taken further, unless an entry point lies between them. So each part
    has to be used up before the next.
    """
    for source, parts in portions:
        if isinstance(source.plans, HeldPlan):
            yield from ((_tracker_of(source.plans.plan, labels), wanted) for wanted in parts)
            continue
        tracker: ChangeTracker | None = None
        batches: Iterator[Frames] = iter(())
        with source.store() as store:
            for wanted in parts:
                sample = int(wanted[0])
                entry = _entry_point_before(source, sample)
                if tracker is None or tracker.sample < entry.sample:
                    batches = store.stream.batches(entry)
                    tracker = ChangeTracker(batches, entry.sample, source.n_nodes, labels.tracked())
                while tracker.piece(sample):
                    pass
                yield tracker, wanted
            if not source.is_surveyed and not store.stream.checks_before_giving:
                for _ in batches:  # checksums and counts are checked at the end
                    pass


def _tracker_of(plan: Labels, labels: ScoredLabels) -> ChangeTracker:
    return ChangeTracker([snapshot_of(plan)], 0, len(plan), labels.tracked())


def score_portions(
    scorer: Scorer,
    n_nodes: int,
    portions: Iterable[Portion],
    labels: ScoredLabels,
    room: Room = NO_ROOM,
) -> Generator[ScoreBatch, None, None]:
    engine = scorer.engine(n_nodes, labels)
    for tracker, wanted in with_trackers(portions, labels):
        yield from scorer.batches(engine, Segment.of(tracker, wanted), room)
        room = from_row(room, len(wanted))
    scorer.keep(engine)


def score_plan(scorer: Scorer, plan: Labels, labels: ScoredLabels) -> ScoreBatch:
    engine, tracker = scorer.engine(len(plan), labels), _tracker_of(plan, labels)
    [batch] = scorer.batches(engine, Segment.of(tracker, range(1)))
    scorer.keep(engine)
    return batch


def cut_up(portions: Iterable[Portion], n_rows: int) -> Iterator[Portion]:
    """Each as portions of that many rows, but for its last; or whole, if its source cannot be
    entered midway."""
    for source, parts in portions:
        size = n_rows if source.entry_points and not source.is_mapped else ENDLESS
        portion, room = Portion(source, []), size
        for rest in parts:
            while len(rest):
                taken, rest = rest[:room], rest[room:]
                portion.parts.append(taken)
                room -= len(taken)
                if room == 0:
                    yield portion
                    portion, room = Portion(source, []), size
        if portion.parts:
            yield portion
