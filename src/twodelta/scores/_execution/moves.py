"""How often each node changes district."""

import dataclasses
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from twodelta._formats import ReadingOptions, options
from twodelta._formats.opening import opened
from twodelta._frames.cursor import Cursor
from twodelta._frames.steps import moves_of
from twodelta._pipeline.convert import runs_in
from twodelta.errors import FormatError
from twodelta.scores._execution.sources import Run


def count_moves(source: object, **reading: Unpack[ReadingOptions]) -> NDArray[np.int64]:
    """For each node, how many samples give it another label than the sample before.

    Takes the sources and reading options of `score`. Nothing moves between one run and the next.
    """
    settled, counts = options.settle(**reading), np.zeros(0, np.int64)
    for each in runs_in(source):
        with opened(each, settled) as plans:
            settled, run = dataclasses.replace(settled, graph=plans.graph), Run.of(plans)
        counts = counts if len(counts) else np.zeros(run.n_nodes, np.int64)
        with run.batches_near(0) as (batches, _):
            _add_moves(counts, Cursor(batches), run)
    return counts


def _add_moves(counts: NDArray[np.int64], cursor: Cursor, run: Run) -> None:
    for start, stop in zip(run.starts, [*run.starts[1:], (1 << 63) - 1], strict=True):
        cursor.skip(start + 1 - cursor.sample)
        for moves in moves_of(cursor, stop):
            _require_length(moves.n_nodes, len(counts), run)
            counts += np.bincount(moves.nodes, minlength=len(counts))
    if run.n_samples:
        _require_length(run.n_nodes, len(counts), run)


def _require_length(n_nodes: int, expected: int, run: Run) -> None:
    if n_nodes != expected:
        raise FormatError(
            f"{run.name} has a plan of {n_nodes:,} nodes, but the first has {expected:,}."
        )
