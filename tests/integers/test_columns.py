import array
import mmap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays, integer_dtypes, unsigned_integer_dtypes
from integers import oracle, samples
from integers.oracle import BLOCK
from numpy.testing import assert_array_equal

from twodelta import integers
from twodelta.integers import _codec
from twodelta.integers._arrays import PIECE

ANY_ORDER = [method for method in oracle.METHODS if method != "gaps"]


def check(values, method):
    """Every instruction set writes the oracle's bytes and reads them back."""
    expected = oracle.encode(values, method)
    for name in _codec.levels():
        before = _codec.use_level(name)
        try:
            assert integers.encode(values, method=method) == expected, name
            assert_array_equal(integers.decode(expected), values, name, strict=True)
        finally:
            _codec.use_level(before)


@pytest.mark.parametrize(
    ("method", "block"),
    [
        ("varint", "05 d00f 14 14 16 12"),
        ("varint2", "06 d00f 14 00 02 03"),
        ("packed", "01 d00f 12 02000000 25" + "00" * 7),
        ("packed2", "03 d00f 14 03 02000000 0e" + "00" * 7),
        ("gaps", "02 d00f 04000000 998a" + "00" * 14),
        ("d4", "04 d00f 14 14 16 50 00000000"),
        ("plain", "00 d00f 14 05 40550f0000"),
    ],
)
def test_worked_example(method, block):
    data = integers.encode(np.array([1000, 1010, 1020, 1031, 1040], "i4"), method=method)
    assert data[41:] == bytes.fromhex(block)


@pytest.mark.parametrize("method", ANY_ORDER)
@pytest.mark.parametrize("dtype", [*samples.DTYPES, ">i2", ">u4", ">i8"])
def test_every_dtype_and_its_extremes(dtype, method):
    native = np.dtype(dtype).newbyteorder("=")
    for make in (samples.noise, samples.extremes, samples.walk):
        check(make(native, 600).astype(dtype), method)


@pytest.mark.parametrize("method", ["packed", "gaps", "d4"])
@pytest.mark.parametrize("dtype", ["i4", "u8"])
@pytest.mark.parametrize("width", range(17))
def test_deltas_that_lie_close_together(width, dtype, method):
    deltas = 70_000 + np.random.default_rng(width).integers(0, 1 << width, 700)
    check(deltas.cumsum().astype(dtype), method)
    check((deltas - 69_999).cumsum().astype(dtype), method)


