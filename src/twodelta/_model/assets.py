"""A bundle's assets, as stored and as content."""

import io
import json
import lzma
from dataclasses import dataclass
from typing import Any

import numpy as np

from twodelta._io import xz
from twodelta._options import OptionError
from twodelta.errors import FormatError, TooLargeError

METADATA = "metadata.json"
GRAPH = "graph.json"
PERMUTATION = "node_permutation_map.json"
LABEL_NAMES = "twodelta/label_names.json"
RUNS = "twodelta/runs.json"

KNOWN_TYPES = {METADATA: 1, GRAPH: 2, PERMUTATION: 3}
ALWAYS_JSON = {*KNOWN_TYPES, LABEL_NAMES, RUNS}
CUSTOM_TYPE = 4
IS_JSON, IS_XZ, HAS_CHECKSUM = 1, 2, 4

MAX_BYTES = 1 << 30
_MAX_NAME_BYTES = 65535
_SLICE_BYTES = 1 << 20


@dataclass(frozen=True)
class Asset:
    """Carried from bundle to bundle unchanged, whatever its type and flags."""

    name: str
    type: int
    flags: int
    stored: bytes

    @classmethod
    def of(
        cls, name: str, content: bytes, *, is_json: bool = False, compress: bool | None = None
    ) -> "Asset":
        """By default the content is compressed, unless it is small or does not shrink."""
        if not isinstance(name, str) or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
            raise OptionError(
                f"An asset's name must be text of 1 to 65,535 bytes, not {name!r:.60}."
            )
        if not isinstance(content, bytes | bytearray | memoryview):
            raise TypeError(f"The asset {name!r} must be bytes, not {type(content).__name__}.")
        content = bytes(content)
        if len(content) > MAX_BYTES:
            raise OptionError(f"The asset {name!r} is over the limit of 1 GiB.")
        flags = IS_JSON if is_json or name in ALWAYS_JSON else 0
        if compress or (compress is None and len(content) > 1024):
            packed = _compress(content)
            if compress or len(packed) < len(content):
                flags, content = flags | IS_XZ, packed
        return cls(name, KNOWN_TYPES.get(name, CUSTOM_TYPE), flags | HAS_CHECKSUM, content)

    @classmethod
    def of_json(cls, name: str, value: object) -> "Asset":
        try:
            return cls.of(name, dump_json(value), is_json=True)
        except (TypeError, ValueError, RecursionError) as error:
            raise FormatError(f"{name} cannot be stored as JSON: {error}.") from None

    def content(self, bundle_name: str) -> bytes:
        if not self.flags & IS_XZ:
            return self.stored
        what = f"The asset {self.name!r} of {bundle_name}"
        too_large = FormatError(f"{what} expands past the limit of 1 GiB.")
        if xz.claimed_size(self.stored) > MAX_BYTES:
            raise too_large
        out = io.BytesIO()
        try:
            for piece in xz.decompress([self.stored]):
                if out.tell() + len(piece) > MAX_BYTES:
                    raise too_large
                out.write(piece)
        except xz.XzError as error:
            raise FormatError(f"{what} is damaged: {error}.") from None
        except EOFError:
            raise FormatError(f"{what} is damaged: its xz stream is cut short.") from None
        except MemoryError:
            raise TooLargeError(f"{what} does not fit in memory.") from None
        return out.getvalue()

    def json(self, bundle_name: str) -> Any:
        what = f"The asset {self.name!r} of {bundle_name}"
        value = parse_json(self.content(bundle_name), what)
        if self.name == LABEL_NAMES and not isinstance(value, list):
            raise FormatError(f"{what} is not a list.")
        return value

    def says_the_same(self, other: "Asset", bundle_name: str) -> bool:
        """JSON is compared by value, since writers differ in spacing and order."""
        if self.content(bundle_name) == other.content(bundle_name):
            return True
        is_json = self.flags & other.flags & IS_JSON
        return bool(is_json) and self.json(bundle_name) == other.json(bundle_name)


def _compress(content: bytes) -> bytes:
    # A fast preset, since a run waits for its graph; in slices, so that Ctrl-C is heard.
    compressor = lzma.LZMACompressor(preset=2)
    slices = (content[at : at + _SLICE_BYTES] for at in range(0, len(content), _SLICE_BYTES))
    return b"".join(map(compressor.compress, slices)) + compressor.flush()


def _plain(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray) and value.dtype.kind in "biufUO":
        return float(value) if isinstance(value, np.floating) else value.tolist()
    raise TypeError(f"it holds a value of type {type(value).__name__}")


def dump_json(value: object) -> bytes:
    """NumPy numbers and arrays count as plain ones."""
    return json.dumps(value, default=_plain, separators=(",", ":")).encode()


def parse_json(content: bytes, what: str) -> Any:
    try:
        return json.loads(content)
    except RecursionError:
        raise FormatError(f"{what} is nested too deeply to be read as JSON.") from None
    except MemoryError:
        raise TooLargeError(f"{what} does not fit in memory.") from None
    except ValueError as error:
        raise FormatError(f"{what} is not valid JSON: {error}.") from None
