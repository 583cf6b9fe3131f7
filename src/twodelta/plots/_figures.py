"""The figure around a chart: its axes, labels and legend, and the file that it is saved in."""

import math
import numbers
import os
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TypeAlias

import numpy as np

from twodelta._io import PathLike
from twodelta._io.replace import write_whole
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.scores._results.replacing import require_figure

with needing("plot", "twodelta.plots"):
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.colors import is_color_like
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

Legend: TypeAlias = list[tuple[Artist | tuple[Artist, ...], str]]

_FORMATS = "png", "svg", "pdf"
_SIZE, _DPI = (6.4, 3.8), 150
_OUR_OWN = "twodelta"
_MOST_PIXELS = 1 << 28
_LETTERS_TO_THE_INCH = 14  # of a legend
_HANDLE_LETTERS = 8
_SHORTEST_LINE = 30


@dataclass(frozen=True)
class FigureOptions:
    """As the package's docstring has them. Checked before anything is drawn."""

    ax: Axes | None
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
        return self.size is None and (self.ax is None or self.ax.get_label() == _OUR_OWN)

    def axes(self) -> Axes:
        ax = self.ax
        if ax is None and self.save is not None:
            ax = new_axes()  # pyplot would keep the figure open, and may want a display
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.figure(figsize=_SIZE, layout="constrained").add_subplot()
        if self.size is not None:
            ax.figure.figure.set_size_inches(*self.size)
        if self.dpi is not None:
            ax.figure.figure.set_dpi(self.dpi)
        return ax

    def finish(self, ax: Axes, x: str, y: str, legend: Legend) -> Axes:
        # Names are the user's text, in which $ is a dollar and a leading _ hides nothing.
        ax.set_xlabel(x if self.xlabel is None else self.xlabel, parse_math=False)
        ax.set_ylabel(y if self.ylabel is None else self.ylabel, parse_math=False)
        ax.spines[["top", "right"]].set_visible(False)
        legend_height = _add_legend(ax, legend) if legend else 0
        if self.title:
            ax.set_title(self.title, parse_math=False, pad=legend_height + 6)
        if self.save is not None:
            write = partial(write_figure, ax, format=format_of(self.save), dpi=self.dpi)
            write_whole(self.save, write, overwrite=True)
        return ax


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


def whole_ticks(most: int) -> MaxNLocator:
    return MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def inches_across(ax: Axes) -> float:
    """About as wide as the Axes will be once the figure is laid out."""
    return ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi / 0.775


def _add_legend(ax: Axes, legend: Legend) -> float:
    """Above the Axes, where it hides nothing. Returns its height in points."""
    handles, labels = zip(*legend, strict=True)
    n_letters = int(_LETTERS_TO_THE_INCH * inches_across(ax))
    n_columns = _columns_that_fit(labels, n_letters)
    box = ax.legend(
        handles,
        ["-"] * len(labels),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=n_columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        lines = textwrap.wrap(label, max(_SHORTEST_LINE, n_letters - _HANDLE_LETTERS))
        text.set(text="\n".join(lines) if len(lines) > 1 else label, parse_math=False)
    return box.get_window_extent().height * 72 / ax.figure.dpi


def _columns_that_fit(labels: Sequence[str], n_letters: int) -> int:
    widths = [len(label) + _HANDLE_LETTERS for label in labels]
    for n_columns in range(len(labels), 1, -1):
        if sum(column.max() for column in np.array_split(widths, n_columns)) <= n_letters:
            return n_columns
    return 1


def write_figure(ax: Axes, file: IO[bytes], format: str, dpi: float | None) -> None:
    ax.figure.figure.savefig(file, format=format, dpi=dpi or _DPI)
