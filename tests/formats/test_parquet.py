"""Plans in Parquet, as we read them back and as Arrow, Polars and DuckDB read and write them."""

import gzip
import io
import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from conversions import converted

import twodelta
from twodelta import FormatError, PlanError, TwoDeltaWarning, scores
from twodelta._formats.parquet import writing

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

pytestmark = pytest.mark.filterwarnings("error::twodelta.TwoDeltaWarning")

IDS = ["01", "02", "03", "10"]
FIRST, SECOND = [[1, 1, 2, 2], [1, 1, 2, 2], [1, 2, 2, 2]], [[2, 2, 1, 1], [2, 1, 1, 300]]
ROWS = {
    "reference": ["enacted", None, None, None, None, None],
    "run": [None, 0, 0, 0, 1, 1],
    "sample": [None, 0, 1, 2, 0, 1],
    "weight": [0, 0.5, 1, 2, 30, 10],
    "energy": [None, 1.5, 2.5, 3.5, 4.5, 5.5],
    "plan": [[1, 2, 1, 2], *FIRST, *SECOND],
    "ids": [IDS, IDS, None, None, None, None],
}


@pytest.fixture
def graph(graph_of):
    return graph_of(IDS, pop=[1, 10, 100, 1000])


@pytest.fixture(autouse=True)
def handed_over(tmp_path, monkeypatch, graph):
    monkeypatch.chdir(tmp_path)
    given = {"graph": graph, "references": {"enacted": [1, 2, 1, 2]}, "metadata": {"seed": 7}}
    twodelta.save("a.tda", FIRST, weights=[0.5, 1, 2], columns={"energy": [1.5, 2.5, 3.5]}, **given)
    twodelta.save("b.tda", SECOND, weights=[30, 10], columns={"energy": [4.5, 5.5]}, **given)
    twodelta.convert(["a.tda", "b.tda"], "plans.parquet", graph=graph)


def table_of(path="other.parquet", **columns):
    pq.write_table(pa.table(columns), path, row_group_size=4)
    return path


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_it_is_an_ordinary_table():
    assert pq.read_table("plans.parquet").to_pydict() == ROWS


def by_polars():
    pytest.importorskip("polars").read_parquet("plans.parquet").write_parquet("copy.parquet")


def by_duckdb():
    pytest.importorskip("duckdb").sql("COPY (FROM 'plans.parquet') TO 'copy.parquet'")


def by_pandas():
    pytest.importorskip("pandas").read_parquet("plans.parquet").to_parquet("copy.parquet")


def by_us():
    twodelta.convert("plans.parquet", "copy.parquet")


def by_gzip():
    twodelta.convert("plans.parquet", "copy.parquet", to="parquet.gz")
    assert gzip.decompress(Path("copy.parquet").read_bytes())[:4] == b"PAR1"


COPIERS = pytest.mark.parametrize("copy", [by_us, by_gzip, by_polars, by_duckdb, by_pandas])


@COPIERS
def test_a_copy_by_any_program_means_the_same(copy):
    copy()
    with converted("copy.parquet") as plans:
        assert plans[:].tolist() == FIRST + SECOND
        assert [run["start"] for run in plans.runs] == [0, 3]
        assert plans.weights.tolist() == ROWS["weight"][1:]
        assert {name: each.tolist() for name, each in plans.columns.items()} == {
            "energy": ROWS["energy"][1:]
        }
        assert plans.references["enacted"].tolist() == [1, 2, 1, 2]
        assert json.loads(plans.assets["twodelta/ids.json"]) == IDS


@COPIERS
def test_names_and_unassigned_nodes_are_shown_and_come_back(copy, graph):
    plans = [["North", "S", None, "S"], ["S", "East", "East", "North"]]
    references = {"old": dict(zip(IDS, "xyyx", strict=True))}
    given = {"graph": graph, "unassigned": 0, "references": references, "overwrite": True}
    twodelta.save("plans.parquet", [dict(zip(IDS, each, strict=True)) for each in plans], **given)
    assert pq.read_table("plans.parquet")["plan"].to_pylist() == [list("xyyx"), *plans]
    copy()
    stated = {} if copy in (by_us, by_gzip) else {"unassigned": 0}
    with converted("copy.parquet", **stated) as back:
        assert [[back.label_names[label] for label in plan] for plan in back] == plans
        assert back.unassigned == 0
    if stated:
        with pytest.raises(FormatError, match=r"row 2 of copy.parquet, node 2 has no district"):
            twodelta.load("copy.parquet")


def test_labels_with_names_keep_the_digest():
    plans = [dict(zip(IDS, each, strict=True)) for each in ("zzyy", "azyy")]
    twodelta.save("named.bendl", plans)
    twodelta.convert("named.bendl", "named.parquet")
    ours, theirs = (twodelta.verify(f"named.{it}", digest=True) for it in ("bendl", "parquet"))
    assert (theirs.sha256, theirs.checksummed) == (ours.sha256, True)


