"""Other tools' files to a .ben, on one core, beside the least that a reader in Python would do.

For text that is `json.loads` of each line. For pcompress it is taking off the xz, without and with
writing the plans. The text is made from a chain's first plans, with a key for every node.
"""

import itertools
import json
import lzma
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Result, best_times, one_core
from suites.reordering import seconds_to_write

import twodelta

LABELS = 1 << 22
PCOMPRESS_NODES = 65_534


def keyed(ids: list[str], plans: list[list[int]]) -> Iterator[object]:
    for step, plan in enumerate(plans):
        yield {"assignment": dict(zip(ids, plan, strict=True)), "step": step}


def atlas(ids: list[str], plans: list[list[int]]) -> Iterator[object]:
    yield from ["Atlas", {}, {"levels in graph": ["id"]}]
    keys = [json.dumps([id_]) for id_ in ids]
    for step, plan in enumerate(plans):
        entries = [{key: label} for key, label in zip(keys, plan, strict=True)]
        yield {"name": f"step{step}", "districting": entries}


def atlas_2(ids: list[str], plans: list[list[int]]) -> Iterator[object]:
    yield from ["Atlas", {"formatVersion": "2"}, {"levels in graph": ["id"]}]
    for step, plan in enumerate(plans):
        yield {"name": f"step{step}", "assignment": dict(zip(ids, plan, strict=True))}


def parse_lines(path: Path) -> None:
    with path.open("rb") as lines:
        for line in lines:
            json.loads(line)


def decompress(path: Path) -> None:
    with lzma.open(path) as file:
        while file.read(1 << 20):
            pass


def times_of(source: Path, yardstick, expected: np.ndarray, **options) -> list[float]:
    targets = (source.with_suffix(f".{i}.ben") for i in itertools.count())
    times = best_times(
        lambda: twodelta.convert(source, next(targets), **options), lambda: yardstick(source)
    )
    found = twodelta.load(source.with_suffix(".0.ben"), select=slice(len(expected)))
    if not np.array_equal(found, expected):
        raise AssertionError(f"{source.name} did not give back the plans")
    return times


def compare(workload, folder: Path, quick: bool) -> Iterator[Result]:
    graph = twodelta.Graph.load(workload.graph)
    plans = twodelta.load(workload.path, select=slice((LABELS >> 3 * quick) // len(graph)))
    ids = [str(id_) for id_ in graph.ids]
    for name, values in ("JSON keyed by id", keyed), ("Atlas", atlas), ("Atlas 2", atlas_2):
        with (path := folder / f"{values.__name__}.jsonl").open("w") as file:
            for value in values(ids, plans.tolist()):
                print(json.dumps(value, separators=(",", ":")), file=file)
        times = times_of(path, parse_lines, plans, graph=graph)
        yield Result(workload.name, name, "s", *times, "json.loads", 4)
    if workload.real and len(graph) <= PCOMPRESS_NODES:
        twodelta.convert(workload.path, path := folder / "run.chain.xz", level=1)
        ours, xz = times_of(path, decompress, plans)
        writing = min(seconds_to_write(workload.path, folder / "copy.ben") for _ in range(3))
        for peer, seconds in ("xz alone", xz), ("xz and writing", xz + writing):
            yield Result(workload.name, "pcompress", "s", ours, seconds, peer, at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    for workload in workloads:
        if workload.graph is None:
            continue
        # A .ben has no room for ids and steps, which a warning would say each time.
        quiet = warnings.catch_warnings(action="ignore")
        with tempfile.TemporaryDirectory() as folder, one_core(), quiet:
            results = list(compare(workload, Path(folder), quick))
        yield from results
