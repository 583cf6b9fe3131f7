"""The two ways to set a table out in flat columns, for a file or a data frame.

A null is a masked value.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from twodelta._runtime.forks import cached_property
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.layout import (
    DISTRICT,
    REFERENCE,
    RUN,
    SAMPLE,
    ScoreLayout,
    counter_columns,
    distinct_columns,
    weight_column,
)

FlatColumns: TypeAlias = dict[str, Values]

_NO_TEXT = -1  # and so the last place, where a null is put


class TableForm(ABC):
    """`blank` is the table with no rows. `by_name` calls districts by their names."""

    def __init__(
        self, blank: ScoreData, references: Mapping[str, ScoreData], by_name: bool = False
    ) -> None:
        self.blank, self.references, self.by_name = blank, references, by_name
        self.counters = counter_columns(len(blank.wanted))
        self.headings = {name: self._headings_of(name) for name in blank.values}
        self.weight = None
        if blank.weights is not None:
            self.weight = weight_column(each for own in self.headings.values() for each in own)

    @abstractmethod
    def _headings_of(self, name: str) -> list[str]: ...

    @abstractmethod
    def columns_of(self, rows: ScoreRows) -> FlatColumns: ...

    @abstractmethod
    def data_frame_of(self, rows: ScoreRows, pandas: Any) -> Any: ...

    @property
    def values_per_sample(self) -> int:
        return 2 + sum(map(len, self.headings.values()))

    def first_columns(self) -> FlatColumns:
        """Of the rows that come before the samples'."""
        return self.columns_of(self.blank.rows())

    def _numbering(self, rows: ScoreRows) -> list[tuple[str, Values]]:
        numbers = {RUN: rows.runs, SAMPLE: rows.samples}
        return [(heading, numbers[heading]) for heading in self.counters]

    def _weights(self, rows: ScoreRows) -> list[tuple[str, Values]]:
        return [] if self.weight is None or rows.weights is None else [(self.weight, rows.weights)]


class WideForm(TableForm):
    """A row for each sample, and a column for each district."""

    def _headings_of(self, name: str) -> list[str]:
        columns = self.blank.layout.columns_of(name, self.blank.values[name], by_name=self.by_name)
        return [heading for heading, _ in columns]

    def columns_of(self, rows: ScoreRows) -> FlatColumns:
        return distinct_columns([*self._numbering(rows), *self._values(rows)])

    def data_frame_of(self, rows: ScoreRows, pandas: Any) -> Any:
        headings, numbers = zip(*self._numbering(rows), strict=True)
        index = pandas.Index(rows.samples, name=SAMPLE)
        if len(headings) > 1:
            index = pandas.MultiIndex.from_arrays(numbers, names=headings)
        return pandas.DataFrame(dict(self._values(rows)), index=index)

    def _values(self, rows: ScoreRows) -> list[tuple[str, Values]]:
        scores = self.blank.layout.columns(rows.values, by_name=self.by_name)
        return [*scores.items(), *self._weights(rows)]


