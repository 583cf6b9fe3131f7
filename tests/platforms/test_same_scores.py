"""Scores, and the statistics of a table, have the same bits on every platform.

`Table.ess` and `Table.rhat` are left out, and so are projections, since they use the C library's
sines and logarithms.
"""

import dataclasses

import numpy as np
import pytest
from platforms import lattice
from platforms.digests import Digests, of_numbers

import twodelta
from twodelta import scores

DIGESTS = Digests("same_scores.json")
N_PLANS = 400
ELECTIONS = [("D", "R"), ("FD", "FR")]

OF_TWO_PARTIES = [
    scores.Declination,
    scores.Disproportionality,
    scores.EfficiencyGap,
    scores.LopsidedWins,
    scores.MeanMedian,
    scores.PartisanBias,
    scores.PartisanGini,
    scores.Seats,
    scores.VoteShare,
]
ON_THE_GRAPH = {
    **{kind.__name__: kind("D", "R") for kind in OF_TWO_PARTIES},
    **{f"{kind.__name__}, floats": kind("FD", "FR") for kind in OF_TWO_PARTIES},
    "Area": scores.Area(),
    "CompetitiveDistricts": scores.CompetitiveDistricts(ELECTIONS),
    "Components": scores.Components(),
    "ConnectedPieces": scores.ConnectedPieces("COUNTY"),
    "Contiguous": scores.Contiguous(),
    "CoreRetention": scores.CoreRetention("OLD", "FD"),
    "CutEdges": scores.CutEdges(),
    "CutEdges, weighted": scores.CutEdges(weight="shared_perim"),
    "Declination, Warrington's": scores.Declination("D", "R", warrington=True),
    "DeviationRange": scores.DeviationRange("POP"),
    "DistrictsAbove": scores.DistrictsAbove("BVAP", "POP", threshold=0.3),
    "DistrictsPerRegion": scores.DistrictsPerRegion("COUNTY"),
    "EfficiencyGap, whole votes": scores.EfficiencyGap("FD", "FR", whole_votes=True),
    "Eguia": scores.Eguia("D", "R", "COUNTY", "FD"),
    "MaxDeviation": scores.MaxDeviation("FD"),
    "MultiSplits": scores.MultiSplits("COUNTY"),
    "Pairings": scores.Pairings("HOMES"),
    "PartyDistricts": scores.PartyDistricts(ELECTIONS),
    "Perimeter": scores.Perimeter(),
    "Pieces": scores.Pieces("COUNTY"),
    "PolsbyPopper": scores.PolsbyPopper(),
    "PopulationDeviation": scores.PopulationDeviation("POP", seats=[1, 2, 3, 1, 2, 3, 1]),
    "Responsiveness": scores.Responsiveness("D", "R", bandwidth=0.1),
    "Schwartzberg": scores.Schwartzberg(),
    "Share": scores.Share("BVAP", "POP"),
    "Splits": scores.Splits("COUNTY"),
    "SwingDistricts": scores.SwingDistricts(ELECTIONS),
    "Tally": scores.Tally("POP"),
    "Tally, floats": scores.Tally(["FD", "FR"]),
    "TallyByRegion": scores.TallyByRegion("COUNTY", "FD"),
    "Together": scores.Together(lattice.graph().ids[200:203]),
    "TotalSeats": scores.TotalSeats(ELECTIONS),
}
ON_SHAPES = {
    "Area, from shapes": scores.Area(from_shapes=True),
    "BoundingBox": scores.BoundingBox(),
    "ClippedConvexHull": scores.ClippedConvexHull(),
    "ConvexHull": scores.ConvexHull(),
    "LengthWidth": scores.LengthWidth(),
    "Perimeter, from shapes": scores.Perimeter(from_shapes=True),
    "PolsbyPopper, from shapes": scores.PolsbyPopper(from_shapes=True),
    "PopulationPolygon": scores.PopulationPolygon("FD"),
    "Reock": scores.Reock(),
    "Schwartzberg, from shapes": scores.Schwartzberg(from_shapes=True),
}
COMPARED = ["CutEdges", "Declination", "PolsbyPopper", "Seats", "Splits"]


