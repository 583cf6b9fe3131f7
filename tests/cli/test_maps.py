"""Shapes, maps and other units from the command line."""

import csv
import io
import json
import math
import re
import runpy
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from parcels import frame_of, geopandas, graph_of, ids_for, nx, shuffled, squares

import twodelta

ROOT = Path(__file__).parents[2]
PRECINCTS, BLOCKS = squares(2, 1, 2000), squares(4, 2)


@pytest.fixture(autouse=True)
def files(run):
    pytest.importorskip("matplotlib")
    vtd = [ids_for(PRECINCTS)[i % 4 // 2] for i in range(8)]
    for name, polygons, columns in ("vtds", PRECINCTS, {}), ("blocks", BLOCKS, {"VTD": vtd}):
        graph = graph_of(polygons, **columns)
        Path(f"{name}.json").write_text(json.dumps(nx.adjacency_data(graph)))
        shuffled(frame_of(polygons)).to_file(f"{name}.shp")
    twodelta.save("run.ben", [[1, 2], [1, 1]])
    rows = [f"{id_},{label}" for id_, label in zip(ids_for(BLOCKS), "11121222", strict=True)]
    Path("enacted.csv").write_text("\n".join(rows))
    done = run("convert", "run.ben", "run.bendl", "--graph", "vtds.json", "--shapes", "vtds.shp")
    assert (done.status, done.err) == (0, "")


def test_scores_with_a_reference_on_blocks(run):
    own_units = "--reference-graph", "blocks.json", "--reference-shapes", "enacted=blocks.shp"
    done = run(
        "score", "run.bendl", "-s", "r=reock", "-s", "cut-edges", "-r", "enacted.csv", *own_units
    )
    first, _ = csv.DictReader(io.StringIO(done.out.decode()))
    assert float(first["r[1]"]) == pytest.approx(2 / math.pi)
    assert "cut-edges: 4; no percentile: it is on other units" in done.err
    assert f"{16 / (13 * math.pi):.3f}"[:4] in done.err
    assert run("score", "run.bendl", "-s", "reock", *own_units).status == 2


def test_conditions_can_be_scores_of_shape(run):
    shapes = "--graph", "vtds.json", "--shapes", "vtds.shp"
    assert run("convert", "run.ben", "a.bendl", *shapes, "--where", "reock[1] < 0.6").status == 0
    assert twodelta.load("a.bendl").tolist() == [[1, 1]]


def test_onto_coarser_units(run):
    arguments = "enacted.csv", "a.bendl", "--graph", "blocks.json", "--onto", "vtds.json"
    done = run("convert", *arguments, "--by", "VTD")
    assert (done.status, "splits 2 of the 2 units" in done.err) == (1, True)
    assert "moved 7 people" in run("convert", *arguments, "--by", "VTD", "--majority", "pop").err
    assert twodelta.load("a.bendl").tolist() == [[1, 2]]
    assert b"moved from 8 nodes to 2 by VTD; 2 split units" in run("info", "a.bendl").out


@pytest.mark.parametrize(
    ("arguments", "n_fills"),
    [
        ("run.bendl", 2),
        ("run.bendl --sample -1 --labels --title Last", 1),
        ("run.bendl -r pop --color red --color blue --label 1=West", 2),
        ("enacted.csv --shapes blocks.shp --graph blocks.json --counties VTD", 2),
        ("enacted.csv --shapes blocks.shp", 2),
    ],
)
def test_maps_of_plans(run, arguments, n_fills):
    done = run("plot", "map", *arguments.split(), "-o", "map.svg")
    assert (done.status, done.err) == (0, "")
    collection = (
        Path("map.svg").read_text("utf-8").split('id="PathCollection_1"')[1].split("<g id=")[0]
    )
    assert collection.count("fill: #") == n_fills


@pytest.mark.parametrize(
    ("shade", "label"), [("moves", "Moves"), ("pop", "pop"), ("with:0901", "samples with 0901")]
)
def test_shaded_maps(run, shade, label):
    done = run("plot", "map", "run.bendl", "--shade", shade, "--sample", 0, "-o", "map.svg")
    assert (done.status, done.err) == (0, "")
    assert f"{label} -->" in Path("map.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "texts"),
    [
        ("--zoom 2 -s People=tally:pop", ["District 2", "People"]),
        ("--zoom pop=1/8 --shade moves", ["pop 1, 8", "Moves"]),
        ("--zoom 502500,4000500,503500,4001500 --shade pop --label pop=People", ["People"]),
        ("-s vote-share:pop,pop --vmax 0.7 --cmap RdBu", ["30%", "pop two-party share"]),
        ("-s tally:pop --label pop=People", ["People"]),
    ],
)
def test_zooming_and_shading_by_a_score(run, arguments, texts):
    done = run("plot", "map", "run.bendl", *arguments.split(), "-o", "map.svg")
    assert (done.status, done.err) == (0, "")
    drawn = set(re.findall("<!-- (.*) -->", Path("map.svg").read_text("utf-8")))
    assert drawn >= set(texts)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("plot map run.bendl -s reock --shade pop -o a.png", "--score does not apply"),
        ("plot map run.bendl -s reock --color red -o a.png", "--color does not apply"),
        ("plot map run.bendl -s reock -s area -o a.png", "shows one score"),
        ("plot map run.bendl -s cut-edges -o a.png", "a score of the whole plan"),
        ("plot map run.bendl --zoom 1,2,3 -o a.png", "as WEST,SOUTH,EAST,NORTH"),
        ("plot map run.bendl --zoom -81,36,-80,37 -o a.png", "No shape lies in the box"),
        ("plot map run.bendl --zoom Kent -o a.png", "as in --zoom COUNTY=59"),
        ("plot map run.bendl --zoom 1 --shade pop -o a.png", "no plan. Give --sample."),
        ("plot boxes run.bendl -s reock --zoom 1 -o a.png", "--zoom does not apply"),
        ("plot map run.bendl --cmap Reds -o a.png", "--cmap does not apply"),
        ("plot boxes run.bendl -s reock --sample 1 -o a.png", "--sample does not apply"),
        ("plot map run.bendl run.bendl -o a.png", "one source"),
        ("plot map run.ben -o a.png", "needs shapes"),
        ("districts run.bendl -o a.kml", "does not end in"),
        ("districts run.bendl --shapes a.gpkg -o a.gpkg -f", "is an input"),
    ],
)
def test_bad_usage(run, arguments, message):
    frame_of(PRECINCTS).to_file("a.gpkg")
    done = run(*arguments.split())
    assert (done.status, message in done.err) == (2, True)
    assert not Path("a.png").exists()


