"""Shapes as users have them: in any file, in any order, and untidy."""

import gzip
import io
import math
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from parcels import CRS, frame_of, geopandas, graph_of, ids_for, shapely, shuffled, squares

import twodelta
from twodelta import FormatError, TwoDeltaWarning, scores

# Strips that are 1, 2, 3 and 4 km wide, so that an area tells which one a node has.
POLYGONS = [
    shapely.box(5e5 + west * 1e3, 4e6, 5e5 + east * 1e3, 4e6 + 1e3)
    for west, east in [(0, 1), (1, 3), (3, 6), (6, 10)]
]
GRAPH, IDS = graph_of(POLYGONS), ids_for(POLYGONS)
FRAME = shuffled(frame_of(POLYGONS))
NUMBERED = graph_of(POLYGONS, [0, 1, 2, 3], GEOID=IDS)


def widths(shapes, graph=GRAPH, **options):
    table = twodelta.score(
        [[0, 1, 2, 3]], {"a": scores.Area()}, graph=graph, shapes=shapes, **options
    )
    return (table["a"][0] / 1e6).round(2).tolist()


def with_shape(shape):
    return shuffled(frame_of([*POLYGONS[:2], shape, POLYGONS[3]]))


def zipped(folder):
    FRAME.to_file("state.shp")
    with zipfile.ZipFile("my state.ZIP", "w") as archive:
        for path in Path().glob("state.*"):
            archive.write(path, f"{folder}{path.name}")
            archive.writestr(f"__MACOSX/{folder}._{path.name}", b"\0\5\26\7")
    return "my state.ZIP"


@pytest.mark.parametrize("name", ["a.shp", "a.gpkg", "a.geojson", "a.json", "a.parquet", "a.fgb"])
def test_every_kind_of_file(name):
    FRAME.to_parquet(name) if name.endswith("parquet") else FRAME.to_file(name)
    assert widths(name) == widths(Path(name)) == [1, 2, 3, 4]
    if name.endswith(("parquet", "geojson")):
        assert widths(io.BytesIO(Path(name).read_bytes())) == [1, 2, 3, 4]


@pytest.mark.parametrize("folder", ["", "tl_2020/"])
def test_a_zipped_shapefile(folder):
    assert widths(zipped(folder)) == [1, 2, 3, 4]


def test_geojson_whose_features_have_the_ids():
    Path("a.geojson").write_text(FRAME.set_index("GEOID20").to_crs(4326).to_json())
    assert widths("a.geojson", crs=CRS) == [1, 2, 3, 4]
    features = shuffled(frame_of(POLYGONS, [0, 1, 2, 3])).set_index("GEOID20").to_crs(4326)
    text = (
        features.to_json().replace('"id": "', '"id": ').replace('", "type": "Fe', ', "type": "Fe')
    )
    Path("b.geojson").write_text(text)
    assert widths("b.geojson", NUMBERED, crs=CRS) == [1, 2, 3, 4]


def test_a_geopackage_with_other_layers():
    FRAME.set_geometry(FRAME.centroid).to_file("a.gpkg", layer="centres")
    FRAME.to_file("a.gpkg", layer="precincts")
    assert widths("a.gpkg") == [1, 2, 3, 4]
    FRAME.to_file("a.gpkg", layer="counties")
    with pytest.raises(FormatError, match=r"several layers.*counties"):
        widths("a.gpkg")


@pytest.mark.parametrize(
    ("shapes", "graph"),
    [
        (FRAME.set_index("GEOID20"), GRAPH),
        (FRAME.set_index("GEOID20").geometry, GRAPH),
        (FRAME.rename(columns={"GEOID20": "Precinct code"}).rename_geometry("outline"), GRAPH),
        (FRAME.assign(GEOID20=" " + FRAME["GEOID20"]), GRAPH),
        (FRAME.assign(GEOID20=FRAME["GEOID20"].astype("category"), x=[[1]] * 4), GRAPH),
        (FRAME, NUMBERED),
        (FRAME.assign(id=range(4), FID=range(4)), NUMBERED),
        (shuffled(frame_of(POLYGONS, [7.0, 8.0, 9.0, 5.0])), graph_of(POLYGONS, [7, 8, 9, 5])),
        (shuffled(frame_of(POLYGONS, [0, 1, 2, 3])), graph_of(POLYGONS, [0, 1, 2, 3])),
        (frame_of(POLYGONS).iloc[::-1], graph_of(POLYGONS, [0, 1, 2, 3])),
    ],
)
def test_the_ids_are_found_wherever_they_are(shapes, graph):
    assert widths(shapes, graph) == [1, 2, 3, 4]


