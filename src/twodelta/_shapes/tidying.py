"""From a table of shapes as a user has it, to one shape for each node."""

from typing import Any

from twodelta._matching.nodes import Nodes
from twodelta._model.shapes import GeoDataFrame, NodeShapes
from twodelta._shapes import projection
from twodelta._shapes.joining import rows_of_nodes
from twodelta._shapes.mending import mended
from twodelta.errors import FormatError


def shapes_of_nodes(
    frame: GeoDataFrame,
    name: str,
    nodes: Nodes | None,
    *,
    id_column: str | None = None,
    crs: Any = None,
) -> NodeShapes:
    """Without a graph, the rows are the nodes. `crs` is for a table that does not say its own."""
    if not len(frame):
        raise FormatError(f"There are no shapes in {name}.")
    notes: list[str] = []
    if nodes is not None:
        rows, notes = rows_of_nodes(frame, name, nodes, id_column)
        frame = frame.iloc[rows]

    def describe(position: int) -> str:
        return f"row {position:,}" if nodes is None else f"node {nodes.graph.ids[position]!r:.60}"

    frame, on_mending = mended(frame.reset_index(drop=True), name, describe)
    frame, on_crs = projection.with_known_crs(frame, name, crs)
    return NodeShapes(name, lambda: frame, notes + on_mending + on_crs)
