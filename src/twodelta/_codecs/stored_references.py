"""Reference plans as an asset, which notices when the nodes have been moved from under it.

A program that reorders a bundle copies the assets that it does not know as they are. So the asset
notes the order that it was written for. See docs/format.md.
"""

from typing import Any

import numpy as np

from twodelta._crc32c import crc32c
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._io.json_text import dump_json
from twodelta._model.annotations import Annotations
from twodelta._model.assets import REFERENCES, Asset
from twodelta._model.graph import inverse_of
from twodelta._model.permutation import moved_positions
from twodelta.errors import FormatError, PlanError


def references_asset(annotations: Annotations) -> Asset:
    """The annotations have the graph and the permutation map that are stored with them."""
    plans = {name: plan.tolist() for name, plan in annotations.references.items()}
    stored: dict[str, Any] = {"plans": plans, **_marks_of_order(annotations, "")}
    if annotations.reference_names:
        stored["names"] = dict(annotations.reference_names)
    return Asset.of_json(REFERENCES, stored)


def _marks_of_order(annotations: Annotations, file_name: str) -> dict[str, int | None]:
    ids, positions = annotations.ids, moved_positions(annotations.assets, file_name)
    return {
        "ids": None if ids is None else crc32c(dump_json(ids)),
        "permutation": None if positions is None else crc32c(dump_json(positions)),
    }


def read_references(asset: Asset, others: Annotations, file_name: str) -> dict[str, Labels]:
    """In the node order of the file, whose other annotations are given."""
    what = f"The references of {file_name}"
    stored = asset.json(file_name)
    plans = _plans_in(stored, what)
    _names_in(stored, what)
    try:
        marks = _marks_of_order(others, file_name)
    except FormatError:  # the graph is damaged, which whoever needs it is told
        marks = _marks_of_order(others.replace(graph=None), file_name)
    has_same_ids = None in (marks["ids"], stored.get("ids")) or marks["ids"] == stored["ids"]
    if has_same_ids and marks["permutation"] == stored.get("permutation"):
        return plans
    positions = moved_positions(others.assets, file_name)
    was_in_first_order = stored.get("permutation") is None
    lengths = {len(plan) for plan in plans.values()}
    if was_in_first_order and positions is not None and lengths == {len(positions)}:
        return {name: plan[inverse_of(positions)] for name, plan in plans.items()}
    raise FormatError(
        f"{what} were stored for nodes with other ids or in another order.",
        remedy=f"To do without them: twodelta bundle remove FILE {REFERENCES}",
    )


def read_reference_names(asset: Asset, file_name: str) -> dict[str, list[Any]]:
    return _names_in(asset.json(file_name), f"The references of {file_name}")


def _names_in(stored: Any, what: str) -> dict[str, list[Any]]:
    names = stored.get("names", {}) if isinstance(stored, dict) else None
    if not isinstance(names, dict) or not all(isinstance(each, list) for each in names.values()):
        raise FormatError(f"{what} do not have lists for their districts' names.")
    return names


def _plans_in(stored: Any, what: str) -> dict[str, Labels]:
    listed = stored.get("plans") if isinstance(stored, dict) else None
    if not isinstance(listed, dict):
        raise FormatError(f"{what} have no object of plans.")
    plans = {}
    for name, labels in listed.items():
        try:
            plans[name] = np.array(to_labels(labels))
        except PlanError as error:
            raise FormatError(f"{what} are damaged at {name!r:.60}. {error.problem}") from None
    return plans
