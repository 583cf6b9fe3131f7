"""Why a reference's scores may not measure what the samples' do: other units, or other people.

Each reason goes into a table, to stand where a percentile would.
"""

import contextlib
import math
from collections.abc import Callable, Generator, Mapping
from typing import NamedTuple, NoReturn, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph
from twodelta._matching.graph_columns import populations
from twodelta._runtime.forks import cached_property
from twodelta.scores import _rows
from twodelta.scores._custom import OfPlans
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values
from twodelta.scores._engine.limbs import limbs_of
from twodelta.scores._engine.scorer import ScoreBatch, ScoredLabels, Scorer
from twodelta.scores._execution.tracking import score_plan
from twodelta.scores._results.data import OTHER_UNITS
from twodelta.scores._shapes import Area, Perimeter

ScoreSamples: TypeAlias = Callable[[Scorer], Generator[ScoreBatch, None, None]]

_SAME_MAP = 0.01  # two outlines of one map differ by no more, in area or in length
_SAME_PEOPLE = 0.001  # nor do its people, once shared out among other units and rounded
_ROUNDING = 1e-12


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
            reasons[name] = OTHER_UNITS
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


class PeopleOfSamples:
    """Whom the samples have in their districts. With no `score_samples`, that is everyone."""

    def __init__(
        self, graph: DualGraph | None, n_nodes: int, score_samples: ScoreSamples | None
    ) -> None:
        self._graph, self._n_nodes, self._score_samples = graph, n_nodes, score_samples
        self._known: dict[bytes, str] = {}

    @cached_property
    def _populations(self) -> dict[str, Values]:
        return {} if self._graph is None else populations(self._graph)

    def why_unlike(self, is_left_out: NDArray[np.bool_], own_graph: DualGraph | None) -> str:
        """Of a reference that leaves out these nodes: of its own graph, or else of the samples'."""
        if own_graph is not None:
            return self._on_other_units(is_left_out, own_graph)
        if self._score_samples is None:
            return ""
        key = np.packbits(is_left_out).tobytes()
        if key not in self._known:
            column, people = _most_people(self._populations, self._n_nodes)
            lacked, had = people * is_left_out, people * ~is_left_out
            self._known[key] = self._reason(column, (lacked, 0), (-had, had.sum()))
        return self._known[key]

    def _on_other_units(self, is_left_out: NDArray[np.bool_], graph: DualGraph) -> str:
        """Only their numbers can be compared."""
        ours, theirs = populations(graph), self._populations
        if shared := [name for name in theirs if name in ours]:
            ours, theirs = ({name: each[name] for name in shared} for each in (ours, theirs))
        their_column, their_people = _most_people(theirs, self._n_nodes)
        column, people = _most_people(ours, len(graph))
        n_covered = their_people.sum() - people[is_left_out].sum()
        if column and column == their_column:
            not_in_graph = their_people.sum() - people.sum()
            if not_in_graph > _SAME_PEOPLE * their_people.sum():
                n_covered -= not_in_graph
        more = (-their_people, n_covered) if their_column else (0 * their_people, 0)
        return self._reason(column, (their_people, -n_covered), more)

    def _reason(self, column: str, lacks: tuple[Values, float], has: tuple[Values, float]) -> str:
        """Those whom the reference lacks, and those whom it alone has, as `_fewest` counts them."""
        if n := self._fewest(*lacks):
            if not column:
                return f"it leaves out {n:,.0f} of the nodes, where the samples may have people"
            return f"it leaves out {_people(n)} whom the samples have, by the column {column!r}"
        if column and (n := self._fewest(*has)):
            return f"it has {_people(n)} whom the samples leave out, by the column {column!r}"
        return ""

    def _fewest(self, per_node: Values, more: float) -> float:
        """Over the samples, the least sum at the nodes that have a district, with some more."""
        nothing, fewest = _ROUNDING * np.abs(per_node).sum(), per_node.sum() + more
        if self._score_samples is not None and per_node.any():
            scorer = Scorer({"sum": _OfAssigned(per_node)}, MeasureList(None, {}, _no_reference))
            fewest = math.inf
            with contextlib.closing(self._score_samples(scorer)) as batches:
                for batch in batches:
                    fewest = min(fewest, batch.values["sum"].min() + more)
                    if fewest <= nothing:
                        break
        return float(fewest) if nothing < fewest < math.inf else 0


def _most_people(columns: Mapping[str, Values], n_nodes: int) -> tuple[str, Values]:
    """The others count parts of them. With no column, any node may have people."""
    if not columns:
        return "", np.ones(n_nodes)
    return max(columns.items(), key=lambda column: column[1].sum())


def _people(n: float) -> str:
    return "1 person" if n < 1.5 else f"{n:,.0f} people"


def _no_reference(given: object) -> NoReturn:
    raise NotImplementedError


class _OfAssigned(Score):
    def __init__(self, per_node: Values) -> None:
        self._per_node = per_node

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_rows.total, measures.tally_of(limbs_of(self._per_node[np.newaxis])))
