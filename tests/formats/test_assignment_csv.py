import pytest

import twodelta
from twodelta import FormatError, TwoDeltaWarning

pytestmark = pytest.mark.filterwarnings("error")

IDS = ["010", "02-A", "003"]
ROWS = "003,2\n010,1\n02-A,11\n"
FORMS = {
    "header": "GEOID20,assignment\n" + ROWS,
    "no header": ROWS,
    "other names": "VTDST20,CD116\n" + ROWS,
    "a year for a name": "geoid,2022\n" + ROWS,
    "pandas series": ",0\n" + ROWS,
    "districtr": '"id-state-units-4-Districts",assignment\n' + ROWS,
    "census": "\ufeffBLOCKID|DISTRICT\r\n003|02\r\n010|01\r\n02-A|11",
    "quotes and spaces": '"ID" ; "District"\n "003"; 2.0\n"010" ;"1"\n02-A ; 11 \n',
    "title and empty rows": "Plan B, as passed\n,\nid,district,\n" + ROWS.replace("\n", ",\n,,\n"),
    "tabs, swapped": "District\tGEOID\n2\t003\n1\t010\n11\t02-A\n",
    "more columns": ',GEOID20,NAME,DISTRICT\n0,003,Ash,2\n1,010,"Elm, E",1\n2,02-A,Oak,11\n',
    "protected zeros": 'id,district\n="003",2\n\'010,1\n02-A,11\n',
    "separator line": "sep=;\n" + ROWS.replace(",", ";"),
    "title, other names": "Plan B, as passed\nVTDST20,CD116\n" + ROWS,
    "old mac": ROWS.replace("\n", "\r"),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_plan(load, graph_of, text):
    assert load(text) == [[2, 1, 11]]
    assert load(text, graph=graph_of(IDS)) == [[1, 11, 2]]


def test_ids_may_be_in_a_column_of_the_graph(load, graph_of):
    assert load(ROWS, graph=graph_of([0, 1, 2], GEOID=IDS)) == [[1, 11, 2]]
    graph = graph_of([0, 1, 2], GEOID=IDS, OLD=IDS[::-1])
    with pytest.raises(FormatError, match=r"\['GEOID', 'OLD'\].*key="):
        load(ROWS, graph=graph)
    assert load(ROWS, graph=graph, key="OLD") == [[2, 11, 1]]


@pytest.mark.parametrize("code", ["", "ZZ", "zzz", "NA", "-1"])
def test_unassigned_rows_need_a_label(load, code):
    text = f"004,{code}\n{ROWS}"
    with pytest.raises(FormatError, match=r"Line 1 .* node '004', has no district.*unassigned="):
        load(text)
    assert load(text, unassigned=0) == [[0, 2, 1, 11]]
    with pytest.raises(FormatError, match="would join its district 2"):
        load(text, unassigned=2)


def test_nodes_left_out_are_unassigned(load, graph_of):
    graph = graph_of(["004", *IDS])
    with pytest.raises(FormatError, match=r"lacks 1 of the 4 nodes.*'004'.*unassigned="):
        load(ROWS, graph=graph)
    assert load(ROWS, graph=graph, unassigned=99) == [[99, 1, 11, 2]]


def test_text_districts_are_kept_by_name_and_written_back(bundled, graph_of, tmp_path):
    text = "id,district\n010,1B\n02-A,\n003,1A\n"
    plans = bundled(text, graph=graph_of(IDS), unassigned=0)
    assert (plans.label_names, plans[0].tolist()) == ([None, "1A", "1B"], [2, 0, 1])
    with pytest.warns(TwoDeltaWarning, match="the graph"):
        twodelta.convert(plans, tmp_path / "back.csv")
    assert (tmp_path / "back.csv").read_text() == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROWS.replace("003", "3"), "'3'. It has '003': leading zeros"),
        (ROWS.replace("003", "4.9E+14"), "spreadsheet has rounded"),
        (ROWS + "004,1\n", "1 of the 4 ids .* such as '004'"),
        (ROWS + "010,1\n", "Line 4 .* '010', as line 2 does"),
        (ROWS + "Total,14\n", "Line 4 .* is a total"),
        (ROWS.replace(",11", ",#DIV/0!"), "Line 3 .* has the error #DIV/0!"),
        (",3\n" + ROWS, "Line 1 .* does not have an id"),
        (ROWS + "004\n", "Line 4 .* does not have an id and a district"),
        (ROWS + "004,70000\n", "Line 4 .* has label '70000'"),
        (ROWS + "id,district\n", "Line 4 .* is a header"),
        (2 * FORMS["header"], "Line 5 .* repeats the header"),
        ("id,district\n", "no rows"),
        ("id,district\n\xe9,1\n".encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused(load, graph_of, text, message):
    with pytest.raises(FormatError, match=message):
        load(text, graph=graph_of(IDS))


def test_utf16_is_named_as_the_cause(file_of):
    with pytest.raises(FormatError, match="not UTF-8"):
        twodelta.load(file_of(FORMS["header"].encode("utf-16"), "a.csv"))


@pytest.mark.parametrize("text", ["county,region\nAsh,North\nElm,South\n", "Plan B,\n" + ROWS])
def test_a_first_row_that_could_be_either_is_not_guessed(load, text):
    with pytest.raises(FormatError, match="may be a heading or a node"):
        load(text, unassigned=0)


def test_subdistricts_make_every_district_a_name(bundled, graph_of):
    plans = bundled("010,10\n02-A,2B\n003,2\n", graph=graph_of(IDS))
    assert (plans.label_names, plans[0].tolist()) == (["2", "2B", "10"], [2, 1, 0])


def test_one_word_among_numbers_does_too(bundled, graph_of):
    plans = bundled("010,At-Large\n02-A,2\n003,Z\n", graph=graph_of(IDS))
    assert (plans.label_names, plans[0].tolist()) == (["2", "At-Large", "Z"], [1, 0, 2])


def test_names_that_look_alike_are_refused(bundled, graph_of):
    with pytest.raises(FormatError, match="both 'North' and 'north'"):
        bundled("010,North\n02-A,north\n003,North\n", graph=graph_of(IDS))


def test_ids_stay_text_in_a_spreadsheet_and_come_back(graph_of, tmp_path):
    graph = graph_of(["=1+1", "@a", "-5", "'+x", 'b,"c"', "007"])
    twodelta.save(path := tmp_path / "a.csv", [1, 1, 1, 2, 2, 2], graph=graph)
    expected = 'id,district\n\'=1+1,1\n\'@a,1\n-5,1\n\'\'+x,2\n"b,""c""",2\n007,2\n'
    assert path.read_text() == expected
    assert twodelta.load(path, graph=graph).tolist() == [[1, 1, 1, 2, 2, 2]]


def test_writing_needs_one_plan_and_ids(graph_of, tmp_path):
    with pytest.raises(ValueError, match="needs the nodes' ids"):
        twodelta.save(tmp_path / "a.csv", [1, 2], format="assignment")
    with pytest.raises(ValueError, match="one plan"):
        twodelta.save(tmp_path / "a.csv", [[1, 2]] * 2, format="assignment", graph=graph_of("ab"))


def test_the_row_names_of_pandas_and_r_are_passed_over(load, graph_of):
    assert load(",GEOID20,CD\n0,b,2\n1,a,1\n", graph=graph_of("ab")) == [[1, 2]]


def long_file(path, changes):
    """Of 1,000 rows, more than are split at once. `changes` replaces some, by line number."""
    lines = {number: f"n{number},{number % 7}" for number in range(2, 1002)} | changes
    path.write_text("id,district\n" + "\n".join(lines.values()))
    return path


def test_untidy_rows_far_down_a_long_file_are_read_as_tidy_ones(tmp_path):
    untidy = {300: ' "n300" , 6', 600: "n600,5,,", 900: '="n900",\'4', 1001: " n1001\t,0 "}
    twodelta.convert(long_file(tmp_path / "a.csv", untidy), tmp_path / "a.bendl")
    twodelta.convert(tmp_path / "a.bendl", tmp_path / "b.csv", to="assignment")
    expected = [f"n{number},{number % 7}" for number in range(2, 1002)]
    assert (tmp_path / "b.csv").read_text().splitlines()[1:] == expected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({700: "n5,1"}, "Line 700 .* 'n5', as line 5 does"),
        ({700: "n699,1"}, "Line 700 .* 'n699', as line 699 does"),
        ({700: "n700", 701: "n701,1,2"}, "Line 700 .* does not have an id and a district"),
        ({700: ",1"}, "Line 700 .* does not have an id and a district"),
        ({700: "id,district"}, "Line 700 .* repeats the header"),
        ({1001: "Total,3"}, "Line 1,001 .* is a total"),
    ],
)
def test_a_bad_row_far_down_a_long_file_is_named(tmp_path, changes, message):
    with pytest.raises(twodelta.FormatError, match=message):
        twodelta.load(long_file(tmp_path / "a.csv", changes))
