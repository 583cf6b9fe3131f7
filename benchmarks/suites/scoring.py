"""A whole report, and a tally with cut edges and county splits, beside gerrytools."""

import math
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from binary_ensemble import BendlDecoder
from measure import Result, best_times, installed, one_core

import twodelta
from twodelta import scores

PEOPLE = "TOTPOP", "TOTAL_POP"
ELECTIONS = [  # five of Virginia's, five of Michigan's, and North Carolina's one
    ("G16DPRS", "G16RPRS"),
    ("G18DSEN", "G18RSEN"),
    *((f"G17D{office}", f"G17R{office}") for office in ["GOV", "LTG", "ATG"]),
    *((f"{race}D", f"{race}R") for race in ["PRES16", "SEN18", "GOV18", "SOS18", "AG18"]),
    ("DEM_VOTES", "REP_VOTES"),
]
# What a report asks of each election, with gerrytools' name for it.
OF_EACH_ELECTION = {
    scores.VoteShare: "DistrictVoteShares",
    scores.Seats: "Seats",
    scores.EfficiencyGap: "EfficiencyGap",
    scores.MeanMedian: "MeanMedian",
    scores.PartisanBias: "PartisanBias",
}
DRIFT = 1e-6  # votes; gerrytools' running sums are off by far less


def column_like(graph: twodelta.Graph, start: str | tuple[str, ...]) -> str | None:
    return min((name for name in graph.columns if name.upper().startswith(start)), default=None)


def elections_in(graph: twodelta.Graph) -> list[tuple[str, str]]:
    return [pair for pair in ELECTIONS if pair[0] in graph]


def leeway(kind: type, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """How far gerrytools may differ for each plan, by what docs/scores.md says of it."""
    cast, is_tied = ours + theirs, np.abs(ours - theirs) < DRIFT
    if kind is scores.Seats:
        return is_tied.sum(axis=1)
    if kind is scores.EfficiencyGap:
        is_whole = (np.abs(ours - ours.round()) < DRIFT) & (np.abs(cast - cast.round()) < DRIFT)
        return (is_whole + is_tied * cast / 2).sum(axis=1) / cast.sum(axis=1)
    if kind is scores.PartisanBias:
        shares = ours / cast
        return (np.abs(shares - shares.mean(axis=1, keepdims=True)) < 1e-9).mean(axis=1) / 2
    return np.zeros(len(ours))


class Contest:
    """One chain, scored by each side. `peer` is gerrytools' scoring module."""

    def __init__(self, workload, graph: twodelta.Graph, peer, people: str, county: str) -> None:
        self.workload, self.peer = workload, peer
        self.graph, self.network = graph, graph.to_networkx()
        self.chosen = {"pop": scores.Tally(people), "cuts": scores.CutEdges()}
        self.chosen["splits"] = scores.Splits(county)
        self.metrics = [peer.Tally(people), peer.CutEdges(), peer.RegionSplits(county)]
        self.leeways = {}

    def ours(self, source: Path, graph=None, workers: int = 1) -> scores.Table:
        return twodelta.score(source, self.chosen, graph=graph, workers=workers)

    def theirs(self, source: Path, network, check: bool = False) -> None:
        with tempfile.TemporaryDirectory() as folder:
            evaluator = self.peer.PlanEvaluator(network).add_metrics(*self.metrics)
            result = evaluator.evaluate_stream(source, Path(folder, "scores"))
            if check:
                self.require_same(source, result)

    def require_same(self, source: Path, result) -> None:
        table = self.ours(source, self.graph, workers=2)
        leeways = twodelta.score(source, self.leeways, graph=self.graph) if self.leeways else {}
        for metric, (name, found) in zip(result.metrics, table.items(), strict=True):
            expected = result.read(metric, expand_repetitions=True)
            expected = expected.sort_index(axis=1) if expected.ndim == 2 else expected
            gaps = np.abs(found - expected.to_numpy()).reshape(len(found), -1).max(axis=1)
            if not (gaps <= 1e-12 + leeways.get(name, 0)).all():
                raise AssertionError(f"{self.workload.name}: {name} differs from gerrytools'")

    def result(self, measure: str, times: list[float], target: float, peer="gerrytools") -> Result:
        goal = target if self.workload.real else None
        return Result(self.workload.name, measure, "s", *times, peer, goal)

    def bare(self, measure: str, target: float, rounds: int) -> Result:
        """Each side is given its own kind of graph, loaded, and is timed from there on."""
        path = self.workload.path
        self.theirs(path, self.network, check=True)
        jobs = partial(self.ours, path, self.graph), partial(self.theirs, path, self.network)
        return self.result(measure, best_times(*jobs, rounds=rounds), target)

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


class Report(Contest):
    """Five scores of each election, with population deviation, cut edges and county splits."""

    def __init__(self, workload, graph: twodelta.Graph, peer, people: str, county: str) -> None:
        super().__init__(workload, graph, peer, people, county)
        self.chosen["pop"] = scores.PopulationDeviation(people)
        self.metrics[0] = peer.PopulationDeviations(people)
        for votes in elections_in(graph):
            for kind, peers_name in OF_EACH_ELECTION.items():
                name = f"{kind.__name__}_{votes[0]}"
                self.chosen[name] = kind(*votes)
                self.metrics.append(getattr(peer, peers_name)(*votes, result_name=name))
                self.leeways[name] = scores.OfTallies(partial(leeway, kind), *votes)


def compare(workload, peer, quick: bool) -> Iterator[Result]:
    graph = twodelta.Graph.load(workload.graph)
    people, county = column_like(graph, PEOPLE), column_like(graph, "COUNTY")
    if people is None or county is None:
        print(f"{workload.name} has no TOTPOP or COUNTY; skipping its scores.", file=sys.stderr)
        return
    contest, rounds = Contest(workload, graph, peer, people, county), 1 if quick else 3
    if elections_in(graph):
        report = Report(workload, graph, peer, people, county)
        with one_core():
            result = report.bare(f"a report of {len(report.chosen)} scores", 10, rounds)
        yield result
    yield contest.bare("a .ben", 15, rounds)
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
