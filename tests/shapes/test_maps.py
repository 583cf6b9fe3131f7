"""Maps, by the colours that they put on the page; and districts as shapes."""

import json
import os
from itertools import combinations

import numpy as np
import parcels
import pytest
from parcels import frame_of, geopandas, graph_of, ids_for, shapely, shuffled, squares

import twodelta
from twodelta import FormatError, TwoDeltaWarning, scores

pytest.importorskip("matplotlib")
import pandas
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from twodelta import plots

POLYGONS = squares(3, 2)
IDS, PLAN, OTHER = ids_for(POLYGONS), [1, 1, 2, 1, 3, 2], [1, 1, 1, 2, 2, 2]
GRAPH = graph_of(POLYGONS, plan=PLAN, county=list("WWEWWE"))
FRAME = shuffled(frame_of(POLYGONS, cd=PLAN, size=[0, 1, 2, 3, 4, 5]))
VIRIDIS = [to_hex(colormaps["viridis"](i / 5, bytes=True) / np.float64(255)) for i in range(6)]


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture
def bundle():
    options = {"graph": GRAPH, "shapes": FRAME, "references": {"enacted": PLAN}}
    twodelta.save("run.bendl", [OTHER, PLAN], **options)
    return "run.bendl"


def colours(ax, polygons=POLYGONS):
    """As drawn at a point inside each."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    pixels = np.asarray(canvas.buffer_rgba())[::-1]
    spots = shapely.get_coordinates(shapely.maximum_inscribed_circle(polygons))[::2]
    return [to_hex(pixels[y, x] / 255) for x, y in ax.transData.transform(spots).astype(int)]


def grouping(values):
    return [list(values).index(each) for each in values]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize(
    ("plan", "shapes", "options"),
    [
        (PLAN, FRAME, {"graph": GRAPH}),
        (np.array(PLAN), frame_of(POLYGONS), {}),
        (dict(zip(IDS, "NNSNES", strict=True)), FRAME, {}),
        (pandas.Series(PLAN, IDS).iloc[::-1], FRAME, {}),
        ("plan", FRAME, {"graph": GRAPH}),
        ("cd", FRAME, {}),
        ("cd", FRAME, {"graph": GRAPH}),
        (FRAME["cd"], FRAME, {"graph": GRAPH}),
        ([OTHER, PLAN], FRAME, {"graph": GRAPH, "sample": -1}),
        ("run.bendl", None, {"sample": 1}),
        ("run.bendl", None, {"reference": "enacted"}),
        ("run.bendl", None, {"reference": "plan"}),
        ("enacted", "run.bendl", {}),
        (dict(zip(IDS[::-1], PLAN[::-1], strict=True)), "run.bendl", {}),
    ],
)
def test_a_plan_in_any_form_is_drawn_where_it_lies(bundle, ax, plan, shapes, options):
    assert plots.plan_map(plan, shapes, ax=ax, **options) is ax
    assert grouping(colours(ax)) == grouping(PLAN)


def test_neighbours_differ_even_at_a_corner(ax):
    polygons = squares(12, 12)
    plots.plan_map(np.arange(144), frame_of(polygons), ax=ax)
    drawn = colours(ax, polygons)
    for one, other in shapely.STRtree(polygons).query(polygons, "touches").T:
        assert drawn[one] != drawn[other]


def test_neighbours_differ_in_grey(ax):
    polygons = parcels.cells(40, seed=0)
    plots.plan_map(np.arange(len(polygons)), frame_of(polygons), ax=ax)
    greys = ax.collections[0].get_facecolor()[:, :3] @ [0.299, 0.587, 0.114]
    for one, other in shapely.STRtree(polygons).query(polygons, "touches").T:
        assert abs(greys[one] - greys[other]) > 0.06


def test_colours_are_added_when_every_district_meets_every_other(ax):
    pairs = list(combinations(range(15), 2))
    polygons = [
        each for i in range(len(pairs)) for each in squares(30, 14)[i // 15 * 60 + i % 15 * 2 :][:2]
    ]
    plots.plan_map(np.ravel(pairs), frame_of(polygons), ax=ax, node_order="file")
    assert len(set(colours(ax, polygons))) == 15
    with pytest.warns(TwoDeltaWarning, match="added to the 2 given"):
        plots.plan_map(PLAN, frame_of(POLYGONS), colors=["red", "blue"], ax=ax)


def test_a_hole_shows_what_lies_in_it(ax):
    enclave, lake = squares(5, 3)[6], squares(5, 3)[8]
    ring = shapely.union_all(squares(5, 3)) - enclave - lake
    plots.plan_map([1, 0], frame_of([ring, enclave]), colors={0: "red", "1": "blue"}, ax=ax)
    assert colours(ax, [ring, enclave, lake]) == ["#0000ff", "#ff0000", "#ffffff"]


def test_labels_lie_in_their_districts_and_stay_text(ax):
    plan = dict(zip(IDS, ["$a_$", "$a_$", "S", "$a_$", None, "S"], strict=True))
    options = {"labels": True, "counties": "county", "unassigned": 9, "title": "$x^$"}
    plots.plan_map(plan, FRAME, graph=GRAPH, ax=ax, save="map.svg", **options)
    assert sorted(text.get_text() for text in ax.texts) == ["$a_$", "S"]
    for text in ax.texts:
        own = [POLYGONS[i] for i, id_ in enumerate(IDS) if plan[id_] == text.get_text()]
        assert shapely.union_all(own).contains(shapely.Point(text.get_position()))
    assert legend_of(ax) == ["No district", "county"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(False, []), ({2: "East"}, ["East"]), ([None, "a", "b", "c"], ["a", "b", "c"])],
)
def test_other_labels(ax, labels, expected):
    plots.plan_map(PLAN, frame_of(POLYGONS), labels=labels, ax=ax)
    assert [text.get_text() for text in ax.texts if text.get_text()] == expected


def test_degrees_are_drawn_in_true_proportion_and_without_a_warning():
    ax = plots.plan_map(PLAN, FRAME.to_crs(4269), graph=GRAPH, save="map.png")
    assert np.ptp(ax.get_xlim()) / np.ptp(ax.get_ylim()) == pytest.approx(1.5, rel=0.02)
    assert os.listdir() == ["map.png"]


@pytest.mark.parametrize(
    ("values", "shapes", "options"),
    [
        (np.arange(6), FRAME, {"graph": GRAPH}),
        (np.arange(6.0)[np.newaxis], "run.bendl", {}),
        (dict(zip(IDS[::-1], range(5, -1, -1), strict=True)), FRAME, {}),
        (pandas.Series(range(6), IDS, dtype="Int64").iloc[::-1], FRAME, {"graph": GRAPH}),
        (pandas.Series(range(6)), FRAME, {"graph": GRAPH}),
        (FRAME["size"], FRAME, {"graph": GRAPH}),
        ("size", FRAME, {}),
    ],
)
def test_values_in_any_form_shade_their_own_nodes(bundle, ax, values, shapes, options):
    assert plots.node_map(values, shapes, ax=ax, **options) is ax
    for found, expected in zip(colours(ax), VIRIDIS, strict=True):
        assert (
            np.abs(np.subtract(*map(list, map(bytes.fromhex, [found[1:], expected[1:]])))).max() < 2
        )


def test_gaps_categories_and_outlines(ax, bundle):
    values = {IDS[0]: 1.5, IDS[1]: np.nan, IDS[2]: 9}
    plots.node_map(values, bundle, plan="enacted", vmax=5, label="$n", ax=ax)
    assert legend_of(ax) == ["No value"]
    assert ax.figure.axes[1].get_ylabel() == "$n"
    assert [len(each.get_paths()) for each in ax.collections] == [2, 4, 3, 3]
    other = plots.node_map("county", bundle, ax=Figure().add_subplot())
    assert (legend_of(other), grouping(colours(other))) == (["E", "W"], grouping("WWEWWE"))


def test_what_cannot_be_drawn_is_refused_before_anything_is(ax, bundle):
    for arguments, options, error, message in [
        ((PLAN[:5], FRAME), {}, FormatError, "6 shapes for 5 nodes"),
        ((PLAN,), {}, ValueError, "needs shapes"),
        (("absent.bendl",), {}, FileNotFoundError, "absent"),
        (("Enacted", bundle), {}, KeyError, r"those are \['enacted'\]"),
        ((bundle,), {"sample": 2}, IndexError, "no sample 2"),
        ((bundle,), {"sample": 0, "reference": "enacted"}, ValueError, "not both"),
        ((bundle,), {"counties": "County"}, KeyError, "Did you mean 'county'"),
        ((bundle,), {"colors": ["reddish"]}, ValueError, "'reddish' is no colour"),
        ((bundle,), {"labels": {7: "x"}}, ValueError, "names none"),
        ((bundle,), {"save": "map.gif"}, ValueError, ".png"),
        ((bundle,), {"xlabel": "x"}, TypeError, "argument 'xlabel'"),
    ]:
        with pytest.raises(error, match=message):
            plots.plan_map(*arguments, ax=ax, **options)
    with pytest.raises(ValueError, match=r"each of the 6 nodes.*\(2, 6\)"):
        plots.node_map(np.zeros((2, 6)), bundle, ax=ax)
    assert not ax.collections


@pytest.mark.parametrize("name", ["a.geojson", "a.gpkg", "a.parquet"])
def test_districts_are_exported_with_their_scores(bundle, name):
    chosen = {
        "reock": scores.Reock(),
        "fid": scores.Tally("pop"),
        "cuts": scores.CutEdges(),
        "in": scores.TallyByRegion("county", "pop"),
        "cores": scores.CoreRetention("enacted", "pop"),
    }
    made = scores.dissolve(bundle, sample=1, scores=chosen, save=name)
    read = geopandas.read_parquet(name) if name.endswith("parquet") else geopandas.read_file(name)
    for frame in made, read.to_crs(made.crs):
        assert frame["district"].tolist() == [1, 2, 3]
        assert frame["fid"].tolist() == [1 + 8 + 11, 4 + 3, 7]
        assert frame["in(E)"].tolist() == [0, 7, 0]
        assert (frame["cuts"].tolist(), frame["cores"].tolist()) == ([4] * 3, [1] * 3)
        expected = [parcels.by_shapely(POLYGONS, PLAN, label) for label in (1, 2, 3)]
        assert frame["reock"].tolist() == pytest.approx([each["reock"] for each in expected])
        assert frame.length.tolist() == pytest.approx([8000, 6000, 4000])


def test_geojson_is_in_degrees_and_has_the_districts_names():
    plan = dict(zip(IDS, ["N", "N", "S", "N", None, "S"], strict=True))
    scores.dissolve(plan, FRAME, unassigned=9, save="a.geojson")
    with open("a.geojson") as file:
        features = json.load(file)["features"]
    assert [each["properties"]["name"] for each in features] == ["N", "S"]
    assert features[0]["geometry"]["coordinates"][0][0] == pytest.approx([-81, 36.1], abs=0.1)


def test_columns_that_would_collide(bundle):
    for name, save in ("district", None), ("geometry", None), ("District", "a.gpkg"):
        with pytest.raises(ValueError, match="another name"):
            scores.dissolve(bundle, scores={name: scores.Reock()}, save=save)
    assert os.listdir() == [bundle]


def test_a_named_index_of_values_is_joined_on_id_as_that_of_a_plan_is():
    pandas, polygons = pytest.importorskip("pandas"), squares(4, 1)
    graph, frame = graph_of(polygons, [3, 2, 1, 0]), frame_of(polygons, [3, 2, 1, 0])
    values = pandas.Series([10.0, 11, 12, 13])
    for given, expected in (values, [10, 11, 12, 13]), (values.rename_axis("id"), [13, 12, 11, 10]):
        ax = plots.node_map(given, frame.rename(columns={"GEOID20": "id"}), graph=graph)
        assert ax.collections[0].get_array().tolist() == expected


def test_the_plan_over_values_is_one_that_fits_the_shapes():
    frame, strips = frame_of(squares(12, 12)), np.arange(144) // 36
    twodelta.save("two.ben", [strips, strips])
    with pytest.raises(twodelta.PlanError, match="The plan to map must be one plan"):
        plots.node_map(strips, frame, plan="two.ben")
    with pytest.raises(twodelta.FormatError, match="than the shapes"):
        plots.node_map(strips, frame.sample(frac=1, random_state=0), plan=strips)


def test_dissolving_passes_over_no_count_of_seats():
    wanted = {"off": scores.MaxDeviation("pop", seats={1: 1, 2: 1, 3: 1, 4: 2})}
    with pytest.raises(ValueError, match="count for '4', which is no district"):
        scores.dissolve(PLAN, frame_of(POLYGONS), graph=graph_of(POLYGONS), scores=wanted)
