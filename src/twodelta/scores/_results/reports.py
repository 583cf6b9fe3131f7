"""A report on a table: reading a saved one as far as is wanted, and writing to an open file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import IO

from twodelta._matching.selection import Thinning
from twodelta.errors import OptionError
from twodelta.scores._results import table_writing
from twodelta.scores._results.conditions import Conditions
from twodelta.scores._results.summary import ScoreSummary, columns_of
from twodelta.scores._results.table import Table, data_of, references_of
from twodelta.scores._results.table_reading import is_table, read_table


def are_saved_tables(sources: Sequence[str]) -> bool:
    tables = [source for source in sources if is_table(source)]
    if 0 < len(tables) < len(sources):
        raise OptionError(f"{tables[0]} is a table of scores, and the other sources are plans.")
    return bool(tables)


def saved_table(
    path: str,
    shown: Sequence[str],
    conditions: Conditions,
    *,
    burn_in: int | None,
    thin: int | None,
    weights: bool,
    references: bool,
) -> Table:
    """What scoring again would give. With none `shown`, it has all the scores."""
    data, stored = read_table(path)
    if not weights:
        record = data.provenance.with_options({"weights": "ignored"})
        data = replace(data, weights=None, provenance=record)
    data = data.thinned(Thinning.of(burn_in, thin))
    return conditions.table_of(data, stored if references else {}, shown or list(data.values))


def write_rows(table: Table, file: IO[bytes], form: str, *, by_name: bool) -> None:
    table_writing.write_table(file, form, data_of(table), references_of(table), by_name=by_name)


def write_summary(summary: ScoreSummary, file: IO[bytes], form: str) -> None:
    """`form` is "parquet", "csv", "markdown" or "latex"."""
    if form == "parquet":
        table_writing.write_parquet(file, columns_of(summary))
    else:
        getattr(summary, f"to_{form}")(file)
