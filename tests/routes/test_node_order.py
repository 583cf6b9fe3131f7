"""Which node is which, on every route that reads plans beside a graph."""

import json
from pathlib import Path

import numpy as np
import pytest
from routes.board import (
    BY_SORTED_ID,
    IDS,
    SCORES,
    SHUFFLE,
    N,
    bands,
    by_id,
    cuts,
    graph,
    json_lines,
    pops,
    saved,
    scored_pops,
    shapes,
)

import twodelta
from twodelta import scores

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

PLANS = bands(5)
BACKWARDS = range(N)[::-1]  # an order in which the plans are still in one piece, but wrong
GEOIDS = [f"g{i}" for i in range(N)]


def converted(path, **options):
    twodelta.convert(path, "new.bendl", **options)
    return scored_pops("new.bendl")


def repaired(path, **options):
    twodelta.repair(path, "new.bendl", **options)
    return scored_pops("new.bendl")


def replayed(path, **options):
    replay = pytest.importorskip("twodelta.gerrychain", exc_type=ImportError).replay
    return pops([partition.assignment_vector for partition in replay(path, **options)])


def lazily(path, **options):
    pytest.importorskip("dask.array")
    return pops(scores.dask_array(path, chunk_size=2, **options).compute(scheduler="sync"))


def dissolved(path, **options):
    pytest.importorskip("geopandas")
    each = (scores.dissolve(path, shapes(), scores=SCORES, sample=i, **options) for i in range(5))
    return [districts["pop"].tolist() for districts in each]


def loaded(path, **options):
    return pops(twodelta.load(path, **options))


ROUTES = [loaded, converted, scored_pops, replayed, repaired, lazily, dissolved]


@pytest.mark.parametrize("route", ROUTES)
def test_a_chain_by_sorted_id_is_refused_with_the_reading_that_fits(route):
    path = saved("sorted.ben", PLANS[:, BY_SORTED_ID])
    with pytest.raises(ValueError, match=f"It cuts {cuts(PLANS)[0]} with node_order='sorted'"):
        route(path, graph="graph.json")
    assert route(path, graph="graph.json", node_order="sorted") == pops(PLANS)


@pytest.mark.parametrize("route", ROUTES)
def test_a_scattered_chain_is_refused_unless_its_order_is_stated(route):
    path = saved("scattered.ben", scattered := PLANS[:, SHUFFLE])
    with pytest.raises(ValueError, match="state its order with node_order='file'"):
        route(path, graph="graph.json")
    assert route(path, graph="graph.json", node_order="file") == pops(scattered)


NEARLY = np.array([*range(3), 60, *range(4, 60), 3, *range(61, N)])  # two far nodes trade places


@pytest.mark.parametrize("route", ROUTES[:-1])
def test_an_order_that_moves_too_few_nodes_to_scatter_a_plan_is_refused_too(route):
    path, board = saved("sorted.ben", PLANS[:, NEARLY]), graph(ids=NEARLY.tolist())
    with pytest.raises(ValueError, match=f"It cuts {cuts(PLANS)[0]} with node_order='sorted'"):
        route(path, graph=board)
    assert route(path, graph=board, node_order="sorted") == pops(PLANS)
    assert loaded(saved("listed.ben", PLANS), graph=board) == pops(PLANS)


@pytest.mark.parametrize("kind", [int, str])
def test_keys_and_indexes_that_could_be_ids_or_positions_are_right_or_refused(kind):
    pandas = pytest.importorskip("pandas")
    ids = list(map(kind, NEARLY.tolist()))
    board, series = graph(ids=ids), pandas.Series(PLANS[0, NEARLY])
    with pytest.raises(ValueError, match="if its keys are positions"):
        scored_pops(by_id(PLANS[0], range(N)), graph=board)
    with pytest.raises(ValueError, match="rename_axis" if kind is str else "'sorted'"):
        scored_pops(series, graph=board)
    for plan in by_id(PLANS[0], ids), series.rename_axis("id"):
        assert scored_pops(plan, graph=board) == pops(PLANS[0])


