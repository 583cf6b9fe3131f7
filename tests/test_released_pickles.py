"""Objects that a release pickled still load, and work."""

import importlib
import io
import pickle
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import twodelta
from twodelta import _migrations, integers, scores

FIXTURES = Path(__file__).parents[1] / "fixtures"
MADE = runpy.run_path(str(FIXTURES / "v2" / "pickles" / "make.py"))
PLANS = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]]
POPULATIONS = [[30, 70], [10, 90], [60, 40]]


both_releases = pytest.mark.parametrize("release", ["v1", "v2"])


def stored(name, release="v2"):
    return (FIXTURES / release / "pickles" / f"{name}.pickle").read_bytes()


def loaded(name, release="v2"):
    return pickle.loads(stored(name, release))


@pytest.fixture(autouse=True)
def bundle(tmp_path, monkeypatch):
    """The file that the pickles refer to."""
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(FIXTURES / "v2" / "pickles" / "run.bendl", tmp_path))


@pytest.mark.parametrize(
    ("release", "name"),
    [
        ("v1", "graph"),
        ("v1", "graph-of-bundle"),
        ("v2", "graph"),
        ("v2", "graph-of-bundle"),
        ("v2", "graph-of-archive"),
        ("v2", "graph-of-networkx"),
        ("v2", "graph-stored"),
    ],
)
def test_a_graph_is_whole_and_can_be_stored(release, name):
    files = "a.bendl", "a.tda"
    for file in files:
        twodelta.save(file, PLANS, graph=loaded(name, release))
    pickled_again = pickle.loads(pickle.dumps(loaded(name, release)))
    for graph in loaded(name, release), pickled_again, *map(twodelta.Graph.load, files):
        assert type(graph) is twodelta.Graph
        assert (graph.ids, graph.edges.tolist()) == (tuple("dcba"), [[0, 1], [1, 2], [2, 3]])
        assert graph["pop"].tolist() == [10, 20, 30, 40]
        assert graph.edge_column("length").tolist() == [0.5] * 3
        if release == "v2":
            assert {column: graph[column].tolist() for column in graph.columns} == {
                column: values for column, values in MADE["NODES"].items() if column != "id"
            }
    with twodelta.open("a.bendl") as plans:
        assert b'[["state","XY"]]' in plans.assets["graph.json"]


def test_a_graph_still_knows_that_it_was_renumbered():
    Path("map.csv").write_text("0,1\n1,1\n2,2\n3,2\n")
    old = loaded("graph-renumbered")
    for graph in old, pickle.loads(pickle.dumps(old)):
        assert (graph.ids, graph["D"].tolist()) == ((0, 1, 2, 3), [6, 9, 10, 20])
        assert graph.edges.tolist() == [[0, 1], [1, 3], [2, 3]]
        with pytest.raises(ValueError, match="numbered anew"):
            twodelta.load("map.csv", graph=graph)


@both_releases
def test_a_table_has_its_scores_and_references_and_knows_its_bundle(bundle, release):
    table = loaded("table", release)
    assert type(table) is scores.Table
    assert (table["pop"].tolist(), table.districts.tolist()) == (POPULATIONS, [1, 2])
    assert table.references["enacted"]["pop"].tolist() == [[10, 90]]
    assert table.percentiles("cuts") == {"enacted": 50}
    assert table.save_columns("cuts") == ["cuts"]
    with twodelta.open(bundle) as plans:
        assert plans.columns["cuts"].tolist() == [1, 1, 1]


def test_a_table_has_its_weights_names_regions_and_record():
    table = loaded("table-full")
    assert (table.weights.tolist(), table.district_names) == (
        [0.5, 2, 4],
        ["East", "North", "West"],
    )
    assert table["pop"].tolist() == [[30, 70, 0], [10, 20, 70], [60, 40, 0]]
    np.testing.assert_array_equal(table.ranked("pop")[0], [30, 70, np.nan])
    assert table.regions == {"n": ["x", "y"], "in": ["x", "y"]}
    assert table["n"].tolist() == [[1, 1], [2, 1], [1, 2]]
    assert table["in"][0].tolist() == [[15, 0, 0], [0, 30, 0]]
    enacted = table.references["enacted"]
    assert (enacted.district_names[:2], enacted["pop"][0, :2].tolist()) == (["1A", "1B"], [90, 10])
    record = table.provenance
    assert (record["version"], record["sources"][0]["name"]) == ("1.1.0", "n.bendl")
    assert record["scores"]["pop"] == "Tally(column='pop')"


@both_releases
def test_a_table_has_its_runs_and_samples(release):
    table = loaded("table-of-runs", release)
    assert table.samples.tolist() == [1, 2, 1, 2]
    assert [run["pop"].tolist() for run in table.runs] == [POPULATIONS[1:]] * 2


def test_a_table_of_a_joined_file_has_its_runs_and_finds_its_plans():
    table, last = loaded("table-of-joined"), loaded("table-of-last-run")
    assert [run["pop"].tolist() for run in table.runs] == [POPULATIONS[1:]] * 3
    assert (table.samples.tolist(), last.samples.tolist()) == ([1, 2] * 3, [2])
    assert table.mask.tolist() == [False, True, True] * 3
    assert (last["pop"].tolist(), np.flatnonzero(last.mask).tolist()) == (POPULATIONS[2:], [8])


def test_the_first_releases_scores_work(bundle):
    table = twodelta.score(bundle, loaded("scores", "v1"))
    assert table["pop"].tolist() == table["own"].tolist() == POPULATIONS


