"""Tables as Parquet and CSV, and summaries as text."""

import csv
import io
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from chains import chain
from scoring import BY_REGION, EVERY, assert_same_bits, line, series

import twodelta
from twodelta import FormatError, TwoDeltaWarning, scores
from twodelta._kernels.crc32c import crc32c
from twodelta.scores._results import table_writing

pandas = pytest.importorskip("pandas")
parquet = pytest.importorskip("pyarrow.parquet")
FIXTURES = Path(__file__).parents[2] / "fixtures" / "v1" / "tables"
PLANS = chain(100)
PLANS[40:45, 0] = 9  # a district that comes and goes


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def table(graph):
    twodelta.save("a.bendl", PLANS, graph=graph, weights=np.arange(100) / 7)
    references = {"map": PLANS[3], "other": PLANS[41] + 20}
    whole = twodelta.score(
        ["a.bendl"] * 3, EVERY | BY_REGION, references=references, burn_in=2, node_order="file"
    )
    chosen = whole.where((whole.samples % 3 > 0) & (np.arange(294) < 196))  # which empties a run
    return chosen.assign(
        **{"a.b": lambda t: np.where(t["contiguous"], np.nan, -np.inf)}, a=chosen["cuts"]
    )


def assert_same_table(found, expected):
    assert_same_bits(found, expected)
    for name in expected:
        assert found[name].dtype == expected[name].dtype
        np.testing.assert_array_equal(found.ranked(name), expected.ranked(name))
    np.testing.assert_array_equal(found.weights, expected.weights)
    np.testing.assert_array_equal(found.districts, expected.districts)
    assert (found.regions, found.district_names) == (expected.regions, expected.district_names)
    assert found.provenance == expected.provenance
    assert [run.samples.tolist() for run in found.runs] == [
        r.samples.tolist() for r in expected.runs
    ]
    assert list(found.references) == list(expected.references)
    for name, reference in expected.references.items():
        for score in expected:
            np.testing.assert_array_equal(
                found.references[name].ranked(score), reference.ranked(score), strict=True
            )


@pytest.mark.parametrize("names", [False, True])
def test_a_table_comes_back_whole(table, names, monkeypatch):
    monkeypatch.setattr(table_writing, "_CHUNK_VALUES", 2000)
    monkeypatch.setattr(table_writing, "_ROW_GROUP_VALUES", 5000)
    monkeypatch.setattr(table_writing, "_ROW_GROUP_ROWS", 20)
    table.save("t.parquet", names=names)
    loaded = scores.Table.load("t.parquet")
    assert_same_table(loaded, table)
    assert loaded.mask.tolist() == table.mask.tolist()
    pandas.testing.assert_frame_equal(
        pandas.read_parquet("t.parquet"), table.to_pandas().reset_index()
    )


def test_so_does_one_with_no_rows_through_a_file_object(table):
    empty, file = table.where(table["cuts"] < 0), io.BytesIO()
    empty.save(file)
    assert_same_table(scores.Table.load(io.BytesIO(file.getvalue())), empty)


def test_it_records_how_it_was_made(graph):
    twodelta.save("a.bendl", PLANS, graph=graph)
    chosen = {"gap": EVERY["gap"], "own": scores.OfTallies(np.negative, ["D", "R"])}
    table = twodelta.score(Path("a.bendl"), chosen, thin=2, select=slice(5, None), fill={"D": 0})
    table.where(table["gap"] > 0).assign(size=lambda t: abs(t["gap"])).save("t.parquet")
    record = json.loads(parquet.read_table("t.parquet").schema.metadata[b"twodelta"])["provenance"]
    assert record["version"] == twodelta.__version__
    assert [(each["name"], each["samples"]) for each in record["sources"]] == [("a.bendl", 100)]
    assert record["selection"][:2] == [{"thin": 2}, {"select": "5:"}]
    assert record["selection"][2]["rows"] == (table["gap"] > 0).sum()
    assert record["options"] == {"fill": {"D": 0}}
    assert record["scores"]["gap"] == "EfficiencyGap(party='D', opponent='R', whole_votes=False)"
    assert record["scores"]["own"].endswith(", ['D', 'R'])")
    assert record["scores"]["size"].endswith("<lambda>, of ['gap']")


