"""How a map is drawn. Importing this takes the extra for shapes."""

import colorsys
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.on_map import MappedPlan, NodeMap
from twodelta._graph.ids import as_text, as_texts
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.extras import needing
from twodelta._runtime.warn import warn
from twodelta._shapes import outlines, placing, projection
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, checked_colours
from twodelta.plots._panels import Legend

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.collections import PathCollection
    from matplotlib.colors import Normalize
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch
    from matplotlib.path import Path

_BLANK: dict[str, Any] = {"facecolor": "#eeeeee", "edgecolor": "#b5b5b5", "hatch": "////"}
_COUNTY_LINE: dict[str, Any] = {"linewidth": 0.45, "linestyle": (0, (3, 1.5))}
_COUNTY_COLOUR = "#666666"
_MOST_CATEGORIES = 24  # that a legend lists

# Light enough for black text and lines. None is grey, which stands for no district.
_PALETTE = (
    "#8fc1e3",
    "#f5b971",
    "#8ed1a8",
    "#e99ab8",
    "#f4e68a",
    "#b7a4dd",
    "#e58a72",
    "#c4dc7e",
    "#5fb5b5",
    "#d2ae8e",
    "#7f9cdb",
    "#f6d3d9",
)
# For districts. Each is a step darker than the one before, so that neighbours differ in grey too.
_TONES = "#fdf7c3", "#c3e2f5", "#f7bb78", "#86c9a2", "#d27f9f", "#6f86c6"


def flattened(on_map: NodeMap, crs: object) -> NodeShapes:
    on_map.shapes.warn_of_notes()  # but not of what follows, since nothing is measured
    return placing.to_draw(on_map.shapes, projection.parse_crs(crs))


def axes_around(flat: NodeShapes, figure: FigureOptions) -> Axes:
    ax = figure.axes()
    west, south, east, north = flat.frame.total_bounds
    margin = 0.01 * max(east - west, north - south)
    ax.set(xlim=(west - margin, east + margin), ylim=(south - margin, north + margin))
    ax.set_aspect("equal")
    ax.set_axis_off()
    if figure.may_reshape:
        height = 7 * (north - south) / (east - west)
        ax.figure.figure.set_size_inches(7 * np.clip(7 / height, 0.65, 1), np.clip(height, 2, 7))
    return ax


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


def county_lines(node_map: NodeMap, flat: NodeShapes, column: str | None) -> list[Path]:
    """Each border once, or the dashes of two counties would fill each other's gaps."""
    if column is None:
        return []
    codes, names = node_map.regions(column)
    has_one = codes < len(names)
    counties = outlines.dissolved(flat.polygons[has_one], codes[has_one])
    return [Path(line) for line in outlines.lines_between(counties)]


def add_county_lines(ax: Axes, paths: list[Path], column: str | None) -> Legend:
    if column is None:
        return []
    lines = PathCollection(paths, facecolor="none", edgecolor=_COUNTY_COLOUR, **_COUNTY_LINE)
    lines.set_zorder(2)
    ax.add_collection(lines, autolim=False)
    return [(Line2D([], [], color=_COUNTY_COLOUR, **_COUNTY_LINE), column)]


def shade(
    ax: Axes, polygons: NDArray[Any], values: NDArray[Any], label: str, cmap: Any, norm: Normalize
) -> None:
    if not len(values):
        return
    # An edge in the colour of its face covers the seam that would show between two shapes.
    style = {"cmap": cmap, "norm": norm, "edgecolor": "face", "linewidth": 0.3}
    shaded = add_polygons(ax, polygons, array=values, **style)
    shaded.autoscale_None()
    if values.min() < norm.vmin:
        extend = "both" if values.max() > norm.vmax else "min"
    else:
        extend = "max" if values.max() > norm.vmax else "neither"
    bar = ax.figure.colorbar(shaded, ax=ax, shrink=0.7, pad=0.02, extend=extend)
    bar.set_label(label, parse_math=False)
    bar.outline.set_visible(False)


def colour_categories(ax: Axes, polygons: NDArray[Any], values: NDArray[Any]) -> Legend:
    names, codes = np.unique(as_texts(values.tolist()), return_inverse=True)
    colours = [_colour(_PALETTE, index) for index in range(len(names))]
    fills = [colours[code] for code in codes.tolist()]
    add_polygons(ax, polygons, facecolor=fills, edgecolor="face", linewidth=0.3)
    if len(names) > _MOST_CATEGORIES:
        return []
    return [(Patch(color=each), name) for name, each in zip(names.tolist(), colours, strict=True)]


def _colour(palette: Sequence[Any], index: int) -> Any:
    """After the palette comes an endless series, whose hues are spread by the golden ratio."""
    if index < len(palette):
        return palette[index]
    return colorsys.hls_to_rgb(index * 0.618034 % 1, 0.55 + 0.1 * (index % 3), 0.55)


def district_colours(plan: MappedPlan, districts: NDArray[Any], given: Any) -> list[Any]:
    """`given` is a list to choose from, a dict by the districts' names, or None."""
    names = plan.district_names()
    if isinstance(given, Mapping):
        by_name = {as_text(name): colour for name, colour in given.items()}
        for name in names:
            if name not in by_name:
                raise OptionError(f"colors has none for the district {name!r:.60}.")
        return checked_colours(by_name[name] for name in names)
    palette = _TONES if given is None else given
    palette = checked_colours([palette] if isinstance(palette, str) else palette)
    neighbours = np.concatenate([outlines.touching(districts), _joined_by_edges(plan)])
    chosen = _choose(len(names), neighbours, len(palette))
    if given is not None and chosen.max() >= len(palette):
        warn(f"Colours were added to the {len(palette):,} given, to keep neighbours apart.")
    return [_colour(palette, each) for each in chosen.tolist()]


def _joined_by_edges(mapped: MappedPlan) -> NDArray[np.int64]:
    """Pairs of districts that the graph joins, as across a bay."""
    graph = mapped.map.annotations.graph
    if graph is None:
        return np.empty((0, 2), np.int64)
    edges = graph.edges[mapped.is_assigned[graph.edges].all(axis=1)]
    pairs = mapped.districts.searchsorted(mapped.labels[edges])
    return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def _choose(n_districts: int, neighbours: NDArray[np.int64], n_colours: int) -> NDArray[np.int64]:
    """Brélaz's DSATUR: the district with the most colours around it goes next.

    It takes the free colour that has been used least, or a new one if none is free.
    """
    near: list[list[int]] = [[] for _ in range(n_districts)]
    for one, other in neighbours.tolist():
        near[one].append(other)
        near[other].append(one)
    around: list[set[int]] = [set() for _ in near]
    urgency = np.array([len(each) / (n_districts + 1) for each in near])
    chosen, uses = np.zeros(n_districts, np.int64), [0] * n_colours
    for _ in near:
        district = int(urgency.argmax())
        free = [colour for colour in range(len(uses)) if colour not in around[district]]
        if not free:
            free = [len(uses)]
            uses.append(0)
        colour = min(free, key=uses.__getitem__)
        chosen[district], urgency[district] = colour, -np.inf
        uses[colour] += 1
        for other in near[district]:
            urgency[other] += colour not in around[other]
            around[other].add(colour)
    return chosen
