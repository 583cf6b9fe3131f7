"""The long form of a table: a row for each plan and district."""

import io
from pathlib import Path

import numpy as np
import pytest
from chains import chain
from scoring import BY_REGION, EVERY, assert_same_bits

import twodelta
from twodelta import FormatError, scores
from twodelta.scores._results import table_rows, table_writing

pandas = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

WANTED = {"pop": scores.Tally("pop"), "cuts": scores.CutEdges(), "step": scores.Column("step")}
CSV = """\
reference,run,sample,district,pop,cuts,step,weight
enacted,,,7,101,3,,0.0
enacted,,,8,1010,3,,0.0
,0,0,1,11,1,-5,0.5
,0,0,2,1100,1,-5,0.5
,0,1,1,1,2,6,1.5
,0,1,2,110,2,6,1.5
,0,1,3,1000,2,6,1.5
,1,0,2,1111,0,7,1.0
"""


@pytest.fixture
def small(tmp_path, monkeypatch, graph_of):
    monkeypatch.chdir(tmp_path)
    given = {"graph": graph_of("abcd", pop=[1, 10, 100, 1000])}
    given["references"] = {"enacted": [7, 8, 7, 8]}
    plans = [[1, 1, 2, 2], [1, 2, 2, 3]]
    twodelta.save("a.bendl", plans, weights=[1, 3], columns={"step": [-5, 6]}, **given)
    twodelta.save("b.bendl", [[2, 2, 2, 2]], columns={"step": [7]}, **given)
    return twodelta.score(["a.bendl", "b.bendl"], WANTED)


def test_references_come_first_and_an_absent_district_has_no_row(small):
    small.save("t.csv", long=True)
    assert Path("t.csv").read_text() == CSV
    small.save("t.csv", long=True)  # which is its own kind


def test_parquet_and_pandas_have_the_same_cells_with_true_nulls(small):
    small.save("t.parquet", long=True)
    expected = pandas.read_csv(io.StringIO(CSV), dtype_backend="numpy_nullable")
    expected = pa.Table.from_pandas(expected).to_pydict()
    assert expected["reference"] == ["enacted"] * 2 + [None] * 6
    assert pq.read_table("t.parquet").to_pydict() == expected
    assert pa.Table.from_pandas(small.to_pandas(long=True)).to_pydict() == expected
    assert pq.read_schema("t.parquet").field("step").type == pa.int64()
    assert small.to_pandas(long=True)["step"].dtype == "Int64"


def test_a_long_frame_shares_no_memory_with_its_table(graph_of):
    given = {"graph": graph_of("ab", pop=[1, 10])}
    table = twodelta.score([{"a": "N", "b": "S"}], {"pop": scores.Tally("pop")}, **given)
    frame = table.to_pandas(long=True, names=True)
    assert (frame["district"].tolist(), frame["reference"].isna().all()) == (["N", "S"], True)
    frame.loc[0, "pop"] = 7
    assert table["pop"].tolist() == [[1, 10]]


def test_the_wide_form_stays_samples_only(small):
    assert len(small.to_pandas()) == 3
    assert "reference" not in small.to_pandas()


def test_names_stand_for_labels_and_stay_text(tmp_path, graph_of):
    plan, old = {"a": "=N", "b": "S, lower"}, {"a": "x", "b": "x"}
    given = {"graph": graph_of("ab", pop=[1, 10]), "references": {"@old": old}}
    table = twodelta.score([plan], {"pop": scores.Tally("pop")}, **given)
    table.save(tmp_path / "t.csv", long=True, names=True)
    assert (tmp_path / "t.csv").read_text().splitlines() == [
        "reference,sample,district,pop",
        "'@old,,x,11",
        ",0,'=N,1",
        ',0,"S, lower",10',
    ]


def test_a_plan_with_no_district_still_has_a_row(tmp_path, graph_of):
    graph, wanted = graph_of("ab", pop=[1, 10]), {"pop": scores.Tally("pop")}
    table = twodelta.score([[1, 2], [0, 0], [0, 2]], wanted, graph=graph, unassigned=0)
    table.save(path := tmp_path / "t.parquet", long=True)
    assert pq.read_table(path)["district"].to_pylist() == [1, 2, None, 2]
    assert scores.Table.load(path)["pop"].tolist() == [[1, 10], [0, 0], [0, 10]]


@pytest.mark.parametrize("names", [False, True])
def test_it_loads_as_the_table_that_was_saved(tmp_path, graph, monkeypatch, names):
    monkeypatch.setattr(table_writing, "_CHUNK_VALUES", 9000)
    monkeypatch.setattr(table_writing, "_ROW_GROUP_VALUES", 20000)
    monkeypatch.setattr(table_writing, "_ROW_GROUP_ROWS", 20)
    monkeypatch.setattr(table_rows, "_LONG_VALUES", 7000)
    plans = chain(60)
    plans[40:45, 0] = 9
    built_in = {k: v for k, v in (EVERY | BY_REGION).items() if "function" not in vars(v)}
    given = {"references": {"map": plans[3], "other": plans[41] + 20}, "node_order": "file"}
    table = twodelta.score([plans, plans], built_in, graph=graph, weights=np.arange(120), **given)
    table.save(path := tmp_path / "t.parquet", long=True, names=names)
    loaded = scores.Table.load(path)
    assert pq.read_metadata(path).num_row_groups > 2
    assert_same_bits(loaded, table)
    assert loaded.to_pandas().equals(table.to_pandas())
    assert repr(scores.summarize(path).summary()) == repr(table.summary())


def test_no_rows_and_no_references_make_a_table(small):
    empty = twodelta.score("a.bendl", WANTED, references={}).where(np.zeros(2, bool))
    empty.save("t.parquet", long=True)
    assert pq.read_schema("t.parquet").field("reference").type == pa.string()
    assert scores.Table.load("t.parquet")["pop"].shape == (0, 3)
    assert list(empty.to_pandas(long=True)) == [
        "reference",
        "sample",
        "district",
        *WANTED,
        "weight",
    ]


@pytest.mark.parametrize(
    ("column", "row", "value"),
    [("pop", 0, 5), ("reference", 1, "other"), ("reference", 3, "x"), ("district", 3, 3)],
)
def test_a_changed_cell_is_refused(small, column, row, value):
    small.save("t.parquet", long=True)
    cells = pq.read_table("t.parquet").to_pydict()
    cells[column][row] = value
    pq.write_table(pa.table(cells, metadata=pq.read_metadata("t.parquet").metadata), "t.parquet")
    with pytest.raises(FormatError, match=f"column '{column}' of t.parquet is not as it was saved"):
        scores.Table.load("t.parquet")


def test_a_copy_without_the_record_is_not_read_as_a_wide_table(small):
    small.to_pandas(long=True).to_parquet("copy.parquet")
    with pytest.raises(FormatError, match="long form, without the record"):
        scores.Table.load("copy.parquet")


def test_a_score_may_not_take_a_heading_of_the_form(small):
    with pytest.raises(ValueError, match="Two columns would be called 'district'"):
        small.assign(district=1).to_pandas(long=True)
