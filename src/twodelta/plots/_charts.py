"""Traces, scatters and seats-votes curves."""

import math
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._io import PathLike
from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, whole_ticks
from twodelta.plots._panels import Legend, Panel
from twodelta.plots._scales import LEVEL_STYLE, as_percent, has_shares
from twodelta.plots._series import DrawnEnsemble, Tables, series_of
from twodelta.plots._standings import notes_on, reference_lines, remarked, value_and_standing
from twodelta.plots._text import SMALL, write
from twodelta.scores import _rows
from twodelta.scores._results.passes.columns import Ranked, ViewColumn
from twodelta.scores._results.passes.pictures import NEVER, Dots, Outlines, Pairs, Tipping
from twodelta.scores._results.passes.scan import RowBatch

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgba
    from matplotlib.lines import Line2D

_RUN_STYLES = (
    ("#3aa0dc", "--"),
    ("#b8a43a", ":"),
    ("#8e6bbf", "-."),
    ("#5f9f6d", (0, (6, 1.5))),
    ("#b08968", (0, (3, 1, 1, 1, 1, 1))),
)
_MOST_LEGIBLE = 1000  # samples of a run, for others to show through it
_N_PARTS = 40  # of a longer one, each with its mean
_TRACE_POINTS = 2000  # of a run
_ALL_TRACE_POINTS = 200_000
_SCATTER_CELLS = 150  # along each axis
_DOT_AREAS = 5, 70  # in square points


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

    The runs lie over one another. Long ones would hide each other, so they are pale, under a line
    for each one's local mean. Each reference gets a line, and a weighted run another for its
    weighted mean so far.

    A run is long past 1,000 samples, and its local means are of each 40th of it. Past 4,000, its
    line joins the least and greatest values of 2,000 stretches, or of fewer if there are over 100
    runs. See `twodelta.plots` for `table` and the options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references, [scale] = series_of(table, [name], figure)
    lengths = [len(run) for each in ensembles for run in each.analysis.rows_of_runs()]
    is_dense = sum(map(bool, lengths)) > 1 and max(lengths) > _MOST_LEGIBLE
    outlines = [_outlines(each, name, is_dense) for each in ensembles]
    panel = Panel(ax := figure.axes(), x="Sample", y=name)
    means: list[tuple[NDArray[Any], NDArray[Any]]] = []
    for ensemble, own in zip(ensembles, outlines, strict=True):
        runs = range(len(ensemble.analysis.blank.wanted))
        if ensemble.analysis.has_weights:
            means += map(own.means_so_far, runs)
        # Colours tell ensembles apart if there are several, and otherwise runs.
        styles = [(ensemble.color, ensemble.dashes)]
        if len(ensembles) == 1:
            styles += _RUN_STYLES
        lines = [
            _draw_run(ax, own, run, *style, is_dense) for run, style in zip(runs, cycle(styles))
        ]
        if len(ensembles) > 1:
            panel.legend.append((lines[0], ensemble.describe()))
        elif 1 < len(runs) <= len(styles):
            panel.legend += [(line, f"run {index}") for index, line in enumerate(lines)]
    if drawn := [ax.plot(*each, color="black", lw=1.2, zorder=3) for each in means]:
        panel.legend.append((drawn[0][0], "weighted mean so far"))
    if is_dense:
        panel.key = f"Pale: every sample. Bold: the mean of each {_N_PARTS}th of a run"
    ax.xaxis.set_major_locator(whole_ticks(6))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    panel.findings = reference_lines(references, name, scale, ax.axhline)
    scale.mark(panel, "y")
    return figure.finish_panels([panel])[0]


