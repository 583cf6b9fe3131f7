"""The options of the commands that score, and the job or the table that they ask for."""

import contextlib
import dataclasses
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import click

from twodelta._cli import terminal, wildcards
from twodelta._cli.reading import (
    by_name,
    parse_references,
    reading_of,
    reading_options,
    reference_option,
    shapes_options,
    thinning_options,
)
from twodelta._cli.score_syntax import fill_option, parse_fills, parse_score
from twodelta._cli.where import Conditions, where_option
from twodelta._io import is_same_file
from twodelta._matching.selection import Thinning
from twodelta._runtime.extras import needing
from twodelta.scores import Reference, Table
from twodelta.scores._execution.chosen import Choice
from twodelta.scores._execution.job import Scoring, ScoringJob, scoring_job
from twodelta.scores._execution.score import table_of
from twodelta.scores._results.data import ScoreData
from twodelta.scores._results.table import data_of, references_of
from twodelta.scores._results.table_reading import is_table, read_table

# The other options are about plans, which a saved table has left behind.
_FOR_SAVED_TABLES = {"sources", "chosen", "where", "no_references", "weights", "burn_in", "thin"}


def _parse_districts(text: str) -> list[int]:
    labels: list[int] = []
    for part in text.replace(",", " ").split():
        span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", part)
        if not span or int(span[1]) > int(span[2] or span[1]):
            raise click.UsageError(f"Write --districts {text!r} as labels, such as 1-13 or 0,2,5.")
        labels += range(int(span[1]), int(span[2] or span[1]) + 1)
    return labels


scoring_options = terminal.together(
    click.argument(
        "sources", metavar="SOURCE...", nargs=-1, required=True, callback=wildcards.expand_all
    ),
    click.option(
        "-s",
        "--score",
        "chosen",
        metavar="[NAME=]SCORE",
        multiple=True,
        help="One of the scores listed below, or the name of one in a saved table.",
    ),
    reference_option,
    click.option(
        "--reference-graph",
        "reference_graphs",
        metavar="[NAME=]FILE",
        multiple=True,
        help="The graph to score a reference on, such as that of blocks. With no NAME, for all.",
    ),
    click.option("--reference-shapes", metavar="[NAME=]FILE", multiple=True, help="Its shapes."),
    click.option("--no-references", is_flag=True, help="Leave out those that the sources store."),
    click.option("--weights/--no-weights", default=True, help="Use those stored, as by default."),
    fill_option,
    click.option("--districts", metavar="LABELS", help="Such as 1-13. Default: all that occur."),
    thinning_options,
    click.option(
        "--select",
        metavar="SAMPLES",
        help="A list such as 3,7,20:30; or, of one run, a slice such as 1000::10.",
    ),
    where_option,
    click.option("--workers", type=int, default=1, metavar="N", help="Threads to score with."),
    click.option("--scheduler", metavar="ADDRESS", help="Of a Dask cluster to score on."),
    shapes_options,
    reading_options,
)


def refuse_overwriting(output: str, options: dict[str, Any]) -> None:
    read = [*options["sources"], options["graph"], options["shapes"]]
    for option in "references", "reference_graphs", "reference_shapes":
        for text in options.get(option, ()):
            read += [text, text.partition("=")[2]]
    for each in read:
        if is_same_file(each, output):
            raise click.UsageError(f"The output would replace {each}, which is being read.")


def _on_own_units(
    plans: dict[str, str], graphs: Sequence[str], shapes: Sequence[str]
) -> dict[str, object]:
    graph_of = _files_for(plans, graphs, "--reference-graph")
    shapes_of = _files_for(plans, shapes, "--reference-shapes")
    found: dict[str, object] = dict(plans)
    for name in graph_of.keys() | shapes_of.keys():
        found[name] = Reference(plans[name], graph=graph_of.get(name), shapes=shapes_of.get(name))
    return found


