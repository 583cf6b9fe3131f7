"""The plot command."""

import inspect
import re
from collections.abc import Callable
from pathlib import PurePath
from typing import IO, Any

import click

from twodelta._cli import terminal
from twodelta._cli.maps import ONLY_FOR_MAPS, draw_map, map_options
from twodelta._cli.reading import by_name
from twodelta._cli.score_options import (
    are_saved_tables,
    refuse_overwriting,
    request_of,
    saved_table,
    scoring_options,
)
from twodelta._cli.score_syntax import EPILOG
from twodelta._io.replace import write_whole
from twodelta.scores import Table

_KINDS = "histogram", "boxes", "violins", "trace", "scatter", "seats-votes", "map"
_OF_EVERY_KIND = "title", "xlabel", "ylabel", "labels", "colors", "size", "dpi"
_OF_SOME_KINDS = "bins", "ranks", "by_rank", "names", "band", "votes"


def _pair_of(number: type, example: str) -> Callable[[str], tuple[Any, Any]]:
    def parse(text: str) -> tuple[Any, Any]:
        try:
            first, second = map(number, re.split("[-xX,:]", text))
        except ValueError:
            raise click.BadParameter(f"write {text!r} as in {example}.") from None
        return first, second

    return parse


@click.command(epilog=EPILOG)
@click.argument("kind", type=click.Choice(_KINDS, case_sensitive=False))
@scoring_options
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf.")
@click.option("--overlay", is_flag=True, help="Each source is an ensemble, as each saved table is.")
@click.option("--title", help="Text to put above the picture.")
@click.option("--xlabel", help="Text along the bottom.")
@click.option("--ylabel", help="Text along the side.")
@click.option(
    "--label", "labels", metavar="NAME=TEXT", multiple=True, help="Of an ensemble or a reference."
)
@click.option("--color", "colors", metavar="[NAME=]COLOR", multiple=True, help="Likewise.")
@click.option("--size", type=_pair_of(float, "8x4.5"), metavar="WxH", help="In inches.")
@click.option("--dpi", type=float, metavar="N", help="Dots to the inch. Default: 150.")
@click.option("--bins", type=click.IntRange(1, 10_000), metavar="N", help="Of a histogram.")
@click.option(
    "--ranks", type=_pair_of(int, "41-70"), metavar="FIRST-LAST", help="Of boxes or violins."
)
@click.option("--by-rank/--by-label", default=None, help="What each box or violin is for.")
@click.option("--names", is_flag=True, default=None, help="Show the districts' names.")
@click.option("--band", type=float, metavar="SHARE", help="Of seats-votes. Default: 0.9.")
@click.option("--votes", type=_pair_of(float, "0.4-0.6"), metavar="FROM-TO", help="Of seats-votes.")
@map_options
@terminal.force_option
def plot(kind: str, output: str, overlay: bool, force: bool, **options: Any) -> None:
    """Draw a score of some runs, or of saved .parquet tables, with the reference plans marked.

    A histogram or a trace takes a score of the whole plan, and boxes take one of each district.
    Violins take either, a scatter takes two, and seats-votes takes a vote-share. The score's NAME
    labels its axis, and a source's file name, less its suffix, is the name of an ensemble.

    A map takes no score. It shows one --sample, or the reference that -r names.
    """
    from twodelta.plots._figures import format_of, new_axes, write_figure

    options["labels"] = by_name("labels", map(_parse_label, options["labels"]))
    options["colors"] = _parse_colors(options["colors"])
    form, dpi = format_of(output), options["dpi"]
    refuse_overwriting(output, options)

    def draw(file: IO[bytes]) -> None:
        ax = new_axes()
        if kind == "map":
            draw_map(ax, options)
        else:
            _draw_chart(ax, kind, overlay, options)
        write_figure(ax, file, form, dpi)

    write_whole(output, draw, overwrite=force)


def _draw_chart(ax: Any, kind: str, overlay: bool, options: dict[str, Any]) -> None:
    from twodelta import plots

    for option in terminal.options_given():
        if option.name in ONLY_FOR_MAPS:
            raise click.UsageError(f"{option.opts[-1]} does not apply to {kind}.")
    options = {name: value for name, value in options.items() if name not in ONLY_FOR_MAPS}
    function, n_scores = getattr(plots, kind.replace("-", "_")), 2 if kind == "scatter" else 1
    style = {name: options.pop(name) for name in _OF_EVERY_KIND}
    for name in _OF_SOME_KINDS:
        if (value := options.pop(name)) is not None:
            if name not in inspect.signature(function).parameters:
                raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {kind}.")
            style[name] = value
    how_many = f"A {kind} shows two scores." if n_scores == 2 else "A picture shows one score."
    if len(options["chosen"]) not in (0, n_scores):
        raise click.UsageError(how_many)
    tables = _tables(options, overlay)
    first = next(iter(tables.values()))
    if len(first) != n_scores:
        raise click.UsageError(f"{how_many} Choose with -s among {list(first)}.")
    is_named = any(name in style["labels"] or name in (style["colors"] or ()) for name in tables)
    function(tables if len(tables) > 1 or is_named else first, *first, ax=ax, **style)


def _tables(options: dict[str, Any], overlay: bool) -> dict[str, Table]:
    sources = options["sources"]
    names = [PurePath(source).stem for source in sources]
    if len(set(names)) < len(names):
        names = list(sources)
    if are_saved_tables(sources):
        return {name: saved_table(path, options) for name, path in zip(names, sources, strict=True)}
    terminal.sources_of(sources)  # which refuses standard input twice
    groups = [(source,) for source in sources] if overlay else [sources]
    tables = {}
    for name, group in zip(names, groups, strict=False):
        with request_of(**{**options, "sources": group}) as request:
            tables[name] = request.table()
    return tables


def _parse_label(text: str) -> tuple[str, str]:
    name, has_text, label = text.partition("=")
    if not has_text:
        raise click.UsageError(f"Write --label {text!r} as NAME=TEXT.")
    return name, label


def _parse_colors(texts: tuple[str, ...]) -> object:
    if not any("=" in text for text in texts):
        return list(texts) or None
    # A colour without a name is that of a lone ensemble, whose name is empty.
    pairs = (text.rpartition("=") for text in texts)
    return by_name("colors", ((name, color) for name, _, color in pairs))
