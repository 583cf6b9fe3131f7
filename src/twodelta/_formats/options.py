"""How to read a source: the caller's options, checked before it is opened."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from twodelta._containers.encoding import checked_threads
from twodelta._formats.graphs import load_graph
from twodelta._graph.dual import DualGraph
from twodelta._matching.labels import parse_unassigned
from twodelta._matching.nodes import Nodes, parse_key, parse_node_order
from twodelta._model.annotations import Annotations
from twodelta._model.permutation import have_moved


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    format: str | None = None
    graph: DualGraph | None = None
    node_order: str | None = None
    key: tuple[str, ...] = ()
    id_column: str | None = None
    district_column: str | None = None
    unassigned: int | None = None
    recover: bool = False
    threads: int = 1
    reordered_in: str | None = None  # see Nodes
    graph_name: str | None = None  # its path or its type, for a table's record
    last_graph: DualGraph | None = None  # the own graph of the source before, which may come again

    @classmethod
    def parse(
        cls,
        format: str | None,
        graph: object,
        node_order: str | None,
        key: str | Sequence[str] | None,
        id_column: str | None,
        district_column: str | None,
        unassigned: int | None,
        recover: bool,
        threads: int | None = None,
        *,
        crs: object = None,
    ) -> Self:
        """From the arguments of a public call, where None stands for one that is left out."""
        for heading in id_column, district_column:
            if not isinstance(heading, str | None):
                raise TypeError(f"A column is named by its heading, not by {heading!r:.60}.")
        return cls(
            format=str(format).lower() if format else None,
            node_order=parse_node_order(node_order),
            key=parse_key(key),
            id_column=id_column,
            district_column=district_column,
            unassigned=parse_unassigned(unassigned),
            recover=bool(recover),
            threads=checked_threads(threads),
            graph_name=None if graph is None else _name_of(graph),
            # Last, since it can take seconds.
            graph=None if graph is None else load_graph(graph, crs_of_call=crs),
        )

    @property
    def nodes(self) -> Nodes | None:
        if self.graph is None:
            return None
        return Nodes(self.graph, self.key, self.node_order, self.reordered_in)

    def beside(self, plans: Annotations) -> Self:
        """For whatever is to be put in the node order of these plans."""
        graph = plans.graph
        if graph is None and plans.ids is not None:
            graph = DualGraph.of_ids(plans.ids)
        # A graph that the caller gave says which order bare positions have.
        is_moved = self.graph is None and have_moved(plans.assets, plans.source)
        return replace(
            self, graph=graph, reordered_in=plans.source if is_moved else self.reordered_in
        )


def _name_of(graph: object) -> str:
    return (
        os.fsdecode(graph) if isinstance(graph, str | os.PathLike) else f"<{type(graph).__name__}>"
    )
