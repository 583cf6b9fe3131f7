"""The count-distinct and co-occurrence commands, which count over a whole ensemble."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import IO, Any

import click
import numpy as np
from numpy.typing import NDArray

from twodelta import scores
from twodelta._cli import arguments, terminal
from twodelta._ensemble.door import open_runs
from twodelta._formats.options import ReadOptions
from twodelta._graph.dual import DualGraph, as_array
from twodelta._graph.ids import as_text
from twodelta._io.csv_text import csv_headings, csv_lines
from twodelta._io.replace import write_whole
from twodelta._runtime.warn import held_back
from twodelta.scores._results.replacing import refuse_inputs

_Columns = Sequence[tuple[str, NDArray[Any]]]

_counting_options = arguments.together(
    arguments.thinning_options,
    arguments.select_option,
    arguments.worker_options,
    arguments.reading_options,
    click.option("-o", "--output", metavar="FILE", help="A .csv."),
    arguments.force_option,
)


@contextlib.contextmanager
def _call(
    sources: Sequence[str], scheduler: str | None, options: Mapping[str, Any]
) -> Iterator[dict[str, Any]]:
    """The arguments that the library takes for these."""
    with arguments.client_at(scheduler, sources) as client, terminal.progress_bar():
        yield {"source": list(map(arguments.source_of, sources)), "client": client, **options}


def _write_csv(
    output: str, compute: Callable[[], _Columns], inputs: Sequence[str | None], force: bool
) -> None:
    """The target is checked before anything is computed."""
    if output != "-":
        refuse_inputs(output, [each and arguments.source_of(each) for each in inputs])
        if PurePath(output).suffix.lower() != ".csv":
            raise click.UsageError(f"The output is CSV, and {output} does not end in .csv.")

    def write(file: IO[bytes]) -> None:
        names, columns = zip(*compute(), strict=True)
        file.write(csv_headings(names))
        for lines in csv_lines(columns):
            file.write(lines)

    write_whole(arguments.target_of(output), write, overwrite=force)


@click.command()
@arguments.sources_argument
@_counting_options
def count_distinct(
    sources: list[str], scheduler: str | None, output: str | None, force: bool, **options: Any
) -> None:
    """Count the samples, and the different plans and districts among them.

    Labels play no part: two districts are the same if they have the same nodes.
    """

    def counts() -> dict[str, int]:
        with _call(sources, scheduler, options) as given:
            return dataclasses.asdict(scores.count_distinct(**given))

    def columns() -> _Columns:
        return [(name, np.array([count])) for name, count in counts().items()]

    if output is None:
        for name, count in counts().items():
            click.echo(f"{name + ':':<11}{count}")
    else:
        _write_csv(output, columns, [*sources, options["graph"]], force)


@click.command()
@arguments.sources_argument
@click.option(
    "-n",
    "--node",
    "nodes",
    metavar="ID",
    multiple=True,
    required=True,
    help="Gets a column; repeat it for more. Without a graph, a position from 0.",
)
@arguments.weights_option
@_counting_options
def co_occurrence(
    sources: list[str],
    nodes: tuple[str, ...],
    scheduler: str | None,
    output: str | None,
    force: bool,
    **options: Any,
) -> None:
    """Give the share of samples in which each node shares a district with the chosen ones.

    The result is CSV, with a row for every node.
    """

    def columns() -> _Columns:
        reading = arguments.reading_of(options)
        graph = reading.graph or _graph_of(sources, reading)
        chosen = [int(node) if graph is None and node.isdecimal() else node for node in nodes]
        with _call(sources, scheduler, options | {"graph": reading.graph}) as given:
            shares = scores.co_occurrence(nodes=chosen, **given)
        keys = ("node", np.arange(shares.shape[1])) if graph is None else _ids(graph, reading)
        return [keys, *zip(nodes, shares, strict=True)]

    _write_csv(output or "-", columns, [*sources, options["graph"]], force)


def _graph_of(sources: Sequence[str], reading: ReadOptions) -> DualGraph | None:
    """Or just their ids, as one."""
    if any(each == "-" or (os.path.exists(each) and not os.path.isfile(each)) for each in sources):
        raise click.UsageError(
            "A source is read first for its nodes' ids, so with no --graph it cannot be a pipe."
        )
    with held_back(), open_runs(list(sources), reading) as runs:
        return reading.beside(runs.header).graph


def _ids(graph: DualGraph, reading: ReadOptions) -> tuple[str, NDArray[Any]]:
    """With their heading. Nodes that were numbered anew go by the key, as the chosen ones do."""
    heading = "id" if graph.renumbering is None else reading.key[0]
    ids = list(graph.ids) if heading == "id" else graph.values(heading)
    found = as_array(ids)
    return heading, found if found.dtype.kind == "i" else np.array(list(map(as_text, ids)))
