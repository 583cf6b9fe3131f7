"""A table as a file: CSV, or Parquet with all that is no column in its metadata.

docs/tables.md describes that metadata, and `table_reading` reads it.
"""

import base64
import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any, NamedTuple

import numpy as np

from twodelta import integers
from twodelta._io.json_text import dump_json_with_nulls
from twodelta._kernels.crc32c import crc32c
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results import export
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.layout import ScoreLayout, distinct_columns, weight_column
from twodelta.scores._results.provenance import Provenance

METADATA_KEY, CHECKSUM_KEY = "twodelta", "twodelta.crc32c"
FORMAT_VERSION = 2

_CHUNK_VALUES = 1 << 20
_ROW_GROUP_VALUES = 1 << 22
_ROW_GROUP_ROWS = 2048  # at least, since each column of each group has an entry in the footer


class TableHeader(NamedTuple):
    """All that is known of a table before its first row."""

    layout: ScoreLayout
    n_runs: int
    provenance: Provenance
    references: Mapping[str, ScoreData]


def columns_of(rows: ScoreRows, header: TableHeader, *, by_name: bool) -> dict[str, Values]:
    scores = header.layout.columns(rows.values, by_name=by_name)
    columns = [("sample", rows.samples), *scores.items()]
    if header.n_runs > 1:
        columns.insert(0, ("run", rows.runs))
    if rows.weights is not None:
        columns.append((weight_column(scores), rows.weights))
    return distinct_columns(columns)


@contextlib.contextmanager
def writing(
    file: IO[bytes], form: str, header: TableHeader, *, by_name: bool
) -> Iterator[Callable[[ScoreRows], None]]:
    """`form` is "csv" or "parquet". Write at least once, if only with no rows."""
    if form == "csv":
        with export.csv_writer(file) as write_csv:
            yield lambda rows: write_csv(columns_of(rows, header, by_name=by_name))
        return
    metadata = _ParquetMetadata(header, by_name)
    held: list[ScoreRows] = []
    n_rows = n_values = 0
    with export.parquet_writer(file, metadata.finish) as write_parquet:

        def flush() -> None:
            nonlocal n_rows, n_values
            rows = ScoreRows.joined(held)
            held.clear()
            n_rows = n_values = 0
            write_parquet(columns_of(rows, header, by_name=by_name))
            metadata.follow(rows)

        def write(rows: ScoreRows) -> None:
            nonlocal n_rows, n_values
            held.append(rows)
            n_rows, n_values = n_rows + len(rows.samples), n_values + rows.n_values()
            if n_values >= _ROW_GROUP_VALUES and n_rows >= _ROW_GROUP_ROWS:
                flush()

        yield write
        if held:
            flush()


def write_table(
    file: IO[bytes],
    form: str,
    data: ScoreData,
    references: Mapping[str, ScoreData],
    *,
    by_name: bool,
) -> None:
    header = TableHeader(data.layout, len(data.wanted), data.provenance, references)
    rows = data.rows()
    size = _CHUNK_VALUES // (2 + sum(values[:1].size for values in data.values.values())) + 1
    with writing(file, form, header, by_name=by_name) as write:
        for start in range(0, max(1, data.n_samples), size):
            write(rows.take(slice(start, start + size)))


class _ParquetMetadata:
    def __init__(self, header: TableHeader, by_name: bool) -> None:
        self._header, self._by_name = header, by_name
        self._columns: dict[str, Any] = {}
        self._n_rows = 0
        self._was_present = np.ones((1, len(header.layout.districts)), bool)
        self._presence_changes = [np.empty(0, np.int64)]

    def follow(self, rows: ScoreRows) -> None:
        if not self._columns:
            self._columns = self._describe_columns(rows)
        is_present = np.concatenate([self._was_present, rows.is_present])
        changes = np.flatnonzero(is_present[1:] != is_present[:-1])
        if len(changes):
            self._presence_changes.append(changes + self._n_rows * is_present.shape[1])
        self._was_present = is_present[-1:].copy()
        self._n_rows += len(rows.samples)

    def _describe_columns(self, rows: ScoreRows) -> dict[str, Any]:
        layout, scores, all_columns = self._header.layout, {}, []
        for name, values in rows.values.items():
            columns = list(dict(layout.columns_of(name, values, by_name=self._by_name)))
            all_columns += columns
            scores[name] = {
                "columns": columns,
                "type": values.dtype.name,
                "regions": layout.regions.get(name),
                "by_district": layout.has_districts(name, values),
            }
        weights = None if rows.weights is None else weight_column(all_columns)
        return {"scores": scores, "weights": weights}

    def finish(self, checksums: dict[str, int]) -> dict[str, bytes]:
        header = self._header
        changes = integers.encode(np.concatenate(self._presence_changes))
        text = dump_json_with_nulls(
            {
                "format": FORMAT_VERSION,
                "provenance": dataclasses.asdict(header.provenance),
                "rows": self._n_rows,
                "checksums": checksums,
                "runs": header.n_runs,
                "districts": header.layout.districts,
                "label_names": header.layout.label_names,
                **self._columns,
                "references": {name: _describe(each) for name, each in header.references.items()},
                "presence_changes": base64.b64encode(changes).decode(),
            }
        )
        return {METADATA_KEY: text, CHECKSUM_KEY: str(crc32c(text)).encode()}


def _describe(reference: ScoreData) -> dict[str, Any]:
    return {
        "districts": reference.layout.districts,
        "label_names": reference.layout.label_names,
        "is_present": reference.is_present[0],
        "scores": {
            name: {"type": values.dtype.name, "value": values[0]}
            for name, values in reference.values.items()
        },
    }
