"""An archive's blocks, read as frames. Other threads may decode ahead of whoever takes them."""

import itertools
import os
import queue
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeAlias

from twodelta._containers.archive.decoding import StepDecoder
from twodelta._containers.archive.edges import EdgeGraph
from twodelta._containers.archive.layout import StoredBlock
from twodelta._containers.archive.lookups import DecodedBlock, within_budget
from twodelta._containers.stream import (
    START,
    EntryPoint,
    FrameCounts,
    Stream,
    StreamEnd,
    repair_command,
)
from twodelta._core import Frames
from twodelta._frames.cursor import Cursor
from twodelta._io.location import Location, changed_error
from twodelta._kernels.crc32c import crc32c
from twodelta.errors import FormatError

# Gives the same batches each time.
Decode: TypeAlias = Callable[[], Iterator[Frames]]

_AHEAD_BYTES = 1 << 24  # for each block; whoever takes them decodes the rest of a larger one
_MAX_ENTRY_POINTS = 4096


class _BlockAhead:
    """No thread ever waits for the taker, so one that is dropped half way holds nothing up."""

    def __init__(self, decode: Decode, process: int) -> None:
        self._decode, self._process = decode, process
        self._rest: Iterator[Frames] = iter(())
        self._ready: queue.SimpleQueue[Frames | BaseException | None] = queue.SimpleQueue()
        self.is_wanted = True

    def work(self) -> None:
        n_bytes = 0
        try:
            self._rest = self._decode()
            for batch in self._rest:
                self._ready.put(batch)
                n_bytes += batch.n_bytes
                if n_bytes > _AHEAD_BYTES or not self.is_wanted:
                    break
        except BaseException as error:
            self._ready.put(error)
        self._ready.put(None)

    def __iter__(self) -> Iterator[Frames]:
        n_taken = 0
        while os.getpid() == self._process:
            time.sleep(0)  # a thread that has finished a batch needs the GIL to begin its next
            ready = self._ready.get()
            if isinstance(ready, BaseException):
                raise ready
            if ready is None:
                yield from self._rest
                return
            yield ready
            n_taken += 1
        # A forked child has none of the threads, and cannot tell how far they had got.
        yield from itertools.islice(self._decode(), n_taken, None)


def _read_ahead(blocks: Iterable[Decode], threads: int) -> Iterator[Frames]:
    from concurrent.futures import ThreadPoolExecutor

    pool, process = ThreadPoolExecutor(threads, "twodelta-decoder"), os.getpid()
    ahead: deque[_BlockAhead] = deque()
    try:
        for decode in blocks:
            ahead.append(_BlockAhead(decode, process))
            if os.getpid() == process:
                pool.submit(ahead[-1].work)
            if len(ahead) >= 2 * threads:
                yield from ahead[0]
                ahead.popleft()
        while ahead:
            yield from ahead[0]
            ahead.popleft()
    finally:
        for block in ahead:
            block.is_wanted = False
        if os.getpid() == process:
            pool.shutdown(wait=False, cancel_futures=True)


