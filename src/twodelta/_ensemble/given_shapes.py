"""Shapes as callers give them: a GeoDataFrame, a file of shapes, or a bundle that has some."""

import contextlib
import os
from typing import Any

from twodelta._containers.stream import OnTear
from twodelta._formats.options import ReadOptions
from twodelta._io.location import Location
from twodelta._matching.nodes import match_nodes
from twodelta._matching.shape_order import refuse_stored_if_apart
from twodelta._model.annotations import Annotations
from twodelta._model.shapes import NodeShapes
from twodelta._store import containers
from twodelta._store.store import HasStore, Store, store_of
from twodelta.errors import FormatError


def is_container(source: object) -> bool:
    """Whether it is the path of one that could hold shapes."""
    if not isinstance(source, str | os.PathLike) or not os.path.isfile(source):
        return False
    with contextlib.closing(Location(source)) as location:
        return "shapes" in containers.by_content(location).holds


def kinds_stored_in(source: Any) -> set[str]:
    """The kinds of annotations of a reader, or of a container's path. Anything else has none."""
    if isinstance(source, HasStore):
        return store_of(source).annotations.kinds()
    if not is_container(source):
        return set()
    with Store(Location(source), OnTear.IGNORE) as store:  # whoever reads it reports any damage
        return store.annotations.kinds()


def has_shapes(source: object) -> bool:
    """Whether it is the path of a container that does."""
    return is_container(source) and "shapes" in kinds_stored_in(source)


def given_shapes(source: Any, options: ReadOptions, crs: object) -> NodeShapes:
    """In the order of the options' graph, if they have one."""
    from twodelta._shapes.files import read_shapes
    from twodelta._shapes.joining import shapes_of_nodes
    from twodelta._shapes.projection import parse_crs

    crs, nodes = parse_crs(crs), options.nodes
    if not is_container(source):
        frame, name = read_shapes(source)
        return shapes_of_nodes(frame, name, nodes, id_column=options.id_column, crs=crs)
    with Store.open(source) as store:
        name, own = store.name, store.annotations
        if own.shapes is None:
            raise FormatError(f"{name} is {store.container.title} without shapes.")
        frame = own.shapes.with_ids(own.ids)
        if nodes is None:
            return shapes_of_nodes(frame, name, None, crs=crs, ids=own.ids)
        if own.ids is None:
            own.shapes.require_length(len(nodes.graph))
            refuse_stored_if_apart(own.shapes, nodes)
            return shapes_of_nodes(frame, name, None, crs=crs, ids=own.ids)
        if own.graph is None:
            return shapes_of_nodes(frame, name, nodes, id_column="id", crs=crs)
        if own.graph.renumbering is not None or nodes.graph.renumbering is not None:
            # Equal ids then prove nothing, so the two graphs have to settle it.
            return own.shapes.reordered(match_nodes(nodes, name, own.graph))
        if own.graph.has_shape_of(nodes.graph):
            return shapes_of_nodes(frame, name, None, crs=crs, ids=own.ids)
    return shapes_of_nodes(frame, name, nodes, id_column=options.id_column, crs=crs)


def shapes_to_store(
    source: Any, crs: object, options: ReadOptions, ensemble: Annotations
) -> Annotations:
    """They keep their own coordinates, unless `crs` is a projection."""
    from twodelta._shapes.placing import to_store
    from twodelta._shapes.projection import parse_crs

    shapes = given_shapes(source, options.beside(ensemble), crs)
    shapes.require_length(len(ensemble.ids or ()))
    shapes = to_store(shapes, parse_crs(crs))
    shapes.warn_of_notes()
    return Annotations(shapes=shapes)


def measurable(shapes: NodeShapes, crs: object) -> NodeShapes:
    """They tile, on a plane that is true to the map. One warning says all that was done to them."""
    from twodelta._shapes.placing import to_measure
    from twodelta._shapes.projection import parse_crs
    from twodelta._shapes.tiling import tiled

    flat = to_measure(tiled(shapes), parse_crs(crs))
    flat.warn_of_notes()
    return flat
