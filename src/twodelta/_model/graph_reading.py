"""A graph, taken from NetworkX's JSON layouts, from lists of neighbours or from a live graph."""

import contextlib
import itertools
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._model.graph import DualGraph
from twodelta._model.records import ColumnRecords, Record, names_in, values_in
from twodelta.errors import FormatError

_BORDER = "OUT_OF_STATE"  # rdapy's stand-in for all that lies outside


class ListedEdges(NamedTuple):
    """By the ids of their ends. One may be listed more than once."""

    sources: list[Any]
    targets: list[Any]
    data: Sequence[Record]

    @classmethod
    def of(cls, edges: list[tuple[Any, Any, Record]]) -> "ListedEdges":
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


def assemble(
    ids: Iterable[Any], nodes: Sequence[Record], edges: ListedEdges, attributes: Record
) -> DualGraph:
    """Raises ValueError with the problem."""
    positions = _positions_of(ids)
    ends = _ends(edges.sources, positions), _ends(edges.targets, positions)
    pairs = np.stack([np.minimum(*ends), np.maximum(*ends)], axis=1)
    keys = pairs[:, 0] * len(positions) + pairs[:, 1]
    _, of_each_key, key_numbers = np.unique(keys, return_index=True, return_inverse=True)
    first_mentions = of_each_key[key_numbers]
    is_first = first_mentions == np.arange(len(keys))
    pairs = pairs[is_first]
    pairs.flags.writeable = False
    edge_data = _merged_mentions(edges, first_mentions, is_first)
    return DualGraph(tuple(positions), nodes, pairs, edge_data, attributes)


def _merged_mentions(
    edges: ListedEdges, first_mentions: NDArray[np.intp], is_first: NDArray[np.bool_]
) -> Sequence[Record]:
    """An edge may be listed from both its ends, and with different attributes at each."""
    data, names = edges.data, names_in(edges.data)

    def repeats() -> Iterable[tuple[int, int]]:
        later = np.flatnonzero(~is_first)
        return zip(later.tolist(), first_mentions[later].tolist(), strict=True)

    if "key" in names:
        keys = values_in(data, "key")
        for i, first in repeats():
            if keys[i] != keys[first]:
                ends = f"{edges.sources[i]!r} and {edges.targets[i]!r}"
                raise ValueError(f"more than one edge joins {ends}")
    if isinstance(data, ColumnRecords):
        return data.merged((is_first.cumsum() - 1)[first_mentions], int(is_first.sum()))
    if min(map(len, data), default=0) < len(names):
        for i, first in repeats():
            data[first].update(data[i] | data[first])
    return list(itertools.compress(data, is_first.tolist()))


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


def _adjacent(ids: list[Any], adjacency: list[Any]) -> ListedEdges:
    if len(adjacency) != len(ids):
        raise ValueError(f"it has {len(ids):,} nodes but {len(adjacency):,} adjacency lists")
    sources, data = [], []
    for id_, neighbours in zip(ids, adjacency, strict=True):
        if not isinstance(neighbours, list):
            raise ValueError(f"the neighbours of {id_!r} are not a list")
        sources += [id_] * len(neighbours)
        data += neighbours
    return ListedEdges(sources, _take(data, "id", "a neighbour"), data)


def _edges(data: Record, ids: list[Any]) -> ListedEdges:
    keys = [key for key in ("adjacency", "links", "edges") if key in data]
    if not keys:
        raise ValueError("it has no 'adjacency', 'links' or 'edges'")
    sources, targets, records = [], [], []
    if "adjacency" in data and (data["adjacency"] or keys == ["adjacency"]):
        adjacent = _adjacent(ids, _listed(data, "adjacency"))
        sources, targets, records = adjacent.sources, adjacent.targets, list(adjacent.data)
    for key in keys:
        if key != "adjacency":
            links = _listed(data, key)
            sources += _take(links, "source", "an edge")
            targets += _take(links, "target", "an edge")
            records += links
    return ListedEdges(sources, targets, records)


def from_edges(
    ids: list[Hashable],
    nodes: list[Record],
    edges: list[tuple[Any, Any]],
    attributes: Record,
    name: str,
) -> DualGraph:
    try:
        return assemble(ids, nodes, ListedEdges.of([(u, v, {}) for u, v in edges]), attributes)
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
    return from_edges(ids, nodes, edges, {}, name)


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
        return assemble(ids, nodes, _edges(data, ids), attributes)


def _given_attributes(data: Mapping[str, Any]) -> Record:
    """A node's attributes, less the one that GerryChain adds as it converts a graph."""
    return {name: value for name, value in data.items() if name != "__networkx_node__"}


def _from_gerrychain(graph: Any) -> DualGraph:
    if graph.is_nx_graph():
        return from_live(graph.get_nx_graph())
    # Internal node i is the graph's i-th node, and remembers the id that it had.
    inner = graph.get_rx_graph()
    ids = {i: graph.original_nx_node_id_for_internal_node_id(i) for i in inner.node_indices()}
    nodes = [_given_attributes(inner[i]) for i in ids]
    edges = [
        (ids[u], ids[v], dict(data) if isinstance(data, Mapping) else {})
        for u, v, data in inner.weighted_edge_list()
    ]
    attributes = dict(inner.attrs) if isinstance(inner.attrs, Mapping) else {}
    return assemble(ids.values(), nodes, ListedEdges.of(edges), attributes)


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
        nodes = [_given_attributes(data) for _, data in graph.nodes(data=True)]
        return assemble(graph.nodes, nodes, ListedEdges.of(edges), dict(graph.graph))
    except FormatError:
        raise
    except ValueError as error:
        raise FormatError(f"The graph cannot be used: {error}.") from None
