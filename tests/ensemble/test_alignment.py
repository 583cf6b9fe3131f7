import numpy as np
import pytest

import twodelta
from twodelta import FormatError

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("ids", "expected"), [([10, 9, 2], [7, 6, 5]), (["10", "9", "2"], [5, 7, 6])]
)
def test_sorted_order_is_by_number_or_by_text(load, graph_of, ids, expected):
    assert load("[5,6,7]", graph=graph_of(ids), node_order="sorted") == [expected]


def test_scattered_districts_suggest_a_wrong_order_and_small_ones_do_not():
    grid = pytest.importorskip("networkx").grid_2d_graph(12, 12)
    dominoes, halves = np.arange(144) // 2, np.arange(144) // 72
    assert twodelta.load([dominoes, halves], graph=grid).shape == (2, 144)
    with pytest.raises(
        FormatError, match=r"another order than the graph's: its first plan has .* out of 264"
    ):
        twodelta.load(np.random.default_rng(0).permutation(halves), graph=grid)


def test_a_bundle_is_joined_to_another_graph_on_id(tmp_path, graph_of):
    networkx = pytest.importorskip("networkx")
    twodelta.save(path := tmp_path / "a.bendl", [1, 2, 3], graph=graph_of("abc"))
    assert twodelta.load(path, graph=graph_of("cba")).tolist() == [[3, 2, 1]]
    with pytest.raises(FormatError, match="3 of the 3 ids"):
        twodelta.load(path, graph=graph_of("xyz"))
    with pytest.raises(FormatError, match=r"other edges.*key="):
        twodelta.load(path, graph=graph_of("bac"))
    assert twodelta.load(path, graph=graph_of("bac"), key="id").tolist() == [[2, 1, 3]]
    assert twodelta.load(path, graph=networkx.cycle_graph("abc")).tolist() == [[1, 2, 3]]
    with pytest.raises(FormatError, match="such as 'c'"):
        twodelta.load(path, graph=graph_of("abd"))


def test_a_plan_of_another_length_than_the_graph_is_refused(load, graph_of):
    with pytest.raises(FormatError, match="has 2 nodes, but the graph has 3"):
        load("[1,2]", graph=graph_of("abc"))
