"""A small state to score, and a slow, obvious version of every score."""

import collections
import math
import statistics
from fractions import Fraction

import networkx as nx
import numpy as np

import twodelta
from twodelta import scores

ELECTIONS = [("D", "R"), ("FD", "FR")]
NEIGHBOURS = ["n7919", "n0"]


def state(n_nodes=150, seed=0):
    """A graph with a hub, a loop and an island, and ids that are not positions."""
    rng = np.random.default_rng(seed)
    graph = nx.Graph()
    for i in range(n_nodes):
        on_boundary = bool(i % 3 == 0)
        graph.add_node(
            f"n{i * 7919 % 100_003}",
            POP=int(rng.integers(1, 10**15)),
            VAP=int(rng.integers(50, 99)),
            BVAP=int(rng.integers(0, 50)),
            D=int(rng.integers(1, 4)),
            R=int(rng.integers(1, 4)),
            FD=rng.random() * 100,
            FR=rng.random() * 100,
            WILD=float(rng.normal() * 10.0 ** rng.integers(-30, 30)),
            HOMES=i % 5 // 3 + (i % 31 == 0),
            OLD=10 + i * 5 // n_nodes,
            COUNTY=f"c{(i // 11 + i % 2) % 9}",
            area=rng.random() + 0.1,
            boundary_node=on_boundary,
            **({"boundary_perim": rng.random()} if on_boundary else {}),
        )
    ids = list(graph)
    pairs = [(i, i + step) for step in (1, 3) for i in range(n_nodes - 1 - step)]
    pairs += [(0, i) for i in range(0, n_nodes - 1, 7)]
    for u, v in pairs:
        graph.add_edge(ids[u], ids[v], shared_perim=rng.random(), lanes=int(rng.integers(-3, 9)))
    return graph


EVERY = {
    "pop": scores.Tally("POP"),
    "wild": scores.Tally("WILD"),
    "deviation": scores.PopulationDeviation("VAP"),
    "max_deviation": scores.MaxDeviation("VAP"),
    "share": scores.Share("BVAP", "VAP"),
    "above": scores.DistrictsAbove("BVAP", "VAP", threshold=0.33),
    "cuts": scores.CutEdges(),
    "lanes": scores.CutEdges(weight="lanes"),
    "length": scores.CutEdges(weight="shared_perim"),
    "splits": scores.Splits("COUNTY"),
    "pieces": scores.Pieces("COUNTY"),
    "area": scores.Area(),
    "perimeter": scores.Perimeter(),
    "polsby": scores.PolsbyPopper(),
    "schwartzberg": scores.Schwartzberg(),
    "components": scores.Components(),
    "contiguous": scores.Contiguous(),
    "votes": scores.VoteShare("D", "R"),
    "seats": scores.Seats("D", "R"),
    "gap": scores.EfficiencyGap("D", "R"),
    "whole_gap": scores.EfficiencyGap("D", "R", whole_votes=True),
    "mean_median": scores.MeanMedian("FD", "FR"),
    "bias": scores.PartisanBias("D", "R"),
    "gini": scores.PartisanGini("FD", "FR"),
    "eguia": scores.Eguia("D", "R", "COUNTY", "VAP"),
    "competitive": scores.CompetitiveDistricts(ELECTIONS),
    "party": scores.PartyDistricts(ELECTIONS),
    "swing": scores.SwingDistricts(ELECTIONS),
    "sum": scores.Tally(["WILD", "FD", "D"]),
    "range": scores.DeviationRange(["VAP", "BVAP"]),
    "pairings": scores.Pairings("HOMES"),
    "multi": scores.MultiSplits("COUNTY"),
    "connected": scores.ConnectedPieces("COUNTY"),
    "retention": scores.CoreRetention("OLD", "VAP"),
    "float_retention": scores.CoreRetention("OLD", "FD"),
    "declination": scores.Declination("D", "R"),
    "lopsided": scores.LopsidedWins("D", "R"),
    "responsiveness": scores.Responsiveness("D", "R", bandwidth=0.1),
    "disproportionality": scores.Disproportionality("D", "R"),
    "total_seats": scores.TotalSeats(ELECTIONS),
    "together": scores.Together(NEIGHBOURS),
}
# Floats that must be the nearest to the true sum.
EXACT = "wild", "sum", "length", "area", "perimeter"


