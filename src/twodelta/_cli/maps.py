"""The commands that take one plan and its shapes: districts, and the map kind of plot."""

from collections.abc import Mapping
from typing import IO, Any

import click

from twodelta import scores
from twodelta._cli import terminal, wildcards
from twodelta._cli.reading import READING, by_name, reading_of, reading_options, shapes_options
from twodelta._cli.score_options import refuse_overwriting
from twodelta._cli.score_syntax import EPILOG, fill_option, parse_fills, parse_score
from twodelta._io.replace import write_whole

sample_option = click.option(
    "--sample", type=int, metavar="N", help="The plan to map, from 0 or as in -1. Default: 0."
)

map_options = terminal.together(
    sample_option,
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

ONLY_FOR_MAPS = "sample", "has_labels", "counties", "shade", "cmap", "vmin", "vmax"
_OF_EVERY_MAP = {"kind", "sources", "output", "force", "references", "sample", "counties"}
_OF_EVERY_MAP |= {"shapes", "crs", "title", "size", "dpi", *READING}
_OF_PLAN_MAPS = {"has_labels", "labels", "colors"}
_OF_NODE_MAPS = {"shade", "labels", "cmap", "vmin", "vmax"}
_OF_CO_OCCURRENCE = {"burn_in", "thin", "select", "weights", "workers"}


@click.command(epilog=EPILOG)
@click.argument("source", callback=wildcards.expand_one)
@click.option("-o", "--output", metavar="FILE", required=True, help="A .geojson, .gpkg, .parquet.")
@sample_option
@click.option("-r", "--reference", metavar="PLAN", help="Or a stored reference, column or file.")
@click.option("-s", "--score", "chosen", metavar="[NAME=]SCORE", multiple=True, help="As below.")
@fill_option
@shapes_options
@reading_options
@terminal.force_option
def districts(
    source: str,
    output: str,
    chosen: tuple[str, ...],
    fill: tuple[str, ...],
    force: bool,
    **options: Any,
) -> None:
    """Write one plan's districts as shapes, each with its scores."""
    from twodelta._shapes.files import form_of, write_shapes

    form, named = form_of(output), by_name("scores", map(parse_score, chosen))
    refuse_overwriting(output, options | {"sources": [source, options["reference"]]})

    def write(file: IO[bytes]) -> None:
        plan = terminal.source_of(source)
        frame = scores.dissolve(plan, scores=named, fill=parse_fills(fill), **options)
        write_shapes(frame, file, form, "districts")

    write_whole(output, write, overwrite=force)


def draw_map(ax: Any, options: Mapping[str, Any]) -> None:
    """With the options of the plot command, its labels and colours parsed."""
    from twodelta import plots

    is_shaded = options["shade"] is not None
    suitable = _OF_EVERY_MAP | (_OF_NODE_MAPS if is_shaded else _OF_PLAN_MAPS)
    if is_shaded and options["shade"].startswith("with:"):
        suitable |= _OF_CO_OCCURRENCE
    for option in terminal.options_given():
        if option.name not in suitable:
            kind = "a shaded map" if is_shaded else "a map of a plan"
            raise click.UsageError(f"{option.opts[-1]} does not apply to {kind}.")
    if len(options["sources"]) > 1 or len(options["references"]) > 1:
        raise click.UsageError("A map shows one source, and one sample or reference of it.")
    [source] = terminal.sources_of(options["sources"])
    passed_on = {name: options[name] for name in (*READING, "counties", "crs", "size", "dpi")}
    passed_on |= {"ax": ax, "title": options["title"]}
    reference = next(iter(options["references"]), None)
    if is_shaded:
        _draw_shaded(options, reference, passed_on)
        return
    labels = options["labels"] or options["has_labels"]
    passed_on |= {"sample": options["sample"], "reference": reference, "colors": options["colors"]}
    plots.plan_map(source, options["shapes"], labels=labels, **passed_on)


def _draw_shaded(
    options: Mapping[str, Any], reference: str | None, passed_on: dict[str, Any]
) -> None:
    from twodelta import plots
    from twodelta._ensemble.on_map import plan_on_map

    [source], shade = options["sources"], options["shade"]
    if source == "-":
        raise click.UsageError("--shade reads the source twice, so not a pipe.")
    reading = {name: options[name] for name in READING}
    mapped = plan_on_map(
        source, options["shapes"], reading_of(options), options["crs"], options["sample"], reference
    )
    values, label = shade, shade
    if not mapped.map.has_column(shade):
        if shade == "moves":
            values, label = scores.count_moves(source, **reading), "Moves"
        elif shade.startswith("with:"):
            node = shade.removeprefix("with:")
            counted = {name: options[name] for name in _OF_CO_OCCURRENCE}
            if counted["select"] is not None:
                counted["select"] = terminal.parse_selection(counted["select"])
            values = scores.co_occurrence(source, [node], **counted, **reading)
            label = f"Share of samples with {node}"
    if options["labels"].keys() - {shade}:
        raise click.UsageError(f"Name a shaded map's colour bar as in --label '{shade}=TEXT'.")
    label = options["labels"].get(shade, label)
    has_outlines = options["sample"] is not None or reference is not None
    scale = {name: options[name] for name in ("cmap", "vmin", "vmax") if options[name] is not None}
    plan = mapped if has_outlines else None
    plots.node_map(values, mapped.map, plan=plan, label=label, **scale, **passed_on)
