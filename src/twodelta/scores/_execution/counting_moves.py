"""scores.count_moves."""

import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.transfer import warn_of_losses
from twodelta._formats.options import ReadOptions
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import empty_plans, rows_per_batch
from twodelta._frames.steps import moves_of
from twodelta._model.samples import Numbers, indices
from twodelta._runtime.options import advising_own_options
from twodelta.scores._engine.moves import MoveCounter
from twodelta.scores._execution.chosen import Choice, ChosenSamples, runs_to_score
from twodelta.scores._execution.tracking import cursor_at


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
