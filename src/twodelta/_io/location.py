"""Bytes to read: a file as it stood when it was opened, or a pipe."""

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import IO, Any, NamedTuple

from twodelta._io import PathOrFile, binary, is_at, is_pipe, locks, name_of
from twodelta._io.shared_file import SharedFile
from twodelta._kernels.crc32c import crc32c
from twodelta.errors import FormatError, TruncatedError

CHUNK_BYTES = 1 << 17

_PINNED_BYTES = 256
_HEAD_BYTES = 32
_END_BYTES = 1 << 16  # saved tables depend on it


@dataclass(frozen=True)
class FileVersion:
    """A file as it was at one time. It holds nothing open, and can be sent to another process."""

    path: str
    name: str
    modified_ns: int
    ends: list[int] | None  # for a change within one tick of the clock

    @classmethod
    def of(cls, path: str, name: str) -> "FileVersion":
        if not os.path.isfile(path):  # opening a named pipe would use it up
            return cls(path, name, os.stat(path).st_mtime_ns, None)
        with contextlib.closing(Location(path, name)) as location:
            return cls(path, name, location.status().st_mtime_ns, location.ends())

    def open(self) -> "Location":
        """Raises FormatError if the file has been changed or replaced."""
        location = Location(self.path, self.name)
        status = location.status() if location.path else os.stat(self.path)
        if (status.st_mtime_ns, location.ends()) != (self.modified_ns, self.ends):
            location.close()
            raise changed_error(self.path)
        return location


def changed_error(path: str) -> FormatError:
    return FormatError(f"{path} has changed since it was first read.", remedy="Start again.")


class _KeptBytes(NamedTuple):
    offset: int = 0
    data: bytes = b""


