"""The bytes of a bundle's header and directory, and where its assets lie among them."""

import contextlib
import itertools
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from twodelta._containers.stream import repair_command
from twodelta._io.location import Location
from twodelta._io.pieces import Piece, checksum_of
from twodelta._kernels.crc32c import crc32c
from twodelta._model import assets
from twodelta._model.assets import Asset
from twodelta.errors import FormatError, OptionError, TruncatedError

MAGIC = b"BENDL\0\0\x01"
HEADER_BYTES = 72
CHECKSUM_AT, STREAM_OFFSET_AT = 20, 40  # where the header keeps those fields
OFFSETS = slice(24, 56)  # the header's fields that say where the parts lie
MAX_ASSETS = 256

_STREAM_CODES = {"ben": 1, "xben": 2}
_STREAM_NAMES = {code: name for name, code in _STREAM_CODES.items()}
_HAS_CHECKSUM, _HAS_RUNNING_CHECKSUM = 1, 2
_FIELDS = struct.Struct("<8sHHBB2sIIQQQQq")
_ENTRY = struct.Struct("<HHHHQQI")

_SEAL = b"TDSEAL01"
SEAL_BYTES = len(_SEAL) + 4
# In a directory with no seal, damage to one of these would otherwise make a user's asset of it.
_NAMES_THAT_CHANGE_RESULTS = (
    assets.WEIGHTS,
    assets.LABEL_NAMES,
    assets.UNASSIGNED,
    assets.REFERENCES,
    assets.RUNS,
)

MAX_DIRECTORY_BYTES = 4 + MAX_ASSETS * (_ENTRY.size + 65535 + 4)
# A directory whose first asset follows the header has these bytes, this far into it.
_FIRST_OFFSET, _FIRST_OFFSET_AT = struct.pack("<HQ", 0, HEADER_BYTES), 10


class StreamState(NamedTuple):
    """Of two states of one stream, the later is the greater."""

    n_bytes: int
    tail: bytes  # its last two bytes, since a frame's count may rise afterwards


@dataclass(frozen=True)
class Header:
    """`n_samples` is None until it is finalized.

    Until then, `room` is how far a journal lies from the stream's start, or 0 if there is none. And
    only if it has a `checksum` does it say how far the stream has come.
    """

    stream_name: str
    stream_offset: int = 0
    directory_offset: int = 0
    directory_length: int = 0
    stream_length: int = 0
    n_samples: int | None = None
    checksum: int | None = None
    room: int = 0
    tail: bytes = bytes(2)

    @property
    def is_finalized(self) -> bool:
        return self.n_samples is not None

    def unfinalized(self) -> "Header":
        return replace(self, stream_length=0, n_samples=None, checksum=None, room=0)

    @property
    def stream(self) -> StreamState:
        return StreamState(self.stream_length, self.tail[: self.stream_length])

    def as_far_as(self, stream: StreamState, checksum: int) -> "Header":
        return replace(self, stream_length=stream.n_bytes, tail=stream.tail, checksum=checksum)

    def pack(self) -> bytes:
        major, minor = 1, 0
        flag = _HAS_CHECKSUM if self.is_finalized else _HAS_RUNNING_CHECKSUM
        fields = _FIELDS.pack(
            MAGIC,
            major,
            minor,
            self.is_finalized,
            _STREAM_CODES[self.stream_name],
            bytes(2) if self.is_finalized else self.tail,
            0 if self.checksum is None else flag,
            self.checksum or 0,
            self.directory_offset,
            self.directory_length,
            self.stream_offset,
            self.stream_length if self.is_finalized else self.room,
            self.n_samples if self.is_finalized else -1 - self.stream_length,
        )
        return _with_checksum(fields)

    @classmethod
    def unpack(cls, data: bytes, name: str) -> "Header":
        def refusal(problem: str, offset: int) -> FormatError:
            remedy = f"Try: {repair_command(name)}"
            return FormatError(f"The header of {name} {problem}.", offset=offset, remedy=remedy)

        if not MAGIC.startswith(data[:8]):
            raise FormatError(f"{name} is not a bundle: it starts with {data[:8]!r}.", offset=0)
        if len(data) < HEADER_BYTES:
            raise TruncatedError(
                f"{name} ends inside its header.",
                offset=len(data),
                sample=0,
                remedy="It holds nothing. Start it again with mode 'a' and recover=True.",
            )
        _, major, _, finalized, code, tail, flags, checksum, *rest = _FIELDS.unpack_from(data)
        directory_offset, directory_length, stream_offset, stream_length, n_samples = rest
        if major != 1:
            raise FormatError(f"{name} is a bundle of version {major}; only 1 is known.", offset=8)
        if data != _with_checksum(data[: _FIELDS.size]):
            raise refusal("fails its checksum", 64)
        if finalized > 1 or (finalized and n_samples < 0):
            raise refusal("is neither finalized nor unfinalized", 12)
        if code not in _STREAM_NAMES:
            raise refusal(f"has the unknown stream kind {code}", 13)
        header = cls(_STREAM_NAMES[code], stream_offset, directory_offset, directory_length)
        if not finalized:
            if flags & _HAS_RUNNING_CHECKSUM and n_samples < 0:
                header = header.as_far_as(StreamState(-1 - n_samples, tail), checksum)
            return replace(header, room=stream_length)
        checksum = checksum if flags & _HAS_CHECKSUM else None
        return replace(header, stream_length=stream_length, n_samples=n_samples, checksum=checksum)


