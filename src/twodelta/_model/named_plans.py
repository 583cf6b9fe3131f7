"""Plans in memory that name their nodes: dicts, pandas's objects and GerryChain's.

They are told by their attributes, since neither package is imported.
"""

import sys
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._frames.labels import to_labels
from twodelta._frames.memory import Labels, empty_plans
from twodelta._model import graph_reading, ids
from twodelta._model.graph import DualGraph
from twodelta._model.labels import LabelParser
from twodelta._warn import warn
from twodelta.errors import FormatError, PlanError

_PLAIN_TYPES = {int, float, str, type(None)}
_POSITIONS_ADVICE = (
    "GerryChain keys an assignment by position, not by id: if this was made from one, give the "
    "Partition itself."
)


def is_series(value: object) -> bool:
    return _is_of_pandas(value) and getattr(value, "ndim", None) == 1


def is_frame(value: object) -> bool:
    return _is_of_pandas(value) and getattr(value, "ndim", None) == 2


def _is_of_pandas(value: object) -> bool:
    return hasattr(type(value), "iloc") and hasattr(type(value), "to_numpy")


def is_partition(value: object) -> bool:
    return _is_of_gerrychain(value, "Partition")


def _is_of_gerrychain(value: object, name: str) -> bool:
    return any(
        base.__name__ == name and base.__module__.startswith("gerrychain.")
        for base in type(value).__mro__
    )


def _is_keyed_by_position(assignment: object) -> bool:
    """Before 1.0, GerryChain keyed an assignment by id."""
    is_assignment = _is_of_gerrychain(assignment, "Assignment")
    return is_assignment and hasattr(sys.modules["gerrychain"].Graph, "get_rx_graph")


def may_name_nodes(plan: object) -> bool:
    return isinstance(plan, Mapping) or is_series(plan) or is_partition(plan)


class PlanJoiner:
    """Puts such plans in a graph's order by the rule of `ids`, and reads labels as a file's are.

    Plans that follow one another mostly have the same ids, so the latest join is kept.
    """

    def __init__(self, graph: DualGraph | None, key: Sequence[str] = ()) -> None:
        self._graph, self._key = graph, key
        self._latest_ids: tuple[list[Hashable], NDArray[np.int64]] | None = None
        self._latest_partitions: tuple[object, NDArray[np.int64]] | None = None
        self._first_partitions_graph: DualGraph | None = None
        self._has_warned = self._has_joined = False

    @property
    def joined_graph(self) -> DualGraph | None:
        """The graph, once a plan has been put in its order."""
        return self._graph if self._has_joined else None

    def labels_of(self, plan: Any, parser: LabelParser) -> Any:
        """Any other kind of plan comes back as it is."""
        try:
            if is_series(plan):
                values = _values_of(plan)
                return _labels(
                    values, self._order_of_index(plan.index, values, parser), parser, plan.index
                )
            if is_partition(plan):
                order = self._order_of_partition(plan, parser)
                return _labels(_by_position(plan), order, parser)
            if _is_keyed_by_position(plan):
                return _labels([plan[node] for node in sorted(plan)], None, parser)
            if isinstance(plan, Mapping) and self._graph is not None:
                return self._labels_of_mapping(plan, parser)
        except FormatError as error:
            raise PlanError(error.problem, remedy=error.remedy) from None
        return plan

    def rows_of(self, frame: Any, parser: LabelParser) -> Any:
        """A data frame has a row for each plan. Any other kind comes back as it is."""
        if not is_frame(frame):
            return frame
        values = _values_of(frame)
        if not values.size:
            return values
        try:
            order = self._order_of_index(frame.columns, values[0], parser)
            if order is None and values.dtype.kind in "iu" and values.min() >= 0:
                return values
            rows = empty_plans(len(values), values.shape[1] if order is None else len(order))
            for index, row in enumerate(values):
                if order is not None and len(row) != np.count_nonzero(order >= 0):
                    order = self._order_of_ids(frame.columns.tolist(), row, parser)
                rows[index] = _labels(row, order, parser, frame.columns, f"In plan {index}, node")
        except FormatError as error:
            raise PlanError(error.problem, remedy=error.remedy) from None
        return rows

    def _labels_of_mapping(self, plan: Mapping[Any, Any], parser: LabelParser) -> Labels:
        keys, values = list(plan), list(plan.values())
        is_new = self._latest_ids is None or self._latest_ids[0] != keys
        try:
            order = self._order_of_ids(keys, values, parser)
        except FormatError as error:
            if _are_positions(keys):
                raise FormatError(error.problem, remedy=_POSITIONS_ADVICE) from None
            raise
        if is_new:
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
        rows = ids.rows_that_count(found, _plain(values), graph, key, unassigned)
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
        if _is_default(index) and not self._key:
            if not self._has_warned and _are_shuffled_positions(graph.ids):
                self._warn(
                    "The plan has pandas' default index, and the graph's ids are the same numbers "
                    "in another order. It is read by position. To join it on id, name the index, "
                    "as with rename_axis('id'); to read it by position, give to_numpy()."
                )
            return None
        found = index.tolist()
        is_new = self._latest_ids is None or self._latest_ids[0] != found
        if is_new and not self._key and not _shares_an_id(found, graph):
            return self._order_of_other_index(found, values, parser)
        order = self._order_of_ids(found, values, parser)
        if is_new and index.name is None:
            self._warn_if_keyed_by_position(found, values, order)
        return order

    def _order_of_other_index(
        self, found: list[Hashable], values: Any, parser: LabelParser
    ) -> NDArray[np.int64] | None:
        """One that has none of the graph's ids may still be a column of it, such as a GEOID."""
        assert self._graph is not None
        doubt = "The plan's index has none of the graph's ids, so it is read by position"
        advice = "To read it so, give to_numpy()."
        if _are_positions(found):
            if _are_shuffled_positions(found):
                self._warn(f"{doubt}, but its rows are out of order. {_POSITIONS_ADVICE} {advice}")
            return None
        texts = set(map(ids.as_text, found))
        if _is_a_column(texts, self._graph):
            return self._order_of_ids(found, values, parser)
        unpadded = {text.lstrip("0") for text in ids.texts_of(self._graph, "id")}
        if all(text.lstrip("0") in unpadded for text in texts):
            self._warn(f"{doubt}, but they differ only in leading zeros. Mend the index. {advice}")
        return None

    def _warn_if_keyed_by_position(
        self, found: list[Hashable], values: Any, order: NDArray[np.int64]
    ) -> None:
        """Where ids could pass for positions, and the plan looks far sounder if they are."""
        graph = self._graph
        if graph is None or not _are_positions(found) or not _are_shuffled_positions(graph.ids):
            return
        if len(found) != len(graph):
            return
        districts = np.array(list(map(str, values)))
        by_id, by_position = districts[order], districts[np.argsort(np.array(found))]
        one_end, other_end = graph.edges.T
        n_cut_by_id = np.count_nonzero(by_id[one_end] != by_id[other_end])
        n_cut_by_position = np.count_nonzero(by_position[one_end] != by_position[other_end])
        if n_cut_by_id > n_cut_by_position:
            self._warn(
                f"The plan's keys could be ids or positions. It is joined on id, which cuts "
                f"{n_cut_by_id:,} edges; by position it would cut {n_cut_by_position:,}. "
                f"{_POSITIONS_ADVICE}"
            )

    def _warn(self, message: str) -> None:
        if not self._has_warned:
            warn(message)
        self._has_warned = True


