"""What every format is read into and written from: batches of plans, and their annotations."""

import collections
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from twodelta._codecs.encoding import EncodingOptions
from twodelta._frames.batches import Batch, PlanBatch, expanded, first_plan_of
from twodelta._frames.memory import Labels
from twodelta._model.annotations import Annotations
from twodelta._store.store import Store
from twodelta._store.writer import StoreWriter
from twodelta.errors import FormatError


@dataclass
class Progress:
    """How far a job is, for another thread to show. A source and its stages share one."""

    bytes_read: Callable[[], tuple[int, int | None]] = lambda: (0, None)  # so far, and in all
    samples_written: Callable[[], int] = lambda: 0  # where few bytes stand for many


class Shortcut(NamedTuple):
    """The batches from a later sample on, reached without reading those before it."""

    sample: int
    batches: Iterator[Batch]


class Ensemble(ABC):
    """An open source of plans, which can be read once, in order.

    Only a container's plans may differ in length. A subclass gives the batches and annotations,
    and overrides what else it knows.
    """

    def __init__(self, name: str, batches: Iterator[Batch], progress: Progress) -> None:
        self.name, self.progress = name, progress
        self.n_samples_read = 0
        self._unread = batches
        self._ahead: collections.deque[Batch] = collections.deque()
        self._first: Batch | None = None

    @abstractmethod
    def annotations(self) -> Annotations:
        """The graph, ids and assets are final from the start. The rest cover at least the samples
        read so far, since a text file tells them as it goes; so ask again after the last."""

    def count(self) -> int | None:
        """The number of samples, where that needs no reading of the batches."""
        return None

    def store(self) -> Store | None:
        """The seekable store that has these very plans, if one does."""
        return None

    def shortcut_to(self, sample: int) -> Shortcut | None:
        """A way to that sample, or to one not long before it."""
        return None

    def encoding_options(self) -> EncodingOptions:
        """Those of the container that the plans come from."""
        return EncodingOptions()

    def verify_rest(self) -> None:  # noqa: B027
        """For whoever stops reading early: go on to any checksum that comes after the plans."""

    def n_nodes_if_empty(self) -> int:
        return len(self.annotations().ids or ())

    # Looking ahead, which leaves the batches to be read

    def _fetch(self) -> bool:
        batch = next(self._unread, None)
        if batch is None:
            return False
        if self._first is None:
            self._first = batch
        self._ahead.append(batch)
        return True

    def look_ahead(self) -> Iterator[Batch]:
        """The batches to come. Each one taken stays in memory until it has been read."""
        index = 0
        while index < len(self._ahead) or self._fetch():
            yield self._ahead[index]
            index += 1

    def first_batch(self) -> Batch | None:
        if self._first is None:
            self._fetch()
        return self._first

    def first_plan(self) -> Labels | None:
        first = self.first_batch()
        return None if first is None else first_plan_of(first)

    def n_nodes(self) -> int:
        """The first plan's length."""
        first = self.first_batch()
        return self.n_nodes_if_empty() if first is None else first.n_nodes

    # Reading

    def batches(self) -> Iterator[Batch]:
        """As they come: frames stay frames."""
        while self._ahead or self._fetch():
            batch = self._ahead.popleft()
            self.n_samples_read += batch.n_samples
            yield batch

    def batches_of_one_length(self) -> Iterator[Batch]:
        for batch in self.batches():
            self._require_one_length(batch)
            yield batch

    def _require_one_length(self, latest: Batch) -> None:
        other = latest.find_other_length(self.n_nodes())
        if other is None:
            return
        within_batch, length = other
        sample = self.n_samples_read - latest.n_samples + within_batch
        raise FormatError(
            f"Sample {sample:,} of {self.name} has {length:,} nodes and the first has "
            f"{self.n_nodes():,}.",
            sample=sample,
            remedy="To keep both, convert it as it is to JSON Lines, or to the variant 'standard' "
            "or 'mkvchain'.",
        )

    def rows(self, *, any_length: bool = False) -> Iterator[Labels]:
        """A row for each sample, in arrays of about a megabyte, for a target without repeats."""
        n_written = 0
        self.progress.samples_written = lambda: n_written
        for batch in expanded(self.batches() if any_length else self.batches_of_one_length()):
            for rows in batch.samples():
                yield rows
                n_written += len(rows)

    def write_to(self, writer: StoreWriter, on_progress: Callable[[], None] | None = None) -> None:
        """Write the plans, and leave the annotations to the caller."""
        self.progress.samples_written = lambda: writer.n_samples
        for batch in self.batches():
            if writer.variant.has_deltas or isinstance(batch, PlanBatch):
                self._require_one_length(batch)
            writer.write_batch(batch)
            if on_progress:
                on_progress()


class Stage(Ensemble):
    """An ensemble made from another, with the same number of samples unless it says otherwise.

    A stage that changes the plans changes the annotations to match.
    """

    def __init__(self, source: Ensemble, batches: Iterator[Batch]) -> None:
        super().__init__(source.name, batches, source.progress)
        self.source = source

    def annotations(self) -> Annotations:
        return self.source.annotations()

    def count(self) -> int | None:
        return self.source.count()

    def encoding_options(self) -> EncodingOptions:
        return self.source.encoding_options()

    def verify_rest(self) -> None:
        self.source.verify_rest()

    def n_nodes_if_empty(self) -> int:
        return self.source.n_nodes() or super().n_nodes_if_empty()


class Annotated(Stage):
    """The source's own plans, with annotations that `change` has altered."""

    def __init__(self, source: Ensemble, change: Callable[[Annotations], Annotations]) -> None:
        super().__init__(source, source.batches())
        self._change = change

    def annotations(self) -> Annotations:
        return self._change(self.source.annotations())

    def store(self) -> Store | None:
        return self.source.store()

    def shortcut_to(self, sample: int) -> Shortcut | None:
        return self.source.shortcut_to(sample)
