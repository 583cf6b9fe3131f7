"""Making and changing bundles. At every moment the header points only at what is on disk."""

import contextlib
import io
import itertools
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO

from twodelta._codecs.bundle import HEADER_BYTES, Bundle, Entry, Header, pack_directory
from twodelta._codecs.damage import remedy
from twodelta._io import PathLike, locks
from twodelta._io.location import Location
from twodelta._io.replace import temporary_file_for
from twodelta._model.assets import Asset
from twodelta._options import OptionError
from twodelta.errors import FormatError


def _lay_out(assets: Iterable[Asset], offset: int) -> tuple[list[bytes], list[Entry]]:
    pieces, entries = [], []
    for asset in assets:
        pieces.append(asset.stored)
        entries.append(Entry.of(asset, offset))
        offset += len(asset.stored)
    return pieces, entries


class Front:
    """All that comes before the stream: header, assets and directory, so a crash loses none.

    A finalized bundle has the directory again at its end, where binary-ensemble takes it to be
    when it adds an asset.
    """

    def __init__(self, assets: Iterable[Asset], header: Header) -> None:
        pieces, self.entries = _lay_out(assets, HEADER_BYTES)
        directory = pack_directory(self.entries)
        offset = HEADER_BYTES + sum(map(len, pieces))
        start, is_finalized = offset + len(directory), header.n_samples is not None
        self.header = replace(
            header,
            directory_offset=start + header.stream_length if is_finalized else offset,
            directory_length=len(directory),
            stream_offset=start,
        )
        self._before = [self.header.pack(), *pieces, directory]
        self._after = [directory] if is_finalized else []

    def around(self, stream: Iterable[bytes]) -> Iterable[bytes]:
        return itertools.chain(self._before, stream, self._after)


class BundleFile:
    """A bundle open for writing, which starts at byte `base` of its file."""

    def __init__(
        self, file: IO[bytes], header: Header, entries: Iterable[Entry], base: int = 0
    ) -> None:
        self.file, self.header, self.entries, self.base = file, header, list(entries), base

    @classmethod
    def create(cls, file: IO[bytes], front: Front, stream: Iterable[bytes] = ()) -> "BundleFile":
        bundle = cls(file, front.header, front.entries, file.tell())
        bundle._write(front.around(stream))
        return bundle

    def _write(self, pieces: Iterable[bytes]) -> None:
        for piece in pieces:
            rest = memoryview(piece)
            while rest:
                rest = rest[self.file.write(rest) :]

    def _sync(self) -> None:
        self.file.flush()
        with contextlib.suppress(io.UnsupportedOperation):
            os.fsync(self.file.fileno())

    def set_header(self, header: Header) -> None:
        self._sync()
        position = self.file.tell()
        self.file.seek(self.base)
        self._write([header.pack()])
        self.header = header
        self.file.seek(position)
        self._sync()

    def finalize(self, n_samples: int, checksum: int, late: list[Asset]) -> None:
        """The file's position is the end of the stream."""
        length = self.file.tell() - self.base - self.header.stream_offset
        self.set_header(
            replace(self.header, stream_length=length, n_samples=n_samples, checksum=checksum)
        )
        self.append(late)

    def append(self, assets: list[Asset]) -> None:
        """Add or replace assets at the file's position, which is past all that the bundle holds.

        Only a finalized bundle can take them: any other's stream runs to the end of the file.
        """
        start = self.file.tell() - self.base
        pieces, new = _lay_out(assets, start)
        entries = list({entry.name: entry for entry in self.entries + new}.values())
        directory = pack_directory(entries)
        offset = start + sum(map(len, pieces))
        self._write([*pieces, directory])
        self.set_header(
            replace(self.header, directory_offset=offset, directory_length=len(directory))
        )
        self.entries = entries


def rewrite(
    path: PathLike, old: io.FileIO, front: Front, stream: Iterable[bytes]
) -> tuple[io.FileIO, BundleFile]:
    """Replace the bundle held as `old` with a new one, returned locked and at its end."""
    with temporary_file_for(path) as new:
        bundle = BundleFile.create(new.file, front, stream)
        bundle.file = file = new.publish(old)
    file.seek(0, os.SEEK_END)
    return file, bundle


@contextlib.contextmanager
def _held(path: PathLike) -> Iterator[tuple[io.FileIO, Bundle]]:
    file = locks.claim(path, os.O_RDWR)
    try:
        bundle = Bundle(Location(file, os.fspath(path)))
        if not bundle.is_finalized:
            raise FormatError(
                f"{bundle.name} was never finalized, so its assets cannot be changed. "
                f"First finish it with: {remedy(bundle.name)}"
            )
        yield file, bundle
    finally:
        locks.release(file)


def add_assets(
    path: PathLike, assets: list[Asset], *, overwrite: bool, n_samples: int | None = None
) -> None:
    """`n_samples` is how many samples the assets take the bundle to have, if that matters."""
    with _held(path) as (file, bundle):
        if n_samples not in (None, bundle.header.n_samples):
            raise OptionError(
                f"{bundle.name} has {bundle.header.n_samples:,} samples, not {n_samples:,}."
            )
        for asset in assets:
            if asset.name in bundle.entries and not overwrite:
                raise FileExistsError(
                    f"{bundle.name} has an asset named {asset.name!r}; "
                    "replace it with overwrite=True or --force."
                )
        size = file.seek(0, os.SEEK_END)
        try:
            BundleFile(file, bundle.header, bundle.entries.values()).append(assets)
        except OSError:
            if Header.unpack(bundle.source.head(HEADER_BYTES), bundle.name) == bundle.header:
                file.truncate(size)
            raise


def remove_assets(path: PathLike, names: Iterable[str]) -> None:
    """The bundle is written anew, so that the assets' bytes are really gone."""
    unwanted = set(names)
    with _held(path) as (file, bundle):
        if missing := unwanted - bundle.entries.keys():
            raise KeyError(f"{bundle.name} has no asset named {min(missing)!r}.")
        kept = [bundle.asset(name) for name in bundle.entries if name not in unwanted]
        stream = bundle.source.chunks(bundle.extent.start, bundle.extent.stop)
        locks.release(rewrite(path, file, Front(kept, bundle.header), stream)[0])
