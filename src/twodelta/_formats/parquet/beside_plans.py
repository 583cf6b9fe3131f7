"""What a Parquet table says beside each plan: what `Fields` reads in any format, and columns."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from twodelta._formats.fields import Columns, Fields, names_in
from twodelta._formats.findings import Findings
from twodelta._formats.parquet import REFERENCE, RUN, SAMPLE
from twodelta._model.column_values import check_name
from twodelta._model.columns import ColumnBuilder
from twodelta._model.headings import is_of_runs, is_telling, looks_like_weights, naming_keys
from twodelta.errors import PlanError

_PANDAS_INDEX = "__index_level_0__"  # if it has no name


def are_numbers(arrow_type: Any) -> bool:
    from pyarrow import types

    return bool(types.is_integer(arrow_type) or types.is_floating(arrow_type))


class BesidePlans:
    """Fills in the findings, from batches that have these `headings`.

    `own` has the headings of our own columns. `stored` has, by heading, the name of each that the
    file's record knows as a stored column.
    """

    def __init__(
        self, schema: Any, own: Mapping[str, str], stored: Mapping[str, str], findings: Findings
    ) -> None:
        self._stored, self._findings, self._fields = stored, findings, Fields(findings)
        self._of_references = own.get(REFERENCE)
        self._keys: dict[str, str] = {}  # by heading, for `Fields`
        self._columns: dict[str, ColumnBuilder] = {}
        self._unused: list[str] = []
        self.references: dict[int, str] = {}  # their names, by row
        self.told_by_name: set[int] = set()  # the rows of those that the file does not mark
        # In our own layout a column called step or chain is just a column, even in a copy.
        is_ours = own.keys() >= {REFERENCE, RUN, SAMPLE}
        findings.keeps_steps = not is_ours
        for field in schema:
            heading = field.name
            if heading in (own.get(RUN), own.get(SAMPLE)):
                self._keys[heading] = heading
            elif heading in own.values():
                continue
            elif heading not in stored and looks_like_weights(heading):
                self._keys[heading] = heading
            else:
                self._add_column(field)
                if is_telling(heading) and not is_ours and heading not in stored:
                    self._keys[heading] = heading
        if _PANDAS_INDEX in self._unused and not is_ours:
            self._keys[_PANDAS_INDEX] = "draw" if "name" in self._keys else "name"
        marks = [] if self._of_references is None else [self._of_references]
        self.headings = list(dict.fromkeys([*marks, *self._keys, *self._columns]))

    def _add_column(self, field: Any) -> None:
        from pyarrow import types

        try:
            check_name(self._stored.get(field.name, field.name))
        except PlanError:
            self._unused.append(field.name)
            return
        if are_numbers(field.type):
            self._columns[field.name] = ColumnBuilder(is_float=types.is_floating(field.type))
        else:
            self._unused.append(field.name)

    def read(self, batches: Iterator[tuple[int, Any]]) -> None:
        """Each batch comes after the number of its first row."""
        fields, findings = self._fields, self._findings
        unmarked = (self._without_marked(start, batch) for start, batch in batches)
        for rows, batch in fields.look_ahead(unmarked, self._names_in):
            columns = self._telling(batch)
            if len(rows) and fields.n_leading_samples(columns, len(rows)) < len(rows):
                batch = batch.filter(self._are_samples(rows, names_in(columns, len(rows))))
                columns = self._telling(batch)
            if batch.num_rows:
                for heading in list(self._columns):
                    self._extend(heading, batch.column(heading))
                fields.add_samples(columns, batch.num_rows)
        findings.columns = {
            self._stored.get(heading, heading): column.column()
            for heading, column in self._columns.items()
            if heading != fields.counter
        }
        if fields.names.are_all_named:
            self._unused += naming_keys(self._keys.keys() - self._columns.keys())
        for heading in self._unused:
            if heading != fields.counter and not (heading in self._keys and is_of_runs(heading)):
                findings.leave_behind(f"the table's column {heading!r:.40}")

    def _without_marked(self, start: int, batch: Any) -> tuple[list[int] | range, Any]:
        """With the numbers of the rows that are left."""
        rows = range(start, start + batch.num_rows)
        names = [] if self._of_references is None else batch[self._of_references].to_pylist()
        if not any(names):
            return rows, batch
        self.references |= {row: str(name) for row, name in zip(rows, names, strict=True) if name}
        kept = [row for row in rows if row not in self.references]
        return kept, batch.filter([not name for name in names])

    def _telling(self, batch: Any) -> Columns:
        return {key: batch.column(heading).to_pylist() for heading, key in self._keys.items()}

    def _names_in(self, unmarked: tuple[Any, Any]) -> list[str]:
        rows, batch = unmarked
        return names_in(self._telling(batch), len(rows))

    def _are_samples(self, rows: list[int] | range, names: list[str]) -> list[bool]:
        are_samples = list(map(self._fields.is_sample, names))
        for row, name, is_sample in zip(rows, names, are_samples, strict=True):
            if not is_sample:
                where = f"Row {row + 1:,} of {self._findings.name}"
                self.references[row] = self._fields.as_reference(name, where)
                self.told_by_name.add(row)
        return are_samples

    def _extend(self, heading: str, values: Any) -> None:
        """A column ends at its first null."""
        from pyarrow import ArrowInvalid

        column, is_null = self._columns[heading], values.is_null().to_numpy(zero_copy_only=False)
        has_ended = len(column) < self._findings.n_samples
        n_kept = 0 if has_ended else int(np.append(is_null, True).argmax())
        if not is_null[n_kept:].all():
            self._findings.leave_behind(f"the table's column {heading!r:.40}, past a null")
        try:
            kept = values.slice(0, n_kept).cast("float64" if column.is_float else "int64")
        except ArrowInvalid:  # it is past 2^63, as a seed or a hash may be
            del self._columns[heading]
            self._unused.append(heading)
        else:
            column.extend(kept.to_numpy().view(np.int64))
