""".tda: plans coded against their graph, in blocks, with all that a bundle holds."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from twodelta._containers.archive import layout
from twodelta._containers.archive.layout import State, Status
from twodelta._containers.archive.reading import Archive
from twodelta._containers.archive.recording import ArchiveWriter
from twodelta._containers.archive.resuming import ResumedArchiveWriter, end_after
from twodelta._containers.archive.salvage import DamagedArchive
from twodelta._containers.archive.stored_graph import EDGES, edges_in, parts_of
from twodelta._containers.container import Container, Contents, ContentsWriter, Rewind
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.stored_annotations import annotations_in, assets_but_graph
from twodelta._containers.stream import OnTear, StreamEnd
from twodelta._graph.dual import DualGraph
from twodelta._io.destination import CutBytes, Destination
from twodelta._io.location import Location
from twodelta._io.pieces import Piece
from twodelta._model.annotations import KINDS, Annotations
from twodelta._model.assets import GRAPH, Asset
from twodelta.errors import FormatError, OptionError


class _ChangeableArchive(Archive):
    def resume(
        self, destination: Destination, encoding: EncodingOptions, added: Annotations
    ) -> ContentsWriter:
        return ResumedArchiveWriter(destination, self, encoding.threads or 1, added)

    def end_after(self, n_samples: int) -> StreamEnd:
        return end_after(self, n_samples)

    def rewind(
        self, destination: Destination, encoding: EncodingOptions, added: Annotations, to: Rewind
    ) -> ContentsWriter:
        return ResumedArchiveWriter(destination, self, encoding.threads or 1, added, to)

    def change_assets(
        self, destination: Destination, added: Sequence[Asset], removed: Collection[str]
    ) -> None:
        """The file is written anew, so that no old bytes stay in it."""
        if GRAPH in removed:
            raise OptionError(f"The plans of {destination.name} cannot be read without its graph.")
        new = {asset.name: asset for asset in added}
        parts = self.graph_parts
        if GRAPH in new:
            parts = self._parts_of_new_graph(new.pop(GRAPH))
        kept = {name: self.assets[name] for name in self.asset_records if name not in removed}
        late_names = {*self.late_names(), *new}
        assets = kept | new
        ARCHIVE.check_room(1 + len(assets))
        early = [asset for name, asset in assets.items() if name not in late_names]
        late = [asset for name, asset in assets.items() if name in late_names]
        CutBytes(destination, self.location, self.stray).save()
        destination.rewrite(self._rewritten(list(parts.values()), early, late))

    def _parts_of_new_graph(self, asset: Asset) -> Mapping[str, Asset]:
        name = self.location.name
        graph = annotations_in({GRAPH: asset}, name).graph
        assert graph is not None
        parts = parts_of(graph)
        if parts[EDGES].stored != self.graph_parts[EDGES].stored:
            raise OptionError(
                f"The plans of {name} are coded against its graph's edges, and this one's differ. "
                "To change them, convert it to a new archive on the new graph."
            )
        return parts

    def _rewritten(
        self, graph_parts: list[Asset], early: list[Asset], late: list[Asset]
    ) -> Iterator[Piece]:
        front = layout.beginning(graph_parts, early)
        shift = front.end - self.state.blocks_offset
        blocks = [each._replace(offset=each.offset + shift) for each in self.blocks]
        state = State(Status.FINALIZED, front.end, blocks[-1] if blocks else None)
        ending, directory = layout.ending(state.blocks_end, late, blocks, front.records)
        yield state._replace(extra=directory).header()
        yield from front.pieces
        for old, block in zip(self.blocks, blocks, strict=True):
            yield block.head()
            yield from self.location.chunks(old.body_offset, old.end)
        yield from ending.pieces


class ArchiveContainer(Container):
    name = "tda"
    noun = "archive"
    magics = (layout.MAGIC[:4],)  # so that repair can get past damage in the rest
    holds = KINDS
    max_assets = layout.MAX_ASSETS
    options = frozenset({"threads"})
    needs_graph = needs_seeking = reads_with_threads = outlasts_its_magic = True

    def open(self, location: Location, on_tear: OnTear) -> Contents:
        return _ChangeableArchive(location, on_tear)

    def salvage(self, location: Location, on_damage: Callable[[FormatError], None]) -> Contents:
        return DamagedArchive(location, on_damage)

    def check_graph(self, graph: DualGraph) -> None:
        parts_of(graph)

    def create(
        self, destination: Destination, encoding: EncodingOptions, annotations: Annotations
    ) -> ContentsWriter:
        assert annotations.graph is not None
        parts = parts_of(annotations.graph)
        front = layout.beginning(parts.values(), assets_but_graph(annotations).values())
        state = State(Status.UNFINALIZED, front.end)
        destination.write_at(0, state.header(), *front.pieces)
        edges = edges_in(parts, destination.name)
        return ArchiveWriter(destination, state, front.records, edges, encoding.threads or 1)


ARCHIVE = ArchiveContainer()
