"""Which columns of a table are its ids and its plans, and that our own tables read back."""

import json

import pytest
import towns
from towns import NAMES, NUMBERS, OTHER, PLAN, SHUFFLE

import twodelta
from twodelta import FormatError

BLOCKS = [f"0{1001020100100 * 10 + i}" for i in range(7)]


def table(header, row, ids=BLOCKS):
    """`row` has the fields id, d (a district), e (another), n (a number) and i (the line)."""
    rows = [
        row.format(id=ids[node], d=PLAN[node], e=OTHER[node], n=100 + 37 * node, i=line)
        for line, node in enumerate(SHUFFLE)
    ]
    return "\n".join([header, *rows, ""] if header else rows)


ONE_PLAN = [
    ("GEOID,STATEFP,COUNTYFP,TRACTCE,BLOCKCE,CDFP", "{id},01,001,020100,{n},0{d}"),
    ("GEOID,STATEFP,COUNTYFP,TRACTCE,BLOCKCE,SLDUST", "{id},01,001,020100,{n},00{d}"),
    ("BLOCKID|COUNTYFP|DISTRICT", "{id}|001|{d}"),
    ("BLOCKID,CD116", "{id},{d}"),
    ("geoid20;countyfp20;cd118fp", "{id};001;{d}"),
    ("SCTBKEY,DISTRICT", '"{id}",{d}'),
    ("GEOID,County Commission", "{id},{d}"),
    ("Block\tAssignment\tName", "{id}\t{d}\tBlock {n}"),
    ("District,BLOCK", "{d},{id}"),
    ("TOTPOP,District,GEOID20,NAME20", "{n},{d},{id},Block {n}"),
    (",unit_key,zone", "{i},{id},{d}"),
    ("Plan of 2022, as enacted\n\nGEOID,District,POP", "{id},{d},{n}"),
    ("GEOID,District Name,District", "{id},Lake {e},{d}"),
    ("GEOID,District,2020", "{id},{d},{n}"),
    ("GEOID,,CD", "{id},,{d}"),
    ("GEOID District POP", "{id} {d} {n}"),
]
ONLY_ON_A_GRAPH = [
    ("CD,BLOCK", "{d},{id}"),
    ("COUNTY,District,VTD", "Lea,{d},{id}"),
    ("id,place_key,district", "{i},{id},{d}"),
    ("", "{d},{id}"),
]


@pytest.mark.parametrize(("header", "row"), ONE_PLAN + ONLY_ON_A_GRAPH)
def test_ids_and_districts_are_found_and_nothing_else_is_a_plan(load, graph_of, header, row):
    assert load(table(header, row), graph=graph_of(BLOCKS)) == [PLAN]
    assert load(table(header, row), graph=graph_of(NAMES, GEOID=BLOCKS)) == [PLAN]


@pytest.mark.parametrize(("header", "row"), ONE_PLAN)
def test_usual_headings_need_no_graph(load, header, row):
    assert load(table(header, row)) == [[PLAN[node] for node in SHUFFLE]]


@pytest.mark.parametrize(
    ("header", "row", "listed"),
    [
        ("GEOID,SLDU,CD", "{id},{e},{d}", "'SLDU', 'CD'"),
        ("GEOID,TOTPOP,zone", "{id},{n},{d}", "'TOTPOP', 'zone'"),
        ("GEOID,size,zone", "{id},{n},{d}", "'size', 'zone'"),
        ("GEOID,COUNTY,zone", "{id},{e},{d}", "'COUNTY', 'zone'"),
        ("GEOID,town,zone", "{id},Elm,{d}", "'town', 'zone'"),
        ("GEOID,other,CD", "{id},{e},{d}", "'other', 'CD'"),
        ("GEOID,2010,2020", "{id},{n},{e}", "'2010', '2020'"),
        ("GEOID,label,CD118", "{id},{e},{d}", "'label', 'CD118'"),
        ("GEOID,house,plan", "{id},{e},{d}", "'house', 'plan'"),
        ("GEOID,Proposal,CDFP", "{id},{e},{d}", "'Proposal', 'CDFP'"),
        ("GEOID,district,assignment", "{id},{e},{d}", "'district', 'assignment'"),
        ("unit,town,zone", "{id},Elm,{d}", "'town', 'zone'"),
        ("GEOID,V1,V2,extra", "{id},{e},{e},{n}", "'extra' .* not a plan"),
    ],
)
def test_doubt_names_the_columns_and_the_option(load, graph_of, header, row, listed):
    text, graph = table(header, row), graph_of(BLOCKS)
    with pytest.raises(FormatError, match=f"{listed}.*district_column="):
        load(text, graph=graph)
    if "{d}" in row:
        assert load(text, graph=graph, district_column=header.split(",")[-1].lower()) == [PLAN]


@pytest.mark.parametrize(
    "header", ["ID,GEOID20,DISTRICT", "FID,TABBLK20,DISTRICT", "OBJECTID,PREC_KEY,DISTRICT"]
)
def test_row_numbers_are_not_taken_for_the_ids_of_a_graph_that_counts(load, graph_of, header):
    text = table(header, "{i},{id},{d}")
    assert load(text, graph=graph_of(range(7), GEOID20=BLOCKS)) == [PLAN]
    with pytest.raises(FormatError, match=r"id_column=|ids .* are not in the graph"):
        load(text, graph=graph_of(range(7), GEOID20=NAMES))


@pytest.mark.parametrize("heading", ["TOTPOP", "CD"])
def test_a_column_whose_values_all_differ_is_no_plan_unless_the_caller_says(load, heading):
    text = table(f"GEOID,{heading}", "{id},{n}")
    with pytest.raises(FormatError, match=f"'{heading}' .* 7 different values for 7 nodes"):
        load(text)
    assert load(text, district_column=heading) == [[100 + 37 * node for node in SHUFFLE]]


