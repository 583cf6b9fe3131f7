"""The tables of a job array. Scoring all their plans in one call is what they must equal."""

from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from chains import chain
from scoring import BY_REGION, EVERY, assert_same_bits, line, state

import twodelta
from twodelta import scores

pytest.importorskip("pyarrow")
SOME = {name: EVERY[name] for name in ("votes", "pop", "length", "splits")} | BY_REGION
PLANS = chain(900, seed=3)
PLANS[500:520, :3] = 40
WEIGHTS = np.random.default_rng(0).random(900)
ORDER = {"node_order": "file"}
RUNS = ["0.bendl", "1.bendl", "2.bendl", "3.bendl"]
TABLES = ["0.parquet", "1.parquet", "2.parquet", "3.parquet"]


@pytest.fixture(autouse=True)
def _runs(graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"graph": graph, **ORDER}
    twodelta.save(RUNS[0], PLANS[:400], weights=1e9 * WEIGHTS[:400], **options)
    twodelta.save(RUNS[1], PLANS[:0], **options)
    later = {"references": {"map": PLANS[9]}, **options}
    twodelta.save(RUNS[2], PLANS[400:800], weights=WEIGHTS[400:800], **later)
    twodelta.save(RUNS[3], PLANS[800:], **later)


def job_array(chosen=SOME, **options):
    for run, table in zip(RUNS, TABLES, strict=True):
        scores.summarize(run, chosen, save=table, **options)


def test_joined_tables_are_the_table_of_all_the_runs():
    job_array(EVERY | BY_REGION, burn_in=10)
    joined, whole = scores.Table.load(TABLES), twodelta.score(RUNS, EVERY | BY_REGION, burn_in=10)
    for name in whole:
        np.testing.assert_array_equal(joined[name], whole[name])
    assert joined.weights.tolist() == whole.weights.tolist()
    assert joined.mask.tolist() == whole.mask.tolist()
    assert [run.samples.tolist() for run in joined.runs] == [r.samples.tolist() for r in whole.runs]
    assert joined.provenance == whole.provenance
    assert joined.comparisons(*SOME) == whole.comparisons(*SOME)
    joined.save("all.parquet")
    assert_same_bits(scores.Table.load(["all.parquet"]), joined)
    with pytest.raises(ValueError, match="which is an input"):
        joined.save(TABLES[2])


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ({}, {"burn_in": 30, "thin": 7}),
        ({"where": "splits > 7"}, {}),
        ({}, {"where": "splits > 7", "burn_in": 5}),
        ({}, {"weights": False}),
    ],
    ids=str,
)
def test_tables_are_summarised_as_their_plans_would_be(first, then):
    job_array(**first)
    of_tables = scores.summarize(TABLES, ["votes", "length"], **then)
    of_plans = scores.summarize(RUNS, SOME, **first, **then)
    expected = of_plans.summary()
    assert 0 < of_tables.n_samples == of_plans.n_samples
    assert len(of_tables.summary()) > 2
    assert all(row.items() <= expected[title].items() for title, row in of_tables.summary().items())
    assert of_tables.comparisons() == of_plans.comparisons("votes", "length")


def saved_parts(source, selections, **options):
    names = [f"part{index}.parquet" for index in range(len(selections))]
    for name, select in zip(names, selections, strict=True):
        scores.summarize(source, SOME, select=select, save=name, **options)
    return names


STRETCHES = [slice(250, None), slice(90), slice(90, 91), slice(91, 250)]


def test_parts_of_one_run_are_that_run_in_whatever_order_they_are_given():
    with pytest.warns(twodelta.TwoDeltaWarning, match="leaves no sample"):
        names = saved_parts(RUNS[2], [slice(0), *STRETCHES])
    joined = scores.Table.load(names)
    assert len(joined.runs) == 1
    assert joined.samples.tolist() == list(range(400))
    assert joined.weights.tolist() == WEIGHTS[400:800].tolist()
    assert joined.mask.tolist() == [True] * 400
    assert joined.comparisons() == twodelta.score(RUNS[2], SOME).comparisons()


