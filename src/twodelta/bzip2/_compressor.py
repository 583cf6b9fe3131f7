"""Cut input into blocks, encode them on any number of threads, and hand them on in order."""

from __future__ import annotations

import builtins
import io
import operator
import os
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import IO, TYPE_CHECKING, Any

from twodelta.bzip2._blocks import Block, BlockEncoder, BlockJoiner
from twodelta.bzip2._reading import DecompressingFile

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, StrOrBytesPath, SupportsWrite

_DEFAULT_LEVEL = 9
# Input is taken this much at a time, which bounds memory and lets Ctrl-C through.
_PIECE = 1 << 18

_WRITE_PIECE = 1 << 20


class Compressor:
    """Compress one stream piece by piece, as `bz2.BZ2Compressor` does.

    `level` (1 to 9) is the block size in units of 100,000 bytes, and `threads` is how many blocks
    are encoded at once. The bytes depend on the input and the level alone.

    Each thread reserves about 65 bytes for each byte of a block. The more the input repeats, the
    less of that is touched.
    """

    def __init__(self, level: int = _DEFAULT_LEVEL, *, threads: int = 1) -> None:
        self._level = operator.index(level)
        self._threads = operator.index(threads)
        if not 1 <= self._level <= 9:
            raise ValueError(f"The bzip2 level must be 1 to 9, not {level}.")
        if self._threads < 1:
            raise ValueError(f"threads must be 1 or more, not {threads}.")
        self._lock = threading.Lock()
        self._refusal: str | None = None
        self._input = bytearray()
        self._block = Block(self._level)
        self._idle: list[BlockEncoder] = []
        self._pool = ThreadPoolExecutor(self._threads, "twodelta-bzip2")
        self._queue: deque[Future[Block]] = deque()
        self._stream = BlockJoiner()
        self._header = self._stream.start(self._level)

    def compress(self, data: ReadableBuffer, /) -> bytes:
        """Take more input, and return whatever output is ready, which may be none."""
        with _byte_view(data) as view:
            return self._run(self._take(view), afterwards=None)

    def flush(self) -> bytes:
        """End the stream and return the rest of it. The compressor cannot be used again."""
        return self._run(self._finish(), afterwards="This compressor was flushed; make a new one.")

    def _run(self, output: Iterator[bytes], afterwards: str | None) -> bytes:
        """`afterwards` is what later calls are refused with, if they are."""
        with self._lock:
            if self._refusal:
                raise ValueError(self._refusal)
            # Going on after a call that stopped halfway would hide a gap in the data.
            self._refusal = "An earlier call to this compressor did not finish; make a new one."
            try:
                ready = b"".join(output)
                if ready:
                    ready = self._header + ready
                    self._header = b""
                self._refusal = afterwards
                return ready
            finally:
                if self._refusal:
                    self._pool.shutdown(wait=False, cancel_futures=True)
                    self._idle = []

    def _take(self, view: memoryview) -> Iterator[bytes]:
        for start in range(0, len(view), _PIECE):
            self._input += view[start : start + _PIECE]
            if len(self._input) < _PIECE:
                continue
            for block in self._cut(final=False):
                self._queue.append(self._start(block))
                # Spare blocks keep the other threads busy while the oldest is slow.
                yield from self._collect(leave=3 * (self._threads - 1))

    def _finish(self) -> Iterator[bytes]:
        # This thread encodes the last blocks, so that short input starts no other.
        yield from self._collect(leave=self._threads - 1)
        last = [self._encode(block) for block in self._cut(final=True)]
        yield from self._collect(leave=0)
        yield from map(self._stream.add, last)
        yield self._stream.end()

    def _cut(self, final: bool) -> Iterator[Block]:
        while self._input:
            del self._input[: self._block.fill(self._input, final)]
            if not (self._block.full or final):
                break
            block, self._block = self._block, Block(self._level)
            yield block

    def _start(self, block: Block) -> Future[Block]:
        if self._threads > 1:
            # Pools refuse work once Python is exiting, which is when a forgotten file is closed.
            with suppress(RuntimeError):
                return self._pool.submit(self._encode, block)
        done: Future[Block] = Future()
        done.set_result(self._encode(block))
        return done

    def _encode(self, block: Block) -> Block:
        try:
            encoder = self._idle.pop()
        except IndexError:
            encoder = BlockEncoder()
        encoder.encode(block)
        self._idle.append(encoder)
        return block

    def _collect(self, leave: int) -> Iterator[bytes]:
        while len(self._queue) > leave:
            yield self._stream.add(self._queue.popleft().result())


