"""Shapes in degrees that cross the 180th meridian: made whole there, or cut there."""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from twodelta._shapes.mending import Polygons, all_valid, valid_polygon

_ROUNDING = 1e-9  # degrees: what a projection and its inverse may add to a longitude


def _beside(west: float, longitudes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The same meridians, each within half a turn of `west`."""
    return longitudes - 360 * np.round((longitudes - west) / 360)


def is_split(polygons: Polygons) -> bool:
    """Whether they lie together on the globe, but at both ends of their range of longitudes."""
    west, _, east, _ = shapely.total_bounds(polygons)
    if east - west <= 180:
        return False
    return bool(np.ptp(_beside(west, shapely.get_coordinates(polygons)[:, 0])) < 180)


def joined(polygons: Polygons) -> Polygons:
    """With longitudes that run on past the end of their range, and no seam within a shape."""
    if not is_split(polygons):
        return polygons
    west = shapely.total_bounds(polygons)[0]
    moved = shapely.transform(polygons, lambda x, y: (_beside(west, x), y), interleaved=False)
    for index in np.flatnonzero(~shapely.is_valid(moved)):
        moved[index] = shapely.union_all(all_valid(shapely.get_parts(moved[index])))
    return np.asarray(moved)


def cut(polygons: Polygons) -> Polygons:
    """With longitudes from -180 to 180, and in parts where they would pass those."""
    polygons = polygons.copy()
    for index, (west, _, east, _) in enumerate(shapely.bounds(polygons)):
        if west < -180 or east > 180 or east - west > 180:
            [whole] = joined(polygons[index : index + 1])
            polygons[index] = _in_one_turn(whole)
    return polygons


def _in_one_turn(shape: Any) -> Any:
    def onto_the_meridian(x: Any, y: Any) -> Any:
        return np.where(abs(abs(x) - 180) < _ROUNDING, np.sign(x) * 180, x), y

    shape = valid_polygon(shapely.transform(shape, onto_the_meridian, interleaved=False))
    pieces = [
        shapely.affinity.translate(shape & shapely.box(turn - 180, -90, turn + 180, 90), -turn)
        for turn in (-360, 0, 360)
    ]
    parts = shapely.get_parts(pieces)
    return shapely.union_all(parts[shapely.area(parts) > 0])
