"""Which row of a table of shapes is which node. The rule is that of `_model/ids.py`.

What is particular here is that any of the table's columns may hold the ids, and that rows which
are no node are passed over.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from twodelta._model import ids
from twodelta._model.graph import DualGraph
from twodelta._model.shapes import GeoDataFrame
from twodelta.errors import FormatError

_INDEX = "the index"
_EDGES_WORTH_CHECKING = 100


class _Pairing(NamedTuple):
    """One of the table's columns, and one of the graph's that it may match."""

    heading: str
    texts: list[str]
    column: str  # or "id"
    wanted: list[str]
    is_mostly_there: bool  # or else only their names pair them, and the join will fail

    def are_row_numbers(self) -> bool:
        """Any table may have such a column, in any order, whether or not it means the nodes."""
        numbers = set(map(str, range(len(self.texts) + 1)))
        return numbers.issuperset(self.wanted)

    def rank(self) -> tuple[bool, ...]:
        """The likeliest is the least."""
        return (
            self.are_row_numbers(),
            not self.is_mostly_there,
            self.column != "id",
            not ids.ID_NAME.fullmatch(self.heading),
            not _have_one_name(self.heading, self.column),
            self.heading == _INDEX,
        )


def rows_of_nodes(
    frame: GeoDataFrame, name: str, graph: DualGraph, key: Sequence[str], id_column: str | None
) -> tuple[NDArray[np.int64], list[str]]:
    """The row of each node, and notes for the user.

    `key` and `id_column` may have been meant for the plans, and so count only where they fit.
    """
    columns = _id_columns(frame, id_column)
    is_key_used = len(key) == 1
    pairings = _best_pairings(columns, graph, key) if is_key_used else []
    if not pairings:
        pairings, is_key_used = _best_pairings(columns, graph, ()), False
    if not pairings:
        raise _no_ids_error(name, columns, graph)
    found, refusals = [], []
    for pairing in pairings:
        try:
            found.append((pairing, _rows_by(pairing, name, graph, is_key_used)))
        except FormatError as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    (pairing, rows), *others = found
    for other, other_rows in others:
        if not np.array_equal(rows, other_rows):
            raise FormatError(
                f"The graph fits {name} in two ways: by {_describe(pairing)}, and by "
                f"{_describe(other)}.",
                remedy="Keep only one of them, or choose with `id_column=` and `key=`.",
            )
    return rows, list(_notes(frame, graph, pairing, rows))


def _describe(pairing: _Pairing) -> str:
    heading = _INDEX if pairing.heading == _INDEX else repr(pairing.heading)
    return f"{heading} with its {'ids' if pairing.column == 'id' else repr(pairing.column)}"


def _have_one_name(heading: str, column: str) -> bool:
    return heading.lower() == str(column).lower()


def _id_columns(frame: GeoDataFrame, id_column: str | None) -> dict[str, list[str]]:
    """Those that could hold ids, as text."""
    candidates = {_INDEX if frame.index.name is None else str(frame.index.name): frame.index}
    for heading, values in frame.items():
        has_fractions = values.dtype.kind == "f" and (values % 1 > 0).any()
        if values.dtype.name != "geometry" and not has_fractions:
            candidates[str(heading).strip()] = values
    asked_for = [name for name in candidates if name.lower() == (id_column or "").strip().lower()]
    return {
        heading: list(map(ids.as_text, candidates[heading].tolist()))
        for heading in asked_for or candidates
    }


def _best_pairings(
    columns: dict[str, list[str]], graph: DualGraph, key: Sequence[str]
) -> list[_Pairing]:
    # Ids that have lost their leading zeros are paired too, so that the error can say so.
    unpadded = {heading: {text.lstrip("0") for text in texts} for heading, texts in columns.items()}
    pairings = []
    for column, wanted in ids.columns_of_ids(graph, key):
        known = {text.lstrip("0") for text in wanted}
        for heading, texts in columns.items():
            is_distinct = 2 * len(unpadded[heading]) > len(texts)
            is_mostly_there = is_distinct and ids.are_mostly_among(known, unpadded[heading])
            if is_mostly_there or _should_match(heading, column, known & unpadded[heading]):
                pairings.append(_Pairing(heading, texts, column, wanted, is_mostly_there))
        is_settled = any(each.is_mostly_there and not each.are_row_numbers() for each in pairings)
        if column == "id" and is_settled:
            break  # no column can do better, and reading them all takes time
    best = min((pairing.rank() for pairing in pairings), default=None)
    return [pairing for pairing in pairings if pairing.rank() == best]


def _should_match(heading: str, column: str, shared: set[str]) -> bool:
    """As GEOIDs of another year or state fail to, which row numbers must not then paper over."""
    if not ids.ID_NAME.fullmatch(heading):
        return False
    return bool(shared) if column == "id" else _have_one_name(heading, column)


def _rows_by(
    pairing: _Pairing, name: str, graph: DualGraph, is_key_used: bool
) -> NDArray[np.int64]:
    known, counts = set(pairing.wanted), Counter(pairing.texts)
    missing = [text for text in pairing.wanted if text not in counts]
    if missing:
        near = {text.lstrip("0"): text for text in counts}.get(missing[0].lstrip("0"))
        cause = f" It has {near!r}: leading zeros differ, and spreadsheets strip them."
        raise FormatError(
            f"There is no shape in {name} for {len(missing):,} of the {len(known):,} nodes, such "
            f"as {missing[0]!r:.60}, going by {_describe(pairing)}.{cause if near else ''}"
        )
    repeated = [text for text in pairing.wanted if counts[text] > 1]
    if repeated:
        raise FormatError(
            f"In {name}, {len(repeated):,} of the nodes have several rows, such as "
            f"{repeated[0]!r:.60}.",
            remedy=f"If they are parts of one shape, join them with dissolve({pairing.heading!r}).",
        )
    rows = np.flatnonzero([text in known for text in pairing.texts])
    key = (pairing.column,) if is_key_used or pairing.column != "id" else ()
    kept = [pairing.texts[row] for row in rows.tolist()]
    return rows[ids.positions(name, kept, graph, key, allow_gaps=False)]


def _no_ids_error(name: str, columns: dict[str, list[str]], graph: DualGraph) -> FormatError:
    if not all(columns.values()):
        return FormatError(f"There are no shapes in {name}.")
    headings = sorted(columns, key=lambda heading: not ids.ID_NAME.fullmatch(heading))
    shown = ", ".join(f"{heading} ({columns[heading][0]!r:.30})" for heading in headings[:6])
    if len(headings) > 6:
        shown += ", ..."
    return FormatError(
        f"No column of {name} has the graph's ids, such as {ids.as_text(graph.ids[0])!r:.60}, or "
        f"the values of one of its columns. There are: {shown}.",
        remedy="Check that both are of the same units.",
    )


def _notes(
    frame: GeoDataFrame, graph: DualGraph, pairing: _Pairing, rows: NDArray[np.int64]
) -> Iterator[str]:
    extra = np.setdiff1d(np.arange(len(frame)), rows)
    if len(extra):
        yield (
            f"{len(extra):,} of the {len(frame):,} rows were passed over as no node of the graph, "
            f"such as {pairing.texts[extra[0]]!r:.60}"
        )
    if len(graph.edges) >= _EDGES_WORTH_CHECKING and pairing.are_row_numbers():
        bounds = shapely.bounds(np.asarray(frame.geometry))[rows]
        one, other = bounds[graph.edges.T]
        are_apart = ((one[:, :2] > other[:, 2:]) | (other[:, :2] > one[:, 2:])).any(axis=1)
        if are_apart.mean() > 0.5:
            yield (
                f"the rows are probably not the right nodes: going by {_describe(pairing)}, "
                f"{are_apart.mean():.0%} of the graph's edges join shapes that lie apart"
            )
