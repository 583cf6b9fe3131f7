"""An unfinished file stays within a few times its finished size, and its writer within one."""

import io
import subprocess
import sys
import tracemalloc

import chains
import numpy as np
import pytest

import twodelta

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

GRAPH = chains.path_graph(4)
SLACK = 150_000


@pytest.fixture(params=["bendl", "tda"])
def path(request, tmp_path):
    return tmp_path / f"run.{request.param}"


def plan_at(step):
    return [1, 1 + step % 2, 2, 2]


def test_a_slow_chain_with_many_columns(path):
    largest = 0
    with twodelta.open(path, "w", graph=GRAPH) as out:
        for step in range(600):
            out.write(plan_at(step), columns={f"c{i}": step * i for i in range(20)})
            out.flush()
            largest = max(largest, path.stat().st_size)
            if step % 97 == 0:
                with twodelta.open(path) as live:
                    assert live.columns["c3"].tolist() == list(range(0, 3 * step + 1, 3))
    assert largest < 6 * path.stat().st_size + SLACK


@pytest.mark.parametrize("kind", ["integers", "floats", "weights"])
def test_a_writer_holds_its_values_once_and_compressed(path, kind):
    rng = np.random.default_rng(0)
    values = rng.integers(1 << 32, size=4_000_000) if kind == "integers" else rng.random(2_000_000)

    def record(values):
        with twodelta.open(path, "w", graph=GRAPH) as out:
            for step, part in enumerate(np.split(values, [1, len(values) // 3])):
                given = {"weight": part} if kind == "weights" else {"columns": {"x": part}}
                if step == 0:
                    out.write(plan_at(0), **given)
                else:
                    out.repeat(len(part), **given)
                out.flush()

    record(values[:10])  # so that no import is counted
    tracemalloc.start()
    try:
        record(values)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.3 * path.stat().st_size
    with twodelta.open(path) as plans:
        assert np.array_equal(plans.weights if kind == "weights" else plans.columns["x"], values)


def test_a_run_that_is_killed_again_and_again(path):
    weights, sizes = np.random.default_rng(0).random(20_400), []
    plans = np.array([plan_at(step) for step in range(len(weights))])
    for stop in range(20_000, len(weights) + 1, 20):
        with twodelta.open(path, "a", graph=GRAPH) as out:
            out.write_many(plans[len(out) : stop], weights=weights[len(out) : stop])
            out.flush()
            killed = path.read_bytes()
        sizes.append((len(killed), path.stat().st_size))
        path.write_bytes(killed)
    assert all(running < 6 * finished for running, finished in sizes)
    with twodelta.open(path) as reader:
        assert (reader[:].tolist(), reader.weights.tolist()) == (plans.tolist(), weights.tolist())


SAMPLER = """
import sys, twodelta
from twodelta._containers import journaling
journaling._SLACK_BYTES = 0  # so that the journal moves to and fro all the time
graph = {"nodes": [{"id": i} for i in range(4)], "links": []}
with twodelta.open(sys.argv[1], "w", graph=graph) as out:
    for step in range(10**6):
        out.write([1, 1 + step % 2, 2, 2], weight=float(step % 3))
        out.flush()
        if step == 0:
            print(flush=True)
"""


def test_readers_and_repair_of_a_live_run_get_each_plan_with_its_weight(path):
    with subprocess.Popen([sys.executable, "-c", SAMPLER, path], stdout=subprocess.PIPE) as sampler:
        try:
            sampler.stdout.readline()
            for _ in range(40):
                twodelta.repair(path, fixed := io.BytesIO())
                for source, recover in (path, False), (path, True), (fixed, False):
                    fixed.seek(0)
                    with twodelta.open(source, recover=recover) as reader:
                        steps = np.arange(len(reader))
                        assert np.array_equal(reader.weights, steps % 3)
                        assert np.array_equal(reader[:][:, 1], 1 + steps % 2)
        finally:
            sampler.kill()
