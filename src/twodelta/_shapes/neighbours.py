"""The edges that a table of shapes lists. Its borders tell what the lists' numbers stand for."""

import itertools
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.dual import DualGraph, keys_of_edges
from twodelta._graph.ids import as_text
from twodelta._matching.ids import columns_of_ids
from twodelta._shapes.columns import PlainColumns
from twodelta.errors import FormatError

Pairs: TypeAlias = NDArray[np.int64]

_HEADING = re.compile(r"adj(_?list|acency)?|alist|neighbou?rs", re.IGNORECASE)
# As Python, NumPy, JSON, R and GDAL put a list into text: [1, 2], [1 2], c(1, 2) and (2:1,2).
_BRACKETED = re.compile(r"c?[\[({](?:\d+:)?(.*)[\])}]|integer\(0\)", re.DOTALL)
_SEPARATOR = re.compile(r"[,;|]")
_WHOLE_FLOAT = re.compile(r"(?<=\d)\.0?$")
_OR_DROP = "Or drop the column, to have an edge for each shared border."


def lists_of_neighbours(columns: PlainColumns, name: str) -> tuple[str, list[list[str]]] | None:
    """The heading of their column, and each row's as text. A count or a flag is no such column."""
    found = []
    for heading in filter(_HEADING.fullmatch, columns):
        cells = columns[heading]()
        lists = list(map(_items_in, cells))
        if any(isinstance(cell, list) for cell in cells) or max(map(len, lists)) > 1:
            found.append((heading, lists))
    if len(found) > 1:
        raise FormatError(
            f"There are neighbours in both {found[0][0]!r} and {found[1][0]!r} of {name}.",
            remedy="Drop one.",
        )
    return found[0] if found else None


def _items_in(cell: Any) -> list[str]:
    if isinstance(cell, list):
        return list(map(as_text, cell))
    text = "" if cell is None else as_text(cell)
    if bracketed := _BRACKETED.fullmatch(text):
        text = bracketed[1] or ""
    if _SEPARATOR.search(text):
        items = _SEPARATOR.split(text)
    else:  # a name may have spaces in it
        items = text.split() if all(map(_has_digit, text.split())) else [text]
    return list(filter(None, (_plain(item.strip()) for item in items)))


def _plain(item: str) -> str:
    """Python may have written the row 1 as 1.0, or as np.int64(1)."""
    item = item.removesuffix(")").partition("(")[2] if item.startswith("np.") else item
    return _WHOLE_FLOAT.sub("", item).strip("'\"")


def _has_digit(word: str) -> bool:
    return any(map(str.isdecimal, word))


def listed_edges(lists: list[list[str]], bordering: DualGraph, what: str) -> Pairs:
    """`bordering` has the rows for nodes, and an edge for each shared border."""
    rows = np.arange(len(lists)).repeat(list(map(len, lists)))
    items = list(itertools.chain.from_iterable(lists))
    borders = keys_of_edges(bordering.edges)
    fits, unknown = {}, []
    for meaning, texts in _readings(bordering):
        row_of = {text: row for row, text in enumerate(texts)}
        others = np.array([row_of.get(item, -1) for item in items], np.int64)
        unknown.append(np.flatnonzero(others < 0))
        pairs = np.column_stack([rows, others])[rows != others]
        if not len(unknown[-1]) and 2 * np.isin(borders, keys_of_edges(pairs)).sum() >= len(
            borders
        ):
            fits[meaning] = np.unique(pairs, axis=0)
    if len(fewest := min(unknown, key=len)):
        raise FormatError(
            f"{what} include {items[fewest[0]]!r:.60} for node "
            f"{bordering.ids[rows[fewest[0]]]!r:.60}, which is no row's number or id.",
            remedy=f"Make them again, if rows were dropped or their text was cut short. {_OR_DROP}",
        )
    if not fits:
        raise FormatError(
            f"{what} miss most of the shared borders, as when rows were sorted or dropped since.",
            remedy=f"Make them again. {_OR_DROP}",
        )
    (meaning, pairs), *rivals = fits.items()
    for rival, other_pairs in rivals:
        if not np.array_equal(pairs, other_pairs):
            raise FormatError(
                f"{what} may be {meaning} or {rival}, which give different edges.",
                remedy=f"List them by ids that are no row numbers. {_OR_DROP}",
            )
    edges, n_mentions = np.unique(np.sort(pairs), axis=0, return_counts=True)
    is_in_doubt = (n_mentions == 1) & ~np.isin(keys_of_edges(edges), borders)
    if is_in_doubt.any():
        one, other = (bordering.ids[row] for row in edges[is_in_doubt.argmax()])
        raise FormatError(
            f"{what} join {one!r:.60} and {other!r:.60}, which share no border, from one end only.",
            remedy=f"If that is an edge, list it at both. {_OR_DROP}",
        )
    return edges


def _readings(graph: DualGraph) -> Iterator[tuple[str, list[str]]]:
    """What the items might be, and each row's."""
    for first in 0, 1:
        yield f"rows from {first}", list(map(str, range(first, first + len(graph))))
    for column, texts in columns_of_ids(graph):
        yield "ids" if column == "id" else f"values of {column!r}", texts
