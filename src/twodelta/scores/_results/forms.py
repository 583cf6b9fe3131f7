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
from twodelta.scores._results.layout import ScoreLayout, distinct_columns, weight_column

FlatColumns: TypeAlias = dict[str, Values]


class TableForm(ABC):
    """`blank` is the table with no rows. `by_name` calls districts by their names."""

    def __init__(
        self, blank: ScoreData, references: Mapping[str, ScoreData], by_name: bool = False
    ) -> None:
        self.blank, self.references, self.by_name = blank, references, by_name
        self.counters = ["run", "sample"] if len(blank.wanted) > 1 else ["sample"]
        self.headings = {name: self._headings_of(name) for name in blank.values}
        self.weight = None
        if blank.weights is not None:
            self.weight = weight_column(each for own in self.headings.values() for each in own)

    @abstractmethod
    def _headings_of(self, name: str) -> list[str]: ...

    @abstractmethod
    def columns_of(self, rows: ScoreRows) -> FlatColumns: ...

    @property
    def values_per_sample(self) -> int:
        return 2 + sum(map(len, self.headings.values()))

    def first_columns(self) -> FlatColumns:
        """Of the rows that come before the samples'."""
        return self.columns_of(self.blank.rows())

    def _numbering(self, rows: ScoreRows) -> list[tuple[str, Values]]:
        return [("run", rows.runs), ("sample", rows.samples)][-len(self.counters) :]

    def _weights(self, rows: ScoreRows) -> list[tuple[str, Values]]:
        return [] if self.weight is None or rows.weights is None else [(self.weight, rows.weights)]


class WideForm(TableForm):
    """A row for each sample, and a column for each district."""

    def _headings_of(self, name: str) -> list[str]:
        columns = self.blank.layout.columns_of(name, self.blank.values[name], by_name=self.by_name)
        return [heading for heading, _ in columns]

    def columns_of(self, rows: ScoreRows) -> FlatColumns:
        scores = self.blank.layout.columns(rows.values, by_name=self.by_name)
        return distinct_columns([*self._numbering(rows), *scores.items(), *self._weights(rows)])


class LongForm(TableForm):
    """A row for each plan and each district that it has, the references first.

    A plan with no district at all has one row, whose district is null.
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

    def first_columns(self) -> FlatColumns:
        parts = [self._of_reference(name, each) for name, each in self.references.items()]
        return joined([self.columns_of(self.blank.rows()), *parts])

    def _of_reference(self, name: str, reference: ScoreData) -> FlatColumns:
        """With a weight of 0, so that a weighted mean of all the rows is the samples'."""
        none, values = nulls(1, np.int64), {}
        for score, dtype in self._types.items():
            own = reference.values[score]
            is_null = dtype.kind != "f" and not _has(reference, score)
            values[score] = nulls(own.shape, dtype) if is_null else own
        rows = ScoreRows(none, none, values, reference.is_present, np.zeros(1))
        return self._spread(rows, reference.layout, np.array([name], object))

    def columns_of(self, rows: ScoreRows) -> FlatColumns:
        return self._spread(rows, self.blank.layout, nulls(len(rows.samples), object))

    def _spread(self, rows: ScoreRows, layout: ScoreLayout, names: Values) -> FlatColumns:
        has_row = rows_among(rows.is_present)
        n_rows = has_row.sum(axis=1)
        own: Values = layout.districts.astype(np.int64)
        if self.by_name:
            own = np.array(layout.district_names(), object)
        districts = np.broadcast_to(own, has_row.shape)
        of_plans = [("reference", names), *self._numbering(rows)]
        columns = [(heading, values.repeat(n_rows)) for heading, values in of_plans]
        columns.append(("district", _with_nulls(districts[has_row], ~rows.is_present[has_row])))
        for name, dtype in self._types.items():
            values = rows.values[name].astype(dtype, copy=False)
            for heading, part in layout.by_region(name, values):
                columns.append((heading, part[has_row] if part.ndim == 2 else part.repeat(n_rows)))
        columns += [(heading, values.repeat(n_rows)) for heading, values in self._weights(rows)]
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
        samples = of_plans("sample")
        runs = of_plans("run") if "run" in self.counters else np.zeros_like(samples)
        weights = None if self.weight is None else of_plans(self.weight)
        return ScoreRows(runs, samples, values, is_present, weights)


def as_data_frame(columns: FlatColumns, pandas: Any) -> Any:
    def nullable(values: Values) -> Any:
        data, mask = np.ma.getdata(values), np.ma.getmaskarray(values)
        if not mask.any():
            return data
        if data.dtype == object:
            return np.where(mask, np.array(None), data)
        kind = pandas.arrays.BooleanArray if data.dtype == bool else pandas.arrays.IntegerArray
        return kind(data, mask)

    return pandas.DataFrame({heading: nullable(values) for heading, values in columns.items()})


def nulls(shape: int | tuple[int, ...], dtype: DTypeLike) -> Values:
    return _with_nulls(np.zeros(shape, dtype), np.ones(shape, bool))


def _with_nulls(values: Values, is_null: Values) -> Values:
    return np.ma.MaskedArray(values, is_null) if is_null.any() else values


def rows_among(is_present: Values) -> Values:
    """By plan and district, whether the long form has a row."""
    has_row = is_present.copy()
    has_row[~is_present.any(axis=1), :1] = True
    return has_row


def joined(parts: list[FlatColumns]) -> FlatColumns:
    def one_after_another(heading: str) -> Values:
        own = [each[heading] for each in parts]
        return _with_nulls(
            np.concatenate(list(map(np.ma.getdata, own))),
            np.concatenate(list(map(np.ma.getmaskarray, own))),
        )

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
