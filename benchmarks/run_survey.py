"""Time every public call and command on a tiny chain, a huge one, and any that you give.

Each job runs in a fork of its own, under a cap on time and memory, and counts processor time with
set-up. A short one counts its best round. Needs Linux.
"""

import argparse
import contextlib
import csv
import multiprocessing
import re
import resource
import signal
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path

import workloads
from survey import commands, files, scenes, scoring

GROUPS = {
    each.__name__: each
    for each in [
        *(files.graphs, files.writers, files.readers, files.conversions),
        *(files.chains, files.codecs),
        *(scoring.each_score, scoring.ensembles, scoring.tables, scoring.figures),
        commands.commands,
    ]
}
GENERATED = {"tiny": (4, 2, 20), "huge": (700_000, 400, 1_000)}  # nodes, districts and plans
MOST_SECONDS, MOST_BYTES = 300, 12 << 30
ENOUGH_SECONDS, MOST_ROUNDS = 0.2, 5
HEADINGS = ["chain", "job", "ms", "more MB", "baseline ms", "times as long", "baseline"]


def processor_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def megabytes(field: str) -> float:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1e3


def _measure_here(work: Callable[[], object], answer: Connection) -> None:
    signal.alarm(MOST_SECONDS)  # a limit on processor time would make its clock coarse
    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    before, rounds = megabytes("VmRSS"), []
    while sum(rounds) < ENOUGH_SECONDS and len(rounds) < MOST_ROUNDS:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            start = processor_seconds()
            work()
            rounds.append(processor_seconds() - start)
    answer.send((min(rounds), megabytes("VmHWM") - before))


def measure(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds, and megabytes beyond this process's. Both are NaN if the job fails."""
    receiving, sending = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=_measure_here, args=(work, sending))
    child.start()
    child.join()
    return receiving.recv() if child.exitcode == 0 else (float("nan"), float("nan"))


def survey(scene: scenes.Scene, groups: list[str], pattern: str) -> Iterator[list[object]]:
    known: dict[str, float] = {}
    for job in (job for group in groups for job in GROUPS[group](scene)):
        if not re.search(pattern, job.name):
            continue
        for each in job.baselines:
            if each.name not in known:
                known[each.name] = measure(each.work)[0] / each.share
        theirs = sum(known[each.name] for each in job.baselines)
        ours, more = measure(job.work)
        figures = f"{1e3 * ours:.3f}", f"{more:.0f}", f"{1e3 * theirs:.3f}", f"{ours / theirs:.3g}"
        yield [scene.name, job.name, *figures, "; ".join(each.name for each in job.baselines)]


def chosen_scenes(folder: Path, options: argparse.Namespace) -> Iterator[scenes.Scene]:
    for name in options.generated:
        (folder / name).mkdir(exist_ok=True)
        yield scenes.generated(folder / name, *GENERATED[name])
    for given in options.ensemble:
        (own := folder / given[0].stem).mkdir(exist_ok=True)
        yield scenes.given(own, workloads.given(own, *given, quick=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--ensemble",
        nargs="+",
        action="append",
        default=[],
        type=lambda name: Path(name).resolve(),
        metavar=("FILE GRAPH", "SHAPES"),
        help="also this chain, with a graph in adjacency JSON, and GeoParquet with a column id",
    )
    parser.add_argument("--generated", nargs="*", choices=GENERATED, default=list(GENERATED))
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--jobs", default="", metavar="REGEX", help="those whose names have this")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="the inputs, for another run")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = csv.writer(sys.stdout, lineterminator="\n")
    rows.writerow(HEADINGS)
    with tempfile.TemporaryDirectory() as name:
        for scene in chosen_scenes((options.keep or Path(name)).resolve(), options):
            for row in survey(scene, options.only, options.jobs):
                rows.writerow(row)
                sys.stdout.flush()


if __name__ == "__main__":
    main()
