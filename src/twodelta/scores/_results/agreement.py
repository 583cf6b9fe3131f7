"""Where the rows of a saved table differ from those that scoring their plans again has given."""

import enum
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.layout import ScoreLayout


class Besides(enum.Enum):
    """What is compared beside the scores."""

    DISTRICTS = "the districts"
    WEIGHTS = "the weights"


# Another release, or another version of PROJ, may round otherwise.
RELATIVE_ROUNDING, _ABSOLUTE_ROUNDING = 1e-9, 1e-14


class Agreement:
    """Of two tables with the same scores, whose rows are given in step.

    If it `weighs` them and `scales_runs`, the weights of each run need only be in proportion.
    """

    def __init__(
        self, saved: ScoreData, again: ScoreData, *, weighs: bool = False, scales_runs: bool = False
    ) -> None:
        self._saved, self._again, self._weighs = saved, again, weighs
        self._own, self._theirs = _shared_districts(saved.layout, again.layout)
        self._factors = np.full(len(saved.wanted), np.nan if scales_runs else 1)
        self.n_differing: Counter[str | Besides] = Counter()  # rows, by score
        self.first_difference: dict[str | Besides, str] = {}
        self.is_exact = True  # in all that agrees

    def add(self, saved: ScoreRows, again: ScoreRows) -> None:
        n_districts = saved.is_present.sum(axis=1), again.is_present.sum(axis=1)
        self._compare(Besides.DISTRICTS, saved, [("the number of districts", *n_districts)])
        if not self.n_differing[Besides.DISTRICTS]:
            present = saved.is_present, self._as_saved(again.is_present, False)
            names = (
                f"the presence of district {each}" for each in self._saved.layout.district_names()
            )
            self._compare(
                Besides.DISTRICTS, saved, zip(names, *(each.T for each in present), strict=True)
            )
        for name in self._again.values:
            self._compare_score(name, saved, again.values[name])
        if self._weighs:
            ones = np.ones(len(saved.samples))
            own, theirs = (ones if it.weights is None else it.weights for it in (saved, again))
            self._compare(
                Besides.WEIGHTS, saved, [("the weight", own, self._scaled(theirs, own, saved))]
            )

    def _as_saved(self, values: Values, absent: float) -> Values:
        """With the saved table's districts."""
        out = np.full((*values.shape[:-1], len(self._saved.layout.districts)), absent, values.dtype)
        out[..., self._own] = values[..., self._theirs]
        return out

    def _scaled(self, weights: Values, like: Values, rows: ScoreRows) -> Values:
        unknown = np.flatnonzero(np.isnan(self._factors[rows.runs]) & (weights > 0) & (like > 0))
        runs, firsts = np.unique(rows.runs[unknown], return_index=True)
        self._factors[runs] = like[unknown[firsts]] / weights[unknown[firsts]]
        return np.asarray(weights * np.nan_to_num(self._factors[rows.runs], nan=1))

    def _compare_score(self, name: str, rows: ScoreRows, values: Values) -> None:
        saved, layout, own = self._saved, self._saved.layout, rows.values[name]
        if self._again.has_districts(name):
            values = self._as_saved(values, self._again.value_of_absent(name))
        if own.shape != values.shape or _regions(saved, name) != _regions(self._again, name):
            self.n_differing[name] += len(own)
            self.first_difference[name] = "the table has other regions or another shape"
        elif not np.array_equal(own, values, equal_nan=True):
            pairs = zip(layout.columns_of(name, own), layout.columns_of(name, values), strict=True)
            self._compare(name, rows, ((key, one, other) for (key, one), (_, other) in pairs))

    def _compare(
        self, what: str | Besides, rows: ScoreRows, columns: Iterable[tuple[str, Values, Values]]
    ) -> None:
        differs, first = np.zeros(len(rows.samples), bool), None
        near_zero = 0 if what is Besides.WEIGHTS else _ABSOLUTE_ROUNDING  # all may be tiny
        for heading, own, theirs in columns:
            is_same = (own == theirs) | (np.isnan(own) & np.isnan(theirs))
            if not is_same.all() and theirs.dtype.kind == "f":
                is_close = np.isclose(own, theirs, RELATIVE_ROUNDING, near_zero)
                self.is_exact &= not (is_close & ~is_same).any()
                is_same |= is_close
            row = int(is_same.argmin())
            if not is_same[row] and (first is None or row < first[0]):
                first = row, f"{heading} is {own[row]} in the table and {theirs[row]} by the plans"
            differs |= ~is_same
        if first is not None:
            self.n_differing[what] += int(differs.sum())
            self.first_difference.setdefault(what, self._place_of(rows, first[0]) + first[1])

    def _place_of(self, rows: ScoreRows, row: int) -> str:
        if not self._saved.provenance.sources:  # it is a reference
            return ""
        run = f" of run {rows.runs[row]}" if len(self._saved.wanted) > 1 else ""
        return f"at sample {rows.samples[row]}{run}, "


def _regions(data: ScoreData, name: str) -> list[str]:
    return list(map(str, data.layout.regions.get(name, ())))


def _shared_districts(one: ScoreLayout, other: ScoreLayout) -> tuple[Values, Values]:
    """Their places in each. They go by name if both have names, and else by label."""
    by_name = one.label_names is not None and other.label_names is not None
    ours, others = (
        np.array(it.district_names() if by_name else it.districts) for it in (one, other)
    )
    _, own, theirs = np.intersect1d(ours, others, return_indices=True)
    return own, theirs


def in_step(
    saved: Iterable[ScoreRows], again: Iterable[ScoreRows]
) -> Iterator[tuple[ScoreRows, ScoreRows]]:
    """Batches of equal lengths, from two series that have as many rows."""
    theirs = iter(again)
    rest = None
    for rows in saved:
        while len(rows.samples):
            if rest is None or not len(rest.samples):
                rest = next(theirs)
                continue
            n_rows = min(len(rows.samples), len(rest.samples))
            yield rows.take(slice(n_rows)), rest.take(slice(n_rows))
            rows, rest = rows.take(slice(n_rows, None)), rest.take(slice(n_rows, None))
