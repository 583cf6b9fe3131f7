"""Ensembles in many files, the tables that come of them, and a bundle that another has written."""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from binary_ensemble import BendlEncoder
from measure import Result, best_times, installed, one_core
from suites.scoring import PEOPLE, Contest, column_like

import twodelta
from twodelta import scores
from twodelta._io.compression import expand

CUTS = {"cuts": scores.CutEdges()}
# Polars fixes its number of threads as it is imported.
POLARS_CSV = """
import sys, time, timeit, polars
frame = polars.read_parquet(sys.argv[1]).rechunk()
print(min(timeit.repeat(lambda: frame.write_csv(sys.argv[2]), timer=time.process_time, number=1)))
"""


def copies(workload, graph: twodelta.Graph, first: Path, n: int, select=None) -> list[Path]:
    twodelta.convert(workload.path, first, graph=graph, select=select)
    paths = [first.with_stem(f"{first.stem}{i}") for i in range(n)]
    for path in paths:
        os.link(first, path)
    return paths


def by_index(workload, files: list[Path], n_wanted: int, rounds: int) -> Result:
    with twodelta.open(files[0]) as plans:
        n_each = len(plans)
    wanted = np.random.default_rng(0).integers(0, n_each * len(files), n_wanted)
    which, samples = np.divmod(wanted, n_each)

    def by_hand():
        for index in np.unique(which):
            with twodelta.open(files[index]) as plans:
                plans[samples[which == index]]

    times = best_times(lambda: twodelta.load(files, select=wanted), by_hand, rounds=rounds)
    measure = f"{n_wanted} plans of {len(files)} {files[0].suffix}"
    return Result(workload.name, measure, "s", *times, "file by file", 1.5, at_most=True)


def each_further(workload, files: list[Path], graph, rounds: int) -> Result:
    """The files hold so few plans that little but their fixed cost is left."""
    jobs = [partial(twodelta.score, some, CUTS, graph=graph) for some in (files, files[:1])]
    many, one = best_times(*jobs, rounds=rounds)
    measure = f"score, each of {len(files):,} {files[0].suffix}"
    each = (many - one) / (len(files) - 1)
    return Result(workload.name, measure, "ms", 1e3 * each, 1e3 * one, "the first alone")


def tables(workload, graph: twodelta.Graph, folder: Path) -> Iterator[Result]:
    from pyarrow import parquet

    people = column_like(graph, PEOPLE)
    table = twodelta.score(workload.path, CUTS | {"pop": scores.Tally(people)}, graph=graph)
    table = table.assign(share=table["pop"] / table["pop"].sum(axis=1, keepdims=True))
    table.save(saved := folder / "scores.parquet")
    parquet.write_table(parquet.read_table(saved), usual := io.BytesIO())
    sizes = saved.stat().st_size / 1e6, usual.tell() / 1e6
    yield Result(workload.name, "a table as Parquet", "MB", *sizes, "Arrow's defaults")

    floats = twodelta.score(workload.path, {"pop": scores.Tally(people)}, graph=graph)
    floats = floats.assign(pop=table["share"])
    floats.save(saved)
    # In CPU time, since only ours waits for the disk.
    save = partial(floats.save, folder / "ours.csv")
    ours = min(timeit.repeat(save, timer=time.process_time, number=1))
    line = [sys.executable, "-c", POLARS_CSV, saved, folder / "polars.csv"]
    theirs = float(subprocess.check_output(line, env=os.environ | {"POLARS_MAX_THREADS": "1"}))
    yield Result(
        workload.name, "floats as CSV, CPU time", "s", ours, theirs, "Polars", 2, at_most=True
    )


def their_bundles(workload, graph: twodelta.Graph, folder: Path, rounds: int) -> Iterator[Result]:
    """As the suite `scoring` times one of ours."""
    import networkx
    from gerrytools import scoring as peer

    text = b"".join(expand([Path(workload.graph).read_bytes()], "the graph"))
    columns = column_like(graph, PEOPLE), column_like(graph, "COUNTY")
    contest = Contest(workload, graph, peer, *columns)
    network = networkx.adjacency_graph(json.loads(text))
    for kind, stored in ("file", text), ("NetworkX", network):
        encoder = BendlEncoder(bundle := folder / f"{kind}.bendl")
        encoder.add_graph(stored)
        with encoder.ben_stream() as stream, twodelta.open(workload.path) as plans:
            for plan in plans:
                stream.write(plan.tolist())
        encoder.close()
        graphs = [twodelta.Graph.load(workload.graph) for _ in range(rounds)]
        times = best_times(
            partial(lambda bundle, graphs: contest.ours(bundle, graphs.pop()), bundle, graphs),
            partial(contest.theirs, bundle, contest.network),
            rounds=rounds,
        )
        yield contest.result(f"their bundle, graph from {kind}", times, 20)


def compare(workload, folder: Path, quick: bool) -> Iterator[Result]:
    graph, rounds = twodelta.Graph.load(workload.graph), 1 if quick else 3
    for suffix, n_files, n_wanted in (".ben", 100, 256), (".bendl", 100, 256), (".tda", 20, 20):
        files = copies(workload, graph, folder / f"whole{suffix}", 20 if quick else n_files)
        yield by_index(workload, files, n_wanted, rounds)
        files = copies(workload, graph, folder / f"short{suffix}", 50 if quick else 1000, slice(10))
        yield each_further(workload, files, graph if suffix == ".ben" else None, rounds)
    if None in (column_like(graph, PEOPLE), column_like(graph, "COUNTY")):
        return
    if installed("pyarrow") and installed("polars"):
        yield from tables(workload, graph, folder)
    if installed("gerrytools"):
        yield from their_bundles(workload, graph, folder, rounds)


def run(workloads, quick: bool) -> Iterator[Result]:
    for workload in workloads:
        if workload.real and workload.graph is not None:
            with tempfile.TemporaryDirectory() as folder, one_core(), warnings.catch_warnings():
                warnings.simplefilter("ignore", twodelta.TwoDeltaWarning)
                yield from compare(workload, Path(folder), quick)
