"""Whether scores hold in a file: only on the graph, shapes, references and unassigned label that
they were computed on.

That is asked when they are saved, when their file is copied, and when an asset of it changes.
"""

import contextlib

from twodelta._containers.stored_annotations import annotations_in
from twodelta._ensemble.runs import Runs
from twodelta._ensemble.source import Source
from twodelta._graph.dual import DualGraph, differing_data
from twodelta._model import assets
from twodelta._model.annotations import Annotations
from twodelta._model.assets import Asset
from twodelta._model.shapes import NodeShapes
from twodelta._store.store import Bookmark, Store
from twodelta.errors import FormatError


def are_outdated(runs: Runs, given: Annotations) -> bool:
    """Those of any source. The shapes and references `given` take the place of the sources' own."""
    return any(
        source.unassigned != source.own.unassigned
        or not _has_graph(source, runs.header.graph)
        or not _has_shapes(source, runs.header.shapes if given.shapes is None else given.shapes)
        or any(name in source.own.references for name in given.references)
        for source in runs.sources
        if any(column.is_score for column in source.own.columns.values())
    )


def _has_graph(source: Source, graph: DualGraph | None) -> bool:
    if graph is None:
        return source.n_nodes == source.n_own_nodes
    own = source.own.graph
    if own is None and isinstance(source.plans, Bookmark):  # it was let go of
        with source.store() as store:
            own = store.annotations.graph
    if own is None or len(own) != len(graph):
        return False
    return keeps_scores(own if source.order is None else own.reordered(source.order), graph)


def keeps_scores(old: DualGraph, new: DualGraph) -> bool:
    """Whether a graph has all that the old one has, whose nodes are in the same order."""
    return new is old or (new.has_edges(old.edges) and differing_data(old, new) is None)


def _has_shapes(source: Source, shapes: NodeShapes | None) -> bool:
    own = source.annotations.shapes
    return shapes is None or (own is not None and own.are_same_as(shapes))


def hold_beside(store: Store, new: Asset) -> bool:
    """Whether a file's saved scores are sure to hold once it has this asset."""
    stored = store.contents.assets
    if new.name not in (assets.GRAPH, assets.SHAPES, assets.UNASSIGNED, assets.REFERENCES):
        return True
    if new.name not in stored:
        return new.name == assets.REFERENCES
    with contextlib.suppress(FormatError):  # a damaged one may have been any
        old, graph = store.annotations.graph, annotations_in({new.name: new}, store.name).graph
        if old is not None and graph is not None:
            return keeps_scores(old, graph)
        return new.says_the_same(stored[new.name], store.name)
    return False


def is_own_graph(graph: DualGraph, store: Store, *, is_given: bool) -> bool:
    """Whether scores on it hold in the file. Any do, if that has no graph or only ids."""
    if not is_given and graph is store.annotations.graph:
        return True
    if store.contents.holds_graph(graph) or (own := store.annotations.graph) is None:
        return True
    if not len(own.edges) and set(own.columns) <= {"id"}:
        return True
    return graph.ids == own.ids and keeps_scores(graph, own)


def mark_of(store: Store, kind: str) -> int | None:
    """It changes with the file's "graph", "shapes" or "unassigned" label, for scores that wait to
    be saved."""
    if kind == "unassigned":
        return store.annotations.unassigned
    return store.contents.checksum_of_asset(assets.GRAPH if kind == "graph" else assets.SHAPES)
