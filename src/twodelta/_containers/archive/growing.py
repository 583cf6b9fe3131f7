"""The file of an archive that is being written.

An exception may cut any method short. Nothing that the header points to is ever overwritten, what
is noted here changes only after the file has, and bytes go to fixed offsets. So the method can
then simply be called again, and a kill leaves the file as of the latest commit.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from twodelta._containers.archive import layout
from twodelta._containers.archive.layout import Record, Records, State, Status, StoredBlock
from twodelta._containers.container import ValuesBetween
from twodelta._containers.stored_annotations import assets_of
from twodelta._io.destination import Destination
from twodelta._model.assets import Asset

_LEAST_GAP_BYTES = 1 << 12
_LONG_JOURNAL_BYTES = 1 << 20


class _Committed(NamedTuple):
    state: State
    front: Sequence[Record]  # those before the blocks
    late: Mapping[str, Asset]  # assets that are to follow the blocks, and wait in the journal
    has_values: bool = False  # whether the journal has the columns and weights too
    n_first_bytes: int = 0  # of the journal, before any additions


class GrowingArchive:
    """Blocks count once `commit` has been called."""

    def __init__(
        self,
        destination: Destination,
        state: State,
        front: Sequence[Record],
        blocks: Iterable[StoredBlock] = (),
        late: Mapping[str, Asset] | None = None,
    ) -> None:
        self._destination = destination
        self._blocks = list(blocks)
        self._committed = _Committed(state, front, late or {})
        self._values_between: ValuesBetween | None = None

    @property
    def last_block(self) -> StoredBlock | None:
        return self._blocks[-1] if self._blocks else None

    @property
    def blocks_end(self) -> int:
        return self._blocks[-1].end if self._blocks else self._committed.state.blocks_offset

    def _set_header(self, state: State, *, is_durable: bool = False) -> None:
        if is_durable:
            self._destination.sync()
        self._destination.write_at(0, state.header())
        if is_durable:
            self._destination.sync()

    def write_block(self, block: StoredBlock, added: bytes) -> None:
        """The last block, whose body now ends in these bytes; or else a new one after it."""
        self._make_room(block.end)
        self._destination.write_at(block.end - len(added), added)
        self._destination.write_at(block.offset, block.head())
        if self._blocks and self._blocks[-1].offset == block.offset:
            self._blocks[-1] = block
        else:
            self._blocks.append(block)

    def store(self, assets: Mapping[str, Asset]) -> None:
        """In front if there is no block yet, since no cut can then part them from the plans."""
        old = self._committed
        if self._blocks or old.state.extra:
            self._write_journal(old._replace(late={**old.late, **assets}))
            return
        added = Records(old.state.blocks_offset)
        added.add(layout.ASSET, assets.values())
        self._destination.write_at(old.state.blocks_offset, *added.pieces)
        state = old.state._replace(blocks_offset=added.end)
        self._set_header(state)
        self._committed = old._replace(state=state, front=[*old.front, *added.records])

    # The journal

    def keep_with_plans(self, values_between: ValuesBetween) -> None:
        if self._destination.can_cut:
            self._values_between = values_between

    def _values(self, start: int, stop: int) -> Iterable[Asset]:
        assert self._values_between is not None
        return assets_of(self._values_between(start, stop)).values()

    def _make_room(self, offset: int) -> None:
        """Move the journal, if it lies before that offset."""
        journal = self._committed.state.extra
        if journal and journal.start < offset:
            self._write_journal(self._committed, offset)

    def _write_journal(self, wanted: _Committed, past: int = 0) -> None:
        """Anew, further on. The gap grows with the file, so all the moves take linear time."""
        state, assets = wanted.state, dict(wanted.late)
        if wanted.has_values:
            assets |= {each.name: each for each in self._values(0, state.n_samples)}
        n_bytes = sum(len(asset.stored) for asset in assets.values())
        past = max(past, self.blocks_end)
        gap = max(_LEAST_GAP_BYTES, (past - state.blocks_offset) // 4, n_bytes)
        start = max(past + gap, self._committed.state.extra.stop)
        journal = Records(start)
        if wanted.has_values:
            journal.add_commit(state.last)
        journal.add(layout.ASSET, assets.values())
        self._destination.write_at(start, *journal.pieces)
        extra = range(start, journal.end) if journal.records else range(0)
        state = state._replace(status=Status.UNFINALIZED, extra=extra)
        self._set_header(state, is_durable=bool(self._committed.state.extra))
        self._committed = wanted._replace(state=state, n_first_bytes=len(extra))

    def reopen(self) -> None:
        """Of a file that is resumed: move the records after its blocks into a new journal."""
        self._write_journal(self._committed)

    def commit(self) -> None:
        old = self._committed
        state = old.state._replace(last=self.last_block)
        if state == old.state:
            return
        # Many small additions are put together, or a reader would be slow to open the file.
        is_long = len(state.extra) > max(_LONG_JOURNAL_BYTES, 4 * old.n_first_bytes)
        if self._values_between is not None and (is_long or not old.has_values):
            self._write_journal(old._replace(state=state, has_values=True))
            return
        if old.has_values:
            additions = Records(state.extra.stop)
            additions.add(layout.ADDITION, self._values(old.state.n_samples, state.n_samples))
            additions.add_commit(state.last)
            self._destination.write_at(state.extra.stop, *additions.pieces)
            state = state._replace(extra=range(state.extra.start, additions.end))
        self._set_header(state)
        self._committed = old._replace(state=state)

    def finalize(self, assets: Mapping[str, Asset]) -> None:
        """At the latest commit. These are added to the late assets, or replace them."""
        destination = self._destination
        late = {**self._committed.late, **assets}
        front = self._committed.front
        ending, directory = layout.ending(self.blocks_end, late.values(), self._blocks, front)
        state = self._committed.state._replace(status=Status.FINALIZED, extra=directory)
        if self._committed.state.status is Status.UNFINALIZED:
            self._make_room(ending.end)
            destination.write_at(self.blocks_end, *ending.pieces)
            status = Status.FINALIZED_WITH_LEFTOVERS if destination.can_cut else Status.FINALIZED
            self._set_header(state._replace(status=status), is_durable=True)
            self._committed = self._committed._replace(state=state)
        if destination.can_cut:
            destination.cut_at(ending.end)
            self._set_header(state)
        destination.seek(ending.end)
