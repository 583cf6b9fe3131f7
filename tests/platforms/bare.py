"""Test a wheel as cibuildwheel does: bare.py WHEEL SDIST [arguments for pytest]

The environment is new, and has only the wheel and its `test-requires`. The tests are the sdist's,
and start in an empty folder.
"""

import os
import shlex
import subprocess
import sys
import tarfile
import tempfile
import tomllib
import venv
from pathlib import Path


def run_tests(work, wheel, sdist, *arguments):
    with tarfile.open(sdist) as archive:
        archive.extractall(work / "sdist", filter="data")
    [package] = (work / "sdist").iterdir()
    project = tomllib.loads((package / "pyproject.toml").read_text(encoding="utf-8"))
    settings = project["tool"]["cibuildwheel"]

    programs = work / "venv" / "bin"
    env = os.environ | settings["test-environment"]
    env["PATH"] = f"{programs}{os.pathsep}{env['PATH']}"
    # The first would bring in other packages. With the second, each child would compile anew.
    for name in "PYTHONPATH", "PYTHONDONTWRITEBYTECODE":
        env.pop(name, None)

    venv.create(programs.parent, symlinks=True)
    install = [sys.executable, "-m", "pip", "--python", programs / "python", "install", "--quiet"]
    subprocess.run(
        [*install, "--no-compile", wheel, *settings["test-requires"]], env=env, check=True
    )

    command = [word.format(package=package) for word in shlex.split(settings["test-command"])]
    (work / "empty").mkdir()
    return subprocess.call([*command, *arguments], cwd=work / "empty", env=env)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as work:
        sys.exit(run_tests(Path(work), *sys.argv[1:]))