def test_districts_have_their_names_on_request():
    plans = [{0: "South", 1: "=North", 2: "South"}]
    table = twodelta.score(plans, {"p": scores.Tally("P")}, graph=line(P=[1, 2, 4]))
    assert table.to_pandas().to_dict("list") == {"p[0]": [2], "p[1]": [5]}
    assert table.to_pandas(names=True).to_dict("list") == {"p[=North]": [2], "p[South]": [5]}
    table.save("t.CSV", names=True)
    assert Path("t.CSV").read_text() == "sample,p[=North],p[South]\n0,2,5\n"
    table.save("t.parquet", names=True)
    assert scores.Table.load("t.parquet").district_names == ["=North", "South"]


def test_a_score_may_be_called_weight():
    table = series([1, 2], weights=[0.5, 3]).assign(weight=[7, 8])
    assert table.to_pandas().to_dict("list") == {
        "x": [1, 2],
        "weight": [7, 8],
        "sample_weight": [0.5, 3],
    }
    table.save("t.parquet")
    assert_same_table(scores.Table.load("t.parquet"), table)


def test_saving_harms_no_other_file(table):
    before = Path("a.bendl").read_bytes()
    with pytest.raises(ValueError, match=r"does not end in \.parquet or \.csv"):
        table.save("a.bendl")
    table.save("t.parquet")
    with pytest.raises(FileExistsError):
        table.save("t.parquet", overwrite=False)
    with pytest.raises(ValueError, match="Two columns would be called 'sample'"):
        table.assign(sample=1).save("t.parquet")
    assert_same_table(scores.Table.load("t.parquet"), table)
    assert Path("a.bendl").read_bytes() == before


def test_the_golden_files_open():
    made = runpy.run_path(str(FIXTURES / "make.py"))
    table = scores.Table.load(FIXTURES / "good-full.parquet")
    assert table["pop"].tolist() == [[30, 70, 0], [10, 20, 70], [60, 40, 0], [10, 20, 70]]
    assert table.ranked("pop")[0, 1] == 70
    assert table["parts"][1].tolist() == [[10, 20, 0], [0, 0, 70]]
    assert (table.weights.tolist(), table.samples.tolist()) == ([0.5, 2, 4, 2], [0, 1, 2, 1])
    assert (table.district_names, table.regions["n"]) == (["East", "North", "West"], ["x", "y"])
    assert table.references["enacted"].district_names[:2] == ["1A", "1B"]
    assert table.compare("cuts")["enacted"].percentile == pytest.approx(100 * 2.25 / 8.5)
    assert table.mask.tolist() == [True, True, True, False, True, False]
    with twodelta.open(FIXTURES / "good-floats.bendl") as plans:
        assert plans.columns["range"].tolist() == pytest.approx(made["RANGES"])
    rescored = twodelta.score(FIXTURES / "good-floats.bendl", made["SCORES"])
    assert rescored.references["enacted"].district_names[:2] == ["1A", "1B"]


@pytest.mark.parametrize("version", [1, 2])
def test_the_samples_of_a_saved_table_count_within_each_run(version):
    table = scores.Table.load(FIXTURES.parents[1] / f"v2/tables/good-format-{version}.parquet")
    assert table.samples.tolist() == [0, 2, 3] * 3
    assert table["pop"][:, 0].tolist() == [30, 60, 30] * 3
    assert table.mask.tolist() == [True, False, True, True] * 3
    assert table.provenance["start_of_run"] == [0, 0, 4]
    assert table.provenance["selection"][0]["samples"] == ["0,2:4"] * 3


def test_a_file_of_the_first_release_opens_with_a_warning():
    with pytest.warns(TwoDeltaWarning, match="no references or weights"):
        table = scores.Table.load(FIXTURES / "good-first-release.parquet")
    assert (table.districts.tolist(), table["cuts"].tolist()) == ([1, 2], [1, 1, 1, 1])
    assert [run["pop"].tolist() for run in table.runs] == [[[30, 70], [10, 90]]] * 2
    with pytest.raises(ValueError, match="no record of the plans"):
        _ = table.mask


