"""Which node and which label, for a writer and on a resume."""

import json
from pathlib import Path

import chains
import networkx as nx
import numpy as np
import pytest
import towns
from towns import NAMES, OTHER, PLAN, SHUFFLE, by_id

import twodelta
from twodelta import PlanError, TwoDeltaWarning

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

CELLS = [(x, y) for x in range(8) for y in range(8)]  # sorted
STORED = [CELLS[i] for i in np.random.default_rng(1).permutation(64)]
THIRD = [CELLS[i] for i in np.random.default_rng(2).permutation(64)]


def pandas():
    return pytest.importorskip("pandas")


def grid(cells=STORED, **columns):
    graph = nx.Graph()
    graph.add_nodes_from((f"{x}{y}", {"pop": 8 * x + y} | columns) for x, y in cells)
    graph.add_edges_from(("%d%d" % a, "%d%d" % b) for a, b in nx.grid_2d_graph(8, 8).edges)  # noqa: UP031
    return graph


def split(cells, at=4):
    """District 1 has the first columns."""
    return [1 if x < at else 2 for x, _ in cells]


def by_moves(out, plan):
    out.write_moves(range(len(plan)), plan)


CALLS = {
    "list": lambda out, plan: out.write(plan),
    "array": lambda out, plan: out.write(np.array(plan, np.uint16)),
    "series": lambda out, plan: out.write(pandas().Series(plan)),
    "rows": lambda out, plan: out.write_many(np.array([plan], np.uint16)),
    "wide rows": lambda out, plan: out.write_many(np.array([plan])),
    "frame": lambda out, plan: out.write_many(pandas().DataFrame([plan])),
    "lists": lambda out, plan: out.write_many([plan]),
    "iterator": lambda out, plan: out.write_many(iter([plan])),
    "moves": by_moves,
}


@pytest.fixture(params=CALLS)
def write(request):
    return CALLS[request.param]


@pytest.fixture(params=["a.bendl", "a.tda"])
def path(request):
    return request.param


@pytest.fixture(params=["w", "a"])
def begun(request, path):
    """Gives a writer whose file has one plan, which was given by id."""

    def begin(**options):
        out = twodelta.open(path, "w", graph=grid(), **options)
        out.write({f"{x}{y}": 1 if x < 1 else 2 for x, y in CELLS})
        if request.param == "w":
            return out
        out.close()
        return twodelta.open(path, "a", **options)

    return begin


def plans_by_cell(path):
    with twodelta.open(path) as plans:
        order = np.argsort(plans.graph.ids)
        return plans[:][:, order].tolist()


# Which node


def test_a_first_bare_plan_that_is_scattered_is_refused(path, begun, write):
    with begun() as out:
        with pytest.raises(PlanError, match=r"another order.*cuts 8 with node_order='sorted'"):
            write(out, split(CELLS))
        write(out, split(STORED))
        write(out, split(CELLS))  # only the first is checked
    assert twodelta.load(path).tolist() == [split(STORED, 1), split(STORED), split(CELLS)]


def test_a_stated_order_is_not_checked(path, begun, write):
    with begun(node_order="file") as out:
        write(out, split(CELLS))
    assert twodelta.load(path)[-1].tolist() == split(CELLS)


def test_every_bare_plan_may_be_in_the_order_of_sorted_ids(path, begun, write):
    with begun(node_order="sorted") as out:
        for at in 4, 2, 6:
            write(out, split(CELLS, at))
        out.write_moves([CELLS.index((6, 0))], 1)
    last = [1 if x < 6 or (x, y) == (6, 0) else 2 for x, y in CELLS]
    assert plans_by_cell(path) == [*(split(CELLS, at) for at in (1, 4, 2, 6)), last]


def test_neither_a_move_nor_a_refused_call_vouches_for_the_order(begun):
    with begun() as out:
        out.write_moves([STORED.index((1, 0))], 1)
        with pytest.raises(PlanError, match="Plan 1"):
            out.write_many([split(STORED), [1, 2]])
        with pytest.raises(PlanError, match="another order"):
            out.write(split(CELLS))


def test_key_names_the_column_with_the_plans_ids():
    graph = towns.graph(range(7), name=NAMES, mirrored=NAMES[::-1])
    for mode in "wa":
        with twodelta.open("a.bendl", mode, graph=graph, key="mirrored") as out:
            out.write(by_id())
    assert twodelta.load("a.bendl").tolist() == [PLAN[::-1]] * 2


def test_key_also_settles_a_references_ids():
    graph = towns.graph(range(7), name=NAMES, mirrored=NAMES[::-1])
    twodelta.open("a.bendl", "w", graph=graph, key="mirrored", references={"map": by_id()}).close()
    assert twodelta.open("a.bendl").references["map"].tolist() == PLAN[::-1]


