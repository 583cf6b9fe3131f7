"""Writing an archive.

An exception may cut any method short. Nothing that the header points to is ever overwritten, what
is noted here changes only after the file has, and bytes go to fixed offsets. So the method can
then simply be called again, and a kill leaves the file as of the latest commit.
"""

import contextlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from twodelta._containers.archive import layout
from twodelta._containers.archive.edges import EdgeGraph
from twodelta._containers.archive.encoding import BlockSplitter, StepEncoder
from twodelta._containers.archive.layout import Record, Records, State, Status, StoredBlock
from twodelta._containers.container import ContentsWriter, ValuesBetween
from twodelta._containers.journaling import is_overgrown, place_for_journal
from twodelta._containers.stored_annotations import assets_but_graph, assets_of
from twodelta._core import Frames
from twodelta._io.destination import Destination
from twodelta._kernels.crc32c import crc32c
from twodelta._model.annotations import Annotations
from twodelta._model.assets import LABEL_NAMES, Asset
from twodelta._runtime.interrupts import to_the_end

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


class _Committed(NamedTuple):
    state: State
    front: Sequence[Record]  # those before the blocks
    late: Mapping[str, Asset]  # assets that are to follow the blocks, and wait in the journal
    has_values: bool = False  # whether the journal has the columns and weights too
    n_first_bytes: int = 0  # of the journal, before any additions


class ArchiveWriter(ContentsWriter):
    """Blocks count once `commit` has been called."""

    sink: "ArchiveSink"

    def __init__(
        self,
        destination: Destination,
        state: State,
        front: Sequence[Record],
        edges: EdgeGraph,
        threads: int,
        blocks: Iterable[StoredBlock] = (),
        late: Mapping[str, Asset] | None = None,
    ) -> None:
        super().__init__(ArchiveSink(self, edges, threads))
        self._destination, self.keeps_checkpoints = destination, destination.can_cut
        self._blocks = list(blocks)
        self._committed = _Committed(state, front, late or {})
        self._values_between: ValuesBetween | None = None

    @property
    def last_block(self) -> StoredBlock | None:
        return self._blocks[-1] if self._blocks else None

    @property
    def blocks_end(self) -> int:
        return self._blocks[-1].end if self._blocks else self._committed.state.blocks_offset

    def write_block(self, block: StoredBlock, added: bytes) -> None:
        """The last block, whose body now ends in these bytes; or else a new one after it."""
        self._make_room(block.end)
        self._destination.write_at(block.end - len(added), added)
        self._destination.write_at(block.offset, block.head())
        if self._blocks and self._blocks[-1].offset == block.offset:
            self._blocks[-1] = block
        else:
            self._blocks.append(block)

    def store_now(self, annotations: Annotations) -> bool:
        """In front if there is no block yet, since no cut can then part them from the plans."""
        if self._blocks and not self._destination.can_cut:  # a journal would stay
            return False
        self.begin()
        old, assets = self._committed, assets_but_graph(annotations)
        if self._blocks or old.state.extra:
            self._write_journal(old._replace(late={**old.late, **assets}))
            return True
        layout.require_room(old.front, assets)
        added = Records(old.state.blocks_offset)
        added.add(layout.ASSET, assets.values())
        self._destination.write_at(old.state.blocks_offset, *added.pieces)
        state = old.state._replace(blocks_offset=added.end)
        self._destination.write_at(0, state.header())
        self._committed = old._replace(state=state, front=[*old.front, *added.records])
        return True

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
        """Anew, in another place."""
        state, assets, old = wanted.state, dict(wanted.late), self._committed.state
        if wanted.has_values:
            assets |= {each.name: each for each in self._values(0, state.n_samples)}
        layout.require_room(wanted.front, assets)

        def journal_at(offset: int) -> Records:
            journal = Records(offset)
            journal.add_commit(state.last if wanted.has_values else None)
            journal.add(layout.ASSET, assets.values())
            return journal

        taken = old.extra if old.status is Status.UNFINALIZED else range(old.extra.stop)
        blocks = range(state.blocks_offset, max(past, self.blocks_end))
        start = place_for_journal(journal_at(0).end, blocks, taken)
        journal = journal_at(start)
        self._destination.write_at(start, *journal.pieces)
        extra = range(start, journal.end) if journal.records else range(0)
        state = state._replace(status=Status.UNFINALIZED, extra=extra)

        def switch_journals() -> None:
            if old.extra:
                self._destination.set_header(state.header())
            else:
                self._destination.write_at(0, state.header())
            self._committed = wanted._replace(state=state, n_first_bytes=len(extra))
            if self._destination.can_cut:
                self._destination.cut_at(extra.stop or self.blocks_end)

        to_the_end(switch_journals)

    def commit(self, n_samples: int) -> None:
        old = self._committed
        state = old.state._replace(last=self.last_block)
        if state == old.state:
            return
        is_long = is_overgrown(len(state.extra), old.n_first_bytes)
        if self._values_between is not None and (is_long or not old.has_values):
            self._write_journal(old._replace(state=state, has_values=True))
            return
        additions = Records(state.extra.stop)
        if old.has_values:
            additions.add(layout.ADDITION, self._values(old.state.n_samples, state.n_samples))
            additions.add_commit(state.last)
        self._append_to_journal(additions, old._replace(state=state))

    def store_checkpoint(self, checkpoint: Asset) -> None:
        old = self._committed
        new, journal = old._replace(late={**old.late, checkpoint.name: checkpoint}), old.state.extra
        if checkpoint.name not in old.late:
            values = self._values(0, 1) if old.has_values else ()
            # A place is kept for label names, as it is beside columns.
            layout.require_room(
                old.front, [*new.late, *(each.name for each in values), LABEL_NAMES]
            )
        if checkpoint.name not in old.late or is_overgrown(len(journal), old.n_first_bytes):
            self._write_journal(new)
            return
        additions = Records(journal.stop)
        additions.add(layout.ADDITION, [checkpoint])
        self._append_to_journal(additions, new)

    def _append_to_journal(self, additions: Records, wanted: _Committed) -> None:
        journal = wanted.state.extra
        self._destination.write_at(journal.stop, *additions.pieces)
        state = wanted.state._replace(extra=range(journal.start, additions.end))
        self._destination.write_at(0, state.header())
        self._committed = wanted._replace(state=state)

    def finalize(self, annotations: Annotations) -> None:
        """At the latest commit. These are added to the late assets, or replace them."""
        destination = self._destination
        late = {**self._committed.late, **assets_but_graph(annotations)}
        front = self._committed.front
        ending, directory = layout.ending(self.blocks_end, late.values(), self._blocks, front)
        state = self._committed.state._replace(status=Status.FINALIZED, extra=directory)
        if self._committed.state.status is Status.UNFINALIZED:
            self._make_room(ending.end)
            destination.write_at(self.blocks_end, *ending.pieces)
            status = Status.FINALIZED_WITH_LEFTOVERS if destination.can_cut else Status.FINALIZED
            destination.set_header(state._replace(status=status).header())
            self._committed = self._committed._replace(state=state)
        if destination.can_cut:
            destination.cut_at(ending.end)
            destination.write_at(0, state.header())
        destination.seek(ending.end)

    def stop(self) -> None:
        vars(self).pop("sink", None)  # which refers back to this, and would keep both in memory


