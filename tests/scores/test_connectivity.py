"""Connected parts, on graphs that take each way of counting them, against NetworkX."""

import numpy as np
import pytest

import twodelta
from twodelta import scores

networkx = pytest.importorskip("networkx")

GRAPHS = {
    "a grid": lambda: networkx.grid_2d_graph(25, 25),
    "many neighbours": lambda: networkx.gnp_random_graph(150, 0.1, seed=1),
    "islands": lambda: networkx.gnp_random_graph(400, 0.004, seed=2),
    "two hubs": lambda: networkx.complete_bipartite_graph(8, 200),
    "loops": lambda: networkx.Graph([(0, 0), (0, 1), (2, 2), (2, 3), (3, 1), (4, 4)]),
}


def parts_in(network, plan, labels):
    return [
        networkx.number_connected_components(network.subgraph(np.flatnonzero(plan == label)))
        for label in labels
    ]


def check(network, plans, labels, **options):
    wanted = {"parts": scores.Components(), "whole": scores.Contiguous()}
    table = twodelta.score(plans, wanted, graph=network, node_order="file", **options)
    expected = [parts_in(network, plan, labels) for plan in plans]
    assert table["parts"].tolist() == expected
    assert table["whole"].tolist() == [max(parts) <= 1 for parts in expected]


@pytest.mark.parametrize("unassigned", [None, 0])
@pytest.mark.parametrize("name", GRAPHS)
def test_districts_from_whole_to_shattered(simd, name, unassigned):
    network = networkx.convert_node_labels_to_integers(GRAPHS[name]())
    rng, n_nodes = np.random.default_rng(0), len(network)
    plans = [np.arange(n_nodes) * 4 // n_nodes]
    for share in np.geomspace(0.003, 1, 25):
        plan, pair = plans[-1].copy(), rng.choice(4, 2, replace=False)
        moved = np.isin(plan, pair) & (rng.random(n_nodes) < share)
        plan[moved] = rng.choice(pair, moved.sum())
        plans.append(plan)
    labels = [label for label in range(4) if label != unassigned]
    check(network, np.array([*plans, plans[0]]), labels, unassigned=unassigned)


@pytest.mark.parametrize("unassigned", [None, 0])
def test_one_node_at_a_time_joins_and_parts_districts(unassigned):
    network = networkx.convert_node_labels_to_integers(networkx.triangular_lattice_graph(4, 8))
    rng, plans = np.random.default_rng(0), [np.arange(len(network)) * 3 // len(network)]
    for _ in range(300):
        plans.append(plans[-1].copy())
        plans[-1][rng.integers(len(network))] = rng.integers(3)
    labels = [label for label in range(3) if label != unassigned]
    check(network, np.array(plans), labels, unassigned=unassigned)


@pytest.mark.parametrize("n_teeth", [62, 63, 64, 65, 130])
def test_a_comb_whose_teeth_are_all_reached_before_its_back(n_teeth):
    teeth, back = range(1, n_teeth + 1), range(n_teeth + 1, 2 * n_teeth + 1)
    network = networkx.star_graph(n_teeth)
    network.add_edges_from(zip(teeth, back, strict=True))
    networkx.add_path(network, back)
    plans = np.array([[0] + [1] * 2 * n_teeth] * 3)
    plans[1, back[30]] = 0
    plans[2, back] = 0
    check(network, plans, [0, 1])
