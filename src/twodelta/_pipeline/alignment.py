"""Putting a source's nodes in a graph's order."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.ensemble import Ensemble, Shortcut, Stage
from twodelta._formats.options import ReadSettings
from twodelta._frames.batches import Batch, PlanBatch, expanded
from twodelta._model import ids, order_check
from twodelta._model.annotations import Annotations
from twodelta._model.assets import PERMUTATION
from twodelta._model.graph import DualGraph, differing_data
from twodelta._model.permutation import moved_positions
from twodelta._store.store import Store
from twodelta._warn import warn
from twodelta.errors import FormatError


def aligned(plans: Ensemble, settings: ReadSettings) -> Ensemble:
    """The plans on the graph of the settings, if there is one."""
    graph = settings.graph
    if graph is None:
        return plans
    annotations = plans.annotations()
    own_graph = annotations.graph
    if own_graph is graph:
        return plans
    if annotations.ids is None:
        return _by_position(plans, graph, settings.is_sorted)
    name, key, allow_gaps = plans.name, settings.key, settings.unassigned is not None
    if own_graph is None:
        order = ids.positions(name, annotations.ids, graph, key, allow_gaps=allow_gaps)
    else:
        order = ids.positions_in_graph(name, own_graph, graph, key, allow_gaps=allow_gaps)
        if ids.edges_disagree(own_graph, graph, order):
            _object_to_ids(plans, order, is_asked_for=bool(key))
    if own_graph is not None and settings.graph_source and len(own_graph) == len(graph):
        _warn_of_other_data(plans.name, own_graph.reordered(order), settings)
    result = in_order(plans, order, graph=graph, unassigned=settings.unassigned)
    if isinstance(result, _Permuted):
        first = moved_positions(annotations.assets, plans.name)
        result.loses_first_order = first is not None and not np.array_equal(order, first)
    return result


def _warn_of_other_data(name: str, own: DualGraph, settings: ReadSettings) -> None:
    """A graph that the caller gave is meant to take the place of the file's own."""
    if settings.graph is None or settings.graph_source is None:
        return
    differing = differing_data(own, settings.graph)
    if differing:
        warn(
            f"The graph of {name} differs in {differing} from that of {settings.graph_source}, "
            "which is used for both.",
            remedy="To choose one, give `graph=`.",
        )


def in_order(
    plans: Ensemble,
    order: NDArray[np.int64],
    *,
    graph: DualGraph | None = None,
    node_ids: Sequence[Hashable] | None = None,
    unassigned: int | None = None,
) -> Ensemble:
    """New position i takes the label at `order[i]`, or `unassigned` where that is -1.

    The graph, or else the ids, are in the new order.
    """
    if np.array_equal(order, np.arange(len(order))):
        return _InSameOrder(plans, plans.batches(), graph, node_ids)
    return _Permuted(plans, order, graph, node_ids, unassigned or 0)


class _InSameOrder(Stage):
    """The source's own batches, which have to fit another graph or other ids."""

    def __init__(
        self,
        source: Ensemble,
        batches: Iterator[Batch],
        graph: DualGraph | None,
        node_ids: Sequence[Hashable] | None = None,
    ) -> None:
        super().__init__(source, _fitting(source.name, batches, graph))
        self._graph, self._ids = graph, node_ids

    def annotations(self) -> Annotations:
        return self.source.annotations().replace(graph=self._graph, ids=self._ids)

    def store(self) -> Store | None:
        return self.source.store()

    def shortcut_to(self, sample: int) -> Shortcut | None:
        found = self.source.shortcut_to(sample)
        if found is None:
            return None
        return Shortcut(found.sample, _fitting(self.name, found.batches, self._graph))


class _Permuted(Stage):
    def __init__(
        self,
        source: Ensemble,
        order: NDArray[np.int64],
        graph: DualGraph | None,
        node_ids: Sequence[Hashable] | None,
        unassigned: int,
    ) -> None:
        self._permute = partial(_permuted, source.name, order, unassigned)
        super().__init__(source, self._permute(source.batches()))
        self._order, self._graph, self._ids = order, graph, node_ids
        self.loses_first_order = False  # of a source that had been reordered before

    def annotations(self) -> Annotations:
        annotations = self.source.annotations().permute(self._order, self._graph, self._ids)
        if self.loses_first_order:
            return annotations.with_loss(f"the asset {PERMUTATION!r}, which is of another order")
        return annotations

    def shortcut_to(self, sample: int) -> Shortcut | None:
        found = self.source.shortcut_to(sample)
        return None if found is None else Shortcut(found.sample, self._permute(found.batches))

    def n_nodes_if_empty(self) -> int:
        return len(self._order)


def _permuted(
    name: str, order: NDArray[np.int64], unassigned: int, batches: Iterator[Batch]
) -> Iterator[PlanBatch]:
    gaps = np.flatnonzero(order < 0)
    for batch in expanded(batches):
        require_graphs_length(name, batch, len(order) - len(gaps))
        rows = batch.rows.take(order, axis=1, mode="clip")
        rows[:, gaps] = unassigned
        yield PlanBatch(rows, batch.counts)


def _fitting(name: str, batches: Iterator[Batch], graph: DualGraph | None) -> Iterator[Batch]:
    for batch in batches:
        if graph is not None:
            require_graphs_length(name, batch, len(graph))
        yield batch


def require_graphs_length(name: str, batch: Batch, n_nodes: int) -> None:
    other = batch.find_other_length(n_nodes)
    if other is not None:
        _, length = other
        raise FormatError(f"A plan of {name} has {length:,} nodes, but the graph has {n_nodes:,}.")


def _by_position(plans: Ensemble, graph: DualGraph, is_sorted: bool) -> Ensemble:
    def batches() -> Iterator[Batch]:
        first = plans.first_plan()
        # An iterable's first plan may turn out to name its nodes, and then its order is sure.
        is_unsure = "graph" not in plans.annotations().kinds()
        if is_unsure and first is not None and len(first) == len(graph):
            order_check.warn_if_scattered(plans.name, first, graph, is_sorted=is_sorted)
        yield from plans.batches()

    on_graph = _InSameOrder(plans, batches(), graph)
    if is_sorted:
        return in_order(on_graph, order_check.ranks_of_ids(graph), graph=graph)
    return on_graph


def _object_to_ids(plans: Ensemble, order: NDArray[np.int64], *, is_asked_for: bool) -> None:
    """Where nodes have moved, other edges suggest that equal ids are unrelated."""
    problem = f"The graph given has the ids of the one in {plans.name}, but other edges."
    is_unmoved = PERMUTATION not in plans.annotations().assets and (np.diff(order) == 1).all()
    if not is_unmoved and not is_asked_for:
        raise FormatError(
            problem,
            remedy="Name the column that holds the bundle's ids with `key=`; "
            "'id' joins on the ids all the same.",
        )
    warn(problem)
