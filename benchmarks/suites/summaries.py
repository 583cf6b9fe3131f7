"""Summarising 10^8 plans in 1,000 files, which are links to one chain. Needs Linux's /proc.

Each job runs in a process of its own, whose whole peak memory counts.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from measure import Result, installed, one_core
from suites.scaling import in_process
from suites.scoring import elections_in

import twodelta

PRELUDE = """
import pathlib, sys, time, twodelta
from twodelta import scores
files, graph = sorted(pathlib.Path(sys.argv[1]).iterdir()), twodelta.Graph.load(sys.argv[2])
chosen = {"shares": scores.VoteShare(*sys.argv[3:5]), "cuts": scores.CutEdges()}
client = None
"""
# The table of all would take 10 GB.
SCORE = "for i in range(0, len(files), 10): twodelta.score(files[i : i + 10], chosen, graph=graph)"
SUMMARIZE = "scores.summarize(files, chosen, graph=graph, client=client).summary()"
CLUSTER = """
import distributed
client = distributed.Client(n_workers={}, threads_per_worker=1, dashboard_address=None)
"""


def measure(workload, folder: str, votes: tuple[str, str]) -> Iterator[Result]:
    def run(job: str, before: str = "") -> tuple[float, float]:
        timed = f"start = time.perf_counter()\n{job}\nseconds = time.perf_counter() - start"
        code = f"{PRELUDE}{before}{timed}\nif client: client.shutdown()"
        return in_process(code, folder, workload.graph, *votes)

    size = f"{len(os.listdir(folder)) * workload.n_plans:.0e} plans"
    with one_core():
        (_, alone), (megabytes, seconds) = run(SCORE), run(SUMMARIZE)
    name = workload.name
    yield Result(name, f"summarize {size}", "s", seconds, alone, "scoring alone", 4, at_most=True)
    yield Result(name, "its peak memory", "MB", megabytes, target=500, at_most=True)
    if installed("distributed"):
        (megabytes, two), (_, one) = (run(SUMMARIZE, CLUSTER.format(n)) for n in (2, 1))
        yield Result(name, "on two Dask workers", "s", two, one, "one worker", 1.7)
        yield Result(name, "their caller's peak memory", "MB", megabytes, target=500, at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    """On the first chain that has an election."""
    for workload in workloads:
        if workload.graph and (elections := elections_in(twodelta.Graph.load(workload.graph))):
            with tempfile.TemporaryDirectory(dir=workload.path.parent) as folder:
                for index in range(100 if quick else 1000):
                    os.link(workload.path, Path(folder, f"{index}.ben"))
                yield from measure(workload, folder, elections[0])
            return
