"""One plan, or a value for each node, beside the nodes' shapes: what a map is made from."""

import dataclasses
import errno
import operator
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.options import ReadingOptions, ReadSettings, read_settings
from twodelta._frames.memory import Labels
from twodelta._model import ids
from twodelta._model.annotations import Annotations
from twodelta._model.foreign_plans import is_keyed_by_position, is_series
from twodelta._model.graph import DualGraph, as_array
from twodelta._model.indexes import counts_from_zero
from twodelta._model.selection import Selection
from twodelta._model.shapes import NodeShapes
from twodelta._pipeline.references import reference_plans
from twodelta._pipeline.selecting import selected
from twodelta._pipeline.shapes import given_shapes, is_container, kinds_stored_in
from twodelta._pipeline.sources import opened
from twodelta._store.store import Store
from twodelta.errors import FormatError, OptionError, PlanError


class OnMapOptions(ReadingOptions, total=False):
    crs: object


class PlanOnMapOptions(OnMapOptions, total=False):
    sample: int | None
    reference: object


@dataclass(frozen=True)
class NodeMap:
    """The shapes, with what else is known of their nodes. Nobody has heard their notes yet."""

    shapes: NodeShapes
    annotations: Annotations
    settings: ReadSettings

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
        names = ids.names_as_text(self.label_names)
        return [names.get(label, str(label)) for label in self.districts.tolist()]

    def dissolved(self, shapes: NodeShapes) -> NDArray[Any]:
        """A shape for each of `districts`, from its nodes' in some coordinate system."""
        from twodelta._geography.outlines import dissolved

        return dissolved(shapes.polygons[self.is_assigned], self.labels[self.is_assigned])


def plan_on_map(plan: Any, shapes: Any, options: Mapping[str, Any]) -> MappedPlan:
    """The options are PlanOnMapOptions."""
    sample, reference = options.get("sample"), options.get("reference")
    if sample is not None and reference is not None:
        raise OptionError("Give a sample or a reference, not both.")
    is_own_column = _is_column_of(shapes, plan)
    if is_own_column or (isinstance(plan, str) and not os.path.exists(plan)):
        node_map = _map_without_plans(shapes, options, missing=plan)
        if is_own_column:
            return _of_column(node_map, plan.name, node_map.graph_of_own(plan.name))
        if sample is not None or reference is not None:
            raise OptionError(f"{plan!r} is no file, so it has no samples or references.")
        return other_plan_on(node_map, plan)
    with opened(plan, _settings_for(plan, shapes, options)) as plans:
        if reference is not None:
            return other_plan_on(_map_of(plans.annotations(), shapes, options), reference)
        chosen = selected(plans, Selection.parse(operator.index(sample or 0)))
        labels = np.concatenate(list(chosen.rows()))[0]
        annotations = plans.annotations()
        return _checked(_map_of(annotations, shapes, options), labels, annotations.label_names)


def values_on_map(
    values: Any, shapes: Any, options: Mapping[str, Any]
) -> tuple[NodeMap, NDArray[Any]]:
    """They come in node order, typed as the columns of a graph are."""
    is_own_column = _is_column_of(shapes, values)
    if not is_own_column and options.get("graph") is None and not is_container(shapes):
        options = {**options, "graph": _graph_of_keys(values)}
    node_map = shapes if isinstance(shapes, NodeMap) else _map_without_plans(shapes, options)
    if is_own_column:
        return node_map, node_map.graph_of_own(values.name).column(values.name)
    if isinstance(values, str):
        return node_map, node_map.graph_with(values).column(values)
    graph = node_map.annotations.graph
    if _has_keys(values) and graph is not None:
        keys, listed = list(values.keys()), [value for _, value in values.items()]
        order = ids.positions("the values", keys, graph, node_map.settings.key, allow_gaps=True)
        return node_map, _as_column([listed[row] if row >= 0 else None for row in order.tolist()])
    array = np.asarray(values)
    if array.ndim == 2 and len(array) == 1:  # as co_occurrence gives for one node
        array = array[0]
    if array.shape != (len(node_map.shapes),):
        raise OptionError(
            f"A map takes a value for each of the {len(node_map.shapes):,} nodes, not an array of "
            f"shape {array.shape}."
        )
    return node_map, _as_column(np.ma.array(values).ravel().tolist())


