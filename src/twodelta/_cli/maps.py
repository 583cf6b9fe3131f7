"""The maps of the plot command."""

from typing import Any

import click

from twodelta._cli import arguments
from twodelta._cli.score import CHOOSING
from twodelta._ensemble.on_map import plan_on_map
from twodelta.scores import co_occurrence, count_moves

ONLY_FOR_MAPS = "sample", "has_labels", "counties", "shade", "cmap", "vmin", "vmax"
_OF_EVERY_MAP = *arguments.READING, "counties", "crs", "title", "size", "dpi"
_OF_SCALES = "cmap", "vmin", "vmax"

map_options = arguments.together(
    arguments.sample_option,
    click.option("--labels", "has_labels", is_flag=True, help="Name each district on a map."),
    click.option("--counties", metavar="COLUMN", help="Draw lines between these regions."),
    click.option(
        "--shade",
        metavar="COLUMN|moves|with:ID",
        help="Shade a map's nodes by a column, their moves, or their share of samples with a node.",
    ),
    click.option("--cmap", metavar="NAME", help="A matplotlib colour map for --shade."),
    click.option("--vmin", type=float, metavar="N", help="The value at its low end."),
    click.option("--vmax", type=float, metavar="N", help="The value at its high end."),
)


def draw_map(ax: Any, options: dict[str, Any]) -> None:
    from twodelta import plots

    shade = options["shade"]
    suitable = {*_OF_EVERY_MAP, "sources", "references", "sample", "shapes", "labels"}
    suitable |= {"has_labels", "colors"} if shade is None else {"shade", *_OF_SCALES}
    if shade is not None and shade.startswith("with:"):
        suitable |= {*CHOOSING}
    kind = "a map of a plan" if shade is None else "a shaded map"
    arguments.refuse_given(options.keys() - suitable, kind)
    if len(options["sources"]) > 1 or len(options["references"]) > 1:
        raise click.UsageError("A map shows one source, and one sample or reference of it.")
    [source], reference = options["sources"], next(iter(options["references"]), None)
    if shade is not None:
        _draw_shaded(ax, source, reference, options)
        return
    plots.plan_map(
        arguments.source_of(source),
        ax=ax,
        reference=reference,
        labels=options["labels"] or options["has_labels"],
        **arguments.among(options, *_OF_EVERY_MAP, "shapes", "sample", "colors"),
    )


def _draw_shaded(ax: Any, source: str, reference: str | None, options: dict[str, Any]) -> None:
    from twodelta import plots

    shade, sample = options["shade"], options["sample"]
    if source == "-":
        raise click.UsageError("--shade reads the source twice, so not a pipe.")
    if options["labels"].keys() - {shade}:
        raise click.UsageError(f"Name a shaded map's colour bar as in --label '{shade}=TEXT'.")
    shapes, reading = options["shapes"], arguments.among(options, *arguments.READING)
    mapped = plan_on_map(
        source, shapes, arguments.reading_of(options), options["crs"], sample, reference
    )
    values, label = shade, shade
    if not mapped.map.has_column(shade):
        if shade == "moves":
            values, label = count_moves(source, **reading), "Moves"
        elif shade.startswith("with:"):
            node = shade.removeprefix("with:")
            values = co_occurrence(source, [node], **arguments.among(options, *CHOOSING), **reading)
            label = f"Share of samples with {node}"
    plots.node_map(
        values,
        mapped.map,
        ax=ax,
        plan=None if sample is None and reference is None else mapped,
        label=options["labels"].get(shade, label),
        **arguments.among(options, *_OF_EVERY_MAP, *_OF_SCALES),
    )
