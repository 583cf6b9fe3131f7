"""Which samples of which runs, and how much each counts, on every route."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from routes.board import SCORES, bands, by_id, graph, json_lines, pops, saved, scored_pops

import twodelta

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

PLANS = np.vstack([bands(1, seed) for seed in range(6)])
WEIGHTS = np.array([1e-3, 2e-3, 6e-3, 4000, 1000, 1000])
POOLED = np.array([1 / 3, 2 / 3, 2, 2, 1 / 2, 1 / 2])


@pytest.fixture(params=["list", "bendl", "tda", "counter"])
def two_runs(request):
    """Of three samples each, with weights on scales of their own."""
    if request.param == "counter":
        lines = [
            {"assignment": plan, "sample": 1 + i % 3, "weight": WEIGHTS[i]}
            for i, plan in enumerate(PLANS.tolist())
        ]
        return json_lines("all.jsonl", lines)
    runs = [saved(f"{i}.bendl", PLANS[i : i + 3], weights=WEIGHTS[i : i + 3]) for i in (0, 3)]
    if request.param == "list":
        return runs
    twodelta.convert(runs, path := f"all.{request.param}", graph=graph())
    return path


def scored(source, **options):
    return twodelta.score(source, SCORES, graph=graph(), **options)


def as_arguments(source):
    return source if isinstance(source, str) else " ".join(source)


@pytest.mark.parametrize("select", [slice(2, 5), 4, -1, slice(None, None, -2)], ids=str)
def test_a_slice_or_an_index_goes_through_all_runs_but_is_refused_by_score(two_runs, select):
    expected = np.atleast_2d(PLANS[select])
    assert twodelta.load(two_runs, select=select).tolist() == expected.tolist()
    with pytest.raises(ValueError, match=r"2 runs.* burn_in= and thin="):
        scored(two_runs, select=select)


def test_the_command_refuses_it_too_and_takes_a_list(command, two_runs):
    given = f"score {as_arguments(two_runs)} --graph graph.json -s cut-edges --select"
    assert "use --burn-in and --thin" in command(f"{given} 2:5").err
    rows = [line.split(",")[:2] for line in command(f"{given} 2,3:5").out.splitlines()]
    assert rows == [["run", "sample"], ["0", "2"], ["1", "0"], ["1", "1"]]


def test_weights_are_pooled_in_a_table_and_in_a_file_without_runs(two_runs):
    assert scored(two_runs).weights == pytest.approx(POOLED)
    twodelta.convert(two_runs, "joined.bendl")
    with (
        twodelta.open("joined.bendl") as joined,
        twodelta.open("new.bendl", "w", graph=graph()) as out,
    ):
        out.write_many(joined)
    with twodelta.open("new.bendl") as plans:
        assert plans.weights == pytest.approx(POOLED)


def test_stored_weights_and_given_ones_stay_as_they_are(two_runs):
    twodelta.convert(two_runs, "new.bendl")
    with twodelta.open("new.bendl") as plans:
        assert plans.weights.tolist() == WEIGHTS.tolist()
    twodelta.convert(two_runs, "new.jsonl")
    lines = map(json.loads, Path("new.jsonl").read_text().splitlines())
    assert [line["weight"] for line in lines] == WEIGHTS.tolist()
    assert scored("new.jsonl").weights == pytest.approx(POOLED)
    assert scored(two_runs, weights=WEIGHTS).weights.tolist() == WEIGHTS.tolist()


def test_weights_are_pooled_among_the_samples_that_are_left(two_runs):
    assert scored(two_runs, burn_in=1).weights == pytest.approx([1 / 2, 3 / 2, 1, 1])


def test_a_selection_that_mixes_the_runs_keeps_each_ones_share(two_runs):
    twodelta.convert(two_runs, "new.bendl", select=(mixed := [3, 0, 4, 1, 5, 2]))
    table = scored("new.bendl")
    assert table["pop"].tolist() == pops(PLANS[mixed])
    assert table.weights == pytest.approx(POOLED[mixed])


def test_the_index_of_weights_and_masks_holds_sample_numbers(two_runs):
    pandas = pytest.importorskip("pandas")
    index = pandas.MultiIndex.from_product([range(2), range(3)])
    for weights in pandas.Series(WEIGHTS), pandas.Series(WEIGHTS, index):
        weights = weights.sort_values()
        assert scored(two_runs, weights=weights).weights.tolist() == WEIGHTS.tolist()
        mask = weights < 5e-3
        assert scored(two_runs, select=mask)["pop"].tolist() == pops(PLANS[:2])
        assert twodelta.load(two_runs, select=mask).tolist() == PLANS[:2].tolist()


def test_any_other_index_is_refused():
    stray = pytest.importorskip("pandas").Series(range(1, 7), index=range(1, 7))
    for call in [
        lambda: scored(PLANS, weights=stray),
        lambda: scored(PLANS, select=stray > 2),
        lambda: twodelta.load(PLANS, select=stray > 2),
        lambda: twodelta.save("new.bendl", PLANS, weights=stray),
        lambda: twodelta.save("new.bendl", PLANS, columns={"step": stray}),
    ]:
        with pytest.raises(ValueError, match=r"to_numpy\(\)"):
            call()


def test_save_puts_columns_and_weights_in_the_order_of_their_index():
    shuffled = pytest.importorskip("pandas").Series(range(1, 7)).iloc[[4, 2, 0, 5, 1, 3]]
    with twodelta.open(saved("a.bendl", PLANS, columns={"n": shuffled}, weights=shuffled)) as plans:
        assert plans.columns["n"].tolist() == plans.weights.tolist() == [1, 2, 3, 4, 5, 6]


class Pipe(io.BytesIO):
    def seekable(self):
        return False


@pytest.mark.parametrize("select", [None, slice(5, 1000, 3)], ids=str)
def test_burn_in_follows_a_counter_that_restarts_in_a_streamed_file(select):
    lengths = [3, 1500, 2, 9, 1200]  # so that runs begin in later batches too
    runs = [bands(length, seed) for seed, length in enumerate(lengths)]
    lines = [{"assignment": p, "sample": i} for run in runs for i, p in enumerate(run.tolist(), 1)]
    content = Path(json_lines("all.jsonl", lines)).read_bytes()
    expected = np.vstack([run[4::2] for run in runs])[select or slice(None)]
    choice = {"burn_in": 4, "thin": 2, "select": select}
    assert np.array_equal(twodelta.load(Pipe(content), **choice), expected)
    twodelta.convert(Pipe(content), "new.bendl", **choice)
    assert np.array_equal(twodelta.load("new.bendl"), expected)
    if select is None:
        table = scored(Pipe(content), **choice)
        assert table["pop"].tolist() == pops(expected)
        assert table.samples.tolist() == [i for n in lengths for i in range(4, n, 2)]


@pytest.fixture
def late_reference():
    lines = [{"assignment": plan, "sample": i} for i, plan in enumerate(bands(3000).tolist(), 1)]
    return json_lines("late.jsonl", [*lines, {"assignment": PLANS[5].tolist(), "name": "enacted"}])


@pytest.mark.parametrize("reorder", [None, "rcm"])
@pytest.mark.parametrize("target", ["new.bendl", "new.tda"])
def test_a_late_reference_is_stored(late_reference, target, reorder):
    twodelta.convert(late_reference, target, graph=graph(), reorder=reorder, burn_in=1)
    table = twodelta.score(target, SCORES)
    assert table.n_samples == 2999
    assert table.references["enacted"]["pop"].tolist() == pops(PLANS[5])


@pytest.mark.parametrize("before", [[], [PLANS]], ids=["alone", "second"])
def test_a_late_reference_reaches_a_table(late_reference, before):
    table = scored([*before, late_reference], select=[0, 1])
    assert table.references["enacted"]["pop"].tolist() == pops(PLANS[5])


def test_a_list_of_runs_may_start_with_a_sampler_or_one_plan():
    path = saved("run.bendl", PLANS, graph=graph())
    assert scored_pops([iter(PLANS), iter(PLANS)], graph=graph()) == pops(PLANS) * 2
    for first in PLANS[0], by_id(PLANS[0]):
        assert scored_pops([first, path]) == pops([PLANS[0], *PLANS])


def weighted_by_score(rows, weights):
    table = twodelta.score(rows, SCORES, graph=graph(), weights=weights)
    return table["pop"].tolist(), table.weights.tolist()


def weighted_by_save(rows, weights):
    return weighted_by_score(saved("new.bendl", rows, graph=graph(), weights=weights), True)


def weighted_by_writer(rows, weights):
    with twodelta.open("new.bendl", "w", graph=graph()) as out:
        out.write_many(rows, weights=weights)
    return weighted_by_score("new.bendl", True)


@pytest.mark.parametrize("weighted", [weighted_by_score, weighted_by_save, weighted_by_writer])
@pytest.mark.parametrize("rows", [[5, 3, 4, 0, 2, 1], [1, 4, 5]], ids=["sorted", "filtered"])
def test_a_data_frames_weights_stay_with_its_rows(weighted, rows):
    pandas = pytest.importorskip("pandas")
    frame, weights = pandas.DataFrame(PLANS).iloc[rows], pandas.Series(WEIGHTS).iloc[rows]
    assert weighted(frame, weights) == (pops(PLANS[rows]), WEIGHTS[rows].tolist())
    with pytest.raises(twodelta.PlanError, match="not that of the plans"):
        weighted(frame, weights[::-1])
    mask = weights > 1
    assert twodelta.load(frame, select=mask).tolist() == frame[mask].to_numpy().tolist()


def test_a_warning_about_a_selection_points_at_the_callers_line():
    with pytest.warns(twodelta.TwoDeltaWarning, match="leaves no sample") as heard:
        twodelta.score([PLANS[:1], PLANS], SCORES, graph=graph(), burn_in=1)
    assert [each.filename for each in heard] == [__file__]
