"""The score and plot commands."""

import csv
import io
import os
from pathlib import Path

import numpy as np
import pytest
from chains import chain, encoded
from scoring import EVERY, state

import twodelta

PLANS = chain(200, seed=4)
PLANS[150, 0] = 9
TYPED = [
    "pop=tally:POP",
    "wild = Tally: WILD",
    "cuts=cut-edges",
    "length=cut_edges:weight=shared_perim",
    "above=districts-above:BVAP,VAP,threshold=0.33",
    "polsby=PolsbyPopper",
    "whole_gap=efficiency-gap:D, R, whole-votes=true",
    'eguia=eguia:D,R,"COUNTY",VAP',
    "swing=swing-districts:D,R,FD,FR",
    "contiguous=contiguous",
    "sum=tally:WILD+FD+D",
    "retention=core-retention:OLD,VAP",
    "total_seats=total-seats:D,R,FD,FR",
    "responsiveness=responsiveness:D,R,bandwidth=0.1",
]
OPTIONS = [part for text in TYPED for part in ("-s", text)]
CHOSEN = {name: EVERY[name] for name in (text.split("=")[0].strip() for text in TYPED)}


@pytest.fixture(autouse=True)
def bundle(tmp_path):
    twodelta.save(tmp_path / "run.bendl", PLANS, graph=state())
    twodelta.save(tmp_path / "map.bendl", PLANS[50], graph=state(), node_order="file")


def rows_of(output):
    return list(csv.DictReader(io.StringIO(output.decode())))


@pytest.mark.parametrize("output", ["-", "out.CSV", "out.parquet"])
@pytest.mark.parametrize("n_runs", [1, 2])
def test_the_rows_are_those_of_the_library(run, output, n_runs):
    pandas, runs = pytest.importorskip("pandas"), ["run.bendl"] * n_runs
    done = run(
        "score", *runs, *OPTIONS, "-o", output, "--burn-in", 3, "--thin", 3, "--workers", n_runs
    )
    assert done.status == 0
    expected = twodelta.score(runs, CHOSEN, burn_in=3, thin=3).to_pandas().reset_index()
    if output.endswith("parquet"):
        found = pandas.read_parquet(output)
    else:
        text = io.BytesIO(done.out) if output == "-" else output
        found = pandas.read_csv(text, dtype=object).astype(expected.dtypes.drop("contiguous"))
        found["contiguous"] = found["contiguous"].map({"True": True, "False": False})
    pandas.testing.assert_frame_equal(found, expected, check_exact=True)


def test_a_pipe_and_no_plans(run):
    arguments = "score", "-", "--graph", "run.bendl", "-s", "tally:VAP", "--districts", "0-5,9"
    assert len(rows_of(run(*arguments, stdin=encoded(PLANS)).out)) == 200
    header = ",".join(["sample", *(f"tally:VAP[{d}]" for d in (0, 1, 2, 3, 4, 5, 9))])
    assert run(*arguments, stdin=encoded([])).out.decode() == header + "\n"


def test_references_get_their_percentiles_streamed_or_summarized(run):
    arguments = "score", "run.bendl", "-s", "cut-edges", "-s", "vap=tally:VAP", "-r", "map.bendl"
    streamed = run(*arguments)
    cuts = np.array([int(row["cut-edges"]) for row in rows_of(streamed.out)])
    percentile = 25 * ((cuts < cuts[50]).sum() + (cuts <= cuts[50]).sum()) / 100
    assert f"map, cut-edges: {cuts[50]} (percentile {percentile:.1f})" in streamed.err
    assert "map, vap: from the lowest district up, " in streamed.err
    first, *ranks = rows_of(run(*arguments, "--summary", "-o", "-").out)
    assert (first["score"], float(first["map percentile"])) == ("cut-edges", percentile)
    assert len(ranks) == 7
    assert run(*arguments, "--summary").out.splitlines()[1].endswith(b" %.1f" % percentile)


def test_diagnostics_of_two_runs(run):
    done = run("score", "run.bendl", "run.bendl", "-s", "cut-edges", "--diagnostics", "--to", "csv")
    table, [row] = twodelta.score(["run.bendl"] * 2, CHOSEN), rows_of(done.out)
    assert (float(row["ess"]), float(row["rhat"])) == (table.ess("cuts"), table.rhat("cuts"))


def test_a_name_never_becomes_a_formula(run):
    arguments = "score", "run.bendl", "-s", '=1+1,"x"=cut-edges'
    assert list(rows_of(run(*arguments).out)[0]) == ["sample", '\'=1+1,"x"']
    assert rows_of(run(*arguments, "--summary", "-o", "-").out)[0]["score"] == '\'=1+1,"x"'


def test_fill_settles_what_the_message_names(run):
    graph = state()
    del graph.nodes["n0"]["VAP"], graph.nodes["n0"]["COUNTY"]
    twodelta.save("gaps.bendl", [[0] + [1] * 149], graph=graph)
    arguments = "score", "gaps.bendl", "-s", "v=tally:VAP", "-s", "s=splits:COUNTY"
    refused = run(*arguments)
    assert (refused.status, refused.out, "--fill VAP=0" in refused.err) == (1, b"", True)
    [row] = rows_of(run(*arguments, "--fill", "VAP=7", "--fill", "COUNTY=").out)
    assert (row["v[0]"], row["s"]) == ("7.0", "0")


