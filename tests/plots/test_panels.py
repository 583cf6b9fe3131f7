"""A panel for each score, and the room that a legend takes."""

from itertools import combinations

import pytest
from charts import Figure, legend, new_ax, texts
from scoring import line, series

import twodelta
from twodelta import plots, scores
from twodelta.scores._results.passes.scan import Scan

GRAPH = line(A=[1, 2, 4, 8], B=[80, 40, 20, 10])
CHOSEN = {"a": scores.Tally("A"), "b": scores.Tally("B"), "cuts": scores.CutEdges()}
PLANS = [[0, 0, 1, 1], [0, 1, 1, 1], [0, 1, 0, 1]]
OPTIONS = {"graph": GRAPH, "references": {"map": [0, 0, 0, 1]}}
LONG = "An ensemble with a long name, that keeps counties whole, number"


@pytest.fixture(scope="module")
def table():
    return twodelta.score(PLANS, CHOSEN, **OPTIONS).assign(more=lambda t: t["cuts"] + 4)


@pytest.mark.parametrize("kind", ["boxes", "violins"])
def test_panels_share_their_axes_and_each_has_its_own_reference(table, kind):
    a, b = getattr(plots, kind)(table, ["a", "b"], ax=new_ax())
    assert (a.get_title(), b.get_title()) == ("a", "b")
    assert [list(ax.lines[-1].get_ydata()) for ax in (a, b)] == [[7, 8], [10, 140]]
    assert (a.get_xlim(), a.get_ylim()) == (b.get_xlim(), b.get_ylim())
    assert a.get_ylim()[0] < 1 < 140 < a.get_ylim()[1]
    assert (legend(a).count("map"), b.get_legend()) == (1, None)


def test_histograms_have_the_same_bins_and_each_its_own_standing(table):
    given = Figure(figsize=(12, 4)).subplots(1, 2)
    cuts, more = plots.histogram(table, ["cuts", "more"], ax=given)
    assert [cuts, more] == list(given)
    assert [3 * bar.get_height() for bar in cuts.patches] == [2, 0, 1, 0, 0, 0, 0]
    assert [3 * bar.get_height() for bar in more.patches] == [0, 0, 0, 0, 2, 0, 1]
    assert texts(more) == ["map: 5 (percentile 33.3; 2 of 3 at or below)"]
    assert legend(cuts) == ["map"]


def test_each_panel_names_its_ranks_by_its_own_order(table):
    axes = plots.boxes(table, ["a", "b"], names=True, ax=new_ax())
    names = [[text.get_text() for text in ax.get_xticklabels()] for ax in axes]
    assert names == [["0", "1"], ["1", "0"]]
    with pytest.raises(ValueError, match="without sharex"):
        plots.boxes(table, ["a", "b"], names=True, ax=Figure().subplots(2, sharex=True))


def test_panels_share_the_passes_of_a_summary(monkeypatch):
    found, passes, reduce = scores.summarize(PLANS, CHOSEN, **OPTIONS), [], Scan.reduce
    monkeypatch.setattr(Scan, "reduce", lambda *given: passes.append(reduce(*given)))
    assert len(plots.violins(found, ["a", "b"], ax=new_ax())) == 2
    assert passes == [3]


@pytest.mark.parametrize(
    ("names", "make_ax", "message"),
    [
        ([], new_ax, "or a list of them"),
        (["a", "cuts"], new_ax, "cannot share their axes"),
        (["a", "b"], lambda: Figure().subplots(3), "each of the 2 scores, not a list of 3"),
        (["a", "b"], lambda: [new_ax(), new_ax()], "in several figures"),
        (["a", "b"], lambda: Figure().add_axes((0, 0, 1, 1)), "no subplot"),
    ],
)
def test_panels_that_do_not_fit_are_refused(table, names, make_ax, message):
    with pytest.raises(ValueError, match=message):
        plots.violins(table, names, ax=make_ax())


@pytest.mark.parametrize("layout", ["constrained", None])
@pytest.mark.parametrize("names", ["x", ["x", "y"]], ids=["one", "panels"])
def test_a_long_legend_leaves_the_axes_their_room_and_hides_nothing(names, layout):
    table = series([1, 2, 3], references={"W" * 70: [2], "map": [3]}).assign(y=lambda t: t["x"])
    figure = Figure(figsize=(8, 4), layout=layout)
    left, right = figure.subplots(1, 2)
    tables = {f"{LONG} {number}": table for number in range(2)}
    plots.histogram(tables, names, title="Title", ax=left)
    figure.draw_without_rendering()
    box = left.get_legend().get_window_extent()
    assert left.get_position().width > 0.35
    assert sum(ax.bbox.height for ax in figure.axes if ax is not right) > 1.3 * figure.dpi
    assert box.x1 <= left.bbox.x1 + 1
    parts = [box, *(ax.bbox for ax in figure.axes)]
    parts += [text.get_window_extent() for ax in figure.axes for text in (ax.title, *ax.texts)]
    parts = [each for each in parts if each.width]
    assert all(each.y1 <= figure.bbox.y1 for each in parts)
    assert not any(one.fully_overlaps(other) for one, other in combinations(parts, 2))


def test_histograms_of_unlike_scores_keep_their_own_bins(table):
    both = table.assign(many=lambda t: 1000 * t["cuts"])
    cuts, many = plots.histogram(both, ["cuts", "many"], ax=new_ax())
    assert [bar.get_width() for bar in cuts.patches] == [1, 1, 1]
    assert cuts.get_xlim()[1] < 4 < many.get_xlim()[0]


def test_bars_beside_a_far_reference_are_not_lost_in_white_edges():
    table = series([1, 2, 3], references={"far": [10_000]})
    ax = plots.histogram(table, "x", ax=new_ax())
    assert all(max(bar.get_edgecolor()[:3]) < 0.6 for bar in ax.patches)


def test_a_boolean_is_yes_or_no():
    table = twodelta.score(PLANS, {"whole": scores.Contiguous()}, **OPTIONS)
    ax = plots.histogram(table, "whole", ax=new_ax())
    assert legend(ax)[0].startswith("map: yes")
    assert [text for tick in ax.get_xticklabels() if (text := tick.get_text())] == ["no", "yes"]
