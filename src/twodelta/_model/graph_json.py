"""A graph as NetworkX adjacency JSON, which is how a bundle holds it."""

from collections.abc import Iterable, Iterator
from typing import Any

from twodelta._model.assets import dump_json
from twodelta._model.graph import Attributes, Parts
from twodelta.errors import FormatError

_SLICE = 4096  # nodes encoded at a time, so that Ctrl-C is heard


def _is_storable(value: object) -> bool:
    try:
        dump_json(value)
    except (TypeError, ValueError, RecursionError):
        return False
    return True


def _refusals(kind: str, records: Iterable[Attributes]) -> Iterator[str]:
    for record in records:
        for column, value in record.items():
            if not _is_storable({column: value}):
                yield f"its {kind} {column!r} holds a {type(value).__name__}, which JSON cannot"


def _why_not(parts: Parts) -> Iterator[str]:
    yield from _refusals("graph attribute", [parts.attributes])
    yield from _refusals("node column", parts.nodes)
    yield from _refusals("edge column", parts.edge_data)
    yield from _refusals("node column", ({"id": id_} for id_ in parts.ids))


def _refuse(reason: str) -> FormatError:
    return FormatError(f"The graph cannot be stored: {reason}. Remove or convert that first.")


def _array(items: list[Any]) -> bytes:
    slices = (dump_json(items[at : at + _SLICE])[1:-1] for at in range(0, len(items), _SLICE))
    return b"[" + b",".join(slices) + b"]"


def to_json(parts: Parts) -> bytes:
    ids = parts.ids
    if any(node.get("id", id_) != id_ for id_, node in zip(ids, parts.nodes, strict=True)):
        raise _refuse("its node column 'id' differs from the nodes' ids, which take that name")
    if any("id" in data for data in parts.edge_data):
        raise _refuse("its edge column 'id' has the name that the format gives to the neighbour")
    adjacency: list[list[Attributes]] = [[] for _ in ids]
    for (u, v), data in zip(parts.edges.tolist(), parts.edge_data, strict=True):
        adjacency[u].append({**data, "id": ids[v]})
        if u != v:
            adjacency[v].append({**data, "id": ids[u]})
    nodes = [{**node, "id": id_} for id_, node in zip(ids, parts.nodes, strict=True)]
    try:
        fields = dump_json(list(parts.attributes.items())), _array(nodes), _array(adjacency)
    except (TypeError, ValueError, RecursionError) as error:
        raise _refuse(next(_why_not(parts), str(error))) from None
    return b'{"directed":false,"multigraph":false,"graph":%b,"nodes":%b,"adjacency":%b}' % fields
