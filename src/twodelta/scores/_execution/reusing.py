"""Scores that are bound to a graph stay with it, since a sampler asks for them at every step."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from twodelta._frames.memory import Labels
from twodelta._graph.recent import Recent
from twodelta._model.shapes import NodeShapes
from twodelta.scores._engine.formulas import FindReference, Score
from twodelta.scores._engine.scorer import Scorer

T = TypeVar("T")


class BoundScores(NamedTuple):
    """`shapes` are those that a score measures, and `flat_shapes` the same once projected."""

    scorer: Scorer
    graph_marks: dict[str, Any]
    shapes: NodeShapes | None
    flat_shapes: NodeShapes | None
    names_plans: bool


class _FoundPlan(NamedTuple):
    """One that a score names, and what was found for it."""

    given: object
    plan: Labels
    unassigned: int | None


@dataclass(frozen=True)
class _Kept(Generic[T]):
    bound: T
    scores: dict[str, Score]
    plans: list[_FoundPlan]


class Reuse(Generic[T]):
    """Of what one call's scores come to. Without a graph's `recent`, nothing is found or kept.

    `options` are all else that binding them depends on, but for the plans that they name. Those may
    have changed, so they are found again each time. Bind the scores with this `find_reference`.
    """

    def __init__(
        self,
        recent: Recent[Any] | None,
        scores: dict[str, Score],
        options: object,
        find_reference: FindReference | None = None,
    ) -> None:
        self._scores, self._find_reference = scores, find_reference
        self._plans: list[_FoundPlan] = []
        self._recent = recent
        try:
            self._key = (None, None) if recent is None else (_key_of(scores), _key_of(options))
        except (_NoKeyError, RecursionError):
            self._recent = None

    @property
    def names_plans(self) -> bool:
        return bool(self._plans)

    def find_reference(self, given: object) -> tuple[Labels, int | None]:
        assert self._find_reference is not None
        plan, unassigned = self._find_reference(given)
        self._plans.append(_FoundPlan(given, plan.copy(), unassigned))
        return plan, unassigned

    def find(self) -> T | None:
        if self._recent is None:
            return None
        kept: _Kept[T] | None = self._recent.take(self._key)
        if kept is None:
            return None
        self._recent.put(self._key, kept)
        is_sound = self._is_unchanged(kept.scores) and all(map(self._is_found_again, kept.plans))
        return kept.bound if is_sound else None

    def keep(self, bound: T) -> None:
        if self._recent is not None:
            self._recent.put(self._key, _Kept(bound, self._scores, self._plans))

    def _is_unchanged(self, scores: Mapping[str, Score]) -> bool:
        """A formula may read the score that made it, whose lists the caller can still reach."""
        if all(each is self._scores[name] for name, each in scores.items()):
            return True
        try:
            return bool(_key_of(scores) == self._key[0])
        except (_NoKeyError, RecursionError):
            return False

    def _is_found_again(self, named: _FoundPlan) -> bool:
        assert self._find_reference is not None
        plan, unassigned = self._find_reference(named.given)
        return unassigned == named.unassigned and np.array_equal(plan, named.plan)


class _NoKeyError(Exception):
    """Nothing would tell whether this value has changed."""


def _key_of(value: Any) -> Any:
    """Hashable, and equal only for values spelt alike, since a table records 1 and 1.0 as given."""
    kind = type(value)
    if kind is str or value is None:
        return value
    if kind is dict:
        return kind, *map(_key_of, value), *map(_key_of, value.values())
    if kind is tuple or kind is list:
        return kind, *map(_key_of, value)
    if isinstance(value, Score):
        return kind, *map(_key_of, vars(value).values())
    if isinstance(value, int | float | range | PurePath):
        return kind, repr(value)
    if (kind is np.ndarray or isinstance(value, np.generic)) and not value.dtype.hasobject:
        return kind, value.dtype, value.shape, value.tobytes()
    if callable(value):  # which its formula keeps alive, and calls anew for each batch
        return kind, id(value)
    raise _NoKeyError
