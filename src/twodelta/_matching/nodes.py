"""Which node is which. Whatever has ids is joined on them, and nothing falls back on position."""

import contextlib
import itertools
import weakref
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph, inverse_of
from twodelta._graph.ids import as_text, as_texts
from twodelta._matching.counting import counts_up
from twodelta._matching.ids import (
    are_alike,
    are_positions,
    columns_of_ids,
    texts_of,
    why_not_among,
)
from twodelta._matching.labels import LabelNames, is_gap, is_plain_numeral, plain_name
from twodelta._matching.order import (
    FEWEST_NODES_CHECKED,
    count_cut_edges,
    fits_better,
    is_scattered,
)
from twodelta._model.permutation import may_have_first_ids
from twodelta.errors import FormatError, OptionError

NODE_ORDERS = "file", "sorted"
Order: TypeAlias = NDArray[np.int64]  # where among a source's nodes each of the graph's is, or -1
_KEYS_AS_POSITIONS = (
    "GerryChain keys an assignment by position, not by id: if this was made from one, give the "
    "Partition itself, or its labels as a list in the order of the keys."
)


@dataclass(frozen=True)
class Nodes:
    """The graph that plans are matched to, and what the caller has said of how.

    `reordered_in` names a file that moved its nodes, or has them in another order than the other
    runs. That of bare positions is then unknown. It is None for a graph that the caller gave.
    """

    graph: DualGraph
    key: tuple[str, ...] = ()
    node_order: str | None = None
    reordered_in: str | None = None


def parse_key(key: str | Sequence[str] | None) -> tuple[str, ...]:
    return (key,) if isinstance(key, str) else tuple(key or ())


def parse_node_order(node_order: str | None) -> str | None:
    if node_order not in (None, *NODE_ORDERS):
        raise OptionError(f"node_order must be 'file' or 'sorted', not {node_order!r}.")
    return node_order


def match_nodes(
    nodes: Nodes,
    name: str,
    own: DualGraph | Sequence[Hashable] | None,
    first_plan: Labels | None = None,
    *,
    unassigned: int | None = None,
    may_lack: bool = False,
) -> Order:
    """Where each node of the graph is in the source called `name`. Raises FormatError.

    `own` is that source's graph, or its ids, or None if it has bare positions. Its `first_plan`
    is refused if the match scatters it. Nodes may be missing if there is an `unassigned` label.
    """
    graph, may_lack = nodes.graph, may_lack or unassigned is not None
    if own is None:
        order = _of_positions(nodes, name, first_plan)
    elif not isinstance(own, DualGraph):
        column, order = _of_ids(nodes, name, own, may_lack)
        if column == "id" and not nodes.key and graph.renumbering is not None:
            raise FormatError(
                f"The graph's nodes were reordered and numbered anew, so the ids of {name} may be "
                "their first numbers or their new ones.",
                remedy="Join on a column of the graph, such as a GEOID. If they are the new "
                "numbers, give `key='id'`.",
            )
    elif own is graph and not nodes.key:
        return np.arange(len(graph))
    else:
        column, order = _of_ids(nodes, name, _ids_to_join(own, nodes.key), may_lack)
        has_same_edges = len(own) == len(graph) and graph.has_edges(inverse_of(order)[own.edges])
        if column == "id" and not nodes.key:
            _require_same_numbering(name, own, graph, order, has_same_edges)
        if has_same_edges:
            return order  # so its plans have met this graph before
    if first_plan is not None and nodes.node_order is None:
        _refuse_scattered(graph, name, own, first_plan, order, unassigned)
    return order


def in_order_of_source(
    nodes: Nodes,
    name: str,
    own: DualGraph | Sequence[Hashable] | None,
    first_plan: Labels | None,
    unassigned: int | None,
) -> DualGraph:
    """The graph, to be stored beside plans that stay as they are, in place of any of their own."""
    order = match_nodes(nodes, name, own, first_plan, unassigned=unassigned)
    require_length(name, int(np.count_nonzero(order >= 0)), nodes.graph)
    return nodes.graph if is_unmoved(order) else nodes.graph.reordered(inverse_of(order))


def in_order(plans: Labels, order: Order, unassigned: int | None) -> Labels:
    """One plan or rows of them, on the nodes that they were matched to."""
    placed = plans.take(order, axis=-1, mode="clip")
    if unassigned is not None:
        placed[..., order < 0] = unassigned
    return placed


def is_unmoved(order: Order) -> bool:
    return counts_up(order)


def rows_of_nodes(
    nodes: Nodes | None, ids: Sequence[Hashable], districts: Sequence[object], labels: LabelNames
) -> Sequence[int]:
    """All of a plan's rows but those with no district and no node, such as water.

    `labels` is told if the plan leaves nodes out.
    """
    rows: Sequence[int] = range(len(ids))
    if nodes is None:
        return rows
    spellings = set(map(str, districts))
    gaps = {spelling for spelling in spellings if labels.has_no_district(spelling)}
    if gaps and gaps != spellings:
        texts = as_texts(ids)
        has_district = [str(district) not in gaps for district in districts]
        assigned = {texts[row] for row in rows if has_district[row]}
        columns = (set(known) for _, known in columns_of_ids(nodes.graph, nodes.key))
        known = next((each for each in columns if are_alike(assigned, each)), set())
        rows = [row for row in rows if has_district[row] or texts[row] in known]
    if len(rows) < len(nodes.graph) and not all(map(is_gap, gaps)):
        labels.note_gap()
    return rows


