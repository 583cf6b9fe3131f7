"""Any JSON as one part of an archive's graph is refused or gives a graph; and the rest is saved.

The first byte picks the part. `archives.py` covers the edges.
"""

import io
import warnings

import twodelta
from twodelta._containers.archive.stored_graph import EDGES, GraphReader, parts_of
from twodelta._formats.graphs import load_graph
from twodelta._model.assets import Asset

READS_JSON = True
GRAPH = {
    "graph": {"crs": "x"},
    "nodes": [{"id": "a", "pop": 1, "edge": True}, {"id": [1, 2], "pop": 2.5}, {"id": 3, "pop": 0}],
    "links": [
        {"source": 3, "target": [1, 2], "length": 2},
        {"source": 3, "target": 3},
        {"source": "a", "target": 3},
    ],
}
PARTS = parts_of(load_graph(GRAPH))
NAMES = [name for name in PARTS if name != EDGES]


def check_graph(graph) -> None:
    nodes, edge_data = graph.nodes.records(), graph.edge_data.records()
    assert len(graph.ids) == len(nodes) == 3
    assert len(graph.edges) == len(edge_data)
    assert {(0, 2), (1, 2)} <= set(map(tuple, graph.edges.tolist()))
    twodelta.save(file := io.BytesIO(), [[1, 1, 2]], graph=graph, container="bendl")
    stored = twodelta.Graph.load(io.BytesIO(file.getvalue()))
    assert sorted(stored.edges.tolist()) == sorted(graph.edges.tolist())


def check(data: bytes) -> None:
    name = NAMES[sum(data[:1]) % len(NAMES)]
    parts = PARTS | {name: Asset.of(name, data[1:], is_json=True, compress=False)}
    reader, damage = GraphReader(parts, "a.tda"), []
    with warnings.catch_warnings(action="ignore"):
        try:
            graph = reader.graph({})
            _ = graph.nodes.records(), graph.edge_data.records()
        except twodelta.FormatError:
            graph = reader.salvage(damage.append)
            assert damage
        check_graph(graph)


def seeds() -> list[bytes]:
    return [bytes([i]) + PARTS[name].content("a.tda") for i, name in enumerate(NAMES)]
