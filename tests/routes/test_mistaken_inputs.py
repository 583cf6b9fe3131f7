"""Slips that are easy to make: each is refused with its remedy, or read as it was meant."""

from pathlib import Path

import numpy as np
import pytest
from routes.board import IDS, SCORES, bands, by_id, graph, json_lines, saved, shapes

import twodelta
from twodelta import PlanError, TwoDeltaError, scores

PLANS = bands(3)


def test_pandas_missing_value_as_text_is_no_district():
    assert twodelta.load({"a": "<NA>", "b": "1", "c": "2"}, unassigned=9).tolist() == [[9, 1, 2]]


@pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")
def test_numbers_do_not_become_new_districts_among_names():
    named, numbered = {"a": "N", "b": "S"}, {"a": 0, "b": 1}
    with twodelta.open(saved("run.bendl", [named]), "a") as out:
        with pytest.raises(PlanError, match="are all numbers"):
            out.write(numbered)
        out.write({"a": "S", "b": 3})
        out.write({"a": 4, "b": 3})
    with twodelta.open("run.bendl") as plans:
        assert (plans.label_names, len(plans)) == (["N", "S", "3", "4"], 3)
    for source in [named, numbered], json_lines("plans.jsonl", [named, numbered]):
        with pytest.raises(TwoDeltaError, match="are all numbers"):
            twodelta.load(source)


def test_a_target_replaces_no_input_but_its_source():
    old = saved("old.bendl", PLANS[0], graph=graph())
    before = Path(old).read_bytes()
    for given in (
        {"graph": old},
        {"graph": graph(), "onto": old, "by": "id"},
        {"graph": graph(), "references": {"old": old}},
        {"graph": graph(), "references": {"old": scores.Reference(old, node_order="file")}},
    ):
        with pytest.raises(ValueError, match=r"old.bendl, which is an input"):
            twodelta.convert(saved("new.ben", PLANS), old, overwrite=True, **given)
        with pytest.raises(ValueError, match=r"old.bendl, which is an input"):
            saved(old, PLANS, **given)
    assert Path(old).read_bytes() == before
    twodelta.convert([old, "new.ben"], old, graph=old, overwrite=True)
    assert twodelta.load(old).tolist() == [PLANS[0].tolist(), *PLANS.tolist()]


def test_the_command_does_not_replace_its_shapes(command):
    pytest.importorskip("geopandas")
    shapes().to_parquet("s.parquet")
    result = command(f"convert {saved('a.ben', PLANS)} s.parquet --graph s.parquet -f")
    assert (result.status, "is an input" in result.err) == (2, True)


@pytest.mark.parametrize("gather", [iter, set, np.array, lambda it: np.array(it, str)])
def test_files_that_are_not_in_a_list_are_called_files(gather):
    files = [Path(saved(name, PLANS)) for name in ("a.ben", "b.ben")]
    with pytest.raises(PlanError, match=r"Give sorted\(files\)"):
        twodelta.score(gather(files), SCORES, graph=graph())


def test_shapes_are_the_same_whatever_format_they_came_in():
    pytest.importorskip("pyogrio")
    wanted, plans = {"area": scores.Reock()}, [by_id(plan, IDS) for plan in PLANS]
    for name, frame in ("a.shp", shapes()), ("a.gpkg", shapes()), ("b.gpkg", shapes(1001)):
        frame.to_file(name)
        saved(f"{name}.tda", plans, graph=name)
    table = twodelta.score(["a.shp.tda", "a.gpkg.tda"], wanted)
    assert table["area"][:3].tolist() == table["area"][3:].tolist()
    with pytest.raises(TwoDeltaError, match="disagree on their shapes"):
        twodelta.score(["a.shp.tda", "b.gpkg.tda"], wanted)


def test_an_empty_file_has_nothing_to_recover(command):
    Path("empty.ben").touch()
    result = command("get empty.ben 0")
    assert result.status == 1
    assert "after 0 whole samples" in result.err
    assert "recover" not in result.err


def test_a_run_that_was_cut_before_its_first_plan_can_start_again():
    Path("run.ben").write_bytes(Path(saved("whole.ben", PLANS)).read_bytes()[:20])
    with pytest.raises(twodelta.TruncatedError, match="To start it again, give recover=True"):
        twodelta.open("run.ben", "a")
    with pytest.warns(twodelta.TwoDeltaWarning), twodelta.open("run.ben", "a", recover=True) as out:
        out.write(PLANS[1])
    assert twodelta.load("run.ben").tolist() == [PLANS[1].tolist()]
