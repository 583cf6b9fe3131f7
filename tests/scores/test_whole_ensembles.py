"""count_distinct and co_occurrence, against sets and comparisons of whole plans."""

import numpy as np
import pytest
from chains import chain
from scoring import line

import twodelta
from twodelta import scores
from twodelta.scores._execution import co_occurrence, counting_distinct

PLANS = chain(300, seed=8)


def districts_of(plan, unassigned=None):
    return frozenset((plan == label).tobytes() for label in set(plan) - {unassigned})


@pytest.mark.parametrize("unassigned", [None, 1])
@pytest.mark.parametrize("workers", [1, 3])
def test_plans_and_districts_are_counted_whatever_their_labels(monkeypatch, unassigned, workers):
    monkeypatch.setattr(counting_distinct, "_FEWEST_TO_SORT", 50)
    runs = [PLANS, np.array([9, 1, 0, 5, 7, 3])[PLANS[::-2]], chain(400, 150, 3)]
    plans = {districts_of(plan, unassigned) for run in runs for plan in run}
    found = scores.count_distinct(runs, unassigned=unassigned, workers=workers)
    assert found == scores.DistinctCounts(850, len(plans), len(frozenset().union(*plans)))


def test_every_plan_of_a_few_nodes_is_told_from_every_other():
    labellings = np.indices([4] * 7).reshape(7, -1).T
    # The partitions of 7 things into 1 to 4 sets, by Stirling's numbers.
    assert scores.count_distinct(labellings) == scores.DistinctCounts(4**7, 1 + 63 + 301 + 350, 127)


@pytest.mark.parametrize("workers", [1, 2])
def test_repeats_are_counted_without_a_row_for_each(tmp_path, workers):
    with twodelta.open(path := tmp_path / "a.ben", "w") as out:
        for plan in [1, 1, 2], [1, 2, 2], [2, 2, 1]:
            out.write(plan)
            out.repeat(10**9 - 1)
    assert scores.count_distinct(path, workers=workers) == scores.DistinctCounts(3 * 10**9, 2, 4)
    assert scores.count_distinct(path, thin=2 * 10**9) == scores.DistinctCounts(2, 1, 2)


def test_fingerprints_that_share_a_half_are_told_apart():
    fingerprints = np.array([[5, 5, 5, 5, 1], [1, 2, 1, 2, 1]])
    assert sorted(counting_distinct._without_repeats(fingerprints).T.tolist()) == [
        [1, 1],
        [5, 1],
        [5, 2],
    ]


def test_only_the_selected_samples_are_counted():
    found = scores.count_distinct(PLANS, burn_in=100, thin=50)
    assert (found.samples, found.plans) == (4, len(set(map(districts_of, PLANS[100::50]))))
    assert scores.count_distinct(PLANS[:0]) == scores.DistinctCounts(0, 0, 0)


def test_work_that_would_not_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr("twodelta._frames.memory.fits", lambda n_bytes: n_bytes < 10_000)
    with pytest.raises(twodelta.TooLargeError, match="Count fewer samples"):
        scores.count_distinct(PLANS[:, :9])
    with pytest.raises(twodelta.TooLargeError, match="Choose fewer at a time"):
        scores.co_occurrence(PLANS[:1], range(150))


def shares_together(plans, nodes, weights=None, unassigned=None):
    is_together = plans[:, nodes, np.newaxis] == plans[:, np.newaxis]
    return np.average(is_together & (plans != unassigned)[:, np.newaxis], 0, weights)


@pytest.mark.parametrize("unassigned", [None, 3])
@pytest.mark.parametrize("select", [slice(None), slice(7, None, 9), [250, 3, 3, 90]], ids=str)
def test_the_share_of_samples_together_is_exact(monkeypatch, tmp_path, variant, unassigned, select):
    monkeypatch.setattr(co_occurrence, "_BATCH_ROWS", 17)
    twodelta.save(tmp_path / "a.ben", PLANS, variant=variant)
    nodes = [149, 0, 64, 0]
    expected = shares_together(PLANS[select], nodes, None, unassigned)
    for source, workers in (tmp_path / "a.ben", 1), (tmp_path / "a.ben", 4), (PLANS, 3):
        options = {"select": select, "unassigned": unassigned, "workers": workers}
        np.testing.assert_array_equal(scores.co_occurrence(source, nodes, **options), expected)


def test_samples_count_by_their_weights_through_several_runs(tmp_path):
    weights = np.random.default_rng(0).lognormal(0, 5, 300) * 1e290
    runs = [tmp_path / "a.bendl", tmp_path / "b.bendl"]
    twodelta.save(runs[0], PLANS[:100], weights=weights[:100])
    twodelta.save(runs[1], PLANS[100:], weights=weights[100:])
    weights = np.concatenate([own / own.mean() for own in (weights[:100], weights[100:])])
    expected = shares_together(PLANS, [5, 70], weights)
    np.testing.assert_allclose(scores.co_occurrence(runs, [5, 70]), expected, rtol=0, atol=1e-14)
    given = scores.co_occurrence(PLANS, [5, 70], weights=weights)
    np.testing.assert_allclose(given, expected, rtol=0, atol=1e-14)
    plain = scores.co_occurrence(runs, [5, 70], weights=False)
    np.testing.assert_array_equal(plain, shares_together(PLANS, [5, 70]))


def test_nodes_are_ids_if_there_is_a_graph(graph, graph_of):
    by_id = scores.co_occurrence(PLANS, [graph.ids[9]], graph=graph)
    np.testing.assert_array_equal(by_id, shares_together(PLANS, [9]))
    np.testing.assert_array_equal(scores.co_occurrence(PLANS, [9, 9]), [by_id[0]] * 2)
    assert scores.co_occurrence([[1, 1, 2]], [0], graph=graph_of([2, 1, 0])).tolist() == [[0, 0, 1]]
    with pytest.raises(twodelta.FormatError, match="not in the graph, such as '1'"):
        scores.co_occurrence([[1, 1, 2]], [2, 1], graph=graph_of([2, 3, 4]))
    with pytest.raises(ValueError, match="positions below 150, not 150"):
        scores.co_occurrence(PLANS, [150])
    with pytest.raises(TypeError, match="nodes is a list"):
        scores.co_occurrence(PLANS, "n0", graph=graph)


def test_with_no_samples_there_is_no_share():
    found = scores.co_occurrence(np.empty((0, 2), int), [0], graph=line(x=[1, 2]))
    assert found.shape == (1, 2)
    assert np.isnan(found).all()
