"""How one ensemble's boxes or violins are found and drawn."""

import math
from abc import ABC, abstractmethod
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from twodelta._runtime.extras import needing
from twodelta.plots._series import RARE, DrawnEnsemble
from twodelta.scores._results.passes.columns import Floats, Moments
from twodelta.scores._results.passes.distribution import Distribution
from twodelta.scores._results.passes.pictures import Histogram
from twodelta.scores._results.passes.steps import Steps, reduced, together

with needing("plot", "twodelta.plots"):
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

T = TypeVar("T")

_VIOLIN_BINS = 200
_MOST_STEPS = 30  # a violin of whole numbers within this range has a step for each
_DOT = 7  # in square points
_BOX = {"least": 0, "whislo": 0.01, "q1": 0.25, "med": 0.5, "q3": 0.75, "whishi": 0.99, "most": 1}


class Pen(NamedTuple):
    ensemble: DrawnEnsemble
    width: float  # of a box, along the axis
    line_width: float

    def dot(self, ax: Axes, positions: Floats, values: Floats, area: float = _DOT) -> None:
        area *= self.line_width**2
        ax.scatter(positions, values, area, color=self.ensemble.color, linewidths=0, zorder=2)


class Spread(ABC, Generic[T]):
    """A way to show the values at each place."""

    remark: str

    @abstractmethod
    def find(self, found: Distribution, *, has_integers: bool, has_weights: bool) -> Steps[T]: ...

    @abstractmethod
    def draw(self, ax: Axes, pen: Pen, by_position: dict[float, T]) -> Artist:
        """Returns something for the legend."""


class Boxes(Spread[Floats]):
    remark = "whiskers 1% to 99%, dots at the extremes"

    def find(self, found: Distribution, *, has_integers: bool, has_weights: bool) -> Steps[Floats]:
        return found.quantiles(list(_BOX.values()))

    def draw(self, ax: Axes, pen: Pen, by_position: dict[float, Floats]) -> Artist:
        figures = [dict(zip(_BOX, each, strict=True)) for each in by_position.values()]
        line = {"color": pen.ensemble.color, "linewidth": pen.line_width}
        drawn = ax.bxp(
            figures,
            list(by_position),
            widths=pen.width,
            patch_artist=True,
            showfliers=False,
            manage_ticks=False,
            boxprops=pen.ensemble.fill_style(pen.line_width),
            whiskerprops=line,
            capprops=line,
            medianprops=line | {"linewidth": 1.5 * pen.line_width, "solid_capstyle": "butt"},
        )
        tails = [
            (position, each[whisker], each[end])
            for position, each in zip(by_position, figures, strict=True)
            for whisker, end in (("whislo", "least"), ("whishi", "most"))
            if each[whisker] != each[end]
        ]
        positions, whiskers, ends = np.reshape(tails, (-1, 3)).T
        ax.vlines(positions, whiskers, ends, pen.ensemble.color, lw=0.4 * pen.line_width)
        pen.dot(ax, positions, ends)
        first: Artist = drawn["boxes"][0]
        return first


class _Violin(NamedTuple):
    levels: Floats  # from the least value to the greatest
    density: Floats  # at each, as a share of the greatest
    rare: Floats  # the levels that have samples, but next to no width
    has_steps: bool = False
    median: float = math.nan


class Violins(Spread[_Violin]):
    remark = "lines at the medians, dots at rare values"

    def find(self, found: Distribution, *, has_integers: bool, has_weights: bool) -> Steps[_Violin]:
        both: list[Steps[Any]] = [
            _outline(found, has_integers, has_weights),
            found.quantiles([0.5]),
        ]
        outline, [median] = yield from together(both)
        violin: _Violin = outline
        return violin._replace(median=median)

    def draw(self, ax: Axes, pen: Pen, by_position: dict[float, _Violin]) -> Artist:
        medians, rare = [], []
        for position, violin in by_position.items():
            half = 0.54 * pen.width * violin.density
            style = pen.ensemble.fill_style(pen.line_width)
            body = ax.fill_betweenx(violin.levels, position - half, position + half, **style)
            reach = np.interp(violin.median, violin.levels, half)
            medians.append((violin.median, position - reach, position + reach))
            rare += [(position, level) for level in violin.rare]
        color = pen.ensemble.color
        levels, lefts, rights = np.transpose(medians)
        ax.hlines(levels, lefts, rights, color, lw=1.5 * pen.line_width)
        positions, levels = np.reshape(rare, (-1, 2)).T
        pen.dot(ax, positions, levels, 3 * _DOT if violin.has_steps else _DOT)
        return body


def _outline(found: Distribution, has_integers: bool, has_weights: bool) -> Steps[_Violin]:
    low, high = found.low, found.high
    if has_integers and high - low < _MOST_STEPS:
        edges = low - 0.5 + np.arange(high - low + 2)
        bars = yield from reduced(Histogram(found.series, edges, has_weights=has_weights))
        density = bars.shares() / bars.shares().max()
        rare = (edges[:-1] + 0.5)[(bars.counts() > 0) & (density < RARE)]
        return _Violin(edges.repeat(2)[1:-1], density.repeat(2), rare, has_steps=True)
    if math.isclose(low, high):
        return _Violin(np.array([low, high]), np.ones(2), np.empty(0))
    edges = np.linspace(low, high, _VIOLIN_BINS + 1)
    bars = Histogram(found.series, edges, has_weights=has_weights)
    moments = Moments(found.series, found.guess)
    yield [bars, moments]
    # A Gaussian kernel, of the width that Scott's rule gives.
    levels = np.linspace(low, high, _VIOLIN_BINS)
    by_scott = moments.sd * moments.kish_size**-0.2
    bandwidth = max(by_scott, levels[1] - levels[0], 0.6 if has_integers else 0)
    kernel = np.exp(-0.5 * np.square((levels[:, np.newaxis] - levels) / bandwidth))
    density = kernel @ bars.shares()
    density /= density.max()
    return _Violin(levels, density, levels[(bars.counts() > 0) & (density < RARE)])
