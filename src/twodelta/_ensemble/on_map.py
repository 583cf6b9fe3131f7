"""One plan, or a value for each node, beside the nodes' shapes: what a map is made from."""

import dataclasses
import errno
import operator
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.door import open_runs, sources_in
from twodelta._ensemble.given_shapes import given_shapes, is_container, kinds_stored_in
from twodelta._ensemble.references import TO_MAP, Reference, as_references, reference_plans
from twodelta._formats.graphs import load_graph
from twodelta._formats.options import ReadOptions
from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph, as_array
from twodelta._matching.foreign import is_keyed_by_position, is_partition, is_series
from twodelta._matching.graph_columns import GraphColumns
from twodelta._matching.indexes import holds_ids
from twodelta._matching.labels import names_as_text, references_in
from twodelta._matching.nodes import Nodes, match_nodes
from twodelta._matching.selection import Selection, Thinning
from twodelta._matching.shape_order import refuse_scattered_on
from twodelta._model.annotations import Annotations
from twodelta._model.shapes import NodeShapes
from twodelta._store.store import Store
from twodelta.errors import FormatError, OptionError, PlanError


@dataclass(frozen=True)
class NodeMap:
    """The shapes, with what else is known of their nodes. Nobody has heard their notes yet."""

    shapes: NodeShapes
    annotations: Annotations
    settings: ReadOptions

    def has_column(self, name: str) -> bool:
        graph = self.annotations.graph
        return name in self.shapes.frame.columns or (graph is not None and name in graph.columns)

    def graph_with(self, name: str) -> DualGraph:
        """One that has this column: the graph itself, or else one made from the shapes' table."""
        graph, frame = self.annotations.graph, self.shapes.frame
        if graph is not None and (name in graph.columns or name not in frame.columns):
            return graph
        if name not in frame.columns:
            raise KeyError(f"There is no graph, and the shapes have no column {name!r}.")
        return self.graph_of_own(name)

    def regions(
        self, column: str, chosen: Collection[object] | None = None
    ) -> tuple[NDArray[np.uint32], list[Any]]:
        """As `GraphColumns.groups` gives them. A node may be in none."""
        graph = self.graph_with(column)
        fill = {column: None} if column in graph.columns else {}
        return GraphColumns(graph, fill).groups(column, chosen)

    def graph_of_own(self, name: str) -> DualGraph:
        """With just this column of the shapes' table."""
        column = self.shapes.frame[name]
        values = column.astype(object).where(column.notna(), None).tolist()
        bare = DualGraph.of_ids(self.annotations.ids or range(len(values)))
        return bare.with_columns({name: values.copy})


@dataclass(frozen=True)
class MappedPlan:
    map: NodeMap
    labels: Labels
    label_names: list[Any] | None

    @property
    def is_assigned(self) -> NDArray[np.bool_]:
        return np.asarray(self.labels != self.map.annotations.unassigned)

    @property
    def districts(self) -> Labels:
        return np.unique(self.labels[self.is_assigned])

    def district_names(self) -> list[str]:
        names = names_as_text(self.label_names)
        return [names.get(label, str(label)) for label in self.districts.tolist()]

    def dissolved(self, shapes: NodeShapes) -> NDArray[Any]:
        """A shape for each of `districts`, from its nodes' in some coordinate system."""
        from twodelta._shapes.outlines import dissolved

        return dissolved(shapes.polygons[self.is_assigned], self.labels[self.is_assigned])


def plan_on_map(
    plan: Any,
    shapes: Any,
    options: ReadOptions,
    crs: object,
    sample: int | None = None,
    reference: object = None,
) -> MappedPlan:
    if sample is not None and reference is not None:
        raise OptionError("Give a sample or a reference, not both.")
    is_own_column = _is_column_of(shapes, plan)
    if is_own_column or (isinstance(plan, str) and not os.path.exists(plan)):
        if shapes is None and (options.graph is None or options.graph.shapes is None):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), plan)
        node_map = _map_without_plans(shapes, options, crs)
        if is_own_column:
            return _of_column(node_map, plan.name, node_map.graph_of_own(plan.name))
        if sample is not None or reference is not None:
            raise OptionError(f"{plan!r} is no file, so it has no samples or references.")
        return other_plan_on(node_map, plan)
    if is_partition(plan) and shapes is None and options.graph is None:
        options = dataclasses.replace(options, graph=load_graph(plan.graph))
    options = _with_lent_graph(plan, shapes, options)
    with open_runs(sources_in(plan), options) as runs:
        if reference is not None:
            runs.count_samples()  # a text file's references may come anywhere
            return other_plan_on(_map_of(runs.latest_header(), shapes, options, crs), reference)
        plans = runs.select(Thinning(), Selection.parse(operator.index(sample or 0))).ensemble()
        labels = np.concatenate(list(plans.rows()))[0]
        header = runs.latest_header()
        node_map = _map_of(header, shapes, options, crs)
        runs.check_order_on(node_map.shapes)
        return _checked(node_map, labels, header.label_names)


