"""Small runs of the real GerryChain, and what their partitions say by original node id."""

import random

import pytest

gerrychain = pytest.importorskip("gerrychain")

import networkx as nx  # noqa: E402
from gerrychain.constraints import single_flip_contiguous  # noqa: E402
from gerrychain.proposals import ReCom, propose_random_flip  # noqa: E402
from gerrychain.updaters import Tally  # noqa: E402

SIDE = 8
UPDATERS = {"pop": Tally("pop", alias="pop"), "cuts": lambda p: len(p["cut_edges"])}


def grid(id_of=lambda x, y: f"0{x}{y}", seed=0):
    """A grid whose nodes are stored in no useful order."""
    cells = [(x, y) for x in range(SIDE) for y in range(SIDE)]
    random.Random(seed).shuffle(cells)
    graph = nx.Graph()
    for x, y in cells:
        rim = (x in (0, SIDE - 1)) + (y in (0, SIDE - 1))
        geometry = {"area": 1, "boundary_node": rim > 0, "boundary_perim": rim}
        graph.add_node(id_of(x, y), x=x, pop=10 + y % 3, **geometry)
    for a, b in nx.grid_2d_graph(SIDE, SIDE).edges:
        graph.add_edge(id_of(*a), id_of(*b), shared_perim=1)
    return graph


def stripes(graph=None, labels=(1, 2, 3, 4)):
    """Its assignment is in another order than the graph, as `mapping` may be."""
    graph = graph or grid()
    assignment = {id_: labels[x // 2] for id_, x in reversed(list(graph.nodes(data="x")))}
    return gerrychain.Partition(graph, assignment, UPDATERS)


def chain(start=None, steps=40, proposal="recom", seed=0):
    """A third of its steps are rejected."""
    start = start or stripes()
    is_recom, ideal = proposal == "recom", sum(start["pop"].values()) / len(start)
    return gerrychain.MarkovChain(
        ReCom.district_pairs_mst("pop", ideal, 0.15) if is_recom else propose_random_flip,
        [] if is_recom else [single_flip_contiguous, lambda p: all(p.parts.values())],
        lambda partition, *, rng: rng.random() < 2 / 3,
        start,
        steps,
        rng=seed,
    )


def by_id(partition):
    original = partition.graph.original_nx_node_id_for_internal_node_id
    return {original(node): label for node, label in partition.assignment.items()}
