"""Two files have the same plans if they have as many samples, and the same checksum over them all.

That is the one that a bundle or an archive has for its plans, which no asset changes; and for any
other file, the CRC32C of its bytes.
"""

import contextlib
from collections.abc import Mapping
from typing import Any

from twodelta._containers.stream import OnTear
from twodelta._ensemble.source import Source
from twodelta._io import pieces
from twodelta._io.location import FileVersion, Location
from twodelta._kernels.crc32c import crc32c
from twodelta._store.store import Bookmark, Store
from twodelta.errors import FormatError

_END_BYTES = 1 << 16


def checksum_in(store: Store) -> int:
    """Of a container that holds assets. Another program's bundle may not state it."""
    if store.contents.checksum is not None:
        return store.contents.checksum
    if not store.container.streams:  # so its plans make no file of their own
        return store.location.whole_checksum()
    return pieces.checksum_of(store.stream.stored_bytes())


def checksum_of(source: Source) -> int | None:
    """None if it would have to be read from a path, and none leads to the file as it was opened."""
    file = source.file
    if file.checksum is not None or file.opened is None:
        return file.checksum
    holds_assets = file.path is not None and "assets" in file.holds
    known = source.plans.version if isinstance(source.plans, Bookmark) else source.plans
    if isinstance(known, FileVersion) and known.path == file.opened.path and not holds_assets:
        return known.checksum  # as a cluster's worker found it
    try:
        with contextlib.closing(file.opened.open()) as location:
            if holds_assets:
                return checksum_in(Store(location, OnTear.IGNORE))
            return location.whole_checksum()
    except (FileNotFoundError, FormatError):
        return None


def record_of(source: Source) -> dict[str, Any]:
    """For a table's provenance."""
    return {
        "name": source.name,
        "samples": source.n_samples,
        "checksum": checksum_of(source),
        "runs": source.own.runs,
    }


def names_a_file(record: Mapping[str, Any]) -> bool:
    return record["checksum"] is not None or record.get("ends") is not None


def is_recorded_in(record: Mapping[str, Any], source: Source) -> bool:
    """Of a record that `names_a_file`."""
    if record["samples"] != source.n_samples:
        return False
    if record["checksum"] is not None and record["checksum"] == checksum_of(source):
        return True
    if "ends" not in record or source.file.opened is None:
        return False
    with contextlib.closing(source.file.opened.open()) as location:
        if record["checksum"] is None or source.file.path is None:
            return bool(record["ends"] == _old_ends_of(location))
        return bool(record["checksum"] == Store(location, OnTear.IGNORE).contents.old_checksum())


def _old_ends_of(location: Location) -> list[int]:
    """What release 1.1.0 knew a file with no checksum by."""
    size = location.size or 0
    length = min(size, _END_BYTES)
    return [size, crc32c(location.read(0, length) + location.read(size - length, length))]
