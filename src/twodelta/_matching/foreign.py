"""Telling other libraries' objects, and taking their values, with none of them imported."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._matching.stored_plans import StoredPlans

_PLAIN_TYPES = {int, float, str, type(None)}
_BARE_TYPES = {np.ndarray, list, tuple, int, np.uint16, np.int64}


def is_series(value: object) -> bool:
    return is_of_pandas(value) and getattr(value, "ndim", None) == 1


def is_of_pandas(value: object) -> bool:
    """A Series or a DataFrame, and so with an index."""
    return hasattr(type(value), "iloc") and hasattr(type(value), "to_numpy")


def is_array(value: object) -> bool:
    """Whether it has NumPy's array protocol."""
    if may_name_nodes(value) and not is_series(value):  # which may take any attribute for an id
        return False
    if type(getattr(value, "dtype", None)).__name__ == "Struct":  # Polars' dicts, by id
        return False
    return hasattr(value, "__array__") or hasattr(value, "__array_interface__")


def is_frame(value: object) -> bool:
    """A table with named columns, as pandas, Polars, Arrow and Dask have."""
    if not is_array(value) or is_series(value):
        return False
    return hasattr(value, "column_names") or hasattr(value, "columns")


def as_rows(plans: Any) -> Any:
    """An array. One on disk, such as h5py's or Dask's, stays there to be read in slices."""
    is_sliceable = all(hasattr(plans, name) for name in ("dtype", "shape", "__getitem__"))
    return plans if is_sliceable and getattr(plans, "ndim", None) == 2 else np.asanyarray(plans)


def columns_and_values(frame: Any) -> tuple[Any, NDArray[Any]]:
    """The names of its columns, as an index or a sequence; and its rows. A gap is None or NaN."""
    if is_of_pandas(frame):
        return frame.columns, values_of(frame)
    if hasattr(frame, "column_names"):  # Arrow's, which stores pandas's index as more columns
        of_index = (frame.schema.pandas_metadata or {}).get("index_columns", ())
        names = [name for name in frame.column_names if name not in of_index]
        frame = frame.select(names)
    else:
        names = list(frame.columns)
    are_unnamed = all(name == f"column_{i}" for i, name in enumerate(names))  # by Polars
    return range(len(names)) if are_unnamed else names, np.asarray(frame)


def is_partition(value: object) -> bool:
    return _is_of_gerrychain(value, "Partition")


def _is_of_gerrychain(value: object, name: str) -> bool:
    return any(
        base.__name__ == name and base.__module__.startswith("gerrychain.")
        for base in type(value).__mro__
    )


def is_keyed_by_position(assignment: object) -> bool:
    """Before 1.0, GerryChain keyed an assignment by id."""
    is_assignment = _is_of_gerrychain(assignment, "Assignment")
    return is_assignment and hasattr(sys.modules["gerrychain"].Graph, "get_rx_graph")


def may_name_nodes(plan: object) -> bool:
    if type(plan) in _BARE_TYPES:  # this is asked many times in a call
        return False
    return isinstance(plan, Mapping | StoredPlans) or is_series(plan) or is_partition(plan)


def districts_of(partition: Any) -> list[Any]:
    """Its districts, in the order of its own graph's nodes."""
    assignment = partition.assignment
    nodes = sorted(assignment) if is_keyed_by_position(assignment) else partition.graph.nodes
    return [assignment[node] for node in nodes]


def values_of(data: Any) -> NDArray[Any]:
    """Of a Series or a data frame. A gap is None or NaN."""
    values: NDArray[Any] = data.to_numpy()
    if values.dtype.kind == "O":
        values = values.copy()
        values[data.isna().to_numpy()] = None
    return values


def plain_values(values: Any) -> list[Any]:
    """As JSON would give them."""
    listed: list[Any] = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if set(map(type, listed)) <= _PLAIN_TYPES:
        return listed
    return [plain_value(value) for value in listed]


def plain_value(value: object) -> object:
    if isinstance(value, str):
        return str.__str__(value)  # a plain str, even of an enum's member
    if isinstance(value, np.generic):
        return value.item()
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value
