"""What a parsed JSON value says of a plan, in any dialect.

The plan is a list of labels or an object from ids to labels, bare or under the key "assignment".
"""

import json
from collections import Counter
from typing import Any

from twodelta._formats.ensemble import Ensemble
from twodelta._formats.naming import Namer
from twodelta._frames.memory import Labels
from twodelta.errors import FormatError

_STEP_KEYS = "step", "sample"
_MOST_KEYS_NAMED = 64


class Repeating(dict[str, Any]):
    """An object that had some key twice."""

    repeated: str


def _object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) == len(pairs):
        return found
    marked = Repeating(found)
    marked.repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
    return marked


DECODER = json.JSONDecoder(object_pairs_hook=_object_of)


class Records:
    """The first record settles the nodes, and which key has the steps."""

    def __init__(self, plans: Ensemble, unassigned: int | None) -> None:
        self._plans, self._namer = plans, Namer(plans, unassigned)
        self._ids: list[str] | None = None
        self.n_nodes = 0
        self.step_key: str | None = None
        self.other_keys: set[str] | None = set()  # None once there are too many to name

    @property
    def is_plain(self) -> bool:
        """Whether plans have come, as lists of numbers."""
        return self.n_nodes > 0 and self._ids is None and self._plans.label_names is None

    def take(self, record: Any, where: str) -> tuple[Labels, int | None]:
        fields: dict[str, Any] = {}
        if isinstance(record, dict) and isinstance(record.get("assignment"), list | dict):
            fields, record = record, record["assignment"]
        values = self._values_of(record, where)
        if not values:
            raise FormatError(f"{where} has an empty plan.")
        if len(values) != (self.n_nodes or len(values)):
            raise FormatError(
                f"{where} has {len(values):,} nodes, but earlier plans have {self.n_nodes:,}."
            )
        ids = self._ids
        labels = self._namer(values, lambda i: f"{where}, node {ids[i] if ids else i!r:.60},")
        step = self._step_in(fields)
        self.n_nodes = len(labels)
        return labels, step

    def _values_of(self, plan: Any, where: str) -> list[Any]:
        if not isinstance(plan, list | dict):
            raise FormatError(f"{where} has {plan!r:.40} in place of a plan.")
        if isinstance(plan, list):
            if self._ids is not None:
                raise FormatError(f"{where} has a list of labels, but the first plan has ids.")
            return plan
        if self._ids is None:
            if self.n_nodes or any(isinstance(value, list | dict) for value in plan.values()):
                raise FormatError(f"{where} {_why_no_plan(plan)}")
            if stray := plan.keys() & {"assignment", *_STEP_KEYS}:
                raise FormatError(
                    f"{where} has the key {min(stray)!r}, which would pass for a node's id. Put "
                    'the plan, as a list or an object, under the key "assignment".'
                )
            self._plans.ids = self._ids = list(plan)
        if isinstance(plan, Repeating):
            raise FormatError(f"{where} has the id {plan.repeated!r:.60} twice.")
        try:
            values = list(map(plan.__getitem__, self._ids))
        except KeyError as error:
            raise FormatError(f"{where} lacks the first plan's id {error!s:.60}.") from None
        if len(plan) > len(values):
            extra = min(plan.keys() - self._ids)
            raise FormatError(f"{where} has the id {extra!r:.60}, which the first plan lacks.")
        return values

    def _step_in(self, fields: dict[str, Any]) -> int | None:
        steps = {key: fields[key] for key in _STEP_KEYS if _is_step(fields.get(key))}
        if not self.n_nodes:
            self.step_key = next(iter(steps), None)
        elif self.step_key not in steps:
            self.step_key = None
        if self.other_keys is not None:
            self.other_keys |= (new := fields.keys() - {"assignment", self.step_key})
            names = [f"the key {key!r:.40}" for key in new - {"sample"}]
            self._plans.left_behind |= dict.fromkeys(names[:_MOST_KEYS_NAMED], False)
            if len(self.other_keys) > _MOST_KEYS_NAMED:
                self.other_keys = None
        return steps.get(self.step_key or "")


def _is_step(value: object) -> bool:
    return type(value) is int and abs(value) < 1 << 63


def _why_no_plan(found: dict[str, Any]) -> str:
    if isinstance(found.get("nodes"), list):
        return "holds a graph, not plans. A graph is given with graph= or --graph."
    if len(found) == 1 and found.keys() <= {"meta", "init", "step"}:
        return (
            "is from frcw's jsonl or jsonl-full writer, which store no first plan. "
            "Run frcw with its canonical, assignments, pcompress or ben writer."
        )
    return (
        f'has no list or object under the key "assignment"; its keys are {list(found)[:8]!r:.200}.'
    )
