"""The columns of a table of shapes, as values that a graph can store."""

import datetime
import decimal
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas

from twodelta._model.shapes import GeoDataFrame
from twodelta.errors import FormatError

PlainColumns: TypeAlias = dict[str, Callable[[], list[Any]]]


def columns_of(frame: GeoDataFrame, name: str) -> PlainColumns:
    """All but those of geometry. Each is converted when it is called."""
    columns: PlainColumns = {}
    for heading, values in frame.items():
        if str(heading) in columns:
            raise FormatError(f"Two columns of {name} are called {heading!r:.60}.")
        if values.dtype.name != "geometry":
            columns[str(heading)] = partial(plain_values, values.copy())
    return columns


def plain_values(column: Any) -> list[Any]:
    """Of a Series or an Index, with None for a gap."""
    values: list[Any] = column.tolist()
    for row in np.flatnonzero(pandas.isna(column.to_numpy())).tolist():
        values[row] = None
    return values if column.dtype.kind in "biuf" else list(map(_plain, values))


def _plain(value: Any) -> Any:
    """What JSON has no form for becomes text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, decimal.Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat().removesuffix("T00:00:00")  # pandas gives a date a time
    return value.hex() if isinstance(value, bytes) else str(value)
