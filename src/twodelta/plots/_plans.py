"""Histograms and traces of a plan-wide score, with a line for each reference plan."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from twodelta._runtime.extras import needing
from twodelta.errors import OptionError
from twodelta.plots._figures import FigureOptions, Legend, axes_for, finish, whole_ticks
from twodelta.plots._series import Tables, is_whole, reference_lines, series_of
from twodelta.scores import Table
from twodelta.scores._results.statistics import scaled

with needing("plot", "twodelta.plots"):
    from matplotlib.axes import Axes
    from matplotlib.colors import to_rgba
    from matplotlib.lines import Line2D
    from matplotlib.ticker import FuncFormatter

_RUN_STYLES = (
    ("#56b4e9", "-"),
    ("#b8a43a", "--"),
    ("#8e6bbf", ":"),
    ("#7fb38a", "-."),
    ("#b08968", (0, (5, 1))),
)
_MAX_BINS = 50
_TRACE_POINTS = 2000


def histogram(
    table: Tables,
    name: str,
    *,
    bins: int | Sequence[float] | None = None,
    **options: Unpack[FigureOptions],
) -> Axes:
    """Draw the distribution of the plan-wide score `name`, and return the Axes.

    Each reference gets a line, with its percentile in the legend. `bins` is their number or their
    edges. See `twodelta.plots` for `table` and the other options.
    """
    ensembles, references = series_of("histogram", table, [name], options)
    counted = [each.counted(_plan_wide(each.table, name)) for each in ensembles]
    pooled = np.concatenate([values for values, _ in counted])
    has_integers = is_whole(ensembles, name)
    edges = np.histogram_bin_edges(pooled, _bins(pooled, has_integers) if bins is None else bins)
    ax = axes_for(options)
    legend: Legend = []
    for ensemble, (values, weights) in zip(ensembles, counted, strict=True):
        heights, _ = np.histogram(values, edges, weights=weights)
        shares = heights / (len(values) if weights is None else weights.sum())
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
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    if has_integers:
        ax.xaxis.set_major_locator(whole_ticks(9))
    legend += reference_lines(references, name, ax.axvline)
    kind = "samples" if all(weights is None for _, weights in counted) else "weighted samples"
    y = f"Share of {len(pooled):,} {kind}" if len(ensembles) == 1 else f"Share of {kind}"
    return finish(ax, name, y, legend, options)


def _plan_wide(table: Table, name: str) -> NDArray[Any]:
    if table[name].ndim != 1:
        each = "region" if name in table.regions else "district"
        raise OptionError(f"{name!r} has a value for each {each}. Draw it as boxes.")
    return table[name]


def _bins(values: NDArray[np.float64], has_integers: bool) -> Any:
    """Every bin of an integer score holds as many integers, or the bars would form a comb."""
    low, high = values.min(), values.max()
    if has_integers:
        width = math.ceil((high - low + 1) / _MAX_BINS)
        return low - 0.5 + width * np.arange((high - low) // width + 2)
    if math.isclose(low, high):
        return low + np.array([-0.05, 0.05]) * (abs(low) or 1)
    return min(_MAX_BINS, 5 + math.isqrt(len(values)))


def trace(table: Tables, name: str, **options: Unpack[FigureOptions]) -> Axes:
    """Draw the plan-wide score `name` against the sample, and return the Axes.

    Each run and each reference gets a line, and a weighted run another for its weighted mean so
    far. See `twodelta.plots` for `table` and the options.
    """
    ensembles, references = series_of("trace", table, [name], options)
    for ensemble in ensembles:
        _plan_wide(ensemble.table, name)
    ax = axes_for(options)
    legend: Legend = []
    weighted: list[Table] = []
    for ensemble in ensembles:
        runs = ensemble.table.runs
        weighted += [run for run in runs if run.weights is not None]
        # Colours tell ensembles apart if there are several, and otherwise runs.
        styles = [(ensemble.color, ensemble.dashes)]
        if len(ensembles) == 1:
            styles += _RUN_STYLES
        lines = [_draw_run(ax, run, name, *style) for run, style in zip(runs, cycle(styles))]
        if len(ensembles) > 1:
            legend.append((lines[0], ensemble.describe()))
        elif 1 < len(runs) <= len(styles):
            legend += [(line, f"run {index}") for index, line in enumerate(lines)]
    means = [_draw_weighted_mean(ax, run, name) for run in weighted]
    if means:
        legend.append((means[0], "weighted mean so far"))
    ax.xaxis.set_major_locator(whole_ticks(6))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    if is_whole(ensembles, name):
        ax.yaxis.set_major_locator(whole_ticks(9))
    legend += reference_lines(references, name, ax.axhline)
    return finish(ax, "Sample", name, legend, options)


def _draw_run(ax: Axes, run: Table, name: str, color: Any, dashes: Any) -> Line2D:
    samples, values = _outline(run.samples, run[name].astype(np.float64))
    marker = "." if len(values) == 1 else ""
    alpha = 0.65 if len(values) > _TRACE_POINTS else 0.9  # a dense line would hide the references
    [line] = ax.plot(samples, values, color=color, ls=dashes, lw=0.7, alpha=alpha, marker=marker)
    return line


def _draw_weighted_mean(ax: Axes, run: Table, name: str) -> Line2D:
    assert run.weights is not None
    is_known = np.isfinite(run[name])
    weights = is_known * scaled(run.weights)
    with np.errstate(invalid="ignore"):  # until a sample has weight
        means = np.cumsum(weights * np.where(is_known, run[name], 0)) / np.cumsum(weights)
    [line] = ax.plot(*_outline(run.samples, means), color="black", lw=1.2, zorder=3)
    return line


def _outline(samples: NDArray[Any], values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A long run as the least and greatest value of each stretch, which draws the same."""
    if len(values) <= 2 * _TRACE_POINTS:
        return samples, values
    starts = np.arange(_TRACE_POINTS) * len(values) // _TRACE_POINTS
    extremes = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return samples[starts].repeat(2), np.stack(extremes, axis=1).ravel()
