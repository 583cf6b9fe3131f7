"""Integer scores kept as columns of the bundle that they came from."""

import contextlib
import os
from collections.abc import Mapping
from typing import NamedTuple

from twodelta._api.reader import Reader
from twodelta._codecs import bundle, bundle_writing
from twodelta._frames.memory import Labels
from twodelta._io.location import Location
from twodelta._model import columns
from twodelta._options import OptionError
from twodelta._store import containers as opening
from twodelta.errors import FormatError
from twodelta.scores._engine.basis import Values
from twodelta.scores._results.flat import flatten

_CHUNK_VALUES = 1 << 20


class Origin(NamedTuple):
    """A bundle, and what tells its plans from others."""

    path: str
    n_samples: int | None
    checksum: int | None

    @staticmethod
    def of(source: object) -> "Origin | None":
        if isinstance(source, Reader):
            path, held = source._source.path, source._bundle
            return (
                Origin(path, held.header.n_samples, held.header.checksum) if path and held else None
            )
        if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
            return None
        with contextlib.closing(Location(source)) as file, contextlib.suppress(FormatError):
            if opening.by_content(file) == "bendl":
                header = bundle.Header.unpack(file.head(bundle.HEADER_BYTES), file.name)
                return Origin(os.path.abspath(source), header.n_samples, header.checksum)
        return None  # whoever reads the plans says what is wrong


class Saver:
    """Takes scores a block at a time, and holds them encoded."""

    def __init__(self, origin: Origin | None, *, overwrite: bool) -> None:
        if origin is None:
            raise OptionError(
                "Only the scores of one whole .bendl, given by its path and without a selection, "
                "line up with its samples and can be saved in it."
            )
        self._origin, self._overwrite = origin, overwrite
        self._columns: dict[str, columns.Column] = {}

    def _begin(self, names: list[str]) -> None:
        if not names:
            raise OptionError("A bundle's columns hold integers, and none of these scores is one.")
        with contextlib.closing(Location(self._origin.path)) as file:
            held = bundle.Bundle(file)
            stored = set(columns.names_in(held))
        if not self._overwrite and (taken := stored.intersection(names)):
            raise FileExistsError(
                f"{held.name} has a column named {min(taken)!r}; "
                "replace it with overwrite=True or --force."
            )
        n_others = len(held.entries) - len(stored.intersection(names))
        columns.ColumnSet(n_others).stage(0, dict.fromkeys(names, 0), 1)  # for its checks
        self._columns = {name: columns.Column(name) for name in names}

    def add(self, values: Mapping[str, Values], districts: Labels) -> None:
        """Float scores are passed over."""
        flat = flatten({name: v for name, v in values.items() if v.dtype.kind != "f"}, districts)
        if not self._columns:
            self._begin(list(flat))
        for name, column in self._columns.items():
            for start in range(0, len(flat[name]), _CHUNK_VALUES):
                chunk = flat[name][start : start + _CHUNK_VALUES]
                column.put(len(column), chunk, len(chunk))

    def finish(self) -> list[str]:
        path, n_samples, _ = self._origin
        if Origin.of(path) != self._origin:
            raise FormatError(f"The plans of {path} have changed since they were scored.")
        assets = [column.asset(len(column)) for column in self._columns.values()]
        bundle_writing.add_assets(path, assets, overwrite=self._overwrite, n_samples=n_samples)
        return list(self._columns)
