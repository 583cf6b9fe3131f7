"""Shapes that do not tile exactly are measured as those that do, or refused."""

import gzip
import io
import itertools

import numpy as np
import parcels
import pytest
from parcels import CORNER, SCORES, frame_of, geopandas, graph_of, ids_for, shapely, squares

import twodelta
from twodelta import FormatError, TwoDeltaWarning, scores

borders = pytest.importorskip("twodelta._shapes.borders", exc_type=ImportError)
pyproj = pytest.importorskip("pyproj")

SIZES = {"area": scores.Area(), "length": scores.Perimeter()}


def box(*metres):
    return shapely.box(*np.add(metres, CORNER * 2))


def polygon(*metres):
    return shapely.Polygon(np.add(metres, CORNER))


def scored(polygons, plan=None, chosen=SIZES, own=parcels.CRS, **options):
    graph = {"nodes": [{"id": id_, "pop": 1} for id_ in ids_for(polygons)], "links": []}
    plan, shapes = plan or [1] * len(polygons), frame_of(polygons, crs=own)
    return twodelta.score([plan], chosen, graph=graph, shapes=shapes, node_order="file", **options)


def cleaned(polygons, **options):
    with pytest.warns(TwoDeltaWarning, match="gaps and overlaps under .* m wide were closed"):
        return scored(polygons, **options)


def beside_a_lens(width):
    """Two squares of 2 km, the second dented so that they enclose a gap."""
    dent = [(2000, 2000), (2000 + width, 1000), (2000, 0), (4000, 0), (4000, 2000)]
    return [box(0, 0, 2000, 2000), polygon(*dent)]


@pytest.mark.parametrize("shift", [0.001, 0.5, -0.001, -0.5])
def test_a_hairline_is_no_perimeter_and_no_area(shift):
    table = cleaned([box(0, 0, 1000, 1000), box(1000 + shift, 0, 2000, 1000)], chosen=SCORES)
    expected = {"area": 2e6, "perimeter": 6000, "polsby": 2 * np.pi / 9, "hull": 1, "clipped": 1}
    assert {name: table[name][0, 0] for name in expected} == pytest.approx(expected, rel=1e-12)


def test_a_hairline_is_a_metre_in_any_unit():
    def feet(gap):
        return [shapely.box(2e6, 7e5, 2.01e6, 7.1e5), shapely.box(2.01e6 + gap, 7e5, 2.02e6, 7.1e5)]

    assert cleaned(feet(3), own=2264)["length"][0, 0] == 60_000
    assert scored(feet(20), own=2264)["length"][0, 0] == 80_000 - 40
    with pytest.raises(FormatError, match="thin gaps"):
        scored(feet(4), own=2264)


def test_a_river_a_lake_and_a_small_island_stay():
    assert scored([box(0, 0, 1000, 1000), box(1010, 0, 2010, 1000)])["length"][0, 0] == 8000
    shore = 2000 + 2 * np.hypot(1000, 80)
    assert scored(beside_a_lens(80))["length"][0, 0] == pytest.approx(12_000 + shore)
    assert scored([*squares(2, 1), box(0, 2000, 10, 2010)])["length"][0, 0] == 6040


@pytest.mark.parametrize("step", [2000, 3], ids=["long sides", "short sides"])
def test_an_enclosed_sliver_is_closed_though_nothing_overlaps(step):
    table = cleaned(list(shapely.segmentize(beside_a_lens(20), step)))
    assert (table["area"][0, 0], table["length"][0, 0]) == pytest.approx((8e6, 12_000))


@pytest.mark.parametrize("step", [1000, 0.5], ids=["long sides", "short sides"])
def test_a_crack_that_is_too_thin_for_a_river_is_refused_where_it_would_count(step):
    polygons = list(shapely.segmentize([box(0, 0, 1000, 1000), box(1002, 0, 2000, 1000)], step))
    with pytest.raises(FormatError, match=r"thin gaps .* edge .* would be 25%"):
        scored(polygons)
    assert scored(polygons, chosen={"area": scores.Area()})["area"][0, 0] == 1_998_000


def test_a_map_whose_shapes_overlap_loses_its_slivers_and_keeps_its_lakes():
    north = polygon((0, 2000), (1000, 1995), (2000, 2000), (2000, 4000), (0, 4000))
    table = cleaned([*beside_a_lens(20), north])
    assert (table["area"][0, 0], table["length"][0, 0]) == pytest.approx((12e6, 16_000))
    table, shore = cleaned([*beside_a_lens(400), north]), 2000 + 2 * np.hypot(1000, 400)
    assert table["area"][0, 0] == pytest.approx(12e6 - 400_000)
    assert table["length"][0, 0] == pytest.approx(16_000 + shore)


