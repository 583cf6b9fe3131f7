"""A reference has the plans' labels wherever the plans have its districts' names."""

from pathlib import Path

import pytest

import twodelta
from twodelta import TwoDeltaWarning, scores

IDS = ["a", "b", "c", "d"]
GRAPH = {"nodes": [{"id": id_, "pop": 10**i} for i, id_ in enumerate(IDS)], "links": []}


def plan(districts):
    return dict(zip(IDS, districts, strict=True))


def spelt_reference(path):
    with twodelta.open(path) as plans:
        return "".join(plans.label_names[label] for label in plans.references["enacted"])


@pytest.mark.parametrize("path", ["run.bendl", "run.tda"])
def test_a_writer_stores_one_before_it_knows_the_names(path):
    with twodelta.open(path, "w", graph=GRAPH, references={"enacted": plan("BBCD")}) as out:
        out.write(plan("ABBC"))
        out.write(plan("BCCD"))
    assert spelt_reference(path) == "BBCD"
    table = twodelta.score(path, {"pop": scores.Tally("pop")})
    assert table.district_names == table.references["enacted"].district_names == list("ABCD")
    assert table.references["enacted"]["pop"].tolist() == [[0, 11, 100, 1000]]


def test_one_with_other_names_keeps_its_own_labels():
    with twodelta.open("run.bendl", "w", graph=GRAPH, references={"enacted": plan("BBXX")}) as out:
        out.write(plan("AABB"))
    table = twodelta.score("run.bendl", {"pop": scores.Tally("pop")})
    assert table.references["enacted"].district_names == ["B", "X"]
    assert table.references["enacted"]["pop"].tolist() == [[11, 1100]]


def test_a_join_that_keeps_no_plan_of_the_first_run_keeps_what_its_labels_mean():
    twodelta.save("first.bendl", [plan("BBCC")], graph=GRAPH, references={"enacted": [0, 1, 1, 1]})
    twodelta.save("second.bendl", [plan("ABCC")] * 2, graph=GRAPH)
    with pytest.warns(TwoDeltaWarning, match="no sample of first"):
        twodelta.convert(["first.bendl", "second.bendl"], "both.bendl", burn_in=1)
    assert spelt_reference("both.bendl") == "BCCC"
    with twodelta.open("both.bendl") as plans:
        assert [plans.label_names[label] for label in plans[0]] == list("ABCC")


def test_a_later_unassigned_label_does_not_take_one_of_its_districts():
    twodelta.save("run.bendl", [[0, 1, 2, 3]], graph=GRAPH, references={"enacted": plan("AABC")})
    twodelta.convert("run.bendl", "marked.bendl", unassigned=0)
    wanted = {"pop": scores.Tally("pop")}
    for table in (
        twodelta.score("run.bendl", wanted, unassigned=0),
        twodelta.score("marked.bendl", wanted),
    ):
        assert table.references["enacted"].district_names == list("ABC")
        assert table.references["enacted"]["pop"].tolist() == [[11, 100, 1000]]


@pytest.mark.parametrize("path", ["run.bendl", "run.tda"])
def test_one_that_is_given_on_resuming_is_refused(path):
    twodelta.save(path, [[1, 1, 2, 3]], graph=GRAPH, references={"enacted": plan("AABC")})
    with pytest.raises(ValueError, match="label 0 is a district of the reference 'enacted'"):
        twodelta.open(path, "a", unassigned=0)


@pytest.mark.parametrize("path", ["run.bendl", "run.tda"])
def test_resuming_cannot_make_a_named_district_of_the_plans_unassigned(path):
    twodelta.save(path, [plan("AABC")], graph=GRAPH)
    before = Path(path).read_bytes()
    with pytest.raises(ValueError, match=f"In {path} the label 1 is a district of the plans"):
        twodelta.open(path, "a", unassigned=1)
    assert Path(path).read_bytes() == before
