"""Asking a graph whether a plan's nodes are in its order. A wrong order scatters the districts."""

import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph, inverse_of
from twodelta.errors import FormatError

FEWEST_NODES_CHECKED = 50


def ranks_of_ids(graph: DualGraph) -> NDArray[np.int64]:
    """Each node's place among the sorted ids."""
    ids: Any = graph.ids
    try:
        if all(map(operator.lt, ids, ids[1:])):  # as most are, and sorting is slow
            return np.arange(len(graph))
        return inverse_of(np.array(sorted(range(len(graph)), key=ids.__getitem__)))
    except TypeError:
        raise FormatError("The graph's ids are of mixed types, so they cannot be sorted.") from None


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
    uncut = (graph.edges[np.equal(*plan[graph.edges.T])] for plan in (one, other))
    return bool(operator.lt(*(_n_pieces(len(graph), edges) for edges in uncut)))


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
