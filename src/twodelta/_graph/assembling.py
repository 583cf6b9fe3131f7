"""A graph, taken from NetworkX's JSON layouts, from lists of neighbours or from a live graph."""

import contextlib
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.attribute_table import AttributeTable, Record
from twodelta._graph.dual import DualGraph
from twodelta.errors import FormatError

_BORDER = "OUT_OF_STATE"  # rdapy's stand-in for all that lies outside


class _ListedEdges(NamedTuple):
    """By the ids of their ends. One may be listed more than once."""

    sources: list[Any]
    targets: list[Any]
    data: list[Record]

    @classmethod
    def of(cls, edges: list[tuple[Any, Any, Record]]) -> "_ListedEdges":
        return cls(
            [u for u, _, _ in edges], [v for _, v, _ in edges], [data for _, _, data in edges]
        )


def _as_id(value: Any) -> Hashable:
    if isinstance(value, list | tuple):
        return tuple(map(_as_id, value))
    if isinstance(value, dict):
        raise ValueError(f"{value!r:.60} cannot be a node's id")
    plain: Hashable = value.item() if isinstance(value, np.generic) else value
    return plain


def _positions_of(ids: Iterable[Any]) -> dict[Hashable, int]:
    positions: dict[Hashable, int] = {}
    for given in ids:
        id_ = given if type(given) in (int, str) else _as_id(given)
        if id_ in positions:
            raise ValueError(f"two nodes have the id {id_!r}")
        positions[id_] = len(positions)
    if not positions:
        raise ValueError("it has no nodes")
    return positions


def ids_from(listed: list[Any]) -> tuple[Hashable, ...]:
    """From a list in JSON. Raises ValueError with the problem."""
    return tuple(_positions_of(listed))


def _ends(ids: list[Any], positions: dict[Hashable, int]) -> NDArray[np.int64]:
    if not set(map(type, ids)) <= {int, str}:
        ids = list(map(_as_id, ids))
    try:
        return np.fromiter(map(positions.__getitem__, ids), np.int64, len(ids))
    except KeyError as error:
        raise ValueError(f"an edge ends at {error.args[0]!r}, which is no node's id") from None


def ids_and_edges(
    ids: Iterable[Any], sources: list[Any], targets: list[Any], keys: list[Any]
) -> tuple[tuple[Hashable, ...], NDArray[np.int64], NDArray[np.intp]]:
    """As a DualGraph has them, and which of those edges each listed one is.

    `keys` tell a multigraph's listed edges apart, or are empty. Raises ValueError with the problem.
    """
    positions = _positions_of(ids)
    ends = _ends(sources, positions), _ends(targets, positions)
    pairs = np.stack([np.minimum(*ends), np.maximum(*ends)], axis=1)
    codes = pairs[:, 0] * len(positions) + pairs[:, 1]
    _, of_each_code, code_numbers = np.unique(codes, return_index=True, return_inverse=True)
    first_mentions = of_each_code[code_numbers]
    for i, key in enumerate(keys):
        if first_mentions[i] != i and key != keys[first_mentions[i]]:
            raise ValueError(f"more than one edge joins {sources[i]!r} and {targets[i]!r}")
    is_first = first_mentions == np.arange(len(codes))
    edges = pairs[is_first]
    edges.flags.writeable = False
    return tuple(positions), edges, (is_first.cumsum() - 1)[first_mentions]


def _assemble(
    given_ids: Iterable[Any], nodes: AttributeTable, listed: _ListedEdges, attributes: Record
) -> DualGraph:
    has_keys = any("key" in record for record in listed.data)
    keys = [record.get("key") for record in listed.data] if has_keys else []
    ids, edges, numbers = ids_and_edges(given_ids, listed.sources, listed.targets, keys)
    # An edge may be listed from both its ends, and with different attributes at each.
    merged: dict[int, Record] = {}
    for number, record in zip(numbers.tolist(), listed.data, strict=True):
        first = merged.setdefault(number, record)
        if first is not record and first.keys() != record.keys():
            first.update(record | first)
    edge_data = AttributeTable.of_records(list(merged.values()))
    return DualGraph(ids, nodes, edges, edge_data, attributes)


def _take(records: list[Any], key: str, what: str) -> list[Any]:
    """That value out of each."""
    for record in records:
        if not isinstance(record, dict) or key not in record:
            raise ValueError(f"{what} has no {key!r}: {record!r:.60}")
    try:
        return [record.pop(key) for record in records]
    except KeyError:
        raise ValueError(f"{what} is listed twice") from None


def _listed(data: Record, key: str) -> list[Any]:
    value = data[key]
    if not isinstance(value, list):
        raise ValueError(f"its {key!r} is not a list")
    return value


def _adjacent(ids: list[Any], adjacency: list[Any]) -> _ListedEdges:
    if len(adjacency) != len(ids):
        raise ValueError(f"it has {len(ids):,} nodes but {len(adjacency):,} adjacency lists")
    sources, data = [], []
    for id_, neighbours in zip(ids, adjacency, strict=True):
        if not isinstance(neighbours, list):
            raise ValueError(f"the neighbours of {id_!r} are not a list")
        sources += [id_] * len(neighbours)
        data += neighbours
    return _ListedEdges(sources, _take(data, "id", "a neighbour"), data)


