"""The label that means no district travels with the plans, and is no district in any score."""

import json
from pathlib import Path

import chains
import numpy as np
import pytest
import scoring
import towns
from towns import NAMES, PLAN, POP

import twodelta
from twodelta import FormatError, PlanError, scores

WET = [1, 1, 0, 2, 2, 3, 0]
WET_POPS = [11, 11_000, 100_000]


def csv_of(name, districts):
    rows = [f"{id_},{district}\n" for id_, district in zip(NAMES, districts, strict=True)]
    Path(name).write_text("GEOID,CD\n" + "".join(rows))
    return name


def on_land_alone(graph, plan, water):
    """The graph less the unassigned nodes, whose borders have become its boundary."""
    wet = {node for node, label in zip(graph, plan, strict=True) if label == water}
    land = graph.copy()
    land.remove_nodes_from(wet)
    for node, data in land.nodes(data=True):
        shores = [graph.edges[node, other]["shared_perim"] for other in graph[node] if other in wet]
        data["boundary_perim"] = data.get("boundary_perim", 0) + sum(shores)
    return land, [label for label in plan if label != water]


@pytest.mark.parametrize("water", [0, 3, 5])
@pytest.mark.parametrize("workers", [1, 2])
def test_every_score_is_that_of_the_map_without_its_unassigned_nodes(water, workers):
    graph, plans = scoring.state(), chains.chain(40)
    # Eguia's benchmark comes from the regions, whatever the plan, and Together needs its nodes.
    left_out = scores.Eguia, scores.Together
    wanted = {name: each for name, each in scoring.EVERY.items() if not isinstance(each, left_out)}
    table = twodelta.score(
        plans, wanted, graph=graph, unassigned=water, workers=workers, node_order="file"
    )
    assert table.districts.tolist() == [label for label in range(6) if label != water]
    for sample in range(0, 40, 3):
        land, plan = on_land_alone(graph, plans[sample].tolist(), water)
        expected = twodelta.score(
            [plan], wanted, graph=land, districts=table.districts, node_order="file"
        )
        for name in wanted:
            np.testing.assert_allclose(table[name][sample], expected[name][0], 1e-12, err_msg=name)


def test_it_is_stored_by_every_route_and_then_used():
    graph = towns.graph()
    chains.write("a.bendl", [WET], graph=graph, unassigned=0)
    twodelta.save("b.bendl", [WET], graph=graph, unassigned=0)
    twodelta.convert(
        csv_of("c.csv", [1, 1, "ZZ", 2, 2, 3, ""]), "c.bendl", graph=graph, unassigned=0
    )
    twodelta.convert(["a.bendl", "b.bendl"], "d.bendl", select=[1], reorder="rcm")
    twodelta.repair("a.bendl", "e.bendl")
    for name in "abcde":
        with twodelta.open(f"{name}.bendl") as plans:
            assert plans.unassigned == 0
        assert twodelta.score(f"{name}.bendl", POP)["pop"].tolist() == [WET_POPS]
    with twodelta.open(chains.write("f.bendl", [WET])) as plans:
        assert plans.unassigned is None


def test_a_cluster_knows_it(client_in_process):
    twodelta.save("a.bendl", [WET], graph=towns.graph(), unassigned=0, references={"map": WET})
    table = twodelta.score("a.bendl", POP, graph=towns.graph(), client=client_in_process)
    assert table["pop"].tolist() == table.references["map"]["pop"].tolist() == [WET_POPS]


def test_a_target_with_no_place_for_it_says_so():
    twodelta.save("a.bendl", [WET], unassigned=0)
    with pytest.raises(twodelta.PlanError, match="0 means no district"):
        twodelta.convert("a.bendl", "a.ben")
    with pytest.raises(ValueError, match="no place for unassigned="):
        twodelta.open("b.ben", "w", unassigned=0)


def test_labels_that_disagree_are_refused():
    graph = towns.graph()
    twodelta.save("a.bendl", [WET], graph=graph, unassigned=0)
    twodelta.save("b.bendl", [WET], graph=graph)
    for call in (
        lambda: twodelta.load("a.bendl", unassigned=9),
        lambda: twodelta.open("a.bendl", "a", unassigned=9),
        lambda: twodelta.load(["a.bendl", "b.bendl"]),
        lambda: twodelta.score(["a.bendl", "b.bendl"], POP),
    ):
        with pytest.raises(ValueError, match="means no district"):
            call()
    assert (
        twodelta.score(["a.bendl", "b.bendl"], POP, unassigned=0)["pop"].tolist() == [WET_POPS] * 2
    )


def test_plans_with_no_district_at_all_are_refused():
    with pytest.raises(PlanError, match="all their nodes are unassigned"):
        twodelta.score([[0] * 7], POP, graph=towns.graph(), unassigned=0)
    table = twodelta.score([[0] * 7, WET], POP, graph=towns.graph(), unassigned=0)
    assert table["pop"].tolist() == [[0, 0, 0], WET_POPS]