@pytest.mark.parametrize("options", [{"key": "name"}, {"node_order": "sorted"}])
def test_options_that_refer_to_a_graph_need_one(options):
    with pytest.raises(ValueError, match=r"refers to a graph. Give one with graph="):
        twodelta.open("a.bendl", "w", **options)
    assert not Path("a.bendl").exists()


@pytest.mark.parametrize("index", [list("tuvwxyz"), range(100, 107), SHUFFLE], ids=str)
def test_an_index_that_names_no_node_is_not_taken_for_positions(index):
    with twodelta.open("a.bendl", "w", graph=towns.graph()) as out:
        with pytest.raises(PlanError, match=r"to_numpy\(\)"):
            out.write(pandas().Series(PLAN, index))
        assert len(out) == 0


def test_with_no_graph_the_first_plans_ids_give_the_order():
    with twodelta.open("a.ben", "w") as out:
        out.write(dict(zip(NAMES, PLAN, strict=True)))
        out.write(pandas().Series(by_id(OTHER)))
    assert twodelta.load("a.ben").tolist() == [PLAN, OTHER]
    with twodelta.open("a.ben", "a") as out, pytest.raises(PlanError, match="have none"):
        out.write(by_id())


# A resume


def test_bare_plans_are_in_the_order_of_the_graph_given(path, write):
    twodelta.save(path, [split(STORED, 1)], graph=grid())
    with twodelta.open(path, "a", graph=grid(THIRD), references={"map": split(THIRD, 3)}) as out:
        write(out, split(THIRD))
        write(out, split(THIRD, 5))
        out.write({f"{x}{y}": 1 if x < 2 else 2 for x, y in CELLS})
    assert twodelta.load(path).tolist() == [split(STORED, at) for at in (1, 4, 5, 2)]
    assert twodelta.open(path).references["map"].tolist() == split(STORED, 3)


def test_the_order_of_sorted_ids_is_the_same_in_any_graph_given(path, write):
    twodelta.save(path, [split(STORED, 1)], graph=grid())
    with twodelta.open(path, "a", graph=grid(THIRD), node_order="sorted") as out:
        write(out, split(CELLS))
        write(out, split(CELLS, 5))
    assert plans_by_cell(path) == [split(CELLS, at) for at in (1, 4, 5)]


def test_a_reordered_file_takes_bare_plans_once_their_order_is_said(path, write):
    twodelta.save(path, [split(STORED, 1)], graph=grid(), reorder="rcm")
    own = [(int(x), int(y)) for x, y in twodelta.Graph.load(path).ids]
    before = Path(path).read_bytes()
    with twodelta.open(path, "a") as out, pytest.raises(PlanError, match=r"reordered.*graph="):
        write(out, split(own))
    assert Path(path).read_bytes() == before
    with twodelta.open(path, "a", graph=grid()) as out:
        write(out, split(STORED, 2))
    with twodelta.open(path, "a", node_order="file") as out:
        write(out, split(own, 3))
    assert plans_by_cell(path) == [split(CELLS, at) for at in (1, 2, 3)]


@pytest.mark.parametrize("ranks", [towns.NUMBERS, range(6, -1, -1)], ids=["shuffled", "mirrored"])
def test_a_renumbered_file_takes_plans_by_its_first_graph_or_its_own(peer, ranks):
    first = towns.graph(range(7), rank=ranks, district=PLAN, other=OTHER)
    encoder = peer.BendlEncoder("a.bendl")
    stored = encoder.add_graph(first, sort="key", key="rank")
    plan, other = ([stored.nodes[node][name] for node in stored] for name in ("district", "other"))
    with encoder.ben_stream() as stream:
        stream.write(plan)
    with twodelta.open("a.bendl", "a") as out:
        for given in OTHER, dict(enumerate(OTHER)):
            with pytest.raises(PlanError, match="reordered"):
                out.write(given)
    with twodelta.open("a.bendl", "a", graph=first) as out:
        out.write_many([OTHER, dict(enumerate(PLAN))])
    with twodelta.open("a.bendl", "a", graph="a.bendl") as out:
        out.write(other)
    assert chains.read("a.bendl") == [plan, other, plan, other]


def without_an_edge():
    graph = grid(THIRD)
    graph.remove_edge("00", "01")
    return graph


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (without_an_edge(), "its edges differ"),
        (grid(THIRD, pop=1), "its column 'pop' differs"),
        (nx.relabel_nodes(grid(), {"00": "corner"}), "such as 'corner'"),
    ],
    ids=["edges", "column", "ids"],
)
def test_a_graph_that_disagrees_is_refused(path, graph, message):
    twodelta.save(path, [split(STORED)], graph=grid())
    with pytest.raises(ValueError, match=f"another graph.*{message}"):
        twodelta.open(path, "a", graph=graph)


