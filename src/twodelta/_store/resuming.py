"""Mode "a": the checks that come before a file is resumed, and what is added to it."""

import numpy as np
from numpy.typing import NDArray

from twodelta._codecs.encoding import Encoding, EncodingOptions
from twodelta._codecs.stored_annotations import (
    annotations_in,
    asset_names,
    assets_of,
)
from twodelta._codecs.stored_references import references_asset
from twodelta._codecs.stored_shapes import shapes_asset
from twodelta._codecs.stream import StreamEnd
from twodelta._frames.memory import Labels
from twodelta._io.destination import Destination
from twodelta._model.annotations import Annotations
from twodelta._model.assets import METADATA, REFERENCES, RUNS, SHAPES, Asset
from twodelta._model.columns import ColumnBuilder
from twodelta._model.graph import DualGraph, differing_data
from twodelta._model.permutation import fits_first_order, moved_positions, renumbering_of
from twodelta._model.runs import new_run, with_event
from twodelta._model.shapes import NodeShapes
from twodelta._store.open_file import Resume
from twodelta._store.settings import WriterSettings
from twodelta._store.store import Store
from twodelta._store.writer import StoreWriter, WriterStart
from twodelta._warn import warn
from twodelta.errors import OptionError, PlanError

_REORDERED_ADVICE = (
    "If yours are in its order, give graph=twodelta.Graph.load(path). If they are in the first, "
    "write a new file, and join the two with twodelta convert and the first graph."
)


class ResumedFile:
    """`store` is what the destination holds. `known` has its graph and labels."""

    def __init__(self, destination: Destination, store: Store, settings: WriterSettings) -> None:
        self._destination, self._store, self._given = destination, store, settings.annotations
        self._end = end = store.stream.end()
        self.last_plan = next(store.stream.cursor_at(end.n_samples - 1)) if end.n_samples else None
        self._encoding = _encoding_for(store, end, settings)
        graph = _graph_for(store, self._given.graph, self.last_plan)
        unassigned = _unassigned_for(store, self._given.unassigned, self.last_plan)
        self._new = _not_yet_stored(store, self._given)
        names = store.annotations.updated(self._new.only(["label_names"])).label_names
        self.known = Annotations(graph=graph, label_names=names, unassigned=unassigned)

    def start(self, additions: Annotations) -> StoreWriter:
        """`additions` are the references and shapes that were given."""
        store, end, known, added = self._store, self._end, self.known, self._new
        if additions.references or known.unassigned != store.annotations.unassigned:
            added = added.with_assets(_with_references(store, known, additions))
        if additions.shapes is not None:
            added = added.with_assets(_with_shapes(store, known, additions.shapes))
        if known.graph is None and self.last_plan is None:  # the plans to come have to fit them
            known = known.replace(shapes=store.annotations.shapes or additions.shapes)

        columns, cut_columns = {}, {}
        for name, stored in store.annotations.columns.items():
            pieces = stored.first_pieces(end.n_samples)
            columns[name] = ColumnBuilder(pieces, is_float=stored.is_float)
            # Values past a cut would otherwise be taken for those of the plans to come.
            # And a killed run's are in many small pieces.
            if len(stored) > end.n_samples or not store.contents.is_finalized:
                cut_columns[name] = columns[name].column()
        added = added.updated(Annotations(columns=cut_columns))

        weights = _weights_for(store, end.n_samples)
        if weights is not None and not store.contents.is_finalized:
            added = added.replace(weights=weights.column())

        names = {*store.contents.assets, *asset_names(added)}
        resume = _resume_of(store, end.n_samples, self._given.updated(added.only(["runs"])), names)
        start = WriterStart(
            known=known,
            n_assets=len(names if resume is None else names | {RUNS}),
            columns=columns,
            weights=weights,
            resume=resume,
            end=end,
            last_plan=self.last_plan,
        )
        destination, encoding = self._destination, self._encoding
        contents = store.container.resume(destination, store.contents, end, encoding, added)
        return StoreWriter(destination, store.container, encoding, contents, start)


def _unassigned_for(store: Store, given: int | None, last_plan: Labels | None) -> int | None:
    stored = store.annotations.unassigned
    if stored is not None and given not in (None, stored):
        raise OptionError(f"In {store.name} the label {stored} means no district, and stays so.")
    if stored is None and given is not None:
        store.annotations.require_no_district_at(given)
        if last_plan is not None and given in last_plan:
            warn(
                f"The plans already in {store.name} have the label {given}. It now means no "
                "district in them too, so no score will count it."
            )
    return given if stored is None else stored


def _with_references(store: Store, known: Annotations, given: Annotations) -> dict[str, Asset]:
    """Their asset, if any of those given is new, or the file's own must make room for the label
    that now means no district."""
    own = store.annotations
    if known.unassigned is not None:
        own = own.with_unassigned(known.unassigned)
    stored = own.references
    for name in given.references.keys() & stored.keys():
        if not np.array_equal(given.references[name], stored[name]):
            warn(f"{store.name} keeps the reference {name!r} that it has; the one given differs.")
    new = {name: plan for name, plan in given.references.items() if name not in stored}
    if not new and own.reference_names == store.annotations.reference_names:
        return {}
    names = {name: each for name, each in given.reference_names.items() if name in new}
    added = Annotations(references=new, reference_names=names)
    merged = own.replace(graph=known.graph).updated(added)
    merged.references_for([store.stream.n_nodes])
    return {REFERENCES: references_asset(merged)}