def _files_for(plans: dict[str, str], texts: Sequence[str], flag: str) -> dict[str, str]:
    """By the name of a reference. A file that is given no name is for all the others."""
    pairs = (text.partition("=")[::2] if "=" in text else ("", text) for text in texts)
    files = by_name(f"files of {flag}", pairs)
    if files and (not plans or files.keys() - plans.keys() - {""}):
        raise click.UsageError(f"{flag} is for a plan that is given with -r. There are {[*plans]}.")
    for_all = dict.fromkeys(plans, files.pop("")) if "" in files else {}
    return for_all | files


def _connect(scheduler: str) -> Any:
    with needing("dask", "--scheduler"):
        from distributed import Client

    try:
        return Client(scheduler)
    except ValueError as error:
        raise click.UsageError(f"{scheduler!r} is no scheduler's address: {error}.") from None


class ScoringRequest(NamedTuple):
    """The job may have more scores than are `shown`, for the sake of the conditions."""

    job: ScoringJob
    shown: list[str]
    conditions: Conditions

    def table(self) -> Table:
        table = table_of(self.job)
        return _reduced(data_of(table), references_of(table), self.shown, self.conditions)


@contextlib.contextmanager
def request_of(
    sources: tuple[str, ...],
    chosen: tuple[str, ...],
    references: tuple[str, ...],
    reference_graphs: tuple[str, ...],
    reference_shapes: tuple[str, ...],
    no_references: bool,
    fill: tuple[str, ...],
    districts: str | None,
    select: str | None,
    where: tuple[str, ...],
    scheduler: str | None,
    **options: Any,
) -> Iterator[ScoringRequest]:
    """Takes the arguments of `scoring_options`. The first pass has been made."""
    if not chosen:
        raise click.UsageError("Give a score with -s. Only a saved .parquet table needs none.")
    files = terminal.sources_of(sources)
    named, conditions = by_name("scores", map(parse_score, chosen)), Conditions(where)
    needed = named | conditions.scores_beyond(named)
    plans = _on_own_units(parse_references(references), reference_graphs, reference_shapes)
    scoring = Scoring.parse(
        needed,
        None if districts is None else _parse_districts(districts),
        plans if references or no_references else None,
        parse_fills(fill),
        options["shapes"],
        options["crs"],
    )
    selection = None if select is None else terminal.parse_selection(select)
    with contextlib.ExitStack() as stack:
        client = None
        if scheduler is not None:
            if "-" in sources:
                raise click.UsageError("A cluster's workers cannot read standard input.")
            client = stack.enter_context(_connect(scheduler))
        burn_in, thin, weights = options["burn_in"], options["thin"], options["weights"]
        choice = Choice.parse(burn_in, thin, selection, weights, options["workers"], client)
        stack.enter_context(terminal.progress_bar())
        job = stack.enter_context(
            scoring_job(files, scoring, choice, reading_of(options), surveys=True)
        )
        yield ScoringRequest(job, list(named), conditions)


def are_saved_tables(sources: Sequence[str]) -> bool:
    tables = [source for source in sources if is_table(source)]
    if 0 < len(tables) < len(sources):
        raise click.UsageError(
            f"{tables[0]} is a table of scores, and the other sources are plans."
        )
    return bool(tables)


def saved_table(path: str, options: dict[str, Any]) -> Table:
    """With those of `scoring_options` that apply to scores which are already known."""
    for option in terminal.options_given():
        if option.name in options.keys() - _FOR_SAVED_TABLES:
            raise click.UsageError(
                f"{path} is a table of scores, so {option.opts[-1]} does not apply. "
                "Score the plans again, or choose rows with --where."
            )
    data, references = read_table(path)
    if not options["weights"]:
        record = data.provenance.with_options({"weights": "ignored"})
        data = dataclasses.replace(data, weights=None, provenance=record)
    data = data.thinned(Thinning.of(options["burn_in"], options["thin"]))
    shown = list(options["chosen"] or data.values)
    conditions = Conditions(options["where"])
    return _reduced(data, {} if options["no_references"] else references, shown, conditions)


def _reduced(
    data: ScoreData, references: dict[str, ScoreData], shown: list[str], conditions: Conditions
) -> Table:
    kept = conditions.applied_to(data).only(shown)
    return Table(kept, {name: each.only(shown) for name, each in references.items()})
