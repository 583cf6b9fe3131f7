"""Writing a bundle, new or resumed. At every moment the header points only at what is on disk.

An exception may cut any method short. What is noted here changes only after the file has, and
bytes go to fixed offsets, so the method can then simply be called again.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from twodelta._containers import bare
from twodelta._containers.bundle import journal
from twodelta._containers.bundle.journal import StreamState, end_before_zeros, pack_record
from twodelta._containers.bundle.layout import (
    AssetBlock,
    DirectoryEntry,
    FrontDirectory,
    Header,
    NewBundle,
)
from twodelta._containers.bundle.reading import Bundle
from twodelta._containers.bundle.salvage import loose_assets
from twodelta._containers.container import ContentsWriter, Sink, ValuesBetween
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.sinks import CompressionTask, FileOutput
from twodelta._containers.stored_annotations import (
    assets_of,
    is_slow_to_compress,
    remember_graph_asset,
)
from twodelta._containers.stream import StreamEnd
from twodelta._graph.dual import DualGraph
from twodelta._io import suppressing_failures
from twodelta._io.destination import CutBytes, Destination
from twodelta._io.location import CHUNK_BYTES
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, IS_XZ, Asset, new_compressor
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
    """The file, and its journal."""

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
            self.destination.set_header(new.header.pack())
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
            destination.set_header(header.pack())  # or the block would pass for more of the stream
        destination.write_at(start + length, *block.pieces)
        destination.set_header(block.listed_in(header).pack())
        if now.header.room:
            destination.cut_at(block.end)
            destination.sync()
        destination.seek(block.end)
        self._late = late
        self._now = now._replace(header=replace(block.listed_in(header), room=0), journal_end=0)


def _room_for(n_stream_bytes: int, journal_content: bytes) -> int:
    """The gap grows with both, so that all the moves together take linear time."""
    return n_stream_bytes + max(_LEAST_GAP_BYTES, n_stream_bytes // 4, len(journal_content))


class _GraphCompression:
    def __init__(self, plain: Asset, graph: DualGraph | None) -> None:
        self._plain, self._graph = plain, graph
        self.task = CompressionTask(new_compressor(), plain.stored, True)

    def result(self) -> Asset:
        asset = self._plain.compressed(self.task.result())
        if self._graph is not None:
            remember_graph_asset(self._graph, asset)
        return asset


class BundleWriter(ContentsWriter):
    def __init__(self, file: GrowingBundle, output: FileOutput, sink: Sink) -> None:
        super().__init__(sink)
        self._file, self._output = file, output
        self._compression: _GraphCompression | None = None

    def store_now(self, annotations: Annotations) -> bool:
        """They go in front of the stream, so the file is written anew."""
        if not self._file.destination.can_rewrite or self._file.stream_name != "ben":
            return False
        self._file.replace_front(assets_of(annotations), self._output.n_bytes)
        return True

    def keep_with_plans(self, values_between: ValuesBetween) -> None:
        self._file.start_journal(values_between)

    def commit(self, n_samples: int) -> None:
        self._file.commit(StreamState(self._output.n_bytes, self._output.tail), n_samples)
        if self._compression is not None and self._compression.task.is_done:
            self.shrink()

    def finalize(self, annotations: Annotations) -> None:
        self._file.finalize(self._output.checksum, list(assets_of(annotations).values()))

    def compress_graph(self, stored: Asset | None, graph: DualGraph | None) -> None:
        """A large graph is stored plain at first, so that the run need not wait for xz."""
        if stored is not None and is_slow_to_compress(stored) and self._compression is None:
            self._compression = _GraphCompression(stored, graph)

    def shrink(self) -> None:
        if self._compression is None:
            return
        compressed = self._compression.result()
        self._compression = None
        if self._file.destination.can_rewrite:
            with suppressing_failures():  # with no room for a copy, the plain graph will do
                self._file.replace_front({GRAPH: compressed}, self._output.n_bytes)

    def stop(self) -> None:
        if self._compression is not None:
            self._compression.task.cancel()
        self._compression = None


class ResumedBundleWriter(BundleWriter):
    """The file is left unfinalized, and ends at its last whole frame.

    All that can be refused is read here, and only `begin` changes the file.
    """

    def __init__(
        self, destination: Destination, bundle: Bundle, encoding: EncodingOptions, new: Annotations
    ) -> None:
        location, start, end = bundle.location, bundle.extent.start, bundle.stream().end()
        self._bundle, self._end, self._graph = bundle, end.offset, new.graph
        self._cut_bytes = CutBytes(destination, location, *_bytes_to_save(bundle, end))
        added = assets_of(new, quickly=True)
        if not bundle.has_directory:
            added = loose_assets(location, start) | added

        # It goes on in place if all its assets lie in front of its stream, and are listed there.
        front = FrontDirectory.find(location, start)
        header, entries = bundle.header, list(bundle.entries.values())
        stays = not added and bundle.journal is None and header.stream_offset == start
        self._assets = None
        if stays and front is not None and front.entries == bundle.entries:
            length = start - front.offset
            header = replace(header, directory_offset=front.offset, directory_length=length)
        else:
            self._assets = {**bundle.assets, **added}
        self._header, self._is_ready = header, False

        count_offset = max(start, end.offset - 2)
        crc = location.checksum(start, count_offset)
        stream = StreamState(
            end.offset - start, location.read(count_offset, end.offset - count_offset)
        )
        file = GrowingBundle(destination, header.unfinalized(), entries, stream, end.n_samples)
        output = FileOutput(destination, file.write_stream, stream.n_bytes, crc, stream.tail)
        super().__init__(file, output, bare.resumed_sink(output, encoding, end))

    def store_now(self, annotations: Annotations) -> bool:
        if self._assets is not None:  # the file is about to be written anew in any case
            self._assets |= assets_of(annotations)
            return True
        self.begin()
        return super().store_now(annotations)

    def begin(self) -> None:
        if self._is_ready:
            return
        self._cut_bytes.save()
        bundle, destination = self._bundle, self._file.destination
        if self._assets is not None:
            self.compress_graph(self._assets.get(GRAPH), self._graph)
            new = NewBundle(self._assets.values(), self._header.unfinalized())
            stream = bundle.location.chunks(bundle.extent.start, self._end)
            self._file.rewrite(new, stream, then=self._note_ready)
            return
        if GRAPH in bundle.entries and not bundle.entries[GRAPH].flags & IS_XZ:
            self.compress_graph(bundle.assets[GRAPH], None)  # a kill came before that was done
        # The header points to the front directory before the one at the end is cut off.
        destination.set_header(self._header.pack())
        destination.cut_at(self._end)
        destination.set_header(self._header.unfinalized().pack())
        self._note_ready()

    def _note_ready(self) -> None:
        self._is_ready = True
        self._assets = None


def _bytes_to_save(bundle: Bundle, end: StreamEnd) -> list[range]:
    location = bundle.location
    size = location.size or 0
    if bundle.journal is not None:
        # Plans whose values the kill kept from the journal, and a torn record.
        unrecorded = end_before_zeros(location, end.offset, bundle.journal.offset)
        return [range(end.offset, unrecorded), range(bundle.end, size)]
    if bundle.is_cut:  # what a cut has left of the assets after the stream goes too
        return [range(end.offset, size)]
    return [range(end.offset, bundle.extent.stop or 0), bundle.stray]
