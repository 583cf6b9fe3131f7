"""A tally, cut edges and county splits together, beside gerrytools."""

import math
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from binary_ensemble import BendlDecoder
from measure import Result, best_times, installed

import twodelta
from twodelta import scores


def column_like(graph: twodelta.Graph, start: str) -> str | None:
    return min((name for name in graph.columns if name.upper().startswith(start)), default=None)


class Contest:
    """One chain, scored by each side. `peer` is gerrytools' scoring module."""

    def __init__(self, workload, graph: twodelta.Graph, peer, people: str, county: str) -> None:
        self.workload, self.peer, self.people, self.county = workload, peer, people, county
        self.graph, self.network = graph, graph.to_networkx()
        self.chosen = {"pop": scores.Tally(people), "cuts": scores.CutEdges()}
        self.chosen["splits"] = scores.Splits(county)

    def ours(self, source: Path, graph=None, workers: int = 1) -> scores.Table:
        return twodelta.score(source, self.chosen, graph=graph, workers=workers)

    def theirs(self, source: Path, network, check: bool = False) -> None:
        peer = self.peer
        metrics = peer.Tally(self.people), peer.CutEdges(), peer.RegionSplits(self.county)
        with tempfile.TemporaryDirectory() as folder:
            evaluator = peer.PlanEvaluator(network).add_metrics(*metrics)
            result = evaluator.evaluate_stream(source, Path(folder, "scores"))
            if not check:
                return
            table = self.ours(source, self.graph, workers=2)
            for name, found in zip(result.metrics, table.values(), strict=True):
                expected = result.read(name, expand_repetitions=True)
                expected = expected.sort_index(axis=1) if expected.ndim == 2 else expected
                if not np.array_equal(found, expected):
                    raise AssertionError(f"{self.workload.name}: {name} differs from gerrytools'")

    def result(self, measure: str, times: list[float], target: float, peer="gerrytools") -> Result:
        goal = target if self.workload.real else None
        return Result(self.workload.name, measure, "s", *times, peer, goal)

    def bare(self, rounds: int) -> Result:
        """Each side is given its own kind of graph, loaded, and is timed from there on."""
        path = self.workload.path
        self.theirs(path, self.network, check=True)
        jobs = partial(self.ours, path, self.graph), partial(self.theirs, path, self.network)
        return self.result("a .ben", best_times(*jobs, rounds=rounds), 15)

    def bundled(self, folder: Path, rounds: int) -> Iterator[Result]:
        twodelta.convert(self.workload.path, bundle := folder / "run.bendl", graph=self.graph)
        # A graph remembers which bundle it has been compared with, so each round gets a new one.
        graphs = [twodelta.Graph.load(self.workload.graph) for _ in range(rounds)]
        times = best_times(
            lambda: self.ours(bundle, graphs.pop()),
            lambda: self.theirs(bundle, self.network),
            lambda: self.ours(bundle),
            lambda: self.theirs(bundle, BendlDecoder(bundle).read_graph()),
            rounds=rounds,
        )
        yield self.result("a bundle, graph from its own file", times[:2], 20)
        yield self.result("a bundle, each reading its graph", times[2:], 10)

    def two_workers(self, folder: Path, seconds: float) -> Iterator[Result]:
        """On the chain, and on copies of it end to end that take one worker `seconds` or more."""

        def times(path: Path, rounds: int) -> list[float]:
            jobs = [partial(self.ours, path, self.graph, workers) for workers in (2, 1)]
            return best_times(*jobs, rounds=rounds)

        two, one = times(self.workload.path, 9)
        yield Result(self.workload.name, "two workers", "s", two, one, "one worker")
        n_copies = math.ceil(1.25 * seconds / one)
        long = folder / "long.ben"
        with warnings.catch_warnings(action="ignore", category=twodelta.TwoDeltaWarning):
            twodelta.convert([self.workload.path] * n_copies, long)
        yield self.result(f"two workers, {n_copies} copies", times(long, 3), 1.6, "one worker")


def compare(workload, peer, quick: bool) -> Iterator[Result]:
    graph = twodelta.Graph.load(workload.graph)
    people, county = column_like(graph, "TOTPOP"), column_like(graph, "COUNTY")
    if people is None or county is None:
        print(f"{workload.name} has no TOTPOP or COUNTY; skipping its scores.", file=sys.stderr)
        return
    contest, rounds = Contest(workload, graph, peer, people, county), 1 if quick else 3
    yield contest.bare(rounds)
    if workload.real:
        with tempfile.TemporaryDirectory() as folder:
            yield from contest.bundled(Path(folder), rounds)
            yield from contest.two_workers(Path(folder), 0.2 if quick else 2)


def run(workloads, quick: bool) -> Iterator[Result]:
    if not installed("gerrytools"):
        return
    from gerrytools import scoring as peer

    for workload in workloads:
        if workload.graph is not None:
            yield from compare(workload, peer, quick)
