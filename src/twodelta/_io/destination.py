"""Bytes to write: a path that is held locked, or a caller's file object."""

import contextlib
import errno
import io
import itertools
import os
import sys
from collections.abc import Callable, Iterable
from typing import IO

from twodelta._io import PathLike, is_at, is_pipe, locks, suppressing_failures, unwrapped
from twodelta._io.location import CHUNK_BYTES, Location
from twodelta._io.pieces import Piece, in_few_writes
from twodelta._io.replace import TemporaryTarget, sync, write_all, write_whole
from twodelta._runtime.interrupts import to_the_end, with_cleanup
from twodelta._runtime.warn import warn

_WRITE_BEHIND_BYTES = 1 << 22


class Destination:
    """Offsets count from where a file object stood.

    `can_patch` says whether a write after a seek lands there, and `can_cut` that all the bytes from
    the start on are ours. `is_spoilt` is set once it is not known what a file object has taken.
    """

    def __init__(self, file: IO[bytes], name: str, path: str | None = None) -> None:
        self.file, self.name, self.path = file, name, path
        self.can_patch = self.can_cut = can_patch(file)
        self.is_spoilt = False
        self._base = 0
        if self.can_patch and path is None:
            self._base = file.tell()
            file.seek(0, os.SEEK_END)
            self.can_cut = file.tell() <= self._base
            file.seek(self._base)

    @classmethod
    def claim(cls, path: PathLike, flags: int) -> "Destination":
        """Open a path with these `os.open` flags, untruncated, and lock it."""
        file = None
        try:
            file = locks.claim(path, flags)
            return cls(file, os.fspath(path), os.path.abspath(path))
        except BaseException:
            if file is not None:
                locks.release(file)
            raise

    @property
    def _locked_file(self) -> io.FileIO:
        assert self.path is not None
        assert isinstance(self.file, io.FileIO)
        return self.file

    def size(self) -> int | None:
        """Of a claimed path; None for a pipe or a device."""
        file = self._locked_file
        return os.fstat(file.fileno()).st_size if locks.is_regular(file) else None

    @property
    def can_rewrite(self) -> bool:
        """Whether a copy could take its place with no one the worse for it."""
        if self.path is None or self.size() is None:
            return False
        descriptor = self._locked_file.fileno()
        return is_at(self.path, descriptor) and os.fstat(descriptor).st_nlink <= 1

    def read_back(self) -> Location:
        """What the file holds now. Reading it moves the file's position."""
        self.file.seek(0)
        return Location(self.file, self.name)

    def write(self, pieces: Iterable[Piece]) -> None:
        write_all(self.file, pieces)

    def write_at(self, offset: int, *pieces: Piece) -> None:
        """Hand them to the operating system. After an exception, this can simply be done again."""
        self.seek(offset)
        self.write(in_few_writes(pieces))  # which a kill seldom comes between
        self.file.flush()

    def zero(self, part: range) -> None:
        self.seek(part.start)
        self.write(bytes(min(CHUNK_BYTES, part.stop - start)) for start in part[::CHUNK_BYTES])

    def write_behind(self, added: range) -> None:
        """Start a growing file on its way to the disk, so that `sync` has little to wait for."""
        first, stop = (each - each % _WRITE_BEHIND_BYTES for each in (added.start, added.stop))
        if sys.platform == "linux" and self.path is not None and first < stop:
            with suppressing_failures():  # of pages that are not on the disk yet, it drops none
                os.posix_fadvise(self.file.fileno(), first, stop - first, os.POSIX_FADV_DONTNEED)

    def seek(self, offset: int) -> None:
        self.file.seek(self._base + offset)

    def sync(self) -> None:
        """Wait until what was written is on the disk."""
        self.file.flush()
        with contextlib.suppress(io.UnsupportedOperation):
            sync(self.file.fileno())

    def set_header(self, header: bytes) -> None:
        """What it points to reaches the disk before it does."""
        self.sync()
        self.write_at(0, header)
        self.sync()

    def cut_at(self, offset: int) -> None:
        """Drop the bytes from there on, and go on writing there."""
        self.seek(offset)
        self.file.truncate(self._base + offset)

    def rewrite(
        self, pieces: Iterable[Piece], on_replaced: Callable[[], None] | None = None
    ) -> None:
        """Replace a claimed path's content, whole or not at all.

        `on_replaced` is called if and only if that is done, perhaps twice, whatever is raised.
        """
        path, old = self.path, self._locked_file
        assert path is not None
        new = TemporaryTarget(path)

        def switch_files() -> None:
            self.file = new.publish()
            if on_replaced:
                on_replaced()
            locks.release(old)

        def write_and_switch_files() -> None:
            write_all(new.create(), pieces)
            new.sync()
            if not is_at(path, old.fileno()):  # and whatever is there now is someone else's
                problem = "The file was moved or replaced while it was open"
                raise FileNotFoundError(errno.ENOENT, problem, self.name)
            to_the_end(switch_files)

        def tidy_up() -> None:
            if self.file is old:
                new.discard()

        with_cleanup(write_and_switch_files, tidy_up)

    def close(self) -> None:
        """A caller's file object stays open."""
        if self.path is not None:
            locks.release(self._locked_file)

    def disown(self) -> None:
        """In a forked child: close the file without unlocking it for the parent too."""
        if self.path is not None:
            self.file.close()


def can_patch(file: IO[bytes]) -> bool:
    """Whether a write after a seek lands there. Wrappers such as GzipFile only say so."""
    raw = raw_file_of(file)
    if not isinstance(raw, io.FileIO):
        return isinstance(raw, io.BytesIO)
    if "a" in raw.mode or not raw.seekable() or raw.isatty() or is_pipe(raw):
        return False
    return not is_set_to_append(raw.fileno())


def raw_file_of(file: IO[bytes]) -> object:
    """What lies under any wrapper of tempfile's and any buffer."""
    inner = unwrapped(file)
    return getattr(inner, "raw", inner)


def is_set_to_append(descriptor: int) -> bool:
    """Windows does not say, and so gives False."""
    if sys.platform == "win32":
        return False
    import fcntl

    return bool(fcntl.fcntl(descriptor, fcntl.F_GETFL) & os.O_APPEND)


class CutBytes:
    """Bytes that a change to a file would destroy, which are first saved in a file beside it.

    `values` follow them there: the columns and weights of plans that are cut, as the file has those
    mixed with the rest.
    """

    def __init__(
        self, destination: Destination, location: Location, *parts: range, values: bytes = b""
    ) -> None:
        self._destination, self._location, self._values = destination, location, values
        self._parts = [part for part in parts if part]

    def save(self) -> None:
        """Only once, however often this is called."""
        parts, name, path = self._parts, self._destination.name, self._destination.path
        if not parts:
            return
        suffixes = itertools.chain([".cut"], (f".cut-{number}" for number in itertools.count(2)))
        suffix = next(each for each in suffixes if not os.path.lexists(f"{path}{each}"))
        chunks = (chunk for part in parts for chunk in self._location.chunks(part.start, part.stop))
        cut, model = f"{path}{suffix}", self._destination.file.fileno()
        pieces = itertools.chain(chunks, [self._values])
        write_whole(cut, lambda file: file.writelines(pieces), overwrite=False, like=model)
        self._parts, self._values = [], b""
        warn(
            f"The {sum(map(len, parts)):,} bytes cut from {name} at byte {parts[0].start:,} are "
            f"saved in {name}{suffix}."
        )
