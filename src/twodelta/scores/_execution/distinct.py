"""How many different plans and districts an ensemble has."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from twodelta._formats.options import ReadOptions
from twodelta._frames import memory
from twodelta._matching.selection import Select
from twodelta._runtime.options import advising_own_options
from twodelta.errors import TooLargeError
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values
from twodelta.scores._engine.scorer import ScoreBatch
from twodelta.scores._execution.chosen import Choice
from twodelta.scores._execution.job import Scoring, scoring_job

_FEWEST_TO_SORT = 1 << 20
_BYTES_TO_SORT_ONE = 64


@dataclass(frozen=True)
class DistinctCounts:
    """What `count_distinct` found.

    - `samples`: how many samples it looked at.
    - `plans`, `districts`: how many different ones there are among them.
    """

    samples: int
    plans: int
    districts: int


@advising_own_options
def count_distinct(
    source: object,
    *,
    workers: int = 1,
    client: object = None,
    select: Select = None,
    burn_in: int | None = None,
    thin: int | None = None,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
    recover: bool = False,
) -> DistinctCounts:
    """Count an ensemble's different plans and districts, and return them as `DistinctCounts`.

    Two districts are the same if they have the same nodes, and two plans if they have the same
    districts, whatever the labels. They are told apart by fingerprints of 128 bits, and each
    different one is held in memory. `source` and the options are as for `score`.
    """
    halves = {
        "plan 0": _HalfFingerprint(0, 0),
        "plan 1": _HalfFingerprint(1, 0),
        "district 0": _HalfFingerprint(0, slice(1, None)),
        "district 1": _HalfFingerprint(1, slice(1, None)),
    }
    choice = Choice.parse(burn_in, thin, select, False, workers, client)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    plans, districts = _FingerprintSet("plans"), _FingerprintSet("districts")
    with (
        scoring_job(
            source, Scoring(scores=halves, references={}), choice, reading, surveys=True
        ) as job,
        contextlib.closing(job.results(_new_fingerprints)) as results,
    ):
        for of_plans, of_districts in results:
            plans.add(of_plans)
            districts.add(of_districts)
    return DistinctCounts(job.samples.n_rows, plans.count(), districts.count())


def _part_of(half: int, columns: int | slice, fingerprints: Values) -> Values:
    return fingerprints.view(np.int64)[:, half, columns]


@dataclass(frozen=True)
class _HalfFingerprint(Score):
    half: int
    columns: int | slice  # of the measure's row

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(partial(_part_of, self.half, self.columns), measures.fingerprints())


def _new_fingerprints(_: int, batch: ScoreBatch) -> tuple[Values, Values]:
    """Those of the plans, and of the districts, that differ from the row before. Each is (2, n)."""
    values = batch.values
    of_plans = _changed(values["plan 0"], values["plan 1"])
    of_districts = _changed(values["district 0"], values["district 1"], batch.is_present)
    return of_plans, of_districts


def _changed(first: Values, second: Values, is_present: Values | None = None) -> Values:
    """Of fingerprints that are given as their two halves."""
    is_new = np.ones(first.shape, bool)
    is_new[1:] = (first[1:] != first[:-1]) | (second[1:] != second[:-1])
    if is_present is not None:
        is_new &= is_present
    return np.stack([first[is_new], second[is_new]])


class _FingerprintSet:
    """Repeats are dropped whenever the number held has doubled."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._parts = [np.empty((2, 0), np.int64)]  # the first has no repeats
        self._n_held = 0

    def add(self, fingerprints: Values) -> None:
        self._parts.append(fingerprints)
        self._n_held += fingerprints.shape[1]
        if self._n_held > max(_FEWEST_TO_SORT, 2 * self._parts[0].shape[1]):
            self.count()

    def count(self) -> int:
        if not memory.fits(_BYTES_TO_SORT_ONE * self._n_held):
            raise TooLargeError(
                f"There are over {self._parts[0].shape[1]:,} different {self._what}, and counting "
                "on takes more than fits in memory.",
                remedy="Count fewer samples, with `thin=` or `select=`.",
            )
        held = np.concatenate(self._parts, axis=1)
        self._parts.clear()
        self._parts.append(_without_repeats(held))
        self._n_held = self._parts[0].shape[1]
        return self._n_held


def _without_repeats(fingerprints: Values) -> Values:
    # Sorting by one half is several times quicker, and enough unless two share just that half.
    held = fingerprints.take(np.argsort(fingerprints[0]), axis=1)
    differs = held[:, 1:] != held[:, :-1]
    if (differs[1] & ~differs[0]).any():
        held = held.take(np.lexsort(held), axis=1)
        differs = held[:, 1:] != held[:, :-1]
    is_first = np.ones(held.shape[1], bool)
    is_first[1:] = differs[0] | differs[1]
    return held.compress(is_first, axis=1)
