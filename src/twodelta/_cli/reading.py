"""The options of every command that reads plans in any format."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import click

from twodelta._cli import terminal
from twodelta._formats import table
from twodelta._formats.options import ReadOptions
from twodelta._matching.nodes import NODE_ORDERS

matching_options = terminal.together(
    click.option(
        "--node-order",
        type=click.Choice(NODE_ORDERS, case_sensitive=False),
        help="Whether the source has the graph's nodes in file order or by sorted id.",
    ),
    click.option(
        "--key",
        metavar="COLUMN",
        multiple=True,
        help="The graph's column that holds the source's ids; repeat it for an Atlas's levels.",
    ),
)

READING = (
    "format",
    "graph",
    "node_order",
    "key",
    "id_column",
    "district_column",
    "unassigned",
    "recover",
)
reading_options = terminal.together(
    click.option(
        "--format",
        type=click.Choice(list(table.readable()), case_sensitive=False),
        metavar="FORMAT",
        help=f"The source's, where its content does not tell: {', '.join(table.readable())}.",
    ),
    click.option(
        "--graph", metavar="FILE", help="The dual graph: JSON, an R map, a .bendl or .tda."
    ),
    matching_options,
    click.option("--id-column", metavar="HEADING", help="A table's column of ids, if in doubt."),
    click.option(
        "--district-column", metavar="HEADING", help="A table's column of districts, if in doubt."
    ),
    click.option(
        "--unassigned",
        type=click.IntRange(0, 65535),
        metavar="LABEL",
        help="The label that means no district, for nodes that the source leaves without one.",
    ),
    click.option("--recover", is_flag=True, help="Read the whole plans of a torn file."),
)

shapes_options = terminal.together(
    click.option(
        "--shapes", metavar="FILE", help="A shapefile or its .zip, GeoPackage, GeoJSON, GeoParquet."
    ),
    click.option(
        "--crs", metavar="CRS", help="The projection to use, such as EPSG:5070; or their own."
    ),
)

thinning_options = terminal.together(
    click.option("--burn-in", type=int, metavar="N", help="Samples to drop from each run's start."),
    click.option("--thin", type=int, metavar="N", help="Keep every Nth of the rest of each run."),
)

reference_option = click.option(
    "-r",
    "--reference",
    "references",
    metavar="[NAME=]PLAN",
    multiple=True,
    help="A plan to compare: a column of the graph, or a file such as an assignment CSV.",
)


def reading_of(options: Mapping[str, Any]) -> ReadOptions:
    given: list[Any] = [options.get(name) for name in READING]
    return ReadOptions.parse(*given)


def parse_references(texts: Iterable[str]) -> dict[str, str]:
    return by_name("references", map(_parse_reference, texts))


def _parse_reference(text: str) -> tuple[str, str]:
    name, has_name, plan = text.partition("=")
    return (name, plan) if has_name else (PurePath(text).stem, text)


def by_name(what: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    named = {}
    for name, value in pairs:
        if name in named:
            raise click.UsageError(f"Two {what} are called {name!r}.")
        named[name] = value
    return named
