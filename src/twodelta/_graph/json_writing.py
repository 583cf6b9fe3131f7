"""A graph as NetworkX adjacency JSON, which is how it is stored."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.attribute_table import Record
from twodelta._graph.dual import DualGraph
from twodelta._graph.text_tables import lists_of_objects, members_of
from twodelta._io.json_text import dump_json, dump_json_with_nulls
from twodelta.errors import FormatError

_SLICE = 64  # nodes encoded at a time, so that Ctrl-C is heard


def _reasons_against(graph: DualGraph) -> Iterator[str]:
    for kind, records in (
        ("graph attribute", [graph.attributes]),
        ("node column", graph.nodes.records()),
        ("edge column", graph.edge_data.records()),
        ("node column", [{"id": id_} for id_ in graph.ids]),
    ):
        for column, value in itertools.chain.from_iterable(map(dict.items, records)):
            try:
                dump_json({column: value})
            except (TypeError, ValueError, RecursionError):
                yield f"its {kind} {column!r} holds a {type(value).__name__}, which JSON cannot"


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


def _mentions(graph: DualGraph) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Node by node, each (edge, neighbour) in the order of the edges; and each node's number."""
    # Mention 2i is edge i seen from its first end, and 2i + 1 from its second. A loop has one.
    nodes, neighbours = graph.edges.ravel(), graph.edges[:, ::-1].ravel()
    mentions = np.flatnonzero((nodes != neighbours) | (np.arange(len(nodes)) % 2 == 0))
    mentions = mentions[np.argsort(nodes[mentions], kind="stable")]
    pairs = np.column_stack([mentions // 2, neighbours[mentions]])
    return pairs, np.bincount(nodes[mentions], minlength=len(graph))


def _adjacency(graph: DualGraph) -> Iterator[list[Record]]:
    ids, edge_data = graph.ids, graph.edge_data.records()
    pairs, degrees = _mentions(graph)
    mentions = zip(*pairs.T.tolist(), strict=True)
    records = ({**edge_data[edge], "id": ids[neighbour]} for edge, neighbour in mentions)
    for degree in degrees.tolist():
        yield list(itertools.islice(records, degree))


def _up_to_nodes(graph: DualGraph) -> bytes:
    attributes = dump_json_with_nulls(list(graph.attributes.items()))
    return b'{"directed":false,"multigraph":false,"graph":%s,"nodes":' % attributes


def is_quick_to_dump(graph: DualGraph) -> bool:
    """Whether its values are still the text that they were read from."""
    return graph.nodes.spell is not None and graph.edge_data.spell is not None


def _id_members(graph: DualGraph) -> list[bytes]:
    id_column = dump_json_with_nulls(graph.ids)[1:-1], b""
    return members_of({b'"id"': id_column}, np.arange(len(graph)))


def adjacency_from_own_text(graph: DualGraph) -> bytes:
    """Of one that `is_quick_to_dump`."""
    assert graph.edge_data.spell is not None
    lists = lists_of_objects(graph.edge_data.spell(), _id_members(graph), *_mentions(graph))
    return b"[%s]" % lists


def _from_own_text(graph: DualGraph) -> bytes | None:
    """It keeps the spelling of each value, and is several times as quick as parsing them."""
    if graph.nodes.spell is None or graph.edge_data.spell is None:
        return None
    pairs, lengths = np.arange(len(graph)).repeat(2).reshape(-1, 2), np.array([len(graph)])
    nodes = lists_of_objects(graph.nodes.spell(), _id_members(graph), pairs, lengths)
    adjacency = adjacency_from_own_text(graph)
    text = b"".join([_up_to_nodes(graph), nodes, b',"adjacency":', adjacency, b"}"])
    return None if b"NaN" in text else text  # there may be one inside a list


@contextlib.contextmanager
def storing(graph: DualGraph) -> Iterator[None]:
    """Around the dumping of a graph's values, to refuse what this JSON could not hold."""
    if "id" in graph.columns:
        cells = zip(*graph.nodes.columns["id"].cells(), strict=True)
        if any(value != graph.ids[node] for node, value in cells):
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
        if text := _from_own_text(graph):
            return text
        nodes = zip(graph.ids, graph.nodes.records(), strict=True)
        pieces = [_up_to_nodes(graph), *_array(node | {"id": id_} for id_, node in nodes)]
        pieces += [b',"adjacency":', *_array(_adjacency(graph)), b"}"]
        return b"".join(pieces)
