import pytest

from twodelta.integers import _codec


@pytest.fixture(params=_codec.levels())
def level(request):
    """Run the test once with each instruction set that this processor has."""
    before = _codec.use_level(request.param)
    yield request.param
    _codec.use_level(before)
