"""Objects that a release pickled still load, and work."""

import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import twodelta
from twodelta import scores

FOLDER = Path(__file__).parents[1] / "fixtures" / "v1" / "pickles"
MADE = runpy.run_path(str(FOLDER / "make.py"))
POPULATIONS = [[30, 70], [10, 90], [60, 40]]


def loaded(name):
    return pickle.loads((FOLDER / f"{name}.pickle").read_bytes())


@pytest.fixture
def bundle(tmp_path, monkeypatch):
    """The file that the pickles refer to."""
    monkeypatch.chdir(tmp_path)
    twodelta.save("run.bendl", MADE["PLANS"], graph=MADE["GRAPH"])
    return tmp_path / "run.bendl"


@pytest.mark.parametrize("name", ["graph", "graph-of-bundle"])
def test_a_graph_is_whole_and_can_be_stored(tmp_path, name):
    twodelta.save(tmp_path / "a.bendl", MADE["PLANS"], graph=loaded(name))
    pickled_again = pickle.loads(pickle.dumps(loaded(name)))
    for graph in loaded(name), pickled_again, twodelta.Graph.load(tmp_path / "a.bendl"):
        assert type(graph) is twodelta.Graph
        assert (graph.ids, graph.edges.tolist()) == (tuple("dcba"), [[0, 1], [1, 2], [2, 3]])
        assert graph["pop"].tolist() == [10, 20, 30, 40]
        assert graph.edge_column("length").tolist() == [0.5] * 3
    with twodelta.open(tmp_path / "a.bendl") as plans:
        assert b'[["state","XY"]]' in plans.assets["graph.json"]


def test_a_table_has_its_scores_and_references_and_knows_its_bundle(bundle):
    table = loaded("table")
    assert type(table) is scores.Table
    assert (table["pop"].tolist(), table.districts.tolist()) == (POPULATIONS, [1, 2])
    assert table.references["enacted"]["pop"].tolist() == [[10, 90]]
    assert table.percentiles("cuts") == {"enacted": 50}
    assert table.save_columns("cuts") == ["cuts"]
    with twodelta.open(bundle) as plans:
        assert plans.columns["cuts"].tolist() == [1, 1, 1]


def test_a_table_has_its_runs_and_samples():
    table = loaded("table-of-runs")
    assert table.samples.tolist() == [1, 2, 1, 2]
    assert [run["pop"].tolist() for run in table.runs] == [POPULATIONS[1:]] * 2


def test_scores_and_a_reader_work(bundle):
    with loaded("reader") as reader:
        assert reader[:].tolist() == MADE["PLANS"]
        table = twodelta.score(reader, loaded("scores"))
    assert table["pop"].tolist() == table["own"].tolist() == POPULATIONS


def test_results_and_errors_have_their_fields():
    step, summary, salvage, error = map(loaded, ["step", "summary", "salvage", "error"])
    assert (type(step), step.plan.tolist()) == (twodelta.Step, MADE["PLANS"][0])
    assert (type(summary), summary.assets) == (twodelta.Summary, ("graph.json",))
    assert (type(salvage), salvage.n_samples) == (twodelta.Salvage, 3)
    assert (str(error), error.offset, error.sample) == ("It ends.", 7, 2)
    assert loaded("table-summary")["pop, rank 2"]["max"] == 90
    assert "median" in repr(loaded("table-summary"))


@pytest.mark.parametrize("name", ["graph-of-bundle", "table", "reader"])
def test_a_pickle_loads_before_twodelta_is_imported(bundle, name):
    code = "import pickle, sys; print(repr(pickle.load(sys.stdin.buffer)))"
    data = (FOLDER / f"{name}.pickle").read_bytes()
    printed = subprocess.check_output([sys.executable, "-c", code], input=data)
    assert printed.startswith(b"<twodelta.")
