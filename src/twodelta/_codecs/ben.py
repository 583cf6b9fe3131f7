"""Reading a BEN stream, in order or from any sample."""

import math
from collections.abc import Iterator

from twodelta._codecs.ben_family import Extent, parse
from twodelta._codecs.ben_index import Index
from twodelta._codecs.stream import START, EntryPoint, Stream, StreamEnd
from twodelta._codecs.variants import BANNER_BYTES
from twodelta._core import Frames, Parser
from twodelta._frames.cursor import Cursor
from twodelta._io.location import CHUNK_BYTES
from twodelta.errors import FormatError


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
        self._start_index()

    def _start_index(self) -> None:
        self._index = Index()
        self._skimmer = self._parser(self._first_frame, 0)
        self._skimmed_to = self._first_frame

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

    def _skim(self, past: float) -> None:
        """Extend the index until it is past that sample. Damage beyond it is not raised."""
        stop, skimmer = self._extent.stop, self._skimmer
        assert stop is not None
        try:
            while skimmer.sample <= past:
                marks: list[tuple[int, int, int, int]] = []
                try:
                    skimmer.skim(self._index.spacing, marks)
                finally:
                    self._index.extend(marks)
                if skimmer.sample > past:
                    break
                if self._skimmed_to >= stop:
                    self._extent.check_end(skimmer)
                    break
                size = min(CHUNK_BYTES, stop - self._skimmed_to)
                skimmer.feed(self.location.read(self._skimmed_to, size))
                self._skimmed_to += size
        except FormatError:
            if skimmer.sample <= past:
                raise
        except KeyboardInterrupt:
            self._start_index()  # it may have come between feeding a chunk and noting that
            raise

    def end(self) -> StreamEnd:
        if not self._has_banner:
            return StreamEnd(self._extent.start, 0, 0, 0, None)
        with self.lock:
            self._skim(math.inf)
            last = self._skimmer
            return StreamEnd(last.offset, last.sample, last.last_count, last.n_deltas, self.variant)

    def count(self) -> int:
        with self.lock:
            self._skim(math.inf)
            return self._skimmer.sample

    def entry_points(self) -> list[EntryPoint]:
        with self.lock:
            self._skim(math.inf)
            return self._index.entry_points()

    def entry_point_before(self, sample: int) -> EntryPoint:
        with self.lock:
            self._skim(sample)
            return self._index.entry_point_before(sample) if self._skimmer.sample else START

    def cursor_at(self, sample: int, spare: Cursor | None = None) -> Cursor:
        with self.lock:
            self._skim(sample)
            if self._skimmer.sample <= sample:
                return Cursor([], self._skimmer.sample)
            start = self._index.start_for(sample)
            if spare is not None and start.sample <= spare.sample <= sample:
                cursor = spare
            else:
                first_read = start.likely_bytes or CHUNK_BYTES
                batches = self._frames_at(start.offset, start.sample, first_read)
                cursor = Cursor(batches, start.sample, start.plan)
            self._index.walk(cursor, sample)
            return cursor

    def stored_bytes(self) -> Iterator[bytes]:
        # A file that is being written may end inside a frame.
        stop = self.end().offset if self.location.is_live else self._extent.stop
        return self.location.chunks(self._extent.start, stop)
