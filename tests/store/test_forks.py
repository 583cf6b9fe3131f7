"""Forked children, pool workers and pickled readers."""

import os
import pickle
import shutil
import subprocess
import sys
import textwrap
import types

import chains
import children
import numpy as np
import pytest

import twodelta
from twodelta import FormatError

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and /proc")

PLANS = np.random.default_rng(0).integers(1, 9, (1500, 600), np.uint16)

PRELUDE = """
import gzip, io, multiprocessing, os, signal, tempfile, threading, time
import numpy as np, twodelta

def in_child(check):
    if os.fork() == 0:
        signal.alarm(20)
        check()
        os._exit(0)
    assert os.wait()[1] == 0
"""


def run(folder, script):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script)]
    with children.started(command, cwd=folder, stderr=subprocess.PIPE, text=True) as child:
        _, errors = child.communicate(timeout=60)
        assert child.returncode == 0, errors


@needs_fork
@pytest.mark.parametrize("source", ["'a.ben'", "open('a.ben', 'rb')", "gzip.open('a.ben.gz')"])
def test_parent_and_child_both_go_on_reading(tmp_path, source):
    np.save(tmp_path / "a.npy", PLANS)
    twodelta.save(tmp_path / "a.ben", PLANS)
    script = f"""
        with gzip.open("a.ben.gz", "wb", 1) as packed:
            packed.write(open("a.ben", "rb").read())
        expected, reader = np.load("a.npy"), twodelta.open({source})
        plans = iter(reader)
        next(plans)

        def read_the_rest():
            assert np.array_equal(list(plans), expected[1:])
            assert np.array_equal(reader[700], expected[700])

        in_child(read_the_rest)
        read_the_rest()
    """
    run(tmp_path, script)


@needs_fork
@pytest.mark.parametrize("use", ["reader[-1]", "len(reader[:])", "reader.graph", "next(shared)"])
def test_a_thread_that_is_inside_a_reader_does_not_hold_up_a_child(tmp_path, use):
    twodelta.save(tmp_path / "a.bendl", [[1, 1, 2], [1, 2, 2]], graph=chains.path_graph(3))
    script = f"""
        class Stuck(io.BytesIO):
            def read(self, size=-1):
                if threading.current_thread().name == "stuck":
                    is_inside.set()
                    time.sleep(600)
                return super().read(size)

        is_inside = threading.Event()
        reader = twodelta.open(Stuck(open("a.bendl", "rb").read()))
        shared = iter(reader) if "shared" in "{use}" else None
        threading.Thread(target=lambda: {use}, name="stuck", daemon=True).start()
        is_inside.wait()

        def read():
            assert (reader[1].tolist(), len(reader.graph), len(list(reader))) == ([1, 2, 2], 3, 2)
            if shared is not None:
                try:
                    next(shared)
                except twodelta.TwoDeltaError as error:
                    assert "forked" in str(error)
                else:
                    os._exit(1)

        in_child(read)
        os._exit(0)
    """
    run(tmp_path, script)


@needs_fork
def test_a_child_has_its_handlers_though_the_main_thread_was_writing(tmp_path):
    script = """
        def check():
            assert signal.getsignal(signal.SIGINT) is signal.default_int_handler

        class File(io.BytesIO):
            def write(self, data):
                thread = threading.Thread(target=lambda: checked.append(in_child(check)))
                thread.start()
                thread.join()
                return super().write(data)

        checked = []
        out = twodelta.open(File(), "w")
        checked.clear()
        out.write([1, 2])
        assert checked
    """
    run(tmp_path, script)


@needs_fork
def test_a_child_that_exits_leaves_its_parents_conversion_alone(tmp_path):
    script = """
        def plans():
            yield [1, 2]
            if os.fork() == 0:
                raise SystemExit
            os.wait()
            yield [2, 1]

        twodelta.save("a.jsonl", plans())
    """
    run(tmp_path, script)
    assert twodelta.load(tmp_path / "a.jsonl").tolist() == [[1, 2], [2, 1]]


