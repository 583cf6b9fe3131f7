"""The shapes that a graph carries. They need no extra, and are not parsed, until they are used."""

import contextlib
import dataclasses
import json
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

from twodelta._graph.dual import DualGraph
from twodelta._graph.ids import as_texts
from twodelta._model.shapes import GeoDataFrame, NodeShapes, PlainShapes
from twodelta.errors import FormatError

_LENT = "twodelta"  # among the attrs of a GeoSeries: JSON of the shapes' name and its rows' ids


class CarriedShapes(NodeShapes):
    """`read_plain` never fails, so that a graph can be pickled whatever its shapes are like."""

    def __init__(
        self, name: str, ids: Sequence[Hashable], read_plain: Callable[[], PlainShapes]
    ) -> None:
        super().__init__(name, partial(_parsed, name, ids, read_plain))
        self._ids, self.read_plain = ids, read_plain

    def __reduce__(self) -> tuple[Any, ...]:
        """For a cluster's workers, which are spared R's objects and any parsed frame."""
        return type(self), (self.name, self._ids, partial(PlainShapes, *self.read_plain()))


def _parsed(
    name: str, ids: Sequence[Hashable], read_plain: Callable[[], PlainShapes]
) -> GeoDataFrame:
    from twodelta._shapes.files import frame_from
    from twodelta._shapes.joining import shapes_of_nodes

    shapes = shapes_of_nodes(frame_from(read_plain(), name), name, None, ids=ids)
    shapes.warn_of_notes()
    return shapes.frame


def with_shapes(graph: DualGraph, name: str, read_plain: Callable[[], PlainShapes]) -> DualGraph:
    return dataclasses.replace(graph, shapes=CarriedShapes(name, graph.ids, read_plain))


def lend_shapes(graph: DualGraph, network: Any) -> None:
    """As the `geometry` of its NetworkX graph, which alone GerryChain hands on to a Partition."""
    if graph.shapes is not None:
        with contextlib.suppress(ImportError, FormatError):  # a sampler can do without
            # GerryChain looks a node's shape up by its position, and pandas would copy a list.
            network.geometry = graph.shapes.frame.geometry.reset_index(drop=True)
            ids = as_texts(graph.ids)
            network.geometry.attrs[_LENT] = json.dumps([graph.shapes.name, ids])


def with_shapes_of_live(graph: DualGraph, live: object) -> DualGraph:
    """With any that were lent to it, unless nodes have since been dropped, merged or renamed."""
    geometry: Any = getattr(live, "geometry", None)
    lent = getattr(geometry, "attrs", {}).get(_LENT)
    if lent is None:
        return graph
    (name, ids), own = json.loads(lent), as_texts(graph.ids)
    rows = {id_: row for row, id_ in enumerate(ids)}
    if rows.keys() != set(own) or sorted(geometry.index) != list(range(len(own))):
        return graph
    in_order = geometry.loc[[rows[id_] for id_ in own]]
    return with_shapes(graph, name, partial(PlainShapes.of, in_order))
