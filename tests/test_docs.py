"""The manual is whole, and what it names exists. tests/cli runs its examples."""

import re
import runpy
import tomllib

import pytest
from manual import PAGES, ROOT, examples_in, text_of

from twodelta import scores

SURFACE = (ROOT / "tests" / "public_surface.txt").read_text("utf-8").splitlines()
MODULE = r"twodelta(?:\.(?:bzip2|gerrychain|integers|plots|scores))?"


def anchors(path):
    prose = re.sub(r"```.*?```", "", path.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_site_and_the_readme_list_every_page():
    pages = PAGES.keys() - {"README", "CHANGELOG"}
    assert set(re.findall(r"([\w-]+)\.md$", (ROOT / "mkdocs.yml").read_text(), re.M)) == pages
    assert set(re.findall(r"^\| \[.*?\]\(docs/(.*?)\.md\)", text_of("README"), re.M)) == pages


def test_the_files_that_the_architecture_names_exist():
    files = {path.as_posix() for path in (ROOT / "src").rglob("*")}
    files |= {path.as_posix() for path in [*ROOT.glob("*"), *(ROOT / "tests").rglob("*")]}
    named = re.findall(r"`(\w[\w/]*(?:/|\.(?:py|pyx|pxd|h|txt|toml)))`", text_of("architecture"))
    assert len(named) > 50
    for name in named:
        assert any(path.endswith("/" + name.removesuffix("/")) for path in files), name


def test_every_public_name_is_in_the_reference():
    """A class brings its members with it, and a name that is in two modules has one entry."""
    lines = [line for line in SURFACE if not line.startswith("$")]
    lines = [line.replace(".errors.", ".").replace(".scores.score(", ".score(") for line in lines]
    public = {re.match(rf"{MODULE}\.\w+", line)[0] for line in lines}
    entries = set(re.findall(r"^::: (.*)", text_of("api"), re.MULTILINE))
    assert public - entries == set()


def test_every_command_is_in_the_reference():
    """A command brings its flags with it. Each line ends in one argument, or in one flag."""
    lines = [line.removeprefix("$ ") for line in SURFACE if line.startswith("$")]
    commands = {line.split(" -")[0] if " -" in line else line.rsplit(" ", 1)[0] for line in lines}
    assert commands == set(re.findall(r"<!-- help: (.*) -->", text_of("command-line")))


def test_the_table_of_options_is_up_to_date():
    pytest.importorskip("gerrychain")
    pytest.importorskip("matplotlib")
    page = runpy.run_path(str(ROOT / "docs" / "building" / "options.py"))["page"]
    assert text_of("options") == page(), "Make it again with: python docs/building/options.py"


def test_every_score_has_its_formula_under_its_true_signature():
    classes = [getattr(scores, name) for name in scores.__all__]
    built_in = {
        each.__name__ for each in classes if isinstance(each, type) and scores.Score in each.__mro__
    } - {"Score", "OfPlans", "OfTallies"}
    shown = dict(re.findall(r"^\| `(\w+)(\(.*?\))` \|", text_of("scores"), re.MULTILINE))
    assert shown.keys() == built_in
    for name, signature in shown.items():
        assert f"twodelta.scores.{name}{signature}".replace('"', "'") in SURFACE


@pytest.mark.parametrize("page", PAGES)
def test_the_extras_and_make_targets_in_examples_exist(page):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    code = "".join(code for _, code in examples_in(text_of(page)))
    for extras in re.findall(r"pip install .*\[(.*)\]", code):
        assert set(extras.split(",")) <= project["optional-dependencies"].keys()
    assert set(re.findall(r"^make ([\w-]+)", code, re.MULTILINE)) <= set(targets)


@pytest.mark.parametrize("page", ["README", "performance"])
def test_the_figures_are_those_of_the_benchmarks_results(page):
    written = runpy.run_path(str(ROOT / "benchmarks" / "figures.py"))
    figures = written["Figures"](written["RESULTS"].read_text("utf-8"))
    assert "<!-- figures: " in text_of(page)
    assert figures.filled(text_of(page)) == text_of(page), "Run: python benchmarks/figures.py"