def _as_column(values: list[Any]) -> NDArray[Any]:
    """Typed as a graph's columns are. pandas has a gap of its own, which is not NaN."""
    return as_array([None if type(each).__name__ == "NAType" else each for each in values])


def _is_column_of(shapes: Any, values: Any) -> bool:
    """Such a Series is in the order of the shapes' rows, whatever its index."""
    if not is_series(values) or values.name not in getattr(shapes, "columns", ()):
        return False
    return bool(values.equals(shapes[values.name]))


def _has_keys(values: Any) -> bool:
    if is_series(values):
        return not counts_from_zero(values.index)
    return isinstance(values, Mapping) and not is_keyed_by_position(values)


def _graph_of_keys(values: Any) -> DualGraph | None:
    """Whatever names its nodes can be joined to the shapes with no graph between them."""
    return DualGraph.of_ids(list(values.keys())) if _has_keys(values) else None


def _settings_for(plan: Any, shapes: Any, options: Mapping[str, Any]) -> ReadSettings:
    """A plan without a graph of its own is taken to be one of the file that has the shapes."""
    settings = read_settings(options)
    if not is_container(shapes):
        return dataclasses.replace(settings, graph=settings.graph or _graph_of_keys(plan))
    own_kinds = kinds_stored_in(plan)
    if "graph" in own_kinds:
        return settings
    with Store.open(shapes, recover=settings.recover) as holder:
        settings = dataclasses.replace(settings, graph=settings.graph or holder.annotations.graph)
        if settings.unassigned is None and "unassigned" not in own_kinds:
            return dataclasses.replace(settings, unassigned=holder.annotations.unassigned)
    return settings


def _map_without_plans(shapes: Any, options: Mapping[str, Any], missing: Any = None) -> NodeMap:
    if shapes is None and missing is not None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), missing)
    settings = read_settings(options)
    if is_container(shapes):
        with opened(shapes, settings) as holder:
            own = holder.annotations()
            return _map_of(own, shapes if own.shapes is None else None, options)
    annotations = Annotations(graph=settings.graph, unassigned=settings.unassigned)
    return _map_of(annotations, shapes, options)


def _map_of(annotations: Annotations, shapes: Any, options: Mapping[str, Any]) -> NodeMap:
    """All that it needs of a file is read now, while that is open."""
    settings = read_settings({**options, "graph": annotations.graph})
    found = annotations.shapes
    if shapes is not None:
        graph = settings.following(annotations, "").graph
        found = given_shapes(shapes, graph, settings, options.get("crs"))
    if found is None:
        raise OptionError("A map needs shapes.", remedy="Give some with `shapes=`.")
    found.require_length(len(annotations.ids or found))
    annotations = annotations.with_references_labelled_alike()
    read = Annotations(
        graph=annotations.graph,
        ids=annotations.ids,
        label_names=annotations.label_names,
        unassigned=annotations.unassigned,
        references=annotations.references,
        reference_names=annotations.reference_names,
    )
    return NodeMap(found, read, settings)


def other_plan_on(node_map: NodeMap, given: object) -> MappedPlan:
    """A stored reference's name, a column's, or a plan in any form."""
    if isinstance(given, MappedPlan):
        return given
    annotations = node_map.annotations
    if isinstance(given, str) and given in annotations.references:
        return _of_named(node_map, annotations, given)
    if isinstance(given, str) and node_map.has_column(given):
        return _of_column(node_map, given, node_map.graph_with(given))
    if isinstance(given, str) and not os.path.exists(given):
        stored = list(annotations.references)
        raise KeyError(
            f"The plan {given!r} is not a file, a column of the graph or the shapes, or a stored "
            f"reference{f' (those are {stored})' if stored else ''}."
        )
    found = reference_plans({"to map": given}, node_map.settings, annotations)
    return _of_named(node_map, found, "to map")


def _of_column(node_map: NodeMap, name: str, graph: DualGraph) -> MappedPlan:
    annotations = node_map.annotations.replace(graph=graph)
    return _of_named(node_map, reference_plans({name: name}, node_map.settings, annotations), name)


def _of_named(node_map: NodeMap, holder: Annotations, name: str) -> MappedPlan:
    names = holder.reference_names.get(name) or node_map.annotations.label_names
    return _checked(node_map, holder.references[name], names)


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
