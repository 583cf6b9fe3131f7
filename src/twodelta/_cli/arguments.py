"""The arguments and options that several commands take, and how each is read."""

import contextlib
import functools
import glob
import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import PurePath
from typing import Any, TypeVar

import click
import numpy as np
from click.core import ParameterSource
from numpy.typing import NDArray

from twodelta._ensemble.dropping import DROPPABLE
from twodelta._ensemble.references import Reference
from twodelta._formats.options import ReadOptions
from twodelta._formats.table import readable
from twodelta._io import PathOrFile
from twodelta._matching.nodes import NODE_ORDERS
from twodelta._runtime.extras import needing

_Command = TypeVar("_Command", bound=Callable[..., Any])

_SHELL_EXPANDS_WILDCARDS = sys.platform != "win32"
_MOST_LISTED = 100_000_000


def together(*options: Callable[[Any], Any]) -> Callable[[_Command], _Command]:
    """One decorator for several, which --help lists in this order."""

    def decorate(command: _Command) -> _Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def parsed_by(parse: Callable[[Any], object]) -> Callable[..., object]:
    """A parameter's callback. One that is left out stays None."""
    return lambda _context, _parameter, given: None if given is None else parse(given)


def by_name(what: str, pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    named = {}
    for name, value in pairs:
        if name in named:
            raise click.UsageError(f"Two {what} are called {name!r}.")
        named[name] = value
    return named


def among(options: Mapping[str, Any], *names: str) -> dict[str, Any]:
    """Those of these that have a value, to pass on to a call."""
    return {name: options[name] for name in names if options[name] is not None}


def refuse_given(names: Collection[str], what: str) -> None:
    """None of these options of the present command may be on the command line."""
    context = click.get_current_context()
    for option in context.command.params:
        name = option.name or ""
        if name in names and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[-1]} does not apply to {what}.")


# Files


def _files_matching(pattern: str) -> list[str]:
    """In the order of their names. A Windows shell leaves wildcards to the command.

    Only * and ? are wildcards. No name on Windows has those, whereas many have brackets.
    """
    _, path = os.path.splitdrive(pattern)  # the drive of a long path has a question mark
    if _SHELL_EXPANDS_WILDCARDS or ("*" not in path and "?" not in path):
        return [pattern]
    matches = glob.glob(pattern.replace("[", "[[]"))
    if not matches:
        raise click.ClickException(f"No file matches {pattern}.")
    return sorted(matches, key=str.lower)


@parsed_by
def files_to_read(patterns: tuple[str, ...]) -> list[str]:
    if patterns.count("-") > 1:
        raise click.UsageError("Standard input can be only one of the sources.")
    return [path for pattern in patterns for path in _files_matching(pattern)]


@parsed_by
def file_to_read(pattern: str) -> str:
    matches = _files_matching(pattern)
    if len(matches) > 1:
        raise click.BadParameter(f"{pattern} matches {len(matches):,} files. Give one.")
    return matches[0]


def source_of(argument: str) -> PathOrFile:
    return sys.stdin.buffer if argument == "-" else argument


def target_of(argument: str) -> PathOrFile:
    return sys.stdout.buffer if argument == "-" else argument


# Samples


def parse_selection(text: str) -> int | slice | NDArray[np.int64]:
    """An index, a slice as Python writes it, or a list of both. Raises click.BadParameter."""
    if "," not in text:
        return _parse_index_or_slice(text)
    if re.search(r",0[0-9]", text):  # as in 10,000
        raise click.BadParameter(f"Commas separate samples, so write {text!r} without them.")
    ranges = []
    for part in map(_parse_index_or_slice, text.removesuffix(",").split(",")):
        if isinstance(part, int):
            ranges.append(range(part, part + 1))
        elif part.stop is None or min(part.start or 0, part.stop) < 0:
            raise click.BadParameter(
                f"In a list such as {text!r:.60}, give each slice a START and a STOP from 0."
            )
        else:
            ranges.append(range(part.start or 0, part.stop, part.step or 1))
    if (
        any(max(abs(each.start), abs(each.stop)) > _MOST_LISTED**2 for each in ranges)
        or sum(map(len, ranges)) > _MOST_LISTED
    ):
        raise click.BadParameter(f"A list has at most {_MOST_LISTED:,} samples.")
    return np.concatenate([np.arange(each.start, each.stop, each.step) for each in ranges])


def _parse_index_or_slice(text: str) -> int | slice:
    with contextlib.suppress(ValueError):
        parts = [int(part) if part.strip() else None for part in text.split(":")]
        if len(parts) == 1 and parts[0] is not None:
            return parts[0]
        if len(parts) == 2 or (len(parts) == 3 and parts[2] != 0):
            return slice(*parts)
    raise click.BadParameter(f"{text!r} is neither an index nor START:STOP:STEP.")


# Options

sources_argument = click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, callback=files_to_read
)
force_option = click.option("-f", "--force", is_flag=True, help="Replace an existing target.")
sample_option = click.option(
    "--sample", type=int, metavar="N", help="The plan to map, from 0 or as in -1. Default: 0."
)

