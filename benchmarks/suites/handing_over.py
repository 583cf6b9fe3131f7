"""Plans to and from Parquet, their digest and a long table, each beside doing it by hand; and
checking a table beside making it. By hand, all the rows are in memory and nothing is synced."""

import hashlib
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Result, best_times, installed, one_core

import twodelta
from twodelta import scores


def compare(workload, folder: Path, n_samples: int, rounds: int) -> Iterator[Result]:
    import polars

    plans, ours, theirs = folder / "plans.bendl", folder / "ours.parquet", folder / "theirs.parquet"
    twodelta.convert(
        workload.path, plans, graph=workload.graph, node_order="file", select=slice(n_samples)
    )
    twodelta.convert(workload.path, bare := folder / "plans.ben", select=slice(n_samples))

    def timed(measure, other, *jobs):
        times = (1e3 * each for each in best_times(*jobs, rounds=rounds))
        return Result(workload.name, measure, "ms", *times, other)

    def read_by_hand():
        return polars.read_parquet(theirs)["plan"].to_numpy()

    yield timed(
        "plans to Parquet",
        "load, then Polars",
        lambda: twodelta.convert(bare, ours, overwrite=True),
        lambda: polars.DataFrame({"plan": twodelta.load(bare)}).write_parquet(
            theirs, compression="snappy"
        ),
    )
    if not np.array_equal(twodelta.load(ours), read_by_hand()):
        raise AssertionError(f"the two Parquet files of {workload.name} differ")
    yield timed("plans from Parquet", "Polars", lambda: twodelta.load(ours), read_by_hand)
    yield Result(workload.name, "size in Parquet", "bytes a plan", ours.stat().st_size / n_samples)

    digests = set()
    yield timed(
        "SHA-256",
        "load, then hashlib",
        lambda: digests.add(twodelta.verify(bare, digest=True).sha256),
        lambda: digests.add(hashlib.sha256(twodelta.load(bare)).hexdigest()),
    )
    if len(digests) > 1:
        raise AssertionError(f"the digests of {workload.name} differ")

    people = next(name for name in twodelta.Graph.load(workload.graph).columns if "POP" in name)
    wanted = {"cuts": scores.CutEdges(), "pop": scores.Tally(people)}
    table = twodelta.score(plans, wanted)

    def long_by_hand():
        columns = [f"pop[{label}]" for label in table.districts]
        wide = table.to_pandas().reset_index()
        wide.melt(["sample", "cuts"], columns, "district", "pop").to_parquet(io.BytesIO())

    yield timed(
        "long table", "pandas' melt", lambda: table.save(io.BytesIO(), long=True), long_by_hand
    )

    def command(*words):
        words = [sys.executable, "-m", "twodelta", *map(str, words)]
        return lambda: subprocess.run(words, check=True, capture_output=True)

    saved, flags = folder / "scores.parquet", ["-s", "cut-edges", "-s", f"tally:{people}"]
    score = command("score", plans, *flags, "-o", saved, "--force")
    score()
    yield timed("verify --against", "score -o", command("verify", saved, "--against", plans), score)


def run(workloads, quick: bool) -> Iterator[Result]:
    if not all(map(installed, ["polars", "pyarrow", "pandas"])):
        return
    for workload in (each for each in workloads if each.graph):
        n_samples = min(workload.n_plans, (1 << (24 if quick else 28)) // workload.n_nodes)
        with tempfile.TemporaryDirectory() as folder, one_core():
            results = list(compare(workload, Path(folder), n_samples, rounds=1 if quick else 3))
        yield from results
