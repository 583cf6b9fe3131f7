"""The score command."""

import contextlib
from pathlib import PurePath
from typing import IO, Any

import click

from twodelta._cli import terminal
from twodelta._cli.score_options import (
    ScoringRequest,
    are_saved_tables,
    refuse_overwriting,
    request_of,
    saved_table,
    scoring_options,
)
from twodelta._cli.score_syntax import EPILOG
from twodelta._io.replace import write_whole
from twodelta._runtime.options import one_of
from twodelta.scores import ScoreSummary, Table
from twodelta.scores._execution.score import stream
from twodelta.scores._results import table_writing
from twodelta.scores._results.comparing import PercentileCounter
from twodelta.scores._results.data import by_rank
from twodelta.scores._results.saving import ColumnSaver
from twodelta.scores._results.summary import columns_of, short, short_percentile
from twodelta.scores._results.table import data_of, references_of

_FORMS = {".csv": "csv", ".parquet": "parquet", ".md": "markdown", ".tex": "latex"}
_FORMS_OF_ROWS = "csv", "parquet"


@click.command(epilog=EPILOG)
@scoring_options
@click.option(
    "-o", "--output", metavar="FILE", help="A .csv or .parquet, or for a summary a .md or .tex."
)
@click.option(
    "--to",
    type=click.Choice(list(_FORMS.values()), case_sensitive=False),
    help="The output's format, where its suffix does not tell.",
)
@click.option("--names", is_flag=True, help="Head a district's columns by its name, not its label.")
@click.option("--summary", is_flag=True, help="Give each score's statistics instead of its rows.")
@click.option("--diagnostics", is_flag=True, help="A summary with ESS and, across runs, R-hat.")
@click.option("--compare", is_flag=True, help="Give each reference's percentile and its interval.")
@click.option(
    "--confidence", default=0.95, metavar="SHARE", help="Of that interval. Default: 0.95."
)
@click.option("--save-columns", is_flag=True, help="Keep the scores in the source file.")
@click.option("-f", "--force", is_flag=True, help="Replace an existing output, or saved columns.")
def score(
    output: str | None,
    to: str | None,
    names: bool,
    summary: bool,
    diagnostics: bool,
    compare: bool,
    confidence: float,
    save_columns: bool,
    force: bool,
    **options: Any,
) -> None:
    """Score every sample of one or more runs, a row for each. Or read a saved .parquet of scores.

    Reference plans and their percentiles are in a summary, or else go to standard error.
    """
    summary = summary or diagnostics
    is_saved = are_saved_tables(options["sources"])
    if summary and compare:
        raise click.UsageError("A summary and --compare are two tables. Ask for one at a time.")
    if is_saved and len(options["sources"]) > 1:
        raise click.UsageError("Give one saved table. Runs of one ensemble are scored together.")
    if save_columns and (is_saved or options["where"]):
        raise click.UsageError("--save-columns takes every sample of a .bendl or .tda.")
    wants_rows = not (summary or compare)
    has_output = bool(output or to) or (wants_rows and not save_columns)
    form = _form_of(output or "-", to, wants_rows) if has_output else ""

    def report(table: Table, file: IO[bytes] | None) -> None:
        if compare:
            _write_summary(table.comparisons(confidence=confidence), file, form)
        elif summary:
            _write_summary(table.summary(diagnostics=diagnostics), file, form)
        elif file:
            table_writing.write_table(
                file, form, data_of(table), references_of(table), by_name=names
            )

    def run(file: IO[bytes] | None) -> None:
        if is_saved:
            report(saved_table(options["sources"][0], options), file)
            return
        with request_of(**options) as request:
            saver = ColumnSaver(request.job.origin, overwrite=force) if save_columns else None
            if wants_rows:
                _stream_rows(request, file, form, saver, by_name=names)
            else:
                table = request.table()
                if saver:
                    saver.add(data_of(table).layout.columns(table))
                report(table, file)
            if saver:
                n_columns = len(saver.finish())
                noun = "column" if n_columns == 1 else "columns"
                terminal.say(f"saved {n_columns:,} {noun} in the source.")

    if has_output:
        refuse_overwriting(output or "-", options)
        write_whole(terminal.target_of(output or "-"), run, overwrite=force)
    else:
        run(None)


def _form_of(output: str, to: str | None, wants_rows: bool) -> str:
    form = to or ("csv" if output == "-" else _FORMS.get(PurePath(output).suffix.lower()))
    if form is None:
        suffixes = [key for key, each in _FORMS.items() if each in _FORMS_OF_ROWS or not wants_rows]
        raise click.UsageError(
            f"{output} does not end in {one_of(suffixes)}. Rename it, or give --to."
        )
    if wants_rows and form not in _FORMS_OF_ROWS:
        raise click.UsageError("Markdown and LaTeX are for --summary or --compare, not for rows.")
    return form


def _write_summary(summary: ScoreSummary, file: IO[bytes] | None, form: str) -> None:
    if file is None:
        click.echo("\n".join(map(terminal.printable, repr(summary).split("\n"))))
    elif form == "parquet":
        table_writing.write_parquet(file, columns_of(summary))
    else:
        exports = {
            "csv": summary.to_csv,
            "markdown": summary.to_markdown,
            "latex": summary.to_latex,
        }
        exports[form](file)


def _stream_rows(
    request: ScoringRequest,
    file: IO[bytes] | None,
    form: str,
    saver: ColumnSaver | None,
    *,
    by_name: bool,
) -> None:
    job, shown, conditions = request
    layout, provenance, all_weights = job.layout(), job.provenance(), job.samples.weights
    if conditions.each:
        provenance = provenance.with_selection(conditions.for_the_record())
    references = {name: each.only(shown) for name, each in job.references().items()}
    header = table_writing.TableHeader(layout, len(job.samples.chosen.runs), provenance, references)
    counters = {
        (key, name): PercentileCounter(reference, name, all_weights)
        for key, reference in references.items()
        for name in shown
    }
    with contextlib.ExitStack() as stack:
        if file:
            write = stack.enter_context(table_writing.writing(file, form, header, by_name=by_name))
        for rows in stack.enter_context(contextlib.closing(stream(job))):
            if conditions.each:
                rows = rows.take(conditions.mask_of(rows, layout))
                rows = rows._replace(values={name: rows.values[name] for name in shown})
            if saver:
                saver.add(layout.columns(rows.values))
            if file:
                write(rows)
            for (_, name), counter in counters.items():
                values = rows.values[name]
                ranked = by_rank(values, rows.is_present) if counter.is_by_rank else values
                counter.add(ranked, rows.weights)
    for (reference, name), counter in counters.items():
        terminal.say(f"{reference}, {name}: {_describe(counter, name in layout.regions)}")


def _describe(counter: PercentileCounter, has_regions: bool) -> str:
    if has_regions:
        return "--compare gives its percentile for each region"
    pairs = zip(counter.value.ravel().tolist(), counter.percentile.ravel().tolist(), strict=True)
    text = ", ".join(
        f"{short(value)} (percentile {short_percentile(rank)})" for value, rank in pairs
    )
    return f"from the lowest district up, {text}" if counter.is_by_rank else text