def test_rows_that_another_program_has_changed_are_refused(table):
    table.save("t.parquet")
    stored = parquet.read_table("t.parquet")
    swapped = stored.set_column(stored.column_names.index("cuts"), "cuts", stored["splits"])
    for changed in stored.slice(1), stored.sort_by("cuts"), swapped:
        parquet.write_table(changed, "changed.parquet")
        with pytest.raises(FormatError, match="is not as it was saved"):
            scores.Table.load("changed.parquet")
    parquet.write_table(stored.drop_columns(["pop[3]"]), "changed.parquet")
    with pytest.raises(FormatError, match=r"no column 'pop\[3\]'"):
        scores.Table.load("changed.parquet")
    parquet.write_table(stored.append_column("more", stored["cuts"]), "changed.parquet")
    assert_same_table(scores.Table.load("changed.parquet"), table)


@pytest.mark.filterwarnings("error:.*no record of a table")
def test_a_cut_or_a_flipped_bit_is_an_error_or_harmless():
    table, file = series([3, 1, 4], weights=[1, 5, 9], references={"map": [2]}), io.BytesIO()
    table.save(file)
    data = file.getvalue()
    damaged = [data[:cut] for cut in range(0, len(data), 7)]
    damaged += [
        data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :] for at in range(len(data))
    ]
    n_refused = 0
    for content in damaged:
        try:
            assert_same_table(scores.Table.load(io.BytesIO(content)), table)
        except (FormatError, twodelta.TooLargeError, TwoDeltaWarning):
            n_refused += 1
    assert n_refused > len(data) / 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 3}, "Upgrade twodelta"),
        ({"runs": 10**12}, "no column 'run'"),
        ({"districts": [70_000]}, "not a whole table"),
        ({"scores": []}, "not a whole table"),
        ({"references": {"map": {}}}, "not a whole table"),
    ],
    ids=str,
)
def test_a_record_of_another_shape_is_refused(change, message):
    series([3, 1, 4]).save("t.parquet")
    stored = parquet.read_table("t.parquet")
    text = json.dumps(json.loads(stored.schema.metadata[b"twodelta"]) | change).encode()
    metadata = {"twodelta": text, "twodelta.crc32c": str(crc32c(text))}
    parquet.write_table(stored.replace_schema_metadata(metadata), "t.parquet")
    with pytest.raises(FormatError, match=message):
        scores.Table.load("t.parquet")


NASTY = "=[a](b) *c* <i>|\\x{}_50%$&#~^\n--"


@pytest.fixture
def summary():
    table = series([1, 2, 4000], references={NASTY: [2]})
    return table.assign(**{NASTY: lambda t: -t["x"] / 3}).comparisons()


def test_a_summary_as_csv_has_every_digit_and_no_formula(summary):
    assert summary.to_csv("s.csv") == Path("s.csv").read_text()
    _, row = csv.DictReader(io.StringIO(summary.to_csv()))
    assert (row["score"], float(row["value"]), row["below"]) == (f"'{NASTY}: {NASTY}", -2 / 3, "1")


def test_a_summary_as_markdown_renders_as_the_text_that_it_has(summary):
    markdown = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
    cells = [each.children for each in markdown.parse(summary.to_markdown()) if each.children]
    assert {part.type for cell in cells for part in cell} == {"text"}
    texts = ["".join(part.content for part in cell) for cell in cells]
    assert texts[:3] == ["Score", "value", "median"]
    assert texts[18:22] == [f"{NASTY}: {NASTY}".replace("\n", " "), "-0.6667", "-0.6667", "1"]


def test_a_summary_as_latex_escapes_its_text(summary):
    lines = summary.to_latex().splitlines()
    assert (lines[0], lines[-1]) == (r"\begin{tabular}{lrrrrrrrr}", r"\end{tabular}")
    assert lines[2].split()[-3:] == [r"95\%", "high", r"\\"]
    assert lines[4].startswith(
        r"x: ={[}a](b) {*}c{*} \textless{}i\textgreater{}\textbar{}\textbackslash{}x\{\}\_50\%\$\&"
        r"\#\textasciitilde{}\textasciicircum{} -{}- "
    )
    assert "& $-$0.6667 &" in lines[5]
