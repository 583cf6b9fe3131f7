""".ben and .xben: a stream and nothing else. A bundle holds one of the same two."""

from abc import abstractmethod
from collections.abc import Callable

from twodelta._containers import variants
from twodelta._containers.ben import BenStream
from twodelta._containers.ben_family import Extent
from twodelta._containers.container import Container, Contents, ContentsWriter
from twodelta._containers.cutting import CutBytes
from twodelta._containers.damage import DamageReporter, OnTear
from twodelta._containers.encoding import Encoding, EncodingOptions
from twodelta._containers.sinks import BenSink, FileOutput, XbenSink
from twodelta._containers.stream import Stream, StreamEnd
from twodelta._containers.xben import XbenStream
from twodelta._frames.sink import Sink
from twodelta._io import xz
from twodelta._io.destination import Destination
from twodelta._io.location import Location
from twodelta._model.annotations import Annotations
from twodelta.errors import FormatError, OptionError

_CHECKPOINT_EVERY = 50_000


class BareContainer(Container):
    options = frozenset({"variant", "checkpoint_every", "level", "threads"})

    @abstractmethod
    def stream_in(self, extent: Extent) -> Stream: ...

    @abstractmethod
    def new_sink(self, output: FileOutput, encoding: Encoding) -> Sink: ...

    def open(self, location: Location, on_tear: OnTear) -> Contents:
        contents = _BareContents(self, location, OnTear.IGNORE if location.is_live else on_tear)
        contents.stream()  # which reads the banner, the only thing that shows it to be such a file
        return contents

    def salvage(self, location: Location, on_damage: Callable[[FormatError], None]) -> Contents:
        return _BareContents(self, location, OnTear.REFUSE)

    def create(
        self, destination: Destination, encoding: Encoding, annotations: Annotations
    ) -> ContentsWriter:
        output = FileOutput(destination)
        writer = ContentsWriter(self.new_sink(output, encoding))
        output.send()  # the banner
        return writer


class _BareContents(Contents):
    def __init__(self, container: BareContainer, location: Location, on_tear: OnTear) -> None:
        super().__init__(location, container.name)
        self._container = container
        self._extent = Extent(location, 0, location.size, DamageReporter(location.name, on_tear))

    def open_stream(self) -> Stream:
        return self._container.stream_in(self._extent)


class BenContainer(BareContainer):
    name = "ben"
    magics = tuple(variants.BY_BANNER)

    def stream_in(self, extent: Extent) -> Stream:
        return BenStream(extent)

    def new_sink(self, output: FileOutput, encoding: Encoding) -> Sink:
        return BenSink(output, encoding.variant)

    def encoding(self, options: EncodingOptions) -> Encoding:
        for option in "level", "threads":
            if option in options.given():
                raise OptionError(f"{option}= is for .xben, or for a bundle with stream='xben'.")
        return Encoding.of(options, self.name, _CHECKPOINT_EVERY)

    def resume(
        self,
        destination: Destination,
        contents: Contents,
        end: StreamEnd,
        encoding: Encoding,
        annotations: Annotations,
    ) -> ContentsWriter:
        return _ResumedBen(destination, contents.location, end, encoding)


class _ResumedBen(ContentsWriter):
    def __init__(
        self, destination: Destination, location: Location, end: StreamEnd, encoding: Encoding
    ) -> None:
        super().__init__(resumed_sink(FileOutput(destination, n_bytes=end.offset), encoding, end))
        self._destination, self._end = destination, end.offset
        self._torn_end = CutBytes(destination, location, range(end.offset, location.size or 0))

    def begin(self) -> None:
        self._torn_end.save()
        self._destination.cut_at(self._end)


class XbenContainer(BareContainer):
    name = "xben"
    magics = (xz.MAGIC,)

    def __init__(self, ben: BenContainer) -> None:
        self.unpacks_to = ben

    def stream_in(self, extent: Extent) -> Stream:
        return XbenStream(extent)

    def new_sink(self, output: FileOutput, encoding: Encoding) -> Sink:
        return XbenSink(output, encoding.variant, level=encoding.level, threads=encoding.threads)


BEN = BenContainer()
XBEN = XbenContainer(BEN)
BY_NAME: dict[str, BareContainer] = {"ben": BEN, "xben": XBEN}


def resumed_sink(output: FileOutput, encoding: Encoding, end: StreamEnd) -> Sink:
    """For a BEN stream that has been cut at its `end`."""
    has_banner = end.variant is not None
    return BenSink(output, encoding.variant, has_banner=has_banner, has_frames=end.n_samples > 0)