def _with_checksum(fields: bytes) -> bytes:
    return fields + struct.pack("<II", crc32c(fields), 0)


@dataclass(frozen=True)
class DirectoryEntry:
    name: str
    type: int
    flags: int
    offset: int
    length: int
    checksum: int | None

    @classmethod
    def of(cls, asset: Asset, offset: int) -> "DirectoryEntry":
        flags = asset.flags | assets.HAS_CHECKSUM
        return cls(asset.name, asset.type, flags, offset, asset.n_bytes, checksum_of(asset.pieces))

    def read(self, location: Location) -> Asset:
        what = f"The asset {self.name!r} of {location.name}"
        if self.length > assets.MAX_BYTES:
            raise FormatError(f"{what} is over the limit of 1 GiB.", offset=self.offset)
        stored = location.read(self.offset, self.length)
        if self.checksum not in (None, crc32c(stored)):
            raise FormatError(f"{what} fails its checksum.", offset=self.offset)
        return Asset(self.name, self.type, self.flags, (stored,))

    def pack(self) -> bytes:
        name = self.name.encode()
        checksum = b"" if self.checksum is None else struct.pack("<I", self.checksum)
        fixed = (self.type, self.flags, len(name), 0, self.offset, self.length, len(checksum))
        return _ENTRY.pack(*fixed) + name + checksum


def require_room(n_assets: int) -> None:
    if n_assets > MAX_ASSETS:
        raise OptionError(f"A bundle holds at most {MAX_ASSETS} assets, not {n_assets}.")


def pack_directory(entries: list[DirectoryEntry]) -> bytes:
    require_room(len(entries))
    return struct.pack("<I", len(entries)) + b"".join(entry.pack() for entry in entries)


def _seal_of(directory: bytes | memoryview) -> bytes:
    """It lies just before the directory, where other programs take no notice of it."""
    return _SEAL + struct.pack("<I", crc32c(directory))


SEALED_EMPTY_DIRECTORY = _seal_of(pack_directory([])) + pack_directory([])


def seal_length(location: Location, directory_offset: int) -> int:
    return SEAL_BYTES * (location.read(directory_offset - SEAL_BYTES, len(_SEAL)) == _SEAL)


def check_seal(location: Location, offset: int, directory: bytes | memoryview) -> None:
    """Raises ValueError unless the directory there fits any seal that it has."""
    if location.read(offset - SEAL_BYTES, SEAL_BYTES) == _seal_of(directory):
        return
    if seal_length(location, offset):
        raise ValueError("it fails its checksum")
    for name in unpack_directory(directory):
        for own in _NAMES_THAT_CHANGE_RESULTS:
            if len(name.encode()) == len(own) and _bits_apart(name.encode(), own.encode()) == 1:
                raise ValueError(f"it has {name!r} for {own!r}")


def _bits_apart(a: bytes, b: bytes) -> int:
    return (int.from_bytes(a) ^ int.from_bytes(b)).bit_count()


def unpack_directory(data: bytes | memoryview) -> dict[str, DirectoryEntry]:
    """Raises ValueError with the problem, or struct.error if the bytes run out."""
    entries, length = unpack_leading_directory(data)
    if length != len(data):
        raise ValueError("other bytes follow its entries")
    return entries