def are_ids(nodes: Nodes | None, name: str, found: Sequence[str]) -> bool:
    """Whether the names of a matrix's nodes are ids. R and pandas number them by default."""
    # 2.0 and 2E+00 are row numbers that were saved as floats, but 02 is an id.
    numbers = [
        as_text(float(text)) if not text.isdecimal() and is_plain_numeral(text) else text
        for text in found
    ]
    first = int(numbers[:1] == ["1"])
    if numbers != list(map(str, range(first, first + len(found)))):
        return True
    if nodes is None or not found:
        return False
    ids = list(map(plain_name, texts_of(nodes.graph, nodes.key[0] if nodes.key else "id")))
    if nodes.key:
        return are_alike(set(ids), set(numbers))
    if ids != numbers and set(ids) == set(numbers) and nodes.node_order is None:
        raise FormatError(
            f"The nodes of {name} are numbered from {first}, and the graph's ids are those numbers "
            "in another order. They may be ids or positions.",
            remedy="If they are ids, give `key='id'`. If not, give `node_order='file'`.",
        )
    return False


def require_length(name: str, length: int, graph: DualGraph) -> None:
    if length != len(graph):
        raise FormatError(
            f"A plan of {name} has {length:,} nodes, but the graph has {len(graph):,}."
        )


def _of_positions(nodes: Nodes, name: str, first_plan: Labels | None) -> Order:
    if first_plan is None:
        return np.arange(len(nodes.graph))
    require_length(name, len(first_plan), nodes.graph)
    if nodes.node_order == "sorted":
        return nodes.graph.ranks_of_ids
    if nodes.reordered_in is not None and nodes.node_order is None:
        raise FormatError(
            f"The nodes of {nodes.reordered_in} were reordered, or are not in the other runs' "
            f"order, so the bare positions of {name} may be in either order.",
            remedy="Give the graph whose order they have as `graph=`. That file has the one for "
            "its own order.",
        )
    return np.arange(len(nodes.graph))


def _ids_to_join(own: DualGraph, key: Sequence[str]) -> Sequence[Hashable]:
    """New numbers are in no other graph, but the column that the key names may be in both."""
    if own.renumbering is not None and key and key[0] != "id" and key[0] in own.columns:
        return own.values(key[0])
    return own.ids


def _of_ids(nodes: Nodes, name: str, ids: Sequence[Hashable], may_lack: bool) -> tuple[str, Order]:
    """The graph's column that they match, and the order."""
    if len(nodes.key) > 1:
        raise OptionError(f"The ids of {name} match one column, but key names {len(nodes.key)}.")
    column = nodes.key[0] if nodes.key else "id"
    if column == "id" and ids is nodes.graph.ids:
        return column, np.arange(len(ids))
    texts = as_texts(ids)
    try:
        return column, _positions(name, texts, texts_of(nodes.graph, column), column, may_lack)
    except FormatError as error:
        if nodes.key:
            raise
        refusal = error
    fits, distinct = {}, set(texts)
    for column, wanted in columns_of_ids(nodes.graph):
        if column != "id" and distinct.issubset(wanted):
            fits[column] = _positions(name, texts, wanted, column, may_lack)
    if not fits:
        advice = _KEYS_AS_POSITIONS if are_positions(texts) else refusal.advice
        remedy = f"{advice or ''} If they are in a column, name it with `key=`."
        raise FormatError(refusal.problem, remedy=remedy.lstrip())
    (column, order), *others = fits.items()
    if any(not np.array_equal(order, other) for _, other in others):
        raise FormatError(
            f"The ids of {name} fit the graph's columns {list(fits)}, in different ways.",
            remedy="Name one with `key=`.",
        )
    return column, order


def _positions(name: str, have: list[str], want: list[str], column: str, may_lack: bool) -> Order:
    whose = "the graph" if column == "id" else f"the graph's column {column!r}"
    position_of = dict(zip(have, itertools.count(), strict=False))
    order = np.fromiter(map(position_of.get, want, itertools.repeat(-1)), np.int64, len(want))
    if np.array_equal(np.sort(order), np.arange(len(have))):
        return order
    distinct = set(want)
    if len(distinct) < len(want) or len(position_of) < len(have):
        [(repeated, _)] = Counter(want if len(distinct) < len(want) else have).most_common(1)
        raise FormatError(
            f"The ids of {name} cannot be matched to {whose}: two nodes share one, "
            f"{repeated!r:.60}."
        )
    extra = [id_ for id_ in have if id_ not in distinct]
    if extra:
        raise FormatError(
            f"{len(extra):,} of the {len(have):,} ids of {name} are not in {whose}, such as "
            f"{extra[0]!r:.60}. {why_not_among(extra[0], want)}"
        )
    if len(have) < len(want) and not may_lack:
        raise FormatError(
            f"{name} lacks {len(want) - len(have):,} of the {len(want):,} nodes of {whose}, such "
            f"as {want[order.argmin()]!r:.60}.",
            remedy="To give them a label, use `unassigned=`.",
        )
    return order


