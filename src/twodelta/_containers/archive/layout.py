"""The bytes of an archive around its coded steps. See docs/archive-format.md.

header | records | blocks | records | directory            once it is finalized
header | records | blocks | room to grow | journal         until then
"""

import enum
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from twodelta._io.pieces import Piece, checksum_of
from twodelta._kernels.crc32c import crc32c
from twodelta._model.assets import MAX_BYTES, Asset
from twodelta.errors import FormatError, OptionError

MAGIC = b"\x89TDA\r\n\x1a\n"
VERSION = 1
MAX_ASSETS = 256  # as many as a bundle, so that either converts to the other
MAX_STEPS = 1 << 20

# What a block or a record starts with.
BLOCK, ASSET, GRAPH_PART, DIRECTORY = b"TDbk", b"TDas", b"TDgr", b"TDdi"
ADDITION, COMMIT = b"TDad", b"TDcm"  # only in a journal
MARKERS = re.compile(b"|".join([BLOCK, ASSET, GRAPH_PART, DIRECTORY, ADDITION, COMMIT]))

_START = struct.Struct("<8sI")
_BLOCK = struct.Struct("<QQIIII3s")
_STATE = struct.Struct("<BQQQQ")
_RECORD = struct.Struct("<4sHHHII")
_U32, _U64 = struct.Struct("<I"), struct.Struct("<Q")

_STATE_BYTES = _STATE.size + _BLOCK.size + _U32.size
HEADER_BYTES = _START.size + 2 * _STATE_BYTES
BLOCK_HEAD_BYTES = len(BLOCK) + _BLOCK.size + _U32.size


class LayoutError(Exception):
    """What is wrong with some bytes. Whoever catches it says where they lie."""


class Readable(Protocol):
    name: str

    def read(self, offset: int, size: int) -> bytes: ...


def _sealed(head: bytes, offset: int) -> bytes:
    """The checksum covers the offset too, so an archive held as an asset is not taken for ours."""
    return head + _U32.pack(crc32c(head, crc32c(_U64.pack(offset))))


def _unsealed(data: bytes, offset: int) -> bytes:
    head = data[: -_U32.size]
    if data != _sealed(head, offset):
        raise LayoutError("it fails its checksum")
    return head


class StoredBlock(NamedTuple):
    """Its body only grows. `tail` ends the coded steps, and changes with each that is added."""

    offset: int
    first_sample: int
    n_samples: int = 0
    n_steps: int = 0
    n_snapshots: int = 0  # steps that are not confined to two districts
    length: int = 0  # of the body
    checksum: int = 0  # of the body
    tail: bytes = bytes(3)

    @property
    def body_offset(self) -> int:
        return self.offset + BLOCK_HEAD_BYTES

    @property
    def end(self) -> int:
        return self.body_offset + self.length

    @property
    def stop_sample(self) -> int:
        return self.first_sample + self.n_samples

    def fields(self) -> bytes:
        return _BLOCK.pack(*self[1:])

    def head(self) -> bytes:
        return _sealed(BLOCK + self.fields(), self.offset)

    @classmethod
    def of_fields(cls, fields: bytes, offset: int) -> "StoredBlock":
        block = cls(offset, *_BLOCK.unpack(fields))
        if block.n_steps > MAX_STEPS or block.length > MAX_BYTES or block.stop_sample >= 1 << 63:
            raise LayoutError("a block is past the limit of 2^20 steps, 1 GiB or 2^63 samples")
        if not 0 < block.n_snapshots <= block.n_steps <= block.n_samples <= 65535 * block.n_steps:
            raise LayoutError("a block's numbers of steps and samples disagree")
        return block


