"""Opening a file to be written: a new one, or one to resume. All is checked before it changes."""

import contextlib
import errno
import os
from collections.abc import Set
from typing import IO, Self

from twodelta._containers.container import Container
from twodelta._containers.stored_annotations import with_shapes_of_graph
from twodelta._containers.stream import OnTear
from twodelta._frames.memory import Labels
from twodelta._io import PathOrFile, binary, is_pipe_or_device, name_of
from twodelta._io.compression import XZ
from twodelta._io.destination import CutBytes, Destination
from twodelta._io.location import Location
from twodelta._io.preceding import compressor_around, preceding
from twodelta._matching.labels import LabelNames
from twodelta._model.annotations import Annotations
from twodelta._model.checkpoints import Checkpoint
from twodelta._runtime.options import one_of
from twodelta._store import containers
from twodelta._store.resuming import ResumedFile
from twodelta._store.rewinding import require_rewindable
from twodelta._store.settings import WriterSettings
from twodelta._store.store import Store
from twodelta._store.writer import StoreWriter
from twodelta._store.writer_columns import WriterColumns
from twodelta._store.writer_labels import WriterLabels, expected_length
from twodelta.errors import ExistsError, OptionError, TruncatedError


def open_writer(file: PathOrFile, settings: WriterSettings) -> StoreWriter:
    """Begin a new file, whose first annotations are all in the settings."""
    with Opening(file, "w", settings.container) as opening:
        opening.look(settings)
        return opening.start(Annotations())


def scratch_writer(file: IO[bytes]) -> StoreWriter:
    """For plans that are put aside for a while, with no annotations."""
    return open_writer(file, WriterSettings(container=containers.DEFAULT.name))


