"""Summaries that hold no rows, of plans and of saved tables. A table is what they must equal."""

import gc
import os
import pickle
import tracemalloc

import numpy as np
import pytest
from chains import chain
from scoring import BY_REGION, EVERY, assert_same_bits, line

import twodelta
from twodelta import scores
from twodelta.scores._results.passes import distribution, keeping, scan

SOME = {name: EVERY[name] for name in ("votes", "cuts", "gap", "contiguous")}
SOME["districts"] = BY_REGION["districts"]
PLANS = chain(1500, seed=3)
PLANS[700:720, :3] = 40
WEIGHTS = np.random.default_rng(0).random(1500) ** 3
ORDER = {"node_order": "file"}


@pytest.fixture(params=["spooled", "scored again"])
def passes(request, monkeypatch):
    if request.param == "scored again":
        monkeypatch.setattr(keeping, "MOST_SPOOLED_BYTES", 0)
        monkeypatch.setattr(scan, "_BATCH_VALUES", 1)
        monkeypatch.setattr(scan, "_FEWEST_ROWS", 333)


@pytest.fixture(scope="module")
def runs(graph, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    stored = {"graph": graph, "references": {"map": PLANS[9]}, **ORDER}
    twodelta.save(folder / "0.bendl", PLANS[:600], weights=1e6 * WEIGHTS[:600], **stored)
    twodelta.save(folder / "1.tda", PLANS[600:1400], weights=WEIGHTS[600:1400], **stored)
    twodelta.save(folder / "2.ben", PLANS[1400:])
    return sorted(folder.iterdir())


def assert_same_statistics(found, table):
    assert found.n_samples == table.n_samples
    assert found.districts.tolist() == table.districts.tolist()
    assert found.summary(quantiles=[0.01, 0.3]) == table.summary(quantiles=[0.01, 0.3])
    assert found.comparisons() == table.comparisons()


@pytest.mark.usefixtures("passes")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"burn_in": 50, "thin": 3, "workers": 2},
        {"weights": False},
        {"weights": WEIGHTS[::-1]},
        {"select": [5, 3, 3, 900, 1450]},
        {"select": np.arange(1500) % 7 < 2},
    ],
    ids=lambda options: " ".join(options),
)
def test_a_summary_has_the_numbers_of_the_table(runs, options):
    table = twodelta.score(runs, SOME, **ORDER, **options)
    found = scores.summarize(runs, SOME, **ORDER, **options)
    assert_same_statistics(found, table)
    assert found.provenance == table.provenance
    assert found.percentiles("cuts") == table.percentiles("cuts")
    assert_same_bits(found.references["map"], table.references["map"])


@pytest.mark.usefixtures("passes")
def test_conditions_keep_the_rows_that_where_keeps(runs):
    table = twodelta.score(runs, SOME, **ORDER)
    limit = int(np.median(table["cuts"]))
    kept = table.where((table["cuts"] < limit) & (table["gap"] > -0.1) & (table.samples >= 20))
    where = [f"cuts < {limit}", lambda t: t["gap"] > -0.1, "sample >= 20"]
    assert 0 < kept.n_samples < table.n_samples
    assert_same_statistics(scores.summarize(runs, SOME, where=where, **ORDER), kept)
    nothing = scores.summarize(runs, SOME, where="cuts < 0", **ORDER)
    assert nothing.summary() == table.where(table["cuts"] < 0).summary()


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (lambda t: t["gap"] > t["gap"].mean(), "another answer beside other rows"),
        (lambda t: t["votes"] > 0.5, r"add \.all"),
        (np.ones(1500, bool), "Give a mask as select="),
        ("cut < 5", "none of the scores"),
    ],
)
def test_a_condition_that_cannot_be_met_row_by_row_is_refused(runs, where, message):
    with pytest.raises(ValueError, match=message):
        scores.summarize(runs, SOME, where=where, **ORDER)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_the_rows_are_saved_as_the_table_would_save_them(runs, tmp_path, suffix):
    pytest.importorskip("pyarrow")
    streamed, whole = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    scores.summarize(runs, SOME, save=streamed, thin=2, **ORDER)
    twodelta.score(runs, SOME, thin=2, **ORDER).save(whole)
    assert streamed.read_bytes() == whole.read_bytes()


def test_saving_harms_no_other_file_and_leaves_nothing_after_an_error(tmp_path):
    (plans := tmp_path / "plans.csv").write_text("id,district\na,1\nb,2\n")
    before, chosen = plans.read_bytes(), {"x": scores.OfPlans(lambda rows: rows[:, 0])}
    with pytest.raises(ValueError, match="which is an input"):
        scores.summarize(plans, chosen, save=plans)
    with pytest.raises(FileExistsError, match="not plainly a table"):
        scores.summarize(PLANS, chosen, save=plans)
    failing = {"x": scores.OfPlans(lambda rows: np.ones(len(rows)) * (1 / (len(rows) == 1)))}
    with pytest.raises(ZeroDivisionError):
        scores.summarize(PLANS, failing, save=tmp_path / "scores.csv")
    assert (plans.read_bytes(), os.listdir(tmp_path)) == (before, ["plans.csv"])


