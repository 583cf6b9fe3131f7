"""What the verify command does with a saved table of scores."""

from typing import Any

import click

from twodelta._cli import arguments, terminal
from twodelta.scores._execution.job import Scoring
from twodelta.scores._execution.rescoring import rescored
from twodelta.scores._results.reports import are_saved_tables
from twodelta.scores._results.table_reading import scan_of_table
from twodelta.scores._results.verdict import Verdict


def alone(file: str) -> str:
    scan = scan_of_table(file)
    covered = "checksums match" if scan.blank.provenance.version else "no checksum covers them"
    facts = [f"scores of {scan.reduce([])} samples", covered, scan.blank.provenance.doubt()]
    found = terminal.printable("; ".join(filter(None, facts)))
    return f"{found}. To score them again, give --against."


def against(files: list[str], sources: list[str], options: dict[str, Any]) -> None:
    if len(files) > 1 or not are_saved_tables(files):
        raise click.UsageError("--against follows one saved .parquet table of scores.")
    [table] = files
    plans = arguments.scored_references(options)
    scoring = Scoring.parse({}, None, plans, options["fill"], options["shapes"], options["crs"])
    with terminal.progress_bar():
        verdict = rescored(
            table,
            list(map(arguments.source_of, sources)),
            scoring,
            {name: options[name] for name in arguments.READING},
            workers=options["workers"],
            references=not options["no_references"],
        )
    lines = {
        "DIFFERS": verdict.differing,
        "agrees": verdict.agreeing,
        "not checked": verdict.unchecked,
        "note": verdict.notes,
    }
    click.echo(terminal.printable(f"{table}: {_headline(verdict)}"))
    for title, own in lines.items():
        for line in own:
            click.echo(f"  {title + ':':<13}{terminal.printable(line)}")
    if verdict.differing:
        raise click.ClickException(f"{table} does not agree with these plans.")


def _headline(verdict: Verdict) -> str:
    n_samples, n_references = verdict.saved.most_rows, len(verdict.saved.references)
    what = f"{n_samples} samples and {n_references} reference{'s' * (n_references != 1)}"
    if verdict.differing:
        return f"FAILED, some values differ, among {what}"
    if verdict.unchecked:
        return f"OK in part, every value that was checked agrees, for {what}"
    return f"OK, every value agrees, for {what}"
