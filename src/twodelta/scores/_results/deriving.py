"""A user's new score, made from those of a table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from twodelta._warn import warn
from twodelta.errors import OptionError
from twodelta.scores._custom import name_of_function
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.scorer import as_score_values
from twodelta.scores._results.data import ScoreData

_AsTable: TypeAlias = Callable[[ScoreData, Mapping[str, ScoreData]], object]

_ROWS_TRIED = 8


class _WatchedScores(Mapping[str, Values]):
    """Notes which scores are read."""

    def __init__(self, scores: Mapping[str, Values], names_read: set[str]) -> None:
        self._scores, self._names_read = scores, names_read

    def __getitem__(self, name: str) -> Values:
        values = self._scores[name].view()
        values.flags.writeable = False  # the old table still has them
        self._names_read.add(name)
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)


def with_score(
    data: ScoreData, references: dict[str, ScoreData], name: str, given: Any, as_table: _AsTable
) -> tuple[ScoreData, dict[str, ScoreData]]:
    """`as_table` makes what a function is given."""
    if not name:
        raise OptionError("A score needs a name.")
    function: _UsersFunction | None = None
    if callable(given):
        function = _UsersFunction(name, given, as_table, references)
        values, definition = function(data), name_of_function(given)
    elif np.ndim(given) == 0:
        function = _UsersFunction(name, lambda t: np.full(t.n_samples, given), as_table, references)
        values, definition = function(data), repr(given)
    else:
        values, definition = _as_values(name, given, data), "an array"
    names_read = [] if function is None else sorted(function.names_read)
    if names_read:
        definition += f", of {names_read}"
    if name in names_read:
        definition += f", where {name!r} was {data.provenance.scores.get(name)}"
    definition = f"assigned: {definition}"

    regions, has_districts = _axes_of(name, values, data, names_read, function)
    if has_districts and regions is None:
        _refuse_rank_order(name, values, data.is_present)
    new_references = {}
    if function is not None and references and not function.treats_rows_alone(data, values):
        warn(
            f"The function of {name!r} gives a row another value when it is alone, as a reference "
            "is, so the references get NaN. Work out any mean or median of the table beforehand."
        )
        function = None
    for key, reference in references.items():
        shape = (1, *values.shape[1:])
        if has_districts:
            shape = (*shape[:-1], len(reference.layout.districts))
        own = np.full(shape, np.nan) if function is None else function(reference)
        if own.shape != shape:
            raise OptionError(
                f"The score {name!r} gave the shape {own.shape} for the reference {key!r}, not "
                f"{shape}. Have its function use only the table that it is given."
            )
        if has_districts and regions is None:
            _refuse_rank_order(name, own, reference.is_present)
        new_references[key] = reference.with_score(name, own, regions, definition)
    return data.with_score(name, values, regions, definition), new_references


class _UsersFunction:
    """Every table that it is given has the references, so that it can measure from one."""

    def __init__(
        self,
        name: str,
        function: Callable[[Any], Any],
        as_table: _AsTable,
        references: Mapping[str, ScoreData],
    ) -> None:
        self._name, self._function = name, function
        self._as_table, self._references = as_table, references
        self.names_read: set[str] = set()

    def __call__(self, data: ScoreData) -> Values:
        watched = _WatchedScores(data.values, self.names_read)
        result = self._function(self._as_table(replace(data, values=watched), self._references))
        return _as_values(self._name, result, data)

    def treats_rows_alone(self, data: ScoreData, values: Values) -> bool:
        """As far as a few rows show. One that gives the wrong shape is refused later."""
        tried = range(0, len(values), len(values) // _ROWS_TRIED + 1)
        for row, one_row in zip(tried, data.each_alone(tried), strict=True):
            with np.errstate(all="ignore"):  # such as from dividing by an sd of 0
                alone = self(one_row)
            expected = values[row : row + 1]
            if alone.shape == expected.shape and not np.allclose(
                alone, expected, atol=1e-12, equal_nan=True
            ):
                return False
        return True

    def follows_districts(self, data: ScoreData) -> bool:
        """Whether its second axis grows if there is one more district."""
        layout, is_present = data.layout, data.is_present
        values = {
            name: _with_one_more(each) if data.has_districts(name) else each
            for name, each in data.values.items()
            if name in self.names_read
        }
        layout = replace(layout, districts=_with_one_more(layout.districts))
        wider = replace(data, values=values, is_present=_with_one_more(is_present), layout=layout)
        return bool(self(wider).shape[1] > is_present.shape[1])


def _with_one_more(values: Values) -> Values:
    return np.concatenate([values, values[..., -1:]], axis=-1)


def _as_values(name: str, result: Any, data: ScoreData) -> Values:
    data.require_own_order(result)
    if np.ma.is_masked(result):
        result = result.astype(np.float64).filled(np.nan)
    return as_score_values(name, np.array(result))  # a copy, which its giver cannot change


def _axes_of(
    name: str,
    values: Values,
    data: ScoreData,
    names_read: list[str],
    function: _UsersFunction | None,
) -> tuple[list[Any] | None, bool]:
    """Its regions, if it has any, and whether it has a value for each district."""
    n_samples, n_districts = data.is_present.shape
    if values.shape == (n_samples,):
        return None, False
    known = data.layout.regions
    candidates = [
        known[each] for each in (data.values if function is None else names_read) if each in known
    ]
    regions = next(
        (each for each in candidates if values.shape[:2] == (n_samples, len(each))), None
    )
    if values.shape == (n_samples, n_districts):
        if regions is None:
            return None, True
        if function is None:
            raise OptionError(
                f"The table has as many regions as districts, so an array does not say which "
                f"{name!r} has. Give a function of the table's scores."
            )
        return (None, True) if function.follows_districts(data) else (regions, False)
    if regions is not None and values.shape[2:] in [(), (n_districts,)]:
        return regions, values.ndim == 3
    raise OptionError(
        f"The score {name!r} has the shape {values.shape}. It must have {(n_samples,)}, or "
        f"{(n_samples, n_districts)} with a value for each district, or that of a score of regions."
    )


def _refuse_rank_order(name: str, values: Values, is_present: Values) -> None:
    """There NaN comes last, and values would be lost in the columns of absent districts."""
    is_nan = np.isnan(values)
    if (is_nan != ~is_present).any() and np.array_equal(is_nan, np.sort(~is_present)):
        raise OptionError(
            f"The districts of {name!r} are in order of rank, and a table keeps them by label. "
            "Leave them unsorted, as every summary ranks them; or pick one, as with [:, 0]."
        )
