"""Scores of two-party elections. A signed one is positive when it favours the first party."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

import numpy as np

from twodelta._matching.graph_columns import Numeric
from twodelta.errors import OptionError
from twodelta.scores import _rows
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values, as_measured

_TIE = 1e-12  # the mean of equal shares may be rounded away from them


@dataclass(frozen=True)
class _OfElection(Score):
    party: Numeric
    opponent: Numeric

    def _votes(self, measures: MeasureList) -> tuple[int, int]:
        return measures.tally(self.party), measures.tally(self.opponent)


class _OfVotes(_OfElection):
    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(self._of_votes, *self._votes(measures), measures.presence())

    @abstractmethod
    def _of_votes(self, ours: Values, theirs: Values, is_present: Values) -> Values: ...


def _shares(ours: Values, theirs: Values) -> Values:
    return _rows.ratio(ours, ours + theirs)


class VoteShare(_OfElection):
    """Each district's `party` votes over its `party` and `opponent` votes; NaN if it has none."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_shares, *self._votes(measures))


def _seats(ours: Values, theirs: Values) -> Values:
    return _rows.count(ours > theirs)


class Seats(_OfElection):
    """How many districts have more votes for `party` than for `opponent`. Nobody wins a tie."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(as_measured, measures.wins(self.party, self.opponent))


@dataclass(frozen=True)
class EfficiencyGap(_OfVotes):
    """The votes that `opponent` wastes less those that `party` wastes, over all their votes.

    A win needs half of a district's votes or, with `whole_votes`, the next integer above that.
    Positive favours `party`.
    """

    whole_votes: bool = field(default=False, kw_only=True)

    def _of_votes(self, ours: Values, theirs: Values, is_present: Values) -> Values:
        cast = ours + theirs
        needed = cast // 2 + 1 if self.whole_votes else cast / 2
        # Each side wastes all its votes but those that a win needs.
        saved = np.sign(ours - theirs) * needed
        return _rows.ratio(_rows.total(theirs - ours + saved), _rows.total(cast))


def _ranked_shares(ours: Values, theirs: Values, is_present: Values) -> tuple[Values, Values]:
    """The shares in rising order and how many there are, all NaN if a district has no votes."""
    shares = _shares(ours, theirs)
    shares[(np.isnan(shares) & is_present).any(axis=1)] = np.nan
    return np.sort(shares), _rows.count(is_present)[:, np.newaxis]


class MeanMedian(_OfVotes):
    """The median of the districts' `VoteShare` less their mean. Positive favours `party`."""

    def _of_votes(self, ours: Values, theirs: Values, is_present: Values) -> Values:
        shares, n = _ranked_shares(ours, theirs, is_present)
        middle = np.take_along_axis(shares, np.hstack([(n - 1) // 2, n // 2]), axis=1)
        return np.asarray(middle.mean(axis=1) - _rows.mean(shares))


class PartisanBias(_OfVotes):
    """The share of seats that `party` would win with half of the vote, less a half.

    A uniform swing brings the mean of the districts' `VoteShare` to a half. Positive favours
    `party`.
    """

    def _of_votes(self, ours: Values, theirs: Values, is_present: Values) -> Values:
        shares = _shares(ours, theirs)
        lead = shares - _rows.mean(shares)[:, np.newaxis]
        surplus = _rows.count(lead > _TIE) - _rows.count(lead < -_TIE)
        return _rows.ratio(surplus, 2 * _rows.count(~np.isnan(shares)))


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

    def _of_votes(self, ours: Values, theirs: Values, is_present: Values) -> Values:
        shares = _shares(ours, theirs)
        distance = np.abs(shares - _rows.mean(shares)[:, np.newaxis]) - self.bandwidth / 2
        half_seats = _rows.count(distance < -_TIE) + _rows.count(distance <= _TIE)
        return _rows.ratio(half_seats, 2 * _rows.count(~np.isnan(shares))) / self.bandwidth


def _mean_winning_share(ours: Values, theirs: Values) -> Values:
    return _rows.mean(np.where(ours > theirs, _shares(ours, theirs), np.nan))


class LopsidedWins(_OfVotes):
    """The mean share of `opponent` where it wins, less that of `party` where it wins.

    Positive favours `party`. It is NaN if a side wins nothing.
    """

    def _of_votes(self, ours: Values, theirs: Values, is_present: Values) -> Values:
        return np.asarray(_mean_winning_share(theirs, ours) - _mean_winning_share(ours, theirs))


@dataclass(frozen=True)
class Declination(_OfVotes):
    """2 / pi times the angle of the wins of `opponent` less that of the wins of `party`.

    A side's angle has the tangent (its mean winning share - a half) / its share of the seats, as in
    R's redistmetrics. With `warrington` the tangent is twice that, as its inventor drew it.
    Positive favours `party`. It is NaN if a side wins nothing.
    """

    warrington: bool = field(default=False, kw_only=True)

    def _of_votes(self, ours: Values, theirs: Values, is_present: Values) -> Values:
        angle = self._angle_of_wins(theirs, ours) - self._angle_of_wins(ours, theirs)
        return np.asarray(angle * 2 / np.pi)

    def _angle_of_wins(self, ours: Values, theirs: Values) -> Values:
        rise = _mean_winning_share(ours, theirs) - 0.5
        seat_share = _rows.ratio(_seats(ours, theirs), _rows.count(ours + theirs != 0))
        return _rows.arctangent(
            _rows.ratio(rise, seat_share / 2 if self.warrington else seat_share)
        )


def _disproportionality(seats: Values, n_districts: Values, ours: Values, theirs: Values) -> Values:
    return np.asarray(_rows.ratio(seats, n_districts) - _shares(ours, theirs))


class Disproportionality(_OfElection):
    """The share of the seats that `party` wins, less its share of its and `opponent`'s votes."""

    def _formula(self, measures: MeasureList) -> Formula:
        seats = measures.wins(self.party, self.opponent)
        votes = measures.total(self.party), measures.total(self.opponent)
        return Formula(_disproportionality, seats, measures.n_districts(), *votes)


class PartisanGini(_OfVotes):
    """The area between the seats-votes curves of `party` and `opponent`, under uniform swing.

    It has no sign, and is 0 for a plan that treats both alike.
    """

    def _of_votes(self, ours: Values, theirs: Values, is_present: Values) -> Values:
        shares, n = _ranked_shares(ours, theirs, is_present)
        tipping = np.clip(_rows.mean(shares)[:, np.newaxis] + 0.5 - shares, 0, 1)
        # Past the last district the index is negative, and finds NaN.
        mirrored = np.take_along_axis(tipping, n - 1 - np.arange(shares.shape[1]), axis=1)
        gaps = np.abs(tipping + mirrored - 1)
        return _rows.mean(np.where(gaps < _TIE, 0, gaps))  # or symmetric plans would not tie


def _eguia(benchmark: float, ours: Values, theirs: Values, is_present: Values) -> Values:
    return _rows.ratio(_seats(ours, theirs), _rows.count(is_present)) - benchmark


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
        return Formula(partial(_eguia, benchmark), *self._votes(measures), measures.presence())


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

    def _votes(self, measures: MeasureList) -> list[int]:
        return [measures.tally(column) for pair in self.elections for column in pair]


def _in_pairs(votes: Sequence[Values]) -> Iterator[tuple[Values, Values]]:
    return zip(votes[::2], votes[1::2], strict=True)


def _total_seats(*seats: Values) -> Values:
    return np.asarray(sum(seats))


class TotalSeats(_OfElections):
    """The first party's `Seats`, added up over `elections`, a list of (party, opponent) columns."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_total_seats, *(measures.wins(*pair) for pair in self.elections))


def _competitive(margin: float, *votes: Values) -> Values:
    low, high = round(0.5 - margin, 15), round(0.5 + margin, 15)  # the decimals that were meant
    shares = np.hstack([_shares(*pair) for pair in _in_pairs(votes)])
    return _rows.count((low < shares) & (shares < high))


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

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(partial(_competitive, self.margin), *self._votes(measures))


def _always_won(*votes: Values) -> Values:
    return _rows.count(np.all([ours > theirs for ours, theirs in _in_pairs(votes)], axis=0))


class PartyDistricts(_OfElections):
    """How many districts the first party wins in every election.

    `elections` is a list of (party, opponent) columns.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_always_won, *self._votes(measures))


def _swing(is_present: Values, *votes: Values) -> Values:
    opponents_first = votes[::-1]
    n_safe = _always_won(*votes) + _always_won(*opponents_first)
    return np.asarray(_rows.count(is_present) - n_safe)


class SwingDistricts(_OfElections):
    """How many districts neither side wins in every election.

    `elections` is a list of (party, opponent) columns.
    """

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(_swing, measures.presence(), *self._votes(measures))
