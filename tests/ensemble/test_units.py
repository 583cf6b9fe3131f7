"""onto=, between seven blocks and three precincts."""

import itertools
import os
import tracemalloc

import numpy as np
import pytest

import twodelta
from twodelta import FormatError, PlanError, TwoDeltaWarning

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

VTD = ["02", "01", "03", "01", "02", "01", "03"]
POP = [10, 1, 0, 2, 10, 40, 0]
COARSE, FINE = (
    [[1, 1, 2], [1, 2, 2], [1, 2, 2]],
    [[1, 2, 1, 2, 1, 2, 1], *[[2, 2, 1, 2, 2, 2, 1]] * 2],
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def blocks():
    return unlinked(list("abcdefg"), VTD=VTD, pop=POP)


@pytest.fixture
def precincts(graph_of):
    return graph_of(["03", "02", "01"])


def unlinked(ids, **columns):
    """With no edges, by which these plans would look scattered."""
    nodes = [{"id": id_} | {k: v[i] for k, v in columns.items()} for i, id_ in enumerate(ids)]
    return twodelta.Graph.load({"nodes": nodes, "links": []})


def moved(plans, graph, onto, **options):
    return twodelta.load(
        plans, graph=graph, onto=onto, node_order="file", **{"by": "VTD"} | options
    ).tolist()


def test_there_and_back_with_all_that_travels(blocks, precincts):
    meaning = {"weights": [1, 2, 3], "columns": {"step": [4, 5, 9]}, "metadata": {"seed": 1}}
    references = {"enacted": {"01": "N", "02": "S", "03": "S"}}
    twodelta.save("a.bendl", COARSE, graph=precincts, references=references, **meaning)
    twodelta.convert("a.bendl", "b.tda", onto=blocks, by="VTD")
    twodelta.convert("b.tda", "c.bendl", onto="a.bendl", by="VTD")
    for name, plans, graph, enacted in [
        ("b.tda", FINE, blocks, [1, 0, 1, 0, 1, 0, 1]),
        ("c.bendl", COARSE, precincts, [1, 1, 0]),
    ]:
        with twodelta.open(name) as found:
            assert (found[:].tolist(), found.graph.ids) == (plans, graph.ids)
            assert found.references["enacted"].tolist() == enacted
            assert (found.weights.tolist(), found.metadata) == ([1, 2, 3], {"seed": 1})
            assert found.columns["step"].tolist() == [4, 5, 9]
            assert found.runs[0]["history"][0] == {"onto": 7, "from": 3, "by": "VTD"}


def test_a_precinct_file_becomes_a_block_file(blocks, file_of):
    source = file_of("GEOID,District\n01,North\n02,South\n03,North\n", "a.csv")
    twodelta.convert(source, "blocks.csv", onto=blocks, by="VTD")
    twodelta.convert("blocks.csv", "b.bendl", graph=blocks)
    with twodelta.open("b.bendl") as plans:
        assert "".join(plans.label_names[label][0] for label in plans[0]) == "SNNNSNN"


def test_references_that_are_given_are_of_the_target(blocks, precincts):
    options = {"onto": blocks, "by": "VTD", "references": {"x": [1, 1, 1, 1, 2, 2, 2]}}
    twodelta.save("a.bendl", COARSE, graph=precincts, **options)
    with twodelta.open("a.bendl") as plans:
        assert plans.references["x"].tolist() == [1, 1, 1, 1, 2, 2, 2]


@pytest.mark.parametrize("column", ["VTD", "GEOID20"])
def test_the_units_may_be_named_in_a_column_of_the_coarser_graph(blocks, graph_of, column):
    precincts = graph_of([0, 1, 2], **{column: ["03", "02", "01"]})
    assert (moved(COARSE, precincts, blocks), moved(FINE, blocks, precincts)) == (FINE, COARSE)


def test_a_column_of_the_same_name_wins_over_ids_that_fit_too(graph_of):
    blocks, precincts = graph_of(list("abc"), VTD=[0, 1, 1]), graph_of([0, 1], VTD=[1, 0])
    assert moved([[5, 6]], precincts, blocks) == [[6, 5, 5]]


def test_a_split_unit_is_counted_and_named_and_nothing_is_written(blocks, precincts):
    twodelta.save("a.bendl", [*FINE, [1, 1, 1, 2, 2, 2, 1]], graph=blocks)
    with pytest.raises(PlanError, match=r"Plan 3 .* splits 2 of the 3 units, such as '02'.*major"):
        twodelta.convert("a.bendl", "b.bendl", onto=precincts, by="VTD")
    assert os.listdir() == ["a.bendl"]
    assert twodelta.load("a.bendl", onto=precincts, by="VTD", select=slice(3)).tolist() == COARSE


def test_most_people_decide_then_most_nodes_then_the_lowest_label(blocks, precincts):
    plan = [4, 1, 6, 1, 3, 2, 5]
    with pytest.warns(TwoDeltaWarning, match=r"3 of the units were split.*moved 13 people"):
        assert moved([plan], blocks, precincts, majority="pop") == [[5, 3, 2]]
    empty = unlinked(list("abcdefg"), VTD=VTD, pop=[0] * 7)
    with pytest.warns(TwoDeltaWarning, match="moved 0 people"):
        assert moved([[1, 7, 1, 7, 1, 2, 1]], empty, precincts, majority="pop") == [[1, 1, 7]]


def test_the_people_moved_are_counted_in_every_sample_and_recorded(blocks, precincts):
    plans = [FINE[0], *[[1, 1, 1, 2, 1, 2, 1]] * 3, [1, 1, 1, 1, 1, 2, 1]]
    with pytest.warns(TwoDeltaWarning, match=r"4 of the 5 samples.* 6 people.*at most 3 in one"):
        twodelta.save("a.bendl", plans, graph=blocks, onto=precincts, by="VTD", majority="pop")
    with twodelta.open("a.bendl") as found:
        assert found[:].tolist() == [COARSE[0]] * 5
        assert found.runs[0]["history"][0].items() >= {"split": 4, "moved": 6}.items()


def test_a_stored_reference_that_splits_a_unit(blocks, precincts):
    twodelta.save("a.bendl", FINE, graph=blocks, references={"enacted": [1, 1, 1, 2, 1, 2, 1]})
    with pytest.raises(PlanError, match="reference 'enacted' splits 1"):
        twodelta.convert("a.bendl", "b.bendl", onto=precincts, by="VTD")
    with pytest.warns(TwoDeltaWarning, match="reference 'enacted'.*moved 1 people"):
        twodelta.convert("a.bendl", "b.bendl", onto=precincts, by="VTD", majority="pop")


def test_unassigned_nodes_split_no_unit(blocks, precincts):
    with pytest.warns(TwoDeltaWarning, match="joined that of their unit: up to 2"):
        plans = moved([[0, 2, 0, 2, 1, 0, 0]], blocks, precincts, unassigned=0, majority="pop")
    assert plans == [[0, 1, 2]]
    with pytest.warns(TwoDeltaWarning, match="joined that of their unit: up to 1"):
        assert moved([[1, 2, 0, 2, 1, 2, 1]], blocks, precincts, unassigned=0) == [[1, 1, 2]]


def test_people_with_no_district_join_one_only_by_majority(blocks, precincts):
    with pytest.raises(PlanError, match=r"no district to 2 .* 50 people.*'pop'.*majority="):
        moved([[0, 2, 0, 2, 1, 0, 0]], blocks, precincts, unassigned=0)


def test_units_with_people_are_not_left_out(graph_of):
    blocks, ids = graph_of(list("abcd"), VTD=["01", "01", "02", "02"]), ["03", "02", "01"]
    with pytest.raises(FormatError, match=r"such as '03'\. They have 7 people.*'TOTPOP'"):
        moved(COARSE, graph_of(ids, TOTPOP=[7, 1, 1]), blocks)
    with pytest.warns(TwoDeltaWarning, match="left out"):
        assert moved(COARSE[:1], graph_of(ids, TOTPOP=[0, 1, 1]), blocks) == [[2, 2, 1, 1]]


def test_nodes_in_no_unit_and_units_with_no_node(graph_of, precincts):
    blocks = graph_of(list("abcde"), VTD=["01", "01", None, "02", "02"])
    with pytest.raises(FormatError, match=r"1 of the finer graph's 5 nodes.*'c'.*unassigned="):
        moved(COARSE, precincts, blocks)
    with pytest.warns(TwoDeltaWarning, match="get no district|left out") as heard:
        assert moved(COARSE[:1], precincts, blocks, unassigned=0) == [[2, 2, 0, 1, 1]]
    assert len(heard) == 2
    with pytest.raises(FormatError, match=r"have no node of the finer one, such as '03'"):
        moved([[2, 2, 0, 1, 1]], blocks, precincts)
    assert moved([[2, 2, 0, 1, 1]], blocks, precincts, unassigned=0) == [[0, 1, 2]]
    with pytest.raises(PlanError, match="gives them a district"):
        moved([[2, 2, 1, 1, 1]], blocks, precincts, unassigned=0)


def test_options_that_do_not_fit(blocks, precincts, graph_of):
    for options, error, message in [
        ({"by": None}, ValueError, "needs .* by="),
        ({"by": "vtd"}, KeyError, "Did you mean 'VTD'"),
        ({"by": "pop"}, FormatError, "neither the coarser graph's ids"),
        ({"majority": "pop"}, ValueError, "onto is finer"),
    ]:
        with pytest.raises(error, match=message):
            moved(COARSE, precincts, blocks, **options)
    with pytest.raises(FormatError, match="leading zeros"):
        moved(COARSE, graph_of([3, 2, 1]), blocks)
    with pytest.raises(ValueError, match="needs the graph"):
        moved(COARSE, None, blocks)
    with pytest.raises(ValueError, match="Give onto="):
        moved(COARSE, precincts, None)


def test_many_plans_of_many_nodes_pass_a_few_at_a_time(graph_of):
    rng = np.random.default_rng(0)
    units, plans = rng.integers(0, 10, 20_000), rng.integers(0, 2, (3000, 10))
    blocks = graph_of([f"b{i}" for i in range(len(units))], VTD=units.tolist())
    precincts = graph_of(list(range(10)))
    twodelta.save("a.bendl", plans, graph=precincts)
    tracemalloc.start()
    twodelta.convert("a.bendl", "b.ben", onto=blocks, by="VTD")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 30e6  # all of them would take 120 MB
    assert np.array_equal(twodelta.load("b.ben", select=-1)[0], plans[-1, units])
    assert moved("b.ben", blocks, precincts) == plans.tolist()


def test_a_majority_counts_blocks_that_an_adjustment_left_negative(graph_of):
    blocks = graph_of("abcde", pop=[10, -8, 5, 3, -1], unit=["x", "x", "x", "y", "y"])
    onto = {"onto": graph_of("xy"), "by": "unit", "majority": "pop"}
    with pytest.warns(TwoDeltaWarning, match="moved 2 people"):
        assert twodelta.load([1, 1, 2, 1, 2], graph=blocks, **onto).tolist() == [[2, 1]]


@pytest.mark.parametrize("seed", range(4))
def test_a_chain_goes_by_majority_as_each_plan_would_alone(seed):
    rng, n_nodes, n_units, nowhere = np.random.default_rng(seed), 150, 40, 3
    units = rng.permutation(np.arange(n_nodes) % n_units)
    people = rng.integers(-1, 4, n_nodes)
    plans = [rng.integers(4, size=n_nodes)]
    for n_moved in rng.choice([0, 1, 5, n_nodes], 60):
        plans.append(plans[-1].copy())
        plans[-1][rng.integers(n_nodes, size=n_moved)] = rng.integers(4, size=n_moved)

    expected, n_split, n_moved = [], 0, 0
    for plan, unit in itertools.product(plans, range(n_units)):
        pieces = {label: people[(units == unit) & (plan == label)] for label in range(nowhere)}
        ranked = sorted((-each.sum(), -len(each), k) for k, each in pieces.items() if len(each))
        expected.append(ranked[0][2] if ranked else nowhere)
        n_split += len(ranked) > 1
        n_moved += sum(max(0, -fewer) for fewer, _, _ in ranked[1:])

    fine = unlinked(range(n_nodes), VTD=[f"u{each}" for each in units], pop=people.tolist())
    coarse = unlinked([f"u{each}" for each in range(n_units)])
    options = {"graph": fine, "onto": coarse, "by": "VTD", "majority": "pop", "unassigned": nowhere}
    with pytest.warns(TwoDeltaWarning) as caught:
        twodelta.save("a.bendl", plans, **options)
    assert twodelta.load("a.bendl").ravel().tolist() == expected
    assert f"{n_split:,} in all" in str(caught[0].message)
    assert f"moved {n_moved:,} people" in str(caught[0].message)
