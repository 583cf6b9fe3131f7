"""assign and where, and the plans that a table selects."""

import math

import numpy as np
import pytest
from chains import chain
from scoring import BY_REGION, EVERY, line, series

import twodelta
from twodelta import scores

PLANS = chain(200)
RUNS = [PLANS[:120], PLANS[120:]]
WEIGHTS = np.arange(200.0)


@pytest.fixture
def table(graph):
    chosen = {"d": scores.Tally("D"), "r": scores.Tally("R"), "cuts": EVERY["cuts"]} | BY_REGION
    references = {"map": PLANS[7] + 10}
    return twodelta.score(
        RUNS,
        chosen,
        graph=graph,
        references=references,
        weights=WEIGHTS,
        burn_in=5,
        node_order="file",
    )


def test_an_assigned_score_is_like_any_other(table, graph):
    new = table.assign(lead=lambda t: t["d"] - t["r"], seats=lambda t: (t["lead"] > 0).sum(axis=1))
    chosen = {"lead": scores.OfTallies(np.subtract, "D", "R"), "seats": EVERY["seats"]}
    options = {"references": {"map": PLANS[7] + 10}, "weights": WEIGHTS, "burn_in": 5}
    expected = twodelta.score(RUNS, chosen, graph=graph, node_order="file", **options).summary()
    assert {name: new.summary()[name] for name in expected} == expected
    assert [run.samples[0] for run in new.runs] == [5, 5]
    assert "lead" not in table
    assert "lead" not in table.references["map"]


def test_an_array_leaves_the_references_without_a_value(table):
    given = np.arange(190)
    new = table.assign(cuts=given, limit=3)
    given[:] = 0
    assert new["cuts"].tolist() == list(range(190))
    assert math.isnan(new.compare("cuts")["map"].percentile)
    assert new.percentiles("limit") == {"map": 50}


def test_a_function_can_measure_from_a_reference(table):
    new = table.assign(more=lambda t: t["cuts"] - t.references["map"]["cuts"])
    assert new.references["map"]["more"] == [0]
    assert new.percentiles("more") == table.percentiles("cuts")


def test_a_new_score_has_the_regions_of_what_it_was_made_of():
    graph = line(C=list("aabb"), P=[1, 2, 4, 8])  # with as many regions as districts
    chosen = {"n": scores.DistrictsPerRegion("C"), "parts": scores.TallyByRegion("C", "P")}
    table = twodelta.score([[1, 2, 2, 2]], chosen | {"p": scores.Tally("P")}, graph=graph)
    new = table.assign(split=lambda t: t["n"] > 1, twice=lambda t: 2 * t["p"], n=lambda t: t["p"])
    assert new.regions == {"parts": ["a", "b"], "split": ["a", "b"]}
    for unclear in table["n"], lambda t: t["parts"].sum(axis=2):
        with pytest.raises(ValueError, match="as many regions as districts"):
            table.assign(x=unclear)
    three = twodelta.score([[1, 2, 2, 3]], chosen, graph=graph)
    sums = three.assign(a=lambda t: t["parts"].sum(axis=2), b=lambda t: t["parts"].sum(axis=1))
    assert sums.regions.keys() == {"n", "parts", "a"}


def test_a_function_of_the_whole_table_gives_the_references_no_false_value(table):
    with pytest.warns(twodelta.TwoDeltaWarning, match="another value when it is alone"):
        new = table.assign(far=lambda t: abs(t["cuts"] - np.median(t["cuts"])))
    assert np.isnan(new.references["map"]["far"])
    middle = np.median(table["cuts"])
    mended = table.assign(far=lambda t: abs(t["cuts"] - middle))
    assert mended.references["map"]["far"] == abs(table.references["map"]["cuts"] - middle)


@pytest.mark.parametrize(
    "function",
    [
        lambda t: t["x"] > np.quantile(t["x"], 0.99),  # as false of most rows as of a lone one
        lambda t: t["x"] / t["x"].max(),
        lambda t: (t["x"] - t["x"].mean()) * 1e-200,
        lambda t: t["x"].cumsum(),
    ],
)
def test_a_reference_beyond_every_sample_gets_no_value_that_depends_on_them(function):
    table = series(list(range(1, 201)), references={"map": [500]})
    with pytest.warns(twodelta.TwoDeltaWarning, match="'map' gets NaN"):
        assert np.isnan(table.assign(y=function).references["map"]["y"])


@pytest.mark.filterwarnings("ignore:.*districts")
@pytest.mark.parametrize(("plan", "twice"), [([7, 7, 7], [14]), ([7, 8, 9], [2, 4, 8])])
def test_a_reference_with_another_number_of_districts_gets_its_own_values(plan, twice):
    chosen, graph = {"p": scores.Tally("P")}, line(P=[1, 2, 4])
    table = twodelta.score([[1, 1, 2], [1, 2, 2]], chosen, graph=graph, references={"map": plan})
    assert table.assign(y=lambda t: 2 * t["p"]).references["map"]["y"].tolist() == [twice]


def test_districts_in_order_of_rank_are_refused_where_values_would_be_lost():
    table = twodelta.score([[1, 2], [2, 3]], {"p": scores.Tally("P")}, graph=line(P=[1, 2]))
    with pytest.raises(ValueError, match="are in order of rank"):
        table.assign(x=lambda t: t.ranked("p"))
    assert table.assign(x=lambda t: t.ranked("p")[:, 1])["x"].tolist() == [2, 2]


