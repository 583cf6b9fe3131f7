"""Polygons on Axes, and the figure around a map."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.on_map import NodeMap
from twodelta._matching.graph_columns import GraphColumns
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.extras import needing
from twodelta._shapes import outlines
from twodelta.plots._figures import Legend

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.path import Path

_BLANK: dict[str, Any] = {"facecolor": "#eeeeee", "edgecolor": "#b5b5b5", "hatch": "////"}
_COUNTY_LINE: dict[str, Any] = {"linewidth": 0.45, "linestyle": (0, (3, 1.5))}
_COUNTY_COLOUR = "#666666"


def add_polygons(ax: Axes, polygons: NDArray[Any], **style: Any) -> PathCollection:
    """One path for each, holes and islands included."""
    points, ring_starts, first_rings = outlines.ring_points(polygons)
    codes = np.full(len(points), Path.LINETO, Path.code_type)
    codes[ring_starts[:-1]], codes[ring_starts[1:] - 1] = Path.MOVETO, Path.CLOSEPOLY
    spans = pairwise(ring_starts[first_rings].tolist())
    paths = [Path(points[start:stop], codes[start:stop]) for start, stop in spans]
    collection = PathCollection(paths, joinstyle="round", **style)
    ax.add_collection(collection, autolim=False)
    return collection


def add_district_lines(ax: Axes, districts: NDArray[Any], *, with_halo: bool = False) -> None:
    """A halo lets them show on dark colours."""
    width = float(np.clip(2.6 / len(districts) ** 0.35, 0.3, 1.1))  # many small ones need finer
    if with_halo:
        add_polygons(ax, districts, facecolor="none", edgecolor="w", linewidth=2 * width, zorder=3)
    add_polygons(ax, districts, facecolor="none", edgecolor="#1c1c1c", linewidth=width, zorder=3)


def add_blanks(ax: Axes, polygons: NDArray[Any], meaning: str) -> Legend:
    if not len(polygons):
        return []
    add_polygons(ax, polygons, linewidth=0, **_BLANK)
    return [(Patch(linewidth=0.5, **_BLANK), meaning)]


def counties_of(node_map: NodeMap, flat: NodeShapes, column: str) -> NDArray[Any]:
    graph = node_map.graph_with(column)
    fill = {column: None} if column in graph.columns else {}  # a node may be in no county
    codes, names = GraphColumns(graph, fill).groups(column)
    has_one = codes < len(names)
    return outlines.dissolved(flat.polygons[has_one], codes[has_one])


def add_county_lines(ax: Axes, counties: NDArray[Any], column: str) -> Legend:
    # Each border once, or the dashes of two counties would fill each other's gaps.
    paths = [Path(line) for line in outlines.lines_between(counties)]
    lines = PathCollection(paths, facecolor="none", edgecolor=_COUNTY_COLOUR, **_COUNTY_LINE)
    lines.set_zorder(2)
    ax.add_collection(lines, autolim=False)
    return [(Line2D([], [], color=_COUNTY_COLOUR, **_COUNTY_LINE), column)]


def frame_map(ax: Axes, flat: NodeShapes) -> None:
    west, south, east, north = flat.frame.total_bounds
    margin = 0.01 * max(east - west, north - south)
    ax.set(xlim=(west - margin, east + margin), ylim=(south - margin, north + margin))
    ax.set_aspect("equal")
    ax.set_axis_off()