def caught_up(block: StoredBlock, encoder: StepEncoder) -> tuple[StoredBlock, bytes]:
    """With all the steps and samples of its encoder; and what that adds to its body."""
    added = b""
    if block.n_steps < encoder.n_steps:
        added = encoder.body_from(block.length)
        block = block._replace(
            n_steps=encoder.n_steps,
            n_snapshots=encoder.n_snapshots,
            length=block.length + len(added),
            checksum=crc32c(added, block.checksum),
            tail=encoder.tail,
        )
    return block._replace(n_samples=encoder.n_samples), added


class ArchiveSink:
    """With several threads, others code the steps as they come, and the caller's only stores them.

    A block then reaches the file when later ones have begun, or at a flush.
    """

    max_words: ClassVar[int] = 1 << 18
    packs_runs: ClassVar[bool] = True
    takes_moves: ClassVar[bool] = True

    def __init__(self, file: ArchiveWriter, edges: EdgeGraph, threads: int) -> None:
        self._file, self._edges, self._threads = file, edges, threads
        self.holds_back = threads > 1
        # A delta of a few words becomes a list of all the nodes that it moves.
        self.max_frames = min(4096, max(8, (1 << 27) // max(1, edges.n_nodes)))
        self._splitter = BlockSplitter(edges)
        self._pool: ThreadPoolExecutor | None = None
        self._coding: dict[StepEncoder, Future[None]] = {}

    def resume(self, n_before: int, first_sample: int, frames: Iterable[Frames]) -> StepEncoder:
        """Go on with the file's last block, which has `n_before` others before it.

        Coding its frames again brings the model to where it was.
        """
        self._splitter = splitter = BlockSplitter(self._edges, n_before, first_sample)
        for batch in frames:
            splitter.take_stored(batch)
            splitter.blocks[0].encode()
        [encoder] = splitter.blocks
        return encoder

    def end_block(self) -> None:
        self._splitter.end_block()

    def _write(self, encoder: StepEncoder) -> None:
        """Whatever the file lacks of its block. So this can be done again with no harm."""
        if encoder in self._coding:
            self._coding[encoder].exception()  # which only waits; an error is met again below
        encoder.encode()
        block = self._file.last_block
        if block is None or block.first_sample != encoder.first_sample:
            block = StoredBlock(self._file.blocks_end, encoder.first_sample)
        self._file.write_block(*caught_up(block, encoder))

    def _write_complete(self, n_to_leave: int) -> None:
        blocks = self._splitter.blocks
        while len(blocks) > 1 + n_to_leave:
            self._write(blocks[0])
            self._coding.pop(blocks[0], None)
            del blocks[0]

    def put(self, frames: Frames) -> None:
        if self._threads == 1:
            self.flush(frames)
            return
        from concurrent.futures import ThreadPoolExecutor

        self._splitter.take(frames)
        self._pool = self._pool or ThreadPoolExecutor(self._threads, "twodelta-encoder")
        for encoder in self._splitter.blocks:
            is_at_work = encoder in self._coding and not self._coding[encoder].done()
            if encoder.has_waiting and not is_at_work:
                with contextlib.suppress(RuntimeError):  # as Python exits; `_write` then codes it
                    self._coding[encoder] = self._pool.submit(encoder.encode)
        self._write_complete(n_to_leave=self._threads)

    def flush(self, frames: Frames) -> None:
        self._splitter.take(frames)
        blocks = self._splitter.blocks
        if blocks:
            self._write_complete(n_to_leave=0)
            self._write(blocks[0])

    def finish(self, frames: Frames) -> None:
        self.flush(frames)

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._splitter.blocks.clear()
        self._coding.clear()