@pytest.mark.parametrize("then", [{}, {"burn_in": 95, "thin": 7}, {"weights": False}], ids=str)
def test_parts_of_runs_are_thinned_and_pooled_as_whole_runs(then):
    names = saved_parts(RUNS[0], STRETCHES)
    scores.Table.load(names[:1:-1]).save("early.parquet")
    twodelta.score(RUNS[2], SOME).save(TABLES[2])
    found = scores.summarize([names[0], TABLES[2], "early.parquet", names[1]], **then)
    whole = twodelta.score(RUNS[::2], SOME, **then)
    assert found.n_samples == whole.n_samples
    assert found.summary(diagnostics=True) == whole.summary(diagnostics=True)
    assert found.comparisons() == whole.comparisons()


def test_parts_that_met_a_condition_are_pooled_by_the_mean_of_their_whole_run():
    names = saved_parts(RUNS[0], STRETCHES, where="sample >= 50")
    twodelta.score(RUNS[3], SOME).save(TABLES[3])
    expected = [*WEIGHTS[50:400] / WEIGHTS[:400].mean(), *[1] * 100]
    np.testing.assert_allclose(scores.Table.load([*names, TABLES[3]]).weights, expected, 1e-13)


@pytest.mark.parametrize("weights", [WEIGHTS[:8], np.repeat([1.0, 9, 2, 6], 2)])
def test_parts_that_cross_the_runs_of_a_file_get_back_their_stored_weights(graph, weights):
    for name, own in ("a.bendl", slice(4)), ("b.bendl", slice(4, 8)):
        twodelta.save(name, PLANS[own], weights=weights[own], graph=graph, **ORDER)
    twodelta.convert(["a.bendl", "b.bendl"], "both.bendl")
    joined = scores.Table.load(saved_parts("both.bendl", [[2, 3, 6, 7], [0, 1, 4, 5]]))
    assert [run.samples.tolist() for run in joined.runs] == [[0, 1, 2, 3]] * 2
    assert joined["pop"].tolist() == twodelta.score("both.bendl", SOME)["pop"].tolist()
    expected = [*weights[:4] / weights[:4].mean(), *weights[4:] / weights[4:].mean()]
    np.testing.assert_allclose(joined.weights, expected, 1e-13)


@pytest.mark.parametrize(
    "selections",
    [[slice(101), slice(100, None)], [None, slice(5, 9)], [slice(0, None, 2), slice(1, None, 2)]],
    ids=str,
)
def test_parts_that_overlap_are_refused(selections):
    with pytest.raises(twodelta.FormatError, match=r"same run of 0\.bendl, and overlap"):
        scores.summarize(saved_parts(RUNS[0], selections))


def test_a_table_is_not_counted_twice(graph):
    job_array()
    scores.Table.load(TABLES).save("all.parquet")
    twodelta.score(PLANS, SOME, graph=graph, **ORDER).save("memory.parquet")
    for names in [*TABLES, "all.parquet"], TABLES[:1] * 2, ["memory.parquet"] * 2:
        with pytest.raises(twodelta.FormatError, match="overlap from sample 0 on"):
            scores.Table.load(names)
    twodelta.score(RUNS[:1] * 2, SOME).save("twice.parquet")
    assert scores.Table.load(["twice.parquet", TABLES[3]]).n_samples == 900


def test_parts_that_no_checksum_ties_together_are_refused(graph):
    options = {"graph": graph, **ORDER}
    for selections in [slice(9), slice(9, None)], [[0, 1], [2, 3]]:
        with pytest.raises(twodelta.FormatError, match="nothing tells"):
            scores.Table.load(saved_parts(PLANS, selections, **options))
    twodelta.score(RUNS[3], SOME).save(TABLES[3])
    with twodelta.open(RUNS[3], "a", **ORDER) as out:
        out.write(PLANS[-1])
    with pytest.raises(twodelta.FormatError, match="nothing tells"):
        scores.Table.load([TABLES[3], *saved_parts(RUNS[3], [slice(100, None)])])
    for name, plans in zip(TABLES, [PLANS[:20], PLANS[20:40]], strict=False):
        twodelta.score(plans, SOME, select=slice(5, None), **options).save(name)
    assert [run.n_samples for run in scores.Table.load(TABLES[:2]).runs] == [15, 15]


