""".bendl: a BEN or XBEN stream with its assets, under checksums."""

from collections.abc import Callable, Collection, Iterator, Sequence

from twodelta._containers import bare
from twodelta._containers.bundle import recording, resuming, writing
from twodelta._containers.bundle.layout import MAGIC, MAX_ASSETS, Header
from twodelta._containers.bundle.reading import Bundle
from twodelta._containers.bundle.salvage import DamagedBundle
from twodelta._containers.container import Container, Contents, ContentsWriter
from twodelta._containers.damage import OnTear
from twodelta._containers.encoding import Encoding, EncodingOptions
from twodelta._containers.stream import Stream, StreamEnd
from twodelta._io.destination import Destination
from twodelta._io.location import Location
from twodelta._kernels.crc32c import crc32c
from twodelta._model.annotations import KINDS, Annotations
from twodelta._model.assets import Asset
from twodelta.errors import FormatError, OptionError


class BundleContainer(Container):
    name = "bendl"
    noun = "bundle"
    magics = (MAGIC[:6],)  # so that damage in the rest is a bundle's, which repair can get past
    holds = KINDS
    max_assets = MAX_ASSETS
    options = bare.BareContainer.options | {"stream"}
    streams = tuple(bare.BY_NAME)
    needs_seeking = True

    def open(self, location: Location, on_tear: OnTear) -> Contents:
        return Bundle(location, on_tear)

    def salvage(self, location: Location, on_damage: Callable[[FormatError], None]) -> Contents:
        return DamagedBundle(location, on_damage)

    def encoding(self, options: EncodingOptions) -> Encoding:
        stream = options.stream or "ben"
        if stream not in self.streams:
            raise OptionError(f"stream must be 'ben' or 'xben', not {stream!r}.")
        return bare.BY_NAME[stream].encoding(options)

    def create(
        self, destination: Destination, encoding: Encoding, annotations: Annotations
    ) -> ContentsWriter:
        return recording.create(destination, encoding, annotations)

    def resume(
        self,
        destination: Destination,
        contents: Contents,
        end: StreamEnd,
        encoding: Encoding,
        annotations: Annotations,
    ) -> ContentsWriter:
        assert isinstance(contents, Bundle)
        return resuming.ResumedBundleWriter(destination, contents, end, encoding, annotations)

    def change_assets(
        self,
        destination: Destination,
        contents: Contents,
        added: Sequence[Asset] = (),
        removed: Collection[str] = (),
    ) -> None:
        assert isinstance(contents, Bundle)
        writing.change_assets(destination, contents, added, removed)

    def around(
        self, stream_name: str, stream: Stream, n_samples: int, assets: Sequence[Asset]
    ) -> Iterator[bytes]:
        """The bytes of a finalized bundle that holds a bare stream just as it is."""
        length = checksum = 0
        for chunk in stream.stored_bytes():
            length += len(chunk)
            checksum = crc32c(chunk, checksum)
        header = Header(stream_name, stream_length=length, n_samples=n_samples, checksum=checksum)
        return writing.NewBundle(assets, header).bytes_around(stream.stored_bytes())


BUNDLE = BundleContainer()
