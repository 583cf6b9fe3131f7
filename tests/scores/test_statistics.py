"""The statistics that are taken a batch at a time, against NumPy and exact fractions."""

import math
import pickle
import tracemalloc
from bisect import bisect_left, bisect_right
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np
import pytest
from scoring import series

import twodelta
from twodelta import scores
from twodelta.scores._results.passes import adding, distribution, scan, sums

N = 6000
SHARES = [0.001, 0.05, 0.25, 0.5, 2 / 3, 0.999]
SHAPES = {
    "normal": lambda rng: rng.normal(size=N),
    "narrow": lambda rng: 1e6 + rng.normal(size=N),
    "every size": lambda rng: rng.normal(size=N) * 10.0 ** rng.integers(-300, 150, N),
    "ties": lambda rng: rng.normal(size=N).round(1),
    "neighbours": lambda rng: np.append(1 + rng.integers(0, 900, N - 1) * 2.0**-52, 1e9),
    "zeros": lambda rng: rng.choice([-0.0, 0.0, 5e-324, -1.0], N),
    "gaps": lambda rng: np.where(rng.random(N) < 0.3, np.nan, rng.random(N)),
}


@pytest.fixture(params=["as shipped", "cramped"])
def room(request, monkeypatch):
    """With few bins and small batches, a small table takes the passes of a huge one."""
    if request.param == "cramped":
        monkeypatch.setattr(distribution, "_ALL_BINS", 1)
        monkeypatch.setattr(distribution, "_MORE_BINS", 1)
        monkeypatch.setattr(distribution, "_BINS_PER_WINDOW", 4)
        monkeypatch.setattr(scan, "_BATCH_VALUES", 1)
        monkeypatch.setattr(scan, "_FEWEST_ROWS", 701)


def table_of(values, **options):
    return series(np.zeros(len(values), int), **options).assign(x=values)


def quantiles_in(row):
    return list(row.values())[4:-1]


@pytest.mark.usefixtures("room")
@pytest.mark.parametrize("shape", SHAPES)
def test_quantiles_are_numpys_to_the_bit(shape):
    values = SHAPES[shape](np.random.default_rng(0))
    known = values[~np.isnan(values)]
    row = table_of(values).summary(quantiles=SHARES)["x"]
    assert quantiles_in(row) == np.quantile(known, SHARES).tolist()
    assert (row["samples"], row["min"], row["max"]) == (len(known), known.min(), known.max())
    assert row["mean"] == pytest.approx(math.fsum(known) / len(known), rel=1e-14)
    assert row["sd"] == pytest.approx(known.std(), rel=1e-12)


@pytest.mark.usefixtures("room")
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("spread", [0, 1, 40])
def test_a_weighted_quantile_is_where_the_weight_reaches_its_share(shape, spread):
    rng = np.random.default_rng(1)
    values = SHAPES[shape](rng)
    weights = rng.integers(0, 3, N) * np.exp(spread * rng.normal(size=N))
    pairs = sorted((x, Fraction(w)) for x, w in zip(values, weights, strict=True) if w and x == x)
    so_far = list(accumulate(w for _, w in pairs))
    expected = []
    for share in SHARES:
        wanted = Fraction(share).limit_denominator(1000) * so_far[-1]
        first, second = bisect_left(so_far, wanted), bisect_right(so_far, wanted)
        expected.append((pairs[first][0] + pairs[second][0]) / 2)
    row = table_of(values, weights=weights).summary(quantiles=SHARES)["x"]
    assert quantiles_in(row) == expected
    assert (row["min"], row["max"]) == (pairs[0][0], pairs[-1][0])
    mean = sum(Fraction(x) * w for x, w in pairs) / so_far[-1]
    variance = sum((Fraction(x) - mean) ** 2 * w for x, w in pairs) / so_far[-1]
    assert row["mean"] == pytest.approx(float(mean), rel=1e-12)
    assert row["sd"] == pytest.approx(math.sqrt(variance), rel=1e-6 if spread > 1 else 1e-12)


def test_an_infinite_value_is_an_extreme_and_no_quantile_lies_between():
    row = table_of(np.array([1, 2, 4, 8, np.inf])).summary(quantiles=[0.3, 0.9])["x"]
    assert math.isnan(row.pop("sd"))
    assert row == {"samples": 5, "mean": np.inf, "min": 1, "30%": 2, "90%": np.inf, "max": np.inf}


def test_quantiles_are_named_for_their_share_and_come_in_order():
    table = series(range(1001))
    assert list(table.summary(quantiles=(0.975, 0.5, 0, 0.07, 0.5))["x"].items())[3:] == [
        ("min", 0),
        ("7%", pytest.approx(70)),
        ("median", 500),
        ("97.5%", 975),
        ("max", 1000),
    ]
    assert list(table.summary(quantiles=0.1)["x"])[3:] == ["min", "10%", "max"]
    for bad in [5, 95], "0.5", [math.nan], [None], np.linspace(0, 1, 1001):
        with pytest.raises(ValueError, match="quantiles are"):
            table.summary(quantiles=bad)


@pytest.mark.parametrize("seed", range(5))
def test_a_sum_has_the_same_bits_in_any_order_and_any_parts(seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=500) * 10.0 ** rng.integers(-40, 40, 500) * 10.0 ** (100 * seed - 200)
    found = set()
    for _ in range(10):
        total = sums.new_sums(1)
        for start, stop in pairwise([0, *sorted(rng.integers(0, 500, 3)), 500]):
            part = sums.new_sums(1)
            adding.add_terms(part, np.zeros(stop - start, np.int64), terms[start:stop])
            sums.add_each(total, pickle.loads(pickle.dumps(part)))
        found.add(sums.as_floats(total).item())
        rng.shuffle(terms)
    [only] = found
    assert only == pytest.approx(math.fsum(terms), rel=1e-15, abs=0)


def test_a_term_needs_a_sum_to_go_to():
    for group in -1, 2:
        with pytest.raises(ValueError, match="index of a sum"):
            adding.add_terms(sums.new_sums(2), np.array([group]), np.ones(1))


def test_no_statistic_of_a_table_takes_a_copy_of_it():
    plans = np.broadcast_to(np.arange(30, dtype=np.uint16), (130_000, 30))
    rng = np.random.default_rng(0)
    chosen = {"x": scores.OfPlans(lambda rows: rng.random(rows.shape))}
    table = twodelta.score(plans, chosen, references={"map": plans[0]})
    tracemalloc.start()
    try:
        table.summary(), table.comparisons()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 0.6 * table["x"].nbytes
