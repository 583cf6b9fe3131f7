"""What a better node order and matched labels save, and what numbering the districts costs."""

import io
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from measure import Result, best_times, one_core

import twodelta
from twodelta._containers.stored_annotations import graph_asset
from twodelta._ensemble.reshape.relabel import MatchLabels
from twodelta._ensemble.reshape.reorder import order_of
from twodelta._formats.graphs import load_graph

QUICK_PLANS = 3000


def blocks_of(workload, quick: bool) -> Iterator[np.ndarray]:
    left = QUICK_PLANS if quick else workload.n_plans
    with twodelta.open(workload.path) as plans:
        for block in plans.batches():
            yield block[:left]
            if (left := left - len(block)) <= 0:
                return


def size_of(blocks: Iterable[np.ndarray], container: str) -> int:
    file = io.BytesIO()
    with twodelta.open(file, "w", container=container) as out:
        for block in blocks:
            out.write_many(block)
    return file.tell()


def timed(job: Callable[[], np.ndarray]) -> tuple[np.ndarray, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def reference_order(peer, graph: bytes) -> np.ndarray:
    _, record = peer.reorder(graph, sort="mlc")
    positions = {int(old): new for old, new in record["node_permutation_old_to_new"].items()}
    return np.argsort([positions[old] for old in range(len(positions))])


def orders(workload, peer, quick: bool) -> Iterator[Result]:
    def size(order: np.ndarray | slice) -> int:
        return size_of((block[:, order] for block in blocks_of(workload, quick)), "xben")

    name, graph = workload.name, load_graph(workload.graph)
    order, seconds = timed(lambda: order_of(graph, "cluster"))
    ours, measure = size(order), ".xben size in cluster order"
    yield Result(name, measure, "bytes", ours, size(slice(None)), "file order", at_most=True)
    if peer is None:
        yield Result(name, "finding the cluster order", "s", seconds)
        return
    content = graph_asset(graph).content(name)
    theirs, their_seconds = timed(lambda: reference_order(peer, content))
    target = 1 if workload.real else None
    yield Result(name, measure, "bytes", ours, size(theirs), "mlc order", target, at_most=True)
    yield Result(name, "finding the cluster order", "s", seconds, their_seconds, "mlc order")


def renamed(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same partitions, from a sampler that numbers its districts anew at every step."""
    rng = np.random.default_rng(0)
    for block in blocks:
        n_labels = int(block.max()) + 1
        yield np.array([rng.permutation(n_labels)[plan] for plan in block], np.uint16)


def labels(workload) -> Iterator[Result]:
    ours = size_of(map(MatchLabels(), renamed(blocks_of(workload, True))), "ben")
    plain = size_of(renamed(blocks_of(workload, True)), "ben")
    measure = ".ben size, shuffled labels matched"
    yield Result(workload.name, measure, "bytes", ours, plain, "left shuffled", at_most=True)


def seconds_to_write(source: Path, target: Path) -> float:
    """Of processor time, for its plans as arrays. Reading them is not counted."""
    seconds = 0.0
    with twodelta.open(source) as plans, twodelta.open(target, "w") as out:
        for block in plans.batches():
            start = time.process_time()
            out.write_many(block)
            seconds += time.process_time() - start
    return seconds


def read(path: Path) -> None:
    with twodelta.open(path) as plans:
        for _ in plans.batches():
            pass


def first_seen(workload) -> Result:
    """Beside all of it but the relabelling. One step can renumber many districts, and is then
    stored as a snapshot."""
    quiet = warnings.catch_warnings(action="ignore")  # a .ben has no room for its history
    with tempfile.TemporaryDirectory() as folder, one_core(), quiet:
        source, target, copy = workload.path, Path(folder, "a.ben"), Path(folder, "b.ben")
        ours, reading = best_times(
            lambda: twodelta.convert(source, target, relabel="first-seen", overwrite=True),
            lambda: read(source),
            clock=time.process_time,
        )
        writing = min(seconds_to_write(target, copy) for _ in range(3))
    times = (1e6 * seconds / workload.n_plans for seconds in (ours, reading + writing))
    measure = 'convert, relabel="first-seen"'
    return Result(workload.name, measure, "us", *times, "reading and writing", at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    try:
        from binary_ensemble import graph as peer
    except ImportError:
        print("binary-ensemble is not installed; skipping its node order.", file=sys.stderr)
        peer = None
    for workload in workloads:
        if workload.graph:
            yield from orders(workload, peer, quick)
        yield from labels(workload)
        yield first_seen(workload)
