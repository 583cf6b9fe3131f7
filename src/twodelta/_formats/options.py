"""The options for reading a source, all checked before it is opened."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from twodelta._api.graph import load_graph
from twodelta._codecs.encoding import checked_threads
from twodelta._matching.nodes import Nodes
from twodelta._model import ids
from twodelta._model.annotations import Annotations
from twodelta._model.graph import DualGraph
from twodelta._model.labels import as_unassigned
from twodelta.errors import OptionError

NODE_ORDERS = "file", "sorted"


class ReadingOptions(TypedDict, total=False):
    """As a caller gives them. None stands for an option left out."""

    format: str | None
    graph: object
    node_order: str | None
    key: str | Sequence[str] | None
    id_column: str | None
    district_column: str | None
    unassigned: int | None
    recover: bool


@dataclass(frozen=True, kw_only=True)
class ReadSettings:
    """The same options, checked and with the graph loaded."""

    format: str | None = None
    graph: DualGraph | None = None
    graph_source: str | None = None  # the run that it was taken from, unless the caller gave it
    is_sorted: bool = False
    key: tuple[str, ...] = ()
    id_column: str | None = None
    district_column: str | None = None
    unassigned: int | None = None
    recover: bool = False
    threads: int = 1

    @property
    def nodes(self) -> Nodes | None:
        return None if self.graph is None else Nodes(self.graph, self.key)

    def following(self, first: Annotations, name: str) -> "ReadSettings":
        """For later sources, which are put in the node order of the first, called `name`."""
        graph = first.graph
        if graph is None and first.ids is not None:
            graph = DualGraph.of_ids(first.ids)
        return replace(self, graph=graph, graph_source=name)

    def rows_of_nodes(
        self, name: str, found: Sequence[Hashable], districts: Sequence[object]
    ) -> Sequence[int]:
        """Of a file's ids, those that the graph has or that have a district."""
        return ids.rows_that_count(name, found, districts, self.graph, self.key, self.unassigned)


def read_settings(options: Mapping[str, Any]) -> ReadSettings:
    """From those of `options` that are ReadingOptions, and `threads`."""
    order = options.get("node_order") or "file"
    if order not in NODE_ORDERS:
        raise OptionError(f"node_order must be 'file' or 'sorted', not {order!r}.")
    label = as_unassigned(options.get("unassigned"))
    for name in "id_column", "district_column":
        if not isinstance(options.get(name), str | None):
            raise TypeError(f"{name} is a column's heading, not {options[name]!r:.60}.")
    key = options.get("key") or ()
    graph = None if options.get("graph") is None else load_graph(options["graph"])
    if graph is None and (key or order == "sorted"):
        name = "key" if key else "node_order"
        raise OptionError(f"{name} refers to a graph.", remedy="Give one with `graph=`.")
    return ReadSettings(
        format=options.get("format"),
        graph=graph,
        is_sorted=order == "sorted",
        key=(key,) if isinstance(key, str) else tuple(key),
        id_column=options.get("id_column"),
        district_column=options.get("district_column"),
        unassigned=label,
        recover=bool(options.get("recover")),
        threads=checked_threads(options.get("threads")),
    )
