"""How scores, and the options of scoring, are written on the command line."""

import contextlib
import csv
import dataclasses
import difflib
import re
from collections.abc import Iterator
from typing import Any

import click

from twodelta import scores
from twodelta._cli import terminal
from twodelta._cli.reading import (
    by_name,
    parse_references,
    reading_options,
    reference_option,
    thinning_options,
)
from twodelta._extras import needing
from twodelta._io import is_same_file
from twodelta.scores._execution.job import ScoringJob

# Every score that is a dataclass, by its name on the command line: CutEdges is cut-edges.
_KINDS: dict[str, Any] = {
    re.sub("(?<=.)(?=[A-Z])", "-", name).lower(): getattr(scores, name)
    for name in scores.__all__
    if dataclasses.is_dataclass(getattr(scores, name))
}
_ELECTIONS = "elections"


def _usage(kind: str) -> str:
    parts = []
    for field in dataclasses.fields(_KINDS[kind]):
        if field.kw_only:
            parts.append(f"[{field.name}=]")
        else:
            parts.append("PARTY,OPPONENT,..." if field.name == _ELECTIONS else field.name.upper())
    return f"{kind}:{','.join(parts)}".removesuffix(":")


EPILOG = "\b\nScores, as in -s cut-edges -s pop=tally:TOTPOP -s cut-edges:weight=shared_perim:\n"
EPILOG += "\n".join(f"  {_usage(kind)}" for kind in _KINDS)


def _kind(text: str) -> str:
    by_letters = {kind.replace("-", ""): kind for kind in _KINDS}
    letters = re.sub(r"[-_\s]", "", text).lower()
    if letters not in by_letters:
        close = difflib.get_close_matches(letters, by_letters, 1)
        hint = f" Did you mean {_usage(by_letters[close[0]])}?" if close else ""
        raise click.UsageError(f"There is no score {text!r}.{hint}")
    return by_letters[letters]


def _option_value(text: str, default: object) -> object:
    """Of the type that the default has."""
    if isinstance(default, bool):
        return click.BOOL(text)
    return click.FLOAT(text) if isinstance(default, float) else text


def _parse_score(text: str) -> tuple[str, scores.Score]:
    """[NAME=]KIND[:COLUMN,...,OPTION=VALUE], where a column may be in double quotes."""
    head, _, tail = text.partition(":")
    name, _, typed = head.rpartition("=")
    kind = _kind(typed)
    fields = dataclasses.fields(_KINDS[kind])
    defaults = {field.name: field.default for field in fields if field.kw_only}
    needed = [field.name for field in fields if not field.kw_only]
    columns: list[Any] = []
    options = {}
    for part in map(str.strip, next(csv.reader([tail], skipinitialspace=True), [])):
        option, _, value = part.partition("=")
        option = option.strip().replace("-", "_")
        if value and option in defaults:
            options[option] = _option_value(value.strip(), defaults[option])
        else:
            columns.append(part)
    takes_pairs = needed == [_ELECTIONS]
    are_pairs = len(columns) > 0 and len(columns) % 2 == 0
    if not (are_pairs if takes_pairs else len(columns) == len(needed)):
        raise click.UsageError(f"Write {text!r} as {_usage(kind)}.")
    if takes_pairs:
        columns = [list(zip(columns[::2], columns[1::2], strict=True))]
    return name.strip() or text.lstrip("="), _KINDS[kind](*columns, **options)


def _parse_fill(text: str) -> tuple[str, object]:
    column, has_value, value = text.rpartition("=")
    if not has_value:
        raise click.UsageError(f"Write --fill {text!r} as COLUMN=VALUE.")
    if not re.fullmatch("0[0-9]+", value):  # which is a code, such as a county's
        for number in int, float:
            with contextlib.suppress(ValueError):
                return column, number(value)
    return column, value or None


def _parse_districts(text: str) -> list[int]:
    labels: list[int] = []
    for part in text.replace(",", " ").split():
        span = re.fullmatch(r"([0-9]{1,5})(?:-([0-9]{1,5}))?", part)
        if not span or int(span[1]) > int(span[2] or span[1]):
            raise click.UsageError(f"Write --districts {text!r} as labels, such as 1-13 or 0,2,5.")
        labels += range(int(span[1]), int(span[2] or span[1]) + 1)
    return labels


scoring_options = terminal.together(
    click.argument("sources", metavar="SOURCE...", nargs=-1, required=True),
    click.option(
        "-s",
        "--score",
        "chosen",
        metavar="[NAME=]SCORE",
        multiple=True,
        required=True,
        help="One of the scores listed below.",
    ),
    reference_option,
    click.option("--no-references", is_flag=True, help="Leave out those that the sources store."),
    click.option(
        "--fill", metavar="COLUMN=VALUE", multiple=True, help="For nodes or edges without one."
    ),
    click.option("--districts", metavar="LABELS", help="Such as 1-13. Default: all that occur."),
    thinning_options,
    click.option(
        "--select",
        metavar="SAMPLES",
        help="A slice of each run, such as 1000::10, or a list through all, such as 3,7,20:30.",
    ),
    click.option("--workers", type=int, default=1, metavar="N", help="Threads to score with."),
    click.option("--scheduler", metavar="ADDRESS", help="Of a Dask cluster to score on."),
    reading_options,
)


def refuse_overwriting(output: str, options: dict[str, Any]) -> None:
    plans = parse_references(options["references"]).values()
    for each in *options["sources"], options["graph"], *plans:
        if is_same_file(each, output):
            raise click.UsageError(f"The output would replace {each}, which is being read.")


def _connect(scheduler: str) -> Any:
    with needing("dask", "--scheduler"):
        from distributed import Client

    try:
        return Client(scheduler)
    except ValueError as error:
        raise click.UsageError(f"{scheduler!r} is no scheduler's address: {error}.") from None


@contextlib.contextmanager
def job_of(
    sources: tuple[str, ...],
    chosen: tuple[str, ...],
    references: tuple[str, ...],
    no_references: bool,
    fill: tuple[str, ...],
    districts: str | None,
    select: str | None,
    scheduler: str | None,
    **options: Any,
) -> Iterator[ScoringJob]:
    """Takes the arguments of `scoring_options`. The first pass has been made."""
    files = terminal.sources_of(sources)
    named = by_name("scores", map(_parse_score, chosen))
    if references or no_references:
        options["references"] = parse_references(references)
    options["fill"] = by_name("fills", map(_parse_fill, fill))
    options["districts"] = None if districts is None else _parse_districts(districts)
    if select is not None:
        options["select"] = terminal.parse_selection(select)
    with contextlib.ExitStack() as stack:
        if scheduler is not None:
            if "-" in sources:
                raise click.UsageError("A cluster's workers cannot read standard input.")
            options["client"] = stack.enter_context(_connect(scheduler))
        with terminal.progress("B") as on_progress:
            job = ScoringJob(files, named, on_progress=on_progress, **options)
        with terminal.progress(" samples") as on_progress:
            job.survey(on_progress)
        yield job
