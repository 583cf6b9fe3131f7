import tracemalloc

import numpy as np
import pytest
from integers import oracle, samples
from integers.oracle import varint, zigzag
from integers.parquet_files import pages_from_pyarrow, read_with_pyarrow
from numpy.testing import assert_array_equal

from twodelta import integers
from twodelta.errors import FormatError, TruncatedError
from twodelta.integers._arrays import PIECE


def header(group, miniblocks, count, first=0):
    return varint(group) + varint(miniblocks) + varint(count) + zigzag(first)


def columns(dtype):
    yield from (samples.of_width(dtype, 300, w) for w in range(8 * np.dtype(dtype).itemsize + 1))
    yield from (samples.walk(dtype, n) for n in (1, 2, 33, 34, 65, 129, 130, 257, 258, PIECE + 2))
    yield samples.extremes(dtype, 1000)


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_pages_that_pyarrow_writes(level, dtype):
    for values in columns(dtype):
        for count, body in pages_from_pyarrow(values):
            assert_array_equal(integers.decode_parquet(body, dtype), values[:count], strict=True)
            assert integers.encode_parquet(values[:count]) == body
            values = values[count:]


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_pyarrow_reads_our_pages(level, dtype):
    for values in columns(dtype):
        body = integers.encode_parquet(values)
        read = read_with_pyarrow(body, len(values), values.itemsize)
        assert_array_equal(read, values, strict=True)
        assert_array_equal(integers.decode_parquet(body, dtype), values)


@pytest.mark.parametrize(
    ("values", "groups"),
    [([1, 2, 3, 4, 5], "02 00000000"), ([7, 5, 3, 1, 2, 3, 4, 5], "03 02000000 c03f" + "00" * 6)],
)
def test_the_examples_in_parquets_specification(values, groups):
    # The specification shortens its blocks to 8 values; these have the least real size.
    expected = header(128, 4, len(values), values[0]) + bytes.fromhex(groups)
    assert integers.encode_parquet(np.array(values, "i4")) == expected


@pytest.mark.parametrize("dtype", ["i4", "i8"])
@pytest.mark.parametrize(
    ("miniblocks", "miniblock"), [(1, 256), (4, 32), (8, 256), (4, 96), (12, 32)]
)
def test_other_writers_block_sizes(level, dtype, miniblocks, miniblock):
    values = samples.walk(dtype, 2500)
    body = oracle.page(values, miniblocks=miniblocks, miniblock=miniblock)
    assert_array_equal(read_with_pyarrow(body, len(values), values.itemsize), values)
    assert_array_equal(integers.decode_parquet(body, dtype), values)


@pytest.mark.parametrize("group", [384, 2 * PIECE])
def test_long_pages_whose_blocks_do_not_divide_a_piece(group):
    count = 3 * PIECE
    body = header(group, 1, count) + b"\2\0" * -(-count // group)
    assert_array_equal(integers.decode_parquet(body, "i4"), np.arange(count))


def test_padding_unused_widths_and_later_bytes_may_be_anything(level):
    body = header(128, 4, 3, 10) + zigzag(1) + bytes([4, 255, 99, 7]) + b"\x21" + b"\xff" * 15
    for after in (b"", b"\xff" * 40):
        assert integers.decode_parquet(body + after, "i4").tolist() == [10, 12, 15]


def test_an_empty_page():
    assert integers.encode_parquet([]) == header(256, 4, 0)
    assert_array_equal(
        integers.decode_parquet(header(128, 4, 0), "i4"), np.zeros(0, "i4"), strict=True
    )


def test_strides_byte_order_and_out():
    values = samples.walk("i8", 1000)
    body = integers.encode_parquet(values)
    for out in (np.empty(1000, "i8"), np.empty(2000, "i8")[::2], np.empty(1000, ">i8")):
        assert integers.decode_parquet(body, out.dtype, out=out) is out
        assert_array_equal(out, values)
        assert integers.encode_parquet(out) == body


@pytest.mark.parametrize("dtype", ["i2", "u4", "u8"])
def test_only_int32_and_int64(dtype):
    with pytest.raises(TypeError, match="int32 or int64"):
        integers.encode_parquet(np.zeros(1, dtype))
    with pytest.raises(TypeError, match="int32 or int64"):
        integers.decode_parquet(header(128, 4, 0), dtype)


def test_every_cut_is_noticed(level):
    body = integers.encode_parquet(samples.walk("i8", 300))
    for size in range(len(body)):
        with pytest.raises(TruncatedError):
            integers.decode_parquet(body[:size], "i8")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (header(0, 4, 2), "blocks of 0"),
        (header(100, 4, 2), "blocks of 100"),
        (header(128, 0, 2), "0 miniblocks"),
        (header(128, 8, 2), "8 miniblocks"),
        (header(128, 2**63, 2), "miniblocks"),
        (header(2**40, 1, 2), "the limit is"),
        (header(128, 4, 1, 2**31), "too large.*int32"),
        (header(128, 4, 2) + zigzag(2**31) + bytes(4), "too large"),
        (header(128, 4, 2) + b"\0\x21\0\0\0" + bytes(132), "bit width"),
        (b"\xff" * 11, "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_pages(body, message):
    with pytest.raises(FormatError, match=message):
        integers.decode_parquet(body, "i4")


@pytest.mark.parametrize("count", [2**22 + 1, 2**31 - 1, 2**64 - 1])
def test_a_huge_count_is_refused_before_any_allocation(count):
    tracemalloc.start()
    with pytest.raises(FormatError, match=f"claims {count:,} values"):
        integers.decode_parquet(header(2**20, 1, count) + bytes(4096), "i8")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**6


def test_out_lifts_the_limit_on_the_count():
    out = np.empty(2**22 + 1, "i4")
    integers.decode_parquet(header(2**20, 1, len(out), 7) + bytes(8), "i4", out=out)
    assert (out == 7).all()
