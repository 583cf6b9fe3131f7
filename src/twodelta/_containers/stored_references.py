"""Reference plans as an asset."""

from typing import Any

import numpy as np

from twodelta._containers.order_marks import lost_order_error, marks_of_order, order_since
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._model.annotations import Annotations
from twodelta._model.assets import REFERENCES, Asset
from twodelta.errors import FormatError, PlanError


def references_asset(annotations: Annotations) -> Asset:
    """The annotations have the graph and the permutation map that are stored with them."""
    plans = {name: plan.tolist() for name, plan in annotations.references.items()}
    stored: dict[str, Any] = {"plans": plans, **marks_of_order(annotations)}
    if annotations.reference_names:
        stored["names"] = dict(annotations.reference_names)
    return Asset.of_json(REFERENCES, stored)


def read_references(asset: Asset, others: Annotations, file_name: str) -> dict[str, Labels]:
    """In the node order of the file, whose other annotations are given."""
    what = f"The references of {file_name}"
    stored = asset.json(file_name)
    plans = _plans_in(stored, what)
    _names_in(stored, what)
    orders = {}
    for length in {len(plan) for plan in plans.values()}:  # one, in a sound file
        orders[length] = order_since(stored, length, others, file_name)
        if orders[length] is None:
            raise lost_order_error(what, REFERENCES)
    return {name: plan[orders[len(plan)]] for name, plan in plans.items()}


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
