"""The verify command."""

from typing import Any

import click

import twodelta
from twodelta._cli import arguments, terminal


@click.command()
@click.argument("files", nargs=-1, required=True, callback=arguments.files_to_read)
@click.option("--digest", is_flag=True, help="Also give the SHA-256 of the plans.")
@arguments.reading_options
def verify(files: list[str], digest: bool, **options: Any) -> None:
    """Check every plan, checksum and asset; stop at the first fault."""
    arguments.refuse_given(["recover"], "verify, which takes no fault")
    del options["recover"]
    for file in files:
        with terminal.progress_bar():
            summary = twodelta.verify(arguments.source_of(file), digest=digest, **options)
        covered = "checksums match" if summary.checksummed else "no checksum covers the plans"
        click.echo(
            f"{terminal.printable(file)}: OK, {summary.n_samples} samples of {summary.n_nodes} "
            f"nodes; {covered}" + (f"; SHA-256 {summary.sha256}" if digest else "")
        )