@pytest.mark.parametrize("county", ["007", "12"])
def test_a_fill_names_a_region_as_it_is_spelled(run, county):
    graph = state(4)
    for node, name in zip(graph.nodes.values(), [None, county, "a", "a"], strict=True):
        node["COUNTY"] = name
    twodelta.save("gaps.bendl", [[0, 1, 1, 1]], graph=graph)
    done = run("score", "gaps.bendl", "-s", "s=splits:COUNTY", "--fill", f"COUNTY={county}")
    assert rows_of(done.out)[0]["s"] == "1"


@pytest.mark.parametrize("more", [[], ["--summary"]])
def test_save_columns(run, more):
    arguments = "score", "run.bendl", "-s", "cuts=cut-edges", "-s", "area", "--save-columns", *more
    assert "saved 8 columns " in run(*arguments).err
    with twodelta.open("run.bendl") as plans:
        assert plans.columns["cuts"].tolist() == twodelta.score(plans, CHOSEN)["cuts"].tolist()
    assert (run(*arguments).status, run(*arguments, "--force").status) == (1, 0)


def test_a_failed_checksum_prints_no_row_and_harms_no_file(run):
    data = bytearray(encoded(chain(9000), container="xben", level=0))
    data[-30] ^= 1
    Path("bad.xben").write_bytes(data)
    Path("old.csv").write_text("old")
    before = sorted(os.listdir())
    arguments = "score", "bad.xben", "--graph", "run.bendl", "-s", "cut-edges", "--districts", "0-5"
    for more in [], ["-o", "old.csv", "--force"], ["-o", "new.parquet"]:
        done = run(*arguments, *more)
        assert (done.status, done.out) == (1, b"")
    assert (sorted(os.listdir()), Path("old.csv").read_text()) == (before, "old")


def test_ctrl_c_leaves_no_target(run, monkeypatch):
    pytest.importorskip("pyarrow")

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("twodelta.scores._results.comparing.SidesOfReference.add", interrupt)
    before = sorted(os.listdir())
    for name in "a.csv", "a.parquet":
        assert run("score", "run.bendl", "-s", "area", "-r", "map.bendl", "-o", name).status == 130
    assert sorted(os.listdir()) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-s", "cut-edge"], "Did you mean cut-edges"),
        (["-s", "seats:D"], "as seats:PARTY,OPPONENT."),
        (["-s", "swing-districts:D"], "as swing-districts:PARTY,OPPONENT,..."),
        (["-s", "districts-above:D,R,threshold=half"], "'half' is not a valid float"),
        (["-s", "area", "-s", "area"], "Two scores are called 'area'"),
        (["-s", "sample=cut-edges"], "Two columns would be called 'sample'"),
        (["-s", "sample=cut-edges", "--to", "parquet"], "Two columns would be called"),
        (["-s", "area", "--districts", "9-1"], "such as 1-13"),
        (["-s", "area", "--fill", "area"], "as COLUMN=VALUE"),
        ([], "Give a score with -s"),
        (["-s", "area", "-o", "a.tex"], "are for --summary or --compare"),
        (["-s", "area", "--compare"], "no plan to compare"),
        (["-s", "max-deviation:VAP,seats=1/x"], "'x' is not a valid integer"),
        (["-s", "area", "-o", "a.xlsx"], "does not end in .csv or .parquet"),
        (["-s", "area", "-o", "run.bendl", "--to", "csv", "-f"], "would replace run.bendl"),
        (
            ["-s", "area", "-r", "map.bendl", "-o", "map.bendl", "--to", "csv", "-f"],
            "would replace",
        ),
    ],
)
def test_bad_usage_is_one_line(run, arguments, message):
    if "parquet" in arguments:
        pytest.importorskip("pyarrow")
    done = run("score", "run.bendl", *arguments)
    assert (done.status, done.out) == (2, b"")
    assert message in done.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("kind", "score"), [("histogram", "cut-edges"), ("boxes", "area"), ("trace", "seats:D,R")]
)
def test_plot_draws_the_score_and_its_references(run, kind, score):
    pytest.importorskip("matplotlib")
    arguments = "plot", kind, "run.bendl", "-s", f"Mine={score}", "-r", "Enacted=map.bendl"
    assert run(*arguments, "-o", "a.svg", "--title", r"$\no$").status == 0
    picture = Path("a.svg").read_text()
    assert all(f"<!-- {text}" in picture for text in ("Mine", "Enacted", r"$\no$"))
    assert run(*arguments, "-o", "a.svg").status == 1
    assert run(*arguments, "-o", "a.svg", "-f", "--select", "0:0").status == 2
    assert Path("a.svg").read_text() == picture


def test_lists_are_written_with_slashes(run):
    twodelta.save("two.bendl", [[0, 1, 1, 1]], graph=(graph := state(4)))
    texts = "deviation-range:VAP,seats=1/3", "deviation-range:VAP,seats=1:3/0:1"
    options = (
        "-s",
        f"a={texts[0]}",
        "-s",
        f"b={texts[1]}",
        "-s",
        "c=tally-by-region:COUNTY,D,regions=c1/c0",
    )
    [row] = rows_of(run("score", "two.bendl", *options).out)
    first, *others = (people for _, people in graph.nodes(data="VAP"))
    expected = abs(first - sum(others) / 3) / ((first + sum(others)) / 4)
    assert float(row["a"]) == float(row["b"]) == pytest.approx(expected)
    assert list(row)[3:] == ["c(c1)[0]", "c(c1)[1]", "c(c0)[0]", "c(c0)[1]"]
