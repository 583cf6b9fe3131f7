"""What an archive's records and blocks come to, however they were found."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import partial

from twodelta._containers.archive import layout
from twodelta._containers.archive.edges import EdgeGraph
from twodelta._containers.archive.layout import LayoutError, Record, StoredBlock
from twodelta._containers.archive.stored_graph import MAX_COLUMNS, GraphReader, edges_in
from twodelta._containers.archive.stream import ArchiveStream
from twodelta._containers.container import AssetInfo, Contents
from twodelta._containers.stored_annotations import annotations_in, graph_asset
from twodelta._containers.stream import Stream
from twodelta._graph.dual import DualGraph
from twodelta._io.location import Location
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, IS_XZ, MAX_BYTES, Asset
from twodelta._model.lazy import Lazy, LazyMapping
from twodelta._runtime.forks import cached_property


class ArchiveContents(Contents):
    """The graph is listed as the asset graph.json, which is made only if that is read."""

    def __init__(self, location: Location) -> None:
        super().__init__(location, "tda")
        self._forget_records()

    def _forget_records(self) -> None:
        self.graph_records: dict[str, Record] = {}
        self.asset_records: dict[str, Record] = {}
        self.grown: dict[str, bytearray] = {}  # the content of the journal's assets

    @property
    @abstractmethod
    def blocks(self) -> list[StoredBlock]: ...

    def _note(self, record: Record, content: bytes | None = None) -> None:
        """Records come in the file's order. `content` is given for those of a journal."""
        name = record.name
        if record.marker == layout.GRAPH_PART:
            self.graph_records[name] = record
        elif record.marker == layout.ASSET and name != GRAPH:
            self.asset_records[name] = record
            self.grown.pop(name, None)
            if content is not None:
                self.grown[name] = bytearray(content)
        elif record.marker == layout.ADDITION and content is not None and name in self.grown:
            self.grown[name] += content
        else:
            raise LayoutError(f"the record {name!r} has no place there")
        if (
            len(self.asset_records) >= layout.MAX_ASSETS
            or len(self.graph_records) > MAX_COLUMNS + 4
        ):
            raise LayoutError("it has more than the limit of 256 assets or 2^16 columns")
        if len(self.grown.get(name, b"")) > MAX_BYTES:
            raise LayoutError(f"the asset {name!r} is over the limit of 1 GiB")

    def take_records_of(self, other: "ArchiveContents") -> None:
        self.graph_records, self.asset_records = other.graph_records, other.asset_records
        self.grown = other.grown

    def read_record(self, record: Record) -> Asset:
        return record.read(self.location)

    def _read_asset(self, name: str) -> Asset:
        record = self.asset_records[name]
        if name in self.grown:
            return Asset(name, record.type, record.flags, bytes(self.grown[name]))
        return self.read_record(record)

    @property
    def graph_parts(self) -> Mapping[str, Asset]:
        records = self.graph_records.items()
        return LazyMapping({name: Lazy(partial(self.read_record, each)) for name, each in records})

    @cached_property
    def edges(self) -> EdgeGraph:
        return edges_in(self.graph_parts, self.location.name)

    def _read_graph(self) -> DualGraph:
        return GraphReader(self.graph_parts, self.location.name).graph(self.assets)

    def _graph_as_asset(self) -> Asset:
        graph = self.annotations.graph
        assert graph is not None
        return graph_asset(graph, quickly=True)

    @property
    def assets(self) -> Mapping[str, Asset]:
        graph = {GRAPH: Lazy(self._graph_as_asset)} if self.graph_records else {}
        others = {name: Lazy(partial(self._read_asset, name)) for name in self.asset_records}
        return LazyMapping(graph | others)

    def list_assets(self) -> Iterator[AssetInfo]:
        if self.graph_records:
            yield AssetInfo(GRAPH, sum(part.length for part in self.graph_records.values()), True)
        for name, record in self.asset_records.items():
            length = len(self.grown[name]) if name in self.grown else record.length
            yield AssetInfo(name, length, bool(record.flags & IS_XZ))

    @cached_property
    def annotations(self) -> Annotations:
        return annotations_in(self.assets, self.location.name, self.n_samples, self._read_graph)

    def holds_graph(self, graph: DualGraph, *, may_dump: bool = False) -> bool:
        return False  # its ids and edges are quick to read

    def open_stream(self) -> Stream:
        return ArchiveStream(self.location, self.blocks, lambda: self.edges, self.threads)
