"""A user's new score, made from those of a table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from twodelta._runtime.warn import warn
from twodelta.errors import OptionError
from twodelta.scores._custom import name_of_function
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.scorer import as_score_values
from twodelta.scores._results.data import ScoreData
from twodelta.scores._stored import NO_SAMPLE

_AsTable: TypeAlias = Callable[[ScoreData, Mapping[str, ScoreData]], object]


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
    function: Callable[[Any], Any] | None = None
    if callable(given):
        function, definition = given, name_of_function(given)
    elif np.ndim(given) == 0:
        function, definition = lambda table: np.full(table.n_samples, given), repr(given)
    else:
        definition = "an array"
    names_read: set[str] = set()

    def apply(rows: ScoreData) -> Values:
        # Every table has the references, so that a function can measure from one.
        table = as_table(replace(rows, values=_WatchedScores(rows.values, names_read)), references)
        return _as_values(name, given if function is None else function(table), rows)

    values = apply(data)
    if names_read:
        definition += f", of {sorted(names_read)}"
    if name in names_read:
        definition += f", where {name!r} was {data.provenance.scores.get(name)}"
    definition = f"assigned: {definition}"
    inputs = sorted(names_read)
    made_of = data if function is None else data.only(inputs)
    regions, has_districts = _axes_of(name, values, made_of, is_array=function is None)
    if has_districts and regions is None:
        _refuse_rank_order(name, values, data.is_present)

    new_references = {}
    for key, reference in references.items():
        shape = (1, *values.shape[1:])
        if has_districts:
            shape = (*shape[:-1], len(reference.layout.districts))
        # A function may make a number of NaN, as any comparison does.
        lacking = [each for each in inputs if reference.unlike.get(each) == NO_SAMPLE]
        if function is None or lacking:
            own = np.full(shape, np.nan)
            new_references[key] = reference.with_score(
                name, own, regions, definition, lacking or inputs
            )
            continue
        own = apply(reference)
        if own.shape != shape:
            raise OptionError(
                f"The score {name!r} gave the shape {own.shape} for the reference {key!r}, not "
                f"{shape}. Have its function use only the table that it is given."
            )
        if has_districts and regions is None:
            _refuse_rank_order(name, own, reference.is_present)
        if not _holds_together(apply, made_of, values, reference):
            warn(
                f"The function of {name!r} gives a row another value when it is alone, so the "
                f"reference {key!r} gets NaN. Work out any mean or median of the table beforehand."
            )
            own = np.full(shape, np.nan)
        new_references[key] = reference.with_score(name, own, regions, definition, inputs)
    return data.with_score(name, values, regions, definition), new_references


def _holds_together(
    apply: Callable[[ScoreData], Values], data: ScoreData, values: Values, reference: ScoreData
) -> bool:
    """Whether the samples and the reference get the same values in one table as they do apart."""
    # Its districts are cut or repeated, if it has another number than the samples.
    columns = np.arange(len(data.layout.districts)) % len(reference.layout.districts)
    own = {
        name: each[..., columns] if reference.has_districts(name) else each
        for name, each in reference.only(list(data.values)).values.items()
    }
    alone = ScoreData(own, reference.is_present[:, columns], data.layout)
    both = ScoreData(
        {name: np.concatenate([data.values[name], own[name]]) for name in own},
        np.concatenate([data.is_present, alone.is_present]),
        data.layout,
        [*data.wanted, *alone.wanted],
    )
    together, apart = apply(both), np.concatenate([values, apply(alone)])
    if together.shape != apart.shape:
        return False
    # A sum may be rounded differently in a table of another size.
    rounding = 1e-12 * np.abs(apart[np.isfinite(apart)]).max(initial=0)
    return np.allclose(together, apart, rtol=0, atol=rounding, equal_nan=True)


def _as_values(name: str, result: Any, data: ScoreData) -> Values:
    data.require_own_order(result)
    if np.ma.is_masked(result):
        result = result.astype(np.float64).filled(np.nan)
    return as_score_values(name, np.array(result))  # a copy, which its giver cannot change


def _axes_of(
    name: str, values: Values, made_of: ScoreData, *, is_array: bool
) -> tuple[list[Any] | None, bool]:
    """Its regions, if it has any, and whether it has a value for each district."""
    n_samples, n_districts = made_of.is_present.shape
    if values.shape == (n_samples,):
        return None, False
    fitting: list[tuple[list[Any] | None, bool]] = []
    for regions in made_of.layout.regions.values():
        shapes = (n_samples, len(regions)), (n_samples, len(regions), n_districts)
        if values.shape in shapes and (regions, values.ndim == 3) not in fitting:
            fitting.append((regions, values.ndim == 3))
    may_be_by_district = is_array or not fitting or any(map(made_of.has_districts, made_of.values))
    if values.shape == (n_samples, n_districts) and may_be_by_district:
        fitting.append((None, True))
    if not fitting:
        raise OptionError(
            f"The score {name!r} has the shape {values.shape}. It must have {(n_samples,)}, or "
            f"{(n_samples, n_districts)} with a value for each district, or that of a score of "
            "regions."
        )
    if len(fitting) > 1:
        raise OptionError(
            f"There are as many regions as districts, or as regions of another kind, so the shape "
            f"of {name!r} does not say which it has.",
            remedy="Give a function that reads scores of just one kind, or assign one column at a "
            "time, as with [:, 0].",
        )
    return fitting[0]


def _refuse_rank_order(name: str, values: Values, is_present: Values) -> None:
    """There NaN comes last, and values would be lost in the columns of absent districts."""
    is_nan = np.isnan(values)
    if (is_nan != ~is_present).any() and np.array_equal(is_nan, np.sort(~is_present)):
        raise OptionError(
            f"The districts of {name!r} are in order of rank, and a table keeps them by label. "
            "Leave them unsorted, as every summary ranks them; or pick one, as with [:, 0]."
        )
