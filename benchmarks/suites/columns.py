"""What a column or a weight adds to writing a sample, with its encoding, journal and closing.

Each figure is the difference of two whole runs, with and without the values. A column's dict is
the caller's, and is made in both. The plans are tiny, so that they add little noise, and each
differs from the one before. The arrays go with repeats of one plan, 10,000 to a call. The floats
all differ, which is the slowest case.

Memory is how far a writer's peak rises with its values, closing included, beside its file's size.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import cycle, product
from pathlib import Path

import numpy as np
from measure import Result, best_times, one_core
from suites.scaling import in_process
from workloads import State

import twodelta

PLANS = list(np.array([[1, 1, 2, 2], [1, 2, 2, 2]], np.uint16))
N_VALUES = 10_000  # which are given again and again
MOST_MICROSECONDS = 0.2

RECORDING = """
import sys, numpy, twodelta
path, graph, n = *sys.argv[1:3], int(sys.argv[3])
rng, seconds = numpy.random.default_rng(0), 0
with twodelta.open(path, "w", graph=graph) as out:
    out.write_many([[1, 1, 2, 2]], **{first})
    for _ in range(n // 100_000):
        out.repeat(100_000, **{later})
"""
KEPT = {
    "integers": ('dict(columns={"x": [0]})', 'dict(columns={"x": rng.integers(200, size=10**5)})'),
    "floats": ('dict(columns={"x": [0.5]})', 'dict(columns={"x": rng.random(10**5)})'),
    "weights": ("dict(weights=[0.5])", "dict(weight=rng.random(10**5))"),
}


def write_bare(out, values) -> None:
    for plan, _ in zip(cycle(PLANS), values):
        out.write(plan)


def write_beside_column(out, values) -> None:
    for plan, value in zip(cycle(PLANS), values):
        _ = {"x": value}
        out.write(plan)


def write_column(out, values) -> None:
    for plan, value in zip(cycle(PLANS), values):
        out.write(plan, columns={"x": value})


def write_weight(out, values) -> None:
    for plan, value in zip(cycle(PLANS), values):
        out.write(plan, weight=value)


def repeat_bare(out, values) -> None:
    out.write(PLANS[0])
    out.repeat(len(values) - 1)


def repeat_column(out, values) -> None:
    out.write(PLANS[0], columns={"x": values[0]})
    out.repeat(len(values) - 1, columns={"x": values[1:]})


def added(n_rounds: int, bare, cases: dict[str, tuple]) -> Iterator[tuple[str, float]]:
    """For each case, which is a job and its values, the seconds that it adds to a sample."""

    def record(job, values) -> None:
        with twodelta.open(Path(folder) / "run.bendl", "w") as out:
            for _ in range(n_rounds):
                job(out, values)

    with one_core(), tempfile.TemporaryDirectory() as folder:
        jobs = [partial(record, *each) for each in [(bare, [0] * N_VALUES), *cases.values()]]
        without, *times = best_times(*jobs)
    for what, seconds in zip(cases, times, strict=True):
        yield what, (seconds - without) / (n_rounds * N_VALUES)


def memory(n_values: int) -> Iterator[Result]:
    with tempfile.TemporaryDirectory() as folder:
        State(4).save(graph := Path(folder, "graph.json"))
        for suffix, (what, (first, later)) in product([".bendl", ".tda"], KEPT.items()):
            code, path = RECORDING.format(first=first, later=later), Path(folder, "run" + suffix)
            few, many = (in_process(code, path, graph, n)[0] for n in (10**5, n_values))
            sizes, measure = (many - few, path.stat().st_size / 1e6), f"memory, {what}, {suffix}"
            yield Result(f"{n_values:,} values", measure, "MB", *sizes, "the file", at_most=True)


def run(workloads, quick: bool) -> Iterator[Result]:
    rng = np.random.default_rng(0)
    floats, integers = rng.random(N_VALUES), rng.integers(500, 700, N_VALUES)
    singly = {
        "an int": (write_column, integers.tolist()),
        "a float": (write_column, floats.tolist()),
        "a NumPy int64": (write_column, list(integers)),
        "a NumPy float64": (write_column, list(floats)),
    }
    weights = {"a weight": (write_weight, floats.tolist())}
    in_arrays = {"int64": (repeat_column, integers), "float64": (repeat_column, floats)}
    n_rounds = 10 if quick else 100
    found = [*added(n_rounds, write_beside_column, singly), *added(n_rounds, write_bare, weights)]
    for what, seconds in found:
        measure = f"{what} with each write"
        yield Result("columns", measure, "µs", seconds * 1e6, None, "", MOST_MICROSECONDS, True)
    for what, seconds in added(10 * n_rounds, repeat_bare, in_arrays):
        yield Result("columns", f"a value in an array of {what}", "ns", seconds * 1e9)
    if sys.platform == "linux":
        yield from memory(10**7)
