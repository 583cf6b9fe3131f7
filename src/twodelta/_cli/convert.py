"""The commands that write plans: convert and repair."""

from pathlib import Path
from typing import Any

import click

import twodelta
from twodelta._cli import arguments, terminal
from twodelta._containers.encoding import VARIANTS
from twodelta._ensemble.relabelling import RELABELLERS
from twodelta._formats.table import writable
from twodelta._io.json_text import parse_json
from twodelta._store.containers import CONTAINERS

_STREAMS = list(dict.fromkeys(name for container in CONTAINERS for name in container.streams))


@click.command()
@arguments.sources_argument
@click.argument("target")
@arguments.reading_options
@click.option(
    "--to",
    metavar="FORMAT",
    help=f"The target's, where its suffix does not tell: {', '.join(writable())}.",
)
@arguments.thinning_options
@click.option(
    "--select",
    metavar="SAMPLES",
    callback=arguments.parsed_by(arguments.parse_selection),
    help="Those to keep, such as 1000::100, or 3,7,20:30.",
)
@arguments.where_option()
@click.option(
    "--table", metavar="FILE", help="Saved scores of the sources: keep its rows, or ask it --where."
)
@arguments.fill_option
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
@arguments.drop_option
@click.option(
    "--variant",
    metavar=f"[{'|'.join(VARIANTS)}]",
    help="Of a BEN target; by default a BEN source's, or else twodelta.",
)
@click.option("--stream", type=click.Choice(_STREAMS), help="Inside a bundle.")
@click.option("--metadata", metavar="FILE", help="JSON to store in a bundle or archive.")
@arguments.reference_options
@arguments.shapes_options
@click.option("--checkpoint-every", type=int, metavar="N", help="Deltas between snapshots.")
@click.option("--level", type=int, metavar="N", help="Of compression: .xben, .gz, .bz2 or .xz.")
@click.option("--threads", type=int, metavar="N", help="To read .tda, or write .tda, .xben, .bz2.")
@arguments.force_option
def convert(
    sources: list[str],
    target: str,
    to: str | None,
    force: bool,
    where: tuple[str, ...],
    table: str | None,
    fill: dict[str, object],
    **options: Any,
) -> None:
    """Convert plans from any format to another. Several sources are joined.

    A TARGET of - gets JSON Lines, unless --to says otherwise.
    """
    files = list(map(arguments.source_of, sources))
    order = options.pop("reference_order")
    options["references"] = arguments.parse_references(options["references"], order=order)
    if where or table:
        from twodelta._cli.score_syntax import parse_conditions  # scoring is slow to import
        from twodelta.scores._execution.filtering import options_keeping

        conditions, reading = parse_conditions(where), arguments.reading_of(options)
        with terminal.progress_bar():
            options = options_keeping(files, conditions, table, fill, reading, options)
    elif fill:
        raise click.UsageError("--fill is for the scores of --where.")
    if options["metadata"] is not None:
        path = options["metadata"]
        options["metadata"] = parse_json(Path(path).read_bytes(), path)
    if not to and target == "-":
        to = "jsonl"
    with terminal.progress_bar():
        twodelta.convert(files, arguments.target_of(target), to=to, overwrite=force, **options)


@click.command()
@click.argument("source", callback=arguments.file_to_read)
@click.argument("target")
@click.option("--graph", metavar="FILE", help="A sound copy of the graph, in place of its own.")
@arguments.matching_options
@arguments.force_option
def repair(source: str, target: str, force: bool, **options: Any) -> None:
    """Save what a torn or damaged file still holds. SOURCE is never changed."""
    with terminal.progress_bar():
        files = arguments.source_of(source), arguments.target_of(target)
        saved = twodelta.repair(*files, overwrite=force, **options)
    for problem in saved.problems:
        terminal.say(problem)
    assets = f", with {', '.join(saved.assets)}," if saved.assets else ""
    terminal.say(f"saved {saved.n_samples:,} samples{assets} in {target}.")
    if saved.suspect:
        terminal.say("warning: the damage may lie among the saved plans, so some may be wrong.")
