"""The check of order for shapes: against a graph's edges, or in place of them."""

from dataclasses import replace

import numpy as np

from twodelta._frames.memory import Labels
from twodelta._graph.dual import DualGraph
from twodelta._matching.nodes import Nodes
from twodelta._matching.order import FEWEST_NODES_CHECKED, count_cut_edges, is_scattered
from twodelta._model.shapes import GeoDataFrame, NodeShapes
from twodelta.errors import FormatError

_GIVE_IDS = "Give the shapes a column with the graph's ids."
_STORE_ANEW = "Convert the file, giving it the graph and shapes with ids in their place."


def lacks_edges(graph: DualGraph | None) -> bool:
    """So that it cannot be asked about order. Mere ids are kept as such a graph."""
    return graph is None or not len(graph.edges)


def _is_asked(nodes: Nodes) -> bool:
    graph = nodes.graph
    return len(graph) >= FEWEST_NODES_CHECKED and not lacks_edges(graph) and not nodes.node_order


def refuse_if_apart(
    frame: GeoDataFrame, name: str, nodes: Nodes, how: str, remedy: str = _GIVE_IDS
) -> None:
    """For a row for each node: neighbours' shapes lie together."""
    if not _is_asked(nodes):
        return
    one, other = frame.geometry.bounds.to_numpy()[nodes.graph.edges.T]
    # A gap between shapes that are drawn a little small is far less than their size.
    margin = np.minimum(one[:, 2:] - one[:, :2], other[:, 2:] - other[:, :2]) / 2
    gaps = np.maximum(one[:, :2] - other[:, 2:], other[:, :2] - one[:, 2:])
    share_apart = (gaps > margin).any(axis=1).mean()
    if share_apart > 0.5:
        raise FormatError(
            f"The rows of {name} seem not to be the graph's nodes: {how}, {share_apart:.0%} of "
            "its edges join shapes that lie apart.",
            remedy=f"{remedy} If they are right as they are, state that with `node_order='file'`.",
        )


def refuse_stored_if_apart(shapes: NodeShapes, nodes: Nodes) -> None:
    """For those of a file that had no edges to check them by, and is now given some."""
    if _is_asked(nodes):  # or else they need not be read
        shapes.require_length(len(nodes.graph))
        name = f"the shapes in {shapes.name}"
        refuse_if_apart(shapes.frame, name, nodes, "by position", _STORE_ANEW)


def checked_on_use(shapes: NodeShapes, nodes: Nodes) -> NodeShapes:
    """Likewise, but a call that leaves them alone or replaces them is not refused."""

    def checked() -> NodeShapes:
        refuse_stored_if_apart(shapes, nodes)
        return shapes

    return NodeShapes(shapes.name, lambda: checked().frame, shapes.notes, lambda: checked().stored)


def refuse_scattered_on(
    shapes: NodeShapes,
    name: str,
    plan: Labels | None,
    unassigned: int | None,
    graph: DualGraph | None,
    node_order: str | None,
) -> None:
    """Where there are no edges to ask, the shapes stand in. A wrong length is refused elsewhere."""
    if plan is None or len(plan) < FEWEST_NODES_CHECKED or node_order or not lacks_edges(graph):
        return
    if len(plan) != len(shapes):
        return
    near = replace(DualGraph.of_ids(range(len(plan))), edges=shapes.near_pairs)
    if is_scattered(plan, near, unassigned):
        raise FormatError(
            f"The nodes of {name} seem to be in another order than the shapes: "
            f"{count_cut_edges(plan, near):,} of {len(near.edges):,} pairs of neighbours are in "
            "different districts.",
            remedy="To join the shapes on id, give the plans' graph as `graph=`. If the districts "
            "do lie in many pieces, state the order with `node_order='file'`.",
        )