def test_two_columns_that_fit_in_different_ways():
    shapes = frame_of(POLYGONS, GEOID10=IDS[::-1])
    with pytest.raises(FormatError, match=r"two ways.*'GEOID20'.*'GEOID10'"):
        widths(shapes)
    assert widths(shapes, id_column="geoid10") == [4, 3, 2, 1]
    graph = graph_of(POLYGONS, list("abcd"), old=IDS[::-1], new=IDS)
    with pytest.raises(FormatError, match="two ways"):
        widths(FRAME, graph)
    assert widths(FRAME, graph, key="old") == [4, 3, 2, 1]


def test_geoids_of_another_state_are_not_joined_by_row_number_instead():
    with pytest.raises(FormatError, match=r"no shape.*for 4 of the 4 nodes.*'GEOID'"):
        widths(FRAME.drop(columns="GEOID20").assign(GEOID=list("abcd")), NUMBERED)


def test_row_numbers_that_are_not_the_nodes_are_noticed():
    polygons = squares(10, 10)
    graph, frame = graph_of(polygons, list(range(100))), frame_of(polygons)
    twodelta.save("a.bendl", np.zeros(100, int), graph=graph, shapes=frame)
    with pytest.raises(FormatError, match="seem not to be the graph's nodes"):
        twodelta.save(
            "a.bendl", np.zeros(100, int), graph=graph, shapes=shuffled(frame), overwrite=True
        )


def test_extra_rows_invalid_shapes_and_degrees_make_one_warning():
    west, south, east, north = POLYGONS[2].bounds
    corners = [(west, south), (east, north), (east, south), (east + 900, south), (east, south)]
    bow_tie = shapely.Polygon([*corners, (west, north)])
    polygons = [*POLYGONS[:2], bow_tie, POLYGONS[3], None, bow_tie]
    frame = shuffled(frame_of(polygons, [*IDS, "ZZZ", "ZZZ"])).to_crs(4269)
    before = frame.copy()
    with pytest.warns(TwoDeltaWarning) as heard:
        assert widths(frame) == [1, 2, 1.5, 4]
    [message] = [str(each.message) for each in heard]
    for part in "2 of the 6 rows", "'ZZZ'", "1 invalid shape was", "'0902'", "+proj=laea":
        assert part in message
    assert frame.equals(before)
    with pytest.warns(TwoDeltaWarning, match=r"^(?!.*projected)"):
        assert widths(frame, crs=message.split("'")[5]) == [1, 2, 1.5, 4]


@pytest.mark.parametrize("longitude", [-100, 179.5, 0])
def test_degrees_give_true_areas_even_across_the_date_line(longitude):
    boxes = [shapely.box(x, 52, x + 0.5, 53).segmentize(0.01) for x in longitude + np.arange(4) / 2]
    boxes = [shapely.affinity.translate(each, -360 * (each.bounds[0] >= 180)) for each in boxes]
    frame = frame_of(boxes, crs=4269)
    area, _ = frame.crs.get_geod().geometry_area_perimeter(boxes[0])
    chosen = {"a": scores.Area(), "s": scores.LengthWidth()}
    with pytest.warns(TwoDeltaWarning, match="equal-area"):
        table = twodelta.score([[0, 0, 0, 0]], chosen, shapes=frame)
    assert table["a"][0, 0] == pytest.approx(4 * area, rel=1e-6)
    assert table["s"][0, 0] == pytest.approx(0.5 / math.cos(math.radians(52)), rel=0.01)


