"""Weights in every statistic, and the intervals of percentiles."""

import math
from statistics import NormalDist

import numpy as np
import pytest
from scoring import line, series

import twodelta
from twodelta import PlanError, scores
from twodelta.scores._results.intervals import student

pytestmark = pytest.mark.filterwarnings("error")
FIRST = {"x": scores.OfPlans(lambda plans: plans[:, 0])}


def test_stored_weights_are_the_default_and_follow_the_selection(tmp_path):
    twodelta.save(path := tmp_path / "a.bendl", np.c_[0:6], weights=[1, 2, 3, 4, 5, 6])
    pooled = twodelta.score([path, path], FIRST, burn_in=1, thin=3).weights
    assert pooled.tolist() == [2 / 3.5, 5 / 3.5] * 2
    assert twodelta.score(path, FIRST, select=[4, 0, 4]).weights.tolist() == [5, 1, 5]
    assert twodelta.score(path, FIRST, weights=False).weights is None
    assert twodelta.score(np.c_[0:6], FIRST).weights is None
    mixed = twodelta.score([np.c_[0:6], path], FIRST, thin=5).weights
    assert mixed.tolist() == [1, 1, 1 / 3.5, 6 / 3.5]


def test_given_weights_are_for_every_sample_or_for_those_selected():
    assert series([1, 2], [3, 4], weights=[5, 6, 7, 8], burn_in=1).weights.tolist() == [6, 8]
    assert series([1, 2], [3, 4], weights=[6, 8], burn_in=1).weights.tolist() == [6, 8]
    with pytest.raises(PlanError, match="3 weights for 4 samples, of which 2 are selected"):
        series([1, 2], [3, 4], weights=[6, 7, 8], burn_in=1)
    with pytest.raises(PlanError, match="Sample 1 has the weight -1"):
        series([1, 2], weights=[1, -1])
    with pytest.raises(ValueError, match="weights is True, False, or"):
        series([1, 2], weights="wgt")


