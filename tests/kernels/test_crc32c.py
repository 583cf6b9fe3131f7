import os
import subprocess
import sys

import google_crc32c
import numpy as np
import pytest

from twodelta._kernels.crc32c import crc32c

BYTES = np.random.default_rng(0).bytes(5000)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"", 0),
        (b"123456789", 0xE3069283),
        (bytes(32), 0x8A9136AA),  # this and the next are from RFC 3720
        (bytes(range(32)), 0x46DD794E),
    ],
)
def test_the_published_check_values(data, expected):
    assert crc32c(data) == expected


def test_every_length_and_alignment_agrees_with_another_implementation():
    for size in range(2500):
        data = memoryview(BYTES)[size % 8 :][:size]
        assert crc32c(data) == google_crc32c.value(bytes(data))


def test_a_checksum_can_be_continued_anywhere():
    for cut in range(0, len(BYTES) + 1, 125):
        assert crc32c(BYTES[cut:], crc32c(BYTES[:cut])) == google_crc32c.value(BYTES)


def test_portable_c_gives_the_same():
    code = "import sys, twodelta._kernels.crc32c as c; print(c.crc32c(sys.stdin.buffer.read()))"
    env = os.environ | {"TWODELTA_SIMD": "none"}
    printed = subprocess.check_output([sys.executable, "-c", code], input=BYTES, env=env)
    assert int(printed) == google_crc32c.value(BYTES)


def test_a_plain_arm_build_finds_the_instruction_and_agrees_with_the_table(run_on_arm):
    assert run_on_arm("compare_crcs.c") == ["hardware"]


def test_bundles_and_columns_need_no_other_package_for_it(tmp_path):
    code = """
import sys
sys.modules["google_crc32c"] = None
import twodelta
twodelta.save("a.bendl", [[1, 2]], columns={"step": [7]})
print(twodelta.verify("a.bendl").checksummed)
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"True"
