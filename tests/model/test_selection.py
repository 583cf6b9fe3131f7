import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from twodelta._cli.arguments import parse_selection
from twodelta._matching.selection import Selection
from twodelta._model.columns import columns_from
from twodelta._model.samples import Samples, count_wanted, spelt, wanted_between

BOUNDS = st.none() | st.integers(-30, 30) | st.sampled_from([-(10**30), 10**30])
SLICES = st.builds(slice, BOUNDS, BOUNDS, BOUNDS.filter(lambda step: step != 0))
INDICES = st.integers(-20, 19)
KEYS = SLICES | INDICES | st.lists(INDICES) | st.lists(st.booleans(), min_size=20, max_size=20)


@given(key=KEYS)
def test_a_selection_means_what_it_does_to_numpy(key):
    expected = np.atleast_1d(np.arange(20)[key]).tolist()
    assert list(Selection.parse(key).resolve(20, "a")) == expected


@pytest.mark.parametrize("key", [20, -21, [0, 20], [True, False], [0.5]], ids=str)
def test_samples_that_are_not_there_are_refused(key):
    with pytest.raises(IndexError):
        Selection.parse(key).resolve(20, "a")


@given(key=SLICES)
def test_a_range_that_needs_no_count_is_the_same_in_an_endless_source(key):
    selection = Selection.parse(key)
    if not selection.needs_count:
        endless = selection.within(range(10**6))
        assert [sample for sample in endless[:21] if sample < 20] == list(range(20)[key])


@given(key=SLICES, counts=st.lists(st.integers(1, 5), min_size=1), start=st.integers(0, 20))
def test_the_wanted_samples_of_each_plan_are_counted(key, counts, start):
    wanted = range(200)[key]
    wanted = wanted if wanted.step > 0 else wanted[::-1]
    plan_of_sample = dict(enumerate(np.repeat(range(len(counts)), counts).tolist(), start))
    chosen = [plan_of_sample[sample] for sample in wanted if sample in plan_of_sample]
    here = wanted_between(wanted, start, start + sum(counts))
    expected = [chosen.count(plan) for plan in range(len(counts))]
    assert count_wanted(np.array(counts), here).tolist() == expected


@pytest.mark.parametrize(
    "key",
    [slice(65_530, 65_540), slice(3, None, 40_000), slice(None, None, -7), [149_999, 3, 70_000, 3]],
    ids=str,
)
def test_a_column_of_several_pieces_is_selected_from_like_an_array(key):
    values = np.random.default_rng(0).integers(-1000, 1000, 150_000)
    [column] = columns_from({"a": values}, len(values)).values()
    taken = column.take(Samples.of(Selection.parse(key).resolve(len(values), "a")))
    assert np.array_equal(taken.values(len(values)), values[key])


@given(key=KEYS)
def test_samples_as_they_are_spelt_select_the_same_again(key):
    numbers = Selection.parse(key).resolve(20, "a")
    if len(numbers):
        again = Selection.parse(parse_selection(spelt(numbers)))
        assert list(again.resolve(20, "a")) == list(numbers)


@given(start=st.integers(0, 40), size=st.integers(0, 40))
def test_samples_in_several_parts_act_as_one_list(start, size):
    parts = [range(2, 9, 3), np.array([11, 12, 20]), range(0), range(25, 30)]
    listed, samples = [int(each) for part in parts for each in part], Samples(parts)
    expected = [each - start for each in listed if start <= each < start + size]
    assert list(samples.between(start, start + size).numbers()) == expected
    assert samples.first_from(start) == next((each for each in listed if each >= start), None)
