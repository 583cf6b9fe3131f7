"""Going on with a bundle, from its end or from an earlier sample.

The stream and the assets in front of it stay where they are. All other assets move to a new journal
past the file's end, and one write of the header then switches from the old file to the new.
"""

from dataclasses import replace

from twodelta._containers import bare
from twodelta._containers.bundle import journal
from twodelta._containers.bundle.journal import end_before_zeros, pack_record
from twodelta._containers.bundle.layout import FrontDirectory, NewBundle, StreamState
from twodelta._containers.bundle.reading import Bundle
from twodelta._containers.bundle.recording import BundleWriter, GrowingBundle
from twodelta._containers.bundle.salvage import loose_assets
from twodelta._containers.container import Rewind
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.sinks import FileOutput
from twodelta._containers.stored_annotations import assets_of, is_of_samples
from twodelta._containers.stream import StreamEnd
from twodelta._io.destination import CutBytes, Destination
from twodelta._kernels.crc32c import crc32c
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, IS_XZ, Asset


class ResumedBundleWriter(BundleWriter):
    """The file is left unfinalized, and ends at its last whole frame or where it is rewound to.

    All that can be refused is read here, and only `begin` changes the file.
    """

    def __init__(
        self,
        destination: Destination,
        bundle: Bundle,
        encoding: EncodingOptions,
        new: Annotations,
        to: Rewind | None = None,
    ) -> None:
        location, start = bundle.location, bundle.extent.start
        end = bundle.stream().end() if to is None else to.end
        self._bundle, self._end, self._graph = bundle, end.offset, new.graph
        self._outdated = _outdated_parts(bundle, end)
        self._cut_bytes = _bytes_to_save(destination, bundle, self._outdated[0], to)
        self._is_clear = self._is_ready = False

        # With no plans there is nothing to copy, and then assets can be left out.
        self._front = _front_to_keep(bundle) if end.n_samples else None
        staying = self._front.entries if self._front else {}
        grown = bundle.journal.assets if bundle.journal else {}
        moving = [
            name
            for name in bundle.assets
            if name in grown or staying.get(name) != bundle.entries[name]
        ]
        if to is not None and end.n_samples == 0:
            moving = [name for name in moving if not is_of_samples(name)]
        assets = bundle.assets
        self._moving: dict[str, Asset] = {name: assets[name] for name in moving}
        if not bundle.has_directory:
            self._moving = loose_assets(location, start) | self._moving
        self._moving |= assets_of(new, quickly=self._front is None)

        stream = _state_at(bundle, end)
        crc = bundle.checksum_before(end.offset - len(stream.tail)) if stream.n_bytes else 0
        header = bundle.header.unfinalized().as_far_as(stream, crc32c(stream.tail, crc))
        if self._front is not None:
            offset = self._front.offset
            header = replace(header, directory_offset=offset, directory_length=start - offset)
        self._resumed = header
        file = GrowingBundle(destination, header, list(staying.values()), end.n_samples)
        output = FileOutput(destination, file.write_stream, stream.n_bytes, crc, stream.tail)
        super().__init__(file, output, bare.resumed_sink(output, encoding, end))

    def store_now(self, annotations: Annotations) -> bool:
        if self._is_ready:
            return super().store_now(annotations)
        self._moving |= assets_of(annotations)
        return True

    def begin(self) -> None:
        if self._is_ready:
            return
        self._cut_bytes.save()
        if self._front is None:
            self._copy()
        else:
            self._go_on_in_place()

    def _copy(self) -> None:
        self.compress_graph(self._moving.get(GRAPH), self._graph)
        new = NewBundle(self._moving.values(), self._resumed)
        stream = self._bundle.location.chunks(self._bundle.extent.start, self._end)
        self._file.rewrite(new, stream, then=self._note_ready)

    def _go_on_in_place(self) -> None:
        bundle, start = self._bundle, self._bundle.extent.start
        graph = None if GRAPH in self._moving else bundle.entries.get(GRAPH)
        # A kill came before it was compressed. That takes a copy, which a short run is worth.
        if graph is not None and not graph.flags & IS_XZ and self._end - start < graph.length:
            self.compress_graph(bundle.assets[GRAPH], None)
        self._clear_the_end()
        self._file.take_over(self._moving, *self._outdated)
        self._note_ready()

    def _clear_the_end(self) -> None:
        """So that what the header says stays true while a journal is written further on."""
        bundle, destination = self._bundle, self._file.destination
        if self._is_clear:
            return
        if _has_open_end(bundle):
            destination.set_header(self._resumed.pack())
        destination.cut_at(self._end if _has_open_end(bundle) else bundle.end)
        self._is_clear = True

    def _note_ready(self) -> None:
        self._is_ready, self._moving = True, {}


def _has_open_end(bundle: Bundle) -> bool:
    """Whether bytes that are added to the file might be taken for its stream or its directory."""
    return bundle.journal is None and (bundle.is_cut or not bundle.is_finalized)


def _front_to_keep(bundle: Bundle) -> FrontDirectory | None:
    """None if it has to be copied: it has no directory that a growing stream would leave alone, or
    no header could say what it has lost until a journal does."""
    start = bundle.extent.start
    has_lost = bundle.lost or (bundle.n_when_closed or 0) > bundle.stream().count()
    if has_lost or bundle.header.stream_offset != start:
        return None
    front = FrontDirectory.find(bundle.location, start)
    if front is None or not front.entries.keys() <= bundle.entries.keys():
        return None
    return None if _has_open_end(bundle) and front.entries != bundle.entries else front


def _state_at(bundle: Bundle, end: StreamEnd) -> StreamState:
    n_bytes = end.offset - bundle.extent.start
    if end.n_samples and bundle.stream().variant.has_counts:
        return StreamState(n_bytes, end.last_count.to_bytes(2, "big"))
    n_tail = min(n_bytes, 2)
    return StreamState(n_bytes, bundle.location.read(end.offset - n_tail, n_tail))


def _outdated_parts(bundle: Bundle, end: StreamEnd) -> tuple[range, range]:
    """What follows that end, and its journal; both counted from the stream's start."""
    start, old = bundle.extent.start, bundle.journal
    if old is None:
        stop = end.offset if _has_open_end(bundle) else bundle.end
        return range(end.offset - start, stop - start), range(0)
    stop = end_before_zeros(bundle.location, end.offset, old.offset)
    return range(end.offset - start, stop - start), range(old.offset - start, old.end - start)


def _bytes_to_save(
    destination: Destination, bundle: Bundle, leftovers: range, to: Rewind | None
) -> CutBytes:
    location, start, size = bundle.location, bundle.extent.start, bundle.location.size or 0
    first, values = start + leftovers.start, b""
    if to is not None and to.end.n_samples == 0:
        return CutBytes(destination, location, range(size))
    if to is not None:
        last = _state_at(bundle, bundle.stream().end())
        values = b"".join([journal.MAGIC, *pack_record(last, assets_of(to.later).values())])
        if location.read(first - 2, 2) != _state_at(bundle, to.end).tail:
            first -= 2  # the count that is lowered
    if bundle.journal is not None:
        # With plans whose values the kill kept from the journal, and a torn record.
        parts = [range(first, start + leftovers.stop), range(bundle.end, size)]
    elif _has_open_end(bundle):  # with what is left of any later assets
        parts = [range(first, size)]
    else:
        parts = [range(first, bundle.extent.stop or 0), bundle.stray]
    return CutBytes(destination, location, *parts, values=values)
