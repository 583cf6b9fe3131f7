"""scores.count_distinct."""

import contextlib
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass

import numpy as np

from twodelta._formats.options import ReadOptions
from twodelta._frames import memory
from twodelta._matching.selection import Select
from twodelta._runtime.options import advising_own_options
from twodelta.errors import TooLargeError
from twodelta.scores._engine.engine import Engine
from twodelta.scores._engine.ensemble_measures import Fingerprints
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.scorer import ScoredLabels, Segment
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.sharing import results_of, shared_out, surveyed_labels
from twodelta.scores._execution.tracking import Portion, with_trackers

_FEWEST_TO_SORT = 1 << 20
_BYTES_TO_SORT_ONE = 64

_BATCH_ROWS = 1 << 12
_BATCH_BYTES = 1 << 22  # of fingerprints, if every district changed in every plan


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
    choice = Choice.parse(burn_in, thin, select, False, workers, client)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    plans, districts = _FingerprintSet("plans"), _FingerprintSet("districts")
    with runs_to_score(source, reading, choice, ["labels"]) as (runs, cluster):
        samples = ChosenSamples(runs, choice)
        labels = surveyed_labels(samples)
        calls = ((portion, labels) for portion in shared_out(samples, cluster))
        results = results_of(_fingerprints, calls, choice.workers, cluster)
        with contextlib.closing(results):
            for own_plans, own_districts in results:
                plans.take_in(own_plans)
                districts.take_in(own_districts)
    return DistinctCounts(samples.n_rows, plans.count(), districts.count())


def _fingerprints(
    portion: Portion, labels: ScoredLabels, is_over: threading.Event | None = None
) -> tuple["_FingerprintSet", "_FingerprintSet"]:
    """Those of the plans, and of the districts."""
    plans, districts = _FingerprintSet("plans"), _FingerprintSet("districts")
    n_nodes = portion.source.n_nodes
    engine = Engine(n_nodes, labels, [Fingerprints(n_nodes, len(labels.tracked()))], [0])
    most_plans = max(1, min(_BATCH_ROWS, _BATCH_BYTES // max(1, engine.row_bytes)))
    for tracker, rest in with_trackers([portion], labels):
        segment = Segment.of(tracker, rest)
        engine.start(segment.pieces, segment.sample)
        while len(rest):
            if is_over is not None and is_over.is_set():
                raise CancelledError
            updates, [halves] = engine.take(rest, most_plans)
            plans.add(np.stack([updates.total(half) for half in halves]))
            districts.add(halves.compress(updates.is_present, axis=1))
            rest = rest[updates.n_samples :]
    return plans, districts


class _FingerprintSet:
    """Repeats are dropped whenever the number held has doubled."""

    def __init__(self, what: str) -> None:
        self._what = what
        self.parts = [np.empty((2, 0), np.int64)]  # the first has no repeats
        self.n_held = 0

    def add(self, fingerprints: Values) -> None:
        self.parts.append(fingerprints)
        self.n_held += fingerprints.shape[1]
        if self.n_held > max(_FEWEST_TO_SORT, 2 * self.parts[0].shape[1]):
            self.count()

    def take_in(self, other: "_FingerprintSet") -> None:
        if self.n_held:
            self.add(np.concatenate(other.parts, axis=1))
        else:
            self.parts, self.n_held = other.parts, other.n_held

    def count(self) -> int:
        if not memory.fits(_BYTES_TO_SORT_ONE * self.n_held):
            raise TooLargeError(
                f"There are over {self.parts[0].shape[1]:,} different {self._what}, and counting "
                "on takes more than fits in memory.",
                remedy="Count fewer samples, with `thin=` or `select=`.",
            )
        held = np.concatenate(self.parts, axis=1)
        self.parts.clear()
        self.parts.append(_without_repeats(held))
        self.n_held = self.parts[0].shape[1]
        return self.n_held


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
