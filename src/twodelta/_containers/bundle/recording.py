"""Writing a bundle. At every moment the header points only at what is on disk.

An exception may cut any method short. What is noted here changes only after the file has, and
bytes go to fixed offsets, so the method can then simply be called again.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from twodelta._containers.bundle import journal
from twodelta._containers.bundle.journal import pack_record
from twodelta._containers.bundle.layout import (
    AssetBlock,
    DirectoryEntry,
    Header,
    NewBundle,
    StreamState,
    require_room,
)
from twodelta._containers.container import ContentsWriter, Sink, ValuesBetween
from twodelta._containers.journaling import is_overgrown, place_for_journal
from twodelta._containers.sinks import CompressionTask, FileOutput
from twodelta._containers.stored_annotations import (
    assets_of,
    is_slow_to_compress,
    remember_graph_asset,
)
from twodelta._graph.dual import DualGraph
from twodelta._io import suppressing_failures
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, LABEL_NAMES, Asset, new_compressor
from twodelta._runtime.interrupts import to_the_end


class _Standing(NamedTuple):
    """All that changes, as one value."""

    header: Header  # as of the latest commit
    front: list[DirectoryEntry]  # of the assets in front of the stream
    n_samples: int
    journal: range = range(0)  # counted from the stream's start, as the header's room is
    n_first_bytes: int = 0  # of the journal, before any later records
    has_values: bool = False  # whether that has the columns and weights


class GrowingBundle:
    """The file, and its journal."""

    def __init__(
        self, destination: Destination, header: Header, front: list[DirectoryEntry], n_samples: int
    ) -> None:
        self.destination = destination
        self._now = _Standing(header, front, n_samples)
        self._values_between: ValuesBetween | None = None
        self._late: list[Asset] = []
        self._waiting: dict[str, Asset] = {}  # in the journal, until they follow the stream

    @property
    def stream_name(self) -> str:
        return self._now.header.stream_name

    @property
    def is_cheap_to_rewrite(self) -> bool:
        """So that an asset can still go in front, where no cut can part it from the plans."""
        now = self._now
        return now.n_samples == 0 and not now.journal and self.destination.can_rewrite

    def write_stream(self, offset: int, data: bytes) -> None:
        self._make_room(offset + len(data))
        start = self._now.header.stream_offset + offset
        self.destination.write_at(start, data)
        self.destination.write_behind(range(start, start + len(data)))

    # The journal

    def start_journal(self, values_between: ValuesBetween) -> None:
        if not self._now.has_values and self.destination.can_cut:
            self._values_between = values_between
            self._write_journal(self._now.header.stream_length)

    def keep_in_journal(self, assets: Mapping[str, Asset], stream_length: int) -> None:
        if self.destination.can_cut:
            self._waiting |= assets
            self._write_journal(stream_length)

    def take_over(self, late: Mapping[str, Asset], leftovers: range, old_journal: range) -> None:
        """A resumed file gets this header, and a journal with these assets.

        Its own header needs the `leftovers` after the stream, and any journal, until then. Both
        are counted from the stream's start.
        """
        self._waiting = dict(late)
        self._write_journal(leftovers.stop, [leftovers, old_journal])

    def add_checkpoint(self, checkpoint: Asset) -> None:
        """A record adds it to the earlier ones, and only the latest outlasts the journal."""
        now = self._now
        if checkpoint.name not in self._waiting:
            front = (entry.name for entry in now.front)
            # A place is kept for label names, as it is beside columns.
            names = {*front, *self._waiting, *self._additions(0, 1), checkpoint.name, LABEL_NAMES}
            require_room(len(names))
        self._waiting[checkpoint.name] = checkpoint
        if not now.journal or is_overgrown(len(now.journal), now.n_first_bytes):
            self._write_journal(now.header.stream_length)
        else:
            self._now = now._replace(journal=self._append(now.header.stream, [checkpoint]))

    def _additions(self, start: int, stop: int) -> dict[str, Asset]:
        return {} if self._values_between is None else assets_of(self._values_between(start, stop))

    def _append(self, stream: StreamState, additions: Iterable[Asset]) -> range:
        """Returns where the journal lies with that record."""
        record, place = pack_record(stream, additions), self._now.journal
        self.destination.write_at(self._now.header.stream_offset + place.stop, *record)
        return range(place.start, place.stop + sum(map(len, record)))

    def _make_room(self, n_bytes: int) -> None:
        """Move the journal, if it is in the way of that many bytes from the stream's start."""
        if 0 < self._now.header.room < n_bytes:
            self._write_journal(n_bytes)

    def _write_journal(self, past: int, outdated: Sequence[range] = ()) -> None:
        """Anew. Its first record is small, so that a tear is all but sure to leave that.

        What it makes `outdated` is then zeroed or cut off. By default that is the old journal.
        """
        old, destination = self._now, self.destination
        stream, start = old.header.stream, old.header.stream_offset
        assets = self._waiting | self._additions(0, old.n_samples)
        content = [journal.MAGIC, *pack_record(stream), *pack_record(stream, assets.values())]
        n_bytes = sum(map(len, content))
        outdated = outdated or [old.journal]
        taken = range(outdated[-1].start, outdated[-1].stop + journal.END_MARK_BYTES)
        room = place_for_journal(n_bytes, range(past), taken)
        header, place = replace(old.header, room=room), range(room, room + n_bytes)
        destination.write_at(start + room, *content)

        def switch_journals() -> None:
            if any(outdated):
                destination.set_header(header.pack())
            else:
                destination.write_at(0, header.pack())
            destination.cut_at(start + place.stop)
            for part in outdated:
                if part.start < room:
                    destination.zero(range(start + part.start, start + part.stop))
            has_values = self._values_between is not None
            self._now = _Standing(header, old.front, old.n_samples, place, n_bytes, has_values)

        to_the_end(switch_journals)

    def commit(self, stream: StreamState, checksum: int, n_samples: int) -> None:
        """The stream has come this far. The header is written last, and is what counts."""
        now, place = self._now, self._now.journal
        if (stream, n_samples) == (now.header.stream, now.n_samples):
            return
        if place:
            place = self._append(stream, self._additions(now.n_samples, n_samples).values())
        header = now.header.as_far_as(stream, checksum)
        self.destination.write_at(0, header.pack())
        self._now = now._replace(header=header, n_samples=n_samples, journal=place)
        if is_overgrown(len(place), now.n_first_bytes):
            self._write_journal(stream.n_bytes)

    # The whole file

    def replace_front(self, added: Mapping[str, Asset], stream_length: int) -> None:
        """Write the file anew, with these assets too in front of the stream."""
        old, location = self._now, self.destination.read_back()
        assets = {entry.name: added.get(entry.name) or entry.read(location) for entry in old.front}
        start = old.header.stream_offset
        stream = location.chunks(start, start + (old.journal.stop or stream_length))
        self.rewrite(NewBundle({**assets, **added}.values(), old.header, self._late), stream)

    def rewrite(
        self, new: NewBundle, stream: Iterable[bytes], then: Callable[[], None] = lambda: None
    ) -> None:
        """See `Destination.rewrite`."""

        def note() -> None:
            self._now = self._now._replace(header=new.header, front=new.front_entries)
            then()

        self.destination.rewrite(new.bytes_around(stream), note)

    def finalize(self, last: Mapping[str, Asset]) -> None:
        """At the latest commit. These follow the stream, with any others that the journal has."""
        destination, now = self.destination, self._now
        if now.header.is_finalized:
            return
        waiting = (asset for name, asset in self._waiting.items() if name not in last)
        start, late = now.header.stream_offset, [*last.values(), *waiting]
        block = AssetBlock(late, start + now.header.stream_length, now.front)
        header = block.listed_in(replace(now.header, n_samples=now.n_samples, room=0))
        self._make_room(block.end - start)
        destination.write_at(start + header.stream_length, *block.pieces)
        destination.set_header(header.pack())
        if now.journal:
            destination.cut_at(block.end)
            destination.sync()
        destination.seek(block.end)
        self._late = late
        self._now = _Standing(header, now.front, now.n_samples)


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
        self.keeps_checkpoints = file.destination.can_cut and file.stream_name == "ben"

    def store_now(self, annotations: Annotations) -> bool:
        file = self._file
        if not file.is_cheap_to_rewrite or file.stream_name != "ben":
            file.keep_in_journal(assets_of(annotations), self._output.n_bytes)
            return False
        file.replace_front(assets_of(annotations), self._output.n_bytes)
        return True

    def keep_with_plans(self, values_between: ValuesBetween) -> None:
        self._file.start_journal(values_between)

    def commit(self, n_samples: int) -> None:
        output = self._output
        self._file.commit(StreamState(output.n_bytes, output.tail), output.checksum, n_samples)
        if self._compression is not None and self._compression.task.is_done:
            self.shrink()

    def store_checkpoint(self, checkpoint: Asset) -> None:
        self._file.add_checkpoint(checkpoint)

    def finalize(self, annotations: Annotations) -> None:
        self._file.finalize(assets_of(annotations))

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
