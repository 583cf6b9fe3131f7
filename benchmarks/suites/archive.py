"""The archive: its size and speed beside those of an .xben.

Size is the file less an archive of its first plan, against the .xben that was given, or else ours.
Writing is given a graph that is loaded. The first archive of a graph compresses its columns, and is
timed apart. Lookups are of ten evenly spread samples, and each includes opening the file.
"""

import collections
import shutil
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import binary_ensemble as peer
import numpy as np
from measure import Result, best_times, one_core
from suites.scaling import in_process
from workloads import State, write_chain

import twodelta
from twodelta._api import bundling
from twodelta._formats.options import ReadOptions

MEMORY_PRELUDE = """
import itertools, sys, time, twodelta
twodelta.open, twodelta.convert  # so that importing them is not timed
short, graph, path, n = *sys.argv[1:4], int(sys.argv[4])
start = time.perf_counter()
"""
MEMORY_JOBS = {
    "write": """
plans = twodelta.load(short)
with twodelta.open(path, "w", graph=graph) as out:
    for plan in itertools.islice(itertools.cycle([*plans, *plans[-2:0:-1]]), n):
        out.write(plan)
""",
    "iterate": "for plan in twodelta.open(path): pass",
    "iterate, 2 threads": "for plan in twodelta.open(path, threads=2): pass",
}


def drain(plans) -> None:
    collections.deque(plans, maxlen=0)


def write(path: Path, plans: np.ndarray, **options) -> None:
    with twodelta.open(path, "w", **options) as out:
        for plan in plans:
            out.write(plan)


def look_up(path: Path, samples: list[int]) -> None:
    for sample in samples:
        with twodelta.open(path) as plans:
            plans[sample]


def compare(workload, folder: Path) -> Iterator[Result]:
    plans, graph = twodelta.load(workload.path), twodelta.Graph.load(workload.graph)
    archive, xben, bundle = folder / "a.tda", folder / "a.xben", folder / "a.bendl"

    def result(measure, unit, ours, theirs, peer_name, target=None):
        scale = {"B": 1, "ms": 1e3, "us": 1e6 / len(plans)}[unit]
        return Result(workload.name, measure, unit, ours * scale, theirs * scale, peer_name, target)

    as_archive = partial(write, archive, plans, graph=graph)
    first, as_xben = best_times(as_archive, partial(write, xben, plans), rounds=1)
    again, in_two = best_times(as_archive, partial(as_archive, threads=2))
    if as_xben < 2:  # seconds, which is short enough for noise to matter
        again, as_xben = best_times(as_archive, partial(write, xben, plans), rounds=5)
    yield result("write, first of its graph", "us", first, as_xben, "our .xben", 1)
    yield result("write", "us", again, as_xben, "our .xben", 1)
    yield result("write, 2 threads", "us", in_two, again, "1 thread")
    if not np.array_equal(twodelta.load(archive), plans):
        raise AssertionError(f"the archive of {workload.name} has other plans")

    twodelta.save(one := folder / "one.tda", plans[:1], graph=graph, overwrite=True)
    if workload.given_xben is not None:
        shutil.copyfile(workload.given_xben, xben)
    bundling.wrap(xben, bundle, [("graph.json", workload.graph)], ReadOptions(), overwrite=True)
    size = archive.stat().st_size
    yield result("size", "B", size - one.stat().st_size, xben.stat().st_size, ".xben")
    yield result("size with the graph", "B", size, bundle.stat().st_size, "a bundle of XBEN")

    def iterate(threads=1):
        drain(twodelta.open(archive, threads=threads))

    with one_core():
        ours, theirs, own = best_times(
            iterate,
            lambda: drain(peer.BenDecoder(xben, mode="xben")),
            lambda: drain(twodelta.open(xben)),
        )
        spread = [len(plans) * (2 * i + 1) // 20 for i in range(10)]
        lookups = best_times(partial(look_up, archive, spread), partial(look_up, xben, spread))
    yield result("iterate", "us", ours, theirs, "binary-ensemble", 2)
    yield result("iterate", "us", ours, own, "our .xben")
    in_two, alone = best_times(partial(iterate, 2), iterate, rounds=5)
    yield result("iterate, 2 threads", "us", in_two, alone, "1 thread", 1.7)
    yield result("first lookup", "ms", lookups[0] / 10, lookups[1] / 10, "our .xben", 1)


def memory(folder: Path, n_nodes: int, counts: list[int]) -> Iterator[Result]:
    """As the scaling suite measures it."""
    state, (interpreter, _) = State(n_nodes), in_process("seconds = 0")
    state.save(graph := folder / "graph.json")
    short = write_chain(folder / "short.ben", state, 11, min(200, 10**6 // n_nodes))
    for n_plans in counts:
        for job, code in MEMORY_JOBS.items():
            timed = f"{MEMORY_PRELUDE}{code}\nseconds = time.perf_counter() - start"
            megabytes, _ = in_process(timed, short, graph, folder / "long.tda", n_plans)
            where = f"{n_plans:,} x {n_nodes:,}"
            yield Result(where, f"memory to {job}", "MB", megabytes - interpreter, at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    n = 10**4 if quick else 10**5
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        folder = Path(name)
        for workload in workloads:
            if workload.graph is not None:
                yield from compare(workload, folder)
        if sys.platform == "linux":
            yield from memory(folder, 2_500, [n, 10 * n])
            yield from memory(folder, 140_000, [n // 50, n // 5])
