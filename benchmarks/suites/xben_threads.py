"""An .xben compressed with two threads, beside the same with one, at the default level."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import Result, best_times
from workloads import State, write_chain

import twodelta


def compare(name: str, source: Path, folder: Path, is_long: bool) -> Iterator[Result]:
    targets = {threads: folder / f"{threads}.xben" for threads in (2, 1)}
    jobs = (
        partial(twodelta.convert, source, target, threads=threads, overwrite=True)
        for threads, target in targets.items()
    )
    speed, size = (1.7, 1.02) if is_long else (None, None)
    yield Result(name, ".xben, two threads", "s", *best_times(*jobs, rounds=1), "one thread", speed)
    sizes = (target.stat().st_size for target in targets.values())
    yield Result(name, ".xben size, two threads", "bytes", *sizes, "one thread", size, at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    n_plans = 10**5 if quick else 10**6
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        long = write_chain(folder / "long.ben", State(2_500), 11, n_plans)
        yield from compare(f"{n_plans:,} x 2,500", long, folder, is_long=not quick)
        for workload in workloads:
            if workload.real:
                yield from compare(workload.name, workload.path, folder, is_long=False)
