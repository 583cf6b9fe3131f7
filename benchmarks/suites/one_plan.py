"""Scoring one plan at a time on a loaded graph, as a sampler would, beside plain NumPy.

The scores are a tally, cut edges and splits. NumPy has its arrays ready, and checks nothing.
"""

import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measure import Result, best_times, one_core
from suites.scoring import PEOPLE, column_like
from workloads import State

import twodelta
from twodelta import scores

N_PLANS = 10


def each_of(plans, score: Callable[[object], object]) -> Callable[[], object]:
    return lambda: [score(plan) for plan in plans]


def compare(name: str, graph: twodelta.Graph, plans: np.ndarray, rounds: int) -> Iterator[Result]:
    people, county = column_like(graph, PEOPLE), column_like(graph, "COUNTY")
    if people is None or county is None:
        return
    wanted = {"p": scores.Tally(people), "c": scores.CutEdges(), "s": scores.Splits(county)}
    weights, (one, other) = graph[people].astype(float), graph.edges.T.copy()
    width = int(plans.max()) + 1
    regions, codes = np.unique(graph[county], return_inverse=True)
    firsts = codes * width

    def ours(plan, wanted=wanted):
        table = twodelta.score(plan, wanted, graph=graph)
        return table["p"][0], table["c"][0], table["s"][0]

    def by_hand(plan):
        plan = np.asarray(plan)
        pieces = np.bincount(firsts + plan, minlength=len(regions) * width).reshape(-1, width)
        n_split = np.count_nonzero(np.count_nonzero(pieces, axis=1) > 1)
        return np.bincount(plan, weights), np.count_nonzero(plan[one] != plan[other]), n_split

    for plan in plans:
        (tallies, *counts), (sums, *expected) = ours(plan), by_hand(plan)
        np.testing.assert_allclose(tallies, sums[np.unique(plan)])
        np.testing.assert_equal(counts, expected)

    def under_a_new_name(plan, names=map(str, itertools.count())):  # noqa: B008
        return ours(plan, wanted | {next(names): scores.CutEdges()})

    timed = partial(best_times, rounds=rounds, clock=time.process_time)
    for measure, given, score in [
        ("an array", plans, ours),
        ("a list", plans.tolist(), ours),
        ("scores that are new to the graph", plans[:2], under_a_new_name),
    ]:
        times = timed(each_of(given, score), each_of(given, by_hand))
        own, peer = (1e6 * each / len(given) for each in times)
        yield Result(name, measure, "µs", own, peer, "NumPy", at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    results = []
    with one_core(), tempfile.TemporaryDirectory() as folder:
        for workload in workloads:
            if workload.graph is not None:
                graph = twodelta.Graph.load(workload.graph)
                plans = twodelta.load(workload.path, select=slice(N_PLANS))
                rounds = 3 if quick or workload.n_nodes > 50_000 else 50
                results += compare(workload.name, graph, plans, rounds)
        if not quick:
            state = State(700_000)
            state.save(path := Path(folder, "graph.json"))
            plans = np.array([plan.copy() for plan in itertools.islice(state.chain(400), 2)])
            results += compare("700,000 nodes", twodelta.Graph.load(path), plans, 2)
    yield from results
