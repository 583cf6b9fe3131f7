"""A file that is being written. Whatever writes a container does so through this."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from twodelta._codecs.container import Container, ContentsWriter
from twodelta._codecs.encoding import Encoding
from twodelta._codecs.stream import StreamEnd
from twodelta._core import Frames
from twodelta._frames.batches import Batch
from twodelta._frames.encoder import PlanEncoder
from twodelta._frames.memory import Labels
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._model.columns import ColumnBuilder
from twodelta._store import open_writers
from twodelta._store.open_file import OpenFile, Resume
from twodelta._store.writer_columns import WriterColumns
from twodelta._store.writer_labels import WriterLabels
from twodelta._store.writer_weights import WriterWeights
from twodelta._warn import give


@dataclass(frozen=True, kw_only=True)
class WriterStart:
    """What a file holds when its writer begins: for a new one, only its first annotations."""

    known: Annotations = field(default_factory=Annotations)  # its graph, labels and references
    n_assets: int = 0
    columns: Mapping[str, ColumnBuilder] = field(default_factory=dict)
    weights: ColumnBuilder | None = None
    resume: Resume | None = None
    end: StreamEnd | None = None
    last_plan: Labels | None = None

    def expected_length(self) -> tuple[int, str]:
        """That of the plans, or 0 if nothing says; and what has that length, for an error."""
        if self.known.graph is None:
            if self.known.shapes is not None:
                return len(self.known.shapes), "the shapes have"
            if self.known.references:
                name, plan = next(iter(self.known.references.items()))
                return len(plan), f"the reference {name!r} has"
        return len(self.known.ids or ()), "the graph has"


class StoreWriter:
    """Owns its destination, and closes it. Plans go to `encoder`. See `_store/opening.py`.

    In a `with` block an error leaves the file unfinished, as suits a target that is thrown away.
    So does dropping it, unless `close_at_exit_by` has been called.
    """

    _close_at_exit: "weakref.WeakMethod[Callable[[], None]] | None" = None

    def __init__(
        self,
        destination: Destination,
        container: Container,
        encoding: Encoding,
        contents: ContentsWriter,
        start: WriterStart,
    ) -> None:
        self.encoder = PlanEncoder()
        self.name, self.container, self.variant = destination.name, container, encoding.variant
        self.labels = WriterLabels(self.name, container, start.known)
        self.resumed_from = start.last_plan
        self._destination = destination
        n_samples = start.end.n_samples if start.end else 0
        weights = WriterWeights(self.name, container, start.weights)
        columns = WriterColumns(
            self.name, container, start.n_assets, start.columns, weights, n_samples
        )
        self._file = OpenFile(destination, contents, columns, self.labels, start.resume)
        variant, every = encoding.variant.code, encoding.checkpoint_every
        self.encoder.start(contents.sink, self._file, variant, every, *start.expected_length())
        if start.end is not None:
            count, n_deltas = start.end.last_count, start.end.n_deltas
            has_values = bool(start.columns) or weights.are_kept
            self.encoder.resume(start.last_plan, n_samples, count, n_deltas, has_values)
        open_writers.add(self, destination)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self.encoder.end(error_type is None)

    def write_batch(self, batch: Batch) -> None:
        """Frames are checked and copied, and their plans are not expanded."""
        if isinstance(batch, Frames):
            self.encoder.write_frames(batch)
        else:
            self.encoder.write_rows(batch.rows, batch.counts)

    def name_labels(self, names: list[Any]) -> None:
        """Store what each label stands for, before any plan that uses a new name is written."""
        self.labels.rename(names)

    def store_on_closing(self, annotations: Annotations) -> None:
        """For those that are known only once the plans have been written."""
        self._file.store_on_closing(annotations)

    def close(self) -> None:
        """Finish the file, whatever signals come. A file object that was passed in stays open."""
        self.encoder.close()

    def close_after(self, error_type: type[BaseException]) -> None:
        """The same, but a resumed file that has taken no plan is left as it was."""
        self.encoder.note_error(error_type)
        self.encoder.close()

    def close_if_forgotten(self, close: Callable[[], None]) -> None:
        """`close` is its own, or that of a public face, which a subclass may have extended."""
        if not self.encoder.closed:
            close()
            give(ResourceWarning(f"The writer of {self.name} was dropped without close()."))

    def close_at_exit_by(self, close: Callable[[], None]) -> None:
        """That method is held weakly, so that its object can still be dropped."""
        self._close_at_exit = weakref.WeakMethod(close)

    def close_at_exit(self) -> None:
        if self._close_at_exit is None:
            self.encoder.end(False)
        else:
            self.close_if_forgotten(self._close_at_exit() or self.close)

    def __del__(self) -> None:
        if hasattr(self, "encoder"):  # or else an interrupt came at once
            self.close_at_exit()

    def disown(self) -> None:
        """A forked child has copies of its parent's writers, and must leave their files alone."""
        self.encoder.disown()
        self._destination.disown()
