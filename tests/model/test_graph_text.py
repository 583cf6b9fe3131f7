"""A graph file's columns stay text until they are wanted, and give what `json` would."""

import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import twodelta
from twodelta import FormatError, scores
from twodelta._containers import stored_annotations
from twodelta._graph import assembling

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)
RECORDS = st.dictionaries(st.sampled_from(["pop", "é", 'a"b', "a,b", "", "po"]), VALUES)
USUAL = (
    '{"graph":{"crs":"x"},"nodes":[{"id":"a","pop":1.5e2,"name":"Doña\\n"},{"pop":null,"id":7}],'
    '"adjacency":[[{"id":7,"cut":[true]}],[{"id":"a","cut":[true]}]]}'
)


def content_of(source):
    """As text, which tells 1 from 1.0 and True, and in which NaN equals itself."""
    network = twodelta.Graph.load(source).to_networkx()
    parts = network.graph, list(network.nodes(data=True)), list(network.edges(data=True))
    return json.dumps(parts, sort_keys=True)


def from_text(text):
    return content_of(io.BytesIO(text.encode() if isinstance(text, str) else text))


@pytest.fixture(autouse=True)
def networkx():
    return pytest.importorskip("networkx")


@st.composite
def graphs(draw):
    networkx = pytest.importorskip("networkx")
    ids = draw(st.lists(st.integers() | st.text(max_size=3), min_size=2, max_size=5, unique=True))
    network = networkx.Graph()
    network.add_nodes_from((id_, draw(RECORDS)) for id_ in ids)
    for pair in draw(st.lists(st.permutations(ids), min_size=1, max_size=6)):
        network.add_edges_from([(pair[0], pair[1], draw(RECORDS))])
    layout = draw(st.sampled_from([networkx.adjacency_data, networkx.node_link_data]))
    return layout(network)


@given(data=graphs(), indent=st.sampled_from([None, 1]), escaped=st.booleans())
def test_a_file_gives_what_its_parsed_json_gives(data, indent, escaped):
    text = json.dumps(data, indent=indent, ensure_ascii=escaped)
    assert assembling.split_graph(text.encode()) is not None
    assert from_text(text) == content_of(json.loads(text))


def test_no_changed_byte_is_read_otherwise_than_json_reads_it():
    usual, n_read = USUAL.encode(), 0
    for at in range(len(usual)):
        for new in [b"", *(bytes([byte]) for byte in b'\0\n "\\,:[]{}0-e.N\xc3')]:
            changed = usual[:at] + new + usual[at + 1 :]
            try:
                expected = content_of(json.loads(changed))
            except (ValueError, FormatError):
                with pytest.raises(FormatError):
                    twodelta.Graph.load(io.BytesIO(changed))
            else:
                assert from_text(changed) == expected
                n_read += 1
    assert n_read > 100


@pytest.mark.parametrize(
    "nodes",
    [
        '{"id":0,"pop":9,"pop":1},{"id":1,"pop":2}',
        '{"id":0,"pop":1},{"id":1,"\\u0070op":2}',
        '{"\\u0069d":0,"pop":1},{"id":1,"pop":2}',
        '{"id":0,"pop":1,"x":%s},{"id":1,"pop":2}' % ("[" * 80 + "]" * 80),
    ],
    ids=["a key twice", "a name in two spellings", "an escaped id", "deep lists"],
)
def test_unusual_json_gives_the_same_column(nodes):
    text = '{"nodes":[%s],"links":[{"source":0,"target":1}]}' % nodes  # noqa: UP031
    assert twodelta.Graph.load(io.BytesIO(text.encode()))["pop"].tolist() == [1, 2]


def test_only_the_column_that_is_asked_for_is_parsed(monkeypatch):
    graph = twodelta.Graph.load(io.BytesIO(USUAL.replace("null", "3").encode()))
    parsed, loads = [], json.loads
    monkeypatch.setattr(json, "loads", lambda text: parsed.append(text) or loads(text))
    assert graph["pop"].tolist() == [150, 3]
    graph["pop"][0] = 0  # which is the caller's own array
    assert graph["pop"].tolist() == [150, 3]
    assert parsed == [b"[1.5e2,3]"]


