"""A table, a figure or a file of districts replaces only its own kind, and names no folder."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import parcels
import pytest

import twodelta
from twodelta import scores
from twodelta.scores._results.provenance import Provenance

plots = pytest.importorskip("twodelta.plots", exc_type=ImportError)

SQUARES = parcels.squares(4, 1)
GRAPH, SHAPES = parcels.graph_of(SQUARES), parcels.frame_of(SQUARES, district=[1, 1, 2, 2])
PLANS = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]]
CUTS, POP = {"cuts": scores.CutEdges()}, {"pop": scores.Tally("pop")}
ASSIGNMENT = "id,district\n0900,1\n0901,1\n0902,2\n0903,2\n"


@pytest.fixture(autouse=True)
def _run_with_shapes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twodelta.save("run.bendl", PLANS, graph=GRAPH, shapes=SHAPES)
    Path("map.csv").write_text(ASSIGNMENT)


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def assert_refused(write, cause):
    before = files()
    with pytest.raises((FileExistsError, ValueError), match=cause):
        write()
    assert files() == before


def assert_command_refused(run, line, cause):
    before = files()
    refused = run(*line.split(), "--force")
    assert (refused.status > 0, cause in refused.err, files() == before) == (True, True, True)


def link(target, name):
    try:
        os.symlink(target, name)
    except OSError:
        os.link(target, name)
    return name


@pytest.mark.parametrize(
    "content",
    [
        ASSIGNMENT,
        "1,1,2,2\n1,2,2,2\n",
        "sample,0900,0901,0902,0903\n0,1,1,2,2\n",
        "sample,node,district\n0,900,1\n",
        "sample,weight\n0,0.5\n",
        "0.5\n2\n",
        "\0\xff",
    ],
)
def test_a_table_that_knows_no_input_replaces_no_other_csv(run, content):
    Path("other.csv").write_text(content, encoding="latin-1")
    table = twodelta.score("run.bendl", CUTS)
    table.save("t.parquet")
    for each in table, scores.Table.load("t.parquet"), pickle.loads(pickle.dumps(table)):
        assert_refused(lambda each=each: each.save("other.csv"), "not plainly a table")
    for export in "to_csv", "to_markdown", "to_latex":
        write = getattr(table.summary(), export)
        assert_refused(lambda write=write: write("other.csv"), "not plainly a summary")
    assert_command_refused(run, "score t.parquet -o other.csv", "not plainly a table")


def test_a_table_replaces_no_shapes_or_linked_run():
    SHAPES.to_parquet("shapes.parquet")
    table = twodelta.score(PLANS, CUTS, graph=GRAPH)
    for target in "shapes.parquet", link("run.bendl", "link.parquet"):
        assert_refused(lambda target=target: table.save(target), "not plainly a table")


def test_a_table_never_replaces_the_file_that_it_was_loaded_from():
    twodelta.score("run.bendl", CUTS).save("t.parquet")
    os.link("t.parquet", "hard.parquet")
    table = scores.Table.load("t.parquet").assign(x=1).where(lambda t: t.samples > 0).runs[0]
    for target in "./t.parquet", "hard.parquet", link("t.parquet", "soft.parquet"):
        assert_refused(lambda target=target: table.save(target), "which is an input")


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_table_replaces_an_empty_file_or_any_table(run, name):
    Path(name).touch()
    cuts = twodelta.score("run.bendl", CUTS)
    several = twodelta.score(["run.bendl"] * 2, POP, weights=[1, 2, 3, 4, 5, 6])
    whole = cuts.assign(a=1, b=2)
    for table in cuts, several, whole, cuts.where(cuts["cuts"] < 0), several.assign(x=0.5), cuts:
        table.save(name)
    assert run("score", "run.bendl", "-s", "cut-edges", "--summary", "-f", "-o", name).status == 0
    cuts.save(name)
    assert b"cut-edges" not in Path(name).read_bytes()


def test_a_summary_replaces_any_summary():
    table = twodelta.score("run.bendl", CUTS, references={"map": "map.csv"})
    for summary in table.summary(), table.comparisons(), table.summary():
        for write in summary.to_csv, summary.to_markdown, summary.to_latex:
            assert write("out") == Path("out").read_text()


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.pdf"])
def test_a_figure_replaces_only_a_figure(name):
    table = twodelta.score("run.bendl", CUTS)
    plots.histogram(table, "cuts", save=name)
    before = Path(name).read_bytes()
    plots.plan_map("run.bendl", save=name)
    assert Path(name).read_bytes() != before
    target = link("run.bendl", f"link{name}")
    assert_refused(lambda: plots.histogram(table, "cuts", save=target), "not plainly a figure")
    assert_refused(lambda: plots.plan_map("run.bendl", save=target), "not plainly a figure")


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "parquet"])
def test_districts_replace_only_districts(run, suffix):
    name, out = f"shapes.{suffix}", f"out.{suffix}"
    shapes = SHAPES[["district", "GEOID20", "geometry"]]
    shapes.to_parquet(name) if suffix == "parquet" else shapes.to_file(name)
    assert_refused(lambda: scores.dissolve("run.bendl", name, save=name), "which is an input")
    assert_refused(lambda: scores.dissolve("run.bendl", shapes, save=name), "exists")
    assert_command_refused(run, f"districts run.bendl --shapes {name} -o ./{name}", "an input")
    scores.dissolve("run.bendl", save=out)
    scores.dissolve("run.bendl", scores=POP, save=out)
    read = parcels.geopandas.read_parquet if suffix == "parquet" else parcels.geopandas.read_file
    assert read(out)["pop"].tolist() == [9, 15]
    assert_refused(lambda: scores.dissolve([1, 1], out, save=out), "which is an input")


def test_districts_replace_no_graph():
    Path("graph.json").write_text(json.dumps({"nodes": [{"id": 0}], "links": []}))
    assert_refused(lambda: scores.dissolve("run.bendl", save="graph.json"), "not plainly")


def test_the_other_layers_of_a_geopackage_are_never_lost(run):
    scores.dissolve("run.bendl", save="all.gpkg")
    Path("all.gpkg-wal").write_bytes(b"a layer that is not yet in the file")
    assert_refused(lambda: scores.dissolve("run.bendl", save="all.gpkg"), "side file")
    Path("all.gpkg-wal").unlink()
    SHAPES.set_geometry(SHAPES.centroid).to_file("all.gpkg", layer="towns")
    assert_refused(lambda: scores.dissolve("run.bendl", save="all.gpkg"), "layer 'towns'")
    assert_command_refused(run, "districts run.bendl -o all.gpkg", "layer 'towns'")


@pytest.mark.parametrize(
    "line",
    [
        "score map.csv --graph run.bendl -s cut-edges -o map.csv",
        "score run.bendl -s cut-edges -r old=map.csv -o ./map.csv",
        "score run.bendl -s core-retention:map.csv,pop -o map.csv",
        "score run.bendl -s cut-edges --where core-retention:map.csv,pop>0 -o map.csv",
        "score run.bendl -s reock --shapes shp/a.shp --to csv -o shp/a.dbf",
        "score run.bendl -s reock --shapes shp --to csv -o shp/a.prj",
        "plot histogram run.bendl -s core-retention:map.csv,pop -o link.png",
    ],
)
def test_force_replaces_no_input(run, line):
    os.mkdir("shp")
    SHAPES.to_file("shp/a.shp")
    link("map.csv", "link.png")
    assert_command_refused(run, line, "which is an input")


def test_force_does_not_replace_standard_input():
    line = ["score", "-", "--graph", "run.bendl", "-s", "cut-edges", "-o", "map.csv", "--force"]
    with open("map.csv", "rb") as file:
        done = subprocess.run(
            [sys.executable, "-m", "twodelta", *line], stdin=file, capture_output=True, check=False
        )
    assert (b"an input" in done.stderr, Path("map.csv").read_text()) == (True, ASSIGNMENT)


@pytest.fixture(params=["drafts", "it's, drafts"])
def folder(request):
    folder = Path(request.param).absolute()
    folder.mkdir()
    twodelta.save("one.bendl", PLANS, graph=GRAPH, metadata={"seed": 7, "in": [f"{folder}/g"]})
    twodelta.convert(["one.bendl"] * 2, folder / "run.bendl")
    (folder / "map.csv").write_text(ASSIGNMENT)
    SHAPES.to_file(folder / "shapes.gpkg")
    return folder


def test_a_table_names_files_and_no_folder(folder):
    run, plan, shapes = (folder / name for name in ("run.bendl", "map.csv", "shapes.gpkg"))
    wanted = {"kept": scores.CoreRetention(plan, "pop"), "reock": scores.Reock()}
    own = scores.Reference(plan, graph=run, shapes=shapes)
    references = {"path": plan, "text": str(plan), "own": own}
    table = twodelta.score(run, wanted, graph=run, shapes=shapes, references=references)
    table.save("t.parquet")
    scores.dissolve(run, shapes, scores=wanted, save="d.parquet")
    for content in pickle.dumps(table), *map(Path.read_bytes, Path().glob("*.parquet")):
        assert b"drafts" not in content
    record = scores.Table.load("t.parquet").provenance
    assert record["options"] == {
        "graph": "run.bendl",
        "shapes": "shapes.gpkg",
        "references": {
            "path": "map.csv",
            "text": "map.csv",
            "own": record["options"]["references"]["own"],
        },
    }
    assert all(each.name in record["options"]["references"]["own"] for each in (run, plan, shapes))
    assert record["sources"][0]["runs"][0]["metadata"] == {"seed": 7, "in": ["<left out>"]}


def test_a_commands_results_name_no_folder(run, folder):
    kept = f'core-retention:"{folder / "map.csv"}",pop'
    source, hidden = folder / "run.bendl", f"{kept} > 0"
    assert run("score", source, "-s", kept, "--where", hidden, "-o", "t.parquet").status == 0
    assert list(scores.Table.load("t.parquet")) == ['core-retention:"map.csv",pop']
    assert run("plot", "trace", source, "run.bendl", "--overlay", "-s", kept, "-oa.svg").status == 0
    assert b"run (1)" in Path("a.svg").read_bytes()
    assert b"drafts" not in Path("t.parquet").read_bytes() + Path("a.svg").read_bytes()


def test_an_older_record_loses_the_folders_of_either_system():
    old = Provenance(
        sources=[{"name": "C:\\drafts\\a.ben", "runs": []}],
        options={"references": {"x": r"Reference('C:\\drafts\\m.csv', graph=None)"}, "fill": "N/A"},
        scores={"s": "CoreRetention(reference='/drafts/m.csv', population='A/B')"},
    )
    assert old.without_folders() == Provenance(
        sources=[{"name": "a.ben", "runs": []}],
        options={"references": {"x": "Reference('m.csv', graph=None)"}, "fill": "N/A"},
        scores={"s": "CoreRetention(reference='m.csv', population='A/B')"},
    )
