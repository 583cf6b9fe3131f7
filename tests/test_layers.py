"""Imports point one way."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src" / "twodelta"

# Each part may import only from earlier rows, and from itself.
LAYERS = [
    "errors _crc32c _extras _kernels _turns __version__",
    "_core _memory _warn bzip2 integers",
    "_cursor _labels _files",
    "_containers _steps",
    "_encoder _graph",
    "_reader _settings _reshape",
    "_writer",
    "_open _copying _verify _partitions",
    "_formats _repair _bundling gerrychain",
    "_convert",
    "scores",
    "plots",
    "_cli",
    "__init__ __main__",
]
HEIGHT = {part: height for height, layer in enumerate(LAYERS) for part in layer.split()}
IMPORT = re.compile(r"^ *(?:from|c?import) twodelta(?:\.(\w+)| c?import (\([^)]*\)|.*))", re.M)


def imports():
    """(part, the part that it imports) for every import of ours, even inside a function."""
    for path in PACKAGE.rglob("*"):
        if path.suffix in (".py", ".pyi", ".pyx", ".pxd"):
            part = path.relative_to(PACKAGE).parts[0].partition(".")[0]
            for dotted, listed in IMPORT.findall(path.read_text(encoding="utf-8")):
                yield from ((part, each) for each in re.findall(r"\w+", dotted or listed))


def test_no_part_imports_from_its_own_layer_or_a_later_one():
    found = {(part, other) for part, other in imports() if part != other}
    assert ("_writer", "_encoder") in found
    assert {(part, other) for part, other in found if HEIGHT[other] >= HEIGHT[part]} == set()


@pytest.mark.parametrize("codec", ["integers", "bzip2"])
def test_a_codec_needs_nothing_of_ours_but_the_errors_and_the_checksum(codec):
    assert {other for part, other in imports() if part == codec} - {"errors", "_crc32c"} == {codec}
