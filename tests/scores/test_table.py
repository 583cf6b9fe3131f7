"""References, percentiles, diagnostics, data frames and saved columns."""

import math

import networkx as nx
import numpy as np
import pytest
from chains import chain
from scoring import EVERY, assert_same_bits, series

import twodelta
from twodelta import FormatError, PlanError, scores

PLANS = chain(200)
SOME = {name: EVERY[name] for name in ("cuts", "pop", "gap", "contiguous")}


def test_a_reference_is_a_column_a_file_or_an_array(network, tmp_path):
    network, plan = network.copy(), PLANS[40].tolist()
    nx.set_node_attributes(network, dict(zip(network, plan, strict=True)), "CD")
    nx.set_node_attributes(network, {n: f"0{d}A" for n, d in network.nodes(data="CD")}, "TEXT")
    rows = [f"{id_},{label + 10}\n" for id_, label in network.nodes(data="CD")]
    (tmp_path / "plan.csv").write_text("".join(["GEOID,District\n", *rows[::-1]]))
    references = {"a": "CD", "b": "TEXT", "c": tmp_path / "plan.csv", "d": plan}
    table = twodelta.score(PLANS, EVERY, graph=network, references=references, node_order="file")
    for own in table.references.values():
        assert_same_bits(own, {name: values[40:41] for name, values in table.items()})
    assert table.references["c"].districts.tolist() == list(range(10, 16))


def test_key_says_which_column_holds_a_references_ids(tmp_path):
    graph = nx.path_graph(3)
    for name, values in {"x": [1, 2, 4], "up": "abc", "down": "cba"}.items():
        nx.set_node_attributes(graph, dict(enumerate(values)), name)
    (path := tmp_path / "plan.csv").write_text("id,district\na,1\nb,2\nc,2\n")
    arguments = [[1, 1, 2]], {"x": scores.Tally("x")}
    with pytest.raises(FormatError, match="Name one with key="):
        twodelta.score(*arguments, graph=graph, references={"map": path})
    table = twodelta.score(*arguments, graph=graph, references={"map": path}, key="down")
    assert table.references["map"]["x"].tolist() == [[4, 3]]


def test_a_bad_reference_is_named(graph):
    for given, error, message in [
        ("ENACTED", KeyError, "neither a file nor a column"),
        (PLANS, PlanError, "must be one plan"),
        (PLANS[0, 1:], FormatError, "149 nodes"),
    ]:
        with pytest.raises(error, match=message):
            twodelta.score(PLANS, SOME, graph=graph, references={"x": given})


def test_a_percentile_counts_repeats_and_half_of_the_ties():
    references = {"low": [0], "tied": [2], "between": [4], "high": [9]}
    table = series([1, 2, 2, 2, 2, 3, 5, 5], references=references)
    assert table.percentiles("x") == {"low": 0, "tied": 37.5, "between": 75, "high": 100}


def test_districts_are_compared_by_rank_among_plans_with_as_many():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {0: 1, 1: 2, 2: 4, 3: 8}, "x")
    plans = [[0, 0, 0, 1], [5, 0, 0, 0], [1, 1, 0, 0], [5, 5, 5, 1], [0, 1, 5, 5]]
    references = {"two": [7, 7, 3, 3], "four": [0, 1, 2, 3]}
    table = twodelta.score(plans, {"x": scores.Tally("x")}, graph=graph, references=references)
    np.testing.assert_array_equal(table.ranked("x")[[1, 4]], [[1, 14, np.nan], [1, 2, 12]])
    # The lowest districts hold 7, 1, 3 and 7, and the reference's 3.
    assert table.percentiles("x")["two"].tolist() == [37.5, 62.5]
    assert np.isnan(table.percentiles("x")["four"]).all()
    summary = table.summary()
    assert [row["samples"] for row in summary.values()] == [5, 5, 1]
    assert summary["x, rank 2"]["two percentile"] == 62.5
    assert math.isnan(summary["x, rank 3"]["two value"])


def test_the_summary_has_the_statistics_and_prints_as_a_table():
    summary = series(range(101), references={"map": [90]}).summary()
    assert summary["x"] == pytest.approx(
        {"samples": 101, "mean": 50, "sd": math.sqrt(850), "min": 0, "5%": 5, "median": 50}
        | {"95%": 95, "max": 100, "map value": 90, "map percentile": 9050 / 101}
    )
    assert str(summary).splitlines() == [
        "   samples  mean     sd  min  5%  median  95%  max  map value  map percentile",
        "x      101    50  29.15    0   5      50   95  100         90            89.6",
    ]


def autoregressive(n, memory, seed):
    noise, value = np.random.default_rng(seed).normal(0, 100, n), 0
    return [round(3000 + (value := memory * value + step)) for step in noise]


