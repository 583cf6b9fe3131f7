"""A chain's graph, made fit to be stored or to stand in for a stored one."""

import dataclasses

from twodelta._graph.attribute_table import AttributeTable, Record
from twodelta._graph.dual import DualGraph

_SCRATCH = "random_weight"


def fit_to_store(graph: DualGraph) -> DualGraph:
    """A graph made from a shapefile has shapes, which JSON cannot hold. And ReCom leaves the
    weights of its last spanning tree on the edges, which would set two runs' graphs apart."""
    if "geometry" in graph.columns:
        nodes = [_without_shape(node) for node in graph.nodes.records()]
        graph = dataclasses.replace(graph, nodes=AttributeTable.of_records(nodes))
    return graph.without_columns(edges=[_SCRATCH])


def _without_shape(node: Record) -> Record:
    if not hasattr(node.get("geometry"), "__geo_interface__"):
        return node
    return {name: value for name, value in node.items() if name != "geometry"}
