"""The rule for joining whatever names its nodes to a graph. Ids are compared as text."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from twodelta._model.graph import DualGraph, differing_data
from twodelta._model.labels import has_no_district, is_gap, warn_of_joined_district
from twodelta._model.permutation import fits_first_order
from twodelta._warn import warn
from twodelta.errors import FormatError, OptionError

# What the Census, the states and the drawing tools call a column of ids.
ID_NAME = re.compile(
    r"(geo[_ ]?(id|code)|block[_ ]?(id|key)|vtd[_ ]?(id|key)|node[_ ]?id|sctbkey)_?\d{0,4}|id",
    re.IGNORECASE,
)

_NODES_TRIED = 1000


def as_text(value: object) -> str:
    """A column of whole numbers with a gap in it holds floats."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value).strip()


def names_as_text(label_names: Sequence[object] | None) -> dict[int, str]:
    """By label, for those that have a name."""
    names = enumerate(label_names or ())
    return {label: as_text(name) for label, name in names if name is not None}


def texts_of(graph: DualGraph, column: str) -> list[str]:
    """A column's values as a file would spell them. "id" stands for the nodes' ids."""
    values = graph.ids if column == "id" else graph.values(column)
    return [as_text(value) for value in values]


def columns_with(graph: DualGraph, texts: set[str]) -> list[str]:
    """The columns, "id" among them, whose value at some early node is one of these."""
    early = {name: graph.first_values(name, _NODES_TRIED) for name in graph.columns if name != "id"}
    early = {"id": list(graph.ids[:_NODES_TRIED])} | early
    return [name for name, values in early.items() if not texts.isdisjoint(map(as_text, values))]


