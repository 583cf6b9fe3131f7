"""A run that is killed at any point, and resumed from its checkpoint, equals an unbroken one."""

import io
import os
import random
import subprocess
import sys
from pathlib import Path

import chains
import children
import numpy as np
import pytest
import reference

import twodelta
from twodelta._containers import journaling
from twodelta._io.destination import Destination

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

N_NODES = 12
GRAPH = twodelta.Graph.load(chains.path_graph(N_NODES))
START = np.arange(N_NODES) // 4


def step(plan, rng):
    """Half of the steps are repeats. Returns a value for a column, and a weight."""
    if rng.random() < 0.5:
        plan[rng.integers(N_NODES)] = rng.integers(3)
    return int(rng.integers(1000)), rng.random()


def unbroken(n_samples):
    plan, rng, plans, values = START.copy(), np.random.default_rng(1), [], []
    for _ in range(n_samples):
        values.append(step(plan, rng))
        plans.append(plan.tolist())
    return plans, *map(list, zip(*values, strict=True))


def job(path, n_samples, *, has_values=True, on_open=lambda: None):
    """The script in docs/crashes.md."""
    plan, rng = START.copy(), np.random.default_rng(1)
    options = {"graph": GRAPH, "node_order": "file", "metadata": {"seed": 1}}
    with twodelta.open(path, "a", recover=True, rewind=True, **options) as out:
        if last := out.rewound_to:
            plan, rng.bit_generator.state = last.plan, last.state
        on_open()
        while len(out) < n_samples:
            value, weight = step(plan, rng)
            out.write(plan, **{"columns": {"v": value}, "weight": weight} if has_values else {})
            if len(out) % 5 == 0:
                out.checkpoint(rng.bit_generator.state)
            elif len(out) % 5 == 3:
                out.flush()


def plan_bytes(path):
    data = path.read_bytes()
    if path.suffix == ".bendl":
        return chains.stream_of(data)
    start, last = np.frombuffer(data, "<u8", 2, 13).tolist()
    length = int.from_bytes(data[69:73], "little")
    body = slice(start + 43, last + 43 + length)
    return data[45:80], data[body] if start == last else None  # block heads depend on offsets


def check(path, expected, *, has_values=True):
    plans, values, weights = expected
    with twodelta.open(path) as reader:
        assert (reader[:].tolist(), reader.metadata) == (plans, {"seed": 1})
        assert not any(name.startswith("recovered") for name in reader.assets)
        if has_values:
            assert (reader.columns["v"].tolist(), reader.weights.tolist()) == (values, weights)
    assert twodelta.verify(path).n_samples == len(plans)


def moments_of(action, path, monkeypatch):
    """What a kill would leave after each change to the file, and half way through each write."""
    moments, write, cut_at = [], Destination.write, Destination.cut_at

    def write_and_look(self, pieces):
        for piece in pieces:
            is_header = self.file.tell() == 0 and path.stat().st_size  # which lies within a page
            half = 0 if is_header else len(piece) // 2
            for part in piece[:half], piece[half:]:
                write(self, [part])
                moments.append(path.read_bytes())

    def cut_and_look(self, offset):
        cut_at(self, offset)
        moments.append(path.read_bytes())

    with monkeypatch.context() as patch:
        patch.setattr(Destination, "write", write_and_look)
        patch.setattr(Destination, "cut_at", cut_and_look)
        action()
    return list(dict.fromkeys(moments))


@pytest.fixture(params=["bendl", "tda"])
def path(request, tmp_path, monkeypatch):
    monkeypatch.setattr(journaling, "_LEAST_GAP_BYTES", 8)  # so that the journal has to move
    monkeypatch.setattr(journaling, "_SLACK_BYTES", 0)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return tmp_path / f"run.{request.param}"


def resume_each(moments, path, n_samples, has_values):
    expected = unbroken(n_samples)
    job(whole := path.with_stem("whole"), n_samples, has_values=has_values)
    for content in moments:
        path.write_bytes(content)
        job(path, n_samples, has_values=has_values)
        check(path, expected, has_values=has_values)
        assert plan_bytes(path) == plan_bytes(whole)
        for saved in path.parent.glob("*.cut*"):
            saved.unlink()
    assert path.suffix == ".tda" or plan_bytes(path) == reference.encode(np.array(expected[0]))


