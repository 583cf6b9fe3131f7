"""What a map shows: all the shapes, or a part beside an inset that says where it lies."""

import math
import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.on_map import MappedPlan, NodeMap
from twodelta._graph.ids import as_text
from twodelta._matching.labels import plain_name
from twodelta._model.shapes import NodeShapes
from twodelta._runtime.extras import needing
from twodelta._shapes import outlines, viewing
from twodelta._shapes.viewing import Bounds
from twodelta.errors import OptionError
from twodelta.plots import _canvas
from twodelta.plots._figures import FigureOptions
from twodelta.plots._panels import Legend

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D
    from matplotlib.transforms import Bbox, TransformedBbox

# As shares of the longer side of what is zoomed to.
_MARGIN, _SHORTEST_SIDE = 0.05, 0.7
_INSET_WIDTH, _INSET_HEIGHT, _INSET_GAP = 0.27, 0.4, 0.025
_RIBBON: dict[str, Any] = {"linewidth": 4.5, "alpha": 0.4}


@dataclass(frozen=True)
class MapView:
    """All the shapes. `is_wanted` has the nodes that the map is about."""

    flat: NodeShapes
    is_wanted: NDArray[np.bool_]

    @property
    def window(self) -> Bounds:
        return viewing.bounds_of(self.flat.polygons)

    def axes(self, figure: FigureOptions) -> Axes:
        return _canvas.axes_around(self.flat, figure)

    def visible(self, polygons: NDArray[Any]) -> tuple[NDArray[np.bool_], NDArray[Any]]:
        """Which of them show, and what shows of those."""
        return np.ones(len(polygons), bool), polygons

    def add_district_lines(self, ax: Axes, districts: NDArray[Any], *, with_halo: bool) -> None:
        """Only those that show count towards how fine they are."""
        shows, _ = self.visible(districts)
        if shows.any():
            _canvas.add_district_lines(ax, districts[shows], with_halo=with_halo)

    def finish(self, ax: Axes) -> Legend:
        """Once everything else is drawn."""
        return []


@dataclass(frozen=True)
class _ZoomedView(MapView):
    """The inset lies in a strip of the Axes beside the window, so no layout makes it hide any."""

    target: NDArray[Any]  # one shape
    name: str  # for the legend; a box has none

    @property
    def window(self) -> Bounds:
        lows, highs = np.reshape(viewing.bounds_of(self.target), (2, 2))
        longest = (highs - lows).max()
        room = np.maximum(highs - lows, _SHORTEST_SIDE * longest) + 2 * _MARGIN * longest
        (west, south), (east, north) = (lows + highs - room) / 2, (lows + highs + room) / 2
        return west, south, east, north

    @property
    def _inset(self) -> Bounds:
        west, south, east, north = self.window
        side = max(east - west, north - south)
        right = west - _INSET_GAP * side
        return right - _INSET_WIDTH * side, north - _INSET_HEIGHT * side, right, north

    def axes(self, figure: FigureOptions) -> Axes:
        both = viewing.rectangle((self._inset[0], *self.window[1:]))
        frame = outlines.frame_of({"geometry": both}, self.flat.frame.crs)
        return _canvas.axes_around(self.flat.changed(frame), figure)

    def visible(self, polygons: NDArray[Any]) -> tuple[NDArray[np.bool_], NDArray[Any]]:
        shows = viewing.meeting(polygons, self.window)
        return shows, viewing.within(polygons[shows], self.window)

    def finish(self, ax: Axes) -> Legend:
        legend: Legend = []
        if self.name:
            _outline(ax, self.target, zorder=2.5, **_RIBBON)
            legend.append((Line2D([], [], color="black", **_RIBBON), self.name))
        for each in ax.collections:
            each.set_clip_box(TransformedBbox(Bbox.from_extents(*self.window), ax.transData))
        _outline(ax, viewing.rectangle(self.window), linewidth=0.8, zorder=3)
        self._add_inset(ax)
        return legend

    def _add_inset(self, ax: Axes) -> None:
        inset = ax.inset_axes(Bbox.from_extents(*self._inset).bounds, transform=ax.transData)
        whole, window = viewing.rough_union_of(self.flat.polygons), viewing.rectangle(self.window)
        west, south, east, north = viewing.bounds_of(np.concatenate([whole, window]))
        inset.set(xlim=(west, east), ylim=(south, north), aspect="equal", anchor="N")
        inset.set_axis_off()
        style = {"linewidth": 0.4, "clip_on": False}
        _canvas.add_polygons(inset, whole, facecolor="#ececec", edgecolor="#666666", **style)
        if self.name:
            _canvas.add_polygons(inset, self.target, facecolor="#777777", edgecolor="none")
        _outline(inset, window, linewidth=1, clip_on=False)