def _with_shapes(store: Store, known: Annotations, given: NodeShapes) -> dict[str, Asset]:
    """Their asset, unless the file has its own."""
    stored = store.annotations.shapes
    if stored is None:
        given.require_length(store.stream.n_nodes)
        return {SHAPES: shapes_asset(store.annotations.replace(graph=known.graph, shapes=given))}
    if not given.are_same_as(stored):
        warn(f"{store.name} keeps the shapes that it has; those given differ.")
    return {}


def _weights_for(store: Store, n_samples: int) -> ColumnBuilder | None:
    stored = store.annotations.weights_for(n_samples)
    if stored is None and store.annotations.weights is not None:
        return ColumnBuilder(is_float=True)
    return None if stored is None else ColumnBuilder(stored.pieces(), is_float=True)


def _resume_of(store: Store, n_samples: int, given: Annotations, names: set[str]) -> Resume | None:
    """`names` are those of the assets that the file will have."""
    most = store.container.max_assets
    if "runs" not in store.container.holds or (most is not None and len(names | {RUNS}) >= most):
        return None
    stored = store.annotations.runs or given.runs
    runs = [run for run in stored if run["start"] <= n_samples]  # a cut may have taken later ones
    *earlier, last = runs or [new_run(store.annotations.metadata)]
    event = {"resume": n_samples - last["start"], "metadata": given.metadata}
    return Resume(n_samples, [*earlier, with_event(last, event)])


def _encoding_for(store: Store, end: StreamEnd, settings: WriterSettings) -> Encoding:
    """The file's own container, stream and variant, which no option may change."""
    container, stream_name = store.container, store.contents.stream_name
    settings.check_suits(container)
    own = store.encoding_options().given()
    encoding = container.encoding(EncodingOptions(**own | settings.encoding.given()))
    if settings.container not in (None, container.name) or encoding.stream != stream_name:
        raise OptionError(
            f"{store.name} is a .{container.name} with a {stream_name.upper()} stream, "
            "and stays so."
        )
    if end.variant is not None and encoding.variant is not end.variant:
        raise OptionError(f"{store.name} is of the {end.variant.name} variant, and stays so.")
    return encoding


def _graph_for(store: Store, given: DualGraph | None, last_plan: Labels | None) -> DualGraph | None:
    """The stored graph, or else the one given. Both have to fit."""
    if given is not None and store.contents.holds_graph(given, may_dump=True):
        renumbering = renumbering_of(given, store.annotations.assets, store.name)
        stored: DualGraph | None = given if renumbering is None else store.annotations.graph
    else:
        stored = store.annotations.graph
    positions = moved_positions(store.annotations.assets, store.name)
    if stored is not None and given is not None:
        _compare_graphs(store.name, stored, given, positions)
    elif positions is not None:
        warn(
            f"The nodes of {store.name} were reordered, and plans that are added are taken to be "
            f"in that order. {_REORDERED_ADVICE}"
        )
    graph = stored or given
    if graph is not None and last_plan is not None and len(graph) != len(last_plan):
        raise PlanError(
            f"The plans of {store.name} have {len(last_plan):,} nodes, "
            f"but the graph has {len(graph):,}."
        )
    return graph


def _compare_graphs(
    name: str, stored: DualGraph, given: DualGraph, positions: NDArray[np.int64] | None
) -> None:
    """`positions` are those of the stored nodes by their first ones, if they were reordered."""
    if not stored.has_shape_of(given):
        advice = "" if positions is None else f" Its nodes were reordered. {_REORDERED_ADVICE}"
        raise OptionError(
            f"{name} has another graph: its ids, their order or its edges differ.{advice}"
        )
    differing = differing_data(given, stored)
    if fits_first_order(given, stored):
        problem = f"The nodes of {name} were reordered and numbered anew, and the graph given"
        if differing:
            raise OptionError(f"{problem} has their first order. {_REORDERED_ADVICE}")
        warn(f"{problem} fits either order. It is taken to have the new one.")
    elif differing:
        warn(f"{name} keeps the graph that it has; the one given differs in {differing}.")


def _not_yet_stored(store: Store, given: Annotations) -> Annotations:
    """What the file has already stays, with a warning if the one given differs."""
    stored = store.contents.assets
    new = {}
    for name, asset in assets_of(given.replace(graph=None)).items():
        if name not in stored:
            new[name] = asset
        elif not asset.says_the_same(stored[name], store.name):
            noted = " It is recorded with this resume." if name == METADATA else ""
            warn(f"{store.name} keeps the {name} that it has; the one given differs.{noted}")
    has_graph = "graph" in store.annotations.kinds()
    return annotations_in(new, store.name).replace(graph=None if has_graph else given.graph)
