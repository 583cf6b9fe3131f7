"""Making each shape a valid polygon or multipolygon, or saying why it cannot be."""

import re
from typing import Any, TypeAlias

import geopandas
import numpy as np
import shapely
from numpy.typing import NDArray

from twodelta._model.shapes import GeoDataFrame, describe_row
from twodelta.errors import FormatError

Polygons: TypeAlias = NDArray[Any]

_POLYGONS = shapely.GeometryType.POLYGON, shapely.GeometryType.MULTIPOLYGON
# Far past the Earth in any unit, and far short of where areas would overflow.
_LARGEST_COORDINATE = 1e15
_LEAST_EXTENT = 1e-15  # likewise, for where they would underflow
_CURVED = re.compile("CURVE|CIRCULAR|SURFACE")


def mended(frame: GeoDataFrame, name: str) -> tuple[GeoDataFrame, list[str]]:
    """Also gives notes for the user."""

    def refuse(is_bad: NDArray[np.bool_], what: str) -> None:
        if is_bad.any():
            raise FormatError(
                f"In {name}, the shape {what} for {is_bad.sum():,} of the {len(frame):,} nodes, "
                f"such as {describe_row(frame, int(is_bad.argmax()))}."
            )

    polygons = np.array(frame.geometry)
    refuse(shapely.is_missing(polygons), "is missing")
    refuse(_have_curves(polygons), "has a curved part, which needs converting to straight lines,")
    refuse(shapely.is_empty(polygons), "is empty")
    refuse(shapely.get_dimensions(polygons) < 2, "is a point or a line, and no polygon,")
    is_invalid, bounds = ~shapely.is_valid(polygons), shapely.bounds(polygons)
    is_far = _are_off_the_map(polygons, bounds, is_invalid)
    refuse(is_far, "has a coordinate that is no finite number, or is past the limit of 10^15,")
    extents = (bounds[:, 2:] - bounds[:, :2]).max(axis=1)
    refuse(extents < _LEAST_EXTENT, "is smaller across than the limit of 10^-15")
    is_untidy = is_invalid | ~np.isin(shapely.get_type_id(polygons), _POLYGONS)
    if not is_untidy.any():
        return frame, []
    polygons[is_untidy] = [valid_polygon(each) for each in polygons[is_untidy]]
    refuse(shapely.is_empty(polygons), "is empty of any area")
    notes = []
    if is_invalid.any():
        first = describe_row(frame, int(is_invalid.argmax()))
        were = "shape was" if is_invalid.sum() == 1 else "shapes were"
        notes.append(f"{is_invalid.sum():,} invalid {were} mended, such as that of {first}")
    return with_polygons(frame, polygons, frame.crs), notes


def _have_curves(polygons: NDArray[Any]) -> NDArray[np.bool_]:
    """Shapely refuses a curve by itself, but lets in one that is inside a collection."""
    has_curves = np.zeros(len(polygons), bool)
    is_collection = shapely.get_type_id(polygons) == shapely.GeometryType.GEOMETRYCOLLECTION
    for index in np.flatnonzero(is_collection):
        has_curves[index] = bool(_CURVED.search(polygons[index].wkt))
    return has_curves


def _are_off_the_map(
    polygons: NDArray[Any], bounds: NDArray[Any], is_invalid: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """The bounds of an invalid shape may leave out a NaN, or a hole that lies outside it."""
    is_far: NDArray[np.bool_] = np.abs(bounds).max(axis=1) > _LARGEST_COORDINATE
    points, owners = shapely.get_coordinates(polygons[is_invalid], return_index=True)
    is_near = (np.abs(points) <= _LARGEST_COORDINATE).all(axis=1)
    is_far[np.flatnonzero(is_invalid)[owners[~is_near]]] = True
    return is_far


def valid_polygon(shape: Any) -> Any:
    """Without the lines and points that mending leaves of spikes."""
    parts = shapely.get_parts(shapely.get_parts(shapely.make_valid(shape)))
    return shapely.union_all(parts[shapely.get_dimensions(parts) == 2])


def all_valid(polygons: NDArray[Any]) -> NDArray[Any]:
    """For overlays: a projection can make a valid shape cross itself."""
    polygons = polygons.copy()
    for index in np.flatnonzero(~shapely.is_valid(polygons)):
        polygons[index] = valid_polygon(polygons[index])
    return polygons


def with_polygons(frame: GeoDataFrame, polygons: NDArray[Any], crs: Any) -> GeoDataFrame:
    column = geopandas.GeoSeries(polygons, frame.index, crs=crs, name=frame.active_geometry_name)
    return frame.set_crs(None, allow_override=True).set_geometry(column)
