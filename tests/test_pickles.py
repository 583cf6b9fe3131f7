"""A pickle names only public classes, so that private ones can move."""

import io
import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

import twodelta
from twodelta import integers, scores

MADE = runpy.run_path(str(Path(__file__).parents[1] / "fixtures" / "v2" / "pickles" / "make.py"))
PUBLIC = {"twodelta", "twodelta.errors", "twodelta.integers", "twodelta.scores"}


@pytest.fixture(autouse=True)
def _bundle(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    twodelta.save("run.bendl", MADE["PLANS"], graph=MADE["GRAPH"])


def names_in(data):
    """Those of ours that loading it looks up."""
    names = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            names.add((module, name))
            return super().find_class(module, name)

    Noting(io.BytesIO(data)).load()
    return {(module, name) for module, name in names if module.startswith("twodelta")}


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_no_pickle_names_anything_private(protocol):
    with twodelta.open("run.bendl") as reader:
        made = [
            MADE["tables"](),
            MADE["every_score"](),
            scores.Reference("map.csv", graph="blocks.json"),
            scores.Column("energy"),
            scores.Together([0, 1]),
            scores.count_distinct("run.bendl"),
            reader,
            reader.assets,
            next(reader.steps()),
            twodelta.verify("run.bendl"),
            twodelta.repair("run.bendl", "copy.bendl"),
            integers.info(integers.encode([1, 2])),
            [getattr(twodelta.errors, name)("It broke.") for name in twodelta.errors.__all__],
        ]
        data = pickle.dumps(made, protocol)
    names = names_in(data)
    assert {module for module, _ in names} == PUBLIC
    assert [name for _, name in names if name.startswith("_")] == []
    classes = {name for name in scores.__all__ if name[0].isupper()} - {"Score", "EnsembleSummary"}
    assert {name for module, name in names if module == "twodelta.scores"} == classes


def test_a_table_comes_back_whole():
    table = MADE["tables"]()["table-full"]
    table.note = "mine"
    copy = pickle.loads(pickle.dumps(table))
    assert copy["pop"].tolist() == [[30, 70, 0], [10, 20, 70], [60, 40, 0]]
    np.testing.assert_array_equal(copy.ranked("pop")[0], [30, 70, np.nan])
    assert (copy.weights.tolist(), copy.district_names) == ([0.5, 2, 4], ["East", "North", "West"])
    assert (copy.regions["n"], copy.note) == (["x", "y"], "mine")
    assert copy.references["enacted"]["cuts"].tolist() == [1]
    assert copy.provenance == table.provenance
    assert copy.save_columns("cuts") == ["cuts"]


def test_state_from_a_later_release_is_refused():
    with twodelta.open("run.bendl") as reader:
        for each in reader, twodelta.score(reader, MADE["POP"]):
            blank = object.__new__(type(each))
            with pytest.raises(twodelta.FormatError, match=r"later release.*Upgrade twodelta"):
                blank.__setstate__(each.__getstate__() | {"version": 99})
