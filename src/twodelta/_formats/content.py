"""A source's bytes, with any compression taken off."""

import codecs
import contextlib
from collections.abc import Iterator
from pathlib import PurePath

from twodelta._io import compression
from twodelta._io.location import Location
from twodelta._runtime.forks import cached_property
from twodelta.errors import FormatError, TruncatedError

HEAD_BYTES = 1 << 18

_CHUNK_BYTES = 1 << 19
_BZIP2_BLOCK_BYTES = 1 << 20  # nothing comes out until a whole block has gone in


class Content:
    def __init__(self, location: Location) -> None:
        self.location, self.name = location, location.name
        uncompressed_name, _ = compression.split_suffix(location.name)
        self.suffix = PurePath(uncompressed_name).suffix
        self.compression = compression.by_content(location.head(compression.MAGIC_BYTES))
        self._latest_pass: Iterator[bytes] = iter(())
        self._n_bytes_read = 0

    def start(self, size: int) -> bytes:
        """The first bytes, up to HEAD_BYTES or to damage. A pipe keeps them for `chunks`."""
        return self._unpacked_start[:size] if self.compression else self.location.head(size)

    @cached_property
    def _unpacked_start(self) -> bytes:
        found = b""
        with contextlib.suppress(FormatError):  # `chunks` will meet it again
            for piece in compression.expand([self.location.head(_BZIP2_BLOCK_BYTES)], self.name):
                found += piece
                if len(found) >= HEAD_BYTES:
                    break
        return found

    @cached_property
    def head(self) -> bytes:
        """How the text starts, past a byte-order mark and blank space."""
        return self.start(HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()

    def allow_passes(self) -> None:
        """Let `chunks` be called more than once, even on a pipe."""
        self.location.make_seekable()

    def chunks(self) -> Iterator[bytes]:
        self._latest_pass = compression.expand(self._stored_chunks(), self.name)
        # Not `yield from`, which would close what `verify_rest` still has to read.
        return (chunk for chunk in self._latest_pass if chunk)

    def _stored_chunks(self) -> Iterator[bytes]:
        size = self.location.size
        if size is None:
            yield from self.location.chunks(0, None)
            return
        for start in range(0, size, _CHUNK_BYTES):
            self._n_bytes_read = min(size, start + _CHUNK_BYTES)
            yield self.location.read(start, self._n_bytes_read - start)

    def progress(self) -> tuple[int, int | None]:
        return self._n_bytes_read or self.location.furthest, self.location.size

    def verify_rest(self, *, recover: bool = False) -> None:
        """Read on to the checksum of a compressed file."""
        if self.compression is None:
            return
        try:
            for _ in self._latest_pass:
                pass
        except TruncatedError:
            if not recover:
                raise
