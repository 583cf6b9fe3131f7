"""A graph's areas and lengths are used only if the system that it names is true to the ground."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from parcels import CRS, frame_of, geopandas, squares

import twodelta
from twodelta import FormatError, scores

gerrychain = pytest.importorskip("gerrychain")
pyproj = pytest.importorskip("pyproj")

from twodelta.gerrychain import record, replay  # noqa: E402

pytestmark = [
    pytest.mark.filterwarnings("ignore:Geometry is in a geographic"),
    pytest.mark.usefixtures("untidy_is_no_news"),
]

SHAPES = frame_of(squares(4, 1), ALAND=[9e5] * 4, plan=[1, 1, 2, 2])
PLAN = [[1, 1, 2, 2]]
KNOWN = {
    scores.Area(): 2e6,
    scores.Perimeter(): 6000,
    scores.PolsbyPopper(): 2 * np.pi / 9,
    scores.Schwartzberg(): 3 / np.sqrt(2 * np.pi),
    scores.CutEdges(weight="shared_perim"): 1000,
}


def graph_in(crs):
    return gerrychain.Graph.from_geodataframe(SHAPES.to_crs(crs))


def stating(crs):
    graph = graph_in(CRS).get_nx_graph()
    graph.graph["crs"] = crs
    return graph


def value_of(score, source=PLAN, **options):
    return twodelta.score(source, {"x": score}, **options)["x"].flat[0]


def assert_refused(source, cause="in degrees", **options):
    with pytest.raises(FormatError, match=cause):
        value_of(scores.PolsbyPopper(), source, **options)


@pytest.mark.parametrize("score", KNOWN, ids=repr)
@pytest.mark.parametrize(("crs", "cause"), [(4269, "in degrees"), (3857, "distorts.*Mercator")])
def test_shapes_stand_in_for_distorted_columns_or_they_are_refused(score, crs, cause):
    graph = graph_in(crs)
    with pytest.raises(FormatError, match=f"{cause}.*shapes="):
        value_of(score, graph=graph)
    table = twodelta.score(PLAN, {"x": score}, graph=graph, shapes=SHAPES.to_crs(crs))
    assert table["x"].flat[0] == pytest.approx(KNOWN[score], rel=1e-3)
    assert "on shapes in +proj=laea" in table.provenance["scores"]["x"]


@pytest.mark.parametrize("score", KNOWN, ids=repr)
def test_a_projected_graph_is_used_and_its_system_is_recorded(score):
    table = twodelta.score(PLAN, {"x": score}, graph=graph_in(CRS))
    assert table["x"].flat[0] == pytest.approx(KNOWN[score])
    assert table.provenance["scores"]["x"].endswith("graph's columns in NAD83 / UTM zone 17N")


def test_a_column_that_is_named_is_in_no_system_and_is_never_mixed_with_degrees():
    graph = graph_in(4269)
    assert value_of(scores.Area(area="ALAND"), graph=graph) == 1.8e6
    assert value_of(scores.CutEdges(), graph=graph) == 1
    for score in scores.PolsbyPopper(area="ALAND"), scores.Area(area="ALAND+area"):
        with pytest.raises(FormatError, match=r"in degrees.*name no other columns"):
            value_of(score, graph=graph, shapes=SHAPES)


@pytest.mark.filterwarnings("ignore:.*init=")
@pytest.mark.parametrize(
    ("crs", "cause"),
    [
        ("EPSG:4326", "in degrees"),
        ({"init": "epsg:4269"}, "in degrees"),
        (pyproj.CRS(4269).to_wkt("WKT1_ESRI"), "in degrees"),
        (pyproj.CRS("EPSG:4269+5703").to_json(), "in degrees"),
        ("+proj=longlat +ellps=GRS80 +towgs84=0,0,0", "in degrees"),
        ("+proj=merc", "distorts"),
        (4978, "no projection"),
        ("flat", "cannot be read"),
    ],
)
def test_every_spelling_of_a_system_is_understood(crs, cause):
    graph = graph_in(4269).get_nx_graph()
    graph.graph["crs"] = crs
    assert_refused(PLAN, cause, graph=graph)


@pytest.mark.parametrize("crs", [None, 5070, 2264, 26931, "EPSG:26917+5703", "+proj=utm +zone=17"])
def test_a_regional_system_or_none_is_no_obstacle(crs):
    assert value_of(scores.Area(), graph=stating(crs)) == 2e6


def test_gerrychains_reproject_states_degrees_but_measures_metres():
    SHAPES.to_crs(4269).to_file("a.gpkg")
    graph = gerrychain.Graph.from_file("a.gpkg", reproject=True)
    assert value_of(scores.Area(), graph=graph) == pytest.approx(2e6)


def test_a_projected_graph_needs_no_pyproj():
    graph_in(CRS).to_json("graph.json")
    code = (
        "import sys; sys.modules['pyproj'] = None; import twodelta\n"
        f"print(twodelta.score({PLAN}, {{'a': twodelta.scores.Area()}}, graph='graph.json')['a'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.strip() == "[[2000000. 2000000.]]"


def area_in_districts(graph, crs):
    return scores.dissolve(PLAN[0], SHAPES, scores={"a": scores.Area()}, graph=graph, crs=crs)["a"]


def test_a_system_that_is_asked_for_is_not_passed_over_for_the_graphs():
    in_feet = SHAPES.to_crs(2264).area[:2].sum()
    for stated in CRS, None:
        assert area_in_districts(stating(stated), 2264)[0] == pytest.approx(in_feet)
    assert area_in_districts(stating("EPSG:2264"), 2264)[0] == 2e6  # its own columns


@pytest.mark.parametrize("stated", [CRS, None])
def test_score_takes_shapes_for_a_system_that_the_graph_is_not_in(stated):
    graph, in_feet = stating(stated), SHAPES.to_crs(2264).area[:2].sum()
    with pytest.raises(FormatError, match=r"EPSG:2264 was asked for.*leave out crs="):
        value_of(scores.Area(), graph=graph, crs=2264)
    enacted = scores.Reference(PLAN[0], graph=stating(stated), shapes=SHAPES)
    options = {"graph": graph, "shapes": SHAPES, "crs": 2264, "references": {"enacted": enacted}}
    table = twodelta.score(PLAN, {"x": scores.Area()}, **options)
    assert table["x"][0, 0] == table.references["enacted"]["x"][0, 0] == pytest.approx(in_feet)


@pytest.mark.parametrize("name", ["run.bendl", "run.tda"])
def test_the_system_survives_recording_and_all_that_follows(name):
    first = gerrychain.Partition(graph_in(4269), "plan")
    list(record([first], name))
    list(record([first, first.flip({1: 2})], name, mode="a"))
    twodelta.convert(name, "sorted.bendl", reorder="rcm")
    list(record(replay(name), "again.tda"))
    for source in name, "sorted.bendl", "again.tda":
        assert_refused(source)
    graph = twodelta.Graph.load(name)
    assert pyproj.CRS(graph.to_networkx().graph["crs"]) == 4269
    for each in pickle.loads(pickle.dumps(graph)), first.graph:
        assert_refused(PLAN, graph=each)


def test_a_system_that_gerrychain_dropped_is_not_taken_for_a_projection():
    def recorded(crs, *, gives_graph=False):
        graph_in(crs).to_json("graph.json")
        first = gerrychain.Partition(gerrychain.Graph.from_json("graph.json"), "plan")
        list(record([first], "run.bendl", mode="w", graph="graph.json" if gives_graph else None))
        return "run.bendl"

    assert_refused(recorded(4269), "may be in degrees")
    assert value_of(scores.Area(), recorded(CRS)) == 2e6
    assert_refused(recorded(3857, gives_graph=True), "distorts")
    stated = dict(json.loads(Path("graph.json").read_text())["graph"])
    assert twodelta.Graph.load("run.bendl").to_networkx().graph == stated


def test_iowa_in_degrees_scores_as_in_its_own_projection(data):
    shapes = geopandas.read_parquet(data / "IA_counties_99.parquet")
    districts = shapes.dissolve("cd_2010").geometry
    expected, degrees = 4 * np.pi * districts.area / districts.length**2, shapes.to_crs(4269)
    options = {"graph": gerrychain.Graph.from_geodataframe(degrees), "shapes": degrees}
    table = twodelta.score([shapes["cd_2010"].to_numpy()], {"x": scores.PolsbyPopper()}, **options)
    np.testing.assert_allclose(table["x"][0], expected, rtol=1e-4)


def test_arkansas_states_its_degrees(data):
    assert_refused(np.ones((1, 2294), int), graph=data / "AR_bg_2294.json.xz")
