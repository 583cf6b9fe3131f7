"""Counts over a whole ensemble: its moves, its different plans, and the nodes that lie together."""

import contextlib
import itertools
import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from operator import methodcaller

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
from twodelta.scores._engine.ensemble_measures import TimeTogether
from twodelta.scores._engine.formulas import Formula, MeasureList, Score, Values
from twodelta.scores._engine.moves import MoveCounter
from twodelta.scores._engine.named_nodes import checked_positions, parse_nodes, positions_of_ids
from twodelta.scores._engine.scorer import ScoreBatch, ScoredLabels, Segment, check_size
from twodelta.scores._execution import threads
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.cluster import Cluster
from twodelta.scores._execution.job import Scoring, scoring_job
from twodelta.scores._execution.tracking import Portion, cursor_at, cut_up, with_trackers
from twodelta.scores._results.statistics import scaled

_FEWEST_TO_SORT = 1 << 20
_BYTES_TO_SORT_ONE = 64

_BATCH_ROWS = 1 << 12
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
    scoring = Scoring(scores={"fingerprints": _FingerprintScore()}, references={})
    choice = Choice.parse(burn_in, thin, select, False, workers, client)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    plans, districts = _FingerprintSet("plans"), _FingerprintSet("districts")
    with (
        scoring_job(source, scoring, choice, reading, surveys=True) as job,
        contextlib.closing(job.results(_new_fingerprints)) as results,
    ):
        for of_plans, of_districts in results:
            plans.add(of_plans)
            districts.add(of_districts)
    return DistinctCounts(job.samples.n_rows, plans.count(), districts.count())


class _FingerprintScore(Score):
    """By sample and half, that of the plan and then of each district."""

    def _formula(self, measures: MeasureList) -> Formula:
        return Formula(
            methodcaller("view", np.int64), measures.fingerprints(), regions=["first", "second"]
        )


def _new_fingerprints(_: int, batch: ScoreBatch) -> tuple[Values, Values]:
    """Those of the plans, and of the districts, that differ from the row before. Each is (2, n)."""
    halves = batch.values["fingerprints"]
    return _changed(halves[:, :, 0]), _changed(halves[:, :, 1:], batch.is_present)


def _changed(halves: Values, is_present: Values | None = None) -> Values:
    first, second = halves[:, 0], halves[:, 1]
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
    samples.survey()
    labels = samples.labels()
    check_size(samples.n_nodes, len(labels.districts))

    portions = _timed_portions(samples, workers if cluster is None else cluster.n_tasks)
    calls = ((portion, durations, labels, chosen) for portion, durations in portions)
    if cluster is not None:
        results = cluster.results_of(_time_together, calls)
    elif workers > 1:
        is_over = threading.Event()
        work = partial(_time_together, is_over=is_over)
        results = threads.results_of(work, calls, workers, workers, is_over.set)
    else:
        results = (_time_together(*arguments) for arguments in calls)
    together, in_all = np.zeros((len(chosen), samples.n_nodes), np.int64), 0
    with contextlib.closing(results):
        for own_together, own_time in results:
            together += own_together
            in_all += own_time
    return together / in_all if in_all else np.full(together.shape, np.nan)


def _timed_portions(
    samples: ChosenSamples, n_portions: int
) -> Iterator[tuple[Portion, NDArray[np.int64] | None]]:
    """The samples in stored order, each of which lasts as long as it weighs."""
    places = samples.chosen.order
    weights = None if samples.weights is None else scaled(samples.weights)
    if places is not None:
        weights = np.bincount(indices(places), weights).astype(np.float64)
    durations = None if weights is None else _as_ticks(weights)
    row = 0
    for portion in cut_up(samples.portions(), samples.n_rows // n_portions + 1):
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
            engine.take(batch)
            now, row = now + int(lasts.sum()), row + len(batch)
    return measure.finish(now), now


def _as_ticks(weights: Weights) -> NDArray[np.int64]:
    """Integers, so that adding and taking away times loses nothing."""
    exponent = _CLOCK_BITS - np.frexp(weights.sum())[1]
    return np.asarray(np.rint(np.ldexp(weights, exponent)), np.int64)
