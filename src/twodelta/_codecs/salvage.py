"""Assets that no directory points to, as binary-ensemble leaves them when it is killed."""

import json
import lzma

from twodelta._codecs.bundle import HEADER_BYTES
from twodelta._io import xz
from twodelta._io.location import Location
from twodelta._model import assets
from twodelta._model.assets import Asset


def _split_first(data: bytes) -> tuple[bytes, object, bytes]:
    """The content of the asset that `data` starts with, its JSON value if any, and the rest."""
    if data.startswith(xz.MAGIC):
        decoder = lzma.LZMADecompressor(lzma.FORMAT_XZ, memlimit=xz.MAX_DICTIONARY)
        try:
            content = decoder.decompress(data, assets.MAX_BYTES // 2)
        except lzma.LZMAError:
            pass
        else:
            if decoder.eof:
                return content, _leading_json(content)[0], decoder.unused_data
    end = data.find(xz.MAGIC, 1)
    end = len(data) if end < 0 else end
    value, length = _leading_json(data[:end])
    return data[: length or end], value, data[length or end :]


def _leading_json(data: bytes) -> tuple[object, int]:
    if not data.startswith((b"{", b"[")):
        return None, 0
    text = data.decode(errors="surrogateescape")
    try:
        value, length = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return None, 0
    return value, len(text[:length].encode(errors="surrogateescape"))


def loose_assets(source: Location, stop: int) -> list[Asset]:
    """Whatever lies between the header and byte `stop`. Names are lost, so content decides.

    A graph and a node permutation are known by their keys, and a lone other JSON value is taken
    for the metadata. Anything else is kept as recovered-N.
    """
    data = source.read(HEADER_BYTES, min(max(stop - HEADER_BYTES, 0), assets.MAX_BYTES))
    found: list[tuple[str, bytes]] = []
    while data and len(found) < 200:
        content, value, data = _split_first(data)
        keys = value.keys() if isinstance(value, dict) else set()
        if {"nodes", "adjacency"} <= keys:
            found.append((assets.GRAPH, content))
        elif "node_permutation_old_to_new" in keys:
            found.append((assets.PERMUTATION, content))
        else:
            found.append(("bin" if value is None else assets.METADATA, content))
    kinds = [kind for kind, _ in found]
    named = []
    for i, (kind, content) in enumerate(found, 1):
        is_known = kind != "bin" and kinds.count(kind) == 1
        name = kind if is_known else f"recovered-{i}.{kind.rpartition('.')[2]}"
        named.append(Asset.of(name, content, is_json=kind != "bin"))
    return named