@needs_fork
@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_a_worker_finishes_its_writers_and_waits_for_its_threads(tmp_path, method):
    (tmp_path / "job.py").write_text(
        textwrap.dedent(
            """
            import threading, time, twodelta

            def work():
                global out
                out = twodelta.open("a.bendl", "w", stream="xben")
                out.write([1, 2], columns={"step": 0})
                threading.Timer(0.2, lambda: out.repeat(columns={"step": 1})).start()
            """
        )
    )
    script = f"""
        import job
        worker = multiprocessing.get_context("{method}").Process(target=job.work)
        worker.start()
        worker.join()
    """
    run(tmp_path, script)
    assert twodelta.verify(tmp_path / "a.bendl").n_samples == 2
    assert twodelta.open(tmp_path / "a.bendl").columns["step"].tolist() == [0, 1]


@pytest.fixture(params=["fresh", "settled"])
def _any_age(request, monkeypatch):
    if request.param == "settled":
        monkeypatch.setattr("twodelta._io.location._has_settled", lambda _: True)


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_pickled_reader_notices_a_change_that_keeps_size_time_and_ends(tmp_path, is_closed):
    path, other = tmp_path / "a.ben", PLANS.copy()
    other[700] = 9 - other[700].clip(1, 8)
    twodelta.save(path, PLANS)
    reader, before = twodelta.open(path), path.stat()
    if is_closed:
        reader.close()
    pickled = pickle.dumps(reader)
    twodelta.save(path, other, overwrite=True)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    with pickle.loads(pickled) as copy, pytest.raises(FormatError, match=r"a\.ben has changed"):
        copy[0]


def test_a_reader_whose_file_was_replaced_before_it_was_pickled_says_so(tmp_path, container):
    needed = chains.needed_by(container, 2)
    with twodelta.open(
        path := chains.write(tmp_path / f"a.{container}", [[1, 2]], **needed)
    ) as reader:
        twodelta.save(path, [[2, 1]], overwrite=True, **needed)
        with pytest.raises(FormatError, match="has changed"):
            len(pickle.loads(pickle.dumps(reader)))


@pytest.mark.usefixtures("_any_age")
def test_a_copy_of_the_file_will_do_for_a_pickled_reader(tmp_path, container):
    path = chains.write(
        tmp_path / f"a.{container}", PLANS[:9], **chains.needed_by(container, PLANS.shape[1])
    )
    pickled = pickle.dumps(twodelta.open(path))
    with pickle.loads(pickle.dumps(pickle.loads(pickled))) as reader:
        assert reader[:].tolist() == PLANS[:9].tolist()
    os.replace(shutil.copy(path, tmp_path / "copy"), path)
    assert pickle.loads(pickled)[:].tolist() == PLANS[:9].tolist()


def test_a_pickled_reader_of_a_live_run_allows_it_to_grow_but_not_to_start_again(tmp_path):
    with twodelta.open(path := tmp_path / "a.ben", "w") as out:
        out.write_many(PLANS[:5])
        out.flush()
        pickled = pickle.dumps(twodelta.open(path))
        out.write_many(PLANS[5:9])
    assert pickle.loads(pickled)[:].tolist() == PLANS[:9].tolist()
    chains.write(path, PLANS[1:9])
    with pytest.raises(FormatError, match="has changed"):
        pickle.loads(pickled)[0]


def test_a_readers_mappings_are_pickled_as_dicts(tmp_path):
    twodelta.save(tmp_path / "a.bendl", [[1]], assets={"notes": b"kept"}, columns={"step": [7]})
    with twodelta.open(tmp_path / "a.bendl") as reader:
        assets, columns = pickle.loads(pickle.dumps((reader.assets, reader.columns)))
    assert (assets["notes"], columns["step"].tolist()) == (b"kept", [7])


def test_a_writer_opens_while_another_thread_is_importing_multiprocessing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "multiprocessing", types.ModuleType("multiprocessing"))
    twodelta.save(tmp_path / "a.ben", [[1, 2]])
    assert twodelta.load(tmp_path / "a.ben").tolist() == [[1, 2]]
