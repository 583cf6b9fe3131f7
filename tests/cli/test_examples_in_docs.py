"""Every example in the README and the manual runs, in the order of its page."""

import hashlib
import os
import re
import runpy
import shlex
import shutil
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from manual import PAGES, ROOT, examples_in, text_of
from samplers_files import FILES, GRAPH, IN_R, PLANS

import twodelta

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

# Pages that need only these packages, and any files that these fixtures leave.
PLAIN_PAGES = {
    "bzip2": ([], None),
    "command-line": ([], "demo_files"),
    "crashes": ([], None),
    "development": ([], None),
    "format": ([], None),
    "gerrychain": (["gerrychain"], None),
    "install": ([], None),
    "integers": ([], None),
    "meaning": ([], None),
    "performance": ([], None),
    "plans": ([], None),
    "plots": ([], "tutorial_files"),
    "samplers": ([], None),
    "scoring": ([], "tutorial_files"),
    "shapes": ([], "demo_files"),
    "tables": ([], "tutorial_files"),
    "units": ([], None),
}

# Commands that install, build or start servers. tests/test_docs.py checks what they name.
OTHER_COMMANDS = "pip ", "make ", "pytest ", "python setup.py ", "scheduler=", "dask ", "srun "


def test_every_page_with_examples_has_a_test():
    with_own_test = re.findall(r'run_page\(\s*"(.+?)"', Path(__file__).read_text("utf-8"))
    with_examples = {page for page in PAGES if examples_in(text_of(page))}
    assert with_examples == {*PLAIN_PAGES, *with_own_test}


@pytest.fixture
def run_page(run):
    """Runs a page after making `changes` to its text, and gives the names that it defined."""

    def run_commands(code):
        for line in code.replace("\\\n", "").splitlines():
            words = shlex.split(line, comments=True)
            if words and not line.startswith(OTHER_COMMANDS):
                assert words[0] == "twodelta", line
                done = run(*words[1:])
                assert done.status == 0, (line, done.err)

    def run_page(page, changes=None, run_r=None):
        text, names = text_of(page), {}
        for old, new in (changes or {}).items():
            assert old in text
            text = text.replace(old, new)
        for language, code in examples_in(text):
            if language == "python":
                exec(code, names)
            elif language == "r":
                run_r(code)
            else:
                assert language in ("sh", "bash")
                run_commands(code)
        return names

    return run_page


def require(*packages):
    for package in packages:
        pytest.importorskip(package)


