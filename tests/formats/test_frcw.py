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