def _byte_view(data: ReadableBuffer) -> memoryview:
    """The bytes of a buffer of any item type and shape, in C order."""
    view = memoryview(data)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


def _either_level(level: int, compresslevel: int | None) -> int:
    """The level, which the `bz2` module calls `compresslevel`."""
    if compresslevel is None:
        return level
    if level not in (_DEFAULT_LEVEL, compresslevel):
        raise TypeError("level and compresslevel are the same option; give only one.")
    return compresslevel


def compress(
    data: ReadableBuffer,
    level: int = _DEFAULT_LEVEL,
    *,
    threads: int = 1,
    compresslevel: int | None = None,
) -> bytes:
    """Return `data` as one bzip2 stream. The options are those of `Compressor`.

    `compresslevel` is another name for `level`, as in the `bz2` module.
    """
    compressor = Compressor(_either_level(level, compresslevel), threads=threads)
    return compressor.compress(data) + compressor.flush()


class _CompressingFile(io.BufferedIOBase):
    mode = "wb"

    def __init__(self, target: SupportsWrite[bytes], compressor: Compressor, owned: bool) -> None:
        self.target: Any = target
        self._compressor = compressor
        self._owned = owned
        self._lock = threading.RLock()
        self._position = 0
        self._intact = True

    @property
    def name(self) -> Any:
        return self.target.name

    def fileno(self) -> int:
        return int(self.target.fileno())

    def writable(self) -> bool:
        self._check_open()
        return True

    def tell(self) -> int:
        """How many bytes were written, before compression."""
        self._check_open()
        return self._position

    def write(self, data: ReadableBuffer, /) -> int:
        with self._lock, _byte_view(data) as view:
            self._check_open()
            if not self._intact:
                raise ValueError("An earlier write to this file did not finish; write it again.")
            self._intact = False
            for start in range(0, len(view), _WRITE_PIECE):
                self._send(self._compressor.compress(view[start : start + _WRITE_PIECE]))
            self._position += len(view)
            self._intact = True
            return len(view)

    def close(self) -> None:
        with self._lock, ExitStack() as afterwards:
            if self.closed:
                return
            afterwards.callback(super().close)
            if self._owned:
                afterwards.callback(self.target.close)
            # After a failed write the stream gets no end, so that no reader takes it for whole.
            if self._intact:
                self._send(self._compressor.flush())

    def _send(self, output: bytes) -> None:
        while output:
            # An unbuffered target may take only a part. Some file-like objects return no count.
            written = self.target.write(output)
            if written is None and isinstance(self.target, io.RawIOBase):
                raise BlockingIOError("The target of a bzip2 file must be in blocking mode.")
            output = b"" if written is None else output[written:]

    def _check_open(self) -> None:
        if self.closed:
            raise ValueError("I/O operation on closed file.")


def open(
    filename: StrOrBytesPath | IO[bytes] | io.BufferedIOBase | io.RawIOBase,
    mode: str = "rb",
    level: int = _DEFAULT_LEVEL,
    *,
    threads: int = 1,
    compresslevel: int | None = None,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
) -> IO[Any]:
    """Open a bzip2 file, given its path or a binary file object, as `bz2.open` does.

    `mode` is "r", "w", "x" or "a", followed by "b" (the default) or by "t" for text. Appending
    adds a stream, and reading refuses any bytes that are not one. A file object is left open.
    """
    access = mode.replace("t" if "t" in mode else "b", "", 1)
    if access not in ("r", "w", "x", "a"):
        raise ValueError(f"Invalid mode {mode!r}; use r, w, x or a, and then b or t.")
    # Every option is checked before the file is opened, since opening may empty it.
    compressor = Compressor(_either_level(level, compresslevel), threads=threads)
    if "t" in mode:
        encoding = io.text_encoding(encoding)
        io.TextIOWrapper(io.BytesIO(), encoding, errors, newline)
    elif (encoding, errors, newline) != (None, None, None):
        raise ValueError(f"encoding, errors and newline need a text mode, such as '{access}t'.")

    given: Any = filename
    owned = isinstance(filename, str | bytes | os.PathLike)
    if owned:
        given = builtins.open(given, access + "b")  # noqa: SIM115
    elif not hasattr(given, "read" if access == "r" else "write") or isinstance(
        given, io.TextIOBase
    ):
        raise TypeError(f"Expected a path or a binary file, not {type(filename).__name__}.")
    binary: Any
    if access == "r":
        binary = io.BufferedReader(DecompressingFile(given, owned=owned))
    else:
        binary = _CompressingFile(given, compressor, owned=owned)
    file: IO[Any] = io.TextIOWrapper(binary, encoding, errors, newline) if "t" in mode else binary
    return file
