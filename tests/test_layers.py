"""Imports point one way."""

import re
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src" / "twodelta"

IMPORT = re.compile(r"^ *(?:from|c?import) twodelta(?:\.(\w+)| c?import (\([^)]*\)|.*))", re.M)


def imports():
    """(part, the part that it imports) for every import of ours, even inside a function."""
    for path in PACKAGE.rglob("*"):
        if path.suffix in (".py", ".pyi", ".pyx", ".pxd"):
            part = path.relative_to(PACKAGE).parts[0].partition(".")[0]
            for dotted, listed in IMPORT.findall(path.read_text(encoding="utf-8")):
                yield from ((part, each) for each in re.findall(r"\w+", dotted or listed))


@pytest.mark.parametrize("codec", ["integers", "bzip2"])
def test_a_codec_needs_nothing_of_ours_but_the_errors_and_the_checksum(codec):
    assert {other for part, other in imports() if part == codec} - {"errors", "_crc32c"} == {codec}
