"""The score command."""

from collections.abc import Callable
from pathlib import PurePath
from typing import IO, Any

import click
import numpy as np

from twodelta._cli import terminal
from twodelta._cli.score_options import EPILOG, job_of, refuse_overwriting, scoring_options
from twodelta._io.replace import write_whole
from twodelta.scores._execution.job import ScoringJob
from twodelta.scores._execution.score import table_of
from twodelta.scores._execution.streaming import stream
from twodelta.scores._results import export
from twodelta.scores._results.percentiles import PercentileCounter
from twodelta.scores._results.saving import ColumnSaver
from twodelta.scores._results.summary import ScoreSummary, short, short_percentile


@click.command(epilog=EPILOG)
@scoring_options
@click.option("-o", "--output", metavar="FILE", help="A .csv or .parquet; - or none prints.")
@click.option(
    "--to",
    type=click.Choice(list(export.WRITERS), case_sensitive=False),
    help="The output's format, where its suffix does not tell.",
)
@click.option("--summary", is_flag=True, help="Give each score's statistics instead of its rows.")
@click.option("--diagnostics", is_flag=True, help="A summary with ESS and, across runs, R-hat.")
@click.option("--save-columns", is_flag=True, help="Keep the integer scores in the source file.")
@click.option("-f", "--force", is_flag=True, help="Replace an existing output, or saved columns.")
def score(
    output: str | None,
    to: str | None,
    summary: bool,
    diagnostics: bool,
    save_columns: bool,
    force: bool,
    **options: Any,
) -> None:
    """Score every sample of one or more runs, a row for each.

    Reference plans and their percentiles are in a summary, or else go to standard error.
    """
    summary = summary or diagnostics

    def run(write: export.Write | None) -> None:
        with job_of(**options) as job:
            saver = ColumnSaver(job.origin, overwrite=force) if save_columns else None
            if summary:
                _summarize(job, write, saver, diagnostics)
            else:
                with terminal.progress(" samples") as on_progress:
                    counters = stream(job, write, saver, on_progress)
                for (reference, name), counter in counters.items():
                    terminal.say(f"{reference}, {name}: {_describe(counter)}")
            if saver:
                n_columns = len(saver.finish())
                noun = "column" if n_columns == 1 else "columns"
                terminal.say(f"saved {n_columns:,} {noun} in the source.")

    if output is None and to is None and (summary or save_columns):
        run(None)
    else:
        refuse_overwriting(output or "-", options)
        _run_into(output or "-", to, force, run)


def _run_into(
    output: str, to: str | None, force: bool, run: Callable[[export.Write], None]
) -> None:
    form = to or ("csv" if output == "-" else PurePath(output).suffix.lower().removeprefix("."))
    if form not in export.WRITERS:
        raise click.UsageError(
            f"{output} does not end in .csv or .parquet. Rename it, or give --to."
        )

    def fill(file: IO[bytes]) -> None:
        with export.WRITERS[form](file) as write:
            run(write)

    write_whole(terminal.target_of(output), fill, overwrite=force)


def _summarize(
    job: ScoringJob, write: export.Write | None, saver: ColumnSaver | None, diagnostics: bool
) -> None:
    with terminal.progress(" samples") as on_progress:
        table = table_of(job, on_progress)
    if saver:
        saver.add(table, table.districts)
    summary = table.summary(diagnostics=diagnostics)
    if write:
        write(_columns_of(summary))
    else:
        click.echo("\n".join(map(terminal.printable, repr(summary).split("\n"))))


def _columns_of(summary: ScoreSummary) -> export.Columns:
    rows = list(summary.values())
    statistics = rows[0] if rows else ()
    columns = {name: np.array([row[name] for row in rows]) for name in statistics}
    return {"score": np.array(list(summary), str), **columns}


def _describe(counter: PercentileCounter) -> str:
    pairs = zip(counter.value.ravel().tolist(), counter.percentile.ravel().tolist(), strict=True)
    text = ", ".join(
        f"{short(value)} (percentile {short_percentile(rank)})" for value, rank in pairs
    )
    return f"from the lowest district up, {text}" if counter.value.ndim else text
