"""burn_in=, thin=, masks and indices, and the record that runs keep of them."""

import chains
import numpy as np
import pytest

import twodelta
from twodelta import TwoDeltaWarning, scores

LENGTHS = 400, 25, 90
RUNS = [chains.chain(length, 20, seed=seed) for seed, length in enumerate(LENGTHS)]
CODE = {"code": scores.OfPlans(lambda plans: plans @ 7 ** np.arange(20))}


@pytest.fixture(params=["files", "joined", "arrays"])
def source(request, tmp_path):
    if request.param == "arrays":
        return RUNS
    paths = [tmp_path / name for name in ("a.ben", "b.jsonl", "c.xben")]
    for path, run in zip(paths, RUNS, strict=True):
        twodelta.save(path, run)
    if request.param == "files":
        return paths
    twodelta.convert(paths, tmp_path / "all.bendl", checkpoint_every=10)
    return tmp_path / "all.bendl"


def runs_of(path):
    with twodelta.open(path) as plans:
        return plans.runs


def assert_all_routes_give(expected, source, target, **options):
    assert np.array_equal(twodelta.load(source, **options), expected)
    twodelta.convert(source, target, **options)
    assert np.array_equal(twodelta.load(target), expected)
    for workers in 1, 2:
        table = twodelta.score(source, CODE, workers=workers, **options)
        assert table["code"].tolist() == (expected @ 7 ** np.arange(20)).tolist()


@pytest.mark.parametrize(
    ("burn_in", "thin"), [(0, 1), (20, None), (None, 7), (3, 100), (24, 2**62)]
)
def test_burn_in_and_thinning_count_within_each_run(source, tmp_path, burn_in, thin):
    kept = [run[burn_in::thin] for run in RUNS]
    assert_all_routes_give(
        np.concatenate(kept), source, tmp_path / "out.bendl", burn_in=burn_in, thin=thin
    )
    assert [run["start"] for run in runs_of(tmp_path / "out.bendl")] == [
        0,
        len(kept[0]),
        len(kept[0]) + len(kept[1]),
    ]


@pytest.mark.parametrize(
    "select",
    [np.arange(250) % 3 == 0, [0, 1, 200, 249], [190, 4, 4, 77, 200, 199, -1], range(0, 250, 4)],
    ids=["mask", "rising", "any", "range"],
)
def test_a_mask_or_indices_count_through_what_is_left(source, tmp_path, select):
    kept = np.concatenate([run[5::2] for run in RUNS])
    select = np.append(select, True) if isinstance(select, np.ndarray) else select
    assert_all_routes_give(
        kept[select], source, tmp_path / "out.bendl", burn_in=5, thin=2, select=select
    )
    table = twodelta.score(RUNS, CODE, burn_in=5, thin=2, select=select)
    numbers = np.concatenate([range(5, length, 2) for length in LENGTHS])
    assert table.samples.tolist() == numbers[select].tolist()


def test_a_cluster_takes_them_too(tmp_path, client_in_process):
    path = chains.write(tmp_path / "a.ben", RUNS[0], checkpoint_every=10)
    select = np.random.default_rng(0).integers(0, 390, 200)
    table = twodelta.score(path, CODE, burn_in=10, select=select, client=client_in_process)
    assert table["code"].tolist() == twodelta.score(RUNS[0][10:][select], CODE)["code"].tolist()


def test_indices_may_mix_the_runs_of_plans_but_not_of_a_table(source, tmp_path):
    select = np.random.default_rng(0).integers(0, sum(LENGTHS), 300)
    twodelta.convert(source, tmp_path / "out.bendl", select=select)
    assert np.array_equal(twodelta.load(tmp_path / "out.bendl"), np.concatenate(RUNS)[select])
    [mixed] = runs_of(tmp_path / "out.bendl")
    assert [run["start"] for run in mixed["history"][0]["of"]] == [0, 400, 425]
    with pytest.raises(ValueError, match="Sort them"):
        twodelta.score(source, CODE, select=select)


