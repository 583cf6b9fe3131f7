"""The command as a process: pipes, signals and terminals."""

import os
import select
import signal
import subprocess
import sys
import time

import chains
import children
import numpy as np
import pytest

import twodelta

COMMAND = [sys.executable, "-m", "twodelta"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


@pytest.fixture
def endless(tmp_path):
    """A small file of more plans than any test has time to print."""
    with twodelta.open(tmp_path / "long.ben", "w") as out:
        out.write(np.arange(5000) % 7)
        out.repeat(10**8)
    return tmp_path / "long.ben"


def test_the_version_is_the_packages():
    assert twodelta.__version__.encode() in subprocess.check_output([*COMMAND, "--version"])


@pytest.mark.parametrize(
    ("arguments", "status"), [("info missing.ben", 1), ("info .", 1), ("info", 2), ("nothing", 2)]
)
def test_a_failure_is_one_line(run, arguments, status):
    done = run(*arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (status, b"", 1)


@pytest.mark.parametrize("kind", [TypeError, ValueError, AttributeError])
def test_a_bug_is_not_called_bad_usage(run, monkeypatch, tmp_path, kind):
    def fail(descriptor):
        raise kind("deep inside")

    twodelta.save(tmp_path / "a.ben", [[1, 2]])
    monkeypatch.setattr(os, "fsync", fail)
    done = run("convert", "a.ben", "b.bendl")
    assert done.status == 70
    assert f"{kind.__name__}: deep inside\ntwodelta: internal error" in done.err
    assert os.listdir(tmp_path) == ["a.ben"]


@pytest.mark.parametrize(
    "arguments",
    [
        "convert a.ben b.txt",
        "convert a.ben b.ben --variant other",
        "convert a.ben b.ben --level 3",
        "convert a.ben b.bendl --reorder rcm",
        "convert a.ben b.ben --node-order sorted",
        "repair a.ben a.ben",
        "score a.ben -s cut-edges",
        "score a.ben -s cut-edges --workers 0",
        "score a.ben -s cut-edges --select ::-1",
        "score - -s cut-edges --scheduler unused",
    ],
)
def test_an_option_that_the_library_refuses_is_bad_usage(run, tmp_path, arguments):
    twodelta.save(tmp_path / "a.ben", [[1, 2]])
    done = run(*arguments.split())
    assert (done.status, done.err.count("\n")) == (2, 1)


def test_commands_join_up_through_pipes():
    data = chains.encoded(chains.chain(), container="xben")
    made = subprocess.check_output([*COMMAND, "bundle", "create", "-", "-"], input=data)
    assert chains.read(made) == chains.chain().tolist()


def test_a_closed_pipe_is_quiet(endless):
    with children.started([*COMMAND, "get", endless, ":"], **PIPES) as child:
        assert child.stdout.read(6) == b"[0,1,2"
        child.stdout.close()
        assert (child.wait(), child.stderr.read()) == (0, b"")


def interrupted(arguments, is_ready, **streams):
    with children.started([*COMMAND, *arguments], **streams) as child:
        while not is_ready():
            assert child.poll() is None
            time.sleep(0.01)
        children.press_ctrl_c(child)
        return child.communicate()[1], child.returncode


def test_ctrl_c_leaves_the_target_as_it_was(endless, tmp_path):
    (target := tmp_path / "a.xben").write_bytes(b"old")
    arguments = ["convert", endless, target, "--variant", "standard", "--force"]
    done = interrupted(arguments, lambda: list(tmp_path.glob(".*.part")), **PIPES)
    assert done == (b"twodelta: interrupted.\n", 130)
    assert (sorted(tmp_path.iterdir()), target.read_bytes()) == ([target, endless], b"old")


@posix_only
def test_long_work_shows_a_progress_bar_on_a_terminal(tmp_path):
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    twodelta.save(
        tmp_path / "noise.ben", np.random.default_rng(0).integers(0, 9, (5000, 2000), "u2")
    )
    arguments = ["convert", tmp_path / "noise.ben", tmp_path / "a.xben"]
    shown = bytearray()

    def has_shown():
        if select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 999))
        return b"/s" in shown

    interrupted(arguments, has_shown, stderr=theirs)
    os.close(ours)
    os.close(theirs)
    assert b"%|" in shown


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("target", ["b.jsonl", "b.jsonl.bz2", "-"])
def test_other_signals_are_tidied_up_after_as_ctrl_c_is(endless, tmp_path, name, target):
    number = getattr(signal, name)
    command = [*COMMAND, "convert", endless, target]
    options = {"cwd": tmp_path, "preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with children.started(command, **options, **PIPES) as child:
        if target == "-":
            child.stdout.read(1)  # and no more, so that the pipe fills
        while target != "-" and len(os.listdir(tmp_path)) == 1:
            time.sleep(0.01)
        child.send_signal(number)
        assert child.wait(30) == 128 + number
        assert child.stderr.read() == f"twodelta: stopped by {name}.\n".encode()
    assert os.listdir(tmp_path) == ["long.ben"]


@posix_only
def test_a_hangup_is_ignored_under_nohup(tmp_path):
    options = {"cwd": tmp_path, "preexec_fn": lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN)}
    command = [*COMMAND, "convert", "-", "a.ben"]
    with children.started(command, stdin=subprocess.PIPE, **options) as child:
        child.stdin.write(b"[1,2]\n" * 100_000)
        child.stdin.flush()
        child.send_signal(signal.SIGHUP)
        child.stdin.close()
        assert child.wait(30) == 0
    assert twodelta.verify(tmp_path / "a.ben").n_samples == 100_000


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM" if os.name == "posix" else "SIGBREAK"])
@pytest.mark.parametrize("swallower", ["Finalizer", "bare_except"])
def test_a_signal_whose_exception_is_swallowed_still_stops_the_command(
    endless, tmp_path, name, swallower
):
    script = f"""
import runpy, signal
from twodelta._formats.ensemble import Ensemble

class Finalizer:
    def __del__(self):
        signal.raise_signal(signal.{name})

def bare_except():
    try:
        signal.raise_signal(signal.{name})
    except:
        return True

signal.signal(signal.SIGINT, signal.default_int_handler)
rows = Ensemble.rows
Ensemble.rows = lambda *arguments, **options: {swallower}() and rows(*arguments, **options)
runpy.run_module("twodelta", run_name="__main__")
"""
    command = [sys.executable, "-c", script, "convert", endless, "b.jsonl.gz"]
    with children.started(command, cwd=tmp_path, **PIPES) as child:
        assert child.wait(30) == 128 + getattr(signal, name)
        assert child.stderr.read().count(b"\n") == 1
    assert os.listdir(tmp_path) == ["long.ben"]


@pytest.mark.parametrize("words", ["info a.ben", "get a.ben 0", "verify a.ben", "convert a.ben -"])
def test_a_command_that_scores_nothing_does_not_import_scoring(tmp_path, words):
    twodelta.save(tmp_path / "a.ben", [[1, 2]])
    code = "import sys; from twodelta._cli import main; main(); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code, *words.split()], cwd=tmp_path)
    assert b"twodelta._store" in printed
    assert b"twodelta.scores" not in printed
