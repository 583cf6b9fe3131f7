"""The score command."""

import contextlib
from collections.abc import Sequence
from pathlib import PurePath
from typing import IO, Any

import click

from twodelta._cli import arguments, terminal
from twodelta._cli.score_syntax import (
    EPILOG,
)
from twodelta._cli.scoring import client_for, refuse_inputs, scoring_options, to_scan
from twodelta._io.replace import write_whole
from twodelta._runtime.options import one_of
from twodelta.scores import EnsembleSummary, ScoreSummary
from twodelta.scores._execution.summarizing import (
    summary_of,
)
from twodelta.scores._results import replacing, reports, table_writing
from twodelta.scores._results.analysis import Analysis
from twodelta.scores._results.ensemble_summary import require_room_for_diagnostics
from twodelta.scores._results.forms import LongForm, WideForm
from twodelta.scores._results.listing import USUAL_QUANTILES, describe_standing, parse_quantiles
from twodelta.scores._results.passes.scan import Scan, Tap
from twodelta.scores._results.saving import ColumnSaver

_FORMS = {".csv": "csv", ".parquet": "parquet", ".md": "markdown", ".tex": "latex"}
_FORMS_OF_ROWS = "csv", "parquet"


def _parse_quantiles(text: str) -> list[float]:
    try:
        shares = [
            float(part[:-1]) / 100 if part.endswith("%") else float(part)
            for part in text.replace(",", " ").split()
        ]
    except ValueError:
        raise click.UsageError(f"Write --quantiles {text!r} as in 0.01,0.5,0.99.") from None
    return list(parse_quantiles(shares).values())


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
@click.option("--long", is_flag=True, help="A row for each plan and district, references too.")
@click.option("--summary", is_flag=True, help="Give each score's statistics instead of its rows.")
@click.option(
    "--quantiles",
    metavar="SHARES",
    callback=arguments.parsed_by(_parse_quantiles),
    help="A summary with these. Default: 0.05,0.5,0.95.",
)
@click.option("--diagnostics", is_flag=True, help="A summary with ESS and, across runs, R-hat.")
@click.option("--compare", is_flag=True, help="Give each reference's percentile and its interval.")
@click.option(
    "--confidence", default=0.95, metavar="SHARE", help="Of that interval. Default: 0.95."
)
@click.option(
    "--save-columns", is_flag=True, help="Keep the scores in the source file. Rows then need -o."
)
@click.option("-f", "--force", is_flag=True, help="Replace an existing output, or saved columns.")
def score(
    output: str | None,
    to: str | None,
    names: bool,
    long: bool,
    summary: bool,
    quantiles: list[float] | None,
    diagnostics: bool,
    compare: bool,
    confidence: float,
    save_columns: bool,
    force: bool,
    **options: Any,
) -> None:
    """Score every sample of one or more runs, a row for each. Or join saved .parquet tables.

    Reference plans and their percentiles are in a summary, or else go to standard error.
    """
    summary = summary or diagnostics or quantiles is not None
    is_saved = reports.are_saved_tables(options["sources"])
    if summary and compare:
        raise click.UsageError("A summary and --compare are two tables. Ask for one at a time.")
    if save_columns and (is_saved or options["where"].each):
        raise click.UsageError("--save-columns takes every sample of a .bendl or .tda.")
    wants_rows = not (summary or compare)
    if not wants_rows:
        arguments.refuse_given(["long"], "a summary or --compare")
    has_output = bool(output or to) or (wants_rows and not save_columns)
    form = _form_of(output or "-", to, wants_rows) if has_output else ""

    def report(found: EnsembleSummary) -> ScoreSummary:
        if compare:
            return found.comparisons(confidence=confidence)
        return found.summary(quantiles=quantiles or USUAL_QUANTILES, diagnostics=diagnostics)

    def run(file: IO[bytes] | None) -> None:
        found, remarks = None, []
        with client_for(options) as client, contextlib.ExitStack() as files:
            opened = files.enter_context(to_scan(options["sources"], options, client))
            scan, saver = opened.scan, None
            if is_saved and output not in (None, "-"):
                # It may be among the table's inputs, which are no longer known.
                replacing.require_table(output, scan.blank.values)
            if save_columns and opened.job is not None:
                saver = ColumnSaver(
                    opened.job.origin, scan.blank.provenance.scores, overwrite=force
                )
            taps = [] if saver is None else [saver.tap_for(scan.blank)]
            if diagnostics and not options["where"].each:
                require_room_for_diagnostics(scan.blank, scan.most_rows)
            if not wants_rows:
                found = report(summary_of(opened, files, taps))
            else:
                if is_saved and output in (None, "-"):
                    scan.reduce([])  # what is printed cannot be taken back if a checksum fails
                if file:
                    set_out = (LongForm if long else WideForm)(scan.blank, scan.references, names)
                    taps.append(files.enter_context(table_writing.writing(file, form, set_out)))
                remarks = _standings(scan, [] if is_saved else list(scan.blank.values), taps)
        if found is not None and file is not None:
            reports.write_summary(found, file, form)
        elif found is not None:
            click.echo("\n".join(map(terminal.printable, repr(found).split("\n"))))
        for remark in remarks:
            terminal.say(remark)
        if saver:
            n_columns = len(saver.finish())
            terminal.say(
                f"saved {n_columns:,} {'column' if n_columns == 1 else 'columns'} in the source."
            )

    if has_output:
        if output not in (None, "-"):
            refuse_inputs(str(output), options)
        write_whole(arguments.target_of(output or "-"), run, overwrite=force)
    else:
        run(None)


def _standings(scan: Scan, names: list[str], taps: Sequence[Tap]) -> list[str]:
    """A line for each reference and score, from the one pass that feeds the taps."""
    analysis = Analysis(scan)
    analysis.survey(compared=names, taps=taps)
    return [
        f"{key}, {name}: {describe_standing(analysis, name, key)}"
        for key in scan.references
        for name in names
    ]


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
