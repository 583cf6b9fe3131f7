import json
import runpy
from pathlib import Path

import chains
import pytest
import reference

import twodelta

FOLDER = Path(__file__).parents[2] / "fixtures" / "v1" / "ben"
MADE = runpy.run_path(str(FOLDER / "make.py"))


@pytest.mark.filterwarnings("ignore:.*good-killed.bendl was not finalized")
@pytest.mark.parametrize("name", MADE["GOOD"])
def test_stored_files_still_open_whole(name):
    plans, options = MADE["GOOD"][name]
    assert chains.read(FOLDER / name) == plans
    with twodelta.open(FOLDER / name) as reader:
        assert reader.metadata == options.get("metadata")
        assert {k: v.tolist() for k, v in reader.columns.items()} == options.get("columns", {})
        if "graph" in options:
            assert reader.assets["notes.txt"] == options["assets"]["notes.txt"]
            assert reader.graph.ids == tuple("edcba")
            assert reader.graph["pop"].tolist() == [0, 10, 20, 30, 40]
            assert reader.graph.edge_column("length").tolist() == [0.5] * 4


def test_a_joined_bundle_still_has_its_names_runs_and_permutation():
    with twodelta.open(FOLDER / "good-joined.bendl") as reader:
        named = ["".join(reader.label_names[label] for label in plan) for plan in reader]
        assert (named, reader.graph.ids) == (["rqqpp", "rqqqp", "rrqoo"], tuple("abcde"))
        assert [run["start"] for run in reader.runs] == [0, 2]
        record = json.loads(reader.assets["node_permutation_map.json"])
    assert record["node_permutation_old_to_new"] == {str(i): 4 - i for i in range(5)}


@pytest.mark.parametrize("name", [name for name in MADE["GOOD"] if name.endswith(".ben")])
def test_the_same_plans_still_give_the_same_ben(name):
    plans, options = MADE["GOOD"][name]
    expected = reference.encode(plans, options.get("variant", "twodelta"))
    assert chains.encoded(plans, **options) == (FOLDER / name).read_bytes() == expected


@pytest.mark.parametrize("name", MADE["REFUSED"])
def test_bad_files_are_still_refused(name):
    with pytest.raises(twodelta.FormatError, match=MADE["REFUSED"][name][2]):
        twodelta.verify(FOLDER / name)


@pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")
@pytest.mark.parametrize(
    "old",
    sorted(FOLDER.parents[1].glob("**/good-killed.bendl")),
    ids=lambda p: p.parent.name,
)
def test_a_bundle_that_an_earlier_release_left_goes_on_in_place(tmp_path, peer, old):
    (path := tmp_path / "a.bendl").write_bytes(old.read_bytes())
    with twodelta.open(old, recover=True) as plans:
        before, columns, weights = plans[:].tolist(), dict(plans.columns), plans.weights
    values = {"columns": dict.fromkeys(columns, 7), "weight": None if weights is None else 1.0}
    with path.open("rb") as same_file:
        for times in 1, 2:
            with twodelta.open(path, "a", recover=True, rewind=times == 2) as out:
                out.checkpoint(None)
                out.repeat(times, **values)
        assert same_file.read() == path.read_bytes()
    (decoder := peer.BendlDecoder(path)).verify()
    assert list(decoder) == before + before[-1:] * 2
    assert chains.columns_of(path) == {name: [*each, 7, 7] for name, each in columns.items()}


def test_a_killed_bundle_still_has_the_columns_in_its_journal():
    folder = FOLDER.with_name("journal")
    made = runpy.run_path(str(folder / "make.py"))
    with pytest.warns(twodelta.TwoDeltaWarning, match="not finalized"):
        reader = twodelta.open(folder / "good-killed.bendl")
    assert (reader[:].tolist(), reader.metadata) == (made["PLANS"], {"seed": 1})
    assert {name: values.tolist() for name, values in reader.columns.items()} == made["COLUMNS"]


@pytest.mark.filterwarnings("ignore:.*good-killed.bendl was not finalized")
@pytest.mark.parametrize(
    ("name", "samples", "step", "later_events"),
    [
        ("good-killed.bendl", [0, 1, 2, 3], 1, []),
        ("good-reshaped.bendl", [3, 1], -1, [{"select": "1:4", "burn_in": 1}, {"select": "2,0"}]),
    ],
)
def test_a_bundle_still_has_what_its_plans_mean(name, samples, step, later_events):
    folder = FOLDER.with_name("meaning")
    made = runpy.run_path(str(folder / "make.py"))
    with twodelta.open(folder / name) as reader:
        assert reader[:].tolist() == [made["PLANS"][sample][::step] for sample in samples]
        assert reader.weights.tolist() == [made["WEIGHTS"][sample] for sample in samples]
        assert reader.references["enacted"].tolist() == made["ENACTED"][::step]
        assert (reader.unassigned, reader.metadata) == (0, {"seed": 1})
        assert reader.runs[0]["history"] == [{"resume": 2, "metadata": {"seed": 2}}, *later_events]
