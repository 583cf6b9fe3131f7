"""A copy keeps weights, names, the unassigned label and ids, unless drop= lets them go."""

import gzip
import io
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import twodelta
from twodelta import FormatError, PlanError, scores

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

IDS = ["01", "02", "03", "04"]
GRAPH = {
    "nodes": [{"id": id_, "pop": 10**i} for i, id_ in enumerate(IDS)],
    "links": [{"source": IDS[i], "target": IDS[i + 1]} for i in range(3)],
}
PLANS = [[1, 1, 2, 2], [1, 2, 2, 2], [1, 1, 1, 2]]
BARE = ["a.ben", "a.xben", "a.npy", "a.chain", "a.rds", "a.csv"]
CSV = "id,district\n04,2\n01,1\n03,2\n02,1\n"
MANY = 40_000  # lines, which are more than a parser takes at once


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def written(name, text):
    Path(name).write_text(text)
    return name


def pops(source, **options):
    return twodelta.score(source, {"pop": scores.Tally("pop")}, **options)["pop"].tolist()


def line(step, **others):
    return json.dumps({"assignment": PLANS[0], "step": step, **others}) + "\n"


def source_with(what):
    """A file, and its plans' labels."""
    if what == "names":
        return written("in.jsonl", '["b","b","a","c"]\n["b","a","a","c"]\n'), [
            [1, 1, 0, 2],
            [1, 0, 0, 2],
        ]
    options = {"weights": {"weights": [98, 1, 1]}, "unassigned": {"unassigned": 1}}
    twodelta.save("in.bendl", PLANS, **options[what])
    return "in.bendl", PLANS


@pytest.mark.parametrize("target", BARE)
@pytest.mark.parametrize("what", ["weights", "names", "unassigned"])
def test_a_target_with_no_place_is_refused_until_it_is_dropped(what, target):
    source, labels = source_with(what)
    with pytest.raises(PlanError, match=rf"no place for .*\.bendl.*drop='{what}'"):
        twodelta.convert(source, target)
    assert os.listdir() == [source]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*redist")  # which wants labels from 1
        twodelta.convert(source, target, drop=what)
    if target == "a.rds":
        pytest.importorskip("rdata")
    assert twodelta.load(target, format="redist" if target == "a.csv" else None).tolist() == labels


@pytest.mark.parametrize("target", ["a.bendl", "a.tda"])
def test_what_is_dropped_is_left_out_of_a_target_that_has_a_place(target):
    named = [dict(zip(IDS, ["N", "S", "S", None], strict=True))]
    enacted = dict(zip(IDS, ["S", "N", "N", None], strict=True))
    options = {"graph": GRAPH, "unassigned": 0, "references": {"enacted": enacted}}
    twodelta.save("in.bendl", named, weights=[3], **options)
    twodelta.convert("in.bendl", target, drop=["weights", "names", "unassigned"])
    with twodelta.open(target) as plans:
        assert (plans.weights, plans.label_names, plans.unassigned) == (None, None, None)
        assert plans[:].tolist() == [[1, 2, 2, 0]]
        assert plans.references["enacted"].tolist() == [2, 1, 1, 0]
        assert b'"S"' not in plans.assets["twodelta/references.json"]


@pytest.mark.parametrize(("name", "given"), [("N", 3), ("3", "label 3")])
def test_unassigned_nodes_that_become_a_district_get_a_name(name, given):
    names = {"twodelta/label_names.json": json.dumps([name, "S"]).encode()}
    twodelta.save("in.bendl", [0, 1, 1, 3], graph=GRAPH, unassigned=3, assets=names)
    twodelta.convert("in.bendl", "a.bendl", drop="unassigned")
    with twodelta.open("a.bendl") as plans:
        assert plans.label_names == [name, "S", None, given]
    assert pops("a.bendl") == [[1, 110, 1000]]


def test_all_that_is_at_stake_is_named_at_once():
    twodelta.save("in.bendl", PLANS, weights=[1, 2, 3], unassigned=0)
    with pytest.raises(PlanError, match=r"drop=\['weights', 'unassigned'\]"):
        twodelta.convert("in.bendl", "a.ben")
    command = [sys.executable, "-m", "twodelta", "convert", "in.bendl", "a.ben"]
    refused = subprocess.run(command, capture_output=True, text=True, check=False)
    assert refused.returncode == 1
    assert "--drop weights,unassigned." in refused.stderr
    done = subprocess.run(
        [*command, "--drop", "weights,unassigned"], capture_output=True, check=True
    )
    assert (done.stderr, twodelta.load("a.ben").tolist()) == (b"", PLANS)


@pytest.mark.parametrize("drop", ["weight", ["graph"], True, [["names"]]])
def test_drop_takes_only_its_own_words(drop):
    with pytest.raises(ValueError, match="drop takes 'weights', 'names'"):
        twodelta.save("a.ben", PLANS, drop=drop)