def values_on_map(
    values: Any, shapes: Any, options: ReadOptions, crs: object
) -> tuple[NodeMap, NDArray[Any]]:
    """They come in node order, typed as the columns of a graph are."""
    is_own_column = _is_column_of(shapes, values)
    keys = None if is_own_column else _keys_of(values, None)
    if keys is not None and options.graph is None and not is_container(shapes):
        # Whatever names its nodes can be joined to the shapes with no graph between them.
        options = dataclasses.replace(options, graph=DualGraph.of_ids(keys))
    node_map = shapes if isinstance(shapes, NodeMap) else _map_without_plans(shapes, options, crs)
    if is_own_column:
        return node_map, node_map.graph_of_own(values.name).column(values.name)
    if isinstance(values, str):
        return node_map, node_map.graph_with(values).column(values)
    nodes = node_map.settings.nodes
    keys = _keys_of(values, nodes)
    if keys is not None and nodes is None:
        raise OptionError("The values have ids, and the shapes have none.", remedy="Give `graph=`.")
    if keys is not None and nodes is not None:
        listed = [value for _, value in values.items()]
        order = match_nodes(nodes, "the values", keys, may_lack=True)
        return node_map, _as_column([listed[row] if row >= 0 else None for row in order.tolist()])
    array = np.asarray(values)
    if array.ndim == 2 and len(array) == 1:  # as co_occurrence gives for one node
        array = array[0]
    if array.shape != (len(node_map.shapes),):
        raise OptionError(
            f"A map takes a value for each of the {len(node_map.shapes):,} nodes, not an array of "
            f"shape {array.shape}."
        )
    column = _as_column(np.ma.array(values).ravel().tolist())
    if nodes is None or isinstance(shapes, NodeMap):
        return node_map, column
    # Values make no districts, so the graph has nothing to be asked about.
    return node_map, column[
        match_nodes(nodes, "the values", None, np.zeros(len(column), np.uint16))
    ]


def _as_column(values: list[Any]) -> NDArray[Any]:
    """Typed as a graph's columns are. pandas has a gap of its own, which is not NaN."""
    return as_array([None if type(each).__name__ == "NAType" else each for each in values])


def _is_column_of(shapes: Any, values: Any) -> bool:
    """Such a Series is in the order of the shapes' rows, whatever its index."""
    if not is_series(values) or values.name not in getattr(shapes, "columns", ()):
        return False
    return bool(values.equals(shapes[values.name]))


def _keys_of(values: Any, nodes: Nodes | None) -> list[Any] | None:
    if is_series(values):
        return values.index.tolist() if holds_ids(values.index, nodes) else None
    has_keys = isinstance(values, Mapping) and not is_keyed_by_position(values)
    return list(values) if has_keys else None


def _with_lent_graph(plan: Any, shapes: Any, options: ReadOptions) -> ReadOptions:
    """A plan without a graph of its own is taken to be one of the file that has the shapes."""
    if not is_container(shapes):
        return options
    own_kinds = kinds_stored_in(plan)
    if "graph" in own_kinds:
        return options
    with Store.open(shapes, recover=options.recover) as holder:
        if options.graph is None:
            options = options.beside(holder.annotations)
        if options.unassigned is None and "unassigned" not in own_kinds:
            return dataclasses.replace(options, unassigned=holder.annotations.unassigned)
    return options


def _map_without_plans(shapes: Any, options: ReadOptions, crs: object) -> NodeMap:
    if is_container(shapes):
        with open_runs([shapes], options) as holder:
            own = holder.header
            return _map_of(own, shapes if own.shapes is None else None, options, crs)
    annotations = Annotations(graph=options.graph, unassigned=options.unassigned)
    return _map_of(annotations, shapes, options, crs)


def _map_of(annotations: Annotations, shapes: Any, options: ReadOptions, crs: object) -> NodeMap:
    """All that it needs of a file is read now, while that is open."""
    options = options.beside(annotations)
    found = annotations.shapes if shapes is None else given_shapes(shapes, options, crs)
    if found is None:
        raise OptionError("A map needs shapes.", remedy="Give some with `shapes=`.")
    found.require_length(len(annotations.ids or found))
    read = as_references(references_in(annotations)).replace(
        graph=annotations.graph,
        ids=annotations.ids,
        label_names=annotations.label_names,
        unassigned=annotations.unassigned,
    )
    return NodeMap(found, read, options)


def other_plan_on(node_map: NodeMap, given: object) -> MappedPlan:
    """A stored reference's name, a column's, or a plan in any form."""
    if isinstance(given, MappedPlan):
        return given
    annotations = node_map.annotations
    if isinstance(given, str) and given in annotations.references:
        return _of_reference(node_map, annotations, given)
    if isinstance(given, str) and node_map.has_column(given):
        return _of_column(node_map, given, node_map.graph_with(given))
    if isinstance(given, str) and not os.path.exists(given):
        stored = list(annotations.references)
        raise KeyError(
            f"The plan {given!r} is not a file, a column of the graph or the shapes, or a stored "
            f"reference{f' (those are {stored})' if stored else ''}."
        )
    found = reference_plans({TO_MAP: given}, node_map.settings, annotations)
    mapped = _of_reference(node_map, found, TO_MAP)
    order = given.node_order if isinstance(given, Reference) else node_map.settings.node_order
    unassigned, graph = annotations.unassigned, annotations.graph
    refuse_scattered_on(node_map.shapes, "the plan", mapped.labels, unassigned, graph, order)
    return mapped


def _of_column(node_map: NodeMap, name: str, graph: DualGraph) -> MappedPlan:
    annotations = node_map.annotations.replace(graph=graph)
    found = reference_plans({name: name}, node_map.settings, annotations)
    return _of_reference(node_map, found, name)


def _of_reference(node_map: NodeMap, holder: Annotations, name: str) -> MappedPlan:
    plan, names = references_in(holder, node_map.annotations)[name]
    return _checked(node_map, plan, names or node_map.annotations.label_names)


def _checked(node_map: NodeMap, labels: Labels, label_names: list[Any] | None) -> MappedPlan:
    if node_map.annotations.ids is not None and len(labels) != len(node_map.shapes):
        raise FormatError(
            f"The plan has {len(labels):,} nodes, but the graph has {len(node_map.shapes):,}."
        )
    node_map.shapes.require_length(len(labels))
    mapped = MappedPlan(node_map, labels, label_names)
    if not mapped.is_assigned.any():
        raise PlanError("The plan has no district: all its nodes are unassigned.")
    return mapped
