"""Scores kept as columns of the file that they came from."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from twodelta._containers.stored_annotations import asset_name_of, assets_of
from twodelta._io.location import Location
from twodelta._model.annotations import Annotations
from twodelta._model.column_values import check_name
from twodelta._model.columns import ColumnBuilder
from twodelta._store.editing import editing
from twodelta._store.store import Store
from twodelta.errors import ExistsError, FormatError, OptionError
from twodelta.scores._engine.formulas import Values

_CHUNK_VALUES = 1 << 20


class Origin(NamedTuple):
    """A file with a place for columns, and what tells its plans from others."""

    path: str
    n_samples: int | None
    checksum: int | None


class ColumnSaver:
    """Takes flat columns a batch at a time, and holds them encoded."""

    def __init__(self, origin: Origin | None, *, overwrite: bool) -> None:
        if origin is None:
            raise OptionError(
                "Only the scores of one whole .bendl or .tda, given by its path and without a "
                "selection, line up with its samples and can be saved in it."
            )
        self._origin, self._overwrite = origin, overwrite
        self._columns: dict[str, ColumnBuilder] = {}

    def _begin(self, columns: Mapping[str, Values]) -> None:
        """Refuse now what would be refused once all the samples had been scored."""
        if not columns:
            raise OptionError("These scores have no columns to save.")
        with Store(Location(self._origin.path)) as store:
            n_new = len(columns.keys() - store.annotations.columns.keys())
            store.container.check_room_for_columns(len(store.contents.assets) + n_new)
            for name in columns:
                check_name(name)
            self._refuse_taken(columns, store)
        self._columns = {
            name: ColumnBuilder(is_float=values.dtype.kind == "f")
            for name, values in columns.items()
        }

    def _refuse_taken(self, names: Collection[str], store: Store) -> None:
        taken = store.annotations.columns.keys() & set(names)
        if taken and not self._overwrite:
            raise ExistsError(
                f"{store.name} has a column named {min(taken)!r}.",
                remedy="Replace it with `overwrite=True`.",
            )

    def add(self, columns: Mapping[str, Values]) -> None:
        if not self._columns:
            self._begin(columns)
        for name, column in self._columns.items():
            dtype = np.float64 if column.is_float else np.int64
            for start in range(0, len(columns[name]), _CHUNK_VALUES):
                chunk = columns[name][start : start + _CHUNK_VALUES]
                column.extend(chunk.astype(dtype).view(np.int64))

    def finish(self) -> list[str]:
        columns = {name: builder.column() for name, builder in self._columns.items()}
        assets = assets_of(Annotations(columns=columns))
        with editing(self._origin.path) as editor:
            origin, contents = self._origin, editor.store.contents
            if (origin.n_samples, origin.checksum) != (contents.n_samples, contents.checksum):
                raise FormatError(
                    f"The plans of {origin.path} have changed since they were scored."
                )
            self._refuse_taken(columns, editor.store)
            # Floats and integers of one name are two assets, so neither replaces the other.
            stored = editor.store.annotations.columns
            outdated = {
                asset_name_of(name, stored[name]) for name in stored.keys() & columns.keys()
            }
            editor.add(list(assets.values()), overwrite=True, removed=outdated - assets.keys())
        return list(columns)