@pytest.mark.parametrize("node_order", [None, "file", "sorted"])
def test_runs_in_two_orders_are_refused_as_a_list_and_as_their_join(node_order, command):
    runs = [saved("listed.ben", PLANS), saved("sorted.ben", PLANS[:, BY_SORTED_ID])]
    twodelta.convert(runs, "both.bendl")
    for source in runs, "both.bendl":
        with pytest.raises(twodelta.FormatError, match=r"(sorted.ben|run 1 of both.bendl) seem"):
            twodelta.load(source, graph=graph(), node_order=node_order)
    flag = f"--node-order {node_order}" if node_order else ""
    done = command(f"bundle add both.bendl graph.json --name graph.json {flag}")
    assert "run 1 of both.bendl seem" in done.err


@pytest.mark.parametrize("node_order", [None, "sorted"])
def test_a_reader_that_is_written_is_joined_on_id(backwards, node_order):
    with (
        twodelta.open(backwards) as plans,
        twodelta.open("new.bendl", "w", graph=graph(), node_order=node_order) as out,
    ):
        out.write_many(plans)
    assert twodelta.load("new.bendl").tolist() == PLANS.tolist()


def test_a_cluster_checks_the_order_too(client_in_process):
    path = saved("sorted.ben", PLANS[:, BY_SORTED_ID])
    options = {"graph": graph(), "client": client_in_process}
    with pytest.raises(ValueError, match="with node_order='sorted'"):
        scored_pops(path, **options)
    assert scored_pops(path, node_order="sorted", **options) == pops(PLANS)


def test_a_drawn_map_checks_the_order_too():
    pytest.importorskip("geopandas")
    pytest.importorskip("matplotlib")
    with pytest.raises(ValueError, match="with node_order='sorted'"):
        twodelta.plots.plan_map(PLANS[0, BY_SORTED_ID], shapes(), graph=graph())


@pytest.mark.parametrize(
    "arguments",
    [
        "convert sorted.ben new.bendl --graph graph.json",
        "repair sorted.ben new.bendl --graph graph.json",
        "bundle create sorted.ben new.bendl --graph graph.json",
        "bundle add new.bendl graph.json",
    ],
)
def test_the_commands_name_the_flag_that_fits(command, arguments):
    saved("new.bendl" if "add" in arguments else "sorted.ben", PLANS[:, BY_SORTED_ID])
    done = command(arguments)
    assert done.status == 1
    assert "with --node-order sorted" in done.err
    assert command(f"{arguments} --node-order sorted").status == 0
    assert scored_pops("new.bendl") == pops(PLANS)


def test_keys_that_are_positions_are_named_as_the_cause():
    dump = json_lines("dump.jsonl", [by_id(PLANS[0], range(N))])
    with pytest.raises(ValueError, match="if its keys are positions"):
        scored_pops(dump, graph=graph(ids=SHUFFLE.tolist()))


def reference_as_scored(sources, reference, **options):
    table = twodelta.score(sources, SCORES, references={"old": reference}, **options)
    return table.references["old"]["pop"].tolist()


def reference_as_stored(sources, reference, **options):
    twodelta.convert(sources, "new.bendl", references={"old": reference}, **options)
    return twodelta.score("new.bendl", SCORES).references["old"]["pop"].tolist()


@pytest.fixture(params=[reference_as_scored, reference_as_stored])
def reference_pops(request):
    return request.param


def test_a_reference_states_its_own_order(reference_pops):
    path, plan = saved("run.ben", PLANS), PLANS[4, BY_SORTED_ID]
    with pytest.raises(ValueError, match=r"'old'.* scores.Reference\(plan, node_order='sorted'\)"):
        reference_pops(path, plan, graph=graph())
    stated = scores.Reference(plan, node_order="sorted")
    assert reference_pops(path, stated, graph=graph()) == pops(PLANS[4])


def test_the_command_states_the_order_of_a_reference(command):
    pytest.importorskip("pyarrow")
    saved("run.bendl", PLANS, graph=graph())
    saved("old.ben", PLANS[4:, BY_SORTED_ID])
    for call in "convert run.bendl new.bendl", "score run.bendl -s pop=tally:pop -o new.parquet":
        assert "--reference-order sorted" in command(f"{call} -r old.ben").err
        assert command(f"{call} -r old.ben --reference-order sorted").status == 0
    for table in twodelta.score("new.bendl", SCORES), scores.Table.load("new.parquet"):
        assert table.references["old"]["pop"].tolist() == pops(PLANS[4])


