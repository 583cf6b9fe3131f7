"""The dual graph: ids, edges and columns, in the node order of the plans."""

from twodelta._graph.graph import Graph

__all__ = ["Graph"]
