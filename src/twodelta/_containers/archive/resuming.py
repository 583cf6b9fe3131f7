"""Going on with an archive, from its end or from an earlier sample."""

from collections.abc import Iterator

from twodelta._containers.archive import layout
from twodelta._containers.archive.layout import HEADER_BYTES, Records, Status, StoredBlock
from twodelta._containers.archive.reading import Archive
from twodelta._containers.archive.recording import ArchiveWriter, caught_up
from twodelta._containers.archive.stream import ArchiveStream
from twodelta._containers.container import Rewind
from twodelta._containers.shortening import first_frames
from twodelta._containers.stored_annotations import assets_but_graph, is_of_samples
from twodelta._containers.stream import StreamEnd
from twodelta._core import Frames
from twodelta._io.destination import CutBytes, Destination
from twodelta._io.pieces import Piece
from twodelta._model.annotations import Annotations
from twodelta._runtime.interrupts import to_the_end


def _stream_of(archive: Archive) -> ArchiveStream:
    stream = archive.stream()
    assert isinstance(stream, ArchiveStream)
    return stream


def _body_of(archive: Archive, block: StoredBlock) -> bytes:
    return _stream_of(archive).body_of(block)


def _blocks_before(archive: Archive, n_samples: int) -> list[StoredBlock]:
    return [block for block in archive.blocks if block.first_sample < n_samples]


def _frames_before(archive: Archive, block: StoredBlock, n_samples: int) -> Iterator[Frames]:
    return first_frames(_stream_of(archive).decode(block), n_samples - block.first_sample)


def end_after(archive: Archive, n_samples: int) -> StreamEnd:
    """Its offset is 0, since only coding the last block again shows where that ends."""
    last_count = 0
    for block in _blocks_before(archive, n_samples)[-1:]:
        for batch in _frames_before(archive, block, n_samples):
            last_count = batch.count(len(batch) - 1)
    return StreamEnd(0, n_samples, last_count, 0, archive.stream().variant)


class ResumedArchiveWriter(ArchiveWriter):
    """All that can be refused is read here, and only `begin` changes the file."""

    def __init__(
        self,
        destination: Destination,
        archive: Archive,
        threads: int,
        annotations: Annotations,
        to: Rewind | None = None,
    ) -> None:
        n_samples = archive.stream().count() if to is None else to.end.n_samples
        blocks = _blocks_before(archive, n_samples)
        late = {name: archive.assets[name] for name in archive.late_names()}
        if to is not None and n_samples == 0:
            late = {name: asset for name, asset in late.items() if not is_of_samples(name)}
        late |= assets_but_graph(annotations)
        state, front = archive.state, archive.front_records()
        super().__init__(destination, state, front, archive.edges, threads, blocks, late)
        self._archive, self._is_ready = archive, False
        self._other_body: bytes | None = None  # for the last block, if the file's will not do
        if blocks:
            self._resume_last_block(n_samples)
        self._committed = self._committed._replace(state=state._replace(last=self.last_block))
        self._cut_bytes = _bytes_to_save(destination, archive, to)

    def _resume_last_block(self, n_samples: int) -> None:
        """A body only grows, so that of its first steps is the start of the one in the file.

        That is, unless another version has coded them otherwise.
        """
        archive, stored = self._archive, self._blocks[-1]
        frames = _frames_before(archive, stored, n_samples)
        encoder = self.sink.resume(len(self._blocks) - 1, stored.first_sample, frames)
        block, body = caught_up(StoredBlock(stored.offset, stored.first_sample), encoder)
        stored_body = _body_of(archive, stored)
        if n_samples < stored.stop_sample:
            self._blocks[-1] = block
            self._other_body = None if stored_body.startswith(body) else body
        elif (body, block.tail) != (stored_body, stored.tail):
            self.sink.end_block()  # it stays as it is, and a new one follows

    def begin(self) -> None:
        if self._is_ready:
            return
        self._cut_bytes.save()
        if self._other_body is not None:
            self._copy_with_last_body(self._other_body)
            return
        present = self._archive.state
        cut = range(self.blocks_end, self._archive.blocks[-1].end if self._archive.blocks else 0)
        if self._committed.state.status is Status.FINALIZED:  # or the journal would be stray bytes
            leaving = present._replace(status=Status.FINALIZED_WITH_LEFTOVERS)
            self._destination.write_at(0, leaving.header())
        self._write_journal(self._committed, cut.stop)  # which takes the records after its blocks
        to_the_end(lambda: self._forget(cut))

    def _forget(self, blocks: range) -> None:
        """Or a repair that has lost the header would find them again."""
        if self._committed.state.extra:  # without which the file has been cut before them
            self._destination.zero(blocks)
        self._is_ready = True

    def _copy_with_last_body(self, body: bytes) -> None:
        """The header needs the old body until it has changed, and the new one from then on."""
        block, old = self._blocks[-1], self._committed
        journal = Records(block.end)
        journal.add(layout.ASSET, old.late.values())
        state = old.state._replace(status=Status.UNFINALIZED, extra=range(block.end, journal.end))

        def pieces() -> Iterator[Piece]:
            yield state.header()
            yield from self._archive.location.chunks(HEADER_BYTES, block.offset)
            yield from (block.head(), body, *journal.pieces)

        def note() -> None:
            self._committed = old._replace(state=state, n_first_bytes=len(state.extra))
            self._is_ready = True

        self._destination.rewrite(pieces(), note)


def _bytes_to_save(destination: Destination, archive: Archive, to: Rewind | None) -> CutBytes:
    location, blocks, size = archive.location, archive.blocks, archive.location.size or 0
    end = blocks[-1].end if blocks else archive.state.blocks_offset
    unread = range(end, size) if archive.is_cut else archive.stray
    if to is None:
        return CutBytes(destination, location, unread)
    if to.end.n_samples == 0:
        return CutBytes(destination, location, range(size))
    first = next(block for block in blocks if block.stop_sample > to.end.n_samples)
    values = Records(0)
    values.add_commit(blocks[-1])
    values.add(layout.ASSET, assets_but_graph(to.later).values())
    cut = range(first.offset, end)  # whole blocks, since none can be read without its start
    return CutBytes(destination, location, cut, unread, values=b"".join(values.pieces))
