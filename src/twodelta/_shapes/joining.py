"""From a table of shapes as a user has it, to one shape for each node.

Any of its columns may hold the ids, and rows that are no node are passed over.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas

from twodelta._graph.dual import DualGraph
from twodelta._graph.ids import ID_NAME, as_text, as_texts
from twodelta._matching.ids import IdColumn, id_columns_of, texts_of, why_not_among
from twodelta._matching.nodes import Nodes, Order, match_nodes
from twodelta._matching.shape_order import refuse_if_apart
from twodelta._model.shapes import GeoDataFrame, NodeShapes
from twodelta._shapes import projection
from twodelta._shapes.mending import mended
from twodelta.errors import FormatError

_INDEX = "the index"


def shapes_of_nodes(
    frame: GeoDataFrame,
    name: str,
    nodes: Nodes | None,
    *,
    id_column: str | None = None,
    crs: Any = None,
    ids: Sequence[Hashable] | None = None,
) -> NodeShapes:
    """Without a graph, the rows are the nodes, and messages call them by any `ids`.

    `crs` is for a table that does not say its own.
    """
    if not len(frame):
        raise FormatError(f"There are no shapes in {name}.")
    notes: list[str] = []
    if nodes is not None:
        rows, notes = _rows_of_nodes(frame, name, nodes, id_column)
        frame, ids = frame.iloc[rows], nodes.graph.ids
    frame = frame.reset_index(drop=True)
    if ids is not None and len(ids) == len(frame):
        frame.index = pandas.Index(ids, object, name="node", tupleize_cols=False)
    frame, on_mending = mended(frame, name)
    frame = projection.with_known_crs(frame, name, crs)
    return NodeShapes(name, lambda: frame, notes + on_mending)


def _rows_of_nodes(
    frame: GeoDataFrame, name: str, nodes: Nodes, id_column: str | None
) -> tuple[Order, list[str]]:
    """The row of each node, and a note on any other rows.

    The key and `id_column` may have been meant for the plans, and so count only where they fit.
    """
    columns = _id_columns(frame, id_column)
    candidates = id_columns_of(columns, nodes.graph, nodes.key) if len(nodes.key) == 1 else []
    if not candidates:
        nodes, candidates = replace(nodes, key=()), id_columns_of(columns, nodes.graph)
    if not candidates:
        raise _no_ids_error(name, columns, nodes.graph)
    found, refusals = [], []
    for each in [each for each in candidates if each.heading != _INDEX] or candidates:
        try:
            found.append((each, _rows_by(each, columns[each.heading], name, nodes)))
        except FormatError as error:
            refusals.append(error)
    if not found:
        raise refusals[0]
    (chosen, rows), *others = found
    for other, other_rows in others:
        if not np.array_equal(rows, other_rows):
            raise FormatError(
                f"The graph fits {name} in two ways: by {_describe(chosen)}, and by "
                f"{_describe(other)}.",
                remedy="Keep only one of them. To choose, give `id_column=` and `key=`.",
            )
    refuse_if_apart(frame.iloc[rows], name, nodes, f"going by {_describe(chosen)}")
    extra = np.delete(np.arange(len(frame)), rows)
    if not len(extra):
        return rows, []
    return rows, [
        f"{len(extra):,} of the {len(frame):,} rows were passed over as no node of the graph, "
        f"such as {columns[chosen.heading][extra[0]]!r:.60}"
    ]


def _describe(found: IdColumn) -> str:
    heading = _INDEX if found.heading == _INDEX else repr(found.heading)
    return f"{heading} with its {'ids' if found.column == 'id' else repr(found.column)}"


def _id_columns(frame: GeoDataFrame, id_column: str | None) -> dict[str, list[str]]:
    """Those that could hold ids, as text."""
    candidates = {_INDEX if frame.index.name is None else str(frame.index.name): frame.index}
    for heading, values in frame.items():
        has_fractions = values.dtype.kind == "f" and (values % 1 > 0).any()
        if values.dtype.name != "geometry" and not has_fractions:
            candidates[str(heading).strip()] = values
    asked_for = [name for name in candidates if name.lower() == (id_column or "").strip().lower()]
    return {heading: as_texts(candidates[heading].tolist()) for heading in asked_for or candidates}


def _rows_by(found: IdColumn, texts: list[str], name: str, nodes: Nodes) -> Order:
    wanted, counts = texts_of(nodes.graph, found.column), Counter(texts)
    missing = [text for text in wanted if text not in counts]
    if missing:
        raise FormatError(
            f"There is no shape in {name} for {len(missing):,} of the {len(wanted):,} nodes, such "
            f"as {missing[0]!r:.60}, going by {_describe(found)}. "
            f"{why_not_among(missing[0], texts)}"
        )
    repeated = [text for text in wanted if counts[text] > 1]
    if repeated:
        raise FormatError(
            f"In {name}, {len(repeated):,} of the nodes have several rows, such as "
            f"{repeated[0]!r:.60}.",
            remedy=f"If they are parts of one shape, join them with dissolve({found.heading!r}).",
        )
    known = set(wanted)
    rows = np.flatnonzero([text in known for text in texts])
    if found.column != "id":
        nodes = replace(nodes, key=(found.column,))
    return rows[match_nodes(nodes, name, [texts[row] for row in rows.tolist()])]


def _no_ids_error(name: str, columns: dict[str, list[str]], graph: DualGraph) -> FormatError:
    headings = sorted(columns, key=lambda heading: not ID_NAME.fullmatch(heading))
    shown = ", ".join(f"{heading} ({columns[heading][0]!r:.30})" for heading in headings[:6])
    if len(headings) > 6:
        shown += ", ..."
    return FormatError(
        f"No column of {name} has the graph's ids, such as {as_text(graph.ids[0])!r:.60}, or "
        f"the values of one of its columns. There are: {shown}.",
        remedy="Check that both are of the same units.",
    )
