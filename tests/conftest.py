import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture(params=["twodelta", "mkvchain", "standard"])
def variant(request):
    return request.param


@pytest.fixture(params=["ben", "xben", "bendl"])
def container(request):
    return request.param


@pytest.fixture(scope="session")
def peer():
    """binary-ensemble, which has no wheel for some platforms."""
    return pytest.importorskip("binary_ensemble")
