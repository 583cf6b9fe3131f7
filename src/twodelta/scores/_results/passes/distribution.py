"""Exact quantiles without the values.

A pass sorts a column into a limited number of bins, each with its count and its least and greatest
value. That tells which bins the quantiles lie in, and the next pass looks only into those.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from twodelta.scores._results.passes.adding import add_sums
from twodelta.scores._results.passes.binning import BIN, BinTable
from twodelta.scores._results.passes.columns import Floats, Guess, Moments, Series, moments_of
from twodelta.scores._results.passes.scan import Reduction, RowBatch
from twodelta.scores._results.passes.steps import Steps, reduced
from twodelta.scores._results.passes.sums import Sums, as_floats, exponent_of, new_sums, running

_ALL_BINS = 1 << 18  # of a first pass, in all columns together
_FEWEST_BINS = 64
_ALL_BITS = ~np.uint64(0)
_MORE_BINS = 6  # times as many in a later pass, so that it is mostly the last
_BINS_PER_WINDOW = 32  # at least, so that each pass narrows it well
_WIDEST_SCALE = 1000  # as a power of two, which leaves it and its inverse in range


def n_bins_for(n_rows: int, n_columns: int) -> int:
    """The first pass leaves about n_rows / n_bins values for the second, so this evens them."""
    return max(_FEWEST_BINS, min(4 * math.isqrt(n_rows), _ALL_BINS // n_columns))


class _Bins(NamedTuple):
    bins: NDArray[Any]  # of BIN
    weights: Sums | None

    def take(self, places: NDArray[Any]) -> "_Bins":
        return _Bins(self.bins[places], None if self.weights is None else self.weights[places])

    def beside(self, other: "_Bins") -> "_Bins":
        """Those of both, in rising order."""
        weights = None
        if self.weights is not None and other.weights is not None:
            weights = np.concatenate([self.weights, other.weights])
        both = _Bins(np.concatenate([self.bins, other.bins], dtype=BIN), weights)
        return both.take(np.argsort(both.bins["low"]))

    def at_most(self, n_bins: int, shift: int, cuts: Floats) -> tuple["_Bins", int]:
        """Pooled by their first bits, but never across a cut. They leave at least `shift` bits
        open, and no more than they must, which is returned too."""
        lows = np.ascontiguousarray(self.bins["low"])
        # The highest bit in which a bin differs from the one before says how long they stay apart.
        differences = lows.view(np.uint64) ^ np.roll(lows, 1).view(np.uint64)
        differences[np.diff(cuts.searchsorted(lows, "right"), prepend=-1) > 0] = _ALL_BITS
        if len(lows) > n_bins:
            first_lost = np.partition(differences, -1 - n_bins)[-1 - n_bins]
            shift = max(shift, int(first_lost).bit_length())
        return self._pooled(differences >> np.uint64(shift) != 0), shift

    def _pooled(self, is_first: NDArray[np.bool_]) -> "_Bins":
        """With one bin for each that `is_first` and the others that follow it."""
        starts = np.flatnonzero(is_first)
        bins, weights = self.bins[starts], None
        bins["high"] = np.maximum.reduceat(self.bins["high"], starts)
        bins["count"] = np.add.reduceat(self.bins["count"], starts)
        if self.weights is not None:
            weights = new_sums(len(starts))
            add_sums(weights, np.cumsum(is_first, dtype=np.int64) - 1, self.weights)
        return _Bins(bins, weights)


class Sketch(Reduction):
    """The values of a series that lie in some windows and weigh something, in at most `n_bins`.

    A bin is for the values whose first bits are the same, and those are as many bits as can be.
    Up to `room` more wait in a hash table.
    """

    def __init__(
        self,
        series: Series,
        n_bins: int,
        room: int,
        *,
        has_weights: bool,
        lows: Sequence[float] | Floats = (-math.inf,),
        highs: Sequence[float] | Floats = (math.inf,),
    ) -> None:
        self.series, self.n_bins, self._room = series, n_bins, room
        self._lows, self._highs = np.array(lows), np.array(highs)
        self._held = _Bins(np.empty(0, BIN), new_sums(0) if has_weights else None)
        self._table: BinTable | None = None
        self._shift = self.n_known = 0
        self.lightest, self.heaviest = math.inf, 0.0

    def add(self, batch: RowBatch) -> None:
        values, weights = self.series(batch), batch.rows.weights
        while len(values):
            if self._table is None:
                windows = self._lows, self._highs
                self._table = BinTable(self._room, self._shift, *windows, weights is not None)
            n_done = self._table.fill(values, weights)
            values, weights = values[n_done:], None if weights is None else weights[n_done:]
            if len(values):
                self._empty_table()

    def _empty_table(self) -> None:
        table, self._table = self._table, None
        if table is not None:
            self._take_in(table, _Bins(*table.found()))

    def _take_in(self, other: "BinTable | Sketch", bins: _Bins) -> None:
        self.n_known += other.n_known
        self.lightest = min(self.lightest, other.lightest)
        self.heaviest = max(self.heaviest, other.heaviest)
        if len(bins.bins):
            both = self._held.beside(bins)
            self._held, self._shift = both.at_most(self.n_bins, self._shift, self._lows)

    def merge(self, other: Self) -> None:
        bins = other.bins()
        self._empty_table()
        self._shift = max(self._shift, other._shift)
        self._take_in(other, bins)

    def bins(self) -> _Bins:
        self._empty_table()
        return self._held

    def __getstate__(self) -> dict[str, Any]:
        self._empty_table()
        return vars(self)


class Distribution:
    """That of one column, without the values that are NaN or weigh nothing.

    `n_known` counts the values that are not NaN, and `n_counted` those that also weigh something.
    """

    def __init__(self, sketch: Sketch) -> None:
        self._held, self.series, self._n_bins = sketch.bins(), sketch.series, sketch.n_bins
        self.n_known, self.n_counted = sketch.n_known, int(self._held.bins["count"].sum())
        self._is_even = self._held.weights is None or sketch.lightest == sketch.heaviest
        self.low = float(self._held.bins["low"].min(initial=math.inf))
        self.high = float(self._held.bins["high"].max(initial=-math.inf))
        self.guess = self._guess(math.frexp(sketch.heaviest)[1])
        self._moments: Moments | None = None

    @property
    def is_finite(self) -> bool:
        return self.low > -math.inf and self.high < math.inf

    def _guess(self, weight_exponent: int) -> Guess:
        all_bins = self._held.bins
        finite = self._held.take(np.isfinite(all_bins["low"]) & np.isfinite(all_bins["high"]))
        if not len(finite.bins):
            return Guess(weight_exponent=weight_exponent)
        # From fewer bins than any pass has, so that no bit of a result depends on their number.
        (bins, sums), _ = finite.at_most(_FEWEST_BINS // 2, 0, np.empty(0))
        exponent = math.frexp(max(-bins["low"][0], bins["high"][-1]))[1]
        scale = math.ldexp(1, -min(max(exponent, -_WIDEST_SCALE), _WIDEST_SCALE))
        weights = bins["count"] if sums is None else as_floats(sums, exponent_of(sums))
        middles = (bins["low"] * scale + bins["high"] * scale) / 2
        return Guess(scale, float(np.average(middles, weights=weights)), weight_exponent)

    def mean_and_sd(self) -> Steps[tuple[float, float]]:
        if not self.n_counted:
            return math.nan, math.nan
        if not self.is_finite:
            return self.low + self.high, math.nan
        if self._moments is None:
            self._moments = yield from moments_of(self.series, self.guess)
        return self._moments.mean, self._moments.sd

    def quantiles(self, shares: Sequence[float]) -> Steps[Floats]:
        """With equal weights they are NumPy's, or its "nearest" among infinities. Otherwise each is
        the first value at which the weight so far reaches that share, or midway to the next if it
        does so exactly."""
        wanted = np.array(shares, np.float64)
        if not self.n_counted:
            return np.full(len(wanted), np.nan)
        is_inner = (wanted > 0) & (wanted < 1)
        while True:
            bins = self._held.bins
            places, fractions = self._places(wanted[is_inner])
            unsure = np.unique(places[bins["low"][places] < bins["high"][places]])
            if not len(unsure):
                break
            yield from self._look_into(unsure)
        found = np.where(wanted == 0, self.low, self.high)
        lower, upper = bins["low"][places]
        if fractions is None:
            with np.errstate(invalid="ignore"):
                found[is_inner] = np.where(lower == upper, lower, lower / 2 + upper / 2)
        else:
            by_share = zip(lower.tolist(), upper.tolist(), fractions.tolist(), strict=True)
            found[is_inner] = [a if a == b else np.quantile([a, b], t) for a, b, t in by_share]
        return found

    def _places(self, shares: Floats) -> tuple[NDArray[Any], Floats | None]:
        """The bins of the two values that each lies between; and how far, unless it is midway."""
        bins, weights = self._held
        if weights is not None and not self._is_even:
            so_far = running(weights)
            wanted = shares * so_far[-1]
            places = np.array([so_far.searchsorted(wanted), so_far.searchsorted(wanted, "right")])
            return places.clip(max=len(bins) - 1), None
        ranks = shares * (self.n_counted - 1)
        ranks = ranks if self.is_finite else ranks.round()
        ends = [np.floor(ranks), np.ceil(ranks)]
        return np.cumsum(bins["count"]).searchsorted(ends, "right"), ranks - ends[0]

    def _look_into(self, places: NDArray[Any]) -> Steps[None]:
        held = self._held
        bins, weights = held.take(places)
        n_values = int(bins["count"].sum())
        n_bins = min(n_values, max(_MORE_BINS * self._n_bins, _BINS_PER_WINDOW * len(places)))
        room = n_bins + 1 if n_bins == n_values else 2 * n_bins
        windows = {"lows": bins["low"], "highs": bins["high"]}
        sketch = Sketch(self.series, n_bins, room, has_weights=weights is not None, **windows)
        finer = (yield from reduced(sketch)).bins()
        self._held = held.take(np.delete(np.arange(len(held.bins)), places)).beside(finer)
