"""Reading a BEN stream, in order or from any sample."""

import math
from collections.abc import Iterator

from twodelta._containers.ben_family import Extent, parse
from twodelta._containers.ben_index import Index
from twodelta._containers.stream import START, EntryPoint, Stream, StreamEnd
from twodelta._containers.variants import BANNER_BYTES
from twodelta._core import Frames, Parser
from twodelta._frames.cursor import Cursor
from twodelta._io.location import CHUNK_BYTES
from twodelta.errors import FormatError


class _Skim:
    """A pass over the frames' headers, as far as it has got, and the index that it leaves."""

    def __init__(self, extent: Extent, parser: Parser) -> None:
        self.index, self.parser = Index(), parser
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
        return skim

    def end(self) -> StreamEnd:
        if not self._has_banner:
            return StreamEnd(self._extent.start, 0, 0, 0, None)
        with self.location.lock:
            last = self._skimmed(math.inf).parser
            return StreamEnd(last.offset, last.sample, last.last_count, last.n_deltas, self.variant)

    def count(self) -> int:
        with self.location.lock:
            if self._count is None:
                self._count = self._skimmed(math.inf).parser.sample
            return self._count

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
