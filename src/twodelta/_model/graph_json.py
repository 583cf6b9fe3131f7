"""A graph as NetworkX adjacency JSON, which is how it is stored."""

from collections.abc import Iterable, Iterator
from typing import Any

from twodelta._io.json_text import dump_json
from twodelta._model.graph import DualGraph, Record
from twodelta.errors import FormatError

_SLICE = 4096  # nodes encoded at a time, so that Ctrl-C is heard


def _is_storable(value: object) -> bool:
    try:
        dump_json(value)
    except (TypeError, ValueError, RecursionError):
        return False
    return True


def _refusals(kind: str, records: Iterable[Record]) -> Iterator[str]:
    for record in records:
        for column, value in record.items():
            if not _is_storable({column: value}):
                yield f"its {kind} {column!r} holds a {type(value).__name__}, which JSON cannot"


def _reasons_against(graph: DualGraph) -> Iterator[str]:
    yield from _refusals("graph attribute", [graph.attributes])
    yield from _refusals("node column", graph.nodes)
    yield from _refusals("edge column", graph.edge_data)
    yield from _refusals("node column", ({"id": id_} for id_ in graph.ids))


def _refuse(reason: str) -> FormatError:
    return FormatError(
        f"The graph cannot be stored: {reason}.", remedy="Remove or convert that first."
    )


def _array(items: list[Any]) -> bytes:
    slices = [
        dump_json(items[start : start + _SLICE])[1:-1]  # without its brackets
        for start in range(0, len(items), _SLICE)
    ]
    return b"[" + b",".join(slices) + b"]"


def to_json(graph: DualGraph) -> bytes:
    ids = graph.ids
    if any(node.get("id", id_) != id_ for id_, node in zip(ids, graph.nodes, strict=True)):
        raise _refuse("its node column 'id' differs from the nodes' ids, which take that name")
    if any("id" in data for data in graph.edge_data):
        raise _refuse("its edge column 'id' has the name that the format gives to the neighbour")
    adjacency: list[list[Record]] = [[] for _ in ids]
    for (u, v), data in zip(graph.edges.tolist(), graph.edge_data, strict=True):
        adjacency[u].append({**data, "id": ids[v]})
        if u != v:
            adjacency[v].append({**data, "id": ids[u]})
    nodes = [{**node, "id": id_} for id_, node in zip(ids, graph.nodes, strict=True)]
    try:
        fields = dump_json(list(graph.attributes.items())), _array(nodes), _array(adjacency)
    except (TypeError, ValueError, RecursionError) as error:
        raise _refuse(next(_reasons_against(graph), str(error))) from None
    return b'{"directed":false,"multigraph":false,"graph":%b,"nodes":%b,"adjacency":%b}' % fields
