"""Histograms, box plots and traces of one score, with the reference plans marked."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np
from numpy.typing import NDArray

from twodelta._extras import needing
from twodelta._io import PathLike
from twodelta._options import OptionError
from twodelta.plots._figures import axes_for, finish
from twodelta.scores import Table
from twodelta.scores._results.summary import short, short_percentile

with needing("plot", "twodelta.plots"):
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.ticker import FuncFormatter, MaxNLocator

_FILL, _EDGE = "#b9c6d3", "#4a5a6a"
# Okabe and Ito's colours, with lines and markers that differ in print too.
_REFERENCE_STYLES = (
    ("#d55e00", "-", "o"),
    ("#0072b2", "--", "D"),
    ("#009e73", "-.", "s"),
    ("#cc79a7", ":", "^"),
    ("#e69f00", "-", "v"),
    ("#000000", "--", "P"),
)
_RUN_COLOURS = _EDGE, "#56b4e9", "#b8a43a", "#8e6bbf", "#7fb38a", "#b08968"
_MAX_BINS = 50
_TRACE_POINTS = 2000


def histogram(
    table: Table,
    name: str,
    *,
    ax: Axes | None = None,
    bins: int | Sequence[float] | None = None,
    save: PathLike | None = None,
) -> Axes:
    """The distribution of a plan-wide score, with a line and a percentile for each reference."""
    values = _plan_wide(table, name)
    known = values[np.isfinite(values)].astype(np.float64)
    is_whole = values.dtype.kind != "f"
    counts, edges = np.histogram(known, _bins(known, is_whole) if bins is None else bins)
    ax = axes_for(ax, save)
    ax.bar(
        edges[:-1], counts / len(known), np.diff(edges), align="edge", fc=_FILL, ec="white", lw=0.5
    )
    ax.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
    if is_whole:
        ax.xaxis.set_major_locator(_whole_ticks(9))
    lines = _reference_lines(table, name, ax.axvline)
    return finish(ax, name, f"Share of {len(known):,} samples", lines, save)


def boxes(table: Table, name: str, *, ax: Axes | None = None, save: PathLike | None = None) -> Axes:
    """A box for each sample's lowest district, one for its next, and so on.

    Boxes span the quartiles, and whiskers the 1st to 99th percentiles. References are points.
    """
    if table[name].ndim != 2:
        raise OptionError(f"{name!r} has one value per plan, not per district. Draw a histogram.")
    figures = []
    for values in _require_values(name, table.ranked(name)).T:
        known = values[np.isfinite(values)]
        if len(known):
            spread = np.percentile(known, [1, 25, 50, 75, 99])
            figures.append(dict(zip(("whislo", "q1", "med", "q3", "whishi"), spread, strict=True)))
    ax = axes_for(ax, save)
    is_crowded = len(figures) > 40
    line = {"color": _EDGE, "linewidth": 0.5 if is_crowded else 1}
    drawn = ax.bxp(
        figures,
        widths=0.6,
        patch_artist=True,
        showfliers=False,
        manage_ticks=False,
        boxprops={"facecolor": _FILL, "edgecolor": _EDGE, "linewidth": line["linewidth"]},
        whiskerprops=line,
        capprops=line,
        medianprops=line,
    )
    legend = [(drawn["boxes"][0], f"{table.n_samples:,} samples (whiskers 1% to 99%)")]
    for (reference, own), (colour, _, marker) in zip(
        table.references.items(), cycle(_REFERENCE_STYLES)
    ):
        values = own.ranked(name)[0]
        size = 2 if is_crowded else 5
        ranks = np.arange(1, len(values) + 1)
        [points] = ax.plot(ranks, values, marker, color=colour, markersize=size, zorder=3)
        legend.append((points, reference))
    ax.xaxis.set_major_locator(_whole_ticks(20))
    ax.set_xlim(0.4, ax.dataLim.x1 + 0.3)
    return finish(ax, "Districts, from lowest to highest", name, legend, save)


def trace(table: Table, name: str, *, ax: Axes | None = None, save: PathLike | None = None) -> Axes:
    """A plan-wide score against the sample, with a line for each run and each reference."""
    is_whole = _plan_wide(table, name).dtype.kind != "f"
    ax = axes_for(ax, save)
    runs = table.runs
    legend: list[tuple[Artist, str]] = []
    for index, (run, colour) in enumerate(zip(runs, cycle(_RUN_COLOURS))):
        samples, values = _outline(run.samples, run[name].astype(np.float64))
        marker = "." if len(values) == 1 else ""
        [line] = ax.plot(samples, values, color=colour, lw=0.7, alpha=0.85, marker=marker)
        if 1 < len(runs) <= len(_RUN_COLOURS):
            legend.append((line, f"run {index}"))
    ax.xaxis.set_major_locator(_whole_ticks(6))
    ax.xaxis.set_major_formatter("{x:,.0f}")
    if is_whole:
        ax.yaxis.set_major_locator(_whole_ticks(9))
    legend += _reference_lines(table, name, ax.axhline)
    return finish(ax, "Sample", name, legend, save)


def _plan_wide(table: Table, name: str) -> NDArray[Any]:
    if table[name].ndim != 1:
        raise OptionError(f"{name!r} has a value for each district. Draw it as boxes.")
    return _require_values(name, table[name])


def _require_values(name: str, values: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite(values).any():
        raise OptionError(f"No sample has a value of {name!r}, so there is nothing to draw.")
    return values


def _bins(values: NDArray[np.float64], is_whole: bool) -> Any:
    """Every bin of an integer score holds as many integers, or the bars would form a comb."""
    low, high = values.min(), values.max()
    if is_whole:
        width = math.ceil((high - low + 1) / _MAX_BINS)
        return low - 0.5 + width * np.arange((high - low) // width + 2)
    if math.isclose(low, high):
        return low + np.array([-0.05, 0.05]) * (abs(low) or 1)
    return min(_MAX_BINS, 5 + math.isqrt(len(values)))


def _whole_ticks(most: int) -> MaxNLocator:
    return MaxNLocator(most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def _outline(samples: NDArray[Any], values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """A long run as the least and greatest value of each stretch, which draws the same."""
    if len(values) <= 2 * _TRACE_POINTS:
        return samples, values
    starts = np.arange(_TRACE_POINTS) * len(values) // _TRACE_POINTS
    extremes = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return samples[starts].repeat(2), np.stack(extremes, axis=1).ravel()


def _reference_lines(table: Table, name: str, draw: Any) -> list[tuple[Artist, str]]:
    legend = []
    for (reference, percentile), (colour, dashes, _) in zip(
        table.percentiles(name).items(), cycle(_REFERENCE_STYLES)
    ):
        value = float(table.references[reference][name][0])
        line = draw(value, color=colour, linestyle=dashes, linewidth=1.8)
        legend.append(
            (line, f"{reference}: {short(value)} (percentile {short_percentile(percentile)})")
        )
    return legend