def test_slivers_that_run_out_to_a_pond_are_refused():
    north = polygon((0, 2000), (1000, 1995), (2000, 2000), (2000, 4000), (0, 4000))
    with pytest.raises(FormatError, match="thin gaps that run out to a lake"):
        scored([*beside_a_lens(60), north])


def test_slivers_that_run_out_to_the_edge_are_refused():
    polygons = [box(0, 0, 2000, 2000), box(1995, 0, 4000, 2000), box(4005, 0, 6000, 2000)]
    with pytest.raises(FormatError, match=r"thin gaps .* edge .*node '090[12]'"):
        scored(polygons)


def test_a_small_map_has_narrower_hairlines():
    ring = [each for at, each in enumerate(squares(3, 3, side=0.5)) if at != 4]
    assert scored(ring)["length"][0, 0] == 8


@pytest.mark.parametrize(
    "extra",
    [box(5000, 5000, 6000, 6000), box(5400, 5400, 5410, 5410), box(5000, 5000, 5020, 6000)],
    ids=["a twin", "a speck within", "a strip along a side"],
)
@pytest.mark.parametrize("score", [scores.Perimeter(), scores.Reock()], ids=repr)
def test_one_overlap_in_the_middle_of_a_large_map_is_refused(extra, score):
    with pytest.raises(FormatError, match=r"node '0965' and node '01044' overlap.* 100% "):
        scored([*squares(12, 12), extra], chosen={"x": score})


@pytest.mark.parametrize(("side", "depth"), [(1000, 11), (100_000, 60)], ids=["1.1%", "60 m"])
def test_an_overlap_is_real_by_its_share_or_by_its_width(side, depth):
    def overlapping(by):
        return [box(0, 0, side, side), box(side - by, 0, 2 * side, side)]

    with pytest.raises(FormatError, match="overlap"):
        scored(overlapping(depth))
    assert cleaned(overlapping(0.8 * depth))["area"][0, 0] == 2 * side**2


def test_a_node_that_is_itself_a_hairline_does_not_vanish():
    polygons = [*squares(2, 2), box(400, 400, 400.05, 408)]
    table = cleaned(polygons, plan=[1, 1, 1, 1, 2])
    assert table["area"][0] == pytest.approx([4e6 - 0.4, 0.4], rel=1e-7)
    with pytest.raises(FormatError, match=r"node '090[45]'.*vanish"):
        scored([*polygons, polygons[-1]])


def test_a_thin_node_within_a_tidy_map_is_no_gap():
    middle = [box(0, 1000, 1000, 2000), box(1000, 1000, 2000, 2000)]
    south = shapely.union_all([box(0, 0, 1000, 1000), box(1000, 0, 2000, 1000)])
    thin = polygon((1000, 1000), (1000.5, 1500), (1000, 2000))
    polygons = [
        south,
        middle[0],
        middle[1] - thin,
        thin,
        shapely.affinity.translate(south, 0, 2000),
    ]
    assert scored(polygons, plan=[1, 1, 1, 2, 1])["area"][0].tolist() == [6e6 - 250, 250]


def test_zero_is_one_coordinate_whatever_its_sign():
    halves = [shapely.box(-1000, 2e6, -0.0, 2.001e6), shapely.box(0.0, 2e6, 1000, 2.001e6)]
    assert scored(halves, own=5070)["length"][0, 0] == 6000


def test_sides_whose_hashes_collide_are_not_matched(monkeypatch):
    real = borders._keys_of_sides

    def colliding(points, salt):
        return real(points, salt) & np.uint64(2**64 - 1 if salt else 7)

    monkeypatch.setattr(borders, "_keys_of_sides", colliding)
    assert scored(squares(3, 3), plan=[1, 1, 1] + [2] * 6)["length"].tolist() == [[8000, 10_000]]


def test_the_sides_of_tidy_shapes_on_a_plane_are_matched_once(monkeypatch):
    calls, real = [], borders._keys_of_sides
    monkeypatch.setattr(borders, "_keys_of_sides", lambda *given: calls.append(1) or real(*given))
    assert scored(squares(3, 3), plan=[1, 1, 1] + [2] * 6)["length"].tolist() == [[8000, 10_000]]
    assert len(calls) == 1


def test_no_bit_depends_on_the_order_of_the_nodes():
    polygons = [*beside_a_lens(20), box(0, 1995, 2000, 4000), box(2000.3, 2000, 4000, 4000.2)]
    found = set()
    for order in itertools.permutations(range(4)):
        table = cleaned([polygons[each] for each in order], plan=list(order))
        found.add(table["area"].tobytes() + table["length"].tobytes())
    assert len(found) == 1


