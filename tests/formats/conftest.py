import pytest

import twodelta


@pytest.fixture
def bundled(file_of, tmp_path):
    """A reader of the bundle that some text converts to."""

    def bundled(content, **options):
        twodelta.convert(file_of(content), tmp_path / "out.bendl", overwrite=True, **options)
        return twodelta.open(tmp_path / "out.bendl")

    return bundled
