"""Writes that are whole, and a target that appears whole or not at all."""

import errno
import io
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, Any, TypeVar, cast

from twodelta._io import (
    PathLike,
    PathOrFile,
    access,
    is_at,
    is_pipe_or_device,
    locks,
    suppressing_failures,
)
from twodelta._runtime.interrupts import is_failure, to_the_end, with_cleanup
from twodelta.errors import ExistsError

if sys.platform == "win32":
    from twodelta._io import windows
else:
    import fcntl

T = TypeVar("T")


def write_all(file: IO[bytes], pieces: Iterable[bytes | memoryview]) -> None:
    """An unbuffered file may take only a part of a write, and says so by nothing but a count."""
    for piece in pieces:
        rest = piece
        while rest:
            n_written: int | None = file.write(rest)
            if n_written is None and isinstance(file, io.RawIOBase):
                raise BlockingIOError(errno.EAGAIN, "The target must be in blocking mode")
            rest = b"" if n_written is None else rest[n_written:]  # some objects give no count


def sync(descriptor: int) -> None:
    """Wait until what was written would outlast a power cut."""
    # macOS's fsync leaves it in the drive's cache.
    if sys.platform != "win32" and hasattr(fcntl, "F_FULLFSYNC"):
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


class _WholeWrites:
    """A BufferedWriter would do, but that it closes the caller's file if a write has failed."""

    def __init__(self, raw: IO[bytes]) -> None:
        self.raw = raw

    def write(self, data: Any) -> int:
        view = memoryview(data).cast("B")
        write_all(self.raw, [view])
        return len(view)

    def writelines(self, pieces: Iterable[bytes]) -> None:
        write_all(self.raw, pieces)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.raw, name)


def write_whole(
    target: PathOrFile, write: Callable[[IO[bytes]], T], *, overwrite: bool, like: int | None = None
) -> T:
    """Give `write` a file, which becomes `target` if it returns. See `TemporaryTarget` for `like`.

    A file object, a pipe or a device cannot be replaced, and is written directly. This is no
    context manager, since an interrupt could keep one from tidying up.
    """
    if not isinstance(target, str | os.PathLike):
        is_unbuffered = isinstance(target, io.RawIOBase)
        return write(cast(IO[bytes], _WholeWrites(target)) if is_unbuffered else target)
    if is_pipe_or_device(target):
        with open(target, "wb") as file:
            return write(file)
    if not overwrite:
        _refuse_existing(target)
    new = TemporaryTarget(target, overwrite=overwrite, like=like)
    old: io.FileIO | None = None
    buffered: io.BufferedRandom | None = None
    process = os.getpid()

    def write_and_publish() -> T:
        nonlocal old, buffered
        if os.path.exists(target):
            old = locks.claim(target, os.O_WRONLY)
        buffered = open(new.create().fileno(), "r+b", closefd=False)  # noqa: SIM115
        result = write(buffered)
        buffered.close()
        new.sync()
        to_the_end(new.publish)
        return result

    def tidy_up() -> None:
        if buffered is not None:
            buffered.raw.close()  # which drops what it still holds
        if os.getpid() == process:  # a forked child leaves its parent's work alone
            new.discard()
            if old is not None:
                locks.release(old)

    return with_cleanup(write_and_publish, tidy_up)


def _refuse_existing(target: PathLike) -> None:
    if os.path.exists(target):
        remedy = "Replace it with `overwrite=True`."
        raise ExistsError(errno.EEXIST, "The target exists", os.fspath(target), remedy=remedy)


class TemporaryTarget:
    """A locked, hidden file beside the target that it is to become.

    It is for the same people as the open file `like`, or else as the one that it replaces. Until it
    is published, it is for its owner alone.
    """

    def __init__(
        self, target: PathLike, *, overwrite: bool = True, like: int | None = None
    ) -> None:
        self._name, self._target = os.fspath(target), Path(os.path.realpath(target))
        self._overwrite, self._model = overwrite, self._target if like is None else like
        hidden = f".{self._target.name[:40]}.{secrets.token_hex(4)}.part"
        self._path = self._target.with_name(hidden)
        self._old_path = self._path.with_suffix(".old")  # see `_replace_in_two_steps`
        self._file: io.FileIO | None = None
        self._is_renaming = False

    def create(self) -> io.FileIO:
        has_model = isinstance(self._model, int) or self._model.exists()
        mode = access.PRIVATE if has_model else access.USUAL
        try:
            self._file = locks.claim(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        except OSError as error:
            if not is_failure(error):
                raise
            raise type(error)(error.errno, error.strerror, self._name) from None
        return self._file

    def sync(self) -> None:
        assert self._file is not None
        sync(self._file.fileno())

    def publish(self) -> io.FileIO:
        """Take the place of the target. Returns the new file, still locked.

        It can be called again.
        """
        assert self._file is not None
        if not self._is_renaming or self._path.exists():
            access.copy_access(self._model, self._file.fileno())
            self._is_renaming = True
            if not self._overwrite and self._link(self._file):
                self._path.unlink()
            elif sys.platform == "win32":
                self._replace_on_windows()
            else:
                os.replace(self._path, self._target)
        if sys.platform == "win32":
            with suppressing_failures():
                self._old_path.unlink()
        _sync_folder(self._target.parent)
        return self._file

    def _link(self, file: io.FileIO) -> bool:
        """Unlike a rename, this never replaces a file. False if the file system has no links."""
        with suppressing_failures():
            os.link(self._path, self._target)
            return True
        if is_at(self._target, file.fileno()):  # from an earlier call
            return True
        _refuse_existing(self._name)
        return False

    if sys.platform == "win32":

        def _replace_on_windows(self) -> None:
            # A virus scanner holds a file for a moment, so be patient.
            for _ in range(20):
                try:
                    if not windows.replace_at_once(self._path, self._target):
                        self._replace_in_two_steps()
                    return
                except OSError as error:
                    if not windows.is_held_open(error):
                        raise
                time.sleep(0.05)
            raise windows.held_open_error(self._name)

        def _replace_in_two_steps(self) -> None:
            """Where an open file cannot be replaced, it can still be renamed and deleted."""
            if self._target.exists():
                os.rename(self._target, self._old_path)
            try:
                os.rename(self._path, self._target)
            except OSError as error:
                if is_failure(error) and self._old_path.exists():
                    os.rename(self._old_path, self._target)
                raise

    def discard(self) -> None:
        """Close the file, and delete it unless it was published."""
        if self._file is not None:
            locks.release(self._file)
        if os.path.lexists(self._path):
            self._path.unlink()


def _sync_folder(folder: Path) -> None:
    """So that a new name outlasts a power cut. Windows and network file systems may refuse."""
    with suppressing_failures():
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            sync(descriptor)
        finally:
            os.close(descriptor)
