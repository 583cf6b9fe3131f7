"""Which plane shapes are put on: to be measured, to be drawn, or to be kept."""

from typing import Any

from twodelta._model.shapes import NodeShapes
from twodelta._shapes import antimeridian, projection
from twodelta._shapes.projection import name_of_crs
from twodelta._shapes.tiling import tiled
from twodelta.errors import FormatError, OptionError

# Alaska's own Albers system is off by 2.7% at Point Barrow, and Web Mercator by 3.3% in Guam.
_MOST_DISTORTION = 0.03


def to_measure(tiles: NodeShapes, crs: Any) -> NodeShapes:
    """Shapes that tile, on a plane that is true to the map: `crs`, their own, or else ours."""
    own = tiles.frame.crs
    if not own.is_geographic and not own.is_projected:
        raise FormatError(
            f"The system of {tiles.name} is {own.name!r} ({own.type_name}), which is neither "
            "degrees nor a projection.",
            remedy="Give it the right one, with set_crs(..., allow_override=True) in GeoPandas.",
        )
    flat = in_chosen_projection(tiles, crs)
    if flat.frame.crs.is_geographic:
        return _on_equal_area(flat, "degrees")
    distortion = projection.distortion(flat.frame)
    if distortion <= _MOST_DISTORTION:
        return flat
    fault = f"{name_of_crs(flat.frame.crs)}, which distorts lengths here by {distortion:.1%}"
    ours = _on_equal_area(tiles, f"coordinates in {fault},")
    if distortion <= 2 * projection.distortion(ours.frame):  # no plane is true to a continent
        return flat
    if flat.frame.crs != own:
        raise OptionError(
            f"The shapes in {tiles.name} are not measured in {fault}.",
            remedy="Leave out `crs=`, or give a projection that is made for this map.",
        )
    return ours


def to_draw(shapes: NodeShapes, crs: Any) -> NodeShapes:
    """In any projection that is asked for. Otherwise as they are, unless that is in degrees."""
    shapes = in_chosen_projection(_tiled_if_possible(shapes), crs)
    return _on_equal_area(shapes, "degrees") if shapes.frame.crs.is_geographic else shapes


def to_store(shapes: NodeShapes, crs: Any) -> NodeShapes:
    """Untouched, unless `crs` is a projection."""
    if crs is None or crs.is_geographic:
        return shapes
    return in_chosen_projection(_tiled_if_possible(shapes), crs)


def in_chosen_projection(tiles: NodeShapes, crs: Any) -> NodeShapes:
    """As they are, unless `crs` is a projection."""
    if crs is None or crs.is_geographic:
        return tiles
    if tiles.frame.crs.is_projected and tiles.frame.crs != crs:
        degrees = _in_degrees(tiles)
        if antimeridian.is_split(degrees.polygons):  # their own projection may have a seam there
            tiles = _tiled_if_possible(degrees)
    return _moved(tiles, crs)


def _tiled_if_possible(shapes: NodeShapes) -> NodeShapes:
    """Overlaps do no harm until the shapes are measured, and a map helps to find them."""
    try:
        return tiled(shapes)
    except FormatError:
        return shapes


def _on_equal_area(tiles: NodeShapes, what: str) -> NodeShapes:
    if not tiles.frame.crs.is_geographic:
        tiles = _in_degrees(tiles)
        if antimeridian.is_split(tiles.polygons):  # Mercator's has a seam there
            tiles = tiled(tiles)
    crs = projection.equal_area_for(tiles.frame)
    note = f"{what} were projected to the equal-area system '{name_of_crs(crs)}'"
    return _moved(tiles, crs, note)


def _in_degrees(shapes: NodeShapes) -> NodeShapes:
    return _moved(shapes, shapes.frame.crs.geodetic_crs)


def _moved(shapes: NodeShapes, crs: Any, *notes: str) -> NodeShapes:
    return shapes.changed(projection.projected(shapes.frame, crs, shapes.name), *notes)
