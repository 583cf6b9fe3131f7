"""Mode "a": the checks that come before a file is resumed, and what is added to it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._containers.container import ContentsWriter, Rewind
from twodelta._containers.encoding import EncodingOptions
from twodelta._containers.shortening import first_frames
from twodelta._containers.stored_annotations import (
    annotations_in,
    asset_names,
    assets_of,
    check_shapes_against,
    references_asset,
    shapes_asset,
)
from twodelta._containers.stream import OnTear, StreamEnd
from twodelta._frames.labels import labels_in_frames
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph, differing_data, inverse_of
from twodelta._io.destination import Destination
from twodelta._io.location import Location
from twodelta._matching.labels import LabelNames, names_as_text, plain_name
from twodelta._matching.nodes import Nodes, Order, is_unmoved, match_nodes
from twodelta._model.annotations import Annotations
from twodelta._model.assets import GRAPH, METADATA, REFERENCES, SHAPES, VERSIONS, Asset
from twodelta._model.checkpoints import Checkpoint, Checkpoints
from twodelta._model.columns import ColumnBuilder
from twodelta._model.permutation import (
    fits_first_order,
    have_moved,
    may_have_moved,
    record_of_moves,
)
from twodelta._model.runs import Run, new_run, runs_rewound, with_event
from twodelta._runtime.warn import warn
from twodelta._store import containers, doubts, rewinding
from twodelta._store.editing import refuse_saved_scores
from twodelta._store.settings import WriterSettings
from twodelta._store.store import Store
from twodelta._store.writer import StoreWriter
from twodelta._store.writer_columns import WriterColumns
from twodelta._store.writer_labels import WriterLabels, expected_length
from twodelta.errors import FormatError, OptionError, PlanError

_OWN_GRAPH = "Give the graph that it has, as twodelta.Graph.load reads it, or write a new file."


class ResumedFile:
    """`store` is what the destination holds.

    `known` has its labels, and the graph that the caller's positions go by: the one given, or else
    its own.
    """

    def __init__(
        self, destination: Destination, store: Store, settings: WriterSettings, *, rewind: bool
    ) -> None:
        self._destination, self._store, self._given = destination, store, settings.annotations
        end, self._rewinds = store.stream.end(), rewind
        self._n_found, earlier_names, checkpoint = end.n_samples, None, None
        if rewind:
            checkpoint = rewinding.checkpoint_to_resume(store)
            n_samples = 0 if checkpoint is None else checkpoint.n_samples
            if n_samples < end.n_samples:
                end = store.contents.end_after(n_samples)
            earlier_names = rewinding.names_at(checkpoint, store.annotations)
        self._end = end
        self.last_plan = next(store.stream.cursor_at(end.n_samples - 1)) if end.n_samples else None
        self._encoding = _encoding_for(store, end, settings)
        unassigned = _unassigned_for(store, self._given.unassigned)
        self._graph, self._to_stored = _stored_graph(store, self._given.graph)
        ids = store.annotations.ids if self._graph is None else None
        if self._graph is None and self._given.graph is not None:
            self._graph = given = self._given.graph
            if ids is None:
                _require_fit(store.name, self.last_plan, given, unassigned, settings.node_order)
            else:
                nodes = Nodes(given, settings.key, settings.node_order)
                self._to_stored = inverse_of(match_nodes(nodes, store.name, ids, self.last_plan))
                self._graph = given.reordered(self._to_stored)
            order = "file" if settings.node_order == "file" else None  # the file's nodes stay put
            check_shapes_against(
                Nodes(self._graph, node_order=order), store.contents.assets, store.annotations
            )
        self._new = _not_yet_stored(store, self._given.replace(graph=self._graph))
        self._new = self._new.updated(Annotations(label_names=earlier_names))
        names = store.annotations.updated(self._new.only(["label_names"])).label_names
        graph = self._given.graph or self._graph
        self.known = Annotations(
            store.name, graph=graph, ids=ids, label_names=names, unassigned=unassigned
        )

        reordered_in = None
        if not self._given.graph and have_moved(store.contents.assets, store.name):
            reordered_in = store.name
            self.known = self.known.with_assets(record_of_moves(store.contents.assets, store.name))
        has_plans = self.last_plan is not None
        if graph is None and ids is not None:
            graph = DualGraph.of_ids(ids)
        matcher = settings.matcher(graph, reordered_in, has_plans=has_plans)
        taken = _LabelsInUse(destination.path or store.name, end.n_samples) if has_plans else ()
        parser = LabelNames("the plan", unassigned, names, has_plans=has_plans, taken=taken)
        self.labels = WriterLabels(store.name, store.container, matcher, parser, self._to_stored)
        self.rewound_to: Checkpoint | None = None
        if checkpoint is not None:
            plan = None if self.last_plan is None else self.labels.as_bare(self.last_plan)
            self.rewound_to = Checkpoint(n_samples=end.n_samples, state=checkpoint.state, plan=plan)

    def start(self, additions: Annotations, *, begins_run: bool) -> StoreWriter:
        """`additions` are the references and shapes that were given, made to fit `known`."""
        store, end, known = self._store, self._end, self.known
        if self._to_stored is not None:
            additions = additions.permute(self._to_stored, None, None)
        added = self._new.with_assets(_new_references(store, self._graph, additions))
        added = added.with_assets(_new_shapes(store, self._graph, additions))
        if "graph" in added.kinds() or SHAPES in added.assets:
            refuse_saved_scores(store, GRAPH if "graph" in added.kinds() else SHAPES)
        self.labels.matcher.check_on_shapes(store.name, self.last_plan, known.unassigned)
        if known.graph is None and self.last_plan is None:  # the plans to come have to fit them
            known = known.replace(shapes=store.annotations.shapes or additions.shapes)

        is_rewound = end.n_samples < self._n_found
        columns, cut_columns = {}, {}
        for name, stored in store.annotations.columns.items():
            pieces = stored.first_pieces(end.n_samples)
            columns[name] = ColumnBuilder(
                pieces, is_float=stored.is_float, is_score=stored.is_score
            )
            # Values past a cut would otherwise be taken for those of the plans to come.
            # And a killed run's are in many small pieces.
            if len(stored) > end.n_samples or not store.contents.is_finalized:
                cut_columns[name] = columns[name].column()
        added = added.updated(Annotations(columns=cut_columns))
        weights = _weights_for(store, end.n_samples)
        if weights is not None and (is_rewound or not store.contents.is_finalized):
            added = added.replace(weights=weights.column())
        if is_rewound and end.n_samples == 0:  # the plans to come may have others, or none
            columns, weights, added = {}, None, added.replace(columns={}, weights=None)
        if "checkpoints" in store.annotations.kinds():
            # One past a cut would otherwise come to pass for that of the plans to come.
            kept = store.annotations.checkpoints_for(end.n_samples)
            added = added.replace(checkpoints=kept or Checkpoints())
        elif self._rewinds:
            added = added.replace(checkpoints=Checkpoints())

        container, destination, encoding = store.container, self._destination, self._encoding
        runs = self._runs(begins_run=begins_run)
        if self._doubts() or (is_rewound and store.annotations.runs):  # whether or not a plan comes
            added = added.replace(runs=self._runs_so_far())
        n_assets = len({*store.contents.assets, *asset_names(added.replace(runs=runs))})
        if container.max_assets is not None and n_assets > container.max_assets:
            raise OptionError(
                f"{container.title.capitalize()} holds at most {container.max_assets} assets, and "
                f"{store.name} would have {n_assets} with the record of this resume.",
                remedy="Drop some with twodelta bundle remove, or write a new file.",
            )
        self.labels.n_assets = n_assets
        values = WriterColumns(store.name, container, n_assets, end.n_samples, columns, weights)
        expected = expected_length(known)
        contents = self._contents_writer(added)
        writer = StoreWriter(destination, contents, encoding, self.labels, values, expected)
        writer.resume(end, self.last_plan, runs)
        return writer

    def _contents_writer(self, added: Annotations) -> ContentsWriter:
        store, cut = self._store, range(self._end.n_samples, self._n_found)
        if not cut:
            return store.contents.resume(self._destination, self._encoding, added)
        to = Rewind(self._end, rewinding.values_of(cut, store.annotations))
        return store.contents.rewind(self._destination, self._encoding, added, to)

    def _doubts(self) -> list[str]:
        """A run that starts again from nothing owes nothing to a journal that was lost."""
        if self._rewinds and self._end.n_samples == 0:
            return []
        return doubts.of_cut(self._store.contents, self._n_found)

    def _runs_so_far(self) -> list[Run]:
        store, n_samples = self._store, self._end.n_samples
        own = store.annotations.replace(runs=store.annotations.runs or self._new.runs)
        if own.runs and self._rewinds:
            own = own.replace(runs=runs_rewound(own.runs, n_samples))
        return doubts.noted_in(own, n_samples, self._doubts())

    def _runs(self, *, begins_run: bool) -> list[Run] | None:
        """As they are to be once a plan has been added. None if the file has no place for them."""
        store, n_samples = self._store, self._end.n_samples
        if "runs" not in store.container.holds:
            if begins_run:
                raise PlanError(
                    f"The chain does not start from the last plan of {store.name}, which has no "
                    "place to say that a new run begins.",
                    remedy="To continue the run, start from replay(path, select=[-1]). "
                    f"{containers.advice_for('runs').removesuffix('.')} to hold several.",
                )
            return None
        *earlier, last = self._runs_so_far()
        noted = {"metadata": self._given.metadata}
        versions = self._given.assets.get(VERSIONS)
        if versions is not None and _differs(versions, store):
            noted["versions"] = versions.json(store.name)
        if begins_run:
            return [*earlier, last, new_run(None) | noted | {"start": n_samples}]
        return [*earlier, with_event(last, {"resume": n_samples - last["start"], **noted})]


class _LabelsInUse:
    """Finding them takes a pass over the file, which only a new name has need of."""

    def __init__(self, path: str, n_samples: int) -> None:
        self._path, self._n_samples = path, n_samples

    @cached_property
    def _labels(self) -> set[int]:
        with Store(Location(self._path), OnTear.IGNORE) as store:
            return labels_in_frames(first_frames(store.stream.batches(), self._n_samples))

    def __contains__(self, label: object) -> bool:
        return label in self._labels


def _encoding_for(store: Store, end: StreamEnd, settings: WriterSettings) -> EncodingOptions:
    """The file's own container, stream and variant, which no option may change."""
    container, stream_name = store.container, store.contents.stream_name
    settings.check_suits(container)
    own = store.encoding_options().given()
    encoding = container.encoding(EncodingOptions(**own | settings.encoding.given()))
    if settings.container not in (None, container.name) or encoding.stream not in (
        None,
        stream_name,
    ):
        raise OptionError(
            f"{store.name} is a .{container.name} with a {stream_name.upper()} stream, "
            "and stays so."
        )
    if end.variant is not None and encoding.chosen_variant is not end.variant:
        raise OptionError(f"{store.name} is of the {end.variant.name} variant, and stays so.")
    return encoding


