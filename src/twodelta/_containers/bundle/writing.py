"""Making and changing bundles. At every moment the header points only at what is on disk."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from twodelta._containers.bundle.layout import HEADER_BYTES, DirectoryEntry, Header, pack_directory
from twodelta._containers.bundle.reading import Bundle
from twodelta._containers.cutting import CutBytes
from twodelta._io.destination import Destination
from twodelta._model.assets import Asset
from twodelta._runtime.interrupts import to_the_end


class AssetBlock:
    """Assets one after another from `offset`, and then a directory of them and `earlier` ones."""

    def __init__(
        self, assets: Iterable[Asset], offset: int, earlier: Iterable[DirectoryEntry] = ()
    ) -> None:
        self.pieces: list[bytes] = []
        entries = {entry.name: entry for entry in earlier}
        for asset in assets:
            entries[asset.name] = DirectoryEntry.of(asset, offset)
            self.pieces.append(asset.stored)
            offset += len(asset.stored)
        self.entries = list(entries.values())
        self.pieces.append(pack_directory(self.entries))
        self._directory_offset, self.end = offset, offset + len(self.pieces[-1])

    def listed_in(self, header: Header) -> Header:
        """That header, pointing to this directory."""
        offset = self._directory_offset
        return replace(header, directory_offset=offset, directory_length=self.end - offset)


class NewBundle:
    """A bundle laid out afresh. Header, assets and directory come first, so a crash loses none.

    A finalized bundle has its `late` assets after the stream, and then the directory again, where
    binary-ensemble takes it to be when it adds an asset.
    """

    def __init__(self, assets: Iterable[Asset], header: Header, late: Iterable[Asset] = ()) -> None:
        front = AssetBlock(assets, HEADER_BYTES)
        self.front_entries, self._before = front.entries, front.pieces
        self.header = front.listed_in(replace(header, stream_offset=front.end))
        self._after: list[bytes] = []
        if header.is_finalized:
            back = AssetBlock(late, front.end + header.stream_length, front.entries)
            self.header, self._after = back.listed_in(self.header), back.pieces

    def bytes_around(self, stream: Iterable[bytes]) -> Iterator[bytes]:
        return itertools.chain([self.header.pack()], self._before, stream, self._after)


def set_header(destination: Destination, header: Header) -> None:
    """What it points to reaches the disk before it does."""
    destination.sync()
    destination.write_at(0, header.pack())
    destination.sync()


def change_assets(
    destination: Destination, bundle: Bundle, added: Sequence[Asset], removed: Collection[str]
) -> None:
    if removed:  # the bundle is written anew, so that their bytes are really gone
        kept = {name: bundle.assets[name] for name in bundle.entries if name not in removed}
        kept |= {asset.name: asset for asset in added}
        new = NewBundle(kept.values(), bundle.header)
        CutBytes(destination, bundle.location, bundle.stray).save()
        destination.rewrite(new.bytes_around(bundle.extent.chunks()))
        return
    block = AssetBlock(added, bundle.end, bundle.entries.values())
    CutBytes(destination, bundle.location, bundle.stray).save()

    def append() -> None:
        destination.write_at(bundle.end, *block.pieces)
        destination.cut_at(block.end)
        set_header(destination, block.listed_in(bundle.header))

    try:
        to_the_end(append)
    except OSError:
        if Header.unpack(bundle.location.head(HEADER_BYTES), destination.name) == bundle.header:
            destination.cut_at(bundle.end)  # nothing points to what was written
        raise
