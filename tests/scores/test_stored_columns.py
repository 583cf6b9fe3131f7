"""scores.Column brings each chosen sample's own value into a table."""

import json
import pickle
from pathlib import Path

import chains
import numpy as np
import pytest

import twodelta
from twodelta import FormatError, PlanError, scores

PLANS = chains.chain(10, 12)
GRAPH = chains.path_graph(12)
ENERGY = np.arange(10) / 4
WANTED = {"e": scores.Column("energy"), "first": scores.OfPlans(lambda plans: plans[:, 0])}


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(name, energy=ENERGY, **options):
    twodelta.save(name, PLANS, columns={"energy": energy}, **{"graph": GRAPH} | options)
    return name


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, list(range(20))),
        ({"burn_in": 3, "thin": 4}, [3, 7, 13, 17]),
        ({"burn_in": 8, "select": [1, 0, 0, 3]}, [9, 8, 8, 19]),
    ],
)
def test_values_follow_the_samples_of_runs_and_of_their_join(options, rows, workers):
    runs = [saved("a.bendl"), saved("b.tda", range(100, 110), weights=np.arange(1, 11))]
    twodelta.convert(runs, "joined.bendl")
    for source in runs, "joined.bendl":
        table = twodelta.score(source, WANTED, workers=workers, **options)
        assert list(table) == ["e", "first"]
        assert table["e"].tolist() == np.append(ENERGY, range(100, 110))[rows].tolist()
        assert table["first"].tolist() == np.tile(PLANS[:, 0], 2)[rows].tolist()


def test_integers_stay_exact_and_need_no_graph_or_other_score():
    saved("a.bendl", 2**62 + np.arange(10), graph=None)
    found = twodelta.score("a.bendl", {"e": WANTED["e"]}, select=slice(None, None, -4))["e"]
    assert (found.dtype, (found - 2**62).tolist()) == (np.int64, [9, 5, 1])
    with pytest.warns(twodelta.TwoDeltaWarning, match="leaves no sample"):
        found = twodelta.score("a.bendl", WANTED, burn_in=10)["e"]
    assert (found.dtype, found.shape) == (np.int64, (0,))
    with pytest.raises(PlanError, match="cannot hold that exactly"):
        twodelta.score(["a.bendl", saved("b.bendl")], WANTED)


def test_many_batches_and_many_files():
    with twodelta.open("long.bendl", "w") as out:
        out.write(PLANS[0], columns={"energy": 0})
        out.repeat(149_999, columns={"energy": np.arange(1, 150_000)})
    table = twodelta.score("long.bendl", WANTED, burn_in=5, workers=2)
    assert np.array_equal(table["e"], np.arange(5, 150_000))
    assert twodelta.score([saved("a.bendl")] * 18, WANTED)["e"].tolist() == ENERGY.tolist() * 18


def test_a_sample_without_a_value_is_refused():
    twodelta.save("none.bendl", PLANS, graph=GRAPH)
    with pytest.raises(FormatError, match=r"'energy': none\.bendl has not"):
        twodelta.score([saved("a.bendl"), "none.bendl"], WANTED)
    with pytest.warns(twodelta.TwoDeltaWarning, match="past sample 10"):
        twodelta.convert(["a.bendl", "none.bendl"], "short.bendl")
    with pytest.raises(FormatError, match=r"short\.bendl stops short.*10 of 20 samples"):
        twodelta.score("short.bendl", WANTED)
    with pytest.raises(ValueError, match=r"no column 'enrgy'.*stored columns are 'energy'\."):
        twodelta.score("a.bendl", {"e": scores.Column("enrgy")})
    with pytest.raises(ValueError, match="No column is stored"):
        twodelta.score(PLANS, WANTED)


def with_steps(name):
    lines = [{"assignment": plan.tolist(), "step": 7 * i} for i, plan in enumerate(PLANS)]
    Path(name).write_text("\n".join(map(json.dumps, lines)))
    return name


def test_another_tools_steps_are_a_column():
    table = twodelta.score(with_steps("a.jsonl"), {"step": scores.Column("step")}, thin=4)
    assert table["step"].tolist() == [0, 28, 56]


def test_a_cluster_gives_the_same_values():
    distributed = pytest.importorskip("distributed")
    twodelta.convert(with_steps("a.jsonl"), "b.bendl")
    with distributed.Client(processes=False, n_workers=1, dashboard_address=None) as client:
        table = twodelta.score(
            ["a.jsonl", "b.bendl"], {"step": scores.Column("step")}, burn_in=8, client=client
        )
    assert table["step"].tolist() == [56, 63, 56, 63]


def test_a_districts_column_follows_its_name_through_runs():
    graph = chains.path_graph(3)
    twodelta.save("a.bendl", [{0: "A", 1: "B", 2: "C"}], graph=graph, columns={"n[1]": [5]})
    columns = {"n[0]": [6], "n[1]": [7]}
    twodelta.save("b.bendl", [{0: "B", 1: "B", 2: "C"}], graph=graph, columns=columns)
    table = twodelta.score(["a.bendl", "b.bendl"], {"n": scores.Column("n[B]")})
    assert table["n"].tolist() == [5, 6]


def test_a_reference_has_no_value_here_or_in_what_is_made_of_it():
    pytest.importorskip("pyarrow")
    saved("a.bendl", range(10), references={"enacted": PLANS[0]})
    twodelta.score("a.bendl", WANTED).save("a.parquet")
    table = scores.Table.load("a.parquet")
    assert table.provenance["scores"]["e"] == "Column(name='energy')"
    table = table.assign(hot=lambda t: t["e"] > 3, more=lambda t: t["hot"].astype(int) + t["first"])
    assert table["hot"].sum() == 6
    for name in "e", "hot", "more":
        found = table.compare(name)["enacted"]
        assert np.isnan([found.value, found.percentile]).all()
        assert "no value in a stored column" in found.note
    assert table.references["enacted"]["first"].tolist() == [PLANS[0, 0]]


def test_saving_scores_leaves_the_samplers_column_its_own():
    table = twodelta.score(saved("a.bendl"), {"energy": WANTED["e"], "first": WANTED["first"]})
    assert table.save_columns() == ["first"]
    with pytest.raises(ValueError, match="that the file lacks"):
        table.save_columns("energy")
    with pytest.raises(FileExistsError, match="may be the sampler's own"):
        table.assign(energy=lambda t: 2 * t["energy"]).save_columns(overwrite=True)
    again = twodelta.score("a.bendl", {"saved": scores.Column("first")})
    assert again["saved"].tolist() == PLANS[:, 0].tolist()


def test_it_is_pickled_by_its_public_name():
    pickled = pickle.dumps(WANTED["e"], 0)
    assert b"twodelta.scores\nColumn\n" in pickled
    assert pickle.loads(pickled) == WANTED["e"]
