import json
import runpy
from pathlib import Path

import pytest
from click.testing import CliRunner
from runs import grid, nx

import twodelta

pytest.importorskip("geopandas")
pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

DEMO = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "demo.py"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def demo(*arguments):
    return CliRunner().invoke(DEMO["main"], ["--steps", "12", *arguments], catch_exceptions=False)


def saved(graph):
    Path("graph.json").write_text(json.dumps(nx.adjacency_data(graph)))
    return "graph.json"


def test_it_runs_twice_and_prints_the_true_sizes():
    assert demo("--steps", "3").exit_code == 0
    result = demo()
    assert result.exit_code == 0
    lines = Path("demo-output/run.jsonl").read_text().splitlines()
    plans = [json.loads(line)["assignment"] for line in lines]
    assert len(plans) == 12
    for picture in "cut_edges", "map":
        assert Path(f"demo-output/{picture}.png").read_bytes().startswith(b"\x89PNG")
    for suffix in "bendl", "tda", "ben", "xben":
        path = Path(f"demo-output/run.{suffix}")
        assert twodelta.load(path).tolist() == plans
        assert f" {path.stat().st_size:,} " in result.output


def test_it_runs_on_a_graph_file():
    assert demo(saved(grid()), "--districts", "4").exit_code == 0
    assert twodelta.Graph.load("demo-output/run.bendl").ids == tuple(grid())
    assert set(twodelta.load("demo-output/run.bendl").flat) == {0, 1, 2, 3}


def test_its_check_can_fail(monkeypatch):
    from twodelta.gerrychain._partitions import PlanTracker

    plan_of = PlanTracker.plan_of
    monkeypatch.setattr(PlanTracker, "plan_of", lambda *arguments: plan_of(*arguments)[::-1])
    result = demo()
    assert result.exit_code == 1
    assert "It is not so that all 12 plans" in result.output


@pytest.mark.parametrize(
    ("graph", "arguments", "message"),
    [
        (grid(), ["--population", "POP"], "Did you mean 'pop'"),
        (grid(), ["--population", "boundary_node"], "does not give every node a population"),
        (nx.path_graph(9), [], "Name the population column"),
        (nx.union(grid(), grid(lambda x, y: 8 * x + y)), [], "in 2 pieces"),
        (grid(), ["--districts", "65"], "64 nodes cannot make 65"),
        (grid(), ["--districts", "7", "--tolerance", "0"], "a larger --tolerance"),
    ],
)
def test_a_run_that_cannot_be_gets_a_message(graph, arguments, message):
    result = demo(saved(graph), *arguments)
    assert result.exit_code > 0
    assert message in result.output
