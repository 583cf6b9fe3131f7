"""The geometry of an sf table, as well-known binary."""

import struct
from collections.abc import Iterator

import numpy as np

from twodelta._formats.r.r_data import RValue
from twodelta._graph.ids import as_text
from twodelta._model.shapes import PlainShapes

_OF_AREAS = "sfc_POLYGON", "sfc_MULTIPOLYGON", "sfc_GEOMETRY", "sfc_GEOMETRYCOLLECTION"
_WITHOUT_AREA = "POINT", "MULTIPOINT", "LINESTRING", "MULTILINESTRING"
_START = struct.Struct("<BII")  # little-endian, the type, and the number of rings or parts
_POLYGON, _MULTIPOLYGON = 3, 6


def geometry_in(table: RValue) -> RValue | None:
    """Its active column, unless that is of points or lines."""
    for heading in table.texts_in("sf_column"):
        column = table.columns().get(heading or "")
        if column is not None and any(map(column.inherits, _OF_AREAS)):
            return column
    return None


def as_plain(geometry: RValue) -> PlainShapes:
    return PlainShapes(list(map(_as_wkb, geometry.items())), _crs_of(geometry))


def _crs_of(geometry: RValue) -> str | None:
    """Before version 0.9, sf kept a code and a PROJ string in place of the WKT."""
    crs = geometry.attribute("crs")
    parts = {} if crs is None else crs.columns()
    for key in "wkt", "epsg", "proj4string":
        values = parts[key].values("replace") if key in parts and parts[key].is_atomic else []
        if values and values[0]:
            return f"EPSG:{as_text(values[0])}" if key == "epsg" else str(values[0])
    return None


def _as_wkb(shape: RValue) -> bytes | None:
    """None if it is damaged."""
    try:
        polygons = [
            _START.pack(1, _POLYGON, len(rings)) + b"".join(map(_ring, rings))
            for rings in _polygons_in(shape)
        ]
    except ValueError:
        return None
    if shape.inherits("POLYGON"):
        return polygons[0]
    return _START.pack(1, _MULTIPOLYGON, len(polygons)) + b"".join(polygons)


def _polygons_in(shape: RValue) -> Iterator[list[RValue]]:
    """The rings of each. A collection's points and lines have no area, and are passed over."""
    for part in shape.items() if shape.inherits("GEOMETRYCOLLECTION") else [shape]:
        if part.inherits("POLYGON"):
            yield part.items()
        elif part.inherits("MULTIPOLYGON"):
            yield from (polygon.items() for polygon in part.items())
        elif not any(map(part.inherits, _WITHOUT_AREA)):
            raise ValueError("it is curved, or no shape")


def _ring(matrix: RValue) -> bytes:
    """R has all the x, then all the y, then any heights."""
    dimensions = matrix.attribute("dim")
    shape = dimensions.values() if dimensions and dimensions.type == "INT" else []
    if not matrix.is_numeric or len(shape) != 2 or None in shape:
        raise ValueError("it is no matrix of numbers")
    n_points, n_axes = shape
    if n_axes < 2 or n_points * n_axes != len(matrix):
        raise ValueError("it has no x and y for each point")
    axes = np.ma.filled(matrix.numbers().astype("<f8"), np.nan).reshape(n_axes, n_points)
    return struct.pack("<I", n_points) + axes[:2].T.tobytes()
