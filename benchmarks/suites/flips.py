"""A flip chain, in batches of 10,000 moves, beside binary-ensemble on the same plans.

On one core, with opening and closing. The chain starts from the workload's first plan.
binary-ensemble takes far longer, and so is timed on stretches that are spread along the chain.
"""

import collections
import itertools
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import binary_ensemble as peer
import numpy as np
from measure import Result, best_times, one_core
from workloads import flip_chain

import twodelta

PEER = "binary-ensemble"
BATCH = 10_000
PEER_LABELS = 1 << 26
N_STRETCHES = 8
# By the number of nodes: Virginia's precincts, and Rhode Island's blocks.
TARGETS = {
    2_465: {"ben": 80, "bendl": 80, "tda": 40, "move_batches": 40},
    25_181: {"ben": 500, "bendl": 500, "tda": 300, "move_batches": 250},
}


def record(path: Path, first, nodes, labels, **options) -> None:
    with twodelta.open(path, "w", node_order="file", **options) as out:
        out.write(first)
        for start in range(0, len(nodes), BATCH):
            out.write_many_moves(nodes[start : start + BATCH], labels[start : start + BATCH])


def record_with_state(path: Path, first, nodes, labels, **options) -> None:
    """With a float for each flip, all different, and a checkpoint for each batch."""
    rng = np.random.default_rng(0)
    energies = rng.random(BATCH)
    with twodelta.open(path, "w", node_order="file", **options) as out:
        out.write(first, columns={"energy": 0.0})
        for start in range(0, len(nodes), BATCH):
            moves = nodes[start : start + BATCH], labels[start : start + BATCH]
            out.write_many_moves(*moves, columns={"energy": energies})
            out.checkpoint(rng.bit_generator.state)


def replay(path: Path) -> None:
    with twodelta.open(path) as plans:
        collections.deque(plans.move_batches(), maxlen=0)


def peer_times(ours: Path, folder: Path, first, nodes, labels) -> tuple[float, float]:
    """To write a plan, and to read one. Its bytes for the first stretch have to be ours."""
    length = max(8, min(len(nodes), PEER_LABELS // len(first)) // N_STRETCHES)
    writing = reading = 0.0
    with twodelta.open(ours) as plans:
        for start in range(0, len(nodes), len(nodes) // N_STRETCHES)[:N_STRETCHES]:
            stretch, path = plans[start : start + length].tolist(), folder / f"peer-{start}.ben"
            began = time.perf_counter()
            with peer.BenEncoder(path, variant="twodelta") as encoder:
                for plan in stretch:
                    encoder.write(plan)
            writing += time.perf_counter() - began
            reading += best_times(partial(drain_peer, path))[0]
    record(short := folder / "short.ben", first, nodes[: length - 1], labels[: length - 1])
    if short.read_bytes() != (folder / "peer-0.ben").read_bytes():
        raise AssertionError("the bytes written for the flips differ from the peer's")
    return writing / (N_STRETCHES * length), reading / (N_STRETCHES * length)


def drain_peer(path: Path) -> None:
    collections.deque(peer.BenDecoder(path), maxlen=0)


def own_thread_time(job) -> float:
    start = time.thread_time()
    job()
    return time.thread_time() - start


def compare(workload, folder: Path, n_flips: int) -> Iterator[Result]:
    graph, first = twodelta.Graph.load(workload.graph), twodelta.load(workload.path, select=[0])[0]
    nodes, labels = flip_chain(first, graph.edges, n_flips)
    targets = TARGETS.get(workload.n_nodes, {}) if workload.real else {}
    numbers, latest = itertools.count(), {}

    def write(suffix: str, record=record, **options) -> None:
        latest[suffix] = folder / f"{next(numbers)}.{suffix}"  # so that none is timed freeing one
        record(latest[suffix], first, nodes, labels, **options)

    def result(measure: str, seconds: float, theirs: float, name=PEER, target=None) -> Result:
        return Result(
            workload.name, measure, "ns", 1e9 * seconds / n_flips, 1e9 * theirs, name, target
        )

    jobs = {"ben": partial(write, "ben")}
    jobs |= {suffix: partial(write, suffix, graph=graph) for suffix in ("bendl", "tda")}
    with one_core():
        times = dict(zip(jobs, best_times(*jobs.values()), strict=True))
        reads = best_times(partial(replay, latest["ben"]), partial(replay, latest["tda"]))
        writing, reading = peer_times(latest["ben"], folder, first, nodes, labels)
    for suffix, seconds in times.items():
        yield result(f"a flip to a .{suffix}", seconds, writing, target=targets.get(suffix))
    yield result("move_batches of a .ben", reads[0], reading, target=targets.get("move_batches"))
    yield result("move_batches of a .tda", reads[1], reading)
    with_two = min(own_thread_time(partial(jobs["tda"], threads=2)) for _ in range(3))
    yield result(".tda, threads=2: the caller's", with_two, times["tda"] / n_flips, "1 thread")
    sizes = (latest[suffix].stat().st_size / n_flips for suffix in ("tda", "bendl"))
    yield Result(workload.name, "size of a flip in a .tda", "B", *sizes, "our .bendl")
    for suffix in "bendl", "tda":
        with one_core():
            [seconds] = best_times(partial(jobs[suffix], record_with_state))
        yield result(f".{suffix}, a float and checkpoints", seconds, writing)


def run(workloads, quick: bool) -> Iterator[Result]:
    for workload in workloads:
        if workload.graph is not None:
            with tempfile.TemporaryDirectory() as folder:
                yield from compare(workload, Path(folder), 10**5 if quick else 10**6)
