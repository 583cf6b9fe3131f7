"""GerryChain's Partitions as plans, and plans as Partitions.

Position i of a plan is GerryChain's internal node i, which is its graph's i-th node.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any, TypeAlias

import numpy as np

from twodelta._extras import needing
from twodelta._frames.memory import N_LABELS, Labels
from twodelta._model.graph import DualGraph, to_networkx
from twodelta._model.labels import add_name, names_to_add_to
from twodelta._store.writer import StoreWriter
from twodelta.errors import FormatError, PlanError

with needing("gerrychain", "twodelta.gerrychain"):
    import gerrychain
    from gerrychain import Partition as Partition
    from gerrychain.graph.graph import FrozenGraph

if not hasattr(gerrychain.Graph, "get_rx_graph"):
    raise ImportError(
        f"twodelta.gerrychain needs GerryChain 1.0 or later, and this is "
        f"{version('gerrychain')}. Upgrade it with: pip install 'twodelta[gerrychain]'. Or keep "
        "it, and give each Partition to the write method of twodelta.open(path, 'w', graph=graph)."
    )

Updater: TypeAlias = Callable[[Partition], Any]

_NO_NODES: frozenset[Hashable] = frozenset()


def _ids_of(graph: FrozenGraph) -> list[Hashable]:
    if graph.node_indices != set(range(len(graph))):
        raise PlanError(
            "The partition's internal node ids are not 0, 1, 2, ..., as when nodes were removed "
            "from a rustworkx graph.",
            remedy="Make the partition from a NetworkX graph.",
        )
    return list(map(graph.original_nx_node_id_for_internal_node_id, range(len(graph))))


def _as_label_or_name(name: Any) -> int | str:
    if isinstance(name, str):
        return str.__str__(name)  # a plain str, even of an enum's member
    is_number = isinstance(name, int | float | np.integer | np.floating)
    if is_number and 0 <= name < N_LABELS and name % 1 == 0:
        return int(name)
    raise PlanError(
        f"A district is labelled {name!r:.60}; labels must be text, or whole numbers from 0 to "
        "65535. Nothing was written for this plan."
    )


class PlanTracker:
    """Turns one partition after another into the plan that a writer is to store.

    `flips` holds only between a partition and its parent, and goes stale when a step is rejected.
    Districts are frozensets that a child shares with its parent, so comparing them finds what
    moved as cheaply, and is right for any two partitions.
    """

    def __init__(self, graph: FrozenGraph, writer: StoreWriter) -> None:
        self._graph, self._ids, self._writer = graph, _ids_of(graph), writer
        self._plan = np.zeros(len(graph), np.uint16)
        self._districts: dict[Hashable, frozenset[Hashable]] = {}
        self._labels = _labels_by_name(writer.labels.names or [])

    def plan_of(self, partition: Partition) -> Labels:
        """The same array each time."""
        if partition.graph is not self._graph:
            self._change_graph(partition.graph)
        districts, before, plan = partition.assignment.parts, self._districts, self._plan
        if sum(map(len, districts.values())) != len(plan):
            raise PlanError("The partition's districts do not hold each node of its graph once.")
        if not districts.keys() <= self._labels.keys():
            self._add_labels(
                [_as_label_or_name(name) for name in districts if name not in self._labels]
            )
        for name, nodes in districts.items():
            old = before.get(name, _NO_NODES)
            if nodes is not old:
                gained = nodes - old
                plan[np.fromiter(gained, np.intp, len(gained))] = self._labels[name]
        self._districts = districts.copy()
        return plan

    def _change_graph(self, graph: FrozenGraph) -> None:
        if _ids_of(graph) != self._ids:
            raise PlanError(
                f"Sample {self._writer.encoder.n_samples:,} is on another graph than the first: "
                "its node ids or their order differ.",
                remedy="Record it in a file of its own.",
            )
        self._graph = graph

    def _add_labels(self, new: list[int | str]) -> None:
        """Numbers stand for themselves, unless the file's first plan has text among them."""
        writer = self._writer
        texts = sorted(name for name in new if isinstance(name, str))
        numbers = sorted(name for name in new if isinstance(name, int))
        if writer.labels.names is None and not texts:
            self._labels |= {number: number for number in numbers}
            return
        if writer.labels.names is None and writer.encoder.n_samples:
            raise PlanError(
                f"A district is labelled {texts[0]!r}, but the plans before have numbers for "
                "labels.",
                remedy="Give numbers here too, or record into a new bundle.",
            )
        unassigned = writer.labels.unassigned
        names = names_to_add_to(writer.labels.names or (), unassigned)
        for n_named, name in enumerate([*numbers, *texts], len(_labels_by_name(names))):
            add_name(names, n_named, name, unassigned)
        if len(names) > N_LABELS:
            raise PlanError(f"There are {len(names):,} different labels; the limit is 65,536.")
        writer.name_labels(names)
        self._labels = _labels_by_name(names)


def _labels_by_name(names: list[Any]) -> dict[Hashable, int]:
    return {name: label for label, name in enumerate(names) if name is not None}


class PartitionBuilder:
    """Turns samples into partitions of one graph, linked to each other as a chain's are."""

    def __init__(
        self,
        source: str,
        graph: DualGraph,
        names: Sequence[Any] | None,
        unassigned: int | None,
        partition_class: type[Partition],
        updaters: Mapping[str, Updater] | None,
    ) -> None:
        if names and unassigned is not None:  # GerryChain has a part for every node
            names = [label if name is None else name for label, name in enumerate(names)]
        if names and len({name for name in names if isinstance(name, str | int)}) < len(names):
            raise FormatError(f"The label names of {source} are not distinct texts or numbers.")
        self._source, self._names = source, names
        self._class, self._updaters = partition_class, updaters
        live = gerrychain.Graph.from_networkx(to_networkx(graph))
        self._graph = FrozenGraph(live.convert_from_nx_to_rx())

    def partitions(self, samples: Iterable[tuple[int, Labels]]) -> Iterator[Partition]:
        partition = None
        before, next_index = np.empty(0, np.uint16), 0
        for index, plan in samples:
            if len(plan) != len(self._graph):
                raise FormatError(
                    f"Sample {index:,} of {self._source} has {len(plan):,} nodes, but the graph "
                    f"has {len(self._graph):,}.",
                    sample=index,
                )
            if partition is None or index != next_index:
                partition = self._whole(index, plan)
            else:
                moved = np.flatnonzero(plan != before)
                if len(moved):
                    child = self._child(partition, index, plan, moved)
                    partition = self._whole(index, plan) if child is None else child
            before, next_index = plan, index + 1
            yield partition

    def _named(self, index: int, labels: Labels) -> list[Any]:
        if self._names is None:
            return list(labels.tolist())
        if labels.max() >= len(self._names):
            raise FormatError(
                f"Sample {index:,} of {self._source} has the label {labels.max()}, but only "
                f"{len(self._names):,} labels have names.",
                sample=index,
            )
        return [self._names[label] for label in labels.tolist()]

    def _whole(self, index: int, plan: Labels) -> Partition:
        assignment: Any = dict(enumerate(self._named(index, plan)))
        return self._class(self._graph, assignment, self._updaters)

    def _child(self, parent: Partition, index: int, plan: Labels, moved: Any) -> Partition | None:
        """None if a district appears or vanishes, which GerryChain's flips cannot say."""
        names = self._named(index, plan[moved])
        if not parent.parts.keys() >= set(names):
            return None
        child = parent.flip(dict(zip(moved.tolist(), names, strict=True)))
        parent.parent = None  # as MarkovChain does, or every partition would stay in memory
        return child if all(child.parts.values()) else None
