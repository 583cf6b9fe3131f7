"""The asset of references. As Python's lists, they would take many times the room of the plans."""

import contextlib
import json
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from twodelta._containers.plan_text import leading_plans, spelt_labels
from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels
from twodelta._io.json_text import dump_json, parse_json
from twodelta._matching.counting import sizes_of_labels
from twodelta._model.assets import REFERENCES, Asset, json_to_store, require_room_for
from twodelta.errors import FormatError, PlanError, TooLargeError

_POWERS_OF_TEN = np.array([0, 10, 100, 1_000, 10_000])


class ReferencesText:
    """Making one raises whatever storing it would. `others` are the keys that follow "plans"."""

    def __init__(self, plans: Mapping[str, Labels], others: Mapping[str, Any]) -> None:
        self._plans = [
            (b"," * (index > 0) + dump_json(name) + b":", np.ascontiguousarray(plan, np.uint16))
            for index, (name, plan) in enumerate(plans.items())
        ]
        self._start = b'{"plans":{'
        self._end = b"}," + json_to_store(REFERENCES, others).removeprefix(b"{")
        n_bytes = sum(len(key) + _n_bytes_of(plan) for key, plan in self._plans)
        require_room_for(REFERENCES, len(self._start) + n_bytes + len(self._end))

    def _pieces(self) -> Iterator[bytes]:
        yield self._start
        for key, plan in self._plans:
            yield key
            yield spelt_labels(plan)
        yield self._end

    def asset(self) -> Asset:
        return Asset.of_pieces(REFERENCES, self._pieces)


def _n_bytes_of(plan: Labels) -> int:
    labels, sizes = sizes_of_labels(plan)
    n_digits = _POWERS_OF_TEN.searchsorted(labels, "right")
    return int(n_digits @ sizes) + max(len(plan), 1) + 1


@dataclass(frozen=True)
class StoredReferences:
    """In the node order that the `marks` note. It is shared, so never change it."""

    plans: dict[str, Labels]
    names: dict[str, list[Any]]
    marks: dict[str, Any]


# The runs of one ensemble mostly store the same, and then share one copy while any is open.
_in_use: weakref.WeakValueDictionary[Asset, StoredReferences] = weakref.WeakValueDictionary()


def read_references(asset: Asset, file_name: str) -> StoredReferences:
    stored = _in_use.get(asset)
    if stored is None:
        found, what = _parsed(asset.content(file_name), file_name), f"The references of {file_name}"
        plans, names = _plans_in(found, what), _names_in(found, what)
        marks = {key: found.get(key) for key in ("ids", "permutation")}
        stored = _in_use[asset] = StoredReferences(plans, names, marks)
    return stored


def _parsed(text: bytes, file_name: str) -> Any:
    what = f"The asset {REFERENCES!r} of {file_name}"
    try:
        found = leading_plans(text)
    except MemoryError:
        raise TooLargeError(f"{what} does not fit in memory.") from None
    if found is not None:
        plans, end = found
        with contextlib.suppress(FormatError):  # for the whole text to say where
            others = parse_json(b'{"others":{}' + text[end:], what)
            return {"plans": {json.loads(name): plan for name, plan in plans}} | others
    return parse_json(text, what)


def _plans_in(stored: Any, what: str) -> dict[str, Labels]:
    listed = stored.get("plans") if isinstance(stored, dict) else None
    if not isinstance(listed, dict):
        raise FormatError(f"{what} have no object of plans.")
    plans = {}
    for name, labels in listed.items():
        try:
            plans[name] = to_labels(labels)
        except PlanError as error:
            raise FormatError(f"{what} are damaged at {name!r:.60}. {error.problem}") from None
        plans[name].flags.writeable = False
    return plans


def _names_in(stored: dict[str, Any], what: str) -> dict[str, list[Any]]:
    names = stored.get("names", {})
    if not isinstance(names, dict) or not all(isinstance(each, list) for each in names.values()):
        raise FormatError(f"{what} do not have lists for their districts' names.")
    return names