def test_rows_that_a_condition_cut_from_plans_in_memory_do_not_pass_for_separate_runs(graph):
    options = {"graph": graph, **ORDER}
    whole = twodelta.score(PLANS, SOME, **options)
    for first, second in [
        (whole.samples < 100, whole.samples >= 100),
        (lambda t: t.samples < 100, lambda t: t.samples >= 100),
    ]:
        whole.where(first).save(TABLES[0])
        whole.where(second).save(TABLES[1])
        with pytest.raises(twodelta.FormatError, match="nothing tells"):
            scores.Table.load(TABLES[:2])

    scores.summarize(PLANS, SOME, where="sample < 100", save=TABLES[0], **options)
    scores.summarize(PLANS, SOME, where="sample >= 100", save=TABLES[1], **options)
    with pytest.raises(twodelta.FormatError, match="nothing tells"):
        scores.Table.load(TABLES[:2])
    scores.summarize(PLANS[::-1], SOME, where="sample < 100", save=TABLES[1], **options)
    assert [run.n_samples for run in scores.Table.load(TABLES[:2]).runs] == [100, 100]


def test_a_copy_under_another_name_is_another_run_unless_it_may_have_the_other_part():
    Path("copy.bendl").write_bytes(Path(RUNS[3]).read_bytes())
    twodelta.score(RUNS[3], SOME, select=slice(50)).save(TABLES[0])
    twodelta.score("copy.bendl", SOME, select=slice(50)).save(TABLES[1])
    assert [run.n_samples for run in scores.Table.load(TABLES[:2]).runs] == [50, 50]
    twodelta.score("copy.bendl", SOME, select=slice(50, None)).save(TABLES[1])
    with pytest.raises(twodelta.FormatError, match="nothing tells"):
        scores.Table.load(TABLES[:2])


def test_districts_are_joined_by_name():
    graph, chosen = line(P=[1, 2, 4]), {"p": scores.Tally("P")}
    for name, plan in zip(TABLES, ["NNS", "ESS"], strict=False):
        twodelta.score([dict(enumerate(plan))], chosen, graph=graph).save(name)
    joined = scores.Table.load(TABLES[:2])
    assert dict(zip(joined.district_names, joined["p"].T.tolist(), strict=True)) == {
        "N": [3, 0],
        "S": [4, 6],
        "E": [0, 1],
    }
    np.testing.assert_array_equal(joined.ranked("p"), [[3, 4, np.nan], [1, 6, np.nan]])
    twodelta.score([[0, 0, 1]], chosen, graph=graph).save(TABLES[2])
    with pytest.raises(twodelta.FormatError, match=r"2\.parquet has numbers"):
        scores.Table.load(TABLES[:3])


def test_a_reference_has_no_percentile_among_samples_that_may_leave_out_other_people():
    chosen, options = {"p": scores.Tally("POP")}, {"graph": line(POP=[1, 2, 4]), "unassigned": 9}
    twodelta.score([[0, 0, 1]], chosen, references={"map": [0, 1, 1]}, **options).save(TABLES[0])
    twodelta.score([[0, 9, 1]] * 5, chosen, **options).save(TABLES[1])
    assert scores.Table.load(TABLES[:1]).percentiles("p")["map"].tolist() == [0, 100]
    found = scores.Table.load(TABLES[:2]).compare("p")["map"]
    assert np.isnan(found.percentile).all()
    assert "may leave out other people" in found.note[0]


def test_tables_of_other_shapes_with_the_same_areas_are_refused():
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    for name, width in zip(TABLES, [1000, 1000, 2000], strict=False):
        corners = [(5e5 + i * width, 4e6, 5e5 + (i + 1) * width, 4e6 + 1e6 / width) for i in (0, 1)]
        frame = geopandas.GeoDataFrame(geometry=[shapely.box(*each) for each in corners], crs=32617)
        twodelta.score([[0, 1]], {"r": scores.Reock()}, shapes=frame).save(name)
    assert scores.Table.load(TABLES[:2]).n_samples == 2
    with pytest.raises(twodelta.FormatError, match="disagree on the shapes"):
        scores.Table.load(TABLES[:3])


