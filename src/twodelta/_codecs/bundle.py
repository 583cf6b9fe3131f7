"""The layout of a bundle: its header and directory, read and checked."""

import contextlib
import struct
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from twodelta._codecs.damage import Damage, remedy
from twodelta._codecs.stream import Extent
from twodelta._crc32c import crc32c
from twodelta._io.location import Location
from twodelta._model import assets
from twodelta._model.assets import Asset
from twodelta._options import OptionError
from twodelta._warn import warn
from twodelta.errors import FormatError, TruncatedError

MAGIC = b"BENDL\0\0\x01"
HEADER_BYTES = 72
MAX_ASSETS = 256
STREAM_KINDS = {"ben": 1, "xben": 2}

_FIELDS = struct.Struct("<8sHHBBHIIQQQQq")
_ENTRY = struct.Struct("<HHHHQQI")
_MAX_DIRECTORY_BYTES = 4 + MAX_ASSETS * (_ENTRY.size + 65535 + 4)
# Ten bytes into a directory whose first asset follows the header.
_FIRST_OFFSET = struct.pack("<HQ", 0, HEADER_BYTES)


def crc_of(chunks: Iterable[bytes]) -> int:
    crc = 0
    for chunk in chunks:
        crc = crc32c(chunk, crc)
    return crc


@dataclass(frozen=True)
class Header:
    """`n_samples` is None, and the stream has no length or checksum, until it is finalized."""

    kind: str
    stream_offset: int
    directory_offset: int = 0
    directory_length: int = 0
    stream_length: int = 0
    n_samples: int | None = None
    checksum: int | None = None

    def unfinalized(self) -> "Header":
        return replace(self, stream_length=0, n_samples=None, checksum=None)

    def pack(self) -> bytes:
        finalized = self.n_samples is not None
        fields = _FIELDS.pack(
            *(MAGIC, 1, 0, finalized, STREAM_KINDS[self.kind], 0),
            *(self.checksum is not None, self.checksum or 0),
            *(self.directory_offset, self.directory_length),
            *(self.stream_offset, self.stream_length, self.n_samples if finalized else -1),
        )
        return fields + struct.pack("<II", crc32c(fields), 0)

    @classmethod
    def unpack(cls, data: bytes, name: str) -> "Header":
        if not MAGIC.startswith(data[:8]):
            raise FormatError(f"{name} is not a bundle: it starts with {data[:8]!r}.", offset=0)
        if len(data) < HEADER_BYTES:
            raise TruncatedError(f"{name} ends inside its header.", offset=len(data), sample=0)
        _, major, _, finalized, code, _, flags, checksum, *ranges, count = _FIELDS.unpack_from(data)
        kind = {code: kind for kind, code in STREAM_KINDS.items()}.get(code)
        if major != 1:
            raise FormatError(f"{name} is a bundle of version {major}; only 1 is known.", offset=8)
        if data[64:] != struct.pack("<II", crc32c(data[:64]), 0):
            problem, offset = "fails its checksum", 64
        elif finalized > 1 or (finalized and count < 0):
            problem, offset = "is neither finalized nor unfinalized", 12
        elif kind is None:
            problem, offset = f"has the unknown stream kind {code}", 13
        else:
            header = cls(kind, ranges[2], ranges[0], ranges[1], ranges[3], count)
            if not finalized:
                return header.unfinalized()
            return replace(header, checksum=checksum) if flags & 1 else header
        raise FormatError(
            f"The header of {name} {problem}.", offset=offset, remedy=f"Try: {remedy(name)}"
        )


