"""The result of scoring."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from twodelta._extras import needing
from twodelta._frames.memory import Labels
from twodelta._options import OptionError
from twodelta.scores._engine.basis import Values
from twodelta.scores._execution import references as _references
from twodelta.scores._results import flat as _flat
from twodelta.scores._results.diagnostics import diagnose
from twodelta.scores._results.saving import Origin, Saver
from twodelta.scores._results.summary import Summary, describe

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
        _wanted: Sequence[range],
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
        rows = pairwise(accumulate(map(len, self._wanted), initial=0))
        return [
            Table(
                {name: values[start:stop] for name, values in self.items()},
                self.districts,
                self._is_present[start:stop],
                [wanted],
                self.references,
            )
            for (start, stop), wanted in zip(rows, self._wanted, strict=True)
        ]

    def ranked(self, name: str) -> NDArray[Any]:
        """Each sample's districts in rising order, the absent ones last as NaN.

        A plan-wide score comes back as it is.
        """
        values = self[name]
        if values.ndim == 1:
            return values
        out, size = np.empty(values.shape), _CHUNK_VALUES // max(1, values.shape[1]) + 1
        for start in range(0, len(out), size):
            rows = slice(start, start + size)
            out[rows] = _references.comparable(values[rows], self._is_present[rows])
        return out

    def _standings(self, name: str, ranked: Values) -> dict[str, _references.Standing]:
        standings = {
            reference: _references.Standing(table.ranked(name)[0, ...])
            for reference, table in self.references.items()
        }
        size = _CHUNK_VALUES // max(1, len(self.districts)) + 1
        for standing in standings.values():
            for start in range(0, len(ranked), size):
                standing.add(ranked[start : start + size])
        return standings

    def percentiles(self, name: str) -> dict[str, Any]:
        """For each reference plan, the percentage of samples below it, ties counted as half.

        A score of districts gives an array: the lowest district among the samples' lowest, and
        so on.
        """
        standings = self._standings(name, self.ranked(name))
        return {reference: _plain(each.percentile) for reference, each in standings.items()}

    def _by_run(self, values: Values) -> list[Values]:
        return np.split(values, list(accumulate(map(len, self._wanted)))[:-1])

    def ess(self, name: str) -> Any:
        """The bulk effective sample size of all runs together; by rank for districts."""
        return _plain(diagnose("ess", self._by_run(self.ranked(name))))

    def rhat(self, name: str) -> Any:
        """Rank-normalised split R-hat across the runs; by rank for districts."""
        if len(self._wanted) < 2:
            raise OptionError("R-hat compares runs: score a list of two or more.")
        return _plain(diagnose("rhat", self._by_run(self.ranked(name))))

    def summary(self, *, diagnostics: bool = False) -> Summary:
        """A row of statistics for each score, or for each rank of its districts.

        `diagnostics` adds "ess" and, with several runs, "rhat".
        """
        summary, measures = Summary(), ["ess", "rhat"][: len(self._wanted)] * diagnostics
        for name in self:
            ranked = self.ranked(name)
            standings = self._standings(name, ranked)
            for rank in np.ndindex(ranked.shape[1:]):
                values = ranked[:, *rank]
                row = describe(values)
                if rank and not row["samples"]:
                    break
                row |= {each: float(diagnose(each, self._by_run(values))) for each in measures}
                for reference, standing in standings.items():
                    has_rank = rank < standing.value.shape or not rank
                    for what, found in (
                        ("value", standing.value),
                        ("percentile", standing.percentile),
                    ):
                        row[f"{reference} {what}"] = float(found[rank]) if has_rank else np.nan
                summary[f"{name}, rank {rank[0] + 1}" if rank else name] = row
        return summary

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
        return pandas.DataFrame(_flat.flatten(self, self.districts), index=index)

    def save_columns(self, *names: str, overwrite: bool = False) -> list[str]:
        """Keep these scores, or all the integer ones, as columns of the bundle that was scored.

        Returns the columns' names, which are those of `to_pandas`.
        """
        for name in names:
            if self[name].dtype.kind == "f":
                raise OptionError(f"A bundle's columns hold integers, and {name!r} is not one.")
        saver = Saver(self._origin, overwrite=overwrite)
        saver.add({name: self[name] for name in names or self}, self.districts)
        return saver.finish()


def indices(samples: range) -> NDArray[np.int64]:
    step = samples.step if len(samples) > 1 else 1  # which may not fit int64
    return samples.start + step * np.arange(len(samples), dtype=np.int64)


def _plain(values: Values) -> Any:
    return values if values.ndim else float(values)
