"""Files that compress what is written to them."""

from __future__ import annotations

import builtins
import bz2
import io
import os
import threading
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING, Any

from twodelta.bzip2._compressor import DEFAULT_LEVEL, Compressor, byte_view, either_level

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrOrBytesPath, SupportsWrite

_PIECE = 1 << 20


class _CompressingFile(io.BufferedIOBase):
    mode = "wb"

    def __init__(self, target: SupportsWrite[bytes], compressor: Compressor, owned: bool) -> None:
        self._target: Any = target
        self._compressor = compressor
        self._owned = owned
        self._lock = threading.RLock()
        self._position = 0
        self._intact = True

    @property
    def name(self) -> Any:
        return self._target.name

    def fileno(self) -> int:
        return int(self._target.fileno())

    def writable(self) -> bool:
        self._check_open()
        return True

    def tell(self) -> int:
        """How many bytes were written, before compression."""
        self._check_open()
        return self._position

    def write(self, data: ReadableBuffer, /) -> int:
        with self._lock, byte_view(data) as view:
            self._check_open()
            if not self._intact:
                raise ValueError("An earlier write to this file did not finish; write it again.")
            self._intact = False
            for start in range(0, len(view), _PIECE):
                self._send(self._compressor.compress(view[start : start + _PIECE]))
            self._position += len(view)
            self._intact = True
            return len(view)

    def close(self) -> None:
        with self._lock, ExitStack() as afterwards:
            if self.closed:
                return
            afterwards.callback(super().close)
            if self._owned:
                afterwards.callback(self._target.close)
            # After a failed write the stream gets no end, so that no reader takes it for whole.
            if self._intact:
                self._send(self._compressor.flush())

    def _send(self, output: bytes) -> None:
        while output:
            # An unbuffered target may take only a part. Some file-like objects return no count.
            written = self._target.write(output)
            if written is None and isinstance(self._target, io.RawIOBase):
                raise BlockingIOError("The target of a bzip2 file must be in blocking mode.")
            output = b"" if written is None else output[written:]

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file.")


def open(
    filename: StrOrBytesPath | IO[bytes] | io.BufferedIOBase | io.RawIOBase,
    mode: str = "rb",
    level: int = DEFAULT_LEVEL,
    *,
    threads: int = 1,
    compresslevel: int | None = None,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> IO[Any]:
    """Open a bzip2 file, given its path or a binary file object, as `bz2.open` does.

    `mode` is "r", "w", "x" or "a", followed by "b" (the default) or by "t" for text. Reading is
    done by `bz2`, and appending adds a stream. A file object is left open afterwards.
    """
    access = mode.replace("t" if "t" in mode else "b", "", 1)
    if access not in ("r", "w", "x", "a"):
        raise ValueError(f"Invalid mode {mode!r}; use r, w, x or a, and then b or t.")
    # Every option is checked before the file is opened, since opening may empty it.
    compressor = Compressor(either_level(level, compresslevel), threads=threads)
    if "t" in mode:
        encoding = io.text_encoding(encoding)
        io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
    elif (encoding, errors, newline) != (None, None, None):
        raise ValueError(f"encoding, errors and newline need a text mode, such as '{access}t'.")

    binary: Any
    if access == "r":
        binary = bz2.BZ2File(filename)
    elif isinstance(filename, str | bytes | os.PathLike):
        binary = _CompressingFile(builtins.open(filename, access + "b"), compressor, owned=True)  # noqa: SIM115
    elif hasattr(filename, "write") and not isinstance(filename, io.TextIOBase):
        binary = _CompressingFile(filename, compressor, owned=False)
    else:
        raise TypeError(f"Expected a path or a binary file, not {type(filename).__name__}.")
    file: IO[Any] = io.TextIOWrapper(binary, encoding, errors, newline) if "t" in mode else binary
    return file
