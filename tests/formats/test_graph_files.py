"""Graphs as other tools publish them."""

import json
import zipfile

import pytest

import twodelta
from twodelta import FormatError, scores

LENGTHS = {
    "OUT_OF_STATE": {"a": 3.0, "c": 4},
    "a": {"b": 1.5, "OUT_OF_STATE": 3.0},
    "b": {"a": 1.5, "c": 2.0},
    "c": {"b": 2.0},
}


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_STORED) as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.json", text)
        archive.writestr("README.md", "From the census.")
    return path


def test_lengths_of_borders_give_perimeters(file_of):
    graph = twodelta.Graph.load(file_of(json.dumps(LENGTHS)))
    assert (graph.ids, graph.edges.tolist()) == (("a", "b", "c"), [[0, 1], [1, 2]])
    table = twodelta.score([[1, 2, 2]], {"around": scores.Perimeter()}, graph=graph)
    assert table["around"].tolist() == [[4.5, 5.5]]


def test_a_zip_of_one_graph_is_read_and_checked(tmp_path):
    path = zipped(tmp_path / "a.zip", graph=json.dumps(LENGTHS))
    assert twodelta.Graph.load(path).edge_column("shared_perim").tolist() == [1.5, 2]
    path.write_bytes(path.read_bytes().replace(b"1.5", b"1.6"))
    with pytest.raises(FormatError, match="CRC"):
        twodelta.Graph.load(path)
    with pytest.raises(FormatError, match="2 files that may be a graph"):
        twodelta.Graph.load(zipped(tmp_path / "b.zip", one="{}", other="{}"))


def test_a_partition_is_no_graph():
    networkx, gerrychain = pytest.importorskip("networkx"), pytest.importorskip("gerrychain")
    with pytest.raises(TypeError, match=r"Give its \.graph"):
        twodelta.Graph.load(gerrychain.Partition(networkx.path_graph(2), {0: 1, 1: 2}))


def test_north_carolinas_block_groups_have_their_published_edges(data):
    graph = twodelta.Graph.load(data / "NC_bg_weighted_neighbours.json.xz")
    assert (len(graph), len(graph.edges)) == (6155, 17074)
