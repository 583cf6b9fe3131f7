"""What happens to a file around its frames: the `FileHooks` of a writer's encoder."""

from typing import NamedTuple

from twodelta._codecs.container import ContentsWriter
from twodelta._interrupts import is_failure
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._model.runs import Run
from twodelta._store import open_writers
from twodelta._store.writer_columns import WriterColumns
from twodelta._store.writer_labels import WriterLabels
from twodelta._warn import warn


class Resume(NamedTuple):
    """The file's runs as they are to be once a plan has been added."""

    first_sample: int
    runs: list[Run]


class OpenFile:
    """It does not refer to its writer, which can therefore be dropped."""

    def __init__(
        self,
        destination: Destination,
        contents: ContentsWriter,
        columns: WriterColumns,
        labels: WriterLabels,
        resume: Resume | None,
    ) -> None:
        self._destination, self._contents, self._columns = destination, contents, columns
        self._labels, self._resume = labels, resume
        self.stage = columns.stage
        self.in_node_order = labels.in_node_order
        self.rows_in_node_order = labels.rows_in_node_order
        self.settle = labels.settle
        self.shrink = contents.shrink
        self._has_begun = False
        self._late = Annotations()

    def store_on_closing(self, annotations: Annotations) -> None:
        self._late = self._late.updated(annotations)

    def _store_now(self, annotations: Annotations) -> None:
        if not self._contents.store_now(annotations):
            self.store_on_closing(annotations)

    def before_send(self, n_samples: int) -> None:
        if self._resume is not None and n_samples > self._resume.first_sample:
            self._record(self._resume)
        if not self._has_begun:
            self._contents.begin()
            self._has_begun = True
        names = self._labels.unstored
        if names is not None:
            self._store_now(Annotations(label_names=names))
            if self._labels.unstored is names:  # or else another thread has added to them
                self._labels.unstored = None
        if self._columns.are_growing(n_samples):
            self._contents.keep_with_plans(self._columns.between)

    def _record(self, resume: Resume) -> None:
        """It may take a copy of the file. If there is no room for one, the run still goes on."""
        try:
            self._store_now(Annotations(runs=resume.runs))
        except OSError as error:
            if not is_failure(error):
                raise
            warn(f"{self._destination.name} is resumed without a record of that: {error}.")
        self._resume = None

    def after_send(self, n_samples: int) -> None:
        self._contents.commit(n_samples)

    def can_go_on(self) -> bool:
        return not self._destination.is_spoilt

    def finalize(self, n_samples: int) -> None:
        self._contents.finalize(n_samples, self._late.updated(self._columns.finished(n_samples)))

    def release(self) -> None:
        self._contents.stop()
        open_writers.remove(self._destination)
        self._destination.close()