BY_REGION = {
    "districts": scores.DistrictsPerRegion("COUNTY"),
    "people": scores.TallyByRegion("COUNTY", "VAP"),
    "wild_parts": scores.TallyByRegion("COUNTY", ["WILD", "FD"], regions=["c2", "c0"]),
}


def line(**columns):
    graph = nx.path_graph(len(next(iter(columns.values()))))
    for name, values in columns.items():
        nx.set_node_attributes(graph, dict(enumerate(values)), name)
    return graph


def series(*runs, **options):
    """A table whose score "x" is these values."""
    first = scores.OfPlans(lambda plans: plans[:, 0])
    return twodelta.score([np.c_[run] for run in runs], {"x": first}, **options)


def naive(graph, plan, districts):
    """The scores of EVERY, for one plan."""
    label = dict(zip(graph, map(int, plan), strict=True))
    members = {d: [node for node in graph if label[node] == d] for d in set(label.values())}
    counties = {}
    for node, county in graph.nodes(data="COUNTY"):
        counties.setdefault(county, []).append(node)
    cut = [(u, v, data) for u, v, data in graph.edges(data=True) if label[u] != label[v]]

    def add(column, nodes):
        values = [graph.nodes[node][column] for node in nodes]
        return math.fsum(values) if isinstance(values[0], float) else sum(values)

    def tally(column):
        return {d: add(column, nodes) for d, nodes in members.items()}

    def each(function, absent=math.nan):
        return [function(d) if d in members else absent for d in districts]

    def perimeter(d):
        outside = [graph.nodes[node].get("boundary_perim", 0) for node in members[d]]
        return math.fsum(
            outside + [e["shared_perim"] for u, v, e in cut if d in (label[u], label[v])]
        )

    def shares(ours, theirs):
        ours, theirs = tally(ours), tally(theirs)
        return {d: Fraction(ours[d]) / Fraction(ours[d] + theirs[d]) for d in members}

    def gap(needed):
        wasted = 0
        for d in members:
            wasted += reps[d] - dems[d]
            if dems[d] != reps[d]:
                wasted += needed(dems[d] + reps[d]) * (1 if dems[d] > reps[d] else -1)
        return wasted / (sum(dems.values()) + sum(reps.values()))

    vap, bvap, area, dems, reps = map(tally, ("VAP", "BVAP", "area", "D", "R"))
    k, half = len(members), Fraction(1, 2)
    ideal, whole, real = sum(vap.values()) / k, shares("D", "R"), shares("FD", "FR")
    mean, real_mean = statistics.mean(whole.values()), statistics.mean(real.values())
    tipping = sorted(min(1, max(0, real_mean + half - share)) for share in real.values())
    parts = each(lambda d: nx.number_connected_components(graph.subgraph(members[d])), 0)
    met = [len({label[node] for node in nodes}) for nodes in counties.values()]
    won = sum(add("VAP", nodes) for nodes in counties.values() if add("D", nodes) > add("R", nodes))
    seats = sum(share > half for share in whole.values())
    ours = sum(whole[d] > half and real[d] > half for d in members)
    theirs = sum(whole[d] < half and real[d] < half for d in members)
    both = [vap[d] + bvap[d] for d in members]
    pieces = [[n for n in nodes if label[n] == d] for nodes in counties.values() for d in members]
    wins = [s for s in whole.values() if s > half], [1 - s for s in whole.values() if s < half]
    margins = [float(statistics.mean(side) - half) if side else math.nan for side in wins]
    angles = [math.atan(m * k / (len(side) or 1)) for m, side in zip(margins, wins, strict=True)]

    def retention(column):
        overlaps = collections.defaultdict(collections.Counter)
        for node, values in graph.nodes(data=True):
            overlaps[values["OLD"]][label[node]] += values[column]
        return sum(max(parts.values()) for parts in overlaps.values()) / add(column, graph)

    def seats_at(vote):
        swung = [share - mean + vote for share in whole.values()]
        return sum(1 if s > half else 0.5 * (s == half) for s in swung) / k

    return {
        "pop": each(tally("POP").get, 0),
        "wild": each(tally("WILD").get, 0.0),
        "deviation": each(lambda d: vap[d] / ideal - 1),
        "max_deviation": max(abs(vap[d] / ideal - 1) for d in members),
        "share": each(lambda d: bvap[d] / vap[d]),
        "above": sum(100 * bvap[d] > 33 * vap[d] for d in members),
        "cuts": len(cut),
        "lanes": sum(data["lanes"] for *_, data in cut),
        "length": math.fsum(data["shared_perim"] for *_, data in cut),
        "splits": sum(n > 1 for n in met),
        "pieces": sum(met),
        "area": each(area.get, 0.0),
        "perimeter": each(perimeter, 0.0),
        "polsby": each(lambda d: 4 * math.pi * area[d] / (perimeter(d) or math.nan) ** 2),
        "schwartzberg": each(lambda d: perimeter(d) / (2 * math.sqrt(math.pi * area[d]))),
        "components": parts,
        "contiguous": max(parts) == 1,
        "votes": each(lambda d: float(whole[d])),
        "seats": seats,
        "gap": gap(lambda cast: cast / 2),
        "whole_gap": gap(lambda cast: cast // 2 + 1),
        "mean_median": float(statistics.median(real.values()) - real_mean),
        "bias": sum(1 if s > mean else 0.5 * (s == mean) for s in whole.values()) / k - 0.5,
        "gini": float(
            sum(abs(a - (1 - b)) for a, b in zip(tipping, tipping[::-1], strict=True)) / k
        ),
        "eguia": seats / k - won / sum(vap.values()),
        "competitive": sum(
            abs(s - half) < Fraction(3, 100) for s in [*whole.values(), *real.values()]
        ),
        "party": ours,
        "swing": k - ours - theirs,
        "sum": each(
            lambda d: math.fsum(graph.nodes[n][c] for n in members[d] for c in ("WILD", "FD", "D")),
            0.0,
        ),
        "range": (max(both) - min(both)) / statistics.mean(both),
        "pairings": sum(max(0, n - 1) for n in tally("HOMES").values()),
        "multi": sum(n > 2 for n in met),
        "connected": sum(nx.number_connected_components(graph.subgraph(p)) for p in pieces if p),
        "retention": retention("VAP"),
        "float_retention": retention("FD"),
        "declination": (angles[1] - angles[0]) * 2 / math.pi,
        "lopsided": margins[1] - margins[0],
        "responsiveness": (seats_at(Fraction(55, 100)) - seats_at(Fraction(45, 100))) / 0.1,
        "disproportionality": seats / k - add("D", graph) / (add("D", graph) + add("R", graph)),
        "total_seats": seats + sum(share > half for share in real.values()),
        "together": len({label[node] for node in NEIGHBOURS}) == 1,
    }


def assert_matches_oracle(table, graph, plans):
    rows = [naive(graph, plan, table.districts.tolist()) for plan in plans]
    for name, found in table.items():
        expected = np.array([row[name] for row in rows])
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype), name
        if name in EXACT or expected.dtype.kind != "f":
            np.testing.assert_array_equal(found, expected, err_msg=name)
        else:
            np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-13, err_msg=name)


def assert_same_bits(table, expected):
    assert list(table) == list(expected)
    for name in table:
        assert table[name].shape == expected[name].shape, name
        assert table[name].tobytes() == expected[name].tobytes(), name
