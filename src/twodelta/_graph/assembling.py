"""A graph, taken from NetworkX's JSON layouts, from lists of neighbours or from a live graph."""

import contextlib
import json
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.attribute_table import AttributeTable, ColumnText, LazyColumn, Record
from twodelta._graph.dual import DualGraph
from twodelta._graph.text_tables import TextTable, members_of, split_graph
from twodelta._io.json_text import parse_json
from twodelta.errors import FormatError, TooLargeError

_BORDER = "OUT_OF_STATE"  # rdapy's stand-in for all that lies outside
_BOTH_ENDS = [b'"source"', b'"target"']
_EDGE_KEYS = {b'"adjacency"': [b'"id"'], b'"links"': _BOTH_ENDS, b'"edges"': _BOTH_ENDS}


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


def _ids_and_edges(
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
    ids, edges, numbers = _ids_and_edges(given_ids, listed.sources, listed.targets, keys)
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
    keys = [key for key in ("links", "edges") if key in data]
    if not keys and "adjacency" not in data:
        raise ValueError("it has no 'adjacency', 'links' or 'edges'")
    sources, targets, records = _ListedEdges([], [], [])
    if data.get("adjacency") or not keys:
        sources, targets, records = _adjacent(ids, _listed(data, "adjacency"))
    for key in keys:
        links = _listed(data, key)
        sources += _take(links, "source", "an edge")
        targets += _take(links, "target", "an edge")
        records += links
    return _ListedEdges(sources, targets, records)


def from_edges(
    ids: list[Hashable],
    nodes: AttributeTable,
    edges: list[tuple[Any, Any, Record]],
    attributes: Record,
    name: str,
) -> DualGraph:
    with _refusing(name, "dual graph"):
        return _assemble(ids, nodes, _ListedEdges.of(edges), attributes)


def table_of_nodes(
    ids: list[Hashable],
    columns: Mapping[str, Callable[[], list[Any]]],
    taken: Collection[str] = (),
) -> AttributeTable:
    """A column whose name is `taken` gets an underscore. A stored graph takes "id" for the ids."""
    kept = {}
    for heading, values in columns.items():
        if heading == "id" and values() == ids:
            continue
        name = heading
        if heading == "id" or heading in taken:
            while name in columns:
                name += "_"
        kept[name] = values
    return AttributeTable(len(ids), {}).with_columns(kept)


def _are_lists_of_neighbours(data: dict[Any, Any]) -> bool:
    if not data or data.keys() & {"nodes", "assignment"}:
        return False
    if all(isinstance(each, dict) for each in data.values()):
        lengths = (length for each in data.values() for length in each.values())
        return not any(isinstance(length, dict | list) for length in lengths)
    return all(
        isinstance(each, list) and set(map(type, each)) <= {int, str} for each in data.values()
    )


def _from_neighbours(data: dict[Any, Any], name: str) -> DualGraph:
    """As rdapy has it: for each id a list of its neighbours, or an object of them and the lengths
    of their borders. JSON makes text of every key, but not of the neighbours in a list."""

    def border(id_: Any, other: Any, column: str) -> Record:
        return {column: data[id_][other]} if isinstance(data[id_], dict) else {}

    ids = [id_ for id_ in data if id_ != _BORDER]
    by_text = {str(id_): id_ for id_ in ids}
    edges = [
        (id_, by_text.get(str(other), other), border(id_, other, "shared_perim"))
        for id_ in ids
        for other in data[id_]
        if other != _BORDER
    ]
    outer = {str(id_): border(_BORDER, id_, "boundary_perim") for id_ in data.get(_BORDER, ())}
    outer |= {
        str(id_): border(id_, _BORDER, "boundary_perim") for id_ in ids if _BORDER in data[id_]
    }
    nodes = [
        {"boundary_node": str(id_) in outer, **outer.get(str(id_), {})} if outer else {}
        for id_ in ids
    ]
    return from_edges(ids, AttributeTable.of_records(nodes), edges, {}, name)


@contextlib.contextmanager
def _refusing(name: str, what: str = "NetworkX dual graph") -> Iterator[None]:
    """Around the reading of a file's graph, to say whose fault any problem is."""
    try:
        yield
    except (ValueError, TypeError, RecursionError) as error:
        raise FormatError(f"{name} is not a {what}: {error}.") from None


def from_json(data: object, name: str) -> DualGraph:
    """`data` is taken apart in the process."""
    if isinstance(data, dict) and _are_lists_of_neighbours(data):
        return _from_neighbours(data, name)
    with _refusing(name):
        if not isinstance(data, dict) or "nodes" not in data:
            is_geojson = isinstance(data, dict) and "features" in data
            raise ValueError("GeoJSON has to be a file" if is_geojson else "it has no 'nodes'")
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
    original = graph.original_nx_node_id_for_internal_node_id
    ids = {i: original(i) for i in inner.node_indices()}
    nodes = _live_nodes(inner[i] for i in ids)
    edges = [
        (ids[u], ids[v], dict(data) if isinstance(data, Mapping) else {})
        for u, v, data in inner.weighted_edge_list()
    ]
    attributes = dict(inner.attrs) if isinstance(inner.attrs, Mapping) else {}
    # A Partition's graph has lost its attributes, but not the shapes that it was measured on.
    crs = getattr(getattr(graph, "geometry", None), "crs", None)
    if crs is not None:
        attributes.setdefault("crs", crs.to_json())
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
                "A graph is a path, a GeoDataFrame, or a NetworkX or GerryChain graph, "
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


def graph_in(text: bytes, name: str) -> DualGraph:
    """`name` is what to call the text in a message. A column stays text until it is asked for."""
    try:
        parts: Mapping[bytes, Any] = split_graph(text) or {}
        usual = _usual_tables(parts)
        if usual is None:
            return from_json(parse_json(text, name), name)
        del text  # which may be the largest thing in memory
        with _refusing(name):
            return _from_tables(*usual, dict(json.loads(parts.get(b'"graph"', b"null")) or {}))
    except MemoryError:
        raise TooLargeError(f"{name} does not fit in memory.") from None


def _usual_tables(parts: Mapping[bytes, Any]) -> tuple[TextTable, TextTable, list[bytes]] | None:
    """The nodes, the edges, and the keys of an edge's ends. None if `json` has to parse it all."""
    tables = {key: part for key, part in parts.items() if isinstance(part, TextTable)}
    nodes = tables.pop(b'"nodes"', None)
    in_use = [key for key, table in tables.items() if table.n_records or table.lengths]
    if nodes is None or len(in_use) != 1:
        return None
    edges, ends = tables[in_use[0]], _EDGE_KEYS[in_use[0]]
    if in_use == [b'"adjacency"'] and len(edges.lengths) != nodes.n_records:
        return None
    for table, required in (nodes, [b'"id"']), (edges, ends):
        has_two_spellings = len({json.loads(key) for key in table.columns}) < len(table.columns)
        if has_two_spellings or not table.in_every_record.issuperset(required):
            return None
    return nodes, edges, ends


def _from_tables(
    nodes: TextTable, listed: TextTable, keys_of_ends: list[bytes], attributes: Record
) -> DualGraph:
    given_ids = _take_column(nodes, b'"id"')
    ends = [_take_column(listed, key) for key in keys_of_ends]
    if len(ends) == 1:
        as_objects = np.fromiter(given_ids, object, len(given_ids))
        ends.insert(0, as_objects.repeat(listed.lengths).tolist())
    unmerged = _table_of(listed, listed.n_records)
    keys = unmerged.values("key") if "key" in unmerged.columns else []
    ids, edges, numbers = _ids_and_edges(given_ids, ends[0], ends[1], keys)
    edge_data = _table_of(listed, len(edges), numbers)
    return DualGraph(ids, _table_of(nodes, len(ids)), edges, edge_data, attributes)


def _take_column(table: TextTable, key: bytes) -> list[Any]:
    return ColumnText(*table.columns.pop(key)).parse().values


def _table_of(
    table: TextTable, n_rows: int, rows: NDArray[np.intp] | None = None
) -> AttributeTable:
    """`rows` has the row of each record, unless each is a row of its own."""
    packed_rows = b"" if rows is None else rows.tobytes()
    columns = {}
    for key, (values, at) in table.columns.items():
        text = ColumnText(values, at, packed_rows)
        columns[json.loads(key)] = LazyColumn(text.parse, text)
    spell = partial(members_of, table.columns, np.arange(n_rows) if rows is None else rows)
    return AttributeTable(n_rows, columns, spell=spell)
