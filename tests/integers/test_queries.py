import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from integers import samples
from integers.oracle import BLOCK

from twodelta import integers
from twodelta.integers import _queries
from twodelta.integers._arrays import PIECE

sorted_arrays = arrays(st.sampled_from(samples.DTYPES), st.integers(0, 40)).map(np.sort)


@pytest.mark.parametrize("dtype", [*samples.DTYPES, ">i8"])
def test_sum_min_and_max_are_exact(level, dtype):
    values = samples.noise(dtype, PIECE + 77)
    data, exact = integers.encode(values, method="packed"), values.tolist()
    for start, stop in [(0, None), (5, 6), (BLOCK - 3, 2 * BLOCK + 1), (-90, -2)]:
        for ours, builtin in [(integers.sum, sum), (integers.min, min), (integers.max, max)]:
            assert ours(data, start=start, stop=stop) == builtin(exact[start:stop])


@pytest.mark.parametrize("dtype", samples.DTYPES)
def test_sums_do_not_wrap(level, dtype):
    for value in (np.iinfo(dtype).min, np.iinfo(dtype).max):
        assert integers.sum(integers.encode(np.full(PIECE, value, dtype))) == PIECE * value


def test_empty_ranges():
    for data, start in [(integers.encode([]), 0), (integers.encode([4]), 1)]:
        assert integers.sum(data, start=start) == 0
        for extreme in (integers.min, integers.max):
            with pytest.raises(ValueError, match="holds none"):
                extreme(data, start=start)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", samples.DTYPES)
def test_search_agrees_with_numpy(level, dtype, side):
    # The narrow dtypes have runs of equal values that cross blocks.
    values = np.sort(np.concatenate([samples.noise(dtype, 9 * BLOCK), np.ones(3 * BLOCK, dtype)]))
    data = integers.encode(values)
    edges = np.concatenate([values[::BLOCK], values[BLOCK - 1 :: BLOCK]])
    wanted = np.concatenate([edges, edges + 1, samples.extremes(dtype, 40)])
    many = np.concatenate([wanted, samples.noise(dtype, 5000, seed=3)]).reshape(2, -1)
    assert np.array_equal(integers.search(data, many, side=side), values.searchsorted(many, side))
    for value in np.unique(wanted):
        assert integers.search(data, int(value), side=side) == values.searchsorted(value, side)


def test_more_values_than_are_sorted_at_once(monkeypatch):
    monkeypatch.setattr(_queries, "_KEYS_PER_SORT", 7)
    wanted = np.arange(3 * BLOCK, 0, -999)
    assert np.array_equal(integers.search(integers.encode(range(3 * BLOCK)), wanted), wanted)


@given(sorted_arrays, sorted_arrays)
def test_dtypes_may_differ(a, b):
    data, exact = integers.encode(a), a.tolist()
    left = [sum(x < y for x in exact) for y in b.tolist()]
    right = [sum(x <= y for x in exact) for y in b.tolist()]
    assert integers.search(data, b).tolist() == left
    assert integers.search(data, b, side="right").tolist() == right
    common = integers.intersect(data, integers.encode(b))
    assert (common.tolist(), common.dtype) == (sorted(set(exact) & set(b.tolist())), a.dtype)


@pytest.mark.parametrize("first", samples.DTYPES)
def test_the_extremes_of_any_two_dtypes(first):
    edges = [s * 2**k + d for s in (-1, 1) for k in (0, 7, 8, 31, 32, 63, 64) for d in (-1, 0)]

    def held(dtype):
        return sorted({x for x in edges if np.iinfo(dtype).min <= x <= np.iinfo(dtype).max})

    data = integers.encode(np.array(held(first), first))
    for second in samples.DTYPES:
        other = np.array(held(second), second)
        common = integers.intersect(data, integers.encode(other))
        assert common.tolist() == [x for x in held(first) if x in held(second)]
        after = integers.search(data, other, side="right")
        assert after.tolist() == [sum(x <= y for x in held(first)) for y in held(second)]


@pytest.mark.parametrize(("m", "n"), [(5 * BLOCK, 4 * BLOCK + 1), (9 * BLOCK, 3), (BLOCK, 0)])
@pytest.mark.parametrize("spread", [3, 10**4, 10**6])
def test_intersection_agrees_with_numpy(level, m, n, spread):
    rng = np.random.default_rng(4)
    a = np.sort(rng.integers(-spread, spread, m))
    b = np.sort(rng.choice(np.concatenate([a, a + spread]), n)).astype("i4")
    for x, y in [(a, b), (b, a), (a, a)]:
        common = integers.intersect(integers.encode(x), integers.encode(y))
        assert np.array_equal(common, np.intersect1d(x, y))


def test_search_and_intersection_pass_over_blocks():
    data = bytearray(integers.encode(np.arange(64 * BLOCK)))
    data[struct.unpack_from("<Q", data, 29 + 12 * 20)[0]] ^= 1
    assert integers.search(data, 60 * BLOCK + 5) == 60 * BLOCK + 5
    few = integers.encode([3, 60 * BLOCK + 5])
    assert integers.intersect(data, few).tolist() == [3, 60 * BLOCK + 5]
    assert integers.intersect(few, data).tolist() == [3, 60 * BLOCK + 5]


def test_no_full_array_is_made():
    even, odd = (integers.encode(np.arange(k, 2 * 10**6, 2), method="packed") for k in (0, 1))
    tracemalloc.start()
    answers = integers.sum(odd), integers.min(odd), integers.max(odd), integers.search(odd, 1001)
    common = integers.intersect(even, odd)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (*answers, len(common)) == (10**12, 1, 2 * 10**6 - 1, 500, 0)
    assert peak < 300_000


def test_unsorted_columns_are_refused():
    unsorted, fine = integers.encode([2, 1]), integers.encode([1, 2])
    with pytest.raises(ValueError, match="not sorted"):
        integers.search(unsorted, 1)
    with pytest.raises(ValueError, match="second column are not sorted"):
        integers.intersect(fine, unsorted)


def test_search_refuses_what_it_would_have_to_guess():
    with pytest.raises(TypeError, match="must be integers"):
        integers.search(integers.encode([1, 2]), 1.5)
    with pytest.raises(ValueError, match="side must be"):
        integers.search(integers.encode([1, 2]), 1, side="middle")
