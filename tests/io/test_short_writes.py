"""An unbuffered target may take only a part of each write."""

import io

import chains
import pytest

import twodelta

PLANS = chains.chain(50, 300)
FORMATS = ["ben", "xben", "bendl", "jsonl", "jsonl.gz", "jsonl.bz2", "jsonl.xz", "npy", "pcompress"]


class Narrow(io.RawIOBase):
    """Takes 100 bytes at a time; and none once it is full, as a pipe that does not block."""

    def __init__(self, room=1 << 30):
        self.taken, self.room = bytearray(), room

    def writable(self):
        return True

    def write(self, data):
        if len(self.taken) >= self.room:
            return None
        self.taken += bytes(data)[:100]
        return min(len(data), 100)


@pytest.mark.parametrize("format", FORMATS)
def test_every_byte_arrives(format):
    twodelta.save(target := Narrow(), PLANS, format=format)
    assert not target.closed
    read_as = format if format == "pcompress" else None
    assert twodelta.load(io.BytesIO(target.taken), format=read_as).tolist() == PLANS.tolist()


@pytest.mark.parametrize("format", FORMATS)
def test_a_target_that_stops_taking_bytes_is_an_error(format):
    with pytest.raises(BlockingIOError):
        twodelta.save(target := Narrow(room=100), PLANS, format=format)
    assert not target.closed


def test_an_unbuffered_file_on_disk_takes_a_bundle(tmp_path):
    with open(tmp_path / "a.bendl", "wb", buffering=0) as file:
        twodelta.save(file, PLANS, metadata={"seed": 1})
    assert twodelta.open(tmp_path / "a.bendl").metadata == {"seed": 1}
