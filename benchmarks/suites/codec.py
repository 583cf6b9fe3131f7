"""Writing and iterating beside binary-ensemble: one call from Python per plan, on one core.

A chain is written whole, a block at a time. Each block is made ready outside the timing, as lists
for binary-ensemble, and the writers take turns on it. Opening and closing count.
"""

import collections
import filecmp
import itertools
import tempfile
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import binary_ensemble as peer
import numpy as np
from measure import Result, best_times, one_core

import twodelta

PEER = "binary-ensemble"
BLOCK_LABELS = 1 << 22
FORMS = {
    "uint16": list,
    "int64": lambda block: list(block.astype(np.int64)),
    "list": np.ndarray.tolist,
}
WRITE_TARGETS = {
    "twodelta": {"uint16": 25, "int64": 20, "list": 12},
    "mkvchain": {"uint16": 10},
    "standard": {"uint16": 10},
}
ITERATE_TARGETS = {"twodelta": 15, "mkvchain": 5, "standard": 5}


def write_times(workload, writers, clock=time.perf_counter) -> dict[str, float]:
    """`writers` maps a name to the form that it takes and a function that opens it."""
    seconds = dict.fromkeys(writers, 0.0)

    def timed(name, job, *args):
        start = clock()
        result = job(*args)
        seconds[name] += clock() - start
        return result

    def write_all(write, plans):
        for plan in plans:
            write(plan)

    opened = {name: timed(name, start) for name, (_, start) in writers.items()}
    with twodelta.open(workload.path) as plans:
        for block in plans.batches(max(1, BLOCK_LABELS // workload.n_nodes)):
            for name, (form, _) in writers.items():
                timed(name, write_all, opened[name].write, FORMS[form](block))
    for name, writer in opened.items():
        timed(name, writer.close)
    return seconds


def drain(plans) -> None:
    collections.deque(plans, maxlen=0)


def per_plan(workload, measure, ours, theirs, target, name=PEER, **more) -> Result:
    scale = 1e6 / workload.n_plans
    return Result(workload.name, measure, "us", ours * scale, theirs * scale, name, target, **more)


def iteration(workload, measure, path, mode, target) -> Result:
    def ours():
        with twodelta.open(path) as plans:
            drain(plans)

    times = best_times(ours, lambda: drain(peer.BenDecoder(path, mode=mode)), rounds=2)
    return per_plan(workload, measure, *times, target)


def ben(workload, folder: Path, variant: str) -> Iterator[Result]:
    targets, theirs = WRITE_TARGETS[variant], folder / "peer.ben"
    spelling = variant.replace("mkvchain", "mkv_chain")
    writers = {PEER: ("list", lambda: peer.BenEncoder(theirs, variant=spelling))}
    for form in targets:
        path = folder / f"{form}.ben"
        writers[form] = form, lambda path=path: twodelta.open(path, "w", variant=variant)
    seconds = write_times(workload, writers)
    for form, target in targets.items():
        if not filecmp.cmp(folder / f"{form}.ben", theirs, shallow=False):
            raise AssertionError(f"the bytes written for {workload.name} differ from the peer's")
        yield per_plan(workload, f"{variant}: write {form}", seconds[form], seconds[PEER], target)
    yield iteration(workload, f"{variant}: iterate", theirs, "ben", ITERATE_TARGETS[variant])


class PeerXben:
    """binary-ensemble writes an .xben from Python by way of a .ben."""

    def __init__(self, path: Path) -> None:
        self.paths = path.with_suffix(".ben"), path
        self.encoder = peer.BenEncoder(self.paths[0], variant="twodelta")
        self.write = self.encoder.write

    def close(self) -> None:
        self.encoder.close()
        peer.encode_ben_to_xben(*self.paths, n_threads=1, compression_level=9)


def processor_time(workload, form: str, start) -> float:
    """For a writer with threads of its own, which could otherwise work outside the timing."""
    others = time.process_time() - time.thread_time()
    (own,) = write_times(workload, {form: (form, start)}, time.thread_time).values()
    return own + time.process_time() - time.thread_time() - others


def xben(workload, folder: Path) -> Iterator[Result]:
    ours, theirs = folder / "ours.xben", folder / "peer.xben"
    times = (
        processor_time(workload, "uint16", lambda: twodelta.open(ours, "w")),
        processor_time(workload, "list", lambda: PeerXben(theirs)),
    )
    yield per_plan(workload, ".xben: write uint16", *times, 1)
    yield iteration(workload, ".xben: iterate", theirs, "xben", 5)
    sizes = ours.stat().st_size, theirs.stat().st_size
    yield Result(workload.name, ".xben: size", "bytes", *sizes, PEER, 1.005, at_most=True)


def write_many(workload, folder: Path) -> Iterator[Result]:
    """The plans are read once from main memory, as the fastest of NumPy's reductions does it."""
    with twodelta.open(workload.path) as plans:
        array = plans[: (1 << 28) // workload.n_nodes // 4 * 4]
    words = array.reshape(-1).view(np.uint64)
    paths = (folder / f"{i}.ben" for i in itertools.count())

    def ours():
        with twodelta.open(next(paths), "w") as out:
            out.write_many(array)

    seconds, *bare = best_times(ours, array.max, words.max, words.sum, rounds=5)
    times = (each * workload.n_plans / len(array) for each in (seconds, min(bare)))
    target = 1.5 if workload.n_nodes == 140_000 else None
    yield per_plan(workload, "write_many", *times, target, "a read of memory", at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    warnings.filterwarnings("ignore", "XBEN may take a second")
    jobs = [*(partial(ben, variant=variant) for variant in WRITE_TARGETS), write_many, xben]
    with one_core():
        for workload, job in itertools.product(workloads, jobs):
            # A new folder, or a writer would be timed freeing the last job's file.
            with tempfile.TemporaryDirectory() as name:
                yield from job(workload, Path(name))
