"""Scores of two-party elections. A signed one is positive when it favours the first party."""

import math
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from twodelta._matching.graph_columns import Numeric
from twodelta._runtime.forks import cached_property
from twodelta.errors import OptionError
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import (
    UPDATES,
    Formula,
    MeasureList,
    Score,
    Values,
    as_measured,
)
from twodelta.scores._engine.ordering import Order
from twodelta.scores._engine.updates import Updates

_TIE = 1e-12  # the mean of equal shares may be rounded away from them


def _shares(ours: Values, theirs: Values) -> Values:
    return _rows.ratio(ours, ours + theirs)


class _Swing(NamedTuple):
    half_seats: Values  # two for each win, and one for each tie
    median_before: Values  # of the shares, which the same pass over their order finds


@dataclass(frozen=True)
class _Election:
    """In a batch of plans. What several of its scores need is worked out once."""

    updates: Updates
    ours: Values
    theirs: Values

    @cached_property
    def shares(self) -> Values:
        return _shares(self.ours, self.theirs)

    @cached_property
    def n_shares(self) -> Values:
        return self.updates.total(~np.isnan(self.shares))

    @cached_property
    def mean_share(self) -> Values:
        return _rows.ratio(self.updates.total(self.shares), self.n_shares)

    @cached_property
    def seats(self) -> Values:
        return self.updates.total(self.ours > self.theirs)

    @cached_property
    def at_half(self) -> _Swing:
        return self.swung_to(0.5)

    def swung_to(self, vote: float) -> _Swing:
        """By a uniform swing that makes this the mean share."""
        needed = self.mean_share + (0.5 - vote)
        median, halves_lost = Order(self.updates, self.shares).median_and_ranks(needed, _TIE)
        return _Swing(2 * self.n_shares - halves_lost, median)

    def if_all_vote(self, scores: Values) -> Values:
        """NaN for a plan in which a district has no votes."""
        return np.where(self.n_shares == self.updates.n_present, scores, np.nan)

    def for_opponent(self) -> "_Election":
        return _Election(self.updates, self.theirs, self.ours)


def _election(measures: MeasureList, party: Numeric, opponent: Numeric) -> int:
    votes = measures.tally(party), measures.tally(opponent)
    return measures.derive(_Election, UPDATES, *votes, is_plan_wide=True)


@dataclass(frozen=True)
class _OfElection(Score):
    party: Numeric
    opponent: Numeric

    def _election(self, measures: MeasureList) -> int:
        return _election(measures, self.party, self.opponent)


class _OfVotes(_OfElection):
    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(self._of, self._election(measures))

    @abstractmethod
    def _of(self, election: _Election) -> Values: ...


class _OfTotals(_OfElection):
    """It also takes each side's votes in all the districts."""

    def _formula(self, measures: MeasureList) -> Formula:
        totals = measures.total(self.party), measures.total(self.opponent)
        return Formula(self._of, self._election(measures), *totals)

    @abstractmethod
    def _of(self, election: _Election, all_ours: Values, all_theirs: Values) -> Values: ...


class VoteShare(_OfElection):
    """Each district's `party` votes over its `party` and `opponent` votes; NaN if it has none."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.derive(attrgetter("shares"), self._election(measures)))


class Seats(_OfVotes):
    """How many districts have more votes for `party` than for `opponent`. Nobody wins a tie."""

    def _of(self, election: _Election) -> Values:
        return election.seats


@dataclass(frozen=True)
class EfficiencyGap(_OfTotals):
    """The votes that `opponent` wastes less those that `party` wastes, over all their votes.

    A win needs half of a district's votes or, with `whole_votes`, the next integer above that.
    Positive favours `party`.
    """

    whole_votes: bool = field(default=False, kw_only=True)

    def _of(self, election: _Election, all_ours: Values, all_theirs: Values) -> Values:
        ours, theirs = election.ours, election.theirs
        cast = ours + theirs
        needed = cast // 2 + 1 if self.whole_votes else cast / 2
        # Each side wastes all its votes but those that a win needs.
        saved = election.updates.total(np.sign(ours - theirs) * needed)
        return _rows.ratio(all_theirs - all_ours + saved, all_ours + all_theirs)


class MeanMedian(_OfVotes):
    """The median of the districts' `VoteShare` less their mean. Positive favours `party`."""

    def _of(self, election: _Election) -> Values:
        return election.if_all_vote(election.at_half.median_before - election.mean_share)


