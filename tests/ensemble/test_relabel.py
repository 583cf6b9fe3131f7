from itertools import pairwise

import chains
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import twodelta
from twodelta._ensemble.reshape.relabel import FirstSeen, MatchLabels

ENSEMBLES = arrays(
    np.uint16,
    st.tuples(st.integers(1, 12), st.sampled_from([1, 2, 5, 15, 16, 17, 40])),
    elements=st.sampled_from([0, 1, 2, 3, 4, 300, 65535]),
    fill=st.nothing(),
)


def rewritten(kind, plans, block=1000):
    rows, rewrite = np.array(plans, np.uint16), kind()
    return np.concatenate([rewrite(rows[at : at + block]) for at in range(0, len(rows), block)])


def first_seen(plan):
    numbers = {}
    return [numbers.setdefault(label, len(numbers) + 1) for label in plan.tolist()]


def shuffled_labels(plans):
    rng, n_labels = np.random.default_rng(0), plans.max() + 1
    return np.array([rng.permutation(n_labels)[plan] for plan in plans], np.uint16)


def labels_changed(plans):
    return np.array([len({*a[a != b], *b[a != b]}) for a, b in pairwise(plans)])


@given(ENSEMBLES)
def test_first_seen_numbers_districts_from_one(plans):
    assert rewritten(FirstSeen, plans).tolist() == [first_seen(plan) for plan in plans]


@pytest.mark.parametrize("n_nodes", [3, 63, 64, 65, 200])
@pytest.mark.parametrize("n_labels", [2, 12, 300])
def test_districts_are_followed_as_they_move_swap_labels_appear_and_vanish(n_nodes, n_labels, simd):
    rng = np.random.default_rng(0)
    plans = [np.sort(rng.integers(n_labels, size=n_nodes))]
    for n_moves in rng.choice([0, 1, 1, 2, 5, 12, 100], 300):
        plan, (a, b) = plans[-1].copy(), rng.integers(n_labels, size=2)
        plan[rng.integers(n_nodes, size=n_moves)] = rng.integers(n_labels, size=n_moves)
        if rng.random() < 0.3:
            plan = np.select([plan == a, plan == b], [b, rng.choice([a, b])], plan)
        plans.append(plan)
    expected = [first_seen(plan) for plan in plans]
    assert rewritten(FirstSeen, plans, block=7).tolist() == expected
    assert [first_seen(plan) for plan in rewritten(MatchLabels, plans, block=7)] == expected


@pytest.mark.parametrize("kind", [FirstSeen, MatchLabels])
def test_a_change_to_plans_that_were_given_or_returned_does_not_reach_later_ones(kind):
    relabel, given = kind(), np.array([[1, 1, 2, 2]], np.uint16)
    relabel(given)[:] = 9
    given[0, 1] = 2
    assert relabel(given).tolist() == [[1, 2, 2, 2]]


@given(ENSEMBLES)
def test_matching_keeps_partitions_and_invents_no_label(plans):
    matched = rewritten(MatchLabels, plans)
    assert [first_seen(plan) for plan in matched] == [first_seen(plan) for plan in plans]
    assert matched[0].tolist() == plans[0].tolist()
    for i, plan in enumerate(matched):
        assert set(plan) <= set(plans[: i + 1].flat)
    assert np.array_equal(rewritten(MatchLabels, plans, block=1), matched)


@pytest.mark.parametrize(
    ("plans", "expected"),
    [
        ([[1, 1, 1, 2, 2], [2, 2, 1, 1, 1]], [1, 1, 2, 2, 2]),
        ([[1, 1, 1, 1, 2], [8, 9, 9, 9, 9]], [2, 1, 1, 1, 1]),  # no overlap with its new name
        ([[1, 1, 1, 2, 2], [2, 2, 7, 1, 1]], [1, 1, 7, 2, 2]),  # one appears
        ([[1, 1, 1, 2, 2], [3, 3, 1, 2, 2]], [1, 1, 3, 2, 2]),  # and its own label is taken
        ([[1, 1, 2, 3, 3], [2, 2, 2, 1, 1]], [1, 1, 1, 3, 3]),  # one vanishes
        ([[1, 1, 2, 2], [1, 2, 1, 2]], [1, 2, 1, 2]),  # a tie leaves the labels alone
    ],
)
def test_districts_take_the_name_of_their_largest_overlap(plans, expected):
    assert rewritten(MatchLabels, plans)[-1].tolist() == expected


def test_matching_undoes_any_renaming_between_two_district_steps():
    plans = chains.chain()
    simple = labels_changed(plans) <= 2
    assert labels_changed(rewritten(MatchLabels, shuffled_labels(plans)))[simple].max() == 2


def test_every_label_can_be_in_use_at_once():
    rng = np.random.default_rng(0)
    plans = [rng.permutation(65536) for _ in range(3)]
    assert np.array_equal(rewritten(MatchLabels, plans), [plans[0]] * 3)
    assert np.array_equal(rewritten(FirstSeen, plans), [[*range(1, 65536), 0]] * 3)


def test_a_plan_of_another_length_starts_afresh():
    match = MatchLabels()
    match(np.array([[1, 2], [2, 1]], np.uint16))
    match(np.empty((0, 9), np.uint16))
    rows = match(np.array([[2, 1, 1], [1, 2, 2]], np.uint16))
    assert rows.tolist() == [[2, 1, 1], [2, 1, 1]]


def test_a_real_chain_with_moving_labels_becomes_repeats_and_deltas(data):
    with twodelta.open(data / "MI_house_100k.xben") as reader:
        plans = next(reader.batches(2000))
    matched = rewritten(MatchLabels, shuffled_labels(plans))
    assert np.array_equal(labels_changed(matched), labels_changed(plans))
