"""What seats= takes."""

import pytest

import twodelta
from twodelta import scores

GRAPH = {"nodes": [{"id": 0, "pop": 300}, {"id": 1, "pop": 100}], "links": []}


def test_a_set_has_no_order_to_match_the_labels():
    with pytest.raises(ValueError, match="gives each district's seats"):
        scores.MaxDeviation("pop", seats={3, 1})


WITH_SEVEN = {"off": scores.PopulationDeviation("pop", seats={1: 3, 2: 1, 7: 1})}


def test_a_key_that_is_no_district_is_refused():
    with pytest.raises(ValueError, match="count for '7', which is no district of any plan"):
        twodelta.score([[1, 2]], WITH_SEVEN, graph=GRAPH)
    named = {"off": scores.MaxDeviation("pop", seats={"N": 3, "S": 1, 0: 2})}
    with pytest.raises(ValueError, match="count for '0', which is no district"):
        twodelta.score([{0: "N", 1: "S"}], named, graph=GRAPH)


def test_a_key_may_be_a_district_of_a_later_plan_or_of_a_reference():
    assert twodelta.score([[1, 2], [1, 7]], WITH_SEVEN, graph=GRAPH)["off"][1, 2] == 0
    table = twodelta.score([[1, 2]], WITH_SEVEN, graph=GRAPH, references={"map": [1, 7]})
    assert table["off"].tolist() == table.references["map"]["off"].tolist() == [[0, 0]]


@pytest.mark.parametrize("again", ["1", "01", " 1", "1.0"])
def test_a_district_cannot_have_two_counts(again):
    with pytest.raises(ValueError, match=f"one district twice, as 1 and '{again}'"):
        scores.MaxDeviation("pop", seats={1: 3, 2: 1, again: 4})
