"""count_moves, against SciPy's best pairing of each two plans' districts."""

from itertools import pairwise

import numpy as np
import pytest
from chains import chain

import twodelta
from twodelta import scores


def fewest_moves(plans, unassigned=None):
    optimize = pytest.importorskip("scipy.optimize")
    n_moves, n_labels = 0, plans.max() + 1
    for old, new in pairwise(plans):
        overlaps = np.zeros((n_labels, n_labels), int)
        np.add.at(overlaps, (old, new), (old != unassigned) & (new != unassigned))
        kept = overlaps[optimize.linear_sum_assignment(overlaps, maximize=True)].sum()
        n_moves += len(old) - kept - np.sum((old == unassigned) & (new == unassigned))
    return n_moves


def renamed(plans, unassigned=None):
    """Each plan gets labels of its own."""
    rng = np.random.default_rng(0)
    rows = [100 + rng.permutation(1000)[plan] for plan in plans]
    return np.where(plans == unassigned, plans, rows)


@pytest.mark.parametrize(
    ("plans", "expected"),
    [
        ([[1, 1, 2, 2], [2, 2, 1, 1]], [0, 0, 0, 0]),
        ([[1, 1, 2], [2, 1, 2]], [1, 0, 0]),
        ([[1, 1, 1, 2, 2], [5, 5, 1, 1, 1]], [0, 0, 1, 0, 0]),
        ([[1, 1, 1, 1], [1, 2, 2, 2], [3, 3, 3, 3]], [2, 0, 0, 0]),
        # To pair the largest overlap first would move four.
        ([[1, 1, 1, 1, 1, 2, 2], [1, 1, 1, 2, 2, 1, 1]], [1, 1, 1, 0, 0, 0, 0]),
    ],
)
def test_the_nodes_that_move_are_the_fewest_that_could(plans, expected):
    assert scores.count_moves(plans).tolist() == expected


def test_no_district_becomes_the_unassigned_nodes_by_a_change_of_name():
    assert scores.count_moves([[0, 0, 1, 1], [1, 1, 0, 0]], unassigned=0).tolist() == [1] * 4
    assert scores.count_moves([[0, 0, 1, 1], [0, 0, 2, 2]], unassigned=0).tolist() == [0] * 4


@pytest.mark.parametrize("unassigned", [None, 1])
@pytest.mark.parametrize(("n_nodes", "n_districts"), [(5, 3), (12, 9), (40, 6), (200, 60)])
def test_labels_play_no_part_even_in_ties(n_nodes, n_districts, unassigned):
    plans = np.random.default_rng(0).integers(0, n_districts, (300, n_nodes))
    found = scores.count_moves(plans, unassigned=unassigned)
    assert found.sum() == fewest_moves(plans, unassigned)
    again = scores.count_moves(renamed(plans, unassigned), unassigned=unassigned)
    assert again.tolist() == found.tolist()


def test_a_chain_is_counted_alike_from_its_deltas_and_when_thinned(long_file, long_plans):
    found = scores.count_moves(long_file)
    assert found.sum() == fewest_moves(long_plans)
    assert found.tolist() == scores.count_moves(renamed(long_plans)).tolist()
    thinned = scores.count_moves(long_file, burn_in=5, thin=7)
    assert thinned.tolist() == scores.count_moves(long_plans[5::7]).tolist()


def test_moves_are_counted_within_each_run(tmp_path):
    plans = chain(200)
    runs = [plans[:80], plans[:0], plans[:1], plans[100:]]
    expected = scores.count_moves(runs[0]) + scores.count_moves(runs[3])
    twodelta.convert(runs, tmp_path / "joined.bendl")
    for source in runs, tmp_path / "joined.bendl":
        assert scores.count_moves(source).tolist() == expected.tolist()


def test_every_label_can_be_in_use():
    rng = np.random.default_rng(0)
    plans = np.array([rng.permutation(1 << 17) >> 1 for _ in range(2)])
    # Each district is two nodes that part, and there is always a way to keep one of each.
    assert 65_530 <= scores.count_moves(plans).sum() <= 65_536


def test_a_real_chain_whose_labels_move_has_the_moves_of_its_matched_copy(data):
    assert scores.count_moves(data / "MI_congress_100.chain").sum() == 8392
    matched = twodelta.load(data / "VA_congress_100k.xben", select=slice(3000))
    as_recorded = twodelta.load(data / "VA_congress_100k.chain", select=slice(3000))
    assert scores.count_moves(as_recorded).sum() == (matched[1:] != matched[:-1]).sum()
