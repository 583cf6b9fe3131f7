"""Wildcards that the shell has left to the command, as on Windows."""

import os
import subprocess
import sys

import chains
import pytest

import twodelta
from twodelta._cli import arguments

PLANS = {"a.bendl": [1, 1, 2], "B.bendl": [1, 2, 2], "c[1].bendl": [2, 1, 1], "c1.bendl": [3, 3, 1]}


@pytest.fixture(autouse=True)
def _runs(tmp_path, monkeypatch):
    if sys.platform != "win32":
        monkeypatch.setattr(arguments, "_SHELL_EXPANDS_WILDCARDS", False)
    (folder := tmp_path / "runs [old]").mkdir()
    for name in reversed(PLANS):
        twodelta.save(folder / name, [PLANS[name]], graph=chains.path_graph(3))
    (folder / ".a.bendl").write_bytes(b"hidden")


def in_folder(name):
    return os.path.join("runs [old]", name)


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        (["*.bendl"], ["a.bendl", "B.bendl", "c1.bendl", "c[1].bendl"]),
        (["c1.bendl", "?.bendl"], ["c1.bendl", "a.bendl", "B.bendl"]),
        (["c[1].bendl"], ["c[1].bendl"]),
        (["c[1].*"], ["c[1].bendl"]),
    ],
)
def test_matches_are_joined_in_the_order_of_their_names(run, tmp_path, patterns, names):
    assert run("convert", *map(in_folder, patterns), "all.bendl").status == 0
    assert chains.read(tmp_path / "all.bendl") == [PLANS[name] for name in names]


def test_verify_and_score_take_them_too(run, tmp_path):
    assert run("verify", tmp_path / "r*" / "*").out.count(b": OK") == 4
    done = run("score", in_folder("?.bendl"), "-s", "cut-edges")
    assert done.out.splitlines()[1:] == [b"0,0,1", b"1,0,1"]


@pytest.mark.parametrize(
    "command",
    [
        "info {}",
        "get {} 0",
        "repair {} fixed.bendl",
        "bundle list {}",
        "bundle extract {} graph.json",
        "bundle add {} r*/.a*",
    ],
)
def test_an_argument_for_one_file_takes_one_match_and_no_more(run, command):
    assert run(*command.format("r*/a*").split()).status == 0
    done = run(*command.format("r*/?.bendl").split())
    assert (done.status, done.out) == (2, b"")
    assert "r*/?.bendl matches 2 files" in done.err


def test_a_pattern_that_matches_nothing_is_not_passed_over(run, tmp_path):
    done = run("convert", in_folder("a*"), "none*.ben", "all.bendl")
    assert (done.status, done.err) == (1, "twodelta: No file matches none*.ben.\n")
    assert not (tmp_path / "all.bendl").exists()


def test_what_is_not_a_file_is_left_alone(run):
    assert (
        run("bundle", "add", in_folder("a.bendl"), in_folder("B.bendl"), "--name", "*").status == 0
    )
    assert run("bundle", "extract", in_folder("a.bendl"), "*").out.startswith(b"BENDL")
    done = run("score", in_folder("a.bendl"), "-s", "r*=cut-edges")
    assert done.out == b"sample,r*\n0,1\n"


@pytest.mark.skipif(sys.platform != "win32", reason="is about Windows")
def test_the_question_mark_of_a_long_path_is_no_wildcard(run, tmp_path):
    folder = "\\\\?\\" + str(tmp_path / "runs [old]")
    assert run("verify", f"{folder}\\a.bendl", f"{folder}\\c*").out.count(b": OK") == 3


@pytest.mark.skipif(sys.platform == "win32", reason="needs a name with a star")
def test_a_name_from_a_posix_shell_is_taken_as_it_is(tmp_path):
    twodelta.save(tmp_path / "*.ben", [[1, 2]])
    twodelta.save(tmp_path / "other.ben", [[2, 1]])
    command = [sys.executable, "-m", "twodelta", "get", tmp_path / "*.ben", "0"]
    assert subprocess.check_output(command) == b"[1,2]\n"
