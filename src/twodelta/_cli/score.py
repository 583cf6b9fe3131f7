"""The score command."""

from pathlib import PurePath
from typing import IO, Any

import click

from twodelta._cli import arguments, terminal
from twodelta._cli.score_syntax import EPILOG
from twodelta._cli.scoring import client_for, refuse_inputs, scoring_options, to_scan
from twodelta._io.replace import write_whole
from twodelta._runtime.options import one_of
from twodelta.scores import EnsembleSummary, ScoreSummary
from twodelta.scores._execution.reporting import Report, Request, report_on
from twodelta.scores._results import reports
from twodelta.scores._results.listing import USUAL_QUANTILES, parse_quantiles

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

    def summarise(found: EnsembleSummary) -> ScoreSummary:
        if compare:
            return found.comparisons(confidence=confidence)
        return found.summary(quantiles=quantiles or USUAL_QUANTILES, diagnostics=diagnostics)

    request = Request(
        summarise=None if wants_rows else summarise,
        holds_all_rows=diagnostics and not options["where"].each,
        target=None if output == "-" else output,
        format=form,
        long=long,
        by_name=names,
        saves_columns=save_columns,
        overwrite=force,
    )

    def run(file: IO[bytes] | None) -> None:
        with client_for(options["scheduler"], options["sources"]) as client:
            report = report_on(to_scan(options["sources"], options, client), request, file)
        _tell(report, file, form)

    if request.target is not None:
        refuse_inputs(request.target, options)
    if has_output:
        write_whole(arguments.target_of(output or "-"), run, overwrite=force)
    else:
        run(None)


def _tell(report: Report, file: IO[bytes] | None, form: str) -> None:
    if report.summary is not None and file is not None:
        reports.write_summary(report.summary, file, form)
    elif report.summary is not None:
        click.echo("\n".join(map(terminal.printable, repr(report.summary).split("\n"))))
    for (reference, name), standing in report.standings.items():
        standing = standing or "--compare gives its percentile for each region"
        terminal.say(f"{reference}, {name}: {standing}")
    if n_columns := len(report.saved_columns):
        terminal.say(f"saved {n_columns:,} column{'s' * (n_columns > 1)} in the source.")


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
