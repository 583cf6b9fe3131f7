"""A table's arrays, and what can be done to them without regard to references or statistics."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._matching.indexes import require_same_samples
from twodelta._matching.selection import Thinning
from twodelta._model.samples import Numbers, indices, places_of, spelt
from twodelta._model.weights import Weights
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.layout import ScoreLayout
from twodelta.scores._results.provenance import Provenance

_CHUNK_VALUES = 1 << 20  # to work on between looks at Ctrl-C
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
        return np.concatenate([indices(each) for each in self.wanted])

    def rows_of_runs(self) -> list[slice]:
        starts = accumulate(map(len, self.wanted), initial=0)
        return [slice(start, stop) for start, stop in pairwise(starts)]

    def rows(self) -> ScoreRows:
        runs = np.repeat(np.arange(len(self.wanted)), list(map(len, self.wanted)))
        return ScoreRows(runs, self.samples(), self.values, self.is_present, self.weights)

    def score(self, name: str) -> Values:
        if name not in self.values:
            raise KeyError(f"There is no score {name!r} among {list(self.values)}.")
        return self.values[name]

    def has_districts(self, name: str) -> bool:
        return self.layout.has_districts(name, self.score(name))

    def by_label(self, name: str) -> Values:
        """As floats, with NaN for an absent district."""
        values = self.score(name)
        if self.has_districts(name):
            return _where_present(values, self.is_present)
        return values.astype(np.float64)

    def ranked(self, name: str) -> Values:
        values = self.score(name)
        if not self.has_districts(name):
            return values
        out = np.empty(values.shape)
        for rows in chunks_of(values):
            out[rows] = by_rank(values[rows], self.is_present[rows])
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

    def thinned(self, thinning: Thinning) -> "ScoreData":
        """It counts the rows of each run."""
        if thinning.keeps_all:
            return self
        is_kept = np.zeros(self.n_samples, bool)
        for rows in self.rows_of_runs():
            is_kept[indices(thinning.within(range(rows.start, rows.stop)))] = True
        return self.where(is_kept, thinning.as_given())

    def require_own_order(self, given: Any) -> None:
        """Of a value for each row."""
        require_same_samples(given, self.wanted)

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

    def places(self) -> NDArray[np.int64]:
        """Of the rows, among all the samples of one source after another."""
        sizes = [source["samples"] for source in self.provenance.require_sources()]
        by_run = zip(self.provenance.start_of_run, self.wanted, strict=True)
        in_source = [start + indices(samples) for start, samples in by_run]
        return places_of(sizes, self.provenance.source_of_run, in_source)

    def mask(self) -> NDArray[np.bool_]:
        mask = np.zeros(sum(each["samples"] for each in self.provenance.require_sources()), bool)
        mask[self.places()] = True
        return mask


def by_rank(values: Values, is_present: Values) -> Values:
    """The present districts' values in rising order, then NaN.

    Labels mean nothing from one plan to another, so this is how districts are compared.
    """
    return np.sort(_where_present(values, is_present))


def _where_present(values: Values, is_present: Values) -> Values:
    if values.ndim == 3:
        is_present = is_present[:, np.newaxis]
    return np.where(is_present, values, np.nan)


def chunks_of(values: Values) -> Iterator[slice]:
    size = _CHUNK_VALUES // max(1, values[:1].size) + 1
    return (slice(start, start + size) for start in range(0, len(values), size))