def test_what_changes_no_number_needs_no_drop():
    twodelta.save("in.bendl", PLANS, weights=[1, 1, 5])
    twodelta.convert("in.bendl", "ones.ben", select=[0, 1])
    twodelta.convert("in.bendl", "one.ben", select=2)
    twodelta.save("numbers.bendl", PLANS, assets={"twodelta/label_names.json": b'[null,"1",2]'})
    twodelta.convert("numbers.bendl", "numbers.ben")
    twodelta.convert(written("counted.csv", "id,district\n1,1\n2,1\n3,2\n"), "counted.ben")
    twodelta.convert(source_with("names")[0], "seen.ben", relabel="first-seen")
    assert twodelta.load("seen.ben").tolist() == [[1, 1, 2, 3], [1, 2, 2, 3]]


def test_a_block_assignment_has_gaps_for_unassigned_nodes():
    twodelta.save("in.bendl", [[0, 7, 2, 9]], graph=GRAPH, unassigned=7)
    twodelta.convert("in.bendl", "a.csv", graph=GRAPH)
    assert Path("a.csv").read_text() == "id,district\n01,0\n02,\n03,2\n04,9\n"
    twodelta.convert("in.bendl", "b.csv", graph=GRAPH, drop="unassigned")
    assert Path("b.csv").read_text() == "id,district\n01,0\n02,7\n03,2\n04,9\n"


@pytest.mark.parametrize("first", [1, 2])
def test_a_pipe_gets_no_plan_of_a_file_with_weights(first):
    text = "".join(line(i, weight=first if i < MANY else 3) for i in range(MANY + 1))
    with pytest.raises(PlanError, match="weights"):
        twodelta.convert(written("in.jsonl", text), target := io.BytesIO(), to="ben")
    assert target.getvalue() == b""


@pytest.mark.parametrize("target", ["a.ben", "a.jsonl"])
def test_weights_that_only_a_late_run_has_are_not_lost(target):
    text = "".join(map(line, range(MANY))) + line(0, weight=1) + line(1, weight=3)
    with pytest.raises(PlanError, match="weights"):
        twodelta.convert(written("in.jsonl", text), target)
    assert os.listdir() == ["in.jsonl"]
    twodelta.convert("in.jsonl", "a.bendl")
    with twodelta.open("a.bendl") as plans:
        assert plans.weights[-3:].tolist() == [1, 1, 3]


@pytest.mark.parametrize("target", ["a.ben", "a.jsonl", "a.bendl"])
def test_faulty_weights_can_be_dropped(target):
    source = written("in.jsonl", line(0, weight="heavy") + line(1, weight=2) + line(0, weight=1))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Left behind")  # of the steps and the runs
        twodelta.convert(source, target, drop="weights")
    assert twodelta.load(target).tolist() == [PLANS[0]] * 3


# Ids with no graph


@pytest.fixture
def with_ids():
    twodelta.convert(written("plan.csv", CSV), "plan.bendl")
    return "plan.bendl"


def test_a_bundle_keeps_them_and_is_joined_on_them(with_ids):
    assert twodelta.load(with_ids).tolist() == [[2, 1, 2, 1]]
    assert twodelta.load(with_ids, graph=GRAPH).tolist() == [[1, 1, 2, 2]]
    assert pops(with_ids, graph=GRAPH) == [[11, 1100]]
    twodelta.save("run.bendl", PLANS[1:], graph=GRAPH)
    assert twodelta.load([with_ids, "run.bendl"]).tolist() == PLANS
    twodelta.convert(with_ids, "again.csv")
    assert Path("again.csv").read_text() == CSV
    twodelta.verify(with_ids)


def test_a_graph_that_is_added_is_joined_on_them(with_ids):
    graph = written("graph.json", json.dumps(GRAPH))
    twodelta.repair(with_ids, "repaired.bendl", graph=graph)
    subprocess.run([sys.executable, "-m", "twodelta", "bundle", "add", with_ids, graph], check=True)
    assert pops(with_ids) == pops("repaired.bendl") == [[11, 1100]]


def test_a_resume_is_joined_on_them(with_ids):
    with twodelta.open(with_ids, "a") as out:
        out.write(dict(zip(IDS, PLANS[1], strict=True)))
    with twodelta.open(with_ids, "a", graph=GRAPH) as out:
        out.write(PLANS[2])
    assert pops(with_ids) == [[11, 1100], [1, 1110], [111, 1000]]


def test_a_writer_stores_them_and_a_readers_unassigned_label_ahead_of_the_plans():
    twodelta.save("wet.bendl", [2, 1, 0, 1], unassigned=0)
    with twodelta.open("a.bendl", "w") as out:
        out.write({"04": 2, "01": 1, "03": 2, "02": 1})
        out.flush()
        Path("killed a.bendl").write_bytes(Path("a.bendl").read_bytes())
    with twodelta.open("b.bendl", "w") as out, twodelta.open("wet.bendl") as plans:
        out.write_many(plans)
        out.flush()
        Path("killed b.bendl").write_bytes(Path("b.bendl").read_bytes())
    with pytest.warns(twodelta.TwoDeltaWarning, match="finalized"):
        found = pops("killed a.bendl", graph=GRAPH), pops("killed b.bendl", graph=GRAPH)
    assert found == ([[11, 1100]], [[1010, 1]])


