"""What a Parquet table says beside each sample's plan: its run, its weight and its columns."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from twodelta._formats.findings import Findings, looks_like_weights
from twodelta._formats.parquet import REFERENCE, RUN, SAMPLE
from twodelta._model.column_values import check_name
from twodelta._model.columns import ColumnBuilder
from twodelta.errors import FormatError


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
        from pyarrow import types

        self._own, self._stored, self._findings = own, stored, findings
        self._of_weights: list[str] = []
        self._columns: dict[str, ColumnBuilder] = {}
        self._runs: dict[Any, Any] = {}  # with the last sample of each
        for field in schema:
            if field.name in own.values():
                continue
            if field.name not in stored and looks_like_weights(field.name):
                self._of_weights.append(field.name)
            elif are_numbers(field.type):
                check_name(stored.get(field.name, field.name))
                self._columns[field.name] = ColumnBuilder(is_float=types.is_floating(field.type))
            else:
                findings.leave_behind(f"the table's column {field.name!r:.40}")
        numbering = [own[role] for role in (REFERENCE, RUN, SAMPLE) if role in own]
        self.headings = [*numbering, *self._of_weights, *self._columns]

    def add(self, samples: Any) -> None:
        findings, own = self._findings, self._own
        weights = {heading: samples.column(heading).to_pylist() for heading in self._of_weights}
        findings.weights.add(weights, samples.num_rows)
        for heading in self._columns:
            self._extend(heading, samples.column(heading))
        if RUN in own:
            numbers = samples.column(own[SAMPLE]).to_pylist() if SAMPLE in own else None
            self._note_runs(samples.column(own[RUN]).to_pylist(), numbers)
        elif SAMPLE in own:
            findings.add_steps(samples.column(own[SAMPLE]).cast("int64").to_numpy())
        else:
            findings.n_samples += samples.num_rows

    def _extend(self, heading: str, values: Any) -> None:
        """A column ends at its first null."""
        column, is_null = self._columns[heading], values.is_null().to_numpy(zero_copy_only=False)
        has_ended = len(column) < self._findings.n_samples
        n_kept = 0 if has_ended else int(np.append(is_null, True).argmax())
        if not is_null[n_kept:].all():
            self._findings.leave_behind(f"the table's column {heading!r:.40}, past a null")
        kept = values.slice(0, n_kept).cast("float64" if column.is_float else "int64")
        column.extend(kept.to_numpy().view(np.int64))

    def _note_runs(self, runs: list[Any], samples: list[Any] | None) -> None:
        """Rows in another order would pass for a chain that mixes well, or two runs for one."""
        findings, seen = self._findings, self._runs
        for run, sample in zip(runs, samples or itertools.count(findings.n_samples), strict=False):
            if run in seen and (run != next(reversed(seen)) or sample <= seen[run]):
                raise FormatError(
                    f"The rows of run {run!r:.40} of {findings.name} are out of order.",
                    remedy="Sort them by run and sample. If they are of several files, join those "
                    "with twodelta convert.",
                )
            if seen and run not in seen:
                findings.begin_run(findings.n_samples)
            seen[run] = sample
            findings.n_samples += 1

    def finish(self) -> None:
        self._findings.columns = {
            self._stored.get(heading, heading): column.column()
            for heading, column in self._columns.items()
        }