def _unassigned_for(store: Store, given: int | None) -> int | None:
    own = store.annotations
    if own.unassigned is not None and given not in (None, own.unassigned):
        raise OptionError(
            f"In {store.name} the label {own.unassigned} means no district, and stays so."
        )
    if own.unassigned is not None or given is None:
        return own.unassigned
    users = [f"the reference {name!r}" for name, plan in own.references.items() if given in plan]
    if given in names_as_text(own.label_names) or given in labels_in_frames(store.stream.batches()):
        users.insert(0, "the plans")
    if users:
        raise OptionError(
            f"In {store.name} the label {given} is a district of {users[0]}.",
            remedy="Give a label that no district has as `unassigned=`.",
        )
    return given


def _stored_graph(store: Store, given: DualGraph | None) -> tuple[DualGraph | None, Order | None]:
    """And where each of its nodes is in the one given, unless in the same place."""
    is_unsorted = not may_have_moved(store.contents.assets, store.name)
    if given is not None and is_unsorted and store.contents.holds_graph(given, may_dump=True):
        return given, None
    stored = store.annotations.graph_for([store.stream.n_nodes])
    if stored is None or given is None:
        return stored, None
    order = _order_in(given, stored, store.name)
    moved = given if is_unmoved(order) else given.reordered(order)
    if not stored.has_edges(moved.edges):
        raise OptionError(f"{store.name} has another graph: its edges differ.", remedy=_OWN_GRAPH)
    nodes, edges = moved.differing_columns(stored)
    if differing := [name for name in nodes if name != "id"] + edges:
        raise OptionError(
            f"{store.name} has another graph: its column {differing[0]!r:.40} differs.",
            remedy=_OWN_GRAPH,
        )
    if extra := differing_data(moved, stored):
        warn(f"{store.name} keeps the graph that it has, without the {extra} of the one given.")
    return stored, None if moved is given else order


