"""What a map that shows only a part of the shapes needs of them."""

from typing import Any, TypeAlias

import numpy as np
import shapely
from numpy.typing import NDArray

from twodelta._model.shapes import NodeShapes
from twodelta._shapes import outlines, projection
from twodelta._shapes.mending import Polygons, valid_polygon

Bounds: TypeAlias = tuple[float, float, float, float]  # west, south, east and north

_STEPS = 64  # along a side that a projection will bend
_OUTLINE_STEPS = 1000  # across a small picture of all the shapes


def rectangle(bounds: Bounds) -> Polygons:
    return np.array([shapely.box(*bounds)])


def bounds_of(polygons: Polygons) -> Bounds:
    west, south, east, north = shapely.total_bounds(polygons).tolist()
    return west, south, east, north


def meeting(polygons: Polygons, bounds: Bounds) -> NDArray[np.bool_]:
    """Which have some area within the bounds."""
    box = shapely.box(*bounds)
    return np.asarray(shapely.intersects(polygons, box) & ~shapely.touches(polygons, box))


def within(polygons: Polygons, bounds: Bounds) -> Polygons:
    """The part of each that lies there, for those that `meeting` finds."""
    parts = shapely.intersection(polygons, shapely.box(*bounds))
    return np.array([valid_polygon(each) for each in parts], object)


def box_on(flat: NodeShapes, box: Bounds, own: NodeShapes) -> Polygons:
    """A box in the coordinates of `own`, cut to their bounds, on the plane of `flat`."""
    cut = within(rectangle(box), bounds_of(own.polygons))
    sides = shapely.segmentize(cut, shapely.length(cut) / 4 / _STEPS)
    frame = outlines.frame_of({"geometry": sides}, own.frame.crs)
    return np.asarray(projection.projected(frame, flat.frame.crs, own.name).geometry)


def union_of(polygons: Polygons) -> Polygons:
    return outlines.dissolved(polygons, np.zeros(len(polygons)))


def rough_union_of(polygons: Polygons) -> Polygons:
    west, south, east, north = bounds_of(polygons)
    tolerance = max(east - west, north - south) / _OUTLINE_STEPS
    return np.asarray(shapely.simplify(union_of(polygons), tolerance))


def has_point(polygon: Any, x: float, y: float) -> bool:
    return bool(shapely.contains_xy(polygon, x, y))