def test_the_history_and_metadata_come_back_unless_rows_have_gone():
    with converted(["a.tda", "b.tda"], "joined.tda") as joined, converted("plans.parquet") as back:
        assert (back.runs, back.metadata) == (joined.runs, {"seed": 7})
    table = pq.read_table("plans.parquet").take([0, 1, 3, 4, 5])
    record = pq.read_metadata("plans.parquet").metadata
    pq.write_table(table.replace_schema_metadata(record), "fewer.parquet")
    with converted("fewer.parquet", "fewer.bendl") as fewer:
        assert [(run["start"], run["source"]) for run in fewer.runs] == [
            (0, "fewer.parquet"),
            (2, "fewer.parquet"),
        ]


def test_it_scores_as_its_sources_do_on_a_graph_in_another_order(graph_of):
    graph, wanted = graph_of(IDS[::-1], pop=[1000, 100, 10, 1]), {"pop": scores.Tally("pop")}
    table = twodelta.score("plans.parquet", wanted, graph=graph)
    assert table["pop"][[0, -1]].tolist() == [[11, 1100, 0], [110, 1, 1000]]
    assert table.weights.tolist() == twodelta.score(["a.tda", "b.tda"], wanted).weights.tolist()
    assert table.references["enacted"]["pop"].tolist() == [[101, 1010, 0]]
    assert scores.summarize("plans.parquet", wanted, graph=graph).n_samples == 5


def test_columns_keep_their_names_types_and_lengths():
    columns = {"Plan": [1, 2], "weight": [0.5, 1.5], "big": [2**62 + 1, -1]}
    with twodelta.open("own.bendl", "w") as out:
        out.write_many(FIRST[1:], columns=columns, weights=[3, 4])
    twodelta.save("bare.ben", SECOND)
    with pytest.warns(TwoDeltaWarning, match="past sample 2"):
        twodelta.convert(["own.bendl", "bare.ben"], "own.parquet")
    assert pq.read_table("own.parquet")["column_Plan"].to_pylist() == [1, 2, None, None]
    with converted("own.parquet", select=slice(2)) as back:
        assert {name: each.tolist() for name, each in back.columns.items()} == columns
        assert back.weights.tolist() == [3, 4]


def test_a_column_does_not_become_the_weights_of_a_copy():
    given = {"columns": {"log_weight": [0.0, 1, 2]}, "weights": [1, 2, 3]}
    twodelta.save("plans.parquet", FIRST, overwrite=True, **given)
    by_polars()
    with pytest.raises(FormatError, match="may be weighted by 'weight' or 'column_log_weight'"):
        twodelta.convert("copy.parquet", "copy.bendl")


def test_saved_scores_stay_with_their_graph(graph):
    twodelta.score("a.tda", {"cuts": scores.CutEdges()}).save_columns()
    with pytest.warns(TwoDeltaWarning, match="the saved score 'cuts'"):
        twodelta.convert("a.tda", "scored.parquet")
    assert "cuts" not in pq.read_schema("scored.parquet").names


def test_plans_in_doubt_are_not_handed_over_unmarked():
    twodelta.save("torn.bendl", FIRST)
    whole = Path("torn.bendl").read_bytes()
    Path("torn.bendl").write_bytes(flipped(whole, whole.index(b"TWODELTA") + 36))
    assert twodelta.repair("torn.bendl", "saved.bendl").suspect
    for target in "saved.parquet", "saved.rds":
        with pytest.raises(PlanError, match="drop='doubts'"), pytest.warns(TwoDeltaWarning):
            twodelta.convert("saved.bendl", target, recover=True)


@pytest.mark.parametrize("kind", [pa.int8(), pa.uint64(), pa.float64(), pa.string()])
def test_anyones_lone_column_of_lists_is_the_plans(kind):
    plans = pa.array(FIRST * 2).cast(pa.list_(kind))
    assert twodelta.load(table_of(assignment=plans)).tolist() == FIRST * 2


def test_headings_have_any_case_and_references_any_place():
    names, numbers = ["", None, "2020", None, None, "old"], [5, 9, None, 5, 6, None]
    path = table_of(Sample=numbers, Reference=names, PLAN=[*FIRST, *FIRST], note=list("abcdef"))
    with pytest.warns(TwoDeltaWarning, match="column 'note'"):
        twodelta.convert(path, "out.bendl")
    with twodelta.open("out.bendl") as plans:
        assert plans[:].tolist() == FIRST[:2] * 2
        assert list(plans.references) == ["2020", "old"]
        assert [run["start"] for run in plans.runs] == [0, 2]


