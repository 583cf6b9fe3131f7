import json
import lzma

import chains
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twodelta
from twodelta import FormatError, Graph
from twodelta._ensemble.reshape.reorder import order_of, permutation_asset
from twodelta._formats.graphs import load_graph

nx = pytest.importorskip("networkx")

MAP = "node_permutation_old_to_new"


def scrambled(graph):
    nodes, out = list(graph), nx.Graph()
    out.add_nodes_from(nodes[i] for i in np.random.default_rng(0).permutation(len(nodes)))
    out.add_edges_from(graph.edges)
    return load_graph(out)


def with_column(values):
    nodes = [{"id": f"n{9 - i}", "key": value} for i, value in enumerate(values)]
    return load_graph({"nodes": nodes, "links": []})


def record(order, how, previous=None):
    return json.loads(permutation_asset(np.array(order), how, previous).content("a bundle"))


@pytest.mark.parametrize("how", ["rcm", "cluster"])
@given(n=st.integers(1, 60), density=st.floats(0, 3), seed=st.integers(0, 99))
def test_any_graph_gets_a_permutation_and_always_the_same(how, n, density, seed):
    graph = nx.empty_graph(n)  # with loops, lone nodes and several components
    graph.add_edges_from(np.random.default_rng(seed).integers(0, n, (int(n * density), 2)).tolist())
    order = order_of(load_graph(graph), how).tolist()
    assert sorted(order) == list(range(n))
    assert order_of(load_graph(graph), how).tolist() == order


def test_rcm_has_no_more_bandwidth_than_that_of_networkx():
    graph = scrambled(nx.grid_2d_graph(8, 40))
    theirs = [
        graph.ids.index(i)
        for i in nx.utils.reverse_cuthill_mckee_ordering(Graph(graph).to_networkx())
    ]
    widths = [
        np.diff(graph.reordered(np.array(o)).edges).max() for o in (order_of(graph, "rcm"), theirs)
    ]
    assert widths[0] <= widths[1]


def test_cluster_keeps_loosely_joined_cliques_whole():
    graph = scrambled(nx.ring_of_cliques(12, 10))
    cliques = np.array(graph.ids)[order_of(graph, "cluster")] // 10
    assert np.count_nonzero(np.diff(cliques)) == 11


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([10, 9, 10, 9], [1, 3, 0, 2]),
        (["10", "9", "01"], [2, 0, 1]),
        ([2.5, None, float("nan"), -1], [3, 0, 1, 2]),
        (["b", None, 3, "a"], [2, 3, 0, 1]),
    ],
)
def test_a_column_sorts_stably_with_gaps_last(values, expected):
    assert order_of(with_column(values), "key").tolist() == expected


def test_ids_sort_like_a_column():
    assert order_of(with_column([0, 0, 0]), "id").tolist() == [2, 1, 0]


def test_a_column_that_cannot_serve_is_named():
    with pytest.raises(ValueError, match=r"'cluster', 'rcm' or a node column.*Did you mean 'key'"):
        order_of(with_column([1]), "KEY")
    with pytest.raises(ValueError, match="cannot be sorted by 'key'"):
        order_of(with_column([{}, {"a": 1}]), "key")


def test_a_reordered_graph_is_the_same_graph():
    given = nx.Graph([("a", "b", {"length": 1}), ("b", "c", {"length": 2})], state="XX")
    nx.set_node_attributes(given, {"a": 5, "b": 6, "c": 7}, "pop")
    graph = Graph(load_graph(given).reordered(np.array([2, 0, 1])))
    assert graph.ids == ("c", "a", "b")
    assert graph.edges.tolist() == [[1, 2], [0, 2]]
    assert nx.utils.graphs_equal(graph.to_networkx(), given)


def test_the_map_is_the_references(peer):
    graph = with_column([3, 1, 2])
    _, theirs = peer.graph.reorder(Graph(graph).to_networkx(), sort="key", key="key")
    assert record(order_of(graph, "key"), "key").items() <= theirs.items()
    assert record([0], "rcm")["ordering_method"] == "reverse-cuthill-mckee"


def test_maps_compose():
    first, second = np.array([1, 2, 0, 3]), np.array([3, 0, 2, 1])
    original = np.array([10, 11, 12, 13])
    positions = record(second, "cluster", record(first, "rcm"))[MAP]
    assert [original[first][second][positions[str(i)]] for i in range(4)] == original.tolist()


@pytest.mark.parametrize("old", [[], {MAP: {"0": 0}}, {MAP: {"0": 1, "1": 1}}, b"{}"])
def test_a_damaged_map_is_refused(old):
    with pytest.raises(FormatError, match="not a permutation of its 2 nodes"):
        record([1, 0], "rcm", old)


@pytest.mark.parametrize(
    ("chain", "graph"), [("VA_congress_100k", "VA_vtds_2465"), ("MI_house_100k", "MI_vtds_4765")]
)
def test_cluster_stores_a_real_chain_in_no_more_than_the_references_order(data, peer, chain, graph):
    content = lzma.decompress((data / f"{graph}.json.xz").read_bytes())
    positions = peer.graph.reorder(content, sort="mlc")[1][MAP]
    theirs = np.argsort([positions[str(old)] for old in range(len(positions))])
    ours = order_of(load_graph(json.loads(content)), "cluster")
    with twodelta.open(data / f"{chain}.xben") as reader:
        plans = next(reader.batches(3000))
    sizes = [len(chains.encoded(plans[:, order], container="xben")) for order in (ours, theirs)]
    assert sizes[0] <= sizes[1]
