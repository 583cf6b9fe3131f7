"""The scores of shape, beside gerrytools and on one core; the time to draw a map; and the time
to make a graph, beside GerryChain."""

import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import Result, best_times, installed, one_core
from suites.scoring import PEOPLE, column_like

import twodelta
from twodelta import scores

SLOW_PLANS = 10_000  # for the scores that take gerrytools milliseconds a plan


def tidy_frame(workload, graph: twodelta.Graph, bundle: Path):
    """With one valid, projected shape for each node, since gerrytools takes no other."""
    twodelta.convert(workload.path, bundle, graph=graph, shapes=workload.shapes, select=0)
    with twodelta.open(bundle) as plans:
        frame = plans.shapes
    frame = frame.to_crs(frame.estimate_utm_crs())
    return frame.set_geometry(frame.make_valid(method="structure", keep_collapsed=False))


def compare(workload, peer, folder: Path, quick: bool) -> Iterator[Result]:
    graph = twodelta.Graph.load(workload.graph)
    network, people = graph.to_networkx(), column_like(graph, PEOPLE)
    frame = tidy_frame(workload, graph, folder / "first.bendl")
    short = folder / "short.ben"
    twodelta.convert(workload.path, short, select=slice(SLOW_PLANS // (10 if quick else 1)))

    def beside(name, score, make_metric, source, target=None, rounds=1):
        def ours(shapes=frame):
            return twodelta.score(source, {name: score}, graph=graph, shapes=shapes)[name]

        def theirs():
            evaluator = peer.PlanEvaluator(network, geometry=frame, node_id_column="id")
            evaluator.add_metrics(make_metric())
            found.append(evaluator.evaluate_stream(source, Path(tempfile.mkdtemp(dir=folder), "s")))

        found = []
        with one_core():
            jobs = ours, ours, theirs, lambda: ours(workload.shapes)
            *fast, slow, from_file = best_times(*jobs, rounds=1 if quick else rounds)
        expected = found[0].read(found[0].metrics[0], expand_repetitions=True).sort_index(axis=1)
        if not np.allclose(ours(), expected, rtol=1e-6, atol=0):
            raise AssertionError(f"{workload.name}: {name} differs from gerrytools'")
        yield Result(workload.name, name, "s", min(fast), slow, "gerrytools", target)
        if target:
            yield Result(workload.name, f"{name}, untidy file", "s", from_file, slow, "gerrytools")

    yield from beside("Reock", scores.Reock(), peer.Reock, workload.path, 15, 3)
    yield from beside(
        "convex hull", scores.ConvexHull(), peer.ConvexHullRatio, workload.path, 15, 2
    )
    polsby_popper = scores.PolsbyPopper(from_shapes=True)
    yield from beside("Polsby-Popper", polsby_popper, peer.PolsbyPopper, workload.path, rounds=3)
    state = frame.union_all()  # which is not timed, though only gerrytools needs it
    clipped = scores.ClippedConvexHull(), lambda: peer.StateClippedConvexHullRatio(state)
    yield from beside("clipped hull, first plans", *clipped, short)
    if people is not None:
        frame[people] = graph[people]
        polygon = scores.PopulationPolygon(people), lambda: peer.PopulationPolygon(people)
        yield from beside("population polygon, first plans", *polygon, short)

    chosen = {"box": scores.BoundingBox(), "sides": scores.LengthWidth()}
    [boxes] = best_times(lambda: twodelta.score(workload.path, chosen, graph=graph, shapes=frame))
    yield Result(workload.name, "bounding box and length-to-width", "s", boxes)
    yield from maps(workload, graph, folder / "map.png")
    if installed("gerrychain"):
        yield from graphs(workload, frame, folder / "tidy.shp", quick)


def graphs(workload, frame, path: Path, quick: bool) -> Iterator[Result]:
    import gerrychain

    frame.to_file(path)
    for name, source, theirs in [
        ("graph from a GeoDataFrame", frame, partial(gerrychain.Graph.from_geodataframe, frame)),
        ("graph from a shapefile", path, partial(gerrychain.Graph.from_file, str(path))),
    ]:
        jobs = partial(twodelta.Graph.load, source), theirs
        fast, slow = best_times(*jobs, rounds=1 if quick else 3, clock=time.process_time)
        yield Result(workload.name, name, "s", fast, slow, "GerryChain")


def maps(workload, graph: twodelta.Graph, picture: Path) -> Iterator[Result]:
    from twodelta import plots

    options = {"graph": graph, "save": picture}
    moves = scores.count_moves(workload.path)
    of_plan, of_nodes = best_times(
        lambda: plots.plan_map(workload.path, workload.shapes, labels=True, **options),
        lambda: plots.node_map(moves, workload.shapes, **options),
    )
    yield Result(workload.name, "plan_map with labels, untidy file", "s", of_plan)
    yield Result(workload.name, "node_map, untidy file", "s", of_nodes)


def run(workloads, quick: bool) -> Iterator[Result]:
    if not installed("gerrytools"):
        return
    from gerrytools import scoring as peer

    for workload in workloads:
        if workload.shapes is not None:
            with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
                warnings.simplefilter("ignore", twodelta.TwoDeltaWarning)
                yield from compare(workload, peer, Path(folder), quick)
