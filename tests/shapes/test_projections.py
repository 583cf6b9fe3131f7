"""Shapes are measured on a plane that is true to the map, and exported as GeoJSON wants them."""

import json
from pathlib import Path

import numpy as np
import pytest
from parcels import frame_of, geopandas, graph_of, shapely, squares

import twodelta
from twodelta import FormatError, TwoDeltaWarning, scores

pyproj = pytest.importorskip("pyproj")

SIZES = {"area": scores.Area(), "length": scores.Perimeter()}
LOCAL = 'LOCAL_CS["Site",LOCAL_DATUM["Pin",0],UNIT["metre",1],AXIS["X",EAST],AXIS["Y",NORTH]]'


def fine(*bounds):
    return shapely.box(*bounds).segmentize(0.02)


def on_the_globe(*bounds):
    return pyproj.Geod(ellps="GRS80").geometry_area_perimeter(fine(*bounds))


def two_boxes(x, y):
    return frame_of([fine(x, y, x + 0.5, y + 0.5), fine(x + 0.5, y, x + 1, y + 0.5)], crs=4326)


def table_of(shapes, **options):
    return twodelta.score([[1] * len(shapes)], SIZES, shapes=shapes, **options)


def sizes_in(table):
    return table["area"][0, 0], table["length"][0, 0]


@pytest.mark.parametrize(
    ("crs", "x", "y"),
    [(3857, -94, 42), (3857, 144, 13.2), (4087, -94, 42), (6933, -94, 42), (5070, -150, 61)],
    ids=["Web Mercator", "even in Guam", "plate carree", "equal areas only", "another region's"],
)
def test_a_system_that_distorts_the_map_is_replaced(crs, x, y):
    shapes = two_boxes(x, y).to_crs(crs)
    twodelta.save("a.bendl", [[1, 1]], shapes=two_boxes(x, y), crs=crs)
    for measure in (
        lambda: table_of(shapes),
        lambda: table_of(shapes.set_crs(None, allow_override=True), crs=crs),
        lambda: twodelta.score("a.bendl", SIZES),
    ):
        with pytest.warns(TwoDeltaWarning, match=f"EPSG:{crs}, which distorts.*equal-area"):
            table = measure()
        assert sizes_in(table) == pytest.approx(on_the_globe(x, y, x + 1, y + 0.5), rel=1e-4)
        assert "on shapes in +proj=laea" in table.provenance["scores"]["area"]


@pytest.mark.parametrize(
    ("crs", "x", "y"),
    [
        (5070, -82, 24.5),
        (3338, -157, 71),
        (26914, -106.6, 31.5),
        (2264, -80, 35),
        (27572, 2, 46),
        ("EPSG:26915+5703", -94, 42),
    ],
    ids=["Key West", "Point Barrow", "El Paso", "feet", "grads", "heights"],
)
def test_an_ordinary_system_is_used_as_it_is(crs, x, y):
    shapes = two_boxes(x, y).to_crs(crs)
    union = shapes.union_all()
    assert sizes_in(table_of(shapes)) == pytest.approx((union.area, union.length), rel=1e-12)


def test_a_distorting_system_is_for_drawing_and_exporting_only():
    shapes = two_boxes(-94, 42)
    with pytest.raises(ValueError, match=r"EPSG:3857, which distorts lengths here by 3\d\.\d%"):
        table_of(shapes, crs=3857)
    with pytest.raises(ValueError, match="distorts"):
        scores.dissolve([1, 1], shapes, scores=SIZES, crs=3857)
    assert scores.dissolve([1, 1], shapes, crs=3857).crs == 3857


def test_on_a_continent_our_own_system_can_be_asked_for():
    shapes = frame_of([fine(-158, 21, -157, 22), fine(-70, 44, -69, 45)], crs=4326)
    with pytest.warns(TwoDeltaWarning, match="equal-area") as heard:
        expected = sizes_in(table_of(shapes))
    assert sizes_in(table_of(shapes, crs=str(heard[0].message).split("'")[1])) == expected


