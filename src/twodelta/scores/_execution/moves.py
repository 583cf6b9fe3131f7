"""How often each node changes district."""

from itertools import pairwise
from typing import Unpack

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.options import ReadingOptions, read_settings
from twodelta._frames.steps import moves_of
from twodelta._model.samples import ENDLESS
from twodelta._options import refuse_unknown
from twodelta.errors import FormatError
from twodelta.scores._execution.sources import ScoredSource, Wanted, scored_sources


def count_moves(source: object, **reading: Unpack[ReadingOptions]) -> NDArray[np.int64]:
    """For each node, how many samples give it another label than the sample before.

    Returns int64 of (nodes,). Nothing moves between one run and the next. `source` and the options
    are as for `score`.
    """
    refuse_unknown("count_moves", reading, ReadingOptions)
    counts = np.zeros(0, np.int64)
    for each, _ in scored_sources(source, read_settings(reading), Wanted()):
        if not len(counts):
            counts = np.zeros(each.n_nodes, np.int64)
        _add_moves(counts, each)
    return counts


def _add_moves(counts: NDArray[np.int64], source: ScoredSource) -> None:
    with source.cursor_at(0) as cursor:
        # The last is read to the stream's end, where its checksum is.
        for start, stop in pairwise([*(run.start for run in source.runs), ENDLESS]):
            cursor.skip(start + 1 - cursor.sample)
            for moves in moves_of(cursor, stop):
                _require_length(source.name, moves.n_nodes, len(counts))
                counts += np.bincount(moves.nodes, minlength=len(counts))
    if source.n_samples:
        _require_length(source.name, source.n_nodes, len(counts))


def _require_length(name: str, n_nodes: int, expected: int) -> None:
    if n_nodes != expected:
        raise FormatError(
            f"{name} has a plan of {n_nodes:,} nodes, but the first has {expected:,}."
        )