def test_districts(run):
    arguments = "districts", "run.bendl", "-s", "a=area", "-s", "sides=length-width", "-o", "a.gpkg"
    assert run(*arguments).status == 0
    assert run(*arguments, "--sample", 1).status == 1
    assert geopandas.read_file("a.gpkg")["a"].tolist() == [4e6, 4e6]
    assert run(*arguments, "--sample", 1, "--force").status == 0
    assert geopandas.read_file("a.gpkg")["sides"].tolist() == [0.5]


@pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")
def test_the_page_on_shapes_runs_on_what_the_demo_leaves(run):
    pytest.importorskip("gerrychain")
    demo = runpy.run_path(str(ROOT / "examples" / "demo.py"))["main"]
    CliRunner().invoke(demo, ["--steps", "12", "--output", "."], catch_exceptions=False)
    text = (ROOT / "docs" / "shapes.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names := {})
    assert names["table"]["reock"].shape == (12, 8)
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        done = run(*shlex.split(line)[1:])
        assert (done.status, done.err) == (0, ""), line


def test_a_shapefile_serves_as_the_graph_and_the_shapes(run):
    town = squares(2, 2)
    frame_of(town, pop=[1, 2, 3, 4]).to_file("town.shp")
    twodelta.save("halves.ben", [[1, 1, 2, 2]])
    for command in (
        "score halves.ben -s reock",
        "plot map halves.ben --shade pop -o pop.png",
        "convert halves.ben converted.bendl",
        "bundle create halves.ben wrapped.bendl",
    ):
        done = run(*command.split(), "--graph", "town.shp")
        assert (done.status, done.err) == (0, ""), command
    for name in "converted.bendl", "wrapped.bendl":
        with twodelta.open(name) as plans:
            assert plans.shapes.geom_equals(geopandas.GeoSeries(town, crs=26917)).all()
