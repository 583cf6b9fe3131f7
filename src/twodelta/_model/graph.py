"""The dual graph: ids, edges and columns, in the node order of the plans."""

import dataclasses
import difflib
import numbers
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._forks import cached_property
from twodelta._model.records import Record, names_in, values_in


@dataclass(frozen=True, eq=False)
class DualGraph:
    """What the public Graph shows. Nothing in it changes."""

    ids: tuple[Hashable, ...]
    nodes: Sequence[Record]
    edges: NDArray[np.int64]  # (m, 2) positions, each edge once, the lower first
    edge_data: Sequence[Record]
    attributes: Record
    # If the nodes were numbered anew as they were reordered: the position of each, by its first.
    renumbering: NDArray[np.int64] | None = None

    @classmethod
    def of_ids(cls, ids: Sequence[Hashable]) -> "DualGraph":
        """With no edges or columns: just an order to join other plans to."""
        return cls(tuple(ids), [{} for _ in ids], np.empty((0, 2), np.int64), [], {})

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def stored_forms(self) -> dict[str, Any]:
        """Where a codec keeps what it read this graph from or made of it, to do neither twice."""
        return {}

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return names_in(self.nodes)

    @cached_property
    def edge_columns(self) -> tuple[str, ...]:
        return names_in(self.edge_data)

    def values(self, column: str) -> list[Any]:
        """A node column as it was given, with None for a gap."""
        _require(column, self.columns, "column")
        return values_in(self.nodes, column)

    def column(self, name: str) -> NDArray[Any]:
        return as_array(self.values(name))

    def edge_column(self, name: str) -> NDArray[Any]:
        _require(name, self.edge_columns, "edge column")
        return as_array(values_in(self.edge_data, name))

    def has_edges(self, edges: NDArray[np.int64]) -> bool:
        """Whether these are just its edges, in any order and either way round."""
        return np.array_equal(_sorted_keys(self.edges), _sorted_keys(edges))

    def has_shape_of(self, other: "DualGraph") -> bool:
        """Whether both have the same ids in the same order, and the same edges."""
        return other is self or (self.ids == other.ids and self.has_edges(other.edges))

    def reordered(self, order: NDArray[np.int64]) -> "DualGraph":
        """The same graph, whose position i has the node that was at `order[i]`."""
        edges = np.sort(inverse_of(order)[self.edges], axis=1)
        edges.flags.writeable = False
        old_positions = order.tolist()
        ids = tuple(self.ids[i] for i in old_positions)
        nodes = [self.nodes[i] for i in old_positions]
        return dataclasses.replace(self, ids=ids, nodes=nodes, edges=edges, renumbering=None)


def inverse_of(order: NDArray[np.int64]) -> NDArray[np.int64]:
    """The new position of each node, given the old position of each."""
    positions = np.empty(len(order), np.int64)
    positions[order] = np.arange(len(order))
    return positions


def _sorted_keys(edges: NDArray[np.int64]) -> NDArray[np.int64]:
    lower, higher = np.sort(edges).T
    return np.sort(lower << 32 | higher)


def _require(name: str, names: tuple[str, ...], kind: str) -> None:
    if name in names:
        return
    by_lower_case = {str(known).lower(): known for known in names}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case)
    hint = f"Did you mean {by_lower_case[close[0]]!r}?" if close else f"It has {list(names[:30])}."
    raise KeyError(f"The graph has no {kind} {name!r}. {hint}")


def as_array(values: list[Any]) -> NDArray[Any]:
    types = set(map(type, values))
    try:
        if types <= {bool, np.bool_} or all(issubclass(each, str) for each in types):
            return np.array(values)
        if all(issubclass(each, numbers.Integral) for each in types):
            return np.array(values, np.int64)
        if all(issubclass(each, numbers.Real | np.bool_ | None) for each in types):
            return np.array(values, np.float64)
    except OverflowError:
        pass
    return np.fromiter(values, object, len(values))