def test_a_column_that_only_the_graph_given_has_is_not_stored(path):
    twodelta.save(path, [split(STORED)], graph=grid())
    with pytest.warns(TwoDeltaWarning, match="without the 'votes'"):
        twodelta.open(path, "a", graph=grid(THIRD, votes=1)).close()
    assert "votes" not in twodelta.Graph.load(path)


def test_a_graph_is_not_added_to_plans_of_another_order():
    twodelta.save("a.bendl", [split(CELLS)])
    with pytest.raises(PlanError, match="another order"):
        twodelta.open("a.bendl", "a", graph=grid())
    twodelta.open("a.bendl", "a", graph=grid(CELLS)).close()
    assert plans_by_cell("a.bendl") == [split(CELLS)]


def test_the_same_call_resumes_a_file_whose_reference_was_stored_before_its_names(path):
    for mode in "wa":
        references = {"map": by_id(list("SSSWWWW"))}
        with twodelta.open(path, mode, graph=towns.graph(), references=references) as out:
            out.write(by_id(list("NNSSWWW")))
    with twodelta.open(path) as plans:
        assert [plans.label_names[label] for label in plans.references["map"]] == list("SSSWWWW")


def test_an_error_advises_only_a_writers_options():
    graph = towns.graph(old=[*PLAN[:6], None])
    with pytest.raises(PlanError, match="unassigned=") as caught:
        twodelta.open("a.bendl", "w", graph=graph, references={"old": "old"})
    assert "fill=" not in str(caught.value)


# Which label


@pytest.mark.parametrize("mode", ["w", "a"])
def test_among_names_a_bare_label_needs_one(path, write, mode):
    out = twodelta.open(path, "w", graph=towns.graph(), unassigned=9)
    out.write(by_id(list("NNNSSSS")))
    if mode == "a":
        out.close()
        out = twodelta.open(path, "a")
    with out:
        for _ in "before", "after":
            with pytest.raises(PlanError, match="the label 2 has none"):
                write(out, [0, 0, 1, 1, 1, 2, 9])
            write(out, [0, 0, 1, 1, 1, 1, 9])
        out.write(by_id(list("NNNSSSW")))
        write(out, [0, 0, 1, 1, 1, 2, 9])
    assert chains.read(path)[-2:] == [[0, 0, 0, 1, 1, 1, 2], [0, 0, 1, 1, 1, 2, 9]]


def test_a_new_name_passes_over_a_label_that_an_earlier_plan_has_without_one(path):
    plans = [[0, 0, 0, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 2], [0, 0, 0, 1, 1, 1, 1]]
    twodelta.save(path, plans, graph=towns.graph())
    names = {"twodelta/label_names.json": json.dumps(["N", "S"]).encode()}
    twodelta.open(path, "a", assets=names).close()
    with twodelta.open(path, "a") as out:
        out.write(by_id(list("NNSSSSS")))
        out.write(by_id(list("NNNSSSW")))
    with twodelta.open(path) as stored:
        assert stored.label_names == ["N", "S", None, "W"]
        assert stored[:].tolist() == [*plans, [0, 0, 1, 1, 1, 1, 1], [0, 0, 0, 1, 1, 1, 3]]


def test_a_label_of_any_earlier_plan_cannot_become_the_unassigned_one(path):
    twodelta.save(path, [PLAN, [*PLAN[:6], 4], PLAN], graph=towns.graph())
    with pytest.raises(ValueError, match="label 4 is a district of the plans"):
        twodelta.open(path, "a", unassigned=4)
    twodelta.open(path, "a", unassigned=5).close()
    assert twodelta.open(path).unassigned == 5


# Which sample


@pytest.mark.parametrize("kind", [np.array, list, iter])
def test_the_index_of_columns_and_weights_holds_sample_numbers(kind):
    plans = [PLAN, OTHER, PLAN]
    with twodelta.open("a.bendl", "w") as out:
        for index in [2, 0, 1], [5, 3, 4], [0, 1, 2]:
            values = pandas().DataFrame({"step": [30, 10, 20], "weight": [3.0, 1.0, 2.0]}, index)
            out.write_many(kind(plans), columns=values[["step"]], weights=values["weight"])
        for given in {"columns": values[["step"]][::-1]}, {"weights": values["weight"][::-1]}:
            with pytest.raises(PlanError, match=r"numbers of the samples.*to_numpy\(\)"):
                out.write_many(kind(plans), **{"columns": {"step": 0}, "weights": 1} | given)
    with twodelta.open("a.bendl") as stored:
        assert stored.columns["step"].tolist() == [10, 20, 30, 10, 20, 30, 30, 10, 20]
        assert stored.weights.tolist() == [1, 2, 3, 1, 2, 3, 3, 1, 2]
