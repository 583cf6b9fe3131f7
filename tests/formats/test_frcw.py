import numpy as np
import pytest

from twodelta import FormatError, TruncatedError, TwoDeltaWarning

pytestmark = pytest.mark.filterwarnings("error")

MOVES = "0,[0, 0, 1]\n3,[0, 1, 1]\n"


def test_a_gap_repeats_the_earlier_plan(load):
    assert load(MOVES) == [[0, 0, 1]] * 3 + [[0, 1, 1]]


def test_steps_stay_aligned_over_a_long_gap(bundled):
    plans = bundled("5,[0,0]\r\n700000,[0,1]\r\n700002,[1,1]", select=slice(None, None, 3))
    steps = np.arange(5, 700_003, 3)
    assert np.array_equal(plans.columns["step"], steps)
    assert np.array_equal(plans[:].sum(axis=1), np.digitize(steps, [700_000, 700_002]))


def test_steps_that_go_back_begin_a_run(bundled):
    plans = bundled(MOVES + "1,[1, 1, 0]\n3,[1, 0, 0]\n")
    assert plans[:].tolist() == [[0, 0, 1]] * 3 + [[0, 1, 1]] + [[1, 1, 0]] * 2 + [[1, 0, 0]]
    assert plans.columns["step"].tolist() == [0, 1, 2, 3, 1, 2, 3]
    assert [run["start"] for run in plans.runs] == [0, 4]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("3,[0, 0, 0]", "step 3 after step 3"),
        ("999999999999,[0, 0, 0]", "2\\^27 at most"),
        ("4,[0, 0]", "has 2 nodes"),
        ("4,[0, 0, x]", "not valid JSON"),
        ("done", "not a step"),
    ],
)
def test_errors_give_the_line(load, line, message):
    with pytest.raises(FormatError, match=f"Line 3 of .*{message}"):
        load(MOVES + line + "\n")


@pytest.mark.parametrize("rest", ["9", "9,", "9,[", "9,[1, 1, 1"])
def test_a_torn_file_can_be_recovered(load, rest):
    with pytest.raises(TruncatedError):
        load(MOVES + rest)
    with pytest.warns(TwoDeltaWarning, match="4 whole samples"):
        assert load(MOVES + rest, recover=True) == load(MOVES)


@pytest.mark.parametrize(
    "text",
    [
        '{"meta":{"assignment_col":"CD"}}\n{"init":{"sums":{}}}\n',
        '{"step":{"step":3,"dists":[0,1],"nodes":[[0],[1,2]]}}\n',
        "step\tnon_adjacent\ta_label\tb_label\ta_nodes\tb_nodes\n3\t0\t0\t1\t[0]\t[1, 2]\n",
    ],
)
def test_outputs_without_a_first_plan_are_refused(load, text):
    with pytest.raises(FormatError, match="no first plan"):
        load(text)


def every(interval, plans):
    return "".join(f"{interval * i},{plan}\n" for i, plan in enumerate(plans))


MOVING = [[0, 0, 1], [0, 1, 1], [1, 1, 0]]


@pytest.mark.parametrize("plans", [MOVING * 6, [*MOVING, MOVING[-1]]], ids=["long", "a repeat"])
def test_equal_gaps_are_thinning(bundled, plans):
    found = bundled(every(500, plans))
    assert found[:].tolist() == plans
    assert found.columns["step"].tolist() == list(range(0, 500 * len(plans), 500))


@pytest.mark.parametrize(("interval", "plans"), [(2, MOVING), (100, MOVING[:2])])
def test_a_few_equal_gaps_are_refused_until_the_format_says_what_they_are(load, interval, plans):
    text = every(interval, plans)
    with pytest.raises(FormatError, match=r"format='rustrecom'.*format='frcw'"):
        load(text)
    assert load(text, format="rustrecom") == plans
    repeated = [plan for plan in plans[:-1] for _ in range(interval)]
    assert load(text, format="FRCW") == [*repeated, plans[-1]]


def test_a_thinned_run_may_lack_a_line(load):
    lines = every(100, MOVING * 6).splitlines(keepends=True)
    assert load("".join(lines[:1] + lines[2:])) == MOVING[:1] + (MOVING * 6)[2:]


def test_each_run_tells_for_itself_whether_it_was_thinned(load):
    assert load(every(10, MOVING * 6) + MOVES) == MOVING * 6 + load(MOVES)


def test_a_torn_thinned_run_can_be_recovered(load):
    with pytest.warns(TwoDeltaWarning, match="18 whole samples"):
        assert load(every(10, MOVING * 6) + "180,[0,", recover=True) == MOVING * 6
