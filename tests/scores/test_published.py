"""Against scores that others published, and against gerrytools."""

import csv
import gzip
import json
import lzma
import math

import numpy as np
import pytest
from chains import chain

import twodelta
from twodelta import scores


def test_michigan(data):
    _, *plans = map(json.loads, (data / "MI_congress_100.scores.jsonl").read_text().splitlines())
    names = list(plans[0]["partisanship"]["election_scores"])
    elections = [(f"{name}D", f"{name}R") for name in names]
    assert (len(plans), len(names), len(plans[0]["demographics"])) == (100, 5, 18)
    checks = {
        ("compactness", "num_cut_edges"): scores.CutEdges(),
        ("compactness", "num_county_pieces"): scores.Pieces("COUNTY"),
        ("compactness", "num_split_counties"): scores.Splits("COUNTY"),
    }
    checks |= {("demographics", each): scores.Tally(each) for each in plans[0]["demographics"]}
    for field, score in {
        "num_competitive_districts": scores.CompetitiveDistricts(elections),
        "num_party_districts": scores.PartyDistricts(elections),
        "num_op_party_districts": scores.PartyDistricts([pair[::-1] for pair in elections]),
        "num_swing_districts": scores.SwingDistricts(elections),
    }.items():
        checks["partisanship", "plan_scores", field] = score
    for name, pair in zip(names, elections, strict=True):
        for field, score in {
            "seats": scores.Seats(*pair),
            "efficiency_gap": scores.EfficiencyGap(*pair),
            "mean_median": scores.MeanMedian(*pair),
            "partisan_bias": scores.PartisanBias(*pair),
            "eguia_county": scores.Eguia(*pair, "COUNTY", "TOTPOP"),
        }.items():
            checks["partisanship", "election_scores", name, field] = score

    chosen = {" ".join(path): score for path, score in checks.items()}
    table = twodelta.score(
        data / "MI_congress_100.chain", chosen, graph=data / "MI_vtds_4765.json.xz"
    )
    for path in checks:
        published = plans
        for key in path:
            published = [each[key] for each in published]
        if path[0] == "demographics":
            published = [[each[str(label + 1)] for label in range(13)] for each in published]
        sign = -1 if path[-1] == "eguia_county" else 1  # published in the other party's favour
        found = sign * table[" ".join(path)]
        np.testing.assert_allclose(found, published, rtol=0, atol=1e-12, err_msg=str(path))


def test_connecticut(data):
    path = data / "CT_congress_41.atlas.jsonl.gz"
    maps = map(json.loads, gzip.decompress(path.read_bytes()).splitlines()[3:])
    published = np.array([each["data"]["get_isoperimetric_scores"] for each in maps])
    lengths = {"boundary": "border_length", "shared": "length"}
    chosen = {"pp": scores.PolsbyPopper(**lengths), "sw": scores.Schwartzberg(**lengths)}
    table = twodelta.score(path, chosen, graph=data / "CT_pct20.json")
    assert published.shape == (41, 5)
    np.testing.assert_allclose(4 * math.pi / table["pp"], published, rtol=1e-12)
    np.testing.assert_allclose(4 * math.pi * table["sw"] ** 2, published, rtol=1e-12)


def test_the_long_michigan_chain_starts_and_ends_as_published(data):
    graph = twodelta.Graph.load(data / "MI_vtds_4765.json.xz")
    source = data / "MI_house_100k.xben"
    cuts = twodelta.score(source, {"cuts": scores.CutEdges()}, graph=graph, workers=2)["cuts"]
    assert (len(cuts), cuts[0], cuts[-1]) == (100_000, 2696, 2624)
    with pytest.raises(twodelta.FormatError, match="'shared_perim' has no value for 4 of 12,502"):
        twodelta.score(source, {"pp": scores.PolsbyPopper()}, graph=graph)


