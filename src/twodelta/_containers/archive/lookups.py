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
        self._batches: list[Frames] = []
        self._decoder: StepDecoder | None = None
        self._n_bytes = 0

    @property
    def stop(self) -> int:
        """The first sample that it lacks."""
        if not self._batches:
            return self._block.first_sample
        return self._batches[-1].first_sample + self._batches[-1].n_samples

    def n_bytes(self, *, with_decoder: bool) -> int:
        return self._n_bytes + (self._decoder.n_bytes if with_decoder and self._decoder else 0)

    def decode_past(self, sample: int) -> None:
        """Or as far as the budget allows."""
        while self.stop <= sample and self._n_bytes < BUDGET_BYTES:
            decoder = self._take_decoder()
            batch = decoder.batch_with(sample)
            self._n_bytes += batch.n_bytes
            self._batches.append(batch)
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
            yield self._batches[index]
        yield from rest


def within_budget(blocks: dict[int, DecodedBlock]) -> dict[int, DecodedBlock]:
    """The latest that fit. The last always does, and its decoder counts as one at work."""
    kept: list[tuple[int, DecodedBlock]] = []
    n_bytes = 0
    for number, block in reversed(blocks.items()):
        n_bytes += block.n_bytes(with_decoder=bool(kept))
        if kept and n_bytes > BUDGET_BYTES:
            break
        kept.append((number, block))
    return dict(reversed(kept))
