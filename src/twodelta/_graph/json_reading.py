"""A graph from the text of its JSON. A column stays text until it is asked for."""

import json
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._graph import assembling
from twodelta._graph.attribute_table import AttributeTable, ColumnText, LazyColumn
from twodelta._graph.dual import DualGraph
from twodelta._graph.text_tables import TextTable, members_of, split_graph
from twodelta._io.json_text import parse_json
from twodelta.errors import TooLargeError

_BOTH_ENDS = [b'"source"', b'"target"']
_EDGE_KEYS = {b'"adjacency"': [b'"id"'], b'"links"': _BOTH_ENDS, b'"edges"': _BOTH_ENDS}


class _UsualGraph(NamedTuple):
    nodes: TextTable
    edges: TextTable
    ends: list[bytes]  # the keys under which an edge has ids
    attributes: bytes


def graph_in(text: bytes, name: str) -> DualGraph:
    """`name` is what to call the text at the start of a message."""
    try:
        usual = _usual_graph(split_graph(text) or {})
        if usual is None:
            return assembling.from_json(parse_json(text, name), name)
        del text  # which may be the largest thing in memory
        with assembling.as_networkx(name):
            return _assembled(usual)
    except MemoryError:
        raise TooLargeError(f"{name} does not fit in memory.") from None


def _usual_graph(parts: Mapping[bytes, TextTable | bytes]) -> _UsualGraph | None:
    """None if the JSON has to be parsed whole, if only to say what is wrong with it."""
    tables = {key: part for key, part in parts.items() if isinstance(part, TextTable)}
    nodes = tables.pop(b'"nodes"', None)
    in_use = [key for key, table in tables.items() if table.n_records or table.lengths]
    if nodes is None or len(in_use) != 1:
        return None
    edges, ends = tables[in_use[0]], _EDGE_KEYS[in_use[0]]
    if in_use == [b'"adjacency"'] and len(edges.lengths) != nodes.n_records:
        return None
    if not _is_usual(nodes, [b'"id"']) or not _is_usual(edges, ends):
        return None
    attributes = parts.get(b'"graph"', b"null")
    assert isinstance(attributes, bytes)
    return _UsualGraph(nodes, edges, ends, attributes)


def _is_usual(table: TextTable, required: list[bytes]) -> bool:
    """Whether every record has these keys, and no name is spelt in two ways."""
    n_names = len({json.loads(key) for key in table.columns})
    return n_names == len(table.columns) and table.in_every_record.issuperset(required)


def _assembled(graph: _UsualGraph) -> DualGraph:
    given_ids = _take(graph.nodes, b'"id"')
    ends = [_take(graph.edges, key) for key in graph.ends]
    if len(ends) == 1:
        as_objects = np.fromiter(given_ids, object, len(given_ids))
        ends.insert(0, as_objects.repeat(graph.edges.lengths).tolist())
    listed = _table_of(graph.edges, graph.edges.n_records)
    keys = listed.values("key") if "key" in listed.columns else []
    ids, edges, numbers = assembling.ids_and_edges(given_ids, ends[0], ends[1], keys)
    nodes, edge_data = _table_of(graph.nodes, len(ids)), _table_of(graph.edges, len(edges), numbers)
    return DualGraph(ids, nodes, edges, edge_data, dict(json.loads(graph.attributes) or {}))


def _take(table: TextTable, key: bytes) -> list[Any]:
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
