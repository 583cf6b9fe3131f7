"""Bytes that are stored one after another, and are too many to join in memory first."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from twodelta._kernels.crc32c import crc32c

Piece: TypeAlias = bytes | memoryview

_JOINED_BYTES = 1 << 20


def checksum_of(pieces: Iterable[Piece]) -> int:
    checksum = 0
    for piece in pieces:
        checksum = crc32c(piece, checksum)
    return checksum


def in_few_writes(pieces: Iterable[Piece]) -> Iterator[bytes]:
    """The same bytes, with small pieces joined up to a megabyte."""
    waiting: list[Piece] = []
    n_waiting = 0
    for piece in pieces:
        if waiting and n_waiting + len(piece) > _JOINED_BYTES:
            yield b"".join(waiting)
            waiting, n_waiting = [], 0
        waiting.append(piece)
        n_waiting += len(piece)
    if waiting:
        yield b"".join(waiting)