@pytest.mark.parametrize("dtype", ["i2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("at", [1, 300, 699])
def test_small_steps_past_the_end_of_the_dtype_are_not_sorted(dtype, at):
    beyond = (3 * (np.arange(700) - at + 1)).astype(dtype)
    values = beyond + np.iinfo(dtype).max
    check(values, "packed")
    assert not integers.info(integers.encode(values, method="packed")).sorted
    assert integers.info(integers.encode(values[at:], method="packed")).sorted


@pytest.mark.parametrize("dtype", samples.DTYPES)
def test_gaps_span_the_whole_dtype(dtype):
    limits = np.iinfo(dtype)
    check(samples.increasing(dtype, 600), "gaps")
    check(np.array([limits.min, limits.max], dtype), "gaps")


@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_every_width(dtype):
    for width in range(8 * np.dtype(dtype).itemsize + 1):
        check(samples.of_width(dtype, 333, width), "packed")
        check((samples.noise("u8", 99) & np.uint64(2**width - 1)).astype(dtype), "plain")


@pytest.mark.parametrize("method", ["packed", "packed2", "d4"])
@pytest.mark.parametrize("dtype", ["i4", "i8"])
def test_every_width_far_from_the_end_of_a_block(dtype, method):
    widths = range(8 * np.dtype(dtype).itemsize + 1)
    check(np.concatenate([samples.of_width(dtype, 512, width) for width in widths]), method)


@pytest.mark.parametrize("method", oracle.METHODS)
@pytest.mark.parametrize("dtype", ["u4", "i8"])
def test_lengths_around_each_boundary(dtype, method):
    values = (samples.noise("u1", BLOCK + 3) + 1.0).cumsum().astype(dtype)
    for n in [*range(12), *range(31, 38), 64, 65, 66, 128, 129, 130, 257, 258, 261, BLOCK + 3]:
        check(values[:n], method)


@given(
    arrays(integer_dtypes() | unsigned_integer_dtypes(), st.integers(0, 400)),
    st.sampled_from(ANY_ORDER),
)
def test_any_array(values, method):
    check(values, method)


@pytest.mark.parametrize("method", integers.METHODS)
@pytest.mark.parametrize("n", [BLOCK, 2 * PIECE, 2 * PIECE + 1])
def test_long_columns(level, method, n):
    values = (samples.noise("u2", n).astype("i8") + 1).cumsum()
    assert_array_equal(integers.decode(integers.encode(values, method=method)), values)


@pytest.mark.parametrize("dtype", ["u2", "i4", "i8"])
def test_auto_gives_each_block_its_smallest_method(level, dtype):
    steps = np.arange(BLOCK)
    spikes = np.where(steps % 20, 0, 30_000).cumsum() + steps
    parts = [samples.noise(dtype, BLOCK), samples.walk(dtype, BLOCK), steps, steps**2, spikes]
    parts += [steps % 4 * 9000 + steps // 4, np.zeros(BLOCK)]
    parts = [part.astype(dtype) for part in parts]
    blocks = []
    for part in parts:
        methods = oracle.METHODS if (part[1:] > part[:-1]).all() else ANY_ORDER
        blocks.append(min((integers.encode(part, method=m)[41:] for m in methods), key=len))
    assert len({block[0] for block in blocks}) >= 5
    expected = oracle.column(blocks, BLOCK * len(parts), dtype=np.dtype(dtype).str)
    assert integers.encode(np.concatenate(parts)) == expected
    assert_array_equal(integers.decode(expected), np.concatenate(parts))


@pytest.mark.parametrize("dtype", samples.DTYPES)
def test_auto_stores_noise_with_no_delta(dtype):
    values = samples.noise(dtype, 3 * BLOCK)
    data = integers.encode(values)
    assert data == integers.encode(values, method="plain")
    assert len(data) < 1.01 * values.nbytes


@pytest.mark.parametrize("at", [1, 77, BLOCK, BLOCK + 1, PIECE, PIECE + 9])
@pytest.mark.parametrize("drop", [1, 2])
def test_gaps_names_the_first_value_that_does_not_increase(level, at, drop):
    values = np.arange(PIECE + 10)
    values[at] -= drop
    with pytest.raises(ValueError, match=f"{at - drop} at position {at:,} follows {at - 1}"):
        integers.encode(values, method="gaps")
    assert integers.info(integers.encode(values, method="packed")).sorted == (drop == 1)


@pytest.mark.parametrize("dtype", samples.DTYPES)
def test_wrapping_around_is_not_increasing(level, dtype):
    values = np.array([np.iinfo(dtype).max, np.iinfo(dtype).min], dtype)
    assert not integers.info(integers.encode(values)).sorted
    with pytest.raises(ValueError, match="strictly increasing"):
        integers.encode(values, method="gaps")


@pytest.mark.parametrize("dtype", ["i2", "u4", "i8"])
def test_ranges_are_slices(dtype):
    values = samples.walk(dtype, PIECE + BLOCK + 5)
    data = integers.encode(values)
    edges = [
        0,
        1,
        BLOCK - 1,
        BLOCK,
        2 * BLOCK + 1,
        PIECE,
        len(values),
        10**30,
        -1,
        -BLOCK,
        -(10**9),
    ]
    for start in edges:
        for stop in [*edges, None]:
            assert np.array_equal(integers.decode(data, start=start, stop=stop), values[start:stop])


def unaligned(n, dtype):
    return np.zeros(n * np.dtype(dtype).itemsize + 1, "u1")[1:].view(dtype)


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", ">i8"])
def test_out_and_values_may_lie_anyhow_in_memory(dtype):
    n = BLOCK + 50
    values = samples.walk(dtype, n)
    data = integers.encode(values)
    table = np.zeros((n, 3), dtype)
    for out in [np.empty(n, dtype), table[:, 1], np.empty(n, dtype)[::-1], unaligned(n, dtype)]:
        assert integers.decode(data, out=out) is out
        assert_array_equal(out, values)
        assert integers.encode(out) == data
    assert not table[:, ::2].any()


def test_out_is_not_written_past_its_ends(level):
    values = samples.walk("i8", BLOCK + 13)
    room = np.full(len(values) + 16, 7)
    integers.decode(integers.encode(values, method="packed"), out=room[8:-8])
    assert room.tolist() == [7] * 8 + values.tolist() + [7] * 8


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros(3, "i4"), TypeError, "array of int64, not int32"),
        ([0, 0, 0], TypeError, "not list"),
        (np.zeros(4, "i8"), ValueError, r"shape \(3,\), not \(4,\)"),
        (np.zeros((3, 1), "i8"), ValueError, "shape"),
        (np.frombuffer(bytes(24), "i8"), ValueError, "read-only"),
    ],
)
def test_out_must_fit(out, error, message):
    with pytest.raises(error, match=message):
        integers.decode(integers.encode([1, 2, 3]), out=out)


