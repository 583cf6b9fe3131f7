"""What BEN and XBEN streams share: a range of bytes, a banner, and the compiled parser."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from twodelta._containers import variants
from twodelta._containers.damage import DamageReporter
from twodelta._containers.variants import Variant
from twodelta._core import Frames, Parser
from twodelta._io.location import Location
from twodelta.errors import FormatError


@dataclass(frozen=True)
class Extent:
    """Where a stream lies. Making one pins the location to the stream as it is now."""

    location: Location
    start: int
    stop: int | None  # None on a pipe
    damage: DamageReporter
    n_samples: int | None = None  # what a bundle's header says
    last_count: bytes | None = None  # its last two bytes, if the file may have later ones there

    def __post_init__(self) -> None:
        if self.stop is not None:
            self.location.pin(self.start, self.stop, self.last_count)

    def chunks(self) -> Iterator[bytes]:
        return self.location.chunks(self.start, self.stop)

    def variant_of(self, banner: bytes) -> Variant:
        """A banner that is cut short counts as a tear, and then as TwoDelta's."""
        if banner in variants.BY_BANNER:
            return variants.BY_BANNER[banner]
        if not variants.starts_banner(banner):
            raise FormatError(
                f"{self.location.name} holds no BEN stream: it starts with {banner!r}.",
                offset=self.start,
                sample=0,
                remedy="twodelta.load and twodelta convert read other formats.",
            )
        self.damage.torn("the banner", self.start, 0)
        return variants.TWODELTA

    def check_end(self, parser: Parser, frame: str = "the frame") -> None:
        """For a parser that has been fed the last byte. `frame` is what to call a torn one."""
        if parser.inside_frame:
            self.damage.torn(frame, parser.offset, parser.sample)
        elif self.n_samples not in (None, parser.sample):
            problem = f"the bundle's header counts {self.n_samples:,} samples"
            raise self.damage.in_file(problem, self.stop or 0, parser.sample)


def parse(parser: Parser, chunks: Iterable[bytes]) -> Iterator[Frames]:
    for chunk in chunks:
        parser.feed(chunk)
        while batch := parser.parse():
            yield batch
