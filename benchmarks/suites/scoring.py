"""A tally, cut edges and county splits together, beside gerrytools."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Result, best_times, installed

import twodelta
from twodelta import scores


def column_like(graph: twodelta.Graph, start: str) -> str | None:
    return min((name for name in graph.columns if name.upper().startswith(start)), default=None)


def compare(workload, peer, quick: bool) -> Iterator[Result]:
    graph = twodelta.Graph.load(workload.graph)
    people, county = column_like(graph, "TOTPOP"), column_like(graph, "COUNTY")
    if people is None or county is None:
        print(f"{workload.name} has no TOTPOP or COUNTY; skipping its scores.", file=sys.stderr)
        return
    # Each side is given its own kind of graph, loaded, and is timed from there on.
    network = graph.to_networkx()
    chosen = {"pop": scores.Tally(people), "cuts": scores.CutEdges()}
    chosen["splits"] = scores.Splits(county)

    def ours(workers: int) -> scores.Table:
        return twodelta.score(workload.path, chosen, graph=graph, workers=workers)

    def theirs(source: Path = workload.path, check: bool = False) -> None:
        metrics = peer.Tally(people), peer.CutEdges(), peer.RegionSplits(county)
        with tempfile.TemporaryDirectory() as folder:
            evaluator = peer.PlanEvaluator(network).add_metrics(*metrics)
            result = evaluator.evaluate_stream(source, Path(folder, "scores"))
            if not check:
                return
            for name, found in zip(result.metrics, ours(2).values(), strict=True):
                expected = result.read(name, expand_repetitions=True)
                expected = expected.sort_index(axis=1) if expected.ndim == 2 else expected
                if not np.array_equal(found, expected):
                    raise AssertionError(f"{workload.name}: {name} differs from gerrytools'")

    theirs(check=True)
    one, slow = best_times(lambda: ours(1), theirs, rounds=1 if quick else 3)
    targets = (15, 1.6) if workload.real else (None, None)
    yield Result(workload.name, "score, one core", "s", one, slow, "gerrytools", targets[0])
    two, one = best_times(lambda: ours(2), lambda: ours(1), rounds=3 if quick else 9)
    yield Result(workload.name, "score, two workers", "s", two, one, "one worker", targets[1])
    if not workload.real:
        return
    with tempfile.TemporaryDirectory() as folder:
        twodelta.convert(workload.path, bundle := Path(folder, "run.bendl"), graph=graph)
        loaded = twodelta.Graph.load(bundle)
        given, read, slow = best_times(
            lambda: twodelta.score(bundle, chosen, graph=loaded),
            lambda: twodelta.score(bundle, chosen),
            lambda: theirs(bundle),
            rounds=1 if quick else 3,
        )
    yield Result(workload.name, "score a bundle, graph loaded", "s", given, slow, "gerrytools", 15)
    yield Result(workload.name, "score a bundle, and load its graph", "s", read, slow, "gerrytools")


def run(workloads, quick: bool) -> Iterator[Result]:
    if not installed("gerrytools"):
        return
    from gerrytools import scoring as peer

    for workload in workloads:
        if workload.graph is not None:
            yield from compare(workload, peer, quick)