def _order_in(given: DualGraph, stored: DualGraph, name: str) -> Order:
    """By id. But a file that numbered its nodes anew has its own record of their first order."""
    if given.renumbering is None and fits_first_order(given, stored):
        assert stored.renumbering is not None
        if stored.has_shape_of(given) and not differing_data(given, stored):
            raise OptionError(
                f"The nodes of {name} were reordered and numbered anew, and the graph given fits "
                "their first order as well as the new one.",
                remedy=_OWN_GRAPH,
            )
        return inverse_of(stored.renumbering)
    try:
        return match_nodes(Nodes(stored, ("id",)), "the graph given", given)
    except FormatError as error:
        raise OptionError(f"{name} has another graph. {error.problem}", remedy=_OWN_GRAPH) from None


def _require_fit(
    name: str, plan: Labels | None, graph: DualGraph, unassigned: int | None, node_order: str | None
) -> None:
    """Of a file's plans to a graph that it is only now to get. They stay in their order."""
    nodes = Nodes(graph, node_order="file" if node_order == "file" else None)
    try:
        match_nodes(nodes, f"the end of {name}", None, plan, unassigned=unassigned)
    except FormatError as error:
        remedy = (
            "Give the graph that they were made on, with its nodes in their order. Or first "
            "convert the file, with that graph and their order."
        )
        raise PlanError(error.problem, remedy=remedy) from None


