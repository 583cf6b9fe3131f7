"""How often each node changes district."""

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
    """For each node, how many samples give it another label than the sample before.

    Returns int64 of (nodes,). Nothing moves between one run and the next. `source` and the options
    are as for `score`.
    """
    choice = Choice.parse(burn_in, thin)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    with runs_to_score(source, reading, choice, ["labels"]) as (runs, _):
        samples = ChosenSamples(runs, choice)
        samples.survey()  # which checks every frame's length, and the checksum
        warn_of_losses(samples.header.misleading_losses(["label_names"]), "the result")
        counts = np.zeros(samples.n_nodes, np.int64)
        for each, its_runs in itertools.groupby(samples.chosen.runs, lambda run: run.source):
            with cursor_at(each, 0) as cursor:
                for run in its_runs:
                    if len(run.wanted):
                        _add_moves(counts, cursor, run.wanted)
    return counts


def _add_moves(counts: NDArray[np.int64], cursor: Cursor, wanted: Numbers) -> None:
    cursor.skip(int(wanted[0]) + 1 - cursor.sample)
    if wanted[-1] - wanted[0] < len(wanted):
        for moves in moves_of(cursor, int(wanted[-1]) + 1):
            counts += np.bincount(moves.nodes, minlength=len(counts))
        return
    before, size = cursor.plan(), rows_per_batch(len(counts))
    for start in range(1, len(wanted), size):
        samples = indices(wanted[start : start + size])
        rows = empty_plans(len(samples), len(counts))
        cursor.read_at(rows, samples)
        counts += (rows[0] != before) + (rows[1:] != rows[:-1]).sum(axis=0)
        before = rows[-1]