@pytest.mark.parametrize("options", [{"burn_in": 25}, {"select": [3, 500]}], ids=str)
def test_emptying_a_run_warns(source, tmp_path, options):
    for call in (
        lambda: twodelta.load(source, **options),
        lambda: twodelta.convert(source, tmp_path / "out.bendl", **options),
        lambda: twodelta.score(source, CODE, **options),
    ):
        with pytest.warns(
            TwoDeltaWarning, match=r"no sample of (run 1 of|.*b\.jsonl|the plans given)"
        ):
            call()
    assert len({run["start"] for run in runs_of(tmp_path / "out.bendl")}) == 2


def test_a_slice_that_selects_nothing_warns(source):
    with pytest.warns(TwoDeltaWarning, match="leaves no sample"):
        assert len(twodelta.load(source, select=slice(9999, None))) == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"burn_in": -1}, ValueError, "burn_in must be an integer from 0"),
        ({"thin": 0}, ValueError, "thin must be an integer from 1"),
        ({"thin": 2.5}, ValueError, "thin must be"),
        ({"select": [515]}, IndexError, "515 samples, so no sample 515"),
        ({"select": [True] * 514}, IndexError, "515 samples to select from, but the mask has 514"),
        ({"select": [[1]]}, (TypeError, ValueError), "indices or a mask"),
    ],
)
def test_a_bad_choice_is_refused(source, tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        twodelta.convert(source, tmp_path / "out.bendl", **options)
    assert not (tmp_path / "out.bendl").exists()
    with pytest.raises(error, match=message):
        twodelta.score(source, CODE, **options)


def test_a_run_records_all_that_was_done_to_it(tmp_path):
    first, second, third = (tmp_path / f"{name}.bendl" for name in "abc")
    chains.write(first, RUNS[0][:100], metadata={"seed": 1})
    assert runs_of(first) == runs_of(chains.write(first, [], "a")) == []
    with pytest.warns(TwoDeltaWarning, match="recorded with this resume"):
        chains.write(first, RUNS[0][100:250], "a", metadata={"seed": 2})
    chains.write(first, RUNS[0][250:], "a")
    twodelta.convert(
        [first, chains.write(tmp_path / "x.ben", RUNS[1])],
        second,
        burn_in=10,
        thin=5,
        relabel="match",
    )
    twodelta.convert(second, third, select=[1, 2, 3, 70, 80, 79])
    relabelled = {"relabel": "match"}
    assert runs_of(third) == [
        {
            "start": 0,
            "source": "a.bendl",
            "metadata": {"seed": 1},
            "history": [
                {"resume": 100, "metadata": {"seed": 2}},
                {"resume": 250, "metadata": None},
                {"select": "10:396:5", "burn_in": 10, "thin": 5},
                relabelled,
                {"select": "1:4,70"},
            ],
        },
        {
            "start": 4,
            "source": "x.ben",
            "metadata": None,
            "history": [
                {"select": "10:21:5", "burn_in": 10, "thin": 5},
                relabelled,
                {"select": "2,1"},
            ],
        },
    ]


def test_a_converted_file_is_remembered_through_a_copy(tmp_path):
    twodelta.save(tmp_path / "a.jsonl", RUNS[1])
    twodelta.convert(tmp_path / "a.jsonl", tmp_path / "b.bendl")
    twodelta.convert(tmp_path / "b.bendl", tmp_path / "c.bendl")
    assert runs_of(tmp_path / "c.bendl") == [{"start": 0, "source": "a.jsonl", "metadata": None}]


@pytest.mark.filterwarnings("ignore:.*not finalized")
@pytest.mark.parametrize("columns", [None, {"step": 1}])
def test_the_record_of_a_resume_survives_a_kill(tmp_path, columns):
    path, killed = tmp_path / "a.bendl", tmp_path / "killed.bendl"
    twodelta.save(path, RUNS[1], columns=columns)
    with twodelta.open(path, "a", metadata={"seed": 2}) as out:
        out.write(RUNS[2][0], columns=columns)
        out.flush()
        killed.write_bytes(path.read_bytes())
    assert runs_of(killed)[0]["history"] == [{"resume": 25, "metadata": {"seed": 2}}]
