import os
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def run_on_arm(tmp_path):
    """Builds a C file of this folder for aarch64, runs it under qemu, and gives its words."""
    if not (shutil.which("aarch64-linux-gnu-gcc") and shutil.which("qemu-aarch64")):
        pytest.skip("aarch64-linux-gnu-gcc or qemu-aarch64 is not installed")

    def run(name):
        env, program = {"PATH": os.environ["PATH"]}, tmp_path / "program"
        flags = ["-O2", "-static", "-Wall", "-Wextra", "-Werror", f"-I{HERE.parents[1] / 'src'}"]
        compiler = ["aarch64-linux-gnu-gcc", *flags, HERE / name, "-o", program]
        subprocess.run(compiler, check=True, env=env)
        return subprocess.check_output(["qemu-aarch64", program], env=env, text=True).split()

    return run
