"""What can be found in a bundle whose header or directory is damaged or was never written."""

import contextlib
import json
import lzma
import struct
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from twodelta._containers import bare
from twodelta._containers.ben import Extent
from twodelta._containers.bundle import layout
from twodelta._containers.bundle.journal import MAGIC, Journal, end_before_zeros
from twodelta._containers.bundle.layout import (
    HEADER_BYTES,
    MAX_ASSETS,
    MAX_DIRECTORY_BYTES,
    STREAM_OFFSET_AT,
    DirectoryEntry,
    FrontDirectory,
    check_seal,
    seal_length,
    unpack_leading_directory,
)
from twodelta._containers.bundle.reading import SOUND_DIRECTORY, Bundle, assets_at
from twodelta._containers.container import Contents
from twodelta._containers.encoding import BANNER_BYTES, BY_BANNER
from twodelta._containers.stream import DamageReporter, OnTear, Stream
from twodelta._io import xz
from twodelta._io.location import Location
from twodelta._model import assets
from twodelta._model.assets import Asset
from twodelta.errors import FormatError, TruncatedError

_WINDOW_BYTES = 1 << 20
# The top half of the first asset's length, and the length of its checksum.
_MARK, _MARK_AT = struct.pack("<II", 0, 4), 24
_MOST_TRIED = 64  # since trying one may mean reading much of the file
_MAX_LOOSE_ASSETS = 200


class _FoundDirectory(NamedTuple):
    offset: int  # of its seal, if it has one
    entries: dict[str, DirectoryEntry]
    is_damaged: bool = False


def _offsets_of(location: Location, mark: bytes) -> Iterator[int]:
    """From the end backwards."""
    size = location.size or 0
    for start in reversed(range(HEADER_BYTES, size, _WINDOW_BYTES)):
        window = location.read(start, min(_WINDOW_BYTES + len(mark) - 1, size - start))
        stop = len(window)
        while (found := window.rfind(mark, 0, stop)) >= 0:
            yield start + found
            stop = found + len(mark) - 1


def _sound_directories(location: Location) -> list[_FoundDirectory]:
    """The latest first."""
    found, n_tried = [], 0
    for offset in _offsets_of(location, _MARK):
        start = offset - _MARK_AT
        if start < HEADER_BYTES or not _may_be_directory(location.read(start, _MARK_AT), start):
            continue
        data = location.read(start, min(MAX_DIRECTORY_BYTES, (location.size or 0) - start))
        with contextlib.suppress(ValueError, struct.error):
            directory = _directory_at(location, start, data)
            if _is_of_this_file(directory, location):
                found.append(directory)
        n_tried += 1
        if n_tried == _MOST_TRIED:
            break
    return found


def _directory_at(location: Location, start: int, data: bytes) -> _FoundDirectory:
    entries, length = unpack_leading_directory(data)
    offset = start - seal_length(location, start)
    try:
        check_seal(location, start, data[:length])
        return _FoundDirectory(offset, entries)
    except ValueError:  # its assets are worth having, if under a wrong name
        return _FoundDirectory(offset, entries, is_damaged=True)


def _may_be_directory(head: bytes, offset: int) -> bool:
    count, _, _, n_name, zero, first_offset, _ = struct.unpack("<IHHHHQI", head)
    return (
        bool(0 < count <= MAX_ASSETS and n_name and not zero)
        and HEADER_BYTES <= first_offset <= offset
    )


def _is_of_this_file(directory: _FoundDirectory, location: Location) -> bool:
    """And not of another bundle that lies inside it or after it, whose offsets lead elsewhere."""
    entries = directory.entries.values()
    last = max(entries, key=lambda entry: entry.offset + entry.length)
    end = last.offset + last.length
    if end > directory.offset or any(entry.offset < HEADER_BYTES for entry in entries):
        return False
    return end == directory.offset or _passes_checksum(last, location)


def _passes_checksum(entry: DirectoryEntry, location: Location) -> bool:
    return entry.checksum == location.checksum(entry.offset, entry.offset + entry.length)


def _latest_journal(location: Location, stream_start: int) -> Journal | None:
    offsets = _offsets_of(location, MAGIC)
    for _, offset in zip(range(_MOST_TRIED), offsets, strict=False):
        with contextlib.suppress(FormatError):
            found = Journal.read(location, offset)
            if found is not None and stream_start + found.stream.n_bytes <= offset:
                return found
    return None


class _Parts(NamedTuple):
    start: int  # of the stream
    stop: int
    entries: Mapping[str, DirectoryEntry] | None
    journal: Journal | None
    has_doubtful_names: bool = False