def test_they_are_no_graph(with_ids):
    with twodelta.open(with_ids) as plans:
        assert plans.graph is None
        assert json.loads(plans.assets["twodelta/ids.json"]) == ["04", "01", "03", "02"]
    with pytest.raises(ValueError, match="graph"):
        twodelta.score(with_ids, {"cuts": scores.CutEdges()})


@pytest.mark.parametrize("target", ["a.ben", "a.jsonl", "a.npy"])
def test_a_target_with_no_place_for_them_needs_a_graph_or_drop(with_ids, target):
    for source in "plan.csv", with_ids:
        with pytest.raises(PlanError, match=r"nodes' ids.*graph=.*drop='ids'"):
            twodelta.convert(source, target)
    twodelta.convert("plan.csv", target, graph=GRAPH)
    assert twodelta.load(target).tolist() == [[1, 1, 2, 2]]
    twodelta.convert("plan.csv", target, drop="ids", overwrite=True)
    assert twodelta.load(target).tolist() == [[2, 1, 2, 1]]
    twodelta.save(target, {"04": 2, "01": 1, "03": 2, "02": 1}, graph=GRAPH, overwrite=True)
    assert twodelta.load(target).tolist() == [[1, 1, 2, 2]]


def test_dropped_ids_are_in_no_target(with_ids):
    twodelta.convert(with_ids, "a.bendl", drop="ids")
    twodelta.convert(with_ids, "a.csv", graph=GRAPH, drop="ids")
    with twodelta.open("a.bendl") as plans:
        assert "twodelta/ids.json" not in plans.assets
    assert "04" not in Path("a.csv").read_text()


def test_shapes_follow_the_ids_and_lose_them_too():
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    boxes = [shapely.box(0, low, 1, high) for low, high in ((0, 1), (1, 3), (3, 6), (6, 10))]
    shapes = geopandas.GeoDataFrame({"id": IDS}, geometry=boxes, crs=5070)
    twodelta.convert(written("plan.csv", CSV), "a.bendl", shapes=shapes)
    table = twodelta.score(PLANS[:1], {"area": scores.Area()}, graph=GRAPH, shapes="a.bendl")
    assert table["area"].tolist() == [[3, 7]]
    twodelta.convert("a.bendl", "b.bendl", drop="ids")
    with twodelta.open("b.bendl") as plans:
        stored = geopandas.read_parquet(io.BytesIO(plans.assets["twodelta/shapes.parquet"]))
    assert (list(stored.columns), stored.area.tolist()) == (["geometry"], [4, 1, 3, 2])


def test_partitions_have_a_graph_to_say_their_order():
    gerrychain = pytest.importorskip("gerrychain")
    live = twodelta.Graph.load(GRAPH).to_networkx()
    chain = (gerrychain.Partition(live, dict(zip(IDS, plan, strict=True))) for plan in PLANS)
    twodelta.save("a.ben", chain)
    assert twodelta.load("a.ben").tolist() == PLANS


def test_a_graph_that_another_program_adds_in_another_order_is_refused(with_ids):
    peer = pytest.importorskip("binary_ensemble")
    with peer.BendlEncoder.append(with_ids) as bundle:
        bundle.add_graph(twodelta.Graph.load(GRAPH).to_networkx(), sort=None)
    for options in {}, {"graph": GRAPH}:
        with pytest.raises(FormatError, match="another order than the plans"):
            pops(with_ids, **options)


# replay


def replayed(source, **options):
    replay = pytest.importorskip("twodelta.gerrychain", exc_type=ImportError).replay
    return [[each.assignment[node] for node in range(4)] for each in replay(source, **options)]


@pytest.mark.parametrize("what", ["weights", "unassigned"])
def test_replay_refuses_what_a_partition_has_no_place_for(what):
    source, labels = source_with(what)
    with pytest.raises(PlanError, match=f"Partition has no place.*drop='{what}'"):
        replayed(source, graph=GRAPH)
    assert replayed(source, graph=GRAPH, drop=what) == labels


def test_replay_gives_one_plan_of_a_weighted_run_and_joins_on_ids(with_ids):
    assert replayed(source_with("weights")[0], graph=GRAPH, select=[-1]) == PLANS[-1:]
    assert replayed(with_ids, graph=GRAPH) == [[1, 1, 2, 2]]


@pytest.mark.parametrize("format", ["ben", "npy", "jsonl"])
def test_replay_gives_no_plan_before_the_checksum_of_gzip(format):
    replay = pytest.importorskip("twodelta.gerrychain", exc_type=ImportError).replay
    plans = np.random.default_rng(0).integers(1, 4, (300_000, 4))
    twodelta.save(file := io.BytesIO(), plans, format=format)
    damaged = bytearray(gzip.compress(file.getvalue(), 1))
    damaged[-8] ^= 1
    Path(f"a.{format}.gz").write_bytes(damaged)
    with pytest.raises(FormatError, match=r"CRC|check"):
        next(replay(f"a.{format}.gz", graph=GRAPH))
