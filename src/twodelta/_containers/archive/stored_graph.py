"""A graph as an archive's parts: its edges, its ids and each of its columns apart."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._containers.archive.edges import MAX_EDGES, MAX_NODES, EdgeGraph
from twodelta._graph import assembling, json_writing
from twodelta._graph.attribute_table import AttributeTable, Cells, LazyColumn
from twodelta._graph.dual import DualGraph
from twodelta._io.json_text import dump_json, dump_json_with_nulls, shallow
from twodelta._model.assets import Asset
from twodelta._model.permutation import renumbering_of
from twodelta.errors import FormatError, OptionError

EDGES, IDS, COLUMNS, EDGE_ORDER = "edges", "ids", "columns", "edge order"
MAX_COLUMNS = 1 << 16

_FORM = "archive parts"  # among a graph's stored forms


def parts_of(graph: DualGraph) -> dict[str, Asset]:
    if _FORM not in graph.stored_forms:
        graph.stored_forms[_FORM] = _new_parts(graph)
    parts: dict[str, Asset] = graph.stored_forms[_FORM]
    return parts


def is_stored_in(graph: DualGraph, parts: Mapping[str, Asset]) -> bool:
    """Whether it is known to make just these parts."""
    try:
        return _FORM in graph.stored_forms and graph.stored_forms[_FORM] == dict(parts)
    except FormatError:  # a damaged part is an error only for whoever needs it
        return False


def _new_parts(graph: DualGraph) -> dict[str, Asset]:
    n_columns = len(graph.columns) + len(graph.edge_columns)
    if len(graph) > MAX_NODES or len(graph.edges) > MAX_EDGES or n_columns > MAX_COLUMNS:
        raise OptionError(
            f"The graph has {len(graph):,} nodes, {len(graph.edges):,} edges and {n_columns:,} "
            "columns; an archive's limits are 2^24, 2^26 and 2^16."
        )
    is_loop = graph.edges[:, 0] == graph.edges[:, 1]
    order = np.lexsort((graph.edges[:, 1], graph.edges[:, 0], is_loop))
    ends = graph.edges[order[: len(order) - np.count_nonzero(is_loop)]].astype(np.uint32)
    parts = [Asset.of(EDGES, EdgeGraph.pack(len(graph), ends), compress=False)]
    shifts = np.argsort(order) - np.arange(len(order))
    placing = {"loops": np.sort(graph.edges[is_loop, 0])}
    parts.append(_json_part(EDGE_ORDER, placing | ({"shifts": shifts} if shifts.any() else {})))
    with json_writing.storing(graph):
        parts.append(_json_part(IDS, graph.ids))
        listed: dict[str, Any] = {"attributes": list(graph.attributes.items())}
        for kind, table in ("node", graph.nodes), ("edge", graph.edge_data):
            columns = {name: each.cells_once() for name, each in table.columns.items()}
            names = [name for name in columns if name != "id"]
            if kind == "node":  # in the order in which they first occur, even after reordering
                names.sort(key={name: list(columns[name].at[:1]) for name in names}.__getitem__)
            listed[f"{kind}s"] = _names_as_text(kind, names)
            for i, (at, values) in enumerate(map(columns.__getitem__, names)):
                column = {"values": values}
                if len(at) < table.n_rows:
                    column["at"] = list(at)
                parts.append(_json_part(f"{kind} column {i}", column))
        parts.append(_json_part(COLUMNS, listed))
    return {part.name: part for part in parts}


def _names_as_text(kind: str, names: list[Any]) -> list[str]:
    """As JSON makes them of its keys, and so as a bundle's graph has them."""
    texts = [text for name in names for text in json.loads(dump_json({name: None}))]
    for text, count in Counter(texts).items():
        if count > 1:
            raise FormatError(
                f"The graph cannot be stored: two {kind} columns would be named {text!r}.",
                remedy="Rename one first.",
            )
    return texts


def _json_part(name: str, value: object) -> Asset:
    return Asset.of(name, shallow(dump_json_with_nulls(value)), is_json=True)


def edges_in(parts: Mapping[str, Asset], file_name: str) -> EdgeGraph:
    if EDGES not in parts:
        raise FormatError(f"{file_name} has lost its graph's edges, which its plans depend on.")
    stored = parts[EDGES].stored
    try:
        return EdgeGraph.unpack(stored)
    except ValueError as error:
        raise FormatError(f"The edges of {file_name} are damaged: {error}.") from None