@pytest.mark.parametrize("node_order", [None, "sorted"])
def test_a_reference_with_wrong_ids_is_named_and_never_read_by_position(reference_pops, node_order):
    path = saved("run.ben", PLANS[:, BY_SORTED_ID] if node_order else PLANS)
    with pytest.raises(twodelta.PlanError, match="reference 'old'"):
        reference_pops(path, by_id(PLANS[4], sorted(IDS)), graph=graph(), node_order=node_order)


def test_a_reference_beside_a_chain_by_sorted_id_may_be_in_the_graphs_order(reference_pops):
    path = saved("sorted.ben", PLANS[:, BY_SORTED_ID])
    assert reference_pops(path, PLANS[4], graph=graph(), node_order="sorted") == pops(PLANS[4])


# Beside files whose nodes have moved


@pytest.fixture
def moved():
    return saved("moved.bendl", PLANS, graph=graph(), reorder="rcm")


@pytest.fixture
def backwards():
    return saved("backwards.bendl", PLANS[:, BACKWARDS], graph=graph(BACKWARDS))


@pytest.fixture
def table_backwards():
    rows = [f"{IDS[node]},{PLANS[0, node]}\n" for node in BACKWARDS]
    Path("plan.csv").write_text("id,district\n" + "".join(rows))
    return "plan.csv"


@pytest.mark.parametrize("route", [loaded, converted, scored_pops, lazily])
@pytest.mark.parametrize("step", [1, -1])
def test_bare_positions_beside_a_reordered_file_need_their_graph(moved, route, step):
    sources = [moved, saved("bare.ben", PLANS)][::step]
    with pytest.raises(ValueError, match=r"moved\.bendl were reordered.* graph="):
        route(sources)
    assert route(sources, graph=graph()) == pops(PLANS) * 2


@pytest.mark.parametrize("place", range(3))
@pytest.mark.parametrize("bare", ["bare.ben", PLANS, PLANS.tolist()], ids=["ben", "array", "lists"])
def test_bare_positions_among_runs_in_two_orders_need_their_graph(backwards, bare, place):
    saved("bare.ben", PLANS)
    sources = [backwards, saved("run.bendl", PLANS, graph=graph())]
    sources.insert(place, bare)
    with pytest.raises(ValueError, match=r"either order.* graph="):
        scored_pops(sources)
    assert scored_pops(sources, graph=graph()) == pops(PLANS) * 3


def test_a_bare_reference_needs_its_graph_too(reference_pops, moved, backwards, table_backwards):
    plain = saved("run.bendl", PLANS, graph=graph())
    for sources in moved, [backwards, plain], [table_backwards, moved]:
        with pytest.raises(ValueError, match=r"either order.* graph="):
            reference_pops(sources, PLANS[4])
    assert reference_pops([backwards, moved], PLANS[4], graph=graph()) == pops(PLANS[4])


def test_a_reference_with_a_graph_of_its_own_is_in_no_doubt(moved, backwards):
    own = scores.Reference(PLANS[4], graph=graph())
    assert reference_as_scored([moved, backwards], own) == pops(PLANS[4])


def test_a_join_remembers_that_its_nodes_were_reordered(moved, table_backwards):
    twodelta.convert([table_backwards, moved], "both.bendl")
    with pytest.raises(ValueError, match=r"both\.bendl were reordered"):
        scored_pops(["both.bendl", PLANS])


@pytest.mark.parametrize("n_tables", [1, 18])
def test_a_later_graph_and_not_a_tables_rows_gives_the_order(table_backwards, n_tables):
    later = [saved("bare.ben", PLANS), saved("run.bendl", PLANS, graph=graph())]
    sources = [table_backwards] * n_tables + later
    expected = np.vstack([PLANS[[0] * n_tables], PLANS, PLANS])
    assert twodelta.load(sources).tolist() == expected.tolist()
    assert scored_pops(sources) == pops(expected)
    assert reference_as_scored(sources, PLANS[4]) == pops(PLANS[4])


def test_so_it_does_on_a_cluster(table_backwards, client_in_process):
    sources = [table_backwards, saved("bare.ben", PLANS), saved("run.bendl", PLANS, graph=graph())]
    assert scored_pops(sources, client=client_in_process) == pops([PLANS[0], *PLANS, *PLANS])


