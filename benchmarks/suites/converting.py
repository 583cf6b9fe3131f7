"""Conversions that leave frames as they are, each beside the least that could do such a job.

Converting waits for its target to reach the disk, and that counts.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Result, best_times, one_core

import twodelta


def compare(workload, folder: Path, rounds: int) -> Iterator[Result]:
    path = workload.path
    # A new target each time, or the job would be timed freeing the last one.
    targets = (folder / f"{i}.bendl" for i in range(rounds))

    def result(measure, times, other, target):
        ours, theirs = (1e3 * each for each in times)
        return Result(workload.name, measure, "ms", ours, theirs, other, target, at_most=True)

    def look_up():
        with twodelta.open(path) as plans:
            return plans[-1]

    times = best_times(
        lambda: twodelta.convert(path, next(targets)), lambda: twodelta.verify(path), rounds=rounds
    )
    if path.read_bytes() not in (folder / "0.bendl").read_bytes():
        raise AssertionError(f"the bundle of {workload.name} does not hold its stream")
    yield result(".ben to .bendl", times, "verify", 2)

    if not np.array_equal(twodelta.load(path, select=-1), [look_up()]):
        raise AssertionError(f"the last plan of {workload.name} differs from a lookup's")
    times = best_times(lambda: twodelta.load(path, select=-1), look_up, rounds=rounds)
    yield result("load with select=-1", times, "a first lookup", 3)


def run(workloads, quick: bool) -> Iterator[Result]:
    for workload in workloads:
        with tempfile.TemporaryDirectory() as folder, one_core():
            results = list(compare(workload, Path(folder), rounds=3 if quick else 9))
        yield from results
