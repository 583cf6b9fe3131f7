"""The Python and the commands of the pages on scoring, on the example's own runs."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    for package in "gerrychain", "matplotlib", "arviz_stats", "distributed", "pyarrow":
        pytest.importorskip(package)
    folder, script = tmp_path_factory.mktemp("example"), ROOT / "examples" / "outliers.py"
    arguments = ["--steps", "50", "--output", str(folder)]
    done = CliRunner().invoke(
        runpy.run_path(str(script))["main"], arguments, catch_exceptions=False
    )
    assert "Packed percentile" in done.output
    return folder


def test_the_example_makes_the_pictures_of_the_docs(example):
    shown = re.findall(r"\(images/(.*?)\)", (ROOT / "docs" / "outliers.md").read_text("utf-8"))
    assert sorted(shown) == sorted(path.name for path in example.glob("*.png"))
    assert all((ROOT / "docs" / "images" / name).is_file() for name in shown)


@pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")
@pytest.mark.parametrize("page", ["scores", "tables", "plots", "outliers", "clusters"])
def test_the_page_runs(run, example, page):
    for bundle in example.glob("*.bendl"):
        shutil.copy(bundle, ".")
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8").replace("500", "5")  # the burn-in
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), names := {})
    assert names["table"].n_samples >= 50
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        assert run(*shlex.split(line)[1:]).status == 0, line
