"""The file of an archive that is being written.

An exception may cut any method short. Nothing that the header points to is ever overwritten, what
is noted here changes only after the file has, and bytes go to fixed offsets. So the method can
then simply be called again, and a kill leaves the file as of the latest commit.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from twodelta._codecs.archive import layout
from twodelta._codecs.archive.layout import Record, Records, State, Status, StoredBlock
from twodelta._codecs.container import ValuesBetween
from twodelta._codecs.stored_annotations import assets_of
from twodelta._io.destination import Destination
from twodelta._model.assets import Asset

_LEAST_GAP_BYTES = 1 << 12


class _Committed(NamedTuple):
    state: State
    late: Mapping[str, Asset]  # assets that are to follow the blocks, and wait in the journal
    has_values: bool = False  # whether the journal has the columns and weights too


class GrowingArchive:
    """`front` are the records before the blocks. Blocks count once `commit` has been called."""

    def __init__(
        self,
        destination: Destination,
        state: State,
        front: Sequence[Record],
        blocks: Iterable[StoredBlock] = (),
        late: Mapping[str, Asset] | None = None,
    ) -> None:
        self._destination, self._front = destination, front
        self._blocks = list(blocks)
        self._committed = _Committed(state, late or {})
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
        if self._blocks and self._blocks[-1].offset == block.offset:
            self._blocks[-1] = block
        else:
            self._seal_last_block()
            self._blocks.append(block)

    def _seal_last_block(self) -> None:
        if self._blocks:
            self._destination.write_at(self._blocks[-1].offset, self._blocks[-1].head())

    # The journal

    def keep_with_plans(self, values_between: ValuesBetween) -> None:
        if self._destination.can_cut:
            self._values_between = values_between

    def _values(self, start: int, stop: int) -> Iterable[Asset]:
        assert self._values_between is not None
        return assets_of(self._values_between(start, stop)).values()

    def store_late(self, assets: Mapping[str, Asset]) -> None:
        self._write_journal(self._committed._replace(late={**self._committed.late, **assets}))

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
        extra = range(start, journal.end) if assets else range(0)
        state = state._replace(status=Status.UNFINALIZED, extra=extra)
        self._set_header(state, is_durable=bool(self._committed.state.extra))
        self._committed = wanted._replace(state=state)

    def reopen(self) -> None:
        """Of a file that is resumed: move the records after its blocks into a journal."""
        self._write_journal(self._committed)

    def commit(self) -> None:
        old = self._committed
        state = old.state._replace(last=self.last_block)
        if state == old.state:
            return
        if self._values_between is not None and not old.has_values:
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
        ending, directory = layout.ending(self.blocks_end, late.values(), self._blocks, self._front)
        state = self._committed.state._replace(status=Status.FINALIZED, extra=directory)
        if self._committed.state.status is Status.UNFINALIZED:
            self._make_room(ending.end)
            self._seal_last_block()
            destination.write_at(self.blocks_end, *ending.pieces)
            status = Status.FINALIZED_WITH_LEFTOVERS if destination.can_cut else Status.FINALIZED
            self._set_header(state._replace(status=status), is_durable=True)
            self._committed = self._committed._replace(state=state)
        if destination.can_cut:
            destination.cut_at(ending.end)
            self._set_header(state)
        destination.seek(ending.end)
