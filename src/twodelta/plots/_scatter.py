"""One score against another."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, Legend, axes_for, finish, whole_ticks
from twodelta.plots._series import Tables, is_whole, series_of
from twodelta.scores import Table
from twodelta.scores._results.statistics import counting
from twodelta.scores._results.table import data_of

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

_SCATTER_CELLS = 150  # along each axis
_DOT_AREAS = 3, 70  # in square points


def scatter(
    table: Tables, x: str, y: str, *, names: bool = False, **options: Unpack[FigureOptions]
) -> Axes:
    """Draw the score `y` against the score `x`, and return the Axes.

    There is a point for each sample or, if both are scores of districts, for each of its districts.
    Points that nearly coincide make one dot, whose area grows with their weight. `names` writes
    each reference's districts' names beside them. See `twodelta.plots` for `table` and the other
    options.
    """
    ensembles, references = series_of("scatter", table, [x, y], options)
    dots = [_dots(*_points(each.table, x, y)) for each in ensembles]
    heaviest = max(shares.max(initial=0) for *_, shares in dots)
    lightest = min(shares.min(initial=1) for *_, shares in dots)
    if not heaviest:
        raise OptionError(f"No sample has both {x!r} and {y!r}, so there is nothing to draw.")
    ax = axes_for(options)
    legend: Legend = []
    for ensemble, (xs, ys, shares) in zip(ensembles, dots, strict=True):
        least, most = _DOT_AREAS
        largest = min(most, 4 * least * heaviest / lightest)
        style: dict[str, Any] = {"color": ensemble.color, "marker": ensemble.marker}
        ax.scatter(
            xs,
            ys,
            np.maximum(least, largest * shares / heaviest),
            alpha=0.4 if ensemble.marker == "o" else 0.8,
            linewidths=0 if ensemble.marker == "o" else 0.6,
            rasterized=len(xs) > 5000,
            **style,
        )
        legend.append((Line2D([], [], linestyle="", markersize=5, **style), ensemble.describe()))
    for reference in references:
        xs, ys = (data_of(reference.table).by_label(name)[0] for name in (x, y))
        [points] = ax.plot(xs, ys, **reference.point_style(7))
        legend.append((points, reference.label))
        if names and reference.table[x].ndim == 2:
            for text, *place in zip(reference.table.district_names, xs, ys, strict=True):
                offset: dict[str, Any] = {"xytext": (5, 4), "textcoords": "offset points"}
                ax.annotate(text, (place[0], place[1]), size="small", parse_math=False, **offset)
    for axis, name in (ax.xaxis, x), (ax.yaxis, y):
        if is_whole(ensembles, name):
            axis.set_major_locator(whole_ticks(9))
    return finish(ax, x, y, legend, options)


def _points(table: Table, x: str, y: str) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any] | None]:
    if table[x].shape != table[y].shape or table.regions.keys() & {x, y}:
        raise OptionError(
            f"A scatter takes two scores of plans or two of districts, not {x!r} and {y!r}."
        )
    xs, ys = (data_of(table).by_label(name).ravel() for name in (x, y))
    weights = table.weights
    if weights is not None:
        weights = weights.repeat(len(xs) // len(weights))
    counts, weights = counting(np.isfinite(xs) & np.isfinite(ys), weights)
    return xs[counts], ys[counts], weights


def _dots(
    xs: NDArray[Any], ys: NDArray[Any], weights: NDArray[Any] | None
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """The mean place and the share of the weight in each cell of a grid that has a point.

    Unlike a sample of the points, this keeps every outlier.
    """
    if not len(xs):
        return xs, ys, np.empty(0)
    cells = _cells(xs) * (_SCATTER_CELLS + 1) + _cells(ys)
    counts = np.bincount(cells)
    used = np.flatnonzero(counts)
    totals = np.bincount(cells, weights)[used]
    means = [np.bincount(cells, values)[used] / counts[used] for values in (xs, ys)]
    return means[0], means[1], totals / totals.sum()


def _cells(values: NDArray[Any]) -> NDArray[np.int64]:
    shares = (values - values.min()) / (np.ptp(values) or 1)
    return np.asarray(shares * _SCATTER_CELLS, np.int64)