@dataclass(frozen=True)
class Entry:
    name: str
    type: int
    flags: int
    offset: int
    length: int
    checksum: int | None

    @classmethod
    def of(cls, asset: Asset, offset: int) -> "Entry":
        flags, checksum = asset.flags | assets.HAS_CHECKSUM, crc32c(asset.stored)
        return cls(asset.name, asset.type, flags, offset, len(asset.stored), checksum)

    def read(self, source: Location) -> Asset:
        if self.length > assets.MAX_BYTES:
            problem = "is over the limit of 1 GiB"
        else:
            stored = source.read(self.offset, self.length)
            if self.checksum in (None, crc32c(stored)):
                return Asset(self.name, self.type, self.flags, stored)
            problem = "fails its checksum"
        raise FormatError(
            f"The asset {self.name!r} of {source.name} {problem}.", offset=self.offset
        )

    def pack(self) -> bytes:
        name = self.name.encode()
        checksum = b"" if self.checksum is None else struct.pack("<I", self.checksum)
        fixed = (self.type, self.flags, len(name), 0, self.offset, self.length, len(checksum))
        return _ENTRY.pack(*fixed) + name + checksum


def pack_directory(entries: list[Entry]) -> bytes:
    if len(entries) > MAX_ASSETS:
        raise OptionError(f"A bundle holds at most {MAX_ASSETS} assets, not {len(entries)}.")
    return struct.pack("<I", len(entries)) + b"".join(entry.pack() for entry in entries)


def _unpack_directory(data: bytes | memoryview) -> dict[str, Entry]:
    """Raises ValueError with the problem, or struct.error if the bytes run out."""
    (count,), at = struct.unpack_from("<I", data), 4
    if count > MAX_ASSETS:
        raise ValueError(f"it claims {count:,} assets, and the limit is {MAX_ASSETS}")
    entries: dict[str, Entry] = {}
    for _ in range(count):
        type_, flags, n_name, zero, offset, length, n_checksum = _ENTRY.unpack_from(data, at)
        if zero or n_checksum != (4 if flags & assets.HAS_CHECKSUM else 0):
            raise ValueError("an entry's flags and lengths disagree")
        raw, checksum = struct.unpack_from(f"{n_name}s{n_checksum}s", data, at + _ENTRY.size)
        at += _ENTRY.size + n_name + n_checksum
        name = raw.decode()
        if name in entries:
            raise ValueError(f"two assets are named {name!r}")
        if type_ in assets.KNOWN_TYPES.values() and assets.KNOWN_TYPES.get(name) != type_:
            raise ValueError(f"the asset {name!r} has a type reserved for another name")
        checksum = int.from_bytes(checksum, "little") if checksum else None
        entries[name] = Entry(name, type_, flags, offset, length, checksum)
    if at != len(data):
        raise ValueError("other bytes follow its entries")
    return entries


def front_directory(source: Location, stream_start: int) -> tuple[int, dict[str, Entry]] | None:
    """The offset and entries of a directory that ends where the stream starts, if one does.

    A bundle of ours keeps it, unreferenced, once it has its final directory.
    """
    start = max(HEADER_BYTES, stream_start - _MAX_DIRECTORY_BYTES)
    data = source.read(start, max(0, stream_start - start))
    if data == pack_directory([]):
        return start, {}
    at = len(data)
    for _ in range(2 * MAX_ASSETS):  # each entry's offset and length can look the same
        if (at := data.rfind(_FIRST_OFFSET, 10, at + len(_FIRST_OFFSET) - 1)) < 0:
            break
        with contextlib.suppress(ValueError, struct.error):
            entries, offset = _unpack_directory(memoryview(data)[at - 10 :]), start + at - 10
            if all(each.offset + each.length <= offset for each in entries.values()):
                return offset, entries
    return None