def test_a_pandas_object_has_to_be_in_the_order_of_the_rows(table):
    pytest.importorskip("pandas")
    frame = table.to_pandas()
    for ordered in frame, frame.reset_index():
        assert table.where(ordered["cuts"] < 99).n_samples == (table["cuts"] < 99).sum()
        assert table.assign(x=ordered["cuts"])["x"].tolist() == table["cuts"].tolist()
        cuts = ordered.sort_values("cuts")["cuts"]
        with pytest.raises(ValueError, match="not the table's rows in their order"):
            table.where(cuts < 99)
        with pytest.raises(ValueError, match="not the table's rows in their order"):
            table.assign(x=cuts)


def test_an_index_is_positions_or_sample_numbers_whatever_it_is_called():
    pandas = pytest.importorskip("pandas")
    late, flags = series([1, 2, 3, 4]).where([False, True, True, True]), [True, False, False]
    for index in [0, 1, 2], [1, 2, 3], pandas.Index([0, 1, 2], name="row"):
        assert late.where(pandas.Series(flags, index)).samples.tolist() == [1]
    for numbers, name in ([3, 2, 1], "step"), (list("abc"), "id"), ([0, 1, 2], "sample"):
        given = pandas.Series(flags, pandas.Index(numbers, name=name))
        with pytest.raises(ValueError, match=r"\.to_numpy\(\)"):
            late.where(given)
        with pytest.raises(ValueError, match=r"\.to_numpy\(\)"):
            late.assign(y=given)


def test_sample_numbers_alone_do_not_name_the_rows_of_several_runs():
    pytest.importorskip("pandas")
    table = series([1, 2], [3, 4])
    with pytest.raises(ValueError, match="not the table's rows"):
        table.assign(y=table.to_pandas()["x"].loc[[1, 0]].droplevel("run"))


def test_the_record_keeps_a_replaced_score_and_a_simple_selection(table):
    new = table.assign(cuts=lambda t: -t["cuts"]).where(table.samples >= 50).provenance
    assert new["scores"]["cuts"].endswith("where 'cuts' was CutEdges(weight=None)")
    assert new["selection"][-1] == {"where": "a mask", "rows": 100, "samples": ["50:120", "50:80"]}


def test_an_infinite_value_is_the_greatest():
    row = series([1, 2, 3]).assign(x=[1, 2, np.inf]).summary()["x"]
    assert (row["min"], row["median"], row["max"]) == (1, 2, np.inf)


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ([1, 2], ValueError, r"has the shape \(2,\)"),
        (lambda t: t["cuts"].astype(str), TypeError, "not numbers"),
        (lambda t: np.arange(190), ValueError, "for the reference 'map'"),
        (lambda t: t["cuts"].__iadd__(1), ValueError, "read-only"),
        (lambda t: t["cut"], KeyError, "no score 'cut'"),
    ],
)
def test_what_cannot_be_a_score_is_refused(table, given, error, message):
    with pytest.raises(error, match=message):
        table.assign(x=given)


def test_where_keeps_each_rows_sample_run_and_weight(table):
    limit = np.median(table["cuts"])
    new = table.where(table["cuts"] < limit)
    for run, old in zip(new.runs, table.runs, strict=True):
        is_kept = old["cuts"] < limit
        assert run.samples.tolist() == old.samples[is_kept].tolist()
        assert run.weights.tolist() == old.weights[is_kept].tolist()
        np.testing.assert_array_equal(run.ranked("people"), old.ranked("people")[is_kept])
    assert new.weights.tolist() == np.flatnonzero(new.mask).tolist()
    assert new.references["map"]["cuts"] == table.references["map"]["cuts"]
    assert table.where(lambda t: t["cuts"] < limit).summary() == new.summary()


def test_a_table_with_no_rows_still_summarizes():
    empty = series([1, 2], [3], references={"map": [2]}, weights=[1, 2, 3]).where([False] * 3)
    assert empty.summary()["x"]["samples"] == 0
    assert math.isnan(empty.compare("x")["map"].interval[0])


@pytest.mark.parametrize("given", [[0, 1], np.ones(190), np.ones((190, 6), bool), True])
def test_where_takes_only_a_mask_of_the_rows(table, given):
    with pytest.raises(ValueError, match="True or False for each of the 190 rows"):
        table.where(given)


@pytest.mark.filterwarnings("ignore:Left behind")
def test_a_mask_selects_the_plans_that_were_scored(graph, tmp_path):
    twodelta.convert(RUNS, joined := tmp_path / "joined.bendl", graph=graph, node_order="file")
    sources, chosen = [joined, PLANS[:50]], {"cuts": EVERY["cuts"]}
    table = twodelta.score(sources, chosen, burn_in=10, thin=2)
    is_low = table["cuts"] < np.median(table["cuts"])
    expected = np.concatenate([run[10::2] for run in (*RUNS, PLANS[:50])])[is_low]
    assert np.array_equal(twodelta.load(sources, burn_in=10, thin=2, select=is_low), expected)
    twodelta.convert(sources, tmp_path / "low.tda", select=table.where(is_low).mask)
    assert np.array_equal(twodelta.load(tmp_path / "low.tda"), expected)
    assert np.array_equal(twodelta.load(sources, select=table.runs[1].mask), RUNS[1][10::2])
