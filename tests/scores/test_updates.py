"""Scores that are kept up district by district, against those of each plan by itself."""

import math

import numpy as np
import pytest
from chains import chain
from hypothesis import given
from hypothesis import strategies as st
from scoring import EVERY, assert_matches_oracle, assert_same_bits, line, state

import twodelta
from twodelta import scores
from twodelta.scores._engine import scorer
from twodelta.scores._engine.ordering import Order
from twodelta.scores._engine.updates import Updates


def updates_of(rows):
    """Of these values by plan and district; and the value of each update."""
    is_new = np.ones(rows.shape, bool)
    is_new[1:] = rows[1:].view(np.int64) != rows[:-1].view(np.int64)
    districts, ends = is_new.nonzero()[1].astype(np.uint32), is_new.sum(axis=1).cumsum()
    is_present, counts = np.ones(len(districts), bool), np.ones_like(ends)
    return Updates(rows.shape[1], districts, is_present, ends, counts, len(rows)), rows[is_new]


@st.composite
def rows_of_values(draw):
    """Few districts change at a time, or most do. There are ties, gaps and zeros of both signs."""
    pool = [*draw(st.lists(st.floats(-1e300, 1e300), max_size=8)), math.nan, 0.0, -0.0, 0.5]
    rng, k = np.random.default_rng(draw(st.integers(0, 99))), draw(st.sampled_from([1, 2, 7, 60]))
    rows, share = rng.choice(pool, (12, k)), draw(st.sampled_from([0.2, 1]))
    for plan in range(1, len(rows)):
        rows[plan] = np.where(rng.random(k) < share, rows[plan], rows[plan - 1])
    return rows


@given(rows_of_values())
def test_sums_extremes_and_ranks_are_those_of_whole_rows(rows):
    updates, values = updates_of(rows)
    known = [sorted(x + 0.0 for x in row if not math.isnan(x)) for row in rows.tolist()]
    medians, ranks = Order(updates, values).median_and_ranks(np.full(len(rows), 0.5), 0)
    assert updates.by_plan(values).tobytes() == rows.tobytes()
    assert updates.total(values).tolist() == list(map(math.fsum, known))
    assert ranks.tolist() == [sum((x < 0.5) + (x <= 0.5) for x in row) for row in known]
    for found, naive in [
        (updates.largest(values), max),
        (updates.smallest(values), min),
        (medians, lambda row: (row[(len(row) - 1) // 2] + row[len(row) // 2]) / 2),
    ]:
        expected = [naive(row) if row else math.nan for row in known]
        assert list(map(repr, found.tolist())) == list(map(repr, expected))


@pytest.mark.parametrize("unassigned", [None, 3])
def test_no_bit_depends_on_where_a_batch_begins(graph, monkeypatch, unassigned):
    plans = chain(60, n_districts=40, seed=2).repeat(np.arange(60) % 3 + 1, axis=0)
    plans[70:, :] = np.where(plans[70:] == 5, 6, plans[70:])  # a district goes
    chosen = EVERY | {"float_deviation": scores.PopulationDeviation("FD")}
    options = {"graph": graph, "node_order": "file", "unassigned": unassigned}
    together = twodelta.score(plans, chosen, **options)
    monkeypatch.setattr(scorer, "_BATCH_ROWS", 1)
    assert_same_bits(twodelta.score(plans, chosen, **options), together)


def test_unrelated_plans_of_many_districts_match_the_oracle():
    network, plans = state(), np.random.default_rng(0).integers(0, 50, (6, 150))
    table = twodelta.score(plans, EVERY, graph=network, node_order="file")
    assert_matches_oracle(table, network, plans)


@pytest.mark.parametrize("n_columns", [1, 2, 3, 5, 9, 17, 40])
def test_any_number_of_columns_are_tallied_together(n_columns, simd):
    rng, plans = np.random.default_rng(n_columns), chain(10)
    columns = {
        f"c{i}": rng.normal(size=150) * 10.0 ** rng.integers(-i, 9, 150)
        if i % 2
        else np.arange(150)
        for i in range(n_columns)
    }
    graph = line(**{name: values.tolist() for name, values in columns.items()})
    chosen = {name: scores.Tally(name) for name in columns}
    table = twodelta.score(plans, chosen, graph=graph, node_order="file")
    for name, values in columns.items():
        expected = [[math.fsum(values[plan == d]) for d in table.districts] for plan in plans]
        assert table[name].tolist() == expected


def test_a_repeat_is_not_scored_again():
    seen = []

    def first_label(plans):
        seen.extend(plans[:, 0].tolist())
        return plans[:, 0]

    plans = np.repeat([[1, 2], [2, 1], [1, 2]], [300, 1, 200], axis=0)
    assert np.array_equal(
        twodelta.score(plans, {"x": scores.OfPlans(first_label)})["x"], plans[:, 0]
    )
    assert seen == [1, 2, 1]