@pytest.mark.parametrize("crs", ["EPSG:4978", LOCAL], ids=["geocentric", "engineering"])
def test_a_system_that_is_no_projection_is_refused(crs):
    with pytest.raises(FormatError, match="neither degrees nor a projection"):
        table_of(frame_of(squares(2, 1), crs=crs))
    with pytest.raises(ValueError, match="neither degrees nor a projection"):
        table_of(frame_of(squares(2, 1)), crs=crs)


def test_a_reference_in_web_mercator_is_measured_in_the_ensembles_system():
    shapes, graph = frame_of(squares(2, 1)), graph_of(squares(2, 1))
    enacted = scores.Reference([1, 1], graph=graph, shapes=shapes.to_crs(3857))
    table = table_of(shapes, graph=graph, references={"enacted": enacted})
    assert sizes_in(table.references["enacted"]) == pytest.approx((2e6, 6000))


WEST, EAST = fine(179, 51, 180, 52), fine(-180, 51, -179, 52)
ACROSS = {
    "two nodes": frame_of([WEST, EAST], crs=4269),
    "one node": frame_of([shapely.MultiPolygon([WEST, EAST])], crs=4269),
    "0 to 360": frame_of([fine(179, 51, 181, 52)], crs=4269),
    "projected": frame_of([fine(179, 51, 181, 52)], crs=4269).to_crs(3338),
    "projected halves": frame_of([shapely.MultiPolygon([WEST, EAST])], crs=4269).to_crs(3338),
    "Web Mercator": frame_of([WEST, EAST], crs=4269).to_crs(3857),
}


def exported(shapes, **options):
    frame = scores.dissolve([1] * len(shapes), shapes, save="d.geojson", **options)
    [feature] = json.loads(Path("d.geojson").read_text())["features"]
    return frame.geometry[0], shapely.geometry.shape(feature["geometry"])


@pytest.mark.usefixtures("untidy_is_no_news")
@pytest.mark.parametrize("crs", [None, 3338])
@pytest.mark.parametrize("name", ACROSS)
def test_the_180th_meridian_is_no_border_but_geojson_is_cut_there(name, crs):
    expected = on_the_globe(179, 51, 181, 52)
    assert sizes_in(table_of(ACROSS[name], crs=crs)) == pytest.approx(expected, rel=3e-3)
    district, written = exported(ACROSS[name], crs=crs)
    if crs is not None:
        assert (district.geom_type, len(district.interiors)) == ("Polygon", 0)
    halves = sorted(written.geoms, key=lambda each: each.bounds)
    np.testing.assert_allclose(shapely.bounds(halves), [EAST.bounds, WEST.bounds], atol=1e-4)
    assert written.is_valid
    assert all(each.exterior.is_ccw for each in halves)
    assert written.area == pytest.approx(2, rel=1e-4)


@pytest.mark.parametrize("name", ["two nodes", "0 to 360"])
def test_districts_in_degrees_keep_their_range_of_longitudes(name):
    district, _ = exported(ACROSS[name])
    assert district.bounds == tuple(ACROSS[name].total_bounds)
    assert district.area == pytest.approx(2)


@pytest.mark.parametrize(("west", "written"), [(179, 179), (180, -180), (266, -94)])
@pytest.mark.parametrize("crs", [None, 3338])
def test_a_district_on_one_side_is_written_in_one_piece(west, written, crs):
    _, district = exported(frame_of([fine(west, 51, west + 1, 52)], crs=4269), crs=crs)
    assert district.geom_type == "Polygon"
    assert district.bounds == pytest.approx((written, 51, written + 1, 52), abs=1e-4)


@pytest.mark.usefixtures("untidy_is_no_news")
@pytest.mark.parametrize("crs", [None, 3338])
def test_alaska(data, crs):
    shapes = geopandas.read_file(data / "AK_counties.zip")
    area = (shapes["ALAND20"] + shapes["AWATER20"]).sum()
    assert table_of(shapes, crs=crs)["area"][0, 0] == pytest.approx(area, rel=1e-4)
    _, written = exported(shapes, crs=crs)
    assert written.area == pytest.approx(shapely.area(np.asarray(shapes.geometry)).sum(), rel=1e-5)
