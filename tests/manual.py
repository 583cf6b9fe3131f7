"""The README, the changelog and the pages of the manual."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
_FILES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
PAGES = {page.stem: page for page in _FILES}


def text_of(page):
    return PAGES[page].read_text("utf-8")


def examples_in(text):
    """The language and the code of each fenced block, but for those that are plain text."""
    blocks = re.findall(r"^ *```(\w*)\n(.*?)^ *```", text, re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in blocks if language != "text"]
