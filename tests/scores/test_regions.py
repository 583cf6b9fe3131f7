"""Scores with a value for each region, and those that compare with another plan."""

import math

import networkx as nx
import numpy as np
import pytest
from chains import chain
from scoring import BY_REGION, EVERY, line

import twodelta
from twodelta import scores

PLANS = chain(80, seed=6)


@pytest.mark.parametrize("unassigned", [None, 2])
@pytest.mark.parametrize("thin", [1, 7])
def test_each_region_matches_a_plain_count(network, graph, unassigned, thin):
    chosen = BY_REGION | {name: EVERY[name] for name in ("connected", "multi")}
    table = twodelta.score(PLANS, chosen, graph=graph, unassigned=unassigned, thin=thin)
    counties, districts = sorted(set(graph["COUNTY"])), sorted({*range(6)} - {unassigned})
    assert table.regions == {"districts": counties, "people": counties, "wild_parts": ["c2", "c0"]}
    for row, plan in enumerate(PLANS[::thin]):
        parts = {c: [(graph["COUNTY"] == c) & (plan == d) for d in districts] for c in counties}
        met = [sum(map(np.any, parts[county])) for county in counties]
        assert table["districts"][row].tolist() == met
        assert table["multi"][row] == sum(n > 2 for n in met)
        people = [[graph["VAP"][part].sum() for part in parts[county]] for county in counties]
        assert table["people"][row].tolist() == people
        assert table["wild_parts"][row].tolist() == [
            [math.fsum([*graph["WILD"][part], *graph["FD"][part]]) for part in parts[county]]
            for county in ("c2", "c0")
        ]
        pieces = [network.subgraph(np.array(graph.ids)[p]) for c in counties for p in parts[c]]
        assert table["connected"][row] == sum(map(nx.number_connected_components, pieces))


def test_tallies_by_region_agree_with_gerrytools(network):
    theirs = pytest.importorskip("gerrytools.scoring")
    network = network.copy()
    network.remove_edge("n0", "n0")
    expected = theirs.tally_by_region(
        network, PLANS[0].tolist(), region_attr="COUNTY", columns="VAP"
    )
    table = twodelta.score(PLANS[0], BY_REGION, graph=network)
    expected = expected["VAP"].loc[table.regions["people"], table.districts]
    assert table["people"][0].tolist() == expected.to_numpy().tolist()


def test_a_node_in_no_region_is_in_no_piece_and_a_whole_region_may_be_several():
    graph = line(C=["a", None, "a", "b", "b"], P=[1, 2, 4, 8, 16])
    chosen = {"parts": scores.ConnectedPieces("C"), "people": scores.TallyByRegion("C", "P")}
    table = twodelta.score(
        [[1, 1, 1, 1, 1], [1, 1, 1, 1, 2]], chosen, graph=graph, fill={"C": None}
    )
    assert table["parts"].tolist() == [3, 4]
    assert table["people"][1].tolist() == [[5, 0], [8, 16]]


def test_regions_have_rows_in_a_summary_and_columns_in_a_frame():
    graph = line(C=[10, 10, 9, 9], P=[1, 2, 4, 8])
    chosen = {"n": scores.DistrictsPerRegion("C"), "p": scores.TallyByRegion("C", "P")}
    plans = [[1, 2, 2, 2], [1, 1, 1, 2], [2, 1, 1, 1]]
    table = twodelta.score(plans, chosen, graph=graph, references={"map": [1, 1, 2, 2]})
    # Regions are compared as they are, and the districts within one by rank.
    assert table.percentiles("n")["map"] == pytest.approx([100 / 3, 100 / 6])
    assert table.compare("p")["map"].equal.tolist() == [[2, 2], [1, 1]]
    summary = table.summary()
    assert list(summary)[:4] == ["n, 9", "n, 10", "p, 9, rank 1", "p, 9, rank 2"]
    assert (summary["p, 10, rank 2"]["min"], summary["p, 10, rank 2"]["map value"]) == (2, 3)
    pytest.importorskip("pandas")
    assert table.to_pandas().iloc[0].to_dict() == (
        {"n(9)": 1, "n(10)": 2, "p(9)[1]": 0, "p(9)[2]": 12, "p(10)[1]": 1, "p(10)[2]": 2}
    )


def test_an_unknown_region_is_named(graph):
    with pytest.raises(KeyError, match="has no region 'Kent'"):
        twodelta.score(
            PLANS, {"x": scores.TallyByRegion("COUNTY", "D", regions=["Kent"])}, graph=graph
        )
    with pytest.raises(ValueError, match="regions is a list"):
        scores.TallyByRegion("COUNTY", "D", regions="Kent")


def test_the_reference_of_core_retention_is_a_name_a_column_a_file_or_a_plan(tmp_path):
    old = [1, 1, 2, 2]
    graph = line(P=[1, 2, 4, 9], OLD=old)
    (tmp_path / "old.csv").write_text("id,district\n3,b\n2,b\n1,a\n0,a\n")
    plans = [[7, 7, 3, 3], [1, 2, 1, 2], [5, 5, 5, 5]]
    twodelta.save(tmp_path / "a.bendl", plans, graph=graph, references={"stored": old})
    given = ["stored", "given", "OLD", tmp_path / "old.csv", old, dict(enumerate(old))]
    chosen = {str(i): scores.CoreRetention(each, "P") for i, each in enumerate(given)}
    table = twodelta.score(tmp_path / "a.bendl", chosen, references={"given": old})
    for name in chosen:
        assert table[name].tolist() == [1, 11 / 16, 1]
        assert table.references["given"][name] == [1]
    with pytest.raises(KeyError, match="'NEW' is neither a file nor a column"):
        twodelta.score(plans, {"x": scores.CoreRetention("NEW", "P")}, graph=graph)


def test_those_in_no_district_of_either_plan_are_left_out():
    chosen = {"x": scores.CoreRetention([1, 1, 1, 0], "P")}
    table = twodelta.score([[0, 2, 1, 1]], chosen, graph=line(P=[30, 3, 1, 50]), unassigned=0)
    assert table["x"].tolist() == [0.75]
