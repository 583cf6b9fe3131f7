"""Finding a bundle's parts by their content, where its header does not lead to them."""

import contextlib
import struct
from collections.abc import Iterator
from typing import NamedTuple

from twodelta._containers.bundle import journal
from twodelta._containers.bundle.journal import Journal
from twodelta._containers.bundle.layout import (
    HEADER_BYTES,
    MAX_ASSETS,
    MAX_DIRECTORY_BYTES,
    DirectoryEntry,
    crc_of,
    unpack_leading_directory,
)
from twodelta._io.location import Location
from twodelta.errors import FormatError

_WINDOW_BYTES = 1 << 20
# The top half of the first asset's length, and the length of its checksum.
_MARK, _MARK_AT = struct.pack("<II", 0, 4), 24
_MOST_TRIED = 64  # since trying one may mean reading much of the file


class FoundDirectory(NamedTuple):
    offset: int
    entries: dict[str, DirectoryEntry]


def _offsets_of(location: Location, mark: bytes) -> Iterator[int]:
    """From the end backwards."""
    size = location.size or 0
    for start in reversed(range(HEADER_BYTES, size, _WINDOW_BYTES)):
        window = location.read(start, min(_WINDOW_BYTES + len(mark) - 1, size - start))
        stop = len(window)
        while (found := window.rfind(mark, 0, stop)) >= 0:
            yield start + found
            stop = found + len(mark) - 1


def sound_directories(location: Location) -> list[FoundDirectory]:
    """The latest first."""
    found, n_tried = [], 0
    for offset in _offsets_of(location, _MARK):
        start = offset - _MARK_AT
        if start < HEADER_BYTES or not _may_be_directory(location.read(start, _MARK_AT), start):
            continue
        data = location.read(start, min(MAX_DIRECTORY_BYTES, (location.size or 0) - start))
        with contextlib.suppress(ValueError, struct.error):
            directory = FoundDirectory(start, unpack_leading_directory(data)[0])
            if _is_of_this_file(directory, location):
                found.append(directory)
        n_tried += 1
        if n_tried == _MOST_TRIED:
            break
    return found


def _may_be_directory(head: bytes, offset: int) -> bool:
    count, _, _, n_name, zero, first_offset, _ = struct.unpack("<IHHHHQI", head)
    return (
        bool(0 < count <= MAX_ASSETS and n_name and not zero)
        and HEADER_BYTES <= first_offset <= offset
    )


def _is_of_this_file(directory: FoundDirectory, location: Location) -> bool:
    """And not of another bundle that lies inside it or after it, whose offsets lead elsewhere."""
    entries = directory.entries.values()
    last = max(entries, key=lambda entry: entry.offset + entry.length)
    end = last.offset + last.length
    if end > directory.offset or any(entry.offset < HEADER_BYTES for entry in entries):
        return False
    return end == directory.offset or passes_checksum(last, location)


def passes_checksum(entry: DirectoryEntry, location: Location) -> bool:
    return entry.checksum == crc_of(location.chunks(entry.offset, entry.offset + entry.length))


def latest_journal(location: Location, stream_start: int) -> Journal | None:
    offsets = _offsets_of(location, journal.MAGIC)
    for _, offset in zip(range(_MOST_TRIED), offsets, strict=False):
        with contextlib.suppress(FormatError):
            found = Journal.read(location, offset)
            if found is not None and stream_start + found.stream.n_bytes <= offset:
                return found
    return None
