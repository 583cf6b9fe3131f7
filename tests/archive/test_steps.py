"""Any plans come back exactly, in few bytes if they suit the graph and in no more than a .ben's."""

import io

import networkx as nx
import numpy as np
import pytest
from archive import maps, slow_decoder
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import twodelta
from twodelta import _core

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

LATTICE = maps.lattice()
N = len(LATTICE)
ORDER = np.random.default_rng(1).permutation(N).tolist()


def with_edges(edges):
    graph = nx.empty_graph(N)
    graph.add_edges_from(edges)
    return graph


GRAPHS = {
    "right": LATTICE,
    "wrong order": with_edges((ORDER[u], ORDER[v]) for u, v in LATTICE.edges),
    "no edges": with_edges([]),
    "hub": with_edges((7, node) for node in range(N)),
    "hub and lattice": with_edges([*LATTICE.edges, *((7, node) for node in range(N))]),
    "missing edges": with_edges(list(LATTICE.edges)[::2]),
    "complete": nx.complete_graph(N),
}


def size_of_steps(plans, graph):
    return len(maps.archived(plans, graph)) - len(maps.archived(plans[:1], graph))


def size_as_ben(plans):
    twodelta.save(file := io.BytesIO(), plans)
    return len(file.getvalue())


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("kind", [*maps.STEPS, "all"])
def test_plans_come_back_from_both_decoders_and_take_no_more_than_a_ben(kind, graph):
    plans = maps.plans_on(LATTICE, 30, list(maps.STEPS) if kind == "all" else [kind])
    content = maps.archived(plans, GRAPHS[graph])
    assert np.array_equal(maps.loaded(content), plans)
    assert slow_decoder.read(content).plans() == plans.tolist()
    assert size_of_steps(plans, GRAPHS[graph]) <= 1.03 * size_as_ben(plans) + 64


@pytest.mark.parametrize(
    ("kind", "expected", "most_bytes"),
    [
        ("two_districts", (0, False), 6),
        ("flip", (1, False), 1.2),
        ("thinned", (2, False), 11),
        ("descendant", (2, False), 10),
        ("independent", (2, False), 20),
        ("renamed", (0, True), 5),
        ("renamed", (1, True), 5),
    ],
)
def test_each_sampler_gets_its_kind_of_step(kind, expected, most_bytes):
    plans = maps.plans_on(LATTICE, 200, [kind])
    steps = slow_decoder.read(maps.archived(plans, LATTICE)).steps
    assert sum((step.kind, step.is_renamed) == expected for step in steps) > 30
    assert size_of_steps(plans, LATTICE) < most_bytes * len(plans)


def test_the_model_is_given_up_for_plans_that_it_does_not_suit_and_then_tried_again():
    graph = maps.lattice(30)
    noise = maps.plans_on(graph, 150, ["noise", "noise_in_two"])
    wrong_order = np.sort(noise, axis=1)[:, np.argsort(np.arange(900) % 7, kind="stable")]
    stripes = np.sort(noise, axis=1)
    plans = np.concatenate([stripes, wrong_order, noise[:20], maps.plans_on(graph, 150)])
    shuffled = nx.empty_graph(900)
    order = np.random.default_rng(0).permutation(900).tolist()
    shuffled.add_edges_from((order[u], order[v]) for u, v in graph.edges)
    kinds = {}
    for name, each in ("right", graph), ("wrong", shuffled):
        archive = slow_decoder.read(maps.archived(plans, each))
        assert archive.plans() == plans.tolist()
        kinds[name] = [step.kind for step in archive.steps]
    assert {3, 4} <= set(kinds["wrong"])
    assert set(kinds["right"][-50:]) <= {0, 1}


@st.composite
def graphs_and_plans(draw):
    n_nodes = draw(st.integers(1, 24))
    nodes = st.integers(0, n_nodes - 1)
    graph = nx.empty_graph(n_nodes)
    graph.add_edges_from(draw(st.lists(st.tuples(nodes, nodes), max_size=60)))
    labels = st.sampled_from([0, 1, 2, 3, 999, 65535])
    plans = [draw(arrays(np.uint16, n_nodes, elements=labels))]
    for moved in draw(st.lists(st.dictionaries(nodes, labels), max_size=15)):
        plans.append(plans[-1].copy())
        plans[-1][list(moved)] = list(moved.values())
    return graph, np.array(plans)


@given(graphs_and_plans())
def test_any_plans_on_any_graph_come_back(case):
    graph, plans = case
    content = maps.archived(plans, graph)
    assert np.array_equal(maps.loaded(content), plans)
    assert slow_decoder.read(content).plans() == plans.tolist()


@pytest.mark.parametrize("seed", range(20))
def test_long_mixtures_come_back(seed):
    graph = maps.lattice(5 + seed % 9, diagonals=seed % 3 / 2, seed=seed)
    kinds = np.random.default_rng(seed).choice(list(maps.STEPS), 4).tolist()
    plans = maps.plans_on(graph, 250, kinds, n_districts=2 + seed, seed=seed)
    assert np.array_equal(maps.loaded(maps.archived(plans, graph)), plans)