@pytest.mark.parametrize("has_values", [True, False])
def test_a_kill_at_any_write_of_the_first_job(path, monkeypatch, has_values):
    moments = moments_of(lambda: job(path, 7, has_values=has_values), path, monkeypatch)
    assert len(moments) > 20
    resume_each([b"", *moments], path, 7, has_values)


@pytest.mark.parametrize("before", ["finished", "killed", "killed before any checkpoint"])
def test_a_kill_at_any_write_of_a_rewind(path, monkeypatch, before):
    n_first = 4 if "any" in before else 9
    moments = moments_of(lambda: job(path, n_first), path, monkeypatch)
    if before != "finished":
        path.write_bytes(next(each for each in moments if n_samples_in(each) == n_first - 1))
    moments = moments_of(lambda: job(path, 7), path, monkeypatch)
    plans, values, _ = unbroken(9)
    for content in moments:
        twodelta.repair(io.BytesIO(content), fixed := io.BytesIO())
        for source in content, fixed.getvalue():
            with twodelta.open(io.BytesIO(source), recover=source is content) as reader:
                n = len(reader)
                assert [plan.tolist() for plan in reader] == plans[:n]
                assert not n or reader.columns["v"].tolist() == values[:n]
                assert "any" in before or reader.checkpoint.n_samples == 5
    resume_each(moments, path, 7, has_values=True)


def n_samples_in(content):
    try:
        return len(twodelta.open(io.BytesIO(content)))
    except twodelta.FormatError:
        return None


def test_a_bundle_that_is_being_resumed_is_sound_at_every_write(tmp_path, monkeypatch):
    plans, path = chains.chain(20), tmp_path / "a.bendl"
    twodelta.save(path, plans[:10], columns={"step": range(10)}, metadata="kept")
    with twodelta.open(path, "a") as out:
        moments = moments_of(out.flush, path, monkeypatch)
        waiting = path.read_bytes()
    assert len(moments) > 4
    for content in moments:
        assert twodelta.verify(io.BytesIO(content)).n_samples == 10
        assert chains.columns_of(io.BytesIO(content)) == {"step": list(range(10))}
    assert (
        waiting[: waiting.index(b"TDJOURN1")].rstrip(b"\0").endswith(reference.encode(plans[:10]))
    )


def test_real_kills_at_random_moments(path):
    script = (
        "import sys, warnings; warnings.simplefilter('ignore'); sys.path[:0] = sys.argv[2:];"
        "from test_killed_and_rewound import job;"
        "job(sys.argv[1], 10**9, on_open=lambda: print(flush=True))"
    )
    here, rng = Path(__file__).parent, random.Random(1)
    for _ in range(2):
        command = [sys.executable, "-c", script, path, here, here.parent]
        with children.started(command, stdout=subprocess.PIPE) as child:
            assert child.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                child.wait(rng.uniform(0.01, 0.06))
    n_samples = len(twodelta.open(path, recover=True)) + 7
    job(path, n_samples)
    check(path, unbroken(n_samples))


@pytest.mark.parametrize("ids", ["cab", "bca"])
def test_a_writer_gives_the_checkpoints_plan_in_the_callers_order(path, ids):
    def graph_of(names):
        return {"nodes": [{"id": name} for name in names], "links": []}

    with twodelta.open(path, "w", graph=graph_of("cab")) as out:
        assert out.rewound_to is None
        out.write({"a": 1, "b": 2, "c": 3})
        out.checkpoint("here")
        out.write({"a": 3, "b": 3, "c": 3})
    assert twodelta.open(path).checkpoint.plan.tolist() == [3, 1, 2]
    for order, names in ("sorted", "abc"), ("file", ids):
        with twodelta.open(path, "a", rewind=True, graph=graph_of(ids), node_order=order) as out:
            last = out.rewound_to
            assert (last.n_samples, last.state) == (1, "here")
            assert last.plan.tolist() == [1 + "abc".index(name) for name in names]
            out.write(last.plan)
        assert twodelta.load(path).tolist() == [[3, 1, 2]] * 2


def test_a_reader_from_before_a_rewind_is_told_that_the_archive_has_changed(tmp_path):
    job(path := tmp_path / "a.tda", 9)
    with twodelta.open(path) as reader:
        with twodelta.open(path, "a", rewind=True) as out:
            for label in range(20):
                out.write(START[::-1] + label, columns={"v": 0}, weight=1)
        with pytest.raises(twodelta.FormatError, match="has changed"):
            reader[8]