@pytest.mark.usefixtures("passes")
def test_a_sampler_and_its_stored_columns_can_be_summarised(graph, tmp_path):
    options = {"graph": graph, "references": {"map": PLANS[9]}, **ORDER}
    found = scores.summarize(iter(PLANS), SOME, **options)
    table = twodelta.score(PLANS, SOME, **options)
    assert_same_statistics(found, table)
    assert found.summary(diagnostics=True) == table.summary(diagnostics=True)
    twodelta.save(path := tmp_path / "a.bendl", PLANS, columns={"heat": WEIGHTS})
    row = scores.summarize(path, {"h": scores.Column("heat")}, where="heat < 0.5").summary()["h"]
    assert row["median"] == np.median(WEIGHTS[WEIGHTS < 0.5])


def test_a_modest_ensemble_is_scored_once_and_its_file_is_not_needed_again(tmp_path):
    twodelta.save(path := tmp_path / "a.ben", PLANS)
    rng, sizes = np.random.default_rng(0), []

    def noise(rows):
        sizes.append(len(rows))
        return rng.random(len(rows))

    found = scores.summarize(path, {"x": scores.OfPlans(noise)})
    path.unlink()
    assert 0.45 < found.summary()["x"]["median"] < 0.55
    assert sum(sizes) <= 1 + len(PLANS)


def test_a_full_disk_only_means_scoring_again(runs, monkeypatch):
    def dump(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(keeping.pickle, "dump", dump)
    assert_same_statistics(
        scores.summarize(runs, SOME, **ORDER), twodelta.score(runs, SOME, **ORDER)
    )


def test_a_second_pass_that_finds_other_rows_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_SPOOLED_BYTES", 0)
    twodelta.save(path := tmp_path / "a.ben", PLANS)
    node = 0
    found = scores.summarize(path, {"x": scores.OfPlans(lambda rows: rows[:, node])})
    node = 70
    with pytest.raises(twodelta.FormatError, match="otherwise on a second pass"):
        found.summary()
    with path.open("rb") as file:
        of_file = scores.summarize(file, {"x": scores.OfPlans(lambda rows: rows[:, 0])})
    with pytest.raises(ValueError, match=r"has been closed.*Give its path"):
        of_file.summary()
    twodelta.save(path, PLANS[::-1], overwrite=True)
    with pytest.raises(twodelta.FormatError, match="has changed since it was first read"):
        found.summary()


def test_memory_does_not_follow_the_number_of_plans_or_their_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(keeping, "MOST_SPOOLED_BYTES", 0)
    monkeypatch.setattr(distribution, "_ALL_BINS", 1)
    n_samples, graph = 30_000, line(P=[1, 2, 4])
    weights = np.random.default_rng(0).random(n_samples)
    plans = np.repeat([[0, 0, 1], [0, 1, 1]], n_samples // 2, axis=0)
    twodelta.save(path := tmp_path / "a.bendl", plans, graph=graph, weights=weights)

    def peak_for(n_files):
        gc.collect()
        gc.disable()  # when it runs depends on Python's version
        tracemalloc.start()
        try:
            row = scores.summarize([path] * n_files, {"p": scores.Tally("P")}).summary()[
                "p, rank 1"
            ]
            assert row["samples"] == n_files * n_samples
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
            gc.enable()

    assert peak_for(40) - peak_for(20) < 2 * 20 * n_samples  # a weight alone has 8 bytes


def test_it_says_what_it_is_and_why_it_has_no_pickle(runs):
    found = scores.summarize(runs[0], {"cuts": EVERY["cuts"]})
    assert repr(found).endswith("of ['cuts']: 600 weighted samples, 6 districts>")
    with pytest.raises(TypeError, match=r"Keep its summary\(\)"):
        pickle.dumps(found)
    with pytest.raises(KeyError, match="no score 'cut' among"):
        found.compare("cut")
    with pytest.raises(TypeError, match="scores maps names"):
        scores.summarize(runs[0])
    with pytest.raises(FileNotFoundError):
        scores.summarize("typo.parquet")


def test_more_samples_than_a_sum_has_room_for_are_refused_at_once(tmp_path):
    with twodelta.open(path := tmp_path / "a.ben", "w") as out:
        out.write([1, 2])
        out.repeat(2**35)
    with pytest.raises(twodelta.TooLargeError, match=r"over the limit of 2\^35.*thin="):
        scores.summarize(path, {"x": scores.OfPlans(lambda rows: rows[:, 0])})


@pytest.mark.usefixtures("passes")
@pytest.mark.parametrize("suffix", ["bendl", "tda"])
def test_a_lone_file_with_names_and_gaps_can_be_read_again(tmp_path, suffix):
    plans = [dict(enumerate(plan)) for plan in (["N", "S", "S"], ["N", "N", None])]
    twodelta.save(path := tmp_path / f"a.{suffix}", plans, graph=line(P=[1, 2, 4]), unassigned=9)
    found = scores.summarize(path, {"p": scores.Tally("P")})
    assert (found.district_names, found.summary()["p, rank 1"]["mean"]) == (["N", "S"], 2)


def test_a_function_of_a_batch_sees_the_runs_of_its_rows(runs):
    def is_of_second_run(table):
        return np.repeat([0, 1, 2], [run.n_samples for run in table.runs]) == 1

    assert scores.summarize(runs, SOME, where=is_of_second_run, **ORDER).n_samples == 800