class LongForm(TableForm):
    """A row for each plan and each district that it has, the references first.

    A plan with no district at all has one row, whose district is null. Until the last step, text is
    held as its place among `_texts`, since a Python object in each row is slow to copy and convert.
    """

    @cached_property
    def _types(self) -> dict[str, np.dtype[Any]]:
        """A reference on units of its own may have floats where the samples have integers."""
        references = self.references.values()
        return {
            name: np.result_type(own, *(it.values[name] for it in references if _has(it, name)))
            for name, own in self.blank.values.items()
        }

    def _headings_of(self, name: str) -> list[str]:
        return [each for each, _ in self.blank.layout.by_region(name, self.blank.values[name])]

    @property
    def values_per_sample(self) -> int:
        return (2 + super().values_per_sample) * max(1, len(self.blank.layout.districts))

    @cached_property
    def _texts(self) -> dict[str, dict[str, int]]:
        """By heading, the place of each text that the column may have."""
        texts = {REFERENCE: list(self.references)}
        if self.by_name:
            plans = self.blank, *self.references.values()
            texts[DISTRICT] = [name for each in plans for name in each.layout.district_names()]
        return {
            heading: {text: place for place, text in enumerate(dict.fromkeys(own))}
            for heading, own in texts.items()
        }

    def first_columns(self) -> FlatColumns:
        return self._with_texts(self._after_references(self.blank.rows()))

    def columns_of(self, rows: ScoreRows) -> FlatColumns:
        return self._with_texts(self._spread(rows, self.blank.layout, _NO_TEXT))

    def data_frame_of(self, rows: ScoreRows, pandas: Any) -> Any:
        def series_of(heading: str, values: Values) -> Any:
            if heading in self._texts:
                texts = pandas.Series([*self._texts[heading], None])
                places = np.ma.filled(values, _NO_TEXT)
                return pandas.Series(texts.array.take(places), dtype=texts.dtype, copy=False)
            if not np.ma.is_masked(values):
                return np.ma.getdata(values)
            kind = (
                pandas.arrays.BooleanArray if values.dtype == bool else pandas.arrays.IntegerArray
            )
            return kind(np.ma.getdata(values), np.ma.getmaskarray(values))

        columns = self._after_references(rows).items()
        return pandas.DataFrame({name: series_of(name, own) for name, own in columns}, copy=False)

    def _with_texts(self, columns: FlatColumns) -> FlatColumns:
        for heading, texts in self._texts.items():
            places = np.ma.filled(columns[heading], _NO_TEXT)
            columns[heading] = _with_nulls(np.array([*texts, ""], object)[places], places < 0)
        return columns

    def _after_references(self, rows: ScoreRows) -> FlatColumns:
        parts = [self._of_reference(*each) for each in enumerate(self.references.values())]
        return joined([*parts, self._spread(rows, self.blank.layout, _NO_TEXT)])

    def _of_reference(self, place: int, reference: ScoreData) -> FlatColumns:
        """With a weight of 0, so that a weighted mean of all the rows is the samples'."""
        none, values = nulls(1, np.int64), {}
        for score, dtype in self._types.items():
            own = reference.values[score]
            is_null = dtype.kind != "f" and not _has(reference, score)
            values[score] = nulls(own.shape, dtype) if is_null else own
        rows = ScoreRows(none, none, values, reference.is_present, np.zeros(1))
        return self._spread(rows, reference.layout, place)

    def _spread(self, rows: ScoreRows, layout: ScoreLayout, reference: int) -> FlatColumns:
        """Its arrays are all new."""
        has_row = rows_among(rows.is_present)
        is_full = bool(has_row.all())
        n_rows = has_row.shape[1] if is_full else has_row.sum(axis=1)

        def spread(values: Values) -> Values:
            if values.ndim == 1:
                return values.repeat(n_rows)
            return values.flatten() if is_full else values[has_row]

        own: Values = layout.districts.astype(np.int64)
        if self.by_name:
            own = np.array([self._texts[DISTRICT][each] for each in layout.district_names()], int)
        districts = spread(np.broadcast_to(own, has_row.shape))
        columns = [(REFERENCE, np.full(len(districts), reference))]
        columns += [(heading, spread(values)) for heading, values in self._numbering(rows)]
        columns.append((DISTRICT, _with_nulls(districts, ~spread(rows.is_present))))
        for name, dtype in self._types.items():
            parts = layout.by_region(name, rows.values[name].astype(dtype, copy=False))
            columns += [(heading, spread(part)) for heading, part in parts]
        columns += [(heading, spread(values)) for heading, values in self._weights(rows)]
        return distinct_columns(columns)

    def samples_in(self, columns: FlatColumns, is_present: Values) -> ScoreRows:
        """The inverse of `columns_of`, for plans that have these districts."""
        has_row = rows_among(is_present)
        n_rows = has_row.sum(axis=1)
        firsts = n_rows.cumsum() - n_rows

        def of_plans(heading: str) -> Values:
            return np.asarray(columns[heading][firsts])

        def parts_of(name: str) -> Iterator[Values]:
            for heading in self.headings[name]:
                if not self.blank.has_districts(name):
                    yield of_plans(heading)
                    continue
                part = np.full(has_row.shape, self.blank.value_of_absent(name), self._types[name])
                part[has_row] = columns[heading]
                yield part

        values = {}
        for name, model in self.blank.values.items():
            by_region = np.array(list(parts_of(name)), model.dtype)
            values[name] = by_region.swapaxes(0, 1).reshape(len(firsts), *model.shape[1:])
        samples = of_plans(SAMPLE)
        runs = of_plans(RUN) if RUN in self.counters else np.zeros_like(samples)
        weights = None if self.weight is None else of_plans(self.weight)
        return ScoreRows(runs, samples, values, is_present, weights)


def form_of(
    blank: ScoreData, references: Mapping[str, ScoreData], *, long: bool, by_name: bool
) -> TableForm:
    return (LongForm if long else WideForm)(blank, references, by_name)


def nulls(shape: int | tuple[int, ...], dtype: DTypeLike) -> Values:
    return _with_nulls(np.zeros(shape, dtype), np.ones(shape, bool))


def _with_nulls(values: Values, is_null: Values) -> Values:
    return np.ma.MaskedArray(values, is_null) if is_null.any() else values


def rows_among(is_present: Values) -> Values:
    """By plan and district, whether the long form has a row."""
    if is_present.all():
        return is_present
    has_row = is_present.copy()
    has_row[~is_present.any(axis=1), :1] = True
    return has_row


def joined(parts: list[FlatColumns]) -> FlatColumns:
    def one_after_another(heading: str) -> Values:
        own = [each[heading] for each in parts]
        values = np.concatenate(list(map(np.ma.getdata, own)))
        if not any(map(np.ma.is_masked, own)):
            return values
        return _with_nulls(values, np.concatenate(list(map(np.ma.getmaskarray, own))))

    return parts[0] if len(parts) == 1 else {each: one_after_another(each) for each in parts[0]}


def are_same(one: Values, other: Values) -> bool:
    """Of two columns of one length."""
    is_null = np.ma.getmaskarray(one)
    if not np.array_equal(is_null, np.ma.getmaskarray(other)):
        return False
    ours, theirs = (np.ma.getdata(each)[~is_null] for each in (one, other))
    return np.array_equal(ours, theirs, equal_nan=theirs.dtype.kind == "f")


def _has(reference: ScoreData, name: str) -> bool:
    """It has only NaN for a score that cannot be worked out from a plan."""
    return not np.isnan(reference.values[name]).all()
