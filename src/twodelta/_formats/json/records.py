"""What a parsed JSON value says of a plan, in any dialect.

The plan is a list of labels or an object from ids to labels, bare or under the key "assignment".
"""

import itertools
import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from twodelta._formats.fields import Fields, columns_of, names_in
from twodelta._formats.findings import Findings, in_batches
from twodelta._formats.json.keyed_text import KeyedReader
from twodelta._frames.batches import PlanBatch
from twodelta._frames.memory import Labels
from twodelta._matching.nodes import rows_of_nodes
from twodelta._model.headings import (
    is_of_runs,
    is_of_weights,
    is_telling,
    looks_like_weights,
    stray_among,
)
from twodelta.errors import FormatError

_MOST_KEYS_KNOWN = 256
_PLAN_TYPES = list, dict, np.ndarray


class ObjectWithRepeatedKey(dict[str, Any]):
    """An object that had some key twice."""

    repeated: str


def _object_of(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    marked = ObjectWithRepeatedKey(found)
    [(marked.repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
    return marked


DECODER = json.JSONDecoder(object_pairs_hook=_object_of)


def fields_of(record: Any) -> dict[str, Any]:
    """A bare plan has none."""
    has_plan = isinstance(record, dict) and isinstance(record.get("assignment"), _PLAN_TYPES)
    return record if has_plan else {}


def name_of(record: Any) -> str:
    return names_in(columns_of(fields_of(record)))[0]


class RecordParser:
    """The first record settles the nodes.

    `plan_key` is what the file calls "assignment".
    """

    def __init__(self, findings: Findings, plan_key: str = "assignment") -> None:
        self._findings, self._labels, self._plan_key = findings, findings.labels, plan_key
        self._is_bare = False
        self._keyed: KeyedReader | None = None
        self._ids: list[str] | None = None
        self.n_nodes = 0
        self.fields = Fields(findings)
        self.other_keys = {"assignment"}  # that have been met, and say nothing of a sample

    @property
    def is_plain(self) -> bool:
        """Whether plans have come, as lists of numbers."""
        return self.n_nodes > 0 and self._ids is None and self._labels.names is None

    @property
    def is_keyed(self) -> bool:
        """Whether plans have come, as objects from ids to numbers."""
        return self._ids is not None and self._labels.names is None

    def decode_quickly(self, text: bytes | str, start: int = 0) -> tuple[Any, int] | None:
        """The record there and where it ends, if it is keyed as the first was, with plain labels.

        Its plan is an array already. A string has to be in ASCII.
        """
        if self._ids is None or not self.is_keyed:
            return None
        if self._keyed is None:
            nodes: dict[tuple[str, ...], list[int]] = {
                (id_,): [node] for node, id_ in enumerate(self._ids)
            }
            plan_key = None if self._is_bare else self._plan_key
            self._keyed = KeyedReader(plan_key, len(nodes), nodes.get)
        found = self._keyed.read(text, start)
        if found is None:
            return None
        plan, fields, end = found
        return fields | {self._plan_key: plan}, end

    def batches_of(self, found: Iterator[tuple[Any, str]]) -> Iterator[PlanBatch]:
        """The samples among records, each of which comes with what to call it."""
        records = self.fields.look_ahead(found, lambda each: [name_of(each[0])])
        plans = itertools.starmap(self.parse, records)
        return in_batches(plan for plan in plans if plan is not None)

    def parse(self, record: Any, where: str) -> Labels | None:
        """None for a reference, which goes to the findings."""
        fields = fields_of(record)
        plan, columns = fields["assignment"] if fields else record, columns_of(fields)
        self._is_bare = not fields
        [name] = names_in(columns)
        if not self.fields.is_sample(name):
            reference = self.fields.as_reference(name, where)
            districts = plan if isinstance(plan, np.ndarray) else self._districts_in(plan, where)
            self._findings.add_reference(reference, districts, self._namer(where))
            return None
        labels = self.labels_of(plan, where)
        self.fields.add_samples(columns)
        for key in fields.keys() - self.other_keys:
            self._note_key(key, fields[key])
        return labels

    def _note_key(self, key: str, value: Any) -> None:
        findings = self._findings
        if len(self.other_keys) < _MOST_KEYS_KNOWN and not is_telling(key):
            self.other_keys.add(key)
        for inner in filter(is_of_weights, value if isinstance(value, dict) else ()):
            findings.weights.doubt(
                f"The samples of {findings.name} may be weighted by {inner!r:.40} in {key!r:.40}.",
                'Put their weights beside "assignment".',
            )
        if key not in (self.fields.counter, "sample") and not (
            looks_like_weights(key) or is_of_runs(key)
        ):
            findings.leave_behind(f"the key {key!r:.40}")

    def labels_of(self, plan: Any, where: str) -> Labels:
        if isinstance(plan, np.ndarray):
            self._labels.note_numbers(plan)
            return plan
        return self._labels.labels_of(self._districts_in(plan, where), self._namer(where))

    def _namer(self, where: str) -> Callable[[int], str]:
        return lambda i: f"{where}, node {self._ids[i] if self._ids else i!r:.60},"

    def _districts_in(self, plan: Any, where: str) -> list[Any]:
        values = self._values_of(plan, where)
        if not values:
            raise FormatError(f"{where} has an empty plan.")
        if self.n_nodes and len(values) != self.n_nodes:
            raise FormatError(
                f"{where} has {len(values):,} nodes, but earlier plans have {self.n_nodes:,}."
            )
        self.n_nodes = len(values)
        return values

    def _values_of(self, plan: Any, where: str) -> list[Any]:
        if not isinstance(plan, list | dict):
            raise FormatError(f"{where} has {plan!r:.40} in place of a plan.")
        if isinstance(plan, list):
            if self._ids is not None:
                raise FormatError(f"{where} has a list of labels, but the first plan has ids.")
            return plan
        if self._ids is None:
            if self.n_nodes or any(isinstance(value, list | dict) for value in plan.values()):
                raise _not_a_plan(plan, where)
            stray = "assignment" if "assignment" in plan else stray_among(plan)
            if stray and (self._is_bare or self._findings.options.nodes is None):
                raise FormatError(
                    f"{where} has the key {stray!r}, which would pass for a node's id.",
                    remedy='Put the plan, as a list or an object, under the key "assignment".',
                )
            ids, nodes = list(plan), self._findings.options.nodes
            rows = rows_of_nodes(nodes, ids, list(plan.values()), self._labels)
            self._findings.ids = self._ids = [ids[row] for row in rows]
        if isinstance(plan, ObjectWithRepeatedKey):
            raise FormatError(f"{where} has the id {plan.repeated!r:.60} twice.")
        try:
            values = [plan[id_] for id_ in self._ids]
        except KeyError as error:
            raise FormatError(f"{where} lacks the first plan's id {error!s:.60}.") from None
        for id_ in sorted(plan.keys() - self._ids) if len(plan) > len(values) else ():
            # One with no district says nothing, if a graph says what the nodes are.
            if self._findings.options.graph is None or not self._labels.has_no_district(plan[id_]):
                raise FormatError(f"{where} has the id {id_!r:.60}, which the first plan lacks.")
        return values


def _not_a_plan(found: dict[str, Any], where: str) -> FormatError:
    if isinstance(found.get("nodes"), list):
        return FormatError(
            f"{where} holds a graph, not plans.", remedy="A graph is given with `graph=`."
        )
    if len(found) == 1 and found.keys() <= {"meta", "init", "step"}:
        return FormatError(
            f"{where} is from frcw's jsonl or jsonl-full writer, which store no first plan.",
            remedy="Run frcw with its canonical, assignments, pcompress or ben writer.",
        )
    return FormatError(
        f'{where} has no list or object under the key "assignment"; '
        f"its keys are {list(found)[:8]!r:.200}."
    )
