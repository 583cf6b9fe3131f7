"""This processor's widest instruction set beside its next widest, as AVX-512 is beside AVX2."""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import own_jobs
from measure import Result, best_times, one_core

from twodelta import _core

JOBS = ["write uint16", "write int64", "write list", "write_many", "iterate"]
JOBS += ["JSON Lines out", "JSON Lines in"]


def run_with(choice: str, job: own_jobs.Job, parent: Path) -> None:
    before = _core.simd()
    _core.use_simd(choice)
    try:
        job(Path(tempfile.mkdtemp(dir=parent)))
    finally:
        _core.use_simd(before)


def compare(workload, choices: list[str], folder: Path, rounds: int) -> Iterator[Result]:
    jobs = dict(own_jobs.codec_jobs(workload.path, folder))
    for name in JOBS:
        turns = [partial(run_with, choice, jobs[name], folder) for choice in choices]
        times = best_times(*turns, rounds=rounds)
        yield Result(workload.name, f"{name}, {choices[0]}", "s", *times, choices[1])


def run(workloads, quick: bool) -> Iterator[Result]:
    choices = [name for name in reversed(_core.simd_choices()) if name != "avx2_no_pext"][:2]
    if len(choices) < 2:
        print("This processor has no instruction sets to compare.", file=sys.stderr)
        return
    for workload in workloads:
        with tempfile.TemporaryDirectory() as folder, one_core():
            results = list(compare(workload, choices, Path(folder), 2 if quick else 7))
        yield from results
