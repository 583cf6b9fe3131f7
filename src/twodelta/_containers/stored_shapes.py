"""Shapes as an asset. Copying it from file to file needs no extra, unless the nodes move."""

from collections.abc import Mapping

from twodelta._containers.order_marks import lost_order_error, marks_of_order, order_since
from twodelta._matching.nodes import Nodes
from twodelta._model.annotations import Annotations
from twodelta._model.assets import SHAPES, Asset
from twodelta._model.shapes import GeoDataFrame, NodeShapes


def shapes_asset(annotations: Annotations) -> Asset:
    """The annotations have the graph and the permutation map that are stored with them."""
    shapes, marks = annotations.shapes, marks_of_order(annotations)
    assert shapes is not None
    if shapes.stored is None or shapes.stored[1] != marks:
        from twodelta._shapes import geoparquet

        content = geoparquet.encode(shapes.with_ids(annotations.ids), marks)
        shapes.stored = Asset.of(SHAPES, content, compress=False), marks
    return shapes.stored[0]


def shapes_in(assets: Mapping[str, Asset], others: Annotations, file_name: str) -> NodeShapes:
    """In the node order of the file, whose other annotations are given."""

    def read_stored() -> tuple[Asset, object]:
        return assets[SHAPES], marks_of_order(others, file_name)

    def load() -> GeoDataFrame:
        from twodelta._shapes import geoparquet
        from twodelta._shapes.tidying import shapes_of_nodes

        frame, marks = geoparquet.decode(assets[SHAPES].content(file_name), file_name)
        if not isinstance(marks, dict):  # another program's GeoParquet was added under this name
            nodes = None if others.graph is None else Nodes(others.graph)
            return shapes_of_nodes(frame, file_name, nodes).frame
        order = order_since(marks, len(frame), others, file_name)
        if order is None:
            raise lost_order_error(f"The shapes of {file_name}", SHAPES)
        return shapes_of_nodes(frame.iloc[order], file_name, None).frame

    return NodeShapes(file_name, load, read_stored=read_stored)
