"""Named files that travel with plans, as stored and as content."""

import lzma
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from twodelta._io import xz
from twodelta._io.compression import gathered
from twodelta._io.json_text import dump_json, parse_json, shallow
from twodelta._io.pieces import Piece
from twodelta.errors import FormatError, OptionError, TooLargeError

METADATA = "metadata.json"
GRAPH = "graph.json"
PERMUTATION = "node_permutation_map.json"
IDS = "twodelta/ids.json"
LABEL_NAMES = "twodelta/label_names.json"
RUNS = "twodelta/runs.json"
WEIGHTS = "twodelta/weights"
REFERENCES = "twodelta/references.json"
SHAPES = "twodelta/shapes.parquet"
UNASSIGNED = "twodelta/unassigned.json"
VERSIONS = "twodelta/versions.json"
CHECKPOINT = "twodelta/checkpoint"

KNOWN_TYPES = {METADATA: 1, GRAPH: 2, PERMUTATION: 3}
ALWAYS_JSON = {*KNOWN_TYPES, IDS, LABEL_NAMES, RUNS, REFERENCES, UNASSIGNED}
CUSTOM_TYPE = 4
IS_JSON, IS_XZ, HAS_CHECKSUM = 1, 2, 4
# Our own, for columns. They are the highest bits, since binary-ensemble may yet use the next ones.
IS_SCORE, IS_NO_SCORE = 1 << 15, 1 << 14

MAX_BYTES = 1 << 30
_MAX_NAME_BYTES = 65535
_WORTH_COMPRESSING_BYTES = 1024
_SLICE_BYTES = 1 << 20


@dataclass(frozen=True)
class Asset:
    """Carried from file to file unchanged, whatever its type and flags.

    Methods that read it take the name of its file, for their errors. A writer takes the `pieces`
    as they are, since joining those of a long column would double its memory.
    """

    name: str
    type: int
    flags: int
    pieces: tuple[Piece, ...]

    @property
    def stored(self) -> bytes:
        return b"".join(self.pieces)  # which makes no copy of a single one

    @property
    def n_bytes(self) -> int:
        return sum(map(len, self.pieces))

    @classmethod
    def of(
        cls, name: str, content: bytes, *, is_json: bool = False, compress: bool = True
    ) -> "Asset":
        """The content is compressed, unless it is small or does not shrink."""
        if not isinstance(content, bytes | bytearray | memoryview):
            raise TypeError(f"The asset {name!r} must be bytes, not {type(content).__name__}.")
        asset = cls.uncopied(name, [bytes(content)], IS_JSON if is_json else 0)
        return asset.compressed() if compress else asset

    @classmethod
    def uncopied(cls, name: str, pieces: Iterable[Piece], flags: int) -> "Asset":
        """Its content is these very pieces, which are not compressed."""
        if not isinstance(name, str) or not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
            raise OptionError(
                f"An asset's name must be text of 1 to 65,535 bytes, not {name!r:.60}."
            )
        flags |= HAS_CHECKSUM | (IS_JSON if name in ALWAYS_JSON else 0)
        asset = cls(name, KNOWN_TYPES.get(name, CUSTOM_TYPE), flags, tuple(pieces))
        require_room_for(name, asset.n_bytes)
        return asset

    def compressed(self, xz_stream: bytes | None = None) -> "Asset":
        """Of one that is not yet. `xz_stream` is what a `new_compressor` has made of it already."""
        if self.n_bytes <= _WORTH_COMPRESSING_BYTES:
            return self
        stored = xz_stream or _compress([self.stored])[0]
        if len(stored) >= self.n_bytes:
            return self
        return replace(self, flags=self.flags | IS_XZ, pieces=(stored,))

    @classmethod
    def of_json(cls, name: str, value: object) -> "Asset":
        return cls.of(name, json_to_store(name, value), is_json=True)

    @classmethod
    def of_pieces(cls, name: str, pieces: Callable[[], Iterable[bytes]]) -> "Asset":
        """As `of`, but content that shrinks is never held whole."""
        stored, size = _compress(pieces())
        require_room_for(name, size)
        if size <= _WORTH_COMPRESSING_BYTES or len(stored) >= size:
            return cls.of(name, b"".join(pieces()), compress=False)
        empty = cls.of(name, b"")
        return replace(empty, flags=empty.flags | IS_XZ, pieces=(stored,))

    @property
    def is_json(self) -> bool:
        return bool(self.flags & IS_JSON) or self.name in ALWAYS_JSON

    def content(self, file_name: str) -> bytes:
        if not self.flags & IS_XZ:
            return self.stored
        what = f"The asset {self.name!r} of {file_name}"
        too_large = FormatError(f"{what} expands past the limit of 1 GiB.")
        if xz.claimed_size(self.stored) > MAX_BYTES:
            raise too_large
        try:
            return gathered(xz.decompress([self.stored]), MAX_BYTES, too_large)
        except xz.XzError as error:
            raise FormatError(f"{what} is damaged: {error}.") from None
        except EOFError:
            raise FormatError(f"{what} is damaged: its xz stream is cut short.") from None
        except MemoryError:
            raise TooLargeError(f"{what} does not fit in memory.") from None

    def json(self, file_name: str) -> Any:
        return parse_json(self.content(file_name), f"The asset {self.name!r} of {file_name}")

    def check(self, file_name: str) -> None:
        """Read it as whoever uses it would."""
        if self.is_json:
            self.json(file_name)
        else:
            self.content(file_name)

    def says_the_same(self, other: "Asset", file_name: str) -> bool:
        """JSON is compared by value, since writers differ in spacing and order."""
        if self.content(file_name) == other.content(file_name):
            return True
        return self.is_json and other.is_json and self.json(file_name) == other.json(file_name)


def require_room_for(name: str, n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise OptionError(f"The asset {name!r} is over the limit of 1 GiB.")


def json_to_store(name: str, value: object) -> bytes:
    try:
        return shallow(dump_json(value))
    except (TypeError, ValueError, RecursionError) as error:
        raise FormatError(f"{name} cannot be stored as JSON: {error}.") from None


def new_compressor() -> lzma.LZMACompressor:
    return lzma.LZMACompressor(preset=2)  # a fast one, since a graph may be hundreds of megabytes


def _compress(pieces: Iterable[bytes]) -> tuple[bytes, int]:
    """With the size of the content."""
    compressor, stored, size = new_compressor(), [], 0
    for piece in pieces:
        size += len(piece)
        for start in range(0, len(piece), _SLICE_BYTES):  # so that Ctrl-C is heard
            stored.append(compressor.compress(piece[start : start + _SLICE_BYTES]))
    return b"".join([*stored, compressor.flush()]), size
