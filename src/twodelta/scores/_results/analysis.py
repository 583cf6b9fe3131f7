"""The statistics of a scan's rows. A table and a summary that holds no rows both ask here."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np

from twodelta.errors import FormatError, OptionError, TooLargeError
from twodelta.scores._results.comparing import (
    Comparable,
    Comparison,
    ReferenceStanding,
    SidesOfReference,
)
from twodelta.scores._results.intervals import (
    Compared,
    Interval,
    bytes_of_interval,
    percentile_interval,
)
from twodelta.scores._results.passes.columns import (
    PassChecksum,
    Ranked,
    RowCounts,
    ViewColumn,
    columns_in,
)
from twodelta.scores._results.passes.distribution import Distribution, Sketch, n_bins_for
from twodelta.scores._results.passes.scan import Reduction, Scan, Tap, View, n_columns_of
from twodelta.scores._results.passes.steps import Steps, together

T = TypeVar("T")

Place = tuple[int, ...]  # of a value among those of a sample

_MOST_ROWS = 1 << 35  # terms that a sum has room for
_FEWEST_BYTES, _MOST_BYTES = 1 << 22, 1 << 26  # for the intervals that share a pass


class Analysis:
    """It keeps what it has learnt, and goes through the rows again only for more.

    Rows that `may_change`, since a user's function makes them anew, are checked at every pass.
    """

    def __init__(self, scan: Scan, *, may_change: bool = False) -> None:
        if scan.most_rows > _MOST_ROWS:
            raise TooLargeError(
                f"{scan.most_rows:,} samples are over the limit of 2^35 for statistics.",
                remedy="Keep fewer with `thin=`.",
            )
        self.scan, self.blank, self.references = scan, scan.blank, scan.references
        self.has_weights = scan.blank.weights is not None
        self._may_change = may_change
        self._checksum: int | None = None
        self._row_counts: RowCounts | None = None
        self._distributions: dict[View, dict[Place, Distribution]] = {}
        self._standings: dict[str, dict[str, ReferenceStanding]] = {}
        self._intervals: dict[tuple[str, str, float], dict[Place, Interval]] = {}

    def survey(
        self, views: Iterable[View] = (), compared: Iterable[str] = (), taps: Sequence[Tap] = ()
    ) -> RowCounts:
        """Make one pass for whatever is not known yet: the distributions of these views, and where
        the references stand on these scores. `taps` are for the very first."""
        columns = {
            view: columns_in(view, self.blank) for view in views if view not in self._distributions
        }
        n_bins = n_bins_for(self.scan.most_rows, max(1, sum(map(len, columns.values()))))
        sketches = {
            column: Sketch(column, n_bins, 2 * n_bins, has_weights=self.has_weights)
            for each in columns.values()
            for column in each
        }
        names = [name for name in compared if name not in self._standings]
        sides = {
            (name, key): SidesOfReference(Comparable(reference, name), has_weights=self.has_weights)
            for name in names
            for key, reference in self.references.items()
        }
        wanted: list[Reduction] = [*sketches.values(), *sides.values()]
        if self._row_counts is None:
            row_counts = RowCounts(self.blank)
            self._reduce([row_counts, *wanted], taps)
            self._row_counts = row_counts
        elif wanted:
            self._reduce(wanted)
        for view, each in columns.items():
            self._distributions[view] = {one.place: Distribution(sketches[one]) for one in each}
        for name in names:
            self._standings[name] = {
                key: ReferenceStanding(reference, sides[name, key], self._row_counts)
                for key, reference in self.references.items()
            }
        return self._row_counts

    def _reduce(self, reductions: Sequence[Reduction], taps: Sequence[Tap] = ()) -> None:
        found = PassChecksum()
        self.scan.reduce([*reductions, found] if self._may_change else reductions, taps)
        if self._checksum not in (None, found.value):
            raise FormatError(
                "The scores came out otherwise on a second pass, as when your own function depends "
                "on chance, or on a variable that has changed since.",
                remedy="Save them to a file as they are summarised, and summarise that.",
            )
        self._checksum = found.value

    def run(self, all_steps: Iterable[Steps[T]]) -> list[T]:
        """Their results. They share each pass."""
        steps = together(all_steps)
        while True:
            try:
                wanted = next(steps)
            except StopIteration as stop:
                return list(stop.value)
            self._reduce(wanted)

    @property
    def n_samples(self) -> int:
        return self.survey().n_rows

    def rows_of_runs(self) -> list[range]:
        starts = accumulate(self.survey().rows_of_runs.tolist(), initial=0)
        return [range(start, stop) for start, stop in pairwise(starts)]

    def distributions(self, view: View) -> dict[Place, Distribution]:
        self.survey([view])
        return self._distributions[view]

    def standings(self, name: str) -> dict[str, ReferenceStanding]:
        """By reference."""
        self.blank.score(name)
        self.survey(compared=[name])
        return self._standings[name]

    def compare(self, names: Sequence[str], confidence: float) -> dict[str, dict[str, Comparison]]:
        """By score, and then by reference."""
        if not 0.5 <= confidence <= 0.999:
            raise OptionError(f"confidence is a share from 0.5 to 0.999, not {confidence!r}.")
        self.survey(map(Ranked, names), names)
        pairs = [(name, key) for name in names for key in self.references]
        self._find_intervals(
            [pair for pair in pairs if (*pair, confidence) not in self._intervals], confidence
        )
        doubt = self.blank.provenance.doubt()
        return {
            name: {
                key: standing.comparison(self._intervals[name, key, confidence], doubt)
                for key, standing in self._standings[name].items()
            }
            for name in names
        }

    def _find_intervals(self, pairs: Sequence[tuple[str, str]], confidence: float) -> None:
        wanted = [
            (name, key, tuple(place))
            for name, key in pairs
            for place in np.argwhere(~np.isnan(self._standings[name][key].percentile)).tolist()
        ]
        runs = self.rows_of_runs()

        def interval(name: str, key: str, place: Place) -> Steps[Interval]:
            view = self._standings[name][key].view
            guess = self._distributions[Ranked(name)][place].guess
            compared = Compared(ViewColumn(view, place), view.value[place], guess)
            return percentile_interval(compared, runs, confidence, has_weights=self.has_weights)

        # An eighth of what the rows would take.
        room = min(max(self.n_samples * n_columns_of(self.blank), _FEWEST_BYTES), _MOST_BYTES)
        step = max(1, room // bytes_of_interval(runs))
        found: dict[tuple[str, str], dict[Place, Interval]] = {pair: {} for pair in pairs}
        for start in range(0, len(wanted), step):
            group = wanted[start : start + step]
            intervals = self.run(interval(*each) for each in group)
            for (name, key, place), each in zip(group, intervals, strict=True):
                found[name, key][place] = each
        self._intervals |= {(*pair, confidence): each for pair, each in found.items()}
