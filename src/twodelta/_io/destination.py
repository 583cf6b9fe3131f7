"""Bytes to write: a path that is held locked, or a caller's file object."""

import contextlib
import io
import itertools
import os
import sys
from collections.abc import Iterable
from typing import IO

from twodelta._io import PathLike, locks, unwrapped
from twodelta._io.location import Location
from twodelta._io.replace import temporary_file_for


class Destination:
    """`can_patch` says whether a write after a seek lands there."""

    def __init__(self, file: IO[bytes], name: str, path: str | None = None) -> None:
        self.file, self.name, self.path = file, name, path
        self.can_patch = can_patch(file)

    @classmethod
    def claim(cls, path: PathLike, flags: int) -> "Destination":
        """Open a path with these `os.open` flags, untruncated, and lock it."""
        return cls(locks.claim(path, flags), os.fspath(path), os.path.abspath(path))

    @property
    def _locked_file(self) -> io.FileIO:
        assert self.path is not None
        assert isinstance(self.file, io.FileIO)
        return self.file

    def size(self) -> int | None:
        """Of a claimed path; None for a pipe or a device."""
        file = self._locked_file
        return os.fstat(file.fileno()).st_size if locks.is_regular(file) else None

    def read_back(self) -> Location:
        """What the file holds now. Reading it moves the file's position."""
        self.file.seek(0)
        return Location(self.file, self.name)

    def write(self, pieces: Iterable[bytes]) -> None:
        _write_all(self.file, pieces)

    def sync(self) -> None:
        """Wait until what was written is on the disk."""
        self.file.flush()
        with contextlib.suppress(io.UnsupportedOperation):
            os.fsync(self.file.fileno())

    def cut_at(self, offset: int) -> None:
        """Drop the bytes from there on, and go on writing there."""
        self.file.seek(offset)
        self.file.truncate(offset)

    def rewrite(self, pieces: Iterable[bytes]) -> None:
        """Replace a claimed path's content, whole or not at all, and go on writing at its end."""
        assert self.path is not None
        with temporary_file_for(self.path) as new:
            _write_all(new.file, pieces)
            self.file = new.publish(self._locked_file)
        self.file.seek(0, os.SEEK_END)

    def save_aside(self, pieces: Iterable[bytes]) -> str:
        """Keep bytes that are about to be cut in a new file beside this one. Returns its name."""
        name = f"{self.name}.cut"
        for number in itertools.count(2):
            if not os.path.lexists(name):
                break
            name = f"{self.name}.cut-{number}"
        with open(name, "xb") as saved:
            saved.writelines(pieces)
            saved.flush()
            os.fsync(saved.fileno())
        return name

    def close(self) -> None:
        """A caller's file object stays open."""
        if self.path is not None:
            locks.release(self._locked_file)

    def disown(self) -> None:
        """In a forked child: close the file without unlocking it for the parent too."""
        if self.path is not None:
            self.file.close()


def _write_all(file: IO[bytes], pieces: Iterable[bytes]) -> None:
    for piece in pieces:
        rest = memoryview(piece)
        while rest:  # an unbuffered file may take only a part
            rest = rest[file.write(rest) :]


def can_patch(file: IO[bytes]) -> bool:
    """Whether a write after a seek lands there. Wrappers such as GzipFile only say so."""
    inner = unwrapped(file)
    raw = getattr(inner, "raw", inner)
    if not isinstance(raw, io.FileIO):
        return isinstance(raw, io.BytesIO)
    if "a" in raw.mode or not raw.seekable() or raw.isatty():
        return False
    if sys.platform == "win32":
        return True
    import fcntl

    return not fcntl.fcntl(raw.fileno(), fcntl.F_GETFL) & os.O_APPEND
