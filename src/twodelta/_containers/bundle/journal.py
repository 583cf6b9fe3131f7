"""Where an unfinalized bundle keeps the assets that grow with its stream, such as columns.

    ... | stream | zeros | MAGIC | record | record ...

The stream grows into the zeros. Each record says how long it has become, and what has been added
to those assets, so a kill leaves both at the same sample. See docs/format.md.
"""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from twodelta._containers.bundle.layout import MAX_ASSETS, StreamState
from twodelta._io.compression import as_file
from twodelta._io.location import CHUNK_BYTES, Location
from twodelta._io.pieces import Piece, checksum_of
from twodelta._kernels.crc32c import crc32c
from twodelta._model.assets import HAS_CHECKSUM, MAX_BYTES, Asset
from twodelta.errors import FormatError

MAGIC = b"TDJOURN1"
END_MARK_BYTES = 8  # this many zeros end the records

_HOLE = bytes(16)
_LENGTH = struct.Struct("<Q")
_STREAM = struct.Struct("<Q2s")
_ADDITION = struct.Struct("<HHHI")
_CHECKSUM = struct.Struct("<I")


def pack_record(stream: StreamState, additions: Iterable[Asset] = ()) -> list[Piece]:
    """In pieces, since copying a long column costs more than writing it."""
    pieces: list[Piece] = [_STREAM.pack(*stream)]
    for asset in additions:
        name = asset.name.encode()
        pieces += _ADDITION.pack(asset.type, asset.flags, len(name), asset.n_bytes), name
        pieces += asset.pieces
    return [_LENGTH.pack(sum(map(len, pieces))), *pieces, _CHECKSUM.pack(checksum_of(pieces))]


_FIRST_RECORD_END = len(MAGIC + b"".join(pack_record(StreamState(0, b""))))


def _additions_in(body: bytes) -> Iterator[Asset]:
    """Raises ValueError or struct.error."""
    at = _STREAM.size
    while at < len(body):
        type_, flags, n_name, n_stored = _ADDITION.unpack_from(body, at)
        name, stored = struct.unpack_from(f"{n_name}s{n_stored}s", body, at + _ADDITION.size)
        at += _ADDITION.size + n_name + n_stored
        yield Asset(name.decode(), type_, flags | HAS_CHECKSUM, (stored,))


@dataclass(frozen=True)
class Journal:
    """As far as its records are whole. Its assets replace any of their names in the directory."""

    offset: int
    end: int
    stream: StreamState
    assets: dict[str, Asset]
    is_torn: bool  # whether something that is not a whole record comes next
    is_damaged: bool  # whether that is a record that fails its checksum, with more after it

    @property
    def has_its_start(self) -> bool:
        """Whether its second record is whole, which has all that it began with."""
        return self.end - self.offset > _FIRST_RECORD_END

    @classmethod
    def read(cls, location: Location, offset: int) -> "Journal | None":
        """None unless one begins there."""
        size = location.size or 0
        file = as_file(location.chunks(offset, size))
        if file.read(len(MAGIC)) != MAGIC:
            return None
        end, stream = offset + len(MAGIC), None
        grown: dict[str, tuple[Asset, bytearray]] = {}
        while True:
            length_bytes = file.read(_LENGTH.size)
            length = int.from_bytes(length_bytes, "little")
            record_end = end + _LENGTH.size + length + _CHECKSUM.size
            if length == 0 or record_end > size:
                break
            body = file.read(length)
            if file.read(_CHECKSUM.size) != _CHECKSUM.pack(crc32c(body)):
                break
            try:
                stream = StreamState(*_STREAM.unpack_from(body))
                _grow(grown, body)
            except (ValueError, struct.error):
                raise FormatError(
                    f"The journal of {location.name} is damaged at byte {end:,}.", offset=end
                ) from None
            end = record_end
        if stream is None:
            return None
        assets = {
            name: replace(first, pieces=(bytes(data),)) for name, (first, data) in grown.items()
        }
        is_torn = length != 0
        return cls(offset, end, stream, assets, is_torn, is_damaged=is_torn and record_end < size)


def _grow(grown: dict[str, tuple[Asset, bytearray]], body: bytes) -> None:
    for addition in _additions_in(body):
        _, data = grown.setdefault(addition.name, (addition, bytearray()))
        data += addition.stored
        if len(grown) > MAX_ASSETS or len(data) > MAX_BYTES:
            raise ValueError


def end_before_zeros(location: Location, start: int, stop: int) -> int:
    """Where these bytes end, less any zeros at their end."""
    end = offset = start
    for chunk in location.chunks(start, stop):
        if chunk != bytes(len(chunk)):
            end = offset + len(chunk.rstrip(b"\0"))
        offset += len(chunk)
    return end


def find_hole(location: Location, start: int, stop: int) -> int | None:
    """Where a stream gives way to more zeros in a row than any frame has."""
    for offset in range(start, stop, CHUNK_BYTES):
        found = location.read(offset, min(CHUNK_BYTES + len(_HOLE), stop - offset)).find(_HOLE)
        if found >= 0:
            return offset + found
    return None


def is_left_over(location: Location, start: int) -> bool:
    """Whether all from there on is zeros and a journal, which a kill kept from being cut off,
    or from being finished as the file was resumed."""
    for chunk in location.chunks(start, location.size or 0):
        rest = chunk.lstrip(b"\0")
        start += len(chunk) - len(rest)
        if rest:
            journal, size = Journal.read(location, start), location.size or 0
            if journal is None:  # it may end inside its first record
                head = location.read(start, min(len(MAGIC), size - start))
                return MAGIC.startswith(head) and size - start < _FIRST_RECORD_END
            is_unfinished = not journal.assets and not journal.is_damaged
            return journal.end == size or is_unfinished
    return False