def test_every_score_has_its_arguments(bundle):
    old, new = loaded("scores"), MADE["every_score"]()
    assert len(old) == 44
    for name, score in old.items():
        assert (type(score), vars(score)) == (getattr(scores, name), vars(new[name]))
    assert twodelta.score(bundle, {"pop": old["Tally"]})["pop"].tolist() == POPULATIONS


def test_a_reference_is_scored_on_its_own_graph(bundle):
    table = twodelta.score(bundle, MADE["POP"], references={"map": loaded("reference")})
    assert table.references["map"]["pop"].tolist() == [[10, 90]]


@pytest.mark.parametrize(
    ("release", "name"),
    [
        ("v1", "reader"),
        ("v2", "reader"),
        ("v2", "reader-of-new-file"),
        ("v2", "reader-of-live-file"),
    ],
)
def test_a_reader_reads(bundle, release, name):
    shutil.copy(bundle, "live.bendl")
    with loaded(name, release) as reader:
        assert (type(reader), reader[:].tolist()) == (twodelta.Reader, PLANS)


@pytest.mark.parametrize("name", ["reader", "reader-of-new-file", "reader-of-live-file"])
def test_a_reader_refuses_a_file_that_was_replaced(bundle, name):
    bundle.unlink()
    for file in bundle, "live.bendl":
        twodelta.save(file, PLANS[::-1], graph=MADE["GRAPH"])
    with loaded(name) as reader, pytest.raises(twodelta.FormatError, match="has changed"):
        reader[0]


def test_a_reader_whose_file_had_changed_refuses_any(bundle):
    shutil.copy(bundle, "gone.bendl")
    with pytest.raises(twodelta.FormatError, match=r"gone\.bendl has changed"):
        loaded("reader-of-changed-file")[0]


@both_releases
def test_results_have_their_fields(release):
    summary, salvage = loaded("summary", release), loaded("salvage", release)
    assert (type(summary), summary.assets) == (twodelta.Summary, ("graph.json",))
    assert (summary.container, summary.n_samples, summary.n_nodes) == ("bendl", 3, 4)
    assert (type(salvage), salvage.n_samples, salvage.missing) == (twodelta.Salvage, 3, ())
    step, index = loaded("step", release), {"v1": 0, "v2": 1}[release]
    assert (type(step), step.index, step.plan.tolist()) == (twodelta.Step, index, PLANS[index])
    statistics = loaded("table-summary", release)
    assert (type(statistics), statistics["pop, rank 2"]["max"]) == (scores.ScoreSummary, 90)
    assert "median" in repr(statistics)


def test_later_results_have_their_fields():
    found = loaded("comparison")
    assert (type(found), found.value.tolist()) == (scores.Comparison, [10, 90])
    assert (found.below.tolist(), found.above.tolist()) == ([0, 2], [2, 0])
    assert loaded("distinct-counts") == scores.DistinctCounts(samples=6, plans=3, districts=6)
    info = loaded("info")
    assert (type(info), info.count, info.dtype, info.sorted) == (integers.Info, 3, "<i4", True)


def test_errors_have_their_fields():
    error = loaded("error", "v1")
    assert (str(error), error.offset, error.sample) == ("It ends.", 7, 2)
    errors = loaded("errors")
    refusal = errors.pop("option")
    assert isinstance(refusal, ValueError)
    assert str(refusal) == "size must be at least 1, not 0."
    for name, error in errors.items():
        assert (type(error), str(error)) == (getattr(twodelta, name), "It broke. Mend it.")
        assert (error.problem, error.remedy) == ("It broke.", "Mend it.")
    assert (errors["FormatError"].offset, errors["TruncatedError"].sample) == (7, 2)
    assert repr(loaded("warning")) == "TwoDeltaWarning('Look.')"


@both_releases
@pytest.mark.parametrize("name", ["graph-of-bundle", "table", "reader"])
def test_a_pickle_loads_before_twodelta_is_imported(release, name):
    code = "import pickle, sys; print(repr(pickle.load(sys.stdin.buffer)))"
    printed = subprocess.check_output([sys.executable, "-c", code], input=stored(name, release))
    assert printed.startswith(b"<twodelta.")


def test_every_private_name_in_a_stored_pickle_has_a_row(bundle):
    names = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("twodelta.") and "._" in module:
                names.add((module.removeprefix("twodelta."), name))
            return super().find_class(module, name)

    for file in "live.bendl", "gone.bendl":
        shutil.copy(bundle, file)
    for path in FIXTURES.glob("v[12]/pickles/*.pickle"):
        Noting(io.BytesIO(path.read_bytes())).load()
    assert ("scores._results.data", "ScoreData") in names
    rows = _migrations._NAMES.keys()
    assert [(old, name) for old, name in names if not {f"{old}.{name}", f"{old}.*"} & rows] == []


def test_every_row_resolves():
    # A star's names are those of the stored scores, and two that have since left their module.
    names = [old for old in _migrations._NAMES if not old.endswith("*")]
    for old in [*names, "scores._shapes.Pieces", "scores._shapes.Splits"]:
        module, _, name = f"twodelta.{old}".rpartition(".")
        assert callable(getattr(importlib.import_module(module), name))


def test_no_old_module_is_made_until_a_pickle_asks_for_it():
    code = "import sys, twodelta; print('twodelta._steps' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"False"
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("twodelta._step")
    assert not hasattr(importlib.import_module("twodelta._steps"), "Summary")
