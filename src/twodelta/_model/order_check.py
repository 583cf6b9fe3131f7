"""Noticing that plans known only by position are not in their graph's node order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import Labels
from twodelta._model.graph import DualGraph
from twodelta._warn import warn
from twodelta.errors import FormatError


def ranks_of_ids(graph: DualGraph) -> NDArray[np.int64]:
    """Each node's place among the sorted ids."""
    ids: Any = graph.ids
    try:
        return np.argsort(sorted(range(len(graph)), key=lambda node: ids[node]))
    except TypeError:
        raise FormatError("The graph's ids are of mixed types, so they cannot be sorted.") from None


def warn_if_scattered(name: str, stored: Labels, graph: DualGraph, *, is_sorted: bool) -> None:
    """`stored` is a source's first plan as the file has it."""
    plan = stored[ranks_of_ids(graph)] if is_sorted else stored
    if not is_scattered(plan, graph):
        return
    advice = "Check that it was made on this graph, with the nodes in this order."
    can_sort = len(set(map(type, graph.ids))) == 1 and isinstance(graph.ids[0], int | str)
    if can_sort:
        other_order = "file" if is_sorted else "sorted"
        other = stored if is_sorted else stored[ranks_of_ids(graph)]
        if not is_scattered(other, graph):
            advice = (
                f"It cuts {count_cut_edges(other, graph):,} with node_order={other_order!r} "
                f"(--node-order {other_order})."
            )
    warn(
        f"The node order of {name} is probably wrong: its first plan has "
        f"{count_cut_edges(plan, graph):,} cut edges out of {len(graph.edges):,}. {advice}"
    )


def count_cut_edges(districts: NDArray[Any], graph: DualGraph) -> int:
    return int(np.count_nonzero(_is_cut(districts, graph)))


def _is_cut(plan: NDArray[Any], graph: DualGraph) -> NDArray[np.bool_]:
    is_cut: NDArray[np.bool_] = plan[graph.edges[:, 0]] != plan[graph.edges[:, 1]]
    return is_cut


def is_scattered(plan: Labels, graph: DualGraph) -> bool:
    """Whether it cuts a good part of what chance would, and its districts lie in many pieces.

    The first alone is true of sound plans with small districts.
    """
    shares, is_cut = np.bincount(plan) / len(plan), _is_cut(plan, graph)
    n_cut_by_chance = (1 - shares @ shares) * len(is_cut)
    if is_cut.sum() <= n_cut_by_chance / 4:
        return False
    made_by_cuts = _n_pieces(len(plan), graph.edges[~is_cut]) - _n_pieces(len(plan), graph.edges)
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
