"""The record of where each node of a reordered graph first was."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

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
