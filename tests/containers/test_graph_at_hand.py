"""A graph that the caller gives is not parsed again from a bundle that is known to store it."""

import json

import pytest
from routes.board import bands, graph, pops, scored_pops

import twodelta
from twodelta._containers import stored_annotations
from twodelta._graph.text_tables import with_spaces

networkx = pytest.importorskip("networkx")
PLANS = bands(5)
NAMES = ['a,b: "c"', "\\", "é,", [1, {"x": 2}]] * 16


@pytest.fixture
def parsed(monkeypatch):
    """The names of the stored graphs that have been parsed."""
    names, graph_in = [], stored_annotations.graph_in

    def noted(text, name):
        names.append(name)
        return graph_in(text, name)

    monkeypatch.setattr(stored_annotations, "graph_in", noted)
    return names


def network(**options):
    links = graph(name=NAMES, **options)
    return networkx.node_link_graph(links | {"edges": links["links"]})


def their_bundle(peer, path, stored):
    encoder = peer.BendlEncoder(path)
    encoder.add_graph(stored, compress=True)
    with encoder.ben_stream() as stream:
        for plan in PLANS.tolist():
            stream.write(plan)
    encoder.close()
    return path


@pytest.mark.parametrize("route", ["file", "networkx", "to_networkx"])
def test_one_that_binary_ensemble_stored(peer, tmp_path, parsed, route):
    data, path = networkx.adjacency_data(network()), tmp_path / "graph.json"
    data["nodes"][5] = {"shore": 1.5} | data["nodes"][5]  # a column that few have, and first
    data["adjacency"][9].reverse()
    path.write_text(json.dumps(data, indent=1 if route == "file" else None))
    stored = {
        "file": path,
        "networkx": networkx.adjacency_graph(data),
        "to_networkx": twodelta.Graph.load(path).to_networkx(),
    }[route]
    bundle, given = their_bundle(peer, tmp_path / "a.bendl", stored), twodelta.Graph.load(path)
    assert scored_pops(bundle, graph=given) == pops(PLANS)
    assert parsed == []
    # Their spelling does not find its way into a file of ours.
    twodelta.save(tmp_path / "b.bendl", PLANS, graph=given)
    twodelta.save(tmp_path / "c.bendl", PLANS, graph=path)
    assert (tmp_path / "b.bendl").read_bytes() == (tmp_path / "c.bendl").read_bytes()


def test_one_of_the_same_size_in_another_order_is_joined(peer, tmp_path, parsed):
    path = tmp_path / "graph.json"
    path.write_text(json.dumps(networkx.adjacency_data(network())))
    bundle = their_bundle(peer, tmp_path / "a.bendl", network(order=range(64)[::-1]))
    assert scored_pops(bundle, graph=path) == pops(PLANS[:, ::-1])
    assert len(parsed) == 1


@pytest.mark.parametrize("value", [NAMES[:4], {"\\\\": '\\",', ":": [[], {}]}, 1])
def test_spaces_are_where_json_puts_them(value):
    spaced = json.dumps(value).encode()
    assert with_spaces(json.dumps(value, separators=(",", ":")).encode()) == spaced
    assert with_spaces(spaced) == spaced
