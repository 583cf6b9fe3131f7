"""A bundle opened to be read: its header, its directory, and where its stream lies."""

import struct
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from twodelta._containers import bare
from twodelta._containers.ben import Extent
from twodelta._containers.bundle.journal import Journal, end_before_zeros, find_hole, is_left_over
from twodelta._containers.bundle.layout import (
    HEADER_BYTES,
    MAX_DIRECTORY_BYTES,
    OFFSETS,
    SEAL_BYTES,
    DirectoryEntry,
    FrontDirectory,
    Header,
    StreamState,
    check_seal,
    pack_directory,
    unpack_directory,
)
from twodelta._containers.container import LATE_ASSETS, AssetInfo, Contents
from twodelta._containers.encoding import BANNER_BYTES
from twodelta._containers.stream import DamageReporter, OnTear, Stream, repair_command
from twodelta._io.location import Location, changed_error
from twodelta._kernels.crc32c import crc32c
from twodelta._model.assets import IS_XZ, Asset
from twodelta._model.lazy import Lazy, LazyMapping
from twodelta._runtime.warn import warn
from twodelta.errors import FormatError, TruncatedError

SOUND_DIRECTORY = "its sound directory, so an asset may be missing or misnamed"


def assets_at(
    read: Callable[[DirectoryEntry], Asset],
    entries: Mapping[str, DirectoryEntry],
    journal: Journal | None = None,
) -> Mapping[str, Asset]:
    listed = {name: Lazy(partial(read, entry)) for name, entry in entries.items()}
    return LazyMapping({**listed, **(journal.assets if journal else {})})