def test_no_plans_make_a_table_with_no_rows():
    twodelta.save("none.parquet", np.empty((0, 4), np.uint16))
    with pytest.warns(TwoDeltaWarning, match="holds no plans"):
        assert len(twodelta.load("none.parquet")) == 0


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1], "b": [2]}, "no column 'plan'.*save it as CSV"),
        ({"plan": [[1, 2], [1]]}, "not all lists of one length"),
        ({"plan": [[1, 2, 3], [1]]}, "not all lists of one length"),
        ({"plan": [[1], None]}, "not all lists of one length"),
        ({"plan": [[1, 2], [1, 70000]]}, "row 2 of other.parquet, node 1 has label 70000"),
        ({"plan": [[[1]], [[2]]]}, "not a whole table of plans"),
        ({"plan": FIRST, "run": [0, 1, 0]}, "run 0 .* out of order"),
        ({"plan": FIRST, "run": [0, 0, 0], "sample": [0, 2, 1]}, "run 0 .* out of order"),
        ({"plan": SECOND, "ids": [IDS, IDS[::-1]]}, "several lists of ids"),
        ({"plan": SECOND, "ids": [list("aabc"), None]}, "an id of its own"),
        ({"plan": SECOND, "ids": pa.nulls(2, pa.list_(pa.string()))}, "No row .* ids"),
        ({"plan": SECOND, "reference": ["x", "x"]}, "two references called 'x'"),
        ({"plan": SECOND, "weight": [1, None]}, "Give every sample of a run a weight"),
        ({"plan": SECOND, "county_weight": [1, 2]}, "may be weighted by"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(columns, message):
    with pytest.raises(FormatError, match=message):
        twodelta.convert(table_of(**columns), "out.bendl")


def test_plans_scores_and_shapes_are_not_taken_for_one_another():
    table = twodelta.score("a.tda", {"cuts": scores.CutEdges()})
    table.save("scores.parquet")
    with pytest.raises(FormatError, match="is a table of scores, not plans"):
        twodelta.load("scores.parquet")
    with pytest.raises(FormatError, match="holds plans, not a table of scores"):
        scores.Table.load("plans.parquet")
    with pytest.raises(FileExistsError, match="not plainly a table of scores"):
        table.save("plans.parquet")
    pq.write_table(pa.table({"adj": [[1], [0]]}, metadata={"geo": json.dumps({})}), "geo.parquet")
    with pytest.raises(FormatError, match="holds shapes, not plans"):
        twodelta.load("geo.parquet")


@pytest.mark.filterwarnings("ignore::twodelta.TwoDeltaWarning")
def test_a_changed_byte_of_the_plans_or_the_record_is_refused():
    whole, metadata = Path("plans.parquet").read_bytes(), pq.read_metadata("plans.parquet")
    chunk = metadata.row_group(1).column(metadata.schema.names.index("element"))
    for at in chunk.dictionary_page_offset + chunk.total_compressed_size - 1, whole.rindex(b"seed"):
        with pytest.raises(FormatError, match=r"(?i)checksum|CRC"):
            twodelta.load(io.BytesIO(flipped(whole, at)))
    with pytest.raises(FormatError, match="not a whole table of plans"):
        twodelta.load(io.BytesIO(whole[:-20]))


def test_both_ways_hold_only_a_group_of_rows(monkeypatch):
    monkeypatch.setattr(writing, "_GROUP_LABELS", 1 << 16)
    with twodelta.open("long.bendl", "w") as out:
        for label in range(4):
            out.write_many(np.full((1000, 4000), label, np.uint16))
    tracemalloc.start()
    twodelta.convert("long.bendl", "long.parquet")
    twodelta.convert("long.parquet", "back.bendl")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 * 2 / 4
    assert pq.read_metadata("long.parquet").num_row_groups > 10
    assert twodelta.load("back.bendl", select=[999, 1000, 3999])[:, 0].tolist() == [0, 1, 3]


def test_the_golden_files_still_mean_what_they_did():
    pytest.importorskip("rdata")
    folder = Path(__file__).parents[2] / "fixtures" / "v2" / "handed-over"
    with converted(folder / "good-plans.parquet") as plans:
        assert plans[:].tolist() == [[0, 0, 1], [0, 1, 9], [1, 0, 0]]
        assert (plans.label_names[:2], plans.unassigned) == (["N", "S"], 9)
        assert [(run["start"], run["source"]) for run in plans.runs] == [
            (0, "a.bendl"),
            (2, "b.bendl"),
        ]
        assert (plans.weights.tolist(), plans.columns["step"].tolist()) == (
            [0.5, 1.5, 0.5],
            [10, 20, 10],
        )
        assert plans.references["enacted"].tolist() == [1, 1, 0]
    with converted(folder / "good-plans.rds", "r.bendl") as plans:
        assert plans[:].tolist() == [[1, 1, 2], [1, 2, 9], [1, 2, 2]]
        assert [run["start"] for run in plans.runs] == [0, 2]
        assert plans.references["enacted"].tolist() == [2, 2, 1]
    table = scores.Table.load(folder / "good-long.parquet")
    assert (table["pop"].tolist(), table.district_names) == (
        [[11, 100], [1, 10], [110, 1]],
        ["N", "S"],
    )
    assert table.references["enacted"]["pop"].tolist() == [[100, 11]]
