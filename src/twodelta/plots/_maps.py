"""Maps of a plan, and of a value for each node."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from twodelta._ensemble.on_map import MappedPlan, other_plan_on, plan_on_map, values_on_map
from twodelta._formats.options import ReadOptions
from twodelta._graph.ids import as_text
from twodelta._io import PathLike
from twodelta._matching.labels import names_as_text
from twodelta._runtime.extras import needing
from twodelta._runtime.options import advising_own_options, as_mapping
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions
from twodelta.scores import Score

with needing("plot", "twodelta.plots"):
    import matplotlib
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap, Normalize


@advising_own_options
def plan_map(
    plan: object,
    shapes: object = None,
    *,
    labels: bool | Mapping[Any, str] | Sequence[str] = False,
    counties: str | None = None,
    zoom: object = None,
    colors: Any = None,
    score: Score | None = None,
    fill: Mapping[str, object] | None = None,
    label: str | Mapping[str, str] | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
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
    - `shapes`: as for `score`; by default those of the plan's file or of `graph`. A bundle or an
      archive also lends its graph and unassigned label to a plan that has no graph.
    - `sample`, `reference`: which plan of an ensemble; by default its first sample.
    - `labels`: True to write each district's name on it; or the text for each, as a dict by name or
      a list by label.
    - `counties`: a column of the graph or the shapes, whose regions get dashed lines.
    - `zoom`: the part to show, beside an inset of the whole. It is a district; regions, as in
      `{"COUNTY": "059"}`; or (west, south, east, north) in the shapes' own coordinates.
    - `colors`: a list to choose from, or a dict by district.
    - `score`: a score of districts to shade them by, such as `scores.VoteShare("D", "R")`. With it,
      `fill` is as for `twodelta.score`, and `label`, `cmap`, `vmin` and `vmax` as for `node_map`.
      `label` may also say what to call the score's columns, as in `{"D": "Democrats"}`. The scale
      of `VoteShare` is centred on 50% and that of `PopulationDeviation` on 0, and the lower side is
      dotted so that it shows in grey. `cmap="RdBu"` makes the first party blue.
    - `crs`: the projection to draw in.

    See `twodelta.plots` for `ax`, `save`, `title`, `size` and `dpi`. The other options say how to
    read the plan, as for `twodelta.load`.
    """
    figure = FigureOptions(ax, save, title, size, dpi)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover, crs=crs
    )
    from twodelta.plots import _canvas
    from twodelta.plots._map_labels import write_labels
    from twodelta.plots._map_shading import DistrictShading
    from twodelta.plots._map_views import view_of

    if score is None and any(each is not None for each in (fill, label, cmap, vmin, vmax)):
        raise OptionError("fill, label, cmap, vmin and vmax are for a map that has a score.")
    if score is not None and colors is not None:
        raise OptionError("Give colors or a score to shade by, not both.")
    _check_scale(cmap, vmin, vmax)
    mapped = plan_on_map(plan, shapes, reading, crs, sample, reference)
    flat = _canvas.flattened(mapped.map, crs)
    view = view_of(zoom, mapped.map, flat, mapped)
    districts, texts = mapped.dissolved(flat), _texts(mapped, labels)
    borders = _canvas.county_lines(mapped.map, flat, counties)

    if score is None:
        fills = _canvas.district_colours(mapped, districts, colors)
        ax, legend = view.axes(figure), []
        _canvas.add_polygons(ax, districts, facecolor=fills, edgecolor="none")
    else:
        shading = DistrictShading.of(
            mapped, score, as_mapping("fill", fill), crs, label, (vmin, vmax)
        )
        ax = view.axes(figure)
        legend = shading.draw(ax, districts, cmap)
    legend += _canvas.add_blanks(ax, flat.polygons[~mapped.is_assigned], "No district")
    legend += _canvas.add_county_lines(ax, borders, counties)
    view.add_district_lines(ax, districts, with_halo=cmap is not None)
    if any(texts):
        write_labels(ax, view, mapped, districts, texts)
    return figure.finish(ax, "", "", legend + view.finish(ax))


@advising_own_options
def node_map(
    values: object,
    shapes: object = None,
    *,
    plan: object = None,
    counties: str | None = None,
    zoom: object = None,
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
      value are hatched. A legend lists up to 24 categories.
    - `shapes`: a GeoDataFrame, a file of shapes, or a bundle or an archive that stores some. By
      default they are those of `graph`.
    - `plan`: one whose districts are outlined; a plan, a column, a stored reference or a file.
    - `label`: text for the colour bar.
    - `cmap`, `vmin`, `vmax`: a matplotlib colour map, and the values at its ends.

    The other options are as for `plan_map`.
    """
    figure = FigureOptions(ax, save, title, size, dpi)
    reading = ReadOptions.parse(
        format, graph, node_order, key, id_column, district_column, unassigned, recover, crs=crs
    )
    from twodelta.plots import _canvas
    from twodelta.plots._map_views import view_of

    _check_scale(cmap, vmin, vmax)
    if label is None:
        label = values if isinstance(values, str) else str(getattr(values, "name", None) or "")
    on_map, column = values_on_map(values, shapes, reading, crs)
    flat = _canvas.flattened(on_map, crs)
    mapped = None if plan is None else other_plan_on(on_map, plan)
    view = view_of(zoom, on_map, flat, mapped)
    borders = _canvas.county_lines(on_map, flat, counties)

    ax = view.axes(figure)
    if column.dtype.kind in "if":
        is_known, legend, norm = np.isfinite(column), [], Normalize(vmin, vmax)
        _canvas.shade(ax, flat.polygons[is_known], column[is_known], label, cmap, norm)
    else:
        is_known = np.array([each is not None and each == each for each in column.tolist()])
        legend = _canvas.colour_categories(ax, flat.polygons[is_known], column[is_known])
    legend += _canvas.add_blanks(ax, flat.polygons[~is_known], "No value")
    legend += _canvas.add_county_lines(ax, borders, counties)
    if mapped is not None:
        view.add_district_lines(ax, mapped.dissolved(flat), with_halo=True)
    return figure.finish(ax, "", "", legend + view.finish(ax))


def _check_scale(cmap: object, vmin: float | None, vmax: float | None) -> None:
    if isinstance(cmap, str) and cmap not in matplotlib.colormaps:
        raise OptionError(f"{cmap!r:.60} is not a colour map of matplotlib's, such as 'viridis'.")
    if vmin is not None and vmax is not None and not vmin < vmax:
        raise OptionError(f"vmin must be less than vmax, and they are {vmin} and {vmax}.")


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