def test_new_hampshire(data):
    pytest.importorskip("rdata")
    published = json.loads((data / "NH_congress.scores.json").read_text())
    graph = twodelta.Graph.load(data / "NH_redist_map.rds").to_networkx()
    for position, node in enumerate(graph.nodes.values()):
        node["incumbent"] = position in (2, 3)
    votes = "pre_20_dem_bid", "pre_20_rep_tru"
    # Each with its factor. The published signs favour the second party.
    checks = {
        "part_decl": (scores.Declination(*votes), -math.log(2) / 2),
        "part_lop_wins": (scores.LopsidedWins(*votes), -1),
        "part_resp": (scores.Responsiveness(*votes), 1),
        "part_resp_bandwidth_0.05": (scores.Responsiveness(*votes, bandwidth=0.05), 1),
        "part_dseats": (scores.TotalSeats([votes]), 1),
        "splits_admin": (scores.Splits("county"), 1),
        "splits_multi": (scores.MultiSplits("county"), 1),
        "inc_pairs": (scores.Pairings("incumbent"), 1),
    }
    chosen = {name: score for name, (score, _) in checks.items()}
    chosen["n"] = scores.DistrictsPerRegion("county")
    table = twodelta.score(data / "NH_congress_52.jsonl", chosen, graph=graph, select=slice(2))
    for name, (_, factor) in checks.items():
        expected = np.array(published["by_plan"][name], float)
        np.testing.assert_allclose(factor * table[name], expected, atol=1e-13, err_msg=name)
    assert (
        dict(zip(table.regions["n"], table["n"].T.tolist(), strict=True))
        == published["splits_count"]
    )


@pytest.mark.parametrize(
    ("plans", "stem"),
    [
        ("NC_dra_tagged_11.jsonl.xz", "NC_dra_tagged_11"),
        ("NC_dra_legacy_10.json.xz", "NC_dra_legacy_10"),
    ],
)
def test_north_carolina(data, plans, stem):
    _, *lines = map(
        json.loads, lzma.decompress((data / "NC_dra_data.jsonl.xz").read_bytes()).splitlines()
    )
    precincts = [each["data"] for each in lines if each["data"]["geoid"] != "OUT_OF_STATE"]
    nodes = [
        {"id": each["geoid"], "county": each["geoid"][:5]}
        | {name: each[name] for name in ("TOTAL_POP", "DEM_VOTES", "REP_VOTES")}
        for each in precincts
    ]
    votes = "DEM_VOTES", "REP_VOTES"
    chosen = {
        "range": scores.DeviationRange("TOTAL_POP"),
        "lopsided": scores.LopsidedWins(*votes),
        "excess": scores.Disproportionality(*votes),
        "n": scores.DistrictsPerRegion("county"),
    }
    table = twodelta.score(data / plans, chosen, graph={"nodes": nodes, "links": []})
    rows = list(csv.DictReader((data / f"{stem}.scores.csv").read_text().splitlines()))
    if "tagged" in stem:  # whose first plan is the enacted one, by name
        enacted, found = rows.pop(0), table.references["official-proxy"]["range"][0]
        assert found == pytest.approx(float(enacted["population_deviation"]), abs=1e-4)

    def column(name):
        return np.array([float(row[name]) for row in rows])

    for found, expected in [
        (table["range"], column("population_deviation")),
        (table["lopsided"], column("avg_rep_win_pct") - column("avg_dem_win_pct")),
        (table["excess"], column("fptp_seats") / 14 - column("estimated_vote_pct")),
        ((table["n"] > 1).sum(axis=1), column("counties_split")),
        ((table["n"] - 1).sum(axis=1), column("county_splits")),
    ]:
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)  # they have four decimals


@pytest.mark.parametrize(
    ("name", "n_distinct"), [("NH_redist_plans.rds", 33), ("NJ_redist_plans.rds", 550)]
)
def test_redists_distinct_samples(data, name, n_distinct):
    pytest.importorskip("rdata")
    plans = twodelta.load(data / name)
    assert len({plan.tobytes() for plan in plans}) == n_distinct
    relabelled = {plan.tobytes() for plan in twodelta.load(plans, relabel="first-seen")}
    assert scores.count_distinct(plans).plans == len(relabelled)


