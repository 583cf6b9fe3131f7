"""A saved table's Parquet file: its record, and its columns, checked as they are read."""

import contextlib
import os
from collections.abc import Collection, Iterator
from typing import IO, Any

import numpy as np

from twodelta._formats.parquet.reading import has_plans
from twodelta._frames import memory
from twodelta._io import PathOrFile
from twodelta._io.parquet import SCORES_KEY, arrow_errors_as_damage, record_in
from twodelta._kernels.crc32c import crc32c
from twodelta._runtime.extras import needing
from twodelta.errors import FormatError, TooLargeError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.scorer import as_score_values
from twodelta.scores._results.forms import nulls
from twodelta.scores._results.layout import DISTRICT, REFERENCE, SAMPLE
from twodelta.scores._results.table_writing import FORMAT_VERSION, MAX_RUNS, checksum_of


@contextlib.contextmanager
def opened_table(source: PathOrFile, name: str) -> Iterator["TableFile"]:
    with contextlib.ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            source = stack.enter_context(open(source, "rb"))
        remedy = None
        if name.lower().endswith(".csv"):
            remedy = "A CSV cannot be loaded again as a table. Save the scores as .parquet."
        with arrow_errors_as_damage(name, "table of scores", remedy):
            yield TableFile(source, name)


class TableFile:
    def __init__(self, file: IO[bytes], name: str) -> None:
        with needing("tables", "Parquet"):
            from pyarrow import parquet

        self.name = name
        self._file = parquet.ParquetFile(file, pre_buffer=False)
        self.n_rows: int = self._file.metadata.num_rows
        self.headings: list[str] = self._file.schema_arrow.names  # which may have one twice
        self.columns: Collection[str] = dict.fromkeys(self.headings)
        # None if another program, or the first release, wrote the file.
        self.description = record_in(self._file, SCORES_KEY, FORMAT_VERSION, name)
        if self.description is None and has_plans(file, name):
            raise FormatError(f"{name} holds plans, not a table of scores.")
        if self.description is not None and self.description["rows"] != self.n_rows:
            raise self.changed("number of rows")
        self.is_long = bool(self.description and self.description.get("long"))
        self.n_samples: int = self.description["samples"] if self.is_long else self.n_rows
        if self.n_samples not in range(self.n_rows + 1):
            raise self.changed("number of rows")
        metadata = self._file.metadata.metadata or {}
        self.record_checksum = crc32c(metadata.get(SCORES_KEY.encode(), b""))

    def require_room(self, n_bytes_a_row: int) -> None:
        if not memory.fits(self.n_rows * n_bytes_a_row):
            raise TooLargeError(
                f"The {self.n_rows:,} rows of {self.name} take more than fits in memory."
            )

    def changed(self, what: str) -> FormatError:
        return FormatError(
            f"The {what} of {self.name} is not as it was saved: the file is damaged, or another "
            "program has changed it.",
            remedy="To change a table, load it and use where or assign.",
        )

    def require_columns(self, names: Collection[str]) -> None:
        for name in names:
            if name not in self.columns:
                raise FormatError(f"{self.name} has no column {name!r}, which its table needs.")

    def batches(self, names: Collection[str], size: int) -> Iterator[dict[str, Values]]:
        self.require_columns(names)
        checksums, n_rows = dict.fromkeys(names, 0), 0
        for batch in self._file.iter_batches(size, columns=list(names), use_threads=False):
            columns = dict(zip(batch.schema.names, batch.columns, strict=True))
            found = {name: self._values_of(columns[name]) for name in names}
            n_rows += batch.num_rows
            for name, values in found.items():
                is_text = self.is_long and name in (REFERENCE, DISTRICT)
                if (values.dtype.kind not in "biuf" and not is_text) or n_rows > self.n_rows:
                    problem = f"The column {name!r} of {self.name} is not a number for each row."
                    raise FormatError(problem)
                checksums[name] = checksum_of(values, checksums[name])
            if n_rows == self.n_rows:  # so a small table gives no row that has not been checked
                self._require_checksums(checksums)
            yield found if self.is_long else {k: as_score_values(k, v) for k, v in found.items()}
        if n_rows != self.n_rows:
            raise self.changed("number of rows")

    def _values_of(self, column: Any) -> Values:
        """Only the long form has nulls."""
        if not self.is_long or not column.null_count:
            return np.asarray(column.to_numpy(zero_copy_only=False))
        is_null = column.is_null().to_numpy(zero_copy_only=False)
        rest = column.drop_null().to_numpy(zero_copy_only=False)
        values = nulls(len(column), rest.dtype)
        values[~is_null] = rest
        return values

    def _require_checksums(self, found: dict[str, int]) -> None:
        for name, checksum in found.items():
            if self.description and checksum != self.description["checksums"][name]:
                raise self.changed(f"column {name!r}")

    def whole_columns(self) -> dict[str, Values]:
        self.require_room(16 * (len(self.columns) + 4))
        parts = list(self.batches(dict.fromkeys([SAMPLE, *self.columns]), self.n_rows + 1))
        if not parts:
            empty = self._file.schema_arrow.empty_table()
            parts = [{name: as_score_values(name, empty[name].to_numpy()) for name in self.columns}]
        return {name: np.concatenate([each[name] for each in parts]) for name in self.columns}

    def numbering(self, values: Values, name: str) -> Values:
        if values.dtype != np.int64 or (values < 0).any():
            raise FormatError(f"The column {name!r} of {self.name} is not whole numbers from 0.")
        return values

    def require_order(self, runs: Values, n_runs: int, before: int = 0) -> None:
        is_rising = (np.diff(runs, prepend=before) >= 0).all()
        if not is_rising or not runs.max(initial=0) < n_runs <= MAX_RUNS:
            raise FormatError(
                f"The rows of {self.name} are not in order of run, of which there may be 2^20."
            )
