"""A source's bytes, with any compression taken off, or out of a .zip that holds one file."""

import codecs
import contextlib
import io
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import PurePath, PurePosixPath
from typing import IO, cast

from twodelta._io import compression, is_from_system, xz
from twodelta._io.compression import as_file
from twodelta._io.location import Location
from twodelta._runtime.forks import cached_property
from twodelta.errors import FormatError, TruncatedError

HEAD_BYTES = 1 << 18

_CHUNK_BYTES = 1 << 19
_BZIP2_BLOCK_BYTES = 1 << 20  # nothing comes out until a whole block has gone in
_NOT_DATA = re.compile(
    r"(read_?me|licen[cs]e|\.).*|thumbs\.db|.*\.(pdf|docx?|rtf|md|html?|xml|png|jpe?g)",
    re.IGNORECASE,
)


class Content:
    def __init__(self, location: Location) -> None:
        self.location, self.name = location, location.name
        uncompressed_name, _ = compression.split_suffix(location.name)
        self.suffix = PurePath(uncompressed_name).suffix
        self.compression = compression.by_content(location.head(compression.MAGIC_BYTES))
        self._latest_pass: Iterator[bytes] = iter(())
        self._n_bytes_read = 0

    @property
    def has_checksum(self) -> bool:
        """Whether its compression does."""
        if self.compression is compression.XZ:
            return xz.has_check(self.location.head(len(xz.HEADER)))
        return self.compression is not None

    def start(self, size: int) -> bytes:
        """The first bytes, up to HEAD_BYTES or to damage. A pipe keeps them for `chunks`."""
        return self._unpacked_start[:size] if self.compression else self.location.head(size)

    @cached_property
    def _unpacked_start(self) -> bytes:
        found = b""
        with contextlib.suppress(FormatError):  # `chunks` will meet it again
            for piece in compression.expand([self.location.head(_BZIP2_BLOCK_BYTES)], self.name):
                found += piece
                if len(found) >= HEAD_BYTES:
                    break
        return found

    @cached_property
    def head(self) -> bytes:
        """How the text starts, past a byte-order mark and blank space."""
        return self.start(HEAD_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()

    def chunks(self) -> Iterator[bytes]:
        self._latest_pass = compression.expand(self._stored_chunks(), self.name)
        # Not `yield from`, which would close what `verify_rest` still has to read.
        return (chunk for chunk in self._latest_pass if chunk)

    def _stored_chunks(self) -> Iterator[bytes]:
        size = self.location.size
        if size is None:
            yield from self.location.chunks(0, None)
            return
        for start in range(0, size, _CHUNK_BYTES):
            self._n_bytes_read = min(size, start + _CHUNK_BYTES)
            yield self.location.read(start, self._n_bytes_read - start)

    @contextlib.contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        """As a file, which is a temporary copy if they are compressed or in a pipe."""
        if self.compression is None:
            self.location.make_seekable()
            yield cast(IO[bytes], _SeekableFile(self.location, self._note_position))
            return
        with tempfile.TemporaryFile() as copy:
            copy.writelines(self.chunks())
            yield copy

    def _note_position(self, offset: int) -> None:
        self._n_bytes_read = offset

    def progress(self) -> tuple[int, int | None]:
        return self._n_bytes_read or self.location.furthest, self.location.size

    def verify_rest(self, *, recover: bool = False) -> None:
        """Read on to the checksum of a compressed file."""
        if self.compression is None:
            return
        try:
            for _ in self._latest_pass:
                pass
        except TruncatedError:
            if not recover:
                raise


def is_zip(content: Content) -> bool:
    return content.location.head(4) in (b"PK\3\4", b"PK\5\6")


def open_zip(content: Content) -> zipfile.ZipFile:
    content.location.make_seekable()
    try:
        archive = zipfile.ZipFile(_SeekableFile(content.location))
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OverflowError) as error:
        raise FormatError(
            f"{content.name} is a .zip that is cut short or damaged: {error}."
        ) from None
    compression.require_one_zip(archive, content.name)
    return archive


class ZipMember:
    """The one file that may hold `what` is wanted, as a stream whose checksum comes at its end."""

    def __init__(self, content: Content, what: str = "plans") -> None:
        self._name, self._what, self._archive = content.name, what, open_zip(content)
        self._entry = self._only_entry()
        self._n_bytes_read = 0
        self._chunks = self._read()
        self.content = Content(
            Location(as_file(self._chunks), f"{self._name}/{self._entry.filename}")
        )

    def _only_entry(self) -> zipfile.ZipInfo:
        names = self._archive.namelist()
        if "[Content_Types].xml" in names or "content.xml" in names:
            raise FormatError(
                f"{self._name} is a workbook or a document.", remedy="Save the sheet as CSV."
            )
        entries = [
            entry
            for entry in self._archive.infolist()
            if not entry.filename.endswith("/")
            and not _NOT_DATA.fullmatch(PurePosixPath(entry.filename).name)
        ]
        if len(entries) == 1:
            return entries[0]
        listed = [entry.filename for entry in entries[:8]] or names[:8]
        raise FormatError(
            f"{self._name} holds {len(entries):,} files that may be {self._what}, not one: "
            f"{listed!r:.300}.",
            remedy="Unzip it, and give the one to read." if entries else None,
        )

    def _read(self) -> Iterator[bytes]:
        try:
            if self._entry.flag_bits & 1:
                raise NotImplementedError("it needs a password")
            with self._archive.open(self._entry) as file:
                while chunk := file.read(_CHUNK_BYTES):
                    self._n_bytes_read += len(chunk)
                    yield chunk
        except (
            zipfile.BadZipFile,
            NotImplementedError,
            EOFError,
            OSError,
            ValueError,
            zlib.error,
            lzma.LZMAError,
        ) as error:
            if is_from_system(error):
                raise
            raise FormatError(
                f"{self._name} cannot be unzipped: {str(error) or 'it is cut short'}."
            ) from None

    def progress(self) -> tuple[int, int | None]:
        return self._n_bytes_read, self._entry.file_size

    def verify_rest(self) -> None:
        for _ in self._chunks:
            pass


class _SeekableFile(io.RawIOBase):
    def __init__(self, location: Location, on_read: Callable[[int], object] = int) -> None:
        self._location, self._on_read, self._offset = location, on_read, 0

    def seekable(self) -> bool:
        return True

    def readable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        starts = {io.SEEK_SET: 0, io.SEEK_CUR: self._offset, io.SEEK_END: self._location.size or 0}
        if starts[whence] + offset < 0:
            raise OSError("an offset lies before its start")
        self._offset = starts[whence] + offset
        return self._offset

    def read(self, size: int = -1) -> bytes:
        n_left = max(0, (self._location.size or 0) - self._offset)
        size = n_left if size < 0 else min(size, n_left)
        data = self._location.read(self._offset, size) if size else b""
        self._offset += size
        self._on_read(self._offset)
        return data
