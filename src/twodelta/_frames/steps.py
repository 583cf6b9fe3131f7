"""A stream as what moves from one plan to the next."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.cursor import Cursor, is_files_fault
from twodelta._frames.memory import Labels

_MAX_STEPS = 2048
_MAX_MOVES = 1 << 18


class Moves(NamedTuple):
    """Step i gives `labels[ends[i - 1]:ends[i]]` to those `nodes` and lasts `counts[i]` samples.

    A step may move nothing. One with no plan of its length before it lists every node.
    """

    n_nodes: int
    counts: NDArray[np.int64]
    ends: NDArray[np.int64]
    nodes: NDArray[np.uint32]
    labels: Labels


def moves_of(cursor: Cursor, stop: int = sys.maxsize) -> Iterator[Moves]:
    """New batches of moves, from `cursor.plan()` on and up to the sample `stop`."""
    while cursor.sample < stop and (n_nodes := cursor.peek()):
        counts = np.empty(_MAX_STEPS, np.int64)
        ends = np.empty(_MAX_STEPS, np.int64)
        nodes = np.empty(_MAX_MOVES + n_nodes, np.uint32)
        labels = np.empty(len(nodes), np.uint16)
        n_steps = cursor.read_moves(counts, ends, nodes, labels, stop - cursor.sample)
        if n_steps:
            n_moves = ends[n_steps - 1]
            yield Moves(
                n_nodes, counts[:n_steps], ends[:n_steps], nodes[:n_moves], labels[:n_moves]
            )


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
    # A step is held until a node moves, since repeats may lie in frames of their own.
    index = count = 0
    plan, moved = np.empty(0, np.uint16), np.empty(0, np.intp)
    batches = moves_of(cursor)
    while True:
        try:
            moves = next(batches, None)
        except Exception as error:
            if count and is_files_fault(error):
                yield Step(index, count, plan, moved)
            raise
        if moves is None:
            break
        start = 0
        for n_samples, end in zip(moves.counts.tolist(), moves.ends.tolist(), strict=True):
            if end > start:
                following = np.empty(moves.n_nodes, np.uint16)
                if len(plan) == moves.n_nodes:
                    following[:] = plan
                if count:
                    yield Step(index, count, plan, moved)
                plan, moved = following, moves.nodes[start:end].astype(np.intp)
                plan[moved] = moves.labels[start:end]
                index += count
                count, start = 0, end
            count += n_samples
    if count:
        yield Step(index, count, plan, moved)
