"""Matching the ids in a file, which are text, to a graph's nodes."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray

from twodelta._model.graph import DualGraph
from twodelta._options import OptionError
from twodelta.errors import FormatError

_NODES_TRIED = 1000


def as_text(value: object) -> str:
    """A column of whole numbers with a gap in it holds floats."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip()


def texts_of(graph: DualGraph, column: str) -> list[str]:
    """A column's values as a file would spell them. "id" stands for the nodes' ids."""
    values = graph.ids if column == "id" else graph.values(column)
    return [as_text(value) for value in values]


def columns_with(graph: DualGraph, texts: set[str]) -> list[str]:
    """The columns, "id" among them, whose value at some early node is one of these."""
    early_nodes = [
        {**node, "id": id_}
        for id_, node in zip(graph.ids[:_NODES_TRIED], graph.nodes[:_NODES_TRIED], strict=True)
    ]
    return [
        name
        for name in dict.fromkeys(("id", *graph.columns))
        if any(as_text(node.get(name)) in texts for node in early_nodes)
    ]


def positions(
    name: str, ids: Sequence[Hashable], graph: DualGraph, key: Sequence[str], *, allow_gaps: bool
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
    for column in columns_with(graph, {as_text(id_) for id_ in ids}):
        try:
            fits[column] = match(name, ids, texts_of(graph, column), "", allow_gaps=allow_gaps)
        except FormatError:
            continue
    if not fits:
        advice = "If they are in a column, name it with key= or --key."
        if refusal.remedy:
            advice = f"{refusal.remedy} {advice}"
        raise FormatError(refusal.problem, remedy=advice)
    first, *others = fits.values()
    if any(not np.array_equal(first, other) for other in others):
        raise FormatError(
            f"The ids of {name} fit the graph's columns {list(fits)}, in different ways.",
            remedy="Name one with key= or --key.",
        )
    return first


def match(
    name: str, ids: Sequence[Hashable], wanted: Sequence[Hashable], whose: str, *, allow_gaps: bool
) -> NDArray[np.int64]:
    """Where in `ids` each wanted one is, or -1. Every one of `ids` must be wanted, once."""
    have = [as_text(id_) for id_ in ids]
    want = [as_text(id_) for id_ in wanted]
    position_of = {id_: i for i, id_ in enumerate(have)}
    distinct = set(want)
    if len(distinct) < len(want) or len(position_of) < len(have):
        raise FormatError(f"The ids of {name} cannot be matched to {whose}: two nodes share one.")
    extra = [id_ for id_ in have if id_ not in distinct]
    if extra:
        problem = (
            f"{len(extra):,} of the {len(have):,} ids of {name} are not in {whose}, such as "
            f"{extra[0]!r:.60}."
        )
        raise _extra_ids_error(problem, extra[0], want)
    found = np.array([position_of.get(id_, -1) for id_ in want], np.int64)
    if len(have) < len(want) and not allow_gaps:
        raise FormatError(
            f"{name} lacks {len(want) - len(have):,} of the {len(want):,} nodes of {whose}, such "
            f"as {want[found.argmin()]!r:.60}.",
            remedy="To give them a label, use unassigned= or --unassigned.",
        )
    return found


def _extra_ids_error(problem: str, extra: str, wanted: list[str]) -> FormatError:
    """With the likely cause."""
    unpadded = {id_.lstrip("0"): id_ for id_ in wanted}
    near = unpadded.get(extra.lstrip("0"))
    if near:
        cause = f"It has {near!r}: leading zeros differ, and spreadsheets strip them."
        return FormatError(f"{problem} {cause}")
    if "e+" in extra.lower():
        return FormatError(
            f"{problem} A spreadsheet has rounded them.", remedy="Export the file again."
        )
    return FormatError(f"{problem} It has ids such as {wanted[0]!r:.60}.")
