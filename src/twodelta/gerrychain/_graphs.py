"""A chain's graph, made fit to be stored or to stand in for a stored one."""

import dataclasses

import numpy as np

from twodelta._model.attribute_table import AttributeTable, Record
from twodelta._model.graph import DualGraph
from twodelta.errors import FormatError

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


def in_order_of(graph: DualGraph, model: DualGraph, whose: str) -> DualGraph:
    """`graph`, with its nodes matched by id to those of `model`."""
    if graph.ids == model.ids:
        return graph
    positions = {id_: i for i, id_ in enumerate(graph.ids)}
    in_only_one = positions.keys() ^ set(model.ids)
    if in_only_one:
        raise FormatError(
            f"graph= must have the node ids of {whose}, but only one of the two has "
            f"{min(in_only_one, key=repr)!r}."
        )
    return graph.reordered(np.array([positions[id_] for id_ in model.ids]))
