"""Asking a graph whether a plan's nodes are in its order. A wrong order scatters the districts."""

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._matching.counting import count_cuts, sizes_of_labels

FEWEST_NODES_CHECKED = 50


def count_cut_edges(plan: Labels, graph: DualGraph) -> int:
    return count_cuts(plan, graph.edges)


def is_scattered(plan: Labels, graph: DualGraph, unassigned: int | None) -> bool:
    """Whether it cuts a good part of what chance would, and its districts lie in many pieces.

    The first alone is true of sound plans with small districts.
    """
    if len(graph) < FEWEST_NODES_CHECKED:
        return False
    edges, assigned = graph.edges, plan
    if unassigned is not None and unassigned in plan:  # which may well be scattered, as water is
        edges, assigned = edges[(plan[edges] != unassigned).all(axis=1)], plan[plan != unassigned]
    if not len(edges):
        return False
    shares = sizes_of_labels(assigned)[1] / len(assigned)
    if count_cuts(plan, edges) <= (1 - shares.dot(shares)) * len(edges) / 4:
        return False
    made_by_cuts = _n_pieces(len(plan), _uncut(plan, edges)) - _n_pieces(len(plan), edges)
    return made_by_cuts >= 2 * len(shares)


def fits_better(one: Labels, other: Labels, graph: DualGraph) -> bool:
    """Whether one reading of a plan cuts fewer edges and lies in fewer pieces than another.

    That tells an order that moves too few nodes to scatter it.
    """
    if len(graph) < FEWEST_NODES_CHECKED or one is other:
        return False
    if count_cut_edges(one, graph) >= count_cut_edges(other, graph):
        return False
    return _n_pieces_of(one, graph) < _n_pieces_of(other, graph)


def _n_pieces_of(plan: Labels, graph: DualGraph) -> int:
    return _n_pieces(len(plan), _uncut(plan, graph.edges))


def _uncut(plan: Labels, edges: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray(edges[plan[edges[:, 0]] == plan[edges[:, 1]]])


def _n_pieces(n_nodes: int, edges: NDArray[np.int64]) -> int:
    """Connected ones. Each round joins every piece to its lowest neighbour."""
    roots = np.arange(n_nodes)
    while True:
        edges = edges[edges[:, 0] != edges[:, 1]]
        if not len(edges):
            return int(np.count_nonzero(roots == np.arange(n_nodes)))
        np.minimum.at(roots, edges.max(axis=1), edges.min(axis=1))
        while not np.array_equal(roots[roots], roots):
            roots = roots[roots]
        edges = roots[edges]
