"""An archive's writer, for a new file or one that is resumed."""

from twodelta._containers.archive import layout
from twodelta._containers.archive.growing import GrowingArchive
from twodelta._containers.archive.layout import State, Status
from twodelta._containers.archive.reading import Archive
from twodelta._containers.archive.sink import ArchiveSink
from twodelta._containers.archive.stored_graph import edges_in, parts_of
from twodelta._containers.archive.stream import ArchiveStream
from twodelta._containers.container import ContentsWriter, ValuesBetween
from twodelta._containers.cutting import CutBytes
from twodelta._containers.stored_annotations import assets_but_graph
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations


class ArchiveWriter(ContentsWriter):
    def __init__(self, destination: Destination, file: GrowingArchive, sink: ArchiveSink) -> None:
        super().__init__(sink)
        self._destination, self._file = destination, file

    def store_now(self, annotations: Annotations) -> bool:
        if self._file.last_block and not self._destination.can_cut:  # a journal would stay
            return False
        self.begin()
        self._file.store(assets_but_graph(annotations))
        return True

    def keep_with_plans(self, values_between: ValuesBetween) -> None:
        self._file.keep_with_plans(values_between)

    def commit(self, n_samples: int) -> None:
        self._file.commit()

    def finalize(self, n_samples: int, annotations: Annotations) -> None:
        self._file.finalize(assets_but_graph(annotations))


def create(destination: Destination, threads: int, annotations: Annotations) -> ArchiveWriter:
    assert annotations.graph is not None
    parts = parts_of(annotations.graph)
    front = layout.beginning(parts.values(), assets_but_graph(annotations).values())
    state = State(Status.UNFINALIZED, front.end)
    destination.write_at(0, state.header(), *front.pieces)
    file = GrowingArchive(destination, state, front.records)
    sink = ArchiveSink(file, edges_in(parts, destination.name), threads)
    return ArchiveWriter(destination, file, sink)


class ResumedArchiveWriter(ArchiveWriter):
    """All that can be refused is read here, and only `begin` changes the file."""

    def __init__(
        self, destination: Destination, archive: Archive, threads: int, annotations: Annotations
    ) -> None:
        blocks, size = archive.blocks, archive.location.size or 0
        state = archive.state._replace(last=blocks[-1] if blocks else None)
        late = {name: archive.assets[name] for name in archive.late_names()}
        late |= assets_but_graph(annotations)
        unread = range(state.blocks_end, size) if archive.is_cut else archive.stray
        self._cut_bytes = CutBytes(destination, archive.location, unread)
        self._present, self._is_ready = archive.state, False
        file = GrowingArchive(destination, state, archive.front_records(), blocks, late)
        sink, stream = ArchiveSink(file, archive.edges, threads), archive.stream()
        assert isinstance(stream, ArchiveStream)
        if blocks:
            last = blocks[-1]
            sink.resume(len(blocks) - 1, last, stream.body_of(last), stream.decode(last))
        super().__init__(destination, file, sink)

    def begin(self) -> None:
        if not self._is_ready:
            self._cut_bytes.save()
            if self._present.status is Status.FINALIZED:  # or the journal would be stray bytes
                leaving = self._present._replace(status=Status.FINALIZED_WITH_LEFTOVERS)
                self._destination.write_at(0, leaving.header())
            self._file.reopen()
            self._is_ready = True
