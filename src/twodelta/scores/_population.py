"""Scores of who lives in each district, and of how many members it elects."""

import numbers
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from twodelta._matching.graph_columns import Numeric
from twodelta._matching.labels import names_as_text, plain_name
from twodelta.errors import OptionError
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import (
    LABELS,
    UPDATES,
    Formula,
    MeasureList,
    Score,
    Values,
    as_measured,
)
from twodelta.scores._engine.scorer import ScoredLabels
from twodelta.scores._engine.updates import Updates

GivenSeats: TypeAlias = Mapping[Any, int] | Sequence[int]

_MAX_SEATS = 1 << 20


def _checked_seats(given: Any) -> GivenSeats | None:
    """A dict or a tuple. A pandas Series goes by its index."""
    if given is None:
        return None
    if hasattr(given, "items"):
        spellings: dict[str, object] = {}
        for district, _ in given.items():
            if (name := plain_name(district)) in spellings:
                both = f"{spellings[name]!r:.60} and {district!r:.60}"
                raise OptionError(f"seats has one district twice, as {both}.")
            spellings[name] = district
        return {district: _checked_count(count) for district, count in given.items()}
    if isinstance(given, str | set | frozenset) or not isinstance(given, Collection):
        raise OptionError(
            f"seats gives each district's seats, as in {{1: 3, 2: 1}} or [3, 1], not {given!r:.60}."
        )
    return tuple(map(_checked_count, given))


def _checked_count(count: Any) -> int:
    is_number = isinstance(count, numbers.Real)
    if not is_number or not 1 <= count <= _MAX_SEATS or count % 1:
        raise OptionError(f"A district's seats are a whole number from 1, not {count!r:.60}.")
    return int(count)


def _seats_of(given: GivenSeats | None, labels: ScoredLabels, updates: Updates) -> Values:
    """For each update, with 0 for the absent."""
    if given is None or not updates.n_samples:
        return updates.is_present
    if not isinstance(given, Mapping):
        if len(given) != len(labels.districts):
            raise OptionError(
                f"seats lists {len(given):,} districts, and the plans have "
                f"{len(labels.districts):,}, or a reference does. If labels come and go, give a "
                "dict by label."
            )
        return np.asarray(np.array(given, np.int64)[updates.districts] * updates.is_present)
    counts = _by_plain_name(given)
    keys = _keys_of(labels, counts)
    seats = np.array([counts.get(key, 0) for key in keys], np.int64)[updates.districts]
    lacking = updates.districts[(seats == 0) & updates.is_present]
    if len(lacking):
        raise OptionError(
            f"seats has no count for the district {keys[lacking.min()]!r:.60}. It needs one "
            "for each district of the ensemble and of every reference."
        )
    return np.asarray(seats * updates.is_present)


def _by_plain_name(given: Mapping[Any, int]) -> dict[str, int]:
    return {plain_name(district): count for district, count in given.items()}


def refuse_unused_seats(
    scores: Mapping[str, Score], find_labels: Callable[[], Iterable[ScoredLabels]]
) -> None:
    """The labels are those of all the plans that get these scores."""
    for score in scores.values():
        if isinstance(score, _OfDeviations) and isinstance(score.seats, Mapping):
            _require_all_used(_by_plain_name(score.seats), find_labels())


def _require_all_used(counts: Mapping[str, int], all_labels: Iterable[ScoredLabels]) -> None:
    districts: dict[str, None] = {}
    for labels in all_labels:
        districts |= dict.fromkeys(filter(None, _keys_of(labels, counts)))
        if counts.keys() <= districts.keys():
            return
    if not districts:  # there are no plans
        return
    unused = next(key for key in counts if key not in districts)
    problem = f"seats has a count for {unused!r:.60}, which is no district of any plan or reference"
    if lacking := [key for key in districts if key not in counts]:
        problem += f", and no count for the district {lacking[0]!r:.60}"
    raise OptionError(f"{problem}.", remedy="Correct that key, or leave it out.")


def _keys_of(labels: ScoredLabels, counts: Collection[str]) -> list[str]:
    """Names come before labels, since a district called "1" may have the label 0."""
    named = names_as_text(labels.names)
    districts = labels.districts.tolist()
    names = [plain_name(named.get(label, "")) for label in districts]
    has_every_name = all(name in counts for name in names if name)
    if any(names) and (has_every_name or not all(key.isdecimal() for key in counts)):
        return names
    return list(map(str, districts))


