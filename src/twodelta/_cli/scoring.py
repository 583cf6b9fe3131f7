"""The options that the commands score and plot share, and the scan that they ask for."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import click

from twodelta._cli import arguments, terminal
from twodelta._cli.score_syntax import parse_conditions, parse_score_or_column
from twodelta._io import inputs
from twodelta.scores import CoreRetention
from twodelta.scores._execution.chosen import Choice
from twodelta.scores._execution.job import Scoring
from twodelta.scores._execution.summarizing import OpenScan, plans_to_scan, tables_to_scan
from twodelta.scores._results import reports

CHOOSING = "burn_in", "thin", "select", "weights", "workers"
# The other options are about plans, which a saved table has left behind.
_FOR_SAVED_TABLES = {"sources", "chosen", "where", "no_references", "scheduler"}
_FOR_SAVED_TABLES |= {"weights", "burn_in", "thin"}


def _parse_districts(text: str) -> list[int]:
    labels: list[int] = []
    for part in text.replace(",", " ").split():
        span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", part)
        if not span or int(span[1]) > int(span[2] or span[1]):
            raise click.UsageError(f"Write --districts {text!r} as labels, such as 1-13 or 0,2,5.")
        labels += range(int(span[1]), int(span[2] or span[1]) + 1)
    return labels


scoring_options = arguments.together(
    arguments.sources_argument,
    click.option(
        "-s",
        "--score",
        "chosen",
        metavar="[NAME=]SCORE",
        multiple=True,
        help="A score listed below, a stored column, or a score's name in a saved table.",
    ),
    arguments.scored_reference_options,
    arguments.weights_option,
    arguments.fill_option,
    click.option(
        "--districts",
        metavar="LABELS",
        callback=arguments.parsed_by(_parse_districts),
        help="Such as 1-13. Default: all that occur.",
    ),
    arguments.thinning_options,
    arguments.select_option,
    arguments.where_option(callback=arguments.parsed_by(parse_conditions)),
    arguments.worker_options,
    arguments.shapes_options,
    arguments.reading_options,
)


def refuse_inputs(output: str, options: Mapping[str, Any]) -> None:
    """Whatever --force says. The options are those of score, plot or districts."""
    sources = options.get("sources") or [options["source"]]
    read = [*map(arguments.source_of, sources), *map(options.get, ["reference", "graph", "shapes"])]
    for option in "references", "reference_graphs", "reference_shapes":
        for text in options.get(option, ()):
            read += [text, text.partition("=")[2]]
    if not reports.are_saved_tables(sources):
        named = dict(map(parse_score_or_column, options["chosen"]))
        hidden = options["where"].beyond(named) if "where" in options else {}
        wanted = [*named.values(), *(each.score for each in hidden.values())]
        read += [each.reference for each in wanted if isinstance(each, CoreRetention)]
    inputs.refuse_inputs(output, read)


@contextlib.contextmanager
def client_for(scheduler: str | None, sources: Sequence[str]) -> Iterator[Any]:
    """That of any scheduler. A progress bar is shown meanwhile."""
    with arguments.client_at(scheduler, sources) as client, terminal.progress_bar():
        yield client


def to_scan(
    sources: Sequence[str], options: Mapping[str, Any], client: Any
) -> contextlib.AbstractContextManager[OpenScan]:
    """Plans or saved tables, with the values of `scoring_options`."""
    choice = Choice.parse(**arguments.among(options, *CHOOSING), client=client)
    if reports.are_saved_tables(sources):
        arguments.refuse_given(
            options.keys() - _FOR_SAVED_TABLES,
            f"{sources[0]}, a table of scores. Score the plans again, or choose rows with --where",
        )
        references = not options["no_references"]
        return tables_to_scan(
            sources, options["chosen"], options["where"], choice, references=references
        )
    if not options["chosen"]:
        raise click.UsageError("Give a score with -s. Only a saved .parquet table needs none.")
    plans = arguments.scored_references(options)
    shown = arguments.by_name("scores", map(parse_score_or_column, options["chosen"]))
    scoring = Scoring.parse(
        {},
        options["districts"],
        plans if plans or options["no_references"] else None,
        options["fill"],
        options["shapes"],
        options["crs"],
    )
    files, reading = list(map(arguments.source_of, sources)), arguments.reading_of(options)
    return plans_to_scan(files, shown, options["where"], scoring, choice, reading)
