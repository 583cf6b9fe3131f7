"""A file that threads read at offsets, and that forked children go on reading too."""

import contextlib
import io
import os
import stat
import tempfile
import threading
import weakref
from typing import IO, Any

from twodelta._io import unwrapped
from twodelta._runtime.forks import at_fork

_PATIENCE_SECONDS = 1


class SharedFile:
    """`lock` is for whoever keeps notes on the file. A child gets a new one, so never keep it."""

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
        with contextlib.suppress(AttributeError, OSError, ValueError):  # it has no real file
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
    with contextlib.suppress(OSError), io.FileIO(f"/proc/self/fd/{descriptor}") as own:
        own.seek(position)
        os.dup2(own.fileno(), descriptor, inheritable=os.get_inheritable(descriptor))


# Not a WeakSet, which cannot be gone through while another thread adds to it.
_ALL: "set[weakref.ref[SharedFile]]" = set()
_this_fork = threading.local()


def _all_files() -> list[SharedFile]:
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