def test_the_people_of_many_small_units_are_no_plan(load):
    with pytest.raises(FormatError, match="600 different values for 3,000 nodes"):
        load("GEOID,households\n" + "".join(f"b{i},{i % 600}\n" for i in range(3000)))


def test_a_second_column_of_districts_is_named_as_left_behind(bundled, graph_of):
    text = table("GEOID,District,New District", "{id},{d},{e}")
    with pytest.warns(twodelta.TwoDeltaWarning, match="the column 'New District'"):
        assert bundled(text, graph=graph_of(BLOCKS))[:].tolist() == [PLAN]


def test_a_short_row_beside_row_numbers_is_refused(load, graph_of):
    with pytest.raises(FormatError, match="Line 3"):
        load(",GEOID,V1,V2\n1,a,1,1\n2\n3,c,1,2\n", graph=graph_of("abc"))


def test_the_graph_or_the_option_chooses_among_columns_of_ids(load, graph_of):
    text = table("GEOID10,GEOID20,District", "{n},{id},{d}")
    assert load(text, graph=graph_of(BLOCKS)) == [PLAN]
    graph = graph_of(NAMES, old=[100 + 37 * i for i in range(7)], new=BLOCKS[::-1])
    with pytest.raises(FormatError, match=r"'GEOID10', 'GEOID20'.*id_column="):
        load(text, graph=graph)
    assert load(text, graph=graph, id_column="GEOID20") == [PLAN[::-1]]
    with pytest.raises(FormatError, match=r"no column 'GEOID'. It has 'GEOID10', "):
        load(text, id_column="GEOID")


@pytest.mark.parametrize("ids", [BLOCKS, NUMBERS], ids=["blocks", "numbers"])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("GEOID,V1,V2", "{id},{d},{e}"),
        ("GEOID,cd_2020,1,2", "{id},{e},{d},{e}"),
        (",GEOID,V1,V2", "0,{id},{d},{e}"),
        ("V1,V2,GEOID", "{d},{e},{id}"),
        ("plan_1,unit_key,plan_2", "{d},{id},{e}"),
    ],
)
def test_a_matrix_is_joined_on_its_ids_wherever_they_are(load, graph_of, header, row, ids):
    water = row.format(id="990", d="ZZ", e="ZZ") + "\n"
    assert load(table(header, row, ids) + water, graph=graph_of(ids)) == [PLAN, OTHER]


@pytest.mark.parametrize("code", ["ZZ", "", "-1", "NA"])
def test_an_extra_row_is_passed_over_only_if_it_has_no_district(load, graph_of, code):
    text, graph = table("GEOID,CD", "{id},{d}"), graph_of(BLOCKS)
    assert load(f"{text}990,{code}\n", graph=graph) == [PLAN]
    assert load(f"{text}990,00\n", graph=graph_of(NAMES, GEOID=BLOCKS), unassigned=0) == [PLAN]
    assert load(json.dumps({"990": code} | towns.by_id(ids=BLOCKS)), graph=graph) == [PLAN]
    with pytest.raises(FormatError, match="such as '990'"):
        load(f"{text}990,1\n", graph=graph)
    with pytest.raises(FormatError, match="'990', has no district"):
        load(f"{text}990,{code}\n", graph=graph_of([*BLOCKS, "990"]))


AWKWARD_IDS = [
    [f"Ward {i} of 9" for i in range(7)],
    ["a;1", "b;2", "c|3", "d\t4", "e,5", 'f"6', "g;7"],
    ["=1+1", "-x", "'5", "''=", "id", "GEOID", "Total"],
    ["# 1", "sep=", "Z", "CD", "district", "NA", "nan"],
    NUMBERS,
    list(range(1, 8)),
    [(i, 0) for i in range(7)],
]


@pytest.mark.parametrize("ids", AWKWARD_IDS, ids=lambda ids: str(ids[0]))
@pytest.mark.parametrize("plans", [[PLAN], [PLAN, OTHER], [PLAN] * 6 + [OTHER]], ids=len)
def test_our_own_csv_reads_back_on_a_graph_in_any_order(tmp_path, graph_of, ids, plans):
    twodelta.save(tmp_path / "a.csv", plans, graph=graph_of(ids))
    assert twodelta.load(tmp_path / "a.csv").tolist() == plans
    backwards = twodelta.load(tmp_path / "a.csv", graph=graph_of(ids[::-1]))
    assert backwards[:, ::-1].tolist() == plans


@pytest.mark.parametrize(
    "names",
    [
        ["Lake 1", "Lake 2", "Lake 3"],
        ["X", "Y", "Z"],
        ["North", "2", "None"],
        ["a;1", "=b", "1.5"],
        ["1", "01", "001"],
        ["CD1", "CD2", "CD3"],
        ["01", "02", "03"],
        ["1A", "01A", "ZZ"],
        ["North", "north", "North."],
        ["1", "2", "#REF!"],
        ["1", "2", "70000"],
    ],
    ids=str,
)
def test_the_names_of_districts_read_back(tmp_path, graph_of, names):
    stored = {"twodelta/label_names.json": json.dumps(["unused", *names]).encode()}
    twodelta.save(tmp_path / "a.bendl", PLAN, graph=graph_of(NAMES), assets=stored)
    twodelta.convert(tmp_path / "a.bendl", tmp_path / "a.csv", graph=graph_of(NAMES))
    twodelta.convert(tmp_path / "a.csv", tmp_path / "b.bendl", graph=graph_of(NAMES))
    assert towns.named(tmp_path / "b.bendl") == [[names[label - 1] for label in PLAN]]
