"""An unbuffered file may take only a part of a write, and says so by nothing but a count."""

import errno
import io
from collections.abc import Iterable
from typing import IO, Any, cast


def write_all(file: IO[bytes], pieces: Iterable[bytes | memoryview]) -> None:
    for piece in pieces:
        rest = piece
        while rest:
            n_written: int | None = file.write(rest)
            if n_written is None and isinstance(file, io.RawIOBase):
                raise BlockingIOError(errno.EAGAIN, "The target must be in blocking mode")
            rest = b"" if n_written is None else rest[n_written:]  # some objects give no count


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


def taking_whole_writes(file: IO[bytes]) -> IO[bytes]:
    """For code that does not look at what `write` returns."""
    return cast(IO[bytes], _WholeWrites(file)) if isinstance(file, io.RawIOBase) else file
