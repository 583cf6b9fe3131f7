"""The record of where each node of a reordered graph first was."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph, differing_data, inverse_of
from twodelta._model.assets import METADATA, PERMUTATION, Asset
from twodelta.errors import FormatError

MAP_KEY = "node_permutation_old_to_new"
RENUMBERED = "renumbered"
_SORTED_BY = "bendl_graph_order"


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


def _value_in(assets: Mapping[str, Asset], name: str, key: str, file_name: str) -> object:
    try:
        if name not in assets or key.encode() not in assets[name].content(file_name):
            return None  # at a glance, however large it is
        record = assets[name].json(file_name)
    except FormatError:
        return None  # verify reports that
    return record.get(key) if isinstance(record, dict) else None


def has_lost_first_ids(assets: Mapping[str, Asset], file_name: str) -> bool:
    """Whether the nodes were numbered anew, and no record tells which was which.

    rustrecom notes only how it sorted them, in the metadata.
    """
    if _value_in(assets, METADATA, _SORTED_BY, file_name) not in (None, "none"):
        return True
    return _value_in(assets, PERMUTATION, RENUMBERED, file_name) is True


def record_of_moves(assets: Mapping[str, Asset], file_name: str) -> dict[str, Asset]:
    """The asset that says, with no help from the metadata, what is known of them. Or none."""
    own = {PERMUTATION: assets[PERMUTATION]} if PERMUTATION in assets else {}
    if not has_lost_first_ids(assets, file_name):
        return own
    record = own[PERMUTATION].json(file_name) if own else {}
    return {PERMUTATION: Asset.of_json(PERMUTATION, dict(record) | {RENUMBERED: True})}


def may_have_moved(assets: Mapping[str, Asset], file_name: str) -> bool:
    """Without parsing the record, which may leave every node where it was."""
    return PERMUTATION in assets or has_lost_first_ids(assets, file_name)


def have_moved(assets: Mapping[str, Asset], file_name: str) -> bool:
    return moved_positions(assets, file_name) is not None or has_lost_first_ids(assets, file_name)


def renumbering_of(
    graph: DualGraph, assets: Mapping[str, Asset], file_name: str
) -> NDArray[np.int64] | None:
    """The moved positions, if the graph's ids may be no more than numbers that its nodes were given
    as they moved. They are empty if the file does not have them.

    binary-ensemble and rustrecom number the nodes anew as they reorder them.
    """
    if has_lost_first_ids(assets, file_name):
        return np.empty(0, np.int64) if set(graph.ids) == set(range(len(graph))) else None
    if PERMUTATION not in assets or graph.ids != tuple(range(len(graph))):
        return None
    positions = moved_positions(assets, file_name)
    if positions is None or len(positions) != len(graph):
        return None
    # Sorting by id gives each node the number that it had.
    return None if assets[PERMUTATION].json(file_name).get("key") == "id" else positions


def fits_first_order(given: DualGraph, stored: DualGraph) -> bool:
    """Whether the record of its first order makes `given` into the renumbered `stored`."""
    if stored.renumbering is None or not len(given) == len(stored) == len(stored.renumbering):
        return False
    moved = given.reordered(inverse_of(stored.renumbering))
    return stored.has_edges(moved.edges) and not differing_data(moved, stored)


def may_have_first_ids(given: DualGraph, stored: DualGraph) -> bool:
    """Whether `given` could be the graph that was reordered and renumbered to make `stored`."""
    if stored.renumbering is None or len(stored.renumbering) or given.ids != stored.ids:
        return fits_first_order(given, stored)
    return any(given.differing_columns(stored))