class Location:
    """Offsets count from where a file object stood. Any thread may read one that can seek.

    `size` is None for a pipe. `path` is None unless a regular file was opened by its path.
    `is_live` says that a writer held the file.
    """

    _owns_file = False
    reads_ahead = True  # or else a remote file fetches only what is asked for

    def __init__(self, file: PathOrFile, name: str | None = None) -> None:
        self.name = name or name_of(file)
        self.path: str | None = None
        self.size: int | None = None
        self.is_live = False
        self.closed = False
        self.furthest = 0  # that has been read, for progress bars
        self._base = 0
        self._peeked = b""  # of a pipe
        self._pipe_is_spent = False
        self._last_count = self._must_stay = _KeptBytes()  # see `pin`
        if isinstance(file, str | os.PathLike):
            self._use(locks.open_to_read(file), owns_it=True)
            if locks.is_regular(self._file):
                self.path = os.path.abspath(file)
                self._look_again()
        else:
            self._use(binary(file, "read"), owns_it=False)
            if _can_seek(file):
                self._base = file.tell()
                self._measure()

    def _use(self, file: Any, *, owns_it: bool) -> None:
        self._file, self._shared, self._owns_file = file, SharedFile(file), owns_it

    @property
    def lock(self) -> threading.RLock:
        """By which threads take turns on whatever is noted about these bytes, such as an index."""
        return self._shared.lock

    def _measure(self) -> None:
        self.size = self._shared.size() - self._base

    def _look_again(self) -> None:
        self._last_count = self._must_stay = _KeptBytes()
        locks.watch(self._file, self._note_state)

    def _note_state(self, has_writer: bool) -> None:
        self._status = os.fstat(self._file.fileno())
        self.is_live, self.size = has_writer, self._status.st_size

    def status(self) -> os.stat_result:
        """Of a path's file, when it was opened."""
        return self._status

    def version(self) -> FileVersion | None:
        """None unless the path still leads to just the bytes that are seen here."""
        if self.path is None or self.is_live or not is_at(self.path, self._file.fileno()):
            return None
        now = os.fstat(self._file.fileno())
        if now.st_size != self.size:
            return None
        return FileVersion(self.path, self.name, now.st_mtime_ns, self.ends())

    def ends(self) -> list[int] | None:
        """A path's size, and the CRC32C of its two ends, where containers keep their checksums."""
        if self.path is None or self.size is None:
            return None
        length = min(self.size, _END_BYTES)
        both = self._read_all(0, length) + self._read_all(self.size - length, length)
        return [self.size, crc32c(both)]

    def at_one_moment(self, n_header_bytes: int, look: Callable[[], None]) -> None:
        """Call `look`, and again for as long as a writer changes the header meanwhile."""
        if self.path is None:
            look()
            return
        while True:
            header = self._read_some(0, n_header_bytes)
            self._look_again()
            try:
                look()
            except FormatError:
                if self._read_some(0, n_header_bytes) == header:
                    raise
            else:
                if self._read_some(0, n_header_bytes) == header:
                    return

    def fresh_head(self, size: int) -> bytes:
        """The first bytes as they are now, with `size` and `is_live` as of just after them."""
        if self.path is None:
            return self.head(size)
        head = self._read_some(0, size)
        self._look_again()
        return head

    def has_other_head(self, head: bytes) -> bool:
        return self.path is not None and self._read_some(0, len(head)) != head

    def pin(self, start: int, stop: int, count: bytes | None = None) -> None:
        """Hold a stream as it is now.

        A writer that goes on changes only the count in its last two bytes, so those are kept. One
        that starts the file again changes the bytes before them, which every read then notices.
        `count` is what those two bytes were, where the writer has said so.
        """
        offset = max(start, stop - _PINNED_BYTES)
        tail = self._read_all(offset, stop - offset)
        before, count = tail[:-2], count or tail[-2:]
        self._must_stay = _KeptBytes(offset, before)
        self._last_count = _KeptBytes(stop - len(count), count)

    def make_seekable(self) -> None:
        """Copy a pipe to a temporary file, and read that from now on."""
        if self.size is not None:
            return
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        copy.write(self._peeked)
        shutil.copyfileobj(self._file, copy)
        if self._owns_file:
            self._file.close()
        self._use(copy, owns_it=True)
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
        data = self._read_all(offset, size)
        kept = self._must_stay
        if self.path and self._read_all(kept.offset, len(kept.data)) != kept.data:
            raise FormatError(
                f"{self.name} has been written anew since it was opened.", offset=kept.offset
            )
        self.furthest = max(self.furthest, offset + size)
        return _overlaid(data, offset, self._last_count)

    def _read_all(self, offset: int, size: int) -> bytes:
        pieces, stop = [], offset + size
        while offset < stop:
            piece = self._read_some(offset, stop - offset)
            if not piece:
                raise TruncatedError(
                    f"{self.name} has shrunk since it was opened: byte {offset:,} is gone.",
                    offset=offset,
                )
            pieces.append(piece)
            offset += len(piece)
        return b"".join(pieces)

    def _read_some(self, offset: int, size: int) -> bytes:
        self.require_open()
        # The first bytes tell whether the file is one that should be read ahead.
        reads_ahead = self.reads_ahead and offset + size > _HEAD_BYTES
        return self._shared.read_at(self._base + offset, size, reads_ahead=reads_ahead)

    def chunks(self, start: int, stop: int | None, first: int = CHUNK_BYTES) -> Iterator[bytes]:
        """A range in pieces, the first of at most `first` bytes. A pipe gives them once."""
        if stop is None:
            yield from self._pipe_chunks(start)
            return
        size = min(first, CHUNK_BYTES)
        while start < stop:
            yield self.read(start, min(size, stop - start))
            start += size
            size = CHUNK_BYTES

    def _pipe_chunks(self, start: int) -> Iterator[bytes]:
        if self._pipe_is_spent:
            raise TypeError(f"{self.name} is a pipe, which can be read only once.")
        self._pipe_is_spent = True
        yield self._peeked[start:]
        read = getattr(self._file, "read1", self._file.read)  # take what has come, do not wait
        self.require_open()
        while chunk := read(CHUNK_BYTES):
            self.furthest += len(chunk)
            yield bytes(chunk)
            self.require_open()

    def progress(self) -> tuple[int, int | None]:
        """The bytes read so far, and in all."""
        return self.furthest, self.size

    def require_open(self) -> None:
        if self.closed:
            raise ValueError(f"The reader of {self.name} is closed.")

    def close(self) -> None:
        """A file object that was passed in stays open."""
        self.closed = True
        if self._owns_file:
            self._shared.close()

    def __del__(self) -> None:
        if self._owns_file:
            self._file.close()


def seekable(file: PathOrFile) -> Location:
    """A location that can be read at any offset, even if `file` is a pipe."""
    location = Location(file)
    location.make_seekable()
    return location


def _overlaid(data: bytes, offset: int, kept: _KeptBytes) -> bytes:
    """The bytes read from `offset` on, with the kept ones in place of those that they overlap."""
    start = max(offset, kept.offset)
    stop = min(offset + len(data), kept.offset + len(kept.data))
    if start >= stop:
        return data
    overlap = kept.data[start - kept.offset : stop - kept.offset]
    return data[: start - offset] + overlap + data[stop - offset :]


def _can_seek(file: IO[bytes]) -> bool:
    # gzip.GzipFile says yes even over a pipe.
    inner = getattr(file, "fileobj", None) or file
    try:
        return file.seekable() and inner.seekable() and not is_pipe(file)
    except AttributeError:  # which a member of a streamed tar raises from inside the method
        return False