def _outline(ax: Axes, polygons: NDArray[Any], **style: Any) -> None:
    _canvas.add_polygons(ax, polygons, facecolor="none", edgecolor="black", **style)


def view_of(zoom: object, on_map: NodeMap, flat: NodeShapes, plan: MappedPlan | None) -> MapView:
    """`zoom` is None, a district, regions as {column: values}, or a box."""
    if zoom is None:
        return MapView(flat, np.ones(len(flat), bool))
    if isinstance(zoom, Mapping):
        is_wanted, name = _regions(zoom, on_map)
    elif isinstance(zoom, str | numbers.Integral) and not isinstance(zoom, bool):
        is_wanted, name = _district(zoom, plan)
    else:
        box = _parse_box(zoom)
        is_wanted = _in_box(box, on_map.shapes)
        return _ZoomedView(flat, is_wanted, viewing.box_on(flat, box, on_map.shapes), "")
    return _ZoomedView(flat, is_wanted, viewing.union_of(flat.polygons[is_wanted]), name)


def _regions(zoom: Mapping[Any, Any], on_map: NodeMap) -> tuple[NDArray[np.bool_], str]:
    if len(zoom) != 1:
        raise OptionError(f"zoom takes the regions of one column, not of {list(zoom)}.")
    [(column, given)] = zoom.items()
    is_list = isinstance(given, Collection) and not isinstance(given, str)
    codes, names = on_map.regions(column, given if is_list else [given])
    if not names:
        raise OptionError(f"zoom names no region of the column {column!r}.")
    return codes < len(names), f"{column} {', '.join(map(as_text, names))}"


def _district(given: object, plan: MappedPlan | None) -> tuple[NDArray[np.bool_], str]:
    for_a_county = "For a county, give its column and its value there, as in `zoom={'COUNTY': 59}`."
    if plan is None:
        raise OptionError(
            f"zoom names the district {given!r:.60}, and the map has no plan.",
            remedy=f"Give `plan=`. Give `sample=`. {for_a_county}",
        )
    names = plan.district_names()
    for label, name in zip(plan.districts.tolist(), names, strict=True):
        if plain_name(name) == plain_name(given):
            return plan.labels == label, f"District {name}"
    more = " and more" if names[10:] else ""
    raise OptionError(
        f"The plan has no district {given!r:.60} to zoom to. It has {names[:10]}{more}.",
        remedy=for_a_county,
    )


def _parse_box(given: object) -> Bounds:
    sides = list(given) if isinstance(given, Collection) else []
    if len(sides) != 4 or not all(isinstance(each, numbers.Real) for each in sides):
        raise TypeError(
            "zoom is a district, regions as {column: values}, or a box as (west, south, east, "
            f"north), not {given!r:.60}."
        )
    west, south, east, north = box = tuple(map(float, sides))
    if not (west < east and south < north and all(map(math.isfinite, box))):
        raise OptionError(
            f"A box is (west, south, east, north), with west < east and south < north, not {box}."
        )
    return west, south, east, north


def _in_box(box: Bounds, own: NodeShapes) -> NDArray[np.bool_]:
    is_in = viewing.meeting(own.polygons, box)
    if not is_in.any():
        bounds = ", ".join(f"{each:.7g}" for each in viewing.bounds_of(own.polygons))
        raise OptionError(
            f"No shape lies in the box {box}.",
            remedy=f"Give its west, south, east and north in the shapes' own coordinates "
            f"({own.frame.crs.name}), in which they span ({bounds}).",
        )
    return is_in
