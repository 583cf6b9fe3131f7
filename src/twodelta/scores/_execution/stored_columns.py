"""The values that `scores.Column` takes from the sources, for the samples that are chosen."""

import dataclasses
from collections.abc import Mapping

import numpy as np

from twodelta._ensemble.runs import Runs
from twodelta._ensemble.source import Source
from twodelta._model.columns import STEP, ColumnBuilder, StoredColumn
from twodelta._model.samples import Samples
from twodelta.errors import FormatError, OptionError
from twodelta.scores._engine.formulas import Score, Values
from twodelta.scores._execution.chosen import ChosenSamples
from twodelta.scores._results.conditions import by_label
from twodelta.scores._results.data import ScoreData
from twodelta.scores._stored import NO_SAMPLE, Column

_MOST_LISTED = 20


def columns_called(name: str, runs: Runs) -> dict[Source, StoredColumn]:
    """Of the sources that have one. A source that may bring it late is read to its end."""
    for source in runs.sources:
        if name == STEP or "columns" in source.file.holds:
            source.put_aside()
    key = by_label(name, runs.header.label_names)
    found = {source: source.columns.get(key) for source in runs.sources}
    return {source: column for source, column in found.items() if column is not None}


def listing_of(runs: Runs) -> str:
    """A sentence that names the stored columns."""
    names = list(dict.fromkeys(name for source in runs.sources for name in source.columns))
    if not names:
        return "No column is stored."
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return f"The stored columns are {', '.join(map(repr, names[:_MOST_LISTED]))}{more}."


def computed_among(scores: Mapping[str, Score]) -> dict[str, Score]:
    return {name: each for name, each in scores.items() if not isinstance(each, Column)}


class ChosenColumns:
    """Those among some scores. They are held encoded, and any thread may ask for any rows."""

    def __init__(self, scores: Mapping[str, Score], samples: ChosenSamples) -> None:
        self._order = list(scores)
        self._columns = {
            name: _gathered(each.name, samples)
            for name, each in scores.items()
            if isinstance(each, Column)
        }

    def between(self, start: int, n_rows: int) -> dict[str, Values]:
        """Those of these rows, which count the samples once each and as they rise."""
        values = {}
        for name, column in self._columns.items():
            bits = column.values_between(start, start + n_rows)
            values[name] = bits.view(np.float64) if column.is_float else bits
        return values

    def beside(self, computed: Mapping[str, Values], start: int, n_rows: int) -> dict[str, Values]:
        """All the scores of these rows."""
        values = {**computed, **self.between(start, n_rows)}
        return {name: values[name] for name in self._order}

    def beside_reference(self, computed: ScoreData) -> ScoreData:
        values = {**computed.values, **{name: np.full(1, np.nan) for name in self._columns}}
        return dataclasses.replace(
            computed,
            values={name: values[name] for name in self._order},
            unlike={**computed.unlike, **dict.fromkeys(self._columns, NO_SAMPLE)},
        )


def _gathered(name: str, samples: ChosenSamples) -> ColumnBuilder:
    runs = samples.runs
    columns = columns_called(name, runs)
    if not columns:
        raise OptionError(f"There is no column {name!r} in {runs.name}. {listing_of(runs)}")
    gathered = ColumnBuilder(is_float=any(column.is_float for column in columns.values()))
    for source, parts in samples.portions():
        if source not in columns:
            raise FormatError(
                f"Only some of the sources have the column {name!r}: {source.name} has not.",
                remedy="Leave out that source, or the column.",
            )
        column, wanted, n_before = columns[source], Samples(parts), len(gathered)
        for piece in column.pieces_at(wanted):
            gathered.extend(column.as_floats(piece) if gathered.is_float else piece)
        if len(gathered) < n_before + len(wanted):
            raise FormatError(
                f"The column {name!r} of {source.name} stops short of its end: it covers "
                f"{len(column):,} of {source.n_known:,} samples.",
                remedy="Choose among those samples, or leave out the column.",
            )
    return gathered
