import numpy as np
import pytest
from chains import chain
from scoring import EVERY, scattered, state

import twodelta
from twodelta import scores

matplotlib = pytest.importorskip("matplotlib")
from matplotlib.figure import Figure  # noqa: E402

from twodelta import plots  # noqa: E402

pytestmark = scattered
PLANS = chain(200)
AWKWARD = r"_in $\nothing$"


@pytest.fixture(scope="module")
def table():
    chosen = EVERY | {AWKWARD: EVERY["cuts"]}
    runs = [PLANS[:120], PLANS[120:]]
    return twodelta.score(runs, chosen, graph=state(), references={AWKWARD: PLANS[50]})


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_the_histogram_has_a_bar_for_each_integer_and_marks_the_reference(table, ax):
    assert plots.histogram(table, "seats", ax=ax) is ax
    seats = table["seats"]
    bars = {bar.get_center()[0]: bar.get_height() for bar in ax.patches}
    assert bars == {n: np.mean(seats == n) for n in range(seats.min(), seats.max() + 1)}
    assert ax.lines[0].get_xdata()[0] == seats[50]
    percentile = 50 * (np.mean(seats < seats[50]) + np.mean(seats <= seats[50]))
    [text] = legend(ax)
    assert text.startswith(f"{AWKWARD}: {seats[50]} (percentile ")
    assert float(text.split()[-1][:-1]) == pytest.approx(percentile, abs=0.051)


@pytest.mark.parametrize("name", ["cuts", "gap", "contiguous"])
@pytest.mark.parametrize("n_plans", [1, 200])
def test_the_bars_hold_every_sample(ax, name, n_plans):
    plots.histogram(twodelta.score(PLANS[:n_plans], EVERY, graph=state()), name, ax=ax)
    assert sum(bar.get_height() for bar in ax.patches) == pytest.approx(1)


def test_the_boxes_are_of_sorted_districts(table, ax):
    plots.boxes(table, "share", ax=ax)
    ranked = np.sort(table["share"])
    spans = [box.get_path().get_extents().intervaly for box in ax.patches]
    np.testing.assert_allclose(spans, np.nanpercentile(ranked, [25, 75], axis=0).T)
    np.testing.assert_array_equal(ax.lines[-1].get_ydata(), ranked[50])


def test_the_trace_has_a_line_for_each_run(table, ax):
    plots.trace(table, "cuts", ax=ax)
    assert ax.lines[1].get_xdata().tolist() == list(range(80))
    assert ax.lines[1].get_ydata().tolist() == table["cuts"][120:].tolist()
    assert legend(ax)[:2] == ["run 0", "run 1"]


def test_a_long_trace_keeps_its_extremes(ax):
    plans = np.full((50_000, 1), 5)
    plans[12_345], plans[-1] = 9, 1
    plots.trace(twodelta.score(plans, {"x": scores.OfPlans(np.ravel)}), "x", ax=ax)
    drawn = ax.lines[0].get_ydata()
    assert (len(drawn), drawn.min(), drawn.max()) == (4000, 1, 9)


@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")]
)
def test_saving_leaves_names_as_text(table, tmp_path, suffix, start):
    ax = plots.histogram(table, AWKWARD, save=tmp_path / f"a.{suffix}")
    assert (tmp_path / f"a.{suffix}").read_bytes().startswith(start)
    assert ax.get_xlabel() == AWKWARD


def test_without_axes_or_a_file_the_figure_is_pyplots(table):
    matplotlib.use("agg")
    from matplotlib import pyplot

    assert plots.trace(table, "gap").figure is pyplot.gcf()
    pyplot.close()


def test_what_cannot_be_drawn_is_refused(table, ax, tmp_path):
    with pytest.raises(ValueError, match="Draw it as boxes"):
        plots.histogram(table, "pop", ax=ax)
    with pytest.raises(ValueError, match="Draw a histogram"):
        plots.boxes(table, "cuts", ax=ax)
    with pytest.raises(ValueError, match=r"does not end in \.png"):
        plots.trace(table, "cuts", save=tmp_path / "a.txt")
    with pytest.raises(ValueError, match="nothing to draw"):
        plots.trace(twodelta.score(PLANS[:0], EVERY, graph=state()), "cuts", ax=ax)
