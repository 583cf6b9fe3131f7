"""JSON Lines to .ben and back, file to file, beside binary-ensemble on one core.

Ours also waits for its target to reach the disk, which binary-ensemble does not. So writing the
same text from memory, and waiting likewise, is timed too.
"""

import filecmp
import itertools
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import binary_ensemble as peer
from measure import Result, best_times, one_core

import twodelta

# The first plans only: a whole chain can be gigabytes of text, and takes the peer minutes.
LABELS = 1 << 27


def write_to_disk(text: bytes, paths: Iterator[Path]) -> None:
    with next(paths).open("wb") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def compare(workload, folder: Path, quick: bool) -> Iterator[Result]:
    n_plans = min(workload.n_plans, max(1, (LABELS >> 3 * quick) // workload.n_nodes))
    chain, text = folder / "chain.ben", folder / "ours.jsonl"
    twodelta.convert(workload.path, chain, select=slice(n_plans))
    for measure, source, suffix, theirs, target in (
        ("JSON Lines out", chain, ".jsonl", peer.decode_ben_to_jsonl, 20),
        ("JSON Lines in", text, ".ben", peer.encode_jsonl_to_ben, 20),
    ):
        files = folder / f"ours{suffix}", folder / f"theirs{suffix}"
        rounds = []
        for _ in range(1 if quick else 3):
            for file in files:
                file.unlink(missing_ok=True)
            jobs = zip((twodelta.convert, theirs), files, strict=True)
            rounds.append([best_times(partial(job, source, to), rounds=1)[0] for job, to in jobs])
        if not filecmp.cmp(*files, shallow=False):
            raise AssertionError(f"{measure} of {workload.name} differs from binary-ensemble's")
        files[1].unlink()
        ours, peers = (min(times) * 1e6 / n_plans for times in zip(*rounds, strict=True))
        goal = target if workload.real else None
        yield Result(workload.name, measure, "us", ours, peers, "binary-ensemble", goal)
    paths = (folder / f"{i}.jsonl" for i in itertools.count())
    times = best_times(
        lambda: twodelta.convert(chain, next(paths)),
        partial(write_to_disk, text.read_bytes(), paths),
    )
    yield Result(workload.name, "JSON Lines out", "s", *times, "a bare write", at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    for workload in workloads:
        with tempfile.TemporaryDirectory() as folder, one_core():
            results = list(compare(workload, Path(folder), quick))
        yield from results
