"""The verify command: of files of plans, and of a saved table against its plans."""

from typing import Any

import click

import twodelta
from twodelta._cli import arguments, terminal
from twodelta._cli.score_syntax import fill_option
from twodelta.scores._execution.job import Scoring
from twodelta.scores._execution.rescoring import rescored
from twodelta.scores._results.reports import are_saved_tables
from twodelta.scores._results.table_reading import is_table, scan_of_table
from twodelta.scores._results.verdict import Verdict

_AGAINST = "--against"


class _TakingSeveralSources(click.Command):
    """An option of click's takes one value, and a shell's wildcard gives many."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words: list[str] = []
        is_source = False
        for word in args:
            if word.startswith("-") and word != "-":
                is_source = word.partition("=")[0] == _AGAINST
            elif is_source and words[-1] != _AGAINST:
                words.append(_AGAINST)
            words.append(word)
        return super().parse_args(ctx, words)


@click.command(cls=_TakingSeveralSources)
@click.argument("files", nargs=-1, required=True, callback=arguments.files_to_read)
@click.option("--digest", is_flag=True, help="Also give the SHA-256 of the plans.")
@click.option(
    _AGAINST,
    metavar="SOURCE...",
    multiple=True,
    callback=arguments.files_to_read,
    help="The plans of a saved table, to score again.",
)
@arguments.scored_reference_options
@fill_option
@arguments.workers_option
@arguments.shapes_options
@arguments.reading_options
def verify(files: list[str], digest: bool, against: list[str], **options: Any) -> None:
    """Check every plan, checksum and asset; stop at the first fault.

    With --against, score the plans of a saved .parquet table again as its record says, and tell
    whether every value agrees.
    """
    if against:
        arguments.refuse_given(["digest"], "a table of scores")
        if len(files) > 1 or not are_saved_tables(files):
            raise click.UsageError("--against follows one saved .parquet table of scores.")
        _against(files[0], against, options)
        return
    of_reading = set(arguments.READING) - {"recover"}
    arguments.refuse_given(options.keys() - of_reading, "verify without --against")
    for file in files:
        with terminal.progress_bar():
            if is_table(file):
                arguments.refuse_given(["digest", *of_reading], "a table of scores")
                found = _of_table(file)
            else:
                found = _of_plans(file, digest, arguments.among(options, *of_reading))
        click.echo(f"{terminal.printable(file)}: OK, {found}")


def _of_plans(file: str, digest: bool, options: dict[str, Any]) -> str:
    summary = twodelta.verify(arguments.source_of(file), digest=digest, **options)
    covered = "checksums match" if summary.checksummed else "no checksum covers the plans"
    found = f"{summary.n_samples} samples of {summary.n_nodes} nodes; {covered}"
    return f"{found}; SHA-256 {summary.sha256}" if digest else found


def _of_table(file: str) -> str:
    scan = scan_of_table(file)
    covered = "checksums match" if scan.blank.provenance.version else "no checksum covers them"
    facts = [f"scores of {scan.reduce([])} samples", covered, scan.blank.provenance.doubt()]
    found = terminal.printable("; ".join(filter(None, facts)))
    return f"{found}. To score them again, give {_AGAINST}."


def _against(table: str, sources: list[str], options: dict[str, Any]) -> None:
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
