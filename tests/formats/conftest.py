import pytest
from conversions import converted


@pytest.fixture
def bundled(file_of, tmp_path):
    """A reader of the bundle that some text converts to."""
    return lambda content, **options: converted(file_of(content), tmp_path / "out.bendl", **options)


@pytest.fixture
def r(tmp_path, monkeypatch, run_r, r_start):
    """Runs R code after the module's `r_start`, in what becomes the working folder."""
    monkeypatch.chdir(tmp_path)
    return lambda code: run_r(r_start + code)
