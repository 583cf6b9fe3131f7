"""Frames to an archive's blocks, on this thread or on several."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

from twodelta._containers.archive.edges import EdgeGraph
from twodelta._containers.archive.encoding import BlockSplitter, StepEncoder
from twodelta._containers.archive.growing import GrowingArchive
from twodelta._containers.archive.layout import StoredBlock
from twodelta._core import Frames
from twodelta._kernels.crc32c import crc32c

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor


class ArchiveSink:
    """With several threads, a block's steps wait until it is complete or the file is flushed."""

    max_frames: ClassVar[int] = 1024
    max_words: ClassVar[int] = 1 << 18
    packs_runs: ClassVar[bool] = True
    takes_moves: ClassVar[bool] = True

    def __init__(self, file: GrowingArchive, edges: EdgeGraph, threads: int) -> None:
        self._file, self._edges, self._threads = file, edges, threads
        self.holds_back = threads > 1
        self._splitter = BlockSplitter(edges)
        self._pool: ThreadPoolExecutor | None = None
        self._submitted_up_to = 0  # the sample

    def resume(
        self, n_before: int, last: StoredBlock, body: bytes, frames: Iterable[Frames]
    ) -> None:
        """Go on with the file's last block, which has `n_before` others before it.

        Coding its frames again brings the model to where it was. If another version has coded them
        otherwise, the block stays as it is and a new one follows.
        """
        self._splitter = splitter = BlockSplitter(self._edges, n_before, last.first_sample)
        for batch in frames:
            splitter.take_stored(batch)
            splitter.blocks[0].encode()
        [encoder] = splitter.blocks
        if (encoder.body_from(0), encoder.tail) != (body, last.tail):
            splitter.end_block()

    def _write(self, encoder: StepEncoder) -> None:
        """Whatever the file lacks of its block. So this can be done again with no harm."""
        encoder.encode()
        block, added = self._file.last_block, b""
        if block is None or block.first_sample != encoder.first_sample:
            block = StoredBlock(self._file.blocks_end, encoder.first_sample)
        if block.n_steps < encoder.n_steps:
            added = encoder.body_from(block.length)
            block = block._replace(
                n_steps=encoder.n_steps,
                n_snapshots=encoder.n_snapshots,
                length=block.length + len(added),
                checksum=crc32c(added, block.checksum),
                tail=encoder.tail,
            )
        self._file.write_block(block._replace(n_samples=encoder.n_samples), added)

    def _write_complete(self, n_to_leave: int) -> None:
        blocks = self._splitter.blocks
        while len(blocks) > 1 + n_to_leave:
            self._write(blocks[0])
            del blocks[0]

    def put(self, frames: Frames) -> None:
        if self._threads == 1:
            self.flush(frames)
            return
        from concurrent.futures import ThreadPoolExecutor

        self._splitter.take(frames)
        self._pool = self._pool or ThreadPoolExecutor(self._threads, "twodelta-encoder")
        for encoder in self._splitter.blocks[:-1]:
            if encoder.first_sample >= self._submitted_up_to:
                self._pool.submit(encoder.encode)  # `_write` waits for it, and meets any error
                self._submitted_up_to = encoder.first_sample + encoder.n_samples
        self._write_complete(n_to_leave=self._threads)

    def flush(self, frames: Frames) -> None:
        self._splitter.take(frames)
        blocks = self._splitter.blocks
        if blocks:
            blocks[-1].encode()  # while any threads finish theirs
            self._write_complete(n_to_leave=0)
            self._write(blocks[0])

    def finish(self, frames: Frames) -> None:
        self.flush(frames)

    def stop(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._splitter.blocks.clear()