def _require_same_numbering(
    name: str, own: DualGraph, graph: DualGraph, order: Order, has_same_edges: bool
) -> None:
    """Equal ids prove nothing if either graph was renumbered, or if they upset the edges."""
    problem = f"The graph of {name} has the ids of the other graph, but"
    column = "holds its ids" if own.renumbering is None else "both have, such as a GEOID,"
    remedy = f"Name the column that {column} with `key=`, where 'id' joins on the ids all the same."
    renumbered = [each for each in (own, graph) if each.renumbering is not None]
    cause = " One of the two was reordered and numbered anew." if renumbered else ""
    is_moved = len(own) == len(graph) and not is_unmoved(order) and len(graph.edges) > 0
    if not has_same_edges and (renumbered or is_moved):
        raise FormatError(f"{problem} other edges.{cause}", remedy=remedy)
    if len(renumbered) == 1:
        other = graph if renumbered[0] is own else own
        if may_have_first_ids(other, renumbered[0]):
            raise FormatError(f"{problem} they may be the first numbers.{cause}", remedy=remedy)


def _refuse_scattered(
    graph: DualGraph,
    name: str,
    own: DualGraph | Sequence[Hashable] | None,
    plan: Labels,
    order: Order,
    unassigned: int | None,
) -> None:
    placed = plan if is_unmoved(order) else in_order(plan, order, unassigned)
    seems_scattered = is_scattered(placed, graph, unassigned)
    remedy = (
        "Check that it was made on this graph. If its districts do lie in many pieces, state its "
        "order with `node_order='file'`."
    )
    for other, how in _other_readings(graph, own, plan):
        if fits_better(other, placed, graph) and not is_scattered(other, graph, unassigned):
            remedy = f"It cuts {count_cut_edges(other, graph):,} {how}"
            break
    else:
        if not seems_scattered:
            return
    raise FormatError(
        f"The nodes of {name} seem to be in another order than the graph's: its first plan has "
        f"{count_cut_edges(placed, graph):,} cut edges out of {len(graph.edges):,}.",
        remedy=remedy,
    )


def _other_readings(
    graph: DualGraph, own: DualGraph | Sequence[Hashable] | None, plan: Labels
) -> Iterator[tuple[Labels, str]]:
    """The plan in the graph's order, were it meant in another usual way; and how to say so."""
    if len(graph) < FEWEST_NODES_CHECKED or len(plan) != len(graph):
        return
    if own is None:
        if graph not in _bare_orders:
            _bare_orders[graph] = list(_other_orders_of_bare_plans(graph))
        for order, how in _bare_orders[graph]:
            yield plan if order is None else plan.take(order), how
    elif isinstance(own, Sequence) and are_positions(own):
        how = f"if its keys are positions. {_KEYS_AS_POSITIONS}"
        yield plan[inverse_of(_as_integers(own))], how
    elif isinstance(own, Sequence):
        yield plan, "by position. Check its ids, or give it without them."


_bare_orders: weakref.WeakKeyDictionary[DualGraph, list[tuple[Order | None, str]]]
_bare_orders = weakref.WeakKeyDictionary()


def _other_orders_of_bare_plans(graph: DualGraph) -> Iterator[tuple[Order | None, str]]:
    """None is the graph's own."""
    with contextlib.suppress(FormatError):  # from ids that cannot be sorted
        ranks = graph.ranks_of_ids
        yield None if is_unmoved(ranks) else ranks, "with `node_order='sorted'`."
    if isinstance(graph.ids[0], str) and are_positions(graph.ids):
        how = "if its positions are ids. Give a dict, or a Series with .rename_axis('id')."
        yield _as_integers(graph.ids), how


def _as_integers(positions: Sequence[Hashable]) -> Order:
    return np.array(list(map(int, as_texts(positions))))


def require_one_order(
    nodes: Nodes, first_plans: Sequence[tuple[str, Labels]], unassigned: int | None
) -> None:
    """Of several runs with bare positions, each named with its first plan.

    A stated order is for them all, so it is refused if it suits only some.
    """
    graph = nodes.graph
    if nodes.node_order is None:
        for name, plan in first_plans:
            match_nodes(nodes, name, None, plan, unassigned=unassigned)
        return
    by_id, as_listed = [], []
    for name, plan in first_plans:
        other, _ = next(_other_readings(graph, None, plan), (plan, ""))
        if fits_better(other, plan, graph):
            by_id.append(name)
        elif fits_better(plan, other, graph):
            as_listed.append(name)
    if by_id and as_listed:
        raise FormatError(
            f"The nodes of {by_id[0]} seem to be by sorted id, and those of {as_listed[0]} in the "
            "graph's order.",
            remedy="Convert each to a bundle, with the graph and its own order, and join those.",
        )
