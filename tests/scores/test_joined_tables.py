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
    assert scores.Table.load(TABLES[:1] * 2).percentiles("p")["map"].tolist() == [0, 100]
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
    twodelta.score(RUNS[3], SOME, **changed(lambda g: g.nodes["n0"].update(FR=1))).save(TABLES[2])
    assert scores.Table.load(TABLES[:3]).n_samples == 600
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
