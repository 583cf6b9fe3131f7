"""Our own containers, as sources and targets like any other format."""

import shutil
import tempfile
from dataclasses import replace
from typing import IO

import numpy as np

from twodelta._containers.container import Container
from twodelta._containers.stored_annotations import asset_names, references_asset
from twodelta._formats.content import Content
from twodelta._formats.ensemble import Ensemble, look_ahead
from twodelta._formats.options import ReadOptions
from twodelta._graph.dual import DualGraph
from twodelta._graph.json_writing import is_quick_to_dump
from twodelta._io import compression
from twodelta._io.destination import can_patch
from twodelta._io.location import Location
from twodelta._model.annotations import Annotations
from twodelta._model.assets import IDS, REFERENCES
from twodelta._model.lazy import Lazy
from twodelta._model.permutation import may_have_moved, renumbering_of
from twodelta._store import containers
from twodelta._store.opening import check_what_precedes, open_writer
from twodelta._store.settings import WriterSettings
from twodelta._store.store import Store


def ensemble_in(store: Store, annotations: Annotations) -> Ensemble:
    stream = store.stream
    first, batches = look_ahead(stream.batches(), 1)
    lengths, unchecked = [batch.n_nodes for batch in first], annotations

    def checked_graph() -> DualGraph:
        graph = unchecked.graph_for(lengths)
        assert graph is not None
        return graph

    if "graph" in annotations.kinds():
        annotations = annotations.replace(graph=Lazy(checked_graph))
    return Ensemble(
        name=store.name,
        header=annotations,
        n_nodes=lengths[0] if lengths else len(annotations.ids or ()),
        batches=batches,
        finish=lambda: annotations,
        count=stream.count if store.is_seekable else lambda: None,
        store=store,
        bytes_read=store.location.progress,
    )


def read(content: Content, options: ReadOptions) -> Ensemble:
    location = content.location
    if is_wrapped(content):
        location = Location(compression.as_file(content.chunks()), content.name)
    store = Store.open(location, recover=options.recover, threads=options.threads)
    store.contents.known_graph = _graph_at_hand(store, options)
    plans = ensemble_in(store, store.annotations_to_copy())
    if location is content.location:
        return plans
    return replace(plans, bytes_read=content.progress, verify_rest=content.verify_rest)


def _graph_at_hand(store: Store, options: ReadOptions) -> DualGraph | None:
    """Its graph, if that has been loaded already. Parsing it costs more than scoring a run."""
    contents, graph, last = store.contents, options.graph, options.last_graph
    if IDS in contents.assets:
        return None
    assets = store.annotations.assets
    if last is not None and contents.has_source_of(last):
        renumbering = renumbering_of(last, assets, store.name)
        if np.array_equal(np.asarray(renumbering), np.asarray(last.renumbering)):
            return last
    if graph is None:
        return None
    # With a key, or after reordering, even an equal graph may stand for other nodes.
    is_plain = not options.key and not may_have_moved(assets, store.name)
    may_dump = is_plain and is_quick_to_dump(graph)
    return graph if contents.holds_graph(graph, may_dump=may_dump) else None


def is_wrapped(content: Content) -> bool:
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
    early = plans.header.known_at_first().only(container.holds).updated(asked.annotations)
    later = plans.header.only(container.holds)
    n_later = len(later.columns) + len(later.kinds() & {"weights", "label_names"})
    if n_later:  # or else the refusal would come only once the plans had been written
        container.check_room(len(asset_names(early)) + n_later)
    settings = replace(asked, container=container.name, annotations=early)
    with open_writer(file, settings) as writer:
        plans.write_to(writer)
        whole = plans.finish().only(container.holds)
        late = whole.known_at_last(writer.n_samples)
        if whole.references.keys() - early.references.keys():  # a text file's may come anywhere
            late = late.with_assets({REFERENCES: references_asset(whole)})
        writer.store_on_closing(late)
