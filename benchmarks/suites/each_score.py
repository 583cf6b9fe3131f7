"""Scores one at a time, on one core: beside gerrytools where it has the same, or else a tally."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import Result, best_times, installed, one_core
from suites.scoring import PEOPLE, column_like, elections_in

import twodelta
from twodelta import scores

BY_REGION_PLANS = 4_000  # 100,000 of Michigan's would make a table of 7 GB


def peer_scores(peer, network, metric, source: Path, *, read: bool = False):
    with tempfile.TemporaryDirectory() as folder:
        evaluator = peer.PlanEvaluator(network).add_metrics(metric)
        result = evaluator.evaluate_stream(source, Path(folder, "scores"))
        return result.read(result.metrics[0], expand_repetitions=True) if read else None


def require_equal(table: scores.Table, expected, rows) -> None:
    if table["x"].ndim == 3:  # theirs has a row for each sample and region
        expected = expected.droplevel(0, axis=1)[table.districts].unstack(1).swaplevel(axis=1)
        expected = expected[table.regions["x"]].to_numpy().reshape(table["x"].shape)
    np.testing.assert_allclose(table["x"][rows], np.asarray(expected)[rows], rtol=1e-12, atol=1e-13)


def compare(workload, peer, folder: Path, quick: bool) -> Iterator[Result]:
    graph = twodelta.Graph.load(workload.graph)
    people, county = column_like(graph, PEOPLE), column_like(graph, "COUNTY")
    elections = elections_in(graph)[:2]
    if people is None or county is None or not elections:
        print(f"{workload.name} lacks people, counties or votes; skipping it.", file=sys.stderr)
        return
    network, votes = graph.to_networkx(), elections[0]
    twodelta.convert(workload.path, short := folder / "short.ben", select=slice(BY_REGION_PLANS))

    def ours(score: scores.Score, source: Path = workload.path, **options) -> scores.Table:
        return twodelta.score(source, {"x": score}, graph=graph, **options)

    # gerrytools' running sums of floats drift, and so may give a tied district to one side.
    ties = [scores.OfTallies(lambda d, r: (d == r).any(axis=1), *pair) for pair in elections]
    has_tie = np.any([ours(tie)["x"] for tie in ties], axis=0)

    for score, metric, source, target in [
        (
            scores.DeviationRange(people),
            peer.MaxPopulationDeviation(people, True),
            workload.path,
            10,
        ),
        (scores.Disproportionality(*votes), peer.Disproportionality(*votes), workload.path, 10),
        (
            scores.TotalSeats(elections),
            peer.AggregateSeats(*zip(*elections, strict=True)),
            workload.path,
            10,
        ),
        (scores.ConnectedPieces(county), peer.RegionParts(county), workload.path, 5),
        (scores.TallyByRegion(county, people), peer.TallyByRegion(county, people), short, 10),
    ]:
        rows = ~has_tie if isinstance(score, scores.Disproportionality | scores.TotalSeats) else ...
        expected = peer_scores(peer, network, metric, source, read=True)
        require_equal(ours(score, source), expected, rows)
        theirs = partial(peer_scores, peer, network, metric, source)
        times = best_times(partial(ours, score, source), theirs, rounds=1 if quick else 3)
        yield Result(workload.name, type(score).__name__, "s", *times, "gerrytools", target)

    with twodelta.open(workload.path) as plans:
        first = plans[0]
    nodes = graph.ids[:: len(graph) // 10][:10]
    others = [
        scores.Tally([people, *votes]),
        scores.PopulationDeviation(people),
        scores.MaxDeviation(people),
        scores.Share(votes[0], people),
        scores.DistrictsAbove(votes[0], people),
        scores.VoteShare(*votes),
        scores.Seats(*votes),
        scores.EfficiencyGap(*votes),
        scores.MeanMedian(*votes),
        scores.PartisanBias(*votes),
        scores.PartisanGini(*votes),
        scores.Eguia(*votes, county, people),
        scores.CompetitiveDistricts(elections),
        scores.PartyDistricts(elections),
        scores.SwingDistricts(elections),
        scores.Declination(*votes),
        scores.LopsidedWins(*votes),
        scores.Responsiveness(*votes),
        scores.Splits(county),
        scores.Pieces(county),
        scores.MultiSplits(county),
        scores.Together(nodes),
        scores.DistrictsPerRegion(county),
        scores.CoreRetention(first, people),
        scores.Pairings(people),  # any count takes as long
        scores.CutEdges(),
        scores.Components(),
        scores.Contiguous(),
    ]
    jobs = {type(score).__name__: partial(ours, score) for score in others}
    if "shared_perim" in graph.edge_columns:  # of which Michigan lacks a few
        fill = {"shared_perim": 0}
        for kind in scores.Area, scores.Perimeter, scores.PolsbyPopper, scores.Schwartzberg:
            jobs[kind.__name__] = partial(ours, kind(), fill=fill)
    jobs["count_distinct"] = partial(scores.count_distinct, workload.path)
    jobs["co_occurrence of 10 nodes"] = partial(
        scores.co_occurrence, workload.path, nodes, graph=graph
    )
    tally, *times = best_times(partial(ours, scores.Tally(people)), *jobs.values(), rounds=3)
    for name, seconds in zip(jobs, times, strict=True):
        yield Result(workload.name, name, "s", seconds, tally, "one Tally", at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    if not installed("gerrytools"):
        return
    from gerrytools import scoring as peer

    for workload in workloads:
        if workload.real and workload.graph is not None:
            with tempfile.TemporaryDirectory() as folder, one_core():
                yield from compare(workload, peer, Path(folder), quick)
