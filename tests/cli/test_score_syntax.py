"""How a score is written after -s."""

import click
import pytest

from twodelta import scores
from twodelta._cli.score_syntax import parse_score


def test_a_line_break_among_the_columns_is_bad_usage():
    with pytest.raises(click.UsageError, match="on one line"):
        parse_score("seats:D,\nR")


def test_the_line_end_of_a_windows_script_is_no_part_of_a_column():
    assert parse_score("s=seats:D,R\r") == ("s", scores.Seats("D", "R"))
