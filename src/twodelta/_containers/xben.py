"""Reading an XBEN stream, which can only be scanned from its start."""

import itertools
from collections.abc import Iterator

from twodelta._containers.ben_family import Extent, parse
from twodelta._containers.stream import EntryPoint, Stream, StreamEnd
from twodelta._containers.variants import BANNER_BYTES
from twodelta._core import Frames, Parser
from twodelta._frames.cursor import Cursor
from twodelta._io import xz
from twodelta.errors import OptionError

_CHUNK_BYTES = 1 << 15


class _Body:
    """The decompressed bytes. They end quietly at a cut or at damage, which is noted here."""

    def __init__(self, extent: Extent) -> None:
        self._extent = extent
        self.problem: str | None = None
        self.is_cut = False
        self.xz_header = b""
        self.offset = self._chunk_start = extent.start

    def _chunks(self, bytewise_from: int | None) -> Iterator[bytes]:
        self.offset = self._extent.start
        for chunk in self._extent.chunks():
            if len(self.xz_header) < len(xz.HEADER):
                self.xz_header += chunk[: len(xz.HEADER)]
            n_given = 0
            while n_given < len(chunk):
                is_bytewise = bytewise_from is not None and self.offset >= bytewise_from
                piece = chunk[n_given : n_given + (1 if is_bytewise else _CHUNK_BYTES)]
                self._chunk_start = self.offset
                self.offset += len(piece)
                n_given += len(piece)
                yield piece

    def __iter__(self) -> Iterator[bytes]:
        n_delivered, bytewise_from = 0, None
        while True:
            n_produced = 0
            try:
                for piece in xz.decompress(self._chunks(bytewise_from)):
                    n_produced += len(piece)
                    n_new = n_produced - n_delivered  # a second pass first repeats the first
                    if n_new > 0:
                        yield piece[-n_new:]
                        n_delivered = n_produced
            except EOFError:
                self.is_cut = True
            except xz.XzError as error:
                self.problem = str(error)
                # lzma drops the output of a call that fails, so go over that chunk byte by byte.
                if bytewise_from is None and self._extent.stop is not None:
                    bytewise_from = self._chunk_start
                    continue
                self.offset = self._chunk_start
            return


class XbenStream(Stream):
    def __init__(self, extent: Extent) -> None:
        super().__init__(extent.location)
        self._extent = extent
        frames = self._begin()
        # A pipe cannot start again. A file can, and need not hold a decompressor meanwhile.
        self._frames_of_pipe = frames if extent.stop is None else None

    def read_from(self, entry: EntryPoint) -> Iterator[Frames]:
        with self.location.lock:
            begun, self._frames_of_pipe = self._frames_of_pipe, None
        return begun or self._begin()

    def _begin(self) -> Iterator[Frames]:
        """Read the banner now, and the frames when they are asked for."""
        body = _Body(self._extent)
        pieces, head = iter(body), b""
        while len(head) < BANNER_BYTES and (piece := next(pieces, b"")):
            head += piece
        if len(head) < BANNER_BYTES and body.problem:
            raise self._extent.damage.in_file(body.problem, body.offset, 0)
        self.variant = self._extent.variant_of(head[:BANNER_BYTES])
        self.has_checksum = xz.has_check(body.xz_header)
        return self._frames(body, itertools.chain([head[BANNER_BYTES:]], pieces))

    def _frames(self, body: _Body, pieces: Iterator[bytes]) -> Iterator[Frames]:
        damage = self._extent.damage
        parser = Parser(self.variant.code, True, damage.in_body, BANNER_BYTES)
        yield from parse(parser, pieces)
        if body.problem:
            raise damage.in_file(body.problem, body.offset, parser.sample)
        if body.is_cut:
            damage.torn("its xz stream", body.offset, parser.sample)
        else:
            self._extent.check_end(parser, "the decompressed frame")

    def cursor_at(self, sample: int, spare: Cursor | None = None) -> Cursor:
        self.count()  # the checksum comes last, and a lookup should not be provisional
        return super().cursor_at(sample, spare)

    def end(self) -> StreamEnd:
        raise OptionError(
            f"{self.location.name} is compressed with xz, which cannot be continued. Convert it to "
            ".ben, or to a bundle with stream='ben', first."
        )

    def stored_bytes(self) -> Iterator[bytes]:
        return self._extent.chunks()
