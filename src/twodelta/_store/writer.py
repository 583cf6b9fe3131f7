"""A file that is being written. Whatever writes a container does so through this."""

import atexit
import contextlib
import os
import sys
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
from twodelta._store import containers
from twodelta._store.writer_columns import WriterColumns
from twodelta._warn import warn
from twodelta.errors import PlanError

# Holding the destination keeps the collector from closing a file before its dropped writer is done.
_OPEN: dict[int, tuple["weakref.ref[StoreWriter]", Destination]] = {}


@dataclass(frozen=True, kw_only=True)
class WriterStart:
    """What a file holds when its writer begins: for a new one, only its first annotations."""

    n_nodes: int  # of its graph, or 0
    n_assets: int
    label_names: list[Any] | None
    columns: Mapping[str, ColumnBuilder] = field(default_factory=dict)
    end: StreamEnd | None = None
    last_plan: Labels | None = None


class StoreWriter:
    """Owns its destination, and closes it. Plans go to `encoder`. See `_store/opening.py`.

    In a `with` block an error leaves the file unfinished, as suits a target that is thrown away.
    """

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
        self.label_names = start.label_names
        self.resumed_from = start.last_plan
        self._destination, self._contents = destination, contents
        self._late = Annotations()
        self.close_at_exit_by(self.close)
        n_samples = start.end.n_samples if start.end else 0
        self._columns = WriterColumns(
            self.name, container, start.n_assets, start.columns, n_samples
        )
        self.encoder.send_columns_to(self._columns.stage, bool(start.columns))
        self.encoder.start(
            contents.sink, encoding.variant.code, encoding.checkpoint_every, start.n_nodes
        )
        if start.end is not None and start.last_plan is not None:
            self.encoder.resume(
                start.last_plan, n_samples, start.end.last_count, start.end.n_deltas
            )
        _OPEN[id(self)] = weakref.ref(self), destination

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self.close()
        else:
            self.abandon()

    def write_batch(self, batch: Batch) -> None:
        """Frames are checked and copied, and their plans are not expanded."""
        if isinstance(batch, Frames):
            self.encoder.write_frames(batch)
        else:
            self.encoder.write_rows(batch.rows, batch.counts)

    def name_labels(self, names: list[Any]) -> None:
        """Store what each label stands for, before any plan that uses a new name is written."""
        if "label_names" not in self.container.holds:
            raise PlanError(
                f"{self.name} has no place for text labels such as {names[-1]!r}.",
                remedy=f"{containers.advice_for('label_names')} Or give integer labels.",
            )
        annotations = Annotations(label_names=list(names))

        def store() -> None:
            if not self._contents.store_now(annotations):
                self.store_on_closing(annotations)

        self.encoder.flush(then=store)
        self.label_names = list(names)

    def store_on_closing(self, annotations: Annotations) -> None:
        """For those that are known only once the plans have been written."""
        self._late = self._late.updated(annotations)

    def close(self) -> None:
        """Finish the file. A file object that was passed in stays open."""
        self.encoder.close(True, self._finalize)

    def _finalize(self, is_whole: bool) -> None:
        try:
            if is_whole:
                n_samples = self.encoder.n_samples
                columns = Annotations(columns=self._columns.finished(n_samples))
                self._contents.finalize(n_samples, self._late.updated(columns))
        finally:
            _OPEN.pop(id(self), None)
            self._destination.close()

    def abandon(self) -> None:
        """Stop, and leave the file unfinished."""
        self.encoder.close(False, self._finalize)

    def close_if_forgotten(self, close: Callable[[], None]) -> None:
        """`close` is its own, or that of a public face, which a subclass may have extended."""
        if not self.encoder.closed:
            close()
            warn(f"The writer of {self.name} was dropped without close().", ResourceWarning)

    def close_at_exit_by(self, close: Callable[[], None]) -> None:
        """That method is held weakly, so that its object can still be dropped."""
        self._close_at_exit = weakref.WeakMethod(close)

    def close_at_exit(self) -> None:
        self.close_if_forgotten(self._close_at_exit() or self.close)

    def __del__(self) -> None:
        self.close_if_forgotten(self.close)

    def disown(self) -> None:
        """A forked child has copies of its parent's writers, and must leave their files alone."""
        self.encoder.disown()
        self._destination.disown()


def _open_writers() -> list[StoreWriter]:
    writers = [reference() for reference, _ in list(_OPEN.values())]
    return [writer for writer in writers if writer is not None]


@atexit.register
def _close_all() -> None:
    """Finish dropped writers while the interpreter is still whole."""
    with contextlib.ExitStack() as stack:
        for writer in _open_writers():
            stack.callback(writer.close_at_exit)


def _disown_all() -> None:
    for writer in _open_writers():
        writer.disown()
    _OPEN.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_all)