def test_lists_of_labels_are_not_taken_to_be_in_the_order_of_a_tables_rows(table_backwards):
    with pytest.raises(ValueError, match="does not name its nodes"):
        twodelta.load([table_backwards, PLANS.tolist()])


def test_a_run_with_ids_is_checked_by_the_graph_of_a_later_one():
    sources = [[by_id(PLANS[0, SHUFFLE])], saved("run.bendl", PLANS, graph=graph())]
    with pytest.raises(ValueError, match="another order"):
        scored_pops(sources)


def test_a_first_run_may_leave_out_nodes_that_a_later_graph_has():
    plan = by_id(PLANS[0])
    del plan[IDS[0]]
    sources = [[plan], saved("run.bendl", PLANS, graph=graph(), unassigned=0)]
    assert twodelta.load(sources, unassigned=0)[0].tolist() == [0, *PLANS[0, 1:]]


@pytest.mark.parametrize("step", [1, -1])
def test_old_ids_beside_a_renumbered_file_are_refused_until_they_are_settled(peer, step):
    numbered = graph(ids=range(N))
    neighbours = twodelta.Graph.load(numbered).to_networkx()
    adjacency = pytest.importorskip("networkx").adjacency_data(neighbours)
    saved("first.bendl", PLANS, graph=adjacency)
    peer.relabel_bundle("first.bendl", out_file="new.bendl", sort="rcm")
    with twodelta.open("new.bendl") as plans:
        renumbered, first_place = plans[:], [GEOIDS.index(g) for g in plans.graph["GEOID"]]
    assert first_place != list(range(N))

    def beside(plan, **options):
        return twodelta.load(["new.bendl", [plan]][::step], **options)[[-1, 0][step < 0]].tolist()

    with pytest.raises(ValueError, match=r"numbered anew.* key='id'"):
        beside(by_id(PLANS[0], range(N)))
    assert beside(by_id(PLANS[0], GEOIDS)) == PLANS[0, first_place].tolist()
    assert beside(by_id(renumbered[0], range(N)), key="id") == renumbered[0].tolist()


# A graph in place of the stored one


@pytest.mark.parametrize("suffix", ["bendl", "tda"])
def test_repair_joins_a_replacing_graph_on_id(suffix):
    path = saved(f"run.{suffix}", PLANS, graph=graph(), reorder="rcm")
    twodelta.repair(path, f"new.{suffix}", graph=graph(BACKWARDS))
    assert scored_pops(f"new.{suffix}") == pops(PLANS)


def test_bundle_add_joins_a_replacing_graph_on_id(command, moved):
    Path("new.json").write_text(json.dumps(graph(BACKWARDS, pop=[1] * N)))
    assert command(f"bundle add {moved} new.json --name graph.json --force").status == 0
    assert scored_pops(moved) == [np.bincount(plan)[1:].tolist() for plan in PLANS]


def test_a_replacing_graph_with_other_ids_is_refused(command, moved):
    Path("new.json").write_text(json.dumps(graph(ids=[f"x{i}" for i in range(N)])))
    with pytest.raises(ValueError, match="64 of the 64 ids"):
        twodelta.repair(moved, "new.bendl", graph="new.json")
    done = command(f"bundle add {moved} new.json --name graph.json --force")
    assert "64 of the 64 ids" in done.err
    assert scored_pops(moved) == pops(PLANS)


@pytest.mark.parametrize(("by", "units"), [("ahead", range(N)), ("behind", BACKWARDS)])
def test_by_uses_the_column_that_it_names(moved, by, units):
    halves = [{"id": i, "ahead": IDS[i // 2], "behind": IDS[~(i // 2)]} for i in range(2 * N)]
    found = twodelta.load(moved, onto={"nodes": halves, "links": []}, by=by)
    assert found.tolist() == PLANS[:, units].repeat(2, axis=1).tolist()


def test_co_occurrence_takes_ids_beside_a_graph_and_positions_without(moved):
    expected = [(PLANS[:, [20]] == PLANS).mean(axis=0).tolist()]
    assert scores.co_occurrence(moved, [IDS[20]], graph=graph()).tolist() == expected
    assert scores.co_occurrence(PLANS, [20]).tolist() == expected
    with pytest.raises((KeyError, ValueError), match="20"):
        scores.co_occurrence(moved, [20])
