"""One writer to a file. The locks are advisory, and end with the process that holds them."""

import errno
import io
import os
import stat
import sys
import time
from collections.abc import Callable

from twodelta._io import PathLike, is_at
from twodelta._runtime.interrupts import is_failure
from twodelta.errors import FileInUseError

if sys.platform == "win32":
    from twodelta._io import windows

    _SHARED = windows.LOCKFILE_FAIL_IMMEDIATELY
    _EXCLUSIVE = windows.LOCKFILE_FAIL_IMMEDIATELY | windows.LOCKFILE_EXCLUSIVE_LOCK
    _UNLOCK = -1

    def _lock(descriptor: int, operation: int) -> None:
        if operation == _UNLOCK:
            windows.unlock(descriptor)
        else:
            windows.lock(descriptor, operation)
else:
    import fcntl

    def _lock(descriptor: int, operation: int) -> None:
        fcntl.flock(descriptor, operation | fcntl.LOCK_NB)

    _SHARED, _EXCLUSIVE, _UNLOCK = fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_UN


def _try_lock(descriptor: int, operation: int) -> bool:
    """False if another holds the file. Some cluster file systems have no locks: those pass."""
    try:
        _lock(descriptor, operation)
    except OSError as error:
        if not is_failure(error):
            raise
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True


def is_regular(file: io.FileIO) -> bool:
    return stat.S_ISREG(os.fstat(file.fileno()).st_mode)


def open_to_read(path: PathLike) -> io.FileIO:
    """So that it does not keep a writer from replacing the file."""
    if sys.platform == "win32":
        return io.FileIO(path, opener=windows.open_descriptor)
    return io.FileIO(path)


def _open(path: PathLike, flags: int) -> io.FileIO:
    mode = "r+" if flags & os.O_RDWR else "w"
    if sys.platform == "win32":
        return io.FileIO(path, mode, opener=lambda *_: windows.open_descriptor(path, flags))
    return io.FileIO(os.open(path, flags, 0o666), mode)


def claim(path: PathLike, flags: int) -> io.FileIO:
    """Open a file for writing, untruncated, and lock it. Close it with `release`."""
    file = None
    try:
        # A reader holds the lock for an instant as it opens the file, so be patient.
        for _ in range(20):
            file = _open(path, flags)
            if not is_regular(file):
                return file
            # The writer before may have replaced the file between our opening it and locking it.
            if _try_lock(file.fileno(), _EXCLUSIVE) and is_at(path, file.fileno()):
                return file
            file.close()
            flags &= ~os.O_EXCL
            time.sleep(0.01)
    except BaseException:
        if file is not None:
            release(file)
        raise
    raise FileInUseError(
        f"{os.fspath(path)} is in use by another writer.",
        remedy="Close that one, or write to another file.",
    )


def release(file: io.FileIO) -> None:
    if not file.closed:
        # Closing is not enough: a forked child would keep the lock alive.
        _try_lock(file.fileno(), _UNLOCK)
        file.close()


def watch(file: io.FileIO, look: Callable[[bool], None]) -> None:
    """Tell `look` whether a writer holds the file. If none does, none can start meanwhile."""
    try:
        look(not _try_lock(file.fileno(), _SHARED))
        _try_lock(file.fileno(), _UNLOCK)
    except BaseException:  # not `finally`, at whose start an interrupt could come
        _try_lock(file.fileno(), _UNLOCK)
        raise