def test_agrees_with_gerrytools(network):
    theirs = pytest.importorskip("gerrytools.scoring")
    network = network.copy()
    network.remove_edge("n0", "n0")
    for node in network.nodes.values():
        node["boundary_perim"] = node.get("boundary_perim", 0) + 1
        node["boundary_node"] = True
    lengths = {"boundary_perimeter_attr": "boundary_perim"}
    parties, opponents = ("D", "FD"), ("R", "FR")
    elections = list(zip(parties, opponents, strict=True))
    pairs = [
        (scores.Tally("VAP"), theirs.Tally("VAP")),
        (scores.PopulationDeviation("VAP"), theirs.PopulationDeviations("VAP")),
        (scores.MaxDeviation("VAP"), theirs.MaxAbsolutePopulationDeviation("VAP", True)),
        (scores.Share("BVAP", "VAP"), theirs.DemographicShares("BVAP", "VAP")),
        (
            scores.DistrictsAbove("BVAP", "VAP", threshold=0.33),
            theirs.DistrictsAboveThreshold("BVAP", "VAP", 0.33),
        ),
        (scores.CutEdges(), theirs.CutEdges()),
        (scores.CutEdges(weight="shared_perim"), theirs.CutEdges("shared_perim")),
        (scores.Splits("COUNTY"), theirs.RegionSplits("COUNTY")),
        (scores.Pieces("COUNTY"), theirs.RegionPieces("COUNTY")),
        (scores.PolsbyPopper(), theirs.PolsbyPopper(**lengths)),
        (scores.Schwartzberg(), theirs.Schwartzberg(**lengths)),
        (scores.VoteShare("D", "R"), theirs.DistrictVoteShares("D", "R")),
        (scores.Seats("D", "R"), theirs.Seats("D", "R")),
        (scores.EfficiencyGap("FD", "FR"), theirs.EfficiencyGap("FD", "FR")),
        (scores.EfficiencyGap("D", "R", whole_votes=True), theirs.EfficiencyGap("D", "R")),
        (scores.MeanMedian("D", "R"), theirs.MeanMedian("D", "R")),
        (scores.PartisanBias("D", "R"), theirs.PartisanBias("D", "R")),
        (scores.PartisanGini("D", "R"), theirs.PartisanGini("D", "R")),
        (scores.Eguia("D", "R", "COUNTY", "VAP"), theirs.Eguia("D", "R", "COUNTY", "VAP")),
        (scores.CompetitiveDistricts(elections), theirs.CompetitiveContests(parties, opponents)),
        (scores.PartyDistricts(elections), theirs.PartyDistricts(parties, opponents)),
        (scores.SwingDistricts(elections), theirs.SwingDistricts(parties, opponents)),
        (scores.TotalSeats(elections), theirs.AggregateSeats(parties, opponents)),
        (scores.Disproportionality("D", "R"), theirs.Disproportionality("D", "R")),
        (scores.DeviationRange("VAP"), theirs.MaxPopulationDeviation("VAP", True)),
        (scores.ConnectedPieces("COUNTY"), theirs.RegionParts("COUNTY")),
    ]
    plans = [plan for plan in chain(60, seed=2) if len(set(plan)) == 6]
    assert len(plans) > 30
    for ours, metric in pairs:
        evaluator = theirs.PlanEvaluator(network).add_metrics(metric)
        [expected] = evaluator.evaluate_many([plan.tolist() for plan in plans]).values()
        if expected.ndim == 2:
            expected = expected.sort_index(axis=1)
        found = twodelta.score(plans, {"x": ours}, graph=network, node_order="file")["x"]
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-13, err_msg=repr(ours))
