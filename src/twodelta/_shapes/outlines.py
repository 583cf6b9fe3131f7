"""What scores and maps need of the nodes' polygons: as arrays, or joined into larger ones."""

from typing import Any

import geopandas
import numpy as np
import shapely
from numpy.typing import NDArray

from twodelta._model.shapes import GeoDataFrame
from twodelta._shapes.mending import Polygons, all_valid


def areas_of(polygons: Polygons) -> NDArray[np.float64]:
    return np.asarray(shapely.area(polygons))


def hull_points(polygons: Polygons) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Where each one's start, and the corners of all their convex hulls."""
    hulls = shapely.convex_hull(polygons)
    points, counts = shapely.get_coordinates(hulls), shapely.get_num_coordinates(hulls)
    ends = counts.cumsum(dtype=np.int64)
    is_closed = counts > 3  # by its first point again; a shape that has shrunk to a line is not
    starts = np.concatenate([[0], ends - is_closed.cumsum()])
    return starts, np.delete(points, ends[is_closed] - 1, axis=0)


def ring_points(polygons: Polygons) -> tuple[NDArray[Any], ...]:
    """The points of all rings, where each ring starts, and the first ring of each shape.

    Outer rings run anticlockwise and holes clockwise.
    """
    parts, owners = shapely.get_parts(shapely.orient_polygons(polygons), return_index=True)
    rings, parts_of_rings = shapely.get_rings(parts, return_index=True)
    counts = shapely.get_num_coordinates(rings)
    owners, counts = owners[parts_of_rings][counts > 0], counts[counts > 0]
    starts = np.concatenate([[0], counts.cumsum(dtype=np.int64)])
    first_rings = owners.searchsorted(np.arange(len(polygons) + 1)).astype(np.int64)
    return shapely.get_coordinates(rings), starts, first_rings


def dissolved(polygons: Polygons, groups: NDArray[Any]) -> Polygons:
    """The union of each group's, in the sorted order of the groups."""
    order = np.argsort(groups, kind="stable")
    _, starts = np.unique(groups[order], return_index=True)
    unions = np.empty(len(starts), object)
    for index, members in enumerate(np.split(all_valid(polygons)[order], starts)[1:]):
        unions[index] = shapely.union_all(members)
    return unions


def frame_of(columns: dict[str, Any], crs: Any) -> GeoDataFrame:
    return geopandas.GeoDataFrame(columns, crs=crs)


def touching(polygons: Polygons) -> NDArray[np.int64]:
    """The pairs that meet, or that no eye could tell from meeting on a map of them all."""
    west, south, east, north = shapely.total_bounds(polygons)
    gap = 1e-4 * max(east - west, north - south)
    pairs = shapely.STRtree(polygons).query(polygons, "dwithin", gap).T
    return np.asarray(pairs[pairs[:, 0] < pairs[:, 1]], np.int64)


def lines_between(polygons: Polygons) -> list[NDArray[np.float64]]:
    """The points of their outlines, with each stretch once."""
    lines = shapely.line_merge(shapely.union_all(shapely.boundary(polygons)))
    return [shapely.get_coordinates(line) for line in shapely.get_parts(lines)]


def roomiest_spots(polygons: Polygons) -> NDArray[np.float64]:
    """The x, y and radius of about the largest circle in each."""
    radii = shapely.maximum_inscribed_circle(polygons, np.sqrt(shapely.area(polygons)) / 100)
    return np.column_stack([shapely.get_coordinates(radii)[::2], shapely.length(radii)])
