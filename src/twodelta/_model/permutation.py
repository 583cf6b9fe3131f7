"""The record of where each node of a reordered graph first was."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph, differing_data, inverse_of
from twodelta._model.assets import PERMUTATION, Asset
from twodelta.errors import FormatError

MAP_KEY = "node_permutation_old_to_new"


def positions_in(record: object) -> NDArray[np.int64] | None:
    """The present position of each node, by its first. None unless the record is a permutation."""
    found = record.get(MAP_KEY) if isinstance(record, dict) else None
    if not isinstance(found, dict):
        return None
    positions = [found.get(str(old), -1) for old in range(len(found))]
    if set(map(type, positions)) != {int} or sorted(positions) != list(range(len(found))):
        return None
    return np.array(positions, np.int64)


def moved_positions(assets: Mapping[str, Asset], file_name: str) -> NDArray[np.int64] | None:
    """The same, of a file. None unless it says that its nodes have moved."""
    if PERMUTATION not in assets:
        return None
    try:
        positions = positions_in(assets[PERMUTATION].json(file_name))
    except FormatError:
        return None  # verify reports that
    if positions is None or np.array_equal(positions, np.arange(len(positions))):
        return None
    return positions


def renumbering_of(
    graph: DualGraph, assets: Mapping[str, Asset], file_name: str
) -> NDArray[np.int64] | None:
    """The same, if the graph's ids may be no more than its nodes' new positions.

    binary-ensemble numbers the nodes anew as it reorders them, and keeps no trace of their ids.
    """
    if PERMUTATION not in assets or graph.ids != tuple(range(len(graph))):
        return None
    positions = moved_positions(assets, file_name)
    if positions is None or len(positions) != len(graph):
        return None
    # Sorting by id gives each node the number that it had.
    return None if assets[PERMUTATION].json(file_name).get("key") == "id" else positions


def fits_first_order(given: DualGraph, stored: DualGraph) -> bool:
    """Whether `given` could be the graph that was reordered and renumbered to make `stored`."""
    if stored.renumbering is None or len(given) != len(stored):
        return False
    moved = given.reordered(inverse_of(stored.renumbering))
    return stored.has_edges(moved.edges) and not differing_data(moved, stored)
