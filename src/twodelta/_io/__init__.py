"""Files as such: reading at offsets, locking, compressing, and replacing whole."""

import contextlib
import io
import os
import stat
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

from twodelta._runtime.interrupts import is_failure

PathLike: TypeAlias = str | os.PathLike[str]
PathOrFile: TypeAlias = PathLike | IO[bytes]


def binary(file: IO[bytes], method: str) -> IO[bytes]:
    """`file`, if it takes bytes and has that method."""
    if isinstance(file, io.TextIOBase) or not hasattr(file, method):
        raise TypeError(f"Expected a path or a binary file, not {type(file).__name__}.")
    return file


def is_same_file(a: object, b: object) -> bool:
    """Whether both are paths to one regular file."""
    if not isinstance(a, str | os.PathLike) or not isinstance(b, str | os.PathLike):
        return False
    if not os.path.isfile(a) or not os.path.isfile(b):
        return False
    # On a network file system, a file's inode number may change between two looks.
    return os.path.realpath(a) == os.path.realpath(b) or os.path.samefile(a, b)


def is_at(path: PathLike, descriptor: int) -> bool:
    """Whether the path still leads to this open file."""
    try:
        there, ours = os.stat(path), os.fstat(descriptor)
    except FileNotFoundError:
        return False
    if os.path.samestat(there, ours):
        return True
    # Or only its inode number has changed. A file that was replaced has lost its name.
    fields = "st_size", "st_mtime_ns", "st_ctime_ns"
    return ours.st_nlink > 0 and all(getattr(there, f) == getattr(ours, f) for f in fields)


def unwrapped(file: IO[bytes]) -> Any:
    """The file inside one of tempfile's wrappers, or else this one."""
    return getattr(file, "_file", None) or getattr(file, "file", file)


def is_pipe(file: IO[bytes]) -> bool:
    """Whether it leads to one. On Windows a pipe says that it can seek, and then does not."""
    # Not every file object has a descriptor.
    with suppressing_failures(AttributeError, NotImplementedError):
        return stat.S_ISFIFO(os.fstat(unwrapped(file).fileno()).st_mode)
    return False


def is_pipe_or_device(path: PathLike) -> bool:
    """Whether something other than a regular file is there."""
    return os.path.exists(path) and not os.path.isfile(path)


def name_of(file: PathOrFile) -> str:
    """What to call a path or a file object in a message."""
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name else "<stream>"


def is_from_system(error: BaseException) -> bool:
    """And so no sign of damage, for which decoders raise an OSError too, but with no number."""
    return bool(getattr(error, "errno", None)) or isinstance(error, TimeoutError)


@contextlib.contextmanager
def suppressing_failures(*others: type[Exception]) -> Iterator[None]:
    """Like `suppress(OSError, *others)`, but an alarm's TimeoutError goes on."""
    try:
        yield
    except others:
        pass
    except OSError as error:
        if not is_failure(error):
            raise
