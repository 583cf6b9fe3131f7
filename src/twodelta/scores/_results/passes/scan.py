"""Rows that can be gone through again and again, and what is made of them in one pass."""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

from twodelta._io.progress import follow, progress_bar
from twodelta.scores._engine.formulas import Values
from twodelta.scores._results.data import ScoreData, ScoreRows
from twodelta.scores._results.layout import ScoreLayout

T = TypeVar("T")

Batches: TypeAlias = Generator[ScoreRows, None, None]
Tap: TypeAlias = Callable[[ScoreRows], object]

_BATCH_VALUES = 1 << 18  # so that the work stays in the cache
_FEWEST_ROWS = 4096  # since each column costs a few calls
_MOST_VALUES = 1 << 22


class View(Hashable, Protocol):
    def __call__(self, batch: "RowBatch") -> Values:
        """Some values for each sample, which is the last axis."""


class RowBatch:
    """`start` is the place of its first row among all those of the scan."""

    def __init__(self, rows: ScoreRows, layout: ScoreLayout, start: int = 0) -> None:
        self.rows, self.start, self.n_rows = rows, start, len(rows.samples)
        self.data = ScoreData(rows.values, rows.is_present, layout)
        self._views: dict[View, Values] = {}

    @classmethod
    def of(cls, data: ScoreData) -> Self:
        return cls(data.rows(), data.layout)

    def view(self, view: View) -> Values:
        """It is shared, so never change it."""
        if view not in self._views:
            self._views[view] = view(self)
        return self._views[view]

    def part(self, rows: range | None) -> slice:
        """Where it has these rows of the scan."""
        if rows is None:
            return slice(0, self.n_rows)
        start, stop = (
            min(max(0, end - self.start), self.n_rows) for end in (rows.start, rows.stop)
        )
        return slice(start, stop)


class Reduction(ABC):
    """What some rows come to. The result must not depend on how they are batched or shared out.

    One that goes by the rows' places says which `rows` it wants.
    """

    rows: range | None = None

    @abstractmethod
    def add(self, batch: RowBatch) -> None: ...

    @abstractmethod
    def merge(self, other: Self) -> None:
        """Take in one that began as a copy of this, and has had other rows."""


class Split(NamedTuple):
    """A scan in shares, for other processes. Each share comes with the most rows that it has."""

    read: Callable[[Any], Batches]
    shares: Iterable[tuple[Any, int]]


def in_shares(parts: Iterable[tuple[T, int]], n_rows: int) -> Iterator[tuple[list[T], int]]:
    """Parts, each with its rows, in lists that have at least so many, but for the last."""
    share: list[T] = []
    size = 0
    for part, own in parts:
        share.append(part)
        size += own
        if size >= n_rows:
            yield share, size
            share, size = [], 0
    if share:
        yield share, size


@dataclass(frozen=True, kw_only=True)
class Scan:
    """`blank` is the table with no rows. `batches` gives the rows in order, at every call.

    `split` takes the rows that a share should have. `elsewhere` makes a pass in place of `reduce`.
    """

    blank: ScoreData
    references: Mapping[str, ScoreData]
    most_rows: int
    batches: Callable[[], Batches]
    split: Callable[[int], Split] | None = None
    elsewhere: Callable[[Sequence[Reduction]], int] | None = None
    shows_progress: bool = False

    @classmethod
    def of(cls, data: ScoreData, references: Mapping[str, ScoreData]) -> Self:
        batches = partial(data.batches, rows_per_batch(data))
        return cls(
            blank=data.blank(), references=references, most_rows=data.n_samples, batches=batches
        )

    def reduce(self, reductions: Sequence[Reduction], taps: Sequence[Tap] = ()) -> int:
        """Give each of them every row, and any taps too, in order. Returns the number of rows."""
        n_done = 0

        def count(rows: ScoreRows) -> None:
            nonlocal n_done
            n_done += len(rows.samples)

        with progress_bar(self.shows_progress):
            if self.elsewhere is not None and not taps:
                return self.elsewhere(reductions)
            follow(" samples", lambda: (n_done, self.most_rows))  # unless the batches know better
            return reduce_batches(self.batches(), self.blank, reductions, taps=[*taps, count])

    def changed(self, change: Callable[[ScoreRows], ScoreRows], **fields: Any) -> Self:
        """With `change` applied to every batch, on any worker too."""
        split = self.split

        def split_changed(n_rows: int) -> Split:
            assert split is not None
            read, shares = split(n_rows)
            return Split(partial(_changed, change, read), shares)

        batches = partial(_changed, change, self.batches)
        return replace(self, batches=batches, split=split and split_changed, **fields)


def _changed(
    change: Callable[[ScoreRows], ScoreRows], read: Callable[..., Batches], *share: Any
) -> Batches:
    with contextlib.closing(read(*share)) as batches:
        yield from map(change, batches)


def n_columns_of(data: ScoreData) -> int:
    return max(1, sum(math.prod(each.shape[1:]) for each in data.values.values()))


def rows_per_batch(data: ScoreData) -> int:
    n_columns = n_columns_of(data) + 4  # the run, the sample, and some to work in
    return max(1, _BATCH_VALUES // n_columns, min(_FEWEST_ROWS, _MOST_VALUES // n_columns))


def reduce_batches(
    batches: Batches,
    blank: ScoreData,
    reductions: Sequence[Reduction],
    start: int = 0,
    taps: Sequence[Tap] = (),
) -> int:
    """Returns the number of rows. `start` is the place of the first."""
    n_rows = 0
    with contextlib.closing(batches):
        for rows in _of_size(batches, rows_per_batch(blank)):
            for tap in taps:
                tap(rows)
            batch = RowBatch(rows, blank.layout, start + n_rows)
            for reduction in reductions:
                part = batch.part(reduction.rows)
                if part.start < part.stop:
                    reduction.add(batch)
            n_rows += batch.n_rows
    return n_rows


def _of_size(batches: Iterable[ScoreRows], size: int) -> Iterator[ScoreRows]:
    """Of about that many rows, and none empty."""
    held: list[ScoreRows] = []
    n_held = 0
    for rows in batches:
        for start in range(0, len(rows.samples), size):
            held.append(rows.take(slice(start, start + size)))
            n_held += len(held[-1].samples)
            if 2 * n_held >= size:
                joined, held, n_held = ScoreRows.joined(held), [], 0
                yield joined
    if held:
        yield ScoreRows.joined(held)
