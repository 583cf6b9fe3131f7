"""Scores kept as columns of the file that they came from."""

import os
from collections.abc import Collection, Mapping

import numpy as np

from twodelta._containers.stored_annotations import asset_name_of, assets_of
from twodelta._io.location import Location
from twodelta._model.annotations import Annotations
from twodelta._model.column_values import check_name
from twodelta._model.columns import ColumnBuilder
from twodelta._store.editing import editing
from twodelta._store.store import Store
from twodelta.errors import ExistsError, OptionError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.origin import Origin
from twodelta.scores._results.passes.scan import Tap
from twodelta.scores._stored import Column

_CHUNK_VALUES = 1 << 20


class ColumnSaver:
    """Takes flat columns a batch at a time, and holds them encoded.

    By the scores' `definitions`, one that is the file's own column of its name is left as it is.
    """

    def __init__(
        self, origin: Origin | None, definitions: Mapping[str, str], *, overwrite: bool
    ) -> None:
        if origin is None:
            raise OptionError(
                "Only the scores of one whole .bendl or .tda, given by its path and without a "
                "selection, line up with its samples and can be saved in it."
            )
        origin.require_own()
        if not os.path.isabs(origin.path) and not os.path.exists(origin.path):
            raise OptionError(
                f"A table that was pickled knows its file only by name, and there is no "
                f"{origin.path} in the working folder.",
                remedy="Save the columns from that file's folder, or before pickling.",
            )
        self._origin, self._overwrite = origin, overwrite
        self._own = {name for name, each in definitions.items() if each == repr(Column(name))}
        self._columns: dict[str, ColumnBuilder] = {}

    def _begin(self, columns: Mapping[str, Values]) -> None:
        """Refuse now what would be refused once all the samples had been scored."""
        if not columns:
            which = " that the file lacks" if self._own else ""
            raise OptionError(f"These scores have no columns to save{which}.")
        with Store(Location(self._origin.path)) as store:
            n_new = len(columns.keys() - store.annotations.columns.keys())
            store.container.check_room_for_columns(len(store.contents.assets) + n_new)
            for name in columns:
                check_name(name)
            self._check(columns, store)
        self._columns = {
            name: ColumnBuilder(is_float=values.dtype.kind == "f", is_score=True)
            for name, values in columns.items()
        }

    def _check(self, names: Collection[str], store: Store) -> None:
        store.require_finalized("no scores can be saved in it")
        self._origin.require_unchanged(store)
        stored = store.annotations.columns
        taken = stored.keys() & set(names)
        for name in sorted(taken):
            if not stored[name].is_score:
                raise ExistsError(
                    f"{store.name} has a column named {name!r}, which is not marked as a saved "
                    "score and may be the sampler's own.",
                    remedy="Give the score another name, or first drop that column: twodelta "
                    f"bundle remove FILE {asset_name_of(name, stored[name])}",
                )
        if taken and not self._overwrite:
            raise ExistsError(
                f"{store.name} has a column named {min(taken)!r}.",
                remedy="Replace it with `overwrite=True`.",
            )

    def add(self, columns: Mapping[str, Values]) -> None:
        if not self._columns:
            self._begin({name: each for name, each in columns.items() if name not in self._own})
        for name, column in self._columns.items():
            dtype = np.float64 if column.is_float else np.int64
            for start in range(0, len(columns[name]), _CHUNK_VALUES):
                chunk = columns[name][start : start + _CHUNK_VALUES]
                column.extend(chunk.astype(dtype).view(np.int64))

    def tap_for(self, blank: ScoreData) -> Tap:
        """It adds the columns of a scan's rows."""
        self.add(blank.layout.columns(blank.values))
        return lambda rows: self.add(blank.layout.columns(rows.values))

    def finish(self) -> list[str]:
        columns = {name: builder.column() for name, builder in self._columns.items()}
        assets = assets_of(Annotations(columns=columns))
        with editing(self._origin.path) as editor:
            self._check(columns, editor.store)
            # Floats and integers of one name are two assets, so neither replaces the other.
            stored = editor.store.annotations.columns
            outdated = {
                asset_name_of(name, stored[name]) for name in stored.keys() & columns.keys()
            }
            editor.add(list(assets.values()), overwrite=True, removed=outdated - assets.keys())
        return list(columns)
