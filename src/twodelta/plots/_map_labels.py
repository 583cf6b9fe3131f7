"""The labels of a map's districts: large enough to read, and clear of each other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._ensemble.on_map import MappedPlan
from twodelta._runtime.extras import needing
from twodelta._shapes import outlines, viewing
from twodelta.plots._map_views import MapView

with needing("plot", "twodelta.plots"):
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import RendererBase
    from matplotlib.lines import Line2D
    from matplotlib.offsetbox import AnchoredText
    from matplotlib.patheffects import withStroke

# Lengths are in points.
_SMALLEST, _LARGEST = 6.5, 11  # of text
_LEAST_RADIUS = 2  # a label would hide all of a district with less room
_GAP = 1.2  # around a text, a dot or a line
_SHORTEST_LINE, _LONGEST_LINE = 3, 16
_ALONG_LINE = np.linspace(0, 1, 12)[:, np.newaxis]


class _MapLabel:
    """A district's text, and the line that leads to it if it has to stand outside."""

    def __init__(self, ax: Axes, shape: Any, spot: Any, text: str, *, is_wanted: bool) -> None:
        self.shape, self.spot, self.radius, self.is_wanted = shape, spot[:2], spot[2], is_wanted
        style: dict[str, Any] = {"ha": "center", "va": "center_baseline", "in_layout": False}
        self._text = ax.text(spot[0], spot[1], text, parse_math=False, zorder=5, **style)
        self._line = Line2D([], [], color="black", linewidth=0.5, marker="o", markersize=1.3)
        self._line.set(markevery=[0], zorder=4, in_layout=False, path_effects=[_halo(1.3)])
        ax.add_artist(self._line)

    def resize(self, scale: float, renderer: RendererBase, dpi: float) -> tuple[NDArray[Any], bool]:
        """As large as its district has room for. Returns half its extent, and whether it fits."""
        self._text.set(size=_LARGEST, visible=True)
        half = np.array(self._text.get_window_extent(renderer).size) * 72 / dpi / 2
        half[1] -= 0.1 * _LARGEST  # a line is taller than its letters
        fitting = _LARGEST * self.radius * scale / max(half.max(), 0.85 * np.hypot(*half))
        size = float(np.clip(fitting, _SMALLEST, _LARGEST))
        self._text.set(size=size, path_effects=[_halo(size / 4)])
        return half * size / _LARGEST + _GAP, bool(fitting >= _SMALLEST)

    def hide(self) -> None:
        self._text.set_visible(False)
        self._line.set_visible(False)

    def move(self, centre: NDArray[Any], *, has_line: bool) -> None:
        tag = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0.3}
        self._text.set(position=tuple(centre), bbox=tag if has_line else None)
        self._line.set(data=np.column_stack([self.spot, centre]), visible=has_line)


def _halo(width: float) -> withStroke:
    return withStroke(linewidth=width, foreground="white")


class _LabelRoom:
    """What is still free of a map. `scale` is in points to the map's unit."""

    def __init__(self, labels: Sequence[_MapLabel], window: viewing.Bounds, scale: float) -> None:
        self._scale, self._corners = scale, np.reshape(window, (2, 2)) * scale
        self._spots = np.reshape([each.spot for each in labels], (-1, 2)) * scale
        self._boxes = np.empty((0, 4))  # x, y, and half the width and the height
        self._on_lines = np.empty((0, 2))

    def place(self, label: _MapLabel, half: NDArray[Any]) -> bool:
        """As near its spot as it hides no label, line or other spot. Returns whether it could."""
        spot = label.spot * self._scale
        points = np.concatenate([self._spots[(self._spots != spot).any(axis=1)], self._on_lines])
        taken = np.concatenate([self._boxes, np.pad(points, [(0, 0), (0, 2)], constant_values=1)])
        taken = taken[_meet(spot[np.newaxis], 2 * half + _LONGEST_LINE, taken)[0]]
        has_room = label.radius * self._scale >= _LEAST_RADIUS
        # Most stay where they are, so other places are seldom looked at.
        for reach in np.zeros(2), half + _LONGEST_LINE:
            places = spot + _offsets(reach)
            is_free = ~_meet(places, half, taken).any(axis=1)
            is_free &= (places - half >= self._corners[0]).all(axis=1)
            is_free &= (places + half <= self._corners[1]).all(axis=1)
            for place in places[is_free]:
                is_inside = has_room and viewing.has_point(label.shape, *place / self._scale)
                if is_inside or self._take_line(spot, place, half):
                    self._boxes = np.vstack([self._boxes, [*place, *half]])
                    label.move(place / self._scale, has_line=not is_inside)
                    return True
        return False

    def _take_line(self, spot: NDArray[Any], place: NDArray[Any], half: NDArray[Any]) -> bool:
        """Unless it would be too short to see, or run under a label."""
        if (np.abs(place - spot) < half + _SHORTEST_LINE).all():
            return False
        line = spot + _ALONG_LINE * (place - spot)
        if _meet(line, np.zeros(2), self._boxes).any():
            return False
        self._on_lines = np.concatenate([self._on_lines, line])
        return True


