"""Jobs whose time must grow no faster than their work, each beside a yardstick of the same size.

The graph has 300,000 nodes with 50 integer columns and four neighbours each. Closing is not timed
with opening: it waits for the graph's compression if the run has been shorter than that.
"""

import json
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Result, best_times

import twodelta
from twodelta import scores

N_COLUMNS = 50


def wide_graph_text(n_nodes: int) -> str:
    names = [f"column{i}" for i in range(N_COLUMNS)]
    rows = np.random.default_rng(1).integers(0, 100_000, (n_nodes, N_COLUMNS)).tolist()
    nodes = [dict(zip(names, row, strict=True), id=i) for i, row in enumerate(rows)]
    adjacency = [
        [{"id": (i + step) % n_nodes} for step in (-500, -1, 1, 500)] for i in range(n_nodes)
    ]
    return json.dumps({"nodes": nodes, "adjacency": adjacency})


def opening(folder: Path, n_nodes: int) -> Iterator[Result]:
    text, name = wide_graph_text(n_nodes), f"{n_nodes:,} nodes"
    (graph := folder / "graph.json").write_text(text)
    for mode in "wa":
        [parsing] = best_times(lambda: json.loads(text), rounds=2)
        start = time.perf_counter()
        with twodelta.open(folder / "wide.bendl", mode, graph=graph) as out:
            out.write(np.ones(n_nodes, np.uint16))
            opened = time.perf_counter()
        closing = time.perf_counter() - opened
        measure = f"open in mode {mode!r}, and a plan"
        yield Result(name, measure, "s", opened - start, parsing, "json.loads", 4, at_most=True)
        yield Result(name, "close straight after", "s", closing)


def slices(folder: Path, workload) -> Iterator[Result]:
    twodelta.convert(workload.path, path := folder / "run.xben", level=1, overwrite=True)

    def in_slices():
        with twodelta.open(path) as plans:
            for start in range(0, len(plans), 200):
                plans[start : start + 200]

    def in_batches():
        with twodelta.open(path) as plans:
            len(plans)  # which checks the file, as a slice does
            for _ in plans.batches(200):
                pass

    times = best_times(in_slices, in_batches)
    yield Result(workload.name, "an .xben in slices of 200", "s", *times, "batches", at_most=True)


def selection(folder: Path, workload) -> Iterator[Result]:
    run, path = folder / "short.ben", folder / "joined.bendl"
    twodelta.convert(workload.path, run, select=slice(300), overwrite=True)
    nodes = [{"id": i, "pop": 1} for i in range(twodelta.open(run).n_nodes)]
    graph, chosen = {"nodes": nodes, "links": []}, {"pop": scores.Tally("pop")}
    twodelta.convert([run] * 300, path, graph=graph, stream="xben", level=0, overwrite=True)
    times = best_times(
        lambda: twodelta.score(path, chosen, burn_in=30),
        lambda: twodelta.score(path, chosen),
    )
    measure = "score 300 joined runs, less burn-in"
    yield Result(workload.name, measure, "s", *times, "scoring all", at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as name:
        yield from opening(Path(name), 30_000 if quick else 300_000)
        for workload in workloads:
            if workload.real:
                yield from slices(Path(name), workload)
                yield from selection(Path(name), workload)
