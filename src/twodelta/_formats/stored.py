"""Our own containers, as sources and targets like any other format."""

import shutil
import tempfile
from dataclasses import replace
from typing import IO

from twodelta._codecs.container import Container
from twodelta._codecs.encoding import EncodingOptions
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble, Progress, Shortcut
from twodelta._formats.options import ReadSettings
from twodelta._io import compression
from twodelta._io.destination import can_patch
from twodelta._io.location import Location
from twodelta._model.annotations import Annotations
from twodelta._model.assets import PERMUTATION
from twodelta._model.graph import DualGraph
from twodelta._model.graph_json import is_quick_to_dump
from twodelta._model.lazy import Lazy
from twodelta._store import containers
from twodelta._store.opening import open_writer
from twodelta._store.preceding import check_what_precedes
from twodelta._store.settings import WriterSettings
from twodelta._store.store import Store


class StoredEnsemble(Ensemble):
    """`annotations` are the store's, perhaps with a graph that the caller has loaded already.

    `wrapper` is the file around the store, if that was compressed as a whole.
    """

    def __init__(
        self, store: Store, annotations: Annotations, wrapper: Content | None = None
    ) -> None:
        self._store, self._stream, self._wrapper = store, store.stream, wrapper
        self._annotations = annotations
        self._frames = self._stream.batches()
        super().__init__(store.name, self._frames, Progress((wrapper or store.location).progress))

    def annotations(self) -> Annotations:
        annotations = self._annotations
        if "graph" not in annotations.kinds():
            return annotations
        return annotations.replace(graph=Lazy(self._checked_graph))

    def _checked_graph(self) -> DualGraph:
        first = self.first_batch()
        graph = self._annotations.graph_for([] if first is None else [first.n_nodes])
        assert graph is not None
        return graph

    def count(self) -> int | None:
        return self._stream.count() if self._store.is_seekable else None

    def store(self) -> Store | None:
        return self._store if self._store.is_seekable else None

    def shortcut_to(self, sample: int) -> Shortcut | None:
        if not self._store.is_seekable:
            return None
        entry = self._stream.entry_point_before(sample)
        return Shortcut(entry.sample, self._stream.batches(entry)) if entry.sample else None

    def encoding_options(self) -> EncodingOptions:
        return self._store.encoding_options()

    def verify_rest(self) -> None:
        if self._wrapper:
            self._wrapper.verify_rest()
        elif self._stream.has_checksum and not self._stream.checks_before_giving:
            for _ in self._frames:
                pass


def recognises(container: Container, content: Content) -> bool:
    """Also inside gzip, bzip2 or xz."""
    return container.matches(content.start(containers.head_size()))


def read(content: Content, settings: ReadSettings) -> Ensemble:
    location, wrapper = content.location, None
    if _is_wrapped(content):
        location, wrapper = Location(compression.as_file(content.chunks()), content.name), content
    store = Store.open(location, recover=settings.recover, threads=settings.threads)
    annotations = store.annotations
    if _has_given_graph(store, settings):
        # Parsing it again would cost more than scoring a run.
        annotations = annotations.replace(graph=settings.graph)
    return StoredEnsemble(store, annotations, wrapper)


def _has_given_graph(store: Store, settings: ReadSettings) -> bool:
    graph = settings.graph
    if graph is None:
        return False
    # With a key, or after reordering, even an equal graph may stand for other nodes.
    is_plain = not settings.key and PERMUTATION not in store.annotations.assets
    return store.holds_graph(graph, may_dump=is_plain and is_quick_to_dump(graph))


def _is_wrapped(content: Content) -> bool:
    """Whether the file's compression was put around a container, and is not one's own."""
    if content.compression is None:
        return False
    outer = containers.by_head(content.location.head(containers.head_size()))
    inner = containers.by_head(content.start(containers.head_size()))
    return outer is None or inner not in (None, outer.unpacks_to)


def write(container: Container, file: IO[bytes], plans: Ensemble, asked: WriterSettings) -> None:
    """The annotations in `asked` take the place of the plans' own."""
    if container.needs_seeking and not can_patch(file):
        check_what_precedes(file)
        with tempfile.TemporaryFile() as seekable:
            write(container, seekable, plans, asked)
            seekable.seek(0)
            shutil.copyfileobj(seekable, file)
        return
    early = plans.annotations().known_at_first().only(container.holds).updated(asked.annotations)
    settings = replace(asked, container=container.name, annotations=early)
    with open_writer(file, settings) as writer:
        plans.write_to(writer)
        late = plans.annotations().only(container.holds).known_at_last(writer.n_samples)
        writer.store_on_closing(late)
