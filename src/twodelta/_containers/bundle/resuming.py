"""Resuming a bundle with a BEN stream: it is left unfinalized, and ends at its last whole frame."""

from dataclasses import replace

from twodelta._containers import bare
from twodelta._containers.bundle.growing import GrowingBundle
from twodelta._containers.bundle.journal import StreamState, end_before_zeros
from twodelta._containers.bundle.layout import FrontDirectory, crc_of
from twodelta._containers.bundle.reading import Bundle
from twodelta._containers.bundle.recording import BundleWriter
from twodelta._containers.bundle.salvage import loose_assets
from twodelta._containers.bundle.writing import NewBundle, set_header
from twodelta._containers.cutting import CutBytes
from twodelta._containers.encoding import Encoding
from twodelta._containers.sinks import FileOutput
from twodelta._containers.stored_annotations import assets_of
from twodelta._containers.stream import StreamEnd
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, IS_XZ


class ResumedBundleWriter(BundleWriter):
    """All that can be refused is read here, and only `begin` changes the file."""

    def __init__(
        self,
        destination: Destination,
        bundle: Bundle,
        end: StreamEnd,
        encoding: Encoding,
        annotations: Annotations,
    ) -> None:
        location, start = bundle.location, bundle.extent.start
        self._bundle, self._end, self._graph = bundle, end.offset, annotations.graph
        self._cut_bytes = CutBytes(destination, location, *_bytes_to_save(bundle, end))
        added = assets_of(annotations, quickly=True)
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
        crc = crc_of(location.chunks(start, count_offset))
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
        set_header(destination, self._header)
        destination.cut_at(self._end)
        set_header(destination, self._header.unfinalized())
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