def test_every_built_in_score_is_here():
    public = [getattr(scores, name) for name in scores.__all__]
    kinds = {each for each in public if isinstance(each, type) and issubclass(each, scores.Score)}
    here = {type(each) for each in (ON_THE_GRAPH | ON_SHAPES).values()}
    assert here == kinds - {scores.Score, scores.Column, scores.OfPlans, scores.OfTallies}


def check_score(name, values):
    assert len(np.unique(values[~np.isnan(values)])) > 1, "a constant would show nothing"
    DIGESTS.check(name, of_numbers(values))


@pytest.mark.parametrize("name", ON_THE_GRAPH)
def test_a_score_on_the_graph(name):
    wanted = {name: ON_THE_GRAPH[name]}
    check_score(name, twodelta.score(lattice.plans(N_PLANS), wanted, graph=lattice.graph())[name])


@pytest.fixture(scope="module")
def shapes():
    """Crooked squares. With corners on whole metres, GEOS finds each one's area exactly."""
    geopandas, shapely = pytest.importorskip("geopandas"), pytest.importorskip("shapely")
    dice, lines = lattice.Dice(6), range(lattice.SIDE + 1)
    corners = {
        (i, j): (500_000 + 1000 * j + dice.below(600), 4_000_000 + 1000 * i + dice.below(600))
        for i in lines
        for j in lines
    }
    polygons = [
        shapely.Polygon(
            [corners[i, j], corners[i, j + 1], corners[i + 1, j + 1], corners[i + 1, j]]
        )
        for i in lines[:-1]
        for j in lines[:-1]
    ]
    ids = list(lattice.graph().ids)
    return geopandas.GeoDataFrame({"id": ids}, geometry=polygons, crs="EPSG:26917")


@pytest.mark.parametrize("name", ON_SHAPES)
def test_a_score_on_shapes(shapes, name, simd):
    options = {"graph": lattice.graph(), "shapes": shapes}
    check_score(name, twodelta.score(lattice.plans(80), {name: ON_SHAPES[name]}, **options)[name])


@pytest.fixture(scope="module", params=["unweighted", "weighted"])
def weighting(request):
    return request.param


@pytest.fixture(scope="module")
def table(weighting):
    """Two runs, long enough to be summed in blocks. One reference is typical, and one is not."""
    runs = [lattice.long_chain(9000), lattice.plans(N_PLANS)]
    return twodelta.score(
        runs,
        {name: ON_THE_GRAPH[name] for name in COMPARED},
        graph=lattice.graph(),
        references={"typical": runs[0][150], "stripes": "OLD"},
        weights=lattice.weights(9000 + N_PLANS) if weighting == "weighted" else False,
    )


def test_a_summary(table, weighting):
    figures = [list(row.values()) for row in table.summary().values()]
    DIGESTS.check(f"summary, {weighting}", of_numbers(figures))


@pytest.mark.parametrize("name", COMPARED)
def test_a_comparison(table, weighting, name):
    found = [*table.compare(name).values(), *table.compare(name, confidence=0.99).values()]
    fields = [field for each in found for field in dataclasses.astuple(each)[:-1]]
    content = b"".join(of_numbers(np.array(field, np.float64)) for field in fields)
    DIGESTS.check(f"comparison of {name}, {weighting}", content)


def test_co_occurrence():
    shares = scores.co_occurrence(
        lattice.plans(N_PLANS), [0, 300], weights=lattice.weights(N_PLANS)
    )
    DIGESTS.check("co_occurrence", of_numbers(shares))


def test_counts_of_moves_and_of_distinct_plans():
    DIGESTS.check("count_moves", of_numbers(scores.count_moves(lattice.plans(N_PLANS))))
    counts = scores.count_distinct(lattice.plans(N_PLANS))
    DIGESTS.check("count_distinct", f"{counts.plans} {counts.districts}".encode())
