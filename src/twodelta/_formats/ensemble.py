"""What every format is read into and written from: batches of plans, and their annotations."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.batches import Batch, PlanBatch, expanded
from twodelta._frames.memory import Labels
from twodelta._io import progress
from twodelta._model.annotations import Annotations
from twodelta._model.runs import Run
from twodelta._store.store import Store
from twodelta._store.writer import StoreWriter
from twodelta.errors import FormatError

B = TypeVar("B", bound=Batch)


@dataclass(frozen=True, kw_only=True)
class Ensemble:
    """Plans that can be read once, in order. Only a container's may differ in length.

    `header` is what is known at the first plan. Its graph, ids, shapes, unassigned label and assets
    are final. A text file tells the rest as it goes, so `finish` gives all the annotations once
    the batches have been read; or at once, if `count` gives the number of samples.
    """

    name: str
    header: Annotations
    n_nodes: int  # of the first plan
    batches: Iterator[Batch]
    finish: Callable[[], Annotations]
    count: Callable[[], int | None] = lambda: None
    # Each run's first sample, at least as far as the batches have been read. They rise from 0.
    run_starts: Callable[[], Sequence[int]] = lambda: (0,)

    # These are of a source as it was opened.
    format: str = ""  # of a file
    has_checksum: bool = False  # beside any of a container's own
    store: Store | None = None  # that has these very plans
    runs_so_far: Callable[[], list[Run]] | None = None  # if they are found as the plans are read
    people: NDArray[np.float64] | None = None  # at each node, when the plans were drawn
    bytes_read: progress.HowFar = lambda: (0, None)
    verify_rest: Callable[[], None] = lambda: None  # for whoever stops before a checksum

    def changed(
        self,
        annotations: Callable[[Annotations], Annotations],
        batches: Iterator[Batch] | None = None,
    ) -> Self:
        """The result of a stage, which keeps the number of samples."""
        return replace(
            self,
            header=annotations(self.header),
            batches=self.batches if batches is None else batches,
            finish=lambda: annotations(self.finish()),
            store=None,
        )

    def look_ahead(self, n_plans: int) -> tuple[list[Batch], Self]:
        """The first batches, with that many plans if there are; and all the plans, still unread."""
        ahead, batches = look_ahead(self.batches, n_plans)
        return ahead, replace(self, batches=batches)

    def rows(self, *, any_length: bool = False) -> Iterator[Labels]:
        """A row for each sample, in arrays of about a megabyte, for a target without repeats."""
        n_written = 0
        progress.follow_writing(lambda: n_written)
        batches = self.batches if any_length else of_length(self.n_nodes, self.batches, self.name)
        for batch in expanded(batches):
            for rows in batch.samples():
                yield rows
                n_written += len(rows)

    def rows_by_run(self, *, any_length: bool = False) -> Iterator[tuple[int, int, Labels]]:
        """As `rows`, with each array of one run: its index, its samples before these, and these."""
        run = n_before = 0
        for rows in self.rows(any_length=any_length):
            starts = self.run_starts()
            while len(rows):
                run = bisect.bisect_right(starts, n_before, run) - 1
                size = starts[run + 1] - n_before if run + 1 < len(starts) else len(rows)
                part, rows = rows[:size], rows[size:]
                yield run, n_before - starts[run], part
                n_before += len(part)

    def write_to(self, writer: StoreWriter) -> None:
        """Write the plans, and leave the annotations to the caller."""
        progress.follow_writing(lambda: writer.n_samples)
        for batch in self.batches:
            if writer.variant.has_deltas or isinstance(batch, PlanBatch):
                _require_length(self.n_nodes, batch, writer.n_samples, self.name)
            writer.write_batch(batch)


def look_ahead(batches: Iterator[Batch], n_plans: int) -> tuple[list[Batch], Iterator[Batch]]:
    ahead: list[Batch] = []
    while n_plans > 0 and (batch := next(batches, None)) is not None:
        ahead.append(batch)
        n_plans -= len(batch.rows) if isinstance(batch, PlanBatch) else len(batch)
    # An iterator lets go of the list at its end, and a chain never closes what is left to verify.
    return ahead, itertools.chain(iter(ahead), batches)


def of_length(n_nodes: int, batches: Iterable[B], name: str) -> Iterator[B]:
    """The same batches, up to a plan of another length."""
    n_before = 0
    for batch in batches:
        _require_length(n_nodes, batch, n_before, name)
        yield batch
        n_before += batch.n_samples


def _require_length(n_nodes: int, batch: Batch, n_before: int, name: str) -> None:
    other = batch.find_other_length(n_nodes)
    if other is not None:
        sample, length = n_before + other[0], other[1]
        raise FormatError(
            f"Sample {sample:,} of {name} has {length:,} nodes and the first has {n_nodes:,}.",
            sample=sample,
            remedy="Only JSON Lines and the variants 'standard' and 'mkvchain' can keep both. "
            "Convert it with a selection to keep those of one length.",
        )
