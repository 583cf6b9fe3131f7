"""What happens to a file around its frames: the `FileHooks` of a writer's encoder."""

from twodelta._codecs.container import ContentsWriter
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._store import open_writers
from twodelta._store.writer_columns import WriterColumns


class OpenFile:
    """It does not refer to its writer, which can therefore be dropped."""

    def __init__(
        self, destination: Destination, contents: ContentsWriter, columns: WriterColumns
    ) -> None:
        self._destination, self._contents, self._columns = destination, contents, columns
        self.stage = columns.stage
        self.shrink = contents.shrink
        self._has_begun = False
        self._early: Annotations | None = None
        self._late = Annotations()

    def store_before_next_plans(self, annotations: Annotations) -> None:
        self._early = (self._early or Annotations()).updated(annotations)

    def store_on_closing(self, annotations: Annotations) -> None:
        self._late = self._late.updated(annotations)

    def before_send(self, n_samples: int) -> None:
        if not self._has_begun:
            self._contents.begin()
            self._has_begun = True
        early = self._early
        if early is not None:
            if not self._contents.store_now(early):
                self.store_on_closing(early)
            if self._early is early:  # or else another thread has added to them
                self._early = None
        if self._columns.are_growing(n_samples):
            self._contents.keep_with_plans(self._columns.between)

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
