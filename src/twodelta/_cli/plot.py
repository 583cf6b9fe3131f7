"""The plot command."""

from typing import IO, Any

import click

from twodelta._cli import terminal
from twodelta._cli.score_options import EPILOG, job_of, refuse_overwriting, scoring_options
from twodelta._io.replace import write_whole
from twodelta.scores._execution.score import table_of


@click.command(epilog=EPILOG)
@click.argument("kind", type=click.Choice(["histogram", "boxes", "trace"], case_sensitive=False))
@scoring_options
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf.")
@click.option("--title", help="Text to put above the picture.")
@terminal.force_option
def plot(kind: str, output: str, title: str | None, force: bool, **options: Any) -> None:
    """Score one or more runs and draw that score, with the reference plans marked.

    A histogram or a trace takes a score of the whole plan, and boxes take one of each district.
    The score's NAME labels its axis.
    """
    from twodelta import plots
    from twodelta.plots._figures import format_of, new_axes, write_figure

    if len(options["chosen"]) > 1:
        raise click.UsageError("A picture shows one score.")
    form = format_of(output)
    refuse_overwriting(output, options)

    def draw(file: IO[bytes]) -> None:
        with job_of(**options) as job:
            with terminal.progress(" samples") as on_progress:
                table = table_of(job, on_progress)
            [name] = table
            ax = getattr(plots, kind)(table, name, ax=new_axes())
            if title:
                ax.figure.suptitle(title, parse_math=False)
            write_figure(ax, file, form)

    write_whole(output, draw, overwrite=force)
