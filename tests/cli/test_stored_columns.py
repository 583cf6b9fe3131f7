"""-s and --where take a stored column by its name."""

import json
from pathlib import Path

import chains
import pytest

import twodelta

PLANS = [[0, 1, 1, 1], [0, 1, 0, 1], [0, 1, 1, 0]]  # which cut 1, 3 and 2 edges


@pytest.fixture(autouse=True)
def _bundle(run):
    columns = {
        "energy": [0.5, 1.5, -2],
        "temp": [0, 1, 0],
        "cut_edges": [7, 8, 9],
        "run": [4, 0, 5],
    }
    graph, references = chains.path_graph(4), {"enacted": PLANS[0]}
    twodelta.save("a.bendl", PLANS, graph=graph, columns=columns, references=references)


def rows(done):
    assert done.status == 0, done.err
    return done.out.decode().split()


def test_a_column_is_shown_and_filters(run):
    done = run("score", "a.bendl", "-s", "energy", "-s", "cut-edges", "--where", "temp==0")
    assert rows(done) == ["sample,energy,cut-edges", "0,0.5,1", "2,-2.0,2"]
    assert "no value in a stored column" in done.err
    piped = Path("a.bendl").read_bytes()
    done = run("score", "-", "-s", "t=temp", "--where", "energy>0", "--burn-in", 1, stdin=piped)
    assert rows(done) == ["sample,t", "1,1"]


def test_convert_filters_on_floats_and_scores_together(run):
    assert (
        run("convert", "a.bendl", "b.tda", "--where", "energy>0", "--where", "cut-edges>1").status
        == 0
    )
    assert twodelta.load("b.tda").tolist() == [PLANS[1]]


@pytest.mark.parametrize(
    "words",
    [
        ["score", "a.bendl", "-s", "cut_edges"],
        ["score", "a.bendl", "-s", "energy", "--where", "cut_edges<8"],
        ["convert", "a.bendl", "b.bendl", "--where", "cut_edges<8"],
    ],
)
def test_a_name_with_two_meanings_is_refused(run, words):
    done = run(*words)
    assert done.status == 2
    assert "Write column:cut_edges for the first, or cut_edges: for the second." in done.err


def test_either_meaning_can_be_spelt_out(run):
    done = run("score", "a.bendl", "-s", "column:cut_edges", "-s", "c=cut_edges:")
    assert rows(done) == ["sample,cut_edges,c", "0,7,1", "1,8,3", "2,9,2"]
    for condition, kept in [
        ("column:cut_edges<8", ["0,0"]),
        ("cut_edges:>2", ["1,1"]),
        ("column:run==0", ["1,1"]),
        ("run:==0", ["0,0", "1,1", "2,0"]),
    ]:
        assert rows(run("score", "a.bendl", "-s", "temp", "--where", condition))[1:] == kept
    assert run("score", "a.bendl", "-s", "temp", "--where", "run==0").status == 2


def test_a_score_that_was_saved_can_still_be_asked_for(run):
    assert run("score", "a.bendl", "-s", "cut-edges", "-s", "energy", "--save-columns").status == 0
    done = run("score", "a.bendl", "-s", "cut-edges")
    assert rows(done)[1:] == ["0,1", "1,3", "2,2"]
    assert "enacted, cut-edges: 1 (percentile" in done.err


@pytest.mark.parametrize("words", [["-s", "enrgy"], ["-s", "temp", "--where", "enrgy<1"]])
def test_an_unknown_name_lists_the_columns(run, words):
    done = run("score", "a.bendl", *words)
    assert done.status == 2
    assert "There is no score 'enrgy'." in done.err
    assert "The stored columns are 'energy', 'temp', 'cut_edges', 'run'." in done.err


@pytest.mark.parametrize("kind", ["trace", "histogram"])
def test_a_column_is_drawn_and_a_reference_has_no_place_in_it(run, kind):
    pytest.importorskip("matplotlib")
    done = run("plot", kind, "a.bendl", "-s", "temp", "-o", "a.svg")
    assert (done.status, done.err) == (0, "")
    assert "enacted: no value" in Path("a.svg").read_text("utf-8")


def test_convert_filters_on_a_score_as_it_is_on_the_graph_given(run):
    twodelta.save("s.bendl", PLANS, graph=chains.path_graph(4))
    assert run("score", "s.bendl", "-s", "cut-edges", "--save-columns").status == 0
    ring = {"nodes": [{"id": each} for each in twodelta.Graph.load("s.bendl").ids]}
    ids = [each["id"] for each in ring["nodes"]]
    ring["links"] = [{"source": ids[i - 1], "target": ids[i]} for i in range(4)]
    Path("ring.json").write_text(json.dumps(ring))  # on which they cut 2, 4 and 2 edges
    for condition, kept in ("cut-edges==2", PLANS[::2]), ("column:cut-edges==2", PLANS[2:]):
        done = run("convert", "s.bendl", "b.ben", "-f", "--graph=ring.json", "--where", condition)
        assert (done.status, twodelta.load("b.ben").tolist()) == (0, kept)
