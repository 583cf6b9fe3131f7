"""Bytes to read: a file as it stood when it was opened, or a pipe."""

import contextlib
import io
import os
import shutil
import stat
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO, Any, NamedTuple

from twodelta._io import (
    PathOrFile,
    binary,
    is_at,
    is_pipe,
    locks,
    name_of,
    suppressing_failures,
    unwrapped,
    windows,
)
from twodelta._io.pieces import checksum_of
from twodelta._runtime.forks import at_fork
from twodelta.errors import FormatError, TruncatedError

_PATIENCE_SECONDS = 1
CHUNK_BYTES = 1 << 17

_PINNED_BYTES = 256
_HEAD_BYTES = 32
# The longest that a file system gives two changes one time: if it has fractions of seconds, or not.
_FINE_TICK_NS, _COARSE_TICK_NS = 2 * 10**7, 2 * 10**9


class _SharedFile:
    """A file that threads read at offsets, and that forked children go on reading too.

    `lock` is for whoever keeps notes on the file. A child gets a new one, so never keep it.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.renew_locks()
        # A child shares its parent's position in a file, so that is left alone where it can be.
        self._plain = _plain_file_in(file)
        # fsspec's remote files read megabytes ahead. This is how they get just what is asked for.
        cache = getattr(file, "cache", None)
        reads_ahead = getattr(cache, "name", None) in ("bytes", "readahead")
        self._fetch = getattr(cache, "fetcher", None) if reads_ahead else None
        _ALL.add(weakref.ref(self, _ALL.discard))

    def size(self) -> int:
        with self._position_lock:
            self.file.seek(0, os.SEEK_END)
            return self.file.tell()

    def read_at(self, offset: int, size: int, *, reads_ahead: bool = True) -> bytes:
        """Perhaps fewer bytes, and none at the end."""
        with self._position_lock:
            if self._fetch is not None and not reads_ahead:
                return bytes(self._fetch(offset, offset + size))
            if self._plain is not None:
                return os.pread(self._plain.fileno(), size, offset)
            self.file.seek(offset)
            return bytes(self.file.read(size))

    def close(self) -> None:
        with self._position_lock:
            self.file.close()

    def prepare_for_fork(
        self, on_parent: contextlib.ExitStack, on_child: contextlib.ExitStack
    ) -> None:
        """A wrapper, such as GzipFile, has to be between two reads, and moves a position."""
        if self._plain is not None or not self._position_lock.acquire(timeout=_PATIENCE_SECONDS):
            return
        on_parent.callback(self._position_lock.release)
        with suppressing_failures(AttributeError, ValueError):  # it has no real file
            descriptor = unwrapped(self.file).fileno()
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                position = os.lseek(descriptor, 0, os.SEEK_CUR)
                on_child.callback(_stop_sharing_position, descriptor, position)

    def renew_locks(self) -> None:
        self.lock, self._position_lock = threading.RLock(), threading.RLock()


def _plain_file_in(file: IO[bytes]) -> io.FileIO | None:
    """The file on disk, if reading the object is known to give just its bytes."""
    inner: Any = unwrapped(file) if type(file).__module__ == tempfile.__name__ else file
    if type(inner) in (io.BufferedReader, io.BufferedRandom):
        inner = inner.raw
    return inner if type(inner) is io.FileIO and hasattr(os, "pread") else None


def _stop_sharing_position(descriptor: int, position: int) -> None:
    """Open a read-only file anew under the same number. Only Linux can."""
    import fcntl

    if fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_ACCMODE != os.O_RDONLY:
        return
    with suppressing_failures(), io.FileIO(f"/proc/self/fd/{descriptor}") as own:
        own.seek(position)
        os.dup2(own.fileno(), descriptor, inheritable=os.get_inheritable(descriptor))


# Not a WeakSet, which cannot be gone through while another thread adds to it.
_ALL: "set[weakref.ref[_SharedFile]]" = set()
_this_fork = threading.local()


def _all_files() -> list[_SharedFile]:
    return [shared for reference in _ALL.copy() if (shared := reference()) is not None]


def _prepare_all() -> None:
    _this_fork.on_parent, _this_fork.on_child = contextlib.ExitStack(), contextlib.ExitStack()
    for shared in _all_files():
        shared.prepare_for_fork(_this_fork.on_parent, _this_fork.on_child)


def _renew_all() -> None:
    for shared in _all_files():
        shared.renew_locks()
    _this_fork.on_child.close()


at_fork(
    before=_prepare_all,
    after_in_parent=lambda: _this_fork.on_parent.close(),
    after_in_child=_renew_all,
)


@dataclass(frozen=True)
class FileVersion:
    """A file's bytes at one time. It holds nothing open, and can be sent to another process.

    A file is this one if it has the same `checksum`, of all its bytes, so that a copy passes and a
    look-alike does not. The same `stamp` of its times saves reading it. One with no checksum has
    only its size and the time of its last write to go by.
    """

    path: str
    name: str
    size: int | None
    stamp: tuple[int, ...] | None = None
    checksum: int | None = None

    @classmethod
    def of(cls, path: str, name: str) -> "FileVersion":
        with contextlib.closing(Location(path, name)) as location:
            return location.version() or cls(path, name, None)

    def open(self) -> "Location":
        """Raises FormatError if the file has been changed or replaced."""
        location = Location(self.path, self.name)
        with contextlib.ExitStack() as on_error:
            on_error.callback(location.close)
            if not self._is_in(location):
                raise changed_error(self.path)
            on_error.pop_all()
        return location

    def with_checksum(self) -> "FileVersion":
        """Raises as `open` does."""
        with contextlib.closing(self.open()) as location:
            return location.version() or self

    def _is_in(self, location: "Location") -> bool:
        now = location.as_opened()
        if now is None or now.size != self.size:
            return False
        if self.checksum is None:
            return bool(self.stamp and now.stamp and now.stamp[0] == self.stamp[0])
        return now.stamp == self.stamp or self.checksum == location.whole_checksum()


def _stamp_of(descriptor: int, status: os.stat_result) -> tuple[int, int]:
    """When the file was last written, and last changed. A program can set only the first."""
    if sys.platform == "win32":
        return status.st_mtime_ns, windows.change_time_ns(descriptor)
    return status.st_mtime_ns, status.st_ctime_ns


def _has_settled(times: tuple[int, int]) -> bool:
    """Whether another change would give the file other times."""
    tick = _FINE_TICK_NS if all(each % 10**9 for each in times) else _COARSE_TICK_NS
    return time.time_ns() > max(times) + tick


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
        self._file, self._shared, self._owns_file = file, _SharedFile(file), owns_it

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
        self._stamp = _stamp_of(self._file.fileno(), self._status)
        self.is_live, self.size = has_writer, self._status.st_size

    def as_opened(self) -> FileVersion | None:
        """Of a path. It takes no reading, and so has only a stamp."""
        if self.path is None:
            return None
        return FileVersion(self.path, self.name, self.size, self._stamp)

    def version(self) -> FileVersion | None:
        """None unless the path still leads to just the bytes that are seen here."""
        opened = self.as_opened()
        if opened is None or self.is_live or not is_at(opened.path, self._file.fileno()):
            return None
        now = os.fstat(self._file.fileno())
        if (now.st_size, now.st_mtime_ns) != (self.size, self._status.st_mtime_ns):
            return None
        # A file that is left without a stamp took less than a tick of the clock to read.
        version = replace(opened, checksum=self.whole_checksum())
        return version if _has_settled(self._stamp) else replace(version, stamp=None)

    def whole_checksum(self) -> int:
        """The CRC32C of all the bytes of a file that can seek. It counts as no progress."""
        furthest, checksum = self.furthest, self.checksum(0, self.size)
        self.furthest = furthest
        return checksum

    def fresh_head(self, size: int) -> bytes:
        """The first bytes as they are now, with `size` and `is_live` as of just after them."""
        if self.path is None:
            return self.head(size)
        head = self._read_some(0, size)
        self._look_again()
        return head

    def has_other_head(self, head: bytes, size: int) -> bool:
        return self.path is not None and self._read_some(0, size) != head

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

    def checksum(self, start: int, stop: int | None) -> int:
        """The CRC32C of a range."""
        return checksum_of(self.chunks(start, stop))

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
