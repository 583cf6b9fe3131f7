"""Columns of numbers or text as CSV. Floats have the fewest digits that read back exactly."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._io.csv_lines import lines_of

_FORMULA_STARTS = "=", "+", "-", "@"
_CELLS_AT_ONCE = 1 << 16  # so that their text stays in the processor's cache
_FEWEST_ROWS_AT_ONCE = 256  # since each column takes a few calls


def csv_headings(names: Iterable[str]) -> bytes:
    return _text_cells(names) + b"\n"


def csv_lines(columns: Collection[NDArray[Any]]) -> Iterator[bytes]:
    """Some whole lines at a time. The columns are of one length."""
    n_rows = max(map(len, columns), default=0)
    size = max(_FEWEST_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(1, len(columns)))
    for start in range(0, n_rows, size):
        cells = [_cells(column[start : start + size]) for column in columns]
        yield lines_of(cells, min(size, n_rows - start))


def _text_cells(cells: Iterable[str]) -> bytes:
    """Quoted as needed, and never what a spreadsheet would take for a formula."""
    safe = ["'" + cell if cell.lstrip().startswith(_FORMULA_STARTS) else cell for cell in cells]
    line = io.StringIO()
    csv.writer(line).writerow(safe)
    return line.getvalue().removesuffix("\r\n").encode()


def _cells(values: NDArray[Any]) -> bytes:
    """With commas between them."""
    import orjson

    if np.ma.is_masked(values):  # a null is an empty cell
        if np.ma.getmaskarray(values).all():
            return b"," * (len(values) - 1)
        return b",".join(_cells(values[row : row + 1]) for row in range(len(values)))
    kind = values.dtype.kind
    if kind not in "biuf":
        return _text_cells(map(str, values.tolist()))
    # A float32's own shortest digits would be read back as another float64.
    values = np.ascontiguousarray(values, "?" if kind == "b" else f"{kind}8")
    cells = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    if kind == "b":
        return cells.replace(b"t", b"T").replace(b"f", b"F")
    if kind != "f" or np.isfinite(values).all():
        return cells
    if not np.isinf(values).any():
        return cells.replace(b"null", b"nan")
    # JSON has one word for NaN and both infinities.
    return cells.replace(b"null", b"%a") % tuple(values[~np.isfinite(values)].tolist())
