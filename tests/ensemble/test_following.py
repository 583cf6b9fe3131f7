"""What is tied to a label or a node follows it, or is reported as left behind."""

import json
import math

import chains
import numpy as np
import pytest
from chains import columns_of

import twodelta
from twodelta import TwoDeltaWarning, scores

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

PLANS = [[2, 2, 1, 1], [2, 1, 1, 1]]
POPS = [40, 10, 30, 20]
TALLY = {"pop": scores.Tally("pop")}


@pytest.fixture
def graph(graph_of):
    return graph_of(range(4), pop=POPS, share=[0.5, math.nan, 1, 2])


def scored(path, plans, graph):
    twodelta.save(path, plans, graph=graph, columns={"step": range(len(plans))})
    twodelta.score(path, TALLY).save_columns()
    return path


def test_district_columns_are_left_behind_once_labels_change(tmp_path, graph):
    source, target = scored(tmp_path / "a.bendl", PLANS, graph), tmp_path / "b.bendl"
    with pytest.warns(TwoDeltaWarning, match=r"the columns 'pop\[\.\.\.\]'"):
        twodelta.convert(source, target, relabel="first-seen")
    assert columns_of(target) == {"step": [0, 1]}


@pytest.mark.parametrize("options", [{"relabel": "match"}, {"reorder": "pop"}])
def test_they_stay_where_no_label_changes(tmp_path, graph, options):
    twodelta.convert(scored(tmp_path / "a.bendl", PLANS, graph), tmp_path / "b.bendl", **options)
    assert columns_of(tmp_path / "b.bendl") == {
        "step": [0, 1],
        "pop[1]": [50, 60],
        "pop[2]": [50, 40],
    }


def named_run(path, plan, graph):
    path.with_suffix(".jsonl").write_text(json.dumps(list(plan)) + "\n")
    twodelta.convert(path.with_suffix(".jsonl"), path, graph=graph)
    twodelta.score(path, TALLY).save_columns()
    return path


def test_they_follow_their_names_through_a_join(tmp_path, graph):
    runs = [named_run(tmp_path / f"{plan}.bendl", plan, graph) for plan in ("BBBC", "ABBB")]
    with pytest.warns(TwoDeltaWarning, match="not every sample has"):
        twodelta.convert(runs, target := tmp_path / "both.bendl")
    with twodelta.open(target) as reader:
        assert reader.label_names == ["B", "C", "A"]
        assert reader.columns["pop[0]"].tolist() == [80, 60]
        assert list(reader.columns) == ["pop[0]", "pop[1]"]


def test_names_that_a_bundle_loses_to_relabelling_are_reported(tmp_path, graph):
    (tmp_path / "a.jsonl").write_text('["B","B","A","A"]\n')
    with pytest.warns(TwoDeltaWarning, match="the labels' names"):
        twodelta.convert(tmp_path / "a.jsonl", tmp_path / "b.bendl", relabel="first-seen")


@pytest.mark.parametrize("changed", ["pop", "new", "length"])
def test_a_second_graphs_other_data_is_refused_where_it_is_used(tmp_path, changed):
    def graph_with(**changes):
        nodes = [{"id": i, "pop": changes.get("pop", 5), "gap": math.nan} for i in range(4)]
        nodes[0] |= {"new": 1} if "new" in changes else {}
        links = [{"source": i, "target": i + 1, "length": i} for i in range(3)]
        links[2]["length"] = changes.get("length", 2)
        return {"nodes": nodes, "links": links[::-1] if "backwards" in changes else links}

    first = chains.write(tmp_path / "a.bendl", PLANS, graph=graph_with())

    def routes(other):
        second = chains.write(tmp_path / "b.bendl", PLANS, graph=other)
        yield lambda: twodelta.convert([first, second], tmp_path / "c.bendl", overwrite=True)
        yield lambda: twodelta.score([first, second], TALLY)

    for route in routes(graph_with(backwards=True)):
        route()
    chains.write(first, [], "a", graph=graph_with(backwards=True))
    if changed != "new":
        with pytest.raises(ValueError, match=f"its column '{changed}' differs"):
            twodelta.open(first, "a", graph=graph_with(**{changed: 7}))
    for route, uses in zip(routes(graph_with(**{changed: 7})), ["pop length", "pop"], strict=True):
        if changed not in uses:
            route()
            continue
        with pytest.raises(
            twodelta.FormatError, match=f"disagree on .* column '{changed}'.*graph="
        ):
            route()
    assert ("new" in twodelta.Graph.load(tmp_path / "c.bendl")) == (changed == "new")
    twodelta.score([first, tmp_path / "b.bendl"], TALLY, graph=graph_with())


def test_plans_known_by_position_do_not_join_a_reordered_bundle_in_silence(tmp_path, graph):
    twodelta.save(path := tmp_path / "a.bendl", PLANS, graph=graph, reorder="pop")
    bare = chains.write(tmp_path / "b.ben", PLANS)
    for runs in [path, bare], [bare, path]:
        with pytest.raises(twodelta.FormatError, match=r"were reordered.*graph="):
            twodelta.load(runs)
        assert twodelta.load(runs, graph=graph).tolist() == PLANS * 2


def test_the_first_order_is_reported_lost_unless_it_is_restored(tmp_path, graph, graph_of):
    twodelta.save(path := tmp_path / "a.bendl", PLANS, graph=graph, reorder="pop")
    twodelta.convert(path, tmp_path / "b.bendl", graph=graph)
    with pytest.warns(TwoDeltaWarning, match="node_permutation_map"):
        twodelta.convert(path, tmp_path / "c.bendl", graph=graph_of([3, 2, 1, 0]))
    assert np.array_equal(twodelta.load(tmp_path / "c.bendl"), np.fliplr(PLANS))
