"""The kernels of shape: any polygons are refused or scored, and plain ones as Shapely scores them.

The first two bytes pick a scale and a corner. Each later byte is a point of a 16 by 16 grid, which
has many on one line or circle, and 255 ends a polygon. The plans put every set of nodes together.
"""

import itertools
import math
import warnings

import geopandas
import numpy as np
import pyproj
import shapely

import twodelta
import twodelta._shapes.joining
import twodelta._shapes.placing
import twodelta.scores._engine.shape_arrays
from twodelta import _core, scores

MOST_NODES = 5
SCALES = [1, 0.1, 1e-9, 1e-160, 5e-324, 1e13, 1e160, 1e307, math.inf]
CORNERS = [0, 2e6, -1e14, -1.7e308]
CRS = pyproj.CRS("EPSG:5070")
WANTED = {
    "reock": scores.Reock(),
    "hull": scores.ConvexHull(),
    "clipped": scores.ClippedConvexHull(),
    "people": scores.PopulationPolygon("pop"),
    "box": scores.BoundingBox(),
    "sides": scores.LengthWidth(),
}


def polygons_from(data: bytes, scale: float, corner: float) -> np.ndarray:
    rings = [ring for ring in data.split(b"\xff") if len(ring) > 2][:MOST_NODES]
    points = [np.column_stack(np.divmod(list(ring), 16)) * scale + corner for ring in rings]
    return np.array([shapely.Polygon(each) for each in points if not np.isnan(each[0]).any()])


def by_shapely(polygons: np.ndarray, members: np.ndarray) -> dict[str, float]:
    area, district = shapely.area(polygons[members]).sum(), polygons[members]
    hull = shapely.geometrycollections(district).convex_hull
    west, south, east, north = hull.bounds
    short, long = sorted([east - west, north - south])
    near_origin = shapely.transform(hull, lambda points: points - (west, south))
    return {
        "reock": area / (math.pi * shapely.minimum_bounding_radius(near_origin) ** 2),
        "hull": area / hull.area,
        "clipped": area / shapely.area(hull.intersection(polygons)).sum(),
        "people": len(district) / hull.intersects(polygons).sum(),
        "box": area / (short * long),
        "sides": short / long,
    }


def scored(polygons: np.ndarray, plans: np.ndarray, simd: str) -> scores.Table:
    graph = {"nodes": [{"id": i, "pop": 1} for i in range(len(polygons))], "links": []}
    shapes, before = geopandas.GeoSeries(polygons, crs=CRS), _core.simd()
    _core.use_simd(simd)
    try:
        return twodelta.score(plans, WANTED, graph=graph, shapes=shapes)
    finally:
        _core.use_simd(before)


def check_polygons(data: bytes) -> None:
    scale, corner = SCALES[sum(data[:1]) % len(SCALES)], CORNERS[sum(data[1:2]) % len(CORNERS)]
    polygons = polygons_from(data[2:], scale, corner)
    if not len(polygons):
        return
    plans = np.array(list(itertools.product([0, 1], repeat=len(polygons)))[:-1])
    choices = _core.simd_choices()
    try:
        with warnings.catch_warnings(record=True, action="always") as heard:
            table = scored(polygons, plans, choices[len(data) % len(choices)])
    except twodelta.FormatError:
        return
    assert not any((table[name] > 1).any() for name in WANTED)
    if scale != 1 or abs(corner) > 1e7 or heard:  # they were mended, cleaned or projected
        return
    for sample, plan in enumerate(plans):
        for name, expected in by_shapely(polygons, plan == 0).items():
            assert math.isclose(table[name][sample, 0], min(expected, 1), rel_tol=1e-6), name


def check(data: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        check_polygons(data)


def seeds() -> list[bytes]:
    squares = bytes.fromhex("00101101ff 10202111ff 01111202ff 11212212ff 33535535")
    ragged = bytes.fromhex("05234062875a2aff 808ae4a4ff 0c0e7eff 99e9ee9ebb")
    apart = bytes.fromhex("05234062875a2aff 0c0e7eff 99e9ee9ebb")
    crossed = bytes.fromhex("00444004ff 5566775565ff 0a1a2a0b")
    return [
        bytes([scale, corner]) + points
        for scale, corner in [
            (0, 0),
            (0, 1),
            (1, 1),
            (2, 0),
            (3, 0),
            (4, 0),
            (5, 2),
            (6, 0),
            (8, 3),
        ]
        for points in (squares, ragged, apart, crossed)
    ]
