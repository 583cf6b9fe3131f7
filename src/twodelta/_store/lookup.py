"""A store's plans by their sample numbers."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels, empty_plans
from twodelta._matching.selection import Selection, no_such_sample
from twodelta._model.samples import ENDLESS
from twodelta._store.store import Store
from twodelta.errors import FormatError


class Lookup:
    """Keeps the cursor of the latest lookup, since the next is often just after it.

    A lookup takes the cursor and puts it back once it has succeeded, so an interrupt loses it.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._spare: Cursor | None = None

    def release_cursor(self) -> None:
        self._spare = None

    def _take_cursor(self) -> Cursor | None:
        with self._store.location.lock:
            spare, self._spare = self._spare, None
        return spare

    def plan(self, index: int) -> Labels:
        """Only a negative index needs the samples to be counted."""
        store = self._store
        store.require_seekable()
        sample = index + store.count() if index < 0 else index
        if 0 <= sample <= ENDLESS:
            with store.location.lock:  # so that threads share one pass over an XBEN stream
                spare, self._spare = self._spare, None
                plan, self._spare = self._plan_at(sample, spare)
            if plan is not None:
                return plan
        raise no_such_sample(index, store.count(), store.name)

    def _plan_at(self, sample: int, spare: Cursor | None) -> tuple[Labels | None, Cursor]:
        """The plan, or None past the end; and a cursor that has just passed it."""
        stream = self._store.stream
        if spare is not None and spare.sample == sample + 1:
            return spare.plan(), spare
        cursor = stream.cursor_at(sample, spare)
        plan = next(cursor, None)
        return plan, Cursor([]) if plan is None else cursor

    def select(self, selection: Selection) -> Labels:
        """An array with one more dimension than the selection has."""
        if selection.index is not None:
            return self.plan(selection.index)
        store = self._store
        n_samples = store.count()
        mask = selection.mask_of(n_samples)
        if mask is not None and (n_chosen := int(np.count_nonzero(mask))):
            empty_plans(n_chosen, store.n_nodes)  # refused before the samples take memory too
        samples = selection.resolve(n_samples, store.name)
        if isinstance(samples, range):
            return self._in_range(samples)
        rows = self._rows(samples.ravel())
        return rows.reshape(*samples.shape, rows.shape[1])

    def one_by_one(self, selection: Selection) -> Iterator[Labels]:
        if selection.index is not None:
            yield self.plan(selection.index)
            return
        for sample in selection.resolve(self._store.count(), self._store.name):
            yield self.plan(int(sample))

    def _in_range(self, samples: range) -> Labels:
        if not samples or samples.step != 1:
            return self._rows(samples)
        first, cursor = self._plan_at(samples.start, self._take_cursor())
        assert first is not None
        out = empty_plans(len(samples), len(first))
        out[0] = first
        if 1 + cursor.read(out[1:]) < len(out):
            require_length(self._store.name, cursor.sample, cursor.peek(), len(first))
        self._spare = cursor
        return out

    def _rows(self, samples: range | NDArray[np.int64]) -> Labels:
        """Row i is `samples[i]`. They are filled in the order in which the samples rise."""
        if not len(samples):
            return empty_plans(0, self._store.n_nodes)
        lowest, order = _rising(samples)
        first, cursor = self._plan_at(lowest, self._take_cursor())
        assert first is not None
        out = empty_plans(len(samples), len(first))
        for row in order:
            sample = int(samples[row])
            plan, cursor = self._plan_at(sample, cursor)
            assert plan is not None
            require_length(self._store.name, sample, len(plan), len(first))
            out[row] = plan
        self._spare = cursor
        return out


def _rising(samples: range | NDArray[np.int64]) -> tuple[int, Iterable[int]]:
    """The lowest of some samples, and their positions from the lowest up."""
    if not isinstance(samples, range):
        return int(samples.min()), map(int, np.argsort(samples))
    positions = range(len(samples))
    return (samples[0], positions) if samples.step > 0 else (samples[-1], reversed(positions))


def require_length(name: str, sample: int, length: int, expected: int) -> None:
    """For a plan that is to go into a 2-D array."""
    if length != expected:
        raise FormatError(
            f"Sample {sample:,} of {name} has {length:,} nodes and another has {expected:,}, "
            "so they make no 2-D array.",
            sample=sample,
            remedy="Iterate, or index one at a time.",
        )
