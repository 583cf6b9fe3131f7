"""Files as such: reading at offsets, locking, compressing, and replacing whole."""

import io
import os
from typing import IO, TypeAlias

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
    return os.path.isfile(a) and os.path.isfile(b) and os.path.samefile(a, b)


def name_of(file: PathOrFile) -> str:
    """What to call a path or a file object in a message."""
    if isinstance(file, str | os.PathLike):
        return os.fspath(file)
    name = getattr(file, "name", None)
    return name if isinstance(name, str) and name else "<stream>"
