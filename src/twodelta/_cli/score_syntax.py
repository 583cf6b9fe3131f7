"""How scores, and conditions on them, are written on the command line."""

import csv
import dataclasses
import difflib
import re
from collections.abc import Sequence
from typing import Any

import click

from twodelta import scores
from twodelta._cli.arguments import by_name
from twodelta.scores._definitions import BUILT_IN
from twodelta.scores._results.conditions import Conditions, Spelling
from twodelta.scores._results.provenance import score_without_folders

# By their names on the command line: CutEdges is cut-edges.
_KINDS = {re.sub("(?<=.)(?=[A-Z])", "-", name).lower(): kind for name, kind in BUILT_IN.items()}
_ELECTIONS, _NODES = "elections", "nodes"
_USAGE_OF_LISTS = {_ELECTIONS: "PARTY,OPPONENT,...", _NODES: "NODE,..."}


def _usage(kind: str) -> str:
    parts = []
    for field in dataclasses.fields(_KINDS[kind]):
        if field.kw_only:
            parts.append(f"[{field.name}=]")
        else:
            parts.append(_USAGE_OF_LISTS.get(field.name, field.name.upper()))
    return f"{kind}:{','.join(parts)}".removesuffix(":")


EPILOG = "\b\nScores, as in -s cut-edges -s pop=tally:TOTPOP -s cut-edges:weight=shared_perim:\n"
EPILOG += "\n".join(f"  {_usage(kind)}" for kind in _KINDS)
EPILOG += (
    "\n\nA+B is the sum of two columns. A list is written as in seats=3/2/1 or seats=1A:2/1B:1. "
    "A stored column can be given by its name alone, as in -s energy."
)


def _kind(text: str) -> str:
    by_letters = {kind.replace("-", ""): kind for kind in _KINDS}
    letters = re.sub(r"[-_\s]", "", text).lower()
    if letters not in by_letters:
        close = difflib.get_close_matches(letters, by_letters, 1)
        hint = f" Did you mean {_usage(by_letters[close[0]])}?" if close else ""
        raise click.UsageError(f"There is no score {text!r}.{hint}")
    return by_letters[letters]


def _parse_seats(text: str) -> list[int] | dict[str, int]:
    if ":" not in text:
        return [click.INT(count) for count in text.split("/")]
    pairs = (part.rpartition(":") for part in text.split("/"))
    return by_name("districts", ((name.strip(), click.INT(count)) for name, _, count in pairs))


def _option_value(option: str, text: str, default: object) -> object:
    """A list, or else of the type that the default has."""
    if option == "seats":
        return _parse_seats(text)
    if option == "regions":
        return text.split("/")
    if isinstance(default, bool):
        return click.BOOL(text)
    return click.FLOAT(text) if isinstance(default, float) else text


def _parse_node(text: str) -> int | str:
    """A plain numeral may be a position. As an id it is matched by its text, all the same."""
    return int(text) if re.fullmatch("0|[1-9][0-9]{0,17}", text) else text


def _parts_of(text: str) -> list[str]:
    try:
        parts = next(csv.reader([text], skipinitialspace=True), [])
    except csv.Error:
        raise click.UsageError(
            f"Write {text!r:.100} on one line, with commas between its columns and options."
        ) from None
    return [part.strip() for part in parts]


def parse_score(text: str) -> tuple[str, scores.Score]:
    """[NAME=]KIND[:COLUMN,...,OPTION=VALUE], where a column may be in double quotes."""
    head, _, tail = text.partition(":")
    name, _, typed = head.rpartition("=")
    kind = _kind(typed)
    fields = dataclasses.fields(_KINDS[kind])
    defaults = {field.name: field.default for field in fields if field.kw_only}
    needed = [field.name for field in fields if not field.kw_only]
    columns: list[Any] = []
    options = {}
    for part in _parts_of(tail):
        option, _, value = part.partition("=")
        option = option.strip().replace("-", "_")
        if value and option in defaults:
            options[option] = _option_value(option, value.strip(), defaults[option])
        else:
            columns.append(part)
    if needed == [_ELECTIONS] and columns and len(columns) % 2 == 0:
        columns = [list(zip(columns[::2], columns[1::2], strict=True))]
    elif needed == [_NODES] and columns:
        columns = [list(map(_parse_node, columns))]
    elif needed == [_ELECTIONS] or len(columns) != len(needed):
        raise click.UsageError(f"Write {text!r} as {_usage(kind)}.")
    score = _KINDS[kind](*columns, **options)
    if isinstance(score, scores.Column):
        return name.strip() or score.name or text, score
    return name.strip() or score_without_folders(text.lstrip("=").removesuffix(":")), score


def _spell(text: str) -> Spelling:
    try:
        return Spelling(text, parse_score(text)[1])
    except click.UsageError as error:
        return Spelling(text, None, error.message)


def parse_score_or_column(text: str) -> tuple[str, scores.Score | Spelling]:
    """As `parse_score`, but [NAME=]WORD may also be a stored column."""
    if ":" in text:
        return parse_score(text)
    name, _, word = text.rpartition("=")
    return name.strip() or word, _spell(word.strip())


def parse_conditions(texts: Sequence[str]) -> Conditions:
    return Conditions(texts, _spell)
