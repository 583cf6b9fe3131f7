"""What stands beside each plan (its run, step, name and weight) means the same in every format."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from routes.board import IDS, SCORES, bands, by_id, cuts, graph, json_lines, saved

import twodelta
from twodelta import FormatError, PlanError, scores

pytestmark = pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")

PLANS = bands(6)
WEIGHTS = [1.0, 1.0, 1.0, 9.0, 9.0, 9.0]
ONE_RUN, TWO_RUNS = [0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 0, 1]


def as_jsonl(**beside):
    return json_lines(
        "plans.jsonl",
        [
            {"assignment": plan.tolist()} | {key: each[i] for key, each in beside.items()}
            for i, plan in enumerate(PLANS)
        ],
    )


def as_csv(**beside):
    with open("plans.csv", "w", newline="") as file:
        rows = zip(*beside.values(), *PLANS.T, strict=True)
        csv.writer(file).writerows([[*beside, *IDS], *rows])
    return "plans.csv"


def as_parquet(**beside):
    table = pytest.importorskip("pyarrow").table({"plan": PLANS.tolist(), **beside})
    pytest.importorskip("pyarrow.parquet").write_table(table, "plans.parquet", row_group_size=3)
    return "plans.parquet"


every_format = pytest.mark.parametrize("written", [as_jsonl, as_csv, as_parquet])


def scored(source, **options):
    return twodelta.score(source, SCORES, graph=graph(), **options)


@every_format
@pytest.mark.parametrize(
    ("beside", "samples"),
    [
        ({"step": [0, 10, 20, 30, 5, 15]}, TWO_RUNS),
        ({"Sample": [1, 2, 3, 4, 1, 2]}, TWO_RUNS),
        ({"draw": [1, 2, 3, 4, 1, 2]}, TWO_RUNS),
        ({"draw": [1, 10, 11, 2, 3, 4]}, ONE_RUN),  # sorted as text
        ({"run": [0, 0, 0, 0, 1, 1]}, TWO_RUNS),
        ({"chain": list("aaaabb"), "draw": [1, 2, 3, 4, 5, 6]}, TWO_RUNS),
        ({"run": [7] * 6, "chain": [1, 1, 1, 1, 2, 2], "step": [1, 2, 3, 4, 9, 10]}, TWO_RUNS),
        ({"run": [0] * 6, "sample": [0, 1, 2, 3, 0, 1]}, TWO_RUNS),  # two files end to end
        ({"chain": [1, 1, 2, 2, 1, 1], "step": [0, 1] * 3}, [0, 1] * 3),
        ({"run": [0, 1, 1, 2, 3, 3], "sample": [1, 1, 2, 1, 1, 2]}, [0, 0, 1, 0, 0, 1]),
        ({"run": [0] * 6, "sample": ["7", "8", "9", "10", "11", "12"]}, ONE_RUN),
        ({"sample": [f"plan_{i}" for i in (1, 2, 3, 4, 1, 2)]}, TWO_RUNS),
        ({"sample": [1, 2, None, 4, 1, 2]}, TWO_RUNS),
        ({"run": [0, None, None, None, 1, 1]}, TWO_RUNS),
    ],
)
def test_runs_begin_at_the_same_samples(written, beside, samples):
    table = scored(written(**beside))
    assert (table.samples.tolist(), table["cuts"].tolist()) == (samples, cuts(PLANS))


@every_format
@pytest.mark.parametrize(
    "beside",
    [
        {"chain": [1, 2] * 3},
        {"chain": [1, 2] * 3, "step": [0, 0, 1, 1, 2, 2]},
        {"run": [1] * 6, "sample": [0, 0, 1, 1, 2, 2]},
        {"run": [1] * 6, "sample": [0, 4, 1, 5, 2, 3]},
    ],
)
def test_runs_that_are_mixed_up_are_refused(written, beside):
    with pytest.raises(FormatError, match=r"run 1 of plans.* out of order"):
        scored(written(**beside))


@every_format
@pytest.mark.parametrize("key", ["name", "draw", "sample"])
@pytest.mark.parametrize("row", [0, 4])
def test_a_named_plan_among_numbered_ones_is_a_reference(written, key, row):
    names = ["1", "2", "3", "4", "5"]
    names.insert(row, "enacted")
    table = scored(written(**{key: names}, weight=WEIGHTS))
    assert table["cuts"].tolist() == cuts(np.delete(PLANS, row, axis=0))
    assert table.weights.tolist() == np.delete(WEIGHTS, row).tolist()
    assert table.references["enacted"]["cuts"].tolist() == cuts(PLANS[row])


@every_format
def test_a_bundle_keeps_the_steps_and_what_each_run_was_called(written):
    source = written(chain=[3, 3, 3, 3, 8, 8], step=[0, 10, 20, 30, 0, 10])
    twodelta.convert(source, "out.bendl", graph=graph())
    with twodelta.open("out.bendl") as plans:
        assert plans.columns["step"].tolist() == [0, 10, 20, 30, 0, 10]
        assert [run["metadata"] for run in plans.runs] == [{"chain": 3}, {"chain": 8}]


def test_a_parquet_column_that_does_not_fit_is_left_behind():
    seeds = np.array([1, 2, 3, 4, 5, 2**63], np.uint64)
    with pytest.warns(twodelta.TwoDeltaWarning, match="column 'seed'"):
        twodelta.convert(as_parquet(seed=seeds, energy=WEIGHTS), "out.bendl")
    with twodelta.open("out.bendl") as plans:
        assert {name: each.tolist() for name, each in plans.columns.items()} == {"energy": WEIGHTS}


def test_stored_columns_do_not_begin_runs_in_a_copy_of_our_parquet():
    parquet = pytest.importorskip("pyarrow.parquet")
    saved("ours.parquet", PLANS, columns={"step": [5, 4, 3, 2, 1, 0], "chain": [1, 2] * 3})
    parquet.write_table(parquet.read_table("ours.parquet").replace_schema_metadata(), "c.parquet")
    assert scored("c.parquet").samples.tolist() == ONE_RUN


def test_a_named_row_of_pandas_is_not_taken_for_a_sample():
    pandas = pytest.importorskip("pandas")
    names = ["enacted", "1", "2", "3", "4", "5"]
    frame, series = pandas.DataFrame(PLANS, names, IDS), pandas.Series(list(PLANS), names)
    with twodelta.open("out.bendl", "w") as out:
        for call in lambda: scored(frame), lambda: scored(series), lambda: out.write_many(frame):
            with pytest.raises(PlanError, match="'enacted' has a name among numbered ones"):
                call()
    assert scored(frame.set_axis(list("uvwxyz")))["cuts"].tolist() == cuts(PLANS)
    pytest.importorskip("pyarrow")
    series.to_frame("plan").to_parquet("indexed.parquet")
    assert scored("indexed.parquet")["cuts"].tolist() == cuts(PLANS[1:])


@pytest.mark.parametrize("name", ["weight", "log_weight", "Wgt"])
@pytest.mark.parametrize("path", ["out.bendl", "out.tda"])
def test_a_writer_takes_a_column_named_as_weights_only_beside_weights(name, path):
    with pytest.raises(PlanError, match="as weights="):
        saved(path, PLANS, columns={name: WEIGHTS})
    with twodelta.open(path, "w", graph=graph()) as out:
        with pytest.raises(PlanError, match="as weight="):
            out.write(PLANS[0], columns={name: 3.0})
        out.write_many(PLANS, columns={name: [0.5] * 6, "county_weight": ONE_RUN}, weights=WEIGHTS)
    assert scored(path).weights.tolist() == WEIGHTS
    twodelta.convert(path, "plain.bendl", drop="weights")
    assert scored("plain.bendl").weights is None


@pytest.mark.parametrize("heading", ["weight", "step", "chain"])
def test_such_a_heading_is_not_taken_for_a_node(heading):
    frame = pytest.importorskip("pandas").DataFrame(PLANS, columns=IDS).assign(**{heading: 1})
    plan = by_id(PLANS[0]) | {heading: 1}
    for source in frame, plan, json_lines("plans.jsonl", [plan]):
        with pytest.raises(twodelta.TwoDeltaError, match=f"'{heading}', which would pass for"):
            twodelta.load(source)
    assert twodelta.load({heading: 2, "a": 1}, graph={"a": [heading], heading: ["a"]}).tolist() == [
        [1, 2]
    ]


def test_weights_inside_another_key_are_not_passed_over():
    source = as_jsonl(info=[{"weight": each} for each in WEIGHTS])
    with pytest.raises(FormatError, match="may be weighted by 'weight' in 'info'"):
        scored(source)
    assert scored(source, weights=False).n_samples == 6


@pytest.fixture
def released():
    """Release 1.1.0 saved three plans on a path of four nodes, with the column weight."""
    folder = Path(__file__).parents[2] / "fixtures" / "v1" / "weight-column"
    return shutil.copy(folder / "good-weight-column.bendl", "old.bendl")


def test_a_released_file_with_a_column_called_weight_opens_whole(released):
    twodelta.convert(released, "copy.tda")
    with twodelta.open(released, "a") as out:
        out.write([1, 1, 1, 2], columns={"weight": 4})
    for path, column in ("copy.tda", [5, 1, 2]), (released, [5, 1, 2, 4]):
        assert twodelta.verify(path).n_samples == len(column)
        assert twodelta.load(path)[:3].tolist() == [[1, 1, 2, 2], [1, 2, 2, 2], [1, 2, 1, 2]]
        with twodelta.open(path) as plans:
            assert (plans.weights, plans.columns["weight"].tolist()) == (None, column)


def test_that_column_is_used_or_refused(released):
    wanted = {"cuts": scores.CutEdges()}
    weighted = saved("weighted.bendl", [[1, 1, 2, 2]], weights=[2])
    for call in (
        lambda: twodelta.score(released, wanted),
        lambda: scores.summarize([weighted, released], wanted),
        lambda: twodelta.convert(released, "out.jsonl"),
        lambda: twodelta.convert([weighted, released], "out.bendl"),
    ):
        with pytest.raises(FormatError, match="has no weights, but a column 'weight'"):
            call()
    assert twodelta.score(released, wanted, weights=False)["cuts"].tolist() == [1, 1, 3]
    twodelta.convert(released, "out.jsonl", drop="weights")
    with twodelta.open(released) as plans:
        twodelta.save("new.bendl", plans, weights=plans.columns["weight"])
    assert twodelta.score("new.bendl", wanted).weights.tolist() == [5, 1, 2]


@pytest.fixture(params=["list", "bundle", "text"])
def three_runs(request):
    """Of four samples each, as a source that tells of them at once or only as it is read."""
    plans = bands(12)
    parts = [saved(f"{i}.ben", part) for i, part in enumerate(np.split(plans, 3))]
    if request.param == "list":
        return parts, plans
    if request.param == "bundle":
        twodelta.convert(parts, "joined.bendl")
        return "joined.bendl", plans
    records = [{"assignment": plan.tolist(), "step": i % 4} for i, plan in enumerate(plans)]
    return json_lines("joined.jsonl", records), plans


@pytest.mark.parametrize("target", ["out.jsonl", "out.csv"])
@pytest.mark.parametrize(
    ("options", "runs"),
    [
        ({}, [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]),
        ({"burn_in": 1, "thin": 2}, [[1, 3], [5, 7], [9, 11]]),
        ({"select": slice(5, 9)}, [[5, 6, 7], [8]]),
        ({"select": slice(None, 4)}, [[0, 1, 2, 3]]),
        ({"select": slice(None, None, -2)}, [[11, 9], [7, 5], [3, 1]]),
        ({"select": [0, 1, 9, 10]}, [[0, 1], [9, 10]]),
        ({"select": [0, 9, 1]}, [[0, 9, 1]]),
    ],
)
def test_text_keeps_the_runs_that_are_written_to_it(three_runs, target, options, runs):
    source, plans = three_runs
    twodelta.convert(source, target, **options)
    table = scored(target)
    assert table["cuts"].tolist() == cuts(plans[np.concatenate(runs)])
    assert table.samples.tolist() == [i for run in runs for i in range(len(run))]


def test_json_lines_keep_runs_of_one_sample_and_binary_ensemble_reads_them(peer):
    parts = [[[1, 2]], [[2, 1], [2, 2]], [[1, 1]], [[1, 2]]]
    twodelta.convert(list(map(np.array, parts)), "out.jsonl")
    assert Path("out.jsonl").read_text().splitlines() == [
        '{"assignment":[1,2],"sample":1}',
        '{"assignment":[2,1],"sample":1,"run":1}',
        '{"assignment":[2,2],"sample":2,"run":1}',
        '{"assignment":[1,1],"sample":1}',
        '{"assignment":[1,2],"sample":1,"run":3}',
    ]
    twodelta.convert("out.jsonl", "back.bendl")
    with twodelta.open("back.bendl") as plans:
        assert [run["start"] for run in plans.runs] == [0, 1, 3, 4]
    peer.encode_jsonl_to_ben("out.jsonl", "theirs.ben")
    assert twodelta.load("theirs.ben").tolist() == np.concatenate(parts).tolist()


def test_weights_of_a_join_in_json_lines_are_pooled_as_the_lists_are():
    parts = [saved("a.bendl", PLANS[:2], weights=[1, 3]), saved("b.ben", PLANS[2:4])]
    parts.append(saved("c.bendl", PLANS[4:], weights=[300, 100]))
    twodelta.convert(parts, "out.jsonl")
    assert scored("out.jsonl").weights.tolist() == [0.5, 1.5, 1, 1, 1.5, 0.5]


def test_a_matrix_says_when_it_cannot_keep_the_runs():
    with pytest.warns(twodelta.TwoDeltaWarning, match="cannot say where each run starts"):
        twodelta.convert([PLANS[:1], PLANS[1:3]], "out.csv")
    assert Path("out.csv").read_text().startswith('"","V1","V2","V3"\n')


@pytest.mark.parametrize(
    "beside",
    [{"energy": [1.5] * 6}, {"energy": [3] * 6, "weight": WEIGHTS}, {"gap2020": [-0.5] * 6}],
)
@pytest.mark.parametrize("is_last", [False, True])
def test_a_csv_headed_by_all_the_graphs_ids_may_have_other_columns(beside, is_last):
    frame = pytest.importorskip("pandas").DataFrame(PLANS, columns=IDS).assign(**beside)
    frame[list(frame) if is_last else [*beside, *IDS[::-1]]].to_csv("plans.csv", index=False)
    with pytest.warns(twodelta.TwoDeltaWarning, match=f"the column '{next(iter(beside))}'"):
        twodelta.convert("plans.csv", "out.bendl", graph=graph())
    with twodelta.open("out.bendl") as plans:
        assert plans[:].tolist() == PLANS.tolist()
        assert (plans.weights is None) == ("weight" not in beside)


def test_a_node_that_the_graph_lacks_is_not_taken_for_such_a_column():
    with pytest.raises(FormatError, match="'n64'"):
        scored(as_csv(n64=[3] * 6))


def test_pandas_numbers_the_columns_that_have_no_names():
    pytest.importorskip("pandas").DataFrame(PLANS).to_csv("plans.csv", index=False)
    for options in {}, {"format": "smc"}:
        assert twodelta.load("plans.csv", graph=graph(), **options).tolist() == PLANS.tolist()
    with pytest.raises(FormatError, match="may be a header or labels"):
        twodelta.load("plans.csv", format="smc")
