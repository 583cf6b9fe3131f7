import struct
import tracemalloc

import numpy as np
import pytest
from integers import oracle, samples
from integers.oracle import BLOCK, column, zigzag

from twodelta import integers
from twodelta.errors import FormatError, TruncatedError

TWO_BLOCKS = integers.encode(np.arange(BLOCK + 40))


@pytest.mark.parametrize("data", [TWO_BLOCKS, integers.encode([]), integers.encode([9, 2, 77])])
def test_every_flipped_bit_is_noticed(level, data):
    for bit in range(8 * len(data)):
        damaged = bytearray(data)
        damaged[bit // 8] ^= 1 << bit % 8
        with pytest.raises(FormatError):
            integers.decode(damaged)


def test_every_cut_is_noticed():
    for size in range(len(TWO_BLOCKS)):
        with pytest.raises(TruncatedError) as caught:
            integers.decode(TWO_BLOCKS[:size])
        assert caught.value.offset == size


def test_bytes_after_the_end_are_noticed():
    with pytest.raises(FormatError, match="goes on"):
        integers.decode(TWO_BLOCKS + b"\0")


def test_damage_is_placed_and_spares_other_blocks():
    values = np.sort(samples.noise("i4", 3 * BLOCK))
    data = bytearray(integers.encode(values))
    (second,) = struct.unpack_from("<Q", data, 29 + 12)
    data[second + 100] ^= 1
    sound = integers.encode(values)
    for read in (
        integers.decode,
        integers.sum,
        integers.min,
        integers.max,
        lambda data: integers.search(data, values[BLOCK + 5]),
        lambda data: integers.intersect(data, sound),
        lambda data: integers.intersect(sound, data),
    ):
        with pytest.raises(FormatError, match="8,192 to 16,383 fails its checksum") as caught:
            read(data)
        assert (caught.value.offset, caught.value.sample) == (second, BLOCK)
    assert np.array_equal(integers.decode(data, stop=BLOCK), values[:BLOCK])
    assert np.array_equal(integers.decode(data, start=2 * BLOCK), values[2 * BLOCK :])


def test_blocks_that_trade_places_are_noticed():
    data = integers.encode(np.repeat([1, 2], BLOCK), method="packed")
    middle = (53 + len(data)) // 2
    index = data[29:37] + data[49:53] + data[41:49] + data[37:41]
    with pytest.raises(FormatError, match="checksum"):
        integers.decode(data[:29] + index + data[middle:] + data[53:middle])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PAR1" + bytes(40), "not an integer column"),
        (column([], 0, version=2), "version 2.*Upgrade"),
        (column([], 0, dtype="<f8"), "unknown dtype"),
        (column([], 0, is_sorted=2), "unknown dtype or order"),
        (column([b"\1\0"], 0), "claims 0 values"),
        (column([b"\1\0", b"\1\0"], 1), "impossible place"),
        (column([bytes(100_000)], 1), "impossible place"),
        (column([b"\7\0"], 1), "unknown method"),
        (column([b"\1\0\0"], 1), "left over"),
        (column([b"\5\0\x80"], 2), "ends too soon"),
        (column([b"\1\0\0\1\0\0\0" + bytes(7)], 2), "ends too soon"),
        (column([b"\1\0\0\x41\0\0\0" + bytes(520)], 2), "bit width"),
        (column([b"\1\0\0\x21\0\0\0" + bytes(132)], 2, dtype="<i4"), "bit width"),
        (column([b"\1\0\0\x41\0\0\0" + bytes(3000)], 300), "bit width"),
        (column([b"\0\0\0\0"], 2), "bit width"),
        (column([b"\1" + b"\xff" * 9 + b"\2"], 1), "too large"),
        (column([b"\1" + zigzag(2**31)], 1, dtype="<i4"), "too large"),
        (column([b"\5" + zigzag(255) + zigzag(1)], 2, dtype="|u1"), "too large"),
        (column([b"\5" + zigzag(0) + zigzag(-1)], 2, dtype="<u2"), "too large"),
        (column([b"\5" + zigzag(-129)], 1, dtype="|i1"), "too large"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_nonsense_with_good_checksums(level, data, message):
    with pytest.raises(FormatError, match=message):
        integers.decode(data)


@pytest.mark.parametrize("values", [[2, 1], [1] * BLOCK + [0]])
def test_a_false_claim_to_be_sorted_is_noticed(values):
    blocks = [oracle.block(part, "packed", 64) for part in oracle.chunks(values, BLOCK)]
    with pytest.raises(FormatError, match="out of order"):
        integers.search(column(blocks, len(values), is_sorted=True), [0, 5])


@pytest.mark.parametrize("count", [BLOCK, 2**28, 2**40, 2**64 - 1])
def test_a_huge_count_is_refused_before_any_allocation(count):
    tracemalloc.start()
    with pytest.raises(FormatError, match=f"claims {count:,} values"):
        integers.decode(column([b"\1\0"], count))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10**6
