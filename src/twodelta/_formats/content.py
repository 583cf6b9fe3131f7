"""A source's bytes, with any compression taken off."""

import codecs
import collections
import contextlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import PurePath

from twodelta._io import compression
from twodelta._io.location import Location
from twodelta.errors import FormatError, TruncatedError

HEAD_BYTES = 1 << 18

_CHUNK_BYTES = 1 << 19
_BZIP2_BLOCK_BYTES = 1 << 20  # nothing comes out until a whole block has gone in


class Content:
    def __init__(self, source: Location) -> None:
        self.source, self.name = source, source.name
        self.suffix = PurePath(compression.split_suffix(source.name)[0]).suffix
        self.compression = compression.by_content(source.head(compression.MAGIC_BYTES))
        self._begun: Iterator[bytes] = iter(())
        self._done = 0

    def start(self, size: int) -> bytes:
        """The first bytes, up to HEAD_BYTES or to damage. A pipe keeps them for `chunks`."""
        return self._unpacked[:size] if self.compression else self.source.head(size)

    @cached_property
    def _unpacked(self) -> bytes:
        found, stored = b"", self.source.head(_BZIP2_BLOCK_BYTES)
        with contextlib.suppress(FormatError):  # `chunks` will meet it again
            for piece in compression.expand([stored], self.name):
                if len(found := found + piece) >= HEAD_BYTES:
                    break
        return found

    @cached_property
    def head(self) -> bytes:
        """How the text starts, past a byte-order mark and blank space."""
        return self.start(HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()

    def allow_passes(self) -> None:
        """Let `chunks` be called more than once, even on a pipe."""
        self.source.make_seekable()

    def chunks(self) -> Iterator[bytes]:
        self._begun = compression.expand(self._stored(), self.name)
        # Not `yield from`, which would close what `check_rest` still has to read.
        return (chunk for chunk in self._begun if chunk)

    def _stored(self) -> Iterator[bytes]:
        if (size := self.source.size) is None:
            yield from self.source.chunks(0, None)
            return
        for start in range(0, size, _CHUNK_BYTES):
            self._done = min(size, start + _CHUNK_BYTES)
            yield self.source.read(start, self._done - start)

    def progress(self) -> tuple[int, int | None]:
        return self._done or self.source.furthest, self.source.size

    def check_rest(self, *, recover: bool = False) -> None:
        """Read on to the checksum of a compressed file."""
        with contextlib.suppress(*[TruncatedError] if recover else []):
            collections.deque(self._begun if self.compression else (), maxlen=0)
