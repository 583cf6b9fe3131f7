"""Making and changing bundles. At every moment the header points only at what is on disk."""

import itertools
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from twodelta._codecs import bare
from twodelta._codecs.bundle.layout import HEADER_BYTES, DirectoryEntry, Header, pack_directory
from twodelta._codecs.bundle.reading import Bundle
from twodelta._codecs.container import ContentsWriter
from twodelta._codecs.encoding import Encoding
from twodelta._codecs.sinks import FileOutput
from twodelta._codecs.stored_annotations import assets_of
from twodelta._frames.sink import Sink
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._model.assets import Asset


def _entries_for(assets: Sequence[Asset], offset: int) -> tuple[list[DirectoryEntry], int]:
    """For assets stored one after another from that offset; and where they end."""
    entries = []
    for asset in assets:
        entries.append(DirectoryEntry.of(asset, offset))
        offset += len(asset.stored)
    return entries, offset


class NewBundle:
    """A bundle laid out afresh. Header, assets and directory come first, so a crash loses none.

    A finalized bundle has the directory again at its end, where binary-ensemble takes it to be
    when it adds an asset.
    """

    def __init__(self, assets: Iterable[Asset], header: Header) -> None:
        self._assets = list(assets)
        self.entries, front_offset = _entries_for(self._assets, HEADER_BYTES)
        self._directory = pack_directory(self.entries)
        stream_offset = front_offset + len(self._directory)
        stream_end = stream_offset + header.stream_length
        self.header = replace(
            header,
            directory_offset=stream_end if header.is_finalized else front_offset,
            directory_length=len(self._directory),
            stream_offset=stream_offset,
        )

    def bytes_around(self, stream: Iterable[bytes]) -> Iterator[bytes]:
        before = [self.header.pack(), *(asset.stored for asset in self._assets), self._directory]
        after = [self._directory] if self.header.is_finalized else []
        return itertools.chain(before, stream, after)


class BundleFile:
    """A bundle open for writing, which starts at byte `base` of its file."""

    def __init__(
        self,
        destination: Destination,
        header: Header,
        entries: Iterable[DirectoryEntry],
        base: int = 0,
    ) -> None:
        self.destination, self.header = destination, header
        self._entries, self._base = list(entries), base

    @classmethod
    def rewritten(
        cls, destination: Destination, new: NewBundle, stream: Iterable[bytes]
    ) -> "BundleFile":
        """Replace the whole file, and go on at its end."""
        destination.rewrite(new.bytes_around(stream))
        return cls(destination, new.header, new.entries)

    def position(self) -> int:
        return self.destination.file.tell() - self._base

    def set_header(self, header: Header) -> None:
        file = self.destination.file
        self.destination.sync()
        position = file.tell()
        file.seek(self._base)
        self.destination.write([header.pack()])
        self.header = header
        file.seek(position)
        self.destination.sync()

    def append(self, assets: Sequence[Asset]) -> None:
        """Add or replace assets at the file's position, which is past all that the bundle holds.

        Only a finalized bundle can take them: any other's stream runs to the end of the file.
        """
        new, offset = _entries_for(assets, self.position())
        entries = list({entry.name: entry for entry in self._entries + new}.values())
        directory = pack_directory(entries)
        self.destination.write([*(asset.stored for asset in assets), directory])
        self.set_header(
            replace(self.header, directory_offset=offset, directory_length=len(directory))
        )
        self._entries = entries


class BundleWriter(ContentsWriter):
    def __init__(self, file: BundleFile, output: FileOutput, sink: Sink) -> None:
        super().__init__(sink)
        self._file, self._output = file, output

    def store_now(self, annotations: Annotations) -> bool:
        """They go in front of the stream, so the file is written anew."""
        destination = self._file.destination
        if destination.path is None or self._file.header.stream_name != "ben":
            return False
        try:
            old = Bundle(destination.read_back())
            new = NewBundle({**old.assets, **assets_of(annotations)}.values(), old.header)
            self._file = BundleFile.rewritten(destination, new, old.extent.chunks())
        finally:
            if not destination.file.closed:
                destination.file.seek(0, os.SEEK_END)
        return True

    def finalize(self, n_samples: int, annotations: Annotations) -> None:
        file = self._file
        late = list(assets_of(annotations).values())
        length = file.position() - file.header.stream_offset
        checksum = self._output.checksum
        file.set_header(
            replace(file.header, stream_length=length, n_samples=n_samples, checksum=checksum)
        )
        file.append(late)


def create(destination: Destination, encoding: Encoding, annotations: Annotations) -> BundleWriter:
    new = NewBundle(assets_of(annotations).values(), Header(encoding.stream))
    file = BundleFile(destination, new.header, new.entries, base=destination.file.tell())
    destination.write(new.bytes_around([]))
    output = FileOutput(destination, crc=0)
    return BundleWriter(file, output, bare.BY_NAME[encoding.stream].new_sink(output, encoding))


def change_assets(
    destination: Destination, bundle: Bundle, added: Sequence[Asset], removed: Collection[str]
) -> None:
    if removed:  # the bundle is written anew, so that their bytes are really gone
        kept = {name: bundle.assets[name] for name in bundle.entries if name not in removed}
        kept |= {asset.name: asset for asset in added}
        new = NewBundle(kept.values(), bundle.header)
        destination.rewrite(new.bytes_around(bundle.extent.chunks()))
        return
    size = destination.file.seek(0, os.SEEK_END)
    try:
        BundleFile(destination, bundle.header, bundle.entries.values()).append(added)
    except OSError:
        if Header.unpack(bundle.location.head(HEADER_BYTES), destination.name) == bundle.header:
            destination.cut_at(size)  # nothing points to what was written
        raise
