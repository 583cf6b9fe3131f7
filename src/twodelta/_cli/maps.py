"""The maps of the plot command."""

from typing import Any

import click

from twodelta._cli import arguments
from twodelta._cli.score_syntax import parse_score
from twodelta._cli.scoring import CHOOSING
from twodelta._ensemble.on_map import plan_on_map
from twodelta.scores import co_occurrence, count_moves

ONLY_FOR_MAPS = "sample", "has_labels", "counties", "zoom", "shade", "cmap", "vmin", "vmax"
_OF_EVERY_MAP = *arguments.READING, "counties", "zoom", "crs", "title", "size", "dpi"
_OF_SCALES = "cmap", "vmin", "vmax"


def _parse_zoom(text: str) -> object:
    column, has_column, regions = text.partition("=")
    if has_column:
        return {column: regions.split("/")}
    if "," not in text:
        return text
    try:
        west, south, east, north = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter(f"write the box {text!r} as WEST,SOUTH,EAST,NORTH.") from None
    return west, south, east, north


map_options = arguments.together(
    arguments.sample_option,
    click.option("--labels", "has_labels", is_flag=True, help="Name each district on a map."),
    click.option("--counties", metavar="COLUMN", help="Draw lines between these regions."),
    click.option(
        "--zoom",
        metavar="DISTRICT|COLUMN=REGION|W,S,E,N",
        callback=arguments.parsed_by(_parse_zoom),
        help="The part of a map to show. A box is in the shapes' own coordinates.",
    ),
    click.option(
        "--shade",
        metavar="COLUMN|moves|with:ID",
        help="Shade a map's nodes by a column, their moves, or their share of samples with a node.",
    ),
    click.option("--cmap", metavar="NAME", help="A matplotlib colour map for a shaded map."),
    click.option("--vmin", type=float, metavar="N", help="The value at its low end."),
    click.option("--vmax", type=float, metavar="N", help="The value at its high end."),
)


def draw_map(ax: Any, options: dict[str, Any]) -> None:
    from twodelta import plots

    shade = options["shade"]
    suitable = {*_OF_EVERY_MAP, "sources", "references", "sample", "shapes", "labels"}
    if shade is not None:
        kind = "a shaded map"
        suitable |= {"shade", *_OF_SCALES, *(CHOOSING if shade.startswith("with:") else ())}
    elif options["chosen"]:
        kind = "a map of a score"
        suitable |= {"has_labels", "chosen", "fill", *_OF_SCALES}
    else:
        kind = "a map of a plan"
        suitable |= {"has_labels", "colors"}
    arguments.refuse_given(options.keys() - suitable, kind)
    if len(options["sources"]) > 1 or len(options["references"]) > 1:
        raise click.UsageError("A map shows one source, and one sample or reference of it.")
    [source], reference = options["sources"], next(iter(options["references"]), None)
    if shade is not None:
        _draw_shaded(ax, source, reference, options)
        return
    shading, texts = _shading_by_score(options)
    plots.plan_map(
        arguments.source_of(source),
        ax=ax,
        reference=reference,
        labels=texts or options["has_labels"],
        **arguments.among(options, *_OF_EVERY_MAP, "shapes", "sample", "colors"),
        **shading,
    )


def _shading_by_score(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """Also those texts of --label that do not rename the score's columns."""
    texts = dict(options["labels"])
    if not options["chosen"]:
        return {}, texts
    text, *others = options["chosen"]
    if others:
        raise click.UsageError("A map shows one score.")
    name, score = parse_score(text)
    is_named = "=" in text.partition(":")[0]
    names = {key: texts.pop(key) for key in list(texts) if key in vars(score).values()}
    if is_named and names:
        raise click.UsageError("Name a map's score, or its columns with --label, but not both.")
    scale = arguments.among(options, "fill", *_OF_SCALES)
    return {"score": score, "label": name if is_named else names, **scale}, texts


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
