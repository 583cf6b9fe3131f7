"""What a table and a summary without rows both offer."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

from twodelta._frames.memory import Labels
from twodelta._runtime.options import advising_own_options
from twodelta.scores._results import listing
from twodelta.scores._results.analysis import Analysis
from twodelta.scores._results.comparing import Comparison, plain
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.summary import ScoreSummary


class Analysed(ABC):
    _data: ScoreData  # which may lack the rows

    @abstractmethod
    def _analysis(self) -> Analysis: ...

    @abstractmethod
    def _all_rows(self) -> ScoreData: ...

    @property
    def districts(self) -> Labels:
        """The sorted labels, one for each column of a score of districts."""
        return self._data.layout.districts

    @property
    def district_names(self) -> list[str]:
        """The name of each of `districts`, or else its label as text."""
        return self._data.layout.district_names()

    @property
    def regions(self) -> dict[str, list[Any]]:
        """By the name of each score of regions, the regions along its second axis."""
        return {name: list(regions) for name, regions in self._data.layout.regions.items()}

    @property
    def provenance(self) -> dict[str, Any]:
        """How it was made, as a dict.

        - `version`: ours.
        - `sources`: each one's `name`, `samples`, record of `runs`, and `checksum`. That is a
          bundle's or an archive's own, over its plans; the CRC32C of any other file; or None for
          plans from memory or a pipe. In a run's metadata, text with a slash or a backslash
          becomes "<left out>".
        - `source_of_run`, `start_of_run`: each run's source, and its first sample there.
        - `options`, `selection`: the options that bear on the values, and each step of selecting.
        - `scores`: each one's definition, with any projection. Your own function has only its name.
        - `graph`: CRC32Cs that stand for it, whatever its order.
        - `unassigned`: that label, or None.
        - `pooling`: for each run, its `rows` before any condition, the `means` of their stored
          weights, and the `divisors` of those in this table. A join goes by them.
        """
        return dataclasses.asdict(self._data.provenance)

    def percentiles(self, name: str) -> dict[str, Any]:
        """By reference, the percentage of the samples' weight that has a lower score `name`.

        Ties count as half. A score of districts gives an array: the lowest district among the
        samples' lowest, and so on. Where it is NaN, `compare` says why.
        """
        standings = self._analysis().standings(name)
        return {key: plain(each.percentile) for key, each in standings.items()}

    def compare(self, name: str, *, confidence: float = 0.95) -> dict[str, Comparison]:
        """Return a `Comparison` of the score `name` for each reference plan, by its name.

        `confidence`, from 0.5 to 0.999, is that of the percentile's interval.
        """
        return self._analysis().compare([name], confidence)[name]

    @advising_own_options
    def comparisons(self, *names: str, confidence: float = 0.95) -> ScoreSummary:
        """Return what `compare` gives for these scores, or for all, as a `ScoreSummary`.

        Beside each reference's "value" is the samples' weighted "median".
        """
        return listing.list_comparisons(self._analysis(), names, confidence)

    def summary(
        self,
        *,
        quantiles: float | Iterable[float] = listing.USUAL_QUANTILES,
        diagnostics: bool = False,
    ) -> ScoreSummary:
        """Return a `ScoreSummary` with a row for each score, or for each of its regions or ranks.

        It has the weighted mean, sd, extremes and `quantiles`, which are shares from 0 to 1, and
        each reference's value and percentile. `diagnostics` adds "ess" and, with several runs,
        "rhat", which need all the rows in memory.

        NaN is left out, and "sd" divides by the total weight. The mean of a boolean score is its
        share of yes, and the median of an even split is 0.5.
        """
        shares = listing.parse_quantiles(quantiles)
        rows = self._all_rows() if diagnostics else None
        return listing.list_statistics(self._analysis(), shares, rows)


def analysis_of(scores: Analysed) -> Analysis:
    return scores._analysis()  # noqa: SLF001  (neither class can have a public method for it)
