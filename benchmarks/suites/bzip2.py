"""The bzip2 encoder beside libbz2 and lbzip2, at level 9."""

import bz2
import json
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path

from measure import Result, best_times

import twodelta
from twodelta import bzip2

BLOCK = 900_000
# libbz2 is too slow for more than a few blocks, and threads need many to show their pace.
BLOCKS_FOR_PEERS = 3
BLOCKS_FOR_THREADS = 30


def first_bytes(pieces: Iterable[bytes], size: int) -> bytes:
    """`size` bytes of the pieces, which start over if they run out."""
    data = bytearray()
    for piece in cycle(pieces):
        data += piece
        if len(data) >= size:
            break
    return bytes(data[:size])


def json_lines(plans: Iterable[list[int]]) -> Iterator[bytes]:
    for sample, plan in enumerate(plans, 1):
        record = {"assignment": plan, "sample": sample}
        yield json.dumps(record, separators=(",", ":")).encode() + b"\n"


def standard_library() -> Iterator[bytes]:
    for path in sorted(Path(sysconfig.get_path("stdlib")).glob("*.py")):
        yield path.read_bytes()


def compare(name: str, pieces: Iterable[bytes], target: float, quick: bool) -> Iterator[Result]:
    shrink, rounds = (3, 1) if quick else (1, 2)
    long = first_bytes(pieces, BLOCKS_FOR_THREADS * BLOCK // shrink)
    short = long[: BLOCKS_FOR_PEERS * BLOCK // shrink]
    streams = {}
    jobs = [
        lambda: streams.update(ours=bzip2.compress(short)),
        lambda: streams.update(libbz2=bz2.compress(short)),
    ]
    if shutil.which("lbzip2"):
        jobs.append(lambda: subprocess.check_output(["lbzip2", "-9", "-n1"], input=short))
    ours, libbz2, *lbzip2 = best_times(*jobs, rounds=rounds)
    if bz2.decompress(streams["ours"]) != short:
        raise AssertionError(f"{name} does not round-trip")

    yield Result(name, "bzip2, one thread", "s", ours, libbz2, "libbz2", target)
    for peer in lbzip2:
        yield Result(name, "bzip2, one thread", "s", ours, peer, "lbzip2")
    sizes = len(streams["ours"]), len(streams["libbz2"])
    yield Result(name, "bzip2 size", "bytes", *sizes, "libbz2", 1.005, at_most=True)
    two, one = best_times(
        lambda: bzip2.compress(long, threads=2), lambda: bzip2.compress(long), rounds=5 * rounds
    )
    yield Result(name, "bzip2, two threads", "s", two, one, "one thread", 1.7)


def run(workloads, quick: bool) -> Iterator[Result]:
    if not shutil.which("lbzip2"):
        print("lbzip2 is not installed; skipping it.", file=sys.stderr)
    yield from compare("Python sources", standard_library(), 1, quick)
    for workload in workloads:
        with twodelta.open(workload.path) as plans:
            yield from compare(workload.name, json_lines(p.tolist() for p in plans), 3, quick)
