"""The charts with a number on each axis: histograms, traces, scatters and seats against votes."""

import math
from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._io import PathLike
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, Legend, whole_ticks
from twodelta.plots._series import DrawnEnsemble, Tables, is_whole, reference_lines, series_of
from twodelta.scores import _rows
from twodelta.scores._results.passes.columns import Ranked, ViewColumn
from twodelta.scores._results.passes.distribution import Distribution
from twodelta.scores._results.passes.pictures import (
    NEVER,
    Dots,
    Histogram,
    Outlines,
    Pairs,
    Tipping,
)
from twodelta.scores._results.passes.scan import RowBatch

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgba
    from matplotlib.lines import Line2D

_RUN_STYLES = (
    ("#56b4e9", "-"),
    ("#b8a43a", "--"),
    ("#8e6bbf", ":"),
    ("#7fb38a", "-."),
    ("#b08968", (0, (5, 1))),
)
_MAX_BINS = 50
_TRACE_POINTS = 2000  # of a run
_ALL_TRACE_POINTS = 200_000
_SCATTER_CELLS = 150  # along each axis
_DOT_AREAS = 3, 70  # in square points


def histogram(
    table: Tables,
    name: str,
    *,
    bins: int | Sequence[float] | None = None,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Axes:
    """Draw the distribution of the plan-wide score `name`, and return the Axes.

    Each reference gets a line, with its percentile in the legend. `bins` is their number or their
    edges. See `twodelta.plots` for `table` and the other options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references = series_of(table, [name], figure)
    found = [_plan_wide(each, name) for each in ensembles]
    ends = min(each.low for each in found), max(each.high for each in found)
    n_values, has_integers = sum(each.n_counted for each in found), is_whole(ensembles, name)
    if isinstance(bins, str):
        raise OptionError(f"bins is their number or their edges, not {bins!r:.60}.")
    bins = _bins(*ends, n_values, has_integers) if bins is None else bins
    edges = np.histogram_bin_edges(ends, bins).astype(np.float64)
    ax = figure.axes()
    legend: Legend = []
    for ensemble, own in zip(ensembles, found, strict=True):
        has_weights = ensemble.analysis.has_weights
        shares = ensemble.reduce(Histogram(own.series, edges, has_weights=has_weights)).shares()
        if len(ensembles) == 1:
            ax.bar(
                edges[:-1],
                shares,
                np.diff(edges),
                align="edge",
                fc=ensemble.tint,
                ec="white",
                lw=0.5,
            )
            continue
        outline = ax.stairs(
            shares,
            edges,
            fill=True,
            facecolor=to_rgba(ensemble.color, 0 if ensemble.hatch else 0.35),
            edgecolor=ensemble.color,
            hatch=ensemble.hatch,
            linewidth=1,
        )
        legend.append((outline, ensemble.describe()))
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    if has_integers:
        ax.xaxis.set_major_locator(whole_ticks(9))
    legend += reference_lines(references, name, ax.axvline)
    kind = "weighted samples" if any(each.analysis.has_weights for each in ensembles) else "samples"
    y = f"Share of {n_values:,} {kind}" if len(ensembles) == 1 else f"Share of {kind}"
    return figure.finish(ax, name, y, legend)


def _plan_wide(ensemble: DrawnEnsemble, name: str) -> Distribution:
    blank = ensemble.analysis.blank
    if blank.score(name).ndim != 1:
        each = "region" if name in blank.layout.regions else "district"
        raise OptionError(f"{name!r} has a value for each {each}. Draw it as boxes.")
    return ensemble.drawable(Ranked(name))[()]


def _bins(low: float, high: float, n_values: int, has_integers: bool) -> Any:
    """Every bin of an integer score holds as many integers, or the bars would form a comb."""
    if has_integers:
        width = math.ceil((high - low + 1) / _MAX_BINS)
        return low - 0.5 + width * np.arange((high - low) // width + 2)
    if math.isclose(low, high):
        return low + np.array([-0.05, 0.05]) * (abs(low) or 1)
    return min(_MAX_BINS, 5 + math.isqrt(n_values))


def trace(
    table: Tables,
    name: str,
    *,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Axes:
    """Draw the plan-wide score `name` against the sample, and return the Axes.

    Each run and each reference gets a line, and a weighted run another for its weighted mean so
    far. See `twodelta.plots` for `table` and the options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references = series_of(table, [name], figure)
    outlines = [_outlines(each, name) for each in ensembles]
    ax = figure.axes()
    legend: Legend = []
    means: list[tuple[NDArray[Any], NDArray[Any]]] = []
    for ensemble, own in zip(ensembles, outlines, strict=True):
        runs = range(len(ensemble.analysis.blank.wanted))
        if ensemble.analysis.has_weights:
            means += map(own.means_so_far, runs)
        # Colours tell ensembles apart if there are several, and otherwise runs.
        styles = [(ensemble.color, ensemble.dashes)]
        if len(ensembles) == 1:
            styles += _RUN_STYLES
        lines = [_draw_run(ax, *own.line(run), *style) for run, style in zip(runs, cycle(styles))]
        if len(ensembles) > 1:
            legend.append((lines[0], ensemble.describe()))
        elif 1 < len(runs) <= len(styles):
            legend += [(line, f"run {index}") for index, line in enumerate(lines)]
    if drawn := [ax.plot(*each, color="black", lw=1.2, zorder=3) for each in means]:
        legend.append((drawn[0][0], "weighted mean so far"))
    ax.xaxis.set_major_locator(whole_ticks(6))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    if is_whole(ensembles, name):
        ax.yaxis.set_major_locator(whole_ticks(9))
    legend += reference_lines(references, name, ax.axhline)
    return figure.finish(ax, "Sample", name, legend)


def _outlines(ensemble: DrawnEnsemble, name: str) -> Outlines:
    guess, runs = _plan_wide(ensemble, name).guess, ensemble.analysis.rows_of_runs()
    n_stretches = min(_TRACE_POINTS, _ALL_TRACE_POINTS // len(runs) + 1)
    weighing = guess if ensemble.analysis.has_weights else None
    return ensemble.reduce(Outlines(ViewColumn(Ranked(name), ()), runs, n_stretches, weighing))


def _draw_run(
    ax: Axes, samples: NDArray[Any], values: NDArray[Any], color: Any, dashes: Any
) -> Line2D:
    marker = "." if len(values) == 1 else ""
    alpha = 0.65 if len(values) > _TRACE_POINTS else 0.9  # a dense line would hide the references
    [line] = ax.plot(samples, values, color=color, ls=dashes, lw=0.7, alpha=alpha, marker=marker)
    return line


def scatter(
    table: Tables,
    x: str,
    y: str,
    *,
    names: bool = False,
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Axes:
    """Draw the score `y` against the score `x`, and return the Axes.

    There is a point for each sample or, if both are scores of districts, for each of its districts.
    Points that nearly coincide make one dot, whose area grows with their weight. `names` writes
    each reference's districts' names beside them. See `twodelta.plots` for `table` and the other
    options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references = series_of(table, [x, y], figure)
    dots = [_dots(each, x, y) for each in ensembles]
    heaviest = max(shares.max(initial=0) for *_, shares in dots)
    lightest = min(shares.min(initial=1) for *_, shares in dots)
    if not heaviest:
        raise OptionError(f"No sample has both {x!r} and {y!r}, so there is nothing to draw.")
    ax = figure.axes()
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
        xs, ys = (reference.data.by_label(name)[0] for name in (x, y))
        [points] = ax.plot(xs, ys, **reference.point_style(7))
        legend.append((points, reference.describe(x, y)))
        if names and reference.data.score(x).ndim == 2:
            for text, *place in zip(reference.data.layout.district_names(), xs, ys, strict=True):
                offset: dict[str, Any] = {"xytext": (5, 4), "textcoords": "offset points"}
                ax.annotate(text, (place[0], place[1]), size="small", parse_math=False, **offset)
    for axis, name in (ax.xaxis, x), (ax.yaxis, y):
        if is_whole(ensembles, name):
            axis.set_major_locator(whole_ticks(9))
    return figure.finish(ax, x, y, legend)


def _dots(ensemble: DrawnEnsemble, x: str, y: str) -> tuple[NDArray[Any], ...]:
    """Their places, and their shares of the weight."""
    blank, pairs = ensemble.analysis.blank, Pairs(x, y)
    if blank.score(x).shape != blank.score(y).shape or blank.layout.regions.keys() & {x, y}:
        raise OptionError(
            f"A scatter takes two scores of plans or two of districts, not {x!r} and {y!r}."
        )
    extents = np.array([[math.inf, -math.inf]] * 2)
    for (axis, *_), each in ensemble.drawable(pairs).items():
        extents[axis] = min(extents[axis, 0], each.low), max(extents[axis, 1], each.high)
    if np.isinf(extents).any():
        return tuple(np.empty((3, 0)))
    dots = Dots(pairs, extents, _SCATTER_CELLS, has_weights=ensemble.analysis.has_weights)
    return ensemble.reduce(dots).places_and_shares()


def seats_votes(
    table: Tables,
    name: str,
    *,
    band: float = 0.9,
    votes: tuple[float, float] = (0.35, 0.65),
    ax: Axes | None = None,
    save: PathLike | None = None,
    title: str | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    labels: Mapping[str, str] | None = None,
    colors: Any = None,
    size: tuple[float, float] | None = None,
    dpi: float | None = None,
) -> Axes:
    """Draw seats against the mean of the districts' vote shares, if all swing alike.

    An ensemble is its median and a band. A reference is a line, with a point at the election as it
    was. Returns the Axes.

    - `name`: that of a `VoteShare` in the table.
    - `band`: the share of the samples that the band holds.
    - `votes`: the least and the greatest share to show.

    See `twodelta.plots` for `table` and the other options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references = series_of(table, [name], figure)
    if not 0 < band <= 1:
        raise OptionError(f"band is a share of the samples, up to 1, not {band!r}.")
    if len(votes) != 2 or not 0 <= votes[0] < votes[1] <= 1:
        raise OptionError(f"votes is a range of shares, such as (0.4, 0.6), not {votes!r:.60}.")
    bands = [_band(each, name, band) for each in ensembles]
    ax = figure.axes()
    ax.axvline(0.5, color="0.8", linewidth=0.6, zorder=0)
    legend: Legend = []
    for ensemble, (earliest, median, latest) in zip(ensembles, bands, strict=True):
        xs, (most, fewest) = _steps(votes, earliest, latest)
        area = ax.fill_between(
            xs,
            fewest,
            most,
            step="post",
            facecolor=to_rgba(ensemble.color, 0 if ensemble.hatch else 0.3),
            edgecolor=to_rgba(ensemble.color, 0.6),
            hatch=ensemble.hatch,
            linewidth=0,
        )
        xs, [seats] = _steps(votes, median)
        [line] = ax.step(xs, seats, where="post", color=ensemble.color, ls=ensemble.dashes, lw=1)
        remark = "" if legend else f" (median and middle {100 * band:g}%)"
        legend.append(((area, line), ensemble.describe() + remark))
    for reference in references:
        tipping, [mean] = (
            Tipping(name)(RowBatch.of(reference.data)),
            _rows.mean(reference.data.ranked(name)),
        )
        xs, [seats] = _steps(votes, np.nan_to_num(tipping[:, 0], nan=NEVER))
        [line] = ax.step(xs, seats, where="post", **reference.line_style())
        won = np.count_nonzero(reference.data.score(name) > 0.5)
        [point] = ax.plot(mean, won, **reference.point_style(7))
        legend.append(((line, point), reference.describe(name)))
    ax.set_xlim(*votes)
    ax.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    ax.yaxis.set_major_locator(whole_ticks(11))
    return figure.finish(ax, f"{name}, mean of the districts", "Seats", legend)


def _band(ensemble: DrawnEnsemble, name: str, band: float) -> NDArray[Any]:
    """A sample has j seats once past its jth tipping point, so their quantiles give the seats'."""
    analysis = ensemble.analysis
    are_shares = all(
        each.low >= 0 and each.high <= 1 for each in analysis.distributions(Ranked(name)).values()
    )
    if (
        analysis.blank.score(name).ndim != 2
        or name in analysis.blank.layout.regions
        or not are_shares
    ):
        raise OptionError(
            f"{name!r} is not a share of the vote in each district, as a VoteShare is."
        )
    shares, found = [(1 - band) / 2, 0.5, (1 + band) / 2], analysis.distributions(Tipping(name))
    return np.array(analysis.run(each.quantiles(shares) for each in found.values())).T


def _steps(
    votes: tuple[float, float], *tipping: NDArray[Any]
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The shares at which any of the curves rises, and the seats of each from there on."""
    xs = np.unique(np.concatenate([votes, *tipping]).clip(*votes))
    return xs, [points.searchsorted(xs, "right") for points in tipping]
