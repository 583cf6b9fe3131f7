"""Shapes with no graph stand in for one in the check of order, and are checked when one comes."""

import json

import numpy as np
import pytest
from parcels import frame_of, graph_of, nx, same_shapes, shuffled, squares

import twodelta
from twodelta import FormatError, PlanError, scores
from twodelta._api import bundling
from twodelta._formats.options import ReadOptions

POLYGONS = squares(12, 12)
GRAPH, FRAME = graph_of(POLYGONS), frame_of(POLYGONS)
MIXED = shuffled(FRAME)
STRIPS = np.arange(144) // 36
SIDES = {"sides": scores.LengthWidth()}


def sides(plans, **options):
    return twodelta.score(plans, SIDES, **options)["sides"].tolist()


def saved(**options):
    twodelta.save("out.bendl", STRIPS, **options)
    return sides("out.bendl", node_order=options.get("node_order"))


def written(**options):
    with twodelta.open("out.bendl", "w", **options) as out:
        out.write(STRIPS)
    return sides("out.bendl", node_order=options.get("node_order"))


def resumed(**options):
    twodelta.save("out.bendl", STRIPS, overwrite=True)
    twodelta.open("out.bendl", "a", **options).close()
    return sides("out.bendl", node_order=options.get("node_order"))


ROUTES = [
    lambda **options: sides([STRIPS], **options),
    lambda **options: [scores.dissolve(STRIPS, scores=SIDES, **options)["sides"].tolist()],
    saved,
    written,
    resumed,
]


@pytest.mark.parametrize("route", ROUTES)
def test_a_plan_that_is_scattered_on_the_shapes_is_refused(route):
    with pytest.raises((FormatError, PlanError), match=r"than the shapes.*graph=.*node_order="):
        route(shapes=MIXED)
    assert route(shapes=MIXED, graph=GRAPH) == [[0.25] * 4]


@pytest.mark.parametrize("route", ROUTES)
def test_a_plan_in_the_order_of_the_shapes_is_taken(route):
    assert route(shapes=FRAME) == [[0.25] * 4]


@pytest.mark.parametrize("route", ROUTES)
def test_a_stated_order_is_not_checked(route):
    assert route(shapes=MIXED, node_order="file") == [[1.0] * 4]


def test_a_writer_refuses_the_plan_itself():
    with twodelta.open("out.bendl", "w", shapes=MIXED) as out:
        for write, plans in (out.write, STRIPS), (out.write_many, STRIPS[np.newaxis]):
            with pytest.raises(PlanError, match="than the shapes"):
                write(plans)
        assert len(out) == 0


def test_later_runs_and_references_are_checked_too():
    scattered = np.random.default_rng(0).permutation(STRIPS)
    with pytest.raises(FormatError, match="than the shapes"):
        sides([[STRIPS], [scattered]], shapes=FRAME)
    with pytest.raises(FormatError, match=r"reference 'old'.*than the shapes"):
        sides([STRIPS], shapes=FRAME, references={"old": scattered})
    stated = {"old": scores.Reference(scattered, node_order="file")}
    assert sides([STRIPS], shapes=FRAME, references=stated) == [[0.25] * 4]


def add_graph(node_order=None):
    with open("graph.json", "w") as file:
        json.dump(nx.adjacency_data(GRAPH), file)
    options = ReadOptions(node_order=node_order)
    bundling.add("s.bendl", "graph.json", "graph.json", options, overwrite=False)
    return sides("s.bendl")


def resume_with_graph(**options):
    twodelta.open("s.bendl", "a", graph=GRAPH, **options).close()
    return sides("s.bendl")


def copying(call):
    def route(**options):
        call("s.bendl", "new.bendl", graph=GRAPH, **options)
        return sides("new.bendl")

    return route


LATE_GRAPH = [
    add_graph,
    resume_with_graph,
    copying(twodelta.repair),
    copying(twodelta.convert),
    lambda **options: sides("s.bendl", graph=GRAPH, **options),
    lambda **options: sides([STRIPS], shapes="s.bendl", graph=GRAPH, **options),
]


@pytest.mark.parametrize("route", LATE_GRAPH)
def test_stored_shapes_that_do_not_fit_a_later_graph_are_refused(route):
    twodelta.save("s.bendl", STRIPS, shapes=MIXED, node_order="file")
    with pytest.raises(FormatError, match=r"lie apart.*Convert the file, giving it the graph"):
        route()
    twodelta.convert("s.bendl", "mended.bendl", graph=GRAPH, shapes=MIXED)
    assert sides("mended.bendl") == [[0.25] * 4]
    assert route(node_order="file") == [[1.0] * 4]


@pytest.mark.parametrize("route", LATE_GRAPH)
def test_stored_shapes_that_fit_a_later_graph_are_kept(route):
    twodelta.save("s.bendl", STRIPS, shapes=FRAME)
    assert route() == [[0.25] * 4]


def test_stored_shapes_that_go_unused_are_not_checked():
    twodelta.save("s.bendl", STRIPS, shapes=MIXED, node_order="file")
    assert twodelta.score("s.bendl", {"n": scores.CutEdges()}, graph=GRAPH)["n"].tolist() == [36]


def test_another_programs_shapes_are_joined_on_id_to_a_later_graph():
    twodelta.save("s.bendl", STRIPS)
    MIXED.to_parquet("mixed.parquet")
    bundling.add(
        "s.bendl", "twodelta/shapes.parquet", "mixed.parquet", ReadOptions(), overwrite=False
    )
    assert add_graph() == [[0.25] * 4]
    with twodelta.open("s.bendl") as reader:
        assert same_shapes(reader.shapes, POLYGONS)
