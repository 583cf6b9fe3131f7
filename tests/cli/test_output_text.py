"""Names in any script, on their way to a pipe or a file."""

import os
import subprocess
import sys

import numpy as np
import pytest

import twodelta

NAME = "Doña Ana 東"
# Windows gets UTF-8 whatever its code page. Elsewhere the locale's encoding stands.
PRINTED = NAME.encode() if sys.platform == "win32" else b"Do\xf1a Ana \\u6771"


def run_in_code_page(folder, *arguments):
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    command = [sys.executable, "-m", "twodelta", *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True)


@pytest.mark.parametrize("command", ["verify", "info", "bundle list"])
def test_a_name_outside_the_code_page_is_printed(tmp_path, command):
    with twodelta.open(tmp_path / f"{NAME}.bendl", "w", assets={NAME: b""}) as out:
        out.write([1, 2])
    done = run_in_code_page(tmp_path, *command.split(), f"{NAME}.bendl")
    assert (done.returncode, done.stderr) == (0, b"")
    assert PRINTED in done.stdout
    assert b"\r" not in done.stdout


def test_so_is_one_in_a_message(tmp_path):
    done = run_in_code_page(tmp_path, "info", NAME)
    assert done.stderr == b"twodelta: " + PRINTED + b": No such file or directory.\n"


def test_bytes_pass_through_the_standard_streams_unchanged():
    plans = np.random.default_rng(0).integers(0, 65536, (2, 1000)).tolist()
    text = "".join(f"{plan}\n" for plan in plans).encode()
    command = [sys.executable, "-m", "twodelta"]
    stored = subprocess.check_output([*command, "convert", "-", "-", "--to", "ben"], input=text)
    assert set(b"\r\n\x1a") <= set(stored)  # which text mode would change, or stop at
    printed = subprocess.check_output([*command, "get", "-", ":"], input=stored)
    assert printed == text.replace(b" ", b"")
