import io

import chains
import numpy as np
import pytest
from chains import columns_of

import twodelta
from twodelta import PlanError, TwoDeltaWarning
from twodelta._model.assets import Asset

PLANS = chains.chain(40)


def stepped(path, start, stop, mode="a"):
    with twodelta.open(path, mode) as out:
        out.write_many(PLANS[start:stop], columns={"step": range(start, stop)})
    return path


@pytest.mark.parametrize("stream", ["ben", "xben"])
def test_every_writing_call_takes_columns(tmp_path, stream):
    with twodelta.open(tmp_path / "a.bendl", "w", stream=stream) as out:
        out.write([1, 2], columns={"a": -(2**63), "b/é": np.uint8(0)})
        out.write_moves([0], [2], columns={"b/é": 1.0, "a": 2**63 - 1})
        out.repeat(2, columns={"a": 5, "b/é": [2, 3]})
        out.write_many(np.ones((2, 2)), columns={"a": np.array([6, 7], ">u8"), "b/é": (4, 5)})
        out.write_many(iter([[1, 2]]), columns={"a": [8], "b/é": 6})
        out.write_many([[1, 2]], columns={"a": [9], "b/é": [7]})
    expected = {"a": [-(2**63), 2**63 - 1, 5, 5, 6, 7, 8, 9], "b/é": list(range(8))}
    assert columns_of(tmp_path / "a.bendl") == expected


def test_a_long_column_comes_back_whole(tmp_path):
    values = np.random.default_rng(0).integers(0, 1000, 200_000)
    with twodelta.open(tmp_path / "a.bendl", "w") as out:
        for value in values[:70_000].tolist():
            out.write([1], columns={"x": value})
        out.repeat(70_000, columns={"x": values[70_000:140_000]})
    with twodelta.open(tmp_path / "a.bendl", "a") as out:
        out.repeat(60_000, columns={"x": values[140_000:]})
    assert columns_of(tmp_path / "a.bendl") == {"x": values.tolist()}


@pytest.mark.parametrize(
    ("plan", "columns"),
    [
        ([1, -1], {"a": 9}),
        ([1, 2], None),
        ([1, 2], {"b": 9}),
        ([1, 2], {"a": 9, "b": 9}),
        *[([1, 2], {"a": bad}) for bad in (0.5, float("nan"), "9", None, 2**63, [1, 2])],
        ([1, 2], {"a": np.uint64(2**63)}),
    ],
)
def test_a_refused_plan_shifts_no_column(tmp_path, plan, columns):
    with twodelta.open(tmp_path / "a.bendl", "w") as out:
        out.write([1, 2], columns={"a": 0})
        for i in 1, 2:
            with pytest.raises(PlanError):
                out.write(plan, columns=columns)
            if i == 1:
                out.write([2, 1], columns={"a": 1})
    assert columns_of(tmp_path / "a.bendl") == {"a": [0, 1]}


def test_columns_cannot_start_late_or_go_in_a_bare_stream(tmp_path):
    with twodelta.open(tmp_path / "a.bendl", "w") as out:
        out.write([1])
        with pytest.raises(PlanError, match="same columns"):
            out.write([1], columns={"a": 1})
    with twodelta.open(tmp_path / "a.bendl", "a") as out, pytest.raises(PlanError, match="line up"):
        out.write([1], columns={"a": 1})
    with twodelta.open(tmp_path / "a.ben", "w") as out, pytest.raises(PlanError, match="bendl"):
        out.write([1], columns={"a": 1})


def test_a_column_cannot_be_left_out_when_appending_until_it_is_removed(tmp_path):
    path = stepped(tmp_path / "a.bendl", 0, 10)
    before = path.read_bytes()
    with pytest.raises(PlanError, match="bundle remove FILE twodelta/columns/step"):
        chains.write(path, PLANS[10:], "a")
    assert path.read_bytes() == before
    chains.remove_asset(path, "twodelta/columns/step")
    assert chains.read(chains.write(path, PLANS[10:], "a")) == PLANS.tolist()


def test_after_a_crash_a_column_has_a_value_for_each_plan(tmp_path):
    path = tmp_path / "a.bendl"
    for start in 0, 20:
        with twodelta.open(path, "a") as out:
            out.write_many(PLANS[start : start + 20], columns={"step": range(start, start + 20)})
            out.flush()
            moment = io.BytesIO(path.read_bytes())
        with pytest.warns(TwoDeltaWarning, match="not finalized"):
            assert columns_of(moment) == {"step": list(range(start + 20))}


def test_a_column_that_outlasts_its_plans_is_cut_before_more_come(tmp_path):
    path = stepped(tmp_path / "a.bendl", 0, 40)
    chains.add_asset(path, Asset.of("notes", b""))
    chains.remove_asset(path, "notes")  # which moves the column in front of the stream
    path.write_bytes(path.read_bytes()[:-200])
    kept = twodelta.repair(path, tmp_path / "b.bendl").n_samples
    assert 0 < kept < 40
    with pytest.warns(TwoDeltaWarning, match=f"lost {40 - kept} of its samples"):
        fixed = twodelta.open(tmp_path / "b.bendl", recover=True)
    assert fixed.columns["step"].tolist() == list(range(kept))
    with pytest.warns(TwoDeltaWarning), twodelta.open(path, "a", recover=True) as out:
        out.write(PLANS[0], columns={"step": -1})
    with pytest.warns(TwoDeltaWarning, match="of its samples"):
        assert columns_of(path, recover=True) == {"step": [*range(kept), -1]}


@pytest.mark.parametrize("given", [list, iter])
def test_values_are_stored_exactly_whatever_holds_the_plans(given):
    with twodelta.open(file := io.BytesIO(), "w", container="bendl") as out:
        out.write_many(given(PLANS[:2]), columns={"a": [2**53 + 1, 2.0], "b": 7})
    assert columns_of(io.BytesIO(file.getvalue())) == {"a": [2**53 + 1, 2], "b": [7, 7]}


@pytest.mark.parametrize("given", [list, iter])
@pytest.mark.parametrize("values", [np.ma.array([1, 2], mask=[0, 1]), [1, [2]], [[1], [2]], []])
def test_values_with_a_gap_or_another_shape_are_refused(given, values):
    with twodelta.open(io.BytesIO(), "w", container="bendl") as out:
        with pytest.raises(PlanError, match="column 'a'"):
            out.write_many(given(PLANS[:2]), columns={"a": values})
        assert len(out) == 0
