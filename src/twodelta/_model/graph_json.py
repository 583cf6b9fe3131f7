"""A graph as NetworkX adjacency JSON, which is how it is stored."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from twodelta._io.json_text import dump_json, dump_json_with_nulls
from twodelta._model.graph import DualGraph
from twodelta._model.records import Record
from twodelta.errors import FormatError

_SLICE = 64  # nodes encoded at a time, so that Ctrl-C is heard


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


def _array(items: Iterable[Any]) -> list[bytes]:
    """Its JSON in pieces. Items that are made as they are needed stay in the processor's cache."""
    pieces, rest = [b"["], iter(items)
    while some := list(itertools.islice(rest, _SLICE)):
        if len(pieces) > 1:
            pieces.append(b",")
        pieces.append(dump_json_with_nulls(some)[1:-1])  # without its brackets
    return [*pieces, b"]"]


def _adjacency(graph: DualGraph) -> Iterator[list[Record]]:
    """Each node's neighbours, in the order of the edges."""
    ids, edge_data = graph.ids, list(graph.edge_data)
    # Mention 2i is edge i seen from its first end, and 2i + 1 from its second. A loop has one.
    nodes, neighbours = graph.edges.ravel(), graph.edges[:, ::-1].ravel()
    mentions = np.flatnonzero((nodes != neighbours) | (np.arange(len(nodes)) % 2 == 0))
    mentions = mentions[np.argsort(nodes[mentions], kind="stable")]
    pairs = zip((mentions // 2).tolist(), neighbours[mentions].tolist(), strict=True)
    records = ({**edge_data[edge], "id": ids[neighbour]} for edge, neighbour in pairs)
    for degree in np.bincount(nodes[mentions], minlength=len(ids)).tolist():
        yield list(itertools.islice(records, degree))


def _up_to_nodes_end(graph: DualGraph, n_nodes: int) -> list[bytes]:
    pairs = itertools.islice(zip(graph.ids, graph.nodes, strict=True), n_nodes)
    nodes = _array(node | {"id": id_} for id_, node in pairs)
    attributes = dump_json_with_nulls(list(graph.attributes.items()))
    return [b'{"directed":false,"multigraph":false,"graph":', attributes, b',"nodes":', *nodes]


def start_of_json(graph: DualGraph) -> bytes:
    """What `to_json` starts with, up to a few nodes. Empty if it would fail there."""
    try:
        return b"".join(_up_to_nodes_end(graph, _SLICE)[:-1])
    except (TypeError, ValueError, RecursionError):
        return b""


@contextlib.contextmanager
def storing(graph: DualGraph) -> Iterator[None]:
    """Around the dumping of a graph's values, to refuse what this JSON could not hold."""
    pairs = zip(graph.ids, graph.nodes, strict=True)
    if "id" in graph.columns and any(node.get("id", id_) != id_ for id_, node in pairs):
        raise _refuse("its node column 'id' differs from the nodes' ids, which take that name")
    if "id" in graph.edge_columns:
        raise _refuse("its edge column 'id' has the name that the format gives to the neighbour")
    try:
        yield
    except FormatError:
        raise
    except (TypeError, ValueError, RecursionError) as error:
        raise _refuse(next(_reasons_against(graph), str(error))) from None


def to_json(graph: DualGraph) -> bytes:
    with storing(graph):
        pieces = _up_to_nodes_end(graph, len(graph))
        pieces += [b',"adjacency":', *_array(_adjacency(graph)), b"}"]
    return b"".join(pieces)
