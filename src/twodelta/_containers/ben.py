"""Reading a BEN stream, in order or from any sample. An XBEN stream shares its first parts."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from twodelta._containers.encoding import BANNER_BYTES, BY_BANNER, TWODELTA, Variant
from twodelta._containers.stream import START, DamageReporter, EntryPoint, Stream, StreamEnd
from twodelta._core import Frames, Parser
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels
from twodelta._io.location import CHUNK_BYTES, Location
from twodelta.errors import FormatError

_MAX_MARKS = 1 << 16  # about 200 bytes each
_MAX_ENTRY_POINTS = 1 << 12
_PLAN_BUDGET = 40 << 20
_PLAN_OVERHEAD = 200


@dataclass(frozen=True)
class Extent:
    """Where a stream lies. Making one pins the location to the stream as it is now."""

    location: Location
    start: int
    stop: int | None  # None on a pipe
    damage: DamageReporter
    n_samples: int | None = None  # what a bundle's header says
    last_count: bytes | None = None  # its last two bytes, if the file may have later ones there

    def __post_init__(self) -> None:
        if self.stop is not None:
            self.location.pin(self.start, self.stop, self.last_count)

    def chunks(self) -> Iterator[bytes]:
        return self.location.chunks(self.start, self.stop)

    def variant_of(self, banner: bytes) -> Variant:
        """A banner that is cut short counts as a tear, and then as TwoDelta's."""
        if banner in BY_BANNER:
            return BY_BANNER[banner]
        if not any(each.startswith(banner) for each in BY_BANNER):
            raise FormatError(
                f"{self.location.name} holds no BEN stream: it starts with {banner!r}.",
                offset=self.start,
                sample=0,
                remedy="twodelta.load and twodelta convert read other formats.",
            )
        self.damage.torn("the banner", self.start, 0)
        return TWODELTA

    def check_end(self, parser: Parser, frame: str = "the frame") -> None:
        """For a parser that has been fed the last byte. `frame` is what to call a torn one."""
        if parser.inside_frame:
            self.damage.torn(frame, parser.offset, parser.sample)
        elif self.n_samples not in (None, parser.sample):
            problem = f"the bundle's header counts {self.n_samples:,} samples"
            raise self.damage.in_file(problem, self.stop or 0, parser.sample)


def parse(parser: Parser, chunks: Iterable[bytes]) -> Iterator[Frames]:
    for chunk in chunks:
        parser.feed(chunk)
        while batch := parser.parse():
            yield batch


class _ReplayStart(NamedTuple):
    offset: int
    sample: int
    plan: Labels | None  # the one before that sample; None at a snapshot
    likely_bytes: int | None  # from `offset` to past the sample that was asked for


class _Index:
    """Where to start replaying for any sample, in bounded memory.

    It has a mark for a frame every `spacing` bytes, and the plan before every `stride`-th mark.
    A mark is the frame's (offset, sample) and then those of the latest snapshot, as a plain tuple
    since there are many. Plans are kept as lookups pass them. When either outgrows its budget,
    every other one is dropped.
    """

    def __init__(self) -> None:
        self.spacing = 4096
        self._stride = 1
        self._marks: list[tuple[int, int, int, int]] = []
        self._samples: list[int] = []
        self._plans: dict[int, Labels] = {}

    def extend(self, marks: list[tuple[int, int, int, int]]) -> None:
        self._marks += marks
        self._samples += [sample for _, sample, _, _ in marks]
        if len(self._marks) > _MAX_MARKS:
            self._marks, self._samples, self._plans = self._marks[::2], self._samples[::2], {}
            self.spacing *= 2

    def entry_points(self) -> list[EntryPoint]:
        snapshots = list(dict.fromkeys((sample, offset) for _, _, offset, sample in self._marks))
        step = len(snapshots) // _MAX_ENTRY_POINTS + 1
        return [EntryPoint(*snapshot) for snapshot in snapshots[::step]]

    def entry_point_before(self, sample: int) -> EntryPoint:
        """There must be a mark."""
        _, _, offset, first = self._marks[bisect_right(self._samples, sample) - 1]
        return EntryPoint(first, offset)

    def start_for(self, sample: int) -> _ReplayStart:
        """The latest snapshot or kept plan known to lie at or before a sample within the marks."""
        first, offset = self.entry_point_before(sample)
        plan = None
        n_marks_before = bisect_right(self._samples, sample)
        latest_kept = (n_marks_before - 1) // self._stride * self._stride
        for mark in range(latest_kept, 0, -self._stride):
            if self._samples[mark] <= first:
                break
            if mark in self._plans:
                offset, first, _, _ = self._marks[mark]
                plan = self._plans[mark]
                break
        likely_bytes = None
        if n_marks_before < len(self._marks):
            next_offset, _, _, _ = self._marks[n_marks_before]
            likely_bytes = next_offset - offset
        return _ReplayStart(offset, first, plan, likely_bytes)

    def walk(self, cursor: Cursor, sample: int) -> None:
        """Take a cursor up to `sample`, keeping plans on the way."""
        mark = self._next_to_keep(bisect_right(self._samples, cursor.sample))
        while mark < len(self._samples) and self._samples[mark] <= sample:
            cursor.skip(self._samples[mark] - cursor.sample)
            self._keep(mark, cursor.plan())
            mark = self._next_to_keep(mark + 1)
        cursor.skip(sample - cursor.sample)

    def _next_to_keep(self, mark: int) -> int:
        """The first multiple of the stride from this mark on."""
        return (mark + self._stride - 1) // self._stride * self._stride

    def _keep(self, mark: int, plan: Labels) -> None:
        most = _PLAN_BUDGET // (plan.nbytes + _PLAN_OVERHEAD)
        self._plans[mark] = plan
        while len(self._plans) > most:
            self._stride *= 2
            self._plans = {i: kept for i, kept in self._plans.items() if i % self._stride == 0}