def test_ess_and_rhat_are_what_theory_says():
    runs = [autoregressive(20_000 + seed, 0.8, seed) for seed in range(2)]
    table = series(*runs)
    assert table.runs[0].ess("x") == pytest.approx(20_000 * 0.2 / 1.8, rel=0.15)
    assert table.ess("x") == pytest.approx(40_000 * 0.2 / 1.8, rel=0.15)
    assert table.rhat("x") < 1.01
    assert table.summary(diagnostics=True)["x"]["rhat"] == table.rhat("x")
    assert series(runs[0], np.add(runs[1], 300)).rhat("x") > 1.2
    # Runs that drift alike are caught only because each is split.
    assert series(*[run + np.arange(len(run)) // 20 for run in runs]).rhat("x") > 1.2
    assert math.isnan(series([7] * 100).ess("x"))
    with pytest.raises(ValueError, match="two or more"):
        table.runs[0].rhat("x")


@pytest.mark.parametrize("memory", [-0.5, 0, 0.95])
@pytest.mark.parametrize(("n_runs", "length"), [(1, 300), (2, 1001), (5, 200)])
def test_runs_of_one_length_get_what_arviz_gives(memory, n_runs, length):
    arviz = pytest.importorskip("arviz_stats.base").array_stats
    runs = np.array([autoregressive(length, memory, seed) for seed in range(n_runs)])
    runs[0] = (runs[0] + 40) // 30 * 30  # with an offset, and many ties
    assert series(*runs).ess("x") == pytest.approx(arviz.ess(runs), rel=1e-9)
    if n_runs > 1:
        assert series(*runs).rhat("x") == pytest.approx(arviz.rhat(runs), rel=1e-9)


@pytest.mark.filterwarnings("error")
def test_runs_of_other_lengths_count_in_full():
    long, short = autoregressive(30_000, 0.8, 0), autoregressive(1500, 0.8, 1)
    assert series(long, short).ess("x") == pytest.approx(31_500 * 0.2 / 1.8, rel=0.15)
    assert series(long, short).rhat("x") < 1.02
    late = series(np.add(long, 1000 * (np.arange(30_000) < 28_000)), short)
    assert late.rhat("x") > 1.3
    assert late.ess("x") < 100
    assert series(long, np.add(short, 1000)).rhat("x") > 1.3
    assert math.isnan(series(long, short[:3]).rhat("x"))


def test_to_pandas(graph):
    pytest.importorskip("pandas")
    table = twodelta.score([PLANS[:5] + 1, PLANS + 1], SOME, graph=graph, burn_in=3)
    frame = table.to_pandas()
    assert list(frame) == ["cuts", *(f"pop[{d}]" for d in range(1, 7)), "gap", "contiguous"]
    assert frame.index[:3].tolist() == [(0, 3), (0, 4), (1, 3)]
    assert frame["pop[2]"].tolist() == table["pop"][:, 1].tolist()
    clash = twodelta.score(PLANS, {"pop": EVERY["pop"], "pop[1]": EVERY["cuts"]}, graph=graph)
    with pytest.raises(ValueError, match=r"Two columns would be called 'pop\[1\]'"):
        clash.to_pandas()


@pytest.fixture
def bundle(graph, tmp_path):
    twodelta.save(tmp_path / "a.bendl", PLANS, graph=graph, columns={"step": range(200)})
    return tmp_path / "a.bendl"


def test_scores_are_saved_into_their_bundle(bundle):
    table = twodelta.score(bundle, SOME)
    assert table.save_columns("cuts") == ["cuts"]
    with pytest.raises(FileExistsError, match="has a column named 'cuts'"):
        table.save_columns()
    assert len(table.save_columns(overwrite=True)) == 9
    twodelta.verify(bundle)
    with twodelta.open(bundle) as plans:
        assert np.array_equal(plans[:], PLANS)
        assert plans.columns["step"].tolist() == list(range(200))
        assert plans.columns["cuts"].tolist() == table["cuts"].tolist()
        assert plans.columns["pop[5]"].tolist() == table["pop"][:, 5].tolist()
        assert plans.columns["gap"].tobytes() == table["gap"].tobytes()


def test_scores_that_would_not_line_up_are_not_saved(graph, bundle):
    table, before = twodelta.score(bundle, SOME), bundle.read_bytes()
    with pytest.raises(ValueError, match="one whole"):
        table.where(table["cuts"] > 0).save_columns()
    with pytest.raises(ValueError, match="one whole"):
        twodelta.score(bundle, SOME, select=slice(1, None)).save_columns()
    with pytest.raises(PlanError, match="has room for"):
        twodelta.score(bundle, SOME, districts=range(300)).save_columns()
    assert bundle.read_bytes() == before
    twodelta.save(bundle, PLANS[::-1], graph=graph, node_order="file", overwrite=True)
    with pytest.raises(FormatError, match="have changed since they were scored"):
        table.save_columns()


def test_scores_that_do_not_all_fit_are_refused_until_fewer_are_named(bundle):
    chosen = {"cuts": EVERY["cuts"], "share": EVERY["share"]}
    table = twodelta.score(bundle, chosen, districts=range(300))
    with pytest.raises(PlanError, match="has room for"):
        table.save_columns()
    assert table.save_columns("cuts") == ["cuts"]


@pytest.mark.filterwarnings("error")
def test_ess_allows_for_weights_and_warns_of_samples_left_out():
    values = autoregressive(2000, 0.5, 0)
    table = series(values)
    halved = series(values, weights=np.arange(2000) % 2)
    assert halved.ess("x") == pytest.approx(table.ess("x") / 2)
    assert series(values, thin=3).ess("x") > 400
    with pytest.warns(twodelta.TwoDeltaWarning, match="leaves out some of a run's samples"):
        table.where(table["x"] > 3000).ess("x")
    both = series(values, values)
    assert both.where(np.arange(4000) < 2000).ess("x") == table.ess("x")


def test_a_table_advises_no_option_of_score():
    table = twodelta.score([[0, 1]], {"x": scores.OfPlans(lambda plans: plans[:, 0])})
    with pytest.raises(
        ValueError, match=r"no plan to compare\. Score the plans with references\.$"
    ):
        table.comparisons()
