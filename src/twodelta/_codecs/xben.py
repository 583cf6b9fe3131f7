"""Reading an XBEN stream, which can only be scanned from its start."""

import itertools
from collections.abc import Iterator

from twodelta._codecs.stream import Extent, Stream
from twodelta._codecs.variants import BANNER_BYTES
from twodelta._core import Frames, Parser
from twodelta._frames.cursor import Cursor
from twodelta._io import xz

_CHUNK_BYTES = 1 << 15


class _Body:
    """The decompressed bytes. They end quietly at a cut or at damage, which is noted here."""

    def __init__(self, extent: Extent) -> None:
        self.extent = extent
        self.problem: str | None = None
        self.is_cut, self.head = False, b""
        self.offset = self._chunk_start = extent.start

    def _chunks(self, bytewise_from: int | None) -> Iterator[bytes]:
        self.offset = self.extent.start
        for chunk in self.extent.source.chunks(self.extent.start, self.extent.stop):
            at = 0
            if len(self.head) < len(xz.HEADER):
                self.head += chunk[: len(xz.HEADER)]
            while at < len(chunk):
                slow = bytewise_from is not None and self.offset >= bytewise_from
                piece = chunk[at : at + (1 if slow else _CHUNK_BYTES)]
                self._chunk_start, self.offset = self.offset, self.offset + len(piece)
                at += len(piece)
                yield piece

    def __iter__(self) -> Iterator[bytes]:
        delivered, bytewise_from = 0, None
        while True:
            produced = 0
            try:
                for piece in xz.decompress(self._chunks(bytewise_from)):
                    produced += len(piece)
                    if produced > delivered:
                        yield piece[delivered - produced :]
                        delivered = produced
            except EOFError:
                self.is_cut = True
            except xz.XzError as error:
                self.problem = str(error)
                # lzma drops the output of a call that fails, so go over that chunk byte by byte.
                if bytewise_from is None and self.extent.stop is not None:
                    bytewise_from = self._chunk_start
                    continue
                self.offset = self._chunk_start
            return


class XbenStream(Stream):
    def __init__(self, extent: Extent) -> None:
        super().__init__(extent)
        self._count: int | None = None
        begun = self._from_start()  # which reads the banner
        if extent.stop is None:
            self._begun = begun

    def _from_start(self) -> Iterator[Frames]:
        body = _Body(self.extent)
        pieces, head = iter(body), b""
        while len(head) < BANNER_BYTES and (piece := next(pieces, b"")):
            head += piece
        if len(head) < BANNER_BYTES and body.problem:
            raise self.extent.damage.in_file(body.problem, body.offset, 0)
        self.variant = self._variant_of(head[:BANNER_BYTES])
        self.has_checksum = xz.has_check(body.head)
        return self._frames(body, itertools.chain([head[BANNER_BYTES:]], pieces))

    def _frames(self, body: _Body, pieces: Iterator[bytes]) -> Iterator[Frames]:
        parser = Parser(self.variant.code, True, self.extent.damage.in_body, BANNER_BYTES)
        yield from self._parse(parser, pieces)
        if body.problem:
            raise self.extent.damage.in_file(body.problem, body.offset, parser.sample)
        if body.is_cut:
            self.extent.damage.torn("its xz stream", body.offset, parser.sample)
        else:
            self._reach_end(parser, "the decompressed frame")
        self._count = parser.sample

    def count(self) -> int:
        with self._lock:
            if self._count is None:
                for _ in self.batches():
                    pass
            assert self._count is not None
            return self._count

    def cursor_at(self, sample: int, spare: Cursor | None = None) -> Cursor:
        self.count()  # the checksum comes last, and a lookup should not be provisional
        cursor = spare if spare is not None and spare.sample <= sample else Cursor(self.batches())
        cursor.skip(sample - cursor.sample)
        return cursor
