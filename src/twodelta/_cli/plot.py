"""The plot command."""

import contextlib
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import IO, Any

import click

from twodelta._cli import arguments, maps
from twodelta._cli.score_syntax import EPILOG
from twodelta._cli.scoring import client_for, refuse_inputs, scoring_options, to_scan
from twodelta._io.replace import write_whole
from twodelta.scores import EnsembleSummary
from twodelta.scores._execution.summarizing import summary_of
from twodelta.scores._results.replacing import require_figure
from twodelta.scores._results.reports import are_saved_tables

_KINDS = "histogram", "boxes", "violins", "trace", "scatter", "seats-votes", "map"
_WITH_PANELS = "histogram", "boxes", "violins"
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
    return arguments.by_name("colors", ((name, color) for name, _, color in pairs))


@click.command(epilog=EPILOG)
@click.argument("kind", type=click.Choice(_KINDS, case_sensitive=False))
@scoring_options
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf.")
@click.option(
    "--overlay/--join",
    default=None,
    help="Each source is an ensemble, or all are one. Default: join runs, overlay saved tables.",
)
@click.option("--title", help="Text to put above the picture.")
@click.option("--xlabel", help="Text along the bottom.")
@click.option("--ylabel", help="Text along the side.")
@click.option(
    "--label",
    "labels",
    metavar="NAME=TEXT",
    multiple=True,
    help="Of an ensemble, reference or party.",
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
@maps.map_options
@arguments.force_option
def plot(kind: str, output: str, overlay: bool | None, force: bool, **options: Any) -> None:
    """Draw a score of some runs, or of saved .parquet tables, with the reference plans marked.

    A histogram or a trace takes a score of the whole plan, and boxes take one of each district.
    Violins take either, a scatter takes two, and seats-votes takes a vote-share. The score's NAME
    labels its axis, and a source's file name, less its suffix, is the name of an ensemble. A
    histogram, boxes or violins draw a panel for each -s.

    A map shows one --sample, or the reference that -r names. A score of districts shades it.
    """
    from twodelta.plots._figures import format_of, new_axes, write_figure

    options["labels"] = arguments.by_name("labels", map(_parse_label, options["labels"]))
    options["colors"] = _parse_colors(options["colors"])
    form, dpi = format_of(output), options["dpi"]
    refuse_inputs(output, options)
    if are_saved_tables(options["sources"]):  # whose own inputs are no longer known
        require_figure(output)

    def draw(file: IO[bytes]) -> None:
        ax = new_axes()
        if kind == "map":
            maps.draw_map(ax, options)
        else:
            with client_for(options["scheduler"], options["sources"]) as client:
                _draw_chart(ax, kind, overlay, options, client)
        write_figure(ax, file, form, dpi)

    write_whole(output, draw, overwrite=force)


def _draw_chart(
    ax: Any, kind: str, overlay: bool | None, options: dict[str, Any], client: Any
) -> None:
    from twodelta import plots

    function = getattr(plots, kind.replace("-", "_"))
    not_taken = _OF_SOME_KINDS - inspect.signature(function).parameters.keys()
    arguments.refuse_given({*maps.ONLY_FOR_MAPS, *not_taken}, kind)
    style = arguments.among(options, *_OF_EVERY_KIND, *_OF_SOME_KINDS)
    n_scores = 2 if kind == "scatter" else 1
    how_many = f"A {kind} shows two scores." if n_scores == 2 else "A picture shows one score."
    if kind in _WITH_PANELS:
        n_scores, how_many = len(options["chosen"]) or 1, "A panel shows one score."
    if len(options["chosen"]) not in (0, n_scores):
        raise click.UsageError(how_many)
    scoring = {name: options[name] for name in options.keys() - style.keys()}
    tables: dict[str, EnsembleSummary] = {}
    for name, sources in _ensembles(options["sources"], overlay).items():
        with contextlib.ExitStack() as files:
            opened = files.enter_context(to_scan(sources, scoring, client))
            if not tables and len(shown := list(opened.scan.blank.values)) != n_scores:
                raise click.UsageError(f"{how_many} Choose with -s among {shown}.")
            tables[name] = summary_of(opened, files)
    first = next(iter(tables.values()))
    is_named = any(name in style["labels"] or name in style.get("colors", ()) for name in tables)
    for place, name in enumerate(tables, 1):
        if name != PurePath(name).name:  # a figure names no folder
            style["labels"].setdefault(name, f"{PurePath(name).stem} ({place})")
    names = [shown] if kind in _WITH_PANELS else shown
    function(tables if len(tables) > 1 or is_named else first, *names, ax=ax, **style)


def _ensembles(sources: Sequence[str], overlay: bool | None) -> dict[str, Sequence[str]]:
    """The sources of each, by its name."""
    names = [PurePath(source).stem for source in sources]
    if not (are_saved_tables(sources) if overlay is None else overlay):
        return {names[0]: sources}
    if len(set(names)) < len(names):
        names = list(sources)
    return {name: [source] for name, source in zip(names, sources, strict=True)}
