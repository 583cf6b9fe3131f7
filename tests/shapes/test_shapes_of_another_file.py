"""A bundle that is given as shapes= lends them, and changes nothing else of the plans."""

import numpy as np
import pytest
from parcels import frame_of, graph_of, nx, squares

import twodelta
from twodelta import FormatError, scores

POLYGONS = squares(3, 2)
GRAPH = graph_of(POLYGONS, rank=[2, 4, 1, 5, 0, 3], people=[1] * 6)
ROWS = [0, 0, 0, 1, 1, 1]
SIDES = {"sides": scores.LengthWidth()}


@pytest.fixture
def lender():
    graph = graph_of(POLYGONS, people=[100] * 6)
    plan = [1, 1, 2, 2, 2, 2]
    twodelta.save("lender.bendl", plan, graph=graph, shapes=frame_of(POLYGONS), unassigned=0)
    return "lender.bendl"


def test_a_bundle_keeps_its_own_graph_and_its_district_0(lender):
    twodelta.save("run.bendl", ROWS, graph=GRAPH)
    with twodelta.open("run.bendl") as reader:
        for plan in "run.bendl", reader:
            found = scores.dissolve(plan, lender, scores={"people": scores.Tally("people")})
            assert found[["district", "people"]].to_numpy().tolist() == [[0, 3], [1, 3]]


def test_a_bundle_keeps_its_own_unassigned_label(lender):
    twodelta.save("run.bendl", ROWS, unassigned=1)
    assert scores.dissolve("run.bendl", lender)["district"].tolist() == [0]


@pytest.mark.parametrize("graph", [None, GRAPH])
def test_a_bare_plan_is_taken_to_be_one_of_that_bundle(lender, graph):
    assert scores.dissolve(ROWS, lender, graph=graph)["district"].tolist() == [1]
    assert scores.dissolve(ROWS, lender, graph=graph, unassigned=1)["district"].tolist() == [0]


def test_ids_that_binary_ensemble_gave_anew_are_not_taken_for_the_first(peer):
    graph = nx.convert_node_labels_to_integers(GRAPH)
    twodelta.save("a.bendl", ROWS, graph=graph, shapes=frame_of(POLYGONS)[["geometry"]])
    peer.relabel_bundle("a.bendl", out_file="b.bendl", sort="key", key="rank")
    for plans, shapes in ("a.bendl", "b.bendl"), ("b.bendl", "a.bendl"):
        with pytest.raises(FormatError, match="numbered anew"):
            twodelta.score(plans, SIDES, shapes=shapes)
    # The column "rank" of the first graph has the new ids.
    for table in (
        twodelta.score("b.bendl", SIDES, shapes="b.bendl"),
        twodelta.score([ROWS], SIDES, graph=graph, shapes="b.bendl", key="rank"),
    ):
        assert np.allclose(table["sides"], 1 / 3)
