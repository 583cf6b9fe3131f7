"""Saved tables, weights and --where, on the command line."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from chains import chain
from scoring import EVERY, assert_same_bits, line, state

import twodelta
from twodelta import scores

pytest.importorskip("pyarrow")
PLANS = chain(200, seed=4)
PLANS[150, 0] = 9
WEIGHTS = np.arange(200) / 8
CHOSEN = {name: EVERY[name] for name in ("cuts", "gap", "votes")}
OPTIONS = "-s", "cuts=cut-edges", "-s", "gap=efficiency-gap:D,R", "-s", "votes=vote-share:D,R"


@pytest.fixture(autouse=True)
def table(run):
    twodelta.save(
        "run.bendl",
        PLANS,
        graph=state(),
        weights=WEIGHTS,
        references={"map": PLANS[50]},
        node_order="file",
    )
    assert run("score", "run.bendl", *OPTIONS, "-o", "scores.parquet").status == 0
    return twodelta.score("run.bendl", CHOSEN)


def rows_of(done):
    assert done.status == 0, done.err
    return list(csv.DictReader(io.StringIO(done.out.decode())))


def test_the_command_saves_what_the_library_does(table):
    loaded = scores.Table.load("scores.parquet")
    assert_same_bits(loaded, table)
    assert (loaded.summary().to_csv(), loaded.provenance) == (
        table.summary().to_csv(),
        table.provenance,
    )


def test_rows_and_percentiles_are_weighted_unless_declined(run, table):
    weighted = run("score", "run.bendl", *OPTIONS)
    assert [float(row["weight"]) for row in rows_of(weighted)] == WEIGHTS.tolist()
    assert f"(percentile {table.percentiles('gap')['map']:.1f})" in weighted.err
    for source in ["run.bendl", *OPTIONS], ["scores.parquet"]:
        assert "weight" not in rows_of(run("score", *source, "--no-weights"))[0]


@pytest.mark.parametrize(
    "more",
    [
        [],
        ["--summary"],
        ["--compare", "--confidence", "0.9", "--to", "latex"],
        ["--summary", "--no-references", "--burn-in", "20", "--thin", "3", "--to", "markdown"],
        ["--where", "cuts > 100", "--where", "votes[2]<=0.5", "--where", "sample!=70"],
    ],
    ids=" ".join,
)
def test_a_saved_table_gives_what_scoring_again_would(run, more):
    saved, scored = (
        run("score", "scores.parquet", *more),
        run("score", "run.bendl", *OPTIONS, *more),
    )
    assert (saved.status, saved.out) == (0, scored.out)
    assert saved.out.count(b"\n") > 3


def test_summaries_go_by_their_suffix(run, table):
    for suffix, export in {"md": "to_markdown", "tex": "to_latex", "csv": "to_csv"}.items():
        assert (
            run("score", "scores.parquet", "--compare", "-s", "gap", "-o", f"a.{suffix}").status
            == 0
        )
        assert Path(f"a.{suffix}").read_text() == getattr(table.comparisons("gap"), export)()


def test_where_takes_a_score_that_is_not_shown(run, table):
    done = run("score", "run.bendl", "-s", "area", "--where", "seats:D,R>=3", "-o", "a.parquet")
    loaded = scores.Table.load("a.parquet")
    expected = np.flatnonzero((table["votes"] > 0.5).sum(axis=1) >= 3)
    assert (list(loaded), loaded.samples.tolist()) == (["area"], expected.tolist())
    assert loaded.provenance["selection"] == [{"where": "seats:D,R>=3"}]
    assert "map, area:" in done.err


def test_a_district_is_named_on_request_and_in_a_condition(run):
    plans = [{0: "2", 1: "1A", 2: "1A"}, {0: "2", 1: "2", 2: "1A"}]
    twodelta.save("named.bendl", plans, graph=line(P=[1, 2, 4]))
    done = run("score", "named.bendl", "-s", "p=tally:P", "--names", "--where", 'p["2"] = 3')
    assert rows_of(done) == [{"sample": "1", "p[1A]": "4", "p[2]": "3"}]
    plans = [{0: "1", 1: "2A", 2: "2A"}, {0: "1", 1: "1", 2: "2A"}]
    twodelta.save("named.bendl", plans, graph=line(P=[1, 2, 4]), overwrite=True)
    run("score", "named.bendl", "-s", "p=tally:P", "--save-columns")
    copy = ["convert", "named.bendl", "-", "--drop", "names"]
    for command in ["score", "named.bendl", "-s", "p=tally:P"], copy:
        assert "could mean the district called 1" in run(*command, "--where", "p[1]>2").err
        for condition in 'p["1"]>2', "p[0]>2", "p[2A]<5":
            last = run(*command, "--where", condition).out.splitlines()[-1]
            assert last in (b"1,3,4", b'{"assignment":[0,0,1],"sample":1}')


@pytest.mark.parametrize(
    "how",
    [
        ["--where", "cut-edges<{limit}", "--where", "efficiency-gap:D,R >= 0"],
        ["--table", "scores.parquet", "--where", "cuts<{limit}", "--where", "gap≥0"],
        ["--where", "cuts<{limit}", "--where", "gap>=0"],
        ["--where", "cuts<{limit}", "--where", "efficiency-gap:D,R>=0"],
    ],
    ids=["scored", "saved", "columns", "both"],
)
def test_convert_keeps_the_plans_that_meet_the_conditions(run, table, how):
    table.save_columns("cuts", "gap")
    limit = int(np.median(table["cuts"]))
    how = [each.format(limit=limit) for each in how]
    is_kept = (table["cuts"] < limit) & (table["gap"] >= 0)
    for more, samples in (
        ([], range(200)),
        (["--thin", "2", "--select", "::-1"], range(198, -1, -2)),
    ):
        done = run("convert", "run.bendl", "out.bendl", "-f", *how, *more)
        expected = [sample for sample in samples if is_kept[sample]]
        with twodelta.open("out.bendl") as plans:
            assert (done.status, done.err, len(plans) > 9) == (0, "", True)
            assert np.array_equal(plans[:], PLANS[expected])
            assert plans.weights.tolist() == WEIGHTS[expected].tolist()
            assert plans.columns["gap"].tolist() == table["gap"][expected].tolist()


def test_a_table_selects_only_from_the_plans_that_it_was_scored_from(run, table):
    table.where(table.samples % 50 == 0).save("some.parquet")
    run("convert", "run.bendl", "a.npy", "--table", "some.parquet", "--drop", "weights")
    assert np.array_equal(np.load("a.npy"), PLANS[::50])
    twodelta.save("run.bendl", PLANS[::-1], graph=state(), node_order="file", overwrite=True)
    refused = run("convert", "run.bendl", "b.npy", "--table", "some.parquet")
    assert (refused.status, Path("b.npy").exists()) == (1, False)
    assert "is not the run.bendl of 200 samples" in refused.err


@pytest.mark.parametrize("suffix", ["ben", "npy"])
def test_files_without_a_checksum_are_told_apart_by_their_content(run, suffix):
    twodelta.save(f"a.{suffix}", PLANS[:100])
    twodelta.save(f"b.{suffix}", PLANS[100:])
    run(
        "score",
        f"a.{suffix}",
        f"b.{suffix}",
        "--graph=run.bendl",
        "--node-order=file",
        "-s",
        "area",
        "-o",
        "t.parquet",
    )
    Path(f"b.{suffix}").rename(f"c.{suffix}")
    for first, second, status in ("a", "c", 0), ("c", "a", 1):
        arguments = f"{first}.{suffix}", f"{second}.{suffix}", "-", "--table", "t.parquet"
        assert run("convert", *arguments).status == status


def test_a_saved_table_is_thinned_alike_for_a_report_and_for_its_plans(run, table):
    table.where(table.samples >= 50).save("late.parquet")
    thinning = "--burn-in", "50", "--thin", "7"
    samples = [int(row["sample"]) for row in rows_of(run("score", "late.parquet", *thinning))]
    run("convert", "run.bendl", "a.npy", "--table", "late.parquet", "--drop", "weights", *thinning)
    assert samples == list(range(100, 200, 7))
    assert np.array_equal(np.load("a.npy"), PLANS[samples])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score scores.parquet --where cuts", "all in quotes"),
        ("score scores.parquet --where 140<cuts<150", "give --where twice"),
        ("score scores.parquet --where cuts>140&cuts<150", "give --where twice"),
        ("score scores.parquet --where cuts=>140", "is not one comparison"),
        ("score scores.parquet --where cuts<1,000", "not a plain number"),
        ("score scores.parquet --where votes>0.5", "as in 'votes[0]'"),
        ("score scores.parquet --where votes[77]>0.5", "as in 'votes[0]'"),
        ("score scores.parquet --where cut>5", "no score 'cut' among"),
        ("score scores.parquet -s area", "no score 'area' among"),
        ("score scores.parquet -r map.csv", "--reference does not apply"),
        ("score scores.parquet run.bendl", "the other sources are plans"),
        ("score scores.parquet -o scores.parquet -f", "would replace scores.parquet"),
        ("score run.bendl -s area --where cut-edges>5 --save-columns", "takes every sample"),
        ("convert - a.ben --where cut-edges>5", "not a pipe"),
        ("convert run.bendl a.ben --where cut-edge>5", "Did you mean cut-edges"),
        ("plot histogram scores.parquet -o a.png", "Choose with -s among"),
        ("plot trace scores.parquet -s gap -s cuts -o a.png", "shows one score"),
        ("plot violins scores.parquet -s gap -s votes -o a.png", "cannot share their axes"),
        ("plot scatter scores.parquet -s gap -o a.png", "shows two scores"),
        ("plot trace scores.parquet -s gap --ranks 1-3 -o a.png", "--ranks does not apply"),
        ("plot trace scores.parquet -s gap --size big -o a.png", "as in 8x4.5"),
    ],
)
def test_a_mistake_is_one_line(run, arguments, message):
    if arguments.startswith("plot"):
        pytest.importorskip("matplotlib")
    done = run(*arguments.split())
    assert (done.status in (1, 2), done.out, len(done.err.splitlines())) == (True, b"", 1)
    assert message in done.err


@pytest.mark.parametrize(
    "arguments",
    [
        "histogram -s gap --bins 5",
        "violins -s votes --ranks 2-4 --names",
        "boxes -s votes --by-label",
        "scatter -s cuts -s gap --where cuts>50",
        "seats-votes -s votes --band 0.5 --votes 0.4-0.6",
    ],
)
def test_saved_tables_are_drawn_one_over_another(run, table, arguments):
    pytest.importorskip("matplotlib")
    table.where(table.samples < 99).save("early.parquet")
    kind, *options = arguments.split()
    look = "--label", "scores=All", "--color", "map=#123456", "--size", "7x3", "--xlabel", "Across"
    done = run("plot", kind, "scores.parquet", "early.parquet", *options, *look, "-o", "a.svg")
    assert (done.status, done.err) == (0, "")
    picture = Path("a.svg").read_text()
    for part in "<!-- All: ", "<!-- early: ", "<!-- Across", "#123456", 'width="504pt"':
        assert part in picture


def test_each_score_gets_a_panel_and_a_saved_one_keeps_its_sides(run):
    pytest.importorskip("matplotlib")
    options = "-s", "gap", "-s", "cuts", "--label", "D=Democrats", "-o", "a.svg"
    assert run("plot", "histogram", "scores.parquet", *options).status == 0
    picture = Path("a.svg").read_text("utf-8")
    assert picture.count('id="axes_') == 2
    assert picture.count("Positive favours Democrats") == 1


def test_runs_are_one_ensemble_unless_they_are_overlaid(run):
    pytest.importorskip("matplotlib")
    twodelta.convert("run.bendl", "other.bendl", burn_in=150)
    arguments = (
        "plot",
        "histogram",
        "run.bendl",
        "other.bendl",
        "-s",
        "cut-edges",
        "-o",
        "a.svg",
        "-f",
    )
    for more, text in ([], "Share of 249 weighted"), (["--overlay"], "other: 50 weighted"):
        assert run(*arguments, *more).status == 0
        assert f"<!-- {text}" in Path("a.svg").read_text()


def test_a_list_of_runs_and_their_join_number_their_samples_alike(run):
    graph = {"nodes": [{"id": i} for i in range(3)], "links": [{"source": 0, "target": 1}]}
    twodelta.save("one.bendl", [[1, 1, 2], [1, 2, 2], [1, 1, 2]], graph=graph)
    twodelta.convert(["one.bendl"] * 2, "both.bendl")
    pytest.importorskip("pandas")
    expected = ["run,sample,cuts", "0,1,1", "0,2,0", "1,1,1", "1,2,0"]
    for sources in ["one.bendl"] * 2, ["both.bendl"]:
        table = twodelta.score(sources, {"cuts": scores.CutEdges()}, burn_in=1)
        assert table.to_pandas().index.tolist() == [(0, 1), (0, 2), (1, 1), (1, 2)]
        table.save("python.csv")
        run(
            "score",
            *sources,
            "-s",
            "cuts=cut-edges",
            "--burn-in",
            "1",
            "-o",
            "command.csv",
            "--force",
        )
        for name in "python.csv", "command.csv":
            assert Path(name).read_text().splitlines() == expected
        assert (
            run("convert", *sources, "kept.bendl", "--where", "sample == 1", "--force").status == 0
        )
        assert twodelta.load("kept.bendl").tolist() == [[1, 2, 2]] * 2


def test_a_districts_stored_column_is_that_of_one_district_in_all_the_runs(run):
    for name, first, rest in ("a.bendl", "N", "S"), ("b.bendl", "A", "N"):
        twodelta.save(name, [{0: first, 1: rest, 2: rest}], graph=line(P=[1, 2, 4]))
        assert run("score", name, "-s", "p=tally:P", "--save-columns").status == 0
    assert run("convert", "a.bendl", "b.bendl", "both.bendl").status == 0
    north = twodelta.open("both.bendl").label_names.index("N")
    for condition in "p[N]>5", f"p[{north}]>5":
        done = run("convert", "a.bendl", "b.bendl", "kept.bendl", "-f", "--where", condition)
        assert done.status == 0, done.err
        with twodelta.open("kept.bendl") as plans:
            assert [[plans.label_names[label] for label in plan] for plan in plans] == [[*"ANN"]]
    done = run("convert", "a.bendl", "b.bendl", "-", "--where", "p[S]>5")
    assert (done.status, "Only some of the sources" in done.err) == (1, True)


def test_a_column_that_stops_short_is_no_ground_for_choosing(run):
    twodelta.save("first.bendl", [1, 2], columns={"step": 1})
    with pytest.warns(twodelta.TwoDeltaWarning):
        twodelta.convert(["first.bendl", np.array([[2, 1]])], "short.bendl")
    done = run("convert", "short.bendl", "-", "--where", "step > 0")
    assert (done.status, done.out, "stops short" in done.err) == (1, b"", True)


def test_every_output_says_why_a_reference_has_no_percentile(run):
    twodelta.save("two.bendl", [[1, 1, 2], [1, 2, 2]], graph=line(CD=[1, 2, 3]))
    scoring, reason = ["two.bendl", "-s", "cut-edges", "-r", "CD"], b"it has 3 districts, and the"
    done = run("score", *scoring, "-o", "unlike.parquet")
    assert f"CD, cut-edges: 2; no percentile: {reason.decode()}" in done.err
    for report in "--summary", "--compare":
        assert reason in run("score", *scoring, report).out
        assert reason in run("score", "unlike.parquet", report, "--to", "latex").out
    assert run("score", *scoring, "--compare", "-o", "compared.parquet").status == 0
    saved = pytest.importorskip("pandas").read_parquet("compared.parquet")
    assert reason.decode() in saved["note"][0]


def test_saved_tables_are_joined_for_rows_summaries_and_plots(run):
    twodelta.save("more.bendl", PLANS[::-2], graph=state(), node_order="file")
    assert run("score", "more.bendl", *OPTIONS, "-o", "more.parquet").status == 0
    tables, runs = ["scores.parquet", "more.parquet"], ["run.bendl", "more.bendl"]
    for flags in [], ["--summary"], ["--compare", "--burn-in", "9"], ["--where", "gap > 0"]:
        of_tables, of_plans = run("score", *tables, *flags), run("score", *runs, *OPTIONS, *flags)
        assert (of_tables.status, of_tables.out) == (0, of_plans.out)
    pytest.importorskip("matplotlib")
    run("plot", "histogram", *tables, "-s", "gap", "--join", "-o", "tables.png")
    run("plot", "histogram", *runs, "-s", "gap=efficiency-gap:D,R", "-o", "runs.png")
    assert Path("tables.png").read_bytes() == Path("runs.png").read_bytes()


def test_quantiles_can_be_chosen(run, table):
    done = run("score", "scores.parquet", "-s", "gap", "--quantiles", "2.5%,0.9", "--to", "csv")
    [row], expected = rows_of(done), table.summary(quantiles=[0.025, 0.9])["gap"]
    assert [float(row[name]) for name in ("2.5%", "90%")] == [expected["2.5%"], expected["90%"]]
    for text, message in ("5,95", "shares from 0 to 1"), ("half", "as in 0.01,0.5,0.99"):
        assert message in run("score", "scores.parquet", "--quantiles", text).err