@pytest.mark.parametrize("scale", [1, 2.0**-1060, 2.0**1020])
def test_a_weight_counts_as_so_many_repeats(scale):
    rng = np.random.default_rng(0)
    plans, repeats = rng.integers(0, 2, (60, 8)), rng.integers(0, 5, 60)
    plans[:, :2] = 0, 1
    arguments = {"p": scores.Tally("P"), "cuts": scores.CutEdges()}
    options = {"graph": line(P=range(8)), "references": {"map": plans[3]}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("warnings.warn", lambda *_, **__: None)  # of the scattered districts
        weighted = twodelta.score(plans, arguments, weights=repeats * scale, **options)
        repeated = twodelta.score(plans.repeat(repeats, axis=0), arguments, **options)
    for name, expected in repeated.summary().items():
        found = weighted.summary()[name]
        for statistic in "mean", "sd", "min", "median", "max", "map percentile":
            assert found[statistic] == pytest.approx(expected[statistic]), (name, statistic)
    tails = np.quantile(repeated["cuts"], [0.05, 0.95], method="averaged_inverted_cdf")
    assert [weighted.summary()["cuts"][key] for key in ("5%", "95%")] == tails.tolist()
    assert weighted.percentiles("p")["map"] == pytest.approx(repeated.percentiles("p")["map"])


def test_equal_weights_change_nothing_and_no_weight_gives_nothing():
    options = {"references": {"map": [4]}}
    values = [1, 2, 4, 9, 30]
    expected = series(values, **options).summary()["x"]
    assert series(values, weights=[0.3] * 5, **options).summary()["x"] == pytest.approx(expected)
    nothing = series(values, weights=[0] * 5, **options)
    assert math.isnan(nothing.summary()["x"]["mean"])
    assert math.isnan(nothing.compare("x")["map"].percentile)


def test_the_counts_are_of_samples_and_the_percentile_is_of_weight():
    table = series([1, 2, 2, 5, 7], weights=[4, 1, 1, 1, 3], references={"map": [2], "top": [9]})
    found = table.compare("x")["map"]
    assert (found.value, found.below, found.equal, found.above, found.percentile) == (
        2,
        1,
        2,
        2,
        50,
    )
    assert 0 < found.interval[0] < 50 < found.interval[1] < 100
    top = table.compare("x")["top"]
    assert (top.above, top.percentile, top.interval[1]) == (0, 100, 100)
    row = table.comparisons()["x: map"]
    ends = dict(zip(["95% low", "95% high"], found.interval, strict=True))
    assert row == dict(value=2, median=2, below=1, equal=2, above=2, percentile=50, **ends)


def test_plans_that_tie_but_for_rounding_are_equal():
    # One party sweeps, so every plan wastes the same votes.
    rng = np.random.default_rng(0)
    graph = line(D=60 + rng.random(40), R=40 + rng.random(40))
    plans = [[0] * n + [1] * (40 - n) for n in range(1, 40)]
    chosen = {"gap": scores.EfficiencyGap("D", "R")}
    table = twodelta.score(plans, chosen, graph=graph, references={"map": plans[0]})
    assert len(set(table["gap"])) > 1
    assert (table.compare("gap")["map"].equal, table.percentiles("gap")) == (39, {"map": 50})
    tiny = series([1, 2, 3], references={"map": [3]}).assign(x=lambda t: t["x"] * 1e-200)
    assert tiny.compare("x")["map"].below == 2


def table_to_fill(lengths, **options):
    """Trials write their values into one table, since scoring each would take half the time."""
    return series(*(np.zeros(length, int) for length in lengths), **options)


def chains_of(rng, n_runs, length, memory):
    """Standard normal values, each of which remembers that share of the one before."""
    values = rng.normal(size=(length, n_runs))
    for step in range(1, length):
        values[step] = memory * values[step - 1] + math.sqrt(1 - memory**2) * values[step]
    return values.T


@pytest.mark.parametrize(
    ("memory", "tilt"),
    [(0, 0), (0.9, 0), (0, 1), (0.9, 0.5)],
    ids=["plain", "chain", "weights", "both"],
)
def test_the_interval_covers_the_truth_and_is_no_wider_than_it_needs(memory, tilt):
    """Weights of exp(tilt * x) make the chain's law a normal one whose mean is `tilt`."""
    n_trials, length, truths = 200, 2000, [0.1, 10, 50, 99]
    marks = {str(truth): tilt + NormalDist().inv_cdf(truth / 100) for truth in truths}
    # Values are in thousandths, and from -10.
    references = {name: [round(1000 * (10 + value))] for name, value in marks.items()}
    weights = np.ones(2 * length) if tilt else False
    table = table_to_fill([length] * 2, references=references, weights=weights)
    found = {name: [] for name in marks}
    chains = chains_of(np.random.default_rng(1), 2 * n_trials, length, memory)
    for values in chains.reshape(n_trials, 2 * length):
        table["x"][:] = np.rint(1000 * (10 + values))
        if tilt:
            table.weights[:] = np.exp(tilt * values)
        for name, each in table.compare("x").items():
            found[name].append([each.percentile, *each.interval])
    for truth in truths:
        percentiles, lows, highs = np.transpose(found[str(truth)])
        assert np.mean((lows <= truth) & (truth <= highs)) >= 0.9, truth
        if truth in (10, 50):
            assert np.mean(highs - lows) < 1.25 * 2 * 1.96 * percentiles.std(), truth


def test_repeating_every_sample_adds_no_certainty():
    values = np.random.default_rng(0).integers(0, 1000, 1000)
    once, often = (series(values.repeat(n), references={"map": [300]}) for n in (1, 50))
    assert often.compare("x")["map"].ess == pytest.approx(1000, rel=0.25)
    assert often.compare("x")["map"].interval == pytest.approx(
        once.compare("x")["map"].interval, abs=0.5
    )


def test_a_plan_beyond_every_sample_gets_a_bound_from_the_effective_samples():
    values = np.random.default_rng(0).integers(1, 1000, 500).repeat(20)
    low, high = series(values, references={"map": [0]}).compare("x")["map"].interval
    assert low == 0
    assert high == pytest.approx(100 * 3.84 / 503.84, rel=0.3)  # Wilson's, for none of 500


def test_runs_that_disagree_or_never_move_say_little():
    noise = np.random.default_rng(0).integers(0, 100, 5000)
    apart = series(noise, noise + 1000, references={"map": [500]}).compare("x")["map"]
    stuck = series([5] * 5000, references={"map": [9]}).compare("x")["map"]
    assert (apart.ess < 3, stuck.ess) == (True, 1)
    assert max(apart.interval[0], stuck.interval[0]) < 25


def test_more_confidence_takes_a_wider_interval():
    table = series(np.random.default_rng(0).integers(0, 99, 2000), references={"map": [50]})
    widths = [np.ptp(table.compare("x", confidence=c)["map"].interval) for c in (0.6827, 0.9545)]
    assert widths[1] == pytest.approx(2 * widths[0], rel=0.02)
    with pytest.raises(ValueError, match="confidence is a share"):
        table.compare("x", confidence=95)


@pytest.mark.parametrize(
    ("freedom", "row"),
    [
        (1, [1.000, 6.314, 12.706, 63.657, 636.619]),
        (2, [0.816, 2.920, 4.303, 9.925, 31.599]),
        (3, [0.765, 2.353, 3.182, 5.841, 12.924]),
        (4, [0.741, 2.132, 2.776, 4.604, 8.610]),
        (5, [0.727, 2.015, 2.571, 4.032, 6.869]),
        (10, [0.700, 1.812, 2.228, 3.169, 4.587]),
        (29, [0.683, 1.699, 2.045, 2.756, 3.659]),
        (120, [0.677, 1.658, 1.980, 2.617, 3.373]),
        (math.inf, [0.674, 1.645, 1.960, 2.576, 3.291]),
    ],
)
def test_students_t_is_that_of_the_printed_tables(freedom, row):
    assert [round(student(level, freedom), 3) for level in (0.5, 0.9, 0.95, 0.99, 0.999)] == row


def with_percentiles(*percentiles, length=2500):
    """Independent samples, of which these percentages lie below the reference."""
    rng = np.random.default_rng(0)
    runs = [rng.permutation(2 * (np.arange(length) >= length * each / 100)) for each in percentiles]
    return series(*runs, references={"map": [1]})


def test_two_runs_that_disagree_are_two_observations():
    found = with_percentiles(30, 42).compare("x")["map"]
    # Their mean has the standard error 0.06, and so is worth 0.36 * 0.64 / 0.06^2 samples.
    assert (found.percentile, found.ess) == (36, pytest.approx(64))
    assert found.note.startswith("the runs disagree")
    assert with_percentiles(30, 31).compare("x")["map"].note == ""
    for end in np.divide(found.interval, 100):
        assert abs(end - 0.36) / math.sqrt(end * (1 - end) / 64) == pytest.approx(12.706, abs=1e-3)


@pytest.mark.parametrize("confidence", [0.5, 0.95])
def test_the_interval_reaches_a_stray_run_among_many(confidence):
    table = with_percentiles(*[30] * 20, 60, *[30] * 20, length=500)
    low, high = table.compare("x", confidence=confidence)["map"].interval
    assert (25 < low <= 30, high) == (True, pytest.approx(60))


def test_runs_that_are_stuck_on_either_side_disagree_but_single_plans_do_not():
    found = series(*[[5] * 100] * 7, [7] * 100, references={"map": [6]}).compare("x")["map"]
    assert (found.interval, found.note[:17]) == ((0, 100), "the runs disagree")
    low, high = series(*[[5], [7]] * 50, references={"map": [6]}).compare("x")["map"].interval
    assert (low, high) == pytest.approx((40, 60), abs=0.5)


def test_many_runs_that_agree_are_as_sure_as_one_long_one():
    values = np.random.default_rng(0).integers(0, 1000, (100, 200))
    apart, whole = (series(*runs, references={"map": [300]}) for runs in (values, [values.ravel()]))
    widths = [np.ptp(table.compare("x")["map"].interval) for table in (apart, whole)]
    assert widths[0] == pytest.approx(widths[1], rel=0.15)


def coverage_of_the_median(draw_run, lengths):
    """Over 300 tables of runs whose values are as likely to be negative as positive."""
    rng, n_covered = np.random.default_rng(2), 0
    table = table_to_fill(lengths, references={"map": [1]})
    for _ in range(300):
        table["x"][:] = np.concatenate([2 * (draw_run(rng, length) > 0) for length in lengths])
        low, high = table.compare("x")["map"].interval
        n_covered += low <= 50 <= high
    return n_covered / 300


def with_an_offset(rng, length):
    return rng.normal(size=length) + 0.3 * rng.normal()


def resampled(rng, length):
    """As in SMC: each of eight stages draws ancestors by weight, and adds a part of the score."""
    values = np.zeros(length)
    for _ in range(8):
        weights = np.exp(rng.normal(size=length))
        values = rng.choice(values + rng.normal(size=length), length, p=weights / weights.sum())
    return values


@pytest.mark.parametrize("draw_run", [with_an_offset, resampled])
@pytest.mark.parametrize(
    ("lengths", "least"),
    [([1000] * 2, 0.72), ([1000] * 4, 0.87), ([2000, 1000, 500, 500], 0.85), ([500] * 8, 0.92)],
    ids=["two", "four", "unequal", "eight"],
)
def test_several_runs_show_an_error_that_none_shows_alone(draw_run, lengths, least):
    assert coverage_of_the_median(draw_run, lengths) >= least


@pytest.mark.parametrize("draw_run", [with_an_offset, resampled])
def test_those_runs_have_such_an_error(draw_run):
    assert coverage_of_the_median(draw_run, [1000]) < 0.6


@pytest.mark.parametrize("n_apart", [1, 50, 400])
def test_ties_and_weights_make_no_more_samples_than_there_are(n_apart):
    rng = np.random.default_rng(0)
    values = rng.permutation([0] * n_apart + [1] * (1000 - 2 * n_apart) + [2] * n_apart)
    assert 700 < series(values, references={"map": [1]}).compare("x")["map"].ess <= 1000
    light_tail = series(values, references={"map": [0]}, weights=np.where(values, 1, 0.01))
    assert light_tail.compare("x")["map"].ess <= 1000


def test_a_chain_that_once_leaves_the_references_value_is_not_sure_of_it():
    found = series([5] * 4900 + [6] * 100, references={"map": [5]}).compare("x")["map"]
    assert found.interval[0] < 40 < found.percentile < 60 < found.interval[1]
