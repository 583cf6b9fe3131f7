"""How often nodes share a district."""

import contextlib
import threading
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._formats.options import ReadingOptions, read_settings
from twodelta._frames import memory
from twodelta._model.graph import DualGraph
from twodelta._model.ids import as_text
from twodelta._model.samples import Numbers, indices
from twodelta._model.weights import Weights
from twodelta._options import refuse_unknown
from twodelta._pipeline.sources import opened, runs_in
from twodelta.errors import OptionError, TooLargeError
from twodelta.scores._engine.engine import Engine
from twodelta.scores._engine.ensemble_measures import TimeTogether
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import check_size
from twodelta.scores._execution import threads
from twodelta.scores._execution.chosen import Choice, ChosenSamples
from twodelta.scores._execution.cluster import Cluster, path_of
from twodelta.scores._execution.runs import in_stored_order, merged
from twodelta.scores._execution.sources import ScoredSource, Wanted, scored_sources, shares_of
from twodelta.scores._results.statistics import scaled

_TimedPart: TypeAlias = tuple[Numbers, NDArray[np.int64] | None]  # samples, and how long each lasts

_BATCH_ROWS = 1 << 12
_BYTES_FOR_A_PAIR = 12  # for each worker, and for the result
_CLOCK_BITS = 61  # the weights add up to about 2^61 ticks


def co_occurrence(
    source: object,
    nodes: Iterable[Hashable],
    *,
    workers: int = 1,
    client: object = None,
    weights: bool | ArrayLike | None = True,
    select: slice | int | ArrayLike | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> NDArray[np.float64]:
    """For each of `nodes` and every node, the share of samples that put the two in one district.

    Returns float64 of (len(nodes), all nodes), in node order. `nodes` are ids of the graph; or
    positions, if they are integers and none is an id. Samples count by their weights, and an
    unassigned node lies with no node. `source` and the options are as for `score`.
    """
    refuse_unknown("co_occurrence", reading, ReadingOptions)
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        raise TypeError(f"nodes is a list, such as [{nodes!r:.60}].")
    threads.check_workers(workers, client)
    choice = Choice(burn_in, thin, select, weights)
    settings, wanted = read_settings(reading), Wanted(weights=choice.uses_stored_weights)
    if client is None:
        cluster = None
        found = list(scored_sources(source, settings, wanted))
        sources, graph = [each for each, _ in found], found[-1][1]
    else:
        paths = list(map(path_of, runs_in(source)))
        if settings.graph is None:
            with opened(paths[0], settings) as first:
                settings = settings.following(first.annotations(), first.name)
        cluster = Cluster(client, settings)
        sources, graph = cluster.survey(paths, wanted), settings.graph
    samples = ChosenSamples(sources, choice)
    chosen = _positions(list(nodes), graph, samples.n_nodes)
    if not memory.fits(_BYTES_FOR_A_PAIR * (1 + workers) * len(chosen) * samples.n_nodes):
        raise TooLargeError(
            f"{len(chosen):,} nodes by {samples.n_nodes:,} take more than fits in memory.",
            remedy="Choose fewer at a time.",
        )
    samples.survey()
    labels = samples.labels()
    check_size(samples.n_nodes, len(labels.districts))

    shares = _timed_shares(samples, workers if cluster is None else cluster.n_tasks)
    calls = ((source, parts, labels, chosen) for source, parts in shares)
    if cluster is not None:
        results = cluster.results_of(_time_together, calls)
    elif workers > 1:
        results = threads.results_of(_time_together, calls, workers)
    else:
        results = (_time_together(*arguments) for arguments in calls)
    together, in_all = np.zeros((len(chosen), samples.n_nodes), np.int64), 0
    with contextlib.closing(results):
        for own_together, own_time in results:
            together += own_together
            in_all += own_time
    return together / in_all if in_all else np.full(together.shape, np.nan)


def _positions(nodes: list[Hashable], graph: DualGraph | None, n_nodes: int) -> NDArray[np.int64]:
    by_id = {as_text(id_): at for at, id_ in enumerate(() if graph is None else graph.ids)}
    missing = [node for node in nodes if as_text(node) not in by_id]
    if not missing:
        return np.array([by_id[as_text(node)] for node in nodes], np.int64)
    for node in missing:
        is_position = isinstance(node, int | np.integer) and 0 <= node < n_nodes
        if not is_position or isinstance(node, bool) or len(missing) < len(nodes):
            if graph is None:
                raise OptionError(
                    f"Without a graph, nodes are positions below {n_nodes:,}, not {node!r:.60}."
                )
            raise KeyError(
                f"The graph has no node {node!r:.60}. Its ids are such as {graph.ids[0]!r:.60}."
            )
    return np.array(nodes, np.int64)


def _timed_shares(
    samples: ChosenSamples, n_shares: int
) -> Iterator[tuple[ScoredSource, list[_TimedPart]]]:
    """The samples in stored order, each of which lasts as long as it weighs."""
    runs, places = in_stored_order(samples.runs)
    weights = None if samples.weights is None else scaled(samples.weights)
    if places is not None:
        weights = np.bincount(indices(places), weights).astype(np.float64)
    durations = None if weights is None else _as_ticks(weights)
    row = 0
    for source, share in shares_of(merged(runs), samples.n_rows // n_shares + 1):
        parts = []
        for wanted, _ in share:
            parts.append(
                (wanted, None if durations is None else durations[row : row + len(wanted)])
            )
            row += len(wanted)
        yield source, parts


def _time_together(
    source: ScoredSource,
    parts: list[_TimedPart],
    labels: ScoredLabels,
    chosen: NDArray[np.int64],
    is_over: threading.Event | None = None,
) -> tuple[NDArray[np.int64], int]:
    """That of each pair, and the time in all."""
    measure = TimeTogether(source.n_nodes, len(labels.tracked()), chosen)
    engine = Engine(source.n_nodes, labels, [measure])
    segments = source.segments([wanted for wanted, _ in parts], labels)
    now = 0
    for segment, (wanted, durations) in zip(segments, parts, strict=True):
        engine.start(segment.pieces, segment.sample)
        for start in range(0, len(wanted), _BATCH_ROWS):
            if is_over is not None and is_over.is_set():
                raise CancelledError
            rows = slice(start, start + _BATCH_ROWS)
            batch = np.ascontiguousarray(indices(wanted[rows]))
            lasts = np.ones_like(batch) if durations is None else durations[rows]
            measure.set_clock(now + lasts.cumsum() - lasts)
            engine.take(batch)
            now += int(lasts.sum())
    return measure.finish(now), now


def _as_ticks(weights: Weights) -> NDArray[np.int64]:
    """Integers, so that adding and taking away times loses nothing."""
    exponent = _CLOCK_BITS - np.frexp(weights.sum())[1]
    return np.asarray(np.rint(np.ldexp(weights, exponent)), np.int64)
