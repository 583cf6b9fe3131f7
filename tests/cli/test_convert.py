import contextlib
import ctypes
import errno
import gzip
import json
import os
import re
import signal
import subprocess
import sys

import children
import numpy as np
import pytest
from chains import chain, encoded, path_graph, read, write

import twodelta

COMMAND = [sys.executable, "-m", "twodelta", "convert"]
NOT_FOUND = ctypes.FormatError(errno.ENOENT).rstrip(".") if os.name == "nt" else "No such file"
PLANS = chain()


@pytest.fixture
def run(tmp_path):
    def run(arguments, data=b""):
        command = [*COMMAND, *arguments.split()]
        return subprocess.run(command, input=data, capture_output=True, cwd=tmp_path)

    return run


def test_pipes_work_on_either_side(run):
    text = run("- -", encoded(PLANS, container="xben")).stdout
    assert [json.loads(line)["assignment"] for line in text.splitlines()] == PLANS.tolist()
    done = run("- - --to bendl --select -100::-3", gzip.compress(text))
    assert (done.stderr, read(done.stdout)) == (b"", PLANS[-100::-3].tolist())


def test_options_reach_the_target(run, tmp_path):
    write(tmp_path / "a.ben", PLANS)
    (tmp_path / "g.json").write_text(json.dumps(path_graph()))
    (tmp_path / "m.json").write_text('{"seed": 1}')
    options = "--graph g.json --metadata m.json --stream xben --level 1 --variant mkvchain"
    done = run(f"a.ben a.ben b.bendl {options} --relabel first-seen --reorder id")
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    with twodelta.open(tmp_path / "b.bendl") as plans:
        assert (len(plans), plans.variant, plans.metadata) == (600, "mkvchain", {"seed": 1})
        assert list(plans.graph.ids) == sorted(plans.graph.ids)
        assert np.all(plans[:][:, 0] == 1)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("- old.ben", 1, b"--force"),
        ("- old.ben --force", 1, b"Line 2 of"),
        ("missing.ben old.ben -f", 1, NOT_FOUND.encode()),
        ("- new.dat", 2, b"--to"),
        ("- - new.ben", 2, b"only one"),
    ],
)
def test_a_failure_is_one_line_and_changes_nothing(run, tmp_path, arguments, status, message):
    (tmp_path / "old.ben").write_bytes(b"old")
    done = run(arguments, b"[1]\n[1,2]\n")
    assert (done.returncode, done.stderr.count(b"\n")) == (status, 1)
    assert message in done.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_closed_pipe_is_quiet(tmp_path):
    source = write(tmp_path / "a.ben", np.tile(PLANS, (20, 1)))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with children.started([*COMMAND, source, "-"], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_an_interrupt_leaves_no_target(tmp_path):
    with children.started(
        [*COMMAND, "-", tmp_path / "a.bendl"],
        stdin=subprocess.PIPE,
    ) as process:
        process.stdin.write(b"[1,2]\n" * 10**6)  # more than a pipe holds, so the work has begun
        process.stdin.flush()
        children.press_ctrl_c(process)
        # On Windows, Ctrl-C does not end a wait for a pipe.
        while sys.platform == "win32" and process.poll() is None:
            with contextlib.suppress(OSError):
                os.write(process.stdin.fileno(), b"[1,2]\n")
        assert process.wait() == 130
    assert os.listdir(tmp_path) == []


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
@pytest.mark.parametrize("target", ["b.xben --variant standard", "b.jsonl.xz"])
def test_progress_shows_and_an_interrupt_stops_where_few_bytes_are_many_plans(tmp_path, target):
    import termios

    with twodelta.open(tmp_path / "a.ben", "w", variant="mkvchain") as out:
        out.write(PLANS[0])
        out.repeat(10**9)
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    with children.started(
        [*COMMAND, "a.ben", *target.split()],
        cwd=tmp_path,
        stderr=terminal,
    ) as process:
        os.close(terminal)
        shown = b""
        while not re.search(rb"[1-9][\d,]* samples written", shown):
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    os.close(screen)
    assert os.listdir(tmp_path) == ["a.ben"]