class Bundle:
    """A bundle's header, directory and assets.

    With `recover`, a file cut short loses what lay past the cut, with a warning. `on_damage` is
    told of that, and of a bad directory, in place of an error.
    """

    def __init__(
        self,
        source: Location,
        *,
        recover: bool = False,
        on_damage: Callable[[FormatError], None] | None = None,
    ) -> None:
        self._on_damage = on_damage
        source.make_seekable()
        self.source, self.name, self._recover = source, source.name, recover
        source.at_one_moment(HEADER_BYTES, self._read_layout)

    def _read_layout(self) -> None:
        source = self.source
        self._size, self.is_cut = source.size or 0, False
        self.header = Header.unpack(source.head(HEADER_BYTES), self.name)
        self.extent = self._find_stream()
        entries = self._read_directory()
        if entries is None and (front := front_directory(source, self.extent.start)):
            entries = front[1]
        self.has_directory, self.entries = entries is not None, entries or {}

    @property
    def is_finalized(self) -> bool:
        return self.header.n_samples is not None

    def _holds(self, what: str, offset: int, length: int) -> bool:
        if length and offset < HEADER_BYTES:
            raise FormatError(f"In {self.name}, {what} overlaps the header.", offset=offset)
        if offset + length <= self._size:
            return True
        if self.source.is_live and not self.is_finalized:
            return False  # its writer has not got that far
        self.is_cut = True
        message = f"{self.name} ends at byte {self._size:,}, before the end of {what}."
        if self._recover:
            warn(message)
        else:
            advice = f"Open it with recover=True, or save the rest with: {remedy(self.name)}"
            self._report(TruncatedError(message, offset=self._size, remedy=advice))
        return False

    def _report(self, error: FormatError) -> None:
        if self._on_damage is None:
            raise error from None
        self._on_damage(error)

    def _find_stream(self) -> Extent:
        header = self.header
        # A writer killed before its stream began has not said where that would be.
        start = header.stream_offset or self._size
        is_whole = self._holds("its stream", start, header.stream_length)
        if self.is_finalized and is_whole:
            stop, damage = start + header.stream_length, Damage(self.name, recover=self._recover)
            return Extent(self.source, start, stop, damage, header.n_samples)
        self.header = header.unfinalized()
        start, stop = min(start, self._size), self._size
        if header.directory_offset >= start:
            stop = min(stop, header.directory_offset)
        # An empty stream is one that its writer was killed just too soon to begin.
        is_growing = self.source.is_live or (is_whole and start == stop)
        damage = Damage(self.name, is_growing=is_growing, recover=self._recover)
        return Extent(self.source, start, stop, damage)

    def _read_directory(self) -> dict[str, Entry] | None:
        offset, length = self.header.directory_offset, self.header.directory_length
        if not offset or not self._holds("its directory", offset, length):
            return None
        try:
            if length > _MAX_DIRECTORY_BYTES:
                raise ValueError(f"it claims {length:,} bytes")
            entries = _unpack_directory(self.source.read(offset, length))
        except (ValueError, struct.error) as error:
            problem = "it ends inside an entry" if isinstance(error, struct.error) else error
            message = f"The directory of {self.name} is damaged: {problem}."
            self._report(FormatError(message, offset=offset, remedy=f"Try: {remedy(self.name)}"))
            return None
        return {
            name: entry
            for name, entry in entries.items()
            if self._holds(f"the asset {name!r}", entry.offset, entry.length)
        }

    def asset(self, name: str) -> Asset:
        if name not in self.entries:
            raise KeyError(f"{self.name} has no asset named {name!r}.")
        return self.entries[name].read(self.source)

    def content(self, name: str) -> bytes:
        return self.asset(name).content(self.name)

    def json(self, name: str) -> Any:
        """A JSON asset's value, or None if there is no such asset."""
        return self.asset(name).json(self.name) if name in self.entries else None

    def check_stream(self) -> None:
        start, stop, checksum = self.extent.start, self.extent.stop, self.header.checksum
        if checksum is not None and checksum != crc_of(self.source.chunks(start, stop)):
            raise FormatError(
                f"The stream of {self.name} fails its checksum, so some of its plans are wrong.",
                remedy="Restore it from a copy, or see what can be read with: " + remedy(self.name),
                offset=start,
                sample=0,
            )
        self.source.furthest = start
