"""Against scores that others published, and against gerrytools."""

import gzip
import json
import math

import numpy as np
import pytest
from chains import chain
from scoring import scattered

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


@scattered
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
    ]
    plans = [plan for plan in chain(60, seed=2) if len(set(plan)) == 6]
    assert len(plans) > 30
    for ours, metric in pairs:
        evaluator = theirs.PlanEvaluator(network).add_metrics(metric)
        [expected] = evaluator.evaluate_many([plan.tolist() for plan in plans]).values()
        if expected.ndim == 2:
            expected = expected.sort_index(axis=1)
        found = twodelta.score(plans, {"x": ours}, graph=network)["x"]
        np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-13, err_msg=repr(ours))
