"""The suite's own rules: no skips for missing tools under CI, and no child left running."""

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


def outcome(folder, code, ci):
    shutil.copy(Path(__file__).with_name("conftest.py"), folder)
    (folder / "test_it.py").write_text(f"import pytest\n{code}\n")
    env = os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q"]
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


def test_a_failure_does_not_wait_for_an_endless_child():
    command = [sys.executable, "-c", "while True: pass"]
    with pytest.raises(ZeroDivisionError), children.started(command) as child:
        raise ZeroDivisionError
    assert child.returncode is not None
