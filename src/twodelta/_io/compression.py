"""gzip, bzip2 and xz around another format: told by content to read, by suffix to write."""

import contextlib
import gzip
import io
import itertools
import lzma
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any, cast

from twodelta._io import is_from_system, xz
from twodelta.errors import FormatError, TruncatedError

if TYPE_CHECKING:
    from zipfile import ZipFile

MAGIC_BYTES = 6

_PIECE_BYTES = 1 << 19
_SLICE_BYTES = 1 << 17
_WITH_GZIP_HEADER = 16 + zlib.MAX_WBITS


class _ChunkReader(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = (chunk for chunk in chunks if chunk)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        n = min(len(buffer), len(rest))
        buffer[:n] = rest[:n]
        self._rest = rest[n:]
        return n


def as_file(chunks: Iterable[bytes]) -> "io.BufferedReader[Any]":
    return io.BufferedReader(_ChunkReader(chunks), _PIECE_BYTES)


def gathered(pieces: Iterable[bytes], limit: int, too_large: FormatError) -> bytes:
    """All in one, unless they come to over `limit` bytes."""
    out = io.BytesIO()
    for piece in pieces:
        if out.tell() + len(piece) > limit:
            raise too_large
        out.write(piece)
    return out.getvalue()


def _read_gzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The `gzip` module passes over zeros, which is what a power cut leaves of a later member."""
    decoder = zlib.decompressobj(_WITH_GZIP_HEADER)
    for chunk in chunks:
        while chunk:
            if decoder.eof and not any(chunk[:MAGIC_BYTES]):
                raise EOFError
            if decoder.eof:
                decoder = zlib.decompressobj(_WITH_GZIP_HEADER)
            piece = decoder.decompress(chunk, _PIECE_BYTES)
            chunk = decoder.unused_data if decoder.eof else decoder.unconsumed_tail
            if piece:
                yield piece
    if not decoder.eof:
        yield from filter(None, [decoder.flush()])
        raise EOFError


def _read_bzip2(chunks: Iterable[bytes]) -> Iterator[bytes]:
    from twodelta.bzip2._reading import decompress

    return decompress(chunks)


def _write_gzip(file: IO[bytes], level: int, threads: int) -> Any:
    return gzip.GzipFile("", "wb", level, file, mtime=0)


def _write_bzip2(file: IO[bytes], level: int, threads: int) -> Any:
    from twodelta import bzip2

    return bzip2.open(file, "wb", level, threads=threads)


def _write_xz(file: IO[bytes], level: int, threads: int) -> Any:
    return lzma.open(file, "wb", preset=level)


@dataclass(frozen=True)
class Compression:
    suffix: str
    magic: bytes  # a pattern
    read: Callable[[Iterable[bytes]], Iterator[bytes]]
    write: Callable[[IO[bytes], int, int], Any]
    default_level: int
    lowest_level: int = 0
    has_threads: bool = False


GZIP = Compression(".gz", b"\x1f\x8b\x08", _read_gzip, _write_gzip, default_level=6)
BZIP2 = Compression(
    ".bz2",
    b"BZh[1-9]",
    _read_bzip2,
    _write_bzip2,
    default_level=9,
    lowest_level=1,
    has_threads=True,
)
XZ = Compression(".xz", xz.MAGIC, xz.decompress, _write_xz, default_level=6)

_ALL = GZIP, BZIP2, XZ


def require_one_zip(archive: "ZipFile", name: str) -> None:
    """`zipfile` lists only the last of several, and takes the others for a preamble."""
    if min((entry.header_offset for entry in archive.infolist()), default=archive.start_dir):
        raise FormatError(
            f"{name} starts with a file that its directory lacks, as from putting .zip files "
            "together with cat.",
            remedy="Give each on its own.",
        )


def by_content(head: bytes) -> Compression | None:
    for compression in _ALL:
        if re.match(compression.magic, head):
            return compression
    return None


def split_suffix(name: str) -> tuple[str, Compression | None]:
    """The name in lower case, less any suffix of compression, and what that suffix stands for."""
    name = name.lower()
    for compression in _ALL:
        if name.endswith(compression.suffix):
            return name.removesuffix(compression.suffix), compression
    return name, None


def expand(chunks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The content in bounded pieces, compressed or not. Damage is raised as FormatError."""
    chunks, head = iter(chunks), b""
    while len(head) < MAGIC_BYTES and (chunk := next(chunks, None)) is not None:
        head += chunk
    chunks = itertools.chain([head], chunks)
    compression = by_content(head)
    if compression is None:
        yield from chunks
        return
    try:
        yield from compression.read(chunks)
    except EOFError:
        raise TruncatedError(
            f"{name} is cut short: its compressed data has no end, or gives way to zeros."
        ) from None
    except (OSError, zlib.error, xz.XzError) as error:
        if is_from_system(error):
            raise
        reason = str(error).rpartition(": ")[2]  # without zlib's number
        raise FormatError(f"{name} cannot be decompressed: {reason}.") from None


class _StoppableWriter(io.RawIOBase):
    """Throws away what it is given once `file` is set to None."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file: IO[bytes] | None = file

    def write(self, data: Any) -> int:
        return len(data) if self.file is None else self.file.write(data)


class _SliceWriter(io.RawIOBase):
    """Hands a compressor a little at a time, so that Ctrl-C is heard."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        with memoryview(data) as view:
            for start in range(0, len(view), _SLICE_BYTES):
                self._file.write(view[start : start + _SLICE_BYTES])
            return len(view)


@contextlib.contextmanager
def compressing(
    file: IO[bytes], compression: Compression, level: int, threads: int
) -> Iterator[IO[bytes]]:
    """After an error the stream gets no end, so that a pipe's reader cannot take it for whole."""
    output: Any = _StoppableWriter(file)
    with compression.write(output, level, threads) as compressed:
        try:
            yield cast(IO[bytes], _SliceWriter(compressed))
        except BaseException:
            output.file = None
            raise
