"""Counts over a whole ensemble: its moves, its different plans, and the nodes that lie together."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._ensemble.transfer import warn_of_losses
from twodelta._formats.options import ReadOptions
from twodelta._frames import memory
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import empty_plans, rows_per_batch
from twodelta._frames.steps import moves_of
from twodelta._matching.selection import Select
from twodelta._model.samples import Numbers, indices
from twodelta._model.weights import Weights
from twodelta._runtime.options import advising_own_options
from twodelta.errors import TooLargeError
from twodelta.scores._engine.engine import Engine
from twodelta.scores._engine.ensemble_measures import Fingerprints, TimeTogether
from twodelta.scores._engine.formulas import Values
from twodelta.scores._engine.moves import MoveCounter
from twodelta.scores._engine.named_nodes import checked_positions, parse_nodes, positions_of_ids
from twodelta.scores._engine.scorer import ScoredLabels, Segment, check_size
from twodelta.scores._execution import threads
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.cluster import Cluster
from twodelta.scores._execution.tracking import Portion, cursor_at, cut_up, with_trackers
from twodelta.scores._results.statistics import scaled

T = TypeVar("T")

_FEWEST_TO_SORT = 1 << 20
_BYTES_TO_SORT_ONE = 64

_BATCH_ROWS = 1 << 12
_BATCH_BYTES = 1 << 22  # of fingerprints, if every district changed in every plan
_BYTES_FOR_A_PAIR = 12  # for each worker, and for the result
_CLOCK_BITS = 61  # the weights add up to about 2^61 ticks


@advising_own_options
def count_moves(
    source: object,
    *,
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
) -> NDArray[np.int64]:
    """For each node, how many samples put it in another district than the sample before.

    Returns int64 of (nodes,). Labels play no part: districts are paired with those of the sample
    before so that the fewest nodes move. Nothing moves between one run and the next. `source` and
    the options are as for `score`.
    """
    choice = Choice.parse(burn_in, thin)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    with runs_to_score(source, reading, choice, ["labels"]) as (runs, _):
        samples = ChosenSamples(runs, choice)
        samples.survey()  # which checks every frame's length, and the checksum
        warn_of_losses(samples.header.misleading_losses(["label_names"]), "the result")
        counter = MoveCounter(samples.n_nodes, samples.header.unassigned)
        for each, its_runs in itertools.groupby(samples.chosen.runs, lambda run: run.source):
            with cursor_at(each, 0) as cursor:
                for run in its_runs:
                    if len(run.wanted):
                        _add_moves(counter, cursor, run.wanted)
    return counter.counts


def _add_moves(counter: MoveCounter, cursor: Cursor, wanted: Numbers) -> None:
    cursor.skip(int(wanted[0]) + 1 - cursor.sample)
    counter.start(cursor.plan())
    if wanted[-1] - wanted[0] < len(wanted):
        for moves in moves_of(cursor, int(wanted[-1]) + 1):
            counter.add(moves.nodes, moves.labels, moves.ends)
        return
    n_nodes = len(counter.counts)
    every_node, end = np.arange(n_nodes, dtype=np.int64), np.array([n_nodes], np.int64)
    size = rows_per_batch(n_nodes)
    for start in range(1, len(wanted), size):
        samples = indices(wanted[start : start + size])
        rows = empty_plans(len(samples), n_nodes)
        cursor.read_at(rows, samples)
        for plan in rows:
            counter.add(every_node, plan, end)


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
        labels = _surveyed_labels(samples)
        calls = ((portion, labels) for portion in _shared_out(samples, cluster))
        results = _results_of(_fingerprints, calls, choice.workers, cluster)
        with contextlib.closing(results):
            for own_plans, own_districts in results:
                plans.take_in(own_plans)
                districts.take_in(own_districts)
    return DistinctCounts(samples.n_rows, plans.count(), districts.count())


def _surveyed_labels(samples: ChosenSamples) -> ScoredLabels:
    samples.survey()
    labels = samples.labels()
    check_size(samples.n_nodes, len(labels.districts))
    return labels


def _shared_out(samples: ChosenSamples, cluster: Cluster | None) -> Iterator[Portion]:
    n_portions = samples.choice.workers if cluster is None else cluster.n_tasks
    return cut_up(samples.portions(), samples.n_rows // n_portions + 1)


def _results_of(
    function: Callable[..., T],
    calls: Iterable[tuple[Any, ...]],
    workers: int,
    cluster: Cluster | None,
) -> Generator[T, None, None]:
    """In a thread, the function also gets the event `is_over`, which tells it to give up."""
    if cluster is not None:
        return cluster.results_of(function, calls)
    if workers > 1:
        is_over = threading.Event()
        work = partial(function, is_over=is_over)
        return threads.results_of(work, calls, workers, workers, is_over.set)
    return (function(*arguments) for arguments in calls)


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


@advising_own_options
def co_occurrence(
    source: object,
    nodes: Iterable[Hashable],
    *,
    workers: int = 1,
    client: object = None,
    weights: bool | ArrayLike | None = True,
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
) -> NDArray[np.float64]:
    """For each of `nodes` and every node, the share of samples that put the two in one district.

    Returns float64 of (len(nodes), all nodes), in node order. `nodes` are ids if there is a
    graph, and positions if not. Samples count by their weights, and an
    unassigned node lies with no node. `source` and the options are as for `score`.
    """
    nodes = parse_nodes(nodes)
    choice = Choice.parse(burn_in, thin, select, weights, workers, client)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    with runs_to_score(source, reading, choice, ["labels"]) as (runs, cluster):
        with_ids = reading.beside(runs.header).graph
        if with_ids is None:
            chosen = checked_positions(nodes, runs.n_nodes)
        else:
            chosen = positions_of_ids(nodes, with_ids, reading.key)
        return _shares_together(ChosenSamples(runs, choice), chosen, cluster)


def _shares_together(
    samples: ChosenSamples, chosen: NDArray[np.int64], cluster: Cluster | None
) -> NDArray[np.float64]:
    workers = samples.choice.workers
    if not memory.fits(_BYTES_FOR_A_PAIR * (1 + workers) * len(chosen) * samples.n_nodes):
        raise TooLargeError(
            f"{len(chosen):,} nodes by {samples.n_nodes:,} take more than fits in memory.",
            remedy="Choose fewer at a time.",
        )
    labels = _surveyed_labels(samples)
    calls = ((*timed, labels, chosen) for timed in _timed_portions(samples, cluster))
    results = _results_of(_time_together, calls, workers, cluster)
    together, in_all = np.zeros((len(chosen), samples.n_nodes), np.int64), 0
    with contextlib.closing(results):
        for own_together, own_time in results:
            together += own_together
            in_all += own_time
    return together / in_all if in_all else np.full(together.shape, np.nan)


def _timed_portions(
    samples: ChosenSamples, cluster: Cluster | None
) -> Iterator[tuple[Portion, NDArray[np.int64] | None]]:
    """The samples in stored order, each of which lasts as long as it weighs."""
    places = samples.chosen.order
    weights = None if samples.weights is None else scaled(samples.weights)
    if places is not None:
        weights = np.bincount(indices(places), weights).astype(np.float64)
    durations = None if weights is None else _as_ticks(weights)
    row = 0
    for portion in _shared_out(samples, cluster):
        start, row = row, row + sum(map(len, portion.parts))
        yield portion, None if durations is None else durations[start:row]


def _time_together(
    portion: Portion,
    durations: NDArray[np.int64] | None,
    labels: ScoredLabels,
    chosen: NDArray[np.int64],
    is_over: threading.Event | None = None,
) -> tuple[NDArray[np.int64], int]:
    """That of each pair, and the time in all."""
    measure = TimeTogether(portion.source.n_nodes, len(labels.tracked()), chosen)
    engine = Engine(portion.source.n_nodes, labels, [measure])
    now = row = 0
    for tracker, wanted in with_trackers([portion], labels):
        segment = Segment.of(tracker, wanted)
        engine.start(segment.pieces, segment.sample)
        for start in range(0, len(wanted), _BATCH_ROWS):
            if is_over is not None and is_over.is_set():
                raise CancelledError
            batch = np.ascontiguousarray(indices(wanted[start : start + _BATCH_ROWS]))
            lasts = np.ones_like(batch) if durations is None else durations[row : row + len(batch)]
            measure.set_clock(now + lasts.cumsum() - lasts)
            engine.take(batch, len(batch))
            now, row = now + int(lasts.sum()), row + len(batch)
    return measure.finish(now), now


def _as_ticks(weights: Weights) -> NDArray[np.int64]:
    """Integers, so that adding and taking away times loses nothing."""
    exponent = _CLOCK_BITS - np.frexp(weights.sum())[1]
    return np.asarray(np.rint(np.ldexp(weights, exponent)), np.int64)
