"""count-distinct and co-occurrence, against NumPy and the library's own calls."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from routes.board import IDS, N, bands, graph, saved

from twodelta import scores

PLANS = bands(40)
WEIGHTS = np.arange(1.0, 41)
CHOICES = {
    "": {},
    "--burn-in 5 --thin 3": {"burn_in": 5, "thin": 3},
    "--select 3,7,20:23 --workers 2": {"select": [3, 7, 20, 21, 22]},
}


@pytest.fixture(autouse=True)
def files(run):
    Path("graph.json").write_text(json.dumps(graph()))
    saved("run.bendl", PLANS, graph=graph(), weights=WEIGHTS)
    saved("run.ben", PLANS)


def table_in(done):
    assert done.status == 0, done.err
    headings, *rows = csv.reader(io.StringIO(done.out.decode()))
    return headings, [row[0] for row in rows], np.array([row[1:] for row in rows], float).T


def together(node, weights=None):
    return np.average(PLANS[:, [node]] == PLANS, axis=0, weights=weights)


def test_counts_are_those_of_sets(run):
    plans = {plan.tobytes() for plan in PLANS}
    districts = {(plan == label).tobytes() for plan in PLANS for label in (1, 2, 3)}
    words = run("count-distinct", "-", stdin=Path("run.ben").read_bytes()).out.decode().split()
    assert words == f"samples: 40 plans: {len(plans)} districts: {len(districts)}".split()


@pytest.mark.filterwarnings("ignore:The selection leaves no sample")
@pytest.mark.parametrize("flags", CHOICES)
def test_both_take_the_librarys_options(run, flags):
    runs = ["run.bendl", "run.bendl"]
    found = scores.count_distinct(runs, **CHOICES[flags])
    assert run("count-distinct", *runs, *flags.split(), "-o", "n.csv", "-f").out == b""
    row = f"{found.samples},{found.plans},{found.districts}"
    assert Path("n.csv").read_text().split() == ["samples,plans,districts", row]
    _, _, shares = table_in(run("co-occurrence", *runs, "-n", IDS[20], *flags.split()))
    assert np.array_equal(shares, scores.co_occurrence(runs, [IDS[20]], **CHOICES[flags]))


@pytest.mark.parametrize(
    ("source", "weights"),
    [
        ("run.bendl", WEIGHTS),
        ("run.bendl --no-weights", None),
        ("run.ben --graph graph.json", None),
        ("- --graph graph.json", None),
    ],
)
def test_shares_are_keyed_by_id(run, source, weights):
    words = *source.split(), "-n", IDS[40], "-n", IDS[20]
    done = run("co-occurrence", *words, stdin=Path("run.ben").read_bytes())
    headings, ids, shares = table_in(done)
    assert (headings, ids) == (["id", IDS[40], IDS[20]], IDS)
    np.testing.assert_allclose(shares, [together(40, weights), together(20, weights)])


def test_a_piped_bundle_gives_its_own_ids(run):
    done = run("co-occurrence", "-", "-n", IDS[20], stdin=Path("run.bendl").read_bytes())
    _, ids, shares = table_in(done)
    assert ids == IDS
    np.testing.assert_allclose(shares, [together(20, WEIGHTS)])


def test_ids_that_are_numbers_are_no_positions(run):
    saved("back.bendl", PLANS, graph=graph(ids=list(range(N))[::-1]))
    _, ids, shares = table_in(run("co-occurrence", "back.bendl", "-n", N - 21))
    assert ids == [str(N - 1 - i) for i in range(N)]
    np.testing.assert_allclose(shares, [together(20)])


def test_nodes_that_were_numbered_anew_go_by_the_key(run):
    metadata = {"bendl_graph_order": "rcm"}
    saved("anew.bendl", PLANS, graph=graph(ids=range(N)), metadata=metadata)
    assert "--key" in run("co-occurrence", "anew.bendl", "-n", 20).err
    headings, ids, shares = table_in(run("co-occurrence", "anew.bendl", "-n", "g20", "--key=GEOID"))
    assert (headings, ids) == (["GEOID", "g20"], [f"g{i}" for i in range(N)])
    np.testing.assert_allclose(shares, [together(20)])


def test_without_a_graph_nodes_are_positions(run):
    headings, nodes, shares = table_in(run("co-occurrence", "run.ben", "-n", 20))
    assert (headings, nodes) == (["node", "20"], list(map(str, range(N))))
    np.testing.assert_allclose(shares, [together(20)])


def test_on_a_cluster(run, client_in_process):
    for words in ["count-distinct"], ["co-occurrence", "-n", IDS[20]]:
        address = client_in_process.scheduler.address
        assert run(*words, "run.bendl", "--scheduler", address).out == run(*words, "run.bendl").out


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("run.ben -n n01", 2, "positions below 64, not 'n01'"),
        ("run.bendl -n nowhere", 1, "not in the graph, such as 'nowhere'"),
        ("run.ben", 2, "Missing option"),
    ],
)
def test_a_refusal_leaves_the_target(run, words, status, message):
    Path("old.csv").write_text("old")
    done = run("co-occurrence", *words.split(), "-o", "old.csv", "--force")
    assert (done.status, Path("old.csv").read_text()) == (status, "old")
    assert message in done.err


@pytest.mark.parametrize("command", ["count-distinct", f"co-occurrence -n {IDS[0]}"])
def test_what_they_may_replace(run, command):
    saved("plans.csv", PLANS)
    Path("old.csv").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    for output, message in [
        ("old.csv", "--force"),
        ("./plans.csv -f", "which is an input"),
        ("graph.json -f", "which is an input"),
        ("new.parquet", "does not end in .csv"),
    ]:
        assert message in run(*f"{command} plans.csv --graph graph.json -o {output}".split()).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert run(*f"{command} plans.csv --graph graph.json -o old.csv -f".split()).status == 0
    assert Path("old.csv").read_text() != "old"
