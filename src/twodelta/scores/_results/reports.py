"""Which sources are saved tables, and writing a summary to an open file."""

import os
from collections.abc import Sequence
from typing import IO

from twodelta._formats.parquet.reading import is_table
from twodelta._io import name_of
from twodelta.errors import OptionError
from twodelta.scores._results import table_writing
from twodelta.scores._results.summary import ScoreSummary, columns_of


def are_saved_tables(sources: Sequence[object]) -> bool:
    paths = [each for each in sources if isinstance(each, str | os.PathLike)]
    tables = [path for path in paths if is_table(os.fspath(path))]
    for path in paths:
        if path != "-":
            os.stat(path)  # one that is missing is neither
    if 0 < len(tables) < len(sources):
        problem = f"{name_of(tables[0])} is a table of scores, and the other sources are plans."
        raise OptionError(problem)
    return bool(tables)


def write_summary(summary: ScoreSummary, file: IO[bytes], form: str) -> None:
    """`form` is "parquet", "csv", "markdown" or "latex"."""
    if form == "parquet":
        table_writing.write_parquet(file, columns_of(summary))
    else:
        getattr(summary, f"to_{form}")(file)
