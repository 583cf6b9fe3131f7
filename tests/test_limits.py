"""Small files that claim much are refused, in a process that has only 2 GB."""

import gzip
import lzma
import os
import struct
import subprocess
import sys
import zlib

import chains
import pytest

import twodelta
from twodelta._model import assets
from twodelta._model.assets import Asset

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or "ASAN_OPTIONS" in os.environ, reason="needs a working RLIMIT_AS"
)

BANNER = b"TWODELTA BEN FILE"
SCRIPT = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
if resource.getrlimit(resource.RLIMIT_AS)[0] != 2 << 30:
    print("no cap")
    sys.exit()
from twodelta import Graph, TwoDeltaError, load, open, verify
path = sys.argv[2]
try:
    eval(sys.argv[1])
except TwoDeltaError as error:
    print(error)
"""


def xz(content):
    return lzma.compress(content, preset=0)


def xz_bomb(start=b""):
    return xz(start) + xz(bytes(1 << 24)) * 1000


def with_dictionary_of_4_gb(stream):
    header = stream[12:16] + b"\x28" + stream[17:20]
    return stream[:12] + header + struct.pack("<I", zlib.crc32(header)) + stream[24:]


def bundle_with(stored, flags):
    def make(path):
        chains.write(path, [[1]], container="bendl")
        asset = Asset(assets.METADATA, 1, flags, (stored(),))
        chains.add_asset(path, asset)
        return path.read_bytes()

    return make


def huge_asset(path):
    data = chains.encoded([[1]], container="bendl", assets={"a": b"1"})
    data, at = data.replace(b"TDSEAL01", bytes(8)), chains.stream_end(data) + 32
    return data[:at] + struct.pack("<Q", 1 << 60) + data[at + 8 :]


def many_plans(path):
    with twodelta.open(path, "w", container="ben") as out:
        out.write([1] * 10_000)
        out.repeat(200_000)
    return path.read_bytes()


def snapshot(n_runs):
    return b"\0\x10\x10" + struct.pack(">I", 4 * n_runs) + b"\0\1\xff\xff" * n_runs + b"\0\1"


CASES = {
    "plan": (lambda _: BANNER + snapshot(60_000), "load(path)", "2^27 nodes"),
    "payload": (lambda _: BANNER + b"\0\1\1\xff\xff\xff\xff", "load(path)", "2^26 bytes"),
    "full frame": (lambda _: xz(BANNER + b"\0\xff\xff\xff\xff"), "load(path)", "2^26 bytes"),
    "chunk": (lambda _: xz(BANNER + b"\2\xff\xff\xff\xff"), "load(path)", "2^23 deltas"),
    "xben bomb": (lambda _: xz_bomb(BANNER), "verify(path)", "no runs"),
    "endless frame": (
        lambda _: xz(b"STANDARD BEN FILE") + xz(b"\1" * (1 << 24)) * 1000,
        "verify(path)",
        "2^26 bytes",
    ),
    "dictionary": (lambda _: with_dictionary_of_4_gb(xz(BANNER)), "load(path)", "256 MiB"),
    "asset": (huge_asset, "open(path)", "before the end of the asset"),
    "asset bomb": (bundle_with(xz_bomb, assets.IS_XZ), "open(path).metadata", "1 GiB"),
    "deep metadata": (bundle_with(lambda: b"[" * 10**6, 0), "open(path).metadata", "too deeply"),
    "deep graph": (lambda _: b'{"nodes":' * 10**6, "Graph.load(path)", "too deeply"),
    "endless graph": (
        lambda _: gzip.compress(b'{"nodes":[') + gzip.compress(b" " * (1 << 24)) * 1000,
        "Graph.load(path)",
        "1 GiB",
    ),
    "graph's dictionary": (lambda _: with_dictionary_of_4_gb(xz(b"{}")), "Graph.load(path)", "256"),
    "load": (many_plans, "load(path)", "batches()"),
    "slice": (many_plans, "open(path)[:]", "batches()"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_small_file_that_claims_much_is_refused(tmp_path, name):
    make, call, message = CASES[name]
    path = tmp_path / "a"
    path.write_bytes(make(path))
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # its buffers count against the cap
    output = subprocess.check_output([sys.executable, "-c", SCRIPT, call, path], text=True, env=env)
    if output == "no cap\n":
        pytest.skip("qemu ignores RLIMIT_AS")
    assert message in output
