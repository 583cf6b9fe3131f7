import numpy as np
import pytest
from chains import chain
from charts import Figure, legend
from scoring import BY_REGION, EVERY, line, series, state

import twodelta
from twodelta import scores

matplotlib = pytest.importorskip("matplotlib")
from matplotlib.image import imread  # noqa: E402

from twodelta import plots  # noqa: E402

PLANS = chain(200)
AWKWARD = r"_in $\nothing$"


@pytest.fixture(scope="module")
def table():
    chosen = EVERY | {AWKWARD: EVERY["cuts"]}
    runs = [PLANS[:120], PLANS[120:]]
    return twodelta.score(
        runs, chosen, graph=state(), references={AWKWARD: PLANS[50]}, node_order="file"
    )


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_the_histogram_has_a_bar_for_each_integer_and_marks_the_reference(table, ax):
    assert plots.histogram(table, "seats", ax=ax) is ax
    seats = table["seats"]
    bars = {bar.get_center()[0]: bar.get_height() for bar in ax.patches}
    assert bars == {n: np.mean(seats == n) for n in range(seats.min(), seats.max() + 1)}
    assert ax.lines[0].get_xdata()[0] == seats[50]
    percentile = 50 * (np.mean(seats < seats[50]) + np.mean(seats <= seats[50]))
    text = legend(ax)[-1]
    assert text.startswith(f"{AWKWARD}: {seats[50]} (percentile ")
    assert float(text.split("percentile ")[1].split(";")[0]) == pytest.approx(percentile, abs=0.051)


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


def shares_table(shares, **options):
    """Each row is a plan's vote shares in percent. A reference has those of the first."""
    plans = [range(len(shares[0]))] * len(shares)
    blank = twodelta.score(plans, {"x": scores.OfPlans(np.negative)}, **options)
    return blank.assign(s=lambda t: np.divide(shares, 100)[t.samples])


def test_a_histogram_and_boxes_are_weighted(ax):
    table = series([1, 2, 2, 3], weights=[6, 1, 1, 0], references={"map": [2]})
    plots.histogram(table, "x", ax=ax)
    assert [bar.get_height() for bar in ax.patches] == [0.75, 0.25]
    assert (legend(ax), ax.get_ylabel()) == (
        ["map: 2 (percentile 87.5; 3 of 4 at or above, unweighted)"],
        "Share of 3 weighted samples",
    )
    shares = shares_table([[10, 60], [20, 70], [30, 90]], weights=[1, 1, 100])
    ax = plots.boxes(shares, "s", ax=Figure().add_subplot())
    assert [box.get_path().get_extents().intervaly.tolist() for box in ax.patches] == [
        [0.3] * 2,
        [0.9] * 2,
    ]


def test_a_weighted_trace_has_its_mean_so_far(ax):
    plots.trace(series([4, 8, 2], weights=[0, 1, 2]), "x", ax=ax)
    np.testing.assert_array_equal(ax.lines[1].get_ydata(), [np.nan, 8, 4])


def test_ensembles_overlay_on_the_same_bins_with_a_percentile_in_each(ax):
    options = {"references": {"map": [2]}}
    tables = {"low": series([1, 1, 2, 3], **options), "_high": series([3, 4], **options)}
    plots.histogram(tables, "x", ax=ax, labels={"map": "Enacted"}, colors={"low": "red"})
    assert [each.get_data().values.tolist() for each in ax.patches] == [
        [0.5, 0.25, 0.25, 0],
        [0, 0, 0.5, 0.5],
    ]
    assert legend(ax) == [
        "low: 4 samples",
        "_high: 2 samples",
        "Enacted: 2\n"
        "in low, percentile 62.5; 2 of 4 at or above\n"
        "in _high, percentile 0; 0 of 2 at or below",
    ]
    assert ax.patches[0].get_edgecolor() == (1, 0, 0, 1)
    assert ax.patches[0].get_hatch() != ax.patches[1].get_hatch()


def test_a_reference_that_two_tables_score_differently_is_drawn_twice(ax):
    tables = [series([1, 3], references={"map": [value]}) for value in (1, 3)]
    plots.histogram(tables, "x", ax=ax)
    assert [each.get_xdata()[0] for each in ax.lines] == [1, 3]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("histogram", ["gap"]),
        ("trace", ["cuts"]),
        ("boxes", ["share"]),
        ("violins", ["share"]),
        ("violins", ["seats"]),
        ("scatter", ["cuts", AWKWARD]),
        ("scatter", ["share", "votes"]),
        ("seats_votes", ["votes"]),
    ],
    ids=str,
)
def test_every_kind_overlays_and_takes_its_look_from_the_options(table, tmp_path, kind, names):
    tables = {"first": table.runs[0], AWKWARD: table.runs[1]}
    text = {"title": AWKWARD, "xlabel": "across", "ylabel": "up"}
    ax = getattr(plots, kind)(
        tables, *names, size=(5, 4), dpi=40, colors=["teal", "0.3"], save=tmp_path / "a.png", **text
    )
    assert (ax.get_title(), ax.get_xlabel(), ax.get_ylabel()) == tuple(text.values())
    assert [each.split(":")[0] for each in legend(ax)[:3]] == ["first", AWKWARD, AWKWARD]
    assert imread(tmp_path / "a.png").shape[:2] == (160, 200)


