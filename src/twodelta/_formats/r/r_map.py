"""A graph from R: a redist_map, another table or list that has neighbours, or just those."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from twodelta._formats.carried_shapes import with_shapes
from twodelta._formats.r import r_shapes
from twodelta._formats.r.r_data import Found, RValue, the_only
from twodelta._graph import assembling
from twodelta._graph.attribute_table import Record
from twodelta._graph.dual import DualGraph
from twodelta._graph.ids import ids_among
from twodelta.errors import FormatError

_ATTRIBUTES = "ndists", "pop_bounds", "pop_col", "existing_col"
_NEIGHBOURS = "adj", "aList", "adjlist"  # as redist has called them
_COUNT_FROM_ONE = {"nb", "sgbp"}  # the classes of spdep's neighbours and of sf's


def from_r(objects: list[Found], name: str) -> DualGraph:
    candidates = [each for each in objects if neighbours_in(each.value) is not None]
    tables = [each for each in candidates if not each.value.is_list]
    candidates = (
        tables or candidates or [each for each in objects if is_list_of_numbers(each.value)]
    )
    what = "redist_map, table with a list column 'adj', or list of neighbours"
    return graph_in(the_only(objects, candidates, name, what).value, name)


def graph_in(table: RValue, name: str) -> DualGraph:
    neighbours = neighbours_in(table) or table
    n_nodes = len(neighbours)
    # Beside as many plans as nodes, a list's vectors could be of either.
    is_square = table.is_list and any(len(each) == n_nodes**2 for each in table.columns().values())
    columns = {} if neighbours is table or is_square else table.vectors(n_nodes)
    node_ids = ids_among(columns) or _names_of(neighbours) or list(range(n_nodes))
    nodes = assembling.table_of_nodes(node_ids, columns)
    first = int(not _COUNT_FROM_ONE.isdisjoint(neighbours.texts_in("class")))
    lists = [
        _rows_in(each, row, n_nodes, first, name) for row, each in enumerate(neighbours.items())
    ]
    _require_mutual(lists, name)
    edges: list[tuple[Any, Any, Record]] = [
        (node_ids[row], node_ids[other], {}) for row, others in enumerate(lists) for other in others
    ]
    graph = assembling.from_edges(node_ids, nodes, edges, table.scalars(_ATTRIBUTES), name)
    geometry = r_shapes.geometry_in(table)
    if geometry is None or len(geometry) != n_nodes:
        return graph
    return with_shapes(graph, name, partial(r_shapes.as_plain, geometry))


def neighbours_in(table: RValue) -> RValue | None:
    """The column of a table, or the item of a list, that has them."""
    columns = table.columns() if table.type == "VEC" else {}
    found = (columns.get(heading or "adj") for heading in table.texts_in("adj_col") or _NEIGHBOURS)
    return next((column for column in found if column is not None and column.is_list), None)


def is_list_of_numbers(value: RValue) -> bool:
    def is_row(item: RValue) -> bool:
        return (item.is_numeric or not len(item)) and item.attribute("dim") is None

    return value.is_list and len(value) > 1 and all(map(is_row, value.items()))


def _names_of(neighbours: RValue) -> list[Hashable] | None:
    """Unless they just count the rows."""
    names: list[Hashable] = list(neighbours.texts_in("names"))
    are_ids = all(names) and len(set(names)) == len(neighbours)
    return names if are_ids and names != [str(i + 1) for i in range(len(names))] else None


def _require_mutual(lists: list[list[int]], name: str) -> None:
    """redist lists each edge from both its ends, which rows that have moved since no longer do."""
    pairs = {(row, other) for row, others in enumerate(lists) for other in others}
    n_one_sided = sum((other, row) not in pairs or row == other for row, other in pairs)
    if 2 * n_one_sided > len(pairs):
        raise FormatError(
            f"In {name}, {n_one_sided:,} of the {len(pairs):,} neighbours are not mutual, as when "
            "rows were sorted or dropped after adj was made, or it counts from 1.",
            remedy="Make it again with redist::redist.adjacency.",
        )


def _rows_in(neighbours: RValue, row: int, n_nodes: int, first: int, name: str) -> list[int]:
    """Counted from 0, as redist does. The file counts them from `first`."""
    if not len(neighbours):
        return []
    where = f"In {name}, the neighbours of row {row + 1:,}"
    if not neighbours.is_numeric:
        raise FormatError(f"{where} are not numbers.")
    if first and neighbours.values() == [0]:  # spdep's island
        return []
    rows = np.ma.filled(neighbours.numbers(), -1)
    with np.errstate(invalid="ignore"):  # R's NA is a NaN that signals
        is_good = (rows >= first) & (rows < n_nodes + first) & (np.floor(rows) == rows)
    if not is_good.all():
        bad = rows[is_good.argmin()]
        raise FormatError(
            f"{where} include {bad:g}, but its {n_nodes:,} rows should count from {first}.",
            remedy="If they count from 1, use lapply(adj, function(x) x - 1L)."
            if bad == n_nodes
            else None,
        )
    return list((rows.astype(np.int64) - first).tolist())
