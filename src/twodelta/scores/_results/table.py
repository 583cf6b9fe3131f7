"""The result of scoring."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from twodelta._extras import needing
from twodelta._frames.memory import Labels
from twodelta._model.samples import Numbers, indices
from twodelta._options import OptionError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.diagnostics import diagnose, warn_if_uneven
from twodelta.scores._results.flat import flatten
from twodelta.scores._results.percentiles import PercentileCounter, comparable
from twodelta.scores._results.saving import ColumnSaver, Origin
from twodelta.scores._results.summary import ScoreSummary, describe

if TYPE_CHECKING:
    import pandas

_CHUNK_VALUES = 1 << 20  # to sort between looks at Ctrl-C


class Table(Mapping[str, NDArray[Any]]):
    """Scores by name, as `score` gives them: (samples,) or (samples, districts) arrays.

    `districts` has the sorted labels, and `references` a table of one row for each such plan.
    """

    def __init__(
        self,
        _values: dict[str, Values],
        _districts: Labels,
        _is_present: Values,
        _wanted: Sequence[Numbers],
        _references: Mapping[str, "Table"],
        _origin: Origin | None = None,
    ) -> None:
        self._values, self._is_present, self._wanted = _values, _is_present, _wanted
        self._origin = _origin
        self.districts, self.references = _districts, _references

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._values:
            raise KeyError(f"There is no score {name!r} among {list(self._values)}.")
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    __eq__ = object.__eq__  # Mapping's cannot compare arrays

    def __repr__(self) -> str:
        return (
            f"<twodelta.scores.Table of {list(self)}: {self.n_samples:,} samples, "
            f"{len(self.districts):,} districts>"
        )

    @property
    def n_samples(self) -> int:
        return len(self._is_present)

    @property
    def samples(self) -> NDArray[np.int64]:
        """Each row's index in its own source."""
        return np.concatenate([indices(each) for each in self._wanted])

    @property
    def runs(self) -> list["Table"]:
        """A view for each source, and for each run that was joined into one."""
        return [
            Table(
                {name: values[rows] for name, values in self.items()},
                self.districts,
                self._is_present[rows],
                [wanted],
                self.references,
            )
            for rows, wanted in zip(self._rows_of_runs(), self._wanted, strict=True)
        ]

    def _rows_of_runs(self) -> list[slice]:
        starts = accumulate(map(len, self._wanted), initial=0)
        return [slice(start, stop) for start, stop in pairwise(starts)]

    def ranked(self, name: str) -> NDArray[Any]:
        """Each sample's districts in rising order, the absent ones last as NaN.

        A plan-wide score comes back as it is.
        """
        values = self[name]
        if values.ndim == 1:
            return values
        out = np.empty(values.shape)
        size = _CHUNK_VALUES // max(1, values.shape[1]) + 1
        for start in range(0, len(out), size):
            rows = slice(start, start + size)
            out[rows] = comparable(values[rows], self._is_present[rows])
        return out

    def _counters(self, name: str, ranked: Values) -> dict[str, PercentileCounter]:
        counters = {
            reference: PercentileCounter(table.ranked(name)[0, ...])
            for reference, table in self.references.items()
        }
        size = _CHUNK_VALUES // max(1, len(self.districts)) + 1
        for counter in counters.values():
            for start in range(0, len(ranked), size):
                counter.add(ranked[start : start + size])
        return counters

    def percentiles(self, name: str) -> dict[str, Any]:
        """For each reference plan, the percentage of samples below it, ties counted as half.

        A score of districts gives an array: the lowest district among the samples' lowest, and
        so on.
        """
        counters = self._counters(name, self.ranked(name))
        return {
            reference: _float_if_single(each.percentile) for reference, each in counters.items()
        }

    def _by_run(self, values: Values) -> list[Values]:
        return [values[rows] for rows in self._rows_of_runs()]

    def ess(self, name: str) -> Any:
        """The bulk effective sample size of all runs together; by rank for districts."""
        warn_if_uneven(list(map(len, self._wanted)))
        return _float_if_single(diagnose("ess", self._by_run(self.ranked(name))))

    def rhat(self, name: str) -> Any:
        """Rank-normalised split R-hat across the runs; by rank for districts."""
        if len(self._wanted) < 2:
            raise OptionError("R-hat compares runs: score a list of two or more.")
        warn_if_uneven(list(map(len, self._wanted)))
        return _float_if_single(diagnose("rhat", self._by_run(self.ranked(name))))

    def summary(self, *, diagnostics: bool = False) -> ScoreSummary:
        """A row of statistics for each score, or for each rank of its districts.

        `diagnostics` adds "ess" and, with several runs, "rhat".
        """
        if diagnostics:
            warn_if_uneven(list(map(len, self._wanted)))
        summary = ScoreSummary()
        for name in self:
            ranked = self.ranked(name)
            counters = self._counters(name, ranked)
            if ranked.ndim == 1:
                summary[name] = self._statistics(ranked, diagnostics)
                for reference, counter in counters.items():
                    summary[name] |= _place_of(reference, counter.value, counter.percentile)
                continue
            for rank, values in enumerate(ranked.T):
                if np.isnan(values).all():  # no sample has this many districts
                    break
                row = self._statistics(values, diagnostics)
                for reference, counter in counters.items():
                    if rank < len(counter.value):
                        row |= _place_of(reference, counter.value[rank], counter.percentile[rank])
                    else:
                        row |= _place_of(reference, np.nan, np.nan)
                summary[f"{name}, rank {rank + 1}"] = row
        return summary

    def _statistics(self, values: Values, diagnostics: bool) -> dict[str, float]:
        row = describe(values)
        if diagnostics:
            row["ess"] = float(diagnose("ess", self._by_run(values)))
            if len(self._wanted) > 1:
                row["rhat"] = float(diagnose("rhat", self._by_run(values)))
        return row

    def to_pandas(self) -> "pandas.DataFrame":
        """A column per score, or per score and district as in "pop[3]".

        The index is the sample or, with several runs, the run and the sample.
        """
        with needing("tables", "to_pandas"):
            import pandas

        index = pandas.Index(self.samples, name="sample")
        if len(self._wanted) > 1:
            runs = np.repeat(np.arange(len(self._wanted)), list(map(len, self._wanted)))
            index = pandas.MultiIndex.from_arrays([runs, index], names=["run", "sample"])
        return pandas.DataFrame(flatten(self, self.districts), index=index)

    def save_columns(self, *names: str, overwrite: bool = False) -> list[str]:
        """Keep these scores, or all the integer ones, as columns of the bundle that was scored.

        Returns the columns' names, which are those of `to_pandas`.
        """
        for name in names:
            if self[name].dtype.kind == "f":
                raise OptionError(f"A bundle's columns hold integers, and {name!r} is not one.")
        saver = ColumnSaver(self._origin, overwrite=overwrite)
        saver.add({name: self[name] for name in names or self}, self.districts)
        return saver.finish()


def _place_of(reference: str, value: Any, percentile: Any) -> dict[str, float]:
    return {f"{reference} value": float(value), f"{reference} percentile": float(percentile)}


def _float_if_single(values: Values) -> Any:
    return values if values.ndim else float(values)
