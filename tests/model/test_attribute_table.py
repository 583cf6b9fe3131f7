"""A graph's columns: read when wanted, added, dropped, reordered and compared."""

import io
import json
import pickle

import numpy as np
import pytest

import twodelta
from twodelta import FormatError
from twodelta._formats.graphs import load_graph
from twodelta._graph.dual import differing_data

NAN = float("nan")
DATA = {
    "nodes": [
        {"id": "a", "pop": 1, "note": None},
        {"id": "b", "coast": 2.5, "pop": 2},
        {"id": "c", "pop": 3},
    ],
    "links": [
        {"source": "b", "target": "c", "length": 7},
        {"source": "a", "target": "b"},
        {"source": "c", "target": "a", "length": 9},
    ],
}
TURNED = DATA | {"links": [DATA["links"][i] for i in (1, 2, 0)]}


def from_text(data):
    return load_graph(io.BytesIO(json.dumps(data).encode()))


@pytest.fixture(params=[load_graph, from_text])
def load(request):
    return request.param


def with_column(values):
    return {"nodes": [{"id": i, "x": value} for i, value in enumerate(values)], "links": []}


def stored_json(graph):
    twodelta.save(file := io.BytesIO(), [[1] * len(graph)], graph=graph, container="bendl")
    return twodelta.open(io.BytesIO(file.getvalue())).assets["graph.json"]


def test_reordering_keeps_a_gap_apart_from_null(load):
    graph = load(DATA).reordered(np.array([1, 2, 0]))
    assert graph.ids == ("b", "c", "a")
    assert graph.values("coast") == [2.5, None, None]
    assert graph.nodes.records() == [{"coast": 2.5, "pop": 2}, {"pop": 3}, {"pop": 1, "note": None}]


def test_each_dict_is_stored_in_the_order_of_its_own_keys():
    nodes = b'[{"pop":1,"note":null,"id":"a"},{"coast":2.5,"pop":2,"id":"b"},{"pop":3,"id":"c"}]'
    graph = twodelta.Graph.load(DATA)
    assert nodes in stored_json(graph)
    assert nodes in stored_json(pickle.loads(pickle.dumps(graph)))


@pytest.mark.parametrize("value", [7, "a,b", [1, 2], "," * 300], ids=lambda value: repr(value)[:9])
@pytest.mark.parametrize("n", [0, 1, 5, 999])
def test_the_first_values_are_those_of_the_whole_column(load, value, n):
    data = with_column([value] * 500)
    del data["nodes"][1]["x"]
    assert load(data).first_values("x", n) == ([value, None] + [value] * 498)[:n]


def test_the_first_values_of_a_file_leave_the_rest_unparsed(monkeypatch):
    graph, sizes, loads = from_text(with_column(range(10_000))), [], json.loads
    monkeypatch.setattr(json, "loads", lambda text: sizes.append(len(text)) or loads(text))
    assert graph.first_values("x", 3) == [0, 1, 2]
    assert sum(sizes) < 1000


def test_an_added_column_is_made_only_when_it_is_used_or_stored(load):
    def refuse():
        raise error

    error, original = FormatError("The runs disagree."), load(DATA)
    stored_json(original)
    graph = original.with_columns({"pop": refuse, "new": [4, 5, 6].copy}, {"cut": [0, 1, 0].copy})
    graph = graph.reordered(np.array([2, 1, 0]))
    assert (graph.values("new"), graph.edge_values("cut")) == ([6, 5, 4], [0, 1, 0])
    for use in (
        lambda: graph.values("pop"),
        lambda: graph.differing_columns(original),
        lambda: stored_json(graph),
        lambda: twodelta.save(io.BytesIO(), [[1, 1, 2]], graph=graph, container="tda"),
    ):
        with pytest.raises(FormatError) as raised:
            use()
        assert raised.value is error
    assert original.values("pop") == [1, 2, 3]


def test_a_dropped_column_is_not_stored(load):
    stored = json.loads(stored_json(load(DATA).without_columns(["pop", "other"], ["length"])))
    assert stored["nodes"] == [{"note": None, "id": "a"}, {"coast": 2.5, "id": "b"}, {"id": "c"}]
    assert stored["adjacency"][0] == [{"id": "b"}, {"id": "c"}]


def test_edge_values_come_in_the_order_of_another_graph(load):
    assert load(DATA).edge_values("length") == [7, None, 9]
    assert load(DATA).edge_values("length", like=load(TURNED)) == [None, 9, 7]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([NAN, 1, (2, 3)], [None, 1.0, [2, 3]], []),
        ([NAN, 1], [NAN, 2], ["x"]),
        (["1"], [1], ["x"]),
    ],
)
def test_columns_are_compared_as_json_would_store_them(load, ours, theirs, expected):
    assert load(with_column(ours)).differing_columns(load(with_column(theirs))) == (expected, [])


def test_edge_columns_are_compared_edge_by_edge(load):
    assert load(DATA).differing_columns(load(TURNED)) == ([], [])
    # The same values in the same order, but on other edges.
    links = [DATA["links"][1] | {"length": 7}, {"source": "b", "target": "c"}, DATA["links"][2]]
    assert load(DATA).differing_columns(load(DATA | {"links": links})) == ([], ["length"])


def test_a_column_of_only_one_graph_is_lost_but_does_not_differ(load):
    whole = load(DATA)
    less = whole.without_columns(["coast", "note"], ["length"])
    assert whole.differing_columns(less) == ([], [])
    assert (differing_data(whole, less), differing_data(less, whole)) == ("'coast', 'length'", None)


def test_columns_with_the_same_text_are_compared_without_parsing(monkeypatch):
    first, second = from_text(DATA), from_text(DATA)
    monkeypatch.setattr(json, "loads", None)
    assert first.differing_columns(second) == ([], [])


@pytest.mark.parametrize("container", ["bendl", "tda"])
def test_columns_that_are_still_unread_can_be_sent_to_a_worker(container):
    cloudpickle = pytest.importorskip("cloudpickle")
    twodelta.save(file := io.BytesIO(), [[1, 1, 2]], graph=DATA, container=container)
    graph = load_graph(io.BytesIO(file.getvalue())).with_columns({"new": lambda: [4, 5, 6]})
    sent = pickle.loads(cloudpickle.dumps(graph.reordered(np.array([2, 1, 0]))))
    assert (sent.values("pop"), sent.values("new")) == ([3, 2, 1], [6, 5, 4])
