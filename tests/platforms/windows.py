"""Build twodelta for Windows with MinGW, and run the tests under Wine. Arguments go to pytest.

Needs Linux on x86-64, and Cython, NumPy and setuptools in the Python that runs it. All that it
fetches and builds is kept in build/windows, so a second run compiles only what has changed.
"""

import os
import runpy
import shutil
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORK = Path("build/windows")
PYTHON = WORK / "python"
PACKAGES = PYTHON / "Lib" / "site-packages"
MODULES = WORK / "modules"
FOR_WINE = Path("tests/platforms/wine")
VERSION = "3.11"

COMPILER = "x86_64-w64-mingw32-gcc"
WHERE_TO_GET = {
    "wine": "Debian's and Ubuntu's packages wine and wine64",
    COMPILER: "Debian's and Ubuntu's package gcc-mingw-w64-x86-64",
    "ccache": "Debian's and Ubuntu's package ccache",
    "micromamba": "conda-forge's package micromamba",
}
# MinGW does not align the stack for AVX, so the assembler has to use moves that do not need that.
FLAGS = ["-O2", "-ffp-contract=off", "-fwrapv", "-DMS_WIN64", "-Wa,-muse-unaligned-vector-move"]
# pip goes by this machine when it reads a requirement such as `colorama; os_name == "nt"`.
ONLY_ON_WINDOWS = ["colorama", "tzdata"]


def run(*command, env=None):
    status = subprocess.call(command, env=env)
    if status:
        sys.exit(f"This failed with status {status}: {' '.join(map(str, command))}")


def require_tools():
    missing = [tool for tool in WHERE_TO_GET if not shutil.which(tool)]
    if missing:
        lines = [f"{tool} is not installed. It is in {WHERE_TO_GET[tool]}." for tool in missing]
        sys.exit("\n".join(lines))


def requirements_of_tests():
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]

    def of_extra(name):
        for requirement in project["optional-dependencies"][name]:
            if requirement.startswith("twodelta["):
                for other in requirement.removeprefix("twodelta[").removesuffix("]").split(","):
                    yield from of_extra(other)
            else:
                yield requirement

    return sorted({*project["dependencies"], *of_extra("test"), *ONLY_ON_WINDOWS})


def install_python():
    """Windows' Python and the tests' packages, anew whenever the list of those has changed."""
    requirements = "\n".join(requirements_of_tests())
    installed = PYTHON / "requirements.txt"
    if installed.exists() and installed.read_text() == requirements:
        return
    print(f"Installing Python {VERSION} for Windows in {PYTHON}.", flush=True)
    shutil.rmtree(PYTHON, ignore_errors=True)
    conda = ["--platform=win-64", "--override-channels", "--channel=conda-forge"]
    prefix = f"--prefix={PYTHON.resolve()}"
    run("micromamba", "create", "--yes", "--quiet", prefix, *conda, f"python={VERSION}")
    # It puts pure Python packages in a second folder, `lib`, which Wine would take for `Lib`.
    shutil.rmtree(PYTHON / "lib", ignore_errors=True)
    wheels = ["--platform=win_amd64", f"--python-version={VERSION}", "--only-binary=:all:"]
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile"]
    run(*pip, *wheels, f"--target={PACKAGES}", *requirements.splitlines())
    installed.write_text(requirements)


def compile_module(extension):
    target = MODULES / f"{extension.name.replace('.', '/')}.pyd"
    inputs = [*extension.sources, *extension.depends, __file__]
    if target.exists() and target.stat().st_mtime > max(map(os.path.getmtime, inputs)):
        return
    print(f"Compiling {extension.name}.", flush=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    folders = ["src", PYTHON / "include", PACKAGES / "numpy" / "_core" / "include"]
    includes = [f"-I{folder}" for folder in folders]
    macros = [f"-D{name}={value}" for name, value in extension.define_macros]
    compiled = WORK / f"{extension.name}.o"
    run("ccache", COMPILER, *FLAGS, *includes, *macros, "-c", *extension.sources, "-o", compiled)
    library = PYTHON / f"python{VERSION.replace('.', '')}.dll"
    run(COMPILER, "-shared", "-static-libgcc", compiled, library, "-o", target)
    compiled.unlink()


def install_twodelta():
    extensions = runpy.run_path("setup.py")["extensions_in_c"](quiet=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_module, extensions))
    package = PACKAGES / "twodelta"
    shutil.rmtree(package, ignore_errors=True)
    not_in_a_wheel = shutil.ignore_patterns("__pycache__", "*.so", "*.pyx", "*.pxd", "*.h")
    shutil.copytree("src/twodelta", package, ignore=not_in_a_wheel)
    shutil.copytree(MODULES / "twodelta", package, dirs_exist_ok=True)


def as_wine_sees(path):
    return "Z:" + os.path.abspath(path).replace("/", "\\")


def wine_environment():
    env = os.environ | {
        "WINEPREFIX": os.path.abspath(WORK / "wine"),
        "WINEDEBUG": "-all",
        # NumPy needs Microsoft's C library, which comes with Python. Mono and Gecko are not needed.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml=",
        "WINEPATH": as_wine_sees(PYTHON / "Library" / "bin"),
        "PYTHONPYCACHEPREFIX": as_wine_sees(WORK / "bytecode"),
        "LC_ALL": "C.UTF-8",  # or Wine cannot name a file with a letter outside ASCII
    }
    # These would lead to Linux's modules, compile each import again, and make R a requirement.
    for name in "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "CI":
        env.pop(name, None)
    if "TWODELTA_DATA" in env:
        env["TWODELTA_DATA"] = as_wine_sees(env["TWODELTA_DATA"])
    return env


def prepare_wine():
    """Make up for the ways in which it is unlike Windows. None is of concern to twodelta."""
    shutil.copy2(FOR_WINE / "sitecustomize.py", PACKAGES)
    library = PYTHON / "Library" / "bin" / "bcryptprimitives.dll"
    if not library.exists():
        run("wine", "winecfg", "-v", "win10", env=wine_environment())
        run(COMPILER, "-shared", FOR_WINE / "bcryptprimitives.c", "-o", library)


def run_tests(arguments):
    pytest = ["wine", PYTHON / "python.exe", "-m", "pytest", "-o", f"cache_dir={WORK / 'pytest'}"]
    pytest.append("--timeout=1800")  # on Windows, a test that runs out of time ends the whole run
    # Through a pipe, since Python does not start under Wine if its output goes to a file.
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*pytest, *arguments], env=wine_environment(), **streams) as tests:
        while output := tests.stdout.read1():
            sys.stdout.buffer.write(output)
            sys.stdout.buffer.flush()
    return tests.returncode


def main():
    os.chdir(ROOT)
    require_tools()
    install_python()
    prepare_wine()
    install_twodelta()
    sys.exit(run_tests(sys.argv[1:]))


if __name__ == "__main__":
    main()
