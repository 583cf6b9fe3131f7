"""What a better node order and matched labels save."""

import io
import sys
import time
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from measure import Result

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


def matched(blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    match = MatchLabels()
    for block in blocks:
        match(block)
        yield block


def labels(workload) -> Iterator[Result]:
    ours = size_of(matched(renamed(blocks_of(workload, True))), "ben")
    plain = size_of(renamed(blocks_of(workload, True)), "ben")
    measure = ".ben size, shuffled labels matched"
    yield Result(workload.name, measure, "bytes", ours, plain, "left shuffled", at_most=True)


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
