"""Work grows no faster than the job. It is counted here, and timed in the benchmark."""

import io
import json
import lzma
import os
import threading
import tracemalloc

import chains
import numpy as np
import pytest

import twodelta
from twodelta import scores
from twodelta._containers.bare import XbenStream
from twodelta._containers.bundle import recording
from twodelta._io import xz
from twodelta._io.crc64 import crc64
from twodelta._io.destination import Destination
from twodelta._model.assets import Asset
from twodelta._model.columns import ColumnBuilder

PLANS = chains.chain(400)


@pytest.fixture
def passes(monkeypatch):
    """Gets an item for each pass over an XBEN stream."""
    begun, read_from = [], XbenStream.read_from
    monkeypatch.setattr(XbenStream, "read_from", lambda *args: begun.append(1) or read_from(*args))
    return begun


def test_lookups_that_go_forward_share_one_pass_over_an_xben(passes):
    reader = twodelta.open(io.BytesIO(chains.encoded(PLANS, container="xben", level=0)))
    for i in range(0, 400, 20):
        keys = (
            slice(i, i + 5),
            slice(i + 4, i + 9),
            i + 8,
            slice(i + 9, i + 15, 2),
            [i + 19, i + 16],
        )
        for key in keys:
            assert np.array_equal(reader[key], PLANS[key])
    assert len(passes) == 1  # whose frames were kept from the check


@pytest.mark.parametrize("workers", [1, 2, "dask"])
@pytest.mark.parametrize(("burn_in", "thin"), [(3, 1), (0, 3), (9, 1)])
@pytest.mark.parametrize("stream", ["ben", "xben"])
def test_a_selection_of_many_joined_runs_takes_a_few_passes(
    request, tmp_path, passes, workers, burn_in, thin, stream
):
    runs, path = PLANS.reshape(40, 10, -1), tmp_path / "a.bendl"
    options = {"stream": stream, "checkpoint_every": 25, "node_order": "file"}
    twodelta.convert(list(runs), path, graph=chains.path_graph(), **options)
    options = {"workers": workers}
    if workers == "dask":
        options = {"client": request.getfixturevalue("client_in_process")}
    table = twodelta.score(path, {"cuts": scores.CutEdges()}, burn_in=burn_in, thin=thin, **options)
    expected = np.count_nonzero(np.diff(runs[:, burn_in::thin]), -1)
    assert table["cuts"].tolist() == expected.ravel().tolist()
    assert len(passes) <= 4


def test_a_long_repeat_does_not_spell_out_its_column(tmp_path):
    with twodelta.open(tmp_path / "a.bendl", "w") as out:
        out.write([1, 2], columns={"cuts": 3})
        tracemalloc.start()
        out.repeat(10**7, columns={"cuts": 7})
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        with pytest.raises(twodelta.PlanError, match="limit of 1 GiB"):
            out.repeat(10**15, columns={"cuts": 7})
        out.write([2, 1], columns={"cuts": 4})
    assert peak < 10**7
    cuts = twodelta.open(tmp_path / "a.bendl").columns["cuts"]
    assert (len(cuts), cuts[0], cuts[-1], set(cuts[1:-1:1001])) == (10**7 + 2, 3, 4, {7})