class Opening:
    """The two steps of opening a writer, `look` and `start`, in a `with` block.

    Between them the caller makes references and shapes that fit the file. An error lets go of it.
    After `look`, `labels` can match a plan as the writer will, and `last_plan` is a resumed file's.
    """

    labels: WriterLabels
    last_plan: Labels | None = None

    def __init__(
        self,
        file: PathOrFile,
        mode: str,
        container: str | None,
        *,
        recover: bool = False,
        rewind: bool = False,
    ) -> None:
        if mode not in ("w", "x", "a"):
            raise OptionError(f"A writer's mode must be 'w', 'x' or 'a', not {mode!r}.")
        if recover and mode != "a":
            raise OptionError("recover= is for modes 'r' and 'a'.")
        if rewind and mode != "a":
            raise OptionError("rewind= is for mode 'a'.")
        is_path = isinstance(file, str | os.PathLike)
        if mode == "a" and not is_path:
            raise OptionError("Mode 'a' needs a path.")
        self._file, self.name = file, name_of(file)
        self._recover, self._rewind = recover, rewind
        self._mode = "w" if is_pipe_or_device(self.name) else mode
        self.container = containers.named(container) if container else self._implied_container()
        self._destination: Destination | None = None
        self._resumed: ResumedFile | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is not None and self._destination is not None:
            self._destination.close()

    @property
    def rewound_to(self) -> Checkpoint | None:
        return None if self._resumed is None else self._resumed.rewound_to

    def _implied_container(self) -> Container:
        if self._mode == "a" and os.path.isfile(self.name) and os.path.getsize(self.name):
            with contextlib.closing(Location(self.name)) as location:
                return containers.by_content(location)
        container = containers.by_suffix(self.name)
        if container is None and isinstance(self._file, str | os.PathLike):
            suffixes = one_of(f".{each.name}" for each in containers.CONTAINERS)
            raise OptionError(
                f"{self.name} does not end in {suffixes}. Rename it or give container=; "
                "twodelta.save writes other formats."
            )
        return container or containers.DEFAULT

    def look(self, settings: WriterSettings, added_kinds: Set[str] = frozenset()) -> Annotations:
        """Check the settings, and claim a file that is to be resumed. Returns its graph and labels.

        `added_kinds` are those of the annotations that `start` will be given.
        """
        container, self._settings = self.container, settings
        settings.check_suits(container, added_kinds)
        if self._rewind:
            require_rewindable(self.name, container, settings.encoding.stream)
        if self._mode == "a" and os.path.exists(self.name):  # or a refusal would leave a file
            try:
                self._claim_and_read()
            except TruncatedError as error:
                if error.sample != 0:
                    raise
                remedy = "To start it again, give `recover=True`."
                raise TruncatedError(
                    error.problem, offset=error.offset, sample=0, remedy=remedy
                ) from None
        if self._resumed is not None:
            self.labels, self.last_plan = self._resumed.labels, self._resumed.last_plan
            return self._resumed.known
        self._encoding = container.encoding(settings.encoding)
        if container.needs_graph and settings.annotations.graph is None:
            raise OptionError(
                f"{container.title.capitalize()} needs a graph.", remedy="Give one with `graph=`."
            )
        known = settings.annotations
        names = LabelNames("the plan", known.unassigned, known.label_names)
        self.labels = WriterLabels(self.name, container, settings.matcher(known.graph), names)
        return known

    def start(self, added: Annotations, *, begins_run: bool = False) -> StoreWriter:
        """The writer takes over the file. `begins_run` if its plans do not follow `last_plan`."""
        annotations = self._settings.annotations
        if self._resumed is None:
            annotations = with_shapes_of_graph(annotations.updated(added))
            n_assets = self.container.check_annotations(annotations) + int(self._rewind)
            self.container.check_room(n_assets)
        if self._mode == "a" and self._destination is None:
            self._claim_and_read()  # another writer may have come and gone meanwhile
        self.labels.matcher.shapes = added.shapes
        if self._resumed is not None:
            return self._resumed.start(added, begins_run=begins_run)
        destination, container = self._emptied_destination(), self.container
        if container.needs_seeking and not destination.can_patch:
            raise OptionError(
                f"{container.title.capitalize()} needs a file that can seek, "
                f"and {self.name} cannot."
            )
        self.labels.n_assets = n_assets
        columns = WriterColumns(self.name, container, n_assets)
        expected = expected_length(annotations)
        contents = container.create(destination, self._encoding, annotations)
        writer = StoreWriter(destination, contents, self._encoding, self.labels, columns, expected)
        if self._rewind and contents.keeps_checkpoints:
            writer.expect_checkpoints()
        return writer

    def _claim_and_read(self) -> None:
        self._destination = destination = Destination.claim(self.name, os.O_RDWR | os.O_CREAT)
        if not destination.size():
            return
        try:
            store = Store(destination.read_back(), OnTear.WARN if self._recover else OnTear.REFUSE)
        except TruncatedError:
            if self._recover:  # it was cut so early that it has to start again
                return
            raise
        store.require_sound()
        if self._rewind:
            require_rewindable(self.name, store.container, store.contents.stream_name)
            if not store.contents.assets and store.stream.end().variant is None:
                return  # it was killed as it was being made, and starts again
        self._resumed = ResumedFile(destination, store, self._settings, rewind=self._rewind)

    def _emptied_destination(self) -> Destination:
        if not isinstance(self._file, str | os.PathLike):
            check_what_precedes(binary(self._file, "write"))
            if compressor_around(self._file)[0] is XZ and self.container is containers.DEFAULT:
                raise OptionError(
                    "A .ben inside xz would be taken for a damaged .xben.",
                    remedy="Write an .xben, to a file object that does not compress.",
                )
            return Destination(self._file, self.name)
        if self._destination is None:
            flags = os.O_CREAT | (os.O_RDWR if self.container.needs_seeking else os.O_WRONLY)
            flags |= os.O_EXCL if self._mode == "x" else 0
            try:
                self._destination = Destination.claim(self._file, flags)
            except FileExistsError:
                remedy = 'Continue it with mode "a", or replace it with mode "w".'
                raise ExistsError(
                    errno.EEXIST, "The file exists", self.name, remedy=remedy
                ) from None
        destination = self._destination
        if size := destination.size():
            if self._mode == "a":
                CutBytes(destination, destination.read_back(), range(size)).save()
            destination.cut_at(0)
        return destination


def check_what_precedes(file: IO[bytes]) -> None:
    """A container starts its file, unless the caller has placed it after bytes of another kind."""
    before = preceding(file)
    if before is not None and (not before.is_placed or containers.by_head(before.head) is not None):
        raise OptionError(
            f"{name_of(file)} has bytes already, and no reader would find the new plans after "
            "them. To continue an uncompressed file, open its path with mode 'a'. Or write a new "
            "file, and join the runs with twodelta convert."
        )