def test_out_must_not_overlap_the_data():
    data = bytearray(integers.encode([1, 2, 3]))
    with pytest.raises(ValueError, match="overlaps"):
        integers.decode(data, out=np.frombuffer(data, "i8", 3))


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([], "i8"),
        ((3, -1), "i8"),
        (range(5), "i8"),
        (range(0), "i8"),
        ([0, 2**64 - 1], "u8"),
        ([np.int64(-1), np.uint64(2**63 - 1)], "i8"),
        (array.array("h", [1, -2]), "i2"),
        (np.ma.array([1, 2], dtype="u1"), "u1"),
    ],
)
def test_sequences(values, dtype):
    result = integers.decode(integers.encode(values))
    assert (result.tolist(), result.dtype) == ([int(x) for x in values], dtype)


@pytest.mark.parametrize(
    "values",
    [
        [1.0],
        [1, 2.5],
        [True],
        ["1"],
        [1, None],
        [2**64],
        [-1, 2**63],
        np.zeros(0),
        np.zeros(1, "M8[s]"),
    ],
)
def test_only_integers_are_taken(values):
    with pytest.raises(TypeError, match="must be integers"):
        integers.encode(values)


@pytest.mark.parametrize(
    ("values", "message"),
    [(5, "one dimension"), ([[1, 2]], "one dimension"), (np.ma.masked_equal([1, 2], 2), "masked")],
)
def test_shapes_and_masks_are_not_dropped(values, message):
    with pytest.raises(ValueError, match=message):
        integers.encode(values)


def test_unknown_method_lists_the_choices():
    with pytest.raises(ValueError, match=r"no method 'zip'.*packed"):
        integers.encode([1], method="zip")


def test_any_buffer_decodes(tmp_path):
    data = integers.encode([5, 6, 9])
    (tmp_path / "column").write_bytes(data)
    strided = np.frombuffer(data, "u1").repeat(2)[::2]
    with (tmp_path / "column").open() as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with mapped:
        for source in (bytearray(data), memoryview(data), strided, mapped):
            assert integers.decode(source).tolist() == [5, 6, 9]


def test_info_needs_only_the_header():
    data = integers.encode(np.array([1, 1, 4], "u2"))
    assert integers.info(data[:29]) == integers.Info(3, np.dtype("u2"), True, len(data))