def changed(change):
    graph = state()
    change(graph)
    return {"graph": graph}


def backwards():
    graph, new = state(), nx.Graph()
    new.add_nodes_from(list(graph.nodes(data=True))[::-1])
    new.add_edges_from(list(graph.edges(data=True))[::-1])
    return new


@pytest.mark.parametrize(
    ("chosen", "options", "message"),
    [
        (SOME | {"more": EVERY["cuts"]}, {}, "only one has 'more'"),
        (SOME | {"pop": scores.Tally("VAP")}, {}, "other scores called 'pop'.*POP.*VAP"),
        (SOME, changed(lambda g: g.remove_edge("n0", "n7919")), "disagree on the edges"),
        (SOME, changed(lambda g: g.nodes["n0"].update(D=77)), "on the column 'D'"),
        (SOME, changed(lambda g: g.nodes["n0"].update(COUNTY="c5")), "on the column 'COUNTY'"),
        (SOME, changed(lambda g: g.edges["n0", "n7919"].update(shared_perim=3)), "'shared_perim'"),
        (SOME, {"references": {"map": PLANS[300]}}, "disagree on the reference 'map'"),
        (SOME, {"unassigned": 1}, "which label, if any, meant no district"),
        (SOME, {"weights": False}, "were stored for 2.parquet, and ignored for 3.parquet"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_tables_that_do_not_belong_together_are_refused(chosen, options, message):
    twodelta.score(RUNS[2], SOME).save(TABLES[2])
    twodelta.score(RUNS[3], chosen, **ORDER, **options).save(TABLES[3])
    for join in scores.Table.load, scores.summarize:
        with pytest.raises(twodelta.FormatError, match=message):
            join(TABLES[2:])


def test_a_graph_is_the_same_in_another_order_or_with_another_unused_column():
    twodelta.score(RUNS[2], SOME).save(TABLES[0])
    twodelta.score(RUNS[3], SOME, graph=backwards()).save(TABLES[1])
    twodelta.score(RUNS[0], SOME, **changed(lambda g: g.nodes["n0"].update(FR=1))).save(TABLES[2])
    assert scores.Table.load(TABLES[:3]).n_samples == 900
    by_place = {"x": scores.OfPlans(lambda plans: plans[:, 0])}
    twodelta.score(RUNS[2], by_place).save(TABLES[0])
    twodelta.score(RUNS[3], by_place, graph=backwards()).save(TABLES[1])
    with pytest.raises(twodelta.FormatError, match="the order of the nodes"):
        scores.Table.load(TABLES[:2])


def test_a_table_that_does_not_record_its_graph_is_summarised_but_not_joined():
    old = Path(__file__).parents[2] / "fixtures" / "v2" / "tables" / "good-format-1.parquet"
    assert scores.summarize(old).summary() == scores.Table.load(old).summary()
    with pytest.raises(twodelta.FormatError, match="does not record its graph"):
        scores.Table.load([old, old])


def test_options_and_scores_that_saved_tables_cannot_follow_are_refused(graph):
    job_array()
    assert scores.summarize(TABLES, SOME, references={}).references == {}
    for options in {"graph": graph}, {"select": [1]}, {"references": {"a": "OLD"}}:
        with pytest.raises(ValueError, match="does not apply to saved tables"):
            scores.summarize(TABLES, **options)
    with pytest.raises(ValueError, match=r"The saved score 'pop' is Tally.*POP.*not Tally.*VAP"):
        scores.summarize(TABLES, {"pop": scores.Tally("VAP")})
    with pytest.raises(KeyError, match=r"no score 'gap' among.*'votes'"):
        scores.summarize(TABLES, ["gap"])
    with pytest.raises(ValueError, match="the other sources are plans"):
        scores.summarize([TABLES[0], RUNS[1]])
    with pytest.raises(ValueError, match="list of tables is empty"):
        scores.Table.load([])
