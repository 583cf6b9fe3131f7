"""The repair command."""

from typing import Any

import click

import twodelta
from twodelta._cli import terminal, wildcards
from twodelta._cli.reading import matching_options


@click.command()
@click.argument("source", callback=wildcards.expand_one)
@click.argument("target")
@click.option("--graph", metavar="FILE", help="A sound copy of the graph, in place of its own.")
@matching_options
@terminal.force_option
def repair(source: str, target: str, force: bool, **options: Any) -> None:
    """Save what a torn or damaged file still holds. SOURCE is never changed."""
    with terminal.progress_bar():
        files = terminal.source_of(source), terminal.target_of(target)
        saved = twodelta.repair(*files, overwrite=force, **options)
    for problem in saved.problems:
        terminal.say(problem)
    assets = f", with {', '.join(saved.assets)}," if saved.assets else ""
    terminal.say(f"saved {saved.n_samples:,} samples{assets} in {target}.")
    if saved.suspect:
        terminal.say("warning: the damage may lie among the saved plans, so some may be wrong.")
