"""The suite's own rules: what CI may skip or leave out, and no child left running."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import children
import pytest

LACKING = {
    "a package, for a module": "pytest.importorskip('no_such_package')",
    "a package, for a test": "def test(): pytest.importorskip('no_such_package')",
    "a program": "@pytest.mark.skipif(True, reason='x is not installed')\ndef test(): pass",
}


def outcome(folder, code, ci, *arguments):
    for name in "conftest.py", "settled.py":
        shutil.copy(Path(__file__).with_name(name), folder)
    (folder / "test_it.py").write_text(f"import pytest\n{code}\n")
    env = os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("what", LACKING)
def test_a_skip_for_something_missing_fails_under_ci(tmp_path, what):
    done = outcome(tmp_path, LACKING[what], ci="true")
    assert done.returncode != 0
    assert "CI may not skip this test" in done.stdout


@pytest.mark.parametrize(
    ("code", "ci"),
    [(LACKING["a program"], ""), ("def test(): pytest.skip('needs POSIX signals')", "true")],
)
def test_other_skips_stay_skips(tmp_path, code, ci):
    done = outcome(tmp_path, code, ci)
    assert done.returncode == 0
    assert "1 skipped" in done.stdout


SETTLED_OR_NOT = """
import subprocess, sys
def test_settled(): import colorsys
def test_skips(): pytest.skip()
def test_forgets_to_skip(): import no_such_package
def test_does_without():
    try: import no_such_package
    except ImportError: pass
def test_starts_a_process(): subprocess.run([sys.executable, "-V"])
def test_settled_too(): pass
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_second_run_leaves_out_only_what_more_packages_cannot_change(tmp_path, workers):
    (tmp_path / "list").write_text("test_it.py::test_skips\n")  # from an earlier run
    options = ["-p", "xdist", "-n", workers, "-p", "settled"]
    first = outcome(tmp_path, SETTLED_OR_NOT, "", *options, "--note-settled=list")
    assert "1 failed, 4 passed, 1 skipped" in first.stdout
    second = outcome(tmp_path, SETTLED_OR_NOT, "", *options, "--skip-settled=list", "--co")
    left = {line.split("::test_")[1] for line in second.stdout.splitlines() if "::test_" in line}
    assert left == {"skips", "forgets_to_skip", "does_without", "starts_a_process"}


def test_a_failure_does_not_wait_for_an_endless_child():
    command = [sys.executable, "-c", "while True: pass"]
    with pytest.raises(ZeroDivisionError), children.started(command) as child:
        raise ZeroDivisionError
    assert child.returncode is not None
