"""Files into and out of bundles, as they are."""

import os
from collections.abc import Iterator
from pathlib import Path

from twodelta._api.graph import Graph
from twodelta._api.reader import Reader
from twodelta._codecs.ben import BenStream
from twodelta._codecs.bundle import Bundle, Header, crc_of
from twodelta._codecs.bundle_writing import Front, add_assets
from twodelta._codecs.damage import remedy
from twodelta._io import PathLike, PathOrFile
from twodelta._io.location import seekable
from twodelta._io.replace import replacing
from twodelta._model import assets
from twodelta._model.assets import Asset
from twodelta._options import OptionError
from twodelta._pipeline.verify import check_asset, examine
from twodelta.errors import FormatError


def asset_from(name: str, path: PathLike) -> Asset:
    """A file as an asset. Those that readers rely on are checked."""
    if name == assets.GRAPH:
        return Graph.load(path)._asset
    if os.path.getsize(path) > assets.MAX_BYTES:
        raise FormatError(f"{os.fspath(path)} is over the limit of 1 GiB for an asset.")
    content = Path(path).read_bytes()
    if name in assets.ALWAYS_JSON:
        return Asset.of_json(name, assets.parse_json(content, os.fspath(path)))
    return Asset.of(name, content)


def wrap(source: PathOrFile, target: PathOrFile, held: list[Asset], *, overwrite: bool) -> None:
    """Make a bundle around a bare stream, once that has proved sound."""
    names = [asset.name for asset in held]
    if twice := {name for name in names if names.count(name) > 1}:
        raise OptionError(f"Two assets would be named {min(twice)!r}.")
    with Reader(seekable(source)) as reader:
        if reader.container == "bendl":
            raise FormatError(f"{reader._source.name} is a bundle already.")
        for asset in held:
            check_asset(asset, reader._source.name, {reader._stream.n_nodes})
        n_samples = examine(reader, thorough=True).n_samples
        stream = reader._stream  # which, if it is being written, may end inside a frame
        stop = stream.end().offset if isinstance(stream, BenStream) else stream.extent.stop
        header = Header(
            kind=reader.container,
            stream_offset=0,
            stream_length=stop or 0,
            n_samples=n_samples,
            checksum=crc_of(reader._source.chunks(0, stop)),
        )
        with replacing(target, overwrite=overwrite) as file:
            file.writelines(Front(held, header).around(reader._source.chunks(0, stop)))


def add(path: PathLike, asset: Asset, *, overwrite: bool) -> None:
    with Reader(path) as reader:
        check_asset(asset, reader._source.name, {reader._unchecked.n_nodes})
    add_assets(path, [asset], overwrite=overwrite)


def stream_of(bundle: Bundle) -> Iterator[bytes]:
    if not bundle.is_finalized:
        raise FormatError(
            f"{bundle.name} was not finalized. First finish it with: {remedy(bundle.name)}"
        )
    bundle.check_stream()
    return bundle.source.chunks(bundle.extent.start, bundle.extent.stop)