class Bundle(Contents):
    """Unless tears are refused, a file cut short loses what lay past the cut.

    `on_damage` is told of a tear that is refused, and of a bad directory, in place of an error.
    """

    def __init__(
        self,
        location: Location,
        on_tear: OnTear = OnTear.REFUSE,
        on_damage: Callable[[FormatError], None] | None = None,
    ) -> None:
        self.location, self._name = location, location.name
        self._on_tear, self._on_damage = on_tear, on_damage
        location.make_seekable()
        while True:  # for as long as a writer moves its parts meanwhile
            header = location.fresh_head(HEADER_BYTES)
            try:
                self._read_layout(header)
                if location.head(HEADER_BYTES)[OFFSETS] == header[OFFSETS]:
                    break
            except FormatError:
                if (location.fresh_head(HEADER_BYTES), location.size) == (header, self._size):
                    raise
        super().__init__(location, self.header.stream_name)
        self.n_samples, self.checksum = self.header.n_samples, self.header.checksum
        self.is_finalized = self.header.is_finalized

    def _read_layout(self, header: bytes) -> None:
        self._packed_header, self._size = header, self.location.size or 0
        self.is_cut = self.has_hole = self.has_bad_directory = False
        self._is_sound: bool | None = None
        self._checksum_before: tuple[int, int] | None = None
        self.header = stated = Header.unpack(header, self._name)
        self.n_when_closed = stated.n_samples
        self.journal = self._read_journal()
        self.extent = self._find_stream()
        entries = self._read_directory()
        if entries is None and (front := FrontDirectory.find(self.location, self.extent.start)):
            entries = front.entries
        self.has_directory = entries is not None
        self.entries = entries or {}
        self.end = self._find_end()
        self.stray = self._find_stray()
        self.lost = self._find_lost(stated)

    def _read_journal(self) -> Journal | None:
        header = self.header
        if not header.room:
            return None
        offset = header.stream_offset + header.room
        journal = Journal.read(self.location, offset)
        if journal is not None and journal.stream.n_bytes > header.room:
            problem = f"The journal of {self._name} is damaged: it lies inside the stream."
            raise FormatError(problem, offset=journal.offset)
        is_behind = header.checksum is not None and (not journal or journal.stream < header.stream)
        if is_behind and self.location.is_live:  # so the header has changed since it was read
            raise changed_error(self._name)
        if is_behind or (journal and journal.is_torn and not self.location.is_live):
            fault = "is damaged in" if journal and journal.is_damaged else "ends inside"
            at = journal.end if journal else min(offset, self._size)
            self._note_tear(f"{self._name} {fault} a record of its columns, at byte {at:,}.", at)
        return journal

    def _find_lost(self, stated: Header) -> list[str]:
        if not self.is_cut and not self.has_bad_directory:
            return []
        if stated.room and not (self.journal and self.journal.has_its_start):
            return ["its journal, with any columns, weights or names of districts"]
        stop, committed = self.extent.stop or 0, stated.stream_offset + stated.stream_length
        if (
            self.has_hole
            and end_before_zeros(self.location, stop, min(committed, self._size)) > stop
        ):
            return [f"the plans after the zeros at byte {stop:,}"]
        after_stream = stated.directory_offset - stated.stream_offset - stated.stream_length
        has_lost_directory = stated.directory_offset + stated.directory_length > self._size
        if self.has_bad_directory and (after_stream > SEAL_BYTES or not self.has_directory):
            return [SOUND_DIRECTORY]
        return [LATE_ASSETS] if after_stream > SEAL_BYTES and has_lost_directory else []

    def _find_hole(self, start: int) -> int | None:
        """Where the zeros before a journal begin, if they come sooner than any record says.

        A power cut can leave a file so, as can copying it while it is written.
        """
        location = self.location
        if not self.header.room or location.is_live or start > self._size:
            return None
        stream = self._committed()
        stop = self._size if stream is None else min(self._size, start + stream.n_bytes)
        hole = find_hole(location, start, stop)
        if hole is not None or stop - start < 2:
            return hole
        should_end_in_zeros = stream is not None and not any(stream.tail)
        if not should_end_in_zeros and not any(location.read(stop - 2, 2)):
            return end_before_zeros(location, max(start, stop - 32), stop)
        return None

    def _find_end(self) -> int:
        """Of the last of its parts."""
        ends = [HEADER_BYTES, self.extent.stop or 0]
        if not self.header.is_finalized:  # a kill may come between its banner and its first commit
            ends.append(self.extent.start + BANNER_BYTES)
        ends += [entry.offset + entry.length for entry in self.entries.values()]
        if self.header.directory_offset:
            ends.append(self.header.directory_offset + self.header.directory_length)
        if self.journal is not None:
            ends.append(self.journal.end)
        return min(max(ends), self._size)

    def _find_stray(self) -> range:
        """Not what a writer is at work on, or what a kill left of that as it closed the file."""
        location, rest = self.location, range(self.end, self._size)
        if not rest or location.is_live or self.is_cut or self.has_bad_directory:
            return range(0)
        if not self.header.is_finalized or is_left_over(location, self.end):
            return range(0)
        directory = pack_directory(list(self.entries.values()))
        if len(rest) <= len(directory) and directory.startswith(location.read(self.end, len(rest))):
            return range(0)
        return rest

    def _is_there(self, what: str, offset: int, length: int) -> bool:
        """Whether the file has these bytes. If it should, that counts as a tear."""
        if length and offset < HEADER_BYTES:
            raise FormatError(f"In {self._name}, {what} overlaps the header.", offset=offset)
        if offset + length <= self._size:
            return True
        if self.location.is_live and not self.header.is_finalized:
            return False  # its writer has not got that far
        problem = f"{self._name} ends at byte {self._size:,}, before the end of {what}."
        self._note_tear(problem, self._size)
        return False

    def _note_tear(self, problem: str, offset: int) -> None:
        self.is_cut = True
        if self._on_tear is OnTear.WARN:
            warn(problem)
        elif self._on_tear is OnTear.REFUSE:
            remedy = f"Read the rest with `recover=True`. To save it: {repair_command(self._name)}"
            self._report(TruncatedError(problem, offset=offset, remedy=remedy))

    def _report(self, error: FormatError) -> None:
        if self._on_damage is None:
            raise error from None
        self._on_damage(error)

    def _find_stream(self) -> Extent:
        header, on_tear = self.header, self._on_tear
        # A writer killed before its stream began has not said where that would be.
        start = header.stream_offset or self._size
        is_whole = self._is_there("its stream", start, header.stream_length)
        if (hole := self._find_hole(start)) is not None:
            self.header, self.has_hole = header.unfinalized(), True
            self._note_tear(f"The stream of {self._name} breaks off at byte {hole:,}.", hole)
            return Extent(self.location, start, hole, DamageReporter(self._name, OnTear.IGNORE))
        if not header.is_finalized and is_whole and (stream := self._committed()) is not None:
            if header.checksum is not None and stream != header.stream:
                self._matches_checksum()  # now, before an earlier count is pinned among those bytes
            length, tail = stream
            damage = DamageReporter(self._name, on_tear if length else OnTear.IGNORE)
            return Extent(self.location, start, start + length, damage, last_count=tail[:length])
        if header.is_finalized and is_whole:
            if header.stream_length == header.n_samples == 0:  # a bundle of assets alone
                start, on_tear = header.stream_offset or HEADER_BYTES, OnTear.IGNORE
            damage = DamageReporter(self._name, on_tear)
            stop = start + header.stream_length
            return Extent(self.location, start, stop, damage, header.n_samples)
        self.header = header.unfinalized()
        start, stop = min(start, self._size), self._size
        if header.directory_offset >= start:
            stop = min(stop, header.directory_offset)
        # An empty stream is one that its writer was killed just too soon to begin.
        if self.location.is_live or (is_whole and start == stop):
            on_tear = OnTear.IGNORE
        return Extent(self.location, start, stop, DamageReporter(self._name, on_tear))

    def _committed(self) -> StreamState | None:
        """How far an unfinalized stream has come, with its columns; if anything says."""
        recorded = self.journal.stream if self.journal else None
        if self.header.checksum is None:
            return recorded
        return min(self.header.stream, recorded or self.header.stream)

    def _read_directory(self) -> dict[str, DirectoryEntry] | None:
        offset, length = self.header.directory_offset, self.header.directory_length
        if not offset or not self._is_there("its directory", offset, length):
            return None
        try:
            if length > MAX_DIRECTORY_BYTES:
                raise ValueError(f"it claims {length:,} bytes")
            directory = self.location.read(offset, length)
            entries = unpack_directory(directory)
            check_seal(self.location, offset, directory)
        except (ValueError, struct.error) as error:
            self.has_bad_directory = True
            reason = "it ends inside an entry" if isinstance(error, struct.error) else error
            problem = f"The directory of {self._name} is damaged: {reason}."
            remedy = f"Try: {repair_command(self._name)}"
            self._report(FormatError(problem, offset=offset, remedy=remedy))
            return None
        return {
            name: entry
            for name, entry in entries.items()
            if self._is_there(f"the asset {name!r}", entry.offset, entry.length)
        }

    def open_stream(self) -> Stream:
        return bare.stream_in(self.extent, self.stream_name)

    def checksum_before(self, stop: int) -> int:
        """Of its stream up to that byte. The latest is kept, since a resume needs it again."""
        if self._checksum_before is None or self._checksum_before[0] != stop:
            self._checksum_before = stop, self.location.checksum(self.header.stream_offset, stop)
        return self._checksum_before[1]

    def _matches_checksum(self) -> bool:
        if self._is_sound is None:
            header, n_tail = self.header, min(self.header.stream_length, 2)
            stop = header.stream_offset + header.stream_length - n_tail
            found = self.checksum_before(stop)
            tail = self.location.read(stop, n_tail) if header.is_finalized else header.stream.tail
            self._is_sound = crc32c(tail, found) == header.checksum
        return self._is_sound

    def verify_checksum(self) -> None:
        start = self.extent.start
        if self.checksum is not None and not self._matches_checksum():
            command = repair_command(self._name)
            raise FormatError(
                f"The stream of {self._name} fails its checksum, so some of its plans are wrong.",
                offset=start,
                sample=0,
                remedy=f"Restore it from a copy, or see what can be read with: {command}",
            )
        self.location.furthest = start  # the real work is still to come

    @property
    def assets(self) -> Mapping[str, Asset]:
        return assets_at(self._read_asset, self.entries, self.journal)

    def _read_asset(self, entry: DirectoryEntry) -> Asset:
        try:
            return entry.read(self.location)
        except FormatError:
            # A resume moves those that follow the stream.
            if self.location.has_other_head(self._packed_header, HEADER_BYTES):
                raise changed_error(self._name) from None
            raise

    def list_assets(self) -> Iterator[AssetInfo]:
        grown = self.journal.assets if self.journal else {}
        for name in self.assets:
            if name in grown:
                yield AssetInfo(name, grown[name].n_bytes, bool(grown[name].flags & IS_XZ))
            else:
                entry = self.entries[name]
                yield AssetInfo(name, entry.length, bool(entry.flags & IS_XZ))