def _with_found_directories(location: Location, parts: _Parts, is_finalized: bool) -> _Parts:
    found = _sound_directories(location)
    later = [each for each in reversed(found) if each.offset > parts.start]
    if later:
        return _with_later_directories(location, parts, later, is_finalized)
    if parts.entries == {} and not parts.journal:  # a directory of no assets has only its seal
        ends = _offsets_of(location, layout.SEALED_EMPTY_DIRECTORY)
        return parts._replace(stop=min([parts.stop, *(end for end in ends if end > parts.start)]))
    if found and parts.entries is None:
        return parts._replace(entries=found[0].entries, has_doubtful_names=found[0].is_damaged)
    return parts


def _with_later_directories(
    location: Location, parts: _Parts, later: list[_FoundDirectory], is_finalized: bool
) -> _Parts:
    """Those after the stream, in order, show where it ends and were written after any journal."""
    entries, stop = dict(parts.entries or {}), later[0].offset
    if is_finalized or any(
        parts.stop <= offset < stop for offset in _offsets_of(location, layout.MAGIC)
    ):
        stop = min(stop, parts.stop)  # or else the header may be behind the stream
    # They may be of a like bundle that follows this one, so each entry has to prove itself.
    listed = (
        entry
        for each in later
        for entry in each.entries.values()
        if not (each.is_damaged and entries and entry.offset < parts.start)
    )
    for entry in dict.fromkeys(listed):
        known = entries.get(entry.name)
        if not _passes_checksum(entry, location):
            entries.setdefault(entry.name, entry)  # to be reported as damaged
            continue
        if entry.offset >= parts.start:
            stop = min(stop, entry.offset)
        # An asset that replaces another is appended, and so lies after it.
        if known is None or entry.offset >= known.offset or not _passes_checksum(known, location):
            entries[entry.name] = entry
    return _Parts(parts.start, stop, entries, None, any(each.is_damaged for each in later))


class DamagedBundle(Contents):
    def __init__(self, location: Location, on_damage: Callable[[FormatError], None]) -> None:
        self._bundle: Bundle | None = None
        try:
            self._bundle = bundle = Bundle(location, OnTear.REFUSE, on_damage)
        except TruncatedError:
            raise
        except FormatError as error:
            on_damage(error)
            stream_name, start = _find_stream(location, error)
            front = FrontDirectory.find(location, start)
            journal = _latest_journal(location, start)
            parts = _Parts(start, location.size or 0, front.entries if front else None, journal)
        else:
            stream_name, extent = bundle.stream_name, bundle.extent
            entries = bundle.entries if bundle.has_directory else None
            parts = _Parts(extent.start, extent.stop or 0, entries, bundle.journal)
            self.checksum, self.is_finalized = bundle.checksum, bundle.is_finalized
            self.n_samples, self.n_when_closed = bundle.n_samples, bundle.n_when_closed
            self.end, self.stray, self.lost = bundle.end, bundle.stray, bundle.lost
        super().__init__(location, stream_name)
        if self._may_have_other_directory():
            parts = _with_found_directories(location, parts, self.is_finalized)
        if self._bundle is None and (parts.entries is None or parts.has_doubtful_names):
            self.lost = [SOUND_DIRECTORY]
        self._extent = self._extent_of(parts, on_damage)
        if parts.entries is not None:
            self._assets = assets_at(self._read_asset, parts.entries, parts.journal)
        else:
            loose = loose_assets(location, parts.start)
            self._assets = {**loose, **assets_at(self._read_asset, {}, parts.journal)}
            if loose:
                on_damage(FormatError(f"With no directory, {', '.join(loose)} were named anew."))

    def _read_asset(self, entry: DirectoryEntry) -> Asset:
        return entry.read(self.location)

    def _may_have_other_directory(self) -> bool:
        bundle = self._bundle
        if bundle is not None and self.location.is_live:  # its writer may cut it as it is searched
            return False
        if bundle is None or bundle.has_bad_directory or bundle.is_cut or bundle.stray:
            return True
        if bundle.journal is not None:  # which has all, and any among its zeros is out of date
            return False
        return not bundle.is_finalized or not bundle.header.directory_offset

    def _extent_of(self, parts: _Parts, on_damage: Callable[[FormatError], None]) -> Extent:
        stop, last_count, bundle, journal = parts.stop, None, self._bundle, parts.journal
        size = self.location.size or 0
        if bundle is not None and stop == bundle.extent.stop:
            last_count = bundle.extent.last_count
        elif journal is not None:
            length, tail = journal.stream
            stop, last_count = parts.start + length, tail[:length]
        if journal is not None and not (bundle and (bundle.has_hole or self.location.is_live)):
            unrecorded = end_before_zeros(self.location, stop, journal.offset) - stop
            if unrecorded and journal.is_damaged:
                stop, last_count = stop + unrecorded, None
                if bundle is not None and bundle.checksum is not None:
                    stop, last_count = parts.start + bundle.header.stream_length, bundle.header.tail
                self.lost = [*self.lost, "the later values of its columns"]
                on_damage(FormatError("The columns stop at that record, and the plans go on."))
            elif unrecorded:
                problem = f"The last {unrecorded:,} bytes of plans have no columns, and are left."
                on_damage(FormatError(problem))
        elif bundle and not bundle.is_finalized and stop == bundle.end < size:
            on_damage(
                FormatError(f"The last {size - stop:,} bytes have no checksum, and are left.")
            )
        has_assets_alone = self._bundle is not None and self._bundle.n_samples == 0
        on_tear = OnTear.IGNORE if has_assets_alone and parts.start == stop else OnTear.REFUSE
        damage = DamageReporter(self.location.name, on_tear)
        return Extent(self.location, parts.start, stop, damage, last_count=last_count)

    def open_stream(self) -> Stream:
        return bare.stream_in(self._extent, self.stream_name)

    def verify_checksum(self) -> None:
        if self._bundle is not None:
            self._bundle.verify_checksum()
            return
        claimed = int.from_bytes(self.location.read(layout.CHECKSUM_AT, 4), "little")
        if claimed != self.location.checksum(self._extent.start, self._extent.stop):
            raise FormatError(f"No checksum that is left in {self.location.name} fits its plans.")

    @property
    def assets(self) -> Mapping[str, Asset]:
        return self._assets


