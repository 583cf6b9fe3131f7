"""Samples on their way from one stage to the next: as frames, or expanded into rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._core import Frames
from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels, empty_plans, rows_per_batch


class PlanBatch(NamedTuple):
    """One or more plans: `rows[i]` lasts `counts[i]` samples, and may equal its neighbour.

    The arrays are contiguous and may be kept, but not changed.
    """

    rows: Labels
    counts: NDArray[np.int64]

    @classmethod
    def of(cls, rows: Labels) -> "PlanBatch":
        """One sample a row."""
        return cls(rows, np.ones(len(rows), np.int64))

    @property
    def n_samples(self) -> int:
        return int(self.counts.sum())

    @property
    def n_nodes(self) -> int:
        return int(self.rows.shape[1])

    def find_other_length(self, n_nodes: int) -> tuple[int, int] | None:
        """The (sample within the batch, length) of the first plan of another length, or None."""
        return None if self.n_nodes == n_nodes else (0, self.n_nodes)

    def samples(self) -> Iterator[Labels]:
        """The rows with their repeats written out, in arrays of about a megabyte."""
        ends = self.counts.cumsum()
        n_samples = int(ends[-1])
        if n_samples == len(self.rows):
            yield self.rows
            return
        size = rows_per_batch(self.n_nodes)
        for start in range(0, n_samples, size):
            wanted = np.arange(start, min(start + size, n_samples))
            yield self.rows[ends.searchsorted(wanted, "right")]


# In a series of batches, a delta changes the plan before it, whichever kind of batch held that.
# Frames are not known to be sound until a cursor or an encoder has played them.
Batch: TypeAlias = Frames | PlanBatch


class Replayer:
    """Plays a series of batches, one after another, to get at the plans in its frames."""

    def __init__(self) -> None:
        self._cursor = Cursor([])
        self._plan_before: Labels | None = None

    def follow(self, batch: PlanBatch) -> None:
        """Note a batch that needs no playing, since a delta may come next."""
        self._plan_before = batch.rows[-1]

    def plans_in(self, frames: Frames, counts: NDArray[np.int64]) -> Iterator[PlanBatch]:
        """The plan of each frame i, lasting `counts[i]` samples; left out where that is 0."""
        if self._plan_before is not None:
            self._cursor, self._plan_before = Cursor([], plan=self._plan_before), None
        cursor = self._cursor
        cursor.skip()  # what was not wanted of the batch before
        cursor.feed(frames)
        last_samples = frames.first_sample + frames.counts().cumsum() - 1
        samples, counts = last_samples[counts > 0], counts[counts > 0]
        while len(samples):
            cursor.skip(int(samples[0]) - cursor.sample)
            n_nodes = cursor.peek()
            rows = empty_plans(min(len(samples), rows_per_batch(n_nodes)), n_nodes)
            n_read = cursor.read_at(rows, samples)
            yield PlanBatch(rows[:n_read], counts[:n_read])
            samples, counts = samples[n_read:], counts[n_read:]


def expanded(batches: Iterable[Batch]) -> Iterator[PlanBatch]:
    """The same samples, all as rows. Repeats stay counts."""
    replayer = Replayer()
    for batch in batches:
        if isinstance(batch, PlanBatch):
            replayer.follow(batch)
            yield batch
        else:
            yield from replayer.plans_in(batch, batch.counts())


def first_plan_of(batch: Batch) -> Labels:
    """Of the first batch of a series."""
    if isinstance(batch, PlanBatch):
        plan: Labels = batch.rows[0]
        return plan
    return next(Cursor([batch]))
