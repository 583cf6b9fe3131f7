"""Why a reference's scores may not measure what the samples' do: other units, or other people.

Each reason goes into a table, to stand where a percentile would.
"""

import contextlib
import math
import re
from collections.abc import Callable, Generator, Mapping
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph
from twodelta._matching.graph_columns import populations
from twodelta._runtime.forks import cached_property
from twodelta.scores._custom import OfPlans
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values, as_measured
from twodelta.scores._engine.limbs import limbs_of
from twodelta.scores._engine.scorer import ScoreBatch, ScoredLabels, Scorer
from twodelta.scores._execution.tracking import score_plan
from twodelta.scores._shapes import Area, Perimeter

ScoreSamples: TypeAlias = Callable[[Scorer], Generator[ScoreBatch, None, None]]

_SAME_MAP = 0.01  # two outlines of one map differ by no more, in area or in length
_SAME_PEOPLE = 0.001  # nor do its people, once shared out among other units and rounded
_ROUNDING = 1e-12
_TOTAL = re.compile(r"tot|^(pop|population|P)[_\d]*$", re.IGNORECASE)


class OnUnits(NamedTuple):
    """The scores, as they are made on one graph."""

    graph: DualGraph | None
    measures: MeasureList
    scorer: Scorer


def unlike_by_units(scores: Mapping[str, Score], own: OnUnits, theirs: OnUnits) -> dict[str, str]:
    """By score. `own` are the reference's units."""
    reasons = {}
    for name in own.scorer.depend_on_units:
        # A function of whole plans finds nodes by position.
        if not _are_same_units(own.graph, theirs.graph, isinstance(scores[name], OfPlans)):
            reasons[name] = "it is on other units, and this score depends on the units"
    sizes = {name: each for name, each in scores.items() if isinstance(each, Area | Perimeter)}
    if sizes:
        ours, others = _of_whole_map(sizes, own), _of_whole_map(sizes, theirs)
        for name in sizes:
            if not math.isclose(ours[name], others[name], rel_tol=_SAME_MAP):
                reasons[name] = (
                    f"it is on other units, where the whole map has {ours[name]:.4g} and not "
                    f"{others[name]:.4g}"
                )
    return reasons


def _are_same_units(one: DualGraph | None, other: DualGraph | None, in_order: bool) -> bool:
    if one is None or other is None or len(one) != len(other):
        return False
    if not in_order and set(one.ids) == set(other.ids):
        position_of = {id_: position for position, id_ in enumerate(one.ids)}
        one = one.reordered(np.array([position_of[id_] for id_ in other.ids], np.int64))
    return one.has_shape_of(other)


def _of_whole_map(scores: Mapping[str, Score], units: OnUnits) -> dict[str, float]:
    plan = np.zeros(len(units.graph or units.measures.shapes.shapes), np.uint16)
    found = score_plan(Scorer(scores, units.measures), plan, ScoredLabels(plan[:1], None))
    return {name: values.item() for name, values in found.values.items()}


class _Census(NamedTuple):
    """Who lives at each node of a graph."""

    column: str  # that counts them all, if there is one
    people: Values
    is_in_doubt: Values  # it has nobody by that column, and yet may have somebody

    @staticmethod
    def of(columns: Mapping[str, Values], n_nodes: int) -> "_Census":
        if not columns:
            return _Census("", np.zeros(n_nodes), np.ones(n_nodes, bool))
        name = max(columns, key=lambda key: (bool(_TOTAL.search(key)), np.nansum(columns[key])))
        in_any = np.any([each > 0 for each in columns.values()], axis=0)
        people = np.nan_to_num(columns[name])
        return _Census(name, people, (people == 0) & (in_any | np.isnan(columns[name])))


