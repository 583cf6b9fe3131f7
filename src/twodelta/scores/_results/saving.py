"""Integer scores kept as columns of the file that they came from."""

import contextlib
import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from twodelta._api.reader import Reader, store_of
from twodelta._codecs.damage import OnTear
from twodelta._codecs.stored_annotations import assets_of
from twodelta._frames.memory import Labels
from twodelta._io.location import Location
from twodelta._model.annotations import Annotations
from twodelta._model.column_values import check_name
from twodelta._model.columns import ColumnBuilder
from twodelta._options import OptionError
from twodelta._store import containers
from twodelta._store.editing import editing
from twodelta._store.store import Store
from twodelta.errors import FormatError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.flat import flatten

_CHUNK_VALUES = 1 << 20


class Origin(NamedTuple):
    """A file with a place for columns, and what tells its plans from others."""

    path: str
    n_samples: int | None
    checksum: int | None

    @staticmethod
    def of(source: object) -> "Origin | None":
        if isinstance(source, Reader):
            return _origin_of(store_of(source))
        if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
            return None
        # If it is damaged, whoever reads the plans says so.
        with contextlib.closing(Location(source)) as location, contextlib.suppress(FormatError):
            if "columns" in containers.by_content(location).holds:
                return _origin_of(Store(location, OnTear.IGNORE))
        return None

    def has_plans_of(self, store: Store) -> bool:
        contents = store.contents
        return (self.n_samples, self.checksum) == (contents.n_samples, contents.checksum)


def _origin_of(store: Store) -> Origin | None:
    path = store.location.path
    if path is None or "columns" not in store.container.holds:
        return None
    return Origin(path, store.contents.n_samples, store.contents.checksum)


class ColumnSaver:
    """Takes scores a batch at a time, and holds them encoded."""

    def __init__(self, origin: Origin | None, *, overwrite: bool) -> None:
        if origin is None:
            raise OptionError(
                "Only the scores of one whole .bendl or .tda, given by its path and without a "
                "selection, line up with its samples and can be saved in it."
            )
        self._origin, self._overwrite = origin, overwrite
        self._columns: dict[str, ColumnBuilder] = {}

    def _begin(self, names: list[str]) -> None:
        """Refuse now what would be refused once all the samples had been scored."""
        if not names:
            raise OptionError("A bundle's columns hold integers, and none of these scores is one.")
        for name in names:
            check_name(name)
        with Store(Location(self._origin.path)) as store:
            taken = store.annotations.columns.keys() & set(names)
            if taken and not self._overwrite:
                raise FileExistsError(
                    f"{store.name} has a column named {min(taken)!r}; "
                    "replace it with overwrite=True or --force."
                )
            n_assets = len(store.contents.assets) + len(names) - len(taken)
            store.container.check_room_for_columns(n_assets)
        self._columns = {name: ColumnBuilder() for name in names}

    def add(self, values: Mapping[str, Values], districts: Labels) -> None:
        """Float scores are passed over."""
        integers = {name: each for name, each in values.items() if each.dtype.kind != "f"}
        flat = flatten(integers, districts)
        if not self._columns:
            self._begin(list(flat))
        for name, column in self._columns.items():
            for start in range(0, len(flat[name]), _CHUNK_VALUES):
                column.extend(flat[name][start : start + _CHUNK_VALUES].astype(np.int64))

    def finish(self) -> list[str]:
        columns = {name: builder.column() for name, builder in self._columns.items()}
        assets = list(assets_of(Annotations(columns=columns)).values())
        with editing(self._origin.path) as editor:
            if not self._origin.has_plans_of(editor.store):
                raise FormatError(
                    f"The plans of {self._origin.path} have changed since they were scored."
                )
            editor.add(assets, overwrite=self._overwrite)
        return list(columns)
