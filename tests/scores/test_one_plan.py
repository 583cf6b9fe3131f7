"""One plan after another on a loaded graph, which keeps what was made for the scores."""

import copy
import gc
import itertools
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from chains import chain
from scoring import BY_REGION, EVERY, assert_matches_oracle, assert_same_bits, line

import twodelta
from twodelta import scores
from twodelta._graph.dual import graph_of
from twodelta._matching.counting import count_cuts, counts_up, sizes_of_labels
from twodelta.scores._engine import scorer
from twodelta.scores._execution import job

PEOPLE = {"x": scores.Tally("pop")}


@pytest.fixture
def four():
    return twodelta.Graph.load(line(pop=[1, 20, 300, 4000], more=[5, 5, 5, 5], town=list("abba")))


@pytest.fixture
def bindings(monkeypatch):
    """Has an item for each time that scores were bound to a graph."""
    found, bind = [], scorer.Scorer.__init__
    monkeypatch.setattr(scorer.Scorer, "__init__", lambda *given: found.append(bind(*given)))
    return found


def only(plan, score, graph, **options):
    return twodelta.score(plan, {"x": score}, graph=graph, **options)["x"][0].tolist()


def varied_plans():
    plans = chain(16, seed=3)
    plans[5, :9], plans[9] = 65535, plans[9] % 3
    return plans


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist])
def test_each_plan_has_the_naive_scores(network, form, bindings):
    graph = twodelta.Graph.load(network)
    for plan in varied_plans():
        table = twodelta.score(form(plan), EVERY, graph=graph, node_order="file")
        assert_matches_oracle(table, network, [plan])
    assert len(bindings) == 1


@pytest.mark.parametrize("unassigned", [None, 2])
def test_a_plan_has_the_bits_and_record_of_its_file_on_a_new_graph(network, tmp_path, unassigned):
    graph, options = twodelta.Graph.load(network), {"node_order": "file", "unassigned": unassigned}
    for plan in varied_plans()[3:11]:
        twodelta.save(tmp_path / "one.ben", [plan], overwrite=True)
        anew = twodelta.Graph.load(network)
        expected = twodelta.score(tmp_path / "one.ben", EVERY | BY_REGION, graph=anew, **options)
        table = twodelta.score(plan, EVERY | BY_REGION, graph=graph, **options)
        assert_same_bits(table, expected)
        assert table.provenance | {"sources": 0} == expected.provenance | {"sources": 0}
        assert table.regions == expected.regions
        table.regions["districts"].clear()


def test_a_table_is_unchanged_by_the_next_call_and_by_its_plan(four):
    plan = np.array([0, 0, 1, 1], np.uint16)
    first = twodelta.score(plan, PEOPLE, graph=four)
    plan[1] = 1
    assert twodelta.score(plan, PEOPLE, graph=four)["x"].tolist() == [[1, 4320]]
    assert first["x"].tolist() == [[21, 4300]]


@pytest.mark.parametrize(
    ("options", "districts", "rows"),
    [
        ({"workers": 2}, [1, 2], [[21, 4300]]),
        ({"select": [0, 0]}, [1, 2], [[21, 4300]] * 2),
        ({"districts": range(4)}, [0, 1, 2, 3], [[0, 21, 4300, 0]]),
        ({"unassigned": 1}, [2], [[4300]]),
    ],
)
def test_one_plan_takes_the_options_of_many(four, options, districts, rows):
    twodelta.score([1, 1, 2, 2], PEOPLE, graph=four)
    table = twodelta.score([1, 1, 2, 2], PEOPLE, graph=four, **options)
    assert (table.districts.tolist(), table["x"].tolist()) == (districts, rows)


def test_lone_plans_can_be_joined_as_runs(four, tmp_path):
    runs = [np.array([[1, 1, 2, 2]]), np.array([[1, 3, 3, 3]])]
    assert twodelta.score(runs, PEOPLE, graph=four)["x"].tolist() == [[21, 4300, 0], [1, 0, 4320]]
    twodelta.convert(runs, tmp_path / "both.bendl")
    assert twodelta.load(tmp_path / "both.bendl").tolist() == [[1, 1, 2, 2], [1, 3, 3, 3]]


def test_every_plan_is_checked_for_order():
    graph = twodelta.Graph.load(nx.path_graph(100))
    assert only([0] * 50 + [1] * 50, scores.CutEdges(), graph) == 1
    with pytest.raises(twodelta.FormatError, match="99 cut edges out of 99"):
        only(np.arange(100) % 2, scores.CutEdges(), graph)


