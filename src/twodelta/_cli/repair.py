"""The repair command."""

import contextlib

import click

from twodelta._cli import terminal, wildcards
from twodelta._io.location import Location
from twodelta._pipeline.repair import repair_from


@click.command()
@click.argument("source", callback=wildcards.expand_one)
@click.argument("target")
@click.option("--graph", metavar="FILE", help="A sound copy of the graph, in place of its own.")
@terminal.force_option
def repair(source: str, target: str, graph: str | None, force: bool) -> None:
    """Save what a torn or damaged file still holds. SOURCE is never changed."""
    with (
        contextlib.closing(Location(terminal.source_of(source))) as location,
        terminal.progress_through(location) as on_progress,
    ):
        saved = repair_from(
            location,
            terminal.target_of(target),
            overwrite=force,
            graph=graph,
            on_progress=on_progress,
        )
    for problem in saved.problems:
        terminal.say(problem)
    assets = f", with {', '.join(saved.assets)}," if saved.assets else ""
    terminal.say(f"saved {saved.n_samples:,} samples{assets} in {target}.")
    if saved.suspect:
        terminal.say("warning: the damage may lie among the saved plans, so some may be wrong.")
