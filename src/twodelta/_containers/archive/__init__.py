""".tda: plans coded against their graph, in blocks, with all that a bundle holds."""

from collections.abc import Callable, Collection, Sequence

from twodelta._containers.archive import editing, layout, recording, stored_graph
from twodelta._containers.archive.reading import Archive
from twodelta._containers.archive.salvage import DamagedArchive
from twodelta._containers.container import Container, Contents, ContentsWriter
from twodelta._containers.damage import OnTear
from twodelta._containers.encoding import Encoding
from twodelta._containers.stream import StreamEnd
from twodelta._graph.dual import DualGraph
from twodelta._io.destination import Destination
from twodelta._io.location import Location
from twodelta._model.annotations import KINDS, Annotations
from twodelta._model.assets import Asset
from twodelta.errors import FormatError


class ArchiveContainer(Container):
    name = "tda"
    noun = "archive"
    magics = (layout.MAGIC[:4],)  # so that repair can get past damage in the rest
    holds = KINDS
    max_assets = layout.MAX_ASSETS
    options = frozenset({"threads"})
    needs_graph = needs_seeking = reads_with_threads = outlasts_its_magic = True

    def open(self, location: Location, on_tear: OnTear) -> Contents:
        return Archive(location, on_tear)

    def salvage(self, location: Location, on_damage: Callable[[FormatError], None]) -> Contents:
        return DamagedArchive(location, on_damage)

    def check_graph(self, graph: DualGraph) -> None:
        stored_graph.parts_of(graph)

    def create(
        self, destination: Destination, encoding: Encoding, annotations: Annotations
    ) -> ContentsWriter:
        return recording.create(destination, encoding.threads, annotations)

    def resume(
        self,
        destination: Destination,
        contents: Contents,
        end: StreamEnd,
        encoding: Encoding,
        annotations: Annotations,
    ) -> ContentsWriter:
        assert isinstance(contents, Archive)
        return recording.ResumedArchiveWriter(destination, contents, encoding.threads, annotations)

    def change_assets(
        self,
        destination: Destination,
        contents: Contents,
        added: Sequence[Asset] = (),
        removed: Collection[str] = (),
    ) -> None:
        assert isinstance(contents, Archive)
        editing.change_assets(destination, contents, added, removed)


ARCHIVE = ArchiveContainer()
