"""A graph made from a table of shapes: a node for each row, and an edge for each shared border."""

import json
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._graph.assembling import table_of_nodes
from twodelta._graph.attribute_table import AttributeTable
from twodelta._graph.dual import DualGraph, keys_of_edges
from twodelta._graph.ids import ID_NAME, ids_among, tell_rows_apart
from twodelta._model.shapes import GeoDataFrame, NodeShapes
from twodelta._shapes import placing
from twodelta._shapes.borders import Borders
from twodelta._shapes.columns import PlainColumns, columns_of, plain_values
from twodelta._shapes.files import FEATURE_IDS
from twodelta._shapes.joining import shapes_of_nodes
from twodelta._shapes.neighbours import listed_edges, lists_of_neighbours
from twodelta._shapes.outlines import areas_of
from twodelta._shapes.projection import name_of_crs, parse_crs
from twodelta._shapes.tiling import borders_of, tiled
from twodelta.errors import FormatError

_ISLANDS_SHOWN = 50


def graph_of_rows(frame: GeoDataFrame, name: str, crs: object) -> tuple[DualGraph, NodeShapes]:
    """Also gives its shapes, as they would be stored. One warning says all that was done."""
    crs, columns = parse_crs(crs), columns_of(frame, name)
    ids, notes = _ids_of(frame, columns, name)
    shapes = shapes_of_nodes(frame[[frame.active_geometry_name]], name, None, crs=crs, ids=ids)
    flat = placing.to_measure(tiled(shapes), crs)
    borders = borders_of(flat)
    measured = {
        "area": areas_of(flat.polygons).tolist,
        "boundary_node": (borders.own > 0).tolist,
        "boundary_perim": borders.own.tolist,
    }
    notes += [f"the column {key!r} was renamed {key + '_'!r}" for key in measured if key in columns]
    neighbours = lists_of_neighbours(columns, name)
    if neighbours is not None:
        del columns[neighbours[0]]
    graph = DualGraph(
        tuple(ids),
        table_of_nodes(ids, columns, taken=measured),
        borders.pairs,
        AttributeTable(len(borders.pairs), {}),
        {"crs": _as_stated(flat.frame.crs)},
    )
    if neighbours is not None:
        heading, lists = neighbours
        edges = listed_edges(lists, graph, f"The neighbours in {heading!r} of {name}")
        graph = replace(graph, edges=edges, edge_data=AttributeTable(len(edges), {}))
    graph.edges.flags.writeable = False
    graph, on_lengths = _with_shared_lengths(graph.with_columns(measured), borders)
    flat.changed(flat.frame, *notes, *on_lengths, *_on_islands(graph)).warn_of_notes()
    return graph, shapes if crs is None or crs.is_geographic else flat


def _ids_of(
    frame: GeoDataFrame, columns: PlainColumns, name: str
) -> tuple[list[Hashable], list[str]]:
    """An index that the user has named; or a column such as a GEOID; or any index. With notes."""
    index = frame.index
    found = ids_among(columns) if index.name in (None, FEATURE_IDS) else None
    if found is not None:
        return found, []
    ids = plain_values(index)
    if not tell_rows_apart(ids):
        raise FormatError(
            f"The index of {name} gives the nodes' ids, but has a gap, a repeat or several levels.",
            remedy="Use reset_index(), or set_index with a column of ids.",
        )
    if index.name not in (None, FEATURE_IDS):
        columns.setdefault(str(index.name), partial(list, ids))  # for a key to name
        return ids, []
    unfit = filter(ID_NAME.fullmatch, columns)
    return ids, [f"the column {key!r} has gaps or repeats, and so is not the ids" for key in unfit]


def _as_stated(crs: Any) -> str:
    """As GerryChain has it, but with a name for a table's record where PROJ has none."""
    stated = crs.to_json_dict()
    if crs.name == "unknown":
        stated["name"] = name_of_crs(crs)
    return json.dumps(stated)


def _with_shared_lengths(graph: DualGraph, borders: Borders) -> tuple[DualGraph, list[str]]:
    """Without them if a border is no edge: perimeters that were summed from them would be short."""
    edges, bordering = keys_of_edges(graph.edges), keys_of_edges(borders.pairs)
    missed = borders.pairs[~np.isin(bordering, edges)]
    if len(missed):
        one, other = (graph.ids[row] for row in missed[0])
        return graph, [
            f"the neighbours leave out {len(missed):,} of the shared borders, such as that of "
            f"{one!r:.60} and {other!r:.60}, so the edges have no 'shared_perim' and perimeters "
            "come from the shapes"
        ]
    lengths = np.zeros(len(edges))
    lengths[edges.searchsorted(bordering)] = borders.shared
    return graph.with_columns(edges={"shared_perim": lengths.tolist}), []


def _on_islands(graph: DualGraph) -> list[str]:
    parts = _parts_of(graph)
    sizes = np.bincount(parts)
    islands = np.flatnonzero(parts != sizes.argmax())
    # The smallest first, or one large island would crowd out all the others.
    islands = islands[np.lexsort((parts[islands], sizes[parts[islands]]))]
    if not len(islands):
        return []
    shown = [f"{graph.ids[row]!r:.60}" for row in islands[:_ISLANDS_SHOWN].tolist()]
    if len(islands) > len(shown):
        shown.append(f"and {len(islands) - len(shown):,} more")
    return [
        f"islands that no edge joins to the mainland have {len(islands):,} of the {len(graph):,} "
        f"nodes: {', '.join(shown)}"
    ]


def _parts_of(graph: DualGraph) -> NDArray[np.intp]:
    """For each node, the first that it is connected to."""
    firsts = np.arange(len(graph))
    while True:
        lower, higher = np.sort(firsts[graph.edges]).T
        if np.array_equal(lower, higher):
            return firsts
        np.minimum.at(firsts, higher, lower)
        while not np.array_equal(firsts[firsts], firsts):
            firsts = firsts[firsts]
