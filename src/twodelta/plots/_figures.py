"""The figure around a chart: its axes, labels and legend, and the file that it is saved in."""

import os
from collections.abc import Sequence
from typing import Any

from twodelta._extras import needing
from twodelta._io import PathLike
from twodelta._io.replace import write_whole
from twodelta._options import OptionError

with needing("plot", "twodelta.plots"):
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FORMATS = "png", "svg", "pdf"
_FIGURE: dict[str, Any] = {"figsize": (6.4, 3.8), "layout": "constrained"}
_LEGEND_LETTERS = 90  # that fit in a row
_HANDLE_LETTERS = 8


def format_of(path: PathLike) -> str:
    suffix = os.path.splitext(path)[1].lower().removeprefix(".")
    if suffix not in _FORMATS:
        raise OptionError(f"{os.fspath(path)} does not end in .png, .svg or .pdf.")
    return suffix


def axes_for(given: Axes | None, save: PathLike | None) -> Axes:
    if save is not None:
        format_of(save)
    if given is not None:
        return given
    if save is not None:  # pyplot would keep the figure open, and may want a display
        return new_axes()
    from matplotlib import pyplot

    return pyplot.figure(**_FIGURE).add_subplot()


def new_axes() -> Axes:
    return Figure(**_FIGURE).add_subplot()


def finish(
    ax: Axes, x: str, y: str, legend: Sequence[tuple[Artist, str]], save: PathLike | None
) -> Axes:
    # Names are the user's text, in which $ is a dollar and a leading _ hides nothing.
    ax.set_xlabel(x, parse_math=False)
    ax.set_ylabel(y, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    if legend:
        handles, labels = zip(*legend, strict=True)
        widths = [len(label) + _HANDLE_LETTERS for label in labels]
        fits_one_row = sum(widths) <= _LEGEND_LETTERS
        box = ax.legend(
            handles,
            ["-"] * len(labels),
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=len(labels) if fits_one_row else max(1, _LEGEND_LETTERS // max(widths)),
            frameon=False,
            fontsize="small",
            borderaxespad=0.2,
        )
        for text, label in zip(box.get_texts(), labels, strict=True):
            text.set(text=label, parse_math=False)
    if save is not None:
        write_whole(save, lambda file: write_figure(ax, file, format_of(save)), overwrite=True)
    return ax


def write_figure(ax: Axes, file: Any, format: str) -> None:
    ax.figure.figure.savefig(file, format=format, dpi=150)
