"""The public Graph."""

from collections.abc import Hashable
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._formats.carried_shapes import lend_shapes, with_shapes
from twodelta._formats.graphs import load_graph
from twodelta._graph.attribute_table import AttributeTable, Cells, LazyColumn
from twodelta._graph.dual import DualGraph, HasGraph, to_networkx
from twodelta._migrations import require_known_version
from twodelta._model.shapes import PlainShapes

_PICKLE_VERSION = 2  # 1 had no shapes


class Graph(HasGraph):
    """A dual graph, which does not change. Make one with `Graph.load`.

    Node i is position i of a plan. `graph[name]` is a node column as an array.
    """

    __module__ = "twodelta"  # which is what its pickles name

    def __init__(self, _graph: DualGraph) -> None:
        if not isinstance(_graph, DualGraph):
            raise TypeError("Make a Graph with Graph.load(source).")
        self._graph = _graph

    @classmethod
    def load(cls, source: object, *, crs: object = None) -> "Graph":
        """Take a NetworkX or GerryChain graph, NetworkX JSON in either layout, JSON from ids to
        their neighbours, R's .rds or .rda of a redist_map or a list of neighbours, or shapes.

        A file may be a path or binary file (plain, gzip, bzip2, xz or zip), and JSON may be parsed
        already. A bundle's or an archive's path gives its graph.

        In JSON of neighbours, OUT_OF_STATE is no node: its neighbours get a true `boundary_node`.
        Any lengths become `shared_perim` and `boundary_perim`.

        From R, any table or list with `adj` will do. Neighbours count from 0, or from 1 in an `nb`
        or an `sgbp`. The ids are a column such as GEOID20, or the list's names, or 0, 1, 2, ...

        Shapes, such as a shapefile or a GeoDataFrame, give a node for each row, an edge for each
        shared border, and GerryChain's columns of area and length. The graph carries them, as it
        does an R map's geometry, to be scored, drawn and stored.

        - `crs`: for shapes, the projection to measure them in; or the system that they are in, if
          they name none.
        """
        graph = load_graph(source, crs)
        return source if isinstance(source, Graph) else cls(graph)

    def __getstate__(self) -> dict[str, Any]:
        graph, shapes = self._graph, self._graph.shapes
        return {
            "version": _PICKLE_VERSION,
            "ids": graph.ids,
            "nodes": _plain_table(graph.nodes),
            "edges": graph.edges,
            "edge_data": _plain_table(graph.edge_data),
            "attributes": graph.attributes,
            "renumbering": graph.renumbering,
            "shapes": None
            if shapes is None
            else (PurePath(shapes.name).name, *shapes.read_plain()),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Releases 1.0 and 1.1 pickled an inner object, with a dict for each node and edge.
        if old_name := next((name for name in ("_parts", "_graph") if name in state), None):
            vars(self).update({name: state[name] for name in state if not name.startswith("_")})
            state = vars(state[old_name])
            nodes, edge_data = map(AttributeTable.of_records, (state["nodes"], state["edge_data"]))
        else:
            require_known_version("Graph", state["version"], _PICKLE_VERSION)
            nodes, edge_data = map(_table_from, (state["nodes"], state["edge_data"]))
        ids, edges, attributes = state["ids"], state["edges"], state["attributes"]
        edges.flags.writeable = False
        self._graph = DualGraph(ids, nodes, edges, edge_data, attributes, state.get("renumbering"))
        if state.get("shapes") is not None:
            name, *plain = state["shapes"]
            self._graph = with_shapes(self._graph, name, partial(PlainShapes, *plain))

    def __len__(self) -> int:
        return len(self._graph)

    __iter__ = None  # or Python would iterate by asking for the columns 0, 1, ...

    def __repr__(self) -> str:
        return f"<twodelta.Graph: {len(self):,} nodes, {len(self.edges):,} edges>"

    @property
    def n_nodes(self) -> int:
        """The same as `len(graph)`."""
        return len(self)

    @property
    def ids(self) -> tuple[Hashable, ...]:
        """Each node's id, as given. A JSON list comes back as a tuple."""
        return self._graph.ids

    @property
    def edges(self) -> NDArray[np.int64]:
        """Positions, not ids: shape (edges, 2), each edge once, the lower position first."""
        return self._graph.edges

    @property
    def columns(self) -> tuple[str, ...]:
        """The names of the attributes that any node has."""
        return self._graph.columns

    @property
    def edge_columns(self) -> tuple[str, ...]:
        """The names of the attributes that any edge has."""
        return self._graph.edge_columns

    def __contains__(self, column: object) -> bool:
        return column in self.columns

    def __getitem__(self, column: str) -> NDArray[Any]:
        """int64, bool or text where every node has one; float64, with NaN for a gap, for other
        numbers; otherwise objects, with None for a gap."""
        return self._graph.column(column)

    def edge_column(self, column: str) -> NDArray[Any]:
        """An attribute of `edges`, typed as node columns are."""
        return self._graph.edge_column(column)

    def to_networkx(self) -> Any:
        """A new networkx.Graph with the same ids, order and attributes.

        Any shapes are its `geometry`, where GerryChain and `record` find them.
        """
        network = to_networkx(self._graph)
        lend_shapes(self._graph, network)
        return network


def _plain_table(table: AttributeTable) -> dict[str, Any]:
    columns = {name: tuple(column.cells_once()) for name, column in table.columns.items()}
    return {"n_rows": table.n_rows, "columns": columns, "layouts": table.layouts}


def _table_from(plain: dict[str, Any]) -> AttributeTable:
    columns = {name: LazyColumn.of(Cells(*cells)) for name, cells in plain["columns"].items()}
    return AttributeTable(plain["n_rows"], columns, plain["layouts"])