@pytest.mark.parametrize("how", ["match", "first-seen"])
@pytest.mark.parametrize("water", [0, 2, 9])
def test_relabelling_leaves_it_to_the_unassigned_nodes_alone(how, water):
    rng = np.random.default_rng(water)
    plans = np.array([rng.permutation(10)[plan] for plan in chains.chain(60, 30)])
    relabelled = twodelta.load(plans, relabel=how, unassigned=water)
    assert np.array_equal(relabelled == water, plans == water)
    for before, after in zip(plans.tolist(), relabelled.tolist(), strict=True):
        assert len(set(zip(before, after, strict=True))) == len(set(before)) == len(set(after))
        if how == "first-seen":
            seen = [label for label in dict.fromkeys(after) if label != water]
            assert seen == [label for label in range(1, 9) if label != water][: len(seen)]


@pytest.mark.parametrize("water", [0, 1, 50])
def test_runs_with_names_keep_it_when_they_are_joined(water):
    first, second = ["N", "N", "", "S", "S", "E", "E"], ["W", "", "N", "N", "S", "S", "A"]
    runs = [csv_of("a.csv", first), csv_of("b.csv", second)]
    twodelta.convert(runs, "a.bendl", graph=towns.graph(), unassigned=water)
    assert towns.named("a.bendl") == [[name or None for name in plan] for plan in (first, second)]
    assert twodelta.load("a.bendl", relabel="first-seen")[[0, 1], [2, 1]].tolist() == [water] * 2


@pytest.mark.parametrize("gap", [-1, "-1", None, float("nan"), "ZZ"])
def test_a_column_of_the_graph_has_labels_as_a_file_does(gap):
    graph = towns.graph(drawn=["10", 10.0, gap, "2", 2, "03", gap])
    table = twodelta.score([WET], POP, graph=graph, references={"map": "drawn"}, unassigned=0)
    assert table.references["map"].districts.tolist() == [2, 3, 10]
    assert table.references["map"]["pop"].tolist() == [[11_000, 100_000, 11]]
    with pytest.raises(PlanError, match=r"2 of 7 nodes, such as node 'oak'.*unassigned="):
        twodelta.score([PLAN], POP, graph=graph, references={"map": "drawn"})


def test_it_cannot_be_the_label_of_a_named_district():
    twodelta.convert(csv_of("a.csv", "NNNSSEE"), "a.bendl", graph=towns.graph())
    with pytest.raises(ValueError, match="label 0 is the district 'E'"):
        twodelta.score("a.bendl", POP, unassigned=0)


def test_a_stored_value_that_is_no_label_is_refused():
    with pytest.raises(FormatError, match="not a label"):
        twodelta.save("a.bendl", [WET], assets={"twodelta/unassigned.json": b"-1"})


@pytest.mark.parametrize("water", [0, 999])
def test_among_names_its_number_is_still_no_district(water):
    districts = ["1A", "1A", water, "1B", "1B", "2", water]
    graph = towns.graph(CD=districts)
    references = {"column": "CD", "dict": towns.by_id(districts)}
    table = twodelta.score(
        csv_of("a.csv", districts), POP, graph=graph, references=references, unassigned=water
    )
    assert [each["pop"].tolist() for each in (table, *table.references.values())] == [
        [WET_POPS]
    ] * 3


def test_a_reference_that_has_its_own_is_not_scored_without_it():
    twodelta.save("map.bendl", WET, graph=towns.graph(), unassigned=0)
    options = {"graph": towns.graph(), "references": {"map": "map.bendl"}}
    with pytest.raises(PlanError, match="give unassigned=0"):
        twodelta.score([PLAN], POP, **options)
    table = twodelta.score([PLAN], POP, unassigned=0, **options)
    assert table.references["map"]["pop"].tolist() == [WET_POPS]


@pytest.mark.parametrize("last", [{}, {"bay": None}], ids=["left out", "blank"])
def test_a_district_that_has_that_label_does_not_vanish_in_silence(last):
    plan = dict(zip(NAMES, [0, 0, 1, 1, 2, 2], strict=False)) | last
    Path("a.json").write_text(json.dumps(plan))
    with pytest.raises(twodelta.FormatError, match="would join its district 0"):
        twodelta.load("a.json", graph=towns.graph(), unassigned=0)
    with pytest.raises(twodelta.PlanError, match="would join its district 0"):
        twodelta.load(plan, graph=towns.graph(), unassigned=0)


ATLAS = '"Atlas"\n{"formatVersion":"2"}\n{"levels in graph":["id"]}\n'


@pytest.mark.parametrize(
    ("start", "line"),
    [
        ("", "[%s,%s,2]"),
        ("", '{"a":%s,"b":%s,"c":2}'),
        (ATLAS, '{"assignment":{"a":%s,"b":%s,"c":2}}'),
        ("a,b,c\n1,1,2\n1,1,2\n", "%s,%s,2"),
    ],
    ids=["lists", "keyed", "atlas", "csv"],
)
@pytest.mark.parametrize("step", [1, -1], ids=["gap first", "district first"])
def test_a_later_plans_district_that_gaps_would_join_is_refused(load, graph_of, start, line, step):
    plans = [(1, 1), *[(1, "null"), (0, 1)][::step]]
    text = start + "".join(line % plan + "\n" for plan in plans)
    with pytest.raises(twodelta.FormatError, match="would join its district 0"):
        load(text, graph=graph_of("abc"), unassigned=0)


def test_resuming_with_a_label_that_earlier_plans_have_is_refused():
    twodelta.save("old.bendl", [[0, 0, 1, 1]])
    with pytest.raises(ValueError, match="label 0 is a district of the plans"):
        twodelta.open("old.bendl", "a", unassigned=0).close()