class _Skim:
    """A pass over the frames' headers, as far as it has got, and the index that it leaves."""

    def __init__(self, extent: Extent, parser: Parser) -> None:
        self.index, self.parser = _Index(), parser
        self._extent, self._n_fed = extent, parser.offset

    def go_past(self, sample: float) -> None:
        """Damage beyond that sample is not raised."""
        stop, parser = self._extent.stop, self.parser
        assert stop is not None
        try:
            while parser.sample <= sample:
                marks: list[tuple[int, int, int, int]] = []
                try:
                    parser.skim(self.index.spacing, marks)
                finally:
                    self.index.extend(marks)
                if parser.sample > sample:
                    break
                if self._n_fed >= stop:
                    self._extent.check_end(parser)
                    break
                size = min(CHUNK_BYTES, stop - self._n_fed)
                parser.feed(self._extent.location.read(self._n_fed, size))
                self._n_fed += size
        except FormatError:
            if parser.sample <= sample:
                raise


class BenStream(Stream):
    def __init__(self, extent: Extent) -> None:
        super().__init__(extent.location)
        self._extent = extent
        if extent.stop is None:
            banner = self.location.head(BANNER_BYTES)
        else:
            banner = self.location.read(extent.start, min(BANNER_BYTES, extent.stop - extent.start))
        self.variant = extent.variant_of(banner)
        self._has_banner = len(banner) == BANNER_BYTES
        self._first_frame = extent.start + BANNER_BYTES
        self._skim: _Skim | None = None

    def _parser(self, offset: int, sample: int) -> Parser:
        n_nodes = self.n_nodes if sample else 0
        make_error = self._extent.damage.in_file
        return Parser(self.variant.code, False, make_error, offset, sample, n_nodes)

    def read_from(self, entry: EntryPoint) -> Iterator[Frames]:
        offset = self._first_frame if entry == START else entry.offset
        return self._frames_at(offset, entry.sample, CHUNK_BYTES)

    def _frames_at(self, offset: int, sample: int, first_read: int) -> Iterator[Frames]:
        """From the frame at that offset, which holds that sample first."""
        parser = self._parser(offset, sample)
        yield from parse(parser, self.location.chunks(offset, self._extent.stop, first_read))
        self._extent.check_end(parser)

    def _skimmed(self, past: float) -> _Skim:
        """The skim is taken away while it grows, so an interrupt or a fork leaves none half built.

        The caller holds the location's lock.
        """
        if self._skim is not None and self._skim.parser.sample > past:
            return self._skim
        skim, self._skim = self._skim, None
        skim = skim or _Skim(self._extent, self._parser(self._first_frame, 0))
        try:
            skim.go_past(past)
        except FormatError:
            self._skim = skim
            raise
        self._skim = skim
        if skim.parser.sample <= past:
            self._count = skim.parser.sample
        return skim

    def end(self) -> StreamEnd:
        if not self._has_banner:
            return StreamEnd(self._extent.start, 0, 0, 0, None)
        with self.location.lock:
            last = self._skimmed(math.inf).parser
            return StreamEnd(last.offset, last.sample, last.last_count, last.n_deltas, self.variant)

    def count(self) -> int:
        with self.location.lock:
            return self._skimmed(math.inf).parser.sample if self._count is None else self._count

    def entry_points(self) -> list[EntryPoint]:
        with self.location.lock:
            return self._skimmed(math.inf).index.entry_points()

    def entry_point_before(self, sample: int) -> EntryPoint:
        with self.location.lock:
            skim = self._skimmed(sample)
            return skim.index.entry_point_before(sample) if skim.parser.sample else START

    def cursor_at(self, sample: int, spare: Cursor | None = None) -> Cursor:
        with self.location.lock:
            skim = self._skimmed(sample)
            if skim.parser.sample <= sample:
                return Cursor([], skim.parser.sample)
            start = skim.index.start_for(sample)
            if spare is not None and start.sample <= spare.sample <= sample:
                cursor = spare
            else:
                first_read = start.likely_bytes or CHUNK_BYTES
                batches = self._frames_at(start.offset, start.sample, first_read)
                cursor = Cursor(batches, start.sample, start.plan)
            skim.index.walk(cursor, sample)
            return cursor

    def stored_bytes(self) -> Iterator[bytes]:
        # A file that is being written may end inside a frame.
        stop = self.end().offset if self.location.is_live else self._extent.stop
        return self.location.chunks(self._extent.start, stop)
