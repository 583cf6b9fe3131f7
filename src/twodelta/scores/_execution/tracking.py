"""Following a source's changes from any sample on, and sharing its samples out."""

import contextlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from twodelta._containers.stream import START, EntryPoint
from twodelta._core import Frames
from twodelta._ensemble.source import Source
from twodelta._frames.cursor import Cursor
from twodelta._model.samples import ENDLESS, Numbers
from twodelta.scores._engine.changes import ChangeTracker
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import Segment

T = TypeVar("T")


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


def trackers_at(
    source: Source, samples: Iterable[int], labels: ScoredLabels
) -> Iterator[ChangeTracker]:
    """For each of these samples, which rise, one whose latest or next frame holds it.

    It is the one before, taken further, unless an entry point lies between them.
    """
    tracker: ChangeTracker | None = None
    batches: Iterator[Frames] = iter(())
    with source.store() as store:
        for sample in samples:
            entry = _entry_point_before(source, sample)
            if tracker is None or tracker.sample < entry.sample:
                batches = store.stream.batches(entry)
                tracker = ChangeTracker(batches, entry.sample, source.n_nodes, labels.tracked())
            while tracker.piece(sample):
                pass
            yield tracker
        if not source.is_surveyed and not store.stream.checks_before_giving:
            for _ in batches:  # checksums and counts are checked at the end
                pass


def segments(source: Source, wanted: Sequence[Numbers], labels: ScoredLabels) -> Iterator[Segment]:
    """One for each of these ranges, which rise. Each has to be used up before the next."""
    trackers = trackers_at(source, [int(each[0]) for each in wanted], labels)
    for tracker, samples in zip(trackers, wanted, strict=True):
        yield Segment.of(tracker, samples)


def with_trackers(
    parts: Iterable[tuple[Source, Numbers, T]], labels: ScoredLabels
) -> Iterator[tuple[ChangeTracker, Numbers, T]]:
    """Each part with a tracker at its first sample. It has to be used up before the next."""
    for source, own_parts in by_source(parts):
        trackers = trackers_at(source, [int(wanted[0]) for wanted, _ in own_parts], labels)
        for tracker, (wanted, tag) in zip(trackers, own_parts, strict=True):
            yield tracker, wanted, tag


def by_source(
    parts: Iterable[tuple[Source, Numbers, T]],
) -> list[tuple[Source, list[tuple[Numbers, T]]]]:
    """Those that follow one another in one source, together."""
    groups: list[tuple[Source, list[tuple[Numbers, T]]]] = []
    for source, wanted, tag in parts:
        if not groups or groups[-1][0] is not source:
            groups.append((source, []))
        groups[-1][1].append((wanted, tag))
    return groups


def shares_of(
    parts: Iterable[tuple[Source, Numbers, T]], n_rows: int
) -> Iterator[tuple[Source, list[tuple[Numbers, T]]]]:
    """Each source's parts, cut up or gathered so that a share has that many rows, but for its last.

    A source that cannot be entered midway is one share.
    """
    for source, own_parts in by_source(parts):
        size = n_rows if source.entry_points and not source.is_mapped else ENDLESS
        share: list[tuple[Numbers, T]] = []
        room = size
        for rest, tag in own_parts:
            while len(rest):
                taken, rest = rest[:room], rest[room:]
                share.append((taken, tag))
                room -= len(taken)
                if room == 0:
                    yield source, share
                    share, room = [], size
        if share:
            yield source, share
