"""No sample is invisible, and a chart counts those at or beyond each reference."""

import numpy as np
import pytest
from charts import legend, marks, new_ax, texts
from scoring import line, series

import twodelta
from twodelta import plots, scores

SEATS = [10] * 3000 + [11] * 1992 + [13] * 8


def test_a_rare_value_has_a_mark_and_its_count_and_an_empty_bin_has_none():
    table = series(SEATS, references={"enacted": [14], "at": [13], "low": [10]})
    ax = plots.histogram(table, "x", ax=new_ax(figsize=(9, 6)))
    assert (marks(ax), texts(ax)) == ([[13]], ["8"])
    assert legend(ax)[1:] == [
        "enacted: 14 (percentile 100; 0 of 5,000 at or above)",
        "at: 13 (percentile 99.92; 8 of 5,000 at or above)",
        "low: 10 (percentile 30.0; 3,000 of 5,000 at or below)",
    ]


def test_a_light_sample_is_marked_unless_it_weighs_nothing():
    table = series([1, 2, 2, 3, 4], weights=[1, 1e-300, 1e-300, 0, 1])
    ax = plots.histogram(table, "x", ax=new_ax())
    assert (marks(ax), texts(ax)) == ([[2]], ["2"])


@pytest.mark.parametrize("n_common", [0, 1])
def test_each_ensemble_has_its_own_rare_values(n_common):
    tables = [series(SEATS), series([13] * 99 + [12]), *[series([11])] * n_common]
    assert marks(plots.histogram(tables, "x", ax=new_ax())) == [[13], [12]]


def test_samples_outside_the_bins_are_counted():
    ax = plots.histogram(series(SEATS), "x", bins=[10.5, 12], ax=new_ax())
    assert legend(ax) == ["Samples outside the bins: 3,008"]


def test_a_violin_has_dots_where_it_has_samples_but_no_width():
    ax = plots.violins(series(SEATS), "x", ax=new_ax())
    assert ax.collections[-1].get_offsets().tolist() == [[1, 13]]
    ax = plots.violins(series([*range(100)] * 10 + [1000]), "x", ax=new_ax())
    assert ax.collections[-1].get_offsets().tolist() == [[1, 1000]]


@pytest.fixture(scope="module")
def people():
    """By rank, 998 samples have (3, 12), one has (1, 14), and one has (7, 8)."""
    plans = [[0, 0, 1, 1]] * 998 + [[0, 1, 1, 1], [0, 0, 0, 1]]
    references = {"even": [0, 0, 0, 1], "near": [0, 1, 0, 0]}
    graph = line(P=[1, 2, 4, 8])
    return twodelta.score(plans, {"p": scores.Tally("P")}, graph=graph, references=references)


def test_boxes_reach_their_extremes_and_count_the_samples_beyond_each_reference(people):
    ax = plots.boxes(people, "p", ax=new_ax())
    assert ax.collections[-1].get_offsets().tolist() == [[1, 1], [1, 7], [2, 8], [2, 14]]
    assert [(text.xy[0], text.get_text()) for text in ax.texts] == [(1, "1"), (2, "1")] * 2
    assert not plots.boxes(people, "p", by_rank=False, ax=new_ax()).texts


def test_each_ensembles_count_is_above_its_own_box(people):
    ax = plots.boxes([people, people.where(people.samples < 9)], "p", ranks=(2, 2), ax=new_ax())
    assert [(text.xy[0], text.get_text()) for text in ax.texts] == [(1.8, "1"), (2.2, "0")] * 2


def test_boxes_with_no_room_for_counts_give_the_least():
    plans, chosen = [range(30)] * 3, {"p": scores.OfPlans(lambda plans: plans * 1.0)}
    table = twodelta.score(plans, chosen, references={"map": list(range(30))})
    ax = plots.boxes(table, "p", ax=new_ax(figsize=(2.5, 4)))
    assert not ax.texts
    assert " ".join(legend(ax)[-1].split()).endswith("beyond it: 3, in 30 of 30 places)")


def test_a_scatter_gives_a_references_place_on_both_scores():
    table = series([1, 2, 3], references={"map": [3]}).assign(y=lambda t: -t["x"])
    assert legend(plots.scatter(table, "x", "y", ax=new_ax()))[-1].splitlines() == [
        "map: x = 3 (percentile 83.3; 1 of 3 at or above)",
        "y = -3 (percentile 16.7; 1 of 3 at or below)",
    ]


def test_a_trace_marks_a_value_that_no_line_reaches():
    table = series(range(6)).assign(x=[1, 2, np.nan, 5, np.nan, 7])
    [drawn] = plots.trace(table, "x", ax=new_ax()).lines
    assert (drawn.get_marker(), drawn.get_markevery()) == (".", [3, 5])


def test_long_runs_lie_over_one_another_and_each_shows_its_mean():
    runs = np.random.default_rng(0).integers(0, 99, (2, 8000))
    ax = plots.trace(series(*runs), "x", ax=new_ax())
    for run, every, mean in zip(runs, ax.lines[::2], ax.lines[1::2], strict=True):
        assert every.get_xdata()[0] == 0
        assert mean.get_zorder() > every.get_zorder()
        np.testing.assert_allclose(mean.get_ydata(), run.reshape(40, -1).mean(axis=1))
    assert ax.lines[1].get_ls() != ax.lines[3].get_ls()