class ArchiveStream(Stream):
    """An entry point's offset is the number of its block. It may lie at any sample of that."""

    has_checksum = True
    checks_before_giving = True

    def __init__(
        self,
        location: Location,
        blocks: list[StoredBlock],
        edges: Callable[[], EdgeGraph],
        threads: int,
        has_changed: Callable[[], bool],
    ) -> None:
        super().__init__(location)
        self._count = blocks[-1].stop_sample if blocks else 0
        self._has_changed = has_changed
        self._blocks, self._edges, self._threads = blocks, edges, threads
        self._decoded: dict[int, DecodedBlock] = {}  # by number, the latest to be used last

    def _error(self, block: StoredBlock, problem: str, offset: int, sample: int) -> FormatError:
        name = self.location.name
        return FormatError(
            f"{name} is damaged in the block at byte {offset:,}, which holds samples "
            f"{block.first_sample:,} to {block.stop_sample - 1:,}: {problem}.",
            offset=offset,
            sample=sample,
            remedy=f"Save the other blocks with: {repair_command(name)}",
        )

    def body_of(self, block: StoredBlock) -> bytes:
        body = self.location.read(block.body_offset, block.length)
        if crc32c(body) != block.checksum:
            if self._has_changed():  # as by a rewind
                raise changed_error(self.location.name)
            raise self._error(block, "it fails its checksum", block.offset, block.first_sample)
        return body

    def decode(self, block: StoredBlock, start: int = 0) -> StepDecoder:
        """Its frames, from the one that holds the sample `start`."""
        edges, coded = self._edges(), self.body_of(block) + block.tail
        return StepDecoder(edges, block, coded, start, partial(self._error, block))

    def read_from(self, entry: EntryPoint) -> Iterator[Frames]:
        blocks = itertools.islice(self._blocks, entry.offset, None)
        return self._decoded_in_turn(partial(self.decode, block, entry.sample) for block in blocks)

    def _decoded_in_turn(self, decoders: Iterable[Decode]) -> Iterator[Frames]:
        batches: Iterator[Frames]
        if self._threads == 1:
            batches = itertools.chain.from_iterable(decode() for decode in decoders)
        else:
            batches = _read_ahead(decoders, self._threads)
        for batch in batches:
            self.location.require_open()
            yield batch

    def batches_for_labels(self) -> Iterator[Frames]:
        """Only a step that gives a whole plan can bring a label, and most blocks have one."""
        return self._decoded_in_turn(partial(self._up_to_last_snapshot, b) for b in self._blocks)

    def _up_to_last_snapshot(self, block: StoredBlock) -> Iterator[Frames]:
        decoder = self.decode(block)
        for batch in decoder:
            yield batch
            if decoder.snapshots_left == 0:
                return

    @property
    def n_nodes(self) -> int:
        return self._edges().n_nodes if self._blocks else 0

    def stated_counts(self) -> FrameCounts:
        n_frames = sum(block.n_steps for block in self._blocks)
        n_snapshots = sum(block.n_snapshots for block in self._blocks)
        return FrameCounts(self.count(), n_frames, n_snapshots, {self.n_nodes} - {0})

    def entry_points(self) -> list[EntryPoint]:
        numbers = range(0, len(self._blocks), 1 + len(self._blocks) // _MAX_ENTRY_POINTS)
        return [EntryPoint(self._blocks[number].first_sample, number) for number in numbers]

    def entry_point_before(self, sample: int) -> EntryPoint:
        number = bisect_right(self._blocks, sample, key=lambda block: block.first_sample) - 1
        return START if number < 0 else EntryPoint(self._blocks[number].first_sample, number)

    def cursor_at(self, sample: int, spare: Cursor | None = None) -> Cursor:
        """No later block is decoded unasked."""
        if sample >= self.count():
            return Cursor([], self.count())
        first, number = self.entry_point_before(sample)
        block = self._blocks[number]
        if spare is not None and not first < spare.sample <= sample:
            spare = None
        with self.location.lock:
            is_latest = number == next(reversed(self._decoded), None)
            decoded = self._decoded.pop(number, None)
            decoded = decoded or DecodedBlock(partial(self.decode, block), block)
            self._decoded[number] = decoded
            # A cursor that is past those frames has a decoder of its own.
            must_grow = (0 if spare is None else spare.sample) <= decoded.stop <= sample
            if must_grow:
                decoded.decode_past(sample)
            if must_grow or not is_latest:
                self._decoded = within_budget(self._decoded)
        if spare is None:
            later = self.read_from(EntryPoint(sample, number + 1))
            spare = Cursor(itertools.chain(decoded.frames(self.location), later), first)
        spare.skip(sample - spare.sample)
        return spare

    def forget_lookups(self) -> None:
        self._decoded = {}

    def salvage(self, on_damage: Callable[[FormatError], None]) -> Iterator[Frames]:
        for block in self._blocks:
            try:
                yield from self.decode(block)
            except FormatError as error:
                on_damage(error)

    def end(self) -> StreamEnd:
        if not self._blocks:
            return StreamEnd(0, 0, 0, 0, self.variant)
        for block in self._blocks:  # or a long run could be added to a file that is damaged
            self.body_of(block)
        for batch in self.decode(self._blocks[-1]):
            last_count = batch.count(len(batch) - 1)
        return StreamEnd(self._blocks[-1].end, self.count(), last_count, 0, self.variant)
