"""What seats= takes."""

import pytest

import twodelta
from twodelta import scores

GRAPH = {"nodes": [{"id": 0, "pop": 300}, {"id": 1, "pop": 100}], "links": []}


def test_a_set_has_no_order_to_match_the_labels():
    with pytest.raises(ValueError, match="gives each district's seats"):
        scores.MaxDeviation("pop", seats={3, 1})


def test_the_seats_of_a_district_that_the_plan_lacks_play_no_part():
    wanted = {"off": scores.PopulationDeviation("pop", seats={1: 3, 2: 1, 7: 5})}
    assert twodelta.score([[1, 2]], wanted, graph=GRAPH)["off"].tolist() == [[0, 0]]