@pytest.mark.parametrize("ranks", [(2, 3), range(2, 4), slice(1, 3)], ids=str)
def test_boxes_show_a_range_of_ranks(table, ax, ranks):
    plots.boxes(table, "share", ax=ax, ranks=ranks)
    extents = [box.get_path().get_extents() for box in ax.patches]
    assert [each.intervalx.mean() for each in extents] == pytest.approx([2, 3])
    assert extents[0].y0 == np.nanpercentile(np.sort(table["share"])[:, 1], 25)
    assert ax.lines[-1].get_ydata().tolist() == np.sort(table["share"][50])[1:3].tolist()


def ticks(ax):
    return [text.get_text() for text in ax.get_xticklabels()]


def test_districts_and_regions_appear_by_name():
    graph, chosen = line(P=[1, 2, 4], CD=["x", "$y", "x"]), {"p": scores.Tally("P")}
    plans = [{0: "South", 1: "North", 2: "North"}]
    table = twodelta.score(plans, chosen, graph=graph, references={"map": "CD"})
    assert ticks(plots.boxes(table, "p", names=True, ax=Figure().add_subplot())) == ["$y", "x"]
    alone = twodelta.score(plans, chosen, graph=graph)
    for draw in plots.boxes, plots.violins:
        with pytest.raises(ValueError, match=r"Only a reference.*by_rank=False"):
            draw(alone, "p", names=True, ax=Figure().add_subplot())
    ax = plots.boxes(alone, "p", names=True, by_rank=False, ax=Figure().add_subplot())
    assert (ticks(ax), [box.get_path().get_extents().y0 for box in ax.patches]) == (
        ["North", "South"],
        [6, 1],
    )
    ax = plots.scatter(table, "p", "p", names=True, ax=Figure().add_subplot())
    assert [(text.get_text(), text.xy) for text in ax.texts] == [("$y", (2, 2)), ("x", (5, 5))]
    regions = twodelta.score(PLANS, BY_REGION, graph=state())
    ax = plots.violins(regions, "districts", ax=Figure().add_subplot())
    assert ticks(ax) == [f"c{number}" for number in range(9)]


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("histogram", ["cuts"]),
        ("trace", ["cuts"]),
        ("violins", ["cuts"]),
        ("violins", ["votes"]),
        ("boxes", ["votes"]),
        ("scatter", ["seats", "cuts"]),
        ("seats_votes", ["votes"]),
    ],
)
def test_a_legend_says_why_a_reference_has_no_percentile(kind, names):
    references = {"old": "OLD", "like": PLANS[9]}
    table = twodelta.score(PLANS, EVERY, graph=state(), references=references, node_order="file")
    ax = getattr(plots, kind)(
        table, *names, ax=Figure(layout="constrained").add_subplot(), size=(4, 3)
    )
    texts = [" ".join(text.split()) for text in legend(ax)]
    old, like = [text for text in texts if text.startswith(("old", "like"))]
    assert old.endswith("(no percentile: it has 5 districts, and the samples have 6)")
    assert "no percentile" not in like
    ax.figure.draw_without_rendering()
    assert ax.get_position().width > 0.7


def test_a_legend_says_how_many_samples_have_no_value(ax):
    table = series([1, 2, 3, 9], references={"map": [2]})
    table = table.assign(x=lambda t: np.where(t["x"] < 9, t["x"], np.nan))
    plots.histogram(table, "x", ax=ax)
    place, note = "percentile 50.0; 2 of 3 at or above", "1 of 4 samples have no value"
    assert legend(ax)[0].split() == f"map: 2 ({place}; {note})".split()
    whole = series([1, 3], references={"map": [2]})
    for other, remark in (table, note), (whole, f"in A, {note}"):
        ax = plots.histogram({"A": table, "B": other}, "x", ax=Figure().add_subplot())
        assert legend(ax)[-1].splitlines()[:2] == [f"map: 2 ({remark})", f"in A, {place}"]


def test_a_violin_is_as_wide_as_its_weight(ax):
    plots.violins(series([1, 2, 2], weights=[8, 1, 1]), "x", ax=ax)
    x, y = ax.collections[0].get_paths()[0].vertices.T
    assert np.ptp(x[y == 0.5]) == pytest.approx(4 * np.ptp(x[y == 2.5]))
    values = np.random.default_rng(0).normal(500, 100, 5000).round().astype(int)
    ax = plots.violins(series(values), "x", ax=Figure().add_subplot())
    x, y = ax.collections[0].get_paths()[0].vertices.T
    assert (y.min(), y.max()) == (values.min(), values.max())
    assert np.ptp(x[abs(y - 600) < 2]) / np.ptp(x) == pytest.approx(np.exp(-0.5), abs=0.07)


