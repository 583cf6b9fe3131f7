"""Small maps with shapes, and scores of them as Shapely gives them."""

import networkx as nx
import numpy as np
import pytest

from twodelta import scores

geopandas = pytest.importorskip("geopandas")
shapely = pytest.importorskip("shapely")

CRS = "EPSG:26917"
CORNER = 500_000, 4_000_000
SCORES = {
    "reock": scores.Reock(),
    "hull": scores.ConvexHull(),
    "clipped": scores.ClippedConvexHull(),
    "box": scores.BoundingBox(),
    "sides": scores.LengthWidth(),
    "people": scores.PopulationPolygon("pop"),
    "area": scores.Area(),
    "perimeter": scores.Perimeter(),
    "polsby": scores.PolsbyPopper(),
    "schwartzberg": scores.Schwartzberg(),
}


def squares(width, height, side=1000):
    """Row by row, from the south-west."""
    x, y = CORNER
    return [
        shapely.box(x + i * side, y + j * side, x + (i + 1) * side, y + (j + 1) * side)
        for j in range(height)
        for i in range(width)
    ]


def cells(n, seed):
    """Voronoi cells in a ragged state."""
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    rim = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(6e3, 1e4, (40, 1))
    state = shapely.Polygon(rim + CORNER)
    seeds = shapely.multipoints(rng.uniform(-4e3, 4e3, (n, 2)) + CORNER)
    cuts = shapely.boundary(shapely.get_parts(shapely.voronoi_polygons(seeds, extend_to=state)))
    # Cut by all the lines at once, so that neighbours have the very same vertices.
    parts = shapely.get_parts(shapely.polygonize([shapely.union_all([*cuts, state.boundary])]))
    return list(parts[state.contains(shapely.point_on_surface(parts))])


def ids_for(polygons):
    return [f"0{900 + i}" for i in range(len(polygons))]


def frame_of(polygons, ids=None, crs=CRS, **columns):
    columns = {"GEOID20": ids or ids_for(polygons)} | columns
    return geopandas.GeoDataFrame(columns, geometry=list(polygons), crs=crs)


def shuffled(frame):
    return frame.sample(frac=1, random_state=3).reset_index(drop=True)


def graph_of(polygons, ids=None, **columns):
    ids = ids or ids_for(polygons)
    graph = nx.Graph()
    for i, id_ in enumerate(ids):
        graph.add_node(id_, pop=1 + i * 7 % 11, **{name: each[i] for name, each in columns.items()})
    for u, v in shapely.STRtree(polygons).query(polygons, "intersects").T:
        if u < v and polygons[u].intersection(polygons[v]).length:
            graph.add_edge(ids[u], ids[v])
    return graph


def by_shapely(polygons, plan, label):
    polygons, people = np.array(polygons), 1 + np.arange(len(polygons)) * 7 % 11
    district = shapely.union_all(polygons[np.equal(plan, label)])
    hull, (west, south, east, north) = district.convex_hull, district.bounds
    near_origin = shapely.transform(hull, lambda points: points - (west, south))
    short, long = sorted([east - west, north - south])
    return {
        "reock": district.area / (np.pi * shapely.minimum_bounding_radius(near_origin) ** 2),
        "hull": district.area / hull.area,
        "clipped": district.area / shapely.area(hull.intersection(polygons)).sum(),
        "box": district.area / (short * long),
        "sides": short / long,
        "people": people[np.equal(plan, label)].sum() / people[hull.intersects(polygons)].sum(),
        "area": district.area,
        "perimeter": district.length,
        "polsby": 4 * np.pi * district.area / district.length**2,
        "schwartzberg": district.length / np.sqrt(4 * np.pi * district.area),
    }


def same_shapes(frame, polygons):
    return len(frame) == len(polygons) and shapely.equals(frame.geometry.array, polygons).all()
