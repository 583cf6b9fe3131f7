"""Putting a source's nodes in a graph's order, and noticing when they are not."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._api.graph import Graph
from twodelta._formats import ids
from twodelta._formats.ensemble import Block, Ensemble
from twodelta._formats.options import Reading
from twodelta._frames.memory import Labels
from twodelta._model import assets
from twodelta._warn import warn
from twodelta.errors import FormatError


def align(plans: Ensemble, reading: Reading) -> None:
    graph, own = reading.graph, plans.graph
    if graph is None or graph is own:
        return
    if plans.ids is None:
        order = _from_sorted(graph) if reading.is_sorted else None
        plans.look_through(partial(_checked, name=plans.name, graph=graph, order=order))
    elif own and not reading.key and _is_renamed(own, graph):
        order = None
    else:
        gaps = reading.unassigned is not None
        order = ids.positions(plans.name, plans.ids, graph, reading.key, allow_gaps=gaps)
        if own and len(own) == len(graph) and not graph._has_edges(np.argsort(order)[own.edges]):
            _doubt_ids(plans, order, is_asked=bool(reading.key))
    if order is not None:
        permute(plans, order, reading.unassigned)
    plans.graph, plans.ids = graph, graph.ids


def permute(plans: Ensemble, order: NDArray[np.int64], unassigned: int | None = None) -> None:
    """New position i takes the label at `order[i]`, or `unassigned` where that is -1."""
    if np.array_equal(order, np.arange(len(order))):
        return
    gaps = np.flatnonzero(order < 0)

    def permuted(block: Block) -> Block:
        if block.rows.shape[1] != len(order) - len(gaps):
            raise FormatError(f"The plans of {plans.name} differ in length from its graph.")
        rows = block.rows.take(order, axis=1, mode="clip")
        rows[:, gaps] = unassigned or 0
        return block._replace(rows=rows)

    plans.pass_through(partial(map, permuted))
    plans.assets.pop(assets.PERMUTATION, None)  # it described the old order


def _is_renamed(own: Graph, graph: Graph) -> bool:
    is_alike = len(own) == len(graph) and graph._has_edges(own.edges)
    return is_alike and set(own.ids).isdisjoint(graph.ids)


def _doubt_ids(plans: Ensemble, order: NDArray[np.int64], *, is_asked: bool) -> None:
    """binary-ensemble numbers the nodes anew as it reorders, so equal ids may be unrelated."""
    message = f"The graph given has the ids of the one in {plans.name}, but other edges."
    is_unmoved = assets.PERMUTATION not in plans.assets and (np.diff(order) == 1).all()
    if not is_unmoved and not is_asked:
        raise FormatError(
            f"{message} Name the column that holds the bundle's ids with key= or --key; "
            "'id' joins on the ids all the same."
        )
    warn(message)


def _from_sorted(graph: Graph) -> NDArray[np.int64]:
    """Each node's rank among the ids."""
    keys: Any = graph.ids
    try:
        return np.argsort(sorted(range(len(graph)), key=keys.__getitem__))
    except TypeError:
        raise FormatError("The graph's ids are of mixed types, so they cannot be sorted.") from None


def _checked(
    blocks: Iterator[Block], name: str, graph: Graph, order: NDArray[np.int64] | None
) -> Iterator[Block]:
    for index, block in enumerate(blocks):
        if block.rows.shape[1] != len(graph):
            raise FormatError(
                f"A plan of {name} has {block.rows.shape[1]:,} nodes, "
                f"but the graph has {len(graph):,}."
            )
        if index == 0:
            _judge_order(block.rows[0], name, graph, order)
        yield block


def _judge_order(stored: Labels, name: str, graph: Graph, order: NDArray[np.int64] | None) -> None:
    plan = stored if order is None else stored[order]
    if not _is_scattered(plan, graph):
        return
    advice = "Check that it was made on this graph, with the nodes in this order."
    if len(set(map(type, graph.ids))) == 1 and isinstance(graph.ids[0], int | str):
        other = stored[_from_sorted(graph)] if order is None else stored
        if not _is_scattered(other, graph):
            how = "sorted" if order is None else "file"
            advice = (
                f"It cuts {_is_cut(other, graph).sum():,} with node_order={how!r} "
                f"(--node-order {how})."
            )
    warn(
        f"The node order of {name} is probably wrong: its first plan has "
        f"{_is_cut(plan, graph).sum():,} cut edges out of {len(graph.edges):,}. {advice}"
    )


def _is_cut(plan: Labels, graph: Graph) -> NDArray[np.bool_]:
    is_cut: NDArray[np.bool_] = plan[graph.edges[:, 0]] != plan[graph.edges[:, 1]]
    return is_cut


def _is_scattered(plan: Labels, graph: Graph) -> bool:
    """Whether it cuts a good part of what chance would, and its districts lie in many pieces.

    The first alone is true of sound plans with small districts.
    """
    shares, is_cut = np.bincount(plan) / len(plan), _is_cut(plan, graph)
    if is_cut.sum() <= 0.25 * (1 - shares @ shares) * len(is_cut):
        return False
    made_by_cuts = _n_pieces(len(plan), graph.edges[~is_cut]) - _n_pieces(len(plan), graph.edges)
    return made_by_cuts >= 2 * int(np.count_nonzero(shares))


def _n_pieces(n_nodes: int, edges: NDArray[np.int64]) -> int:
    roots = np.arange(n_nodes)
    while len(edges := edges[edges[:, 0] != edges[:, 1]]):
        np.minimum.at(roots, edges.max(axis=1), edges.min(axis=1))
        while not np.array_equal(above := roots[roots], roots):
            roots = above
        edges = roots[edges]
    return int(np.count_nonzero(roots == np.arange(n_nodes)))
