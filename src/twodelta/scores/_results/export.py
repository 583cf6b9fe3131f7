"""Columns written as CSV or Parquet, a batch of rows at a time."""

import contextlib
import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, TypeAlias

import numpy as np

from twodelta._kernels.crc32c import crc32c
from twodelta._runtime.extras import needing
from twodelta.scores._engine.formulas import Values

Columns: TypeAlias = Mapping[str, Values]
Write: TypeAlias = Callable[[Columns], None]

_FORMULA_STARTS = "=", "+", "-", "@"


def _csv_cells(cells: Iterable[str]) -> str:
    """Quoted as needed, and never what a spreadsheet would take for a formula."""
    safe = ["'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) else cell for cell in cells]
    line = io.StringIO()
    csv.writer(line).writerow(safe)
    return line.getvalue().removesuffix("\r\n")


@contextlib.contextmanager
def csv_writer(file: IO[bytes]) -> Iterator[Write]:
    has_header = False

    def write(columns: Columns) -> None:
        nonlocal has_header
        if not has_header:
            file.write(f"{_csv_cells(columns)}\n".encode())
            has_header = True
        cells = [
            [_csv_cells([cell]) for cell in values] if values.dtype.kind == "U" else values.tolist()
            for values in columns.values()
        ]
        # Numbers need no quoting, and one format for a line is quicker than the csv module.
        line_format = ",".join(["%s"] * len(columns)) + "\n"
        file.write("".join([line_format % row for row in zip(*cells, strict=True)]).encode())

    yield write


def checksum_of(values: Values, so_far: int = 0) -> int:
    return crc32c(values.tobytes(), so_far)


@contextlib.contextmanager
def parquet_writer(
    file: IO[bytes], metadata: Callable[[dict[str, int]], Mapping[str, bytes]] | None = None
) -> Iterator[Write]:
    """Each write is a row group. After the last, `metadata` is given each column's checksum."""
    with needing("tables", "Parquet"):
        import pyarrow
        from pyarrow import parquet

    checksums: dict[str, int] = {}
    writer = None

    def write(columns: Columns) -> None:
        nonlocal writer
        unbroken = {name: np.ascontiguousarray(values) for name, values in columns.items()}
        for name, values in unbroken.items():
            checksums[name] = checksum_of(values, checksums.get(name, 0))
        table = pyarrow.table(unbroken)
        if writer is None:
            # Readers that find Arrow's own schema would pass over metadata that is added later.
            writer = parquet.ParquetWriter(file, table.schema, store_schema=False)
            stack.enter_context(writer)
        writer.write_table(table)

    with contextlib.ExitStack() as stack:
        yield write
        if writer is not None and metadata is not None:
            writer.add_key_value_metadata(metadata(checksums))
