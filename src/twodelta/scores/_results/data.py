"""A table's arrays, and what can be done to them without regard to references or statistics."""

from bisect import bisect_left, bisect_right
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._matching.indexes import require_same_samples
from twodelta._model.samples import Numbers, indices, spelt
from twodelta._model.weights import Weights
from twodelta.errors import OptionError
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.provenance import Provenance

_CHUNK_VALUES = 1 << 20  # to work on between looks at Ctrl-C
_SUMS = "Tally(", "TallyByRegion(", "Area(", "Perimeter("
_MOST_STRETCHES = 100  # of samples, for the record to list them


class ScoreRows(NamedTuple):
    """Some rows of a table that need not be in memory as a whole."""

    runs: NDArray[np.int64]
    samples: NDArray[np.int64]
    values: Mapping[str, Values]
    is_present: Values
    weights: Weights | None

    @staticmethod
    def joined(parts: Sequence["ScoreRows"]) -> "ScoreRows":
        if len(parts) == 1:
            return parts[0]
        runs, samples, values, is_present, weights = zip(*parts, strict=True)
        return ScoreRows(
            np.concatenate(runs),
            np.concatenate(samples),
            {name: np.concatenate([each[name] for each in values]) for name in values[0]},
            np.concatenate(is_present),
            None if weights[0] is None else np.concatenate(weights),
        )

    def n_values(self) -> int:
        return 2 * len(self.samples) + sum(values.size for values in self.values.values())

    def take(self, rows: Values | slice) -> "ScoreRows":
        return ScoreRows(
            self.runs[rows],
            self.samples[rows],
            {name: values[rows] for name, values in self.values.items()},
            self.is_present[rows],
            None if self.weights is None else self.weights[rows],
        )


class Numbering:
    """The run and the sample of each row, given each run's samples from `first_run` on."""

    def __init__(self, wanted: Sequence[Numbers], first_run: int = 0) -> None:
        self._wanted, self._first_run = wanted, first_run
        self._starts = list(accumulate(map(len, wanted), initial=0))

    def between(self, start: int, stop: int) -> "Numbering":
        first = bisect_right(self._starts, start) - 1
        runs = range(first, min(bisect_left(self._starts, stop), len(self._wanted)))
        wanted = [
            self._wanted[run][max(0, start - self._starts[run]) : stop - self._starts[run]]
            for run in runs
        ]
        return Numbering(wanted, self._first_run + first)

    def runs(self) -> NDArray[np.int64]:
        runs = self._first_run + np.arange(len(self._wanted), dtype=np.int64)
        return runs.repeat(np.diff(self._starts))

    def samples(self) -> NDArray[np.int64]:
        return np.concatenate([np.empty(0, np.int64), *map(indices, self._wanted)])