def test_a_scatter_joins_equal_points_and_keeps_an_outlier(ax):
    values, weights = [1] * 9000 + [2, 50], [1] * 9000 + [4500, 1e-9]
    table = series(values, weights=weights, references={"map": [7]}).assign(y=lambda t: -t["x"])
    plots.scatter(table, "x", "y", ax=ax)
    [dots] = ax.collections
    assert dots.get_offsets().tolist() == [[1, -1], [2, -2], [50, -50]]
    assert dots.get_sizes()[0] == pytest.approx(2 * dots.get_sizes()[1])
    assert ax.lines[0].get_xydata().tolist() == [[7, -7]]


def test_the_seats_votes_curve_is_that_of_a_uniform_swing(ax):
    rng = np.random.default_rng(0)
    shares, weights = rng.integers(30, 70, (300, 7)), rng.random(300) ** 4
    table = shares_table(shares, weights=weights, references={"map": list(range(7))})
    plots.seats_votes(table, "s", ax=ax, band=0.8)
    _, most, fewest, median, reference, point = ax.lines
    assert point.get_xydata()[0] == pytest.approx([shares[0].mean() / 100, (shares[0] > 50).sum()])
    band = ax.collections[0].get_paths()[0]
    for vote in np.linspace(0.3613, 0.6413, 15):
        seats = (shares - shares.mean(axis=1, keepdims=True) + 100 * vote > 50).sum(axis=1)
        at_most = np.bincount(seats, weights).cumsum() / weights.sum()
        low, middle, high = at_most.searchsorted([0.1, 0.5, 0.9])
        curves = {median: middle, reference: seats[0], most: seats.max(), fewest: seats.min()}
        for curve, expected in curves.items():
            assert curve.get_ydata()[curve.get_xdata().searchsorted(vote) - 1] == expected
        assert [n for n in range(7) if band.contains_point((vote, n + 0.5))] == list(
            range(low, high)
        )


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda t: plots.boxes(t, "share", ranks=(0, 3)), r"within \(1, 6\)"),
        (lambda t: plots.violins(t, "share", ranks=(5, 7)), r"within \(1, 6\)"),
        (lambda t: plots.scatter(t, "share", "cuts"), "two scores of plans or two of districts"),
        (lambda t: plots.seats_votes(t, "pop"), "not a share of the vote"),
        (lambda t: plots.seats_votes(t, "votes", band=90), "band is a share"),
        (lambda t: plots.histogram(t, "gap", colors="bleu"), "'bleu' is no colour"),
        (lambda t: plots.histogram(t, "gap", colors=["red", "blue"]), "2 colors for 1"),
        (lambda t: plots.histogram(t, "gap", labels={"map": "x"}), "no ensemble or reference"),
        (lambda t: plots.histogram(t, "gap", size=(800, 600)), "inches"),
        (lambda t: plots.histogram(t, "gap", size=(99, 99), dpi=999), "over 2\\^28 pixels"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(table, draw, message):
    with pytest.raises(ValueError, match=message):
        draw(table)


def drawn_on(ax):
    """Every coordinate, and the legend."""
    paths = [each.get_path().transformed(each.get_patch_transform()) for each in ax.patches]
    paths += [path for each in ax.collections for path in each.get_paths()]
    points = [each.vertices for each in paths] + [each.get_xydata() for each in ax.lines]
    points += [each.get_offsets() for each in ax.collections]
    return np.concatenate(points).tobytes(), legend(ax)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("histogram", ["gap"]),
        ("trace", ["cuts"]),
        ("boxes", ["votes"]),
        ("violins", ["votes"]),
        ("scatter", ["cuts", "gap"]),
        ("seats_votes", ["votes"]),
    ],
    ids=str,
)
def test_a_summary_draws_as_its_table_does(kind, names, monkeypatch):
    chosen, runs = {name: EVERY[name] for name in names}, [chain(4500), PLANS]
    options = {"graph": state(), "references": {"map": PLANS[50]}, "node_order": "file"}
    options["weights"] = np.random.default_rng(0).random(4700)
    table = twodelta.score(runs, chosen, **options)
    expected = drawn_on(getattr(plots, kind)(table, *names, ax=Figure().add_subplot()))
    monkeypatch.setattr("twodelta.scores._results.passes.scan._BATCH_VALUES", 1)
    monkeypatch.setattr("twodelta.scores._results.passes.scan._FEWEST_ROWS", 333)
    found = scores.summarize(runs, chosen, **options)
    assert drawn_on(getattr(plots, kind)(found, *names, ax=Figure().add_subplot())) == expected


def test_a_long_weighted_trace_ends_at_the_weighted_mean(ax):
    rng = np.random.default_rng(0)
    values, weights = rng.integers(0, 99, 9000), rng.random(9000)
    plots.trace(series(values, weights=weights), "x", ax=ax)
    assert ax.lines[1].get_ydata()[-1] == pytest.approx(np.average(values, weights=weights))


def test_an_infinite_value_is_left_out_of_a_picture(ax):
    plots.histogram(series([1, 2, 3]).assign(x=[1.0, 2, np.inf]), "x", bins=2, ax=ax)
    assert [(bar.get_x(), bar.get_height()) for bar in ax.patches] == [(1, 0.5), (1.5, 0.5)]
