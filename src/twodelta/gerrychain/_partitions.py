"""GerryChain's Partitions as plans, and plans as Partitions.

Position i of a plan is GerryChain's internal node i, which is its graph's i-th node.
"""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any, TypeAlias

import numpy as np

from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph, to_networkx
from twodelta._matching.nodes import Order
from twodelta._runtime.extras import needing
from twodelta._store.writer_labels import WriterLabels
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


class PlanTracker:
    """Turns one partition after another into the plan that a writer is to store.

    A partition with a new graph or a new district is matched as `write` would match it, which
    renews `labels`. In any other, only the nodes that moved are looked at.

    `flips` holds only between a partition and its parent, and goes stale when a step is rejected.
    Districts are frozensets that a child shares with its parent, so comparing them finds what
    moved as cheaply, and is right for any two partitions.
    """

    def __init__(self, labels: WriterLabels) -> None:
        self.labels = labels
        self._graph: FrozenGraph | None = None
        self._districts: dict[Hashable, frozenset[Hashable]] = {}
        self._label_of: dict[Hashable, int] = {}
        self._plan: Labels = np.empty(0, np.uint16)
        self._positions: Order = np.empty(0, np.int64)  # in the file, of each internal node

    def plan_of(self, partition: Partition) -> Labels:
        """It may be the same array each time."""
        districts = partition.assignment.parts
        is_same_graph = partition.graph is self._graph
        n_nodes = len(self._positions if is_same_graph else partition.graph)
        if sum(map(len, districts.values())) != n_nodes:
            raise PlanError("The partition's districts do not hold each node of its graph once.")
        new = districts.keys() - self._label_of.keys()
        if not is_same_graph or (new and any(districts[name] for name in new)):
            self._match(partition)
        else:
            for name, nodes in districts.items():
                old = self._districts.get(name, _NO_NODES)
                if nodes is not old and (gained := nodes - old):
                    moved = np.fromiter(gained, np.intp, len(gained))
                    self._plan[self._positions[moved]] = self._label_of[name]
        self._districts = districts.copy()
        return self._plan

    def _match(self, partition: Partition) -> None:
        if partition.graph.node_indices != set(range(len(partition.graph))):
            raise PlanError(
                "The partition's internal node ids are not 0, 1, 2, ..., as when nodes were "
                "removed from a rustworkx graph.",
                remedy="Make the partition from a NetworkX graph.",
            )
        self._plan, self.labels = self.labels.after_plan(partition)
        order = self.labels.order_of(partition, self._plan)
        self._positions = np.argsort(order)[np.count_nonzero(order < 0) :]
        self._graph = partition.graph
        for name, nodes in partition.assignment.parts.items():
            if nodes:
                node: Any = next(iter(nodes))
                self._label_of[name] = int(self._plan[self._positions[node]])


class PartitionBuilder:
    """Turns samples into partitions of one graph, linked to each other as a chain's are."""

    def __init__(
        self,
        source: str,
        graph: DualGraph,
        names: Sequence[Any] | None,
        partition_class: type[Partition],
        updaters: Mapping[str, Updater] | None,
    ) -> None:
        used = [name for name in names or () if name is not None]
        if len({name for name in used if isinstance(name, str | int)}) < len(used):
            raise FormatError(f"The label names of {source} are not distinct texts or numbers.")
        self._source = source
        self._names = names and [i if name is None else name for i, name in enumerate(names)]
        self._class, self._updaters = partition_class, updaters
        live = gerrychain.Graph.from_networkx(to_networkx(graph))
        converted = live.convert_from_nx_to_rx()
        converted.get_rx_graph().attrs = dict(graph.attributes)  # which converting drops
        self._graph = FrozenGraph(converted)

    def partitions(
        self, samples: Iterable[tuple[int, Labels]], run_starts: Container[int]
    ) -> Iterator[Partition]:
        partition = None
        before, next_index = np.empty(0, np.uint16), 0
        for index, plan in samples:
            if partition is None or index != next_index or index in run_starts:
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