def _offsets(reach: NDArray[Any]) -> NDArray[Any]:
    """A grid about 0, with the nearest first."""
    across, up = (1.5 * np.arange(-n, n + 1) for n in reach // 1.5)
    grid = np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2)
    return grid[np.argsort(np.hypot(grid[:, 0], grid[:, 1]), kind="stable")]


def _meet(centres: NDArray[Any], half: NDArray[Any], boxes: NDArray[Any]) -> NDArray[np.bool_]:
    """For a box of this size at each centre, which of those it meets."""
    apart = np.abs(centres[:, np.newaxis] - boxes[:, :2])
    return np.asarray((apart < boxes[:, 2:] + half).all(axis=-1))


class _LabelPlacer(Artist):
    """Arranges the labels just before they are drawn, since only then is the map's scale known."""

    zorder = 0

    def __init__(self, ax: Axes, labels: list[_MapLabel], window: viewing.Bounds) -> None:
        super().__init__()
        self._ax, self._window, self._arranged_for = ax, window, 0.0
        self._labels = sorted(labels, key=lambda each: -each.radius)  # the order of choosing
        self.set_in_layout(False)
        below: dict[str, Any] = {"bbox_to_anchor": (1, 0), "bbox_transform": ax.transAxes}
        below |= {"frameon": False, "pad": 0, "borderpad": 0.2, "prop": {"size": 7}}
        self._note = AnchoredText(" ", "upper right", **below)
        ax.add_artist(self._note).set_clip_on(False)

    def draw(self, renderer: RendererBase) -> None:
        scale = self._ax.bbox.width * 72 / self._ax.figure.dpi / np.ptp(self._ax.get_xlim())
        if not np.isclose(scale, self._arranged_for, rtol=1e-3, atol=0):
            self._arrange(scale, renderer)
            self._arranged_for = scale

    def _arrange(self, scale: float, renderer: RendererBase) -> None:
        room, n_left_out = _LabelRoom(self._labels, self._window, scale), 0
        for label in self._labels:
            half, fits = label.resize(scale, renderer, self._ax.figure.dpi)
            if not ((fits or label.is_wanted) and room.place(label, half)):
                label.hide()
                n_left_out += label.is_wanted
        which = "1 district has" if n_left_out == 1 else f"{n_left_out:,} districts have"
        self._note.txt.set_text(
            f"{which} no room for a label at this scale." if n_left_out else " "
        )


def write_labels(
    ax: Axes, view: MapView, plan: MappedPlan, districts: NDArray[Any], texts: Sequence[str]
) -> None:
    """Each text lies where the part of its district that shows has most room."""
    shows, parts = view.visible(districts)
    is_wanted = np.isin(plan.districts, plan.labels[view.is_wanted]).tolist()
    spots = outlines.roomiest_spots(parts)
    labels = [
        _MapLabel(ax, part, spot, texts[index], is_wanted=is_wanted[index])
        for index, part, spot in zip(np.flatnonzero(shows).tolist(), parts, spots, strict=True)
        if texts[index]
    ]
    ax.add_artist(_LabelPlacer(ax, labels, view.window))