@pytest.mark.usefixtures("untidy_is_no_news")
@pytest.mark.parametrize("crs", [None, "EPSG:26915"])
def test_a_corner_on_a_long_side_opens_no_gap_on_any_route(crs):
    corners = [(-94, 42.1, -93.8, 42.2), (-94, 42, -93.9, 42.1), (-93.9, 42, -93.8, 42.1)]
    tiles = [shapely.box(*each) for each in corners]
    whole = shapely.box(-94, 42, -93.8, 42.2).segmentize(0.01)
    expected = pytest.approx(pyproj.Geod(ellps="GRS80").geometry_length(whole.exterior), rel=1e-3)
    assert scored(tiles, own=4269, crs=crs)["length"][0, 0] == expected
    twodelta.save("a.bendl", [[1, 1, 1]], shapes=frame_of(tiles, crs=4269), crs=crs)
    assert twodelta.score("a.bendl", SIZES)["length"][0, 0] == expected
    [district] = scores.dissolve("a.bendl", crs="EPSG:26915").geometry
    assert (district.length, len(district.interiors)) == (expected, 0)


def test_dissolve_gives_the_shapes_that_are_scored():
    shapes = frame_of([*beside_a_lens(20), box(0, 1995, 2000, 4000)])
    with pytest.warns(TwoDeltaWarning, match="were closed") as heard:
        frame = scores.dissolve([1, 1, 2], shapes, scores=SIZES)
    assert len(heard) == 1
    assert frame["area"].tolist() == pytest.approx(frame.geometry.area.tolist(), rel=1e-12)
    assert frame["length"].tolist() == pytest.approx(frame.geometry.length.tolist(), rel=1e-12)
    assert frame.union_all().length == pytest.approx(16_000)


@pytest.mark.parametrize("crs", [None, 5070])
def test_overlapping_shapes_are_stored_and_drawn_but_never_measured(crs):
    polygons = [*squares(2, 1), squares(1, 1)[0]]
    options = {"graph": graph_of(polygons), "shapes": frame_of(polygons), "crs": crs}
    twodelta.save("a.bendl", [[1, 1, 2]], **options)
    with twodelta.open("a.bendl") as plans:
        assert plans.shapes.area.tolist() == pytest.approx([1e6] * 3, rel=1e-2)
    for measure in (
        lambda: twodelta.score("a.bendl", SIZES),
        lambda: twodelta.score([[1, 1, 2]], SIZES, shapes="a.bendl"),
        lambda: scores.dissolve("a.bendl"),
    ):
        with pytest.raises(FormatError, match="node '0900' and node '0902' overlap"):
            measure()
    plots = pytest.importorskip("twodelta.plots", exc_type=ImportError)
    plots.plan_map("a.bendl", save="map.svg")


def outline_of(frame, **options):
    plan = np.ones(len(frame), int)
    return twodelta.score([plan], SIZES, shapes=frame, crs=5070, **options)["length"][0, 0]


@pytest.mark.usefixtures("untidy_is_no_news")
@pytest.mark.parametrize(
    ("name", "within"),
    [
        ("VA_vtds_shapes.parquet", 1e-12),
        ("MI_vtds_shapes.parquet", 1e-12),
        ("OH_muskingum_precincts.zip", 1e-3),
    ],
)
def test_a_real_map_has_the_outline_of_shapelys_cleaned_union(data, name, within):
    frame = (geopandas.read_parquet if "parquet" in name else geopandas.read_file)(data / name)
    valid = frame.make_valid(method="structure", keep_collapsed=False).to_crs(5070)
    union = shapely.union_all(shapely.coverage_clean(np.asarray(valid), gap_width=50))
    assert outline_of(frame) == pytest.approx(union.length, rel=within)


@pytest.mark.usefixtures("untidy_is_no_news")
def test_a_real_map_with_only_its_overlaps_removed_loses_its_gaps_too(data):
    frame = geopandas.read_file(data / "OH_muskingum_precincts.zip").to_crs(5070)
    valid = frame.make_valid(method="structure", keep_collapsed=False)
    gappy = shapely.coverage_clean(np.asarray(valid), gap_width=1)
    gappy = gappy[~shapely.is_empty(gappy)]
    whole = outline_of(frame)
    assert shapely.union_all(gappy).length > 1.3 * whole
    with pytest.warns(TwoDeltaWarning, match="gaps and overlaps under 50 m wide were closed"):
        assert outline_of(frame_of(list(gappy), crs=5070)) == pytest.approx(whole, rel=1e-3)


@pytest.mark.usefixtures("untidy_is_no_news")
def test_wisconsins_overlapping_wards_are_refused(data):
    content = gzip.decompress((data / "WI_wards_overlapping.geojson.gz").read_bytes())
    with pytest.raises(FormatError, match=r"row \d+ and row \d+ overlap"):
        outline_of(geopandas.read_file(io.BytesIO(content)))