class PeopleOfSamples:
    """Whom the samples have in their districts. With no `score_samples`, that is everyone."""

    def __init__(
        self,
        graph: DualGraph | None,
        fill: Mapping[str, object],
        shape: tuple[int, int],
        score_samples: ScoreSamples | None,
    ) -> None:
        self._graph, self._fill, self._score_samples = graph, fill, score_samples
        self._n_samples, self._n_nodes = shape
        self._known: dict[bytes, str] = {}

    @cached_property
    def _columns(self) -> dict[str, Values]:
        return {} if self._graph is None else populations(self._graph, self._fill)

    def why_unlike(self, is_left_out: NDArray[np.bool_], own_graph: DualGraph | None) -> str:
        """Of a reference that leaves out these nodes: of its own graph, or else of the samples'."""
        if own_graph is not None:
            return self._on_other_units(is_left_out, own_graph)
        if self._score_samples is None:
            return ""
        key = np.packbits(is_left_out).tobytes()
        if key not in self._known:
            column, people, is_in_doubt = _Census.of(self._columns, self._n_nodes)
            had = people * ~is_left_out
            self._known[key] = (
                _lacks(self._in_most(people * is_left_out), column)
                or _may_lack(self._in_most(1.0 * (is_in_doubt & is_left_out)))
                or _has(self._in_most(-had, had.sum()), column)
            )
        return self._known[key]

    def _on_other_units(self, is_left_out: NDArray[np.bool_], graph: DualGraph) -> str:
        """Only their numbers can be compared."""
        ours, others = populations(graph, self._fill), self._columns
        if shared := [name for name in others if name in ours]:
            ours, others = ({name: each[name] for name in shared} for each in (ours, others))
        own, theirs = _Census.of(ours, len(graph)), _Census.of(others, self._n_nodes)
        n_all, n_own = theirs.people.sum(), own.people.sum()
        n_covered = n_all - own.people[is_left_out].sum()
        if own.column == theirs.column and not math.isclose(n_own, n_all, rel_tol=_SAME_PEOPLE):
            n_covered = own.people[~is_left_out].sum()
            if n_covered > (1 - _SAME_PEOPLE) * n_all:  # its graph may take in a wider area
                n_covered = n_all
        in_doubt = np.sum(own.is_in_doubt & is_left_out) - theirs.is_in_doubt.sum()
        return (
            _lacks(self._in_most(theirs.people, -n_covered), own.column)
            or _may_lack(self._in_most(1.0 * theirs.is_in_doubt, in_doubt))
            or _has(self._in_most(-theirs.people, n_covered), theirs.column)
        )

    def _in_most(self, per_node: Values, more: float = 0) -> float:
        """Each sample has the sum at its nodes that have a district, and some more. If that is
        positive for over half of them, this is the least such; and otherwise 0."""
        nothing = _ROUNDING * np.abs(per_node).sum()
        if self._score_samples is None or per_node.clip(min=0).sum() + more <= nothing:
            in_all = per_node.sum() + more
            return float(in_all) if in_all > nothing else 0
        scorer = Scorer({"sum": _OfAssigned(per_node)}, MeasureList(None, {}, _no_reference))
        least, n_without = math.inf, 0
        with contextlib.closing(self._score_samples(scorer)) as batches:
            for batch in batches:
                sums = batch.values["sum"] + more
                least = sums.min(initial=least, where=sums > nothing)
                n_without += np.sum(sums <= nothing)
                if 2 * n_without >= self._n_samples:
                    return 0
        return float(least) if self._n_samples else 0


def _lacks(n: float, column: str) -> str:
    return f"it leaves out {_people(n)} whom the samples have, by the column {column!r}" * (n > 0)


def _may_lack(n: float) -> str:
    return f"it leaves out {n:,.0f} of the nodes, where the samples may have people" * (n > 0)


def _has(n: float, column: str) -> str:
    return f"it has {_people(n)} whom the samples leave out, by the column {column!r}" * (n > 0)


def _people(n: float) -> str:
    return "1 person" if n < 1.5 else f"{n:,.0f} people"


def _no_reference(given: object) -> NoReturn:
    raise NotImplementedError


class _OfAssigned(Score):
    def __init__(self, per_node: Values) -> None:
        self._per_node = per_node

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.total_of(limbs_of(self._per_node[np.newaxis])))
