"""Which of a graph's columns some ids belong to, and which of a table's columns has ids.

Ids are compared as text. The graph's column is the one that `key` names, or else its own ids, or
else any other that has them.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from twodelta._graph.dual import DualGraph
from twodelta._graph.ids import ID_NAME, as_text, as_texts
from twodelta.errors import FormatError

_NODES_TRIED = 1000


def texts_of(graph: DualGraph, column: str) -> list[str]:
    """A column's values as a file would spell them. "id" stands for the nodes' ids."""
    return as_texts(graph.ids if column == "id" else graph.values(column))


def columns_of_ids(graph: DualGraph, key: Sequence[str] = ()) -> Iterator[tuple[str, list[str]]]:
    """The key; or else "id", then each column that tells the nodes apart. Each with its texts."""
    first = key[0] if key else "id"
    yield first, texts_of(graph, first)
    for name in () if key else graph.columns:
        try:
            early = as_texts(graph.first_values(name, _NODES_TRIED))
        except FormatError:  # runs disagree on it, which matters only to whoever names it
            continue
        if name != "id" and len(set(early)) == len(early):
            texts = texts_of(graph, name)
            if len(set(texts)) == len(graph):
                yield name, texts


def are_alike(some: set[str], others: set[str]) -> bool:
    """Whether most of the fewer are among the more. A file may list water that a graph lacks."""
    return 2 * len(some & others) > min(len(some), len(others))


def are_positions(found: Sequence[Hashable], first: int = 0) -> bool:
    """Whether they are the integers from `first` on, in any order."""
    if len(found) and len(as_text(found[0])) > len(str(first + len(found))):
        return False  # at a glance, for a GEOID
    return set(as_texts(found)) == set(map(str, range(first, first + len(found))))


def why_not_among(text: str, known: Sequence[str]) -> str:
    """A sentence on the likely cause."""
    near = {each.lstrip("0"): each for each in known}.get(text.lstrip("0"))
    if near is not None:
        return f"It has {near!r}: leading zeros differ, and spreadsheets strip them."
    if "e+" in text.lower():
        return "A spreadsheet has rounded them."
    digits = "".join(filter(str.isdecimal, text.removesuffix(".0")))
    if digits in known and not any(map(str.isalpha, text)):
        return f"It has {digits!r}: the file's ids were formatted as numbers."
    return f"It has ids such as {known[0]!r:.60}."


class IdColumn(NamedTuple):
    """One of a table's columns, and the graph's that it should match."""

    heading: str
    column: str  # or "id"
    are_row_numbers: bool  # which any table may have, whether or not they mean the nodes


def id_columns_of(
    table: Mapping[str, Sequence[str]], graph: DualGraph, key: Sequence[str] = ()
) -> list[IdColumn]:
    """The likeliest of a table's columns to hold the nodes' ids: none, one, or several that tie.

    Its first rows are enough. Ids that have lost their leading zeros are found too, so that the
    join can say what is wrong.
    """
    found = {heading: {text.lstrip("0") for text in texts} for heading, texts in table.items()}
    ranked: list[tuple[tuple[bool, ...], IdColumn]] = []
    for column, wanted in columns_of_ids(graph, key):
        known = {text.lstrip("0") for text in wanted}
        most_rows = max(len(graph), *map(len, table.values()), 0)
        are_row_numbers = all(each.isdecimal() and int(each) <= most_rows for each in wanted)
        for heading, texts in found.items():
            is_named, is_namesake = ID_NAME.fullmatch(heading), heading.lower() == column.lower()
            fits = 2 * len(texts) > len(table[heading]) and are_alike(texts, known)
            # GEOIDs of another year or state do not fit, and row numbers must not paper over that.
            should_fit = is_named and (texts & known if column == "id" else is_namesake)
            if fits or should_fit:
                rank = are_row_numbers, not fits, column != "id", not is_named, not is_namesake
                ranked.append((rank, IdColumn(heading, column, are_row_numbers)))
        if any(rank[:3] == (False, False, False) for rank, _ in ranked):
            break  # no other column can do better, and reading them all takes time
    best = min((rank for rank, _ in ranked), default=None)
    return [each for rank, each in ranked if rank == best]
