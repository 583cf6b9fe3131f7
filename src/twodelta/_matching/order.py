"""Asking a graph whether a plan's nodes are in its order. A wrong order scatters the districts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta.errors import FormatError

FEWEST_NODES_CHECKED = 50


def ranks_of_ids(graph: DualGraph) -> NDArray[np.int64]:
    """Each node's place among the sorted ids."""
    ids: Any = graph.ids
    try:
        return np.argsort(sorted(range(len(graph)), key=lambda node: ids[node]))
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
