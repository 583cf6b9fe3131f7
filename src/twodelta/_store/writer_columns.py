"""The columns and weights of a file that is being written, which its first plan settles."""

from collections.abc import Mapping

from numpy.typing import ArrayLike

from twodelta._containers.container import Container
from twodelta._containers.stored_annotations import asset_name_of
from twodelta._matching.indexes import by_sample
from twodelta._model import assets
from twodelta._model.annotations import Annotations
from twodelta._model.column_values import as_dict, check_name
from twodelta._model.columns import ColumnBuilder, builder_for
from twodelta._model.headings import refuse_weights_as_column
from twodelta._model.weights import put_weights
from twodelta._store import containers
from twodelta._store.staging import ColumnStager
from twodelta.errors import PlanError

_MOST_BYTES_A_VALUE = 9
_MOST_BYTES_A_PIECE = _MOST_BYTES_A_VALUE << 16  # one more value can undo its compression


class WriterColumns(ColumnStager):
    """A resumed file has `first_sample` samples already, with the `stored` columns and `weights`.

    `n_assets` is how many assets the file has, those among them.
    """

    def __init__(
        self,
        file_name: str,
        container: Container,
        n_assets: int = 0,
        first_sample: int = 0,
        stored: Mapping[str, ColumnBuilder] = {},
        weights: ColumnBuilder | None = None,
    ) -> None:
        self._file_name, self._container = file_name, container
        self._n_assets, self._stored, self._first_sample = n_assets, stored, first_sample
        self._weights = weights
        self._sure_to_fit = 0  # samples, whatever their values
        self.has_stored = bool(stored) or weights is not None

    def stage(
        self,
        start: int,
        given: Mapping[str, ArrayLike] | None,
        weights: ArrayLike | None,
        n_samples: int,
    ) -> None:
        """Take the values of the samples that are about to be written from `start` on."""
        samples = [range(start, start + n_samples)]
        if start == 0 or (weights is None) != (self._weights is None):
            self._choose_weights(start, n_samples, are_given=weights is not None)
        if weights is not None and self._weights is not None:
            put_weights(self._weights, start, by_sample(weights, "weights=", samples), n_samples)
        columns = {
            name: by_sample(values, "columns=", samples) for name, values in as_dict(given).items()
        }
        if start == self._first_sample:
            self._choose(columns, n_samples)
        elif self._active.keys() != columns.keys():
            self._require_place("columns")
            raise PlanError(
                f"Every plan needs the same columns: earlier ones have {list(self._active)}, "
                f"and this has {list(columns)}."
            )
        for name, column in self._active.items():
            column.put(name, start, columns[name], n_samples)
        if start + n_samples > self._sure_to_fit:
            self._require_room(start, start + n_samples)

    def _require_room(self, start: int, stop: int) -> None:
        """Or else the file could not be closed."""
        growing = {f"The column {name!r}": column for name, column in self._active.items()}
        if self._weights is not None:
            growing["The weights"] = self._weights
        least_room = assets.MAX_BYTES
        for what, column in growing.items():
            n_bytes = sum(4 + len(piece) for piece in column.between(0, stop).encoded())
            room = assets.MAX_BYTES - _MOST_BYTES_A_PIECE - n_bytes
            if room < 0:
                raise PlanError(
                    f"{what} of {self._file_name} would be over the limit of 1 GiB.",
                    remedy="Close it, and go on in another file.",
                )
            least_room = min(least_room, room)
        if start > self._first_sample:  # until then, other columns may yet be chosen
            self._sure_to_fit = start + least_room // _MOST_BYTES_A_VALUE

    def _require_place(self, kind: str) -> None:
        if kind not in self._container.holds:
            raise PlanError(
                f"{self._file_name} has no place for {kind}.", remedy=containers.advice_for(kind)
            )

    def _choose_weights(self, start: int, n_samples: int, *, are_given: bool) -> None:
        if are_given:
            self._require_place("weights")
        if start == 0:
            self._weights = ColumnBuilder(is_float=True) if are_given else None
        elif n_samples:
            earlier, this = ("have no", "has one") if are_given else ("have", "has none")
            raise PlanError(
                f"The earlier plans of {self._file_name} {earlier} weights, and this {this}.",
                remedy="Give a weight with every plan, or with none.",
            )

    def _choose(self, columns: Mapping[str, ArrayLike], n_samples: int) -> None:
        names = list(columns)
        if names:
            self._require_place("columns")
        if self._weights is None:
            new = [name for name in names if name not in self._stored]
            refuse_weights_as_column(new, "weight= or weights=")
        has_new_weights = self._weights is not None and self._first_sample == 0
        if n_new := len(set(names) - self._stored.keys()) + int(has_new_weights):
            self._container.check_room_for_columns(self._n_assets + n_new)
        for name in names:
            check_name(name)
            if name in self._stored and self._stored[name].is_float and self._stored[name].is_score:
                raise PlanError(
                    f"The column {name!r} holds a saved score's floats, which a writer cannot "
                    "add to.",
                    remedy="Leave it out, and save the score again afterwards.",
                )
            n_values = len(self._stored.get(name, ()))
            if n_values < self._first_sample:
                raise PlanError(
                    f"The column {name!r} covers {n_values:,} of the file's "
                    f"{self._first_sample:,} samples, so more values cannot line up.",
                    remedy="Leave it out, or write a new file.",
                )
        for name, column in self._stored.items():
            is_whole = len(column) >= self._first_sample > 0
            if n_samples and is_whole and name not in names and not column.is_score:
                asset = asset_name_of(name, column.column())
                raise PlanError(
                    f"The plans of {self._file_name} have the column {name!r}, and this has not.",
                    remedy="Give it in `columns=`. "
                    f"To do without it: twodelta bundle remove FILE {asset}",
                )
        self._active = {
            name: self._stored[name] if name in self._stored else builder_for(name, values)
            for name, values in columns.items()
        }

    def are_growing(self, n_samples: int) -> bool:
        """Whether any has new values, once the file has this many samples."""
        return n_samples > self._first_sample and (bool(self._active) or self._weights is not None)

    def between(self, start: int, stop: int) -> Annotations:
        """For the journal: the values of these samples, in the columns that this writer adds to."""
        return self._between(start, stop, quickly=True)

    def _between(self, start: int, stop: int, *, quickly: bool) -> Annotations:
        if stop == start:  # and an empty column would settle its type
            return Annotations()
        columns = {
            name: column.between(start, stop, quickly=quickly)
            for name, column in self._active.items()
        }
        if self._weights is None:
            return Annotations(columns=columns)
        weights = self._weights.between(start, stop, quickly=quickly)
        return Annotations(columns=columns, weights=weights)

    def finished(self, n_samples: int) -> Annotations:
        """Those that are to be stored, once the file has this many samples."""
        if n_samples == self._first_sample:
            return Annotations()
        return self._between(0, n_samples, quickly=False)
