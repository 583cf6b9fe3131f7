"""Asking a graph whether a plan's nodes are in its order. A wrong order scatters the districts."""

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph

FEWEST_NODES_CHECKED = 50


def count_cut_edges(plan: Labels, graph: DualGraph) -> int:
    return int(np.count_nonzero(plan[graph.edges[:, 0]] != plan[graph.edges[:, 1]]))


def is_scattered(plan: Labels, graph: DualGraph, unassigned: int | None) -> bool:
    """Whether it cuts a good part of what chance would, and its districts lie in many pieces.

    The first alone is true of sound plans with small districts.
    """
    if len(graph) < FEWEST_NODES_CHECKED:
        return False
    edges, assigned = graph.edges, plan
    if unassigned is not None:  # which may well be scattered, as water is
        edges, assigned = edges[(plan[edges] != unassigned).all(axis=1)], plan[plan != unassigned]
    if not len(edges):
        return False
    shares, is_cut = np.bincount(assigned) / len(assigned), plan[edges[:, 0]] != plan[edges[:, 1]]
    if is_cut.sum() <= (1 - shares @ shares) * len(edges) / 4:
        return False
    made_by_cuts = _n_pieces(len(plan), edges[~is_cut]) - _n_pieces(len(plan), edges)
    return made_by_cuts >= 2 * int(np.count_nonzero(shares))


def fits_better(one: Labels, other: Labels, graph: DualGraph) -> bool:
    """Whether one reading of a plan cuts fewer edges and lies in fewer pieces than another.

    That tells an order that moves too few nodes to scatter it.
    """
    if len(graph) < FEWEST_NODES_CHECKED:
        return False
    if count_cut_edges(one, graph) >= count_cut_edges(other, graph):
        return False
    return _n_pieces_of(one, graph) < _n_pieces_of(other, graph)


def _n_pieces_of(plan: Labels, graph: DualGraph) -> int:
    edges = graph.edges
    return _n_pieces(len(plan), edges[plan[edges[:, 0]] == plan[edges[:, 1]]])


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