@dataclass(frozen=True)
class Tally(Score):
    """Each district's sum of a node column, or of a list of them."""

    column: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.tally(self.column))


@dataclass(frozen=True)
class _OfDeviations(Score):
    column: Numeric
    seats: GivenSeats | None = field(default=None, kw_only=True, hash=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "seats", _checked_seats(self.seats))

    def _people(self, measures: MeasureList) -> tuple[int, int]:
        return measures.tally(self.column), measures.total(self.column)

    def _deviations(self, measures: MeasureList) -> int:
        return measures.derive(self._from_ideal, LABELS, UPDATES, *self._people(measures))

    def _from_ideal(
        self, labels: ScoredLabels, updates: Updates, people: Values, everyone: Values
    ) -> Values:
        seats = _seats_of(self.seats, labels, updates)
        ideal = seats * updates.for_each_update(_rows.ratio(everyone, updates.total(seats)))
        return _rows.ratio(people - ideal, ideal)


class PopulationDeviation(_OfDeviations):
    """Each district's (population - ideal) / ideal. The ideal is the mean of the plan's districts.

    `column` has each node's people. Where districts elect several members, `seats` says how many,
    as a dict by label or name or as a list in the order of the labels. A district's ideal is then
    its seats' share of the people. A dict has a key for each district of the samples and the
    references, and no other, since a reference is read with it by its own labels or names.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, self._deviations(measures))


def _largest_size(updates: Updates, deviations: Values) -> Values:
    return updates.largest(np.abs(deviations))


class MaxDeviation(_OfDeviations):
    """The largest absolute `PopulationDeviation` of a plan, with the same arguments.

    What courts call maximum deviation is not this, but `DeviationRange`.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_largest_size, UPDATES, self._deviations(measures))


def _range(updates: Updates, values: Values) -> Values:
    return np.asarray(updates.largest(values) - updates.smallest(values))


def _range_of_equals(updates: Updates, people: Values, everyone: Values) -> Values:
    """Divided only once, so that plans with the same range of people tie."""
    ideal = _rows.ratio(everyone, updates.n_present)
    return _rows.ratio(_range(updates, np.where(updates.is_present, people, np.nan)), ideal)


class DeviationRange(_OfDeviations):
    """The largest `PopulationDeviation` of a plan less the smallest, with the same arguments.

    This is what courts call maximum deviation.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        if self.seats is not None:
            return Formula(_range, UPDATES, self._deviations(measures))
        return Formula(_range_of_equals, UPDATES, *self._people(measures))


@dataclass(frozen=True)
class Share(Score):
    """Each district's sum of the column `part` over its sum of `whole`; NaN if that is 0."""

    part: Numeric
    whole: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_rows.ratio, measures.tally(self.part), measures.tally(self.whole))


def _districts_above(threshold: float, updates: Updates, part: Values, whole: Values) -> Values:
    return updates.total(_rows.ratio(part, whole) > threshold)


@dataclass(frozen=True)
class DistrictsAbove(Score):
    """How many districts have a `Share` of `part` in `whole` that is strictly above `threshold`."""

    part: Numeric
    whole: Numeric
    threshold: float = field(default=0.5, kw_only=True)

    def __post_init__(self) -> None:
        if not 0 <= self.threshold <= 1:
            raise OptionError(f"threshold is a share from 0 to 1, not {self.threshold!r}.")

    def _formula(self, measures: MeasureList) -> Formula:
        function = partial(_districts_above, self.threshold)
        return Formula(function, UPDATES, measures.tally(self.part), measures.tally(self.whole))


def _pairings(updates: Updates, incumbents: Values) -> Values:
    return updates.total(np.maximum(incumbents.astype(np.int64) - 1, 0))


@dataclass(frozen=True)
class Pairings(Score):
    """How many incumbents live in a district beyond its first: two count 1, and three count 2.

    `column` has the number who live in each node.
    """

    column: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        measures.columns.require_counts(self.column)
        return Formula(_pairings, UPDATES, measures.tally(self.column))