def unpack_leading_directory(data: bytes | memoryview) -> tuple[dict[str, DirectoryEntry], int]:
    """The one that `data` starts with, and its length."""
    [count] = struct.unpack_from("<I", data)
    if count > MAX_ASSETS:
        raise ValueError(f"it claims {count:,} assets, and the limit is {MAX_ASSETS}")
    entries: dict[str, DirectoryEntry] = {}
    at = 4
    for _ in range(count):
        type_, flags, n_name, zero, offset, length, n_checksum = _ENTRY.unpack_from(data, at)
        if zero or n_checksum != (4 if flags & assets.HAS_CHECKSUM else 0):
            raise ValueError("an entry's flags and lengths disagree")
        raw_name, checksum = struct.unpack_from(f"{n_name}s{n_checksum}s", data, at + _ENTRY.size)
        at += _ENTRY.size + n_name + n_checksum
        name = raw_name.decode()
        if name in entries:
            raise ValueError(f"two assets are named {name!r}")
        if type_ in assets.KNOWN_TYPES.values() and assets.KNOWN_TYPES.get(name) != type_:
            raise ValueError(f"the asset {name!r} has a type reserved for another name")
        checksum = int.from_bytes(checksum, "little") if checksum else None
        entries[name] = DirectoryEntry(name, type_, flags, offset, length, checksum)
    return entries, at


@dataclass(frozen=True)
class FrontDirectory:
    """A directory that ends where the stream starts.

    A bundle of ours keeps it, with nothing pointing to it, once it has its final directory.
    """

    offset: int
    entries: dict[str, DirectoryEntry]

    @classmethod
    def find(cls, location: Location, stream_start: int) -> "FrontDirectory | None":
        start = max(HEADER_BYTES, stream_start - MAX_DIRECTORY_BYTES)
        data = location.read(start, max(0, stream_start - start))
        empty = pack_directory([])
        if data in (empty, SEALED_EMPTY_DIRECTORY):
            return cls(stream_start - len(empty), {})
        search_end = len(data)
        for _ in range(2 * MAX_ASSETS):  # each entry's offset and length can look the same
            found = data.rfind(_FIRST_OFFSET, _FIRST_OFFSET_AT, search_end)
            if found < 0:
                break
            search_end = found + len(_FIRST_OFFSET) - 1
            at = found - _FIRST_OFFSET_AT
            with contextlib.suppress(ValueError, struct.error):
                entries = unpack_directory(memoryview(data)[at:])
                check_seal(location, start + at, memoryview(data)[at:])
                if all(entry.offset + entry.length <= start + at for entry in entries.values()):
                    return cls(start + at, entries)
        return None


class AssetBlock:
    """Assets one after another from `offset`, and then a directory of them and `earlier` ones."""

    def __init__(
        self, assets: Iterable[Asset], offset: int, earlier: Iterable[DirectoryEntry] = ()
    ) -> None:
        self.pieces: list[Piece] = []
        entries = {entry.name: entry for entry in earlier}
        for asset in assets:
            entries[asset.name] = DirectoryEntry.of(asset, offset)
            self.pieces += asset.pieces
            offset += asset.n_bytes
        self.entries = list(entries.values())
        directory = pack_directory(self.entries)
        self.pieces.append(_seal_of(directory) + directory)
        self._directory_offset, self.end = offset + SEAL_BYTES, offset + len(self.pieces[-1])

    def listed_in(self, header: Header) -> Header:
        """That header, pointing to this directory."""
        offset = self._directory_offset
        return replace(header, directory_offset=offset, directory_length=self.end - offset)


class NewBundle:
    """A bundle laid out afresh. Header, assets and directory come first, so a crash loses none.

    A finalized bundle has its `late` assets after the stream, and then the directory again, where
    binary-ensemble takes it to be when it adds an asset.
    """

    def __init__(self, assets: Iterable[Asset], header: Header, late: Iterable[Asset] = ()) -> None:
        front = AssetBlock(assets, HEADER_BYTES)
        self.front_entries, self._before = front.entries, front.pieces
        self.header = front.listed_in(replace(header, stream_offset=front.end))
        self._after: list[Piece] = []
        if header.is_finalized:
            back = AssetBlock(late, front.end + header.stream_length, front.entries)
            self.header, self._after = back.listed_in(self.header), back.pieces

    def bytes_around(self, stream: Iterable[bytes]) -> Iterator[Piece]:
        return itertools.chain([self.header.pack()], self._before, stream, self._after)
