"""How an asset with a value for each node notices that the nodes have been moved from under it.

A program that reorders a bundle copies the assets that it does not know as they are. So such an
asset notes the order that it was written for. See docs/format.md.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import inverse_of
from twodelta._io.json_text import dump_json
from twodelta._kernels.crc32c import crc32c
from twodelta._model.annotations import Annotations
from twodelta._model.permutation import moved_positions
from twodelta.errors import FormatError


def marks_of_order(annotations: Annotations, file_name: str = "") -> dict[str, int | None]:
    """The annotations have the graph and the permutation map of one file."""
    try:
        ids = annotations.ids
    except FormatError:  # the graph is damaged, which whoever needs it is told
        ids = None
    positions = moved_positions(annotations.assets, file_name)
    return {
        "ids": None if ids is None else crc32c(dump_json(ids)),
        "permutation": None if positions is None else crc32c(dump_json(positions)),
    }


def order_since(
    stored: Mapping[str, Any], n_nodes: int, others: Annotations, file_name: str
) -> NDArray[np.int64] | None:
    """For values that were stored with these marks: where each node's is. None if that is lost."""
    marks = marks_of_order(others, file_name)
    has_same_ids = None in (marks["ids"], stored.get("ids")) or marks["ids"] == stored["ids"]
    if has_same_ids and marks["permutation"] == stored.get("permutation"):
        return np.arange(n_nodes)
    positions = moved_positions(others.assets, file_name)
    was_in_first_order = stored.get("permutation") is None
    if was_in_first_order and positions is not None and len(positions) == n_nodes:
        return inverse_of(positions)
    return None


def lost_order_error(what: str, asset_name: str) -> FormatError:
    return FormatError(
        f"{what} were stored for nodes with other ids or in another order.",
        remedy=f"To do without them: twodelta bundle remove FILE {asset_name}",
    )
