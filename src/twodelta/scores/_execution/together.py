"""How often nodes share a district."""

import contextlib
import threading
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._ensemble.source import Source
from twodelta._formats.options import ReadOptions
from twodelta._frames import memory
from twodelta._graph.ids import as_text
from twodelta._matching.nodes import Nodes, match_nodes
from twodelta._matching.selection import Select
from twodelta._model.samples import Numbers, indices
from twodelta._model.weights import Weights
from twodelta._runtime.options import advising_own_options
from twodelta.errors import OptionError, TooLargeError
from twodelta.scores._engine.engine import Engine
from twodelta.scores._engine.ensemble_measures import TimeTogether
from twodelta.scores._engine.labels import ScoredLabels
from twodelta.scores._engine.scorer import check_size
from twodelta.scores._execution import threads
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.cluster import Cluster
from twodelta.scores._execution.tracking import segments, shares_of
from twodelta.scores._results.statistics import scaled

_TimedPart: TypeAlias = tuple[Numbers, NDArray[np.int64] | None]  # samples, and how long each lasts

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
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        raise TypeError(f"nodes is a list, such as [{nodes!r:.60}].")
    choice = Choice.parse(burn_in, thin, select, weights, workers, client)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    with runs_to_score(source, reading, choice, ["labels"]) as (runs, cluster):
        chosen = _positions(list(nodes), reading.beside(runs.header), runs.n_nodes)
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


def _positions(given: list[Hashable], options: ReadOptions, n_nodes: int) -> NDArray[np.int64]:
    if options.graph is None:
        for node in given:
            if (
                isinstance(node, bool)
                or not isinstance(node, int | np.integer)
                or not 0 <= node < n_nodes
            ):
                raise OptionError(
                    f"Without a graph, nodes are positions below {n_nodes:,}, not {node!r:.60}."
                )
        return np.array(given, np.int64)
    # A few values could be found by chance in another column, so none is tried.
    is_renumbered = options.graph.renumbering is not None
    nodes = Nodes(options.graph, options.key if is_renumbered else ("id",))
    texts = list(map(as_text, given))
    distinct = list(dict.fromkeys(texts))
    order = match_nodes(nodes, "nodes=", distinct, may_lack=True)
    position_of = {distinct[order[at]]: at for at in np.flatnonzero(order >= 0)}
    return np.array([position_of[text] for text in texts], np.int64)


def _timed_shares(
    samples: ChosenSamples, n_shares: int
) -> Iterator[tuple[Source, list[_TimedPart]]]:
    """The samples in stored order, each of which lasts as long as it weighs."""
    places = samples.chosen.order
    weights = None if samples.weights is None else scaled(samples.weights)
    if places is not None:
        weights = np.bincount(indices(places), weights).astype(np.float64)
    durations = None if weights is None else _as_ticks(weights)
    row = 0
    for source, share in shares_of(samples.parts(), samples.n_rows // n_shares + 1):
        parts = []
        for wanted, _ in share:
            parts.append(
                (wanted, None if durations is None else durations[row : row + len(wanted)])
            )
            row += len(wanted)
        yield source, parts


def _time_together(
    source: Source,
    parts: list[_TimedPart],
    labels: ScoredLabels,
    chosen: NDArray[np.int64],
    is_over: threading.Event | None = None,
) -> tuple[NDArray[np.int64], int]:
    """That of each pair, and the time in all."""
    measure = TimeTogether(source.n_nodes, len(labels.tracked()), chosen)
    engine = Engine(source.n_nodes, labels, [measure])
    pieces = segments(source, [wanted for wanted, _ in parts], labels)
    now = 0
    for segment, (wanted, durations) in zip(pieces, parts, strict=True):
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
