"""Maps of a plan, and of a value for each node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.on_map import (
    MappedPlan,
    NodeMap,
    other_plan_on,
    plan_on_map,
    values_on_map,
)
from twodelta._formats.options import ReadOptions
from twodelta._graph.ids import as_text
from twodelta._io import PathLike
from twodelta._matching.labels import names_as_text
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.extras import needing
from twodelta._runtime.options import advising_own_options
from twodelta.errors import OptionError
from twodelta.plots._colouring import PALETTE, district_colours, more_colour
from twodelta.plots._figures import (
    FigureOptions,
    Legend,
    axes_for,
    check_options,
    finish,
    is_our_own,
)

with needing("plot", "twodelta.plots"):
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap, Normalize
    from matplotlib.patches import Patch
    from matplotlib.patheffects import withStroke

_MOST_CATEGORIES = 24  # that a legend lists
_SMALLEST_TEXT, _LARGEST_TEXT = 3.5, 11  # points


@advising_own_options
def plan_map(
    plan: object,
    shapes: object = None,
    *,
    labels: bool | Mapping[Any, str] | Sequence[str] = False,
    counties: str | None = None,
    colors: Any = None,
    sample: int | None = None,
    reference: object = None,
    crs: object = None,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
    recover: bool = False,
) -> Axes:
    """Draw a plan's districts, in colours that differ between neighbours, and return the Axes.

    - `plan`: a plan in any form, the name of a column or of a stored reference, or an ensemble.
    - `shapes`: as for `score`; by default those that the plan's file stores. A bundle or an archive
      also lends its graph and unassigned label to a plan that has no graph.
    - `sample`, `reference`: which plan of an ensemble; by default its first sample.
    - `labels`: True to write each district's name on it; or the text for each, as a dict by name or
      a list by label.
    - `counties`: a column of the graph or the shapes, whose regions get dashed lines.
    - `colors`: a list to choose from, or a dict by district.
    - `crs`: the projection to draw in.

    See `twodelta.plots` for `ax`, `save`, `title`, `size` and `dpi`. The other options say how to
    read the plan, as for `twodelta.load`.
    """
    figure = _figure_options(ax, save, title, size, dpi)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    from twodelta._shapes.outlines import touching
    from twodelta.plots import _canvas

    mapped = plan_on_map(plan, shapes, reading, crs, sample, reference)
    flat = _flattened(mapped.map, crs)
    districts, texts = mapped.dissolved(flat), _texts(mapped, labels)
    neighbours = np.concatenate([touching(districts), _joined_by_edges(mapped)])
    fills = district_colours(mapped.district_names(), neighbours, colors)
    regions = None if counties is None else _canvas.counties_of(mapped.map, flat, counties)

    ax = _axes(flat, figure)
    _canvas.add_polygons(ax, districts, facecolor=fills, edgecolor="none")
    legend = _canvas.add_blanks(ax, flat.polygons[~mapped.is_assigned], "No district")
    if regions is not None:
        legend += _canvas.add_county_lines(ax, regions, str(counties))
    _canvas.add_district_lines(ax, districts)
    if any(texts):
        _write_on(ax, districts, texts)
    return finish(ax, "", "", legend, figure)


@advising_own_options
def node_map(
    values: object,
    shapes: object,
    *,
    plan: object = None,
    counties: str | None = None,
    label: str | None = None,
    cmap: str | Colormap = "viridis",
    vmin: float | None = None,
    vmax: float | None = None,
    crs: object = None,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
    format: str | None = None,
    graph: object = None,
    node_order: str | None = None,
    key: str | Sequence[str] | None = None,
    id_column: str | None = None,
    district_column: str | None = None,
    unassigned: int | None = None,
    recover: bool = False,
) -> Axes:
    """Draw the nodes, shaded by numbers or coloured by categories, and return the Axes.

    - `values`: an array in node order, a dict or Series by id, or a column's name. Nodes without a
      value are hatched.
    - `shapes`: a GeoDataFrame, a file of shapes, or a bundle or an archive that stores some.
    - `plan`: one whose districts are outlined; a plan, a column, a stored reference or a file.
    - `label`: text for the colour bar.
    - `cmap`, `vmin`, `vmax`: a matplotlib colour map, and the values at its ends.

    The other options are as for `plan_map`.
    """
    figure = _figure_options(ax, save, title, size, dpi)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover
    )
    from twodelta.plots import _canvas

    if isinstance(cmap, str) and cmap not in matplotlib.colormaps:
        raise OptionError(f"{cmap!r:.60} is not a colour map of matplotlib's, such as 'viridis'.")
    if vmin is not None and vmax is not None and not vmin < vmax:
        raise OptionError(f"vmin must be less than vmax, and they are {vmin} and {vmax}.")
    if label is None:
        label = values if isinstance(values, str) else str(getattr(values, "name", None) or "")
    on_map, column = values_on_map(values, shapes, reading, crs)
    flat = _flattened(on_map, crs)
    districts = None if plan is None else other_plan_on(on_map, plan).dissolved(flat)
    regions = None if counties is None else _canvas.counties_of(on_map, flat, counties)

    ax = _axes(flat, figure)
    if column.dtype.kind in "if":
        is_known, legend = np.isfinite(column), []
        _shade(ax, flat.polygons[is_known], column[is_known], label, cmap, Normalize(vmin, vmax))
    else:
        is_known = np.array([each is not None and each == each for each in column.tolist()])
        legend = _colour_categories(ax, flat.polygons[is_known], column[is_known])
    legend += _canvas.add_blanks(ax, flat.polygons[~is_known], "No value")
    if regions is not None:
        legend += _canvas.add_county_lines(ax, regions, str(counties))
    if districts is not None:
        _canvas.add_district_lines(ax, districts, with_halo=True)
    return finish(ax, "", "", legend, figure)


def _figure_options(
    ax: Axes | None,
    save: PathLike | None,
    title: str | None,
    size: tuple[float, float] | None,
    dpi: float | None,
) -> FigureOptions:
    options = FigureOptions(ax=ax, save=save, title=title, size=size, dpi=dpi)
    check_options("A map", options)
    return options


def _flattened(on_map: NodeMap, crs: object) -> NodeShapes:
    from twodelta._shapes import projection

    on_map.shapes.warn_of_notes()  # but not of the projection, since nothing is measured
    return projection.flattened(on_map.shapes, projection.parse_crs(crs))


def _axes(flat: NodeShapes, figure: FigureOptions) -> Axes:
    from twodelta.plots import _canvas

    ax = axes_for(figure)
    _canvas.frame_map(ax, flat)
    if figure.get("size") is None and (figure.get("ax") is None or is_our_own(ax)):
        west, south, east, north = flat.frame.total_bounds
        height = 7 * (north - south) / (east - west)
        ax.figure.figure.set_size_inches(7 * np.clip(7 / height, 0.65, 1), np.clip(height, 2, 7))
    return ax


def _joined_by_edges(mapped: MappedPlan) -> NDArray[np.int64]:
    """Pairs of districts that the graph joins, as across a bay."""
    graph = mapped.map.annotations.graph
    if graph is None:
        return np.empty((0, 2), np.int64)
    edges = graph.edges[mapped.is_assigned[graph.edges].all(axis=1)]
    pairs = mapped.districts.searchsorted(mapped.labels[edges])
    return np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0)


def _texts(mapped: MappedPlan, labels: object) -> list[str]:
    names = mapped.district_names()
    if isinstance(labels, Mapping):
        given = {as_text(name): str(text) for name, text in labels.items()}
        if given and given.keys().isdisjoint(names):
            raise OptionError(f"labels names none of the districts, which are {names[:10]}.")
        return [given.get(name, "") for name in names]
    if isinstance(labels, Sequence) and not isinstance(labels, str):
        by_label = names_as_text(labels)
        return [by_label.get(label, "") for label in mapped.districts.tolist()]
    if not isinstance(labels, bool | np.bool_ | None):
        raise TypeError(f"labels is True, False, a dict or a list, not {labels!r:.60}.")
    return names if labels else []


def _write_on(ax: Axes, districts: NDArray[Any], texts: list[str]) -> None:
    """Each text lies where its district has most room, and is as large as fits there."""
    from twodelta._shapes.outlines import roomiest_spots

    ax.apply_aspect()
    points_per_unit = ax.bbox.width * 72 / ax.figure.dpi / np.ptp(ax.get_xlim())
    for (x, y, radius), text in zip(roomiest_spots(districts), texts, strict=True):
        fitting = 2 * radius * points_per_unit / max(0.8, 0.55 * len(text))
        size = float(np.clip(fitting, _SMALLEST_TEXT, _LARGEST_TEXT))
        halo = withStroke(linewidth=size / 6, foreground="white")
        style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "path_effects": [halo]}
        ax.text(x, y, text, size=size, parse_math=False, zorder=4, in_layout=False, **style)


def _shade(
    ax: Axes, polygons: NDArray[Any], values: NDArray[Any], label: str, cmap: Any, norm: Normalize
) -> None:
    from twodelta.plots._canvas import add_polygons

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


def _colour_categories(ax: Axes, polygons: NDArray[Any], values: NDArray[Any]) -> Legend:
    from twodelta.plots._canvas import add_polygons

    names, codes = np.unique(list(map(as_text, values.tolist())), return_inverse=True)
    colours = [PALETTE[i] if i < len(PALETTE) else more_colour(i) for i in range(len(names))]
    fills = [colours[code] for code in codes.tolist()]
    add_polygons(ax, polygons, facecolor=fills, edgecolor="face", linewidth=0.3)
    if len(names) > _MOST_CATEGORIES:
        return []
    return [(Patch(color=each), name) for name, each in zip(names.tolist(), colours, strict=True)]
