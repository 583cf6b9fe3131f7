"""What surrounds the Axes of one picture: labels, titles and the legend, and the room for them.

Every length is in points.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from twodelta._runtime.extras import needing
from twodelta.plots._text import (
    SMALL,
    TINY,
    height_of,
    points_across,
    points_up,
    width_of,
    wrapped,
    write,
)

with needing("plot", "twodelta.plots"):
    from matplotlib import rcParams
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.font_manager import FontProperties
    from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
    from matplotlib.legend_handler import HandlerTuple
    from matplotlib.lines import Line2D
    from matplotlib.offsetbox import AnchoredOffsetbox, DrawingArea
    from matplotlib.transforms import Bbox, BboxTransform, offset_copy

Handle: TypeAlias = Artist | tuple[Artist, ...] | list[Artist]  # one over another, or side by side
Legend: TypeAlias = list[tuple[Handle, str]]

_GAP, _SHORTEST_LINE = 4, 80
_HANDLE, _HANDLE_GAP, _COLUMN_GAP = 2.6, 0.7, 1.5  # times the size of the letters


class Finding(NamedTuple):
    """An entry of the legend, whose `text` holds for one panel. Among several it is a caption."""

    handle: Handle | None
    subject: str
    text: str


@dataclass
class Panel:
    ax: Axes
    name: str = ""  # its title, among several
    x: str = ""
    y: str = ""
    legend: Legend = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    sides: dict[str, str] = field(default_factory=dict)  # what a sign means, by "x" or "y"
    taken: float = 0  # by what is written just above the Axes
    key: str = ""  # to any marks or numbers, at the end of the legend


def surround(panels: Sequence[Panel], title: str, *, may_grow: bool) -> None:
    """The legend goes above the first row, where it hides nothing and takes none of the width.

    A figure that `may_grow` grows taller for a long one. Another gets smaller letters, and grows
    only if the Axes would still lose half of their height.
    """
    axes = [panel.ax for panel in panels]
    for panel in panels:
        _label_axes(panel, axes)
    if not title and not _legend_of(panels) and len(panels) == 1:
        return
    _lay_out(axes[0])
    row = [ax for ax in axes if _in_row(ax, axes[0])]
    width = (max(ax.bbox.x1 for ax in row) - axes[0].bbox.x0) * 72 / axes[0].figure.dpi
    n_rows = math.ceil(len(axes) / len(row))
    height = n_rows * points_up(axes[0])
    title_size = _size_of("axes.titlesize")
    title = wrapped(title, title_size, width)
    for size in [SMALL] if may_grow else [SMALL, (SMALL + TINY) / 2, TINY]:
        of_each = max(_heading_height(panel, size, len(panels)) for panel in panels)
        of_legend = _add_legend(axes[0], _legend_of(panels), size, width, of_each)
        of_all = of_legend + (height_of(title, title_size) + _GAP if title else 0)
        if (needed := n_rows * of_each + of_all) <= height / 3:
            break
    if len(panels) > 1:
        for panel in panels:
            _add_heading(panel, size)
    above = of_each + of_legend + _GAP
    if title and len(panels) > 1:
        style: dict[str, Any] = {"ha": "center", "va": "bottom", "in_layout": False}
        write(axes[0], title, (0, 1), "axes fraction", (width / 2, above), size=title_size, **style)
    elif title:
        axes[0].set_title(title, parse_math=False, pad=above + 2)
    if (excess := needed - height / (7 if may_grow else 2)) > 0:
        figure = axes[0].figure.figure
        figure.set_figheight(figure.get_figheight() * (1 + excess / height))
    _make_room(axes, of_each, of_all)


def _in_row(one: Axes, other: Axes) -> bool:
    return bool(one.bbox.y0 < other.bbox.y1 and other.bbox.y0 < one.bbox.y1)


def _in_column(one: Axes, other: Axes) -> bool:
    return bool(one.bbox.x0 < other.bbox.x1 and other.bbox.x0 < one.bbox.x1)


def _size_of(setting: Any) -> float:
    return FontProperties(size=rcParams[setting]).get_size_in_points()


def _label_axes(panel: Panel, axes: Sequence[Axes]) -> None:
    """Only the lowest panels and the leftmost have labels."""
    ax, size = panel.ax, _size_of("axes.labelsize")
    is_lowest = not any(each.bbox.y1 <= ax.bbox.y0 and _in_column(ax, each) for each in axes)
    is_leftmost = not any(each.bbox.x1 <= ax.bbox.x0 and _in_row(ax, each) for each in axes)
    ax.set_xlabel(wrapped(panel.x * is_lowest, size, points_across(ax)), parse_math=False)
    ax.set_ylabel(wrapped(panel.y * is_leftmost, size, points_up(ax)), parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    if "x" in panel.sides:
        text = wrapped(panel.sides["x"], SMALL, points_across(ax))
        write(ax, text, (0.5, 0), ax.xaxis.label, (0, -2), size=SMALL, ha="center", va="top")
        _draw_in(ax, 0, height_of(text, SMALL))
    if "y" in panel.sides and len(axes) > 1:  # beside each, it would take much of the width
        panel.findings.append(Finding(None, "", panel.sides["y"]))
    elif "y" in panel.sides:
        text = wrapped(panel.sides["y"], SMALL, points_up(ax))
        style: dict[str, Any] = {"rotation": 90, "ha": "right", "va": "center", "ma": "center"}
        write(ax, text, (0, 0.5), ax.yaxis.label, (-2, 0), size=SMALL, **style)
        _draw_in(ax, height_of(text, SMALL), 0)


def _caption(panel: Panel, size: float) -> str:
    texts = [each.text for each in panel.findings if each.text != each.subject]
    return wrapped("\n".join(texts), size, points_across(panel.ax))


def _name(panel: Panel, size: float) -> str:
    return wrapped(panel.name, size + 2, points_across(panel.ax))


def _heading_height(panel: Panel, size: float, n_panels: int) -> float:
    if n_panels == 1:
        return panel.taken
    texts = height_of(_caption(panel, size), size) + height_of(_name(panel, size), size + 2)
    return panel.taken + texts + _GAP


def _add_heading(panel: Panel, size: float) -> None:
    ax, caption = panel.ax, _caption(panel, size)
    if caption:
        style: dict[str, Any] = {"ha": "center", "va": "bottom", "in_layout": False}
        write(ax, caption, (0.5, 1), "axes fraction", (0, panel.taken + 2), size=size, **style)
    pad = panel.taken + height_of(caption, size) + _GAP + 2
    ax.set_title(_name(panel, size), parse_math=False, size=size + 2, pad=pad)


def _legend_of(panels: Sequence[Panel]) -> Legend:
    blank = Line2D([], [], linestyle="")
    legend = [entry for panel in panels for entry in panel.legend]
    findings = [each for panel in panels for each in panel.findings]
    if len(panels) == 1:
        legend += [(each.handle or blank, each.text) for each in findings]
    else:
        legend += [(each.handle, each.subject) for each in findings if each.handle]
        legend = [(each, text) for text, each in {text: each for each, text in legend}.items()]
    return legend + [(blank, key) for key in {panel.key for panel in panels} if key]


def _add_legend(ax: Axes, legend: Legend, size: float, width: float, lift: float) -> float:
    """In place of any that it has. Returns its height."""
    if not legend:
        return 0
    beside = (_HANDLE + _HANDLE_GAP) * size
    labels = [wrapped(text, size, max(width - beside, _SHORTEST_LINE)) for _, text in legend]
    widths = [width_of(label, size) + beside + _COLUMN_GAP * size for label in labels]
    handles: list[Any] = [handle for handle, _ in legend]
    box = ax.legend(
        handles,
        ["-"] * len(labels),  # a label that starts with _ would be left out
        loc="lower left",
        bbox_to_anchor=(0, 1),
        bbox_transform=offset_copy(ax.transAxes, ax.figure.figure, y=lift + _GAP, units="points"),
        ncols=_columns_that_fit(widths, width + _COLUMN_GAP * size),
        handler_map={list: HandlerTuple(ndivide=None, pad=0.2)},
        frameon=False,
        fontsize=size,
        borderpad=0,
        borderaxespad=0,
        labelspacing=0.4,
        handlelength=_HANDLE,
        handletextpad=_HANDLE_GAP,
        columnspacing=_COLUMN_GAP,
    )
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False)
    # A layout makes room for any overhang by narrowing the Axes, which adds to the overhang.
    box.set_in_layout(False)
    return box.get_window_extent().height * 72 / ax.figure.dpi + _GAP


def _columns_that_fit(widths: Sequence[float], room: float) -> int:
    for n_columns in range(len(widths), 1, -1):
        if sum(column.max() for column in np.array_split(widths, n_columns)) <= room:
            return n_columns
    return 1


def _lay_out(ax: Axes) -> None:
    figure = ax.figure.figure
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    ax.apply_aspect()


def _make_room(axes: Sequence[Axes], of_each: float, of_all: float) -> None:
    """Above each of the Axes, and above them all. A layout sees only a post of that height."""
    for ax, height in zip(axes, [of_each + of_all] + [of_each] * (len(axes) - 1), strict=True):
        post = DrawingArea(1, height + 1)
        where: dict[str, Any] = {"bbox_to_anchor": (0, 1), "bbox_transform": ax.transAxes}
        ax.add_artist(
            AnchoredOffsetbox("lower left", pad=0, borderpad=0, child=post, frameon=False, **where)
        )
    if not _has_layout(axes[0]):
        _lower_tops(axes, of_each, of_all)


def _has_layout(ax: Axes) -> bool:
    engine = ax.figure.figure.get_layout_engine()
    return isinstance(engine, ConstrainedLayoutEngine | TightLayoutEngine)


def _move(ax: Axes, box: Bbox) -> None:
    ax.set_position(box)
    ax.set_in_layout(True)  # for a layout that comes later


def _draw_in(ax: Axes, left: float, bottom: float) -> None:
    """Make room beside the Axes, unless a layout will."""
    if not _has_layout(ax):
        shift = np.array([left, bottom]) * ax.figure.dpi / 72 / ax.figure.bbox.size
        box = ax.get_position(original=True)
        _move(ax, Bbox([box.p0 + shift, box.p1]))


def _lower_tops(axes: Sequence[Axes], of_each: float, of_all: float) -> None:
    """For a figure with no layout. The margin at its top is used first."""
    figure = axes[0].figure
    point = figure.dpi / 72 / figure.bbox.height
    boxes = [ax.get_position(original=True) for ax in axes]
    whole = Bbox.union(boxes)
    is_highest = all(each.get_position().y0 < whole.y1 for each in figure.axes)
    margin = max(0, 1 - whole.y1 - _GAP * point) if is_highest else 0
    own = of_each * point
    top = whole.y1 - max(-own, of_all * point - margin)
    into = BboxTransform(whole, Bbox.from_extents(whole.x0, whole.y0, whole.x1, top))
    for ax, box in zip(axes, boxes, strict=True):
        left, bottom, width, height = box.transformed(into).bounds
        _move(ax, Bbox.from_bounds(left, bottom, width, height - own))
