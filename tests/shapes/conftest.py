import warnings

import pytest

from twodelta import TwoDeltaWarning


@pytest.fixture(autouse=True)
def no_other_warning(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with warnings.catch_warnings():
        warnings.simplefilter("error", TwoDeltaWarning)
        yield


@pytest.fixture
def untidy_is_no_news(no_other_warning):
    warnings.filterwarnings("ignore", ".*(was mended|were mended|equal-area)", TwoDeltaWarning)