class PartisanBias(_OfVotes):
    """The share of seats that `party` would win with half of the vote, less a half.

    A uniform swing brings the mean of the districts' `VoteShare` to a half. Positive favours
    `party`.
    """

    def _of(self, election: _Election) -> Values:
        n = election.n_shares
        return _rows.ratio(election.at_half.half_seats - n, 2 * n)


@dataclass(frozen=True)
class Responsiveness(_OfVotes):
    """The slope of the seats-votes curve of `party` against `opponent`, at half of the vote.

    The curve is that of uniform swing, and the slope is taken across `bandwidth`, a share of the
    vote.
    """

    bandwidth: float = field(default=0.01, kw_only=True)

    def __post_init__(self) -> None:
        if not 1e-9 <= self.bandwidth <= 1:
            raise OptionError(f"bandwidth is a share from 1e-9 to 1, not {self.bandwidth!r}.")

    def _of(self, election: _Election) -> Values:
        low, high = 0.5 - self.bandwidth / 2, 0.5 + self.bandwidth / 2
        gained = election.swung_to(high).half_seats - election.swung_to(low).half_seats
        return _rows.ratio(gained, 2 * election.n_shares) / self.bandwidth


def _mean_winning_share(side: _Election) -> Values:
    winning = np.where(side.ours > side.theirs, side.shares, 0)
    return _rows.ratio(side.updates.total(winning), side.seats)


class LopsidedWins(_OfVotes):
    """The mean share of `opponent` where it wins, less that of `party` where it wins.

    Positive favours `party`. It is NaN if a side wins nothing.
    """

    def _of(self, election: _Election) -> Values:
        theirs = _mean_winning_share(election.for_opponent())
        return np.asarray(theirs - _mean_winning_share(election))


@dataclass(frozen=True)
class Declination(_OfVotes):
    """2 / pi times the angle of the wins of `opponent` less that of the wins of `party`.

    A side's angle has the tangent (its mean winning share - a half) / its share of the seats, as in
    R's redistmetrics. With `warrington` the tangent is twice that, as its inventor drew it.
    Positive favours `party`. It is NaN if a side wins nothing.
    """

    warrington: bool = field(default=False, kw_only=True)

    def _of(self, election: _Election) -> Values:
        angle = self._angle_of_wins(election.for_opponent()) - self._angle_of_wins(election)
        return np.asarray(angle * 2 / np.pi)

    def _angle_of_wins(self, side: _Election) -> Values:
        rise = _mean_winning_share(side) - 0.5
        seat_share = _rows.ratio(side.seats, side.n_shares)
        return _rows.arctangent(
            _rows.ratio(rise, seat_share / 2 if self.warrington else seat_share)
        )


def _share_of_seats(election: _Election) -> Values:
    return _rows.ratio(election.seats, election.updates.n_present)


class Disproportionality(_OfTotals):
    """The share of the seats that `party` wins, less its share of its and `opponent`'s votes."""

    def _of(self, election: _Election, all_ours: Values, all_theirs: Values) -> Values:
        return np.asarray(_share_of_seats(election) - _shares(all_ours, all_theirs))


