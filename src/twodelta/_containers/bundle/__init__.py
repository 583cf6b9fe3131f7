""".bendl: a BEN or XBEN stream with its assets, under checksums."""

from collections.abc import Callable, Collection, Iterator, Sequence

from twodelta._containers import bare
from twodelta._containers.bundle.layout import (
    HEADER_BYTES,
    MAGIC,
    MAX_ASSETS,
    AssetBlock,
    Header,
    NewBundle,
)
from twodelta._containers.bundle.reading import Bundle
from twodelta._containers.bundle.recording import BundleWriter, GrowingBundle
from twodelta._containers.bundle.resuming import ResumedBundleWriter
from twodelta._containers.bundle.salvage import DamagedBundle
from twodelta._containers.container import Container, Contents, ContentsWriter, Rewind
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.shortening import ben_end_after
from twodelta._containers.sinks import FileOutput
from twodelta._containers.stored_annotations import assets_of
from twodelta._containers.stream import OnTear, Stream, StreamEnd
from twodelta._io.destination import CutBytes, Destination
from twodelta._io.location import Location
from twodelta._io.pieces import Piece
from twodelta._kernels.crc32c import crc32c
from twodelta._model.annotations import KINDS, Annotations
from twodelta._model.assets import GRAPH, Asset
from twodelta._runtime.interrupts import to_the_end
from twodelta.errors import FormatError, OptionError


class _ChangeableBundle(Bundle):
    def resume(
        self, destination: Destination, encoding: EncodingOptions, added: Annotations
    ) -> ContentsWriter:
        return ResumedBundleWriter(destination, self, encoding, added)

    def end_after(self, n_samples: int) -> StreamEnd:
        return ben_end_after(self.stream(), self.extent, n_samples)

    def rewind(
        self, destination: Destination, encoding: EncodingOptions, added: Annotations, to: Rewind
    ) -> ContentsWriter:
        return ResumedBundleWriter(destination, self, encoding, added, to)

    def change_assets(
        self, destination: Destination, added: Sequence[Asset], removed: Collection[str]
    ) -> None:
        if removed or any(asset.name in self.entries for asset in added):
            # The bundle is written anew, so that the old bytes are really gone.
            kept = {name: self.assets[name] for name in self.entries if name not in removed}
            kept |= {asset.name: asset for asset in added}
            new = NewBundle(kept.values(), self.header)
            CutBytes(destination, self.location, self.stray).save()
            destination.rewrite(new.bytes_around(self.extent.chunks()))
            return
        block = AssetBlock(added, self.end, self.entries.values())
        CutBytes(destination, self.location, self.stray).save()

        def append() -> None:
            destination.write_at(self.end, *block.pieces)
            destination.cut_at(block.end)
            destination.set_header(block.listed_in(self.header).pack())

        try:
            to_the_end(append)
        except OSError:
            if Header.unpack(self.location.head(HEADER_BYTES), destination.name) == self.header:
                destination.cut_at(self.end)  # nothing points to what was written
            raise


class BundleContainer(Container):
    name = "bendl"
    noun = "bundle"
    magics = (MAGIC[:6],)  # so that damage in the rest is a bundle's, which repair can get past
    holds = KINDS
    max_assets = MAX_ASSETS
    options = bare.BEN.options | {"stream"}
    streams = tuple(bare.BY_NAME)
    needs_seeking = True

    def open(self, location: Location, on_tear: OnTear) -> Contents:
        return _ChangeableBundle(location, on_tear)

    def salvage(self, location: Location, on_damage: Callable[[FormatError], None]) -> Contents:
        return DamagedBundle(location, on_damage)

    def encoding(self, options: EncodingOptions) -> EncodingOptions:
        stream = options.stream or "ben"
        if stream not in self.streams:
            raise OptionError(f"stream must be 'ben' or 'xben', not {stream!r}.")
        return bare.BY_NAME[stream].encoding(options)

    def create(
        self, destination: Destination, encoding: EncodingOptions, annotations: Annotations
    ) -> ContentsWriter:
        compresses_later = destination.can_rewrite
        assets = assets_of(annotations, quickly=compresses_later)
        assert encoding.stream is not None
        new = NewBundle(assets.values(), Header(encoding.stream, checksum=0))
        destination.write(new.bytes_around([]))
        file = GrowingBundle(destination, new.header, new.front_entries, 0)
        output = FileOutput(destination, file.write_stream, crc=0)
        writer = BundleWriter(file, output, bare.new_sink(output, encoding))
        output.send()  # the banner
        writer.commit(0)
        destination.file.flush()
        if compresses_later:
            writer.compress_graph(assets.get(GRAPH), annotations.graph)
        return writer

    def around(
        self, stream_name: str, stream: Stream, n_samples: int, assets: Sequence[Asset]
    ) -> Iterator[Piece]:
        """The bytes of a finalized bundle that holds a bare stream just as it is."""
        length = checksum = 0
        for chunk in stream.stored_bytes():
            length += len(chunk)
            checksum = crc32c(chunk, checksum)
        header = Header(stream_name, stream_length=length, n_samples=n_samples, checksum=checksum)
        return NewBundle(assets, header).bytes_around(stream.stored_bytes())


BUNDLE = BundleContainer()
