"""A damaged archive, searched for the blocks and records that are still sound."""

import contextlib
import re
from collections.abc import Callable, Iterator

from twodelta._containers.archive import layout
from twodelta._containers.archive.layout import (
    HEADER_BYTES,
    LayoutError,
    Record,
    State,
    Status,
    StoredBlock,
)
from twodelta._containers.archive.reading import Archive, ArchiveContents
from twodelta._containers.archive.stored_graph import EDGES, GraphReader, edges_in, parts_of
from twodelta._containers.stream import OnTear, Stream
from twodelta._graph.dual import DualGraph
from twodelta._io.location import CHUNK_BYTES, Location
from twodelta.errors import FormatError, OptionError


class DamagedArchive(ArchiveContents):
    """The header and the directory are believed where they are sound. Every block and record also
    describes itself, so the rest is found without them."""

    checksum = 0  # every block has one, so no plan that is saved is in doubt

    def __init__(self, location: Location, on_damage: Callable[[FormatError], None]) -> None:
        super().__init__(location)
        self._on_damage, self._size = on_damage, location.size or 0
        self._found: dict[int, StoredBlock] = {}  # by offset
        self._has_directory = False
        if self._read_as_usual():
            return
        header = location.head(HEADER_BYTES)
        state: State | None = None
        try:
            state = State.of_header(header)
        except LayoutError:
            layout.refuse_other_version(header, location.name)
        if state is not None:
            self._take_state(state)
        self._search(state)

    def _take_state(self, state: State) -> None:
        self.n_samples, self.is_finalized = state.n_samples, state.status is not Status.UNFINALIZED
        self.n_when_closed = state.n_samples if self.is_finalized else None

    def replace_graph(self, graph: DualGraph) -> bool:
        parts, known = parts_of(graph), self.graph_records.get(EDGES)
        given = Record.of(layout.GRAPH_PART, parts[EDGES], 0)
        if known is not None and (known.length, known.checksum) != (given.length, given.checksum):
            raise OptionError(
                f"The graph given has other edges or another node order than the one that the "
                f"plans of {self.location.name} are coded against."
            )
        self.edges = edges_in(parts, self.location.name)
        return known is not None

    def open_stream(self) -> Stream:
        try:
            _ = self.edges
        except FormatError as error:
            raise FormatError(
                f"{error.problem} No plan can be read without the edges.",
                remedy="Give a sound copy of the graph with `graph=`.",
            ) from None
        return super().open_stream()

    def _read_as_usual(self) -> bool:
        try:
            archive = Archive(self.location, OnTear.REFUSE)
            self._found = {block.offset: block for block in archive.blocks}
        except FormatError as error:
            self._on_damage(error)
            return False
        self.take_records_of(archive)
        self._take_state(archive.state)  # and not an earlier one, which a writer has gone past
        self.end, self.stray = archive.end, archive.stray
        try:
            archive.check_spare_copies()
        except FormatError as error:
            self._on_damage(error)
        return True

    def _search(self, state: State | None) -> None:
        name = self.location.name
        if state is None:
            gaps = self._search_in(range(HEADER_BYTES, self._size))
            self._on_damage(FormatError(f"Without its header, {name} may have had more samples."))
        else:
            gaps = self._search_in(range(HEADER_BYTES, state.blocks_offset))
            self._search_in(range(state.blocks_offset, state.blocks_end))
            if state.status is Status.UNFINALIZED:  # before its journal lie only old ones
                gaps += self._search_in(state.extra)
            else:
                gaps += self._search_in(range(state.blocks_end, state.extra.start))
                self._search_in(state.extra)
            if state.last is not None and state.last.end <= self._size:
                self._found[state.last.offset] = state.last
        if not self._has_directory:
            self.lost = list(dict.fromkeys(map(self._describe_gap, gaps)))

    def _search_in(self, part: range) -> list[range]:
        """Returns the stretches in which an asset may have been, and nothing was found."""
        growing: set[str] = set()  # the assets that have missed none of their additions
        expected, gaps = part.start, []
        for found in self._heads_in(part.start, min(part.stop, self._size)):
            if found.offset != expected:
                growing.clear()
                gaps.append(range(expected, found.offset))
            expected = found.end
            if isinstance(found, StoredBlock):
                self._found[found.offset] = found
            elif found.marker == layout.ASSET or (
                found.marker == layout.ADDITION and found.name in growing
            ):
                self._note_asset(found, growing)
                if found.marker == layout.ADDITION and found.name not in growing:
                    gaps.append(range(found.offset, found.end))
            elif found.marker == layout.GRAPH_PART:
                with contextlib.suppress(LayoutError):
                    self._note(found)
            elif found.marker == layout.DIRECTORY:
                self._note_lost_heads(found)
        if expected < part.stop:
            gaps.append(range(expected, part.stop))
        return gaps

    def _describe_gap(self, gap: range) -> str:
        """Damage to a record's head may have left its name."""
        start = min(gap.start, self._size)
        own = re.search(
            rb"twodelta/[a-z_]+", self.location.read(start, min(64, self._size - start))
        )
        what = f", such as {own[0].decode()}" if own else ""
        return f"any assets in bytes {gap.start:,} to {gap[-1]:,}{what}"

    def _note_lost_heads(self, directory: Record) -> None:
        """The directory has a copy of each record's head."""
        with contextlib.suppress(FormatError, LayoutError):
            for record in layout.records_in(directory.read(self.location).stored):
                found = self.asset_records if record.marker == layout.ASSET else self.graph_records
                if record.name not in found and record.end <= directory.offset:
                    self._note(record)
            self._has_directory = True

    def _note_asset(self, record: Record, growing: set[str]) -> None:
        growing.discard(record.name)
        try:
            self._note(record, record.read(self.location).stored)
        except FormatError as error:
            if record.marker == layout.ASSET:
                self._note(record)  # to be reported as damaged, and not as absent
            else:
                self._on_damage(error)
        except LayoutError as error:
            self._on_damage(FormatError(f"{self.location.name} is damaged: {error}."))
        else:
            growing.add(record.name)

    def _heads_in(self, offset: int, stop: int) -> Iterator[StoredBlock | Record]:
        while offset < stop:
            for candidate in self._markers_in(offset, stop):
                with contextlib.suppress(LayoutError, EOFError):
                    found = layout.read_head(self.location, candidate, stop)
                    break
            else:
                return
            if found.end <= stop:
                yield found
            offset = found.end

    def _markers_in(self, start: int, stop: int) -> Iterator[int]:
        yield start  # nearly always the one, so nothing more is read
        for offset in range(start, stop, CHUNK_BYTES):
            chunk = self.location.read(offset, min(CHUNK_BYTES + 3, stop - offset))
            for match in layout.MARKERS.finditer(chunk):
                yield offset + match.start()

    @property
    def blocks(self) -> list[StoredBlock]:
        blocks: list[StoredBlock] = []
        for _, block in sorted(self._found.items()):
            if not blocks or block.first_sample >= blocks[-1].stop_sample:
                blocks.append(block)
        return blocks

    def read_graph(self) -> DualGraph:
        return GraphReader(self.graph_parts, self.location.name).salvage(self._on_damage)