class Record(NamedTuple):
    """Named bytes, whose `marker` says what they are for."""

    offset: int
    marker: bytes
    name: str
    type: int
    flags: int
    length: int
    checksum: int

    @classmethod
    def of(cls, marker: bytes, asset: Asset, offset: int) -> "Record":
        checksum = checksum_of(asset.pieces)
        return cls(offset, marker, asset.name, asset.type, asset.flags, asset.n_bytes, checksum)

    @property
    def end(self) -> int:
        return self.offset + _RECORD.size + len(self.name.encode()) + _U32.size + self.length

    def head(self) -> bytes:
        name = self.name.encode()
        fields = self.marker, self.type, self.flags, len(name), self.length, self.checksum
        return _sealed(_RECORD.pack(*fields) + name, self.offset)

    @classmethod
    def of_head(cls, data: bytes, offset: int) -> "Record":
        head = _unsealed(data, offset)
        marker, type_, flags, _, length, checksum = _RECORD.unpack_from(head)
        if marker == BLOCK or not MARKERS.match(marker):
            raise LayoutError(f"it starts with {marker!r}")
        if length > MAX_BYTES:
            raise LayoutError("it is over the limit of 1 GiB")
        try:
            name = head[_RECORD.size :].decode()
        except UnicodeDecodeError:
            raise LayoutError("its name is not UTF-8") from None
        return cls(offset, marker, name, type_, flags, length, checksum)

    def read(self, location: Readable) -> Asset:
        stored = location.read(self.end - self.length, self.length)
        if crc32c(stored) != self.checksum:
            what = {GRAPH_PART: f"graph's part {self.name!r}", DIRECTORY: "directory"}
            described = what.get(self.marker, f"asset {self.name!r}")
            raise FormatError(
                f"The {described} of {location.name} fails its checksum.", offset=self.offset
            )
        return Asset(self.name, self.type, self.flags, (stored,))


def _head_length(fixed: bytes) -> int:
    """Of a block or a record, from its first bytes."""
    if fixed.startswith(BLOCK):
        return BLOCK_HEAD_BYTES
    return int(_RECORD.size + _RECORD.unpack_from(fixed)[3] + _U32.size)


def read_head(location: Readable, offset: int, stop: int) -> StoredBlock | Record:
    """Whichever starts there. Raises EOFError if its head goes on past `stop`."""
    if offset + _RECORD.size > stop:
        raise EOFError
    fixed = location.read(offset, _RECORD.size)
    if not MARKERS.match(fixed):
        raise LayoutError("no block or record starts there")
    length = _head_length(fixed)
    if offset + length > stop:
        raise EOFError
    data = location.read(offset, length)
    if data.startswith(BLOCK):
        return StoredBlock.of_fields(_unsealed(data, offset)[len(BLOCK) :], offset)
    return Record.of_head(data, offset)


class Records:
    """Records laid one after another from an offset."""

    def __init__(self, offset: int) -> None:
        self.end = offset
        self.records: list[Record] = []
        self.pieces: list[Piece] = []

    def add(self, marker: bytes, assets: Iterable[Asset]) -> None:
        for asset in assets:
            record = Record.of(marker, asset, self.end)
            self.records.append(record)
            self.pieces += record.head(), *asset.pieces
            self.end = record.end

    def add_commit(self, last: StoredBlock | None) -> None:
        """In a journal: its assets have the values of the samples up to this block's end."""
        if last is not None:
            self.add(COMMIT, [Asset("", 0, 0, (_U64.pack(last.offset), last.fields()))])


def block_of_commit(content: bytes) -> StoredBlock:
    if len(content) != _U64.size + _BLOCK.size:
        raise LayoutError("a commit has the wrong length")
    return StoredBlock.of_fields(content[_U64.size :], _U64.unpack_from(content)[0])


class Status(enum.IntEnum):
    UNFINALIZED = 0
    FINALIZED = 1
    FINALIZED_WITH_LEFTOVERS = 2  # of a journal, past its end, which mean nothing


