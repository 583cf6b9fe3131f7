"""The verify command: of files of plans, and of a saved table against its plans."""

from typing import Any

import click

import twodelta
from twodelta._cli import arguments, terminal
from twodelta._formats.parquet.reading import is_table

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
@arguments.fill_option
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
        from twodelta._cli import verify_tables  # scoring is slow to import

        verify_tables.against(files, against, options)
        return
    of_reading = set(arguments.READING) - {"recover"}
    arguments.refuse_given(options.keys() - of_reading, "verify without --against")
    for file in files:
        with terminal.progress_bar():
            if is_table(file):
                arguments.refuse_given(["digest", *of_reading], "a table of scores")
                from twodelta._cli import verify_tables

                found = verify_tables.alone(file)
            else:
                found = _of_plans(file, digest, arguments.among(options, *of_reading))
        click.echo(f"{terminal.printable(file)}: OK, {found}")


def _of_plans(file: str, digest: bool, options: dict[str, Any]) -> str:
    summary = twodelta.verify(arguments.source_of(file), digest=digest, **options)
    covered = "checksums match" if summary.checksummed else "no checksum covers the plans"
    found = f"{summary.n_samples} samples of {summary.n_nodes} nodes; {covered}"
    return f"{found}; SHA-256 {summary.sha256}" if digest else found