def test_a_column_can_be_cut_and_read_anywhere():
    rng, builder, expected = np.random.default_rng(0), ColumnBuilder(), np.empty(0, np.int64)
    for _ in range(40):
        start = int(rng.integers(len(expected) // 2, len(expected) + 1))
        n = int(rng.choice([1, 500, 65_536, 200_000]))
        values = int(rng.integers(9)) if rng.random() < 0.5 else rng.integers(0, 9, n)
        builder.put("x", start, values, n)
        expected = np.concatenate([expected[:start], np.broadcast_to(values, n)])
        low, high = sorted(rng.integers(0, len(expected) + 1, 2).tolist())
        assert np.array_equal(builder.between(low, high).values(high), expected[low:high])
    assert np.array_equal(builder.column().values(len(expected)), expected)


def test_keeping_columns_safe_writes_bytes_in_proportion_to_the_plans(monkeypatch):
    sizes, write = [], Destination.write
    monkeypatch.setattr(
        Destination,
        "write",
        lambda self, pieces: write(self, (sizes.append(len(p)) or p for p in pieces)),
    )

    def n_written(n_plans):
        sizes.clear()
        with twodelta.open(io.BytesIO(), "w", container="bendl") as out:
            for i in range(n_plans):
                out.write(PLANS[i % 400], columns={"step": i})
                out.flush()
        return sum(sizes)

    assert n_written(8000) < 1.3 * 8 * n_written(1000)


def test_a_mask_that_selects_too_much_is_refused_before_it_is_expanded(monkeypatch):
    with twodelta.open(file := io.BytesIO(), "w") as out:
        out.write(np.zeros(10**6, np.uint16))
        out.repeat(10**7 - 1)
    monkeypatch.setattr(np, "flatnonzero", None)
    with pytest.raises(twodelta.TooLargeError, match="batches"):
        twodelta.open(io.BytesIO(file.getvalue()))[np.ones(10**7, bool)]


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    rows = np.random.default_rng(0).integers(0, 10**5, (150, 200)).tolist()
    graph = chains.path_graph()
    for node, row in zip(graph["nodes"], rows, strict=True):
        node |= {f"column{i}": value for i, value in enumerate(row)}
    (path := tmp_path_factory.mktemp("wide") / "graph.json").write_text(json.dumps(graph))
    return path


@pytest.fixture
def gate(monkeypatch):
    """The graph's compression waits until this is set."""
    is_open, compressor = threading.Event(), recording.new_compressor

    class Waiting:
        def __init__(self):
            self.inner = compressor()

        def compress(self, data):
            assert is_open.wait(60)
            return self.inner.compress(data)

        def flush(self):
            return self.inner.flush()

    monkeypatch.setattr(recording, "new_compressor", Waiting)
    yield is_open
    is_open.set()


@pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")
@pytest.mark.parametrize("stream", ["ben", "xben"])
@pytest.mark.parametrize("done", ["during the run", "at its end"])
def test_a_run_does_not_wait_for_its_graph_to_be_compressed(tmp_path, wide, gate, stream, done):
    path, options = tmp_path / "a.bendl", {"graph": wide, "stream": stream, "metadata": 1}
    with twodelta.open(path, "w", **options) as out:
        assert len(twodelta.Graph.load(path).columns) == 201
        out.write_many(PLANS[:200], columns={"step": range(200)})
        plain_size = path.stat().st_size
        gate.set()
        while done == "during the run" and path.stat().st_size > plain_size / 2:
            out.flush()
        out.write_many(PLANS[200:], columns={"step": range(200, 400)})
    with twodelta.open(file := io.BytesIO(), "w", container="bendl", **options) as out:
        out.write_many(PLANS, columns={"step": range(400)})
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (file.getvalue(), [path])


def test_a_graph_that_a_kill_left_plain_is_compressed_when_the_run_goes_on(tmp_path, wide, gate):
    with twodelta.open(path := tmp_path / "a.bendl", "w", graph=wide) as out:
        out.write(PLANS[0])
        killed = path.read_bytes()
        gate.set()
        out.write(PLANS[1])
    whole = path.read_bytes()
    path.write_bytes(killed)
    resumed = chains.write(path, PLANS[1:2], "a", graph=wide).read_bytes()
    assert chains.stream_of(resumed) == chains.stream_of(whole)
    assert len(resumed) < len(whole) + 200  # for the record of the resume


def test_with_no_room_for_a_copy_the_plain_graph_stays(tmp_path, wide, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "replace", refuse)
    path = chains.write(tmp_path / "a.bendl", PLANS, graph=wide)
    assert (twodelta.verify(path).n_samples, list(tmp_path.iterdir())) == (400, [path])


def test_appending_knows_its_graph_without_reading_the_stored_one(tmp_path, wide, monkeypatch):
    path = chains.write(tmp_path / "a.bendl", PLANS, graph=wide)
    with monkeypatch.context() as patched:
        patched.setattr(Asset, "content", None)
        chains.write(path, PLANS, "a", graph=wide)
    assert len(twodelta.open(path)) == 800


def test_the_checksum_of_any_length_is_that_of_xz():
    for size in range(1, 40):
        content = bytes(range(200, 200 + size))
        assert xz.stated_fingerprint(lzma.compress(content, preset=0)) == xz.fingerprint_of(content)


def test_an_xz_stream_is_known_by_its_size_and_checksum():
    assert crc64(b"123456789") == 0x995DC9BBDF1939FA
    content = json.dumps(PLANS.tolist()).encode()
    assert xz.stated_fingerprint(lzma.compress(content, preset=0)) == xz.fingerprint_of(content)
    assert xz.fingerprint_of(content) != xz.fingerprint_of(content.replace(b"1", b"2", 1))


@pytest.mark.parametrize("move", [os.rename, os.link])
def test_a_file_that_is_moved_during_the_run_gets_all_its_plans(tmp_path, wide, gate, move):
    with twodelta.open(path := tmp_path / "a.bendl", "w", graph=wide) as out:
        out.write(PLANS[0])
        move(path, tmp_path / "b.bendl")
        if move is os.rename:
            path.write_bytes(b"another")
        gate.set()
        out.write_many(PLANS[1:])
    assert twodelta.verify(tmp_path / "b.bendl").n_samples == 400
    assert move is os.link or path.read_bytes() == b"another"


def test_closing_again_ends_the_wait_for_the_graph(tmp_path, wide, gate, monkeypatch):
    graph, result = twodelta.Graph.load(wide), recording._GraphCompression.result

    def interrupted(self):
        out.close()
        assert out.closed
        gate.set()
        return result(self)

    out = twodelta.open(tmp_path / "a.bendl", "w", graph=graph)
    out.write_many(PLANS)
    with monkeypatch.context() as patch:
        patch.setattr(recording._GraphCompression, "result", interrupted)
        out.close()
    assert twodelta.verify(tmp_path / "a.bendl").n_samples == 400
    assert twodelta.verify(chains.write(tmp_path / "b.bendl", PLANS, graph=graph)).n_samples == 400
