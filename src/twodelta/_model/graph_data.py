"""Comparing the data of two graphs that have the same nodes."""

from typing import Any

import numpy as np

from twodelta._io.json_text import dump_json_with_nulls
from twodelta._model.graph import DualGraph
from twodelta._model.records import Record, names_in

_NAMES_SHOWN = 4


def differing_data(other: DualGraph, kept: DualGraph) -> str | None:
    """Names what `other` has that `kept` lacks or has other values for. Nodes go by position."""
    if other is kept:
        return None
    names = _differing(list(other.nodes), list(kept.nodes))
    if any(other.edge_data) and kept.has_edges(other.edges):
        names += _differing(_edge_data_in_order(other), _edge_data_in_order(kept))
    names += _differing([other.attributes], [kept.attributes])
    shown = [f"{name!r:.40}" for name in names[:_NAMES_SHOWN]]
    if len(names) > _NAMES_SHOWN:
        shown.append(f"{len(names) - _NAMES_SHOWN:,} more")
    return ", ".join(shown) or None


def _edge_data_in_order(graph: DualGraph) -> list[Record]:
    return [graph.edge_data[i] for i in np.lexsort(graph.edges.T).tolist()]


def _differing(records: list[Record], kept: list[Record]) -> list[str]:
    if _are_equal(records, kept):
        return []
    names = [name for name in names_in(records) if name != "id"]
    return [name for name in names if not _are_stored_alike(name, records, kept)]


def _are_equal(a: list[Any], b: list[Any]) -> bool:
    try:
        return a == b
    except ValueError:  # from a NumPy array among the values
        return False


def _are_stored_alike(name: str, records: list[Record], kept: list[Record]) -> bool:
    """As JSON, NaN equals None and a tuple equals a list."""
    ours, theirs = [each.get(name) for each in records], [each.get(name) for each in kept]
    try:
        return _are_equal(ours, theirs) or dump_json_with_nulls(ours) == dump_json_with_nulls(
            theirs
        )
    except (TypeError, ValueError, RecursionError):
        return False
