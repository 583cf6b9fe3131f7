"""Rows of a CSV that are not one line of data each: cells with line breaks, and totals."""

import csv
import io

import pytest

from twodelta import FormatError

ROWS = [
    ["GEOID", "Total\npeople", "Note", "District"],
    ["a", 5, 'one\n\nb,6,"x",9\n', 1],
    ["b", 6, "", 2],
]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_cell_in_quotes_may_have_line_breaks(load, separator, line_end):
    csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end).writerows(ROWS)
    assert load(text.getvalue()) == [[1, 2]]


def test_a_later_error_still_names_its_own_line(load):
    with pytest.raises(FormatError, match=r"Line 5 .* as line 2 does"):
        load('id,note,district\na,"one\ntwo\nthree",1\na,,2\n')


def test_a_quote_inside_a_cell_opens_nothing(load):
    assert load('id,note,district\na,5" pipe,1\nb,,2\nc,6" pipe,3\n') == [[1, 2, 3]]


@pytest.mark.parametrize("later", ["", '6" pipe'])
def test_a_stray_quote_does_not_swallow_the_rows_below(load, later):
    with pytest.raises(FormatError, match=r"Line 2 .* opens a quote that is not closed"):
        load(f'id,district,note\na,1,"Big\nb,2,\nc,3,{later}\nd,4,\n')


@pytest.mark.parametrize("name", ["Total", "Grand total", ""])
@pytest.mark.parametrize(
    ("format", "start"),
    [("csv", "GEOID,plan1,plan2\na,1,1\nb,1,2\n"), ("smc", '"","V1","V2"\n"1",1,1\n"2",1,2\n')],
)
def test_the_totals_under_a_matrix_are_no_node_and_no_plan(load, format, start, name):
    assert load(start, format=format) == [[1, 1], [1, 2]]
    with pytest.raises(FormatError, match=r"Line 4 .* a total\. Remove it"):
        load(f"{start}{name},2,3\n", format=format)


@pytest.mark.parametrize("row", ["-,,-", "---,---,:--"])
def test_a_row_of_dashes_is_no_node(load, row):
    with pytest.raises(FormatError, match=r"Line 2 .* only dashes"):
        load(f"GEOID20,NAME,district\n{row}\n51001,Elm,1\n51002,Ash,2\n")