class GraphReader:
    """A column is parsed only when it is asked for, from bytes that outlast the file."""

    def __init__(self, parts: Mapping[str, Asset], file_name: str) -> None:
        self._file_name = file_name
        self._parts: dict[str, Asset] = {}
        self._unreadable: dict[str, FormatError] = {}  # raised only for whoever needs that part
        for name in parts:
            try:
                self._parts[name] = parts[name]
            except FormatError as error:
                self._unreadable[name] = error

    def _part(self, name: str) -> Asset:
        if name not in self._parts:
            missing = FormatError(f"The graph's part {name!r} of {self._file_name} is missing.")
            raise self._unreadable.get(name, missing)
        return self._parts[name]

    def _edges(self) -> EdgeGraph:
        return edges_in({EDGES: self._part(EDGES)}, self._file_name)

    def graph(self, assets: Mapping[str, Asset]) -> DualGraph:
        """`assets` are the archive's, which may say that its nodes were reordered."""
        edges = self._edges()
        ends, listed = self._in_own_order(edges), self._listed()
        nodes = self._table("node", listed["nodes"], edges.n_nodes)
        edge_data = self._table("edge", listed["edges"], len(ends))
        graph = DualGraph(self._ids(edges.n_nodes), nodes, ends, edge_data, listed["attributes"])
        graph = replace(graph, renumbering=renumbering_of(graph, assets, self._file_name))
        if not self._unreadable:  # another archive can take them as they are
            graph.stored_forms[_FORM] = self._parts
        return graph

    def salvage(self, on_damage: Callable[[FormatError], None]) -> DualGraph:
        """With the parts that are sound, and what the plans need in place of the others."""

        def or_else(read: Callable[[], Any], fallback: Any, result: str) -> Any:
            try:
                return read()
            except FormatError as error:
                on_damage(FormatError(f"{error.problem} {result}"))
                return fallback

        def sound_table(kind: str, names: list[str], n_rows: int) -> AttributeTable:
            table, lost = self._table(kind, names, n_rows), set()
            for name, column in table.columns.items():
                if or_else(column.cells, None, f"The {kind} column {name!r} is lost.") is None:
                    lost.add(name)
            return table.without_columns(lost)

        edges = self._edges()
        n_nodes = edges.n_nodes
        nothing: dict[str, Any] = {"attributes": {}, "nodes": [], "edges": []}
        numbered = "The nodes' ids are lost, and are now their positions."
        ids = or_else(partial(self._ids, n_nodes), tuple(range(n_nodes)), numbered)
        listed = or_else(self._listed, nothing, "The graph's columns are lost.")
        ends = or_else(partial(self._in_own_order, edges), None, "The edges' columns are lost.")
        edge_names = [] if ends is None else listed["edges"]
        ends = edges.ends() if ends is None else ends
        nodes = sound_table("node", listed["nodes"], n_nodes)
        edge_data = sound_table("edge", edge_names, len(ends))
        return DualGraph(ids, nodes, ends, edge_data, listed["attributes"])

    def _read(self, name: str, interpret: Callable[[Any], Any]) -> Any:
        what = f"The graph's part {name!r} of {self._file_name}"
        content = self._part(name).json(self._file_name)
        try:
            return interpret(content)
        except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
            raise FormatError(f"{what} is damaged: {error}.") from None

    def _ids(self, n_nodes: int) -> Any:
        return self._read(IDS, lambda listed: assembling.ids_from(_list_of(n_nodes, listed)))

    def _listed(self) -> Any:
        return self._read(COLUMNS, _checked_list_of_columns)

    def _in_own_order(self, edges: EdgeGraph) -> NDArray[np.int64]:
        ends: NDArray[np.int64] = self._read(EDGE_ORDER, partial(_reordered, edges))
        ends.flags.writeable = False
        return ends

    def _table(self, kind: str, names: list[str], n_rows: int) -> AttributeTable:
        columns = {
            name: LazyColumn(partial(self._read, f"{kind} column {i}", partial(_cells, n_rows)))
            for i, name in enumerate(names)
        }
        return AttributeTable(n_rows, columns)


def _list_of(length: int, listed: object) -> list[Any]:
    if not isinstance(listed, list) or len(listed) != length:
        raise ValueError(f"it has no list of {length:,} values")
    return listed


def _rising_positions(listed: list[Any], stop: int) -> NDArray[np.int64]:
    if not isinstance(listed, list) or not set(map(type, listed)) <= {int}:
        raise ValueError("its positions are not a list of integers")
    positions = np.array(listed, np.int64)
    if (np.diff(positions, prepend=-1, append=stop) <= 0).any():
        raise ValueError(f"its positions do not rise from 0 to under {stop:,}")
    return positions


def _cells(n_rows: int, column: dict[str, Any]) -> Cells:
    at: Sequence[int] = range(n_rows)
    if "at" in column:
        at = _rising_positions(column["at"], n_rows).tolist()
    return Cells(at, _list_of(len(at), column["values"]))


def _checked_list_of_columns(listed: dict[str, Any]) -> dict[str, Any]:
    for names in listed["nodes"], listed["edges"]:
        _list_of(len(set(names)), names)
        if not set(map(type, names)) <= {str} or len(names) > MAX_COLUMNS:
            raise ValueError("its names are not text, or are over the limit of 2^16")
    return listed | {"attributes": dict(listed["attributes"])}


def _reordered(edges: EdgeGraph, stored: dict[str, Any]) -> NDArray[np.int64]:
    loops = _rising_positions(stored["loops"], edges.n_nodes)
    ends = np.concatenate([edges.ends(), np.stack([loops, loops], axis=1)])
    if "shifts" not in stored:
        return ends
    order = np.array(_list_of(len(ends), stored["shifts"]), np.int64) + np.arange(len(ends))
    if not np.array_equal(np.sort(order), np.arange(len(ends))):
        raise ValueError("it does not name each edge once")
    return np.asarray(ends[order])
