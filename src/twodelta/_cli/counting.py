"""The count-distinct and co-occurrence commands, which count over a whole ensemble."""

import dataclasses
from collections.abc import Callable, Sequence
from pathlib import PurePath
from typing import IO, Any

import click
import numpy as np
from numpy.typing import NDArray

from twodelta import scores
from twodelta._cli import arguments
from twodelta._cli.scoring import CHOOSING, client_for
from twodelta._io.csv_text import csv_headings, csv_lines
from twodelta._io.inputs import refuse_inputs
from twodelta._io.replace import write_whole
from twodelta.scores._execution.chosen import Choice
from twodelta.scores._execution.co_occurrence import co_occurrence_table

_Columns = Sequence[tuple[str, NDArray[Any]]]

_counting_options = arguments.together(
    arguments.thinning_options,
    arguments.select_option,
    arguments.worker_options,
    arguments.reading_options,
    click.option("-o", "--output", metavar="FILE", help="A .csv."),
    arguments.force_option,
)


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
        files = list(map(arguments.source_of, sources))
        with client_for(scheduler, sources) as client:
            return dataclasses.asdict(scores.count_distinct(files, client=client, **options))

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
        files, reading = list(map(arguments.source_of, sources)), arguments.reading_of(options)
        with client_for(scheduler, sources) as client:
            choice = Choice.parse(**arguments.among(options, *CHOOSING), client=client)
            return co_occurrence_table(files, nodes, choice, reading)

    _write_csv(output or "-", columns, [*sources, options["graph"]], force)
