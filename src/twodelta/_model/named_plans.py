"""Joining to a graph the plans in memory that name their nodes, such as a dict or a Series."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._forks import cached_property
from twodelta._frames.labels import plain_labels, to_labels
from twodelta._frames.memory import N_LABELS, Labels, empty_plans
from twodelta._model import graph_reading, ids, order_check
from twodelta._model.foreign_plans import (
    districts_of,
    is_keyed_by_position,
    is_partition,
    is_series,
    plain_value,
    plain_values,
    values_of,
)
from twodelta._model.graph import DualGraph
from twodelta._model.indexes import (
    POSITIONS_ADVICE,
    are_positions,
    are_shuffled_positions,
    counts_from_zero,
    doubt_of_foreign_index,
    names_nodes,
)
from twodelta._model.labels import LabelParser
from twodelta._warn import warn
from twodelta.errors import FormatError, PlanError


class PlanJoiner:
    """Puts such plans in a graph's order by the rule of `ids`, and reads labels as a file's are.

    Plans that follow one another mostly have the same ids, so the latest join is kept.
    """

    def __init__(self, graph: DualGraph | None, key: Sequence[str] = ()) -> None:
        self._graph, self._key = graph, key
        self._latest_ids: tuple[list[Hashable], NDArray[np.int64]] | None = None
        self._latest_index: tuple[object, list[Hashable]] = None, []
        self._latest_positional_index: list[Hashable] | None = None
        self._latest_partitions: tuple[object, NDArray[np.int64]] | None = None
        self._first_partitions_graph: DualGraph | None = None
        self._has_warned = self._has_joined = False

    @property
    def joined_graph(self) -> DualGraph | None:
        """The graph, once a plan has been put in its order."""
        return self._graph if self._has_joined else None

    def labels_of(self, plan: Any, parser: LabelParser) -> Any:
        """Any other kind of plan comes back as it is."""
        if type(plan) in (np.ndarray, list, tuple):  # a sampler's millions need no closer look
            return plan
        try:
            if is_series(plan):
                values = values_of(plan)
                order = self._order_of_index(plan.index, values, parser)
                return _labels(values, order, parser, plan.index)
            if is_partition(plan):
                order = self._order_of_partition(plan, parser)
                return _labels(districts_of(plan), order, parser)
            if is_keyed_by_position(plan):
                return self._labels_of_assignment(plan, parser)
            if isinstance(plan, Mapping) and self._graph is not None:
                return self._labels_of_mapping(plan, parser)
        except FormatError as error:
            raise PlanError(error.problem, remedy=error.advice) from None
        return plan

    def rows_of(self, frame: Any, parser: LabelParser) -> Any:
        """A data frame has a row for each plan."""
        values = values_of(frame)
        if not values.size:
            return values
        try:
            order = self._order_of_index(frame.columns, values[0], parser)
            if order is None and _are_labels(values):
                return values
            rows = empty_plans(len(values), values.shape[1] if order is None else len(order))
            for index, row in enumerate(values):
                if order is not None and len(row) != np.count_nonzero(order >= 0):
                    order = self._order_of_ids(frame.columns.tolist(), row, parser)
                rows[index] = _labels(row, order, parser, frame.columns, f"In plan {index}, node")
        except FormatError as error:
            raise PlanError(error.problem, remedy=error.advice) from None
        return rows

    def _labels_of_assignment(self, assignment: Mapping[int, Any], parser: LabelParser) -> Labels:
        """It knows no ids, so all that can show a wrong order is the look of the first plan."""
        labels = _labels([assignment[node] for node in sorted(assignment)], None, parser)
        graph = self._graph
        if graph is not None and len(labels) == len(graph) and not self._has_joined:
            self._has_joined = True
            if order_check.is_scattered(labels, graph):
                self._warn(
                    "The node order of the assignment is probably not the graph's: its districts "
                    f"lie in many pieces. {POSITIONS_ADVICE}"
                )
        return labels

    def _labels_of_mapping(self, plan: Mapping[Any, Any], parser: LabelParser) -> Labels:
        keys, values = list(plan), list(plan.values())
        if self._latest_ids is not None and self._latest_ids[0] == keys:
            return _labels(values, self._latest_ids[1], parser, keys)
        try:
            order = self._order_of_ids(keys, values, parser)
        except FormatError as error:
            if are_positions(keys):
                raise FormatError(error.problem, remedy=POSITIONS_ADVICE) from None
            raise
        self._warn_if_keyed_by_position(keys, values, order)
        return _labels(values, order, parser, keys)

    def _order_of_ids(
        self, found: list[Hashable], values: Any, parser: LabelParser
    ) -> NDArray[np.int64]:
        """Where among the values each node's is, or -1."""
        if self._latest_ids is not None and self._latest_ids[0] == found:
            return self._latest_ids[1]
        assert self._graph is not None
        graph, key, unassigned = self._graph, self._key, parser.unassigned
        rows = ids.rows_that_count("The plan", found, plain_values(values), graph, key, unassigned)
        kept = [found[row] for row in rows]
        order = ids.positions("the plan", kept, graph, key, allow_gaps=unassigned is not None)
        self._has_joined = True
        if len(kept) < len(found):  # which depends on the districts, and so holds for no other plan
            return np.where(order < 0, -1, np.array(rows)[order])
        self._latest_ids = found, order
        return order

    def _order_of_partition(self, partition: Any, parser: LabelParser) -> NDArray[np.int64]:
        latest = self._latest_partitions
        if latest is not None and latest[0] is partition.graph:
            return latest[1]
        own = graph_reading.from_live(partition.graph)
        self._first_partitions_graph = self._first_partitions_graph or own
        graph = self._graph or self._first_partitions_graph
        allow_gaps = parser.unassigned is not None
        order = ids.positions_in_graph(
            "the Partition", own, graph, self._key, allow_gaps=allow_gaps
        )
        if ids.edges_disagree(own, graph, order) and len(graph.edges):
            self._warn("The Partition's graph has the ids of the one given, but other edges.")
        self._latest_partitions, self._has_joined = (partition.graph, order), True
        return order

    def _order_of_index(
        self, index: Any, values: Any, parser: LabelParser
    ) -> NDArray[np.int64] | None:
        """None if the values go by position."""
        graph = self._graph
        if graph is None:
            return None
        if not self._key and counts_from_zero(index):
            return self._order_of_counting_index(index, values, parser)
        if index is not self._latest_index[0]:  # which pandas never changes, and often shares
            self._latest_index = index, index.tolist()
        found = self._latest_index[1]
        if found == self._latest_positional_index:
            return None
        is_new = self._latest_ids is None or self._latest_ids[0] != found
        if is_new and not self._key and not names_nodes(found, graph):
            if doubt := doubt_of_foreign_index(index, graph):
                self._warn(doubt)
            self._latest_positional_index = found
            return None
        order = self._order_of_ids(found, values, parser)
        if is_new and index.name is None:
            self._warn_if_keyed_by_position(found, values, order)
        return order

    def _order_of_counting_index(
        self, index: Any, values: Any, parser: LabelParser
    ) -> NDArray[np.int64] | None:
        """0, 1, 2, ... goes by position, unless it was made by hand and the graph has those ids."""
        if not self._has_ids_like_positions:
            return None
        is_by_hand = type(index).__name__ != "RangeIndex" and index.dtype.kind in "iu"
        how = "id" if is_by_hand else "position"
        self._warn(
            "The plan's index counts from 0, as pandas' default index does, and the graph's ids "
            f"are the same numbers in another order. It is read by {how}. To join it on id, name "
            "the index, as with rename_axis('id'); to read it by position, give to_numpy()."
        )
        return self._order_of_ids(index.tolist(), values, parser) if is_by_hand else None

    @cached_property
    def _has_ids_like_positions(self) -> bool:
        return self._graph is not None and are_shuffled_positions(self._graph.ids)

    def _warn_if_keyed_by_position(
        self, found: list[Hashable], values: Any, order: NDArray[np.int64]
    ) -> None:
        """Where ids could pass for positions, and the plan looks far sounder if they are."""
        graph = self._graph
        if graph is None or not self._has_ids_like_positions or not are_positions(found):
            return
        if len(found) != len(graph):
            return
        districts = np.array(list(map(str, values)))
        by_id = districts[order]
        by_position = districts[np.argsort([int(str(each)) for each in found])]
        n_cut_by_id = order_check.count_cut_edges(by_id, graph)
        n_cut_by_position = order_check.count_cut_edges(by_position, graph)
        if n_cut_by_id > n_cut_by_position:
            self._warn(
                f"The plan's keys could be ids or positions. It is joined on id, which cuts "
                f"{n_cut_by_id:,} edges; by position it would cut {n_cut_by_position:,}. "
                f"{POSITIONS_ADVICE}"
            )

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            warn(message)
        self._has_warned = True


