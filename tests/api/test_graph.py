import bz2
import gzip
import io
import json
import lzma
import pickle
import pickletools
import tarfile
import tempfile
import types

import chains
import numpy as np
import pytest

import twodelta
from twodelta import FormatError, Graph

NODES = [{"id": "b", "pop": 5}, {"id": "07", "pop": 7}, {"id": [0, 1], "pop": 9}]
LINKS = [{"source": [0, 1], "target": "b", "length": 1.5}, {"source": "b", "target": "07"}]
ADJACENCY = [[{"id": [0, 1], "length": 1.5}, {"id": "07"}], [{"id": "b"}], [{"id": "b"}]]


def load(data):
    return Graph.load(io.BytesIO(data if isinstance(data, bytes) else json.dumps(data).encode()))


def check(graph):
    assert graph.ids == ("b", "07", (0, 1))
    assert graph["pop"].tolist() == [5, 7, 9]
    lengths = dict(zip(map(tuple, graph.edges.tolist()), graph.edge_column("length"), strict=True))
    assert lengths.keys() == {(0, 1), (0, 2)}
    assert lengths[0, 2] == 1.5
    assert np.isnan(lengths[0, 1])


@pytest.mark.parametrize(
    "edges",
    [{"adjacency": ADJACENCY}, {"links": LINKS}, {"edges": LINKS}, {"links": [], "edges": LINKS}],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_every_layout_gives_the_same_graph(tmp_path, edges, pack):
    (tmp_path / "g").write_bytes(pack(json.dumps({"nodes": NODES} | edges).encode("utf-8-sig")))
    check(Graph.load(tmp_path / "g"))


def test_a_graph_survives_a_bundle_and_pickling():
    data = {"nodes": NODES, "links": LINKS, "graph": {"crs": "x"}}
    graph = twodelta.open(io.BytesIO(chains.encoded([], container="bendl", graph=data))).graph
    check(graph)
    check(pickle.loads(pickle.dumps(graph)))
    assert "id" in NODES[0]


def test_a_pickle_names_only_the_public_class():
    pickled = pickle.dumps(load({"nodes": NODES, "links": LINKS}))
    texts = [each for _, each, _ in pickletools.genops(pickled) if isinstance(each, str)]
    assert [text for text in texts if "twodelta" in text] == ["twodelta"]
    assert not pickle.loads(pickled).edges.flags.writeable


def test_a_pickle_of_a_newer_version_is_refused():
    state = load({"nodes": NODES, "links": LINKS}).__getstate__()
    with pytest.raises(FormatError, match="pickled by a later release"):
        Graph.__new__(Graph).__setstate__(state | {"version": state["version"] + 1})


def test_live_graphs_keep_their_ids_and_order():
    gerrychain = pytest.importorskip("gerrychain")
    live = load({"nodes": NODES, "links": LINKS}).to_networkx()
    wrapped = gerrychain.Graph.from_networkx(live.copy())
    frozen = gerrychain.Partition(wrapped, {"b": 0, "07": 0, (0, 1): 1}).graph
    for source in live, live.to_directed(), wrapped, frozen:
        check(Graph.load(source))
        assert Graph.load(source).columns == ("pop",)


def test_columns_are_typed_by_what_they_hold():
    columns = {
        "whole": ([1, 2], np.int64),
        "mixed": ([1, 2.5], np.float64),
        "gap": ([1, None], np.float64),
        "nan": ([1, float("nan")], np.float64),
        "flag": ([True, False], np.bool_),
        "text": (["01", "2"], np.str_),
        "odd": (["01", None], np.object_),
        "huge": ([2**70, 1], np.object_),
    }
    nodes = [{"id": i} | {name: both[i] for name, (both, _) in columns.items()} for i in (0, 1)]
    graph = load({"nodes": nodes, "links": []})
    assert {name: graph[name].dtype.type for name in graph.columns} == {
        name: kind for name, (_, kind) in columns.items()
    }
    with pytest.raises(KeyError, match="Did you mean 'whole'"):
        graph["WHOLE"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"nodes": NODES}, "no 'adjacency', 'links' or 'edges'"),
        ({"nodes": NODES, "adjacency": []}, "3 nodes but 0"),
        ({"nodes": NODES, "links": None}, "not a list"),
        ({"nodes": NODES, "links": [{"source": "b", "target": 7}]}, "7, which is no node"),
        ({"nodes": NODES, "links": [["b", "07"]]}, "no 'source'"),
        ({"nodes": NODES, "links": [LINKS[1] | {"key": k} for k in (0, 1)]}, "more than one"),
        ({"nodes": NODES * 2, "links": []}, "two nodes have the id 'b'"),
        ({"nodes": [{"pop": 1}], "links": []}, "no 'id'"),
        ({"nodes": [], "links": []}, "no nodes"),
        (b'{"nodes": [', "line 1"),
        (b"", "is empty"),
        (b"id,pop\n", "not JSON"),
        (b'{"a":' * 10**5, "nested"),
        (gzip.compress(b"{}")[:-3], "cut short"),
        (b"BZh9 nonsense", "decompressed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_graph_is_refused(data, message):
    with pytest.raises(FormatError, match=message):
        load(data)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda graph: graph.nodes[1].update(geometry=object()), "node column 'geometry'"),
        (lambda graph: graph.nodes[1].update(id="x"), "node column 'id'"),
        (lambda graph: graph.edges[0, 1].update(kinds={1}), "edge column 'kinds'"),
        (lambda graph: graph.graph.update(crs=object()), "attribute 'crs'"),
    ],
)
def test_a_graph_that_cannot_be_stored_is_refused_by_column(tmp_path, spoil, message):
    graph = pytest.importorskip("networkx").path_graph(3)
    graph.nodes[0].update(fine=np.float32(1), also=np.arange(2))
    spoil(graph)
    with pytest.raises(FormatError, match=message):
        twodelta.open(tmp_path / "a.bendl", "w", graph=graph)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "n_nodes", "n_edges"),
    [("MI_vtds_4765.json.xz", 4765, 12502), ("CT_pct20.json", 695, 1942), ("grid7x7.json", 49, 84)],
)
def test_real_graphs_have_their_published_sizes(data, name, n_nodes, n_edges):
    graph = Graph.load(data / name)
    assert (len(graph.ids), len(graph.edges)) == (n_nodes, n_edges)


def test_a_graph_loads_from_a_member_of_a_streamed_tar():
    text, packed = b'{"nodes":[{"id":"a"}],"links":[]}', io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        member = tarfile.TarInfo("graph.json")
        member.size = len(text)
        tar.addfile(member, io.BytesIO(text))
    packed.seek(0)
    with tarfile.open(fileobj=packed, mode="r|gz") as tar:
        assert twodelta.Graph.load(tar.extractfile(tar.next())).ids == ("a",)


def test_any_binary_file_will_do_whatever_its_class():
    text = json.dumps(chains.path_graph(3)).encode()
    with tempfile.NamedTemporaryFile() as named, tempfile.SpooledTemporaryFile() as spooled:
        for file in named, spooled:
            file.write(text)
            file.seek(0)
        for file in named, spooled, types.SimpleNamespace(read=io.BytesIO(text).read):
            assert twodelta.Graph.load(file)["pop"].tolist() == [0, 1, 2]
