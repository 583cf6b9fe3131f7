"""Bytes to read: a file as it stood when it was opened, or a pipe."""

import io
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import IO, Any

from twodelta._io import PathOrFile, binary, locks, name_of
from twodelta.errors import FormatError, TruncatedError

CHUNK_BYTES = 1 << 17

_WITNESS_BYTES = 256


class Location:
    """Offsets count from where a file object stood. Any thread may read a seekable source.

    `size` is None for a pipe. `is_live` says that a writer held the file.
    """

    def __init__(self, file: PathOrFile, name: str | None = None) -> None:
        self._owned = False
        self.name = name or name_of(file)
        self.path: str | None = None
        self.size: int | None = None
        self.is_live = self.closed = self._is_spent = False
        self.furthest = 0  # for progress bars
        self._base, self._peeked = 0, b""
        self._count = self._witness = 0, b""
        self._lock = threading.Lock()
        self._file: Any = file
        if isinstance(file, str | os.PathLike):
            self._file, self._owned = io.FileIO(file), True
            if locks.is_regular(self._file):
                self.path = os.path.abspath(file)
                self._take_stock()
        elif _can_seek(binary(file, "read")):
            self._base = file.tell()
            self._measure()

    def _measure(self) -> None:
        with self._lock:
            self._file.seek(0, os.SEEK_END)
            self.size = self._file.tell() - self._base

    def _take_stock(self) -> None:
        self._count = self._witness = 0, b""
        with locks.watch(self._file) as self.is_live:
            self._measure()

    def at_one_moment(self, n_header_bytes: int, look: Callable[[], None]) -> None:
        """Call `look`, and again if a writer changed the header meanwhile."""
        while self.path:
            header = self._read_some(0, n_header_bytes)
            self._take_stock()
            try:
                look()
            except FormatError:
                if self._read_some(0, n_header_bytes) == header:
                    raise
            else:
                if self._read_some(0, n_header_bytes) == header:
                    return
        look()

    def pin(self, start: int, stop: int) -> None:
        """Hold a stream as it is now.

        A writer that goes on changes only the count in its last two bytes, so those are kept. One
        that starts the file again changes the bytes before them, which every read then notices.
        """
        at = max(start, stop - _WITNESS_BYTES)
        tail = self._read_all(at, stop - at)
        self._witness, self._count = (at, tail[:-2]), (stop - len(tail[-2:]), tail[-2:])

    def spool(self) -> None:
        """Make a pipe seekable by way of a temporary file."""
        if self.size is not None:
            return
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        spool.write(self._peeked)
        shutil.copyfileobj(self._file, spool)
        if self._owned:
            self._file.close()
        self._file, self._owned = spool, True
        self._measure()

    def head(self, size: int) -> bytes:
        """The first bytes, fewer if there are no more. A pipe keeps them for `chunks`."""
        if self.size is not None:
            return self.read(0, min(size, self.size))
        while len(self._peeked) < size and (more := self._file.read(size - len(self._peeked))):
            self._peeked += more
        return self._peeked[:size]

    def read(self, offset: int, size: int) -> bytes:
        """Exactly these bytes, which the caller knows to lie within `size`."""
        data, stop = self._read_all(offset, size), offset + size
        at, witness = self._witness
        if self.path and self._read_all(at, len(witness)) != witness:
            raise FormatError(f"{self.name} has been written anew since it was opened.", offset=at)
        self.furthest = max(self.furthest, stop)
        start, count = self._count
        low, high = max(start, offset), min(start + len(count), stop)
        if low < high:
            return data[: low - offset] + count[low - start : high - start] + data[high - offset :]
        return data

    def _read_all(self, offset: int, size: int) -> bytes:
        pieces, at, stop = [], offset, offset + size
        while at < stop:
            pieces.append(self._read_some(at, stop - at))
            if not pieces[-1]:
                raise TruncatedError(
                    f"{self.name} has shrunk since it was opened: byte {at:,} is gone.", offset=at
                )
            at += len(pieces[-1])
        return b"".join(pieces)

    def _read_some(self, offset: int, size: int) -> bytes:
        with self._lock:
            self.require_open()
            if self.path and hasattr(os, "pread"):  # a forked child shares the file's position
                return os.pread(self._file.fileno(), size, offset)
            self._file.seek(self._base + offset)
            return bytes(self._file.read(size))

    def chunks(self, start: int, stop: int | None, first: int = CHUNK_BYTES) -> Iterator[bytes]:
        """A range in pieces, the first of at most `first` bytes. A pipe gives them once."""
        if stop is None:
            yield from self._pipe_chunks(start)
            return
        size = min(first, CHUNK_BYTES)
        while start < stop:
            yield self.read(start, min(size, stop - start))
            start, size = start + size, CHUNK_BYTES

    def _pipe_chunks(self, start: int) -> Iterator[bytes]:
        if self._is_spent:
            raise TypeError(f"{self.name} is a pipe, which can be read only once.")
        self._is_spent = True
        yield self._peeked[start:]
        read = getattr(self._file, "read1", self._file.read)  # take what has come, do not wait
        self.require_open()
        while chunk := read(CHUNK_BYTES):
            self.furthest += len(chunk)
            yield bytes(chunk)
            self.require_open()

    def require_open(self) -> None:
        if self.closed:
            raise ValueError(f"The reader of {self.name} is closed.")

    def close(self) -> None:
        with self._lock:
            self.closed = True
            if self._owned:
                self._file.close()

    def __del__(self) -> None:
        if self._owned:
            self._file.close()


def seekable(file: PathOrFile) -> Location:
    """A source that can be read at any offset, even if `file` is a pipe."""
    source = Location(file)
    source.spool()
    return source


def _can_seek(file: IO[bytes]) -> bool:
    # gzip.GzipFile says yes even over a pipe.
    inner = getattr(file, "fileobj", None) or file
    return all(hasattr(each, "seekable") and each.seekable() for each in (file, inner))
