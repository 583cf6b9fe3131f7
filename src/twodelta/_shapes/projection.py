"""Coordinate systems: knowing that of some shapes, and finding one to measure them in."""

from typing import Any

import numpy as np
import pyproj
import shapely

from twodelta._model.shapes import GeoDataFrame, NodeShapes
from twodelta._shapes.mending import with_polygons
from twodelta.errors import FormatError, OptionError


def parse_crs(given: object) -> Any:
    """None stays None."""
    if given is None:
        return None
    try:
        return pyproj.CRS.from_user_input(given)
    except pyproj.exceptions.CRSError:
        raise OptionError(
            f"crs is a coordinate system such as 'EPSG:5070', not {given!r:.100}."
        ) from None


def name_of_crs(crs: Any) -> str:
    """As crs= takes it, if there is a short way."""
    if len(crs.srs) < 120:
        return str(crs.srs.removesuffix(" +type=crs"))
    code = crs.to_json_dict().get("id")
    return f"{code['authority']}:{code['code']}" if code else str(crs.name)


def _could_be_degrees(frame: GeoDataFrame) -> bool:
    west, south, east, north = frame.total_bounds
    return bool(west >= -360 and east <= 360 and south >= -90 and north <= 90)


def with_known_crs(frame: GeoDataFrame, name: str, crs: Any) -> tuple[GeoDataFrame, list[str]]:
    """Shapes that do not say theirs are taken to be in `crs`. Also gives notes for the user."""
    notes = []
    if frame.crs is None or frame.crs.name.startswith("Undefined "):  # as a GeoPackage has it
        if crs is None:
            hint = "; these look like degrees, as in EPSG:4269" if _could_be_degrees(frame) else ""
            raise FormatError(
                f"There is no known projection (CRS) for {name}. A shapefile has it in its .prj.",
                remedy=f"Say which the coordinates are in with `crs=`{hint}.",
            )
        if not crs.is_geographic and _could_be_degrees(frame):
            notes.append(
                f"the coordinates name no system and were taken to be in {name_of_crs(crs)}, "
                "though they could be degrees (if they are, give crs='EPSG:4269')"
            )
        frame = frame.set_crs(crs, allow_override=True)
    if frame.crs.is_geographic and not _could_be_degrees(frame):
        raise FormatError(
            f"The coordinates in {name} are not degrees, though its projection (CRS) is "
            f"{frame.crs.name}, as GeoJSON's is by default.",
            remedy="Give it the right one, with set_crs(..., allow_override=True) in GeoPandas.",
        )
    return frame, notes


def flattened(shapes: NodeShapes, crs: Any) -> NodeShapes:
    """In `crs` if that is a projection; or else as they are, unless that is in degrees."""
    notes = list(shapes.notes)
    if crs is None or crs.is_geographic:
        if not shapes.frame.crs.is_geographic:
            return shapes
        crs = _equal_area_for(shapes.frame)
        notes.append(f"degrees were projected to the equal-area system '{name_of_crs(crs)}'")
    frame = projected(shapes.frame, crs, shapes.name)
    return NodeShapes(shapes.name, lambda: frame, notes)


def in_chosen_projection(shapes: NodeShapes, given: object) -> NodeShapes:
    """As they are, unless crs= is a projection."""
    crs = parse_crs(given)
    return shapes if crs is None or crs.is_geographic else flattened(shapes, crs)


def projected(frame: GeoDataFrame, crs: Any, name: str) -> GeoDataFrame:
    if frame.crs == crs:
        return frame.set_crs(crs, allow_override=True)  # so that it is spelt alike too
    problem = f"The shapes in {name} cannot be projected to {name_of_crs(crs)}"
    try:
        transformer = pyproj.Transformer.from_crs(frame.crs, crs, always_xy=True)
    except pyproj.exceptions.ProjError:
        raise FormatError(f"{problem} from {frame.crs.name}.") from None

    def transform(x: Any, y: Any) -> Any:
        moved = transformer.transform(x, y)
        if not all(np.isfinite(each).all() for each in moved):
            raise FormatError(f"{problem}: some lie outside it.")
        return moved

    polygons = shapely.transform(np.asarray(frame.geometry), transform, interleaved=False)
    return with_polygons(frame, polygons, crs)


def _equal_area_for(frame: GeoDataFrame) -> Any:
    """Lambert's azimuthal one about the map's middle, which also bends shapes very little."""
    bounds = shapely.bounds(np.asarray(frame.geometry))
    longitudes, latitudes = bounds[:, 0::2], bounds[:, 1::2]
    if np.ptp(longitudes % 360) < np.ptp(longitudes) - 1:  # the map spans 180°, as Alaska's does
        longitudes = longitudes % 360
    longitude = ((longitudes.min() + longitudes.max()) / 2 + 180) % 360 - 180
    latitude = (latitudes.min() + latitudes.max()) / 2
    return pyproj.CRS(f"+proj=laea +lat_0={latitude:.1f} +lon_0={longitude:.1f} +ellps=GRS80")
