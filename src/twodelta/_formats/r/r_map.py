"""A graph from R: a redist_map, or any table with a column of neighbours called adj."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from twodelta._formats.r.r_data import RValue, the_only
from twodelta._graph import assembling, ids
from twodelta._graph.attribute_table import AttributeTable
from twodelta._graph.dual import DualGraph
from twodelta.errors import FormatError

_ATTRIBUTES = "ndists", "pop_bounds", "pop_col", "existing_col"


def from_r(objects: dict[str, RValue], name: str) -> DualGraph:
    candidates = [key for key, each in objects.items() if _neighbours_in(each) is not None]
    table = the_only(objects, candidates, name, "redist_map or table with a list column 'adj'")
    neighbours = _neighbours_in(table)
    assert neighbours is not None
    n_nodes = len(neighbours)
    columns = {
        heading: column.values()
        for heading, column in table.columns().items()
        if column.is_atomic and len(column) == n_nodes
    }
    node_ids = _ids_among(columns) or list(range(n_nodes))
    if "id" in columns:  # a stored graph keeps that name for the ids
        own = columns.pop("id")
        if own != node_ids:
            columns["id_"] = own
    readers = {heading: column.copy for heading, column in columns.items()}
    nodes = AttributeTable(n_nodes, {}).with_columns(readers)
    lists = [_rows_in(each, row, n_nodes, name) for row, each in enumerate(neighbours.items())]
    _require_mutual(lists, name)
    edges = [
        (node_ids[row], node_ids[other]) for row, others in enumerate(lists) for other in others
    ]
    return assembling.from_edges(node_ids, nodes, edges, table.scalars(_ATTRIBUTES), name)


def _neighbours_in(table: RValue) -> RValue | None:
    if not table.inherits("data.frame"):
        return None
    [heading, *_] = table.texts_in("adj_col") or ["adj"]
    column = table.columns().get(heading or "adj")
    return column if column is not None and column.type == "VEC" else None


def _ids_among(columns: dict[str, list[Any]]) -> list[Hashable] | None:
    """The first column headed as ids are that tells the rows apart; a GEOID before others."""
    headed = sorted(
        filter(ids.ID_NAME.fullmatch, columns), key=lambda name: "geo" not in name.lower()
    )
    for heading in headed:
        values = columns[heading]
        if None not in values and len(set(values)) == len(values):
            return [
                int(each) if isinstance(each, float) and each.is_integer() else each
                for each in values
            ]
    return None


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


def _rows_in(neighbours: RValue, row: int, n_nodes: int, name: str) -> list[int]:
    """redist counts them from 0."""
    if not len(neighbours):
        return []
    where = f"In {name}, the neighbours of row {row + 1:,}"
    if not neighbours.is_numeric:
        raise FormatError(f"{where} are not numbers.")
    rows = np.ma.filled(neighbours.numbers(), -1)
    with np.errstate(invalid="ignore"):  # R's NA is a NaN that signals
        is_good = (rows >= 0) & (rows < n_nodes) & (np.floor(rows) == rows)
    if not is_good.all():
        bad = rows[is_good.argmin()]
        raise FormatError(
            f"{where} include {bad:g}, but redist counts its {n_nodes:,} rows from 0.",
            remedy="If they count from 1, use lapply(adj, function(x) x - 1L)."
            if bad == n_nodes
            else None,
        )
    return list(rows.astype(np.int64).tolist())
