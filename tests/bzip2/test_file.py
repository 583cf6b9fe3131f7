import bz2
import io
import os
import subprocess
import sys

import pytest
from bzip2.samples import PROSE

from twodelta import bzip2


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.bz2"


@pytest.mark.parametrize("spelling", [str, os.fsencode, lambda path: path])
@pytest.mark.parametrize("mode", ["w", "wb", "x", "xb", "a", "ab"])
def test_a_file_holds_what_compress_returns(path, mode, spelling):
    with bzip2.open(spelling(path), mode, 1, threads=2) as file:
        assert file.write(PROSE[:5]) == 5
        file.flush()
        file.writelines([PROSE[5:]])
        assert file.tell() == len(PROSE)
    assert path.read_bytes() == bzip2.compress(PROSE, 1)


def test_a_file_closed_at_once_is_an_empty_stream(path):
    bzip2.open(path, "w", compresslevel=3).close()
    assert path.read_bytes() == bz2.compress(b"", 3)


def test_appending_adds_a_stream(path):
    path.write_bytes(bz2.compress(b"one "))
    with bzip2.open(path, "a") as file:
        file.write(b"two")
    assert bz2.decompress(path.read_bytes()) == b"one two"


def test_text_is_encoded_as_asked(path):
    with bzip2.open(path, "wt", encoding="latin-1", errors="replace", newline="\r\n") as file:
        file.write("Doña Ana €\n")
    assert bz2.decompress(path.read_bytes()) == b"Do\xf1a Ana ?\r\n"


def test_reading_is_the_default(path):
    path.write_bytes(bz2.compress("Doña\r\nAna".encode()))
    with bzip2.open(path) as file:
        assert file.read() == "Doña\r\nAna".encode()
    with bzip2.open(path, "rt", encoding="utf-8") as file:
        assert list(file) == ["Doña\n", "Ana"]


def test_a_file_object_is_left_open():
    target = io.BytesIO()
    with bzip2.open(target, "wb") as file:
        file.write(b"abc")
    file.close()
    assert bz2.decompress(target.getvalue()) == b"abc"
    with pytest.raises(ValueError, match="closed file"):
        file.write(b"more")


def test_a_file_describes_itself(path):
    with bzip2.open(str(path), "w") as file:
        assert (file.name, file.mode) == (str(path), "wb")
        assert (file.writable(), file.readable()) == (True, False)
        assert os.path.samestat(os.fstat(file.fileno()), path.stat())


@pytest.mark.parametrize(
    ("mode", "options", "error"),
    [
        ("x", {}, FileExistsError),
        ("w+", {}, ValueError),
        ("wbt", {}, ValueError),
        ("w", {"level": 0}, ValueError),
        ("w", {"threads": -1}, ValueError),
        ("wb", {"encoding": "utf-8"}, ValueError),
        ("wt", {"encoding": "no-such"}, LookupError),
        ("wt", {"encoding": "utf-8", "newline": "x"}, ValueError),
    ],
)
def test_a_refused_call_leaves_the_file_as_it_was(path, mode, options, error):
    path.write_bytes(b"precious")
    with pytest.raises(error):
        bzip2.open(path, mode, **options)
    assert path.read_bytes() == b"precious"


@pytest.mark.parametrize("target", [3, None, io.StringIO()])
def test_the_target_is_a_path_or_a_binary_file(target):
    with pytest.raises(TypeError, match="a path or a binary file"):
        bzip2.open(target, "w")


def test_a_target_that_takes_part_of_each_write_gets_everything():
    class Narrow(io.BytesIO):
        def write(self, data):
            return super().write(data[:1000])

    target = Narrow()
    with bzip2.open(target, "w", 1) as file:
        file.write(PROSE)
    assert bz2.decompress(target.getvalue()) == PROSE


def test_a_target_that_would_block_is_an_error():
    class Busy(io.RawIOBase):
        def write(self, data):
            return None

    with pytest.raises(BlockingIOError):
        bzip2.open(Busy(), "w").close()


def test_after_a_failed_write_the_stream_gets_no_end():
    class FullOnce(io.BytesIO):
        writes = 0

        def write(self, data):
            self.writes += 1
            if self.writes == 2:
                raise OSError("No space left")
            return super().write(data)

    target = FullOnce()
    with bzip2.open(target, "w", 1) as file:
        with pytest.raises(OSError, match="No space"):
            file.write(PROSE * 5)
        with pytest.raises(ValueError, match="did not finish"):
            file.write(b"more")
    with pytest.raises(ValueError, match="ended before the end-of-stream"):
        bz2.decompress(target.getvalue())


def test_a_file_left_open_is_finished_when_python_exits(path):
    # The text that waits in the wrapper's buffer completes a block as Python exits.
    program = (
        "import sys, twodelta.bzip2\n"
        "file = twodelta.bzip2.open(sys.argv[1], 'wt', 1, threads=2, encoding='ascii')\n"
        "file.write('ab' * 131_000)\n"
        "file.write('ab' * 500)"
    )
    subprocess.run([sys.executable, "-c", program, path], check=True)
    assert bz2.decompress(path.read_bytes()) == b"ab" * 131_500
