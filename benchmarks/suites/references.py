"""Fifty references on a large graph, on each route, beside what their JSON alone would cost.

The baseline for time is `json` and `lzma` on the stored text of five of them, times ten; and for
scoring, the same plans as samples. That for memory is the plans as uint16. Ours is the peak that
Python's allocators see.
"""

import gc
import itertools
import json
import lzma
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import Result, best_times, one_core
from suites.graphs import peak_megabytes
from workloads import State

import twodelta
from twodelta import scores

N_REFERENCES, N_FOR_JSON, N_DISTRICTS = 50, 5, 400
WANTED = {"people": scores.Tally("TOTPOP"), "cuts": scores.CutEdges()}


def seconds(job) -> float:
    return best_times(job, rounds=1, clock=time.process_time)[0]


def through_json(plans: np.ndarray) -> tuple[float, float]:
    """The seconds to write and to read."""
    stored = []

    def write() -> None:
        text = json.dumps(plans[:N_FOR_JSON].tolist(), separators=(",", ":"))
        stored.append(lzma.compress(text.encode(), preset=2))

    def read() -> None:
        np.array(json.loads(lzma.decompress(stored[0])), np.uint16)

    return seconds(write) * len(plans) / N_FOR_JSON, seconds(read) * len(plans) / N_FOR_JSON


def compare(n_nodes: int, folder: Path) -> Iterator[Result]:
    state, name = State(n_nodes), f"{n_nodes:,} nodes"
    state.save(folder / "graph.json")
    graph = twodelta.Graph.load(folder / "graph.json")
    steps = itertools.islice(state.chain(N_DISTRICTS), 0, 5 * N_REFERENCES, 5)
    plans = np.array([plan.copy() for plan in steps])
    given = {str(index): plan for index, plan in enumerate(plans)}
    bundle = folder / "run.bendl"

    # Without a graph in the file, which would take most of the time and memory.
    def write() -> None:
        twodelta.save(bundle, plans[:1], references=given, overwrite=True)

    def read() -> dict[str, np.ndarray]:
        with twodelta.open(bundle) as reader:
            return reader.references

    def convert() -> None:
        twodelta.convert(bundle, folder / "copy.bendl", overwrite=True)

    def score_stored() -> scores.Table:
        return twodelta.score(bundle, WANTED, graph=graph)

    def score_given() -> scores.Table:
        return twodelta.score(plans[0], WANTED, graph=graph, references=given)

    expected = twodelta.score(plans, WANTED, graph=graph)["cuts"]
    np.testing.assert_equal([x["cuts"][0] for x in score_given().references.values()], expected)
    writing, reading = through_json(plans)
    scoring = seconds(lambda: twodelta.score(plans, WANTED, graph=graph))
    for measure, job, peer, peer_name in [
        ("write", write, writing, "json"),
        ("read", read, reading, "json"),
        ("convert", convert, reading + writing, "json"),
        ("score, stored", score_stored, reading + scoring, "json, as samples"),
        ("score, given", score_given, scoring, "as samples"),
    ]:
        gc.collect()  # or else a closed file's references might serve the next job
        yield Result(name, measure, "s", seconds(job), peer, peer_name)
        gc.collect()
        memory = peak_megabytes(job), plans.nbytes / 1e6
        yield Result(name, f"{measure}: memory", "MB", *memory, "the plans", at_most=True)
    np.testing.assert_array_equal(list(read().values()), plans)


def run(workloads, quick: bool) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder, one_core():
        results = list(compare(70_000 if quick else 700_000, Path(folder)))
    yield from results
