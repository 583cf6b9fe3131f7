"""Text that has to fit. Every length is in points."""

import textwrap
from typing import Any

from twodelta._runtime.extras import needing

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.font_manager import FontProperties
    from matplotlib.text import Annotation
    from matplotlib.textpath import text_to_path

SMALL, TINY = 8.5, 6.5  # sizes of letters
# Letters that are fitted to pixels come out larger.
_LEADING, _HINTING = 1.35, 1.04


def points_across(ax: Axes) -> float:
    """A little too few, until the figure is laid out."""
    return float(ax.bbox.width * 72 / ax.figure.dpi)


def points_up(ax: Axes) -> float:
    return float(ax.bbox.height * 72 / ax.figure.dpi)


def width_of(text: str, size: float) -> float:
    font = FontProperties(size=size)
    lines = filter(None, text.splitlines())
    widths = [text_to_path.get_text_width_height_descent(each, font, False)[0] for each in lines]
    return _HINTING * max(widths, default=0)


def height_of(text: str, size: float) -> float:
    return _LEADING * size * len(text.splitlines())


def wrapped(text: str, size: float, width: float) -> str:
    """It keeps the breaks that it has."""
    return "\n".join(_wrapped_line(line, size, width) for line in text.split("\n"))


def _wrapped_line(line: str, size: float, width: float) -> str:
    text, n_letters = line, len(line)
    while n_letters > 1 and (own := width_of(text, size)) > width:
        longest = max(map(len, text.splitlines()))
        n_letters = max(1, min(longest - 1, int(longest * width / own)))
        text = textwrap.fill(line, n_letters)
    return text


def write(
    ax: Axes,
    text: str,
    at: tuple[float, float],
    within: Any,
    offset: tuple[float, float],
    **style: Any,
) -> Annotation:
    """At an `offset` from a place `within` some coordinates. A $ is a dollar."""
    return ax.annotate(
        text, at, offset, within, "offset points", annotation_clip=False, parse_math=False, **style
    )
