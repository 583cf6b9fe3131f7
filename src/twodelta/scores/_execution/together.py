"""How often nodes share a district."""

from collections.abc import Hashable, Iterable
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from twodelta._formats.options import ReadingOptions, read_settings
from twodelta._frames import memory
from twodelta._model.graph import DualGraph
from twodelta._model.ids import as_text
from twodelta._model.samples import indices
from twodelta._model.weights import Weights
from twodelta._options import OptionError, refuse_unknown
from twodelta.errors import TooLargeError
from twodelta.scores._engine.engine import Engine
from twodelta.scores._engine.ensemble_measures import TimeTogether
from twodelta.scores._engine.scorer import Segment, check_size
from twodelta.scores._execution.chosen import Choice, ChosenSamples
from twodelta.scores._execution.runs import in_stored_order, merged
from twodelta.scores._execution.sources import Wanted, scored_sources, with_trackers
from twodelta.scores._results.statistics import scaled

_BATCH_ROWS = 1 << 16
_BYTES_FOR_A_PAIR = 17  # its total, its share and a bit
_CLOCK_BITS = 61  # the weights add up to about 2^61 ticks


def co_occurrence(
    source: object,
    nodes: Iterable[Hashable],
    *,
    weights: bool | ArrayLike | None = True,
    select: slice | int | ArrayLike | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> NDArray[np.float64]:
    """(len(nodes), all nodes): the share of samples in which the two lie in one district.

    `nodes` are ids of the graph; or positions, if they are integers and none is an id. Takes the
    sources and options of `score`.
    """
    refuse_unknown("co_occurrence", reading, ReadingOptions)
    if isinstance(nodes, str) or not isinstance(nodes, Iterable):
        raise TypeError(f"nodes is a list, such as [{nodes!r:.60}].")
    choice = Choice(burn_in, thin, select, weights)
    wanted = Wanted(weights=choice.uses_stored_weights)
    sources, graph = scored_sources(source, read_settings(reading), wanted)
    samples = ChosenSamples(sources, choice)
    chosen = _positions(list(nodes), graph, samples.n_nodes)
    if not memory.fits(_BYTES_FOR_A_PAIR * len(chosen) * samples.n_nodes):
        raise TooLargeError(
            f"{len(chosen):,} nodes by {samples.n_nodes:,} take more than fits in memory.",
            remedy="Choose fewer at a time.",
        )
    samples.survey()
    together, in_all = _time_together(samples, chosen)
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


def _time_together(
    samples: ChosenSamples, chosen: NDArray[np.int64]
) -> tuple[NDArray[np.int64], int]:
    """That of each pair, and the time in all. A sample lasts as long as it weighs."""
    runs, places = in_stored_order(samples.runs)
    weights = None if samples.weights is None else scaled(samples.weights)
    if places is not None:
        weights = np.bincount(indices(places), weights).astype(np.float64)
    durations = None if weights is None else _as_ticks(weights)

    labels = samples.labels()
    check_size(len(labels.districts), samples.n_nodes)
    measure = TimeTogether(samples.n_nodes, len(labels.tracked()), chosen)
    engine = Engine(samples.n_nodes, labels.tracked(), [measure], labels.unassigned is not None)
    now = 0
    for tracker, wanted, first_row in with_trackers(merged(runs), labels):
        segment = Segment.of(tracker, wanted)
        engine.start(segment.pieces, segment.sample)
        for start in range(0, len(wanted), _BATCH_ROWS):
            batch = np.ascontiguousarray(indices(wanted[start : start + _BATCH_ROWS]))
            row = first_row + start
            lasts = np.ones_like(batch) if durations is None else durations[row : row + len(batch)]
            measure.set_clock(now + lasts.cumsum() - lasts)
            engine.take(batch)
            now += int(lasts.sum())
    return measure.finish(now), now


def _as_ticks(weights: Weights) -> NDArray[np.int64]:
    """Integers, so that adding and taking away times loses nothing."""
    exponent = _CLOCK_BITS - np.frexp(weights.sum())[1]
    return np.asarray(np.rint(np.ldexp(weights, exponent)), np.int64)
