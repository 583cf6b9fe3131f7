"""The dual graph: ids, edges and columns, in the node order of the plans."""

import contextlib
import dataclasses
import difflib
import json
import numbers
import operator
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.attribute_table import AttributeTable, Record
from twodelta._graph.recent import Recent
from twodelta._io.json_text import dump_json_with_nulls
from twodelta._runtime.extras import needing
from twodelta._runtime.forks import cached_property
from twodelta.errors import FormatError

_NAMES_SHOWN = 4
_MOST_KEPT, _MOST_KEPT_BY_NODES = 16, 1 << 21  # a set of bound scores grows with the graph


@dataclass(frozen=True, eq=False)
class DualGraph:
    """What the public Graph shows. Nothing in it changes."""

    ids: tuple[Hashable, ...]
    nodes: AttributeTable
    edges: NDArray[np.int64]  # (m, 2) positions, each edge once, the lower first
    edge_data: AttributeTable
    attributes: Record
    # If the nodes were numbered anew as they were reordered: the position of each, by its first.
    # It is empty if that was not recorded.
    renumbering: NDArray[np.int64] | None = None
    # The NodeShapes, of the layer above, that it came with. One that was stored has none.
    shapes: Any = None

    @classmethod
    def of_ids(cls, ids: Sequence[Hashable]) -> "DualGraph":
        """With no edges or columns: just an order to join other plans to."""
        nodes, edges = AttributeTable(len(ids), {}), np.empty((0, 2), np.int64)
        return cls(tuple(ids), nodes, edges, AttributeTable(0, {}), {})

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def stored_forms(self) -> dict[str, Any]:
        """Where a codec keeps what it read this graph from or made of it, to do neither twice."""
        return {}

    @cached_property
    def bound_scores(self) -> Recent[Any]:
        """Where scoring keeps what it has made of this graph."""
        return Recent(min(_MOST_KEPT, 1 + _MOST_KEPT_BY_NODES // (1 + len(self))))

    @cached_property
    def lone_plans(self) -> Recent[Any]:
        """Likewise, what it has settled for a call that scores one plan."""
        return Recent(self.bound_scores.most)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.nodes.columns)

    @cached_property
    def edge_columns(self) -> tuple[str, ...]:
        return tuple(self.edge_data.columns)

    @cached_property
    def ranks_of_ids(self) -> NDArray[np.int64]:
        """Each node's place among the sorted ids. It is shared, so never change it."""
        ids: Any = self.ids
        try:
            if all(map(operator.lt, ids, ids[1:])):  # as most are, and sorting is slow
                return np.arange(len(ids))
            return inverse_of(np.array(sorted(range(len(ids)), key=ids.__getitem__)))
        except TypeError:
            problem = "The graph's ids are of mixed types, so they cannot be sorted."
            raise FormatError(problem) from None

    def values(self, name: str) -> list[Any]:
        """A node column as it was given, with None for a gap."""
        _require(name, self.nodes, "column")
        return self.nodes.values(name)

    def values_once(self, name: str) -> list[Any]:
        """As `values`, but the graph does not keep a column that was still text."""
        _require(name, self.nodes, "column")
        return self.nodes.columns[name].cells_once().spread(len(self))

    def first_values(self, name: str, n: int) -> list[Any]:
        """As `values(name)[:n]`, but the rest of a column that is still text stays so."""
        _require(name, self.nodes, "column")
        return self.nodes.columns[name].first_values(min(n, len(self)))

    def edge_values(self, name: str, like: "DualGraph | None" = None) -> list[Any]:
        """As `values`. `like` has the same edges, and gives their order."""
        _require(name, self.edge_data, "edge column")
        values = self.edge_data.values(name)
        if like is None or np.array_equal(self.edges, like.edges):
            return values
        ranks = inverse_of(np.argsort(keys_of_edges(like.edges)))
        return [values[i] for i in np.argsort(keys_of_edges(self.edges))[ranks].tolist()]

    def column(self, name: str) -> NDArray[Any]:
        return as_array(self.values(name))

    def edge_column(self, name: str) -> NDArray[Any]:
        return as_array(self.edge_values(name))

    def has_edges(self, edges: NDArray[np.int64]) -> bool:
        """Whether these are just its edges, in any order and either way round."""
        if np.array_equal(self.edges, edges):
            return True
        return np.array_equal(np.sort(keys_of_edges(self.edges)), np.sort(keys_of_edges(edges)))

    def has_shape_of(self, other: "DualGraph") -> bool:
        """Whether both have the same ids in the same order, and the same edges."""
        return other is self or (self.ids == other.ids and self.has_edges(other.edges))

    def reordered(self, order: NDArray[np.int64]) -> "DualGraph":
        """The same graph, whose position i has the node that was at `order[i]`."""
        edges = np.sort(inverse_of(order)[self.edges], axis=1)
        edges.flags.writeable = False
        ids, nodes = tuple(self.ids[i] for i in order.tolist()), self.nodes.reordered(order)
        shapes = None if self.shapes is None else self.shapes.reordered(order)
        return DualGraph(ids, nodes, edges, self.edge_data, self.attributes, shapes=shapes)

    def with_columns(
        self,
        nodes: Mapping[str, Callable[[], list[Any]]] = {},
        edges: Mapping[str, Callable[[], list[Any]]] = {},
    ) -> "DualGraph":
        """With these added or replaced. Each is called only when its column is used or stored,
        and gives a value for every node, or for every edge in the order of `self.edges`."""
        return dataclasses.replace(
            self, nodes=self.nodes.with_columns(nodes), edge_data=self.edge_data.with_columns(edges)
        )

    def without_columns(
        self, nodes: Collection[str] = (), edges: Collection[str] = ()
    ) -> "DualGraph":
        """Names that it lacks are passed over."""
        return dataclasses.replace(
            self,
            nodes=self.nodes.without_columns(nodes),
            edge_data=self.edge_data.without_columns(edges),
        )

    def differing_columns(self, other: "DualGraph") -> tuple[list[str], list[str]]:
        """The node columns and the edge columns that both have, with other values.

        Nodes go by position. Edges may be in any order, and are compared only if they are the same.
        """
        nodes = [
            name
            for name in _in_doubt(self.nodes, other.nodes, are_in_one_order=True)
            if not _are_stored_alike(self.values(name), other.values(name))
        ]
        are_in_one_order = np.array_equal(self.edges, other.edges)
        if not are_in_one_order and not self.has_edges(other.edges):
            return nodes, []
        edges = [
            name
            for name in _in_doubt(self.edge_data, other.edge_data, are_in_one_order)
            if not _are_stored_alike(self.edge_values(name), other.edge_values(name, like=self))
        ]
        return nodes, edges


class HasGraph:
    """What the layers below know the public Graph as, which can have no public method for this."""

    _graph: DualGraph


def graph_of(public: HasGraph) -> DualGraph:
    return public._graph  # noqa: SLF001


def _in_doubt(ours: AttributeTable, theirs: AttributeTable, are_in_one_order: bool) -> list[str]:
    """The columns of both that have to be read to be compared."""
    return [
        name
        for name, column in ours.columns.items()
        if name in theirs.columns
        and not (are_in_one_order and column.is_known_to_equal(theirs.columns[name]))
    ]


def _are_stored_alike(ours: list[Any], theirs: list[Any]) -> bool:
    """As JSON, NaN equals None and a tuple equals a list."""
    with contextlib.suppress(ValueError):  # from a NumPy array among the values
        if ours == theirs:
            return True
    try:
        first, second = (json.loads(dump_json_with_nulls(each)) for each in (ours, theirs))
    except (TypeError, ValueError, RecursionError):
        return False
    return bool(first == second)


def differing_data(other: DualGraph, kept: DualGraph) -> str | None:
    """Names what `other` has that `kept` lacks or has other values for. Nodes go by position."""
    nodes, edges = other.differing_columns(kept)
    names = [name for name in nodes + _only_in(other.nodes, kept.nodes) if name != "id"] + edges
    if kept.has_edges(other.edges):
        names += _only_in(other.edge_data, kept.edge_data)
    for name, value in other.attributes.items():
        if not _are_stored_alike([value], [kept.attributes.get(name)]):
            names.append(name)
    shown = [f"{name!r:.40}" for name in names[:_NAMES_SHOWN]]
    if len(names) > _NAMES_SHOWN:
        shown.append(f"{len(names) - _NAMES_SHOWN:,} more")
    return ", ".join(shown) or None


def _only_in(table: AttributeTable, other: AttributeTable) -> list[str]:
    """A column of nothing but gaps is as good as none."""
    names = [name for name in table.columns if name not in other.columns]
    gaps = [None] * table.n_rows
    return [name for name in names if not _are_stored_alike(table.values(name), gaps)]


def to_networkx(graph: DualGraph) -> Any:
    """A new networkx.Graph with the same ids, order and attributes."""
    with needing("gerrychain", "to_networkx"):
        import networkx

    network, ids = networkx.Graph(), graph.ids
    network.graph.update(graph.attributes)
    network.add_nodes_from(zip(ids, graph.nodes.records(), strict=True))
    edges = zip(graph.edges.tolist(), graph.edge_data.records(), strict=True)
    network.add_edges_from((ids[u], ids[v], data) for (u, v), data in edges)
    return network


def inverse_of(order: NDArray[np.int64]) -> NDArray[np.int64]:
    """The new position of each node, given the old position of each."""
    positions = np.empty(len(order), np.int64)
    positions[order] = np.arange(len(order))
    return positions


def keys_of_edges(edges: NDArray[np.int64]) -> NDArray[np.int64]:
    """A number for each, whichever end comes first."""
    lower, higher = np.sort(edges).T
    return np.asarray(lower << 32 | higher)


def _require(name: str, table: AttributeTable, kind: str) -> None:
    if name in table.columns:
        return
    names = list(table.columns)
    by_lower_case = {str(known).lower(): known for known in names}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case)
    hint = f"Did you mean {by_lower_case[close[0]]!r}?" if close else f"It has {names[:30]}."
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
