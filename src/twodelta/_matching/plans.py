"""Plans in memory, one after another, put in a graph's order and given their labels."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from twodelta._frames.labels import plain_labels, to_labels
from twodelta._frames.memory import N_LABELS, Labels, empty_plans
from twodelta._graph import assembling
from twodelta._graph.dual import DualGraph
from twodelta._matching.foreign import (
    columns_and_values,
    districts_of,
    is_keyed_by_position,
    is_partition,
    is_series,
    plain_value,
    plain_values,
    values_of,
)
from twodelta._matching.indexes import BY_POSITION, holds_ids, refuse_named_rows
from twodelta._matching.labels import LabelNames
from twodelta._matching.nodes import Nodes, Order, in_order, is_unmoved, match_nodes, rows_of_nodes
from twodelta._matching.shape_order import refuse_scattered_on
from twodelta._matching.stored_plans import BARE_PLANS, StoredPlans
from twodelta._model.headings import stray_among
from twodelta._model.shapes import NodeShapes
from twodelta.errors import FormatError, PlanError


class _Join(NamedTuple):
    """That of the latest plan, since the next mostly has the same ids."""

    of: object  # its keys, or a Partition's graph
    order: Order


class PlanMatcher:
    """A dict, a Series or a Partition is joined on id, and its values are districts. An array, a
    list or a tuple has labels by position. The first plan of each kind is checked for order.

    With no `nodes`, the first plan's ids give the order. `follows_bare_plans` says that plans
    have come before, in an order that nobody knows, and `node_order` what the caller has stated
    for a first Partition's graph. Every error is a PlanError.
    """

    def __init__(
        self,
        nodes: Nodes | None,
        name: str = "the plan",
        *,
        follows_bare_plans: bool = False,
        node_order: str | None = None,
    ) -> None:
        self._node_order = node_order
        self._nodes, self._name, self._follows_bare_plans = nodes, name, follows_bare_plans
        self._first_graph: object = None  # a Partition's, which gave the order
        self._latest: _Join | None = None
        self._latest_index: tuple[object, list[Hashable] | None] = None, None
        self._has_checked_ids = False
        self.first_ids: Sequence[Hashable] | None = None  # if they gave the order, with no graph
        self.shapes: NodeShapes | None = None  # which stand in for a graph, if there is none
        self.takes_bare_plans_as_they_are = False  # known once the first has been matched
        self.order_of_bare_plans: Order | None = None  # likewise; None while they need no moving

    @property
    def nodes(self) -> Nodes | None:
        if self._nodes is None and self._first_graph is not None:
            # Copying it is slow, and most chains never bring another to be joined to it.
            graph = assembling.from_live(self._first_graph)
            self._nodes = Nodes(graph, node_order=self._node_order)
        return self._nodes

    def take_order_of(self, partition: Any) -> None:
        """For one whose graph is the one here, or is to be."""
        self._first_graph = partition.graph
        self._latest = _Join(partition.graph, np.arange(len(partition.graph)))

    def labels_of(self, plan: Any, labels: LabelNames) -> Labels:
        try:
            if type(plan) is list and plan and (plain := plain_labels(plan)) is not None:
                return self._of_labels(plain, labels)
            if type(plan) in (np.ndarray, list, tuple):  # a sampler's millions need no closer look
                return self._of_labels(to_labels(plan), labels)
            if isinstance(plan, StoredPlans):
                return self._of_stored(plan, labels)
            if is_partition(plan):
                return self._of_partition(plan, labels)
            if is_series(plan):
                return self._of_values(self._ids_in(plan.index), values_of(plan), labels, True)
            if is_keyed_by_position(plan):
                return self._of_values(None, [plan[node] for node in sorted(plan)], labels)
            if isinstance(plan, Mapping):
                return self._of_values(list(plan), list(plan.values()), labels)
            return self._of_labels(to_labels(plan), labels)
        except FormatError as error:
            raise PlanError(error.problem, remedy=error.advice) from None

    def rows_of(self, frame: Any, labels: LabelNames) -> Any:
        """A data frame has a row for each plan."""
        refuse_named_rows(frame)
        columns, values = columns_and_values(frame)
        ids = self._ids_in(columns)
        if not values.size:
            return values
        rows = empty_plans(0, 0)
        try:
            if ids is None and _are_labels(values):
                return self._of_labels(to_labels(values, 2), labels)
            for index, row in enumerate(values):
                plan = self._of_values(ids, row, labels, True, f"In plan {index}, node")
                if index == 0:
                    rows = empty_plans(len(values), len(plan))
                rows[index] = plan
        except FormatError as error:
            raise PlanError(error.problem, remedy=error.advice) from None
        return rows

    def _of_labels(self, plans: Labels, labels: LabelNames) -> Labels:
        labels.note_labels(plans)
        return self.in_graph_order(plans, labels.unassigned)

    def in_graph_order(self, plans: Labels, unassigned: int | None) -> Labels:
        """One bare plan, or rows of them. Any of another length are the caller's to refuse."""
        if self.nodes is None:
            if plans.size and not self.takes_bare_plans_as_they_are:
                self.check_on_shapes(self._name, np.atleast_2d(plans)[0], unassigned)
            self._follows_bare_plans = self.takes_bare_plans_as_they_are = True
        if self.nodes is None or not plans.size or plans.shape[-1] != len(self.nodes.graph):
            return plans
        if self.order_of_bare_plans is None and not self.takes_bare_plans_as_they_are:
            first = plans if plans.ndim == 1 else plans[0]
            try:
                order = match_nodes(self.nodes, self._name, None, first, unassigned=unassigned)
            except FormatError as error:
                raise PlanError(error.problem, remedy=error.advice) from None
            self.takes_bare_plans_as_they_are = is_unmoved(order)
            self.order_of_bare_plans = None if self.takes_bare_plans_as_they_are else order
        order_of_all = self.order_of_bare_plans
        return plans if order_of_all is None else in_order(plans, order_of_all, None)

    def check_on_shapes(self, name: str, plan: Labels | None, unassigned: int | None) -> None:
        try:
            if self.shapes is not None and self.nodes is None:
                refuse_scattered_on(self.shapes, name, plan, unassigned, None, self._node_order)
        except FormatError as error:
            raise PlanError(error.problem, remedy=error.advice) from None

    def order_of_partition(self, partition: Any, plan: Labels, unassigned: int | None) -> Order:
        """`plan` has its labels, in the order of its own graph."""
        if self._latest is not None and self._latest.of is partition.graph:
            return self._latest.order
        if self.nodes is None:
            self.take_order_of(partition)
            return np.arange(len(plan))
        own = assembling.from_live(partition.graph)
        order = match_nodes(self.nodes, "the Partition", own, plan, unassigned=unassigned)
        self._latest = _Join(partition.graph, order)
        return order

    def _of_partition(self, partition: Any, labels: LabelNames) -> Labels:
        plan = _labels(districts_of(partition), labels, None, "Node")
        order = self.order_of_partition(partition, plan, labels.unassigned)
        return _placed(plan, order, labels)

    def _of_stored(self, stored: StoredPlans, labels: LabelNames) -> Labels:
        own = stored.own
        stored.match_labels(labels)
        if self.nodes is not None and own.ids is not None:
            stored.match_nodes(self.nodes)
        elif own.ids is not None and not self._follows_bare_plans:  # later readers go by these
            self.check_on_shapes(own.source, stored.first, own.unassigned)
            self.first_ids = own.meaningful_ids
            self._nodes = Nodes(own.graph or DualGraph.of_ids(own.ids), node_order="file")
        elif own.ids is not None and own.graph is None:
            raise FormatError(
                f"The nodes of {own.source} have ids, and the plans before it have none.",
                remedy=f"Open the writer with `graph=`. {BARE_PLANS}",
            )
        return self._of_labels(stored.as_bare(stored.first), labels)

    def _ids_in(self, index: Any) -> list[Hashable] | None:
        """None if it has positions."""
        if index is not self._latest_index[0]:  # which pandas never changes, and often shares
            self._latest_index = index, list(index) if holds_ids(index, self.nodes) else None
        return self._latest_index[1]

    def _of_values(
        self,
        ids: list[Hashable] | None,
        values: Any,
        labels: LabelNames,
        is_of_pandas: bool = False,
        subject: str = "Node",
    ) -> Labels:
        if ids is None and is_of_pandas and _are_labels(values):
            return self._of_labels(to_labels(values), labels)
        if ids is None:
            return self.in_graph_order(_labels(values, labels, None, subject), labels.unassigned)
        if self._latest is not None and self._latest.of == ids:
            return _placed(_labels(values, labels, ids, subject), self._latest.order, labels)
        if self.nodes is None and self._follows_bare_plans:
            raise FormatError(
                "This plan has ids, and the plans before it have none.", remedy="Give `graph=`."
            )
        if self.nodes is None and (stray := stray_among(ids)):
            raise FormatError(
                f"Among the ids of {self._name} is {stray!r}, which would pass for a node's.",
                remedy="Take it out. Weights are given with `weights=`. If it is a node, give "
                "`graph=`.",
            )
        nodes = self.nodes or Nodes(DualGraph.of_ids(list(map(plain_value, ids))))
        values = plain_values(values)
        rows = rows_of_nodes(nodes, ids, values, labels)
        kept = [ids[row] for row in rows]
        plan = _labels([values[row] for row in rows], labels, kept, subject)
        checked = None if self._has_checked_ids else plan
        try:
            order = match_nodes(nodes, self._name, kept, checked, unassigned=labels.unassigned)
        except FormatError as error:
            if is_of_pandas:
                remedy = f"Its index or header has ids. {BY_POSITION} {error.advice or ''}".strip()
                raise FormatError(error.problem, remedy=remedy) from None
            raise
        if self._nodes is None:
            self.first_ids = nodes.graph.ids
        self._nodes, self._has_checked_ids = nodes, True
        if len(kept) == len(ids):  # or else it depends on the districts, and holds for no other
            self._latest = _Join(ids, order)
        return _placed(plan, order, labels)


def _placed(plan: Labels, order: Order, labels: LabelNames) -> Labels:
    if len(plan) < len(order):
        labels.note_gap()
    return in_order(plan, order, labels.unassigned if len(plan) < len(order) else None)


def _labels(
    values: Any, labels: LabelNames, ids: Sequence[Hashable] | None, subject: str
) -> Labels:
    if labels.names is None:
        numbers = plain_labels(values) if isinstance(values, list) else None
        if numbers is None and not isinstance(values, list) and _are_labels(values):
            numbers = to_labels(values)
        if numbers is not None:
            labels.note_numbers(numbers)
            return numbers

    def where(i: int) -> str:
        return f"{subject} {i if ids is None else plain_value(ids[i])!r:.60}"

    return labels.labels_of(plain_values(values), where)


def _are_labels(values: Any) -> bool:
    """Whether an array has numbers that need no parsing."""
    if values.dtype.kind not in "iuf" or not values.size:
        return False
    are_whole = values.dtype.kind != "f" or bool((np.floor(values) == values).all())
    return are_whole and 0 <= values.min() <= values.max() < N_LABELS
