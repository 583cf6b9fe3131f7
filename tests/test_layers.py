"""What import-linter and ruff cannot see, since they read no Cython."""

import collections
import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "twodelta"
IMPORT = re.compile(r"^ *(?:from|c?import) twodelta\.(\w+)", re.M)
CLASS = re.compile(r"^(?:cdef )?class _?(\w+)", re.M)


def sources(*suffixes):
    """Each file's top-level part of the package, and its text."""
    for path in PACKAGE.rglob("*"):
        if path.suffix in suffixes:
            part = path.relative_to(PACKAGE).parts[0].partition(".")[0]
            yield part, path.read_text("utf-8")
    yield "_core", (ROOT / "twodelta_core.pyx").read_text("utf-8")


def depths():
    """How far down the layers of `make lint` each part lies."""
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    return {part: depth for depth, layer in enumerate(layers) for part in re.findall(r"\w+", layer)}


def test_compiled_modules_import_only_from_lower_layers():
    depth = depths()
    found = {
        (part, other)
        for part, text in sources(".pyx", ".pxd", ".pyi")
        for other in IMPORT.findall(text)
        if other != part
    }
    assert ("_frames", "_kernels") in found
    assert [(part, other) for part, other in found if depth[other] <= depth[part]] == []


def test_the_codecs_that_stand_apart_need_nothing_of_ours_but_errors_and_the_checksum():
    for part, text in sources(".py", ".pyx", ".pxd"):
        if part in ("integers", "bzip2"):
            assert set(IMPORT.findall(text)) <= {part, "errors", "_kernels"}


def test_each_class_has_a_name_of_its_own():
    names = [name for _, text in sources(".py", ".pyx") for name in CLASS.findall(text)]
    assert "Store" in names
    assert [name for name, count in collections.Counter(names).items() if count > 1] == []
