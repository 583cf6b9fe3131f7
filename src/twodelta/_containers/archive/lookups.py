"""The frames that lookups have decoded, kept so that later ones need only replay them."""

import itertools
from collections.abc import Callable, Iterator

from twodelta._containers.archive.decoding import StepDecoder
from twodelta._containers.archive.layout import StoredBlock
from twodelta._core import Frames
from twodelta._io.location import Location

BUDGET_BYTES = 64 << 20


class DecodedBlock:
    """A block's first frames, and perhaps the decoder that goes on from them.

    The decoder is taken away while it works, so an interrupt loses it and nothing else.
    """

    def __init__(self, decode: Callable[[int], StepDecoder], block: StoredBlock) -> None:
        self._decode, self._block = decode, block
        self._batches: list[tuple[Frames, int]] = []  # each with the sample after it
        self._decoder: StepDecoder | None = None
        self.n_bytes = 0  # of the frames

    @property
    def stop(self) -> int:
        """The first sample that it lacks."""
        return self._batches[-1][1] if self._batches else self._block.first_sample

    @property
    def n_decoder_bytes(self) -> int:
        return self._decoder.n_bytes if self._decoder else 0

    def drop_decoder(self) -> None:
        self._decoder = None

    def decode_past(self, sample: int) -> None:
        """Or as far as the budget allows."""
        if self._batches and self._decoder is None:
            sample = self._block.stop_sample - 1  # it has to start again, and should do so once
        while self.stop <= sample and self.n_bytes < BUDGET_BYTES:
            decoder = self._take_decoder()
            batch = decoder.batch_with(sample)
            self.n_bytes += batch.n_bytes
            self._batches.append((batch, batch.first_sample + batch.n_samples))
            self._decoder = decoder if self.stop < self._block.stop_sample else None

    def _take_decoder(self) -> StepDecoder:
        decoder, self._decoder = self._decoder, None
        return decoder or self._decode(self.stop)

    def frames(self, location: Location) -> Iterator[Frames]:
        """All the block's. Those past the ones that it has by then are not kept."""
        for index in itertools.count():
            with location.lock:
                if index == len(self._batches):
                    rest = self._take_decoder() if self.stop < self._block.stop_sample else ()
                    break
            yield self._batches[index][0]
        yield from rest


def within_budget(blocks: dict[int, DecodedBlock]) -> dict[int, DecodedBlock]:
    """The latest whose frames fit, with as many decoders as the rest of the budget holds.

    The last always stays whole. Its decoder counts as one at work.
    """
    *earlier, last = blocks
    kept, room = [last], BUDGET_BYTES - blocks[last].n_bytes
    while earlier and blocks[earlier[-1]].n_bytes <= room:
        kept.append(earlier.pop())
        room -= blocks[kept[-1]].n_bytes
    for number in kept[1:]:
        room -= blocks[number].n_decoder_bytes
        if room < 0:
            blocks[number].drop_decoder()
    return {number: blocks[number] for number in reversed(kept)}