def _edges(data: Record, ids: list[Any]) -> _ListedEdges:
    keys = [key for key in ("adjacency", "links", "edges") if key in data]
    if not keys:
        raise ValueError("it has no 'adjacency', 'links' or 'edges'")
    sources, targets, records = _ListedEdges([], [], [])
    if "adjacency" in data and (data["adjacency"] or keys == ["adjacency"]):
        sources, targets, records = _adjacent(ids, _listed(data, "adjacency"))
    for key in keys:
        if key != "adjacency":
            links = _listed(data, key)
            sources += _take(links, "source", "an edge")
            targets += _take(links, "target", "an edge")
            records += links
    return _ListedEdges(sources, targets, records)


def from_edges(
    ids: list[Hashable],
    nodes: AttributeTable,
    edges: list[tuple[Any, Any]],
    attributes: Record,
    name: str,
) -> DualGraph:
    try:
        return _assemble(ids, nodes, _ListedEdges.of([(u, v, {}) for u, v in edges]), attributes)
    except ValueError as error:
        raise FormatError(f"{name} is not a dual graph: {error}.") from None


def _are_lists_of_neighbours(data: dict[Any, Any]) -> bool:
    if not data or data.keys() & {"nodes", "assignment"}:
        return False
    return all(
        isinstance(each, list) and set(map(type, each)) <= {int, str} for each in data.values()
    )


def _from_neighbours(data: dict[Any, list[Any]], name: str) -> DualGraph:
    """As rdapy has it. JSON makes text of every key, but not of the neighbours."""
    ids = [id_ for id_ in data if id_ != _BORDER]
    by_text = {str(id_): id_ for id_ in ids}
    edges = [
        (id_, by_text.get(str(other), other))
        for id_ in ids
        for other in data[id_]
        if other != _BORDER
    ]
    on_border = set(map(str, data.get(_BORDER, ()))) | {
        str(id_) for id_ in ids if _BORDER in data[id_]
    }
    nodes = [{"boundary_node": str(id_) in on_border} if on_border else {} for id_ in ids]
    return from_edges(ids, AttributeTable.of_records(nodes), edges, {}, name)


@contextlib.contextmanager
def as_networkx(name: str) -> Iterator[None]:
    """Around the reading of NetworkX's JSON, to say whose fault any problem is."""
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise FormatError(f"{name} is not a NetworkX dual graph: {error}.") from None


def from_json(data: object, name: str) -> DualGraph:
    """`data` is taken apart in the process."""
    if isinstance(data, dict) and _are_lists_of_neighbours(data):
        return _from_neighbours(data, name)
    with as_networkx(name):
        if not isinstance(data, dict) or "nodes" not in data:
            is_geojson = isinstance(data, dict) and "features" in data
            raise ValueError("it is GeoJSON, with no edges" if is_geojson else "it has no 'nodes'")
        nodes = _listed(data, "nodes")
        ids = _take(nodes, "id", "a node")
        attributes = dict(data.get("graph") or {})
        return _assemble(ids, AttributeTable.of_records(nodes), _edges(data, ids), attributes)


def _live_nodes(nodes: Iterable[Record]) -> AttributeTable:
    """Less the attribute that GerryChain adds as it converts a graph."""
    return AttributeTable.of_records(list(nodes)).without_columns(["__networkx_node__"])


def _from_gerrychain(graph: Any) -> DualGraph:
    if graph.is_nx_graph():
        return from_live(graph.get_nx_graph())
    # Internal node i is the graph's i-th node, and remembers the id that it had.
    inner = graph.get_rx_graph()
    ids = {i: graph.original_nx_node_id_for_internal_node_id(i) for i in inner.node_indices()}
    nodes = _live_nodes(inner[i] for i in ids)
    edges = [
        (ids[u], ids[v], dict(data) if isinstance(data, Mapping) else {})
        for u, v, data in inner.weighted_edge_list()
    ]
    attributes = dict(inner.attrs) if isinstance(inner.attrs, Mapping) else {}
    return _assemble(ids.values(), nodes, _ListedEdges.of(edges), attributes)


def from_live(graph: Any) -> DualGraph:
    """From a NetworkX or GerryChain graph, whose attributes are copied."""
    try:
        if hasattr(graph, "get_rx_graph"):
            return _from_gerrychain(graph)
        if type(graph).__name__ == "FrozenGraph":  # of GerryChain 0.3, around a NetworkX graph
            graph = graph.graph
        if not hasattr(graph, "is_multigraph") or not hasattr(graph, "adj"):
            raise TypeError(
                "A graph is a path to its JSON, or a NetworkX or GerryChain graph, "
                f"not {type(graph).__name__}."
            )
        if graph.is_multigraph():
            edges = [(u, v, {**d, "key": k}) for u, v, k, d in graph.edges(keys=True, data=True)]
        else:
            edges = [(u, v, dict(data)) for u, v, data in graph.edges(data=True)]
        nodes = _live_nodes(data for _, data in graph.nodes(data=True))
        return _assemble(graph.nodes, nodes, _ListedEdges.of(edges), dict(graph.graph))
    except FormatError:
        raise
    except ValueError as error:
        raise FormatError(f"The graph cannot be used: {error}.") from None
