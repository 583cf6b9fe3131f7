"""Real processes, real kills and real full files."""

import subprocess
import sys
import textwrap
import time

import chains
import children
import numpy as np
import pytest
import reference

import twodelta

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

PRELUDE = """
import itertools, os, signal, sys, threading, time
import numpy as np, twodelta
path = sys.argv[1]
graph = {"nodes": [{"id": i} for i in range(64)], "links": []}
options = {"graph": graph, "metadata": "kept"} if path.endswith(("bendl", "tda")) else {}
def plan(i):
    return np.unpackbits(np.array([i // 3 * 2654435761], np.uint64).view(np.uint8))
"""


def start(script, path):
    code = PRELUDE + textwrap.dedent(script)
    return children.started([sys.executable, "-c", code, path], stdout=subprocess.PIPE, text=True)


def run_to_its_end(script, path):
    """The child's exit status."""
    with start(script, path) as child:
        return child.wait()


def all_of(reader):
    """A file with no plans yet has no width of its own."""
    return reader[:].reshape(-1, 64)


def expected(n):
    numbers = np.arange(n, dtype=np.uint64) // 3 * 2654435761
    return np.unpackbits(numbers.view(np.uint8)).reshape(n, 64)


@pytest.mark.parametrize("container", ["ben", "bendl"])
def test_a_killed_run_keeps_its_plans_and_can_be_continued(tmp_path, container):
    path = tmp_path / f"run.{container}"
    script = """
        out = twodelta.open(path, "w", **options)
        for i in range(11):
            time.sleep(0.4 if i == 10 else 0)
            out.write(plan(i))
        print(flush=True)
        time.sleep(60)
    """
    with start(script, path) as child:
        child.stdout.readline()
        with pytest.raises(twodelta.FileInUseError):
            twodelta.open(path, "w")
        child.kill()
    with twodelta.open(path) as reader:
        assert np.array_equal(reader[:], expected(11))  # the last is a repeat
        if container == "bendl":
            assert (reader.metadata, len(reader.graph)) == ("kept", 64)
    chains.write(path, expected(40)[11:], "a")
    data = path.read_bytes()
    assert data[: chains.stream_end(data)].endswith(reference.encode(expected(40)))
    assert twodelta.verify(path).n_samples == 40


@pytest.mark.parametrize("container", ["ben", "bendl", "tda"])
def test_a_busy_run_can_be_read_at_any_moment_and_killed_at_any(tmp_path, container):
    path = tmp_path / f"run.{container}"
    script = """
        out = twodelta.open(path, "w", **options)
        print(flush=True)
        for i in range(10**6):  # with no end, it could outrun the readers on a busy machine
            out.write(plan(i))
            out.flush()
        time.sleep(60)
    """
    with start(script, path) as child:
        child.stdout.readline()
        for _ in range(15):
            time.sleep(0.01)
            with twodelta.open(path) as reader:
                assert np.array_equal(all_of(reader), expected(len(reader)))
        child.kill()
    with twodelta.open(path, recover=True) as reader:
        assert np.array_equal(all_of(reader), expected(len(reader)))


def test_ctrl_c_at_any_moment_leaves_a_whole_file(tmp_path, container):
    script = """
        rows = np.array([plan(i) for i in range(60_000)])
        def interrupt_after(seconds):
            if sys.platform == "win32":  # where Ctrl-C comes on a thread of its own
                threading.Timer(seconds, signal.raise_signal, [signal.SIGINT]).start()
            else:
                signal.signal(signal.SIGALRM, signal.default_int_handler)
                signal.setitimer(signal.ITIMER_REAL, seconds)
        for trial in range(6):
            try:
                container = path.split(".")[-1]
                with twodelta.open(f"{path}{trial}", "w", container=container, **options) as out:
                    interrupt_after(0.002 * 2**trial)
                    for row in itertools.cycle(rows):
                        out.write(row)
            except KeyboardInterrupt:
                print(len(out))
    """
    with start(script, tmp_path / f"run.{container}") as child:
        counts = [int(line) for line in child.stdout]
    assert len(counts) == 6
    for trial, count in enumerate(counts):
        with twodelta.open(tmp_path / f"run.{container}{trial}") as reader:
            assert np.array_equal(all_of(reader), np.resize(expected(60_000), (count, 64)))


@pytest.mark.parametrize(
    "call",
    [
        "out.repeat(10**15)",
        "out.write_many(np.broadcast_to(np.zeros(10**6, np.uint16), (10**7, 10**6)))",
        "out.write_many(np.broadcast_to(np.zeros(10**6, np.int64), (10**7, 10**6)))",
    ],
)
def test_ctrl_c_stops_a_long_call(call):
    script = f"""
        with twodelta.open(os.devnull, "w", container="ben") as out:
            out.write(np.zeros(10**6, int))
            print(flush=True)
            try:
                {call}
            except KeyboardInterrupt:
                print("stopped")
    """
    with start(script, "") as child:
        child.stdout.readline()
        time.sleep(0.1)
        children.press_ctrl_c(child)
        assert child.communicate(timeout=30)[0] == "stopped\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_is_an_error_and_what_was_written_can_be_saved(tmp_path, container):
    path = tmp_path / f"run.{container}"
    limit = 400_003 if container == "bendl" else 100_003  # a bundle keeps whole batches only
    script = f"""
        import resource
        resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
        try:
            with twodelta.open(path, "w", **options) as out:
                for i in range(10**6):
                    out.write(plan(i))
        except OSError as error:
            print(error.strerror)
    """
    with start(script, path) as child:
        assert child.stdout.read() == "File too large\n"
    saved = twodelta.repair(path, tmp_path / f"fixed.{container}")
    assert saved.n_samples > 5000
    assert chains.read(tmp_path / f"fixed.{container}") == expected(saved.n_samples).tolist()


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_forked_child_leaves_its_parents_writer_alone(tmp_path, container):
    path = tmp_path / f"run.{container}"
    script = """
        with twodelta.open(path, "w", **options) as out:
            out.write_many([plan(i) for i in range(20)])
            if os.fork() == 0:
                try:
                    out.write(plan(99))
                except ValueError as error:
                    sys.exit("own file" not in str(error))
                sys.exit(1)
            assert os.wait()[1] == 0
            out.write(plan(20))
    """
    assert run_to_its_end(script, path) == 0
    assert chains.read(path) == expected(21).tolist()


def test_the_references_killed_bundle_is_repaired_with_its_graph(peer, tmp_path):
    pytest.importorskip("networkx")
    script = """
        import binary_ensemble, networkx
        out = binary_ensemble.BendlEncoder(path)
        out.add_graph(networkx.path_graph(64), sort=None)
        out.add_metadata({"seed": 1})
        with out.ben_stream() as stream:
            for i in range(9000):
                stream.write(plan(i).tolist())
            os.kill(os.getpid(), 9)  # SIGKILL, or on Windows an exit status
    """
    assert run_to_its_end(script, tmp_path / "run.bendl") == (9 if sys.platform == "win32" else -9)
    saved = twodelta.repair(tmp_path / "run.bendl", tmp_path / "fixed.bendl")
    peer.BendlDecoder(tmp_path / "fixed.bendl").verify()
    assert saved.n_samples > 5000
    twodelta.open(tmp_path / "run.bendl", "a", recover=True).close()
    for name in "fixed.bendl", "run.bendl":
        with twodelta.open(tmp_path / name) as reader:
            assert (reader.metadata, len(reader.graph.edges)) == ({"seed": 1}, 63)
            assert np.array_equal(reader[:], expected(saved.n_samples))
