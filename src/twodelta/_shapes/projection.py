"""Coordinate systems: knowing that of some shapes, how true it is, and moving to another."""

from typing import Any

import numpy as np
import pyproj
import shapely

from twodelta._model.shapes import GeoDataFrame
from twodelta._shapes import antimeridian
from twodelta._shapes.mending import with_polygons
from twodelta.errors import FormatError, OptionError

_CELLS = 64  # across the map, in each of which its scale is measured
_STEP = 100  # metres


def parse_crs(given: object) -> Any:
    """None stays None."""
    if given is None:
        return None
    try:
        crs = pyproj.CRS.from_user_input(given)
    except pyproj.exceptions.CRSError:
        raise OptionError(
            f"crs is a coordinate system such as 'EPSG:5070', not {given!r:.100}."
        ) from None
    if not crs.is_geographic and not crs.is_projected:
        raise OptionError(
            f"crs is {crs.name!r} ({crs.type_name}), which is neither degrees nor a projection "
            "such as 'EPSG:5070'."
        )
    return crs


def name_of_crs(crs: Any) -> str:
    """As crs= takes it, if there is a short way."""
    if len(crs.srs) < 120:
        return str(crs.srs.removesuffix(" +type=crs"))
    code = crs.to_json_dict().get("id")
    return f"{code['authority']}:{code['code']}" if code else str(crs.name)


def _could_be_degrees(frame: GeoDataFrame) -> bool:
    west, south, east, north = frame.total_bounds
    return bool(west >= -360 and east <= 360 and south >= -90 and north <= 90)


def with_known_crs(frame: GeoDataFrame, name: str, crs: Any) -> GeoDataFrame:
    """Shapes that do not say theirs are taken to be in `crs`."""
    if frame.crs is None or frame.crs.name.startswith("Undefined "):  # as a GeoPackage has it
        if crs is None:
            hint = "; these look like degrees, as in EPSG:4269" if _could_be_degrees(frame) else ""
            raise FormatError(
                f"There is no known projection (CRS) for {name}. A shapefile has it in its .prj.",
                remedy=f"Say which the coordinates are in with `crs=`{hint}.",
            )
        if not crs.is_geographic and _could_be_degrees(frame):
            raise FormatError(
                f"There is no known projection (CRS) for {name}, and its coordinates look like "
                f"degrees, not like those of {name_of_crs(crs)}.",
                remedy="If they are degrees, say so with `crs='EPSG:4269'`. Or give the shapes "
                "their system, with set_crs in GeoPandas.",
            )
        frame = frame.set_crs(crs, allow_override=True)
    if frame.crs.is_geographic and not _could_be_degrees(frame):
        raise FormatError(
            f"The coordinates in {name} are not degrees, though its projection (CRS) is "
            f"{frame.crs.name}, as GeoJSON's is by default.",
            remedy="Give it the right one, with set_crs(..., allow_override=True) in GeoPandas.",
        )
    return frame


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


def equal_area_for(frame: GeoDataFrame) -> Any:
    """Lambert's azimuthal one about the middle of a map in degrees. It bends shapes very little."""
    polygons = antimeridian.joined(np.asarray(frame.geometry))
    west, south, east, north = _as_degrees(frame.crs, shapely.total_bounds(polygons))
    longitude, latitude = ((west + east) / 2 + 180) % 360 - 180, (south + north) / 2
    return pyproj.CRS(f"+proj=laea +lat_0={latitude:.1f} +lon_0={longitude:.1f} +ellps=GRS80")


def _as_degrees(geographic: Any, angles: Any) -> Any:
    """A few systems count in grads."""
    return np.asarray(angles) * round(np.degrees(geographic.axis_info[0].unit_conversion_factor), 9)


def distortion(frame: GeoDataFrame) -> float:
    """The most that a length on a projected map differs from that on the ground, as a share of it.

    A point that is nowhere on the globe has no length on the ground to differ from.
    """
    crs, (x, y) = frame.crs, _spots_on(frame)
    step = _STEP / crs.axis_info[0].unit_conversion_factor
    inverse = pyproj.Transformer.from_crs(crs, crs.geodetic_crs, always_xy=True)
    here, *ends = (
        _as_degrees(crs.geodetic_crs, inverse.transform(x + across, y + up))
        for across, up in [(0, 0), (step, 0), (0, step)]
    )
    on_ground = []
    for end in ends:
        bearing, _, length = crs.get_geod().inv(*here, *end)
        on_ground.append(
            [length * np.sin(np.radians(bearing)), length * np.cos(np.radians(bearing))]
        )
    steps = np.transpose(on_ground)
    steps = steps[np.isfinite(steps).all(axis=(1, 2)) & steps.any(axis=(1, 2))]
    with np.errstate(divide="ignore"):
        scales = _STEP / np.linalg.svd(steps, compute_uv=False)  # the axes of Tissot's ellipse
    return float(np.abs(scales - 1).max(initial=0))


def _spots_on(frame: GeoDataFrame) -> Any:
    """The x and the y of each crossing of a grid that is the nearest to some shape's point."""
    points = shapely.get_coordinates(np.asarray(frame.geometry))
    bounds = frame.total_bounds
    corner, extent = bounds[:2], (bounds[2:] - bounds[:2]).max()
    is_used = np.zeros((_CELLS + 1, _CELLS + 1), bool)
    across, up = (np.rint((points[:, i] - corner[i]) / extent * _CELLS) for i in (0, 1))
    is_used.ravel()[(across * (_CELLS + 1) + up).astype(np.intp)] = True
    return (corner + np.argwhere(is_used) / _CELLS * extent).T
