"""Loading a graph's JSON file, beside `json.loads` alone on text that is already in memory.

Memory is the peak that Python's allocators see, the file's text included on both sides.
"""

import json
import lzma
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Result, best_times, one_core

import twodelta


def peak_megabytes(job: Callable[[], object]) -> float:
    tracemalloc.start()
    job()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def compare(name: str, path: Path, rounds: int) -> Iterator[Result]:
    text = path.read_bytes()

    def with_every_column() -> None:
        graph = twodelta.Graph.load(path)
        for column in graph.columns:
            graph[column]

    load, whole, parse = best_times(
        lambda: twodelta.Graph.load(path),
        with_every_column,
        lambda: json.loads(text),
        rounds=rounds,
    )
    yield Result(name, "load", "s", load, parse, "json.loads", 1.5)
    yield Result(name, "load, and take every node column", "s", whole, parse, "json.loads")
    ours = peak_megabytes(lambda: twodelta.Graph.load(path))
    theirs = peak_megabytes(lambda: json.loads(path.read_bytes()))
    yield Result(name, "memory", "MB", ours, theirs, "json.loads", at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    for workload in workloads:
        if workload.graph is None:
            continue
        with tempfile.TemporaryDirectory() as folder, one_core():
            path = workload.graph
            if path.suffix == ".xz":
                path = Path(folder, "graph.json")
                path.write_bytes(lzma.decompress(workload.graph.read_bytes()))
            results = list(compare(workload.name, path, 2 if quick else 7))
        yield from results