def columns_of_ids(graph: DualGraph, key: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """The key; or else "id", then each column that tells the nodes apart. Each with its texts."""
    first = key[0] if key else "id"
    yield first, texts_of(graph, first)
    for name in () if key else graph.columns:
        values = graph.values(name)
        first_texts = list(map(as_text, values[:_NODES_TRIED]))
        if name != "id" and len(set(first_texts)) == len(first_texts):
            texts = list(map(as_text, values))
            if len(set(texts)) == len(graph):
                yield name, texts


def sets_of_ids(graph: DualGraph, key: Sequence[str]) -> Iterator[set[str]]:
    return (set(texts) for _, texts in columns_of_ids(graph, key))


def are_mostly_among(texts: set[str], known: set[str]) -> bool:
    """Not all, since a file may list water that the graph leaves out."""
    return 2 * len(texts & known) > len(texts)


def rows_that_count(
    name: str,
    ids: Sequence[Hashable],
    districts: Sequence[object],
    graph: DualGraph | None,
    key: Sequence[str],
    unassigned: int | None,
) -> Sequence[int]:
    """All but those with no district and no node, such as water that the graph leaves out."""
    rows: Sequence[int] = range(len(ids))
    spellings = set() if graph is None else set(map(str, districts))
    gaps = {spelling for spelling in spellings if has_no_district(spelling, unassigned)}
    if graph is None or not gaps:
        return rows
    if gaps != spellings:
        texts = list(map(as_text, ids))
        has_district = [str(district) not in gaps for district in districts]
        assigned = {texts[row] for row in rows if has_district[row]}
        fitting = (known for known in sets_of_ids(graph, key) if are_mostly_among(assigned, known))
        known = next(fitting, set())
        rows = [row for row in rows if has_district[row] or texts[row] in known]
    if len(rows) < len(graph) and not all(is_gap(gap.strip()) for gap in gaps):
        warn_of_joined_district(name, unassigned)  # by the nodes that it leaves out
    return rows


def positions(
    name: str, ids: Sequence[Hashable], graph: DualGraph, key: Sequence[str], *, allow_gaps: bool
) -> NDArray[np.int64]:
    """Where in `ids` each node of the graph is, or -1.

    They are matched to the `key` column, to the graph's ids, or to the one column that fits.
    """
    column, order = _join(name, ids, graph, key, allow_gaps)
    if column == "id" and not key and graph.renumbering is not None:
        raise FormatError(
            f"The graph's nodes were reordered and numbered anew, so the ids of {name} may be "
            "their first numbers or their new ones.",
            remedy="Join on a column of the graph, such as a GEOID. If they are the new numbers, "
            "give `key='id'`, or an array in the graph's order.",
        )
    return order


def positions_in_graph(
    name: str, own: DualGraph, graph: DualGraph, key: Sequence[str], *, allow_gaps: bool
) -> NDArray[np.int64]:
    """The same for plans that have a graph of their own, whose edges can settle a doubt."""
    if not key and _is_renamed(own, graph):
        return np.arange(len(graph))
    column, order = _join(name, own.ids, graph, key, allow_gaps)
    if column == "id" and not key:
        require_same_numbering(name, own, graph, order)
    return order


def _is_renamed(own: DualGraph, graph: DualGraph) -> bool:
    is_alike = len(own) == len(graph) and graph.has_edges(own.edges)
    return is_alike and set(map(as_text, own.ids)).isdisjoint(map(as_text, graph.ids))


def edges_disagree(own: DualGraph, graph: DualGraph, order: NDArray[np.int64]) -> bool:
    return len(own) == len(graph) and not graph.has_edges(np.argsort(order)[own.edges])


def require_same_numbering(
    name: str, own: DualGraph, graph: DualGraph, order: NDArray[np.int64]
) -> None:
    """Equal ids prove nothing if either graph was renumbered. `order` is what they give."""
    if own.renumbering is None and graph.renumbering is None:
        return
    problem = f"The graph given has the ids of the one in {name}, but"
    cause = "One of the two was reordered and numbered anew."
    remedy = "Use that one, or name a column that holds the other's ids with `key=`."
    if len(own) != len(graph) or edges_disagree(own, graph, order):
        raise FormatError(f"{problem} other edges. {cause}", remedy=remedy)
    if own.renumbering is not None and graph.renumbering is not None:
        return
    renumbered, other = (graph, own) if own.renumbering is None else (own, graph)
    if fits_first_order(other, renumbered):
        if differing_data(own.reordered(order), graph):
            raise FormatError(f"{problem} other data for them. {cause}", remedy=remedy)
        warn(f"{problem} it fits either order. {cause} Equal ids are taken for one node.")


def _join(
    name: str, ids: Sequence[Hashable], graph: DualGraph, key: Sequence[str], allow_gaps: bool
) -> tuple[str, NDArray[np.int64]]:
    """The column that they match, and `positions`."""
    if len(key) > 1:
        raise OptionError(f"The ids of {name} match one column, but key names {len(key)}.")
    column = key[0] if key else "id"
    whose = "the graph" if column == "id" else f"the graph's column {column!r}"
    try:
        return column, match(name, ids, texts_of(graph, column), whose, allow_gaps=allow_gaps)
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
        advice = "If they are in a column, name it with `key=`."
        if refusal.advice:
            advice = f"{refusal.advice} {advice}"
        raise FormatError(refusal.problem, remedy=advice)
    first, *others = fits.values()
    if any(not np.array_equal(first, other) for other in others):
        raise FormatError(
            f"The ids of {name} fit the graph's columns {list(fits)}, in different ways.",
            remedy="Name one with `key=`.",
        )
    return next(iter(fits)), first


def match(
    name: str, ids: Sequence[Hashable], wanted: Sequence[Hashable], whose: str, *, allow_gaps: bool
) -> NDArray[np.int64]:
    """Where in `ids` each wanted one is, or -1. Every one of `ids` must be wanted, once."""
    have = [as_text(id_) for id_ in ids]
    want = [as_text(id_) for id_ in wanted]
    position_of = {id_: i for i, id_ in enumerate(have)}
    distinct = set(want)
    if len(distinct) < len(want) or len(position_of) < len(have):
        [(repeated, _)] = Counter(want if len(distinct) < len(want) else have).most_common(1)
        raise FormatError(
            f"The ids of {name} cannot be matched to {whose}: two nodes share one, "
            f"{repeated!r:.60}."
        )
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
            remedy="To give them a label, use `unassigned=`.",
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
