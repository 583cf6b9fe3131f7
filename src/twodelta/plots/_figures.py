"""The figure of a picture: its options, its Axes, and the file that it is saved in."""

import math
import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from twodelta._io import PathLike
from twodelta._io.replace import write_whole
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._panels import Legend, Panel, surround
from twodelta.scores._results.replacing import require_figure

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.colors import is_color_like
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

PanelAxes: TypeAlias = Axes | Sequence[Axes] | NDArray[Any]

_FORMATS = "png", "svg", "pdf"
_SIZE, _DPI = (6.4, 3.8), 150
_OUR_OWN = "twodelta"
_MOST_PIXELS = 1 << 28
_ROW_INCHES, _PAGE_INCHES = 2.4, 7.6  # of panels, and of them all
_MOST_ROWS = 4


@dataclass(frozen=True)
class FigureOptions:
    """As the package's docstring has them. Checked before anything is drawn."""

    ax: PanelAxes | None
    save: PathLike | None
    title: str | None
    size: tuple[float, float] | None
    dpi: float | None
    xlabel: str | None = None
    ylabel: str | None = None
    labels: Mapping[str, str] | None = None
    colors: Any = None

    def __post_init__(self) -> None:
        if self.save is not None:
            format_of(self.save)
            require_figure(self.save)
        size = _SIZE if self.size is None else self.size
        dpi = _DPI if self.dpi is None else self.dpi
        is_pair = hasattr(size, "__len__") and len(size) == 2
        if not is_pair or not all(_is_within(inches, 1, 200) for inches in size):
            raise OptionError(f"size is a width and a height of 1 to 200 inches, not {size!r:.60}.")
        if not _is_within(dpi, 10, 10_000):
            raise OptionError(f"dpi is a number from 10 to 10,000, not {dpi!r:.60}.")
        if math.prod(size) * dpi**2 > _MOST_PIXELS:
            raise OptionError("That size and dpi make a picture of over 2^28 pixels.")

    @property
    def may_reshape(self) -> bool:
        """Whether the figure is of our own making, and has been given no size."""
        is_ours = self.ax is None or (isinstance(self.ax, Axes) and self.ax.get_label() == _OUR_OWN)
        return self.size is None and is_ours

    def axes(self) -> Axes:
        return self.axes_of_panels(1)[0]

    def axes_of_panels(self, n_panels: int, n_columns: int | None = None) -> list[Axes]:
        """Those that were given; or else the one Axes, and others in parts of its place."""
        axes = self._given_axes()
        if len(axes) not in (1, n_panels) or len(set(axes)) < len(axes):
            wanted = "one Axes" + f", or another for each of the {n_panels} scores" * (n_panels > 1)
            raise OptionError(f"ax is {wanted}, not a list of {len(axes):,}.")
        figure = axes[0].figure.figure
        if any(each.figure.figure is not figure for each in axes):
            raise OptionError("The Axes of ax are in several figures. Panels share one.")
        if self.size is not None:
            figure.set_size_inches(*self.size)
        if self.dpi is not None:
            figure.set_dpi(self.dpi)
        if len(axes) == n_panels:
            return axes
        n_columns = n_columns or math.ceil(n_panels / _MOST_ROWS)
        n_rows = math.ceil(n_panels / n_columns)
        if self.may_reshape:
            figure.set_figheight(float(np.clip(_ROW_INCHES * n_rows, _SIZE[1], _PAGE_INCHES)))
        return _divided(axes[0], n_panels, n_rows, n_columns)

    def _given_axes(self) -> list[Axes]:
        if self.ax is not None:
            axes = list(np.array(self.ax, object).flat)
            if not all(isinstance(each, Axes) for each in axes):
                raise TypeError(f"ax takes matplotlib's Axes, not {self.ax!r:.60}.")
            return axes
        if self.save is not None:
            return [new_axes()]  # pyplot would keep the figure open, and may want a display
        from matplotlib import pyplot

        return [pyplot.figure(figsize=_SIZE, layout="constrained").add_subplot()]

    def finish(self, ax: Axes, x: str, y: str, legend: Legend) -> Axes:
        return self.finish_panels([Panel(ax, x=x, y=y, legend=legend)])[0]

    def finish_panels(self, panels: Sequence[Panel]) -> list[Axes]:
        for panel in panels:
            panel.x = panel.x if self.xlabel is None else str(self.xlabel)
            panel.y = panel.y if self.ylabel is None else str(self.ylabel)
        surround(panels, str(self.title or ""), may_grow=self.may_reshape)
        if self.save is not None:
            write = partial(write_figure, panels[0].ax, format=format_of(self.save), dpi=self.dpi)
            write_whole(self.save, write, overwrite=True)
        return [panel.ax for panel in panels]


def _divided(ax: Axes, n_panels: int, n_rows: int, n_columns: int) -> list[Axes]:
    place = ax.get_subplotspec()
    if place is None:
        raise OptionError(
            "ax is no subplot, so it cannot be divided into panels.",
            remedy="Give `ax=` a list, with an Axes for each score.",
        )
    grid = place.subgridspec(n_rows, n_columns)
    ax.set_subplotspec(grid[0])
    return [ax, *(ax.figure.add_subplot(grid[index]) for index in range(1, n_panels))]


def share_axis(axes: Sequence[Axes], axis_name: str) -> None:
    first, *others = axes
    for ax in others:
        if axis_name == "x" and not ax.get_shared_x_axes().joined(ax, first):
            ax.sharex(first)
        if axis_name == "y" and not ax.get_shared_y_axes().joined(ax, first):
            ax.sharey(first)


def format_of(path: PathLike) -> str:
    suffix = os.path.splitext(path)[1].lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise OptionError(f"{os.fspath(path)} does not end in .png, .svg or .pdf.")
    return suffix


def _is_within(value: Any, low: float, high: float) -> bool:
    return isinstance(value, numbers.Real) and low <= float(value) <= high


def new_axes() -> Axes:
    return Figure(figsize=_SIZE, layout="constrained").add_subplot(label=_OUR_OWN)


def checked_colours(colours: Iterable[Any]) -> list[Any]:
    listed = list(colours)
    for colour in listed:
        if not is_color_like(colour):
            raise OptionError(f"{colour!r:.60} is no colour, such as 'teal' or '#0072b2'.")
    return listed


def whole_ticks(most: int | None = None) -> MaxNLocator:
    """By default, as many as have room."""
    return MaxNLocator(most or "auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def write_figure(ax: Axes, file: IO[bytes], format: str, dpi: float | None) -> None:
    ax.figure.figure.savefig(file, format=format, dpi=dpi or _DPI)
