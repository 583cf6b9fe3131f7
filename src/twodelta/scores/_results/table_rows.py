"""The rows of a saved table in either form, a batch at a time."""

import base64
import math
from collections.abc import Callable

import numpy as np

from twodelta import integers
from twodelta._io import PathOrFile
from twodelta._model.weights import as_weights
from twodelta.errors import FormatError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.forms import FlatColumns, LongForm, are_same, joined, rows_among
from twodelta.scores._results.layout import RUN, SAMPLE, counter_columns
from twodelta.scores._results.passes.scan import Batches, rows_per_batch
from twodelta.scores._results.table_file import TableFile, opened_table

_LONG_VALUES = 1 << 20  # in a batch


def checked_rows(
    source: PathOrFile, name: str, record_checksum: int, read: Callable[[TableFile], Batches]
) -> Batches:
    with opened_table(source, name) as reader:
        if reader.record_checksum != record_checksum:
            raise FormatError(f"{name} has changed since it was first read.")
        run = n_done = 0
        for rows in read(reader):
            reader.numbering(rows.samples, SAMPLE)
            reader.numbering(rows.runs, RUN)
            reader.require_order(rows.runs, reader.description["runs"], run)
            weights = None if rows.weights is None else as_weights(rows.weights, n_done)
            yield rows._replace(weights=weights)
            run, n_done = rows.runs.max(initial=run), n_done + len(rows.runs)


def wide_rows(blank: ScoreData, first_samples: list[int] | None, reader: TableFile) -> Batches:
    """In the first format, each run's samples count from one of `first_samples`."""
    description, n_runs = reader.description, len(blank.wanted)
    of_scores = {score: description["scores"][score]["columns"] for score in blank.values}
    weight = description["weights"]
    names = [*counter_columns(n_runs), *[weight] * (weight is not None)]
    names += [column for each in of_scores.values() for column in each]
    presence = _ComingsAndGoings(description["presence_changes"], len(blank.layout.districts))
    for columns in reader.batches(dict.fromkeys(names), rows_per_batch(blank)):
        samples = columns[SAMPLE]
        runs = columns[RUN] if n_runs > 1 else np.zeros_like(samples)
        if first_samples is not None:
            samples = samples - np.take(first_samples, runs)
        values = {
            score: _stacked([columns[each] for each in of_scores[score]], model, len(runs))
            for score, model in blank.values.items()
        }
        weights = None if weight is None else columns[weight]
        yield ScoreRows(runs, samples, values, presence.of_next(len(runs)), weights)
    presence.require_end()


def long_rows(form: LongForm, reader: TableFile) -> Batches:
    """Much stands in a long table twice, so every row has to be just as it would be written."""
    first, n_districts = form.first_columns(), len(form.blank.layout.districts)
    size = _LONG_VALUES // form.values_per_sample + 1
    batches = reader.batches(first, size * max(1, n_districts))
    rest = {name: values[:0] for name, values in first.items()}

    def take(n_rows: int) -> FlatColumns:
        nonlocal rest
        while len(rest[SAMPLE]) < n_rows:
            if (more := next(batches, None)) is None:
                raise reader.changed("number of rows")
            rest = joined([rest, more])
        taken = {name: values[:n_rows] for name, values in rest.items()}
        rest = {name: values[n_rows:] for name, values in rest.items()}
        return taken

    def require_same(found: FlatColumns, expected: FlatColumns) -> None:
        for name, values in expected.items():
            if not are_same(found[name], values):
                raise reader.changed(f"column {name!r}")

    require_same(take(len(first[SAMPLE])), first)
    presence = _ComingsAndGoings(reader.description["presence_changes"], n_districts)
    for start in range(0, reader.n_samples, size):
        is_present = presence.of_next(min(size, reader.n_samples - start))
        columns = take(int(rows_among(is_present).sum()))
        rows = form.samples_in(columns, is_present)
        require_same(columns, form.columns_of(rows))
        yield rows
    presence.require_end()
    if len(rest[SAMPLE]) or next(batches, None) is not None:
        raise reader.changed("number of rows")


def _stacked(columns: list[Values], model: Values, n_rows: int) -> Values:
    out = np.empty((len(columns), n_rows), model.dtype)
    for row, column in zip(out, columns, strict=True):
        np.copyto(row, column, "safe")
    return out.T.reshape(n_rows, *model.shape[1:])


class _ComingsAndGoings:
    """Follows the comings and goings of districts."""

    def __init__(self, encoded_changes: str, n_districts: int) -> None:
        self._changes = np.sort(integers.decode(base64.b64decode(encoded_changes)))
        self._now, self._n_cells = np.ones(n_districts, bool), 0

    def of_next(self, n_rows: int) -> Values:
        shape, start = (n_rows, len(self._now)), self._n_cells
        self._n_cells += math.prod(shape)
        own, self._changes = np.split(self._changes, [self._changes.searchsorted(self._n_cells)])
        if not len(own):
            return np.tile(self._now, (n_rows, 1))
        has_changed = np.zeros(shape, bool)
        has_changed.flat[own - start] = True
        is_present = self._now ^ np.logical_xor.accumulate(has_changed, axis=0)
        self._now = is_present[-1].copy()
        return np.asarray(is_present)

    def require_end(self) -> None:
        if len(self._changes):
            raise ValueError("a district comes or goes after the last row")
