"""Reading a BEN stream, in order or from any sample."""

from collections.abc import Iterator
from typing import NamedTuple

from twodelta._codecs.ben_index import Index
from twodelta._codecs.stream import Extent, Stream
from twodelta._codecs.variants import BANNER_BYTES
from twodelta._core import Frames, Parser
from twodelta._frames.cursor import Cursor
from twodelta._io.location import CHUNK_BYTES
from twodelta.errors import FormatError


class End(NamedTuple):
    """What a writer needs to go on from the last whole frame."""

    offset: int
    n_samples: int
    last_count: int
    n_deltas: int  # since the last snapshot


class BenStream(Stream):
    def __init__(self, extent: Extent) -> None:
        super().__init__(extent)
        source, start, stop = extent.source, extent.start, extent.stop
        if stop is None:
            banner = source.head(BANNER_BYTES)
        else:
            banner = source.read(start, min(BANNER_BYTES, stop - start))
        self.variant = self._variant_of(banner)
        self._first_frame = start + BANNER_BYTES
        self._index = Index()
        self._skimmer = self._parser(self._first_frame)
        self._skimmed_to = self._first_frame

    def _parser(self, offset: int, sample: int = 0) -> Parser:
        n_nodes = self.n_nodes if sample else 0
        return Parser(self.variant.code, False, self.extent.damage.in_file, offset, sample, n_nodes)

    def _from_start(self) -> Iterator[Frames]:
        return self.batches_from(self._first_frame, 0)

    def batches_from(
        self, offset: int, sample: int, likely_bytes: int = CHUNK_BYTES
    ) -> Iterator[Frames]:
        """From the frame at that offset, which holds that sample first."""
        parser = self._parser(offset, sample)
        chunks = self.extent.source.chunks(offset, self.extent.stop, likely_bytes)
        yield from self._parse(parser, chunks)
        self._reach_end(parser)

    def _skim(self, past: float) -> None:
        """Extend the index until it is past that sample. Damage beyond it is not raised."""
        source, stop, skimmer = self.extent.source, self.extent.stop, self._skimmer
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
                    return self._reach_end(skimmer)
                size = min(CHUNK_BYTES, stop - self._skimmed_to)
                skimmer.feed(source.read(self._skimmed_to, size))
                self._skimmed_to += size
        except FormatError:
            if skimmer.sample <= past:
                raise
        except KeyboardInterrupt:
            # It may have come between feeding a chunk and noting that.
            self._index, self._skimmer = Index(), self._parser(self._first_frame)
            self._skimmed_to = self._first_frame
            raise

    def end(self) -> End:
        with self._lock:
            self._skim(float("inf"))
            at = self._skimmer
            return End(at.offset, at.sample, at.last_count, at.n_deltas)

    def count(self) -> int:
        return self.end().n_samples

    def cursor_at(self, sample: int, spare: Cursor | None = None) -> Cursor:
        with self._lock:
            self._skim(sample)
            if self._skimmer.sample <= sample:
                return Cursor([], self._skimmer.sample)
            start = self._index.start_for(sample)
            if spare is not None and start.sample <= spare.sample <= sample:
                cursor = spare
            else:
                batches = self.batches_from(
                    start.offset, start.sample, start.likely_bytes or CHUNK_BYTES
                )
                cursor = Cursor(batches, start.sample, start.plan)
            self._index.walk(cursor, sample)
            return cursor