@pytest.mark.parametrize("n_districts", [9, 1100])
def test_steps_of_every_kind_follow_one_another_on_a_larger_graph(n_districts):
    """It has over 64 groups of 64 nodes, and perhaps more districts than have their own record."""
    graph = maps.lattice(65)
    plans = maps.plans_on(graph, 40, ["flip"] * 3 + ["two_districts", "noise_in_two"], n_districts)
    content = maps.archived(plans, graph)
    assert np.array_equal(maps.loaded(content), plans)
    assert slow_decoder.read(content).plans() == plans.tolist()


@pytest.mark.parametrize("n_districts", [4, 150])
def test_whole_plans_of_large_and_of_small_districts_come_back(n_districts):
    """A carved district is cleared away by a pass over all the nodes, unless it is small."""
    graph = maps.lattice(65)
    plans = maps.plans_on(graph, 10, ["independent", "descendant"], n_districts)
    content = maps.archived(plans, graph)
    archive = slow_decoder.read(content)
    assert sum(step.kind == 2 for step in archive.steps) > 5
    assert archive.plans() == maps.loaded(content).tolist() == plans.tolist()


def test_every_label_can_be_a_district():
    rng, graph = np.random.default_rng(0), twodelta.Graph.load(nx.star_graph(65_599))
    plans = np.array([rng.permutation(65_600) % 65_536 for _ in range(3)])
    plans = np.concatenate([plans, plans[:1, ::-1], np.zeros((1, 65_600), int)])
    content = maps.archived(plans, graph)
    assert np.array_equal(maps.loaded(content), plans)
    assert size_of_steps(plans, graph) < size_as_ben(plans)


def test_a_hub_is_not_visited_for_every_district():
    """Without the limit on a step's work, this would take about 10^9 visits."""
    n_nodes = 40_000
    graph, plan = nx.star_graph(n_nodes - 1), np.arange(n_nodes)
    graph = nx.relabel_nodes(graph, {0: n_nodes})  # the hub, which is carved last
    hub_last = nx.Graph()
    hub_last.add_nodes_from(sorted(graph))
    hub_last.add_edges_from(graph.edges)
    content = maps.archived([plan], hub_last)
    assert [step.kind for step in slow_decoder.read(content).steps] == [4]
    assert np.array_equal(maps.loaded(content), [plan])


def test_runs_and_counts_too_long_for_a_frame_come_back(tmp_path):
    first = np.repeat([1, 2], 70_000)
    second = np.repeat([1, 2], [69_000, 71_000])
    with twodelta.open(tmp_path / "a.tda", "w", graph=nx.path_graph(140_000)) as out:
        out.write_many([first, second])
        out.repeat(200_000)
        out.write(first)
    with twodelta.open(tmp_path / "a.tda") as reader:
        assert [step.count for step in reader.steps()] == [1, 200_001, 1]
        assert np.array_equal(reader[[0, 65_536, 200_001, -1]], [first, second, second, first])


def test_the_bytes_do_not_depend_on_how_the_plans_were_written(tmp_path, grid, long_plans):
    mixed = maps.plans_on(LATTICE, 300, list(maps.STEPS))
    plans = np.concatenate([mixed, long_plans, mixed])
    expected, path = maps.archived(plans, grid), tmp_path / "a.tda"
    assert len(slow_decoder.read(maps.archived(mixed, grid)).steps) > 200
    for threads in 2, 5:
        assert maps.archived(plans, grid, threads=threads) == expected
    for threads, every in (1, 7), (3, 2500):
        with twodelta.open(path, "w", graph=grid, threads=threads) as out:
            out.write(plans[0])
            for i in range(1, len(plans)):
                moved = np.flatnonzero(plans[i] != plans[i - 1])[::-1]
                out.write_moves(moved, plans[i][moved])
                if i % every == 0:
                    out.flush()
        assert path.read_bytes() == expected
    twodelta.save(tmp_path / "a.ben", plans, variant="mkvchain")
    with twodelta.open(tmp_path / "a.ben") as reader:
        assert maps.archived(reader, grid) == expected


def test_every_instruction_set_gives_the_same_bytes(simd):
    plans = maps.plans_on(LATTICE, 300, list(maps.STEPS))
    content = maps.archived(plans, LATTICE)
    assert np.array_equal(maps.loaded(content), plans)
    _core.use_simd("none")
    assert maps.archived(plans, LATTICE) == content


def test_moves_are_taken_as_given(tmp_path):
    with twodelta.open(tmp_path / "a.tda", "w", graph=nx.path_graph(400)) as out:
        out.write([1] * 400)
        out.write_moves([3, 0, 3], [9, 2, 2])  # the last mention counts
        out.write_moves([3, 3], [7, 2])  # and so nothing moves
        out.write_moves([], [])
        with pytest.raises(twodelta.PlanError, match="no node 400"):
            out.write_moves([1, 400], 5)
        with pytest.raises(twodelta.PlanError, match="Node 2 has label -1"):
            out.write_moves([1, 2], [5, -1])
        out.write_moves(range(1, 400), np.int8(4))
    expected = [[1] * 400, *[[2, 1, 1, 2] + [1] * 396] * 3, [2] + [4] * 399]
    assert twodelta.load(tmp_path / "a.tda").tolist() == expected
    assert twodelta.verify(tmp_path / "a.tda").n_frames == 3