class PartisanGini(_OfVotes):
    """The area between the seats-votes curves of `party` and `opponent`, under uniform swing.

    It has no sign, and is 0 for a plan that treats both alike.
    """

    def _of(self, election: _Election) -> Values:
        # A seat tips at this vote less its share. The curves lie apart as those points do.
        origin = election.mean_share + 0.5
        gaps = Order(election.updates, election.shares).asymmetry(origin, _TIE)
        return election.if_all_vote(_rows.ratio(gaps, election.n_shares))


def _eguia(benchmark: float, election: _Election) -> Values:
    return _share_of_seats(election) - benchmark


@dataclass(frozen=True)
class Eguia(_OfElection):
    """The share of seats that `party` wins, less the share of people in regions that it wins.

    The column `region` names each node's region, such as its county, and `population` has its
    people.
    """

    region: str
    population: Numeric

    def _formula(self, measures: MeasureList) -> Formula:
        codes, names = measures.columns.groups(self.region)
        order = np.argsort(codes, kind="stable")
        starts = np.searchsorted(codes[order], np.arange(len(names) + 1)).tolist()

        def by_region(column: Numeric) -> Values:
            terms = measures.columns.numbers(column)[:, order]
            return np.array([math.fsum(terms[:, a:b].flat) for a, b in pairwise(starts)])

        people = by_region(self.population)
        won = math.fsum(people[by_region(self.party) > by_region(self.opponent)])
        benchmark = won / math.fsum(people) if people.any() else math.nan
        return Formula(partial(_eguia, benchmark), self._election(measures))


@dataclass(frozen=True)
class _OfElections(Score):
    elections: Sequence[tuple[Numeric, Numeric]]

    def __post_init__(self) -> None:
        pairs = tuple(each if isinstance(each, str) else tuple(each) for each in self.elections)
        if not pairs or any(isinstance(each, str) or len(each) != 2 for each in pairs):
            raise OptionError(
                "elections is a list of (party, opponent) columns, such as "
                f"[('GOV18D', 'GOV18R'), ('SEN18D', 'SEN18R')], not {self.elections!r:.80}."
            )
        object.__setattr__(self, "elections", pairs)

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(self._of, UPDATES, *(_election(measures, *pair) for pair in self.elections))

    @abstractmethod
    def _of(self, updates: Updates, *elections: _Election) -> Values: ...


class TotalSeats(_OfElections):
    """The first party's `Seats`, added up over `elections`, a list of (party, opponent) columns."""

    def _of(self, updates: Updates, *elections: _Election) -> Values:
        return np.asarray(sum(election.seats for election in elections))


@dataclass(frozen=True)
class CompetitiveDistricts(_OfElections):
    """How many (district, election) pairs have a `VoteShare` strictly within `margin` of a half.

    `elections` is a list of (party, opponent) columns.
    """

    margin: float = field(default=0.03, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 <= self.margin <= 0.5:
            raise OptionError(f"margin is a share from 0 to 0.5, not {self.margin!r}.")

    def _of(self, updates: Updates, *elections: _Election) -> Values:
        # These are the decimals that were meant.
        low, high = round(0.5 - self.margin, 15), round(0.5 + self.margin, 15)
        are_close = [(low < each.shares) & (each.shares < high) for each in elections]
        return updates.total(np.array(are_close).sum(axis=0, dtype=np.int64))


def _is_always_won(sides: Iterable[_Election]) -> Values:
    return np.asarray(np.all([side.ours > side.theirs for side in sides], axis=0))


class PartyDistricts(_OfElections):
    """How many districts the first party wins in every election.

    `elections` is a list of (party, opponent) columns.
    """

    def _of(self, updates: Updates, *elections: _Election) -> Values:
        return updates.total(_is_always_won(elections))


class SwingDistricts(_OfElections):
    """How many districts neither side wins in every election.

    `elections` is a list of (party, opponent) columns.
    """

    def _of(self, updates: Updates, *elections: _Election) -> Values:
        opponents = [each.for_opponent() for each in elections]
        is_safe = _is_always_won(elections) | _is_always_won(opponents)
        return updates.total(updates.is_present & ~is_safe)