def _labels(
    values: Any,
    order: NDArray[np.int64] | None,
    parser: LabelParser,
    names: Sequence[Hashable] | None = None,
    subject: str = "Node",
) -> Labels:
    """Node i gets the value at `order[i]`. `names` are those of the values, for an error."""
    rows = np.arange(len(values)) if order is None else order[order >= 0]
    if not isinstance(values, np.ndarray):
        numbers = plain_labels(values)
        values = values if numbers is None else numbers
    chosen = values[rows] if isinstance(values, np.ndarray) else _chosen(plain_values(values), rows)
    is_positional = order is None
    if _are_labels(chosen) and (is_positional or not _are_names_of(parser, chosen)):
        labels = to_labels(chosen)
    else:

        def where(i: int) -> str:
            node = int(rows[i]) if names is None else plain_value(names[rows[i]])
            return f"{subject} {node!r:.60}"

        labels = parser(plain_values(chosen), where)
    if order is None or len(labels) == len(order):
        return labels
    plan = np.full(len(order), parser.unassigned, np.uint16)
    plan[order >= 0] = labels
    return plan


def _chosen(values: list[Any], rows: NDArray[np.int64]) -> list[Any]:
    return [values[row] for row in rows.tolist()]


def _are_labels(values: Any) -> bool:
    """Whether they are numbers that need no parsing."""
    if not isinstance(values, np.ndarray):
        return set(map(type, values)) == {int} and 0 <= min(values) <= max(values) < N_LABELS
    if values.dtype.kind not in "iuf" or not values.size:
        return False
    are_whole = values.dtype.kind != "f" or bool((np.floor(values) == values).all())
    return are_whole and 0 <= values.min() <= values.max() < N_LABELS


def _are_names_of(parser: LabelParser, numbers: Any) -> bool:
    """Where districts are called 1, 1A and 2, the number 2 is a name and not a label."""
    if parser.names is None:
        return False
    used = set(np.unique(numbers).tolist()) - {parser.unassigned}
    return parser.has_names(map(ids.as_text, used))