def _is_default(index: Any) -> bool:
    is_range = type(index).__name__ == "RangeIndex"
    return is_range and index.name is None and (index.start, index.step) == (0, 1)


def _are_positions(found: Sequence[Hashable]) -> bool:
    """Whether they are the integers from 0, in any order."""
    return set(found) == set(range(len(found)))


def _are_shuffled_positions(found: Sequence[Hashable]) -> bool:
    return list(found) != list(range(len(found))) and _are_positions(found)


def _shares_an_id(found: list[Hashable], graph: DualGraph) -> bool:
    return not set(map(ids.as_text, found)).isdisjoint(ids.texts_of(graph, "id"))


def _is_a_column(texts: set[str], graph: DualGraph) -> bool:
    """Whether most of them are in a column that tells the nodes apart."""
    for name in ids.columns_with(graph, texts):
        column = set(ids.texts_of(graph, name))
        if len(column) == len(graph) and 2 * len(texts & column) > len(texts):
            return True
    return False


def _by_position(partition: Any) -> list[Any]:
    """Its districts, in the order of its own graph's nodes."""
    assignment = partition.assignment
    nodes = sorted(assignment) if _is_keyed_by_position(assignment) else partition.graph.nodes
    return [assignment[node] for node in nodes]


def _values_of(data: Any) -> NDArray[Any]:
    """Of a Series or a data frame. A gap is None or NaN."""
    values: NDArray[Any] = data.to_numpy()
    if values.dtype.kind == "O":
        values = values.copy()
        values[data.isna().to_numpy()] = None
    return values


def _plain(values: Any) -> list[Any]:
    """As JSON would give them."""
    listed: list[Any] = values.tolist() if isinstance(values, np.ndarray) else list(values)
    if set(map(type, listed)) <= _PLAIN_TYPES:
        return listed
    return [_plain_value(value) for value in listed]


def _plain_value(value: object) -> object:
    if isinstance(value, str):
        return str.__str__(value)  # a plain str, even of an enum's member
    if isinstance(value, np.generic):
        return value.item()
    return int(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _labels(
    values: Any,
    order: NDArray[np.int64] | None,
    parser: LabelParser,
    names: Sequence[Hashable] | None = None,
    subject: str = "Node",
) -> Labels:
    """Node i gets the value at `order[i]`. `names` are those of the values, for an error."""
    rows = np.arange(len(values)) if order is None else order[order >= 0]
    is_array_of_integers = isinstance(values, np.ndarray) and values.dtype.kind in "iu"
    chosen = values[rows] if is_array_of_integers else _chosen(_plain(values), rows)
    # Integers are labels already, whatever names those have.
    are_integers = is_array_of_integers or set(map(type, chosen)) == {int}
    if len(rows) and are_integers and 0 <= np.min(chosen) <= np.max(chosen) <= 65535:
        labels = to_labels(chosen)
    else:

        def where(i: int) -> str:
            return (
                f"{subject} {int(rows[i]) if names is None else _plain_value(names[rows[i]])!r:.60}"
            )

        labels = parser(_plain(chosen), where)
    if order is None or len(labels) == len(order):
        return labels
    plan = np.full(len(order), parser.unassigned, np.uint16)
    plan[order >= 0] = labels
    return plan


def _chosen(values: list[Any], rows: NDArray[np.int64]) -> list[Any]:
    return [values[row] for row in rows.tolist()]
