"""Matching the ids in a file, which are text, to a graph's nodes."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from twodelta._api.graph import Graph
from twodelta._options import OptionError
from twodelta.errors import FormatError


def as_text(value: object) -> str:
    """A column of whole numbers with a gap in it holds floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def texts_of(graph: Graph, column: str) -> list[str]:
    """A column's values as a file would spell them. "id" stands for the nodes' ids."""
    if column == "id":
        return list(map(as_text, graph.ids))
    if column not in graph:
        graph[column]  # which raises, and suggests a name
    return [as_text(node.get(column)) for node in graph._parts.nodes]


def columns_with(graph: Graph, texts: set[str]) -> list[str]:
    """The columns, "id" among them, whose value at some early node is one of these."""
    early = [
        {**node, "id": id_}
        for id_, node in zip(graph.ids[:1000], graph._parts.nodes[:1000], strict=False)
    ]
    names = dict.fromkeys(("id", *graph.columns))
    return [name for name in names if any(as_text(node.get(name)) in texts for node in early)]


def positions(
    name: str, ids: Sequence[Hashable], graph: Graph, key: Sequence[str], *, allow_gaps: bool
) -> NDArray[np.int64]:
    """Where in `ids` each node of the graph is, or -1.

    They are matched to the `key` column, to the graph's ids, or to the one column that fits.
    """
    if len(key) > 1:
        raise OptionError(f"The ids of {name} match one column, but key names {len(key)}.")
    column = key[0] if key else "id"
    whose = "the graph" if column == "id" else f"the graph's column {column!r}"
    try:
        return match(name, ids, texts_of(graph, column), whose, allow_gaps=allow_gaps)
    except FormatError as error:
        if key:
            raise
        refusal = error
    fits = {}
    for column in columns_with(graph, set(map(as_text, ids))):
        try:
            fits[column] = match(name, ids, texts_of(graph, column), "", allow_gaps=allow_gaps)
        except FormatError:
            continue
    if not fits:
        raise FormatError(f"{refusal} If they are in a column, name it with key= or --key.")
    first, *others = fits.values()
    if any(not np.array_equal(first, other) for other in others):
        raise FormatError(
            f"The ids of {name} fit the graph's columns {list(fits)}, in different ways. "
            "Name one with key= or --key."
        )
    return first


def match(
    name: str, ids: Sequence[Hashable], wanted: Sequence[Hashable], whose: str, *, allow_gaps: bool
) -> NDArray[np.int64]:
    """Where in `ids` each wanted one is, or -1. Every one of `ids` must be wanted, once."""
    have, want = list(map(as_text, ids)), list(map(as_text, wanted))
    index, distinct = {id_: i for i, id_ in enumerate(have)}, set(want)
    if len(distinct) < len(want) or len(index) < len(have):
        raise FormatError(f"The ids of {name} cannot be matched to {whose}: two nodes share one.")
    if extra := [id_ for id_ in have if id_ not in distinct]:
        unpadded = {id_.lstrip("0"): id_ for id_ in want}
        hint = ""
        if near := unpadded.get(extra[0].lstrip("0")):
            hint = f" It has {near!r}: leading zeros differ, and spreadsheets strip them."
        elif "e+" in extra[0].lower():
            hint = " A spreadsheet has rounded them; export the file again."
        raise FormatError(
            f"{len(extra):,} of the {len(have):,} ids of {name} are not in {whose}, such as "
            f"{extra[0]!r:.60}.{hint or f' It has ids such as {want[0]!r:.60}.'}"
        )
    found = np.array([index.get(id_, -1) for id_ in want], np.int64)
    if len(have) < len(want) and not allow_gaps:
        raise FormatError(
            f"{name} lacks {len(want) - len(have):,} of the {len(want):,} nodes of {whose}, such "
            f"as {want[found.argmin()]!r:.60}. To give them a label, use unassigned= or "
            "--unassigned."
        )
    return found
