"""An archive opened to be read: its header, and its directory or else its journal."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import partial

from twodelta._containers.archive import layout
from twodelta._containers.archive.edges import EdgeGraph
from twodelta._containers.archive.layout import (
    HEADER_BYTES,
    LayoutError,
    Readable,
    Record,
    State,
    Status,
    StoredBlock,
)
from twodelta._containers.archive.stored_graph import (
    MAX_COLUMNS,
    GraphReader,
    edges_in,
    is_stored_in,
)
from twodelta._containers.archive.stream import ArchiveStream
from twodelta._containers.container import LATE_ASSETS, AssetInfo, Contents
from twodelta._containers.stream import DamageReporter, OnTear, Stream, repair_command
from twodelta._graph.dual import DualGraph
from twodelta._graph.json_writing import to_json
from twodelta._io.location import Location, changed_error
from twodelta._kernels.crc32c import crc32c
from twodelta._model.assets import GRAPH, IS_XZ, MAX_BYTES, Asset
from twodelta._model.lazy import Lazy, LazyMapping
from twodelta._runtime.forks import cached_property
from twodelta.errors import FormatError, TruncatedError


class ArchiveContents(Contents):
    """What its records and blocks come to, however they were found.

    The graph is listed as the asset graph.json, which is made only if that is read.
    """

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
            return Asset(name, record.type, record.flags, (bytes(self.grown[name]),))
        return self.read_record(record)

    @property
    def graph_parts(self) -> Mapping[str, Asset]:
        records = self.graph_records.items()
        return LazyMapping({name: Lazy(partial(self.read_record, each)) for name, each in records})

    @cached_property
    def edges(self) -> EdgeGraph:
        return edges_in(self.graph_parts, self.location.name)

    def read_graph(self) -> DualGraph:
        return GraphReader(self.graph_parts, self.location.name).graph(self.assets)

    def _graph_as_asset(self) -> Asset:
        graph = self.annotations.graph
        assert graph is not None
        return Asset.of(GRAPH, to_json(graph), compress=False)

    @property
    def assets(self) -> Mapping[str, Asset]:
        graph = {GRAPH: Lazy(self._graph_as_asset)} if self.graph_records else {}
        others = {name: Lazy(partial(self._read_asset, name)) for name in self.asset_records}
        return LazyMapping(graph | others)

    def checksum_of_asset(self, name: str) -> int | None:
        if name != GRAPH or not (parts := self.graph_records):
            return super().checksum_of_asset(name)
        return crc32c(b"".join(parts[each].checksum.to_bytes(4) for each in sorted(parts)))

    def old_checksum(self) -> int | None:
        """It covered only the last block."""
        return crc32c(self.blocks[-1].fields()) if self.blocks else self.checksum

    def list_assets(self) -> Iterator[AssetInfo]:
        if self.graph_records:
            yield AssetInfo(GRAPH, sum(part.length for part in self.graph_records.values()), True)
        for name, record in self.asset_records.items():
            length = len(self.grown[name]) if name in self.grown else record.length
            yield AssetInfo(name, length, bool(record.flags & IS_XZ))

    def holds_graph(self, graph: DualGraph, *, may_dump: bool = False) -> bool:
        return False  # its ids and edges are quick to read

    def has_source_of(self, graph: DualGraph) -> bool:
        return is_stored_in(graph, self.graph_parts)

    def open_stream(self) -> Stream:
        return ArchiveStream(
            self.location, self.blocks, lambda: self.edges, self.threads, self.has_changed
        )

    def has_changed(self) -> bool:
        """Whether a writer is known to have changed the file since it was opened."""
        return False


class _Window:
    """Bytes that are fetched at once, and then read in many small pieces."""

    def __init__(self, location: Location, part: range) -> None:
        self.name, self._start = location.name, part.start
        stop = min(part.stop, location.size or 0)
        self._data = location.read(part.start, max(0, stop - part.start))

    def read(self, offset: int, size: int) -> bytes:
        return self._data[offset - self._start : offset - self._start + size]


class Archive(ArchiveContents):
    """Unless tears are refused, a file cut short loses the block and the records past the cut."""

    def __init__(self, location: Location, on_tear: OnTear) -> None:
        super().__init__(location)
        self._name, self._on_tear = location.name, on_tear
        location.make_seekable()
        location.reads_ahead = False
        while True:
            self._header = location.fresh_head(HEADER_BYTES)
            try:
                self._read_layout()
                if not self._has_moved_on():
                    break
            except FormatError:
                # A writer leaves alone what the header points to, until it has changed the header.
                if not self.has_changed():
                    raise
        if self.is_cut:
            self._note_tear()

    def has_changed(self) -> bool:
        return self.location.has_other_head(self._header, HEADER_BYTES)

    def _has_moved_on(self) -> bool:
        """Whether a writer has left the journal that was just read, and may have used its place."""
        if not self.has_changed():
            return False
        with contextlib.suppress(LayoutError):
            now = State.of_header(self.location.head(HEADER_BYTES))
            return self.is_cut or now.extra.start != self.state.extra.start
        return True

    def _read_layout(self) -> None:
        self._forget_records()
        self._size = self.location.size or 0
        self._directory: bytes | None = None
        self.state = state = self._read_state()
        self._last, self._has_read_journals_assets = state.last, False
        self.end = max(state.blocks_end, state.extra.stop)
        self.is_cut = self._size < self.end
        self.is_finalized = state.status is not Status.UNFINALIZED and not self.is_cut
        if self.is_finalized:
            self._read_directory()
        else:
            self._read_without_directory()
        self.n_when_closed = None if state.status is Status.UNFINALIZED else state.n_samples
        if self.is_cut:
            return
        self.n_samples = state.n_samples
        if state.status is Status.FINALIZED and not self.location.is_live:
            self.stray = range(self.end, self._size)

    @cached_property
    def checksum(self) -> int:  # type: ignore[override]
        """Each block's fields have that of its body."""
        return crc32c(b"".join(block.fields() for block in self.blocks))

    def _damage(self, what: str, offset: int, problem: object) -> FormatError:
        return FormatError(
            f"{what} of {self._name} is damaged at byte {offset:,}: {problem}.",
            offset=offset,
            remedy=f"Try: {repair_command(self._name)}",
        )

    def _read_state(self) -> State:
        header = self._header
        try:
            state = State.of_header(header)
        except LayoutError as error:
            layout.refuse_other_version(header, self._name)
            if len(header) < HEADER_BYTES:
                raise self._cut_too_soon("its header") from None
            raise self._damage("The header", 12, error) from None
        if not layout.has_sound_start(header):
            raise self._damage("The header", 0, f"it starts with {header[:12]!r}")
        if self._size < state.blocks_offset:
            raise self._cut_too_soon("its graph and first assets")
        return state

    def _cut_too_soon(self, inside: str) -> TruncatedError:
        return TruncatedError(
            f"{self._name} ends inside {inside}.",
            offset=self._size,
            sample=0,
            remedy="It holds no plans. Start it again with mode 'a' and recover=True.",
        )

    def _note_tear(self) -> None:
        state, n_samples = self.state, self.blocks[-1].stop_sample if self.blocks else 0
        late = (
            state.extra
            if self.n_when_closed is None
            else range(state.blocks_end, state.extra.start)
        )
        if late and self._size < late.stop and not self._has_read_journals_assets:
            self.lost = [LATE_ASSETS]
        problem = (
            f"{self._name} ends at byte {self._size:,} of {self.end:,}. Assets past that, such as "
            "columns, weights and names of labels that came late, are lost. The cut comes after "
            f"{n_samples:,} whole samples of its {self.state.n_samples:,}."
        )
        DamageReporter(self._name, self._on_tear).cut_short(problem, self._size, n_samples)

    def _read_directory(self) -> None:
        extra = self.state.extra
        try:
            record = layout.read_head(self.location, extra.start, extra.stop)
            if not isinstance(record, Record) or record.marker != layout.DIRECTORY:
                raise LayoutError("another record is in its place")
            if record.end != extra.stop:
                raise LayoutError("its length is not the one in the header")
            self._directory = record.read(self.location).stored
            for listed in layout.records_in(self._directory):
                if listed.end > extra.start:
                    raise LayoutError(f"it has {listed.name!r} past its own start")
                self._note(listed)
        except FormatError:
            raise self._damage("The directory", extra.start, "it fails its checksum") from None
        except EOFError:
            raise self._damage("The directory", extra.start, "it is too short") from None
        except LayoutError as error:
            raise self._damage("The directory", extra.start, error) from None

    def _read_without_directory(self) -> None:
        state = self.state
        self._read_records(range(HEADER_BYTES, state.blocks_offset), is_journal=False)
        if state.status is Status.UNFINALIZED:
            self._read_records(state.extra, is_journal=True)
        else:
            self._read_records(range(state.blocks_end, state.extra.start), is_journal=False)

    def _read_records(self, part: range, *, is_journal: bool) -> None:
        source = _Window(self.location, part) if is_journal else self.location
        for record in self._walk(part, source):
            try:
                if not isinstance(record, Record):
                    raise LayoutError("a block is in its place")
                content = record.read(source).stored if is_journal else None
                self._has_read_journals_assets |= record.marker == layout.ADDITION
                if record.marker != layout.COMMIT or content is None:
                    self._note(record, content)
                elif self.is_cut:  # later plans have lost their columns and weights
                    self._last = layout.block_of_commit(content)
            except LayoutError as error:
                raise self._damage("A record", record.offset, error) from None

    def _walk(self, part: range, source: Readable | None = None) -> Iterator[StoredBlock | Record]:
        """Those that fill these bytes, up to any cut."""
        offset, stop = part.start, min(part.stop, self._size)
        while offset < stop:
            try:
                found = layout.read_head(source or self.location, offset, stop)
                if found.end > stop:
                    raise EOFError
            except EOFError:
                if stop < part.stop:
                    return
                raise self._damage("The layout", offset, "its parts overlap") from None
            except LayoutError as error:
                raise self._damage("A block or record", offset, error) from None
            yield found
            offset = found.end

    def _walk_blocks(self) -> list[StoredBlock | Record]:
        last = self._last
        if last is None:
            return []
        earlier = list(self._walk(range(self.state.blocks_offset, last.offset)))
        return [*earlier, last] if last.end <= self._size else earlier

    @cached_property
    def blocks(self) -> list[StoredBlock]:
        state = self.state
        try:
            if self._directory is None:
                found = self._walk_blocks()
            else:
                found = list(layout.blocks_in(self._directory, state.blocks_offset))
            blocks = _in_unbroken_order(found)
            if not self.is_cut and blocks[-1:] != ([state.last] if state.last else []):
                raise LayoutError("the last is not the one in the header")
        except LayoutError as error:
            raise self._damage("The list of blocks", state.blocks_offset, error) from None
        return blocks

    def front_records(self) -> list[Record]:
        """Those before the blocks, even if later ones replace them."""
        found = self._walk(range(HEADER_BYTES, self.state.blocks_offset))
        return [each for each in found if isinstance(each, Record)]

    def late_names(self) -> list[str]:
        """Of the assets that lie after the blocks."""
        records = self.asset_records.values()
        return [each.name for each in records if each.offset >= self.state.blocks_offset]

    def read_record(self, record: Record) -> Asset:
        try:
            return record.read(self.location)
        except FormatError:
            if self.has_changed():  # a resume moves the later records
                raise changed_error(self._name) from None
            raise

    def check_spare_copies(self) -> None:
        """What only repair would need."""
        if self.location.is_live:
            return
        if self._header != self.state.header():
            raise self._damage("The header", 12, "its two copies differ")
        if self._directory is None:
            return
        records = list(layout.records_in(self._directory))
        found = list(self._walk(range(HEADER_BYTES, self.state.extra.start)))
        if set(found) != {*self.blocks, *records}:
            raise self._damage("The directory", self.state.extra.start, "the file differs")
        for record in records:
            if record.marker == layout.ASSET and record != self.asset_records[record.name]:
                self.read_record(record)  # which a later one replaces

    def check_layout(self) -> None:
        self.check_spare_copies()
        graph = self.annotations.graph
        if graph is not None:  # whose columns are otherwise parsed only when they are used
            for name in graph.columns:
                graph.values(name)
            for name in graph.edge_columns:
                graph.edge_column(name)


def _in_unbroken_order(found: list[StoredBlock | Record]) -> list[StoredBlock]:
    blocks, n_samples = [], 0
    for block in found:
        if not isinstance(block, StoredBlock) or block.first_sample != n_samples:
            raise LayoutError(f"the one at byte {block.offset:,} is not of sample {n_samples:,} on")
        blocks.append(block)
        n_samples = block.stop_sample
    return blocks
