"""Telling whether a path leads to the same bytes as before, in this process or another."""

import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

from twodelta._crc32c import crc32c
from twodelta.errors import FormatError

ReadAt = Callable[[int, int], bytes]

_EDGE_BYTES = 1 << 12
_CHUNK_BYTES = 1 << 20
_CLOCK_TICK_NS = 2 * 10**9  # the coarsest that a file system stamps changes with


def changed_error(path: str) -> FormatError:
    return FormatError(f"{path} has changed since it was first read.", remedy="Start again.")


def edge_checksum(read_at: ReadAt, size: int) -> int:
    """Of a file's first and last bytes, which is where a container keeps its own checksums."""
    length = min(size, _EDGE_BYTES)
    return crc32c(read_at(0, length) + read_at(size - length, length))


@dataclass(frozen=True)
class Fingerprint:
    """Of a file's whole content, so that a copy passes and a look-alike does not.

    `stamp` saves reading it all again. A file that has only just changed has none, since its next
    change could get the same times. Nor has any on Windows, where `st_ctime` is when a file was
    made, and a copy over it can keep both times.
    """

    size: int
    checksum: int
    stamp: tuple[int, int, int] | None
    settles_at_ns: int | None = None  # when one that has no stamp could be given one

    @classmethod
    def of(cls, read_at: ReadAt, size: int, status: os.stat_result) -> "Fingerprint":
        if sys.platform == "win32":
            return cls(size, _whole_checksum(read_at, size), None)
        settles_at_ns = status.st_ctime_ns + _CLOCK_TICK_NS
        if time.time_ns() <= settles_at_ns:
            return cls(size, _whole_checksum(read_at, size), None, settles_at_ns)
        return cls(size, _whole_checksum(read_at, size), _stamp(read_at, size, status))

    def matches(self, read_at: ReadAt, size: int, status: os.stat_result) -> bool:
        if size != self.size:
            return False
        if self.stamp == _stamp(read_at, size, status):
            return True
        return self.checksum == _whole_checksum(read_at, size)


def _stamp(read_at: ReadAt, size: int, status: os.stat_result) -> tuple[int, int, int]:
    return status.st_mtime_ns, status.st_ctime_ns, edge_checksum(read_at, size)


def _whole_checksum(read_at: ReadAt, size: int) -> int:
    checksum = 0
    for start in range(0, size, _CHUNK_BYTES):
        checksum = crc32c(read_at(start, min(_CHUNK_BYTES, size - start)), checksum)
    return checksum