def files_of(script, steps, tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    main = runpy.run_path(str(ROOT / "examples" / script))["main"]
    arguments = ["--steps", str(steps), "--output", str(folder)]
    assert CliRunner().invoke(main, arguments, catch_exceptions=False).exit_code == 0
    return folder


@pytest.fixture(scope="module")
def tutorial_files(tmp_path_factory):
    require("gerrychain", "matplotlib", "pyarrow")
    return files_of("outliers.py", 50, tmp_path_factory)


@pytest.fixture(scope="module")
def demo_files(tmp_path_factory):
    require("gerrychain", "matplotlib", "geopandas")
    return files_of("demo.py", 12, tmp_path_factory)


def pictures_shown_by(page):
    return sorted(re.findall(r"images/(.*?)\)", text_of(page)))


def pictures_made():
    return sorted(path.name for path in Path().glob("*.png"))


@pytest.mark.parametrize("page", PLAIN_PAGES)
def test_a_page_runs(run_page, request, page):
    packages, fixture = PLAIN_PAGES[page]
    require(*packages)
    if fixture:
        ignore = shutil.ignore_patterns("scores.parquet")  # which a page writes itself
        shutil.copytree(request.getfixturevalue(fixture), ".", ignore=ignore, dirs_exist_ok=True)
    names = run_page(page)
    if fixture == "tutorial_files":
        assert names["table"].n_samples >= 50


def test_the_readme_draws_its_picture(run_page):
    require("gerrychain", "matplotlib")
    names = run_page("README", {"total_steps=2000": "total_steps=20"})
    assert names["table"]["D share"].shape == (20, 5)
    assert pictures_made() == pictures_shown_by("README")


def test_the_tutorial_makes_the_same_report_as_its_script(run_page, tutorial_files):
    import parcels

    columns = {"TOTPOP": 100, "D": np.arange(36), "R": 18, "CD": np.arange(36) // 12 + 1}
    parcels.frame_of(parcels.squares(6, 6), **columns).to_file("precincts.shp")
    run_page("tutorial", {"steps = 5000": "steps = 50", "burn_in = 500": "burn_in = 5"})
    assert twodelta.load("state.bendl").shape == (50, 36)
    assert pictures_made() == pictures_shown_by("tutorial")
    charts = sorted(path.name for path in tutorial_files.glob("*.png"))
    assert charts == [name for name in pictures_made() if name != "packed.png"]
    assert Path("comparisons.md").read_bytes() == (tutorial_files / "comparisons.md").read_bytes()
    assert len(twodelta.load("ensemble.tda")) == 90


def test_other_programs_read_what_is_handed_over(run_page, tutorial_files, run_r):
    require("duckdb", "polars")
    warnings.filterwarnings("ignore", "Left behind")
    shutil.copytree(tutorial_files, ".", dirs_exist_ok=True)
    Path("scores.parquet").unlink()
    in_r = []
    names = run_page("handing-over", run_r=in_r.append)
    plans, table = twodelta.load("plans.tda"), names["table"]
    graph = twodelta.Graph.load("plans.tda")
    assert twodelta.verify("plans.parquet", digest=True).sha256 == hashlib.sha256(plans).hexdigest()
    assert names["sizes"] == [
        (sample, *pair)
        for sample, plan in enumerate(plans[:50])
        for pair in zip(*np.unique(plan, return_counts=True), strict=True)
    ]
    assert twodelta.load("plans.parquet", graph=graph).tolist() == plans.tolist()
    assert names["matrix"].tolist() == plans.tolist()
    assert names["ids"].to_list() == list(map(str, graph.ids))
    seats = (table["share"] > 0.5).sum(axis=1).tolist()
    packed = (table.references["Packed"]["share"] > 0.5).sum()
    assert [row[-1] for row in names["seats"]] == [packed, *seats]
    if "TWODELTA_R_ARROW" not in os.environ:
        pytest.skip("TWODELTA_R_ARROW is not set")
    printed = run_r(
        f"{''.join(in_r)}cat(m, rownames(m), seats[[3]])", os.environ["TWODELTA_R_ARROW"]
    )
    assert printed.strip() == " ".join(map(str, [*plans.ravel(), *graph.ids, *seats]))


def test_an_archive_is_read_through_fsspec(run_page):
    require("fsspec")
    names = run_page("archives", {"https://example.org/run.tda": "run.tda"})
    assert names["plan"].tolist() == [1, 2, 2, 2]


def test_converting_selects_every_other_plan(run_page):
    warnings.filterwarnings("ignore", "Left behind")
    assert run_page("converting")["thinned"].tolist() == [[1, 2, 2, 2], [1, 1, 2, 2], [1, 2, 2, 1]]


def test_a_local_cluster_runs_the_examples_for_slurm(
    run_page, tutorial_files, client_in_process, monkeypatch
):
    from distributed import LocalCluster

    class SLURMCluster(LocalCluster):
        def __init__(self, cores, memory, walltime):
            super().__init__(n_workers=1, processes=False, dashboard_address=None)

        def scale(self, n=0, *, jobs=0):
            return super().scale(1 if jobs else n)  # closing scales to 0

    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=SLURMCluster))
    Path("runs").mkdir()
    Path("scores").mkdir()
    for number in 0, 1:
        shutil.copy(tutorial_files / f"run{number}.bendl", ".")
        shutil.copy(tutorial_files / f"run{number}.bendl", f"runs/{number}.bendl")
    other_job = twodelta.score("runs/0.bendl", {"cut-edges": twodelta.scores.CutEdges()})
    other_job.save("scores/0.parquet")
    shell_would_expand = {
        "$scheduler": client_in_process.scheduler.address,
        "runs/*.bendl": "runs/0.bendl runs/1.bendl",
        "$SLURM_ARRAY_TASK_ID": "1",
        "scores/*.parquet": "scores/0.parquet scores/1.parquet",
    }
    assert run_page("clusters", shell_would_expand)["table"].n_samples == 100
    assert twodelta.scores.Table.load("scores.parquet").n_samples == 100
    assert twodelta.scores.Table.load("scores/1.parquet").n_samples == 50


def test_every_recipe_gives_the_plans_of_its_sampler(run_page, run_r):
    warnings.filterwarnings("ignore", "Left behind")
    for name, content in FILES.items():
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    printed = []
    names = run_page("recipes", run_r=lambda code: printed.append(run_r(f"{IN_R}{code}cat(m)")))
    assert printed[-1].split() == list(
        map(str, np.ravel([[2, 2, 2, 1], *PLANS]))
    )  # a reference first
    made = [*Path().glob("*.bendl"), "for_redist.rds"]
    assert [twodelta.load(path, graph=GRAPH).tolist() for path in made] == [PLANS] * 9
    assert (names["steps"].tolist(), names["enacted"].tolist()) == ([0, 1, 2], [1, 1, 0, 2])
    assert Path("last.csv").read_text() == "id,district\nb,1\na,2\nd,2\nc,2\n"
