"""A table as a file: CSV, or Parquet with all that is no column in its metadata.

docs/tables.md describes that metadata, and `table_reading` reads it.
"""

import base64
import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import IO, Any

import numpy as np

from twodelta import integers
from twodelta._io.csv_text import csv_headings, csv_lines
from twodelta._io.json_text import dump_json_with_nulls
from twodelta._io.parquet import SCORES_KEY, with_checksum
from twodelta._kernels.crc32c import crc32c
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.forms import FlatColumns, LongForm, TableForm
from twodelta.scores._results.layout import SAMPLE

FORMAT_VERSION = 2
MAX_RUNS = 1 << 20
MAX_RECORD_BYTES = 100_000_000  # the longest string that Arrow reads in a footer

_CHUNK_VALUES = 1 << 20
_ROW_GROUP_VALUES = 1 << 21
_ROW_GROUP_ROWS = 2048  # at least, since each column of each group has an entry in the footer
_VALUES_LIKE_AN_ENTRY = 50  # in the memory that they take while they are held


@contextlib.contextmanager
def writing(file: IO[bytes], format: str, form: TableForm) -> Iterator[Callable[[ScoreRows], None]]:
    """`format` is "csv" or "parquet"."""
    size = _CHUNK_VALUES // form.values_per_sample + 1

    def in_chunks(write: Callable[[ScoreRows], None], rows: ScoreRows) -> None:
        for start in range(0, len(rows.samples), size):
            write(rows.take(slice(start, start + size)))

    if format == "csv":

        def write_csv(columns: FlatColumns) -> None:
            file.writelines(csv_lines(columns.values()))

        file.write(csv_headings(first := form.first_columns()))
        write_csv(first)
        yield partial(in_chunks, lambda rows: write_csv(form.columns_of(rows)))
        return
    with contextlib.closing(_ParquetWriter(file, form)) as writer:
        yield partial(in_chunks, writer.write)
        writer.finish()


class _ParquetWriter:
    def __init__(self, file: IO[bytes], form: TableForm) -> None:
        with needing("tables", "Parquet"):
            import pyarrow.parquet

        if (n_runs := len(form.blank.wanted)) > MAX_RUNS:
            raise OptionError(f"A saved table has a limit of 2^20 runs, not {n_runs:,}.")
        self._arrow, self._form = pyarrow, form
        self._held: list[ScoreRows] = []
        self._checksums: dict[str, int] = {}
        self._n_samples_held = self._n_samples = self._n_rows = self._n_footer_entries = 0
        self._was_present = np.ones((1, len(form.blank.layout.districts)), bool)
        self._presence_changes = [np.empty(0, np.int64)]
        first = self._as_arrow(form.first_columns())
        self._writer = pyarrow.parquet.ParquetWriter(
            file,
            first.schema,
            store_schema=False,  # or readers would pass over metadata that is added later
            compression="snappy",  # some builds of R's arrow lack zstd
            use_dictionary=[name for name in first.schema.names if name not in form.counters],
            column_encoding=dict.fromkeys(form.counters, "DELTA_BINARY_PACKED"),
        )
        if first.num_rows:
            self._writer.write_table(first)

    def write(self, rows: ScoreRows) -> None:
        self._held.append(rows)
        self._n_samples_held += len(rows.samples)
        # The footer stays in memory, so groups grow once it would outweigh one of them.
        n_values = self._n_samples_held * self._form.values_per_sample
        enough = max(_ROW_GROUP_VALUES, _VALUES_LIKE_AN_ENTRY * self._n_footer_entries)
        if n_values >= enough and n_values >= _ROW_GROUP_ROWS * len(self._checksums):
            self._write_row_group()

    def _as_arrow(self, columns: FlatColumns) -> Any:
        """They are counted, and added to the checksums."""
        arrays = {}
        for name, values in columns.items():
            data = np.ascontiguousarray(values)
            mask = np.ma.getmaskarray(values) if np.ma.is_masked(values) else None
            kind = self._arrow.string() if data.dtype == object else None
            arrays[name] = self._arrow.array(data, kind, mask=mask)
            self._checksums[name] = checksum_of(values, self._checksums.get(name, 0))
        self._n_rows += len(columns[SAMPLE])
        return self._arrow.table(arrays)

    def _write_row_group(self) -> None:
        rows = ScoreRows.joined(self._held)
        self._held, self._n_samples_held = [], 0
        self._writer.write_table(self._as_arrow(self._form.columns_of(rows)))
        self._n_footer_entries += len(self._checksums)
        is_present = np.concatenate([self._was_present, rows.is_present])
        changes = np.flatnonzero(is_present[1:] != is_present[:-1])
        if len(changes):
            self._presence_changes.append(changes + self._n_samples * is_present.shape[1])
        self._was_present = is_present[-1:].copy()
        self._n_samples += len(rows.samples)

    def _describe_scores(self) -> dict[str, Any]:
        blank = self._form.blank
        return {
            name: {
                "columns": self._form.headings[name],
                "type": values.dtype.name,
                "regions": blank.layout.regions.get(name),
                "by_district": blank.has_districts(name),
            }
            for name, values in blank.values.items()
        }

    def finish(self) -> None:
        if self._held:
            self._write_row_group()
        form, blank = self._form, self._form.blank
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
                "long": isinstance(form, LongForm),
                "by_name": form.by_name,
                "samples": self._n_samples,
                "scores": self._describe_scores(),
                "weights": form.weight,
                "references": {name: _describe(each) for name, each in form.references.items()},
                "presence_changes": base64.b64encode(changes).decode(),
            }
        )
        if len(text) > MAX_RECORD_BYTES:
            raise OptionError(
                "The record of the table, with the comings and goings of its districts, is over "
                "the limit of 100 MB. Save fewer samples to a file, or save a CSV."
            )
        self._writer.add_key_value_metadata(with_checksum(SCORES_KEY, text))

    def close(self) -> None:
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
    """A null counts as 0, and text as nothing."""
    return so_far if values.dtype == object else crc32c(np.ma.filled(values, 0).tobytes(), so_far)


def write_parquet(file: IO[bytes], columns: Mapping[str, Values]) -> None:
    """Columns that are no table of scores."""
    with needing("tables", "Parquet"):
        import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.table(columns), file, store_schema=False)