class State(NamedTuple):
    """What the header says. It is there twice, so that a torn write leaves one copy whole."""

    status: Status
    blocks_offset: int
    last: StoredBlock | None = None  # which counts, whatever the head at its offset says
    extra: range = range(0)  # the directory's record, or else the journal

    @property
    def n_samples(self) -> int:
        return 0 if self.last is None else self.last.stop_sample

    @property
    def blocks_end(self) -> int:
        return self.blocks_offset if self.last is None else self.last.end

    def header(self) -> bytes:
        last = self.last or StoredBlock(0, 0)
        extra = self.extra.start, len(self.extra)
        fields = _STATE.pack(self.status, self.blocks_offset, last.offset, *extra) + last.fields()
        return _START.pack(MAGIC, VERSION) + 2 * _with_checksum(fields)

    @classmethod
    def of_header(cls, header: bytes) -> "State":
        """From the first copy that is whole, whatever the magic and the version have become."""
        for start in _START.size, _START.size + _STATE_BYTES:
            fields = header[start : start + _STATE_BYTES - _U32.size]
            if header[start : start + _STATE_BYTES] == _with_checksum(fields):
                return cls._of_fields(fields)
        raise LayoutError("it fails its checksum")

    @classmethod
    def _of_fields(cls, fields: bytes) -> "State":
        status, blocks_offset, last_offset, start, length = _STATE.unpack_from(fields)
        last = StoredBlock.of_fields(fields[_STATE.size :], last_offset) if last_offset else None
        if max(start + length, last_offset, blocks_offset) >= 1 << 62:
            raise LayoutError("it points past any file's end")
        if status > max(Status):
            raise LayoutError(f"its status is {status}")
        state = cls(Status(status), blocks_offset, last, range(start, start + length))
        if not HEADER_BYTES <= blocks_offset <= (last_offset or blocks_offset):
            raise LayoutError("its parts overlap")
        if (length or status) and start < state.blocks_end:
            raise LayoutError("its parts overlap")
        return state


def _with_checksum(state: bytes) -> bytes:
    """It covers the magic and the version, so damage to those is told from a later version."""
    return state + _U32.pack(crc32c(_START.pack(MAGIC, VERSION) + state))


def has_sound_start(header: bytes) -> bool:
    return header.startswith(_START.pack(MAGIC, VERSION))


def refuse_other_version(header: bytes, name: str) -> None:
    """For a header whose state cannot be read."""
    if header.startswith(MAGIC) and len(header) >= _START.size and not has_sound_start(header):
        raise FormatError(
            f"{name} is an archive of version {_START.unpack_from(header)[1]}; only 1 is known.",
            offset=len(MAGIC),
            remedy="Upgrade twodelta.",
        )


def require_room(records: Iterable[Record], more_names: Iterable[str] = ()) -> None:
    """For these assets and the graph, or no reader would open the file."""
    n_assets = 1 + len({*(each.name for each in records if each.marker == ASSET), *more_names})
    if n_assets > MAX_ASSETS:
        raise OptionError(f"An archive holds at most {MAX_ASSETS} assets, not {n_assets}.")


def beginning(graph_parts: Iterable[Asset], assets: Iterable[Asset]) -> Records:
    """What lies between the header and the blocks."""
    front = Records(HEADER_BYTES)
    front.add(GRAPH_PART, graph_parts)
    front.add(ASSET, assets)
    return front


def ending(
    offset: int, assets: Iterable[Asset], blocks: Sequence[StoredBlock], front: Sequence[Record]
) -> tuple[Records, range]:
    """What follows the blocks of a finalized file, and where its directory lies in that."""
    back = Records(offset)
    back.add(ASSET, assets)
    require_room([*front, *back.records])
    pieces = [_U64.pack(len(blocks)), *(block.fields() for block in blocks)]
    for record in *front, *back.records:
        pieces += _U64.pack(record.offset), record.head()
    start = back.end
    back.add(DIRECTORY, [Asset("", 0, 0, tuple(pieces))])
    return back, range(start, back.end)


def blocks_in(directory: bytes, offset: int) -> Iterator[StoredBlock]:
    """`offset` is the first one's."""
    for start in range(_U64.size, _records_start(directory), _BLOCK.size):
        block = StoredBlock.of_fields(directory[start : start + _BLOCK.size], offset)
        yield block
        offset = block.end


def records_in(directory: bytes) -> Iterator[Record]:
    at = _records_start(directory)
    while at < len(directory):
        start = at + _U64.size
        if start + _RECORD.size > len(directory):
            raise LayoutError("it ends inside an entry")
        stop = start + _head_length(directory[start : start + _RECORD.size])
        yield Record.of_head(directory[start:stop], _U64.unpack_from(directory, at)[0])
        at = stop


def _records_start(directory: bytes) -> int:
    start = _U64.size + _BLOCK.size * int.from_bytes(directory[: _U64.size], "little")
    if start > len(directory):
        raise LayoutError("it ends among its blocks")
    return start
