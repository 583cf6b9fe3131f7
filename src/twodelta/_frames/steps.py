"""A stream as what moves from one plan to the next."""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels

_MAX_STEPS = 1 << 14
_MAX_MOVES = 1 << 16


@dataclass(frozen=True, slots=True, eq=False)
class MoveBatch:
    """Steps from the sample `index` on, as `write_many_moves` takes them.

    Step i gives `labels[ends[i - 1]:ends[i]]` to those `nodes`, which rise, and lasts `counts[i]`
    samples. A file's first step lists every node.
    """

    __module__ = "twodelta"

    index: int
    nodes: NDArray[np.int64]
    labels: Labels
    ends: NDArray[np.int64]
    counts: NDArray[np.int64]


def moves_of(cursor: Cursor, stop: int = sys.maxsize) -> Iterator[MoveBatch]:
    """New batches, from `cursor.plan()` on, up to the sample `stop` or a plan of another length."""
    n_nodes = cursor.peek()
    counts, ends = np.empty((2, _MAX_STEPS), np.int64)
    nodes = np.empty(_MAX_MOVES + n_nodes, np.int64)
    labels = np.empty(len(nodes), np.uint16)
    while n_nodes and (index := cursor.sample) < stop and cursor.peek() == n_nodes:
        n_steps = cursor.read_moves(counts, ends, nodes, labels, stop - index)
        n_moves = ends[n_steps - 1]
        moves = nodes[:n_moves].copy(), labels[:n_moves].copy()
        yield MoveBatch(index, *moves, ends[:n_steps].copy(), counts[:n_steps].copy())


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """`plan` is the samples `index` to `index + count - 1`.

    `moved` has the positions at which it differs from the plan before; all, if it is the first.
    """

    __module__ = "twodelta"

    index: int
    count: int
    plan: Labels
    moved: NDArray[np.intp]


def steps_of(cursor: Cursor) -> Iterator[Step]:
    return itertools.starmap(Step, iter(cursor.read_step, None))