def _find_stream(location: Location, header_error: FormatError) -> tuple[str, int]:
    """Its codec and its offset, in a bundle whose header cannot be trusted."""
    size = location.size or 0
    # The header's own word comes first, since an XBEN stream's banner cannot be searched for.
    claimed = int.from_bytes(location.read(STREAM_OFFSET_AT, 8), "little")
    if HEADER_BYTES <= claimed <= size - BANNER_BYTES:
        head = location.read(claimed, BANNER_BYTES)
        for name, container in bare.BY_NAME.items():
            if container.matches(head):
                return name, claimed
    for start in range(HEADER_BYTES, size, _WINDOW_BYTES):
        window = location.read(start, min(_WINDOW_BYTES + BANNER_BYTES, size - start))
        found = [window.index(banner) for banner in BY_BANNER if banner in window]
        if found:
            return "ben", start + min(found)
    raise FormatError(f"{header_error.problem} No stream was found in it.")


def loose_assets(location: Location, stop: int) -> dict[str, Asset]:
    """What lies between the header and byte `stop`, as binary-ensemble leaves it when killed.

    Names are lost, so content decides. A graph and a node permutation are known by their keys, and
    a lone other JSON value is taken for the metadata. Anything else is kept as recovered-N.
    """
    data = location.read(HEADER_BYTES, min(max(stop - HEADER_BYTES, 0), assets.MAX_BYTES))
    contents: list[bytes] = []
    likely_names: list[str | None] = []
    while data and len(contents) < _MAX_LOOSE_ASSETS:
        content, value, data = _split_first(data)
        contents.append(content)
        likely_names.append(_likely_name(value))
    found = {}
    for number, (content, likely) in enumerate(zip(contents, likely_names, strict=True), 1):
        if likely is None:
            name = f"recovered-{number}.bin"
        elif likely_names.count(likely) > 1:
            name = f"recovered-{number}.json"
        else:
            name = likely
        found[name] = Asset.of(name, content, is_json=likely is not None)
    return found


def _likely_name(value: object) -> str | None:
    """Of an asset with this JSON value. None stands for one that is not JSON."""
    if isinstance(value, dict) and "nodes" in value and "adjacency" in value:
        return assets.GRAPH
    if isinstance(value, dict) and "node_permutation_old_to_new" in value:
        return assets.PERMUTATION
    return None if value is None else assets.METADATA


def _split_first(data: bytes) -> tuple[bytes, object, bytes]:
    """The content of the asset that `data` starts with, its JSON value if any, and the rest."""
    if data.startswith(xz.MAGIC):
        decoder = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=xz.MAX_DICTIONARY)
        try:
            content = decoder.decompress(data, assets.MAX_BYTES // 2)
        except lzma.LZMAError:
            pass
        else:
            if decoder.eof:
                value, _ = _leading_json(content)
                return content, value, decoder.unused_data
    next_xz = data.find(xz.MAGIC, 1)
    end = len(data) if next_xz < 0 else next_xz
    value, length = _leading_json(data[:end])
    if length:
        end = length
    return data[:end], value, data[end:]


def _leading_json(data: bytes) -> tuple[object, int]:
    """The object or list that `data` starts with, and its length in bytes; or None and 0."""
    if not data.startswith((b"{", b"[")):
        return None, 0
    text = data.decode(errors="surrogateescape")
    try:
        value, length = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None, 0
    return value, len(text[:length].encode(errors="surrogateescape"))
