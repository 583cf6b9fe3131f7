"""A target that appears whole or not at all."""

import contextlib
import errno
import io
import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from twodelta._io import PathLike, PathOrFile, locks


@contextlib.contextmanager
def replacing(target: PathOrFile, *, overwrite: bool) -> Iterator[IO[bytes]]:
    """A file to write, which becomes `target` if the block ends without an error.

    A file object, a pipe or a device cannot be replaced, and is written directly.
    """
    if not isinstance(target, str | os.PathLike):
        yield target
        return
    if os.path.exists(target) and not os.path.isfile(target):
        with open(target, "wb") as file:
            yield file
        return
    if not overwrite:
        _refuse_existing(target)
    with contextlib.ExitStack() as stack:
        old = locks.claim(target, os.O_WRONLY) if os.path.exists(target) else None
        if old:
            stack.callback(locks.release, old)
        new = stack.enter_context(temporary_file_for(target))
        with open(new.file.fileno(), "r+b", closefd=False) as buffered:
            yield buffered
        if not overwrite:
            _refuse_existing(target)
        locks.release(new.publish(old))


def _refuse_existing(target: PathLike) -> None:
    if os.path.exists(target):
        message = "The target exists; replace it with overwrite=True or --force"
        raise FileExistsError(errno.EEXIST, message, os.fspath(target))


class TemporaryTarget:
    """A locked, hidden file beside the target that it is to replace."""

    def __init__(self, target: PathLike) -> None:
        self.target = Path(os.path.realpath(target))
        self.path = self.target.with_name(f".{self.target.name[:40]}.{secrets.token_hex(4)}.part")
        self.is_published = False
        try:
            self.file = locks.claim(self.path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        except OSError as error:
            raise type(error)(error.errno, error.strerror, os.fspath(target)) from None

    def publish(self, old: io.FileIO | None) -> io.FileIO:
        """Take the place of the target, held as `old`. Returns the new file, still locked."""
        os.fsync(self.file.fileno())
        with contextlib.suppress(OSError):
            shutil.copymode(self.target, self.path)
        if sys.platform == "win32":  # which renames no open file
            locks.release(self.file)
            if old:
                locks.release(old)
        os.replace(self.path, self.target)
        self.is_published = True
        if old:
            locks.release(old)
        return locks.claim(self.target, os.O_RDWR) if self.file.closed else self.file


@contextlib.contextmanager
def temporary_file_for(target: PathLike) -> Iterator[TemporaryTarget]:
    """A file that is deleted unless the block publishes it."""
    new = TemporaryTarget(target)
    try:
        yield new
    finally:
        if not new.is_published:
            locks.release(new.file)
            new.path.unlink(missing_ok=True)