def test_districts_with_other_names_get_their_own_seats(four):
    score = scores.PopulationDeviation("more", seats={"A": 3, "B": 1, "Z": 1})
    other = {"other": dict(enumerate("ABZZ"))}
    assert only(dict(enumerate("AAAB")), score, four, references=other) == [0, 0]
    assert only(dict(enumerate("BBBZ")), score, four, references=other) == [0.5, -0.5]


def test_a_networkx_graph_may_change_between_calls():
    network = line(pop=[1, 2, 3])
    assert only([0, 0, 1], scores.Tally("pop"), network) == [3, 3]
    network.nodes[0]["pop"] = 8
    assert only([0, 0, 1], scores.Tally("pop"), network) == [10, 3]


def test_a_list_in_a_score_may_change_between_calls(four):
    score = scores.Tally(columns := ["pop"])
    assert only([0, 0, 1, 1], score, four) == [21, 4300]
    columns.append("more")
    assert only([0, 0, 1, 1], score, four) == [31, 4310]


def test_a_change_to_one_score_does_not_reach_its_equal(four):
    first, second = (scores.MaxDeviation("more", seats={0: 1, 1: 1}) for _ in range(2))
    assert only([0, 0, 1, 1], first, four) == 0
    first.seats[0] = 3
    assert only([0, 0, 1, 1], second, four) == 0


def test_equal_scores_are_bound_once_but_recorded_as_given(four, bindings):
    for threshold in 1, 1.0, 1, 1.0:
        wanted = {"x": scores.DistrictsAbove("more", "pop", threshold=threshold)}
        record = twodelta.score([0, 0, 1, 1], wanted, graph=four).provenance
        assert record["scores"]["x"].endswith(f"threshold={threshold})")
    assert len(bindings) == 2


def test_functions_of_one_name_are_told_apart(four):
    for node in range(4):
        score = scores.OfPlans(lambda plans, node=node: plans[:, node])
        assert only([7, 5, 3, 1], score, four) == 7 - 2 * node


def test_fill_may_change_between_calls():
    graph, fill = twodelta.Graph.load(line(pop=[1, None, 3])), {"pop": 0}
    assert only([0, 0, 1], scores.Tally("pop"), graph, fill=fill) == [1, 3]
    fill["pop"] = 5
    assert only([0, 0, 1], scores.Tally("pop"), graph, fill=fill) == [6, 3]
    with pytest.raises(twodelta.FormatError, match="no value for 1 of 3 nodes"):
        only([0, 0, 1], scores.Tally("pop"), graph)


@pytest.mark.parametrize("route", ["array", "name", "file"])
def test_the_plan_that_a_score_names_may_change_between_calls(four, tmp_path, route):
    old, path = np.zeros(4, np.uint16), tmp_path / "old.ben"
    score = scores.CoreRetention({"array": old, "name": "old", "file": path}[route], "more")
    for labels, retention in ([0, 0, 1, 1], 1), ([0, 1, 0, 1], 0.5), ([0, 1, 1, 1], 0.75):
        old[:] = labels
        twodelta.save(path, [old], overwrite=True)
        assert only([0, 0, 1, 1], score, four, references={"old": old}) == retention


def test_shapes_that_the_graph_carries_are_measured_once_and_given_ones_anew(bindings):
    parcels = pytest.importorskip("parcels")
    frame = parcels.frame_of(parcels.squares(4, 1))
    graph, area = twodelta.Graph.load(frame), scores.Area(from_shapes=True)
    assert only([0, 0, 1, 1], area, graph) == [2e6, 2e6]
    assert only([0, 1, 1, 1], area, graph) == [1e6, 3e6]
    assert len(bindings) == 1
    assert only([0, 1, 1, 1], area, graph, shapes=frame) == [1e6, 3e6]
    frame.geometry = parcels.squares(4, 1, side=2000)
    assert only([0, 1, 1, 1], area, graph, shapes=frame) == [4e6, 12e6]


def test_threads_can_share_a_graph_and_scores(network):
    graph, plans = twodelta.Graph.load(network), chain(60, seed=1)
    with ThreadPoolExecutor(4) as pool:
        tables = pool.map(lambda x: twodelta.score(x, EVERY, graph=graph, node_order="file"), plans)
    for plan, table in zip(plans, tables, strict=True):
        assert_matches_oracle(table, network, [plan])