def _outlines(ensemble: DrawnEnsemble, name: str, is_dense: bool) -> Outlines:
    guess, runs = ensemble.plan_wide(name).guess, ensemble.analysis.rows_of_runs()
    n_stretches = min(_TRACE_POINTS, _ALL_TRACE_POINTS // len(runs) + 1)
    for_means = guess if is_dense or ensemble.analysis.has_weights else None
    return ensemble.reduce(Outlines(ViewColumn(Ranked(name), ()), runs, n_stretches, for_means))


def _draw_run(
    ax: Axes, outlines: Outlines, run: int, color: Any, dashes: Any, is_dense: bool
) -> Line2D:
    """Returns its line for the legend."""
    samples, values = outlines.line(run)
    alpha = 0.65 if len(values) > _TRACE_POINTS else 0.9  # a dense line would hide the references
    style: dict[str, Any] = {"alpha": 0.25} if is_dense else {"alpha": alpha, "ls": dashes}
    [line] = ax.plot(samples, values, color=color, lw=0.7, **style)
    if lone := _lone_points(samples, values):
        line.set(marker=".", markevery=lone)
    if is_dense and len(samples):
        means = outlines.means_of_parts(run, _N_PARTS)
        [line] = ax.plot(*means, color=color, ls=dashes, lw=1.5, zorder=2.5)
    return line


def _lone_points(samples: NDArray[Any], values: NDArray[Any]) -> list[int]:
    """Those with no value to either side, which no line reaches."""
    _, firsts = np.unique(samples, return_index=True)
    has_value = np.pad(np.isfinite(values[firsts]), 1)
    return list(firsts[has_value[1:-1] & ~has_value[:-2] & ~has_value[2:]].tolist())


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
    The points in a cell of a 150 by 150 grid make one dot, whose area grows with their weight.
    `names` writes each reference's districts' names beside them. See `twodelta.plots` for `table`
    and the other options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references, scales = series_of(table, [x, y], figure)
    dots = [_dots(each, x, y) for each in ensembles]
    heaviest = max(shares.max(initial=0) for *_, shares in dots)
    lightest = min(shares.min(initial=1) for *_, shares in dots)
    if not heaviest:
        raise OptionError(f"No sample has both {x!r} and {y!r}, so there is nothing to draw.")
    panel = Panel(ax := figure.axes(), x=x, y=y)
    for ensemble, (xs, ys, shares) in zip(ensembles, dots, strict=True):
        least, most = _DOT_AREAS
        largest = min(most, 4 * least * heaviest / lightest)
        style: dict[str, Any] = {"color": ensemble.color, "marker": ensemble.marker}
        ax.scatter(
            xs,
            ys,
            np.maximum(least, largest * shares / heaviest),
            alpha=0.5 if ensemble.marker == "o" else 0.8,
            linewidths=0 if ensemble.marker == "o" else 0.6,
            rasterized=len(xs) > 5000,
            **style,
        )
        handle = Line2D([], [], linestyle="", markersize=5, **style)
        panel.legend.append((handle, ensemble.describe()))
    for reference in references:
        xs, ys = (reference.data.by_label(name)[0] for name in (x, y))
        [points] = ax.plot(xs, ys, **reference.point_style(7))
        if reference.data.score(x).ndim == 1:
            text = f"{reference.label}: " + "\n".join(
                f"{name} = {value_and_standing(reference, name, scale)}"
                for name, scale in zip((x, y), scales, strict=True)
            )
        else:
            text = remarked(reference.label, notes_on(reference, x) + notes_on(reference, y))
        panel.legend.append((points, text))
        if names and reference.data.score(x).ndim == 2:
            for text, *place in zip(reference.data.layout.district_names(), xs, ys, strict=True):
                write(ax, text, (place[0], place[1]), "data", (5, 4), size=SMALL)
    scales[0].mark(panel, "x")
    scales[1].mark(panel, "y")
    return figure.finish_panels([panel])[0]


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

    An ensemble is its median, a band, and dotted lines at the fewest and the most seats of any
    sample. A reference is a line, with a point at the election as it was. Returns the Axes.

    - `name`: that of a `VoteShare` in the table.
    - `band`: the share of the samples that the band holds.
    - `votes`: the least and the greatest share to show.

    See `twodelta.plots` for `table` and the other options.
    """
    figure = FigureOptions(ax, save, title, size, dpi, xlabel, ylabel, labels, colors)
    ensembles, references, _ = series_of(table, [name], figure)
    if not 0 < band <= 1:
        raise OptionError(f"band is a share of the samples, up to 1, not {band!r}.")
    if len(votes) != 2 or not 0 <= votes[0] < votes[1] <= 1:
        raise OptionError(f"votes is a range of shares, such as (0.4, 0.6), not {votes!r:.60}.")
    bands = [_band(each, name, band) for each in ensembles]
    ax = figure.axes()
    ax.axvline(0.5, **LEVEL_STYLE)
    legend: Legend = []
    for ensemble, (first, earliest, median, latest, last) in zip(ensembles, bands, strict=True):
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
        xs, extremes = _steps(votes, first, last)
        ax.step(xs, np.transpose(extremes), where="post", color=ensemble.color, ls=":", lw=0.8)
        xs, [seats] = _steps(votes, median)
        [line] = ax.step(xs, seats, where="post", color=ensemble.color, ls=ensemble.dashes, lw=1)
        remark = "" if legend else f" (median, middle {100 * band:g}%, and extremes dotted)"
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
        legend.append(((line, point), remarked(reference.label, notes_on(reference, name))))
    ax.set_xlim(*votes)
    ax.xaxis.set_major_formatter(as_percent)
    ax.yaxis.set_major_locator(whole_ticks(11))
    return figure.finish(ax, f"{name}, mean of the districts", "Seats", legend)


def _band(ensemble: DrawnEnsemble, name: str, band: float) -> NDArray[Any]:
    """A sample has j seats once past its jth tipping point, so their quantiles give the seats'."""
    analysis = ensemble.analysis
    if (
        analysis.blank.score(name).ndim != 2
        or name in analysis.blank.layout.regions
        or not has_shares(analysis, name)
    ):
        raise OptionError(
            f"{name!r} is not a share of the vote in each district, as a VoteShare is."
        )
    shares = [0, (1 - band) / 2, 0.5, (1 + band) / 2, 1]
    found = analysis.distributions(Tipping(name))
    return np.array(analysis.run(each.quantiles(shares) for each in found.values())).T


def _steps(
    votes: tuple[float, float], *tipping: NDArray[Any]
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """The shares at which any of the curves rises, and the seats of each from there on."""
    xs = np.unique(np.concatenate([votes, *tipping]).clip(*votes))
    return xs, [points.searchsorted(xs, "right") for points in tipping]
