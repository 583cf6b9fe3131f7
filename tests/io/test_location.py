import io
import os
import pickle

import pytest

from twodelta import FormatError
from twodelta._io.location import Location


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a").write_bytes(b"0123456789")
    return tmp_path / "a"


def test_a_version_can_be_pickled_and_opens_the_same_bytes(path):
    version = pickle.loads(pickle.dumps(Location(path).version()))
    assert version.open().read(2, 3) == b"234"


def test_a_version_notices_that_its_file_was_replaced(path, tmp_path):
    location = Location(path)
    version = location.version()
    (tmp_path / "b").write_bytes(b"9876543210")
    os.utime(tmp_path / "b", ns=(0, 0))
    location.close()
    os.replace(tmp_path / "b", path)
    with pytest.raises(FormatError, match="has changed since it was first read"):
        version.open()


def test_a_file_object_or_a_file_that_has_grown_has_no_version(path):
    location = Location(path)
    with open(path, "ab") as file:
        file.write(b"more")
    assert (location.version(), Location(io.BytesIO(b"1")).version()) == (None, None)


@pytest.mark.parametrize(("offset", "size"), [(0, 10), (7, 2), (9, 1), (0, 8)])
def test_a_pinned_stream_keeps_its_last_count(path, offset, size):
    location = Location(path)
    location.pin(0, 10)
    path.write_bytes(b"01234567XY and more")
    assert location.read(offset, size) == b"0123456789"[offset : offset + size]
