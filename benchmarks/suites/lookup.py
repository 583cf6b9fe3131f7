"""Length and random access in a .ben, beside binary-ensemble.

`len` and the first lookup each include opening the file. Later lookups are a thousand random ones
on a reader that has made one, so they pay for building the index.
"""

import statistics
import time
from collections.abc import Iterator

import binary_ensemble as peer
import numpy as np
from measure import Result, best_times, one_core

import twodelta

PEER = "binary-ensemble"


def mean_time(job, indices) -> float:
    start = time.perf_counter()
    for index in indices:
        job(index)
    return (time.perf_counter() - start) / len(indices)


def compare(workload) -> Iterator[Result]:
    path, n = workload.path, workload.n_plans
    # The peer's time grows with the index, so a few lookups have to be evenly spread.
    spread = [n * (2 * i + 1) // 10 for i in range(5)]
    random = np.random.default_rng(0).integers(n, size=1000).tolist()

    def result(measure, ours, theirs, target):
        target = target if workload.real else None
        return Result(workload.name, measure, "ms", ours * 1e3, theirs * 1e3, PEER, target)

    def later():
        with twodelta.open(path) as plans:
            plans[n // 2]
            return mean_time(plans.__getitem__, random)

    times = best_times(lambda: len(twodelta.open(path)), lambda: len(peer.BenDecoder(path)))
    yield result("len", *times, 100)
    ours = min(mean_time(lambda i: twodelta.open(path)[i], spread) for _ in range(3))
    theirs = min(mean_time(lambda i: peer.BenDecoder(path).lookup(i), spread) for _ in range(3))
    yield result("first lookup", ours, theirs, 5)
    decoder = peer.BenDecoder(path)
    if decoder.lookup(n // 2) != twodelta.open(path)[n // 2].tolist():
        raise AssertionError(f"the lookups in {workload.name} differ")
    theirs = statistics.median(mean_time(decoder.lookup, spread) for _ in range(3))
    yield result("later lookups", statistics.median(later() for _ in range(3)), theirs, 300)


def run(workloads, quick: bool) -> Iterator[Result]:
    with one_core():
        for workload in workloads:
            yield from compare(workload)
