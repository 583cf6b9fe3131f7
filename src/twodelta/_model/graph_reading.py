"""A graph, taken from NetworkX's JSON layouts or from a live graph."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from twodelta._model.graph import DualGraph, Record
from twodelta.errors import FormatError

_Edge: TypeAlias = tuple[Any, Any, Record]


def _as_id(value: Any) -> Hashable:
    if isinstance(value, list | tuple):
        return tuple(map(_as_id, value))
    if isinstance(value, dict):
        raise ValueError(f"{value!r:.60} cannot be a node's id")
    plain: Hashable = value.item() if isinstance(value, np.generic) else value
    return plain


def _assemble(
    nodes: Iterable[tuple[Any, Record]], edges: Iterable[_Edge], attributes: Record
) -> DualGraph:
    positions: dict[Hashable, int] = {}
    node_data: list[Record] = []
    for given, data in nodes:
        id_ = given if type(given) in (int, str) else _as_id(given)
        if id_ in positions:
            raise ValueError(f"two nodes have the id {id_!r}")
        positions[id_] = len(node_data)
        node_data.append(data)
    if not node_data:
        raise ValueError("it has no nodes")

    def position(given: Any) -> int:
        try:
            return positions[given if type(given) in (int, str) else _as_id(given)]
        except KeyError:
            raise ValueError(f"an edge ends at {given!r}, which is no node's id") from None

    n = len(node_data)
    found: dict[int, Record] = {}  # by lower position * n + higher, which hashes quickly
    for source, target, data in edges:
        u, v = position(source), position(target)
        first = found.setdefault(u * n + v if u < v else v * n + u, data)
        if first.get("key") != data.get("key"):
            raise ValueError(f"more than one edge joins {source!r} and {target!r}")
        if len(first) < len(data):  # the two ends of an edge may list different attributes
            first.update(data | first)
    pairs = np.stack(np.divmod(np.fromiter(found, np.int64, len(found)), n), axis=1)
    pairs.flags.writeable = False
    return DualGraph(tuple(positions), node_data, pairs, list(found.values()), attributes)


def _take(record: object, key: str, what: str) -> Any:
    if not isinstance(record, dict) or key not in record:
        raise ValueError(f"{what} has no {key!r}: {record!r:.60}")
    return record.pop(key)


def _listed(data: Record, key: str) -> list[Any]:
    value = data[key]
    if not isinstance(value, list):
        raise ValueError(f"its {key!r} is not a list")
    return value


def _adjacent(ids: list[Any], adjacency: list[Any]) -> Iterator[_Edge]:
    if len(adjacency) != len(ids):
        raise ValueError(f"it has {len(ids):,} nodes but {len(adjacency):,} adjacency lists")
    for id_, neighbours in zip(ids, adjacency, strict=True):
        if not isinstance(neighbours, list):
            raise ValueError(f"the neighbours of {id_!r} are not a list")
        for neighbour in neighbours:
            yield id_, _take(neighbour, "id", "a neighbour"), neighbour


def _edges(data: Record, ids: list[Any]) -> Iterator[_Edge]:
    keys = [key for key in ("adjacency", "links", "edges") if key in data]
    if not keys:
        raise ValueError("it has no 'adjacency', 'links' or 'edges'")
    for key in keys:
        if key != "adjacency":
            for link in _listed(data, key):
                yield _take(link, "source", "an edge"), _take(link, "target", "an edge"), link
        elif data[key] or keys == ["adjacency"]:
            yield from _adjacent(ids, _listed(data, key))


def from_json(data: object, name: str) -> DualGraph:
    """`data` is taken apart in the process."""
    try:
        if not isinstance(data, dict) or "nodes" not in data:
            is_geojson = isinstance(data, dict) and "features" in data
            raise ValueError("it is GeoJSON, with no edges" if is_geojson else "it has no 'nodes'")
        nodes = _listed(data, "nodes")
        ids = [_take(node, "id", "a node") for node in nodes]
        attributes = dict(data.get("graph") or {})
        return _assemble(zip(ids, nodes, strict=True), _edges(data, ids), attributes)
    except (ValueError, TypeError, RecursionError) as error:
        raise FormatError(f"{name} is not a NetworkX dual graph: {error}.") from None


def _given_attributes(data: Mapping[str, Any]) -> Record:
    """A node's attributes, less the one that GerryChain adds as it converts a graph."""
    return {name: value for name, value in data.items() if name != "__networkx_node__"}


def _from_gerrychain(graph: Any) -> DualGraph:
    if graph.is_nx_graph():
        return from_live(graph.get_nx_graph())
    # Internal node i is the graph's i-th node, and remembers the id that it had.
    inner = graph.get_rx_graph()
    ids = {i: graph.original_nx_node_id_for_internal_node_id(i) for i in inner.node_indices()}
    nodes = ((ids[i], _given_attributes(inner[i])) for i in ids)
    edges = (
        (ids[u], ids[v], dict(data) if isinstance(data, Mapping) else {})
        for u, v, data in inner.weighted_edge_list()
    )
    return _assemble(nodes, edges, dict(inner.attrs) if isinstance(inner.attrs, Mapping) else {})


def from_live(graph: Any) -> DualGraph:
    """From a NetworkX or GerryChain graph, whose attributes are copied."""
    try:
        if hasattr(graph, "get_rx_graph"):
            return _from_gerrychain(graph)
        if not hasattr(graph, "is_multigraph") or not hasattr(graph, "adj"):
            raise TypeError(
                "A graph is a path to its JSON, or a NetworkX or GerryChain graph, "
                f"not {type(graph).__name__}."
            )
        if graph.is_multigraph():
            edges = [(u, v, {**d, "key": k}) for u, v, k, d in graph.edges(keys=True, data=True)]
        else:
            edges = [(u, v, dict(data)) for u, v, data in graph.edges(data=True)]
        nodes = ((id_, _given_attributes(data)) for id_, data in graph.nodes(data=True))
        return _assemble(nodes, edges, dict(graph.graph))
    except FormatError:
        raise
    except ValueError as error:
        raise FormatError(f"The graph cannot be used: {error}.") from None
