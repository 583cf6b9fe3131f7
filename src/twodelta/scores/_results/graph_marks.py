"""What a table records of its graph, so that tables of two graphs are never joined.

Runs may be scored together if they agree on the ids, the edges, and the columns and shapes that the
scores use, in whatever order they have their nodes. There is a mark for each of those.
"""

import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph, inverse_of
from twodelta._kernels.crc32c import crc32c
from twodelta._matching.graph_columns import GraphColumns
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.forks import cached_property
from twodelta.errors import FormatError

_NOUNS = {
    "nodes": "the number of nodes",
    "ids": "the nodes' ids",
    "edges": "the edges",
    "order": "the order of the nodes, which an OfPlans goes by",
    "shapes": "the shapes",
}


class _Sorted:
    """A graph's nodes by id, and its edges by those."""

    def __init__(self, graph: DualGraph) -> None:
        try:
            ranks = graph.ranks_of_ids
        except FormatError:  # they are of mixed types
            ranks = inverse_of(np.argsort(list(map(repr, graph.ids)), kind="stable"))
        self.nodes = inverse_of(ranks)
        one, other = ranks[graph.edges[graph.edges[:, 0] != graph.edges[:, 1]]].T
        self._keys = np.minimum(one, other) << 32 | np.maximum(one, other)
        ids = "\n".join(map(str, map(graph.ids.__getitem__, self.nodes.tolist())))
        self.marks = {
            "ids": crc32c(ids.encode(errors="surrogatepass")),
            "edges": _checksum(np.sort(self._keys)),
        }

    @cached_property
    def edges(self) -> NDArray[np.intp]:
        return np.argsort(self._keys)


_sorted: weakref.WeakKeyDictionary[DualGraph, _Sorted] = weakref.WeakKeyDictionary()


def _checksum(values: NDArray[Any]) -> int:
    return crc32c(values.tobytes())


def marks_of(
    columns: GraphColumns | None, shapes: NodeShapes | None, *, goes_by_order: bool
) -> dict[str, Any]:
    """`columns` know which of them were used. `shapes` are any that were, as they were given."""
    marks: dict[str, Any] = {}
    nodes: Any = slice(None)
    if columns is not None:
        if columns.graph not in _sorted:
            _sorted[columns.graph] = _Sorted(columns.graph)
        order = _sorted[columns.graph]
        marks |= order.marks
        for (kind, name), values in columns.used.items():
            places = order.edges if kind == "edges" else order.nodes
            marks[f"the column {name!r} of the {kind}"] = _checksum(values[places] + 0.0)
        if goes_by_order:
            marks["order"] = _checksum(order.nodes)
        nodes = order.nodes
    if shapes is not None:
        import shapely

        marks["shapes"] = _checksum(shapely.get_coordinates(shapes.polygons[nodes]))
    return marks


def first_difference(one: Mapping[str, Any], other: Mapping[str, Any]) -> str | None:
    """A column may have a mark in just one, for the sake of a condition or a score left out."""
    if ("ids" in one) != ("ids" in other):
        return "whether there is one"
    differing = (name for name in one if other.get(name, one[name]) != one[name])
    return next((_NOUNS.get(name, name) for name in differing), None)
