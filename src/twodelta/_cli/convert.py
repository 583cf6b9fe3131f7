"""The convert command."""

from pathlib import Path
from typing import Any

import click

import twodelta
from twodelta._cli import terminal, wildcards
from twodelta._cli.reading import (
    parse_references,
    reading_options,
    reference_option,
    shapes_options,
    thinning_options,
)
from twodelta._cli.score_syntax import fill_option, parse_fills
from twodelta._cli.where import where_option
from twodelta._cli.where_plans import with_conditions
from twodelta._containers.encoding import VARIANTS
from twodelta._ensemble.relabelling import RELABELLERS
from twodelta._formats.table import writable
from twodelta._io.json_text import parse_json
from twodelta._store.containers import CONTAINERS

_STREAMS = list(dict.fromkeys(name for container in CONTAINERS for name in container.streams))


@click.command()
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, callback=wildcards.expand_all
)
@click.argument("target")
@reading_options
@click.option(
    "--to",
    metavar="FORMAT",
    help=f"The target's, where its suffix does not tell: {', '.join(writable())}.",
)
@thinning_options
@click.option("--select", metavar="SAMPLES", help="Those to keep, such as 1000::100, or 3,7,20:30.")
@where_option
@click.option(
    "--table", metavar="FILE", help="Saved scores of the sources: keep its rows, or ask it --where."
)
@fill_option
@click.option("--onto", metavar="FILE", help="A finer or a coarser graph to move the plans to.")
@click.option("--by", metavar="COLUMN", help="The finer graph's, which names each node's unit.")
@click.option(
    "--majority", metavar="COLUMN", help="Give a split unit to the district with most of this."
)
@click.option(
    "--relabel",
    type=click.Choice(list(RELABELLERS)),
    help="Rename districts to match the plan before, or from 1 in the order first seen.",
)
@click.option(
    "--reorder", metavar="cluster|rcm|COLUMN", help="Sort the nodes of a bundle or archive."
)
@click.option(
    "--variant",
    metavar=f"[{'|'.join(VARIANTS)}]",
    help="Of a BEN target; by default a BEN source's, or else twodelta.",
)
@click.option("--stream", type=click.Choice(_STREAMS), help="Inside a bundle.")
@click.option("--metadata", metavar="FILE", help="JSON to store in a bundle or archive.")
@reference_option
@shapes_options
@click.option("--checkpoint-every", type=int, metavar="N", help="Deltas between snapshots.")
@click.option("--level", type=int, metavar="N", help="Of compression: .xben, .gz, .bz2 or .xz.")
@click.option("--threads", type=int, metavar="N", help="To read .tda, or write .tda, .xben, .bz2.")
@terminal.force_option
def convert(
    sources: tuple[str, ...],
    target: str,
    to: str | None,
    force: bool,
    where: tuple[str, ...],
    table: str | None,
    fill: tuple[str, ...],
    **options: Any,
) -> None:
    """Convert plans from any format to another. Several sources are joined.

    A TARGET of - gets JSON Lines, unless --to says otherwise.
    """
    files = terminal.sources_of(sources)
    if options["select"] is not None:
        options["select"] = terminal.parse_selection(options["select"])
    options["references"] = parse_references(options["references"])
    if where or table:
        with terminal.progress_bar():
            options = with_conditions(sources, where, table, parse_fills(fill), options)
    elif fill:
        raise click.UsageError("--fill is for the scores of --where.")
    if options["metadata"] is not None:
        path = options["metadata"]
        options["metadata"] = parse_json(Path(path).read_bytes(), path)
    if not to and target == "-":
        to = "jsonl"
    with terminal.progress_bar():
        twodelta.convert(files, terminal.target_of(target), to=to, overwrite=force, **options)
