import ctypes
import os
import re
import shutil
import signal
import subprocess
import sys
from itertools import pairwise, product
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import twodelta
from twodelta import _core

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)
if sys.platform == "win32":
    ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)

# How `importorskip`, and a test that needs a program, give their reasons.
MISSING = re.compile("could not import|is not installed")
VARIANTS = ["twodelta", "mkvchain", "standard"]


def failed_if_something_is_missing(report):
    """CI installs every tool and package, so such a skip there means a test that never runs."""
    if os.environ.get("CI") and report.skipped and MISSING.search(str(report.longrepr)):
        report.outcome = "failed"
        report.longrepr = f"CI may not skip this test. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return failed_if_something_is_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return failed_if_something_is_missing((yield))


@pytest.fixture(scope="session")
def data():
    """The folder of real ensembles, graphs and published scores."""
    if "TWODELTA_DATA" not in os.environ:
        pytest.skip("TWODELTA_DATA is not set")
    return Path(os.environ["TWODELTA_DATA"])


@pytest.fixture(params=_core.simd_choices())
def simd(request):
    """Runs a test on every instruction set that this processor has."""
    before = _core.simd()
    _core.use_simd(request.param)
    yield request.param
    _core.use_simd(before)


@pytest.fixture(params=VARIANTS)
def variant(request):
    return request.param


@pytest.fixture(params=["ben", "xben", "bendl", "tda"])
def container(request):
    return request.param


@pytest.fixture(
    params=[*product(["ben", "xben", "bendl"], VARIANTS), ("tda", None)], ids="{0[0]}-{0[1]}".format
)
def encoding(request):
    """The options for each container in each of its variants. An archive has none."""
    return dict(zip(["container", "variant"], request.param, strict=True))


@pytest.fixture(scope="session")
def peer():
    """binary-ensemble, which has no wheel for some platforms."""
    return pytest.importorskip("binary_ensemble")


@pytest.fixture
def client_in_process():
    """A Dask client whose workers see what a test has patched or registered."""
    distributed = pytest.importorskip("distributed")
    cluster = distributed.LocalCluster(
        processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def run_r(tmp_path):
    """Runs R code in the test's folder, and gives what it printed."""
    pytest.importorskip("rdata")
    if not shutil.which("Rscript"):
        pytest.skip("Rscript is not installed")

    def run_r(code, program="Rscript"):
        (tmp_path / "script.R").write_text(code)
        return subprocess.check_output([program, "--vanilla", "script.R"], cwd=tmp_path, text=True)

    return run_r


@pytest.fixture
def file_of(tmp_path):
    def file_of(content, name="plans"):
        (path := tmp_path / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return path

    return file_of


@pytest.fixture
def load(file_of):
    """The plans in some text or bytes, as lists. With no suffix, the content must tell all."""
    return lambda content, **options: twodelta.load(file_of(content), **options).tolist()


@pytest.fixture
def graph_of():
    """A path through the ids, with a column for each keyword."""

    def graph_of(ids, **columns):
        nodes = [{"id": id_} | {k: v[i] for k, v in columns.items()} for i, id_ in enumerate(ids)]
        links = [{"source": a, "target": b} for a, b in pairwise(ids)]
        return twodelta.Graph.load({"nodes": nodes, "links": links})

    return graph_of
