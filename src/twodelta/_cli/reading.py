"""The options of every command that reads plans in any format."""

import click

from twodelta._cli import terminal
from twodelta._formats import table
from twodelta._formats.options import NODE_ORDERS

# Those of `ReadingOptions`, which a command can pass on as they come.
reading_options = terminal.together(
    click.option(
        "--format",
        type=click.Choice(list(table.readable()), case_sensitive=False),
        metavar="FORMAT",
        help=f"The source's, where its content does not tell: {', '.join(table.readable())}.",
    ),
    click.option("--graph", metavar="FILE", help="The dual graph: NetworkX JSON, or a bundle."),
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
    click.option(
        "--unassigned",
        type=click.IntRange(0, 65535),
        metavar="LABEL",
        help="The label for nodes that the source leaves without a district.",
    ),
    click.option("--recover", is_flag=True, help="Read the whole plans of a torn file."),
)
