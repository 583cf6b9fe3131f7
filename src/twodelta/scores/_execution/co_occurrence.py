"""scores.co_occurrence: how often nodes share a district."""

import contextlib
import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._ensemble.runs import Runs
from twodelta._formats.options import ReadOptions
from twodelta._frames import memory
from twodelta._graph.dual import DualGraph, as_array
from twodelta._graph.ids import as_texts
from twodelta._matching.selection import Select
from twodelta._model.samples import indices
from twodelta._model.weights import Weights
from twodelta._runtime.options import advising_own_options
from twodelta.errors import TooLargeError
from twodelta.scores._engine.engine import Engine
from twodelta.scores._engine.ensemble_measures import TimeTogether
from twodelta.scores._engine.named_nodes import checked_positions, parse_nodes, positions_of_ids
from twodelta.scores._engine.scorer import ScoredLabels, Segment
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.cluster import Cluster
from twodelta.scores._execution.sharing import results_of, shared_out, surveyed_labels
from twodelta.scores._execution.tracking import Portion, with_trackers
from twodelta.scores._results.statistics import scaled

_BATCH_ROWS = 1 << 12
_BYTES_FOR_A_PAIR = 12  # for each worker, and for the result
_CLOCK_BITS = 61  # the weights add up to about 2^61 ticks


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
        chosen = _positions_of(nodes, runs, reading)
        return _shares_together(ChosenSamples(runs, choice), chosen, cluster)


def co_occurrence_table(
    source: object, typed: Sequence[str], choice: Choice, reading: ReadOptions
) -> list[tuple[str, NDArray[Any]]]:
    """With their headings: a column that names every node, and one for each node as typed."""
    with runs_to_score(source, reading, choice, ["labels"]) as (runs, cluster):
        graph = reading.beside(runs.header).graph
        nodes = [int(each) if graph is None and each.isdecimal() else each for each in typed]
        chosen = _positions_of(parse_nodes(nodes), runs, reading)
        shares = _shares_together(ChosenSamples(runs, choice), chosen, cluster)
        keys = ("node", np.arange(runs.n_nodes)) if graph is None else _ids(graph, reading)
    return [keys, *zip(typed, shares, strict=True)]


def _ids(graph: DualGraph, reading: ReadOptions) -> tuple[str, NDArray[Any]]:
    """With their heading. Nodes that were numbered anew go by the key, as the chosen ones do."""
    heading = "id" if graph.renumbering is None else reading.key[0]
    ids = list(graph.ids) if heading == "id" else graph.values(heading)
    found = as_array(ids)
    return heading, found if found.dtype.kind == "i" else np.array(as_texts(ids))


def _positions_of(
    nodes: tuple[Hashable, ...], runs: Runs, reading: ReadOptions
) -> NDArray[np.int64]:
    graph = reading.beside(runs.header).graph
    if graph is None:
        return checked_positions(nodes, runs.n_nodes)
    return positions_of_ids(nodes, graph, reading.key)


def _shares_together(
    samples: ChosenSamples, chosen: NDArray[np.int64], cluster: Cluster | None
) -> NDArray[np.float64]:
    workers = samples.choice.workers
    if not memory.fits(_BYTES_FOR_A_PAIR * (1 + workers) * len(chosen) * samples.n_nodes):
        raise TooLargeError(
            f"{len(chosen):,} nodes by {samples.n_nodes:,} take more than fits in memory.",
            remedy="Choose fewer at a time.",
        )
    labels = surveyed_labels(samples)
    calls = ((*timed, labels, chosen) for timed in _timed_portions(samples, cluster))
    results = results_of(_time_together, calls, workers, cluster)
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
    for portion in shared_out(samples, cluster):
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
