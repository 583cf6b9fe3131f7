"""A graph's JSON: a file gives what `json` finds in it, and that can be stored unchanged."""

import io
import json
import warnings

import twodelta
from twodelta._formats.graphs import load_graph
from twodelta._io.json_text import dump_json_with_nulls

READS_JSON = True


def loaded(source: object) -> twodelta.Graph | None:
    try:
        return twodelta.Graph.load(source)
    except twodelta.FormatError:
        return None


def parts_of(graph: twodelta.Graph) -> list:
    whole = load_graph(graph)
    records = [whole.nodes.records(), whole.edge_data.records()]
    return [graph.ids, graph.edges.tolist(), whole.attributes, *records]


def as_text(graph: twodelta.Graph | None) -> str | None:
    """Unlike the values, this tells 1 from 1.0 and True, and NaN equals itself."""
    if graph is None:
        return None
    return json.dumps([graph.columns, graph.edge_columns, *parts_of(graph)], sort_keys=True)


def as_stored(graph: twodelta.Graph) -> str:
    """NaN is stored as null, and a bundle lists the edges in an order of its own."""
    ids, edges, attributes, nodes, edge_data = json.loads(dump_json_with_nulls(parts_of(graph)))
    by_edge = dict(zip(map(str, edges), edge_data, strict=True))
    return json.dumps([ids, attributes, nodes, by_edge], sort_keys=True)


def check_stored(graph: twodelta.Graph, container: str) -> None:
    try:
        twodelta.save(file := io.BytesIO(), [[1] * len(graph)], graph=graph, container=container)
    except twodelta.FormatError:
        return
    assert as_stored(twodelta.Graph.load(io.BytesIO(file.getvalue()))) == as_stored(graph)


def check(data: bytes) -> None:
    graph = loaded(io.BytesIO(data))
    try:
        parsed = json.loads(data)
    except ValueError:
        parsed = None
    except RecursionError:
        return
    if data.count(b"[") + data.count(b"{") > 200:  # copying a mapping would run out of stack
        return
    assert as_text(graph) == as_text(loaded(parsed) if isinstance(parsed, dict) else None)
    if graph is not None:
        with warnings.catch_warnings(action="ignore"):
            check_stored(graph, "tda" if len(data) % 2 else "bendl")


def seeds() -> list[bytes]:
    found = []
    for ids in [0, 1, 2], ["01", "é", 'a"\\'], [[0, 0], [0, 1], 2.5]:
        a, b, c = ids
        nodes = [
            {"id": a, "pop": 10, "share": 0.1, "name": "Doña Ana", "edge": True},
            {"pop": -(2**63), "share": 1e-7, "name": None, "edge": False, "id": b},
            {"id": c, "pop": 1.0, "share": float("nan"), "shape": {"x": [1, {}]}},
        ]
        links = [{"source": a, "target": b, "length": 1.5}, {"target": b, "source": c}]
        lists = [[{"id": b, "length": 2}], [{"length": 2, "id": a}, {"id": c}], [{"id": c}]]
        start = {"directed": False, "multigraph": False, "graph": {"crs": "x"}, "nodes": nodes}
        found += [
            json.dumps(start | {"links": links}),
            json.dumps({"edges": links} | start, indent=1),
            json.dumps(start | {"adjacency": lists}, separators=(",", ":"), ensure_ascii=False),
        ]
    found.append('{"a":["b","OUT_OF_STATE"],"b":["a",3],"3":[],"OUT_OF_STATE":["a"]}')
    return [text.encode() for text in found]
