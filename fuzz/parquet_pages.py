"""DELTA_BINARY_PACKED pages: any bytes give a FormatError, or values that survive a round trip."""

import numpy as np

from twodelta import integers
from twodelta.errors import FormatError
from twodelta.integers import _codec


def reencoded(data: bytes, dtype: str, level: str) -> bytes | None:
    before = _codec.use_level(level)
    try:
        try:
            values = integers.decode_parquet(data, dtype)
        except FormatError:
            return None
        page = integers.encode_parquet(values)
        assert np.array_equal(integers.decode_parquet(page, dtype), values)
        return page
    finally:
        _codec.use_level(before)


def check(data: bytes) -> None:
    for dtype in ("int32", "int64"):
        assert len({reencoded(data, dtype, level) for level in _codec.levels()}) == 1


def seeds() -> list[bytes]:
    rng = np.random.default_rng(0)
    other_block_size = bytes.fromhex("8010 08 21 00 02 01000000 00000000") + bytes(range(32))
    return [other_block_size] + [
        integers.encode_parquet(rng.integers(0, 2**bits, n).cumsum().astype(dtype))
        for dtype in ("int32", "int64")
        for n, bits in [(0, 1), (1, 9), (40, 1), (300, 0), (300, 13), (600, 27), (400, 62)]
    ]