@pytest.fixture
def graph_file(networkx, tmp_path):
    def graph_file(last_pop):
        network = networkx.path_graph(200)
        networkx.set_node_attributes(network, dict(enumerate([1] * 199 + [last_pop])), "pop")
        networkx.set_edge_attributes(network, 0.5, "length")
        network.add_edge(0, 199)  # as for an island, which shares no border
        path = tmp_path / f"{last_pop}.json"
        path.write_text(json.dumps(networkx.adjacency_data(network), indent=1))
        return path

    return graph_file


def test_a_bundles_graph_is_not_parsed_to_compare_it_with_its_own_file(
    graph_file, tmp_path, monkeypatch
):
    twodelta.save(path := tmp_path / "a.bendl", [[1] * 150 + [2] * 50], graph=graph_file(1))
    monkeypatch.setattr(stored_annotations, "graph_in", None)
    table = twodelta.score(path, {"pop": scores.Tally("pop")}, graph=graph_file(1))
    assert table["pop"].tolist() == [[150, 50]]


def test_a_given_graph_that_differs_in_its_last_value_is_the_one_scored(graph_file, tmp_path):
    twodelta.save(path := tmp_path / "a.bendl", [[1] * 150 + [2] * 50], graph=graph_file(1))
    table = twodelta.score(path, {"pop": scores.Tally("pop")}, graph=graph_file(2))
    assert table["pop"].tolist() == [[150, 51]]


def test_a_given_graph_in_another_order_is_still_joined_on_id(graph_file, tmp_path):
    twodelta.save(path := tmp_path / "a.bendl", [[1] * 199 + [2]], graph=graph_file(7))
    data = json.loads(graph_file(7).read_text())
    data["nodes"].reverse()
    data["adjacency"].reverse()
    (turned := tmp_path / "turned.json").write_text(json.dumps(data))
    table = twodelta.score(path, {"pop": scores.Tally("pop")}, graph=turned)
    assert table["pop"].tolist() == [[199, 7]]


@given(data=graphs())
def test_a_graph_from_a_file_is_stored_as_strict_json_with_the_same_values(data):
    def refuse(constant):
        raise AssertionError(f"{constant} was stored")

    text = json.dumps(data).replace("-Infinity", "1").replace("Infinity", "1")
    graph = twodelta.Graph.load(io.BytesIO(text.encode()))
    twodelta.save(file := io.BytesIO(), [[1] * len(graph)], graph=graph, container="bendl")
    stored = twodelta.open(io.BytesIO(file.getvalue())).assets["graph.json"]
    expected = json.loads(text, parse_constant=lambda _: None)
    assert content_of(json.loads(stored, parse_constant=refuse)) == content_of(expected)


@given(data=graphs())
def test_an_archive_takes_a_graph_from_a_file_as_it_takes_the_parsed_json(data):
    def stored(source):
        graph = twodelta.Graph.load(source)
        twodelta.save(file := io.BytesIO(), [[1] * len(graph)], graph=graph, container="tda")
        return content_of(io.BytesIO(file.getvalue()))

    text = json.dumps(data).replace("-Infinity", "1").replace("Infinity", "1")
    assert stored(io.BytesIO(text.encode())) == stored(json.loads(text))


def test_an_edge_is_stored_with_what_either_of_its_ends_says_of_it():
    lists = [[{"id": 1, "a": 1}], [{"id": 0, "a": 2, "b": 3}, {"id": 2}], [{"id": 1, "b": 4}]]
    text = json.dumps({"nodes": [{"id": i} for i in range(3)], "adjacency": lists})
    graph = twodelta.Graph.load(io.BytesIO(text.encode()))
    twodelta.save(file := io.BytesIO(), [[1, 1, 2]], graph=graph, container="bendl")
    for each in graph, twodelta.Graph.load(io.BytesIO(file.getvalue())):
        assert list(each.to_networkx().edges.data()) == [(0, 1, {"a": 1, "b": 3}), (1, 2, {"b": 4})]