matching_options = together(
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

drop_option = click.option(
    "--drop",
    metavar="WHAT",
    multiple=True,
    callback=parsed_by(lambda texts: ",".join(texts).split(",") if texts else None),
    help=f"Leave these out, as a target with no place for them requires: {','.join(DROPPABLE)}.",
)
recover_option = click.option(
    "--recover",
    is_flag=True,
    help="Read the whole plans of a torn file, or plans that are in doubt.",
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
reading_options = together(
    click.option(
        "--format",
        type=click.Choice(list(readable()), case_sensitive=False),
        metavar="FORMAT",
        help=f"The source's, where its content does not tell: {', '.join(readable())}.",
    ),
    click.option(
        "--graph", metavar="FILE", help="The dual graph: JSON, shapes, an R map, a .bendl or .tda."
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
    recover_option,
)

shapes_options = together(
    click.option(
        "--shapes",
        metavar="FILE",
        help="A shapefile or its .zip, GeoPackage, GeoJSON, GeoParquet, Feather.",
    ),
    click.option(
        "--crs", metavar="CRS", help="The projection to use, such as EPSG:5070; or their own."
    ),
)

thinning_options = together(
    click.option("--burn-in", type=int, metavar="N", help="Samples to drop from each run's start."),
    click.option("--thin", type=int, metavar="N", help="Keep every Nth of the rest of each run."),
)

select_option = click.option(
    "--select",
    metavar="SAMPLES",
    callback=parsed_by(parse_selection),
    help="A list such as 3,7,20:30; or, of one run, a slice such as 1000::10.",
)
weights_option = click.option(
    "--weights/--no-weights", default=True, help="Use those stored, as by default."
)
workers_option = click.option(
    "--workers", type=int, default=1, metavar="N", help="Threads to work with."
)
worker_options = together(
    workers_option,
    click.option("--scheduler", metavar="ADDRESS", help="Of a Dask cluster to work on."),
)

reference_options = together(
    click.option(
        "-r",
        "--reference",
        "references",
        metavar="[NAME=]PLAN",
        multiple=True,
        help="A plan to compare: a column of the graph, or a file such as an assignment CSV.",
    ),
    click.option(
        "--reference-order",
        metavar="[NAME=]ORDER",
        multiple=True,
        help="Its --node-order, where that is not the sources'.",
    ),
)
scored_reference_options = together(
    reference_options,
    click.option(
        "--reference-graph",
        "reference_graphs",
        metavar="[NAME=]FILE",
        multiple=True,
        help="The graph to score a reference on, such as that of blocks. With no NAME, for all.",
    ),
    click.option("--reference-shapes", metavar="[NAME=]FILE", multiple=True, help="Its shapes."),
    click.option("--no-references", is_flag=True, help="Leave out those that the sources store."),
)


def reading_of(options: Mapping[str, Any]) -> ReadOptions:
    given: list[Any] = [options.get(name) for name in READING]
    return ReadOptions.parse(*given, crs=options.get("crs"))


def client_at(scheduler: str | None, sources: Collection[str]) -> AbstractContextManager[Any]:
    """The Dask client of --scheduler, or None."""
    if scheduler is None:
        return contextlib.nullcontext()
    if "-" in sources:
        raise click.UsageError("A cluster's workers cannot read standard input.")
    with needing("dask", "--scheduler"):
        from distributed import Client

    try:
        client: AbstractContextManager[Any] = Client(scheduler)
    except ValueError as error:
        raise click.UsageError(f"{scheduler!r} is no scheduler's address: {error}.") from None
    return client


def scored_references(options: Mapping[str, Any]) -> dict[str, object]:
    """From the values of `scored_reference_options`."""
    return parse_references(
        options["references"],
        order=options["reference_order"],
        graph=options["reference_graphs"],
        shapes=options["reference_shapes"],
    )


def parse_references(texts: Iterable[str], **flags: Sequence[str]) -> dict[str, object]:
    """`flags` has the values of --reference-order and its like, by their last word."""
    plans = by_name("references", map(_parse_reference, texts))
    order, graph, shapes = (
        _for_each(plans, flags.get(word, ()), f"--reference-{word}")
        for word in ("order", "graph", "shapes")
    )
    stated = {
        name: Reference(
            plans[name], graph=graph.get(name), shapes=shapes.get(name), node_order=order.get(name)
        )
        for name in order | graph | shapes
    }
    return plans | stated


def _for_each(plans: dict[str, str], texts: Sequence[str], flag: str) -> dict[str, str]:
    """By the name of a reference. A value that is given no name is for all the others."""
    pairs = (text.partition("=")[::2] if "=" in text else ("", text) for text in texts)
    values = by_name(f"values of {flag}", pairs)
    if values and (not plans or values.keys() - plans.keys() - {""}):
        raise click.UsageError(f"{flag} is for a plan that is given with -r. There are {[*plans]}.")
    for_all = dict.fromkeys(plans, values.pop("")) if "" in values else {}
    return for_all | values


def _parse_reference(text: str) -> tuple[str, str]:
    name, has_name, plan = text.partition("=")
    return (name, plan) if has_name else (PurePath(text).stem, text)


def parse_fill(text: str) -> tuple[str, object]:
    column, has_value, value = text.rpartition("=")
    if not has_value:
        raise click.UsageError(f"Write --fill {text!r} as COLUMN=VALUE.")
    if not re.fullmatch("0[0-9]+", value):  # which is a code, such as a county's
        for number in int, float:
            with contextlib.suppress(ValueError):
                return column, number(value)
    return column, value or None


fill_option = click.option(
    "--fill",
    metavar="COLUMN=VALUE",
    multiple=True,
    callback=parsed_by(lambda texts: by_name("fills", map(parse_fill, texts))),
    help="To score nodes or edges without one.",
)
where_option = functools.partial(
    click.option,
    "--where",
    metavar="'SCORE<NUMBER'",
    multiple=True,
    help="Keep the samples for which this is so, as in 'cut-edges<=600'. Repeat it for more.",
)
