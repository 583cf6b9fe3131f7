"""A store's plans by their sample numbers."""

import threading
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from twodelta._frames.cursor import Cursor
from twodelta._frames.memory import Labels, empty_plans
from twodelta._model.selection import ENDLESS, Selection, no_such_sample
from twodelta._store.store import Store
from twodelta.errors import FormatError


class Lookup:
    """Keeps the cursor of the latest single lookup, since the next is often just after it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.RLock()
        self._spare: Cursor | None = None

    def release_cursor(self) -> None:
        self._spare = None

    def plan(self, index: int) -> Labels:
        """Only a negative index needs the samples to be counted."""
        store = self._store
        store.require_seekable()
        sample = index + store.count() if index < 0 else index
        with self._lock:
            spare, self._spare = self._spare, None
            if 0 <= sample <= ENDLESS:
                cursor = store.stream.cursor_at(sample, spare)
                plan = next(cursor, None)
                if plan is not None:
                    self._spare = cursor
                    return plan
        raise no_such_sample(index, store.count(), store.name)

    def select(self, selection: Selection) -> Labels:
        """An array with one more dimension than the selection has."""
        if selection.index is not None:
            return self.plan(selection.index)
        samples = selection.resolve(self._store.count(), self._store.name)
        if isinstance(samples, range):
            return self._in_range(samples)
        flat = samples.ravel()
        rows = self._rows(flat.tolist(), np.argsort(flat).tolist())
        return rows.reshape(*samples.shape, rows.shape[1])

    def one_by_one(self, selection: Selection) -> Iterator[Labels]:
        if selection.index is not None:
            yield self.plan(selection.index)
            return
        for sample in self.samples(selection):
            yield self.plan(sample)

    def samples(self, selection: Selection) -> Iterable[int]:
        """Counted from 0. An index beyond them is refused at once."""
        samples = selection.resolve(self._store.count(), self._store.name)
        return samples if isinstance(samples, range) else map(int, samples.flat)

    def _in_range(self, samples: range) -> Labels:
        if not samples or samples.step != 1:
            rows = range(len(samples))
            return self._rows(samples, rows if samples.step > 0 else rows[::-1])
        cursor = self._store.stream.cursor_at(samples.start)
        out = empty_plans(len(samples), cursor.peek())
        if cursor.read(out) < len(out):
            require_length(self._store.name, cursor.sample, cursor.peek(), out.shape[1])
        return out

    def _rows(self, samples: Sequence[int], order: Sequence[int]) -> Labels:
        """Row i is `samples[i]`. They are filled in this `order`, in which the samples rise."""
        stream = self._store.stream
        if not samples:
            return empty_plans(0, self._store.n_nodes)
        cursor = stream.cursor_at(samples[order[0]])
        out = empty_plans(len(samples), cursor.peek())
        plan = out[0]
        for row in order:
            if samples[row] >= cursor.sample:  # or else it is the same sample again
                cursor = stream.cursor_at(samples[row], cursor)
                plan = next(cursor)
                require_length(self._store.name, samples[row], len(plan), out.shape[1])
            out[row] = plan
        return out


def require_length(name: str, sample: int, length: int, expected: int) -> None:
    """For a plan that is to go into a 2-D array."""
    if length != expected:
        raise FormatError(
            f"Sample {sample:,} of {name} has {length:,} nodes and another has {expected:,}, "
            "so they make no 2-D array.",
            sample=sample,
            remedy="Iterate, or index one at a time.",
        )