def _not_yet_stored(store: Store, given: Annotations) -> Annotations:
    """What the file has already stays. Only what the resume's record holds may differ from it."""
    new = {}
    for name, asset in assets_of(given.replace(graph=None)).items():
        if name not in store.contents.assets:
            new[name] = asset
        elif not _differs(asset, store):
            continue
        elif name in (METADATA, VERSIONS):
            warn(f"{store.name} keeps its {name}. The one given is recorded with this resume.")
        else:
            raise OptionError(
                f"{store.name} has another asset named {name!r}.",
                remedy="Leave it out of `assets=`, or give it another name.",
            )
    has_graph = "graph" in store.annotations.kinds()
    return annotations_in(new, store.name).replace(graph=None if has_graph else given.graph)


def _differs(given: Asset, store: Store) -> bool:
    """From one of its name that the file has."""
    stored = store.contents.assets.get(given.name)
    return stored is not None and not given.says_the_same(stored, store.name)


def _new_references(store: Store, graph: DualGraph | None, given: Annotations) -> dict[str, Asset]:
    """Their asset, if any of those given is new."""
    own = store.annotations
    new = dict(given.references)
    for name in sorted(new.keys() & own.references.keys() if new else ()):
        if not np.array_equal(_districts(given, name), _districts(own, name)):
            raise OptionError(
                f"{store.name} has another reference named {name!r}.",
                remedy="Leave it out of `references=`, or give it another name.",
            )
        del new[name]
    if not new:
        return {}
    names = {name: each for name, each in given.reference_names.items() if name in new}
    merged = own.replace(graph=graph).updated(Annotations(references=new, reference_names=names))
    merged.references_for([store.stream.n_nodes])
    return {REFERENCES: references_asset(merged)}


def _districts(annotations: Annotations, reference: str) -> NDArray[Any]:
    """Each node's, since one name may have had another label when the reference was stored."""
    names = names_as_text(annotations.reference_names.get(reference))
    labels, at = np.unique(annotations.references[reference], return_inverse=True)
    return np.array([plain_name(names.get(label, label)) for label in labels.tolist()])[at]


def _new_shapes(store: Store, graph: DualGraph | None, given: Annotations) -> dict[str, Asset]:
    """Their asset, unless the file has its own."""
    if given.shapes is None:
        return {}
    if store.annotations.shapes is None:
        given.shapes.require_length(store.stream.n_nodes)
        return {SHAPES: shapes_asset(store.annotations.replace(graph=graph, shapes=given.shapes))}
    if not given.shapes.are_same_as(store.annotations.shapes):
        raise OptionError(
            f"{store.name} has other shapes.", remedy="Leave out `shapes=`, to keep its own."
        )
    return {}


def _weights_for(store: Store, n_samples: int) -> ColumnBuilder | None:
    if store.annotations.weights is None:
        return None
    stored = store.annotations.weights_for(n_samples)
    return ColumnBuilder(() if stored is None else stored.pieces(), is_float=True)
