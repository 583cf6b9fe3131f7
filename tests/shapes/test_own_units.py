"""A plan on blocks beside an ensemble on precincts."""

from pathlib import Path

import numpy as np
import pytest
from parcels import by_shapely, frame_of, graph_of, ids_for, shuffled, squares

import twodelta
from twodelta import FormatError, TwoDeltaWarning, scores

PRECINCTS, BLOCKS = squares(2, 2, 2000), squares(4, 4)
VTD = [ids_for(PRECINCTS)[j // 2 * 2 + i // 2] for j in range(4) for i in range(4)]
BLOCK_GRAPH = graph_of(BLOCKS, VTD=VTD, county=["S"] * 8 + ["N"] * 8, gappy=[None] + [1] * 15)
BLOCK_SHAPES = shuffled(frame_of(BLOCKS))
ENACTED = [1, 1, 1, 1, 1, 1, 1, 2, 1, 2, 2, 2, 2, 2, 2, 2]  # which splits two precincts
CHOSEN = {"pop": scores.Tally("pop"), "reock": scores.Reock(), "area": scores.Area()}


@pytest.fixture(autouse=True)
def files(no_other_warning):
    graph = graph_of(PRECINCTS, county=list("SSNN"), votes=[1] * 4, city=list("abcd"))
    plans = [[1, 1, 2, 2], [1, 2, 2, 2]]
    twodelta.save("run.bendl", plans, graph=graph, shapes=frame_of(PRECINCTS))
    rows = [f"{id_},{label}" for id_, label in zip(ids_for(BLOCKS), ENACTED, strict=True)]
    Path("enacted.csv").write_text("\n".join(["GEOID,District", *rows[::-1]]))


def beside(reference=None, chosen=CHOSEN, **options):
    reference = reference or scores.Reference("enacted.csv", graph=BLOCK_GRAPH, shapes=BLOCK_SHAPES)
    return twodelta.score("run.bendl", chosen, references={"enacted": reference}, **options)


def check(table):
    found, people = table.references["enacted"], 1 + np.arange(16) * 7 % 11
    assert found["pop"].tolist() == [np.bincount(ENACTED, people)[1:].tolist()]
    for name in "reock", "area":
        expected = [by_shapely(BLOCKS, ENACTED, label)[name] for label in (1, 2)]
        assert found[name][0] == pytest.approx(expected, rel=1e-9)


def test_it_is_scored_on_its_own_graph_and_shapes():
    table = beside()
    check(table)
    assert table.compare("area")["enacted"].percentile.tolist() == [75, 25]
    table.save("scores.parquet")
    loaded = scores.Table.load("scores.parquet")
    check(loaded)
    assert loaded.provenance["options"]["references"]["enacted"].startswith("Reference('enacted")


@pytest.mark.parametrize("crs", [4269, 2264])
def test_its_shapes_are_measured_in_the_ensembles_system(crs):
    check(beside(scores.Reference(ENACTED, graph=BLOCK_GRAPH, shapes=BLOCK_SHAPES.to_crs(crs))))


def test_a_bundle_brings_its_graph_and_shapes():
    twodelta.convert("enacted.csv", "enacted.bendl", graph=BLOCK_GRAPH, shapes=BLOCK_SHAPES)
    check(beside(scores.Reference("enacted.bendl")))
    check(beside(scores.Reference("enacted.csv", graph="enacted.bendl")))


def test_the_scores_that_depend_on_the_units_get_no_percentile():
    chosen = CHOSEN | {"cuts": scores.CutEdges(), "polygon": scores.PopulationPolygon("pop")}
    table = beside(chosen=chosen | {"length": scores.Perimeter()})
    assert table.references["enacted"]["cuts"].tolist() == [6]
    without = [name for name in table if np.isnan(table.percentiles(name)["enacted"]).any()]
    assert without == ["cuts", "polygon"]


@pytest.mark.parametrize(("area", "is_alike"), [(1e6, True), (247, False)], ids=["metres", "acres"])
def test_areas_from_a_graph_are_compared_with_shapes_only_in_one_unit(area, is_alike):
    reference = scores.Reference(ENACTED, graph=graph_of(BLOCKS, area=[area] * 16))
    found = beside(reference, {"area": scores.Area()}).compare("area")["enacted"]
    note = "no percentile: it is on other units, where the whole map has 3952 and not 1.6e+07"
    assert found.note.tolist() == ["" if is_alike else note] * 2


def test_regions_and_a_fill_that_only_its_graph_needs():
    table = beside(chosen={"n": scores.DistrictsPerRegion("county")}, fill={"gappy": 0})
    assert table.references["enacted"]["n"].tolist() == [[2, 2]]
    other = scores.Reference(ENACTED, graph=graph_of(BLOCKS, county=["S"] * 8 + ["W"] * 8))
    with pytest.raises(FormatError, match="differ in their regions, such as 'N'"):
        beside(other, {"n": scores.DistrictsPerRegion("county")})


def test_what_it_lacks_is_named():
    with pytest.raises(KeyError, match=r"'enacted' cannot be scored.*no column 'votes'"):
        beside(chosen={"votes": scores.Tally("votes")})
    with pytest.raises(ValueError, match=r"'enacted' cannot be scored.*has no shapes"):
        beside(scores.Reference("enacted.csv", graph=BLOCK_GRAPH))
    with pytest.raises(ValueError, match="needs a graph of its own"):
        beside(scores.Reference("enacted.csv"))


def test_it_cannot_stand_in_for_a_plan_on_the_ensembles_units():
    with pytest.raises(ValueError, match=r"units of its own.*onto"):
        beside(chosen={"cores": scores.CoreRetention("enacted", "pop")})
    reference = scores.Reference("enacted.csv", graph=BLOCK_GRAPH)
    with pytest.raises(ValueError, match="option onto"):
        twodelta.convert("run.bendl", "a.bendl", references={"enacted": reference})


def test_moving_plans_to_blocks_changes_no_score_of_shape():
    with pytest.warns(TwoDeltaWarning, match="the shapes, which are of other nodes"):
        twodelta.convert("run.bendl", "bare.bendl", onto=BLOCK_GRAPH, by="VTD")
    twodelta.convert("run.bendl", "blocks.bendl", onto=BLOCK_GRAPH, by="VTD", shapes=BLOCK_SHAPES)
    chosen = {"r": scores.Reock(), "h": scores.ClippedConvexHull(), "p": scores.PolsbyPopper()}
    fine, coarse = twodelta.score("blocks.bendl", chosen), twodelta.score("run.bendl", chosen)
    for name in chosen:
        np.testing.assert_allclose(fine[name], coarse[name], rtol=1e-14)