def test_a_score_that_fails_spoils_no_later_call(four):
    wanted = PEOPLE | {"own": scores.OfPlans(lambda plans: [1 // int(plans[0, 0])])}
    twodelta.score([1, 1, 0, 0], wanted, graph=four)
    with pytest.raises(ZeroDivisionError):
        twodelta.score([0, 1, 1, 1], wanted, graph=four)
    assert twodelta.score([1, 0, 0, 0], wanted, graph=four)["x"].tolist() == [[4320, 1]]


def test_nothing_that_is_kept_is_pickled(four):
    before = pickle.dumps(four)
    assert only([3, 3, 4, 4], scores.OfPlans(lambda plans: plans[:, 0]), four) == 3
    assert pickle.dumps(four) == before
    for inner in pickle.loads(pickle.dumps(graph_of(four))), copy.deepcopy(graph_of(four)):
        assert only([0, 0, 1, 1], scores.Tally("pop"), inner) == [21, 4300]


def test_a_graph_keeps_only_the_latest_scores():
    graph, functions = twodelta.Graph.load(nx.path_graph(4)), weakref.WeakSet()
    for _ in range(50):
        score = scores.OfPlans(lambda plans: plans[:, 0])
        functions.add(score.function)
        only([0, 0, 1, 1], score, graph)
    gc.collect()
    assert len(functions) == 16
    del graph, score
    gc.collect()
    assert not functions


def test_the_compiled_counts_are_those_of_numpy():
    rng = np.random.default_rng(0)
    plan, edges = rng.choice([0, 7, 65535], 600).astype(np.uint16), rng.integers(300, size=(2, 999))
    plan, edges = plan[::2], edges.T
    assert count_cuts(plan, edges) == np.sum(plan[edges[:, 0]] != plan[edges[:, 1]])
    np.testing.assert_array_equal(sizes_of_labels(plan), np.unique(plan, return_counts=True))
    assert [counts_up(np.array(each)) for each in ([0, 1, 2], [0, 2, 1], [0, 1, -1])] == [1, 0, 0]
    for end in -1, 300:
        with pytest.raises(IndexError):
            count_cuts(plan, np.array([[0, end]]))


@pytest.fixture
def jobs(monkeypatch):
    """Has an item for each call that was not answered as an earlier one was."""
    found, start = [], job.ScoringJob.__init__
    monkeypatch.setattr(job.ScoringJob, "__init__", lambda *given: found.append(start(*given)))
    return found


def outcome(plan, graph, **options):
    try:
        table = twodelta.score(plan, {"x": scores.Tally("pop")}, graph=graph, **options)
    except (ValueError, TypeError) as error:
        return type(error), str(error)
    references = {name: each["x"].tolist() for name, each in table.references.items()}
    weights = None if table.weights is None else table.weights.tolist()
    return table["x"].tolist(), table.districts.tolist(), table.provenance, references, weights


def test_only_a_plan_with_other_labels_needs_a_job_of_its_own(four, jobs):
    plans = [1, 1, 2, 2], [2, 1, 1, 1], [1, 2, 1, 2], [1, 3, 3, 3], [3, 3, 3, 1]
    sums = [[21, 4300], [4320, 1], [301, 4020], [1, 4320], [4000, 321]]
    assert [only(np.array(plan), scores.Tally("pop"), four) for plan in plans] == sums
    assert len(jobs) == 2


@pytest.mark.parametrize("form", [list, np.array])
def test_a_call_gives_what_it_would_on_a_new_graph_whatever_came_before(form):
    ids, halves = list(range(60))[::-1], [1] * 20 + [2] * 40
    spelt = line(pop=list(range(60)))
    graph = twodelta.Graph.load(nx.relabel_nodes(spelt, dict(zip(spelt, ids, strict=True))))
    plans = [halves, halves[::-1], [1, 2] * 30, halves[1:], [*halves[1:], -1], [1] * 59 + [2]]
    choices = [
        {},
        {"node_order": "file"},
        {"node_order": "sorted"},
        {"unassigned": 2},
        {"districts": [1, 2, 3]},
        {"weights": [2.0]},
        {"weights": False},
        {"select": [0, 0]},
        {"references": {"other": halves}},
    ]
    for options, plan in itertools.product(choices, plans):
        anew = pickle.loads(pickle.dumps(graph))
        assert outcome(form(plan), graph, **options) == outcome(form(plan), anew, **options)


def test_changing_a_table_spoils_no_later_one(four):
    for _ in range(3):
        table = twodelta.score([1, 1, 2, 2], PEOPLE, graph=four)
        assert (table["x"].tolist(), table.districts.tolist()) == ([[21, 4300]], [1, 2])
        assert table.provenance["scores"] == {"x": "Tally(column='pop')"}
        table["x"][:], table.districts[:] = 0, 7
        table.provenance["scores"].clear()