@dataclass(frozen=True, eq=False)
class ScoreData:
    """The rows of each run lie together. A reference has one row."""

    values: Mapping[str, Values]
    is_present: Values  # by sample and district
    layout: ScoreLayout
    wanted: Sequence[Numbers] = (range(1),)  # each run's samples, counted from its own start
    weights: Weights | None = None
    provenance: Provenance = field(default_factory=Provenance)
    # Of a reference: by score, why it does not measure what the samples' does.
    unlike: Mapping[str, str] = field(default_factory=dict)

    def as_plain(self) -> dict[str, Any]:
        """With none of our classes in it, for a pickle. Its keys are stored data."""
        return vars(self) | {
            "values": dict(self.values),
            "layout": dict(vars(self.layout)),
            "provenance": dict(vars(self.provenance)),
            "unlike": dict(self.unlike),
        }

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> "ScoreData":
        return ScoreData(
            plain["values"],
            plain["is_present"],
            ScoreLayout(**plain["layout"]),
            plain["wanted"],
            plain["weights"],
            Provenance(**plain["provenance"]).without_folders(),
            plain.get("unlike", {}),
        )

    @property
    def n_samples(self) -> int:
        return len(self.is_present)

    def samples(self) -> NDArray[np.int64]:
        return Numbering(self.wanted).samples()

    def rows_of_runs(self) -> list[slice]:
        starts = accumulate(map(len, self.wanted), initial=0)
        return [slice(start, stop) for start, stop in pairwise(starts)]

    def rows(self) -> ScoreRows:
        return self._rows_at(slice(None), Numbering(self.wanted))

    def _rows_at(self, rows: slice, numbering: Numbering) -> ScoreRows:
        part = self._part(rows, (), self.provenance)
        runs, samples = numbering.runs(), numbering.samples()
        return ScoreRows(runs, samples, part.values, part.is_present, part.weights)

    def batches(self, size: int) -> Generator[ScoreRows, None, None]:
        numbering = Numbering(self.wanted)
        for start in range(0, self.n_samples, size):
            yield self._rows_at(slice(start, start + size), numbering.between(start, start + size))

    def blank(self) -> "ScoreData":
        """With no rows, and so no hold on the arrays."""
        return self._part(np.empty(0, np.intp), [range(0)] * len(self.wanted), self.provenance)

    def with_rows(self, rows: ScoreRows) -> "ScoreData":
        """In place of its own."""
        runs, starts = np.unique(rows.runs, return_index=True)
        wanted: list[Numbers] = [range(0)] * len(self.wanted)
        for run, samples in zip(runs.tolist(), np.split(rows.samples, starts)[1:], strict=True):
            wanted[run] = samples
        _, _, values, is_present, weights = rows
        return replace(self, values=values, is_present=is_present, wanted=wanted, weights=weights)

    def score(self, name: str) -> Values:
        if name not in self.values:
            raise KeyError(f"There is no score {name!r} among {list(self.values)}.")
        return self.values[name]

    def has_districts(self, name: str) -> bool:
        return self.layout.has_districts(name, self.score(name))

    def value_of_absent(self, name: str) -> float:
        """For a district that a plan lacks. What a user's function would give is not known."""
        is_sum = self.provenance.scores.get(name, "").startswith(_SUMS)
        return 0 if is_sum or self.values[name].dtype.kind != "f" else np.nan

    def by_label(self, name: str) -> Values:
        """As floats, with NaN for an absent district."""
        values = self.score(name)
        if self.has_districts(name):
            values = _where_present(values, self.is_present)
        return values.astype(np.float64)

    def ranked(self, name: str) -> Values:
        """The present districts' values in rising order, then NaN.

        Labels mean nothing from one plan to another, so this is how districts are compared.
        """
        values = self.score(name)
        if not self.has_districts(name):
            return values
        out = np.empty(values.shape)
        for rows in _chunks_of(values):
            out[rows] = _where_present(values[rows], self.is_present[rows])
            out[rows].sort()
        return out

    def runs(self) -> list["ScoreData"]:
        return [
            self._part(rows, [self.wanted[index]], self.provenance.of_run(index))
            for index, rows in enumerate(self.rows_of_runs())
        ]

    def where(self, mask: NDArray[np.bool_], step: dict[str, Any]) -> "ScoreData":
        """`step` is what the record says of it."""
        wanted = [
            indices(samples)[mask[rows]]
            for samples, rows in zip(self.wanted, self.rows_of_runs(), strict=True)
        ]
        step = step | {"rows": sum(map(len, wanted))}
        if sum(np.count_nonzero(np.diff(each) != 1) + 1 for each in wanted) <= _MOST_STRETCHES:
            step["samples"] = [spelt(each) if len(each) else "" for each in wanted]
        return self._part(mask, wanted, self.provenance.with_selection(step))

    def require_own_order(self, given: Any) -> None:
        """Of a value for each row."""
        require_same_samples(given, self.wanted)

    def as_mask(self, given: Any) -> NDArray[np.bool_]:
        """What a caller gives to say which rows to keep."""
        self.require_own_order(given)
        mask = np.asarray(given)
        if mask.dtype != bool or mask.shape != (self.n_samples,):
            hint = " For districts, add .all(axis=1) or .any(axis=1)." if mask.ndim > 1 else ""
            raise OptionError(
                f"where takes True or False for each of the {self.n_samples:,} rows, such as "
                f"table['cuts'] < 600, not {mask.dtype} of shape {mask.shape}.{hint}"
            )
        return mask

    def _part(
        self, rows: Values | slice, wanted: Sequence[Numbers], provenance: Provenance
    ) -> "ScoreData":
        return ScoreData(
            {name: values[rows] for name, values in self.values.items()},
            self.is_present[rows],
            self.layout,
            wanted,
            None if self.weights is None else self.weights[rows],
            provenance,
            self.unlike,
        )

    def with_score(
        self,
        name: str,
        values: Values,
        regions: list[object] | None,
        definition: str,
        made_of: Iterable[str] = (),
    ) -> "ScoreData":
        """A score is as unlike the samples' as those that it is `made_of`."""
        unlike = {key: each for key, each in self.unlike.items() if key != name}
        if reasons := [self.unlike[each] for each in made_of if each in self.unlike]:
            unlike[name] = reasons[0]
        all_regions = {key: each for key, each in self.layout.regions.items() if key != name}
        if regions is not None:
            all_regions[name] = regions
        return replace(
            self,
            values={**self.values, name: values},
            layout=replace(self.layout, regions=all_regions),
            provenance=replace(self.provenance, scores=self.provenance.scores | {name: definition}),
            unlike=unlike,
        )

    def only(self, names: Sequence[str]) -> "ScoreData":
        """With just these scores. Their definitions all stay, since a selection may cite one."""
        regions = {name: each for name, each in self.layout.regions.items() if name in names}
        values = {name: self.score(name) for name in names}
        return replace(self, values=values, layout=replace(self.layout, regions=regions))

    def mask(self) -> NDArray[np.bool_]:
        mask = np.zeros(sum(each["samples"] for each in self.provenance.require_sources()), bool)
        numbering = Numbering(self.wanted)
        mask[self.provenance.first_samples()[numbering.runs()] + numbering.samples()] = True
        return mask


def _where_present(values: Values, is_present: Values) -> Values:
    if is_present.all():
        return values
    if values.ndim == 3:
        is_present = is_present[:, np.newaxis]
    return np.where(is_present, values, np.nan)


def _chunks_of(values: Values) -> Iterator[slice]:
    size = _CHUNK_VALUES // max(1, values[:1].size) + 1
    return (slice(start, start + size) for start in range(0, len(values), size))
