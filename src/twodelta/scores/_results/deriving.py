"""A user's new score, made from those of a table."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from twodelta._options import OptionError
from twodelta.scores._custom import name_of_function
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.scorer import as_score_values
from twodelta.scores._results.data import ScoreData


class _WatchedScores(Mapping[str, Values]):
    """Notes which scores are read."""

    def __init__(self, scores: Mapping[str, Values]) -> None:
        self._scores = scores
        self.names_read: set[str] = set()

    def __getitem__(self, name: str) -> Values:
        values = self._scores[name].view()
        values.flags.writeable = False  # the old table still has them
        self.names_read.add(name)
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)


def with_score(
    data: ScoreData,
    references: dict[str, ScoreData],
    name: str,
    given: Any,
    as_table: Callable[[ScoreData, Mapping[str, ScoreData]], object],
) -> tuple[ScoreData, dict[str, ScoreData]]:
    """`as_table` makes what a function is given. A reference's has the references too, so that a
    function can measure from one of them."""
    if not name:
        raise OptionError("A score needs a name.")
    if not callable(given) and np.ndim(given) == 0:
        constant, definition = given, f"assigned: {given!r}"
        given = lambda table: np.full(table.n_samples, constant)  # noqa: E731
    elif callable(given):
        definition = f"assigned: {name_of_function(given)}"
    else:
        definition = "assigned: an array"

    watched = _WatchedScores(data.values)
    result = (
        given(as_table(replace(data, values=watched), references)) if callable(given) else given
    )
    values = _as_values(name, result)
    regions, has_districts = _axes_of(name, values, data, watched.names_read)
    if watched.names_read:
        definition += f", of {sorted(watched.names_read)}"

    new_references = {}
    for key, reference in references.items():
        shape = (1, *values.shape[1:])
        if has_districts:
            shape = (*shape[:-1], len(reference.layout.districts))
        own = np.full(shape, np.nan)
        if callable(given):
            read_only = replace(reference, values=_WatchedScores(reference.values))
            own = _as_values(name, given(as_table(read_only, references)))
        if own.shape != shape:
            raise OptionError(
                f"The score {name!r} gave the shape {own.shape} for the reference {key!r}, not "
                f"{shape}. Have its function use only the table that it is given."
            )
        new_references[key] = reference.with_score(name, own, regions, definition)
    return data.with_score(name, values, regions, definition), new_references


def _as_values(name: str, result: Any) -> Values:
    if np.ma.is_masked(result):
        result = result.astype(np.float64).filled(np.nan)
    return as_score_values(name, np.array(result))  # a copy, which its giver cannot change


def _axes_of(
    name: str, values: Values, data: ScoreData, names_read: set[str]
) -> tuple[list[Any] | None, bool]:
    """Its regions, if it has any, and whether it has a value for each district."""
    n_samples, n_districts = data.is_present.shape
    if values.shape == (n_samples,):
        return None, False
    # There may be as many regions as districts, so the scores that it was made of come first.
    for each in sorted(names_read):
        if values.shape == data.values[each].shape:
            return data.layout.regions.get(each), data.has_districts(each)
    if values.shape == (n_samples, n_districts):
        return None, True
    for each in [*sorted(names_read), *data.values]:
        regions = data.layout.regions.get(each)
        if regions is not None and values.shape == (n_samples, len(regions)):
            return regions, False
        if regions is not None and values.shape == (n_samples, len(regions), n_districts):
            return regions, True
    raise OptionError(
        f"The score {name!r} has the shape {values.shape}. It must have {(n_samples,)}, or "
        f"{(n_samples, n_districts)} with a value for each district, or that of a score of regions."
    )
