"""A BEN or XBEN stream in a range of a source, as batches of frames."""

import itertools
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from twodelta._codecs import variants
from twodelta._codecs.damage import Damage
from twodelta._codecs.variants import Variant
from twodelta._core import Frames, Parser
from twodelta._frames.cursor import Cursor
from twodelta._io.location import Location
from twodelta.errors import FormatError


@dataclass(frozen=True)
class Extent:
    """Where a stream lies. Making one pins the source to the stream as it is now."""

    source: Location
    start: int
    stop: int | None  # None on a pipe
    damage: Damage
    n_samples: int | None = None  # what a bundle's header says

    def __post_init__(self) -> None:
        if self.stop is not None:
            self.source.pin(self.start, self.stop)


class Stream(ABC):
    variant: Variant
    has_checksum = False

    def __init__(self, extent: Extent) -> None:
        self.extent = extent
        self._begun: Iterator[Frames] | None = None  # a pipe cannot start again
        self._n_nodes: int | None = None
        self._lock = threading.RLock()

    @abstractmethod
    def _from_start(self) -> Iterator[Frames]: ...

    @abstractmethod
    def count(self) -> int:
        """How many samples the frames hold."""

    @abstractmethod
    def cursor_at(self, sample: int, spare: Cursor | None = None) -> Cursor:
        """A cursor before that sample, or at the end. It is `spare` if that lies on the way."""

    def batches(self) -> Iterator[Frames]:
        with self._lock:
            begun, self._begun = self._begun, None
        return begun or self._from_start()

    @property
    def n_nodes(self) -> int:
        """The first plan's length, or 0."""
        with self._lock:
            if self._n_nodes is None:
                batches = self.batches()
                first = list(itertools.islice(batches, 1))
                self._n_nodes = first[0].snapshot_lengths()[0] if first else 0
                if self.extent.stop is None:
                    self._begun = itertools.chain(first, batches)
            return self._n_nodes

    def _variant_of(self, banner: bytes) -> Variant:
        if banner in variants.BY_BANNER:
            return variants.BY_BANNER[banner]
        if not variants.starts_banner(banner):
            raise FormatError(
                f"{self.extent.source.name} holds no BEN stream: it starts with {banner!r}. "
                "twodelta.load and twodelta convert read other formats.",
                offset=self.extent.start,
                sample=0,
            )
        self.extent.damage.torn("the banner", self.extent.start, 0)
        return variants.TWODELTA

    def _parse(self, parser: Parser, chunks: Iterable[bytes]) -> Iterator[Frames]:
        for chunk in chunks:
            parser.feed(chunk)
            while batch := parser.parse():
                if self._n_nodes is None:
                    self._n_nodes = batch.snapshot_lengths()[0]
                yield batch

    def _reach_end(self, parser: Parser, frame: str = "the frame") -> None:
        if parser.inside_frame:
            self.extent.damage.torn(frame, parser.offset, parser.sample)
        elif self.extent.n_samples not in (None, parser.sample):
            problem = f"the bundle's header counts {self.extent.n_samples:,} samples"
            raise self.extent.damage.in_file(problem, self.extent.stop or 0, parser.sample)
        if not parser.sample:
            self._n_nodes = 0  # which a pipe could not be asked for again
