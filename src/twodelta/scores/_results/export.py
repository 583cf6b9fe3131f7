"""Columns written as CSV or Parquet, a block of rows at a time."""

import contextlib
import csv
import io
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, TypeAlias

import numpy as np

from twodelta._extras import needing
from twodelta.scores._engine.basis import Values

Columns: TypeAlias = Mapping[str, Values]
Write: TypeAlias = Callable[[Columns], None]

_ROW_GROUP_BYTES = 1 << 25


def _as_text(cells: Iterable[str]) -> str:
    """Quoted as needed, and never what a spreadsheet would take for a formula."""
    safe = ["'" + cell if cell.lstrip().startswith(tuple("=+-@")) else cell for cell in cells]
    csv.writer(line := io.StringIO()).writerow(safe)
    return line.getvalue().removesuffix("\r\n")


@contextlib.contextmanager
def _csv(file: IO[bytes]) -> Iterator[Write]:
    line = ""

    def write(columns: Columns) -> None:
        nonlocal line
        if not line:
            file.write(f"{_as_text(columns)}\n".encode())
            line = ",".join(["%s"] * len(columns)) + "\n"
        cells = [
            [_as_text([cell]) for cell in each] if each.dtype.kind == "U" else each.tolist()
            for each in columns.values()
        ]
        file.write("".join(map(line.__mod__, zip(*cells, strict=True))).encode())

    yield write


@contextlib.contextmanager
def _parquet(file: IO[bytes]) -> Iterator[Write]:
    with needing("tables", "Parquet"):
        import pyarrow
        from pyarrow import parquet

    held: list[Columns] = []
    writer, size = None, 0

    def flush() -> None:
        nonlocal writer, size
        table = pyarrow.table({name: np.concatenate([c[name] for c in held]) for name in held[0]})
        writer = writer or stack.enter_context(parquet.ParquetWriter(file, table.schema))
        writer.write_table(table)
        held.clear()
        size = 0

    def write(columns: Columns) -> None:
        nonlocal size
        held.append(columns)
        # Each array costs about as much as 16 values, which matters with few rows.
        size += 8 * len(columns) * (len(next(iter(columns.values()))) + 16)
        if size > _ROW_GROUP_BYTES:
            flush()

    with contextlib.ExitStack() as stack:
        yield write
        if held:
            flush()


WRITERS = {"csv": _csv, "parquet": _parquet}
