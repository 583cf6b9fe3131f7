"""A table as a file: CSV, or Parquet with all that is no column in its metadata.

docs/tables.md describes that metadata, and `table_reading` reads it.
"""

import base64
import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np

from twodelta import integers
from twodelta._io.csv_text import csv_headings, csv_lines
from twodelta._io.json_text import dump_json_with_nulls
from twodelta._io.parquet import with_checksum
from twodelta._kernels.crc32c import crc32c
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.layout import distinct_columns, weight_column

METADATA_KEY = "twodelta"
FORMAT_VERSION = 2
MAX_RUNS = 1 << 20
MAX_RECORD_BYTES = 100_000_000  # the longest string that Arrow reads in a footer

_CHUNK_VALUES = 1 << 20
_ROW_GROUP_VALUES = 1 << 21
_ROW_GROUP_ROWS = 2048  # at least, since each column of each group has an entry in the footer
_VALUES_LIKE_AN_ENTRY = 50  # in the memory that they take while they are held


def columns_of(rows: ScoreRows, blank: ScoreData, *, by_name: bool) -> dict[str, Values]:
    scores = blank.layout.columns(rows.values, by_name=by_name)
    columns = [("sample", rows.samples), *scores.items()]
    if len(blank.wanted) > 1:
        columns.insert(0, ("run", rows.runs))
    if rows.weights is not None:
        columns.append((weight_column(scores), rows.weights))
    return distinct_columns(columns)


@contextlib.contextmanager
def writing(
    file: IO[bytes],
    form: str,
    blank: ScoreData,
    references: Mapping[str, ScoreData],
    *,
    by_name: bool,
) -> Iterator[Callable[[ScoreRows], None]]:
    """`form` is "csv" or "parquet". `blank` is the table with no rows."""
    if form == "csv":

        def write_csv(rows: ScoreRows) -> None:
            for lines in csv_lines(columns_of(rows, blank, by_name=by_name).values()):
                file.write(lines)

        file.write(csv_headings(columns_of(blank.rows(), blank, by_name=by_name)))
        yield write_csv
        return
    with contextlib.closing(_ParquetWriter(file, blank, references, by_name)) as writer:
        writer.write(blank.rows())  # or a table with none would have no columns
        yield writer.write
        writer.finish()


def write_table(
    file: IO[bytes],
    form: str,
    data: ScoreData,
    references: Mapping[str, ScoreData],
    *,
    by_name: bool,
) -> None:
    size = _CHUNK_VALUES // (2 + sum(values[:1].size for values in data.values.values())) + 1
    with writing(file, form, data.blank(), references, by_name=by_name) as write:
        for rows in data.batches(size):
            write(rows)


class _ParquetWriter:
    def __init__(
        self, file: IO[bytes], blank: ScoreData, references: Mapping[str, ScoreData], by_name: bool
    ) -> None:
        with needing("tables", "Parquet"):
            import pyarrow.parquet

        if len(blank.wanted) > MAX_RUNS:
            raise OptionError(f"A saved table has a limit of 2^20 runs, not {len(blank.wanted):,}.")
        self._arrow, self._file, self._by_name = pyarrow, file, by_name
        self._blank, self._references = blank, references
        self._writer: Any = None  # made once the first rows have shown their types
        self._held: list[ScoreRows] = []
        self._n_rows_held = self._n_values_held = 0
        self._checksums: dict[str, int] = {}
        self._columns: dict[str, Any] = {}
        self._n_rows = self._n_footer_entries = 0
        self._was_present = np.ones((1, len(blank.layout.districts)), bool)
        self._presence_changes = [np.empty(0, np.int64)]

    def write(self, rows: ScoreRows) -> None:
        self._held.append(rows)
        self._n_rows_held += len(rows.samples)
        self._n_values_held += rows.n_values()
        # The footer stays in memory, so groups grow once it would outweigh one of them.
        enough = max(_ROW_GROUP_VALUES, _VALUES_LIKE_AN_ENTRY * self._n_footer_entries)
        if self._n_values_held >= enough and self._n_rows_held >= _ROW_GROUP_ROWS:
            self._write_row_group()

    def _write_row_group(self) -> None:
        rows = ScoreRows.joined(self._held)
        self._held, self._n_rows_held, self._n_values_held = [], 0, 0
        columns = columns_of(rows, self._blank, by_name=self._by_name)
        for name, values in columns.items():
            columns[name] = np.ascontiguousarray(values)
            self._checksums[name] = checksum_of(columns[name], self._checksums.get(name, 0))
        table = self._arrow.table(columns)
        if self._writer is None:
            self._columns = self._describe_columns(rows)
            counters = ["run", "sample"] if len(self._blank.wanted) > 1 else ["sample"]
            self._writer = self._arrow.parquet.ParquetWriter(
                self._file,
                table.schema,
                store_schema=False,  # or readers would pass over metadata that is added later
                compression="snappy",  # some builds of R's arrow lack zstd
                use_dictionary=[name for name in columns if name not in counters],
                column_encoding=dict.fromkeys(counters, "DELTA_BINARY_PACKED"),
            )
        self._writer.write_table(table)
        self._n_footer_entries += len(columns)
        is_present = np.concatenate([self._was_present, rows.is_present])
        changes = np.flatnonzero(is_present[1:] != is_present[:-1])
        if len(changes):
            self._presence_changes.append(changes + self._n_rows * is_present.shape[1])
        self._was_present = is_present[-1:].copy()
        self._n_rows += len(rows.samples)

    def _describe_columns(self, rows: ScoreRows) -> dict[str, Any]:
        layout, scores, all_columns = self._blank.layout, {}, []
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

    def finish(self) -> None:
        if self._held:
            self._write_row_group()
        blank = self._blank
        changes = integers.encode(np.concatenate(self._presence_changes))
        text = dump_json_with_nulls(
            {
                "format": FORMAT_VERSION,
                "provenance": dataclasses.asdict(blank.provenance),
                "rows": self._n_rows,
                "checksums": self._checksums,
                "runs": len(blank.wanted),
                "districts": blank.layout.districts,
                "label_names": blank.layout.label_names,
                **self._columns,
                "references": {name: _describe(each) for name, each in self._references.items()},
                "presence_changes": base64.b64encode(changes).decode(),
            }
        )
        if len(text) > MAX_RECORD_BYTES:
            raise OptionError(
                "The record of the table, with the comings and goings of its districts, is over "
                "the limit of 100 MB. Save fewer samples to a file, or save a CSV."
            )
        self._writer.add_key_value_metadata(with_checksum(METADATA_KEY, text))

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()


def _describe(reference: ScoreData) -> dict[str, Any]:
    return {
        "districts": reference.layout.districts,
        "label_names": reference.layout.label_names,
        "is_present": reference.is_present[0],
        "unlike": {name: why for name, why in reference.unlike.items() if name in reference.values},
        "scores": {
            name: {"type": values.dtype.name, "value": values[0]}
            for name, values in reference.values.items()
        },
    }


def as_csv(columns: Mapping[str, Values]) -> str:
    return b"".join([csv_headings(columns), *csv_lines(columns.values())]).decode()


def checksum_of(values: Values, so_far: int = 0) -> int:
    return crc32c(values.tobytes(), so_far)


def write_parquet(file: IO[bytes], columns: Mapping[str, Values]) -> None:
    """Columns that are no table of scores."""
    with needing("tables", "Parquet"):
        import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), file, store_schema=False)
