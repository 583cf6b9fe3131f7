"""Percentages, the line at a half, and which side of a signed score favours whom."""

import numpy as np
import pytest
from charts import legend, new_ax, texts
from scoring import line

import twodelta
from twodelta import plots, scores

# D wins four seats of five with 48% of the vote, so every signed score has to favour D.
D = [55, 55, 55, 55, 20]
GRAPH = line(D=D, R=[100 - each for each in D], ALL=[100] * 5, NONE=[0] * 5, STATE=["s"] * 5)
SIGNED = {
    scores.EfficiencyGap: (),
    scores.MeanMedian: (),
    scores.PartisanBias: (),
    scores.Disproportionality: (),
    scores.LopsidedWins: (),
    scores.Declination: (),
    scores.Eguia: ("STATE", "ALL"),
}


def scored(**chosen):
    plan = list(range(5))
    return twodelta.score([plan] * 2, chosen, graph=GRAPH, references={"map": plan})


def sides(negative, positive):
    return f"Positive favours {positive}; negative favours {negative}"


def levels(ax):
    return [each.get_ydata()[0] for each in ax.lines if list(each.get_xdata()) == [0, 1]]


def has_percentages(axis):
    return axis.get_major_formatter()(0.25, 0) == "25%"


@pytest.mark.parametrize("kind", SIGNED, ids=lambda kind: kind.__name__)
def test_a_plan_that_favours_a_party_lies_on_its_side(kind):
    table = scored(ours=kind("D", "R", *SIGNED[kind]), theirs=kind("R", "D", *SIGNED[kind]))
    ours, theirs = plots.histogram(table, ["ours", "theirs"], ax=new_ax())
    assert ours.lines[0].get_xdata()[0] > 0 > theirs.lines[0].get_xdata()[0]
    assert (texts(ours)[0], texts(theirs)[0]) == (sides("R", "D"), sides("D", "R"))
    assert has_percentages(ours.xaxis) == (kind is not scores.Declination)


@pytest.mark.parametrize("kind", ["trace", "violins"])
def test_an_upright_axis_has_its_sides_with_the_positive_on_top(kind):
    ax = getattr(plots, kind)(scored(gap=scores.EfficiencyGap("D", "R")), "gap", ax=new_ax())
    assert (texts(ax), ax.texts[0].get_rotation()) == ([sides("R", "D")], 90)
    assert legend(ax)[-1].startswith("map: 34% (")  # (4 * 45 + 30 - 4 * 5 - 20) / 500


def test_a_scatter_has_the_sides_of_each_axis():
    table = scored(x=scores.MeanMedian("D", "R"), y=scores.MeanMedian("R", "D"))
    ax = plots.scatter(table, "x", "y", ax=new_ax())
    assert [text.get_rotation() for text in ax.texts] == [0, 90]
    assert texts(ax) == [sides("R", "D"), sides("D", "R")]
    ax.figure.draw_without_rendering()  # it has no layout to make room for them
    assert all(min(text.get_window_extent().p0) >= 0 for text in ax.texts)


def test_a_saved_table_names_its_parties_as_labels_has_them(tmp_path):
    pytest.importorskip("pyarrow")
    scored(gap=scores.EfficiencyGap(["D", "NONE"], np.str_("R"))).save(tmp_path / "a.parquet")
    found = scores.summarize(tmp_path / "a.parquet")
    ax = plots.histogram(found, "gap", labels={"R": r"$\no$"}, xlabel="Gap", ax=new_ax())
    assert texts(ax) == [sides(r"$\no$", "D+NONE")]
    with pytest.raises(ValueError, match=r"nor one of the parties \['D\+NONE', 'R'\]"):
        plots.histogram(found, "gap", labels={"D": "Democrats"}, ax=new_ax())


def test_sides_are_named_only_if_they_hold_for_every_ensemble():
    first = scored(x=scores.MeanMedian("D", "R"))
    for other, expected in [
        (scored(x=scores.MeanMedian(["D", "NONE"], "R")), [sides("R", "D or D+NONE")]),
        (scored(x=scores.MeanMedian("R", "D")), []),
        (scored(x=scores.PartisanGini("D", "R")), []),
        (first.assign(x=lambda t: -t["x"]), []),
    ]:
        assert texts(plots.histogram([first, other], "x", ax=new_ax())) == expected


@pytest.mark.parametrize(
    ("score", "is_percent", "expected"),
    [
        (scores.VoteShare("D", "R"), True, [0.5]),
        (scores.Share("D", "ALL"), True, [0.5]),
        (scores.Share("ALL", "D"), False, []),
        (scores.PopulationDeviation("D"), True, [0]),
        (scores.OfTallies(lambda votes: votes / 100, "D"), False, []),
    ],
    ids=lambda each: type(each).__name__,
)
def test_only_a_share_has_a_line_at_a_half(score, is_percent, expected):
    ax = plots.boxes(scored(x=score), "x", ax=new_ax())
    assert (has_percentages(ax.yaxis), levels(ax)) == (is_percent, expected)


def test_the_axis_stretches_to_a_half_only_from_nearby():
    near = scored(x=scores.Share("D", ["ALL", "R"]))  # from 11% to 38%
    far = scored(x=scores.Share("D", ["ALL"] * 5))  # from 4% to 11%
    assert plots.boxes(near, "x", ax=new_ax()).get_ylim()[1] > 0.5
    assert plots.boxes(far, "x", ax=new_ax()).get_ylim()[1] < 0.12


def test_panels_have_percentages_only_if_all_are_shares():
    table = scored(share=scores.VoteShare("D", "R"), votes=scores.Tally("D"))
    share, votes = plots.boxes(table, ["share", "votes"], ax=new_ax())
    assert (has_percentages(votes.yaxis), levels(share), levels(votes)) == (False, [0.5], [])
