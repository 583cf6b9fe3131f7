"""Opening a file to be written: a new one, or one to resume. All is checked before it changes."""

import io
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, ClassVar

from twodelta._codecs.container import Container, ContentsWriter
from twodelta._codecs.cutting import CutBytes
from twodelta._codecs.damage import OnTear
from twodelta._codecs.encoding import Encoding
from twodelta._codecs.stored_annotations import asset_names
from twodelta._core import Frames
from twodelta._io import PathLike, PathOrFile, binary, name_of
from twodelta._io.destination import Destination
from twodelta._io.location import Location
from twodelta._model.annotations import Annotations
from twodelta._options import one_of
from twodelta._store import containers, resuming
from twodelta._store.preceding import check_what_precedes
from twodelta._store.settings import WriterSettings
from twodelta._store.store import Store
from twodelta._store.writer import StoreWriter, WriterStart
from twodelta.errors import OptionError, TruncatedError

MODES = "w", "x", "a"


def open_writer(
    file: PathOrFile, settings: WriterSettings, mode: str = "w", *, recover: bool = False
) -> StoreWriter:
    if mode not in MODES:
        raise OptionError(f"A writer's mode must be 'w', 'x' or 'a', not {mode!r}.")
    if recover and mode != "a":
        raise OptionError("recover= is for modes 'r' and 'a'.")
    if isinstance(file, str | os.PathLike):
        return _open_path(file, settings, mode, recover)
    if mode == "a":
        raise OptionError("Mode 'a' needs a path.")
    new = _NewFile.checked(container_for(file, settings), settings)
    check_what_precedes(binary(file, "write"))
    return new.create(Destination(file, name_of(file)))


def scratch_writer(file: IO[bytes]) -> StoreWriter:
    """For plans that are put aside for a while, with no annotations."""
    return open_writer(file, WriterSettings(container=containers.DEFAULT.name))


def container_for(file: PathOrFile, settings: WriterSettings, mode: str = "w") -> Container:
    """The one that `open_writer` would write."""
    name = name_of(file)
    if settings.container:
        return containers.named(settings.container)
    if mode == "a" and os.path.isfile(name) and os.path.getsize(name):
        location = Location(name)
        try:
            return containers.by_content(location)
        finally:
            location.close()
    container = containers.by_suffix(name)
    if container is None and isinstance(file, str | os.PathLike):
        suffixes = one_of(f".{each.name}" for each in containers.CONTAINERS)
        raise OptionError(
            f"{name} does not end in {suffixes}. Rename it or give container=; "
            "twodelta.save writes other formats."
        )
    return container or containers.DEFAULT


def _open_path(path: PathLike, settings: WriterSettings, mode: str, recover: bool) -> StoreWriter:
    is_pipe_or_device = os.path.exists(path) and not os.path.isfile(path)
    if mode == "a" and not is_pipe_or_device:
        return _resume_or_create(path, settings, recover)
    new = _NewFile.checked(container_for(path, settings), settings)
    access = os.O_RDWR if new.container.needs_seeking else os.O_WRONLY

    def create(destination: Destination) -> StoreWriter:
        if destination.size():
            destination.cut_at(0)
        return new.create(destination)

    return _with_claim(path, access | os.O_EXCL if mode == "x" else access, create)


def _resume_or_create(path: PathLike, settings: WriterSettings, recover: bool) -> StoreWriter:
    if not os.path.exists(path):
        _NewFile.checked(container_for(path, settings), settings)  # or a refusal would leave a file

    def resume_or_create(destination: Destination) -> StoreWriter:
        # Only now is the size sure: another writer may have come and gone before the lock.
        if not destination.size():
            return _NewFile.checked(container_for(path, settings), settings).create(destination)
        try:
            store = Store(destination.read_back(), OnTear.WARN if recover else OnTear.REFUSE)
        except TruncatedError:
            if not recover:
                raise
            return _start_again(destination, settings)
        return resuming.resume(destination, store, settings)

    return _with_claim(path, os.O_RDWR, resume_or_create)


def _start_again(destination: Destination, settings: WriterSettings) -> StoreWriter:
    """For a file that was cut so early that it cannot be opened even to be recovered."""
    location = destination.read_back()
    new = _NewFile.checked(container_for(destination.name, settings, "a"), settings)
    CutBytes(destination, location, range(location.size or 0)).save()
    destination.cut_at(0)
    return new.create(destination)


def _with_claim(
    path: PathLike, flags: int, make_writer: Callable[[Destination], StoreWriter]
) -> StoreWriter:
    """The file is closed only after an error. Otherwise the writer has it."""
    destination = None
    try:
        destination = Destination.claim(path, flags | os.O_CREAT)
        return make_writer(destination)
    except BaseException:
        if destination is not None:
            destination.close()
        raise


@dataclass(frozen=True)
class _NewFile:
    container: Container
    encoding: Encoding
    annotations: Annotations

    @classmethod
    def checked(cls, container: Container, settings: WriterSettings) -> "_NewFile":
        settings.check_suits(container)
        encoding, annotations = container.encoding(settings.encoding), settings.annotations
        if container.needs_graph and annotations.graph is None:
            raise OptionError(
                f"{container.title.capitalize()} needs a graph.", remedy="Give one with `graph=`."
            )
        if settings.additions.kinds:
            annotations = annotations.updated(settings.additions.make(annotations))
        container.check_annotations(annotations)
        return cls(container, encoding, annotations)

    def create(self, destination: Destination) -> StoreWriter:
        container, annotations = self.container, self.annotations
        if container.needs_seeking and not destination.can_patch:
            raise OptionError(
                f"{container.title.capitalize()} needs a file that can seek, "
                f"and {destination.name} cannot."
            )
        start = WriterStart(known=annotations, n_assets=len(asset_names(annotations)))
        contents = container.create(destination, self.encoding, annotations)
        return StoreWriter(destination, container, self.encoding, contents, start)


def rehearsal_writer(name: str, container: Container) -> StoreWriter:
    """Refuses the labels and columns that a writer of this file would, and stores nothing."""
    destination, contents = Destination(io.BytesIO(), name), _DiscardingWriter(_DiscardingSink())
    return StoreWriter(destination, container, container.encoding({}), contents, WriterStart())


class _DiscardingWriter(ContentsWriter):
    def finalize(self, n_samples: int, annotations: Annotations) -> None:
        pass


class _DiscardingSink:
    max_frames: ClassVar[int] = 1
    max_words: ClassVar[int] = 1
    packs_runs: ClassVar[bool] = True

    def put(self, frames: Frames) -> None:
        frames.keep_last()

    def flush(self, frames: Frames) -> None:
        frames.keep_last()

    def finish(self, frames: Frames) -> None:
        pass

    def stop(self) -> None:
        pass
