"""The file of a bundle whose stream is being written, and its journal.

An exception may cut any method short. What is noted here changes only after the file has, and
bytes go to fixed offsets, so the method can then simply be called again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from twodelta._containers.bundle import journal
from twodelta._containers.bundle.journal import StreamState, pack_record
from twodelta._containers.bundle.layout import DirectoryEntry, Header
from twodelta._containers.bundle.writing import AssetBlock, NewBundle, set_header
from twodelta._containers.container import ValuesBetween
from twodelta._containers.stored_annotations import assets_of
from twodelta._io.destination import Destination
from twodelta._io.location import CHUNK_BYTES
from twodelta._model.assets import Asset
from twodelta._runtime.interrupts import to_the_end

_LEAST_GAP_BYTES = 1 << 12


class _Standing(NamedTuple):
    """All that changes, as one value."""

    header: Header
    front: list[DirectoryEntry]  # of the assets in front of the stream
    stream: StreamState  # at the latest commit
    n_samples: int
    journal_end: int = 0  # counted from the stream's start, as the header's room is


def _zeros(size: int) -> Iterator[bytes]:
    for start in range(0, size, CHUNK_BYTES):
        yield bytes(min(CHUNK_BYTES, size - start))


class GrowingBundle:
    def __init__(
        self,
        destination: Destination,
        header: Header,
        front: list[DirectoryEntry],
        stream: StreamState,
        n_samples: int,
    ) -> None:
        self.destination = destination
        self._now = _Standing(header, front, stream, n_samples)
        self._values_between: ValuesBetween | None = None
        self._late: list[Asset] = []

    @property
    def stream_name(self) -> str:
        return self._now.header.stream_name

    def write_stream(self, offset: int, data: bytes) -> None:
        self._make_room(offset + len(data))
        self.destination.write_at(self._now.header.stream_offset + offset, data)

    # The journal

    def start_journal(self, values_between: ValuesBetween) -> None:
        now = self._now
        if now.header.room or not self.destination.can_cut:
            return
        self._values_between = values_between
        content = self._whole_journal()
        header = replace(now.header, room=_room_for(now.stream.n_bytes, content))
        # The header goes first, or a kill would leave zeros that passed for part of the stream.
        self.destination.write_at(0, header.pack())
        self.destination.write_at(header.stream_offset + header.room, content)
        self._now = now._replace(header=header, journal_end=header.room + len(content))

    def _additions(self, start: int, stop: int) -> Iterable[Asset]:
        assert self._values_between is not None
        return assets_of(self._values_between(start, stop)).values()

    def _whole_journal(self) -> bytes:
        """The first record is small, so that a tear is all but sure to leave the stream's end."""
        now = self._now
        values = pack_record(now.stream, self._additions(0, now.n_samples))
        return journal.MAGIC + pack_record(now.stream) + values

    def _make_room(self, n_bytes: int) -> None:
        """Move the journal, if it is in the way of that many bytes from the stream's start."""
        old = self._now
        if not 0 < old.header.room < n_bytes:
            return
        content, start = self._whole_journal(), old.header.stream_offset
        room = max(_room_for(n_bytes, content), old.journal_end + journal.END_MARK_BYTES)
        new = old._replace(header=replace(old.header, room=room), journal_end=room + len(content))
        self.destination.write_at(start + room, content)

        def switch_files() -> None:
            set_header(self.destination, new.header)
            self.destination.seek(start + old.header.room)
            self.destination.write(_zeros(old.journal_end - old.header.room))
            self._now = new

        to_the_end(switch_files)

    def commit(self, stream: StreamState, n_samples: int) -> None:
        """The stream has come this far."""
        now, end = self._now, self._now.journal_end
        if now.header.room and (stream, n_samples) != (now.stream, now.n_samples):
            record = pack_record(stream, self._additions(now.n_samples, n_samples))
            self.destination.write_at(now.header.stream_offset + end, record)
            end += len(record)
        self._now = now._replace(stream=stream, n_samples=n_samples, journal_end=end)

    # The whole file

    def replace_front(self, added: Mapping[str, Asset], stream_length: int) -> None:
        """Write the file anew, with these assets too in front of the stream."""
        old, location = self._now, self.destination.read_back()
        assets = {entry.name: added.get(entry.name) or entry.read(location) for entry in old.front}
        start = old.header.stream_offset
        stream = location.chunks(start, start + (old.journal_end or stream_length))
        self.rewrite(NewBundle({**assets, **added}.values(), old.header, self._late), stream)

    def rewrite(
        self, new: NewBundle, stream: Iterable[bytes], then: Callable[[], None] = lambda: None
    ) -> None:
        """See `Destination.rewrite`."""

        def note() -> None:
            self._now = self._now._replace(header=new.header, front=new.front_entries)
            then()

        self.destination.rewrite(new.bytes_around(stream), note)

    def finalize(self, checksum: int, late: list[Asset]) -> None:
        """At the latest commit."""
        destination, now = self.destination, self._now
        if now.header.is_finalized:
            return
        length, start = now.stream.n_bytes, now.header.stream_offset
        block = AssetBlock(late, start + length, now.front)
        header = replace(
            now.header, stream_length=length, n_samples=now.n_samples, checksum=checksum
        )
        if now.header.room:
            self._make_room(block.end - start)
        else:
            set_header(destination, header)  # or the block would pass for more of the stream
        destination.write_at(start + length, *block.pieces)
        set_header(destination, block.listed_in(header))
        if now.header.room:
            destination.cut_at(block.end)
            destination.sync()
        destination.seek(block.end)
        self._late = late
        self._now = now._replace(header=replace(block.listed_in(header), room=0), journal_end=0)


def _room_for(n_stream_bytes: int, journal_content: bytes) -> int:
    """The gap grows with both, so that all the moves together take linear time."""
    return n_stream_bytes + max(_LEAST_GAP_BYTES, n_stream_bytes // 4, len(journal_content))
