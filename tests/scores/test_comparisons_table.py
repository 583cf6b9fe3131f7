"""The table of comparisons: its medians, and its booleans."""

import csv
import math

import numpy as np
import pytest
from scoring import line, series

import twodelta
from twodelta import scores


@pytest.mark.parametrize(
    ("weights", "median"), [(False, 3), ([1, 1, 1, 9], 30), ([1, 1, 2, 4], 17), ([0] * 4, math.nan)]
)
def test_the_median_is_weighted_as_in_the_summary(weights, median):
    table = series([1, 2, 4, 30], weights=weights, references={"map": [5]})
    row = table.comparisons()["x: map"]
    assert list(row)[:3] == ["value", "median", "below"]
    np.testing.assert_equal([row["median"], table.summary()["x"]["median"]], [median] * 2)


@pytest.mark.parametrize("function", [twodelta.score, scores.summarize])
def test_each_rank_has_its_median_unless_no_sample_has_so_many_districts(function):
    plans = [[0, 1, 1, 1], [0, 0, 1, 1], [0, 0, 0, 1]]
    options = {"graph": line(P=[1, 2, 4, 8]), "references": {"map": [0, 1, 2, 2]}}
    found = function(plans, {"p": scores.Tally("P")}, **options).comparisons()
    np.testing.assert_equal([row["median"] for row in found.values()], [3, 12, math.nan])


def with_a_boolean(values):
    return series(values, references={"map": [9]}).assign(big=lambda t: t["x"] > 5)


def test_a_boolean_prints_as_yes_or_no_and_is_a_number_in_csv():
    table = with_a_boolean([1, 1, 9])
    found = table.comparisons()
    for text in repr(found), found.to_markdown(), found.to_latex():
        rows = [each.replace("|", "").replace("&", "").split() for each in text.splitlines()]
        assert [row[2:4] for row in rows if row[1:2] == ["map"]] == [["9", "1"], ["yes", "no"]]
    [row] = csv.DictReader(table.comparisons("big").to_csv().splitlines())
    assert (row["value"], row["median"]) == ("1.0", "0.0")
    assert " ".join(repr(table.summary()).split()).endswith(
        "big 3 0.3333 0.4714 no no no 0.9 yes yes 83.3"
    )


def test_the_median_of_a_boolean_that_is_evenly_split_is_neither():
    assert with_a_boolean([1, 9]).comparisons()["big: map"]["median"] == 0.5


def test_a_boolean_of_districts_is_one_at_each_rank():
    options = {"graph": line(P=[1, 2, 4]), "references": {"map": [0, 0, 1]}}
    table = twodelta.score([[0, 1, 1]], {"p": scores.Tally("P")}, **options)
    found = table.assign(big=lambda t: t["p"] > 2).comparisons("big")
    rows = [line.split()[4:6] for line in repr(found).splitlines()[1:]]
    assert rows == [["yes", "no"], ["yes", "yes"]]
