"""Columns as CSV, read back by Python's csv and float, and by pandas and Polars."""

import csv
import io

import numpy as np
import pytest

from twodelta._io.csv_lines import lines_of
from twodelta._io.csv_text import csv_headings, csv_lines


def text_of(**columns):
    return (csv_headings(columns) + b"".join(csv_lines(columns.values()))).decode()


def cells_of(values):
    _, *rows = csv.reader(io.StringIO(text_of(n=np.arange(len(values)), values=values), newline=""))
    assert [int(row[0]) for row in rows] == list(range(len(values)))
    return [cell for _, cell in rows]


def test_floats_of_any_bits_read_back_exactly():
    values = np.random.default_rng(0).integers(0, 2**64, 70_000, np.uint64).view(float)
    values = np.append(values[~np.isnan(values)], [0.0, -0.0, 5e-324, 1e16, 1e22, 1e23, 1e-5])
    assert np.array(list(map(float, cells_of(values)))).tobytes() == values.tobytes()


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8"])
def test_narrow_and_swapped_floats_read_back_as_their_values(dtype):
    values = np.array([0.1, 3, -2.7], dtype)
    assert list(map(float, cells_of(values))) == values.tolist()


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([np.nan, 2.0, np.nan], "nan 2.0 nan"),
        ([np.inf, np.nan, 0.5, -np.inf], "inf nan 0.5 -inf"),
        ([True, False], "True False"),
        ([-(2**63), 2**63 - 1], "-9223372036854775808 9223372036854775807"),
        (np.array([2**64 - 1], np.uint64), "18446744073709551615"),
        (np.arange(6, dtype=np.int8).reshape(3, 2)[:, 1], "1 3 5"),
        (np.empty(0), ""),
    ],
)
def test_spelling(values, expected):
    assert cells_of(np.asarray(values)) == expected.split()


def test_text_is_quoted_and_is_no_formula():
    texts = ["a,b", 'say "x", y', "", "two\nlines", "é", '"', "null"]
    assert cells_of(np.array([*texts, "=1+1", " @a"])) == [*texts, "'=1+1", "' @a"]
    assert csv_headings(["-a", "b,c"]) == b'\'-a,"b,c"\n'


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_whole_and_huge_floats_stay_floats(library):
    text = text_of(whole=np.array([1.0, 2.0]), huge=np.array([1e16, 1e300]), n=np.array([1, 2]))
    frame = pytest.importorskip(library).read_csv(io.StringIO(text))
    assert [frame[name].to_numpy().dtype.kind for name in frame.columns] == ["f", "f", "i"]


@pytest.mark.parametrize("columns", [[b"1,2", b"3"], [b"1,2", b"3,4,5"]])
def test_columns_of_other_lengths_are_refused(columns):
    with pytest.raises(ValueError, match="than 2 cells"):
        lines_of(columns, 2)