def test_shapes_that_name_no_projection():
    naive = FRAME.set_crs(None, allow_override=True)
    FRAME.to_file("a.shp")
    Path("a.prj").unlink()
    for shapes in naive, "a.shp":
        with pytest.raises(FormatError, match=r"no known projection.*\.prj.*crs="):
            widths(shapes)
        assert widths(shapes, crs=CRS) == [1, 2, 3, 4]
    degrees = FRAME.to_crs(4269).set_crs(None, allow_override=True)
    with pytest.warns(TwoDeltaWarning, match="equal-area"):
        assert widths(degrees, crs=4269) == [1, 2, 3, 4]
    with pytest.raises(FormatError, match=r"look like degrees.*EPSG:4269"):
        widths(degrees, crs=CRS)
    with pytest.raises(FormatError, match="look like degrees"):
        twodelta.save("a.bendl", [[1, 1, 2, 2]], graph=GRAPH, shapes=degrees, crs=CRS)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (FRAME[FRAME["GEOID20"] != "0902"], "no shape in shapes= for 1 of the 4 nodes.*'0902'"),
        (with_shape(None), "is missing for 1 of the 4 nodes.*'0902'"),
        (with_shape(shapely.Polygon()), "is empty for 1.*'0902'"),
        (with_shape(POLYGONS[2].centroid), "a point or a line.*'0902'"),
        (with_shape(shapely.Polygon([(0, 0), (1, 1), (2, 2)])), "empty of any area.*'0902'"),
        (with_shape(shapely.box(0, 0, 1, math.inf)), "no finite number.*'0902'"),
        (FRAME.iloc[[0, 1, 2, 3, 3]], "several rows.*dissolve"),
        (FRAME.assign(GEOID20=FRAME["GEOID20"].astype(int)), "leading zeros"),
        (FRAME.assign(GEOID20=list("abcd")), r"No column.*'0900'.*GEOID20 \('a'\)"),
        (FRAME.iloc[:0], "no shapes"),
        (FRAME.set_crs(4326, allow_override=True), "not degrees"),
        (geopandas.GeoDataFrame({"GEOID20": IDS}), "no column of geometry"),
    ],
)
def test_what_cannot_be_used_names_its_cause(shapes, message):
    with pytest.raises(FormatError, match=message):
        widths(shapes)


def test_files_that_are_not_shapes():
    with pytest.raises(FileNotFoundError):
        widths("absent.shp")
    FRAME.to_file("a.shp")
    Path("a.shx").unlink()
    FRAME.drop(columns="geometry").to_parquet("plain.parquet")
    Path("a.csv").write_text("GEOID20,district\n0000,1\n")
    Path("cut.zip").write_bytes(b"PK\3\4")
    Path("empty.gpkg").touch()
    twodelta.save("bare.bendl", [[1, 1, 1, 1]])
    for name in "a.shp", "plain.parquet", "a.csv", "cut.zip", "empty.gpkg", "bare.bendl":
        with pytest.raises(FormatError, match=name):
            widths(name)
    with pytest.raises(TypeError, match="GeoDataFrame or a file"):
        widths(POLYGONS)
    with pytest.raises(ValueError, match="EPSG:5070"):
        widths(FRAME, crs="flat")


def test_without_the_extra_a_bundle_is_still_copied_and_verified():
    twodelta.save("a.bendl", [[0, 0, 1, 1]], graph=GRAPH, shapes=FRAME)
    code = (
        "import sys; sys.modules['geopandas'] = None; import twodelta\n"
        "twodelta.convert('a.bendl', 'b.tda'); twodelta.verify('b.tda')\n"
        "twodelta.score('b.tda', {'cuts': twodelta.scores.CutEdges()}); print('scored')\n"
        "twodelta.open('b.tda').shapes"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == ["scored"]
    assert "pip install 'twodelta[shapes]'" in done.stderr
    assert widths("b.tda") == [1, 2, 3, 4]


def test_feather_and_compressed_geojson_are_read(untidy_is_no_news):
    FRAME.to_feather("a.feather")
    text = FRAME.to_crs(4326).to_json().encode()
    Path("a.geojson.gz").write_bytes(gzip.compress(text))
    for source in "a.feather", io.BytesIO(Path("a.feather").read_bytes()):
        assert widths(source) == [1, 2, 3, 4]
    for source in "a.geojson.gz", io.BytesIO(text):
        assert widths(source, crs=CRS) == [1, 2, 3, 4]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: "", "is empty"),
        (lambda text: f"var map = {text}", "starts with 'var map"),
        (lambda text: text.replace('"', "'"), "not valid JSON: .*double quotes: line 1 column 2"),
        (lambda text: text.replace('"Feature"', '"feature"', 1), "0 has the type 'feature'"),
        (lambda text: text[:200], "not valid JSON"),
        (lambda text: '{"nodes": [], "links": []}', r"has the keys \['nodes', 'links'\]"),
        (lambda text: text.replace("Polygon", "Poligon"), "feature 0 has .* type 'Poligon'"),
        (lambda text: text.replace("[[[", "[[").replace("]]]", "]]"), "0 has a malformed Polygon"),
    ],
)
def test_malformed_geojson_is_refused_with_its_cause(change, message):
    Path("a.geojson").write_text(change(FRAME.to_crs(4326).to_json()))
    with pytest.raises(FormatError, match=message):
        widths("a.geojson")
